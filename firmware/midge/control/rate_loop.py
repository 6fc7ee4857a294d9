"""The innermost loop: a torque that makes the body turn at the wanted rates."""

from math import pi

from midge.control.airframe import Airframe
from midge.control.limits import integrated, level
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY

_SHARPER = 1.554  # two equal stages each need this much more than the cutoff of the pair
_LOPSIDED = 0.4  # of the longest arm: the integral can hold the weight this far off the centre


class RateController:
    """PID on the angular acceleration. The derivative is of the measurement, and offsets the motors' lag."""

    torque: Vector3  # N·m, body axes
    rate: Vector3  # rad/s, filtered

    _half_filtered: Vector3
    _acceleration: Vector3  # rad/s², filtered once more
    _trim: Vector3  # rad/s², the integral
    _frequency: float  # Hz
    _inertia: Vector3  # kg·m²
    _scaled_inertia: Vector3
    _largest_trim: float

    def __init__(self, airframe: Airframe, period: float, tuning: Tuning) -> None:
        self.torque = self.rate = self._half_filtered = self._acceleration = self._trim = ZERO
        self._inertia = self._scaled_inertia = inertia = airframe.inertia
        arm = max(level(motor.position).norm() for motor in airframe.motors)
        self._largest_trim = _LOPSIDED * arm * airframe.mass * GRAVITY / min(inertia.x, inertia.y)  # rad/s²
        self._period = period  # s
        self._frequency = 1.0 / period
        self._tuning = tuning

    def scale(self, torque_scale: float) -> None:
        self._scaled_inertia = self._inertia * torque_scale

    def sense(self, angular_velocity: Vector3) -> None:
        """Filter the gyroscope with a critically damped low-pass of second order."""
        turn = self._tuning.gyroscope_cutoff * (2.0 * pi * _SHARPER) * self._period
        share = min(turn / (1.0 + 0.5 * turn), 1.0)
        self._half_filtered = self._half_filtered + (angular_velocity - self._half_filtered) * share
        change = (self._half_filtered - self.rate) * share
        self.rate = self.rate + change
        self._acceleration = self._acceleration + (change * self._frequency - self._acceleration) * (0.5 * share)

    def track(self, wanted: Vector3) -> None:
        damping, inertia = self._tuning.rate_damping, self._scaled_inertia
        push = self._push(wanted) + self._trim
        self.torque = Vector3(
            inertia.x * (push.x - damping * self._acceleration.x),
            inertia.y * (push.y - damping * self._acceleration.y),
            inertia.z * push.z,
        )

    def learn_trim(self, wanted: Vector3, shortfall: Vector3, dt: float) -> None:
        """Integrate the error, which may be done less often than `track`. `shortfall` is the mixer's."""
        step = self._push(wanted) * (self._tuning.rate_integral * dt)
        self._trim = Vector3(
            integrated(self._trim.x, step.x, shortfall.x, self._largest_trim),
            integrated(self._trim.y, step.y, shortfall.y, self._largest_trim),
            integrated(self._trim.z, 0.5 * step.z, shortfall.z, self._tuning.max_yaw_acceleration),
        )

    def forget_trim(self) -> None:
        self._trim = ZERO

    def _push(self, wanted: Vector3) -> Vector3:
        """The proportional term, in rad/s². Yaw is weak, and would take all of the rotors' range if it could."""
        error, tuning = wanted - self.rate, self._tuning
        yaw = within(error.z * tuning.yaw_rate_gain, 1.5 * tuning.max_yaw_acceleration)
        return Vector3(error.x * tuning.rate_gain, error.y * tuning.rate_gain, yaw)
