"""Turns the flight mode into a setpoint, with one method for each of the automatic modes."""

from math import inf

from midge.autopilot._ground import GroundDetector
from midge.autopilot._piloting import Piloting
from midge.autopilot._trajectory import Trajectory
from midge.autopilot._vertical import CLIMBED, Vertical
from midge.autopilot.mission import Mission, is_reachable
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
from midge.control.controller import POSITION_PERIOD
from midge.control.setpoint import Setpoint
from midge.control.tuning import Tuning
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import ALTITUDE, POSITION, State

_LOWEST_TAKE_OFF = 0.5  # m
_USUAL_TAKE_OFF = 1.5  # m, if no height is given
_ARRIVED = 0.5  # m from a waypoint


class Guidance:
    mode: int
    home: Vector3  # m, world axes: where the craft was armed
    goal: Vector3  # m from home: where an automatic mode is taking it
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

    def __init__(self, airframe: Airframe, tuning: Tuning, explorer: "Explorer | None") -> None:
        self.mode = STABILIZE
        self.home = self.goal = ZERO
        self._trajectory = trajectory = Trajectory(airframe, tuning)
        self.setpoint, self.ground = trajectory.setpoint, trajectory.ground
        self.piloting, self._vertical = Piloting(airframe, trajectory, tuning), Vertical(trajectory, tuning)
        self.mission = Mission()
        self.explorer = explorer
        self._launching = self._wants_down = False
        self._tuning = tuning

    @property
    def is_taking_off(self) -> bool:
        return self._launching and self._vertical.time > 0.0

    def enter(self, mode: int, state: State) -> None:
        self.mode = mode
        self.mission._waited = 0.0
        self._launching = self.ground.landed and TAKE_OFF <= mode <= EXPLORE
        self.goal = self.setpoint.position - self.home
        if self._launching:
            self.goal = level(self.goal) if mode == GO_TO else self.goal + up(_USUAL_TAKE_OFF)
        if mode == RETURN:
            self.goal = level(self.goal) + up(max(self.goal.z, self._tuning.return_height))
        if mode == WAYPOINTS and self.mission.current >= self.mission.count:
            self.mission._skip_to(0)
        if mode == EXPLORE and not self._launching and self.explorer is not None:
            self.explorer.start(state)

    def rest(self, state: State) -> None:
        """While disarmed."""
        self._trajectory.rest(state)
        self._vertical.pause()
        self._launching = TAKE_OFF <= self.mode <= EXPLORE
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
        elif self._launching and self.mode == GO_TO and self.goal.z <= 0.0:  # it waits to be sent somewhere
            self._vertical.pause()
            self._trajectory.idle(state)
        elif self._launching:
            self._launch(state)
        elif self.mode == WAYPOINTS:
            self._fly_mission(state)
        elif self.mode == EXPLORE:
            self._explore(state)
        elif self.mode == RETURN:
            self._return(state)
        elif self.mode == LAND:
            self._wants_down = True
            self._vertical.land(state, state.position.z - self.home.z)
        else:
            self._fly_to_goal(state)

    def _launch(self, state: State) -> None:
        height = state.position.z - self.home.z
        to_climb = self._launch_height() - height
        if not self._vertical.take_off(state, height, to_climb):
            self.enter(LAND, state)
        elif to_climb < CLIMBED and not self.ground.landed:
            self._launching = False
            if self.mode == EXPLORE and self.explorer is not None:
                self.explorer.start(state)

    def _launch_height(self) -> float:
        if self.mode == EXPLORE and self.explorer is not None:
            return self.explorer.height
        goal = self.goal
        if self.mode == WAYPOINTS and self.mission.current < self.mission.count:
            goal = self.mission.waypoint(self.mission.current, goal)[0]
        return goal.z if goal.z > _LOWEST_TAKE_OFF else _LOWEST_TAKE_OFF

    def _fly_mission(self, state: State) -> None:
        mission = self.mission
        if mission.current >= mission.count:
            self.enter(mission.then, state)
            return
        self.goal, wait = mission.waypoint(mission.current, self.goal)
        if not is_reachable(self.goal):
            self.enter(RETURN, state)
        elif self._fly_to_goal(state, mission._speed) or mission._waited > 0.0:
            mission._waited += POSITION_PERIOD
            if mission._waited > wait and self._is_settled(mission._must_settle()):
                mode = mission._advance()
                if mode != WAYPOINTS:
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
            elif self._is_settled(True):
                self.enter(LAND, state)

    def _fly_to_goal(self, state: State, speed: float = inf) -> bool:
        """Returns whether the craft is there."""
        trajectory, goal = self._trajectory, self.home + self.goal
        velocity = trajectory.velocity_towards(goal)
        trajectory.fly(velocity * (1.0 / max(velocity.norm() / speed, 1.0)), trajectory.yaw_rate_towards(goal), state)
        return (goal - state.position).squared_norm() < _ARRIVED**2

    def _is_settled(self, exactly: bool) -> bool:
        """A corner may be cut, but a landing starts right above its place."""
        return not exactly or (self.home + self.goal - self.setpoint.position).squared_norm() < CLIMBED**2


def can_fly(mode: int, state: State) -> bool:
    """Whether the estimate has all that the mode needs."""
    needed = 0
    if mode in (ALTITUDE_HOLD, TAKE_OFF):
        needed = ALTITUDE
    elif POSITION_HOLD <= mode < LAND:
        needed = ALTITUDE | POSITION
    return state.known & needed == needed
