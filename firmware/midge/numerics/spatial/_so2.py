"""Rotations in the plane."""

from midge.numerics._scalar import atan2, cos, sin
from midge.numerics.spatial._matrices import require_rigid, require_square
from midge.numerics.spatial._vector2 import Vector2
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Matrix2, Rows


@value
class SO2:
    """An anticlockwise turn, kept as a complex number of unit length. Its tangent is the angle in radians."""

    cosine: float
    sine: float

    def __init__(self, cosine: float, sine: float) -> None:
        self.cosine = cosine
        self.sine = sine

    def __repr__(self) -> str:
        return f"SO2({self.cosine}, {self.sine})"

    @staticmethod
    def identity() -> "SO2":
        return SO2(1.0, 0.0)

    def compose(self, other: "SO2") -> "SO2":
        turned = self.act(Vector2(other.cosine, other.sine))
        return SO2(turned.x, turned.y)

    __mul__ = compose

    def inverse(self) -> "SO2":
        return SO2(self.cosine, -self.sine)

    def normalized(self) -> "SO2":
        """Without the rounding that many products gather."""
        unit = Vector2(self.cosine, self.sine).normalized()
        return SO2(unit.x, unit.y)

    def act(self, point: Vector2) -> Vector2:
        return Vector2(self.cosine * point.x - self.sine * point.y, self.sine * point.x + self.cosine * point.y)

    @staticmethod
    def exp(tangent: float) -> "SO2":
        return SO2(cos(tangent), sin(tangent))

    def log(self) -> float:
        """The angle, from -π to π."""
        return atan2(self.sine, self.cosine)

    def plus(self, tangent: float) -> "SO2":
        return self * SO2.exp(tangent)

    def minus(self, other: "SO2") -> float:
        """The tangent for which `other.plus(tangent)` is this."""
        return (other.inverse() * self).log()

    def interpolate(self, other: "SO2", fraction: float) -> "SO2":
        """The shorter way, from this at 0 to the other at 1."""
        return self.plus(other.minus(self) * fraction)

    @staticmethod
    def hat(tangent: float) -> "Matrix2":
        return (0.0, -tangent), (tangent, 0.0)

    @staticmethod
    def vee(rows: "Rows") -> float:
        """The inverse of `hat`. Of any other matrix, it takes the skew-symmetric part."""
        require_square(rows, 2)
        return 0.5 * (rows[1][0] - rows[0][1])

    def adjoint(self) -> float:
        """Turns in the plane commute."""
        return 1.0

    @staticmethod
    def from_matrix(rows: "Rows") -> "SO2":
        """From a 2 × 2 rotation matrix. Raises ValueError for any other matrix."""
        require_square(rows, 2)
        (xx, xy), (yx, yy) = rows
        stretch = xx * xx + yx * yx - 1.0
        require_rigid(stretch * stretch + Vector2(xx - yy, xy + yx).squared_norm())
        return SO2(xx + yy, yx - xy).normalized()

    def matrix(self) -> "Matrix2":
        return (self.cosine, -self.sine), (self.sine, self.cosine)
