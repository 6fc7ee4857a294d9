"""Remembers things so thin that most beams miss them, and which the map and the guard would otherwise forget."""

from math import atan2, inf

from midge.navigation.evidence import SUREST
from midge.navigation.grid import WALL, Grid
from midge.navigation.ranger import NO_BEAM, Beam
from midge.numerics.spatial import Vector2
from midge.subset import Floats, const, floats

_POLES = const(10)

# In m.
_NOTED = 2.5  # from farther, a pillar too gives a lone hit
_SAME = 0.2
_AUDIBLE = 1.0  # within which the sonar is sure to hear a pole

# As slopes from a ping's axis.
_SWEPT = 0.3  # what this ping or the next may have taken from the guard's memory
_IN_CONE = 0.08

# A pole's trust rises by 2 with each sighting, and falls by 1 when the sonar should have heard it.
_SURE = const(4)
_SUREST = const(8)

_AROUND = ((2, 0), (1, 2), (-1, 2), (-2, 0), (-1, -2), (1, -2))  # cells


class Poles:
    """One hit is enough for the guard, until the sonar has looked from nearby. The map needs two."""

    is_among_them: bool  # a pole that stands by itself has been seen twice

    _xs: Floats  # m, on the map
    _trust: bytearray  # 0 where there is none

    def __init__(self, grid: Grid) -> None:
        self.is_among_them = False
        self._grid = grid
        self._xs, self._ys, self._trust = floats(_POLES), floats(_POLES), bytearray(_POLES)

    def note(self, lone: Beam) -> None:
        """Take an echo that was nearer than those before and after it. A new pole replaces the farthest."""
        if lone.distance > _NOTED:
            return
        place, chosen, farthest = lone.origin + lone.direction * lone.distance, 0, 0.0
        for i, trust in enumerate(self._trust):
            apart = (self._place(i) - place).squared_norm() if trust else inf
            if apart < _SAME**2:
                self._keep(i, (self._place(i) + place) * 0.5, trust + 2)
                return
            if apart > farthest:
                chosen, farthest = i, apart
        self._keep(chosen, place, 2)

    def recall(self, ping: Beam) -> Beam:
        """The nearest pole that the sonar is sweeping over, as a laser would see it; or NO_BEAM."""
        chosen, nearest = -1, inf
        for i, trust in enumerate(self._trust):
            if trust:
                offset = self._place(i) - ping.origin
                along = offset.dot(ping.direction)
                if abs(offset.cross(ping.direction)) < _SWEPT * along and along < nearest:
                    chosen, nearest = i, along
        if chosen < 0:
            return NO_BEAM
        offset = self._place(chosen) - ping.origin
        distance = offset.norm()
        if distance < _AUDIBLE and abs(offset.cross(ping.direction)) < _IN_CONE * distance:
            change = -1 if ping.distance > distance + _SAME else 1
            self._trust[chosen] = min(self._trust[chosen] + change, _SUREST)
        self._map(chosen)
        return Beam(ping.origin, atan2(offset.y, offset.x), offset * (1.0 / distance), distance, True)

    def _map(self, i: int) -> None:
        """One that proves to be part of something larger is left to the map."""
        grid, evidence, empty = self._grid, self._grid.evidence, 0
        column, row = grid.cell_at(self._place(i))
        for east, north in _AROUND:
            empty += evidence.is_surely_empty(evidence.index(column + east, row + north))
            if grid.kind(column + east, row + north) == WALL:
                self._trust[i] = 0
        if self._trust[i] >= _SURE:
            self.is_among_them |= empty == len(_AROUND)
            evidence.add_hit(evidence.index(column, row), SUREST)

    def _keep(self, i: int, place: Vector2, trust: int) -> None:
        self._xs[i], self._ys[i] = place.components()
        self._trust[i] = min(trust, _SUREST)

    def _place(self, i: int) -> Vector2:
        return Vector2(self._xs[i], self._ys[i])
