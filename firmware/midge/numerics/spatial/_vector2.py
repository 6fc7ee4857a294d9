"""Vectors and directions in the plane."""

from math import floor, pi

from midge.numerics._scalar import cos, is_ordinary, length, real, sin, sqrt, unit_of
from midge.subset import value


@value
class Vector2:
    """Two components, with y a quarter turn anticlockwise from x."""

    x: float
    y: float

    def __init__(self, x: float, y: float) -> None:
        self.x = x
        self.y = y

    def __repr__(self) -> str:
        return f"Vector2({self.x}, {self.y})"

    def __add__(self, other: "Vector2") -> "Vector2":
        return Vector2(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vector2") -> "Vector2":
        return Vector2(self.x - other.x, self.y - other.y)

    def __neg__(self) -> "Vector2":
        return Vector2(-self.x, -self.y)

    def __mul__(self, scale: float) -> "Vector2":
        return Vector2(self.x * scale, self.y * scale)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Vector2":
        return Vector2(self.x / divisor, self.y / divisor)

    def components(self) -> tuple[float, float]:
        return self.x, self.y

    def dot(self, other: "Vector2") -> float:
        return self.x * other.x + self.y * other.y

    def cross(self, other: "Vector2") -> float:
        """Positive if the other lies anticlockwise from this one."""
        return self.x * other.y - self.y * other.x

    def squared_norm(self) -> float:
        return self.dot(self)

    def norm(self) -> float:
        squared = self.dot(self)
        return sqrt(squared) if is_ordinary(squared) else length(squared, self.x, self.y)

    def normalized(self) -> "Vector2":
        near, squared = self, self.dot(self)
        if not is_ordinary(squared):
            near = self._near_unit()
            squared = near.dot(near)
        return near * (1.0 / sqrt(squared))

    def _near_unit(self) -> "Vector2":
        """In the same direction, with 1 as the largest component. It divides, since a reciprocal could overflow."""
        return self / unit_of(self.x, self.y)

    def rotated(self, angle: float) -> "Vector2":
        """Turned anticlockwise: from a craft's axes to the world's, by its heading."""
        cosine, sine = cos(angle), sin(angle)
        return Vector2(self.x * cosine - self.y * sine, self.x * sine + self.y * cosine)


def wrap_angle(angle: float) -> float:
    """The same direction, from -π to π."""
    return angle - 2.0 * pi * floor(real(angle) / (2.0 * pi) + 0.5)
