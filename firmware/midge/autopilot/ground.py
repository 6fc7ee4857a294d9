"""Tells whether the craft is in the air, by what it feels."""

from midge.autopilot.hover import HoverEstimator
from midge.control.limits import level
from midge.control.setpoint import BY_ALTITUDE, BY_THRUST, IDLE, POSITION_PERIOD, Setpoint
from midge.numerics.spatial import Vector3
from midge.signals import ALTITUDE, GRAVITY, HEIGHT, POSITION, State

# Since the rotors left idle, any of these is a lift-off. To see one too soon does no harm, and too late may.
_LIFTING = 0.12  # m/s, by the accelerometer
_CREPT = 0.1  # m, by the same,
_UNFELT = 0.01  # with these m/s added if there is no altitude
_RISEN = 0.4  # m, by the estimate

# Climbs and descents, in m/s.
_STILL = 1.0  # wide, since a barometer is disturbed near the ground
_PLUNGE = 4.0  # dead-reckoned; it may be the air that ends a longer fall's acceleration

_FALLING = 1.5  # m/s², up or down
_ROCKING = 3.0  # m/s² down, as when a craft that touched with one foot drops onto the others
_CLEAR = 0.2  # m of climb from the ground
_TOUCHING_TIME = 0.21  # s

# The g of support that starts a probe, and the s for which it must then last.
_EXPECTED = (0.12, 0.71)  # a landing is wanted
_UNEXPECTED = (0.2, 1.51)
_DOUBTFUL = (0.5, 1.51)  # the craft seems to be aloft or sliding
_NUMB_TIME = 0.41  # s of support before a probe with no accelerometer, since a fall would be seen too late
_ALOFT = 0.7  # m, by a ranger
_SLIDING = 1.5  # m/s
_SKATING = 0.3  # m/s, before a lift-off
_URGED, _UNMOVED = 0.4, 0.08  # rad/s


class GroundDetector:
    """A craft has lifted off when it feels itself move. It has landed when its thrust has gone, and it did not fall.

    So while `is_probing`, the caller takes the thrust away, down to idle. In the air the craft falls, which ends that.
    """

    landed: bool
    touching: bool  # landed, or probably about to be
    is_clear: bool  # not touching, and it has surely left the ground since it last was
    is_pinned: bool  # set by the caller: the accelerometer has failed, and something keeps the craft from turning
    supported_time: float  # s for which something other than the rotors has borne it, less any wait
    hover: HoverEstimator

    _ground_level: float  # m
    _crept: float  # m

    def __init__(self, hover: HoverEstimator) -> None:
        self.hover = hover
        self._ground_level = self._crept = 0.0
        self.rest()

    @property
    def is_probing(self) -> bool:
        return self.supported_time > 0.0

    def rest(self) -> None:
        """While disarmed."""
        self.landed = self.touching = True
        self.is_clear = self.is_pinned = False
        self.supported_time = 0.0

    def update(self, state: State, setpoint: Setpoint, thrust: float, wants_down: bool, may_probe: bool) -> None:
        """All but `state` are the last period's. `thrust` is in N. `wants_down` says that a landing is expected."""
        self.hover.update(state, thrust, self.landed)
        if self.landed:
            self._watch_lift_off(state, setpoint)
        else:
            self._watch_touchdown(state, setpoint, wants_down, may_probe)
        self.touching = self.landed or self.supported_time > _TOUCHING_TIME
        if self.touching:
            self.is_clear = False
            if setpoint.lift == IDLE or not self.landed:
                self._ground_level, self._crept = state.position.z, 0.0
        elif abs(state.position.z - self._ground_level) > _CLEAR or not state.known & ALTITUDE:
            self.is_clear = True
        if not self.is_clear:
            self.hover.forget()

    def _watch_lift_off(self, state: State, setpoint: Setpoint) -> None:
        hover = self.hover
        self.supported_time = 0.0
        if setpoint.lift == IDLE:
            hover.rest()
            self.landed = hover.acceleration > -0.6 * GRAVITY  # or it has slipped off an edge
            return
        if setpoint.lift == BY_ALTITUDE and not hover.accelerometer_failed:  # or the lift-off would not be felt
            hover.ramp(is_skating(state, _SKATING))
        else:
            hover.learn()
        has_altitude = state.known & ALTITUDE != 0
        self._crept += (abs(hover.climb) + (0.0 if has_altitude else _UNFELT)) * POSITION_PERIOD
        has_risen = has_altitude and state.position.z - self._ground_level > _RISEN
        self.landed = not (abs(hover.climb) > _LIFTING or self._crept > _CREPT or has_risen)

    def _watch_touchdown(self, state: State, setpoint: Setpoint, wants_down: bool, may_probe: bool) -> None:
        hover, known, was_probing = self.hover, state.known, self.is_probing
        is_denied = (known & HEIGHT != 0 and state.height > _ALOFT) or (
            is_skating(state, _SLIDING) and not setpoint.is_desperate
        )
        least, needed = _DOUBTFUL if is_denied else _EXPECTED if wants_down and hover.has_accelerometer else _UNEXPECTED
        is_still = self._feels_still(state) if hover.has_accelerometer else self._looks_still(state, setpoint)
        if may_probe and is_still and (hover.support > least or self.is_pinned):
            self.supported_time += POSITION_PERIOD
            self.landed = self.supported_time > needed and setpoint.lift == IDLE
            return
        self.supported_time = 0.0 if hover.has_accelerometer else -_NUMB_TIME
        if was_probing:
            hover.forget()
        # Coming down by thrust alone, the air's drag would be learnt as lift.
        if not (wants_down and setpoint.lift == BY_THRUST) or hover.acceleration > _FALLING:
            hover.learn()

    def _feels_still(self, state: State) -> bool:
        climb, acceleration = self.hover.climb, self.hover.acceleration
        is_steady = acceleration > -_ROCKING if self.touching else abs(acceleration) < _FALLING
        return is_steady and (abs(climb) < _STILL if state.known & ALTITUDE else climb > -_PLUNGE)

    def _looks_still(self, state: State, setpoint: Setpoint) -> bool:
        """With no accelerometer. A low thrust is then the sign of the ground, but it also begins a descent."""
        is_sinking = setpoint.lift == BY_ALTITUDE and setpoint.acceleration.z <= -0.5 * _FALLING
        return state.known & ALTITUDE != 0 and abs(self.hover.climb) < _STILL and (self.is_probing or not is_sinking)


def is_pinned(rate: Vector3, wanted: Vector3) -> bool:
    """Whether the craft is told to roll or pitch, and does not. Both are in rad/s."""
    return abs(wanted.x) + abs(wanted.y) > _URGED and abs(rate.x) + abs(rate.y) < _UNMOVED


def is_skating(state: State, speed: float) -> bool:
    """Whether the craft is known to move sideways at over that many m/s."""
    return state.known & POSITION != 0 and level(state.velocity).squared_norm() > speed * speed
