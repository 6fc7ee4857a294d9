"""Decides, for each axis of the level frame, whether the gyroscope is reading its own bias.

Steady readings may be rest or a slow turn. At rest, what the gyroscope reads beyond the bias as it is known makes
the frame drift, and shows in the innovations of tilt and heading. In a turn it does not.
"""

from math import radians

from midge.estimation.averaging import smoothed
from midge.estimation.bias import NO_EVIDENCE, Evidence
from midge.estimation.rest import RestDetector
from midge.numerics.spatial import ZERO, Vector3

_REST_NOISE = radians(0.1) ** 2  # (rad/s)² s
_SLOW_TURN_TIME = 1.0  # s; the longer, the more a surprise at a rest that is not confirmed is put down to a slow turn
_UNSEEN_RATE = radians(0.2)  # rad/s; a slower turn is too small for the innovations to tell from rest

# The innovations' support for rest, in 1/s. It is small, as their weights allow for a body in motion.
_LIKELY = 1e-5
_CONFIRMED = 0.0015
_SUPPORT_TIME = 2.0  # s
_CONFIRMING_TIME = 0.6937  # s of steady readings; no multiple of a common sample period

_UNREST_TIME = 0.5  # s
_UNREST_BY_FORCE = 0.01  # (rad/s)² for each (m/s²)²


class StillAxis:
    direction: Vector3  # in body axes
    evidence: Evidence  # of the bias: from the gyroscope if it is still, else from the innovation
    is_still: bool

    def __init__(self) -> None:
        self.direction = ZERO
        self.evidence = NO_EVIDENCE
        self.is_still = False
        self._support = 0.0  # 1/s: twice the log of the likelihood of rest over that of a turn, in each second

    def judge(self, stillness: "Stillness", innovation: Evidence, limit: float, dt: float) -> None:
        """Rates under `limit`, in rad/s, need no support to be taken for bias."""
        self.evidence, self.is_still = innovation, False
        rest = stillness.rest
        if rest.quiet == 0.0:
            self._support = 0.0
            return
        expected = innovation.sensitivity.dot(stillness.mean_rate)
        support = innovation.weight * expected * (2.0 * innovation.innovation - expected) / dt
        self._support = smoothed(self._support, support, _SUPPORT_TIME, dt)
        rate, noise = self.direction.dot(stillness.mean_rate), _REST_NOISE + stillness.roughness * dt
        if self._support < _CONFIRMED or rest.quiet < _CONFIRMING_TIME:
            if not (rest.at_rest and (abs(rate) < limit or self._support > _LIKELY)):
                return
            noise += _SLOW_TURN_TIME * rate * rate
        self.evidence, self.is_still = Evidence(self.direction, self.direction.dot(stillness.rate), dt / noise), True


class Stillness:
    """Rates are in body axes, less the bias."""

    x: StillAxis
    y: StillAxis
    z: StillAxis
    rest: RestDetector
    rate: Vector3  # rad/s
    mean_rate: Vector3  # rad/s
    roughness: float  # (rad/s)², the part of the roll and pitch rates that is quick
    unrest: float  # (rad/s)², the mean square of the part that is slow, and of the changes in the force

    def __init__(self, bias_range: float) -> None:
        self.x, self.y, self.z = StillAxis(), StillAxis(), StillAxis()
        self.rest = RestDetector(4.0 * bias_range)
        self.rate = self.mean_rate = ZERO
        self.roughness = self.unrest = 0.0
        self._bias_range = bias_range

    @property
    def at_rest(self) -> bool:
        return self.rest.at_rest and self.x.is_still and self.y.is_still and self.z.is_still

    def orient(self, x_axis: Vector3, y_axis: Vector3, up: Vector3) -> None:
        """Take the level frame's axes, in body axes."""
        self.x.direction, self.y.direction, self.z.direction = x_axis, y_axis, up

    def watch(self, gyroscope: Vector3, accelerometer: Vector3, bias: Vector3, dt: float) -> None:
        """`dt` must be positive."""
        self.rest.update(gyroscope, accelerometer, bias, dt)
        self.rate, self.mean_rate = gyroscope - bias, self.rest.rate - bias
        self.roughness = _in_plane(self.rate - self.mean_rate)
        unrest = _in_plane(self.mean_rate) + _UNREST_BY_FORCE * self.rest.jolt
        self.unrest = smoothed(self.unrest, unrest, _UNREST_TIME, dt)

    def judge(self, about_x: Evidence, about_y: Evidence, about_z: Evidence, has_compass: bool, dt: float) -> None:
        """Take the innovations that a drift about each axis shows in."""
        self.x.judge(self, about_x, _UNSEEN_RATE, dt)
        self.y.judge(self, about_y, _UNSEEN_RATE, dt)
        self.z.judge(self, about_z, _UNSEEN_RATE if has_compass else self._bias_range, dt)


def _in_plane(rate: Vector3) -> float:
    return rate.x * rate.x + rate.y * rate.y
