"""The recent changes of velocity, which lead from the epoch back to the time of a late reading.

They are the IMU's alone, so a correction of the present corrects the past with it.
"""

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import const, floats

_BINS = const(6)
_WIDTH = const(4)  # a bin holds a change of velocity in m/s, and its duration in s


class History:
    _bin_time: float  # s

    def __init__(self, span: float) -> None:
        self._bins = floats(_BINS * _WIDTH)  # the newest first
        self._bin_time = span / (_BINS - 1)

    def record(self, change: Vector3, dt: float) -> None:
        bins = self._bins
        if bins[3] > self._bin_time:
            for i in range(len(bins) - 1, -1, -1):
                bins[i] = bins[i - _WIDTH] if i >= _WIDTH else 0.0
        for i, part in enumerate(change.components()):
            bins[i] += part
        bins[3] += dt

    def since(self, age: float) -> tuple[Vector3, Vector3]:
        """The velocity gained in the last `age` seconds, and how much less far it went than the present one would."""
        bins, gained, shortfall = self._bins, ZERO, ZERO
        for i in range(0, len(bins), _WIDTH):
            span = min(age, bins[i + 3])
            if span != 0.0 and bins[i + 3] > 0.0:
                change = Vector3(bins[i], bins[i + 1], bins[i + 2]) * (span / bins[i + 3])
                gained = gained + change
                shortfall = shortfall + change * (age - 0.5 * span)
                age -= span
        return gained, shortfall
