"""Moves the setpoint smoothly, at a velocity or towards a goal, so that the craft can follow it."""

from math import atan2, inf, sqrt

from midge.autopilot.ground import GroundDetector, is_skating
from midge.autopilot.hover import HoverEstimator
from midge.control.airframe import Airframe
from midge.control.attitude_loop import vertical_in_body
from midge.control.limits import level, level_within, up
from midge.control.setpoint import BY_ALTITUDE, BY_LEAN, BY_POSITION, BY_THRUST, IDLE, POSITION_PERIOD, Setpoint
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.numerics.spatial import ZERO, Quaternion, Vector3, wrap_angle
from midge.signals import GRAVITY, POSITION, State
from midge.subset import const

_RESPONSE = 6.0  # 1/s at which the velocity nears the one wanted, once the acceleration is within its limit
_APPROACH = 1.2  # 1/s at which the last of a distance is closed; under a quarter of _RESPONSE, so as not to overshoot
_LEASH = 1.5  # m that the setpoint may lead the craft
_DRAGGED = 3.0  # m at which a craft that cannot stop in time takes the setpoint with it
_COASTING = 7.01  # s for which a lost position is still good enough to brake and hold by, with an accelerometer
_HEADING_LEASH = 0.6  # rad
_HOVERING = 1.0  # m/s
_HOVER_MEMORY = const(200)  # periods
_FIRST_LEANS = const(5)  # periods that being level counts for, at lift-off
_HOLDING = 0.05  # m/s; less is no request to climb
_PROBING = 0.9  # of the thrust that is kept at each step of a probe for the ground: half is gone in 0.13 s
_SPENT = 0.05  # of a hover's thrust, at which the rotors go to idle,
_SPENDING = 0.25  # and more in each second of a probe


