"""The IMU's recent past, which leads from the present back to the time of a late reading.

It is the IMU's alone, so a correction of the present corrects the past with it.
"""

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import const, floats

_BINS = const(16)
_WIDTH = const(4)  # a bin holds a change of velocity or of angle, and its duration in s
_SIZE = const(_BINS * _WIDTH)


class History:
    """span: the s that it must reach back, at the least."""

    _bin_time: float  # s

    def __init__(self, span: float) -> None:
        self._bins = floats(_SIZE)  # a ring
        self._newest = 0
        self._bin_time = span / (_BINS - 1)

    def record(self, change: Vector3, dt: float) -> None:
        bins, at = self._bins, self._newest
        if bins[at + 3] > self._bin_time:
            self._newest = at = (at + _WIDTH) % _SIZE
        else:
            change, dt = change + self._change(at), dt + bins[at + 3]
        bins[at], bins[at + 1], bins[at + 2], bins[at + 3] = change.x, change.y, change.z, dt

    def mean(self, age: float, span: float) -> Vector3:
        """The change in a second, over the `span` seconds that ended `age` seconds before the last record."""
        total, covered, at = ZERO, 1e-9, self._newest
        for _ in range(_BINS):
            dt = self._bins[at + 3]
            overlap = min(dt, age + span) - max(age, 0.0)
            if overlap > 0.0:
                total = total + self._change(at) * (overlap / dt)
                covered += overlap
            elif age < 0.0:
                break
            age -= dt
            at = (at - _WIDTH) % _SIZE
        return total * (1.0 / covered)

    def _change(self, at: int) -> Vector3:
        return Vector3(self._bins[at], self._bins[at + 1], self._bins[at + 2])
