"""Finds gravity among the accelerations, in the level frame that the gyroscope carries along.

Whatever the accelerometer reads beyond gravity integrates to a velocity, and real velocities stay small. So a Kalman
filter with two states an axis, gravity and velocity, measures the velocity as zero. With fixed noises it settles to
VQF's second-order Butterworth low-pass, in a form that 32-bit floats can hold. Here the noises follow the motion:
turning spoils the gyroscope's frame, and speed and acceleration spoil the measurement. On a multirotor the
rotors' drag gives the velocity, which is then measured in the place of zero.
"""

from math import radians

from midge.estimation.averaging import plus, smoothed
from midge.estimation.bias import NO_EVIDENCE, Evidence
from midge.estimation.drag_speed import DragSpeed
from midge.numerics.spatial import ZERO, Quaternion, Vector3

_GRAVITY = 9.81  # m/s²
_GRAVITY_SQUARED = _GRAVITY**2
_UNKNOWN = 5.0**2  # (m/s²)², the variance of gravity as one reading gives it

# What makes the frame drift, in rad² per s.
_DRIFT = radians(0.04) ** 2
_DRIFT_BY_TURNING = 0.002**2  # for each (rad/s)²: errors of scale and alignment
_DRIFT_BY_ROUGHNESS = 0.012  # for each (rad/s)², of a gyroscope that is to blame: it misses part of each quick turn
_ROUGH = 0.02  # (rad/s)²; smoother turning counts for ever less

# What adds to that while the readings hardly change, when a speed that grows is a wrong tilt.
_DRIFT_BY_MISFIT = 0.03**2  # for each (m/s)²
_NOISE_TIME = 0.02  # s, for each (rad/s)² of roughness, which is then the gyroscope's noise or a glitch
_UNREST = radians(1.0) ** 2  # (rad/s)² at which a quarter of those two is left
_CLEARING_TIME = 1.6  # s; the velocity is doubted too, so that the error dies away at this pace and does not overshoot

# What doubles the measurement's noise.
_BRISK_SPEED = 0.03  # (m/s)²
_BRISK_ACCELERATION = 30.0  # (m/s²)²
_TOP_SPEED = 4.5**2  # (m/s)²; more speed adds little noise, or a wrong tilt would keep itself from being corrected
_EXCUSED = 16.0  # speed counts this many times less when all is calm and the gyroscope is to blame for it
_MOTION_TIME = 2.0  # s over which both are averaged

_ACCELERATING = 1.0**2  # (m/s²)² beyond gravity, from which the status says so
_ACCELERATING_TIME = 0.1  # s
_LIFTING_TIME = 0.31  # s after a lift-off, by which the wind's whole force has been felt
_SURPRISE_TIME = 0.15  # s; a large speed is more likely real than the work of a bias


class _Sensitivity:
    """How the errors depend on an input: those of one axis on the bias's error, or those of all on the drag."""

    gravity: Vector3  # m/s² for each unit of the input
    velocity: Vector3  # m/s, likewise
    evidence: Evidence

    def __init__(self) -> None:
        self.gravity = ZERO
        self.velocity = ZERO
        self.evidence = NO_EVIDENCE

    def update(self, innovation: float, weight: float, gravity_gain: float, kept: float, dt: float) -> None:
        """Take the same step as the states."""
        velocity = plus(self.velocity, self.gravity, dt)
        self.evidence = Evidence(velocity, innovation, weight)
        self.gravity = plus(self.gravity, velocity, -gravity_gain)
        self.velocity = velocity * kept


