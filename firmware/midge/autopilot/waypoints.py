"""The mode that flies the mission."""

from midge.autopilot import item
from midge.autopilot.automatic import Automatic
from midge.autopilot.mission import Mission, is_reachable
from midge.autopilot.modes import GO_TO, LAND, RETURN
from midge.autopilot.route import Route
from midge.control.setpoint import Setpoint
from midge.numerics.spatial import Vector3
from midge.signals import State, Sticks


class Waypoints(Automatic):
    """An item with no place leaves the craft on its way to the last goal, or on the ground."""

    takes_off = True

    def __init__(self, route: Route, mission: Mission) -> None:
        self._route, self._mission = route, mission

    def is_ready(self) -> bool:
        return self._mission.can_start()

    def enter(self, state: State, setpoint: Setpoint) -> None:
        if self._mission.current >= self._mission.count:
            self._mission.skip_to(0)

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route, mission = self._route, self._mission
        command, floor = mission.command(mission.current), route.tuning.min_height
        goal, wait = mission.waypoint(mission.current, route.goal)
        if not is_reachable(goal):
            self.then = RETURN
            return False
        lowest = max(floor, route.place.z) if command == item.TAKE_OFF else floor
        route.goal, has_place = Vector3(goal.x, goal.y, max(goal.z, lowest)), item.has_place(command)
        if has_place and route.is_launching:
            self.then = LAND
            return route.launch(state)
        if has_place:
            route.course.speed, route.course.heading = mission.speed_limit(), mission.heading()
        is_there = route.fly_to_goal(state, mission.radius())
        if mission.current >= mission.count:
            self.then = mission.then
            return not (is_there and route.is_settled())
        if not has_place or (is_there and route.course.is_facing) or mission.waited > 0.0:
            mission.waited += dt
            if mission.waited > wait and (command not in (item.LAND, item.TAKE_OFF) or route.is_settled()):
                self.then = mission.advance()
                route.waits = self.then == GO_TO
                return self.then not in (RETURN, LAND)
        return True
