"""With the motors off and the IMU quiet, the velocity is zero and the gyroscope reads its own bias."""

from math import radians

from midge.estimation.error_state import UNKNOWN, ErrorState
from midge.estimation.health import GYROSCOPE_BIAS_ERROR, STANDSTILL, VELOCITY_ERROR
from midge.estimation.rest import RestDetector
from midge.estimation.source import Source
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY

_QUIET_TIME = 0.2937  # s
_INTERVAL = 0.0937  # s
_RATE_NOISE = radians(0.012) ** 2  # (rad/s)² s
_VELOCITY_NOISE = 0.01**2  # (m/s)²
_GATE = 5.0
_ANY_BIAS = radians(5.0) ** 2  # (rad/s)²
_PATIENCE = 1.0  # s of refused rates, after which the bias is learnt afresh


class Standstill:
    source: Source
    is_still: bool
    _rate: Vector3  # rad/s, the mean that is being fused, less the bias

    def __init__(self) -> None:
        self.source = Source(1)
        self.is_still = self._accepted = False
        self._detector = RestDetector(radians(15.0), _QUIET_TIME)
        self._rate = ZERO
        self._step = 0  # three rates, then three velocities

    def watch(self, errors: ErrorState, motors_off: bool) -> None:
        """Once in each cycle."""
        self.is_still = False
        if motors_off:
            rate = errors.rate + errors.nominal.gyroscope_bias
            acceleration = errors.acceleration
            self._detector.update(rate, acceleration, ZERO, errors.dt)
            self.is_still = self._detector.at_rest and acceleration.largest() < 0.2 * GRAVITY
            self.source.add(rate, 0.0)
        if not self.is_still:
            self.source.count = 0

    def fuse(self, errors: ErrorState) -> bool:
        step, source = self._step, self.source
        if step == 0:
            if not source.ready(_INTERVAL):
                return False
            self._rate, self._accepted = source.take() - errors.nominal.gyroscope_bias, True
            if source.refusal > _PATIENCE:  # only with a mean in hand, since a flight could not learn it all again
                errors.forget(GYROSCOPE_BIAS_ERROR, 3, _ANY_BIAS)
        if step < 3:
            errors.kalman.term(GYROSCOPE_BIAS_ERROR + step, 1.0)
            residual, noise = self._rate.components()[step], _RATE_NOISE / min(source.interval, _INTERVAL)
        else:
            errors.kalman.term(VELOCITY_ERROR + step - 3, 1.0)
            residual, noise = -errors.velocity.components()[step - 3], _VELOCITY_NOISE
        accepted = errors.measure(STANDSTILL, residual, noise, _GATE)
        errors.shrink()
        self._accepted = self._accepted and accepted
        self._step = (step + 1) % 6
        if step == 2:
            source.judge(self._accepted)
        elif step > 2 and not accepted and (step == 5 or errors.unaided > _PATIENCE):  # as after a crash
            errors.forget(VELOCITY_ERROR + step - 3, 1, UNKNOWN[1])
        elif step == 4 and accepted:
            errors.unaided = 0.0
        return True
