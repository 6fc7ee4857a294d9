"""Flies by a user's estimator, while the stock one runs beside it in reserve."""

from math import isfinite

from midge.autopilot.trajectory import heading_of
from midge.estimation.estimator import Estimator
from midge.numerics.spatial import ZERO, Vector3, wrap_angle
from midge.own.guard import Guard, copy_state, is_rotation, size
from midge.signals import ATTITUDE, Readings, State
from midge.subset import Protocol


class OwnEstimator(Protocol):
    state: State
    motors_off: bool

    def sense(self, readings: Readings) -> None: ...

    def advance(self) -> None: ...

    def work(self) -> bool: ...


class GuardedEstimator(Estimator):
    """A subclass of the stock estimator shares its filter with the reserve, so that no work is done twice."""

    own: OwnEstimator
    _position_jump: Vector3  # m, added to the stock estimator's sum
    _heading_jump: float  # rad

    def __init__(self, own: OwnEstimator, guard: Guard) -> None:
        super().__init__()
        self.own, self._guard = own, guard
        if isinstance(own, Estimator):
            self.filter, self.attitude_estimator, self._sample = own.filter, own.attitude_estimator, own._sample
        self._has_taken_over, self._position_jump, self._heading_jump = False, ZERO, 0.0

    def sense(self, readings: Readings) -> None:
        guard, sensed = self._guard, self.filter.imu.time
        if not guard.has_tripped:
            gyroscope, accelerometer = readings.gyroscope, readings.accelerometer
            try:
                self.own.motors_off = self.motors_off
                self.own.sense(readings)
            except Exception:
                if not guard.catches(b".sense raised"):
                    raise
            # A subclass may smooth them for the stock filter, which would skip a NaN and keep the last rate for ever.
            if isfinite(size(gyroscope) + size(accelerometer)):
                guard.passes(size(readings.gyroscope) + size(readings.accelerometer), b"'s readings are not finite")
            readings.gyroscope, readings.accelerometer = gyroscope, accelerometer
        if self.filter.imu.time == sensed:
            super().sense(readings)
        rate = self.own.state.angular_velocity
        if guard.passes(size(rate), b".state is not finite"):
            self.state.angular_velocity = rate

    def advance(self) -> None:
        guard, own = self._guard, self.own
        if not guard.has_tripped:
            try:
                own.advance()
            except Exception:
                if not guard.catches(b".advance raised"):
                    raise
        state = own.state
        motion = size(state.position) + size(state.velocity) + size(state.acceleration) + abs(state.height)
        guard.passes(motion + size(state.position_jumps) + abs(state.heading_jumps), b".state is not finite")
        has_given_up = not self.motors_off and self.filter.known & ~state.known & ATTITUDE != 0
        if has_given_up or not is_rotation(state.attitude):
            guard.trip(b".state has no attitude")
        super().advance()  # which does nothing if the user's has advanced their filter
        if not guard.has_tripped:
            copy_state(state, self.state)

    def work(self) -> bool:
        worked = self.filter.was_run = False
        if not self._guard.has_tripped:
            try:
                if self.own.work():
                    worked = True
            except Exception:
                if not self._guard.catches(b".work raised"):
                    raise
        return (not self.filter.was_run and super().work()) or worked

    def _publish(self) -> None:
        """The change of estimator counts as a jump, so that the setpoint goes with it."""
        if not self._guard.has_tripped:
            return
        state = self.state
        position, heading = state.position - state.position_jumps, heading_of(state.attitude) - state.heading_jumps
        super()._publish()
        if not self._has_taken_over:
            self._has_taken_over = True
            self._position_jump = state.position - state.position_jumps - position
            self._heading_jump = wrap_angle(heading_of(state.attitude) - state.heading_jumps - heading)
        state.position_jumps = state.position_jumps + self._position_jump
        state.heading_jumps += self._heading_jump
