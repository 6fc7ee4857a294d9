"""Pressure altitude. It sets the altitude unless a ranger does; then the filter only learns its offset."""

from math import sqrt

from midge.estimation.error_state import ErrorState
from midge.estimation.health import BAROMETER_ALTITUDE, VELOCITY_ERROR
from midge.estimation.source import Level, Source
from midge.numerics.spatial import Vector3
from midge.signals import GRAVITY

_HIGHEST = 50_000.0  # m
_INTERVAL = 0.0737  # s
_LEAST_NOISE, _MOST_NOISE = 0.25**2, 0.8**2  # m²; between them it is the innovations' own scatter
_SCATTER_MEMORY = 50  # readings
_OFFSET_MEMORY = 100
_GATE = 4.0
_PATIENCE = 2.0  # s of refusal that make a spike a step
_DRIFT = 0.045**2  # m² per s
_CLIMB_DOUBT = 0.3**2  # (m/s)² that a second of misfit adds, as when the accelerometer clips

# The air's own errors are slow, so they count for far more than noise of their size.
_SLOWNESS = 6.0
_STILL_AIR = 0.5  # m of dynamic pressure, as a height of air, that is not allowed for
_WASH_SHARE = 0.3  # of each reading, in the mean that shows the rotors' wash
_LEAST_WASH, _MOST_WASH = 0.4, 4.0  # m
_LIFTED = 0.5  # m, by which a take-off has shown the wash
_WASH_HEIGHTS = (1.6, 3.0)  # m from the level of the take-off that may be near the ground: alone, and with a witness
_DESCENDING = -0.25  # m/s


class Barometer:
    source: Source
    offset: Level  # m that it reads at an altitude of zero
    drift: float  # m², how far the weather may have moved the altitude
    ram: float  # m by which the craft's speed may move a reading, either way
    wash: float  # m by which the rotors may lower one near the ground, as seen at the take-off

    def __init__(self) -> None:
        self.source = Source(30)
        self.offset = Level()
        self.drift = self.ram = self.wash = 0.0
        self._scatter = Level()  # m²
        self._ground = self._dip = 0.0  # m
        self._is_taking_off = False

    def rest(self, altitude: float) -> None:
        """While the motors are off."""
        self._ground, self._dip, self.wash, self._is_taking_off = altitude, 0.0, 0.0, True

    def feel_speed(self, velocity: Vector3, is_sure: bool) -> None:
        """A failing GPS must not discredit the barometer, so a speed that is not sure only lowers `ram`."""
        ram = max(velocity.squared_norm() * (0.5 / GRAVITY) - _STILL_AIR, 0.0)
        self.ram = ram if is_sure else min(self.ram, ram)

    def receive_reading(self, altitude: float, now: float, must_vary: bool) -> None:
        if self.source.hear(altitude, abs(altitude) < _HIGHEST, must_vary):
            self.source.add(Vector3(altitude, 0.0, 0.0), -now)

    def fuse(self, errors: ErrorState, leads: bool, has_witness: bool) -> bool:
        """Returns whether it measured the altitude, which takes a slice. A witness also measures the climb."""
        source, offset = self.source, self.offset
        if not source.ready(_INTERVAL):
            return False
        residual = source.take().x - offset.value - errors.position.z - errors.rise(source.lever, source.age)
        noise = max(_LEAST_NOISE, min(2.0 * self._scatter.value, _MOST_NOISE))
        allowance = self.ram + self._wash_now(errors, residual, has_witness) if offset.count else 0.0
        doubt = 0.0
        if leads and offset.count:
            errors.kalman.term(2, 1.0)
            errors.kalman.term(VELOCITY_ERROR + 2, -source.age)
            slow = _SLOWNESS * allowance * allowance
            gate = _GATE * sqrt((noise + allowance * allowance / 9.0) / (noise + slow))
            accepted = errors.measure(BAROMETER_ALTITUDE, residual, noise + slow, gate)
            errors.shrink()  # so short a row leaves the time
            self.drift += _DRIFT * source.interval
            if not has_witness:
                doubt = errors.excess_misfit(BAROMETER_ALTITUDE, 1) * source.interval
                errors.doubt(VELOCITY_ERROR + 2, 1, _CLIMB_DOUBT * doubt)
        else:
            accepted = offset.count == 0 or abs(residual) < _GATE * sqrt(noise) + allowance
            if accepted and allowance == 0.0:
                offset.follow(residual, _OFFSET_MEMORY)
        source.judge(accepted)
        if (offset.count > 1 or leads) and allowance + doubt == 0.0:
            self._scatter.follow(min(residual * residual, 4.0 * noise) - self._scatter.value, _SCATTER_MEMORY)
        if source.refusal > _PATIENCE:
            source.refusal = 0.0
            offset.value += residual
            if leads and not has_witness:
                errors.reset_altitude(residual)
        return leads

    def _wash_now(self, errors: ErrorState, residual: float, has_witness: bool) -> float:
        """The ground may lie at any level, so with a witness every descent is taken to be near it."""
        height = abs(errors.position.z - self._ground)
        self._is_taking_off = self._is_taking_off and height < _LIFTED
        if self._is_taking_off:
            self._dip += (residual - self._dip) * _WASH_SHARE
            self.wash = max(self.wash, min(-2.0 * self._dip - _LEAST_WASH, _MOST_WASH))
        if has_witness:
            return self.wash if height < _WASH_HEIGHTS[1] or errors.velocity.z < _DESCENDING else 0.0
        return self.wash if height < _WASH_HEIGHTS[0] else 0.0
