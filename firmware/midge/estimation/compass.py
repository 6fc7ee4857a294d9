"""Magnetic heading: the field, turned into world axes, points at magnetic north."""

from math import atan2, cos, radians, sin, sqrt

from midge.estimation.declination import declination_at
from midge.estimation.error_state import ErrorState
from midge.estimation.health import ATTITUDE_ERROR, GYROSCOPE_BIAS_ERROR, MAGNETIC_HEADING
from midge.estimation.origin import Origin
from midge.estimation.source import Source
from midge.numerics._scalar import within
from midge.numerics.spatial import Vector3

_LARGEST_FIELD = 500.0**2  # µT²
_LEAST_HORIZONTAL = 2.0**2  # µT²
_INTERVAL = 0.0937  # s
_NOISE = radians(8.0) ** 2  # rad²; mostly errors of calibration, which do not average out
_LATENESS = 0.25**2  # s²; a magnetometer's reading is late by an unknown time
_FIRST_VARIANCE = radians(15.0) ** 2  # rad²
_GATE = 3.5
_HEADING_DOUBT, _BIAS_DOUBT = radians(3.0) ** 2, radians(0.6) ** 2  # that a second of misfit adds, in rad² and (rad/s)²
_STRENGTH_TOLERANCE = 0.1  # the share by which a field that is not disturbed may differ from the usual one
_DIP_TOLERANCE = radians(12.0)  # wide, since an error of the filter's tilt is in it
_ADOPTION = 0.002  # the share of the difference that the usual field takes from each reading
_AGREEMENT = radians(10.0)  # within which a compass that the GPS has overruled is used again
_PATIENCE = 5.0  # s of refusal in a field that looks right, after which the heading is reset


class Compass:
    source: Source
    is_doubted: bool  # the GPS has reset the heading that it gave
    was_overruled: bool  # and it has since disagreed
    needs_declination: bool
    _north: Vector3  # magnetic north, in world axes

    def __init__(self, declination: "float | None") -> None:
        self.source = Source(25)
        self._strength = self._dip = 0.0  # µT and rad, as they usually are
        self.is_doubted = self.was_overruled = self._must_align = False
        self._north, self.needs_declination = _north(declination or 0.0), declination is None

    def set_declination(self, declination: float) -> None:
        """As the parameter has it: 0 means that of the first GPS fix."""
        self._north, self.needs_declination = _north(declination), declination == 0.0

    def look_up_declination(self, origin: Origin) -> None:
        self._north = _north(declination_at(origin.latitude, origin.longitude))
        self.needs_declination, self._must_align = False, True

    def receive_reading(self, field: Vector3, now: float, must_vary: bool) -> bool:
        strength = field.squared_norm()
        usable = self.source.hear(strength, _LEAST_HORIZONTAL < strength < _LARGEST_FIELD, must_vary)
        if usable:
            self.source.add(field, -now)
        return usable

    def fuse(self, errors: ErrorState, may_reset: bool, is_starting: bool) -> bool:
        source = self.source
        if not source.ready(_INTERVAL):
            return False
        field = errors.earlier(source.take(), source.age)
        horizontal = field.x * field.x + field.y * field.y
        residual = atan2(field.cross(self._north).z, field.dot(self._north))
        is_overruled = self.is_doubted and abs(residual) > _AGREEMENT
        self.was_overruled = self.was_overruled or is_overruled
        if not horizontal > _LEAST_HORIZONTAL or self._is_disturbed(field, horizontal, is_starting) or is_overruled:
            source.judge(False)
            source.refusal = 0.0
            return True
        if is_starting or self._must_align or not errors.has_north or (may_reset and source.refusal > _PATIENCE):
            self._must_align = False
            errors.turn_heading(residual, _FIRST_VARIANCE)
            source.judge(True)
            return True
        dip = field.z / horizontal  # a steep field turns an error of tilt into one of heading
        errors.kalman.terms(ATTITUDE_ERROR, Vector3(-field.x * dip, -field.y * dip, 1.0))
        noise = _NOISE + _LATENESS * errors.rate.squared_norm()
        source.judge(errors.measure(MAGNETIC_HEADING, residual, noise, _GATE))
        doubt = errors.excess_misfit(MAGNETIC_HEADING, 1) * source.interval
        errors.doubt(ATTITUDE_ERROR + 2, 1, _HEADING_DOUBT * doubt)
        errors.doubt(GYROSCOPE_BIAS_ERROR + 2, 1, _BIAS_DOUBT * doubt)
        return True

    def _is_disturbed(self, field: Vector3, horizontal: float, is_starting: bool) -> bool:
        """By what the heading cannot change. A field that lasts becomes the usual one, in about a minute."""
        strength, dip = sqrt(horizontal + field.z * field.z), atan2(field.z, sqrt(horizontal))
        if is_starting or self._strength == 0.0:
            self._strength, self._dip = strength, dip
        stronger, steeper = strength - self._strength, dip - self._dip
        self._strength += within(stronger, self._strength) * _ADOPTION
        self._dip += steeper * _ADOPTION
        return abs(stronger) > _STRENGTH_TOLERANCE * self._strength or abs(steeper) > _DIP_TOLERANCE


def _north(declination: float) -> Vector3:
    return Vector3(sin(declination), cos(declination), 0.0)
