"""A Kalman filter for the gyroscope's bias, apart from those for tilt and heading.

Those two run as if the bias were known, and track how an error in it would show in their innovations. This filter
reads the bias from the innovations, and they then undo the drift that it had caused: Friedland's two-stage filter.
"""

from math import radians

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import value

_WANDER = radians(0.003) ** 2  # (rad/s)² per s
_REST_NOISE = radians(0.03) ** 2  # (rad/s)² s
_SLOW_TURN_TIME = 0.05  # s; the longer, the more a surprise at rest is put down to a slow turn


@value
class Evidence:
    """A measurement of the error in the bias: innovation = sensitivity · error + noise."""

    sensitivity: Vector3
    innovation: float
    weight: float  # 1 / the noise's variance


NO_EVIDENCE = Evidence(ZERO, 0.0, 0.0)


def evidence_at_rest(error: Vector3, mean_error: Vector3, dt: float) -> tuple[Evidence, Evidence, Evidence]:
    """At rest the gyroscope reads its own bias. `error` is its reading less the estimate, over `dt`."""
    weight = dt / (_REST_NOISE + _SLOW_TURN_TIME * mean_error.squared_norm())
    return (
        Evidence(Vector3(1.0, 0.0, 0.0), error.x, weight),
        Evidence(Vector3(0.0, 1.0, 0.0), error.y, weight),
        Evidence(Vector3(0.0, 0.0, 1.0), error.z, weight),
    )


class BiasFilter:
    bias: Vector3  # rad/s, body axes
    _prior: float  # (rad/s)², the variance with nothing known
    _limit: float  # rad/s

    def __init__(self, bias_range: float) -> None:
        self.bias = ZERO
        self._prior = (bias_range / 3.0) ** 2
        self._limit = 4.0 * bias_range
        self._x = Vector3(self._prior, 0.0, 0.0)  # (rad/s)², the rows of the covariance
        self._y = Vector3(0.0, self._prior, 0.0)
        self._z = Vector3(0.0, 0.0, self._prior)

    def update(self, evidence: tuple[Evidence, Evidence, Evidence], dt: float) -> Vector3:
        """Let `dt` pass, weigh the evidence, and return the change in the bias."""
        self._wander(_WANDER * dt)
        change = ZERO
        for item in evidence:
            if item.weight > 0.0:
                change = change + self._gain(item) * (item.innovation - item.sensitivity.dot(change))
        if not (self.bias + change).largest() < self._limit:
            return ZERO
        self.bias = self.bias + change
        return change

    def _wander(self, variance: float) -> None:
        """Grow the diagonal, and mirror the upper triangle, since rounding would pull the two apart."""
        x, y, z = self._x, self._y, self._z
        self._x = Vector3(min(x.x + variance, self._prior), x.y, x.z)
        self._y = Vector3(x.y, min(y.y + variance, self._prior), y.z)
        self._z = Vector3(x.z, y.z, min(z.z + variance, self._prior))

    def _gain(self, evidence: Evidence) -> Vector3:
        """The Kalman gain of one scalar measurement, which also shrinks the covariance."""
        sensitivity = evidence.sensitivity
        p_ht = Vector3(self._x.dot(sensitivity), self._y.dot(sensitivity), self._z.dot(sensitivity))
        gain = p_ht * (evidence.weight / (1.0 + evidence.weight * abs(sensitivity.dot(p_ht))))
        self._x = self._x - p_ht * gain.x
        self._y = self._y - p_ht * gain.y
        self._z = self._z - p_ht * gain.z
        return gain
