"""GPS velocity and position, compared with the state as it was when the receiver measured them.

A receiver's error wanders for minutes, and no filter can average it away. So the filter tracks the position as the
receiver sees it, with the wander as process noise, and `accuracy` is added to the variance that it reports.
"""

from math import isfinite, radians

from midge.estimation.error_state import ErrorState
from midge.estimation.gps_monitor import GpsMonitor
from midge.estimation.heading_finder import HeadingFinder
from midge.estimation.health import (
    ATTITUDE_ERROR,
    BAROMETER_ALTITUDE,
    GPS_POSITION,
    GPS_VELOCITY,
    GYROSCOPE_BIAS_ERROR,
    RECENT,
    VELOCITY_ERROR,
)
from midge.estimation.history import History
from midge.estimation.origin import HALF_TURN, QUARTER_TURN, Origin
from midge.estimation.source import LONG_AGO, Level, Source
from midge.mounts import Mounts
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY, GpsFix
from midge.subset import const

_HIGHEST = 50_000.0  # m
_FASTEST = 450.0  # m/s
_WORST_ACCURACY = 25.0  # m
_USUAL_ACCURACY = 1.0  # m, if the receiver does not say
_INTERVAL = 0.0737  # s
_WAIT = 0.1  # s that a fix may wait to be fused

# The velocity's noise is its innovations' own scatter, within limits. In (m/s)², horizontal and vertical.
# The horizontal limit shrinks with an accuracy of under 1 m, or it would hide the filter's own errors.
_LEAST_VELOCITY_NOISE = 0.1**2
_MOST_VELOCITY_NOISE = (0.6**2, 3.0**2)
_SCATTER_MEMORY = const(40)  # readings
_LATENESS = 0.03**2  # s², the doubt in the delay
_POSITION_NOISE = 0.5**2  # of the squared accuracy
_WANDER = 0.07  # of the squared accuracy, per s
_ALTITUDE_NOISE = 4.0  # times the horizontal variance
_OFFSET_MEMORY = const(25)  # readings
_GATE = 5.0

_WILD_CLIMB = 4.0  # m/s from the climb that the other sensors give: the whole fix is then refused
_DOUBTFUL = 0.5  # s of refusal, after which a receiver must be steady before it is tried again
_STEP = 36.0  # the square of the least step in the velocity, in variances of its noise
_STEP_LATENESS = 0.25**2  # s², and more for each squared acceleration
_GOOD_CLIMB = 0.5**2  # (m/s)², of scatter
_LEAST_HEADING_VARIANCE = radians(10.0) ** 2  # rad², after a reset
_MISLEARNT_BIAS = radians(0.5) ** 2  # (rad/s)², which a wrong heading may have taught the filter
_CORRELATION = 8.0  # further fixes that share an error of velocity, if the accuracy is 1 m or worse
_UPSET, _RECOVERY_TIME = radians(8.0) ** 2, 2.0  # rad² of tilt, as after a gap in the gyroscope's readings; s
_HARMLESS = 0.1  # the doubt of the heading that needs no allowance

# A refused position is taken as it is once it has lasted as long as the one before it, within these limits.
_LEAST_PATIENCE, _MOST_PATIENCE = 2.0, 15.0  # s
_NEAR = 10.0  # m within which the least is enough

# The steps of fusing a fix. From 0 on they are the measurements: three of velocity, then three of position.
_IDLE = const(-3)
_PREDICT_HEADING = const(-2)
_SCREEN = const(-1)
_ALTITUDE = const(5)


