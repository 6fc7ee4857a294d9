"""Follows the walls of a room and finds its windows: six states, one method each, at 10 Hz."""

from math import cos, pi, sin

from midge.navigation._lookout import Lookout, wrap
from midge.navigation._wall import Wall
from midge.navigation.readings import RangeReadings
from midge.numerics.spatial import Vector3
from midge.subset import const, tick

IDLE = const(0)
MOVE_FORWARD = const(1)
FOLLOW_FORWARD = const(2)
FOLLOW_FURTHER = const(3)
FOLLOW_CHECK = const(4)
FOLLOW_TURN = const(5)

LEFT = const(1)
RIGHT = const(-1)

PERIOD = 0.1  # s between steps

# In m. Thresholds lie between whole millimetres, where no ranger reports, so that 32 and 64 bits decide alike.
_STOP_RANGE = 0.6004  # something this near ahead ends a leg
_SECOND_LOOK_RANGE = 0.5004  # stop and look for what was seen only from afar
_WALL_DISTANCE = 0.55  # held while following
_WALL_FOUND = 0.6804
_WALL_LOST = 0.7204
_TOO_CLOSE = 0.45  # back away from anything nearer
_FURTHER = 0.4904  # flown past the end of a wall; the craft coasts the rest of 0.5 m
_WORTH_CHECKING = 0.3004  # an opening cut short by a corner is still checked if it is this long
_WINDOW_RANGE = 1.0004  # the farthest echo that is taken for the followed wall's glass
_SEEN_THROUGH = 0.1504  # the laser must reach this far past the echo

# In rad.
_QUARTER_TURN = pi / 2.0
_GLANCE = 0.8  # to either side of a lane
_SURVEY = 1.8  # likewise, when it is not known where the walls are
_FIRST_WALL_DOUBT = 0.25
_CORNER_DOUBT = 0.08

_DISTANCE_GAIN = 1.2  # 1/s
_CREEP = 0.06  # m/s at the end of a leg
_FASTEST_SIDESTEP = 0.2  # m/s
_ISLAND_TURNS = const(-4)  # quarter turns: a full circle towards the wall goes round a pillar, not a room
_MOST_MISSED = const(2)  # steps flown on without readings
_MOST_COUNTED = const(0x3FFFFFFF)