class TiltFilter:
    """Each correction turns the level frame until gravity is vertical in it, so only gravity's length is kept."""

    x: _Sensitivity
    y: _Sensitivity
    excess_drift: float  # rad² per s, that the innovations show
    _drag: Vector3  # m/s², the latest force in the rotors' plane
    _lifting: float  # s left of a lift-off
    _gravity: float  # m/s², as this accelerometer reads it
    _velocity: Vector3  # m/s, beyond what the drag shows
    _gravity_variance: float  # the three axes share one covariance
    _calm_noise: float  # (m/s)² s

    def __init__(self, tilt_time: float) -> None:
        self.x = _Sensitivity()
        self.y = _Sensitivity()
        self.excess_drift = 0.0
        self._drag, self._lifting = ZERO, 0.0
        self._to_drag = _Sensitivity()
        self._drag_speed = DragSpeed()
        self._gravity = _GRAVITY
        self._velocity = ZERO
        self._gravity_variance = _UNKNOWN
        self._covariance = 0.0
        self._velocity_variance = 1.0
        self._excuse = 0.0  # how many times less the speed counts, less one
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
        self.doubt((_DRIFT + _DRIFT_BY_TURNING * turning) * dt)
        fall = _GRAVITY * dt
        self.x.gravity = plus(self.x.gravity, y_axis, fall)
        self.y.gravity = plus(self.y.gravity, x_axis, -fall)

    def blame_gyroscope(self, roughness: float, unrest: float, is_flying: bool, dt: float) -> None:
        """Allow for the further drift that the innovations show. Both measures are those of `Stillness`."""
        # In flight the control loop makes the readings calm, and a quick filter would set it swinging.
        calm = 0.0 if is_flying else _UNREST / (_UNREST + unrest)
        self.excess_drift = (_DRIFT_BY_MISFIT * self._drag_speed.misfit + _NOISE_TIME * roughness) * calm * calm
        rough, blame = roughness / (roughness + _ROUGH), self._drag_speed.blame
        self.doubt((self.excess_drift + _DRIFT_BY_ROUGHNESS * blame * rough * roughness) * dt)
        self._excuse = _EXCUSED * blame * calm
        self._velocity_variance += _GRAVITY_SQUARED * _CLEARING_TIME * _CLEARING_TIME * self.excess_drift * dt

    def mind_ground(self, is_on_it: bool, dt: float) -> None:
        """The feet hide the wind's force, so its coming and going with them is no change of speed."""
        self._lifting = _LIFTING_TIME if is_on_it else max(self._lifting - dt, 0.0)

    def update(self, force: Vector3, drag: Vector3, is_flying: bool, dt: float) -> Quaternion:
        """Take the mean specific force over `dt`, and return the turn that levels the frame.

        `drag` is the force's part in the body's forward and left axes. Both are given in the level frame.
        """
        drag, to_drag = Vector3(drag.x, drag.y, 0.0), self._to_drag
        shift, self._drag = ZERO if self._lifting else drag - self._drag, drag
        to_drag.velocity = to_drag.velocity + shift
        acceleration = Vector3(force.x, force.y, force.z - self._gravity)
        velocity = plus(plus(self._velocity, acceleration, dt), shift, self._drag_speed.time_constant)
        noise = self._noise(velocity.squared_norm(), acceleration.squared_norm(), dt)

        covariance = self._covariance + self._gravity_variance * dt
        velocity_variance = self._velocity_variance + (self._covariance + covariance) * dt
        s_dt = velocity_variance * dt + noise  # S, the innovation's variance, times dt
        gravity_gain = covariance * dt / s_dt
        kept = noise / s_dt  # 1 − the velocity's gain
        self._gravity_variance = max(self._gravity_variance - gravity_gain * covariance, 0.0)
        self._covariance = covariance * kept
        self._velocity_variance = velocity_variance * kept

        weight = dt / (s_dt + _SURPRISE_TIME * self._speed)
        self.x.update(velocity.x, weight, gravity_gain, kept, dt)
        self.y.update(velocity.y, weight, gravity_gain, kept, dt)
        to_drag.update(0.0, 0.0, gravity_gain, kept, dt)
        change = self._drag_speed.update(to_drag.velocity, Vector3(velocity.x, velocity.y, 0.0), is_flying, dt)

        step = plus(velocity * gravity_gain, to_drag.gravity, -change)
        gravity = Vector3(step.x, step.y, step.z + self._gravity)
        turn = Quaternion.levelling(gravity)
        self._gravity = gravity.norm()
        self._velocity = turn.rotate(plus(velocity * kept, to_drag.velocity, change))
        return turn

    def undo_drift(self, change: Vector3) -> Vector3:
        """Follow a change in the bias. Returns the rotation vector that the frame must turn by."""
        self.x.evidence = NO_EVIDENCE
        self.y.evidence = NO_EVIDENCE
        self._velocity = self._velocity - Vector3(self.x.velocity.dot(change), self.y.velocity.dot(change), 0.0)
        return Vector3(self.y.gravity.dot(change), -self.x.gravity.dot(change), 0.0) * (1.0 / _GRAVITY)

    def _noise(self, speed: float, acceleration: float, dt: float) -> float:
        """The noise density of "the velocity is zero", given the latest squared speed and acceleration."""
        self._speed = smoothed(self._speed, speed, _MOTION_TIME, dt)
        self._acceleration = smoothed(self._acceleration, acceleration, _MOTION_TIME, dt)
        self._recent_acceleration = smoothed(self._recent_acceleration, acceleration, _ACCELERATING_TIME, dt)
        by_speed = self._speed / (_BRISK_SPEED + self._speed * (_BRISK_SPEED / _TOP_SPEED))
        by_speed /= 1.0 + self._excuse
        return self._calm_noise * (1.0 + by_speed + self._acceleration * (1.0 / _BRISK_ACCELERATION))
