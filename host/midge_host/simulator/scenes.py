"""Three bodies that show rigid-body dynamics: a roll of tape, a hung wheel and a phone. Subset code."""

from math import cos, sin

from midge.numerics.spatial import ZERO, Quaternion, Vector3
from midge.signals import GRAVITY
from midge.subset import tick, value
from midge_host.simulator.clock import DT
from midge_host.simulator.rigid_body import Load, RigidBody

TAPE_MASS, TAPE_RADII, TAPE_WIDTH = 0.2, (0.038, 0.055), 0.048  # kg, m, m; its axis is z
WHEEL_MASS, WHEEL_RADIUS, WHEEL_AXLE = 2.0, 0.3, 0.15  # kg, all in the rim; m; m along x from the pivot to the hub
PHONE_MASS, PHONE_SIZE = 0.18, (0.15, 0.072, 0.008)  # kg; m along x, y and z, so that y is the middle axis


@value
class _Weight:
    """The torque about a pivot of a weight in N, which hangs at `lever` from it in body axes."""

    lever: Vector3
    weight: float

    def at(self, attitude: Quaternion) -> Load:
        return Load(ZERO, self.lever.cross(attitude.conjugate().rotate(Vector3(0.0, 0.0, -self.weight))))


class Scene:
    """A free body, or one hung with its centre of mass at `lever` from a pivot.

    A hung body's position, inertia and angular momentum are those of the pivot, and its own gravity is zero.
    """

    _weight: _Weight

    def __init__(self, body: RigidBody, angular_velocity: Vector3, lever: Vector3 = ZERO) -> None:
        self.body = body
        body.angular_velocity = angular_velocity
        self._weight = _Weight(lever, body.mass * GRAVITY)

    @tick
    def run(self, steps: int) -> None:
        """That many milliseconds."""
        for _ in range(steps):
            self.body.advance(self._weight, DT)

    def energy(self) -> float:
        """J, kinetic and potential."""
        return self.body.energy() + self._weight.weight * self.body.attitude.rotate(self._weight.lever).z


def tape_roll(spin: float = 10.0, off_axis: float = 0.6) -> Scene:
    """In free fall, turning at `spin` rad/s about a line that is `off_axis` rad from its own axis."""
    radii = TAPE_RADII[0] ** 2 + TAPE_RADII[1] ** 2
    across = TAPE_MASS * (3.0 * radii + TAPE_WIDTH**2) / 12.0
    body = RigidBody(TAPE_MASS, _diagonal(across, across, TAPE_MASS * radii / 2.0))
    return Scene(body, Vector3(sin(off_axis), 0.0, cos(off_axis)) * spin)


def hung_wheel(spin: float = 30.0) -> Scene:
    """Hung by the end of its axle, and let go with the axle level and pointing east. `spin` is in rad/s."""
    about_axle = WHEEL_MASS * WHEEL_RADIUS**2
    across = about_axle / 2.0 + WHEEL_MASS * WHEEL_AXLE**2
    body = RigidBody(WHEEL_MASS, _diagonal(about_axle, across, across), gravity=0.0)
    return Scene(body, Vector3(spin, 0.0, 0.0), Vector3(WHEEL_AXLE, 0.0, 0.0))


def phone(axis: int, spin: float = 2.0, disturbance: float = 0.02) -> Scene:
    """Weightless, and spun about axis 0, 1 or 2. The disturbance is about the next axis. Both are in rad/s."""
    x, y, z = (PHONE_MASS * side * side / 12.0 for side in PHONE_SIZE)
    rates = [0.0, 0.0, 0.0]
    rates[axis], rates[(axis + 1) % 3] = spin, disturbance
    return Scene(RigidBody(PHONE_MASS, _diagonal(y + z, z + x, x + y), gravity=0.0), Vector3(*rates))


def _diagonal(x: float, y: float, z: float) -> "list[list[float]]":
    return [[x, 0.0, 0.0], [0.0, y, 0.0], [0.0, 0.0, z]]
