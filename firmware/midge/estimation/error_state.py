"""The position filter's 15 errors: how they grow, and how a correction reaches the nominal state.

After Solà, "Quaternion kinematics for the error-state Kalman filter", 2017, with the attitude's error in world axes.
Each cycle works on a copy of the nominal state, the epoch, while the original moves on.
"""

from math import radians, sqrt

from midge.estimation.health import (
    ACCELEROMETER_BIAS_ERROR,
    ATTITUDE_ERROR,
    GYROSCOPE_BIAS_ERROR,
    MEASUREMENTS,
    STATES,
    VELOCITY_ERROR,
)
from midge.estimation.source import LONG_AGO, Source
from midge.estimation.strapdown import UP, Strapdown
from midge.numerics._kalman import Kalman
from midge.numerics._scalar import within
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge.signals import GRAVITY
from midge.subset import Floats, floats

AXES = (Vector3(1.0, 0.0, 0.0), Vector3(0.0, 1.0, 0.0), UP)

# Variances for position, velocity, attitude and the two biases: with nothing known, and the most that is kept.
UNKNOWN = (1e-4, 10.0**2, radians(5.0) ** 2, radians(1.5) ** 2, 0.15**2)
UNKNOWN_CLIMB = 3.0**2  # (m/s)²
_LARGEST = (1e6, 1e4, 1.0, radians(6.0) ** 2, 1.0)
_LARGEST_GYROSCOPE_BIAS = radians(20.0)  # rad/s
_LARGEST_ACCELEROMETER_BIAS = 2.0  # m/s²
_RECENT_TIME = 0.11  # s, of which the recent rate is about the mean
_WITHHELD = 0.8  # the share of a correction that is left for the next cycle

# Process noise, as the variance that a second adds. Slow sampling folds vibration into the readings, so each has a
# part for each second of the IMU's period.
_VELOCITY_NOISE, _VELOCITY_ALIASING = 0.015**2, 0.2  # (m/s)²
_ATTITUDE_NOISE, _ATTITUDE_ALIASING = 0.0003**2, 1e-3  # rad²
_GYROSCOPE_WANDER, _GYROSCOPE_ALIASING = 3e-5**2, 2e-8  # (rad/s)²
_ACCELEROMETER_WANDER, _ACCELEROMETER_ALIASING = 0.002**2, 3e-4  # (m/s²)²
_FORCE_SCALE, _FORCE_ALIASING = 0.02**2, 0.7  # s; scale errors and misalignment, for each squared acceleration
_RATE_SCALE, _RATE_ALIASING = 0.002**2, 2.3e-3  # s, and for each squared rate
_DOUBTFUL_VELOCITY_NOISE = 2.0  # (m/s)², while the IMU is not to be trusted
_DOUBTFUL_ATTITUDE_NOISE = 0.02  # rad²
_BLIND_NOISE = 0.5  # rad² more, while the gyroscope gives nothing
_MODELLED_NOISE = 0.3  # (m/s)², while the force is a model's, which knows no drag or wind

# A warming gyroscope's bias moves steadily. On each axis that a sensor can see, its noise follows its recent trend.
_LEAST_WARMING = 5e-5**2  # (rad/s)² that a second adds
_WARMING_TIME = 8.0  # s for which a trend's change counts as noise
_TREND_TIME = 10.0  # s
_LARGEST_WARMING = 2e-4  # rad/s of one correction; a larger one is the bias being found
_FASTEST_WARMING = 4e-4  # rad/s², which is 1.4°/s in a minute

# A misfit is the recent mean of a measurement's innovations, in standard deviations. By chance it is about 0.33.
_MISFIT_SHARE = 0.2  # of each innovation
_STRAINED = 1.0  # from which refused readings count too: the filter's errors grow gradually, and a sensor's jump
_MISFITTING = 1.3**2  # the squared misfit beyond which the filter doubts itself
_DOUBTS = (0.1**2, radians(1.0) ** 2, radians(0.6) ** 2)  # that a second adds to velocity, tilt and gyroscope bias


