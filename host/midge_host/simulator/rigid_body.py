"""A rigid body with a full inertia tensor, moved by Newton's and Euler's equations. Subset code."""

from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import GRAVITY
from midge.subset import Protocol, tick, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


@value
class Tensor:
    """A symmetric 3 × 3 matrix, by rows."""

    x: Vector3
    y: Vector3
    z: Vector3

    def times(self, vector: Vector3) -> Vector3:
        return Vector3(self.x.dot(vector), self.y.dot(vector), self.z.dot(vector))

    def inverse(self) -> "Tensor":
        x, y, z = self.x, self.y, self.z
        scale = 1.0 / x.dot(y.cross(z))
        return Tensor(y.cross(z) * scale, z.cross(x) * scale, x.cross(y) * scale)


@value
class Load:
    """A force through the centre of mass in N, and a torque about it in N·m. Both are in body axes."""

    force: Vector3
    torque: Vector3

    def __add__(self, other: "Load") -> "Load":
        return Load(self.force + other.force, self.torque + other.torque)

    def at(self, attitude: Quaternion) -> "Load":
        """It turns with the body."""
        return self


NO_LOAD = Load(ZERO, ZERO)


class Loading(Protocol):
    def at(self, attitude: Quaternion) -> Load: ...


@value
class _Rates:
    """The time derivatives of the velocity, the attitude and the angular velocity."""

    linear: Vector3
    turning: Quaternion
    angular: Vector3


class RigidBody:
    """mass: kg. inertia: three rows, in kg·m², about the centre of mass in body axes. gravity: m/s², downward."""

    position: Vector3  # m, of the centre of mass, world axes
    velocity: Vector3  # m/s, world axes
    attitude: Quaternion  # body to world
    angular_velocity: Vector3  # rad/s, body axes
    specific_force: Vector3  # m/s², body axes: what an accelerometer at the centre of mass felt over the last step

    mass: float
    inertia: Tensor
    gravity: float
    _inverse_inertia: Tensor

    def __init__(self, mass: float, inertia: "Sequence[Sequence[float]]", gravity: float = GRAVITY) -> None:
        x, y, z = (Vector3(float(row[0]), float(row[1]), float(row[2])) for row in inertia)
        if not mass > 0.0:
            raise ValueError("the mass must be positive")
        lopsided = Vector3(x.y - y.x, x.z - z.x, y.z - z.y).norm()
        if not (x.x > 0.0 and x.cross(y).z > 0.0 and x.cross(y).dot(z) > 0.0 and lopsided <= 1e-9 * x.x):
            raise ValueError("the inertia must be symmetric and positive definite")
        self.mass = float(mass)
        self.inertia = Tensor(x, y, z)
        self.gravity = float(gravity)
        self._inverse_inertia = self.inertia.inverse()
        self.position = self.velocity = self.angular_velocity = self.specific_force = ZERO
        self.attitude = IDENTITY

    @tick
    def step(self, force: Vector3, torque: Vector3, dt: float) -> None:
        """Advance by dt seconds under gravity, and a force and a torque that are fixed in body axes."""
        self.advance(Load(force, torque), dt)

    def advance(self, loading: Loading, dt: float) -> None:
        """One step of the classical Runge-Kutta method."""
        attitude, rate, half, sixth = self.attitude, self.angular_velocity, 0.5 * dt, dt / 6.0
        a = self._rates(loading, attitude, rate)
        b = self._rates(loading, attitude + a.turning.scaled(half), rate + a.angular * half)
        c = self._rates(loading, attitude + b.turning.scaled(half), rate + b.angular * half)
        d = self._rates(loading, attitude + c.turning.scaled(dt), rate + c.angular * dt)
        turning = a.turning + (b.turning + c.turning).scaled(2.0) + d.turning
        self.specific_force = loading.at(attitude).force * (1.0 / self.mass)
        self.position = self.position + (self.velocity + (a.linear + b.linear + c.linear) * sixth) * dt
        self.velocity = self.velocity + (a.linear + (b.linear + c.linear) * 2.0 + d.linear) * sixth
        self.attitude = (attitude + turning.scaled(sixth)).normalized()
        self.angular_velocity = rate + (a.angular + (b.angular + c.angular) * 2.0 + d.angular) * sixth

    def to_body(self, vector: Vector3) -> Vector3:
        return self.attitude.conjugate().rotate(vector)

    def energy(self) -> float:
        """J: kinetic, and potential from a height of zero."""
        turning = self.angular_velocity.dot(self.inertia.times(self.angular_velocity))
        return 0.5 * turning + self.mass * (0.5 * self.velocity.squared_norm() + self.gravity * self.position.z)

    def angular_momentum(self) -> Vector3:
        """kg·m²/s, about the centre of mass, in world axes."""
        return self.attitude.rotate(self.inertia.times(self.angular_velocity))

    def _rates(self, loading: Loading, attitude: Quaternion, rate: Vector3) -> _Rates:
        load = loading.at(attitude)
        return _Rates(
            attitude.rotate(load.force) * (1.0 / self.mass) - Vector3(0.0, 0.0, self.gravity),
            attitude * Quaternion(0.0, 0.5 * rate.x, 0.5 * rate.y, 0.5 * rate.z),
            self._inverse_inertia.times(load.torque - rate.cross(self.inertia.times(rate))),
        )
