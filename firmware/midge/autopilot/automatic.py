"""The modes that the autopilot flies by itself. The mission's is in `waypoints`."""

from midge.autopilot.mode import Mode
from midge.autopilot.route import Route
from midge.control.limits import level, up
from midge.control.setpoint import Setpoint
from midge.navigation.explorer import Explorer
from midge.signals import ALTITUDE, POSITION, State, Sticks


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
    """Climbs, then crosses to above home."""

    ends_flight = True

    def enter(self, state: State, setpoint: Setpoint) -> None:
        route, tuning = self._route, self._route.tuning
        route.goal = level(route.goal) + up(max(route.goal.z, tuning.return_height, tuning.min_height))

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route = self._route
        if not route.fly_to_goal(state):
            return True
        if level(route.goal).squared_norm() > 0.0:
            route.goal = up(route.goal.z)
            return True
        return not route.is_settled()


class Land(Automatic):
    """Descends until the craft has landed, and is disarmed."""

    needs = 0
    ends_flight = True

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route = self._route
        route.trajectory.wants_down = True
        route.vertical.land(state, state.position.z - route.home.z)
        return True
