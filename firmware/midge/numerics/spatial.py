"""Vectors and rotations in three dimensions."""

from math import cos, sin, sqrt

from midge.subset import value

_SERIES_LIMIT = 0.01  # rad²; below this squared angle, the series for a rotation is within 1e-10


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
        return sqrt(self.dot(self))

    def largest(self) -> float:
        """The magnitude of the largest component."""
        return max(abs(self.x), abs(self.y), abs(self.z))


@value
class Quaternion:
    """A Hamilton quaternion. As an attitude it has unit length and turns body vectors into world vectors."""

    w: float
    x: float
    y: float
    z: float

    def __init__(self, w: float, x: float, y: float, z: float) -> None:
        self.w = w
        self.x = x
        self.y = y
        self.z = z

    def __repr__(self) -> str:
        return f"Quaternion({self.w}, {self.x}, {self.y}, {self.z})"

    def __mul__(self, other: "Quaternion") -> "Quaternion":
        return Quaternion(
            self.w * other.w - self.x * other.x - self.y * other.y - self.z * other.z,
            self.w * other.x + self.x * other.w + self.y * other.z - self.z * other.y,
            self.w * other.y - self.x * other.z + self.y * other.w + self.z * other.x,
            self.w * other.z + self.x * other.y - self.y * other.x + self.z * other.w,
        )

    @staticmethod
    def from_rotation_vector(rotation: Vector3) -> "Quaternion":
        """The right-handed turn about `rotation` by its length in radians."""
        squared = rotation.squared_norm()
        if squared < _SERIES_LIMIT:
            w = 1.0 - squared * (1 / 8 - squared * (1 / 384))
            scale = 0.5 - squared * (1 / 48 - squared * (1 / 3840))
        else:
            angle = sqrt(squared)
            w = cos(0.5 * angle)
            scale = sin(0.5 * angle) / angle
        return Quaternion(w, rotation.x * scale, rotation.y * scale, rotation.z * scale)

    @staticmethod
    def levelling(up: Vector3) -> "Quaternion":
        """The shortest turn that points `up`, of any length, along z. No turn for a zero vector."""
        across = up.x * up.x + up.y * up.y
        if across <= 1e-14 * up.z * up.z + 1e-30:
            return Quaternion(0.0, 1.0, 0.0, 0.0) if up.z < 0.0 else Quaternion(1.0, 0.0, 0.0, 0.0)
        length = sqrt(across + up.z * up.z)
        w = length + up.z if up.z > 0.0 else across / (length - up.z)  # equal, but the first cancels when z < 0
        return Quaternion(w, up.y, -up.x, 0.0).normalized()

    def conjugate(self) -> "Quaternion":
        """The opposite turn."""
        return Quaternion(self.w, -self.x, -self.y, -self.z)

    def normalized(self) -> "Quaternion":
        scale = 1.0 / sqrt(self.w * self.w + self.x * self.x + self.y * self.y + self.z * self.z)
        return Quaternion(self.w * scale, self.x * scale, self.y * scale, self.z * scale)

    def rotate(self, vector: Vector3) -> Vector3:
        """Turn a vector: from body axes to world axes, for an attitude."""
        axis = Vector3(self.x, self.y, self.z)
        twice = (axis + axis).cross(vector)
        return vector + twice * self.w + axis.cross(twice)

    def rows(self) -> tuple[Vector3, Vector3, Vector3]:
        """The rows of the rotation matrix: for an attitude, the world's x, y and z axes in body axes."""
        x2, y2, z2 = self.x + self.x, self.y + self.y, self.z + self.z
        xx, yy, zz = self.x * x2, self.y * y2, self.z * z2
        xy, xz, yz = self.x * y2, self.x * z2, self.y * z2
        wx, wy, wz = self.w * x2, self.w * y2, self.w * z2
        return (
            Vector3(1.0 - yy - zz, xy - wz, xz + wy),
            Vector3(xy + wz, 1.0 - xx - zz, yz - wx),
            Vector3(xz - wy, yz + wx, 1.0 - xx - yy),
        )


ZERO = Vector3(0.0, 0.0, 0.0)
IDENTITY = Quaternion(1.0, 0.0, 0.0, 0.0)
