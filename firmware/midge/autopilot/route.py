"""What the automatic modes share: home, a goal, and the ways of leaving the ground and of flying to that goal."""

from midge.autopilot.course import Course
from midge.autopilot.mission import ARRIVED
from midge.autopilot.trajectory import Trajectory
from midge.autopilot.vertical import CLIMBED, Vertical
from midge.control.tuning import Tuning
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import State

_LOWEST_TAKE_OFF = 0.5  # m
_USUAL_TAKE_OFF = 1.5  # m, if no height is given


class Route:
    home: Vector3  # m, world axes: where the craft was armed
    goal: Vector3  # m from home
    waits: bool  # on the ground or at the goal, until a mode is entered or a goal is given
    is_launching: bool  # climbing straight up from the ground, before the mode proper
    is_stranded: bool  # a return has made no progress
    course: Course
    vertical: Vertical
    trajectory: Trajectory
    tuning: Tuning

    def __init__(self, trajectory: Trajectory, tuning: Tuning) -> None:
        self.home = self.goal = ZERO
        self.waits = self.is_launching = self.is_stranded = False
        self.course, self.vertical = Course(trajectory, tuning), Vertical(trajectory, tuning)
        self.trajectory, self.tuning = trajectory, tuning

    @property
    def place(self) -> Vector3:
        """m from home: where the craft is being held now."""
        return self.trajectory.setpoint.position - self.home

    @property
    def here(self) -> Vector3:
        """m from home: a goal that keeps the craft where it is, or from the ground, lifts it to the usual height."""
        place = self.place
        if self.trajectory.ground.landed or self.is_launching:
            return Vector3(place.x, place.y, max(_USUAL_TAKE_OFF, place.z, self.tuning.min_height))
        return place

    def is_too_low(self, height: float) -> bool:
        """A craft that is below the floor may stay as low as it is."""
        return height < self.tuning.min_height and height < self.here.z

    def begin(self, takes_off: bool) -> None:
        """For a new mode. A climb from the ground goes on in one that takes off."""
        self.is_launching = takes_off and (self.trajectory.ground.landed or self.is_launching)
        self.goal, self.waits = self.here, False
        self.course.reset()

    def launch(self, state: State) -> bool:
        """To the goal's height."""
        return self.launch_to(max(_LOWEST_TAKE_OFF, self.goal.z), state)

    def launch_to(self, goal: float, state: State) -> bool:
        """For one period, towards that height above home. False if the craft cannot leave the ground."""
        height = state.position.z - self.home.z
        if not self.vertical.take_off(state, height, goal - height):
            return False
        if goal - height < CLIMBED and not self.trajectory.ground.landed:
            self.is_launching = False
        return True

    def fly_to_goal(self, state: State, radius: float = ARRIVED) -> bool:
        """For one period. Gives whether the craft is there. One that is on the ground stays there."""
        if self.trajectory.ground.landed:
            self.vertical.pause()
            self.trajectory.idle(state)
            return True
        self.course.fly(self.home + self.goal, self.home, state)
        return (self.course.aim - state.position).squared_norm() < radius * radius

    def is_settled(self) -> bool:
        """A corner may be cut, but a landing starts right above its place."""
        is_above = (self.course.aim - self.trajectory.setpoint.position).squared_norm() < CLIMBED**2
        return self.trajectory.ground.landed or (is_above and self.course.is_facing)
