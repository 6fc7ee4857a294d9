"""Optical flow: less the turning, and times the range, it is the velocity along the body's forward and left axes."""

from midge.estimation.error_state import AXES, ErrorState
from midge.estimation.health import ATTITUDE_ERROR, FLOW_VELOCITY, VELOCITY_ERROR
from midge.estimation.source import LONG_AGO, Source
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY, Flow
from midge.subset import const

_FASTEST = 20.0  # rad/s
_LONGEST_MEAN = 0.25  # s; after a longer silence, nobody knows what a reading is the mean of
_INTERVAL = 0.0237  # s
_NOISE = 0.05**2 * 0.02  # (rad/s)² s
_LEAST_NOISE = 0.015**2  # (m/s)²
_SCALE_NOISE = 0.05**2  # of the squared flow
_NEAREST = 0.08  # m, the least range at which the camera tracks
_STEEPEST = 0.7  # the cosine of the tilt
_GATE = 4.5
_FROZEN = const(40)  # identical readings in a row
_RESTING = 0.5  # rad/s, the most that a sound camera reads on a craft that stands still
_SKIMMING = 0.13  # m
_SKIMMING_NOISE = 0.1**2  # (m/s)²


class OpticalFlow:
    source: Source
    _turn_x: float  # rad, the gyroscope's integrals since the last reading
    _time: float  # s
    _velocity: Vector3  # m/s in body axes, being fused
    _noise: float  # (m/s)²
    _is_wild: bool  # the last reading; one from too near the ground is NaN instead

    def __init__(self) -> None:
        self.source = Source(_FROZEN)
        self._time = LONG_AGO
        self._turn_x = self._turn_y = self._noise = 0.0
        self._velocity = ZERO
        self._step = 0
        self._accepted = self._is_wild = False

    def turn(self, rate: Vector3, dt: float) -> None:
        self._turn_x += rate.x * dt
        self._turn_y += rate.y * dt
        self._time += dt

    def receive_reading(self, flow: Flow, now: float, is_flying: bool) -> None:
        """A camera that counts whole pixels repeats itself, but in flight not for long.

        So repeats wait in the mean until the reading changes, and are dropped if it does not.
        """
        source, time, size = self.source, self._time, abs(flow.forward) + abs(flow.left)
        if size == 0.0 and not (is_flying and self._turn_x != 0.0):
            source.repeats, is_flying = 0, False
        self._is_wild = size >= _FASTEST
        usable = size < _FASTEST and 1e-4 < time < _LONGEST_MEAN
        if source.hear(flow.forward + 0.37 * flow.left, usable, is_flying):
            per_second = 1.0 / time
            sweep = Vector3(flow.forward + self._turn_y * per_second, flow.left - self._turn_x * per_second, size)
            source.add(sweep, 0.5 * time - now)
        elif source.repeats:
            source.count = 0
        self._turn_x = self._turn_y = self._time = 0.0

    def fuse(self, errors: ErrorState, height: float, has_ground: bool, is_still: bool) -> bool:
        step, source = self._step, self.source
        if step == 0 and not self._prepare(errors, height, has_ground, is_still):
            return False
        axis = errors.earlier(AXES[step], source.age)
        velocity = errors.velocity
        predicted = errors.speed_along(axis, source.age)
        errors.kalman.terms(VELOCITY_ERROR, axis)
        falling = Vector3(velocity.x, velocity.y, velocity.z + GRAVITY * source.age)  # as the accelerometer sees it
        errors.kalman.terms(ATTITUDE_ERROR, axis.cross(falling))
        accepted = errors.measure(
            FLOW_VELOCITY + step, self._velocity.components()[step] - predicted, self._noise, _GATE
        )
        self._step = 1 - step
        if step == 0:
            self._accepted = accepted
        else:
            errors.judge_aid(source, accepted and self._accepted)
        return True

    def _prepare(self, errors: ErrorState, height: float, has_ground: bool, is_still: bool) -> bool:
        """Whether there is a velocity to fuse."""
        source, upright = self.source, errors.rows[2].z
        if not (has_ground and upright > _STEEPEST):
            source.count = 0
        elif source.ready(_INTERVAL) and not source.repeats:
            sweep, bias = source.take(), errors.nominal.gyroscope_bias
            if is_still:
                source.judge(sweep.z < _RESTING)
                return False
            distance = max(height - errors.velocity.z * source.age, _NEAREST) / upright
            self._velocity = Vector3((sweep.x - bias.y) * distance, (sweep.y + bias.x) * distance, 0.0)
            noise = _NOISE / min(source.interval, 0.04) + _SCALE_NOISE * sweep.z * sweep.z
            self._noise = noise * distance * distance + _LEAST_NOISE
            return True
        elif height < _SKIMMING and source.unheard < 0.1 and source.waited > 0.1 and not self._is_wild:
            # Too near the ground to track it, a craft is standing, taking off or landing, and so all but still.
            self._velocity, self._noise, source.age, source.waited = ZERO, _SKIMMING_NOISE, 0.0, 0.0
            return True
        return False
