"""Pressure altitude. It sets the altitude unless a ranger does; then the filter only learns its offset."""

from midge.estimation.error_state import ErrorState
from midge.estimation.health import BAROMETER_ALTITUDE, VELOCITY_ERROR
from midge.estimation.source import Level, Source
from midge.numerics.spatial import Vector3

_HIGHEST = 50_000.0  # m
_INTERVAL = 0.0737  # s
_LEAST_NOISE, _MOST_NOISE = 0.25**2, 0.8**2  # m²; between them it is the innovations' own scatter
_SCATTER_MEMORY = 50  # readings
_OFFSET_MEMORY = 100
_GATE = 4.0
_PATIENCE = 2.0  # s of refusal that make a spike a step
_DRIFT = 0.045**2  # m² per s


class Barometer:
    source: Source
    offset: Level  # m that it reads at an altitude of zero
    drift: float  # m², how far the weather may have moved the altitude

    def __init__(self) -> None:
        self.source = Source(30)
        self.offset = Level()
        self.drift = 0.0
        self._scatter = Level()  # m²

    def receive_reading(self, altitude: float, now: float, must_vary: bool) -> None:
        if self.source.hear(altitude, abs(altitude) < _HIGHEST, must_vary):
            self.source.add(Vector3(altitude, 0.0, 0.0), -now)

    def fuse(self, errors: ErrorState, leads: bool) -> bool:
        """Returns whether it measured the altitude, which takes a slice."""
        source, offset = self.source, self.offset
        if not source.ready(_INTERVAL):
            return False
        residual = source.take().x - offset.value - errors.position.z - errors.rise(source.lever, source.age)
        noise = max(_LEAST_NOISE, min(2.0 * self._scatter.value, _MOST_NOISE))
        if leads and offset.count:
            errors.kalman.term(2, 1.0)
            errors.kalman.term(VELOCITY_ERROR + 2, -source.age)
            accepted = errors.measure(BAROMETER_ALTITUDE, residual, noise, _GATE)
            self.drift += _DRIFT * source.interval
        else:
            accepted = offset.count == 0 or residual * residual < _GATE * _GATE * noise
            if accepted:
                offset.follow(residual, _OFFSET_MEMORY)
        source.judge(accepted)
        if offset.count > 1 or leads:
            self._scatter.follow(min(residual * residual, 4.0 * noise) - self._scatter.value, _SCATTER_MEMORY)
        if source.refusal > _PATIENCE:
            source.refusal = 0.0
            offset.value += residual
            if leads:
                errors.reset_altitude(residual)
        return leads
