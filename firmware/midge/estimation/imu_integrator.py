"""Screens the IMU's readings, and sums them until the estimator next advances."""

from math import radians

from midge.numerics._scalar import counted
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import Readings
from midge.subset import const

_LARGEST_RATE = radians(4000.0) ** 2  # (rad/s)²
_CLIPPED_RATE = radians(1960.0) ** 2  # (rad/s)²
_LARGEST_FORCE = 150.0**2  # (m/s²)², just under a full scale of 16 g
_HARD_IMPACT = 100.0  # m/s² along one axis
_LONGEST_STEP = 1.0  # s; no reading speaks for longer
_SHORTEST_STEP = 1e-6  # s; anything less is a repeated timestamp
_GAP = 0.15  # s
_FROZEN = const(25)  # identical readings in a row
_HELD = const(25)  # unusable readings for which the last good rate stands,
_HELD_TIME = 0.0245  # or s, if that is longer

# The values of `Imu.impact`.
NO_IMPACT = const(0)
FROM_BELOW = const(1)
FROM_ELSEWHERE = const(2)


class Imu:
    rate: Vector3  # rad/s, the latest usable reading
    last_turn: Vector3  # rad, in the latest step
    period: float  # s, the recent mean step; it stands in for one that is not a time
    time: float  # s in the sums
    turn: Vector3  # rad, the integral of the gyroscope
    push: Vector3  # m/s, and of the accelerometer
    push_time: float  # s of usable readings in that
    doubtful_time: float  # s in which the motion was not well measured; the filter takes it away
    blind_time: float  # s in which the gyroscope gave nothing, or a stand-in was given for it
    impact: int  # whether the accelerometer has clipped; the filter takes that too
    is_lively: bool  # whether the readings vary, as any real sensor's do
    rejected: int
    _last_rate: Vector3
    _last_force: Vector3

    def __init__(self) -> None:
        self.rate = self.last_turn = self.turn = self.push = self._last_rate = self._last_force = ZERO
        self.period = self.time = self.push_time = self.doubtful_time = self.blind_time = 0.0
        self.impact = NO_IMPACT
        self.is_lively = False
        self.rejected = self._rate_repeats = self._force_repeats = self._missed_rates = 0

    def add_sample(self, readings: Readings, bias: Vector3, motors_off: bool, force_is_modelled: bool) -> float:
        """Returns the step's length as it was counted."""
        dt, rate, force = readings.dt, readings.gyroscope, readings.accelerometer
        has_clock = 0.0 <= dt < 1e30
        dt = min(dt, _LONGEST_STEP) if has_clock else self.period
        if dt < _SHORTEST_STEP or self.time > _LONGEST_STEP:
            dt = 0.0
        self._rate_repeats = _repeats(rate, self._last_rate, self._rate_repeats)
        self._force_repeats = 0 if force_is_modelled else _repeats(force, self._last_force, self._force_repeats)
        self._last_rate, self._last_force = rate, force
        rate_varies, force_varies = self._rate_repeats < _FROZEN, self._force_repeats < _FROZEN
        # If neither varies, nothing tells a stuck bus from a perfect sensor, and there is nothing better to go by.
        self.is_lively = (rate_varies or force_varies) and not motors_off

        turning = rate.squared_norm()
        is_stuck = self._rate_repeats > 0 if turning > _CLIPPED_RATE else self.is_lively and not rate_varies
        if turning < _LARGEST_RATE and not is_stuck:
            self.rate, self._missed_rates = rate, 0
        elif not is_stuck and (self._missed_rates < _HELD or 0.0 < self._missed_rates * dt < _HELD_TIME):
            self._missed_rates += 1
        else:
            self.rate = bias
            self.blind_time += dt
        self.last_turn = self.rate * dt
        self.turn = self.turn + self.last_turn
        self.time += dt
        self.period += (min(dt, _GAP) - self.period) * 0.1

        strength = force.squared_norm()
        if strength >= _LARGEST_FORCE and self.impact != FROM_BELOW:
            self.impact = FROM_BELOW if force.z > _HARD_IMPACT else FROM_ELSEWHERE
        has_force = 1e-12 < strength < _LARGEST_FORCE and (force_varies or not self.is_lively)
        has_force = has_force and dt < _GAP
        if has_force:
            self.push = self.push + force * dt
            self.push_time += dt
        if not (has_clock and has_force and turning < _CLIPPED_RATE and (rate_varies or motors_off)):
            self.doubtful_time += dt
            self.rejected = counted(self.rejected)
        return dt

    def clear(self) -> None:
        self.turn = self.push = ZERO
        self.time = self.push_time = 0.0


def _repeats(reading: Vector3, last: Vector3, count: int) -> int:
    return min(count + 1, _FROZEN) if reading.x == last.x and reading.y == last.y and reading.z == last.z else 0
