"""A one-state Kalman filter for the turn about the vertical that points the level frame's y axis at magnetic north."""

from math import atan2, pi, radians

from midge.estimation.averaging import smoothed, smoothed_vector
from midge.estimation.bias import NO_EVIDENCE, Evidence
from midge.estimation.field import FieldMonitor
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3

_UNKNOWN = pi**2  # rad²

# What makes the frame drift, in rad² per s.
_DRIFT = radians(0.04) ** 2
_DRIFT_BY_TURNING = 0.001**2  # for each (rad/s)²

# An innovation that lasts, in a field that is trusted, shows that the frame drifts faster.
_LASTING_TIME = 2.0  # s
_USUAL_ERROR = radians(2.5) ** 2  # rad²
_DRIFT_BY_ERROR = 0.15  # for each rad² beyond that

# What doubles the measurement's noise.
_BRISK_TURNING = 5.0**2  # (rad/s)²: a magnetometer's reading is late by an unknown time
_POOR_TILT = radians(0.25) ** 2  # rad²: a steep field turns an error of tilt into a larger one of heading
_BENT_FIELD = radians(15.0) ** 2  # rad² of innovation, in a field that is suspect already

_BIAS_MEMORY = 30.0  # s for which drift is put down to the bias as it is now
_CORRELATION = 800.0  # errors of the field last long, and tell the bias this many times less than white noise
_SURPRISE_TIME = 30.0  # s; a large innovation is more likely a bent field than a bias
_TELLING_DRIFT = radians(0.08) ** 2  # rad² per s of excess drift at which an innovation tells the bias twice as much


class HeadingFilter:
    north: Quaternion  # level frame to world
    field: FieldMonitor
    evidence: Evidence
    excess_drift: float  # rad² per s, that the innovations show
    _variance: float  # rad²
    _sensitivity: Vector3  # of the heading's error to the bias's, in s
    _calm_noise: float  # rad² s

    def __init__(self, heading_time: float, field_tolerance: float) -> None:
        self.north = IDENTITY
        self.field = FieldMonitor(field_tolerance)
        self.evidence = NO_EVIDENCE
        self.excess_drift = 0.0
        self._error = 0.0  # rad, the trusted part of the recent innovations
        self._variance = _UNKNOWN
        self._sensitivity = ZERO
        self._calm_noise = _DRIFT * heading_time**2  # the steady state's time constant is √(noise / drift)

    def doubt(self, variance: float) -> None:
        """Allow for an unseen turn of this variance, in rad²."""
        self._variance = min(self._variance + variance, _UNKNOWN)

    def predict(self, up: Vector3, turning: float, dt: float) -> None:
        """Let the frame drift. `up` is in body axes, and `turning` is the mean square rate."""
        self.doubt((_DRIFT + _DRIFT_BY_TURNING * turning + self.excess_drift) * dt)
        self._sensitivity = smoothed_vector(self._sensitivity, up * _BIAS_MEMORY, _BIAS_MEMORY, dt)

    def align(self, field: Vector3) -> None:
        """Believe one reading, in the level frame."""
        self._turn(self._innovation(field))
        self._sensitivity = ZERO

    def update(self, field: Vector3, turning: float, tilt_variance: float, dt: float) -> None:
        """Take the mean field over a positive `dt`, in the level frame."""
        if self.field.update(field, turning, tilt_variance, dt):
            self._variance = _UNKNOWN
        innovation = self._innovation(field)
        surprise = innovation * innovation
        by_field = 1.0 + self.field.suspicion * (1.0 + surprise * (1.0 / _BENT_FIELD))
        by_turning = 1.0 + turning * (1.0 / _BRISK_TURNING)
        distrust = by_field * by_turning + tilt_variance * (1.0 / _POOR_TILT)
        self._error = smoothed(self._error, innovation / distrust, _LASTING_TIME, dt)
        self.excess_drift = _DRIFT_BY_ERROR * max(self._error * self._error - _USUAL_ERROR, 0.0)

        noise = self._calm_noise * distrust
        s_dt = self._variance * dt + noise  # S, the innovation's variance, times dt
        gain = self._variance * dt / s_dt
        kept = noise / s_dt

        weight = (
            dt * (1.0 + self.excess_drift * (1.0 / _TELLING_DRIFT)) / (_CORRELATION * s_dt + _SURPRISE_TIME * surprise)
        )
        self.evidence = Evidence(-self._sensitivity, innovation, weight)
        self._turn(gain * innovation)
        self._variance *= kept
        self._sensitivity = self._sensitivity * kept

    def undo_drift(self, change: Vector3) -> None:
        """Follow a change in the bias."""
        self.evidence = NO_EVIDENCE
        self._turn(-self._sensitivity.dot(change))

    def _innovation(self, field: Vector3) -> float:
        """How far east of north the field points."""
        world = self.north.rotate(field)
        return atan2(world.x, world.y)

    def _turn(self, angle: float) -> None:
        self.north = (Quaternion.from_rotation_vector(Vector3(0.0, 0.0, angle)) * self.north).normalized()
