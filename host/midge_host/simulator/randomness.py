"""Seeded random numbers and random processes. Subset code."""

from math import exp, log, sqrt

from midge.numerics.spatial import Vector3
from midge.subset import U32


class Generator:
    """Doty-Humphrey's small fast chaotic generator, sfc32. `seed` is four well-mixed 32-bit words."""

    _a: U32
    _b: U32
    _c: U32
    _count: U32

    def __init__(self, seed: "list[int]") -> None:
        self._a, self._b, self._c, self._count = seed
        self._spare = 0.0
        self._has_spare = False

    def uniform(self) -> float:
        """Between 0 and 1, and never either."""
        b, c = self._b, self._c
        word = (self._a + b + self._count) & 0xFFFFFFFF
        self._count = (self._count + 1) & 0xFFFFFFFF
        self._a = (b ^ (b >> 9)) & 0xFFFFFFFF
        self._b = (c + (c << 3)) & 0xFFFFFFFF
        self._c = (((c << 21) | (c >> 11)) + word) & 0xFFFFFFFF
        return (word + 0.5) * (1.0 / 4294967296.0)

    def normal(self) -> float:
        """With a mean of 0 and a sigma of 1, by Marsaglia's polar method, which makes two at a time."""
        if self._has_spare:
            self._has_spare = False
            return self._spare
        while True:
            x, y = 2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0
            squared = x * x + y * y
            if squared < 1.0:
                scale = sqrt(-2.0 * log(squared) / squared)
                self._spare, self._has_spare = y * scale, True
                return x * scale

    def vector(self, sigma: float) -> Vector3:
        return Vector3(self.normal(), self.normal(), self.normal()) * sigma


class Wander:
    """A first-order Gauss-Markov process. Its sigma is the same at all times, the start included."""

    _value: float
    _keep: float
    _kick: float

    def __init__(self, random: Generator, sigma: float, time_constant: float, period: float) -> None:
        self._value = sigma * random.normal()
        self._keep = exp(-period / time_constant)
        self._kick = sigma * sqrt(1.0 - self._keep * self._keep)
        self._random = random

    def next(self) -> float:
        self._value = self._keep * self._value + self._kick * self._random.normal()
        return self._value
