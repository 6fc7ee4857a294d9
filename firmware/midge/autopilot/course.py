"""How the craft is to fly to its goal: how fast, facing which way, and with what motion added."""

from math import atan2, inf, isnan, nan, sqrt

from midge.autopilot.trajectory import Trajectory
from midge.control.limits import level, level_within
from midge.control.setpoint import POSITION_PERIOD
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.numerics.spatial import ZERO, Vector3, wrap_angle
from midge.signals import HEIGHT, State

_TIMEOUT = 2.0  # s for which a velocity or a yaw rate holds, unless it is given again
_SLOWEST = 0.01  # m/s; the RP2040 would divide by the tiniest floats as by zero
_FACING = 0.1  # rad from a heading
_TURN_GAIN = 1.2  # 1/s
_TURNING = 1.0  # rad/s at most
_NEAR = 2.0  # m from a goal, within which the craft no longer turns to face it, and may come down to it

# Near the ground.
_CLEARANCE = 0.4  # m, by a ranger
_LOWEST_CROSSING = 1.5  # m above home, with no ranger
_DRIFT = 1.0  # m by which the altitude may then be wrong
_FLOW_RATE = 4.0  # m/s for each m of clearance: a faster floor would outrun a flow camera
_FLARE = 1.0  # m/s of descent, beyond the landing speed, for each m of clearance
_CRAWL = 1.0  # m/s, which is always allowed


class Course:
    speed: float  # m/s over the ground, at most
    heading: float  # rad, anticlockwise from east; NaN to face the goal
    lands: bool  # at the goal
    aim: Vector3  # m, world axes: the last goal, kept clear of the ground

    _velocity: Vector3  # m/s, world axes
    _yaw_rate: float  # rad/s; NaN if none was asked for
    _holds_place: bool  # the goal's east and north count
    _holds_height: bool
    _age: float  # s

    def __init__(self, trajectory: Trajectory, tuning: Tuning) -> None:
        self._trajectory, self._tuning, self.aim = trajectory, tuning, ZERO
        self.reset()

    @property
    def is_facing(self) -> bool:
        return isnan(self.heading) or abs(wrap_angle(self.heading - self._trajectory.setpoint.heading)) < _FACING

    def reset(self) -> None:
        self.speed, self.heading, self.lands = inf, nan, False
        self.steer(ZERO, nan, True, True)

    def steer(self, velocity: Vector3, yaw_rate: float, holds_place: bool, holds_height: bool) -> None:
        self._velocity, self._yaw_rate, self._age = velocity, yaw_rate, 0.0
        self._holds_place, self._holds_height = holds_place, holds_height

    def fly(self, goal: Vector3, home: Vector3, state: State) -> None:
        """For one period. Both places are in m, world axes."""
        trajectory, here = self._trajectory, self._trajectory.setpoint.position
        self._age += POSITION_PERIOD
        if self._age > _TIMEOUT:
            self._velocity, self._yaw_rate = ZERO, self._yaw_rate * 0.0
        place = goal if self._holds_place else here
        way = level(place - here)
        is_far = way.squared_norm() > _NEAR**2
        lowest, clearance = self._above_ground(home, is_far, state)
        self.aim = Vector3(place.x, place.y, max(goal.z if self._holds_height else here.z, lowest))
        velocity = trajectory.velocity_towards(self.aim)
        velocity = velocity * (1.0 / max(level(velocity).norm() / max(self.speed, _SLOWEST), 1.0)) + self._velocity
        if self._velocity.z < 0.0:  # no faster than allows a stop at the floor
            room = max(here.z - home.z - self._tuning.min_height, 0.0)
            descent = min(room, sqrt(self._tuning.max_acceleration * room), -velocity.z)
            velocity = Vector3(velocity.x, velocity.y, -descent)
        yaw_rate = 0.0 if isnan(self._yaw_rate) else self._yaw_rate
        heading = self.heading
        if isnan(heading) and isnan(self._yaw_rate) and is_far:
            heading = atan2(way.y, way.x)
        if not isnan(heading):
            yaw_rate += within(_TURN_GAIN * wrap_angle(heading - trajectory.setpoint.heading), _TURNING)
        climb = max(velocity.z, -self._tuning.landing_speed - max(clearance - _CLEARANCE, 0.0) * _FLARE)
        velocity = level_within(Vector3(velocity.x, velocity.y, climb), max(_FLOW_RATE * clearance, _CRAWL))
        trajectory.fly(velocity, yaw_rate, state)

    def _above_ground(self, home: Vector3, is_far: bool, state: State) -> tuple[float, float]:
        """The lowest altitude to fly at, and the m that are surely clear below the craft."""
        floor = self._tuning.min_height
        if state.known & HEIGHT:
            return state.position.z - state.height + min(_CLEARANCE, floor), state.height
        if floor <= 0.0:  # the ground may be far below home
            return -inf, inf
        height = self._trajectory.setpoint.position.z - home.z
        return (home.z + _LOWEST_CROSSING if is_far else -inf), height - _DRIFT
