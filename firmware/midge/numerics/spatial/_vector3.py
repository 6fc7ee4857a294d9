"""Vectors in three dimensions."""

from midge.numerics._scalar import is_ordinary, length, sqrt, unit_of
from midge.subset import value


@value
class Vector3:
    """Three components in a right-handed frame."""

    x: float
    y: float
    z: float

    def __init__(self, x: float, y: float, z: float) -> None:
        self.x = x
        self.y = y
        self.z = z

    def __repr__(self) -> str:
        return f"Vector3({self.x}, {self.y}, {self.z})"

    def __add__(self, other: "Vector3") -> "Vector3":
        return Vector3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vector3") -> "Vector3":
        return Vector3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Vector3":
        return Vector3(-self.x, -self.y, -self.z)

    def __mul__(self, scale: float) -> "Vector3":
        return Vector3(self.x * scale, self.y * scale, self.z * scale)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Vector3":
        return Vector3(self.x / divisor, self.y / divisor, self.z / divisor)

    def components(self) -> tuple[float, float, float]:
        return self.x, self.y, self.z

    def dot(self, other: "Vector3") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vector3") -> "Vector3":
        return Vector3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def squared_norm(self) -> float:
        return self.dot(self)

    def norm(self) -> float:
        squared = self.dot(self)
        return sqrt(squared) if is_ordinary(squared) else length(squared, self.x, self.y, self.z)

    def normalized(self) -> "Vector3":
        near, squared = self, self.dot(self)
        if not is_ordinary(squared):
            near = self._near_unit()
            squared = near.dot(near)
        return near * (1.0 / sqrt(squared))

    def _near_unit(self) -> "Vector3":
        """In the same direction, with 1 as the largest component. It divides, since a reciprocal could overflow."""
        return self / unit_of(self.x, self.y, self.z)

    def largest(self) -> float:
        """The magnitude of the largest component."""
        return max(abs(self.x), abs(self.y), abs(self.z))


ZERO = Vector3(0.0, 0.0, 0.0)
