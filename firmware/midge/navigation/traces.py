"""Finds straight stretches of wall in the hits of one laser, as the craft's motion draws it along them."""

from math import atan2, sqrt

from midge.numerics.spatial import Vector2
from midge.subset import value

ORIGIN = Vector2(0.0, 0.0)

_WIDEST_GAP = 0.7  # m between neighbouring hits on one wall
_SLACK = 0.024  # m by which a wall may be uneven without ending a stretch, one sigma
_BEND = 9.0  # variances by which a hit must miss the line to end it
_LONGEST_TIME = 1.0  # s: the odometry must be good for the length of a stretch
_FEWEST_HITS = 4.0
_SHORTEST_HALF = 0.2  # m: a stretch with less than this on each side of its centre has no direction
_BY_CHANCE = 1.5  # times the laser's variance, which a few hits on a smooth wall may well show
_LEAST_INCIDENCE = 0.3  # the sine of the angle between beam and wall


def _range_noise(distance: float) -> float:
    """A laser's standard deviation, in m."""
    return 0.01 + 0.01 * distance


@value
class _Scatter:
    """The moments of some hits, summed as Welford (1962) does."""

    count: float
    centre: Vector2  # m
    viewpoint: Vector2  # m, the craft's mean position
    xx: float  # m², sums about the centre
    xy: float
    yy: float

    def including(self, hit: Vector2, viewpoint: Vector2) -> "_Scatter":
        count = self.count + 1.0
        share = 1.0 / count
        offset = hit - self.centre
        step = offset * share
        rest = offset - step
        return _Scatter(
            count,
            self.centre + step,
            self.viewpoint + (viewpoint - self.viewpoint) * share,
            self.xx + offset.x * rest.x,
            self.xy + offset.x * rest.y,
            self.yy + offset.y * rest.y,
        )

    def misfit(self) -> float:
        """The sum of squared distances from the best line: the smaller eigenvalue."""
        half = 0.5 * (self.xx - self.yy)
        return self.yy + half - sqrt(half * half + self.xy * self.xy)


_EMPTY = _Scatter(0.0, ORIGIN, ORIGIN, 0.0, 0.0, 0.0)


@value
class Sighting:
    """A stretch of wall. Seen head on by a steady beam, it is only a spot: it has a place, but no direction."""

    centre: Vector2  # m
    along: Vector2  # unit, with the open side on its left; for a spot, square to the beam
    half: float  # m, half its length; zero for a spot
    variance: float  # m², of the centre, across the wall
    roughness: float  # m², the variance of the hits that the laser's noise does not explain


class Trace:
    """Grows a stretch hit by hit, and sets it aside at a corner, at a gap, or when it is too old."""

    _growing: _Scatter
    _before: _Scatter  # without the last hit
    _finished: _Scatter
    _last_hit: Vector2

    def __init__(self) -> None:
        self._growing = self._before = self._finished = _EMPTY
        self._last_hit = ORIGIN
        self._age = 0.0  # s

    def add(self, hit: Vector2, viewpoint: Vector2, distance: float) -> None:
        noise = _range_noise(distance)
        grown = self._growing.including(hit, viewpoint)
        gap = (hit - self._last_hit).squared_norm() > _WIDEST_GAP * _WIDEST_GAP
        if gap or grown.misfit() - self._growing.misfit() > _BEND * (noise * noise + _SLACK * _SLACK):
            self._finish(self._growing if gap else self._before)  # at a corner, the last hit may be round it already
            grown = _Scatter(1.0, hit, viewpoint, 0.0, 0.0, 0.0)
        self._before, self._growing, self._last_hit = self._growing, grown, hit

    def wait(self, dt: float) -> None:
        self._age += dt
        if self._age > _LONGEST_TIME:
            self._finish(self._growing)

    def is_ready(self) -> bool:
        return self._finished.count > 0.0

    def take(self, offset: Vector2) -> Sighting:
        """Fit a line to the finished stretch, and move it by `offset`."""
        hits, self._finished = self._finished, _EMPTY
        back = hits.viewpoint - hits.centre
        distance = back.norm() + 1e-3
        misfit = hits.misfit()
        half = sqrt(3.0 * abs(hits.xx + hits.yy - misfit) / hits.count)  # as if evenly spread
        along = Vector2(1.0, 0.0).rotated(0.5 * atan2(hits.xy, 0.5 * (hits.xx - hits.yy)))
        incidence = along.cross(back) / distance
        if half < _SHORTEST_HALF or abs(incidence) < _LEAST_INCIDENCE:
            along, half, incidence = Vector2(back.y, -back.x) * (1.0 / distance), 0.0, 1.0
        elif incidence < 0.0:
            along = -along
        noise = _range_noise(distance) * incidence
        roughness = max(misfit / (hits.count - 2.0) - _BY_CHANCE * noise * noise, 0.0)
        return Sighting(hits.centre + offset, along, half, (noise * noise + roughness) / hits.count, roughness)

    def _finish(self, hits: _Scatter) -> None:
        if hits.count >= _FEWEST_HITS:
            self._finished = hits
        self._growing = _EMPTY
        self._age = 0.0