class WallFollower:
    """Commands a craft that has its own flight controller, from three lasers and a sonar."""

    velocity: Vector3  # m/s commanded, in body axes: forward, left, up
    yaw_rate: float  # rad/s commanded, anticlockwise
    state: int
    at_window: bool  # from finding glass until the wall returns or turns
    windows_found: int  # a window counts once each time it is passed
    rejected: int  # steps so far whose readings could not be used

    _speed: float
    _wall: Wall
    _lookout: Lookout
    _started: bool
    _surveying: bool  # whether this turn is still looking for the wall to turn from
    _to_go: float  # m left of FOLLOW_FURTHER
    _gone: float  # m of it flown
    _turns: int  # quarter turns away from the wall, less those towards it; at most 1
    _missed: int  # steps in a row

    def __init__(self, speed: float = 0.5, side: int = LEFT) -> None:
        """Cruise at `speed`, in m/s, with the wall on that `side`."""
        if not 0.1 <= speed <= 0.8:
            raise ValueError(f"speed must be from 0.1 to 0.8 m/s, not {speed}")
        if side not in (LEFT, RIGHT):
            raise ValueError(f"side must be LEFT or RIGHT, not {side}")
        self.velocity = Vector3(0.0, 0.0, 0.0)
        self.yaw_rate = 0.0
        self.state = IDLE
        self.at_window = False
        self.windows_found = self.rejected = 0
        self._speed = float(speed)
        self._wall = Wall(float(side))
        self._lookout = Lookout()
        self._started = self._surveying = False
        self._to_go = self._gone = 0.0
        self._turns = self._missed = 0

    @tick
    def step(self, readings: RangeReadings) -> bool:
        """Set `velocity` and `yaw_rate` for the next `PERIOD`. Return whether the readings could be used."""
        if _motion_is_usable(readings):
            self._reckon(readings)
        if not (_motion_is_usable(readings) and _ranges_are_usable(readings)):
            self._miss()
            return False
        self._missed = 0
        self._lookout.observe(readings)

        self.velocity = Vector3(0.0, 0.0, 0.0)
        if self.state == IDLE:
            self._idle(readings)
        elif self._lookout.sweeping:
            pass  # every state waits until its lane has been looked over
        elif self.state == MOVE_FORWARD:
            self._move_forward(readings)
        elif self.state == FOLLOW_FORWARD:
            self._follow_forward(readings)
        elif self.state == FOLLOW_FURTHER:
            self._follow_further(readings)
        elif self.state == FOLLOW_CHECK:
            self._follow_check(readings)
        else:
            self._follow_turn()
        self.velocity = self.velocity + _keep_off(readings)
        self.yaw_rate = self._lookout.yaw_rate(readings.heading)
        return True

    def _idle(self, readings: RangeReadings) -> None:
        """Look to both sides, then set off the way the craft was pointing."""
        if not self._started:
            self._started = True
            self._lookout.look(readings.heading, _SURVEY, 2)
        elif not self._lookout.sweeping:
            self.state = MOVE_FORWARD

    def _move_forward(self, readings: RangeReadings) -> None:
        """Fly straight until something is in the way."""
        if self._blocked():
            self._surveying = True
            self._lookout.look(self._lookout.direction, _SURVEY, 2)
            self.state = FOLLOW_TURN
        else:
            self._fly(readings, self._speed, 0.0)

    def _follow_forward(self, readings: RangeReadings) -> None:
        """Hold the wall's distance and direction."""
        beside = self._range_to_wall(readings)
        if self._blocked():
            self._turn_corner()
        elif beside > _WALL_LOST:
            self._go_further(_FURTHER)
            self._follow_further(readings)
        else:
            self.at_window = False
            self._wall.measure(beside * cos(readings.heading - self._wall.course))
            self._lookout.direction = self._wall.course
            middle = (readings.left + readings.right) / 2.0  # of a passage too narrow for the usual distance
            self._fly(readings, self._speed, self._wall.distance - min(_WALL_DISTANCE, middle))

    def _follow_further(self, readings: RangeReadings) -> None:
        """The wall fell away: go on a little, in case it returns."""
        if self._to_go < 0.0 or (self._blocked() and self._gone > _WORTH_CHECKING):
            self._lookout.look(self._wall.course + self._wall.side * _QUARTER_TURN, self._wall.side * _GLANCE, 1)
            self.state = FOLLOW_CHECK
        elif self._blocked():
            self._turn_corner()
        else:
            if self._range_to_wall(readings) < _WALL_FOUND:
                self.state = FOLLOW_FORWARD
            from_glass = self._wall.distance - _WALL_DISTANCE if self.at_window else 0.0
            self._fly(readings, _approach_speed(self._to_go), from_glass)

    def _follow_check(self, readings: RangeReadings) -> None:
        """Face where the wall should be. It is glass, or an opening, or a gap too narrow to enter."""
        glass = readings.sonar < _WINDOW_RANGE and self._lookout.laser_in_cone > readings.sonar + _SEEN_THROUGH
        if glass and not self.at_window:
            self.windows_found = min(self.windows_found + 1, _MOST_COUNTED)
        self.at_window = glass
        if glass and readings.sonar < _WALL_LOST:
            self._wall.measure(readings.sonar)
            self._turn_to_wall_course()
        elif self._blocked():
            self._turn_to_wall_course()
        else:
            self._enter_opening()

    def _follow_turn(self) -> None:
        """Turn away from what is ahead, until it is the wall at the side."""
        if self._surveying:
            self._surveying = False
            self._turns = 1
            self._wall.expect(self._lookout.nearest_direction - self._wall.side * _QUARTER_TURN, _FIRST_WALL_DOUBT)
            self._lookout.look(self._wall.course, _GLANCE, 2)
        else:
            self.state = FOLLOW_FORWARD

    def _go_further(self, distance: float) -> None:
        self._to_go = distance
        self._gone = 0.0
        self.state = FOLLOW_FURTHER

    def _turn_corner(self) -> None:
        self.at_window = False
        self._turns = min(self._turns + 1, 1)
        self._wall.expect(self._wall.course - self._wall.side * _QUARTER_TURN, _CORNER_DOUBT)
        self._turn_to_wall_course()

    def _turn_to_wall_course(self) -> None:
        self._lookout.look(self._wall.course, -self._wall.side * _GLANCE, 1)
        self.state = FOLLOW_TURN

    def _enter_opening(self) -> None:
        self._turns -= 1
        self._wall.expect(self._lookout.direction, _CORNER_DOUBT)
        if self._turns <= _ISLAND_TURNS:
            self.state = MOVE_FORWARD
        else:
            self._go_further(_WALL_DISTANCE + _FURTHER)  # the wall's end is still one wall distance ahead

    def _fly(self, readings: RangeReadings, speed: float, off_wall: float) -> None:
        """Move along the lane, and sideways to close `off_wall`, in m."""
        if self._lookout.doubtful_run < _SECOND_LOOK_RANGE:
            self._lookout.look(self._lookout.direction, _GLANCE, 2)
            return
        run = min(self._lookout.free_run - _STOP_RANGE, self._lookout.doubtful_run - _SECOND_LOOK_RANGE)
        along = min(speed, self._speed, _approach_speed(run))
        aside = self._wall.side * min(max(_DISTANCE_GAIN * off_wall, -_FASTEST_SIDESTEP), _FASTEST_SIDESTEP)
        bearing = wrap(self._lookout.direction - readings.heading)
        cosine, sine = cos(bearing), sin(bearing)
        self.velocity = Vector3(along * cosine - aside * sine, along * sine + aside * cosine, 0.0)

    def _reckon(self, readings: RangeReadings) -> None:
        moved = readings.velocity * PERIOD
        bearing = self._lookout.direction - readings.heading
        along = moved.x * cos(bearing) + moved.y * sin(bearing)
        self._lookout.advance(along)
        self._to_go -= along
        self._gone += along
        self._wall.move(readings.heading, moved.x, moved.y)

    def _miss(self) -> None:
        """Fly on through a dropout, but hover if it lasts."""
        self.rejected = min(self.rejected + 1, _MOST_COUNTED)
        if self._missed < _MOST_MISSED:
            self._missed += 1
        else:
            self.velocity = Vector3(0.0, 0.0, 0.0)
            self.yaw_rate = 0.0

    def _blocked(self) -> bool:
        return self._lookout.free_run < _STOP_RANGE

    def _range_to_wall(self, readings: RangeReadings) -> float:
        return readings.left if self._wall.side > 0.0 else readings.right


def _approach_speed(distance: float) -> float:
    return _CREEP + _DISTANCE_GAIN * distance


def _keep_off(readings: RangeReadings) -> Vector3:
    """A velocity away from whatever is too close."""
    ahead = _intrusion(min(readings.front, readings.sonar))
    return Vector3(-ahead, _intrusion(readings.right) - _intrusion(readings.left), 0.0) * _DISTANCE_GAIN


def _intrusion(distance: float) -> float:
    return max(_TOO_CLOSE - distance, 0.0)


def _ranges_are_usable(readings: RangeReadings) -> bool:
    return readings.front > 0.0 and readings.left > 0.0 and readings.right > 0.0 and readings.sonar > 0.0


def _motion_is_usable(readings: RangeReadings) -> bool:
    """False for NaN, and for what no indoor craft reports."""
    return abs(readings.heading) < 1e4 and abs(readings.velocity.x) < 10.0 and abs(readings.velocity.y) < 10.0
