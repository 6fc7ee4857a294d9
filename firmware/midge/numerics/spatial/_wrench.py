"""The load on a rigid body."""

from midge.numerics.spatial._vector3 import Vector3
from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.spatial._matrices import Row6


@value
class Wrench:
    """A force through a frame's origin and a torque about it, both in that frame's axes."""

    force: Vector3  # N
    torque: Vector3  # N m

    def __init__(self, force: Vector3, torque: Vector3) -> None:
        self.force = force
        self.torque = torque

    def __repr__(self) -> str:
        return f"Wrench({self.force}, {self.torque})"

    def __add__(self, other: "Wrench") -> "Wrench":
        return Wrench(self.force + other.force, self.torque + other.torque)

    def __sub__(self, other: "Wrench") -> "Wrench":
        return Wrench(self.force - other.force, self.torque - other.torque)

    def __neg__(self) -> "Wrench":
        return Wrench(-self.force, -self.torque)

    def __mul__(self, scale: float) -> "Wrench":
        return Wrench(self.force * scale, self.torque * scale)

    def components(self) -> "Row6":
        return self.force.components() + self.torque.components()
