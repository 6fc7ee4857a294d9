"""Helpers and records that `tour` uses from another module."""

from math import sqrt

from midge.subset import const, value

QUARTER = const(4)
SCALE = sqrt(16.0) / 8


@value
class Point:
    x: float
    y: float

    def __init__(self, x: float, y: float = 0.0) -> None:
        self.x = x
        self.y = y

    def __add__(self, other: "Point") -> "Point":
        return Point(self.x + other.x, self.y + other.y)

    def __mul__(self, factor: float) -> "Point":
        return Point(self.x * factor, y=self.y * factor)

    __rmul__ = __mul__

    def __neg__(self) -> "Point":
        return self * -1

    def __matmul__(self, other: "Point") -> float:
        return self.x * other.x + self.y * other.y

    def __abs__(self) -> float:
        return sqrt(self @ self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Point) and self.x == other.x and self.y == other.y

    def __lt__(self, other: "Point") -> bool:
        return abs(self) < abs(other)

    def __getitem__(self, index: int) -> float:
        return (self.x, self.y)[index]

    @property
    def flipped(self) -> "Point":
        return Point(self.y, self.x)

    @staticmethod
    def diagonal(size: float) -> "Point":
        return Point(size, size)

    @classmethod
    def unit(cls) -> "Point":
        return cls(1)


@value
class Segment:
    """Its fields take their types from __init__, which also checks and orders them."""

    def __init__(self, start: Point, end: Point) -> None:
        if start == end:
            raise ValueError('a "segment" needs */ two ends: 100%s \\n µ')
        self.start = start
        self.end = end
        if self.end < self.start:
            self.start, self.end = self.end, self.start


ORIGIN = Point(0, 0)


def clamp(x: float, low: float = -1.0, *, high: float = 2 * SCALE) -> float:
    return min(max(x, low), high)
