"""Tells when the sensor is at rest: its readings have stayed close to their own recent means.

The test is that of VQF (Laidig and Seel, Information Fusion 91, 2023).
"""

from math import radians

from midge.estimation.averaging import smoothed_vector
from midge.numerics.spatial import ZERO, Vector3

_MEAN_TIME = 0.5  # s
_RATE_LIMIT = radians(1.5) ** 2  # (rad/s)² from the mean
_FORCE_LIMIT = 0.3**2  # (m/s²)² from the mean
_QUIET_TIME = 1.4937  # s; no multiple of a common sample period, so that rounding cannot decide the tick


class RestDetector:
    at_rest: bool
    quiet: float  # s for which the readings have been steady, up to the time that makes a rest
    jolt: float  # (m/s²)², how far the accelerometer is from its mean
    rate: Vector3  # rad/s, the gyroscope's recent mean
    _force: Vector3  # m/s², the accelerometer's

    def __init__(self, bias_range: float, quiet_time: float = _QUIET_TIME) -> None:
        self.at_rest = False
        self.quiet = self.jolt = 0.0
        self.rate = ZERO
        self._force = ZERO
        self._age = 0.0  # s of readings in the means, up to _MEAN_TIME
        self._quiet_time = quiet_time  # s that make a rest
        self._bias_range = bias_range  # rad/s

    def update(self, gyroscope: Vector3, accelerometer: Vector3, bias: Vector3, dt: float) -> None:
        """`dt` must be positive."""
        self.rate = smoothed_vector(self.rate, gyroscope, self._age, dt)
        self._force = smoothed_vector(self._force, accelerometer, self._age, dt)
        self._age = min(self._age + dt, _MEAN_TIME)
        self.jolt = (accelerometer - self._force).squared_norm()
        quiet = (
            (gyroscope - self.rate).squared_norm() < _RATE_LIMIT
            and self.jolt < _FORCE_LIMIT
            and (self.rate - bias).largest() < self._bias_range  # a steady turn is not rest
        )
        self.quiet = min(self.quiet + dt, self._quiet_time) if quiet else 0.0
        self.at_rest = self.quiet >= self._quiet_time
