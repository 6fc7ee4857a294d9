"""The position filter's cycle, cut into slices: predict, fuse what each sensor has brought, correct."""

from midge.estimation.attitude import AttitudeEstimator
from midge.estimation.barometer import Barometer
from midge.estimation.compass import Compass
from midge.estimation.drag import RotorDrag
from midge.estimation.error_state import UNKNOWN, UNKNOWN_CLIMB, ErrorState
from midge.estimation.flow import OpticalFlow
from midge.estimation.gps import Gps
from midge.estimation.heading_finder import HeadingFinder
from midge.estimation.health import (
    ATTITUDE_ERROR,
    BAROMETER_FAULT,
    FLOW_FAULT,
    GPS_FAULT,
    GYROSCOPE_BIAS_ERROR,
    HEADING_CORRECTED,
    IMU_FAULT,
    MAGNETOMETER_FAULT,
    RANGE_FAULT,
    RECENT,
    STANDING,
    STATES,
    UNAIDED,
    USING_BAROMETER,
    USING_FLOW,
    USING_GPS,
    USING_MAGNETOMETER,
    USING_RANGE,
    VELOCITY_ERROR,
)
from midge.estimation.imu_integrator import FROM_BELOW, NO_IMPACT, Imu
from midge.estimation.origin import Origin
from midge.estimation.range import LOW, Range
from midge.estimation.source import LONG_AGO, Source
from midge.estimation.standstill import Standstill
from midge.mounts import Mounts
from midge.numerics._scalar import within
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import (
    ALTITUDE,
    ATTITUDE,
    BAROMETER,
    DOWN,
    FLOW,
    GPS,
    HEIGHT,
    MAGNETOMETER,
    NORTH,
    POSITION,
    Readings,
)
from midge.subset import Floats, const

_CYCLE = 0.01537  # s, the shortest
_LEVELLING_TIME = 0.4937  # s at the start in which the attitude estimator finds the tilt
_STARTING_TIME = 2.4937  # s before the state is given out, in which the gyroscope's bias is learnt
_RANGE_TIME = 0.3  # s without a range, after which the barometer sets the altitude
_HANDOVER_TIME = 1.0  # s in which the tilt passes from one estimator to the other

# How long the filter coasts on the IMU before it starts afresh, in s.
_COASTING_TIME = 10.0
_DRAG_TIME = 60.0  # while the rotors' drag keeps its velocity good
_PATIENCE = 5.0  # when it is refusing the GPS or the flow
_LONGEST_GAP = 0.6  # or when the IMU misses this much at once

# The position stays known for these s without its aid, while the velocity is good.
_GPS_OUTAGE, _FLOW_OUTAGE = 6.0, 3.0
_BRIEF_OUTAGE = 3.0  # and for these without a GPS, however doubtful: a landing would fly by the same velocity
_GOOD_VELOCITY = 1.0**2  # (m/s)², east and north together

_FASTEST = 1000.0**2  # (m/s)²
_GYROSCOPE_SCALE = 0.005  # its error, one sigma
_REBOUND = 0.3**2  # (m/s)²
_IMPACT_TIME = 0.05  # s for which the altitude runs on, until an impact is dealt with
_RAM = 1.5  # m that the speed may move the barometer by, beyond which the GPS sets the altitude too
_DRIFT_TIME = 100.0  # s in which the GPS takes out the barometer's drift
_FASTEST_DRIFT = 0.01  # m/s; a GPS that leaves the barometer faster is the one at fault

# The stages of a cycle.
_BEGIN = const(0)
_PREDICT_VELOCITY = const(1)
_PREDICT_ATTITUDE = const(2)
_STANDSTILL = const(3)
_RANGE = const(4)
_FLOW = const(5)
_BAROMETER = const(6)
_GPS = const(7)
_COMPASS = const(8)
_DRAG = const(9)
_CORRECT = const(10)


