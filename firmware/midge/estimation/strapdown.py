"""The nominal state, carried to the present by the IMU alone."""

from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import GRAVITY

UP = Vector3(0.0, 0.0, 1.0)


class Strapdown:
    attitude: Quaternion
    velocity: Vector3  # m/s
    acceleration: Vector3  # m/s², without gravity
    gyroscope_bias: Vector3  # rad/s
    accelerometer_bias: Vector3  # m/s²

    # Since the filter's epoch. Steps are summed apart from the position, which far from the origin would round them.
    time: float  # s
    moved: Vector3  # m
    turned: Vector3  # rad, body axes, with the bias

    def __init__(self) -> None:
        self.attitude = IDENTITY
        self.velocity = self.acceleration = self.moved = self.turned = ZERO
        self.gyroscope_bias = self.accelerometer_bias = ZERO
        self.time = 0.0

    def integrate_step(self, turn: Vector3, force: Vector3, has_force: bool, dt: float) -> None:
        """`turn` is the gyroscope's integral over the step, and `force` the accelerometer's mean."""
        self.turned = self.turned + turn
        self.time += dt
        turn = turn - self.gyroscope_bias * dt
        self.acceleration = ZERO
        if has_force:
            force = force - self.accelerometer_bias
            force = self.attitude.rotate(force + turn.cross(force) * 0.5)  # as the body lay in the middle of the step
            self.acceleration = Vector3(force.x, force.y, force.z - GRAVITY)
        self.attitude = self.attitude * Quaternion.from_rotation_vector(turn)
        before, self.velocity = self.velocity, self.velocity + self.acceleration * dt
        self.moved = self.moved + (before + self.velocity) * (0.5 * dt)

    def turn(self, turn: Quaternion) -> None:
        """About the world's axes."""
        self.attitude = (turn * self.attitude).normalized()
