"""Vectors and directions in the plane."""

from math import floor, pi

from midge.numerics._scalar import cos, real, sin, sqrt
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
        return sqrt(self.dot(self))

    def normalized(self) -> "Vector2":
        return self * (1.0 / self.norm())

    def rotated(self, angle: float) -> "Vector2":
        """Turned anticlockwise: from a craft's axes to the world's, by its heading."""
        cosine, sine = cos(angle), sin(angle)
        return Vector2(self.x * cosine - self.y * sine, self.x * sine + self.y * cosine)


def wrap_angle(angle: float) -> float:
    """The same direction, from -π to π."""
    return angle - 2.0 * pi * floor(real(angle) / (2.0 * pi) + 0.5)
