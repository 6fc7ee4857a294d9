"""Rigid motions in the plane."""

from midge.numerics.spatial._half_angle import half_angle_terms
from midge.numerics.spatial._matrices import require_rigid, require_square
from midge.numerics.spatial._so2 import SO2
from midge.numerics.spatial._vector2 import Vector2
from midge.numerics.spatial._vector3 import Vector3
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Matrix3, Rows


@value
class SE2:
    """A pose: it turns a body's points, then shifts them. Its tangent is a Vector3 of x, y and the angle."""

    rotation: SO2
    translation: Vector2

    def __init__(self, rotation: SO2, translation: Vector2) -> None:
        self.rotation = rotation
        self.translation = translation

    def __repr__(self) -> str:
        return f"SE2({self.rotation}, {self.translation})"

    @staticmethod
    def identity() -> "SE2":
        return SE2(SO2.identity(), Vector2(0.0, 0.0))

    def compose(self, other: "SE2") -> "SE2":
        """The motion that applies the other first."""
        return SE2(self.rotation * other.rotation, self.act(other.translation))

    __mul__ = compose

    def inverse(self) -> "SE2":
        back = self.rotation.inverse()
        return SE2(back, -back.act(self.translation))

    def normalized(self) -> "SE2":
        """Without the rounding that many products gather."""
        return SE2(self.rotation.normalized(), self.translation)

    def act(self, point: Vector2) -> Vector2:
        return self.rotation.act(point) + self.translation

    @staticmethod
    def exp(tangent: Vector3) -> "SE2":
        """Where a steady velocity in body axes leads in unit time: along an arc, whose chord is the translation."""
        half_turn, chord_per_arc = _arc(tangent.z)
        return SE2(half_turn * half_turn, half_turn.act(Vector2(tangent.x, tangent.y)) * chord_per_arc)

    def log(self) -> Vector3:
        """The inverse of `exp`, with an angle from -π to π."""
        angle = self.rotation.log()
        half_turn, chord_per_arc = _arc(angle)
        linear = half_turn.inverse().act(self.translation) * (1.0 / chord_per_arc)
        return Vector3(linear.x, linear.y, angle)

    def plus(self, tangent: Vector3) -> "SE2":
        return self * SE2.exp(tangent)

    def minus(self, other: "SE2") -> Vector3:
        """The tangent for which `other.plus(tangent)` is this."""
        return (other.inverse() * self).log()

    def interpolate(self, other: "SE2", fraction: float) -> "SE2":
        """Along an arc, from this at 0 to the other at 1."""
        return self.plus(other.minus(self) * fraction)

    @staticmethod
    def hat(tangent: Vector3) -> "Matrix3":
        return (0.0, -tangent.z, tangent.x), (tangent.z, 0.0, tangent.y), (0.0, 0.0, 0.0)

    @staticmethod
    def vee(rows: "Rows") -> Vector3:
        """The inverse of `hat`."""
        require_square(rows, 3)
        (xx, xy, x), (yx, yy, y), _ = rows
        return Vector3(x, y, SO2.vee(((xx, xy), (yx, yy))))

    def adjoint(self) -> "Matrix3":
        """The matrix that takes a tangent from body axes to world axes."""
        first, second = self.rotation.matrix()
        return first + (self.translation.y,), second + (-self.translation.x,), (0.0, 0.0, 1.0)

    @staticmethod
    def from_matrix(rows: "Rows") -> "SE2":
        """From a 3 × 3 homogeneous matrix. Raises ValueError for any other matrix."""
        require_square(rows, 3)
        (xx, xy, x), (yx, yy, y), (wx, wy, w) = rows
        require_rigid(Vector3(wx, wy, w - 1.0).squared_norm())
        return SE2(SO2.from_matrix(((xx, xy), (yx, yy))), Vector2(x, y))

    def matrix(self) -> "Matrix3":
        first, second = self.rotation.matrix()
        return first + (self.translation.x,), second + (self.translation.y,), (0.0, 0.0, 1.0)


def _arc(angle: float) -> tuple[SO2, float]:
    """For an arc through that angle: the turn from its start to its chord, and the chord's length over its own."""
    cosine, sine_per_angle = half_angle_terms(angle * angle)
    return SO2(cosine, sine_per_angle * angle), 2.0 * sine_per_angle
