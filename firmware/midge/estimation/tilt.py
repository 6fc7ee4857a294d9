"""Finds gravity among the accelerations, in the level frame that the gyroscope carries along.

Whatever the accelerometer reads beyond gravity integrates to a velocity, and real velocities stay small. So a Kalman
filter with two states an axis, gravity and velocity, measures the velocity as zero. With fixed noises it settles to
VQF's second-order Butterworth low-pass, in a form that 32-bit floats can hold. Here the noises follow the motion:
turning spoils the gyroscope's frame, and speed and acceleration spoil the measurement.
"""

from math import radians

from midge.estimation.averaging import smoothing
from midge.estimation.bias import NO_EVIDENCE, Evidence
from midge.numerics.spatial import ZERO, Quaternion, Vector3

_GRAVITY = 9.81  # m/s²
_GRAVITY_SQUARED = _GRAVITY**2
_UNKNOWN = 5.0**2  # (m/s²)², the variance of gravity as one reading gives it

# What makes the frame drift, in rad² per s.
_DRIFT = radians(0.04) ** 2
_DRIFT_BY_TURNING = 0.002**2  # for each (rad/s)²: errors of scale and alignment
_DRIFT_BY_SPEED = radians(0.03) ** 2  # for each (m/s)²: a speed that lasts is more likely a wrong tilt

# What doubles the measurement's noise.
_BRISK_SPEED = 0.03  # (m/s)²
_BRISK_ACCELERATION = 10.0  # (m/s²)²
_TOP_SPEED = 3.0**2  # (m/s)²; more speed adds little noise, or a wrong tilt would keep itself from being corrected
_MOTION_TIME = 2.0  # s over which both are averaged

_ACCELERATING = 1.0**2  # (m/s²)² beyond gravity, from which the status says so
_ACCELERATING_TIME = 0.1  # s
_CORRELATION = 4.0  # the innovations are not white, and tell the bias this many times less than if they were


class _Sensitivity:
    """How one horizontal axis's errors depend on the error in the gyroscope's bias."""

    gravity: Vector3  # m/s² per rad/s
    velocity: Vector3  # m/s per rad/s
    evidence: Evidence

    def __init__(self) -> None:
        self.gravity = ZERO
        self.velocity = ZERO
        self.evidence = NO_EVIDENCE

    def update(self, innovation: float, weight: float, gravity_gain: float, kept: float, dt: float) -> None:
        """Take the same step as the states."""
        velocity = self.velocity + self.gravity * dt
        self.evidence = Evidence(velocity, innovation, weight)
        self.gravity = self.gravity - velocity * gravity_gain
        self.velocity = velocity * kept


class TiltFilter:
    """Each correction turns the level frame until gravity is vertical in it, so only gravity's length is kept."""

    x: _Sensitivity
    y: _Sensitivity
    _gravity: float  # m/s², as this accelerometer reads it
    _velocity: Vector3  # m/s
    _gravity_variance: float  # the three axes share one covariance
    _calm_noise: float  # (m/s)² s

    def __init__(self, tilt_time: float) -> None:
        self.x = _Sensitivity()
        self.y = _Sensitivity()
        self._gravity = _GRAVITY
        self._velocity = ZERO
        self._gravity_variance = _UNKNOWN
        self._covariance = 0.0
        self._velocity_variance = 1.0
        self._speed = 0.0  # (m/s)², mean square
        self._acceleration = 0.0  # (m/s²)², mean square
        self._recent_acceleration = 0.0  # (m/s²)², the same over a shorter time
        # The steady state's natural frequency is (process noise / measurement noise)^¼, here √2 / tilt_time.
        self._calm_noise = _GRAVITY_SQUARED * _DRIFT * tilt_time**4 / 4.0

    @property
    def variance(self) -> float:
        """Of the tilt, in rad²."""
        return self._gravity_variance * (1.0 / _GRAVITY_SQUARED)

    @property
    def accelerating(self) -> bool:
        return self._recent_acceleration > _ACCELERATING

    def doubt(self, variance: float) -> None:
        """Allow for an unseen turn of this variance, in rad²."""
        self._gravity_variance = min(self._gravity_variance + _GRAVITY_SQUARED * variance, _UNKNOWN)

    def predict(self, x_axis: Vector3, y_axis: Vector3, turning: float, dt: float) -> None:
        """Let the frame drift. Its axes are given in body axes, and `turning` is the mean square rate."""
        self.doubt((_DRIFT + _DRIFT_BY_TURNING * turning + _DRIFT_BY_SPEED * self._speed) * dt)
        fall = _GRAVITY * dt
        self.x.gravity = self.x.gravity + y_axis * fall
        self.y.gravity = self.y.gravity - x_axis * fall

    def update(self, force: Vector3, dt: float) -> Quaternion:
        """Take the mean specific force over `dt`, in the level frame, and return the turn that levels the frame."""
        acceleration = Vector3(force.x, force.y, force.z - self._gravity)
        velocity = self._velocity + acceleration * dt
        noise = self._noise(velocity.squared_norm(), acceleration.squared_norm(), dt)

        covariance = self._covariance + self._gravity_variance * dt
        velocity_variance = self._velocity_variance + (self._covariance + covariance) * dt
        s_dt = velocity_variance * dt + noise  # S, the innovation's variance, times dt
        gravity_gain = covariance * dt / s_dt
        kept = noise / s_dt  # 1 − the velocity's gain
        self._gravity_variance = max(self._gravity_variance - gravity_gain * covariance, 0.0)
        self._covariance = covariance * kept
        self._velocity_variance = velocity_variance * kept

        weight = dt / (_CORRELATION * s_dt + self._speed)
        self.x.update(velocity.x, weight, gravity_gain, kept, dt)
        self.y.update(velocity.y, weight, gravity_gain, kept, dt)

        step = velocity * gravity_gain
        gravity = Vector3(step.x, step.y, step.z + self._gravity)
        turn = Quaternion.levelling(gravity)
        self._gravity = gravity.norm()
        self._velocity = turn.rotate(velocity * kept)
        return turn

    def undo_drift(self, change: Vector3) -> Vector3:
        """Follow a change in the bias. Returns the rotation vector that the frame must turn by."""
        self.x.evidence = NO_EVIDENCE
        self.y.evidence = NO_EVIDENCE
        self._velocity = self._velocity - Vector3(self.x.velocity.dot(change), self.y.velocity.dot(change), 0.0)
        return Vector3(self.y.gravity.dot(change), -self.x.gravity.dot(change), 0.0) * (1.0 / _GRAVITY)

    def _noise(self, speed: float, acceleration: float, dt: float) -> float:
        """The noise density of "the velocity is zero", given the latest squared speed and acceleration."""
        share = smoothing(_MOTION_TIME, dt)
        self._speed += (speed - self._speed) * share
        self._acceleration += (acceleration - self._acceleration) * share
        self._recent_acceleration += (acceleration - self._recent_acceleration) * smoothing(_ACCELERATING_TIME, dt)
        by_speed = self._speed / (_BRISK_SPEED + self._speed * (_BRISK_SPEED / _TOP_SPEED))
        return self._calm_noise * (1.0 + by_speed + self._acceleration * (1.0 / _BRISK_ACCELERATION))