class Gps:
    source: Source  # judged by the horizontal velocity, or by the position if the receiver gives none
    origin: Origin
    monitor: GpsMonitor
    finder: HeadingFinder
    has_turned: bool  # it has reset the heading
    has_place: bool  # if not, the next position is taken as it is
    accuracy: float  # m², horizontal
    altitude_offset: Level  # m that it reads at an altitude of zero
    altitude_silence: float  # s since its altitude was fused, or followed in reserve
    position_refusal: float  # s
    _patience: float  # s
    _skipping: float  # s for which fixes are still dropped
    _scatter: tuple[Level, Level]  # (m/s)², horizontal and vertical
    _step: int
    _accepted: bool  # the step before
    _upset_time: float  # s for which the tilt is still too doubtful to find the heading by
    _swing: Vector3  # m/s at which the antenna moves about the centre of mass
    _heading_jumps: float  # rad, at the last fix
    _felt_since: Vector3  # m/s that the IMU has gained since the time of the last fix

    # The fix that is being fused.
    _age: float  # s
    _gained: Vector3  # m/s by which the epoch's velocity is more than the antenna's was then
    _felt: Vector3  # m/s that it gained from the fix before to this one
    _seen: Vector3  # m/s that the receiver did, smoothed
    _creep: Vector3  # m/s by which the position outran the velocity in that time
    _place: Vector3  # m
    _velocity: Vector3  # m/s; from the last two places if the receiver gives none
    _position_residual: Vector3  # m

    def __init__(self, delay: float, finder: HeadingFinder) -> None:
        self.source = Source(3)
        self.origin = Origin()
        self._has_lever = self.has_turned = self.has_place = self._has_velocity = self._accepted = False
        self.accuracy = self.position_refusal = self._age = self._skipping = self._upset_time = self._heading_jumps = (
            0.0
        )
        self.altitude_offset = Level()
        self.altitude_silence = LONG_AGO
        self._patience = _LEAST_PATIENCE
        self.source.delay = delay
        self._history = History(delay + _WAIT)
        self.monitor = GpsMonitor()
        self.finder = finder
        self._scatter = Level(), Level()
        self._fix = GpsFix(0, 0, 0.0, ZERO)
        self._step = _IDLE
        self._gained = self._place = self._velocity = self._position_residual = ZERO
        self._swing = self._felt = self._felt_since = self._seen = self._creep = ZERO

    def place(self, mounts: Mounts) -> None:
        self.source.place(mounts.gps, mounts.imu)
        self._has_lever = mounts.gps.position.largest() > 0.0
        self._history = History(mounts.gps.delay + _WAIT)

    @property
    def has_good_climb(self) -> bool:
        """Whether its vertical velocity is a witness against the barometer."""
        scatter = self._scatter[1]
        return (
            self.source.silence < RECENT
            and self.monitor.is_settled
            and scatter.count > 0
            and scatter.value < _GOOD_CLIMB
        )

    def receive_reading(self, fix: GpsFix, now: float, must_vary: bool) -> None:
        """A receiver that stands still may well repeat itself, but then it gives no speed."""
        speed = abs(fix.velocity.x) + abs(fix.velocity.y)
        usable = (
            -QUARTER_TURN <= fix.latitude <= QUARTER_TURN
            and -HALF_TURN <= fix.longitude <= HALF_TURN
            and fix.latitude | fix.longitude != 0  # what a receiver gives when it has no fix
            and abs(fix.altitude) < _HIGHEST
            and not (speed > _FASTEST or fix.accuracy > _WORST_ACCURACY)
        )
        signature = ((fix.latitude ^ fix.longitude) & 0xFF) + fix.altitude + speed
        if self.source.hear(signature, usable, must_vary and speed > 0.0) and self._skipping <= 0.0:
            self._fix, self.source.count = fix, 0
            self.source.add(ZERO, -now)

    def skip_fixes(self, ahead: float) -> None:
        """Drop those measured up to `ahead` seconds from now, since the IMU's history cannot be trusted that far."""
        self._skipping, self.source.count = self.source.delay + ahead, 0

    def watch(self, errors: ErrorState) -> None:
        """Once in each cycle."""
        self._skipping -= errors.dt
        self.altitude_silence += errors.dt
        if self.source.unheard < LONG_AGO:
            change = errors.acceleration * errors.dt
            if self._has_lever:  # so the history is the antenna's
                last_swing, self._swing = self._swing, errors.attitude.rotate(errors.rate.cross(self.source.lever))
                change = change + self._swing - last_swing
            self._history.record(change, errors.dt)
            self._felt_since = self._felt_since + change

    def fuse(self, errors: ErrorState, sets_altitude: bool, is_alone: bool) -> bool:
        """is_alone: no other sensor measures the horizontal velocity."""
        step = self._step
        if step == _IDLE:
            if not self.source.ready(_INTERVAL):
                return False
            self._look_back(errors)
            self._watch_receiver(errors)
        elif step == _PREDICT_HEADING:
            self._predict_heading(errors)
        elif step == _SCREEN:
            noise = self._roughness() * (1.0 + _CORRELATION * min(self.accuracy, 1.0) ** 2)
            self.finder.correct(self._velocity, noise + _LATENESS * errors.manoeuvre)
            if self._is_credible(errors, sets_altitude):
                self._align(errors)
            else:
                self.source.judge(False)
                step = _SCREEN if self.monitor.slips_steadily else _ALTITUDE - 1
        elif self.monitor.slip_time and step < _ALTITUDE:
            self._follow_slipping(errors, step - GPS_VELOCITY)
            step = step if step == GPS_VELOCITY else _ALTITUDE - 1
        elif step < GPS_POSITION:
            self._fuse_velocity(errors, step - GPS_VELOCITY, sets_altitude, is_alone)
        elif step < _ALTITUDE:
            self._fuse_position(errors, step - GPS_POSITION)
        else:
            self._fuse_altitude(errors, sets_altitude)
        self._step = step + 1 if step < _ALTITUDE else _IDLE
        return True

    def _look_back(self, errors: ErrorState) -> None:
        fix, source = self._fix, self.source
        source.take()
        self._age = age = source.age
        self._gained = self._history.mean(0.0, max(age, 0.001)) * age
        self._felt, self._felt_since = _level(self._felt_since - self._gained), self._gained
        if not self.origin.is_set:
            self.origin.place(fix)
            errors.shift_altitude(errors.datum - errors.position.z)
        last_place, self._place = self._place, self.origin.to_metres(fix.latitude, fix.longitude, fix.altitude)
        self._position_residual = self._place - errors.position + (errors.velocity - self._gained * 0.5) * age
        if self._has_lever:
            self._position_residual = self._position_residual + self._swing * age - errors.attitude.rotate(source.lever)
            self._gained = self._gained - self._swing
        self._has_velocity = isfinite(fix.velocity.x + fix.velocity.y)
        travel, last_velocity = (self._place - last_place) * (1.0 / source.interval), self._velocity
        self._velocity = fix.velocity if self._has_velocity else travel
        self._seen = self._seen + (_level(self._velocity - last_velocity) - self._seen) * 0.4
        self._creep = _level(travel - (self._velocity + last_velocity) * 0.5)
        accuracy = max(fix.accuracy, 0.1) if fix.accuracy > 0.0 else _USUAL_ACCURACY
        self.accuracy = accuracy * accuracy

    def _velocity_residual(self, errors: ErrorState) -> Vector3:
        return self._velocity - (errors.velocity - self._gained)

    def _velocity_noise(self, part: int) -> float:
        """In (m/s)². `part` is 0 for the horizontal and 1 for the vertical."""
        most = _MOST_VELOCITY_NOISE[part] * (1.0 if part else min(self.accuracy, 1.0))
        return max(_LEAST_VELOCITY_NOISE, self.monitor.noise, min(self._scatter[part].value, most))

    def _roughness(self) -> float:
        """The horizontal velocity's noise from fix to fix, in (m/s)². The filter's own errors add little to it."""
        return max(_LEAST_VELOCITY_NOISE, self.monitor.noise) if self._has_velocity else _MOST_VELOCITY_NOISE[0]

    def _watch_receiver(self, errors: ErrorState) -> None:
        monitor, kalman, interval = self.monitor, errors.kalman, self.source.interval
        felt, noise = self._felt.squared_norm(), self._roughness()
        # A wrong heading turns a change of velocity, but keeps its size. A wrong tilt, which must be seen, does not.
        seen = max(self._seen.squared_norm() - 1.5 * noise, 0.0)
        errors.doubt(VELOCITY_ERROR, 2, 2.0 * max(self.finder.doubt - _HARMLESS, 0.0) * min(felt, seen))
        manoeuvre = max(errors.manoeuvre, felt / (interval * interval))
        limit = _STEP * noise + _STEP_LATENESS * manoeuvre
        doubt = 4.5 * (kalman.variance(VELOCITY_ERROR) + kalman.variance(VELOCITY_ERROR + 1))
        monitor.expect(self.accuracy)
        monitor.watch_velocity(_level(self._velocity_residual(errors)), limit, doubt, interval, interval < RECENT)
        if self._has_velocity:
            monitor.watch_position(self._creep, errors, interval)

    def _predict_heading(self, errors: ErrorState) -> None:
        finder = self.finder
        is_upset = errors.kalman.variance(ATTITUDE_ERROR) > _UPSET
        self._upset_time = _RECOVERY_TIME if is_upset else max(self._upset_time - self.source.interval, 0.0)
        if errors.heading_jumps != self._heading_jumps or errors.force_is_modelled:
            finder.restart()
        elif self.monitor.steady_time > 0.0 and self._upset_time == 0.0:
            finder.predict(errors, self._felt, self.source.interval)
        else:
            finder.interrupt()
        self._heading_jumps, errors.attitude_corrections = errors.heading_jumps, ZERO

    def _is_credible(self, errors: ErrorState, sets_altitude: bool) -> bool:
        """A failing receiver goes wrong on every axis, and only on the vertical is there a second witness."""
        monitor, climb = self.monitor, self._velocity_residual(errors).z
        if not sets_altitude and abs(climb) > _WILD_CLIMB and not _barometer_agrees(errors, climb):
            self._scatter[1].value = _MOST_VELOCITY_NOISE[1]
            monitor.steady_time = 0.0
            return False
        return not monitor.slip_time and (self.source.refusal < _DOUBTFUL or monitor.is_steady)

    def _align(self, errors: ErrorState) -> None:
        """Take the heading, the velocity and the position as they are, if the filter's cannot be mended."""
        finder = self.finder
        must_turn = finder.contradicts(self.accuracy) or (finder.is_sure and not errors.has_north)
        if must_turn:
            self.has_turned = True
            turn = errors.turn_heading(finder.angle, max(finder.variance, _LEAST_HEADING_VARIANCE))
            self._gained = self._felt_since = turn.rotate(self._gained)
            errors.doubt(GYROSCOPE_BIAS_ERROR, 3, _MISLEARNT_BIAS)
            self._heading_jumps = errors.heading_jumps
            finder.confirm()
            self.skip_fixes(0.0)
        is_lost = not self.has_place and errors.unaided > _DOUBTFUL
        if must_turn or (is_lost and (self._has_velocity or self.monitor.steady_time > 0.0)):
            errors.change_velocity(_level(self._velocity_residual(errors)))
        if not (self.has_place or self.monitor.creep_time):
            self._take_position(errors)
            self.has_place = True

    def _fuse_velocity(self, errors: ErrorState, axis: int, sets_altitude: bool, is_alone: bool) -> None:
        residual, scatter = self._velocity_residual(errors).components()[axis], self._scatter[axis // 2]
        if not (self._has_velocity and isfinite(residual)):
            return
        gained, noise = self._gained, self._velocity_noise(axis // 2)
        late = _LATENESS * errors.manoeuvre
        # A smooth receiver that keeps to one side of the filter is not noisy. It is the filter that is wrong.
        if axis == 2:
            is_witnessed = sets_altitude or _barometer_agrees(errors, residual)
            is_right = is_witnessed and self.monitor.is_settled and residual * residual > 9.0 * (noise + late)
            if is_right:
                errors.doubt(VELOCITY_ERROR + 2, 1, 0.5 * residual * residual)
        else:
            doubt = errors.excess_misfit(GPS_VELOCITY, 2) if self.monitor.blames_filter and is_alone else 0.0
            errors.doubt_level_motion(doubt * 1.5 * self.source.interval)
            is_right = doubt > 0.0
        errors.kalman.term(VELOCITY_ERROR + axis, 1.0)
        errors.velocity_terms(axis, Vector3(-gained.x, -gained.y, -gained.z - GRAVITY * self._age), -self._age)
        accepted = errors.measure(GPS_VELOCITY + axis, residual, noise + late, _GATE)
        if not is_right:
            innovation = errors.kalman.innovation
            scatter.follow(min(innovation * innovation, 9.0 * noise) - scatter.value, _SCATTER_MEMORY)
        if axis == 1:
            errors.judge_aid(self.source, accepted and self._accepted)
        self._accepted = accepted

    def _follow_slipping(self, errors: ErrorState, axis: int) -> None:
        """It is not trusted with the position, but its changes of velocity keep a landing from drifting."""
        residual = (self._velocity_residual(errors) - self.monitor.slip).components()[axis]
        errors.kalman.term(VELOCITY_ERROR + axis, 1.0)
        errors.measure(GPS_VELOCITY + axis, residual, _MOST_VELOCITY_NOISE[0], _GATE)

    def _fuse_position(self, errors: ErrorState, axis: int) -> None:
        residual = self._position_residual
        accepted = not self.monitor.creep_time and self._measure_position(
            errors, axis, residual.components()[axis], _POSITION_NOISE
        )
        if axis == 0:
            self._accepted = accepted
            return
        accepted = accepted and self._accepted
        if not self._has_velocity:
            errors.judge_aid(self.source, accepted)
        self.position_refusal = 0.0 if accepted else self.position_refusal + self.source.interval
        if accepted:
            self.has_place, wander = True, _WANDER * self.accuracy * self.source.interval
            errors.wander = Vector3(wander, wander, 0.0)
            self._patience = min(self._patience + self.source.interval, _MOST_PATIENCE)
        elif self.position_refusal > (_LEAST_PATIENCE if abs(residual.x) + abs(residual.y) < _NEAR else self._patience):
            self.has_place = False

    def _fuse_altitude(self, errors: ErrorState, leads: bool) -> None:
        offset = self.altitude_offset
        residual = self._position_residual.z - offset.value
        if not leads or offset.count == 0:
            offset.follow(residual, _OFFSET_MEMORY)
            self.altitude_silence = 0.0
        elif self._measure_position(errors, 2, residual, _POSITION_NOISE * _ALTITUDE_NOISE):
            self.altitude_silence = 0.0
            errors.wander = Vector3(errors.wander.x, errors.wander.y, errors.wander.x * _ALTITUDE_NOISE)
        elif self.altitude_silence > _LEAST_PATIENCE:
            offset.value += residual
            errors.reset_altitude(residual)

    def _measure_position(self, errors: ErrorState, axis: int, residual: float, noise: float) -> bool:
        errors.kalman.term(axis, 1.0)
        errors.kalman.term(VELOCITY_ERROR + axis, -self._age)
        late = _LATENESS * errors.velocity.squared_norm()
        accepted = errors.measure(GPS_POSITION + axis, residual, noise * self.accuracy + late, _GATE)
        errors.shrink()  # so short a row leaves the time
        return accepted

    def _take_position(self, errors: ErrorState) -> None:
        residual = self._position_residual
        errors.jump(_level(residual))
        errors.forget(0, 2, self.accuracy)
        self._position_residual, self.position_refusal = Vector3(0.0, 0.0, residual.z), 0.0
        self._patience = _LEAST_PATIENCE


def _level(vector: Vector3) -> Vector3:
    return Vector3(vector.x, vector.y, 0.0)


def _barometer_agrees(errors: ErrorState, climb: float) -> bool:
    """Whether it too says that the filter has missed a climb of that sign, as it does when the accelerometer clips."""
    return errors.innovations[BAROMETER_ALTITUDE] * climb > 0.2 * abs(climb) + 0.1 * climb * climb