class PositionFilter:
    fitted: int  # the flags of the sensors on board. A build leaves out the code of the others
    force_is_modelled: bool  # the accelerometer has failed, and its readings are a stand-in, made from the thrust
    health: int
    known: int  # the flags of `State.known`
    cycles: int  # wraps at 2³⁰
    restarts: int  # after the numbers went wrong
    was_run: bool  # since a caller cleared this
    latitude: int  # 1e-7°, once `origin.is_set`
    longitude: int
    origin: Origin
    innovations: Floats
    innovation_variances: Floats

    errors: ErrorState
    imu: Imu
    standstill: Standstill
    range: Range
    flow: OpticalFlow
    barometer: Barometer
    gps: Gps
    compass: Compass
    drag: RotorDrag
    levelling: Quaternion  # takes the filter's attitude to the one given out

    _sources: tuple[Source, ...]
    _stage: int
    _imu_silence: float  # s since the IMU was last in doubt
    _calm: float  # s since the last impact

    def __init__(self, backup: AttitudeEstimator, declination: "float | None", gps_delay: float) -> None:
        self.health, self.fitted, self.was_run = UNAIDED, -1, False
        self.force_is_modelled = False
        self.known = self.cycles = self.restarts = self.latitude = self.longitude = 0
        self.errors = ErrorState()
        self.imu = Imu()
        self.standstill = Standstill()
        self.range = Range()
        self.flow = OpticalFlow()
        self.barometer = Barometer()
        self.gps = Gps(gps_delay, HeadingFinder())  # made here, since a Pico's stack is short
        self.compass = Compass(declination)
        self.drag = RotorDrag()
        self.origin = self.gps.origin
        self.innovations = self.errors.innovations
        self.innovation_variances = self.errors.innovation_variances
        self._age = 0.0  # s, up to LONG_AGO
        self.levelling = IDENTITY
        self._backup = backup
        self._backup_share = 1.0  # 0 to 1
        sensors = self.standstill, self.range, self.flow, self.barometer, self.gps, self.compass, self.drag
        self._sources = tuple(sensor.source for sensor in sensors)
        self._stage = _BEGIN
        self._imu_silence = self._calm = LONG_AGO
        self._is_low, self._has_ground = True, False

    def place_sensors(self, mounts: Mounts) -> None:
        """Before the first readings. The filter keeps the IMU's time, and the position of the centre of mass."""
        self.errors.place_imu(mounts.imu.position)
        self.barometer.source.place(mounts.barometer, mounts.imu)
        self.compass.source.place(mounts.compass, mounts.imu)
        self.gps.place(mounts)
        self.flow.place(mounts)
        self.range.place(mounts)

    def receive_readings(self, readings: Readings, motors_off: bool) -> bool:
        """Returns whether there is a usable magnetometer reading."""
        imu, fresh, nominal = self.imu, readings.fresh & self.fitted, self.errors.nominal
        dt = imu.add_sample(readings, nominal.gyroscope_bias, motors_off, self.force_is_modelled)
        if self.fitted & FLOW:
            self.flow.turn(imu.last_turn, dt)
        if not fresh:
            return False
        now, must_vary = nominal.time + imu.time, imu.is_lively
        if fresh & FLOW:
            is_flying = must_vary and not (self._is_low and abs(nominal.velocity.z) < 0.2)
            self.flow.receive_reading(readings.flow, now, is_flying)
            self.range.receive_reading(readings.flow.range, now, is_flying)
        if fresh & DOWN:
            self.range.receive_infrared(readings.down, now, must_vary, self._is_low)
        if fresh & BAROMETER:
            self.barometer.receive_reading(readings.barometer, now, must_vary)
        if fresh & GPS:
            self.gps.receive_reading(readings.gps, now, must_vary)
        return fresh & MAGNETOMETER != 0 and self.compass.receive_reading(readings.magnetometer, now, must_vary)

    def run_slice(self, motors_off: bool) -> bool:
        errors, stage, self.was_run = self.errors, self._stage, True
        if errors.must_shrink:
            errors.shrink()
            return True
        if stage == _BEGIN:
            if errors.nominal.time < _CYCLE:
                return False
            self._begin()
            errors.predict_errors(0, VELOCITY_ERROR + 1)
        elif stage == _PREDICT_VELOCITY:
            errors.predict_errors(VELOCITY_ERROR + 1, ATTITUDE_ERROR)
            if self.fitted & GPS:
                self.gps.watch(errors)
        elif stage == _PREDICT_ATTITUDE:
            errors.predict_errors(ATTITUDE_ERROR, GYROSCOPE_BIAS_ERROR)
            errors.follow_rate()
            self.standstill.watch(errors, motors_off)
            if motors_off:
                self.barometer.rest(errors.position.z)
            elif not errors.force_is_modelled:
                self.drag.watch(errors)
        else:
            while self._stage < _CORRECT:
                if self._fuse_stage(self._stage):
                    return True
                self._stage += 1
            self._end_cycle()
        self._stage = (self._stage + 1) % (_CORRECT + 1)
        return True

    def variance(self, i: int) -> float:
        """Of one part of the state. It includes the sensors' slow errors, which the filter has no states for."""
        variance = self.errors.kalman.variance(i)
        if i < 2:
            return variance + self.gps.accuracy
        if i == 2:
            return variance + self.barometer.drift
        return variance + (_GYROSCOPE_SCALE * self.errors.yawed) ** 2 if i == ATTITUDE_ERROR + 2 else variance

    def _begin(self) -> None:
        errors = self.errors
        errors.force_is_modelled = self.force_is_modelled
        errors.begin_cycle()
        for source in self._sources:
            source.elapse(errors.dt)

    def _check_imu(self) -> float:
        """Returns the s of this cycle in which the motion was not well measured."""
        doubtful_time = max(self.imu.doubtful_time, self.imu.blind_time)
        self._imu_silence = 0.0 if doubtful_time > 0.0 else self._imu_silence + self.errors.dt
        if doubtful_time > _LONGEST_GAP:
            self.errors.unaided = LONG_AGO
        if doubtful_time == 0.0:
            self._handle_impact()
        return doubtful_time

    def _handle_impact(self) -> None:
        """A impact that the accelerometer clipped has changed the velocity. One from below has ended a descent."""
        errors, impact = self.errors, self.imu.impact
        self.imu.impact = NO_IMPACT
        self._calm += errors.dt
        if impact == NO_IMPACT:
            return
        if self._calm > RECENT:  # else it is vibration
            velocity = errors.nominal.velocity
            errors.forget(VELOCITY_ERROR, 3, 0.1 * velocity.squared_norm() + _REBOUND)
            errors.kalman.grow(2, (velocity.z * _IMPACT_TIME) ** 2)
            self.gps.skip_fixes(_IMPACT_TIME)
            if impact == FROM_BELOW and velocity.z < 0.0:
                errors.nominal.velocity = Vector3(velocity.x, velocity.y, 0.0)  # as if the IMU had measured it
        self._calm = 0.0

    def _fuse_stage(self, stage: int) -> bool:
        """Whether that sensor had a slice of work."""
        errors, has_gps = self.errors, self.health & USING_GPS != 0
        if stage == _STANDSTILL:
            return self.standstill.fuse(errors)
        if stage == _DRAG:
            return self.drag.fuse(errors)
        if stage == _RANGE and self.fitted & (FLOW | DOWN):
            return self.range.fuse(errors, not has_gps)
        if stage == _FLOW and self.fitted & FLOW:
            has_ground = self.health & USING_RANGE != 0 if has_gps else self._has_ground
            return self.flow.fuse(errors, self._height(), has_ground, self.standstill.is_still)
        if stage == _COMPASS and self.fitted & MAGNETOMETER:
            return self._fuse_compass()
        # One sensor at a time sets the altitude. The others learn their offsets, so that they take over with no jump.
        is_held = self.standstill.is_still or (self.range.source.silence < _RANGE_TIME and not has_gps)
        if stage == _BAROMETER and self.fitted & BAROMETER:
            if self.fitted & GPS:
                self.barometer.feel_speed(errors.velocity, has_gps and self.gps.monitor.is_settled)
            return self.barometer.fuse(errors, not is_held, self._has_climb_by_gps())
        if stage == _GPS and self.fitted & GPS:
            sets_altitude = not is_held and (self.barometer.source.waited > RECENT or self.barometer.ram > _RAM)
            return self.gps.fuse(errors, sets_altitude, self.health & USING_FLOW == 0)
        return False

    def _fuse_compass(self) -> bool:
        """In flight with a GPS, it is for that to say whether the compass or the filter has the heading wrong."""
        compass, gps = self.compass, self.gps
        compass.is_doubted = gps.has_turned
        if compass.needs_declination and self.fitted & GPS and self.origin.is_set:
            compass.look_up_declination(self.origin)
            return True
        may_reset = self.standstill.is_still or gps.source.unheard > _COASTING_TIME
        return compass.fuse(self.errors, may_reset, self._age < _LEVELLING_TIME)

    def _has_climb_by_gps(self) -> bool:
        return self.fitted & GPS != 0 and self.gps.has_good_climb

    def _height(self) -> float:
        return self.errors.position.z - self.range.ground.value

    def _end_cycle(self) -> None:
        errors = self.errors
        errors.correct_nominal()
        is_sound = errors.add_noise(self.imu.period, self._check_imu(), self.imu.blind_time)
        self.imu.blind_time = self.imu.doubtful_time = 0.0
        if not (is_sound and errors.nominal.velocity.squared_norm() < _FASTEST):
            self._restart()
        self._age = min(self._age + errors.dt, LONG_AGO)
        self._hand_over()
        self._tend_altitude()
        self._report()
        self.cycles = (self.cycles + 1) & 0x3FFFFFFF

    def _restart(self) -> None:
        errors, nominal = self.errors, self.errors.nominal
        self.restarts = (self.restarts + 1) & 0x3FFFFFFF
        for i in range(STATES):
            errors.kalman.reset(i, UNKNOWN[i // 3])
        errors.change_velocity(-nominal.velocity)
        nominal.gyroscope_bias = nominal.accelerometer_bias = ZERO
        errors.unaided = LONG_AGO

    def _hand_over(self) -> None:
        """Without an aid the tilt is the attitude estimator's. The heading stays the filter's, so it cannot jump."""
        errors, nominal = self.errors, self.errors.nominal
        is_aided = (errors.unaided < RECENT or self._coasts_well()) and self._age > _LEVELLING_TIME
        step = errors.dt * (1.0 / _HANDOVER_TIME)
        self._backup_share = share = max(0.0, min(self._backup_share + (-step if is_aided else step), 1.0))
        self.levelling = IDENTITY
        if share == 0.0:
            return
        turn = Quaternion.levelling(nominal.attitude.rotate(self._backup.attitude.rows()[2]))
        if self._is_lost():
            nominal.turn(turn)
            self._start_afresh()
        else:
            self.levelling = Quaternion(turn.w * share + 1.0 - share, turn.x * share, turn.y * share, 0.0).normalized()

    def _is_lost(self) -> bool:
        """A filter that has fallen out with an aid doubts itself, and soon if with both."""
        gps, flow = 0.0 if self.gps.monitor.slip_time else self.gps.source.refusal, self.flow.source.refusal
        if max(gps, flow) > _PATIENCE or min(gps, flow) > RECENT:
            return self.errors.unaided > RECENT
        return self._age < _LEVELLING_TIME or (self.errors.unaided > _COASTING_TIME and self._backup_share == 1.0)

    def _start_afresh(self) -> None:
        """Doubt the velocity and the tilt enough that any aid will be accepted."""
        errors = self.errors
        errors.forget(VELOCITY_ERROR, 2, UNKNOWN[1])
        errors.forget(ATTITUDE_ERROR, 2, UNKNOWN[2])
        if not errors.has_north:
            errors.forget(ATTITUDE_ERROR + 2, 1, 1e-6)
        if self._age < _LEVELLING_TIME and not self.origin.is_set:
            errors.forget(0, 2, UNKNOWN[0])
        self.gps.has_place = False
        errors.change_velocity(Vector3(errors.velocity.x, errors.velocity.y, 0.0) * -errors.dt)
        if errors.kalman.variance(GYROSCOPE_BIAS_ERROR) > 0.1 * UNKNOWN[3]:
            errors.nominal.gyroscope_bias = self._backup.gyroscope_bias

    def _tend_altitude(self) -> None:
        """Let the GPS take out the barometer's drift, stop a climb that nothing measures, and mind the ground."""
        errors, gps = self.errors, self.gps
        if self.health & (USING_GPS | USING_BAROMETER) == USING_GPS | USING_BAROMETER:
            drift = within((gps.altitude_offset.value + errors.datum) * (1.0 / _DRIFT_TIME), _FASTEST_DRIFT)
            self.barometer.offset.value -= drift * errors.dt
            self.barometer.drift = min(self.barometer.drift, 4.0 * gps.accuracy)
        if min(self.barometer.source.silence, self.range.source.silence, gps.altitude_silence) > _COASTING_TIME:
            errors.change_velocity(Vector3(0.0, 0.0, -0.1 * errors.velocity.z))
            errors.forget(VELOCITY_ERROR + 2, 1, UNKNOWN_CLIMB)
        if self.standstill.is_still and self.range.needs_infrared:  # which cannot measure from here
            self.range.ground.value, self._has_ground = errors.position.z, True
        self._has_ground = self._has_ground or self.range.ground.count > 0
        self._is_low = self._height() < LOW if self._has_ground else self._age < _STARTING_TIME

    def _report(self) -> None:
        gps = self.gps
        self.health = (
            gps.source.health(USING_GPS, GPS_FAULT)
            | self.flow.source.health(USING_FLOW, FLOW_FAULT)
            | self.barometer.source.health(USING_BAROMETER, BAROMETER_FAULT)
            | self.range.source.health(USING_RANGE, RANGE_FAULT)
            | self.compass.source.health(USING_MAGNETOMETER, MAGNETOMETER_FAULT)
            | (GPS_FAULT if gps.position_refusal > 0.5 and gps.source.unheard < RECENT else 0)
            | (HEADING_CORRECTED if self.compass.was_overruled else 0)
            | (STANDING if self.standstill.is_still else 0)
            | (IMU_FAULT if self._imu_silence < RECENT else 0)
            | (0 if self.errors.unaided < RECENT else UNAIDED)
        )
        self.known = self._what_is_known() if self._age > _STARTING_TIME else 0
        if self.origin.is_set:
            self.latitude, self.longitude = self.origin.to_degrees(self.errors.position)

    def _coasts_well(self) -> bool:
        kalman = self.errors.kalman
        variance = kalman.variance(VELOCITY_ERROR) + kalman.variance(VELOCITY_ERROR + 1)
        silence = max(self.errors.unaided, min(self.gps.source.silence, self.flow.source.silence))
        return variance < _GOOD_VELOCITY and silence < _DRAG_TIME

    def _what_is_known(self) -> int:
        gps, health, barometer = self.gps, self.health, self.barometer.source
        is_under_reach = self._has_ground and self._height() < 2.0 * LOW and self.range.source.unheard < RECENT
        has_height = health & USING_RANGE != 0 or is_under_reach
        has_altitude = (
            health & (USING_BAROMETER | USING_RANGE) != 0
            or (gps.altitude_silence < RECENT and (barometer.refusal == 0.0 or barometer.waited > RECENT))
            or self._has_climb_by_gps()
            or (self.standstill.is_still and (has_height or gps.source.waited < RECENT))
        )
        outage = gps.source.silence + gps.monitor.creep_time
        may_coast = outage < _GPS_OUTAGE or self.flow.source.silence < _FLOW_OUTAGE
        is_coasting = (may_coast and self._coasts_well()) or (self.fitted & GPS != 0 and outage < _BRIEF_OUTAGE)
        has_gps = health & USING_GPS != 0 and gps.monitor.creep_time < _GPS_OUTAGE
        has_position = has_gps or health & USING_FLOW != 0 or (is_coasting and not self.standstill.is_still)
        return (
            ATTITUDE
            | (ALTITUDE if has_altitude else 0)
            | (POSITION if has_position else 0)
            | (NORTH if self.errors.has_north else 0)
            | (HEIGHT if has_height else 0)
        )
