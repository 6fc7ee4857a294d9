"""Attitude from a gyroscope, an accelerometer and, if there is one, a magnetometer.

As in VQF (Laidig and Seel, Information Fusion 91, 2023), the gyroscope carries a level frame along, the accelerometer
keeps it level, and the magnetometer only turns it about the vertical.
"""

from math import atan2, isfinite, radians

from midge.estimation.averaging import Mean
from midge.estimation.bias import BiasFilter
from midge.estimation.heading import HeadingFilter
from midge.estimation.imu import ImuSample
from midge.estimation.stillness import Stillness
from midge.estimation.tilt import TiltFilter
from midge.numerics._scalar import counted
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.subset import const, tick

# The flags of `AttitudeEstimator.status`.
AT_REST = const(1)  # the bias is being read straight from the gyroscope
ACCELERATION_REJECTED = const(2)  # the accelerometer reads more than gravity, and is trusted less
MAGNETIC_DISTURBANCE = const(4)  # the field is not the known one, and is all but ignored
BAD_SAMPLE = const(8)  # a reading since the last gyroscope step was unusable, saturated, or came after a gap

_LARGEST_FORCE = 500.0  # m/s²
_LARGEST_FIELD = 5000.0  # µT

_LONGEST_STEP = 1.0  # s; no reading speaks for longer
_SHORTEST_STEP = 1e-9  # s; anything less is a repeated timestamp
_SMOOTH_STEP = 0.025  # s; over longer steps the rate cannot be taken as steady
_LONGEST_SHARE = 0.05  # s; the most that one sample weighs in a mean
_GAP = 0.25  # s
_CLIPPED_DRIFT = 10.0  # rad² per s while the gyroscope is saturated

# The corrections and the search for rest take turns, 15 ms apart. So that 32 and 64 bits pick the same ticks, the wait
# lies between whole microseconds, where no timestamp does, and each starts from zero, so that rounding cannot build up.
_TURN_TIME = 0.01499937  # s
_TILT = const(0)
_HEADING = const(1)
_REST = const(2)
_BIAS = const(3)

# A frame that drifts may have a wrong bias: (rad/s)² of its wander for each rad² of excess drift.
_WANDER_BY_TILT = 0.02
_WANDER_BY_HEADING = 1.0


class ParameterError(ValueError):
    """A parameter of the estimator is outside its range."""


