"""The velocity of a rigid body."""

from midge.numerics.spatial._vector3 import Vector3
from midge.numerics.spatial._wrench import Wrench
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Row6


@value
class Twist:
    """The velocity of the body's point at a frame's origin, and its rate of turn, both in that frame's axes."""

    linear: Vector3  # m/s, or m as a tangent of SE3
    angular: Vector3  # rad/s, or rad

    def __init__(self, linear: Vector3, angular: Vector3) -> None:
        self.linear = linear
        self.angular = angular

    def __repr__(self) -> str:
        return f"Twist({self.linear}, {self.angular})"

    def __add__(self, other: "Twist") -> "Twist":
        return Twist(self.linear + other.linear, self.angular + other.angular)

    def __sub__(self, other: "Twist") -> "Twist":
        return Twist(self.linear - other.linear, self.angular - other.angular)

    def __neg__(self) -> "Twist":
        return Twist(-self.linear, -self.angular)

    def __mul__(self, scale: float) -> "Twist":
        return Twist(self.linear * scale, self.angular * scale)

    def components(self) -> "Row6":
        return self.linear.components() + self.angular.components()

    def power(self, wrench: Wrench) -> float:
        """In W, for a wrench in the same frame."""
        return self.linear.dot(wrench.force) + self.angular.dot(wrench.torque)

    def cross(self, other: "Twist") -> "Twist":
        """The Lie bracket: how fast a twist changes that is carried along by this motion."""
        return Twist(
            self.angular.cross(other.linear) + self.linear.cross(other.angular), self.angular.cross(other.angular)
        )

    def cross_wrench(self, wrench: Wrench) -> Wrench:
        """The same for a wrench. For a momentum, it gives the gyroscopic terms of Newton's and Euler's equations."""
        return Wrench(
            self.angular.cross(wrench.force), self.angular.cross(wrench.torque) + self.linear.cross(wrench.force)
        )
