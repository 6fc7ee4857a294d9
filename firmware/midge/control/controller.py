"""The cascade of controllers, from a position down to a thrust and a torque."""

from midge.control.airframe import Airframe
from midge.control.attitude_loop import vertical_in_body, wanted_attitude, wanted_rates
from midge.control.mixer import Mixer
from midge.control.position_loop import TranslationController, is_lifting_off
from midge.control.rate_loop import RateController
from midge.control.setpoint import BY_ALTITUDE, BY_POSITION, BY_RATES, BY_THRUST, IDLE, POSITION_PERIOD, Setpoint
from midge.control.tuning import Tuning
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import GRAVITY, State

ATTITUDE_PERIOD = 0.004  # s between calls of `track_attitude`

_STEEP = 0.5  # the cosine of the tilt past which more thrust does more harm sideways than good upward
_BEARING = 0.7  # of a hover's thrust, below which a craft on the ground steers less


class Controller:
    """Call each loop at its own rate. The mixer's report tells the integrals when to stop."""

    attitude: Quaternion  # wanted by the position loop
    rates: Vector3  # rad/s, wanted by the attitude loop
    thrust: float  # N
    torque: Vector3  # N·m, body axes

    _lift: float  # N, upward
    _mass: float  # kg
    _per_bearing: float  # 1/N

    def __init__(self, airframe: Airframe, tuning: Tuning, period: float) -> None:
        """`period` is the time between calls of `track_rates`, in s."""
        self.attitude = IDENTITY
        self.rates = self.torque = ZERO
        self.thrust = self._lift = 0.0
        self._mass, self._per_bearing = airframe.mass, 1.0 / (_BEARING * airframe.mass * GRAVITY)
        self._tuning = tuning
        self._translation = TranslationController(POSITION_PERIOD, tuning)
        self._rate = RateController(airframe, period, tuning)

    def track_position(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None:
        """Choose the attitude and the lift."""
        translation = self._translation
        scale = setpoint.torque_scale
        if setpoint.on_ground and setpoint.lift == BY_THRUST:  # or its steering would keep it light on its feet
            scale = min(scale, setpoint.thrust * self._per_bearing)
        self._rate.scale(scale)
        if setpoint.lift == IDLE:
            translation.rest()
        elif setpoint.lift == BY_ALTITUDE:
            self._lift = self._mass * setpoint.hover_scale * translation.lift(setpoint, state, mixer.thrust_shortfall)
        else:
            translation.lift_trim = 0.0
        lean = setpoint.lean
        if setpoint.steering == BY_POSITION:
            lean = translation.lean(setpoint, state, mixer.thrust_shortfall > 0.0)
        self.attitude = wanted_attitude(Vector3(lean.x, lean.y, GRAVITY), setpoint.heading)

    def track_attitude(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None:
        """Choose the body rates and the thrust."""
        self._translation.sense_side_force(state, ATTITUDE_PERIOD)
        if setpoint.steering == BY_RATES:
            self.rates = setpoint.rates
        else:
            self.rates = wanted_rates(state.attitude, self.attitude, setpoint.yaw_rate, self._tuning)
            self.attitude = _yawed(self.attitude, setpoint.yaw_rate * ATTITUDE_PERIOD)
        if setpoint.lift == BY_ALTITUDE:
            self.thrust = self._lift * _tilt_boost(vertical_in_body(state.attitude).z)
        else:
            self.thrust = 0.0 if setpoint.lift == IDLE else setpoint.thrust
        if setpoint.lift == IDLE:
            self._rate.forget_trim()
        else:  # on its feet the craft only resists tipping, since a slope is no imbalance
            is_standing = setpoint.on_ground and not is_lifting_off(setpoint, state)
            self._rate.learn_trim(ZERO if is_standing else self.rates, mixer.torque_shortfall, ATTITUDE_PERIOD)

    def track_rates(self, setpoint: Setpoint, state: State) -> None:
        """Choose the torque."""
        self._rate.sense(state.angular_velocity)
        self._rate.track(self.rates)
        self.torque = ZERO if setpoint.lift == IDLE else self._rate.torque


def _yawed(attitude: Quaternion, angle: float) -> Quaternion:
    """Turned about its own up axis by a small angle, so that the wanted heading moves smoothly between updates."""
    w, x, y, z = attitude.components()
    return attitude + Quaternion(-z, y, -x, w).scaled(0.5 * angle)


def _tilt_boost(cosine: float) -> float:
    """Thrust for each unit of lift. It fades to nothing as the craft turns on its side."""
    return 1.0 / cosine if cosine > _STEEP else max(cosine, 0.0) * (1.0 / _STEEP**2)