class AttitudeEstimator:
    """Call `update` with each sample, or `propagate` and the three corrections at rates of your own.

    gyroscope_range: rad/s, the full scale; default 2000°/s. After readings near it, tilt and heading are found afresh.
    bias_range: rad/s, the largest bias expected on an axis; default 2.5°/s. Up to four times that is learnt. With no
        magnetometer, a steady turn about the vertical is told from rest only if it is faster.
    tilt_time: s that the tilt lags the accelerometer when all is calm; default 4. Raise it to reject more
        acceleration; lower it for a gyroscope that drifts.
    heading_time: s, the same for heading and the magnetometer; default 20.
    field_tolerance: the change in the field, as a share of its strength, that is a disturbance; default 0.1. Raise it
        for a poorly calibrated magnetometer; lower it to reject more.
    """

    attitude: Quaternion  # body (forward, left, up) to world (east, magnetic north, up)
    gyroscope_bias: Vector3  # rad/s, body axes
    status: int
    rejected_readings: int
    is_flying: bool  # set it while a multirotor is steered by this attitude,
    is_on_ground: bool  # and this too while it stands on its feet

    _level: Quaternion  # body to level frame, at the end of the last step
    _midstep: Quaternion  # the same half a step before: a reading stands for its whole step, so it belongs here
    _rate: Vector3  # rad/s, in the last step
    _force: Vector3  # m/s², the latest mean in body axes
    _saturation: float  # rad/s
    _largest_rate: float  # (rad/s)²

    _next_correction: int

    def __init__(
        self,
        *,
        gyroscope_range: float = radians(2000.0),
        bias_range: float = radians(2.5),
        tilt_time: float = 4.0,
        heading_time: float = 20.0,
        field_tolerance: float = 0.1,
    ) -> None:
        _check("gyroscope_range", gyroscope_range, 1.0, 200.0, " rad/s")
        _check("bias_range", bias_range, 0.0001, 0.5, " rad/s")
        _check("tilt_time", tilt_time, 0.5, 100.0, " s")
        _check("heading_time", heading_time, 0.5, 1000.0, " s")
        _check("field_tolerance", field_tolerance, 0.01, 1.0, "")
        self.attitude = IDENTITY
        self.gyroscope_bias = ZERO
        self.status = 0
        self.rejected_readings = 0
        self.is_flying = self.is_on_ground = False

        self._level = IDENTITY
        self._midstep = IDENTITY
        self._rate = self._force = ZERO
        self._unseen_time = 0.0  # s since the last usable gyroscope reading
        self._drift_time = 0.0  # s of steps that the filters have yet to allow for
        self._drift_turning = 0.0  # the integral of the squared rate over them
        self._turning = 0.0  # (rad/s)², mean square
        self._has_tilt = False
        self._has_heading = False
        self._has_evidence = False  # of the bias, that has yet to be weighed
        self._saturation = 0.98 * gyroscope_range
        self._largest_rate = (2.0 * gyroscope_range) ** 2

        self._tilt = TiltFilter(tilt_time)
        self._heading = HeadingFilter(heading_time, field_tolerance)
        self._stillness = Stillness(bias_range)
        self._bias = BiasFilter(bias_range)

        self._waited = 0.0  # s since the last correction
        self._next_correction = _TILT
        self._level_force = Mean()
        self._level_field = Mean()
        self._field_time = 0.0  # s since the heading was corrected
        self._body_rate = Mean()
        self._body_force = Mean()

    @tick
    def update(self, sample: ImuSample) -> None:
        """Take one sample. At most one of the corrections runs, on the mean of the readings since it last ran."""
        self.status &= ~BAD_SAMPLE
        if not self._accept(_is_step(sample.dt)):
            return
        has_rate = self._integrate(sample.gyroscope, sample.dt)
        dt = min(sample.dt, _LONGEST_SHARE)
        if self._accept(_is_reading(sample.accelerometer, _LARGEST_FORCE)):
            self._align_tilt(sample.accelerometer)
            self._level_force.add(self._midstep.rotate(sample.accelerometer), dt)
            if has_rate:
                self._body_rate.add(sample.gyroscope, dt)
                self._body_force.add(sample.accelerometer, dt)
        self._field_time += dt
        if (
            sample.has_magnetometer
            and self._accept(_is_reading(sample.magnetometer, _LARGEST_FIELD))
            and self._has_tilt
        ):
            field = self._midstep.rotate(sample.magnetometer)
            self._align_heading(field)
            self._level_field.add(field, 1.0)
        self._waited += dt
        if self._waited > _TURN_TIME:
            self._waited = 0.0
            self._run_next_correction()
        self._publish()

    @tick
    def propagate(self, gyroscope: Vector3, dt: float) -> None:
        """Turn by a reading in rad/s, over the `dt` seconds since the last one."""
        self.status &= ~BAD_SAMPLE
        if self._accept(_is_step(dt)):
            self._integrate(gyroscope, dt)
            self._publish()

    @tick
    def correct_tilt(self, accelerometer: Vector3, dt: float) -> None:
        """Take a reading in m/s², `dt` seconds after the last call."""
        if self._accept(_is_step(dt) and _is_reading(accelerometer, _LARGEST_FORCE)):
            self._align_tilt(accelerometer)
            self._allow_for_drift()
            self._force = accelerometer
            self._correct_tilt(self._midstep.rotate(accelerometer), min(dt, _LONGEST_STEP))
            self._publish()

    @tick
    def correct_heading(self, magnetometer: Vector3, dt: float) -> None:
        """Take a reading in µT, `dt` seconds after the last call. It does nothing until there is a tilt."""
        if self._accept(_is_step(dt) and _is_reading(magnetometer, _LARGEST_FIELD)) and self._has_tilt:
            field = self._midstep.rotate(magnetometer)
            self._align_heading(field)
            self._allow_for_drift()
            self._correct_heading(field, dt)
            self._publish()

    @tick
    def correct_bias(self, gyroscope: Vector3, accelerometer: Vector3, dt: float) -> None:
        """Look for rest, and learn the bias: from the gyroscope at rest, else from the latest other corrections."""
        if self._accept(_is_step(dt) and self._is_rate(gyroscope) and _is_reading(accelerometer, _LARGEST_FORCE)):
            self._look_for_rest(gyroscope, accelerometer, min(dt, _LONGEST_STEP))
            self._correct_bias()
            self._publish()

    def _integrate(self, gyroscope: Vector3, dt: float) -> bool:
        """Returns whether the reading was usable. If not, the next usable one covers its time too."""
        dt = min(self._unseen_time + dt, _LONGEST_STEP)
        if not self._accept(self._is_rate(gyroscope)):
            self._unseen_time = dt
            return False
        self._unseen_time = 0.0
        rate = gyroscope - self.gyroscope_bias
        saturated = gyroscope.largest() >= self._saturation
        if saturated or dt > _SMOOTH_STEP:
            self._doubt_step(rate, dt, saturated)
        coning = self._rate.cross(rate) * (dt * (1 / 12))  # the axis moves during the step
        half_step = Quaternion.from_rotation_vector((rate + coning) * (0.5 * dt))
        self._midstep = self._level * half_step
        self._level = (self._midstep * half_step).normalized()
        self._rate = rate
        self._drift_time += dt
        self._drift_turning += rate.squared_norm() * dt
        return True

    def _doubt_step(self, rate: Vector3, dt: float, saturated: bool) -> None:
        """Allow for the turning that a long or clipped step hides: the change of rate, and 1 rad/s² more."""
        self._accept(not saturated and dt <= _GAP)
        hidden = max(dt - _SMOOTH_STEP, 0.0)
        variance = hidden * hidden * (0.25 * (rate - self._rate).squared_norm() + hidden * hidden)
        if saturated:
            variance += _CLIPPED_DRIFT * dt
        self._tilt.doubt(variance)
        self._heading.doubt(variance)

    def _allow_for_drift(self) -> None:
        if self._drift_time > _SHORTEST_STEP:
            self._turning = self._drift_turning / self._drift_time
            dt = min(self._drift_time, _LONGEST_STEP)
            x_axis, y_axis, up = self._level.rows()
            self._stillness.orient(x_axis, y_axis, up)
            self._tilt.predict(x_axis, y_axis, self._turning, dt)
            self._heading.predict(up, self._turning, dt)
            self._drift_time = 0.0
            self._drift_turning = 0.0

    def _align_tilt(self, force: Vector3) -> None:
        """Start from the first reading's roll and pitch, with no yaw."""
        if not self._has_tilt:
            self._has_tilt = True
            level = Quaternion.levelling(force)
            forward = level.rotate(Vector3(1.0, 0.0, 0.0))
            self._level = Quaternion.from_rotation_vector(Vector3(0.0, 0.0, -atan2(forward.y, forward.x))) * level
            self._midstep = self._level

    def _align_heading(self, field: Vector3) -> None:
        if not self._has_heading:
            self._has_heading = True
            self._heading.align(field)

    def _run_next_correction(self) -> None:
        correction = self._next_correction
        self._next_correction = (correction + 1) & 3
        if correction == _TILT:
            if self._level_force.ready():
                dt = self._level_force.weight
                self._correct_tilt(self._level_force.take(), dt)
        elif correction == _HEADING:
            self._allow_for_drift()
            if self._has_heading and self._level_field.ready():
                self._correct_heading(self._level_field.take(), self._field_time)
                self._field_time = 0.0
        elif correction == _BIAS:
            self._correct_bias()
        elif self._body_rate.ready():
            dt = self._body_rate.weight
            self._look_for_rest(self._body_rate.take(), self._body_force.take(), dt)

    def _correct_tilt(self, force: Vector3, dt: float) -> None:
        drag = self._level.rotate(Vector3(self._force.x, self._force.y, 0.0))
        self._tilt.mind_ground(self.is_flying and self.is_on_ground, dt)
        self._turn_frame(self._tilt.update(force, drag, self.is_flying, dt))
        self._flag(ACCELERATION_REJECTED, self._tilt.accelerating)

    def _correct_heading(self, field: Vector3, dt: float) -> None:
        if dt > _SHORTEST_STEP:
            self._heading.update(field, self._turning, self._tilt.variance, min(dt, _LONGEST_STEP))
            self._flag(MAGNETIC_DISTURBANCE, self._heading.field.disturbed)

    def _look_for_rest(self, gyroscope: Vector3, accelerometer: Vector3, dt: float) -> None:
        if dt <= _SHORTEST_STEP:
            return
        stillness, tilt, heading = self._stillness, self._tilt, self._heading
        self._force, self._has_evidence = accelerometer, True
        stillness.watch(gyroscope, accelerometer, self._bias.bias, dt)
        has_compass = self._field_time < _LONGEST_STEP and not heading.field.disturbed
        stillness.judge(tilt.y.evidence, tilt.x.evidence, heading.evidence, has_compass, dt)
        self._flag(AT_REST, stillness.at_rest)
        tilt.blame_gyroscope(stillness.roughness, stillness.unrest, self.is_flying, dt)
        self._bias.predict(_WANDER_BY_TILT * tilt.excess_drift + _WANDER_BY_HEADING * heading.excess_drift, dt)

    def _correct_bias(self) -> None:
        if not self._has_evidence:
            return
        stillness, self._has_evidence = self._stillness, False
        change = self._bias.update((stillness.x.evidence, stillness.y.evidence, stillness.z.evidence))
        self.gyroscope_bias = self._bias.bias
        self._turn_frame(Quaternion.from_rotation_vector(self._tilt.undo_drift(change)))
        self._heading.undo_drift(change)

    def _turn_frame(self, turn: Quaternion) -> None:
        self._level = turn * self._level
        self._midstep = turn * self._midstep

    def _publish(self) -> None:
        self.attitude = self._heading.north * self._level

    def _is_rate(self, gyroscope: Vector3) -> bool:
        return gyroscope.squared_norm() < self._largest_rate  # false for NaN

    def _accept(self, usable: bool) -> bool:
        """Count and flag a reading unless it is usable, and pass the verdict on."""
        if not usable:
            self.status |= BAD_SAMPLE
            self.rejected_readings = counted(self.rejected_readings)
        return usable

    def _flag(self, flag: int, raised: bool) -> None:
        self.status = self.status | flag if raised else self.status & ~flag


def _is_step(dt: float) -> bool:
    return isfinite(dt) and dt >= 0.0


def _is_reading(reading: Vector3, largest: float) -> bool:
    """False for NaN, and for the zeros that a dead sensor gives."""
    return 1e-12 < reading.squared_norm() < largest * largest


def _check(name: str, number: float, lowest: float, highest: float, unit: str) -> None:
    if not lowest <= number <= highest:
        raise ParameterError(f"{name} must be from {lowest} to {highest}{unit}, not {number}")