class Trajectory:
    """Each period: `begin`; `idle` or `fly`; hand any axes back with `lean`, `push` or `release_...`; and `probe`.

    On an axis that is not being held, the setpoint stays on the craft, so that a hold can begin without a jolt.
    """

    setpoint: Setpoint
    ground: GroundDetector
    wants_down: bool  # the mode expects to land in this period
    false_jump: Vector3  # m by which a sensor, and not the estimate's own drift, has just moved the estimate
    dragged: float  # s for which the craft has been carried off, and has taken the setpoint with it

    _position_jumps: Vector3  # those of the state that have been followed
    _climb: float  # m/s, as last asked for
    _hover_lean: Vector3  # m/s², that has kept the craft in one place: against the wind, and any error of the tilt
    _probed: float  # N, to which a probe has lowered the thrust
    _unplaced: float  # s since the position was known
    _per_weight: float  # 1/N, of the stated weight

    def __init__(self, airframe: Airframe, hover: HoverEstimator, tuning: Tuning) -> None:
        self.setpoint = Setpoint()
        self.ground = GroundDetector(hover)
        self._per_weight = 1.0 / (airframe.mass * GRAVITY)
        self.false_jump = self._position_jumps = self._hover_lean = ZERO
        self._heading_jumps = self._climb = self.dragged = 0.0
        self._unplaced = self._probed = inf
        self.wants_down = self._may_probe = False
        self._tuning, self._leans = tuning, _FIRST_LEANS

    def rest(self, state: State) -> None:
        """In place of all that, while disarmed."""
        self.begin(state, 0.0)
        self.ground.rest()
        self.idle(state)
        self._hover_lean, self._leans, self.dragged = ZERO, _FIRST_LEANS, 0.0

    def begin(self, state: State, thrust: float) -> None:
        """Take in the last period, in which the rotors were given `thrust`, in N."""
        self._follow_estimate(state)
        self.ground.update(state, self.setpoint, thrust, self.wants_down, self._may_probe)
        self.wants_down = False
        self.setpoint.on_ground = not self.ground.is_clear
        self.setpoint.hover_scale = self.ground.hover.thrust * self._per_weight
        if state.known & POSITION and not is_skating(state, _HOVERING):
            self.learn_hover_lean(state, _HOVER_MEMORY)

    def learn_hover_lean(self, state: State, memory: int) -> None:
        """It is the mean lean that did not accelerate the craft, over up to that many periods near one place."""
        if self.ground.is_clear:
            axis = vertical_in_body(state.attitude.conjugate())
            lean = level_within(level(axis * (GRAVITY / max(axis.z, 0.5)) - state.acceleration), self._tuning.max_lean)
            self._leans = min(self._leans + 1, memory)
            self._hover_lean = self._hover_lean + (lean - self._hover_lean) * (1.0 / self._leans)

    def probe(self, state: State, thrust: float) -> None:
        """While the ground seems to bear the craft, take its thrust away, unless it is asked to climb."""
        self._may_probe = self.wants_down or (self.setpoint.lift == BY_ALTITUDE and self._climb < _HOLDING)
        if self.ground.is_probing and self._may_probe:
            self._probed = _PROBING * min(thrust, self._probed)
            self.push(self._probed, state)
            share = min(_SPENT + _SPENDING * self.ground.supported_time, 0.6)  # steering, too, gives thrust
            if self.ground.touching and thrust < share * self.ground.hover.thrust:
                self.idle(state)
        else:
            self._probed = inf

    def _follow_estimate(self, state: State) -> None:
        """When the estimate is reset, the setpoint goes with it, so that the craft does not lurch."""
        setpoint = self.setpoint
        jump = state.position_jumps - self._position_jumps
        setpoint.position = setpoint.position + jump
        self.false_jump = jump if self._unplaced == 0.0 else up(jump.z)
        self._unplaced = 0.0 if state.known & POSITION else self._unplaced + POSITION_PERIOD
        setpoint.heading += state.heading_jumps - self._heading_jumps
        self._position_jumps, self._heading_jumps = state.position_jumps, state.heading_jumps

    def idle(self, state: State) -> None:
        self.lean(ZERO, state)
        self.push(0.0, state)
        self.release_heading(state)
        self.setpoint.lift = IDLE

    def fly(self, velocity: Vector3, yaw_rate: float, state: State) -> None:
        """As near to those as the limits allow. Without a position to hold, the craft leans as it last hovered."""
        self.setpoint.steering, self.setpoint.lift = BY_POSITION, BY_ALTITUDE
        self._move(velocity, state)
        self._turn(yaw_rate, state)
        if self.ground.touching:
            self.lean(ZERO, state)
            self.release_heading(state)
        elif self._unplaced > (_COASTING if self.ground.hover.has_accelerometer else 0.0):
            self.lean(self._hover_lean, state)

    def hold(self, state: State, velocity: Vector3) -> None:
        """Start afresh from where the craft is, and brake from that velocity."""
        setpoint = self.setpoint
        setpoint.position, setpoint.velocity, setpoint.rates = state.position, velocity, ZERO
        self.release_heading(state)
        self.fly(ZERO, 0.0, state)

    def follow(self, wanted: Setpoint, state: State) -> None:
        """In place of `fly`: take a whole setpoint as it is. Only a position that is not known is not held."""
        self.setpoint.copy_from(wanted)
        self._climb = wanted.velocity.z
        if wanted.steering == BY_POSITION and self._unplaced > _COASTING:
            self.lean(self._hover_lean, state)

    def lean(self, lean: Vector3, state: State) -> None:
        """Set the tilt, and hold no position."""
        setpoint = self.setpoint
        setpoint.steering, setpoint.lean = BY_LEAN, lean
        setpoint.position = level(state.position) + up(setpoint.position.z)
        setpoint.velocity = level(state.velocity) + up(setpoint.velocity.z)

    def push(self, thrust: float, state: State) -> None:
        """Set the thrust, and hold no altitude. A fall is not followed, so that a hold would stop it at full thrust."""
        setpoint = self.setpoint
        setpoint.lift, setpoint.thrust = BY_THRUST, thrust
        setpoint.velocity = level(setpoint.velocity) + up(max(state.velocity.z, -self._tuning.max_descent))
        self.release_altitude(state)

    def release_altitude(self, state: State) -> None:
        """Only the climb rate is then controlled."""
        self.setpoint.position = level(self.setpoint.position) + up(state.position.z)

    def release_heading(self, state: State) -> None:
        self.setpoint.heading = heading_of(state.attitude)
        self.setpoint.yaw_rate = 0.0

    def velocity_towards(self, goal: Vector3) -> Vector3:
        """Along the straight line, as fast as allows a stop at its end."""
        offset, tuning = goal - self.setpoint.position, self._tuning
        distance = offset.norm()
        velocity = offset * min(_APPROACH, sqrt(tuning.max_acceleration / (distance + 0.001)))
        too_fast = max(
            level(velocity).norm() / tuning.max_speed, velocity.z / tuning.max_climb, -velocity.z / tuning.max_descent
        )
        return velocity * (1.0 / max(too_fast, 1.0))

    def _move(self, velocity: Vector3, state: State) -> None:
        setpoint, tuning = self.setpoint, self._tuning
        self._climb = climb = max(-tuning.max_descent, min(velocity.z, tuning.max_climb))
        change = (
            level_within(Vector3(velocity.x, velocity.y, climb), tuning.max_speed) - setpoint.velocity
        ) * _RESPONSE
        change = level_within(change, tuning.max_acceleration)
        setpoint.acceleration = Vector3(change.x, change.y, within(change.z, tuning.max_acceleration))
        setpoint.velocity = setpoint.velocity + setpoint.acceleration * POSITION_PERIOD
        lead = setpoint.position - state.position
        squared_lead = lead.squared_norm()
        self.dragged = self.dragged + POSITION_PERIOD if squared_lead > (0.9 * _DRAGGED) ** 2 else 0.0
        if squared_lead > _DRAGGED**2:
            setpoint.position = state.position + lead * (_DRAGGED / sqrt(squared_lead))
        if squared_lead < _LEASH**2 or lead.dot(setpoint.velocity) < 0.0:
            setpoint.position = setpoint.position + setpoint.velocity * POSITION_PERIOD

    def _turn(self, yaw_rate: float, state: State) -> None:
        setpoint, tuning = self.setpoint, self._tuning
        change = within(yaw_rate, tuning.max_yaw_rate) - setpoint.yaw_rate
        setpoint.yaw_rate += within(change, tuning.max_yaw_acceleration * POSITION_PERIOD)
        heading = heading_of(state.attitude)
        lead = wrap_angle(setpoint.heading + setpoint.yaw_rate * POSITION_PERIOD - heading)
        setpoint.heading = heading + within(lead, _HEADING_LEASH)


def heading_of(attitude: Quaternion) -> float:
    """The yaw that is left when the tilt is taken out. Unlike Euler's, it has no jump at 90° of pitch."""
    return wrap_angle(2.0 * atan2(attitude.z, attitude.w))
