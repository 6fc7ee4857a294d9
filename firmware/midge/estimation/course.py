"""Compares the changes of velocity that the GPS sees with those that the IMU feels.

If they differ in size, the receiver is at fault. If they differ only in direction, the heading is.
"""

from math import atan2, pi

from midge.numerics.spatial import ZERO, Vector3

_STEADY = 2.5  # m/s by which the two may differ from one fix to the next
_STEADY_TIME = 1.5  # s
_RECENT = 0.8  # the share of a change that is remembered at the next fix
_KEPT = 0.97  # and of the sums
_ENOUGH = 4.0  # (m/s)², summed
_AGREEMENT = 0.75  # the squared correlation
_CONFIRMING = 0.4  # rad between two angles that agree


class Course:
    angle: float  # rad, from the IMU's changes to the GPS's
    is_confirmed: bool  # by the angle before
    felt: Vector3  # m/s that the IMU has gained since the time of the last fix
    _velocity: Vector3  # m/s, of the last fix
    _recent_seen: Vector3  # m/s
    _recent_felt: Vector3
    _sums: Vector3  # (m/s)², of their products: along, across, and the mean of their squares

    def __init__(self) -> None:
        self.angle = 0.0
        self.is_confirmed = False
        self.felt = self._velocity = self._recent_seen = self._recent_felt = self._sums = ZERO
        self._steady_time = 0.0  # s

    @property
    def is_steady(self) -> bool:
        return self._steady_time > _STEADY_TIME

    def update(self, velocity: Vector3, gained: Vector3, interval: float, is_next: bool) -> bool:
        """Take a fix's velocity, and what the IMU has `gained` since its time. Returns whether `angle` is new."""
        seen, felt = velocity - self._velocity, self.felt - gained
        self._velocity, self.felt = velocity, gained
        if not (is_next and abs(seen.x - felt.x) + abs(seen.y - felt.y) < _STEADY + 2.0 * felt.largest()):
            self._steady_time = 0.0
            return False
        self._steady_time += interval
        self._recent_seen = seen = _remembered(self._recent_seen, seen)
        self._recent_felt = felt = _remembered(self._recent_felt, felt)
        power = 0.5 * (seen.squared_norm() + felt.squared_norm())
        self._sums = sums = self._sums * _KEPT + Vector3(felt.dot(seen), felt.cross(seen).z, power)
        if not (sums.z > _ENOUGH and sums.x * sums.x + sums.y * sums.y > _AGREEMENT * sums.z * sums.z):
            return False
        last_angle, self.angle = self.angle, atan2(sums.y, sums.x)
        self.is_confirmed = not _CONFIRMING < abs(self.angle - last_angle) < 2.0 * pi - _CONFIRMING
        self._recent_seen = self._recent_felt = self._sums = ZERO
        return True


def _remembered(recent: Vector3, change: Vector3) -> Vector3:
    return Vector3(recent.x * _RECENT + change.x, recent.y * _RECENT + change.y, 0.0)
