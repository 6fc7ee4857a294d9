"""Judges the magnetic field by the parts that heading cannot change: its horizontal and vertical strength."""

from math import radians, sqrt

from midge.estimation.averaging import smoothed, smoothed_vector
from midge.numerics.spatial import ZERO, Vector3

_SETTLING_TIME = 2.0  # s of good tilt in which the first field is learnt
_GOOD_TILT = radians(1.0) ** 2  # rad²
_REFERENCE_TIME = 60.0  # s; the reference follows a trusted field this slowly
_RECOVERY_TIME = 0.5  # s; a disturbance is forgotten this slowly
_HALF_TRUST = 0.6**2  # the squared share of the tolerance at which a reading counts for half

# A field that stays the same while the body turns is not fixed to the body, and becomes the reference.
_ADOPTION_TIME = 19.937  # s; no multiple of a common sample period, so that rounding cannot decide the tick
_TURNING = radians(20.0) ** 2  # (rad/s)²
_STILL_CREDIT = 0.25  # time without turning counts for this much
_CANDIDATE_TIME = 5.0  # s


class FieldMonitor:
    """Fields are kept as (0, horizontal, vertical), in µT: as they would read with the heading known."""

    _reference: Vector3
    _candidate: Vector3
    _tolerance: float  # squared share of the field's strength

    def __init__(self, tolerance: float) -> None:
        self._reference = ZERO
        self._candidate = ZERO
        self._candidate_age = 0.0  # s
        self._age = 0.0  # s, up to _SETTLING_TIME
        self._deviation = 0.0  # squared distance from the reference, in tolerances; rises at once and falls slowly
        self._tolerance = tolerance * tolerance

    @property
    def disturbed(self) -> bool:
        return self._deviation > 1.0

    @property
    def suspicion(self) -> float:
        """The noise that the deviation adds to a reading, as a multiple of its own. It rises with no threshold."""
        excess = self._deviation * (1.0 / _HALF_TRUST)
        return excess * excess

    def update(self, field: Vector3, turning: float, tilt_variance: float, dt: float) -> bool:
        """Take a field in the level frame, over a positive `dt`. Returns whether a new reference was adopted."""
        field = Vector3(0.0, sqrt(field.x * field.x + field.y * field.y), field.z)
        if self._age < _SETTLING_TIME:
            self._reference = smoothed_vector(self._reference, field, 0.25 * self._age, dt)
            self._age += dt * _GOOD_TILT / (_GOOD_TILT + tilt_variance)
            return False
        deviation = self._distance(field, self._reference)
        self._deviation = max(deviation, smoothed(self._deviation, deviation, _RECOVERY_TIME, dt))
        self._reference = smoothed_vector(self._reference, field, _REFERENCE_TIME * (1.0 + self.suspicion), dt)
        return self._consider(field, turning, dt)

    def _consider(self, field: Vector3, turning: float, dt: float) -> bool:
        if not self.disturbed or self._distance(field, self._candidate) > 1.0:
            self._candidate = field
            self._candidate_age = 0.0
            return False
        self._candidate = smoothed_vector(self._candidate, field, _CANDIDATE_TIME, dt)
        self._candidate_age += dt if turning > _TURNING else dt * _STILL_CREDIT
        if self._candidate_age < _ADOPTION_TIME:
            return False
        self._reference = self._candidate
        self._deviation = 0.0
        return True

    def _distance(self, field: Vector3, reference: Vector3) -> float:
        """Squared, in tolerances. Under 1e4, so that a wild reading is soon forgotten."""
        squared = (field - reference).squared_norm()
        return squared / (self._tolerance * reference.squared_norm() + 1e-4 * squared + 1e-20)
