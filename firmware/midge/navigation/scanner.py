"""Gives the wall follower, on a craft that spins, the ranges that it would read with its nose along its lane."""

from math import inf

from midge.navigation.lookout import Lookout
from midge.navigation.ranger import Beam
from midge.numerics.spatial import Vector2, wrap_angle
from midge.subset import Floats, const, floats

_SIGHTINGS = const(32)  # of the wall's side: about what the three lasers take in one turn

# For a craft of the usual radius.
_FALLEN_AWAY = 0.95  # m aside; a beam that gets so far has found a gap,
_GAP_MARKED = 0.7  # which is marked where the beam is this far aside
_NEAREST = 0.3  # m aside; a nearer sighting dates from another lane

_ABEAM = 0.12  # m along the lane
_SQUARE_ON = 0.3  # rad
_ON_THE_LANE = 0.1  # rad: over half the turn between two pings


class Scanner:
    """The wall is on the left. The lasers pass over it ahead of the craft, and their sightings are kept until abeam."""

    left: float  # m; `inf` beside a gap
    right: float
    sonar: float  # m, the last ping along the lane
    waits_for_sonar: bool  # else any laser may end a sweep, and glass is left to the guard until the sonar comes round
    excess: float  # m of the craft's radius over the usual

    _xs: Floats  # m, on the map

    def __init__(self, lookout: Lookout) -> None:
        self.left = self.right = self.sonar = inf
        self.waits_for_sonar = True
        self.excess = 0.0
        self._lookout = lookout
        self._along = Vector2(1.0, 0.0)  # the lane's direction
        self._xs, self._ys = floats([1e4] * _SIGHTINGS), floats(_SIGHTINGS)
        self._is_gap = bytearray(_SIGHTINGS)
        self._oldest = 0

    def add_laser(self, beam: Beam) -> None:
        bearing = wrap_angle(beam.angle - self._lookout.direction)
        self._lookout.note_laser(beam.distance, bearing)
        if not self.waits_for_sonar:
            self._lookout.pass_over(bearing)
        ahead, aside = beam.direction.dot(self._along), self._along.cross(beam.direction)
        if aside < 0.0 and abs(ahead) < _SQUARE_ON:
            self.right = -aside * beam.distance
        elif -_SQUARE_ON < ahead < aside and aside > 0.0:
            is_gap = aside * beam.distance > _FALLEN_AWAY + self.excess
            sighting = beam.origin + beam.direction * ((_GAP_MARKED + self.excess) / aside if is_gap else beam.distance)
            self._xs[self._oldest], self._ys[self._oldest] = sighting.components()
            self._is_gap[self._oldest] = is_gap
            self._oldest = (self._oldest + 1) % _SIGHTINGS

    def add_sonar(self, ping: Beam) -> None:
        lookout = self._lookout
        bearing = wrap_angle(ping.angle - lookout.direction)
        lookout.note_sonar(ping.distance, bearing)
        if abs(bearing) < _ON_THE_LANE:
            self.sonar = ping.distance
        lookout.pass_over(bearing)

    def look_aside(self, place: Vector2) -> None:
        """Set `left` from the sighting that is most nearly abeam, if any is."""
        self._along = Vector2(1.0, 0.0).rotated(self._lookout.direction)
        nearest, least_aside = _ABEAM, _NEAREST + self.excess
        for index in range(_SIGHTINGS):
            sighting = Vector2(self._xs[index], self._ys[index]) - place
            along = abs(sighting.dot(self._along))
            if along < nearest and self._along.cross(sighting) > least_aside:
                nearest = along
                self.left = inf if self._is_gap[index] else self._along.cross(sighting)
