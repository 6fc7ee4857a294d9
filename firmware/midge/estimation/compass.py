"""Magnetic heading: the field, turned into world axes, points at magnetic north."""

from math import atan2, cos, radians, sin

from midge.estimation.error_state import ErrorState
from midge.estimation.health import ATTITUDE_ERROR, MAGNETIC_HEADING
from midge.estimation.source import Source
from midge.numerics.spatial import Vector3

_LARGEST_FIELD = 500.0**2  # µT²
_LEAST_HORIZONTAL = 2.0**2  # µT²
_INTERVAL = 0.0937  # s
_NOISE = radians(8.0) ** 2  # rad²; mostly errors of calibration, which do not average out
_LATENESS = 0.25**2  # s²; a magnetometer's reading is late by an unknown time
_FIRST_VARIANCE = radians(15.0) ** 2  # rad²
_GATE = 3.5
_PATIENCE = 5.0  # s of refusal in a field that looks right, after which the heading is reset


class Compass:
    source: Source
    _north: Vector3  # magnetic north, in world axes

    def __init__(self, declination: float) -> None:
        self.source = Source(25)
        self._north = _north(declination)

    def set_declination(self, declination: float) -> None:
        self._north = _north(declination)

    def receive_reading(self, field: Vector3, now: float, must_vary: bool) -> bool:
        strength = field.squared_norm()
        usable = self.source.hear(strength, _LEAST_HORIZONTAL < strength < _LARGEST_FIELD, must_vary)
        if usable:
            self.source.add(field, -now)
        return usable

    def fuse(self, errors: ErrorState, is_disturbed: bool, may_reset: bool, is_starting: bool) -> bool:
        source = self.source
        if not source.ready(_INTERVAL):
            return False
        field = errors.earlier(source.take(), source.age)
        horizontal = field.x * field.x + field.y * field.y
        if is_disturbed or not horizontal > _LEAST_HORIZONTAL:
            source.judge(False)
            source.refusal = 0.0
            return True
        residual = atan2(field.cross(self._north).z, field.dot(self._north))
        if is_starting or not errors.has_north or (may_reset and source.refusal > _PATIENCE):
            errors.turn_heading(residual, _FIRST_VARIANCE)
            source.judge(True)
            return True
        dip = field.z / horizontal  # a steep field turns an error of tilt into one of heading
        errors.kalman.terms(ATTITUDE_ERROR, Vector3(-field.x * dip, -field.y * dip, 1.0))
        noise = _NOISE + _LATENESS * errors.rate.squared_norm()
        source.judge(errors.measure(MAGNETIC_HEADING, residual, noise, _GATE))
        return True


def _north(declination: float) -> Vector3:
    return Vector3(sin(declination), cos(declination), 0.0)
