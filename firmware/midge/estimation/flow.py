"""Optical flow: less the turning, and times the range, it is the velocity along the body's forward and left axes."""

from midge.estimation.error_state import AXES, ErrorState
from midge.estimation.flow_calibration import FlowCalibration
from midge.estimation.health import ATTITUDE_ERROR, FLOW_VELOCITY, VELOCITY_ERROR
from midge.estimation.history import History
from midge.estimation.source import LONG_AGO, Source
from midge.mounts import Mounts
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import Flow
from midge.subset import const

_FASTEST = 20.0  # rad/s
_LONGEST_MEAN = 0.25  # s; after a longer silence, nobody knows what a reading is the mean of
_INTERVAL = 0.0437  # s
_NOISE = 0.05**2 * 0.02  # (rad/s)² s
_LEAST_NOISE = 0.015**2  # (m/s)²
_SCALE_NOISE = 0.05**2  # of the squared flow
_LATENESS = 0.01**2  # s², the doubt in the delay
_REACH = 0.0837  # s of turning that are kept, beyond the delay
_NEAREST = 0.08  # m, the least range at which the camera tracks
_STEEPEST = 0.7  # the cosine of the tilt
_GATE = 4.5
_FROZEN = const(40)  # identical readings in a row
_RESTING = 0.5  # rad/s, the most that a sound camera reads on a craft that stands still
_SKIMMING = 0.13  # m
_SKIMMING_NOISE = 0.1**2  # (m/s)²

_PREPARE = const(-1)  # the step before those of the two axes


class OpticalFlow:
    source: Source
    calibration: FlowCalibration
    _turn: Vector3  # rad, the gyroscope's integral since the last reading
    _time: float  # s
    _span: float  # s that the waiting readings cover
    _is_wild: bool  # the last reading; one from too near the ground is NaN instead

    # The mean that is being fused.
    _rate: Vector3  # rad/s
    _distance: float  # m; 0 if the camera saw nothing
    _velocity: Vector3  # m/s in body axes
    _noise: float  # (m/s)²

    def __init__(self) -> None:
        self.source = Source(_FROZEN)
        self.calibration = FlowCalibration()
        self._turns = History(_REACH)
        self._time = LONG_AGO
        self._span = self._distance = self._noise = 0.0
        self._turn = self._rate = self._velocity = ZERO
        self._step = _PREPARE
        self._accepted = self._is_wild = False

    def place(self, mounts: Mounts) -> None:
        self.source.place(mounts.flow, mounts.imu)
        self._turns = History(mounts.flow.delay + _REACH)

    def turn(self, turn: Vector3, dt: float) -> None:
        self._turn = self._turn + turn
        self._time += dt

    def receive_reading(self, flow: Flow, now: float, is_flying: bool) -> None:
        """A camera that counts whole pixels repeats itself, but in flight not for long.

        So repeats wait in the mean until the reading changes, and are dropped if it does not.
        """
        source, time, size = self.source, self._time, abs(flow.forward) + abs(flow.left)
        if size == 0.0 and not (is_flying and self._turn.x != 0.0):
            source.repeats, is_flying = 0, False
        self._is_wild = size >= _FASTEST
        usable = size < _FASTEST and 1e-4 < time < _LONGEST_MEAN
        self._turns.record(self._turn, time)
        if source.hear(flow.forward + 0.37 * flow.left, usable, is_flying):
            source.add(Vector3(flow.forward, flow.left, size), 0.5 * time - now)
            self._span = time if source.count == 1 else self._span + time
        else:
            source.count = 0
        self._turn, self._time = ZERO, 0.0

    def fuse(self, errors: ErrorState, height: float, has_ground: bool, is_still: bool) -> bool:
        step, source = self._step, self.source
        if step == _PREPARE:
            if not self._prepare(errors, height, has_ground, is_still):
                return False
            self._step, self._accepted = 0, True
            return True
        axis = errors.earlier(AXES[step], source.age)
        predicted = errors.speed_along(axis, source.age)
        # Over the reading's age, errors of tilt and of the accelerometer's bias all but cancel, so neither is counted.
        errors.kalman.terms(VELOCITY_ERROR, axis)
        errors.kalman.terms(ATTITUDE_ERROR, axis.cross(errors.velocity))
        residual = self._velocity.components()[step] - predicted
        if not errors.measure(FLOW_VELOCITY + step, residual, self._noise, _GATE):
            self._accepted = False
        self._step = 1 if step == 0 else _PREPARE
        if step == 1:
            errors.judge_aid(source, self._accepted)
        return True

    def _prepare(self, errors: ErrorState, height: float, has_ground: bool, is_still: bool) -> bool:
        """Whether there is a velocity to fuse."""
        source, upright = self.source, errors.rows[2].z
        if not (has_ground and upright > _STEEPEST):
            source.count = 0
        elif source.ready(_INTERVAL) and not source.repeats:
            self._learn(errors)
            sweep = source.take()
            if is_still:
                source.judge(sweep.z < _RESTING)
                return False
            source.age += self.calibration.lateness
            self._distance = max(height + errors.rise(source.lever, source.age), _NEAREST) / upright
            self._find_velocity(sweep * (1.0 - self.calibration.excess), errors.nominal.gyroscope_bias)
            return True
        elif height < _SKIMMING and source.unheard < 0.1 and source.waited > 0.1 and not self._is_wild:
            # Too near the ground to track it, a craft is standing, taking off or landing, and so all but still.
            self._velocity, self._noise, source.age, source.waited = ZERO, _SKIMMING_NOISE, 0.0, 0.0
            self._distance = 0.0
            return True
        return False

    def _find_velocity(self, sweep: Vector3, bias: Vector3) -> None:
        source, distance, last_rate = self.source, self._distance, self._rate
        rate = self._turns.mean(max(source.delay + self.calibration.lateness, 0.0), self._span) - bias
        swing = rate.cross(source.lever)
        self._rate = rate
        self._velocity = Vector3((sweep.x + rate.y) * distance - swing.x, (sweep.y - rate.x) * distance - swing.y, 0.0)
        jerking = ((rate.x - last_rate.x) ** 2 + (rate.y - last_rate.y) ** 2) * (_LATENESS / _INTERVAL**2)
        noise = _NOISE / min(source.interval, 0.06) + _SCALE_NOISE * sweep.z * sweep.z + jerking
        self._noise = noise * distance * distance + _LEAST_NOISE

    def _learn(self, errors: ErrorState) -> None:
        """From the last mean that was fused."""
        interval, distance, self._distance = self.source.interval, self._distance, 0.0
        if distance > 0.0:
            errors.doubt_level_motion(errors.excess_misfit(FLOW_VELOCITY, 2) * interval)
            for axis in range(2 if self._accepted else 0):
                innovation = errors.innovations[FLOW_VELOCITY + axis] / distance
                self.calibration.learn(axis, self._rate.x if axis else -self._rate.y, innovation, interval)
