"""The modes that the autopilot flies by itself. The mission's is in `waypoints`."""

from math import inf

from midge.autopilot.mission import ARRIVED
from midge.autopilot.mode import Mode
from midge.autopilot.route import Route
from midge.control.limits import level, up
from midge.control.setpoint import Setpoint
from midge.navigation.explorer import Explorer
from midge.signals import ALTITUDE, POSITION, State, Sticks

_PATIENCE = 10.01  # s in which a return must gain on its goal,
_CRAWL = 0.15  # at this share of its speed
_OVER_HOME = 3.0  # m
_LEAVING = 0.5  # m/s away from the goal


class Automatic(Mode):
    needs = ALTITUDE | POSITION

    def __init__(self, route: Route) -> None:
        self._route = route


class TakeOff(Automatic):
    """Climbs to the goal, and hovers there."""

    needs = ALTITUDE
    takes_off = True

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route = self._route
        if route.is_launching:
            return route.launch(state)
        return not (route.fly_to_goal(state) and route.course.lands and route.is_settled())


class GoTo(TakeOff):
    """Flies to the goal, and hovers there. On the ground, it waits to be given one."""

    needs = ALTITUDE | POSITION

    def enter(self, state: State, setpoint: Setpoint) -> None:
        self._route.waits = self._route.trajectory.ground.landed


class Explore(Automatic):
    """Maps a building, and comes back."""

    takes_off = True

    _explorer: "Explorer | None"

    def __init__(self, route: Route, explorer: "Explorer | None") -> None:
        self._route, self._explorer = route, explorer

    def is_ready(self) -> bool:
        return self._explorer is not None

    def enter(self, state: State, setpoint: Setpoint) -> None:
        self._route.is_launching = self._route.trajectory.ground.landed
        if not self._route.is_launching and self._explorer is not None:
            self._explorer.start(state)

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route, explorer = self._route, self._explorer
        if explorer is None:
            return False
        if route.is_launching:
            has_left = route.launch_to(explorer.height, state)
            if not route.is_launching:
                explorer.start(state)
            return has_left
        if not explorer.finished:
            route.trajectory.fly(explorer.velocity, explorer.yaw_rate, state)
        return not explorer.finished


class Return(Automatic):
    """Climbs, then crosses to above home. If the wind or a fault keeps it from that, it lands where it is."""

    ends_flight = True

    _nearest: float  # m from the goal, when it last gained on it
    _stalled: float  # s since then

    def __init__(self, route: Route) -> None:
        self._route, self._nearest, self._stalled = route, inf, 0.0

    def enter(self, state: State, setpoint: Setpoint) -> None:
        route, tuning = self._route, self._route.tuning
        route.goal = level(route.goal) + up(max(route.goal.z, tuning.return_height, tuning.min_height))
        self._nearest, route.is_stranded = inf, False

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route = self._route
        is_there, way = route.fly_to_goal(state), route.course.aim - state.position
        distance = way.norm()
        if way.dot(setpoint.velocity) < -_LEAVING * distance:  # it is still braking, as planned
            self._nearest = inf
        is_stalled = self._has_stalled(distance, dt)
        route.is_stranded = is_stalled and level(way).squared_norm() > _OVER_HOME**2
        is_climbing = level(route.goal).squared_norm() > 0.0 and not route.is_stranded
        if is_climbing and (is_there or is_stalled or abs(way.z) < ARRIVED):
            route.goal, self._nearest = up(route.goal.z), inf
            return True
        return not (is_stalled or (is_there and route.is_settled()))

    def _has_stalled(self, distance: float, dt: float) -> bool:
        tuning = self._route.tuning
        self._stalled += dt
        if distance < self._nearest - _CRAWL * _PATIENCE * min(tuning.max_speed, tuning.max_climb, 2.0):
            self._nearest, self._stalled = distance, 0.0
        return self._stalled > _PATIENCE


class PlannedReturn(Automatic):
    """Stands for the explorer's way home, which is flown in its own mode. Only a craft on the ground enters this."""

    ends_flight = True


class Land(Automatic):
    """Descends until the craft has landed, and is disarmed."""

    needs = 0
    ends_flight = True

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route = self._route
        route.trajectory.wants_down = True
        route.vertical.land(state, state.position.z - route.home.z)
        return True
