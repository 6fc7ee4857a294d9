"""The few walls that the localiser remembers, and which of them a sighting shows."""

from midge.navigation.traces import ORIGIN, Sighting
from midge.numerics.spatial import Vector2

GATE = 2.8  # standard deviations
TURN_NOISE = 0.003**2  # rad², of a sighting's bearing, mostly from the age of a reading while the craft turns

_UNEVENNESS = 0.007**2  # m², of any wall
_LASTING_ROUGHNESS = 0.3  # the part of a rough wall's variance that no number of hits averages out
_STALENESS = 0.05  # by which that part grows with each sighting, since they all share it
_REPEATED = 9.0  # roughnesses that each sighting adds to the variance at the ends of the next
_STEPPED = 3.0  # and those of a sighting's own: a step at its end slants it the same way all along the wall
FARTHEST_MISS = 0.3  # m
_WIDEST_BREAK = 4.5  # m: a wall may go on beyond a door or a window
_MOST_SLANT = 0.28  # rad
_SLIPPED = 0.085**2  # rad² that the heading may be out by unawares, since a gyroscope's bias can jump
_SMOOTH = 0.015**2  # m² of roughness
_HALVING_ROUGHNESS = 1e-3  # m², at which a wall is worth half as much as a smooth one
_RECENCY = 100.0  # m s²: how much wall, seen once, is worth as much as having been seen a second ago


class Landmark:
    """One face of a straight wall. Its two errors in the filter are a shift to the left at `anchor`, and a turn."""

    index: int  # of the first of those errors
    age: float  # s since it was last seen
    known_for: float  # s
    is_squared: bool  # it has been found to run along or across the building
    anchor: Vector2  # m, map axes
    along: Vector2  # unit, with the open side on its left
    _sightings: float
    _start: float  # m from the anchor to the ends of what has been seen
    _roughness: float  # m²

    def __init__(self, index: int) -> None:
        self.index = index
        self._start = self._end = self._roughness = self.known_for = 0.0
        self.is_squared = False
        self.forget()

    def forget(self) -> None:
        self._sightings, self.age = 0.0, 1e3
        self.anchor = self.along = ORIGIN

    def found(self, sighting: Sighting) -> None:
        """Forget the old wall, and stand for this one."""
        self.anchor, self.along, self._roughness = sighting.centre, sighting.along, sighting.roughness
        self.age = self.known_for = self._sightings = self._start = self._end = 0.0
        self.is_squared = False

    def confirm(self, sighting: Sighting) -> None:
        self.age = 0.0
        if sighting.half > 0.0:
            place = self.place(sighting.centre)
            self._start = min(self._start, place.x - sighting.half)
            self._end = max(self._end, place.x + sighting.half)
            self._sightings += 1.0
            self._roughness += (sighting.roughness - self._roughness) / min(self._sightings, 10.0)

    def place(self, point: Vector2) -> Vector2:
        """How far a point is along the wall from the anchor, and in front of it."""
        offset = point - self.anchor
        return Vector2(self.along.dot(offset), self.along.cross(offset))

    def is_new(self) -> bool:
        return self._sightings == 0.0

    def is_smooth(self) -> bool:
        return self._roughness < _SMOOTH

    def is_seen_again(self, sighting: Sighting) -> bool:
        """Whether that shows a smooth stretch that is already known, and so tells the heading beyond doubt."""
        return (
            self._start < self.place(sighting.centre).x < self._end and sighting.roughness + self._roughness < _SMOOTH
        )

    def miss(self, sighting: Sighting, turn_variance: float) -> float:
        """How far off the wall the sighting lies, in m; or FARTHEST_MISS or more, if it shows something else."""
        facing, place = self.along.dot(sighting.along), self.place(sighting.centre)
        margin = 0.0  # a spot could be anything, so it must lie where the wall has been seen
        if sighting.half > 0.0:
            margin = _WIDEST_BREAK + sighting.half
            variance = self.slant_variance(sighting) + turn_variance
            if facing > 0.5 and abs(place.y) < FARTHEST_MISS and self.is_seen_again(sighting):
                variance += _SLIPPED
            if 1.0 - facing * facing > min(GATE * GATE * variance, _MOST_SLANT * _MOST_SLANT):
                return FARTHEST_MISS
        return abs(place.y) if facing > 0.5 and self._start - margin < place.x < self._end + margin else FARTHEST_MISS

    def shift_variance(self, sighting: Sighting) -> float:
        roughness = sighting.roughness + self._roughness * (1.0 + _STALENESS * self._sightings)
        return sighting.variance + _LASTING_ROUGHNESS * roughness + _UNEVENNESS

    def slant_variance(self, sighting: Sighting) -> float:
        return 3.0 * self.shift_variance(sighting) / (sighting.half * sighting.half) + TURN_NOISE

    def repeated_slant_variance(self, sighting: Sighting) -> float:
        """A rough wall's facets show the same wrong slant each time, so each further sighting of it says less."""
        repeated = _REPEATED * self._roughness * self._sightings + _STEPPED * sighting.roughness
        return self.slant_variance(sighting) + repeated / (sighting.half * sighting.half)

    def correct(self, shift: float, turn: float) -> None:
        left = Vector2(-self.along.y, self.along.x)
        self.anchor = self.anchor + left * shift
        self.along = self.along * (1.5 - 0.5 * self.along.squared_norm()) + left * turn  # which keeps it a unit

    def worth(self) -> float:
        """Long, smooth walls that have often been seen close loops. Those just seen carry the pose between them."""
        seen = self._sightings * (self._end - self._start)
        return seen / (1.0 + self._roughness / _HALVING_ROUGHNESS) + _RECENCY / (self.age * self.age + 0.01)
