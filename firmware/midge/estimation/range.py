"""The range to the ground along the body's vertical, from the flow camera's ranger or else the infrared one.

Without GPS it sets the altitude, over ground that is level between steps. With GPS it only finds the ground.
"""

from midge.estimation.error_state import ErrorState
from midge.estimation.health import ATTITUDE_ERROR, GROUND_RANGE, VELOCITY_ERROR
from midge.estimation.source import Level, Source
from midge.estimation.strapdown import UP
from midge.mounts import Mounts
from midge.numerics.spatial import Vector3
from midge.subset import const

_FARTHEST = 100.0  # m
LOW = 0.2  # m; the infrared ranger misleads not far below this
_INTERVAL = 0.0237  # s
_NOISE, _NOISE_BY_RANGE = 0.01, 0.01  # m, and m for each m
_STEEPEST = 0.7  # the cosine of the tilt
_GATE = 4.0
_PATIENCE = 0.06  # s of refusal that make an outlier a step
_SURVEY = const(4)  # readings that fix the level of new ground
_CAMERA_PATIENCE = const(4)  # infrared readings
_CLIMB_DOUBT = 0.1**2  # (m/s)² that each step adds, in case it was the filter that moved


class Range:
    source: Source  # takes the readings of both rangers
    ground: Level  # m of altitude

    def __init__(self) -> None:
        self.source = Source(12)
        self.ground = Level()
        self._infrared = Source(12)  # only screens and places its own
        self._camera_silence = 0  # infrared readings since the camera's ranger gave a usable one

    def place(self, mounts: Mounts) -> None:
        self.source.place(mounts.flow, mounts.imu)
        self._infrared.place(mounts.down, mounts.imu)

    def receive_reading(self, distance: float, now: float, must_vary: bool) -> None:
        if self.source.hear(distance, -0.1 < distance < _FARTHEST, must_vary):
            self.source.add(Vector3(self.source.lever.x, self.source.lever.y, -distance), -now)
            self._camera_silence = 0

    def receive_infrared(self, distance: float, now: float, must_vary: bool, is_low: bool) -> None:
        """`is_low` is the filter's own belief, since under 0.14 m the ranger reads as if it were higher."""
        self.source.unheard = 0.0
        self._camera_silence = min(self._camera_silence + 1, _CAMERA_PATIENCE)
        usable = self._infrared.hear(distance, LOW < distance < _FARTHEST, must_vary)
        if usable and self.needs_infrared and not is_low:
            lever, lateness = self._infrared.lever, self._infrared.delay - self.source.delay
            self.source.add(Vector3(lever.x, lever.y, -distance), lateness - now)

    @property
    def needs_infrared(self) -> bool:
        return self._camera_silence == _CAMERA_PATIENCE

    def fuse(self, errors: ErrorState, leads: bool) -> bool:
        source, ground = self.source, self.ground
        if not source.ready(_INTERVAL):
            return False
        spot = source.take()  # where the beam meets the ground, in body axes
        axis = errors.earlier(UP, source.age)
        if axis.z < _STEEPEST:
            return True
        height = errors.position.z - ground.value
        residual = -errors.rise(spot, source.age) - height
        deviation = _NOISE - _NOISE_BY_RANGE * spot.z
        if leads and ground.count >= _SURVEY:
            errors.kalman.term(2, 1.0)
            errors.kalman.term(VELOCITY_ERROR + 2, -source.age)
            errors.kalman.terms(ATTITUDE_ERROR, UP.cross(axis) * (height / axis.z))
            accepted = errors.measure(GROUND_RANGE, residual, deviation * deviation, _GATE)
        else:
            accepted = ground.count == 0 or abs(residual) < 0.1 + _GATE * deviation
            if accepted:
                ground.follow(-residual, _SURVEY)
        source.judge(accepted)
        if source.refusal > _PATIENCE and source.repeats < 2:
            source.refusal, ground.count = 0.0, 1
            ground.value -= residual
            if leads:
                errors.kalman.grow(VELOCITY_ERROR + 2, _CLIMB_DOUBT)
        return True
