"""Puts the lasers' and the sonar's beams on the map."""

from midge.navigation.evidence import IS_GLASS, IS_WALL
from midge.navigation.grid import Grid
from midge.navigation.ranger import NO_BEAM, Beam
from midge.numerics.spatial import Vector2
from midge.subset import const

# In m.
_INSIDE = 0.03  # an echo is put this far behind the surface, in the cell that is mostly solid
_SHORT = 0.09  # a pass stops this far before an echo, and a little more at long range
_EXPLAINED = 0.12  # a wall this far behind an echo may still be its cause
_OBLIQUE = 0.3  # a wall that echoes from one edge of the cone may be this much farther at the other
_DEEP = 0.25  # a hit with empty space this far behind it is on no wall, even if the pose is a little out
_SAME_PANE = 0.5
_ALIKE = 0.35  # between two echoes from one surface

# Rays across the sonar's cone, as slopes from its axis.
_SEARCHED = (-0.16, -0.08, 0.0, 0.08, 0.16)  # a little wider, for errors of heading
_CLEARED = (-0.11, -0.055, 0.0, 0.055, 0.11)
_CLEARED_IN_A_SLICE = const(3)
_OVERLAP = 0.96  # the cosine of the cone's width


class Mapper:
    reached_edge: bool  # the sonar has found open space beyond the map

    _per_metre: float
    _ping: Beam  # whose cone is being cleared
    _clear: float  # m
    _cleared: int  # rays so far

    def __init__(self, grid: Grid) -> None:
        self.reached_edge = False
        self._grid = grid
        self._per_metre = 1.0 / grid.cell_size
        self._last_glass = Vector2(1e6, 0.0)  # m, the last echo that no wall explained
        self._ping, self._clear, self._is_near_glass, self._cleared = NO_BEAM, 0.0, False, len(_CLEARED)

    def is_intruder(self, beam: Beam) -> bool:
        """Whether the beam ended in the middle of space that was empty."""
        evidence, hit = self._grid.evidence, beam.origin + beam.direction * beam.distance
        if not (beam.echoed and evidence.is_surely_empty(self._index(hit))):
            return False
        return evidence.is_surely_empty(self._index(hit + beam.direction * _DEEP))

    def add_laser(self, beam: Beam) -> None:
        """What a laser sees through a window takes up none of the map unless it is solid."""
        evidence = self._grid.evidence
        hit = beam.origin + beam.direction * (beam.distance + _INSIDE)
        if beam.echoed:
            self._make_room(hit)
        if self._is_on_map(beam.origin):
            evidence.add_laser_pass(self._start(beam), self._span(beam, 0.0, 0.98 * beam.distance - _SHORT))
            if beam.echoed:
                evidence.add_hit(self._index(hit))

    def begin_clearing(self, ping: Beam, trusted: float, is_near_glass: bool) -> None:
        """`trusted`: m within which nothing can have hidden from the ping."""
        self._ping, self._clear, self._is_near_glass = ping, min(ping.distance - _SHORT, trusted), is_near_glass
        end = ping.origin + ping.direction * self._clear
        self._make_room(end)
        if not self._is_on_map(end):
            self.reached_edge = True
        self._cleared = 0 if self._is_on_map(ping.origin) else len(_CLEARED)

    def clear_some(self) -> bool:
        """Clear a few rays of the last ping's cone. False if none was left."""
        first = self._cleared
        self._cleared = min(first + _CLEARED_IN_A_SLICE, len(_CLEARED))
        for number in range(first, self._cleared):
            self._clear_ray(_CLEARED[number])
        return first < len(_CLEARED)

    def is_glass(self, ping: Beam, laser: float) -> bool:
        """Whether no wall explains the echo. `laser`: m that the front laser found empty all across the cone."""
        behind = 1.02 * ping.distance + _EXPLAINED
        if not (ping.echoed and laser > behind and self._is_on_map(ping.origin)):
            return False
        for slope in _SEARCHED:
            if self._grid.evidence.first_solid(self._start(ping), self._span(ping, slope, behind), IS_WALL):
                return False
        return True

    def add_glass(self, earlier: Beam, ping: Beam, later: Beam) -> None:
        echo = ping.origin + ping.direction * ping.distance
        is_repeated = (echo - self._last_glass).squared_norm() < _SAME_PANE**2
        self._last_glass = echo
        self._add_overlap(ping, earlier, is_repeated)
        self._add_overlap(ping, later, is_repeated)

    def _clear_ray(self, slope: float) -> None:
        """Where no glass is about, a ray that ends on a wall had nothing to miss, however oblique it was."""
        evidence, ping, start = self._grid.evidence, self._ping, self._start(self._ping)
        span = self._span(ping, slope, ping.distance + _OBLIQUE)
        if self._is_near_glass or evidence.first_solid(start, span, IS_WALL | IS_GLASS) != IS_WALL:
            span = self._span(ping, slope, self._clear)
        evidence.add_sonar_pass(start, span)

    def _add_overlap(self, ping: Beam, neighbour: Beam, is_repeated: bool) -> None:
        """An echo may come from anywhere in the cone. Where two cones overlap, it is no nearer than the farther one."""
        is_alike = (
            abs(ping.distance - neighbour.distance) < _ALIKE and ping.direction.dot(neighbour.direction) > _OVERLAP
        )
        if neighbour.echoed and is_alike:
            distance = max(ping.distance, neighbour.distance) + _INSIDE
            place = (ping.origin + neighbour.origin + (ping.direction + neighbour.direction) * distance) * 0.5
            self._make_room(place)
            self._grid.evidence.add_echo(self._index(place), is_repeated)

    def _make_room(self, place: Vector2) -> None:
        """Slide the map, if it can, to take in that place."""
        grid = self._grid
        x, y = grid.evidence.x, grid.evidence.y
        column, row = grid.cell_at(place)
        x.use(column)
        y.use(row)
        columns, rows = x.recentre(), y.recentre()
        if columns or rows:
            grid.origin = grid.origin - Vector2(columns, rows) * grid.cell_size
            grid.slides += 1

    def _is_on_map(self, place: Vector2) -> bool:
        return self._grid.contains(*self._grid.cell_at(place))

    def _start(self, beam: Beam) -> Vector2:
        return (beam.origin - self._grid.origin) * self._per_metre

    def _span(self, beam: Beam, slope: float, distance: float) -> Vector2:
        along = beam.direction * (max(distance, 0.0) * self._per_metre)
        return along + Vector2(-along.y, along.x) * slope

    def _index(self, place: Vector2) -> int:
        return self._grid.evidence.index(*self._grid.cell_at(place))
