"""Keeps the craft turning, which makes scanners of its rangers."""

from math import pi

from midge.numerics.spatial import wrap_angle

_RATE = 2.7  # rad/s: 10° between pings, whose cone is 15° across
_MOST_WOUND = 1.5 * pi  # rad either way; unwinding cancels the error of the gyroscope's scale
_ASTERN = 0.8  # rad


class Spin:
    _rate: float

    def __init__(self) -> None:
        self._rate = _RATE
        self._wound = 0.0  # rad

    def yaw_rate(self, turned: float, off_course: float) -> float:
        """`turned`: rad since the last call. It turns back while it faces astern, so that the way ahead waits least."""
        self._wound += turned
        wound = self._wound if self._rate > 0.0 else -self._wound
        if wound > _MOST_WOUND + 2.0 * pi or (wound > _MOST_WOUND and abs(wrap_angle(off_course - pi)) < _ASTERN):
            self._rate = -self._rate
        return self._rate