class ErrorState:
    kalman: Kalman
    nominal: Strapdown
    innovations: Floats
    innovation_variances: Floats
    misfits: Floats
    must_shrink: bool  # a measurement is half done

    # The epoch.
    position: Vector3  # m
    velocity: Vector3  # m/s
    attitude: Quaternion
    rows: tuple[Vector3, Vector3, Vector3]  # the world's axes in body axes
    # The cycle that led to it.
    dt: float  # s
    rate: Vector3  # rad/s, the mean, without the bias
    acceleration: Vector3  # m/s², the mean, without gravity
    manoeuvre: float  # (m/s²)², the square of the recent acceleration, without the vibration

    wander: Vector3  # m² for the next cycle to add to the position's variance, as its references move
    withheld: Vector3  # m of the latest corrections, which reach the position that is given out gradually
    datum: float  # m, the altitude that is given out as zero
    jumps: Vector3  # m, the sum of the position's resets
    heading_jumps: float  # rad
    attitude_corrections: Vector3  # rad, their sum since a caller cleared it
    force_is_modelled: bool
    has_north: bool
    yawed: float  # rad in all, until there is north
    unaided: float  # s since anything measured the horizontal velocity
    _recent_acceleration: Vector3  # m/s²
    _recent_rate: Vector3  # rad/s
    _slowing: Vector3  # rad/s by which the mean rate since an earlier time is greater, for each second of its age
    _imu_lever: Vector3  # m from the centre of mass, body axes
    _imu_swing: Vector3  # m/s at which the IMU moves about the centre of mass
    _corrected_velocity: Vector3  # m/s, the epoch's, with the cycle's correction
    _velocity_change: Vector3  # m/s, from one epoch to the next, without gravity

    def __init__(self) -> None:
        self.kalman = Kalman([UNKNOWN[i // 3] for i in range(STATES)])
        self.nominal = Strapdown()
        self.innovations = floats(MEASUREMENTS)
        self.innovation_variances = floats(MEASUREMENTS)
        self.misfits = floats(MEASUREMENTS)
        self._trends = floats(3)  # rad/s², of the gyroscope's bias
        self._imu_lever = self._imu_swing = self.attitude_corrections = ZERO
        self.must_shrink = self._has_imu_lever = self.force_is_modelled = self.has_north = False
        self.position = self.velocity = self.rate = self.acceleration = self.wander = self.withheld = self.jumps = ZERO
        self._recent_rate = self._slowing = self._recent_acceleration = self._corrected_velocity = (
            self._velocity_change
        ) = ZERO
        self.attitude = IDENTITY
        self.rows = AXES
        self.dt = self.yawed = self.datum = self.manoeuvre = self.heading_jumps = 0.0
        self.unaided = LONG_AGO

    def place_imu(self, lever: Vector3) -> None:
        self._imu_lever, self._has_imu_lever = lever, lever.largest() > 0.0

    def begin_cycle(self) -> None:
        """Make the present the epoch. The nominal state must have moved on since the last."""
        nominal = self.nominal
        self.dt = dt = nominal.time
        per_second = 1.0 / dt
        self.rate = nominal.turned * per_second - nominal.gyroscope_bias
        if self._has_imu_lever:
            last_swing, self._imu_swing = self._imu_swing, nominal.attitude.rotate(self.rate.cross(self._imu_lever))
            nominal.velocity = nominal.velocity + last_swing - self._imu_swing
        self.acceleration = (nominal.velocity - self._corrected_velocity) * per_second
        self._recent_acceleration = self._recent_acceleration + (self.acceleration - self._recent_acceleration) * 0.2
        self.manoeuvre = self._recent_acceleration.squared_norm()
        # With the last correction in this change, the filter cannot come to believe that it has seen its heading when
        # it has only measured velocity in body axes (Huang, Mourikis and Roumeliotis's first-estimates Jacobian).
        change = nominal.velocity - self.velocity
        self._velocity_change = Vector3(change.x, change.y, change.z + GRAVITY * dt)
        self.position = self.position + nominal.moved
        self.velocity = self._corrected_velocity = nominal.velocity
        self.attitude = nominal.attitude
        self.rows = nominal.attitude.rows()
        self.unaided += dt
        self.yawed = 0.0 if self.has_north else self.yawed + self.rate.z * dt
        nominal.time, nominal.moved, nominal.turned = 0.0, ZERO, ZERO

    def follow_rate(self) -> None:
        """Once in each cycle."""
        self._recent_rate = self._recent_rate + (self.rate - self._recent_rate) * 0.25
        self._slowing = (self._recent_rate - self.rate) * (1.0 / _RECENT_TIME)

    def predict_errors(self, first: int, last: int) -> None:
        """Carry those parts of the error over the cycle. The biases' do not change."""
        kalman = self.kalman
        for i in range(first, last):
            if i < VELOCITY_ERROR:
                kalman.term(VELOCITY_ERROR + i, self.dt)
            elif i < ATTITUDE_ERROR:
                self.velocity_terms(i - VELOCITY_ERROR, self._velocity_change, self.dt)
            else:
                kalman.terms(GYROSCOPE_BIAS_ERROR, self.rows[i - ATTITUDE_ERROR] * -self.dt)
            kalman.propagate(i)

    def velocity_terms(self, axis: int, change: Vector3, dt: float) -> None:
        """The error in one axis of a `change` of velocity that the accelerometer measured over `dt`."""
        self.kalman.terms(ATTITUDE_ERROR, change.cross(AXES[axis]))
        if not self.force_is_modelled:
            self.kalman.terms(ACCELEROMETER_BIAS_ERROR, self.rows[axis] * -dt)

    def add_noise(self, period: float, doubtful_time: float, blind_time: float) -> bool:
        """Returns whether the covariance is still sound."""
        dt, period = self.dt, min(period, 0.03)
        by_force = (
            _VELOCITY_NOISE + _VELOCITY_ALIASING * period + (_FORCE_SCALE + _FORCE_ALIASING * period) * self.manoeuvre
        )
        if self.force_is_modelled:
            by_force += _MODELLED_NOISE
        by_rate = (
            _ATTITUDE_NOISE
            + _ATTITUDE_ALIASING * period
            + (_RATE_SCALE + _RATE_ALIASING * period) * self.rate.squared_norm()
        )
        noise = (
            by_force * dt + _DOUBTFUL_VELOCITY_NOISE * doubtful_time,
            by_rate * dt + _DOUBTFUL_ATTITUDE_NOISE * doubtful_time,
            (_GYROSCOPE_WANDER + _GYROSCOPE_ALIASING * period) * dt,
            (_ACCELEROMETER_WANDER + _ACCELEROMETER_ALIASING * period) * dt,
        )
        wander, self.wander = self.wander.components(), ZERO
        seen = 3 if self.has_north else 2
        for axis in range(seen):
            self.kalman.grow(
                GYROSCOPE_BIAS_ERROR + axis, (_LEAST_WARMING + _WARMING_TIME * self._trends[axis] ** 2) * dt
            )
        if blind_time > 0.0:
            self.doubt(ATTITUDE_ERROR, seen, _BLIND_NOISE * blind_time)
        is_sound = True
        for i in range(STATES):
            self.kalman.grow(i, wander[i] if i < VELOCITY_ERROR else noise[i // 3 - 1])
            is_sound = self.kalman.limit(i, _LARGEST[i // 3]) and is_sound
        return is_sound

    def measure(self, measurement: int, residual: float, noise: float, gate: float) -> bool:
        """Weigh the row that the caller has built. If it is accepted, the covariance shrinks in the next slice."""
        self.must_shrink = accepted = self.kalman.assess(residual, noise, gate)
        self.innovations[measurement] = self.kalman.innovation
        self.innovation_variances[measurement] = self.kalman.innovation_variance
        misfit = self.misfits[measurement]
        if accepted or (abs(misfit) > _STRAINED and self.kalman.innovation_variance > 0.0):
            deviations = within(self.kalman.innovation / sqrt(self.kalman.innovation_variance), gate)
            self.misfits[measurement] = misfit + (deviations - misfit) * _MISFIT_SHARE
        return accepted

    def excess_misfit(self, first: int, count: int) -> float:
        """How far those measurements have lately kept to one side of the filter, beyond what chance explains."""
        return max(sum(self.misfits[i] ** 2 for i in range(first, first + count)) - _MISFITTING, 0.0)

    def doubt(self, first: int, count: int, variance: float) -> None:
        for i in range(first, first + count):
            self.kalman.grow(i, variance)

    def doubt_level_motion(self, amount: float) -> None:
        """An aid keeps to one side of the filter, as it does when the gyroscope's bias has moved."""
        if amount > 0.0:
            for part, variance in enumerate(_DOUBTS):
                self.doubt(VELOCITY_ERROR + 3 * part, 3 if part and self.has_north else 2, variance * amount)

    def judge_aid(self, source: Source, accepted: bool) -> None:
        """For a source of horizontal velocity."""
        source.judge(accepted)
        if accepted:
            self.unaided = 0.0

    def shrink(self) -> None:
        """Finish the last measurement, if that is not yet done."""
        if self.must_shrink:
            self.must_shrink = False
            self.kalman.update_covariance(0, STATES)

    def correct_nominal(self) -> None:
        """Move the error that the cycle has found into the nominal state."""
        kalman, nominal = self.kalman, self.nominal
        self.position = self.position + kalman.errors(0)
        self.withheld = (self.withheld + kalman.errors(0)) * _WITHHELD
        self._corrected_velocity = self._corrected_velocity + kalman.errors(VELOCITY_ERROR)
        nominal.velocity = nominal.velocity + kalman.errors(VELOCITY_ERROR)
        nominal.turn(Quaternion.from_rotation_vector(kalman.errors(ATTITUDE_ERROR)))
        self.attitude_corrections = self.attitude_corrections + kalman.errors(ATTITUDE_ERROR)
        nominal.gyroscope_bias = _bounded(
            nominal.gyroscope_bias + kalman.errors(GYROSCOPE_BIAS_ERROR), _LARGEST_GYROSCOPE_BIAS
        )
        if not self.force_is_modelled:
            nominal.accelerometer_bias = _bounded(
                nominal.accelerometer_bias + kalman.errors(ACCELEROMETER_BIAS_ERROR), _LARGEST_ACCELEROMETER_BIAS
            )
        for axis, trend in enumerate(self._trends):
            change = within(kalman.error[GYROSCOPE_BIAS_ERROR + axis], _LARGEST_WARMING) - trend * self.dt
            self._trends[axis] = within(trend + change * (1.0 / _TREND_TIME), _FASTEST_WARMING)
        kalman.clear_error()

    def forget(self, first: int, count: int, variance: float) -> None:
        self.must_shrink = False
        for i in range(first, first + count):
            self.kalman.reset(i, variance)

    def jump(self, change: Vector3) -> None:
        self.position = self.position + change
        self.jumps = self.jumps + change

    def shift_altitude(self, jump: float) -> None:
        """Only the altitude that is given out jumps, so the ground and each sensor's offset stay where they are."""
        self.datum -= jump
        self.jumps = Vector3(self.jumps.x, self.jumps.y, self.jumps.z + jump)

    def reset_altitude(self, jump: float) -> None:
        self.shift_altitude(jump)
        self.forget(2, 1, 1.0)
        self.forget(VELOCITY_ERROR + 2, 1, UNKNOWN_CLIMB)

    def change_velocity(self, change: Vector3) -> None:
        self.nominal.velocity = self.nominal.velocity + change
        self._corrected_velocity = self._corrected_velocity + change
        self.velocity = self.velocity + change

    def turn_heading(self, angle: float, variance: float) -> Quaternion:
        """North has been found `angle` from where it was thought to be. All that was known in world axes is doubted."""
        turn = Quaternion.from_rotation_vector(Vector3(0.0, 0.0, angle))
        self.nominal.turn(turn)
        self.attitude = turn * self.attitude
        self.rows = self.attitude.rows()
        self.change_velocity(turn.rotate(self.velocity) - self.velocity)
        self.heading_jumps += angle
        self.has_north = True
        self.forget(VELOCITY_ERROR, 2, UNKNOWN[1])
        self.forget(ATTITUDE_ERROR, 2, UNKNOWN[2])
        self.forget(ATTITUDE_ERROR + 2, 1, variance)
        return turn

    def speed_along(self, axis: Vector3, age: float) -> float:
        """In m/s, `age` seconds before the epoch."""
        return axis.dot(self.velocity - self._recent_acceleration * age)

    def rise(self, point: Vector3, age: float) -> float:
        """The m by which a point of the body, `age` seconds before the epoch, was above the epoch's position."""
        return self.earlier(point, age).z - (self.velocity.z - 0.5 * self._recent_acceleration.z * age) * age

    def earlier(self, vector: Vector3, age: float) -> Vector3:
        """A vector in the body's axes as they lay `age` seconds before the epoch, in world axes."""
        turn = (self.rate + self._slowing * min(age, _RECENT_TIME)) * age
        halfway = vector + vector.cross(turn) * 0.5  # a single step would lengthen it by 2% in a brisk yaw
        return self.attitude.rotate(vector + halfway.cross(turn))


def _bounded(vector: Vector3, limit: float) -> Vector3:
    return Vector3(within(vector.x, limit), within(vector.y, limit), within(vector.z, limit))
