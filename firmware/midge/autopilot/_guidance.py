"""Turns the flight mode into a setpoint, with one method for each of the automatic modes."""

from midge.autopilot import _item as item
from midge.autopilot._course import Course
from midge.autopilot._ground import GroundDetector
from midge.autopilot._hover import HoverEstimator
from midge.autopilot._piloting import Piloting
from midge.autopilot._trajectory import Trajectory
from midge.autopilot._vertical import CLIMBED, Vertical
from midge.autopilot.mission import ARRIVED, Mission, is_reachable
from midge.autopilot.modes import (
    ALTITUDE_HOLD,
    EXPLORE,
    GO_TO,
    LAND,
    POSITION_HOLD,
    RETURN,
    STABILIZE,
    TAKE_OFF,
    WAYPOINTS,
)
from midge.control._limits import level, up
from midge.control.airframe import Airframe
from midge.control.setpoint import POSITION_PERIOD, Setpoint
from midge.control.tuning import Tuning
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import ALTITUDE, POSITION, State

_LOWEST_TAKE_OFF = 0.5  # m
_USUAL_TAKE_OFF = 1.5  # m, if no height is given


class Guidance:
    mode: int
    home: Vector3  # m, world axes: where the craft was armed
    goal: Vector3  # m from home: where an automatic mode is taking it
    course: Course
    waits: bool  # on the ground or at the goal, until a mode is entered or a goal is given
    setpoint: Setpoint
    ground: GroundDetector
    piloting: Piloting
    mission: Mission
    explorer: "Explorer | None"

    _launching: bool  # climbing straight up from the ground, before the mode proper
    _wants_down: bool
    _trajectory: Trajectory
    _vertical: Vertical
    _tuning: Tuning

    def __init__(self, airframe: Airframe, hover: HoverEstimator, tuning: Tuning, explorer: "Explorer | None") -> None:
        self.mode = STABILIZE
        self.home = self.goal = ZERO
        self._trajectory = trajectory = Trajectory(airframe, hover, tuning)
        self.setpoint, self.ground = trajectory.setpoint, trajectory.ground
        self.piloting, self._vertical = Piloting(airframe, trajectory, tuning), Vertical(trajectory, tuning)
        self.course, self.mission = Course(trajectory, tuning), Mission()
        self.explorer = explorer
        self.waits = self._launching = self._wants_down = False
        self._tuning = self.mission._tuning = tuning

    @property
    def is_taking_off(self) -> bool:
        return self._launching and (self._vertical.time > 0.0 or self.mission._waited > 0.0)

    @property
    def place(self) -> Vector3:
        """m from home: where the craft is being held now."""
        return self.setpoint.position - self.home

    @property
    def here(self) -> Vector3:
        """m from home: a goal that keeps the craft where it is, or from the ground, lifts it to the usual height."""
        place = self.place
        if self.ground.landed or self._launching:
            return Vector3(place.x, place.y, max(_USUAL_TAKE_OFF, place.z, self._tuning.min_height))
        return place

    def is_too_low(self, height: float) -> bool:
        """A craft that is below the floor may stay as low as it is."""
        return height < self._tuning.min_height and height < self.here.z

    def enter(self, mode: int, state: State) -> None:
        """A climb from the ground goes on in the next mode that has a goal."""
        self.mode = mode
        self.mission._waited = 0.0
        self._launching = (self.ground.landed or (self._launching and mode != EXPLORE)) and TAKE_OFF <= mode <= EXPLORE
        self.goal, self.waits = self.here, self.ground.landed and mode == GO_TO
        self.course.reset()
        if mode == RETURN:
            self.goal = level(self.goal) + up(max(self.goal.z, self._tuning.return_height, self._tuning.min_height))
        if mode == WAYPOINTS and self.mission.current >= self.mission.count:
            self.mission._skip_to(0)
        if mode == EXPLORE and not self._launching and self.explorer is not None:
            self.explorer.start(state)

    def rest(self, state: State) -> None:
        """While disarmed."""
        self._trajectory.rest(state)
        self._vertical.pause()
        self._launching = TAKE_OFF <= self.mode <= EXPLORE
        self.waits = self.waits and self.mode == GO_TO
        self.home = self.mission._home = state.position

    def update(self, state: State, thrust: float) -> None:
        """Take one step of the position loop's period. `thrust` is what the rotors were given, in N."""
        self._trajectory.begin(state, thrust, self._wants_down)
        self._wants_down = False
        if self.mode > POSITION_HOLD:
            self.piloting.centre_throttle()
            is_grounded = self.ground.landed and not self._launching
            if self.mode != LAND and (is_grounded or not can_fly(self.mode, state)):
                self.enter(LAND, state)
        if not (self._launching or self.mode == LAND):
            self._vertical.pause()
        self._follow_mode(state)
        self._trajectory.probe(state, thrust, self._wants_down)

    def _follow_mode(self, state: State) -> None:
        if self.mode <= POSITION_HOLD:
            self._wants_down = self.piloting.follow(self.mode, state)
        elif self.waits:
            self._fly_to_goal(state)
        elif self.mode == WAYPOINTS:
            self._fly_mission(state)
        elif self._launching:
            self._launch(self.goal.z, state)
        elif self.mode == EXPLORE:
            self._explore(state)
        elif self.mode == RETURN:
            self._return(state)
        elif self.mode == LAND:
            self._wants_down = True
            self._vertical.land(state, state.position.z - self.home.z)
        elif self._fly_to_goal(state) and self.course.lands and self._is_settled():
            self.enter(LAND, state)

    def _launch(self, goal: float, state: State) -> None:
        """To that height above home."""
        if self.mode == EXPLORE and self.explorer is not None:
            goal = self.explorer.height
        elif not goal > _LOWEST_TAKE_OFF:
            goal = _LOWEST_TAKE_OFF
        height = state.position.z - self.home.z
        to_climb = goal - height
        if not self._vertical.take_off(state, height, to_climb):
            self.enter(LAND, state)
        elif to_climb < CLIMBED and not self.ground.landed:
            self._launching = False
            if self.mode == EXPLORE and self.explorer is not None:
                self.explorer.start(state)

    def _fly_mission(self, state: State) -> None:
        """An item with no place leaves the craft on its way to the last goal, or on the ground."""
        mission, course = self.mission, self.course
        command = mission._command(mission.current)
        goal, wait = mission.waypoint(mission.current, self.goal)
        floor = self._tuning.min_height
        lowest = max(floor, self.place.z) if command == item.TAKE_OFF else floor
        if not is_reachable(goal):
            self.enter(RETURN, state)
            return
        self.goal, has_place = Vector3(goal.x, goal.y, max(goal.z, lowest)), item.has_place(command)
        if has_place and self._launching:
            self._launch(self.goal.z, state)
            return
        if has_place:
            course.speed, course.heading = mission._pace(), mission._heading()
        is_there = self._fly_to_goal(state, mission._radius())
        if mission.current >= mission.count:
            if is_there and self._is_settled():
                self.enter(mission.then, state)
        elif not has_place or (is_there and course.is_facing) or mission._waited > 0.0:
            mission._waited += POSITION_PERIOD
            if mission._waited > wait and (command not in (item.LAND, item.TAKE_OFF) or self._is_settled()):
                mode = mission._advance()
                self.waits = mode == GO_TO
                if mode >= RETURN:
                    self.enter(mode, state)

    def _explore(self, state: State) -> None:
        explorer = self.explorer
        if explorer is None or explorer.finished:
            self.enter(LAND, state)
        else:
            self._trajectory.fly(explorer.velocity, explorer.yaw_rate, state)

    def _return(self, state: State) -> None:
        """Climb, then cross to above home."""
        if self._fly_to_goal(state):
            if level(self.goal).squared_norm() > 0.0:
                self.goal = up(self.goal.z)
            elif self._is_settled():
                self.enter(LAND, state)

    def _fly_to_goal(self, state: State, radius: float = ARRIVED) -> bool:
        """Returns whether the craft is there. One that is on the ground stays there."""
        if self.ground.landed:
            self._vertical.pause()
            self._trajectory.idle(state)
            return True
        self.course.fly(self.home + self.goal, self.home, state)
        return (self.course.aim - state.position).squared_norm() < radius * radius

    def _is_settled(self) -> bool:
        """A corner may be cut, but a landing starts right above its place."""
        is_above = (self.course.aim - self.setpoint.position).squared_norm() < CLIMBED**2
        return self.ground.landed or (is_above and self.course.is_facing)


def can_fly(mode: int, state: State) -> bool:
    """Whether the estimate has all that the mode needs."""
    needed = 0
    if mode in (ALTITUDE_HOLD, TAKE_OFF):
        needed = ALTITUDE
    elif POSITION_HOLD <= mode < LAND:
        needed = ALTITUDE | POSITION
    return state.known & needed == needed
