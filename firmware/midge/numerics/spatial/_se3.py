"""Rigid motions in space."""

from midge.numerics._scalar import real
from midge.numerics.spatial._half_angle import SERIES_LIMIT, half_angle_scale, half_angle_terms, series
from midge.numerics.spatial._matrices import require_rigid, require_square
from midge.numerics.spatial._quaternion import Quaternion
from midge.numerics.spatial._so3 import SO3
from midge.numerics.spatial._twist import Twist
from midge.numerics.spatial._vector3 import ZERO, Vector3
from midge.numerics.spatial._wrench import Wrench
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Matrix3, Matrix4, Matrix6, Rows

# Series in θ².
_EXP_SECOND = (1 / 6, -1 / 120, 1 / 5040, -1 / 362880, 1 / 39916800)  # (θ - sin θ) / θ³
_LOG_SECOND = (1 / 12, 1 / 720, 1 / 30240, 1 / 1209600, 1 / 47900160)  # (1 - θ/2 cot(θ/2)) / θ²


@value
class SE3:
    """A pose: it turns a body's points, then shifts them. Its tangent is a Twist."""

    rotation: SO3
    translation: Vector3

    def __init__(self, rotation: SO3, translation: Vector3) -> None:
        self.rotation = rotation
        self.translation = translation

    def __repr__(self) -> str:
        return f"SE3({self.rotation}, {self.translation})"

    @staticmethod
    def identity() -> "SE3":
        return SE3(SO3.identity(), ZERO)

    def compose(self, other: "SE3") -> "SE3":
        """The motion that applies the other first."""
        return SE3(self.rotation * other.rotation, self.act(other.translation))

    __mul__ = compose

    def inverse(self) -> "SE3":
        back = self.rotation.inverse()
        return SE3(back, -back.act(self.translation))

    def normalized(self) -> "SE3":
        """Without the rounding that many products gather."""
        return SE3(self.rotation.normalized(), self.translation)

    def act(self, point: Vector3) -> Vector3:
        return self.rotation.act(point) + self.translation

    def act_on_twist(self, twist: Twist) -> Twist:
        """The same motion, from the body's frame to the world's. It is the product with `adjoint`."""
        angular = self.rotation.act(twist.angular)
        return Twist(self.rotation.act(twist.linear) + self.translation.cross(angular), angular)

    def act_on_wrench(self, wrench: Wrench) -> Wrench:
        """The same load, from the body's frame to the world's."""
        force = self.rotation.act(wrench.force)
        return Wrench(force, self.rotation.act(wrench.torque) + self.translation.cross(force))

    @staticmethod
    def exp(tangent: Twist) -> "SE3":
        """Where a steady twist in body axes leads in unit time: along a screw."""
        angular = tangent.angular
        squared = angular.squared_norm()
        w, scale = half_angle_terms(squared)
        first = 2.0 * scale * scale  # (1 - cos θ) / θ², in a form that does not cancel
        second = series(squared, _EXP_SECOND) if real(squared) < SERIES_LIMIT else (1.0 - 2.0 * w * scale) / squared
        rotation = SO3(Quaternion(w, angular.x * scale, angular.y * scale, angular.z * scale))
        return SE3(rotation, _bend(tangent.linear, angular, first, second))

    def log(self) -> Twist:
        """The inverse of `exp`, with an angular part no longer than π."""
        w, vector = self.rotation.quaternion.w, self.rotation.quaternion.vector()
        if real(w) < 0.0:  # the same turn, taken the shorter way
            w, vector = -w, -vector
        scale = half_angle_scale(w, vector.squared_norm())
        angular = vector * (2.0 * scale)
        squared = angular.squared_norm()
        second = series(squared, _LOG_SECOND) if real(squared) < SERIES_LIMIT else (1.0 - w * scale) / squared
        return Twist(_bend(self.translation, angular, -0.5, second), angular)

    def plus(self, tangent: Twist) -> "SE3":
        return self * SE3.exp(tangent)

    def minus(self, other: "SE3") -> Twist:
        """The tangent for which `other.plus(tangent)` is this."""
        return (other.inverse() * self).log()

    def interpolate(self, other: "SE3", fraction: float) -> "SE3":
        """Along a screw, from this at 0 to the other at 1."""
        return self.plus(other.minus(self) * fraction)

    @staticmethod
    def hat(tangent: Twist) -> "Matrix4":
        return _bordered(SO3.hat(tangent.angular), tangent.linear, 0.0)

    @staticmethod
    def vee(rows: "Rows") -> Twist:
        """The inverse of `hat`."""
        block, column = _unbordered(rows)
        return Twist(column, SO3.vee(block))

    def adjoint(self) -> "Matrix6":
        """The matrix that takes a twist's components from the body's frame to the world's."""
        x, y, z = self.rotation.quaternion.rows()
        shift, zeros = self.translation, (0.0, 0.0, 0.0)
        return (
            x.components() + (z * shift.y - y * shift.z).components(),
            y.components() + (x * shift.z - z * shift.x).components(),
            z.components() + (y * shift.x - x * shift.y).components(),
            zeros + x.components(),
            zeros + y.components(),
            zeros + z.components(),
        )

    @staticmethod
    def from_matrix(rows: "Rows") -> "SE3":
        """From a 4 × 4 homogeneous matrix. Raises ValueError for any other matrix."""
        block, column = _unbordered(rows)
        wx, wy, wz, w = rows[3]
        require_rigid(Vector3(wx, wy, wz).squared_norm() + (w - 1.0) * (w - 1.0))
        return SE3(SO3.from_matrix(block), column)

    def matrix(self) -> "Matrix4":
        return _bordered(self.rotation.matrix(), self.translation, 1.0)


def _bend(vector: Vector3, angular: Vector3, first: float, second: float) -> Vector3:
    """(I + first W + second W²) times the vector, where W is the hat of `angular`: SO3's Jacobian, or its inverse."""
    across = angular.cross(vector)
    return vector + across * first + angular.cross(across) * second


def _bordered(block: "Matrix3", column: Vector3, corner: float) -> "Matrix4":
    return block[0] + (column.x,), block[1] + (column.y,), block[2] + (column.z,), (0.0, 0.0, 0.0, corner)


def _unbordered(rows: "Rows") -> "tuple[Matrix3, Vector3]":
    require_square(rows, 4)
    (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z), _ = rows
    return ((xx, xy, xz), (yx, yy, yz), (zx, zy, zz)), Vector3(x, y, z)
