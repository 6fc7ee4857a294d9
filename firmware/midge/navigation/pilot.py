"""Flies to a place, or to the nearest frontier: plans again and again, and follows the latest route."""

from midge.navigation.grid import Grid
from midge.navigation.planner import FOUND, SEARCHING, Cell, Planner
from midge.navigation.terrain import Terrain
from midge.numerics.spatial import Vector2
from midge.subset import Floats, const, floats

HOME = Vector2(0.0, 0.0)

_WAYPOINTS = const(20)  # of a path are kept, to be flown during the next search
_WORK_IN_A_SLICE = const(4)  # steps of the planner and surveys of a square, which take about as long
_LOOK_AHEAD = 0.5  # m
_APPROACH = 1.2  # 1/s
_REST = 0.2  # s between searches
_PROGRESS = 0.35  # m that the craft must move
_PATIENCE = 5.5  # s, in which the sonar looks each way twice


class Pilot:
    lost_for: float  # s for which the searches have found no way
    stalls: int  # times that the craft has got nowhere, since the goal was set
    way_home: float  # m, at most
    wants_way_home: bool  # set it to have `way_home` measured
    is_auditing: bool
    has_missed_some: bool  # the map has a gap that leads to space that has not been seen
    seeks_unseen: bool  # set it to make for such space, and not for a frontier

    _speed: float  # m/s
    _goal: Vector2
    _slides: int  # of the grid, when the search began
    _resting: float  # s left

    _xs: Floats  # the route
    _place: Vector2  # the craft's
    _lead: Vector2  # where it is making for
    _anchor: Vector2  # where it last made progress
    _stalled_for: float  # s
    _patience: float  # s

    def __init__(self, grid: Grid, speed: float) -> None:
        self._grid = grid
        self._terrain = Terrain(grid)
        self._planner = Planner(self._terrain.columns, self._terrain.rows, capacity=96, steps=1)
        self._speed, self._patience = speed, _PATIENCE
        self._xs, self._ys = floats(_WAYPOINTS), floats(_WAYPOINTS)
        self._goal = self._place = self._lead = self._anchor = HOME
        self.lost_for = self.way_home = self._resting = self._stalled_for = 0.0
        self.stalls = self._slides = self._count = self._next = 0
        self.wants_way_home = self._is_aimed = self._is_searching = self._is_measuring = self._is_lost = False
        self.is_auditing = self.has_missed_some = self.seeks_unseen = False

    def fit(self, excess: float, pace: float) -> None:
        """To a craft whose radius is that many m over the usual, and which is flown at that share of the usual pace."""
        self._patience = _PATIENCE / pace
        self._terrain.fit(excess)

    def aim(self, goal: "Vector2 | None") -> None:
        """Make for that place, or with None for the nearest frontier."""
        self._is_aimed = goal is not None
        if goal is not None:
            self._goal = goal
        self.lost_for = self._resting = self._stalled_for = 0.0
        self.stalls = self._count = 0
        self._is_searching = self._is_lost = self._terrain.is_desperate = self.seeks_unseen = self.is_auditing = False

    def stand_by(self, place: Vector2) -> None:
        """Instead of `steer`, while another steers: search only to measure the way home."""
        self.way_home += (place - self._place).norm()
        self._place = self._lead = place
        self._resting = 0.0 if self.wants_way_home else _REST

    def route(self) -> "list[tuple[float, float]]":
        return [(self._xs[i], self._ys[i]) for i in range(self._next, self._count)]

    def try_any_gap(self) -> None:
        self._terrain.is_desperate = True

    def audit(self, suspects_people: bool) -> None:
        """Find `has_missed_some`, as soon as there is a route to fly meanwhile."""
        self.is_auditing, self._terrain.suspects_people = True, suspects_people

    def work(self) -> bool:
        """Do a slice of planning. False if there was none to do."""
        terrain = self._terrain
        if not self._is_searching or self._slides != self._grid.slides:
            if self._resting > 0.0:
                return False
            self._begin_search()
        if terrain.forget_some():
            return True
        if self._planner.status != SEARCHING:
            self._end_search()
            return True
        terrain.surveys = steps = 0
        terrain.survey_around(self._planner.start)
        while steps + terrain.surveys < _WORK_IN_A_SLICE and self._planner.work(terrain) == SEARCHING:
            steps += 1
        return True

    def steer(self, place: Vector2, dt: float) -> Vector2:
        """The velocity along the route, in m/s."""
        self.way_home += (place - self._place).norm()
        self._place = self._lead = place
        self._resting -= dt
        self.lost_for = self.lost_for + dt if self._is_lost else 0.0
        if self._count == 0:
            return Vector2(0.0, 0.0)
        while self._next + 1 < self._count and self._has_passed(self._next):
            self._next += 1
        self._lead = self._waypoint(self._next)
        self._watch_progress(dt)
        offset = self._lead - place
        distance = offset.norm() + 1e-3
        left = distance + (self._count - 1 - self._next) * self._terrain.side()
        return offset * (min(self._speed, _APPROACH * left) / distance)

    def _begin_search(self) -> None:
        """From a little ahead, so that the craft does not dither between two ways."""
        terrain = self._terrain
        terrain.renew(self._slides == self._grid.slides)
        self._slides = self._grid.slides
        self._is_searching, self._is_measuring = True, self.wants_way_home
        terrain.is_auditing = (self.seeks_unseen or (self.is_auditing and self._count > 0)) and not self._is_measuring
        terrain.is_aimed = (self._is_aimed or self._is_measuring) and not terrain.is_auditing
        start = terrain.square_at(self._place if self._is_lost or self._stalled_for > 2.0 else self._lead)
        if terrain.is_aimed:
            terrain.goal = terrain.square_at(HOME if self._is_measuring else self._goal)
            self._planner.find_path(start, terrain.goal)
        else:
            self._planner.find_nearest(start)

    def _end_search(self) -> None:
        planner = self._planner
        self._is_searching = False
        if self._is_measuring:
            self.wants_way_home = False
            if planner.status == FOUND:
                self.way_home = planner.length() * self._terrain.side() + _LOOK_AHEAD
            return
        if self._terrain.is_auditing and self.is_auditing:
            self.is_auditing, self.has_missed_some = False, planner.status == FOUND
            return
        self._resting = _REST
        self._is_lost = planner.status != FOUND
        self._count = self._next = 0
        if not self._is_lost:
            self._keep_route(planner.start)

    def _keep_route(self, square: Cell) -> None:
        """As far as the sonar has cleared it."""
        while self._count < _WAYPOINTS:
            is_last = square == self._planner.goal
            place = self._goal if is_last and self._is_aimed else self._terrain.centre(square)
            if not self._terrain.is_swept(square):
                if self._count:
                    return
                place, is_last = self._place, True
            self._xs[self._count], self._ys[self._count] = place.components()
            self._count += 1
            if is_last:
                return
            square = self._planner.after(square)

    def _has_passed(self, number: int) -> bool:
        square = (self._waypoint(number) - self._place).squared_norm()
        return square < _LOOK_AHEAD**2 or (self._waypoint(number + 1) - self._place).squared_norm() < square

    def _watch_progress(self, dt: float) -> None:
        self._stalled_for += dt
        if (self._place - self._anchor).squared_norm() > _PROGRESS**2:
            self._anchor, self._stalled_for = self._place, 0.0
        elif self._stalled_for > self._patience:
            self._stalled_for = 0.0
            self.stalls += 1
            self._terrain.shun(self._lead)

    def _waypoint(self, number: int) -> Vector2:
        return Vector2(self._xs[number], self._ys[number])
