"""The position and velocity loops: the acceleration that the rotors should give the craft."""

from midge.control.attitude_loop import vertical_in_body
from midge.control.limits import integrated, level, level_within
from midge.control.setpoint import Setpoint
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY, State

_LEAST_LIFT = 0.2 * GRAVITY  # m/s²; with less, tilting would steer nothing
_LARGEST_LIFT_TRIM = 0.8 * GRAVITY
_SIDE_FORCE_RATE = 6.0  # 1/s at which a side force is followed; much faster would let in vibration
_LARGEST_SIDE_FORCE = 2.0  # m/s² that is leant against at once; more may be a wall
_LARGEST_ON_GROUND = 0.5  # m/s²; more is a slope
_RISING = 0.15  # m/s
_LARGEST_CORRECTION = 2.0  # m/s with which the craft makes for a position that it has been blown off
_DESPERATE_LEAN = 0.9 * GRAVITY  # m/s², at 42°: any steeper, and a touchdown would overturn the craft


class TranslationController:
    """P on position, PI on velocity, with the setpoint's own motion fed forward."""

    lift_trim: float  # m/s², the vertical integral: what a hover takes beyond the thrust that has been learnt
    wind_trim: Vector3  # m/s², the horizontal integral

    _side_force: Vector3  # m/s², world axes: what accelerates the craft sideways, other than its thrust
    _planned: Vector3  # m/s², as much of the setpoint's acceleration as the tilt would have followed by now

    def __init__(self, period: float, tuning: Tuning) -> None:
        self._period = period  # s
        self._tuning = tuning
        self.rest()

    def rest(self) -> None:
        self.lift_trim = 0.0
        self.wind_trim = self._side_force = self._planned = ZERO

    def sense_side_force(self, state: State, dt: float) -> None:
        """The force in the rotors' plane is a gust, drag or an error of the tilt, felt before it moves the craft."""
        acceleration, axis = state.acceleration, vertical_in_body(state.attitude.conjugate())
        if acceleration.z != 0.0:  # as it is while the accelerometer fails
            felt = acceleration - axis * (axis.dot(acceleration) + axis.z * GRAVITY)
            self._side_force = self._side_force + (felt - self._side_force) * (dt * _SIDE_FORCE_RATE)

    def lift(self, setpoint: Setpoint, state: State, shortfall: float) -> float:
        """The upward specific force to ask for, in m/s². `shortfall` is the mixer's, of thrust."""
        tuning = self._tuning
        correction = within((setpoint.position.z - state.position.z) * tuning.altitude_gain, tuning.max_descent)
        push = (setpoint.velocity.z + correction - state.velocity.z) * tuning.climb_gain
        lift = GRAVITY + setpoint.acceleration.z + push + self.lift_trim
        if lift < _LEAST_LIFT:
            lift, shortfall = _LEAST_LIFT, -1.0
        step = within(push, GRAVITY) * (tuning.climb_integral * self._period)
        self.lift_trim = integrated(self.lift_trim, step, shortfall, _LARGEST_LIFT_TRIM)
        if setpoint.on_ground:  # wound up there, it would throw the craft into the air
            self.lift_trim = min(self.lift_trim, 0.0)
        return lift

    def lean(self, setpoint: Setpoint, state: State, saturated: bool) -> Vector3:
        """The horizontal acceleration to ask for, in m/s²."""
        tuning = self._tuning
        correction = level_within((setpoint.position - state.position) * tuning.position_gain, _LARGEST_CORRECTION)
        push = level(setpoint.velocity + correction - state.velocity) * tuning.velocity_gain
        side_force = level_within(self._side_force, _LARGEST_SIDE_FORCE)
        if is_lifting_off(setpoint, state):  # the wind meets it all at once
            side_force = side_force * 2.0
        elif setpoint.on_ground:
            side_force = level_within(side_force, _LARGEST_ON_GROUND)
        # The tilt follows its command late, so a change in the planned acceleration is asked for twice over at first.
        lead = setpoint.acceleration - self._planned
        self._planned = self._planned + lead * (tuning.tilt_gain * self._period)
        wanted = level(setpoint.acceleration + lead - side_force) + push + self.wind_trim
        limit = max(tuning.max_lean, _DESPERATE_LEAN) if setpoint.is_desperate else tuning.max_lean
        at_limit = saturated or wanted.squared_norm() > limit * limit
        if not (setpoint.on_ground or (at_limit and push.dot(wanted) > 0.0)):
            self.wind_trim = level_within(self.wind_trim + push * (tuning.velocity_integral * self._period), limit)
        return level_within(wanted, limit)


def is_lifting_off(setpoint: Setpoint, state: State) -> bool:
    """The craft is off its feet, though not yet clear of the ground."""
    return setpoint.on_ground and state.velocity.z > _RISING
