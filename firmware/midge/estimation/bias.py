"""A Kalman filter for the gyroscope's bias, apart from those for tilt and heading.

Those two run as if the bias were known, and track how an error in it would show in their innovations. This filter
reads the bias from the innovations, and they then undo the drift that it had caused: Friedland's two-stage filter.
"""

from math import radians

from midge.estimation.averaging import plus, smoothed_vector
from midge.numerics.spatial import ZERO, Vector3
from midge.subset import value

_FIRST_SHARE = 0.12  # of the largest variance; with more, the accelerations of a start in motion are learnt as bias

# How the bias wanders, in (rad/s)² per s.
_WANDER = radians(0.02) ** 2
_WANDER_BY_TREND = 0.05  # for each (rad/s)² that it has lately moved: one that is warming will go on
_TREND_TIME = 5.0  # s


@value
class Evidence:
    """A measurement of the error in the bias: innovation = sensitivity · error + noise."""

    sensitivity: Vector3
    innovation: float
    weight: float  # 1 / the noise's variance


NO_EVIDENCE = Evidence(ZERO, 0.0, 0.0)


class BiasFilter:
    bias: Vector3  # rad/s, body axes
    _trend: Vector3  # rad/s, the recent changes
    _prior: float  # (rad/s)², the largest variance
    _limit: float  # rad/s

    def __init__(self, bias_range: float) -> None:
        self.bias = self._trend = ZERO
        self._prior = (bias_range / 3.0) ** 2
        self._limit = 4.0 * bias_range
        first = _FIRST_SHARE * self._prior
        self._x = Vector3(first, 0.0, 0.0)  # (rad/s)², the rows of the covariance
        self._y = Vector3(0.0, first, 0.0)
        self._z = Vector3(0.0, 0.0, first)

    def predict(self, wander: float, dt: float) -> None:
        """Let `dt` pass. `wander` is what other signs add to the usual, in (rad/s)² per s."""
        self._trend = smoothed_vector(self._trend, ZERO, _TREND_TIME, dt)
        variance = (_WANDER + _WANDER_BY_TREND * self._trend.squared_norm() + wander) * dt
        x, y, z = self._x, self._y, self._z  # the upper triangle is mirrored, since rounding would pull the two apart
        self._x = Vector3(min(x.x + variance, self._prior), x.y, x.z)
        self._y = Vector3(x.y, min(y.y + variance, self._prior), y.z)
        self._z = Vector3(x.z, y.z, min(z.z + variance, self._prior))

    def update(self, evidence: tuple[Evidence, Evidence, Evidence]) -> Vector3:
        """Weigh the evidence, and return the change in the bias."""
        change = ZERO
        for item in evidence:
            if item.weight > 0.0:
                change = plus(change, self._gain(item), item.innovation - item.sensitivity.dot(change))
        if not (self.bias + change).largest() < self._limit:
            return ZERO
        self.bias = self.bias + change
        self._trend = self._trend + change
        return change

    def _gain(self, evidence: Evidence) -> Vector3:
        """The Kalman gain of one scalar measurement, which also shrinks the covariance."""
        sensitivity = evidence.sensitivity
        p_ht = Vector3(self._x.dot(sensitivity), self._y.dot(sensitivity), self._z.dot(sensitivity))
        gain = p_ht * (evidence.weight / (1.0 + evidence.weight * abs(sensitivity.dot(p_ht))))
        self._x = plus(self._x, p_ht, -gain.x)
        self._y = plus(self._y, p_ht, -gain.y)
        self._z = plus(self._z, p_ht, -gain.z)
        return gain
