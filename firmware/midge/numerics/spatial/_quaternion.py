"""Quaternions, and their conversions to and from the other ways of writing a rotation."""

import math

from midge.numerics._scalar import atan2, cos, epsilon, is_ordinary, length, real, sin, sqrt, unit_of
from midge.numerics.spatial._half_angle import half_angle_scale, half_angle_terms
from midge.numerics.spatial._matrices import require_rigid, require_square
from midge.numerics.spatial._vector3 import Vector3
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Matrix3, Rows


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

    def __add__(self, other: "Quaternion") -> "Quaternion":
        return Quaternion(self.w + other.w, self.x + other.x, self.y + other.y, self.z + other.z)

    def __mul__(self, other: "Quaternion") -> "Quaternion":
        return Quaternion(
            self.w * other.w - self.x * other.x - self.y * other.y - self.z * other.z,
            self.w * other.x + self.x * other.w + self.y * other.z - self.z * other.y,
            self.w * other.y - self.x * other.z + self.y * other.w + self.z * other.x,
            self.w * other.z + self.x * other.y - self.y * other.x + self.z * other.w,
        )

    def components(self) -> tuple[float, float, float, float]:
        return self.w, self.x, self.y, self.z

    def vector(self) -> Vector3:
        return Vector3(self.x, self.y, self.z)

    def scaled(self, scale: float) -> "Quaternion":
        return Quaternion(self.w * scale, self.x * scale, self.y * scale, self.z * scale)

    def dot(self, other: "Quaternion") -> float:
        return self.w * other.w + self.x * other.x + self.y * other.y + self.z * other.z

    def norm(self) -> float:
        squared = self.dot(self)
        return sqrt(squared) if is_ordinary(squared) else length(squared, self.w, self.x, self.y, self.z)

    def normalized(self) -> "Quaternion":
        near, squared = self, self.dot(self)
        if not is_ordinary(squared):
            near = self._near_unit()
            squared = near.dot(near)
        return near.scaled(1.0 / sqrt(squared))

    def _near_unit(self) -> "Quaternion":
        """In the same direction, with 1 as the largest component. It divides, since a reciprocal could overflow."""
        unit = unit_of(self.w, self.x, self.y, self.z)
        return Quaternion(self.w / unit, self.x / unit, self.y / unit, self.z / unit)

    def conjugate(self) -> "Quaternion":
        """The opposite turn."""
        return Quaternion(self.w, -self.x, -self.y, -self.z)

    def inverse(self) -> "Quaternion":
        """For any length but zero. At unit length the conjugate is the same, and cheaper."""
        squared = self.dot(self)
        if is_ordinary(squared):
            return self.conjugate().scaled(1.0 / squared)
        near, unit = self._near_unit().conjugate(), unit_of(self.w, self.x, self.y, self.z)
        w, x, y, z = near.scaled(1.0 / near.dot(near)).components()
        return Quaternion(w / unit, x / unit, y / unit, z / unit)

    def exp(self) -> "Quaternion":
        """The quaternion exponential. That of (0, v) is the turn by twice v."""
        return Quaternion.from_rotation_vector(self.vector() * 2.0).scaled(_exp(self.w))

    def log(self) -> "Quaternion":
        """The inverse of `exp`, with a vector part no longer than π. That of a negative real number lies along x."""
        near, w = self, 0.0
        if not is_ordinary(self.dot(self)):
            near, w = self._near_unit(), math.log(unit_of(self.w, self.x, self.y, self.z))
        w, vector = w + _log(near.norm()), near.vector()
        if real(near.w) < 0.0 and not is_ordinary(vector.squared_norm()):
            if real(vector.largest()) == 0.0:
                return Quaternion(w, math.pi, 0.0, 0.0)
            vector, scale = vector.normalized(), atan2(vector.norm(), near.w)
        else:
            scale = half_angle_scale(near.w, vector.squared_norm())
        return Quaternion(w, vector.x * scale, vector.y * scale, vector.z * scale)

    def rotate(self, vector: Vector3) -> Vector3:
        """Turn a vector: from body axes to world axes, for an attitude."""
        axis = Vector3(self.x, self.y, self.z)
        twice = (axis + axis).cross(vector)
        return vector + twice * self.w + axis.cross(twice)

    def slerp(self, other: "Quaternion", fraction: float) -> "Quaternion":
        """Turn at a steady rate, the shorter way, from this attitude at 0 to the other at 1."""
        return self * Quaternion.from_rotation_vector((self.conjugate() * other).rotation_vector() * fraction)

    @staticmethod
    def levelling(up: Vector3) -> "Quaternion":
        """The shortest turn that points `up`, of any length, along z. No turn for a zero vector."""
        across, along = up.x * up.x + up.y * up.y, up.z * up.z
        if not is_ordinary(across + along):
            up = up._near_unit()
            across, along = up.x * up.x + up.y * up.y, up.z * up.z
        if real(across) <= 1e-14 * real(along):
            return Quaternion(0.0, 1.0, 0.0, 0.0) if real(up.z) < 0.0 else Quaternion(1.0, 0.0, 0.0, 0.0)
        size = sqrt(across + along)
        w = size + up.z if real(up.z) > 0.0 else across / (size - up.z)  # equal, but the first cancels when z < 0
        return Quaternion(w, up.y, -up.x, 0.0).normalized()

    @staticmethod
    def from_rotation_vector(rotation: Vector3) -> "Quaternion":
        """The right-handed turn about `rotation` by its length in radians."""
        w, scale = half_angle_terms(rotation.squared_norm())
        return Quaternion(w, rotation.x * scale, rotation.y * scale, rotation.z * scale)

    def rotation_vector(self) -> Vector3:
        """The axis times the angle, which is at most π. The quaternion need not have unit length."""
        near = self if is_ordinary(self.w * self.w + self.vector().squared_norm()) else self._near_unit()
        vector = near.vector()
        if real(near.w) < 0.0:  # the negated quaternion is the same turn, taken the shorter way
            return vector * (-2.0 * half_angle_scale(-near.w, vector.squared_norm()))
        return vector * (2.0 * half_angle_scale(near.w, vector.squared_norm()))

    @staticmethod
    def from_axis_angle(axis: Vector3, angle: float) -> "Quaternion":
        """The axis may have any length but zero."""
        return Quaternion.from_rotation_vector(axis.normalized() * angle)

    def axis_angle(self) -> tuple[Vector3, float]:
        """A unit axis, and an angle from 0 to π. With no turn, the axis is x."""
        rotation = self.rotation_vector()
        if real(rotation.largest()) == 0.0:
            return Vector3(1.0, 0.0, 0.0), 0.0
        return rotation.normalized(), rotation.norm()

    @staticmethod
    def from_euler(roll: float, pitch: float, yaw: float) -> "Quaternion":
        """ZYX: yaw about z, then pitch about the new y, then roll about the new x."""
        about_x = Quaternion(cos(0.5 * roll), sin(0.5 * roll), 0.0, 0.0)
        about_y = Quaternion(cos(0.5 * pitch), 0.0, sin(0.5 * pitch), 0.0)
        about_z = Quaternion(cos(0.5 * yaw), 0.0, 0.0, sin(0.5 * yaw))
        return about_z * about_y * about_x

    def euler(self) -> tuple[float, float, float]:
        """Roll, pitch and yaw, as `from_euler` takes them. At a pitch of ±π/2, the roll is zero.

        After Bernardes and Viollet, PLoS ONE 17(11), 2022: the complex number a + ib has the angle (yaw + roll) / 2,
        and c + id has (yaw - roll) / 2. Gimbal lock shrinks one of them to nothing, and leaves the other exact.
        """
        w, x, y, z = self.normalized().components()
        a, b, c, d = w - y, z + x, w + y, z - x
        of_sum, of_difference = a * a + b * b, c * c + d * d
        rounding = 16.0 * epsilon() * epsilon()
        if real(of_sum) < rounding * real(of_difference):
            return 0.0, 0.5 * math.pi, atan2(2.0 * c * d, c * c - d * d)
        if real(of_difference) < rounding * real(of_sum):
            return 0.0, -0.5 * math.pi, atan2(2.0 * a * b, a * a - b * b)
        pitch = atan2(2.0 * (w * y - x * z), sqrt(of_sum * of_difference))
        return atan2(b * c - a * d, a * c + b * d), pitch, atan2(b * c + a * d, a * c - b * d)

    @staticmethod
    def from_matrix(rows: "Rows") -> "Quaternion":
        """From a 3 × 3 rotation matrix, by Shepperd's method. Raises ValueError for any other matrix."""
        require_square(rows, 3)
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows
        x, y, z = Vector3(xx, xy, xz), Vector3(yx, yy, yz), Vector3(zx, zy, zz)
        stretch = Vector3(x.dot(x) - 1.0, y.dot(y) - 1.0, x.dot(y))
        require_rigid(stretch.squared_norm() + (x.cross(y) - z).squared_norm())
        # Each of these is the quaternion times four times one of its components. The largest loses the least.
        trace = xx + yy + zz
        largest = max(real(trace), real(xx), real(yy), real(zz))
        if real(trace) == largest:
            multiple = Quaternion(1.0 + trace, zy - yz, xz - zx, yx - xy)
        elif real(xx) == largest:
            multiple = Quaternion(zy - yz, 1.0 + xx - yy - zz, xy + yx, xz + zx)
        elif real(yy) == largest:
            multiple = Quaternion(xz - zx, xy + yx, 1.0 - xx + yy - zz, yz + zy)
        else:
            multiple = Quaternion(yx - xy, xz + zx, yz + zy, 1.0 - xx - yy + zz)
        return multiple.normalized()

    def matrix(self) -> "Matrix3":
        x, y, z = self.rows()
        return x.components(), y.components(), z.components()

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


IDENTITY = Quaternion(1.0, 0.0, 0.0, 0.0)


def _exp(x: float) -> float:
    return math.exp(x) if isinstance(x, (float, int)) else x.exp()


def _log(x: float) -> float:
    return math.log(x) if isinstance(x, (float, int)) else x.log()
