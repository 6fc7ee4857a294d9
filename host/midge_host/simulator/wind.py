"""A steady wind, with gusts on top of it. Subset code."""

from math import cos, pi, sin

from midge.numerics.spatial import ZERO, Vector3
from midge_host.simulator.clock import RATE
from midge_host.simulator.randomness import Generator

_SHORTEST, _LONGEST = 2.0, 8.0  # s, of a gust
_STEEPEST = 15.0 * pi / 180.0  # rad, above or below the horizontal


class Wind:
    """Gusts follow each other without a pause. Each rises and falls as 1 − cos, and peaks at exactly `gusts` m/s."""

    velocity: Vector3  # m/s, world axes: where the air is going now
    steady: Vector3  # m/s
    gusts: float  # m/s

    _direction: Vector3
    _length: int  # steps; even, so that one falls on the peak

    def __init__(self, steady: Vector3, gusts: float, random: Generator) -> None:
        self.velocity = self.steady = steady
        self.gusts = gusts
        self._direction = ZERO
        self._length = self._elapsed = 0
        self._random = random

    def blow(self) -> None:
        if self.gusts == 0.0:
            self.velocity = self.steady
            return
        if self._elapsed == self._length:
            self._start_gust()
        self._elapsed += 1
        share = 0.5 - 0.5 * cos(2.0 * pi * self._elapsed / self._length)
        self.velocity = self.steady + self._direction * (self.gusts * share)

    def _start_gust(self) -> None:
        bearing = 2.0 * pi * self._random.uniform()
        slope = _STEEPEST * (2.0 * self._random.uniform() - 1.0)
        seconds = _SHORTEST + (_LONGEST - _SHORTEST) * self._random.uniform()
        self._direction = Vector3(cos(slope) * cos(bearing), cos(slope) * sin(bearing), sin(slope))
        self._length, self._elapsed = 2 * round(0.5 * seconds * RATE), 0
