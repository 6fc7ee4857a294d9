"""Rotations in space."""

from midge.numerics.spatial._matrices import require_square
from midge.numerics.spatial._quaternion import IDENTITY, Quaternion
from midge.numerics.spatial._vector3 import Vector3
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Matrix3, Rows


@value
class SO3:
    """A turn, kept as a quaternion of unit length. Its tangent is the rotation vector, in radians."""

    quaternion: Quaternion

    def __init__(self, quaternion: Quaternion) -> None:
        self.quaternion = quaternion

    def __repr__(self) -> str:
        return f"SO3({self.quaternion})"

    @staticmethod
    def identity() -> "SO3":
        return SO3(IDENTITY)

    def compose(self, other: "SO3") -> "SO3":
        """The turn that applies the other first."""
        return SO3(self.quaternion * other.quaternion)

    __mul__ = compose

    def inverse(self) -> "SO3":
        return SO3(self.quaternion.conjugate())

    def normalized(self) -> "SO3":
        """Without the rounding that many products gather."""
        return SO3(self.quaternion.normalized())

    def act(self, point: Vector3) -> Vector3:
        return self.quaternion.rotate(point)

    @staticmethod
    def exp(tangent: Vector3) -> "SO3":
        return SO3(Quaternion.from_rotation_vector(tangent))

    def log(self) -> Vector3:
        """The inverse of `exp`, no longer than π."""
        return self.quaternion.rotation_vector()

    def plus(self, tangent: Vector3) -> "SO3":
        return self * SO3.exp(tangent)

    def minus(self, other: "SO3") -> Vector3:
        """The tangent for which `other.plus(tangent)` is this."""
        return (other.inverse() * self).log()

    def interpolate(self, other: "SO3", fraction: float) -> "SO3":
        """The shorter way, from this at 0 to the other at 1."""
        return SO3(self.quaternion.slerp(other.quaternion, fraction))

    @staticmethod
    def hat(tangent: Vector3) -> "Matrix3":
        """The matrix of the cross product with `tangent`."""
        x, y, z = tangent.components()
        return (0.0, -z, y), (z, 0.0, -x), (-y, x, 0.0)

    @staticmethod
    def vee(rows: "Rows") -> Vector3:
        """The inverse of `hat`. Of any other matrix, it takes the skew-symmetric part."""
        require_square(rows, 3)
        return Vector3(rows[2][1] - rows[1][2], rows[0][2] - rows[2][0], rows[1][0] - rows[0][1]) * 0.5

    def adjoint(self) -> "Matrix3":
        """The matrix that takes a tangent from body axes to world axes, which is the rotation's own."""
        return self.matrix()

    @staticmethod
    def from_matrix(rows: "Rows") -> "SO3":
        """From a 3 × 3 rotation matrix. Raises ValueError for any other matrix."""
        return SO3(Quaternion.from_matrix(rows))

    def matrix(self) -> "Matrix3":
        return self.quaternion.matrix()
