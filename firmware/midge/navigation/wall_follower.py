"""Follows the walls of a room and finds its windows: six states, one method each, at 10 Hz."""

from math import cos, inf, pi

from midge.navigation.lookout import Lookout
from midge.navigation.readings import LARGEST_RADIUS, USUAL_RADIUS, RangeReadings
from midge.navigation.wall import Wall
from midge.numerics._scalar import counted
from midge.numerics.spatial import Vector2, Vector3, wrap_angle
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

# In m, for a craft of the usual radius. Thresholds lie between whole millimetres, where no ranger reports, so that
# 32 and 64 bits decide alike.
_STOP_RANGE = 0.6004  # something this near ahead ends a leg
_SECOND_LOOK_RANGE = 0.5004  # stop and look for what was seen only from afar
_WALL_DISTANCE = 0.55  # held while following
_WALL_FOUND = 0.6804
_WALL_LOST = 0.7204
_MOST_DRIFT = 0.2
_TOO_CLOSE = 0.45  # back away from anything nearer
_FURTHER = 0.4904  # flown past the end of a wall; the craft coasts the rest of 0.5 m
_DOORWAY = 0.8004  # an opening this wide is worth lining up with
_JAMB_RANGE = 0.8004  # the side of a door may be this far ahead, and would stop the craft on its way in
_LONGEST_SIDESTEP = 0.3
_LINED_UP = 0.0304
_WORTH_CHECKING = 0.1004  # an opening cut short by a corner is still checked if it is this long
_WINDOW_RANGE = 1.0004  # the farthest echo that is taken for the followed wall's glass
_SEEN_THROUGH = 0.1504  # the laser must reach this far past the echo

# In rad.
_QUARTER_TURN = pi / 2.0
_GLANCE = 0.8  # to either side of a lane
_SURVEY = 1.8  # likewise, when it is not known where the walls are
_MOST_TURNED = 13.0  # two laps and a little
_ROUND_A_PILLAR = -2.0 * pi  # back on the first heading, after a lap the wrong way
_FIRST_WALL_DOUBT = 0.3
_CORNER_DOUBT = 0.08

_DISTANCE_GAIN = 1.2  # 1/s
_CREEP = 0.06  # m/s at the end of a leg
_FASTEST_SIDESTEP = 0.2  # m/s
_MOST_BLIND_CORNERS = const(2)
_MOST_MISSED = const(2)  # steps flown on without readings


class WallFollower:
    """Commands a craft that has its own flight controller, from three lasers and a sonar."""

    velocity: Vector3  # m/s commanded, in body axes: forward, left, up
    yaw_rate: float  # rad/s commanded, anticlockwise
    state: int
    at_window: bool  # from finding glass until the wall returns or turns
    windows_found: int  # a window counts once each time it is passed
    rejected: int  # steps so far whose readings could not be used
    lookout: Lookout

    _speed: float  # m/s
    _surveying: bool  # whether this turn is still looking for the wall to turn from
    _to_go: float  # m left of FOLLOW_FURTHER
    _unchecked: float  # m flown since the wall was last seen or checked
    _sidestep: float  # m to the left that this check moves, to face the middle of an opening
    _first_heading: float  # rad
    _turned: float  # rad away from the wall from `_first_heading`; whole laps past the first are dropped
    _blind_corners: int  # in a row, turned while the wall's direction was in doubt
    _missed: int  # steps in a row

    def __init__(self, speed: float = 0.5, side: int = LEFT, radius: float = USUAL_RADIUS) -> None:
        """Cruise at `speed`, in m/s, with the wall on that `side`. `radius` is the craft's, in m."""
        if not 0.0 < radius <= LARGEST_RADIUS:
            raise ValueError(f"radius must be above 0 and at most 1 m, not {radius}")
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
        self.lookout = Lookout()
        self._started = self._surveying = self._sidestepped = False
        self._to_go = self._unchecked = self._sidestep = self._first_heading = self._turned = 0.0
        self._blind_corners = self._missed = 0
        self._excess = 0.0  # m of the craft's radius over the usual
        self.fit(radius - USUAL_RADIUS)

    def fit(self, excess: float) -> None:
        """To a craft whose radius is that many m over the usual."""
        self._excess = excess
        self.lookout.fit(excess)

    @property
    def is_enclosed(self) -> bool:
        """Its turns are those of a lap inside a room, and not of one round a pillar."""
        return self._turned > pi

    @property
    def may_be_askew(self) -> bool:
        """It has yet to learn which way the wall runs."""
        return self._wall.course_is_doubtful()

    @property
    def looks_for_glass(self) -> bool:
        """Its next decision rests on what the sonar hears in this sweep."""
        return self.state == FOLLOW_CHECK or self._surveying

    @tick
    def step(self, readings: RangeReadings) -> bool:
        """Set `velocity` and `yaw_rate` for the next `PERIOD`. Return whether the readings could be used."""
        if _motion_is_usable(readings):
            self.reckon(readings)
        if not (_motion_is_usable(readings) and _ranges_are_usable(readings)):
            self._miss()
            return False
        self._missed = 0
        self.lookout.observe(readings)
        self.decide(readings)
        self.velocity = self.velocity + _keep_off(readings, _TOO_CLOSE + self._excess)
        self.yaw_rate = self.lookout.yaw_rate(readings.heading)
        return True

    def restart(self) -> None:
        """Begin again from `IDLE`, as after the craft has been flown elsewhere."""
        self.state = IDLE
        self.at_window = self._started = self._surveying = False

    def reckon(self, readings: RangeReadings) -> None:
        """The first part of a step: follow the craft's motion over one `PERIOD`."""
        moved = readings.velocity * PERIOD
        along = self.lookout.move(readings.heading, moved.x, moved.y)
        self._to_go -= along
        self._unchecked += along
        self._wall.move(readings.heading, moved.x, moved.y)

    def decide(self, readings: RangeReadings) -> None:
        """The last part, once `lookout` has seen the ranges: run the present state, which sets `velocity`."""
        self.velocity = Vector3(0.0, 0.0, 0.0)
        if self.state == IDLE:
            self._idle(readings)
        elif self.lookout.sweeping:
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

    def _idle(self, readings: RangeReadings) -> None:
        """Look to both sides, then set off the way the craft was pointing."""
        if not self._started:
            self._started = True
            self._first_heading = readings.heading
            self.lookout.look(readings.heading, _SURVEY, 2)
        elif not self.lookout.sweeping:
            self.state = MOVE_FORWARD

    def _move_forward(self, readings: RangeReadings) -> None:
        """Fly straight until something is in the way, then look for the nearest wall."""
        if self._blocked():
            self._turned = 0.0
            self._survey()
        else:
            self._fly(readings, self._speed, 0.0)

    def _follow_forward(self, readings: RangeReadings) -> None:
        """Hold the wall's distance and direction."""
        beside = self._range_to_wall(readings)
        if self._blocked():
            self._turn_corner()
        elif beside > _WALL_LOST + self._allowance():
            self._to_go = _FURTHER + self._excess
            self.state = FOLLOW_FURTHER
            self._follow_further(readings)
        else:
            self.at_window = False
            self._unchecked = 0.0
            self._wall.measure(beside * cos(readings.heading - self._wall.course))
            self.lookout.direction = self._wall.course
            middle = (readings.left + readings.right) / 2.0  # of a passage too narrow for the usual distance
            self._fly(readings, self._speed, self._wall.distance - min(_WALL_DISTANCE + self._excess, middle))

    def _follow_further(self, readings: RangeReadings) -> None:
        """The wall fell away: go on a little, in case it returns."""
        if self._to_go < 0.0 or (self._blocked() and self._unchecked > _WORTH_CHECKING):
            self.lookout.look(self._wall.course + self._wall.side * _QUARTER_TURN, self._wall.side * _GLANCE, 1)
            self._sidestep = 0.0
            self._sidestepped = False
            self.state = FOLLOW_CHECK
        elif self._blocked():
            self._turn_corner()
        else:
            if self._range_to_wall(readings) < _WALL_FOUND + self._allowance():
                self.state = FOLLOW_FORWARD
            self._fly(readings, _approach_speed(self._to_go), 0.0)

    def _follow_check(self, readings: RangeReadings) -> None:
        """Face where the wall should be. It is glass, or an opening, or a gap too narrow to enter."""
        lookout, excess = self.lookout, self._excess
        glass = readings.sonar < _WINDOW_RANGE + excess and lookout.laser_in_cone > readings.sonar + _SEEN_THROUGH
        is_doorway = lookout.space_left + lookout.space_right > _DOORWAY + 2.0 * excess
        if is_doorway and self._run() < _JAMB_RANGE and not self._sidestepped:
            self._line_up_with_opening()
            return
        if glass and not self.at_window:
            self.windows_found = counted(self.windows_found)
        self.at_window = glass
        self._unchecked = -abs(self._sidestep)
        if glass and readings.sonar < _WALL_LOST + self._allowance():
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
            bearing = wrap_angle(self.lookout.nearest_direction - self.lookout.direction)
            self._expect_wall(self.lookout.direction, _QUARTER_TURN - self._wall.side * bearing, _FIRST_WALL_DOUBT)
            self.lookout.look(self._wall.course, _QUARTER_TURN, 2)
        else:
            self.state = FOLLOW_FORWARD

    def _survey(self) -> None:
        self._surveying = True
        self._blind_corners = 0
        self.lookout.look(self.lookout.direction, _SURVEY, 2)
        self.state = FOLLOW_TURN

    def _turn_corner(self) -> None:
        """A quarter turn; but corner after corner with no wall held means that the craft is askew to the walls."""
        self.at_window = False
        self._blind_corners = self._blind_corners + 1 if self._wall.course_is_doubtful() else 0
        if self._blind_corners > _MOST_BLIND_CORNERS:
            self._survey()
        else:
            self._expect_wall(self._wall.course, _QUARTER_TURN, _CORNER_DOUBT)
            self._turn_to_wall_course()

    def _turn_to_wall_course(self) -> None:
        self.lookout.look(self._wall.course, -self._wall.side * _GLANCE, 1)
        self.state = FOLLOW_TURN

    def _line_up_with_opening(self) -> None:
        lookout = self.lookout
        if self._sidestep == 0.0:
            self._sidestep = _clamp((lookout.space_left - lookout.space_right) / 2.0, _LONGEST_SIDESTEP)
        remaining = self._sidestep - lookout.aside
        if abs(remaining) > _LINED_UP:
            self.velocity = Vector3(0.0, _clamp(_DISTANCE_GAIN * remaining, _FASTEST_SIDESTEP), 0.0)
        else:
            self._sidestepped = True
            lookout.look(lookout.direction, _GLANCE, 2)

    def _enter_opening(self) -> None:
        """Go round the wall's end, unless the turns add up to a lap of a pillar: the Pledge rule, a lap late."""
        self._expect_wall(self._wall.course, -_QUARTER_TURN, _CORNER_DOUBT)
        if self._turned < _ROUND_A_PILLAR and self._run() > _WINDOW_RANGE:
            self.at_window = False
            self.lookout.look(self._first_heading, _GLANCE, 2)
            self.state = MOVE_FORWARD
        else:
            self._unchecked = -(_WALL_DISTANCE + self._excess)  # the wall's end is still that far ahead
            self._to_go = _WALL_DISTANCE + _FURTHER + 2.0 * self._excess
            self.state = FOLLOW_FURTHER

    def _expect_wall(self, course: float, away: float, doubt: float) -> None:
        """The next wall runs `away` rad from `course`, counted away from the wall's side."""
        self._turned += wrap_angle(self._wall.side * (self._first_heading - course) - self._turned) + away
        if self._turned > _MOST_TURNED:
            self._turned -= 2.0 * pi
        self._wall.expect(course - self._wall.side * away, doubt)
        self._unchecked = 0.0

    def _fly(self, readings: RangeReadings, speed: float, off_wall: float) -> None:
        """Move along the lane, and sideways to close `off_wall`, in m."""
        to_second_look = self.lookout.doubtful_run - self._excess - _SECOND_LOOK_RANGE
        if to_second_look < 0.0 or self.lookout.has_strayed():
            self.lookout.look(self.lookout.direction, _GLANCE, 2)
            return
        run = min(self._run() - _STOP_RANGE, to_second_look)
        along = min(speed, self._speed, _approach_speed(run))
        aside = _clamp(_DISTANCE_GAIN * self.lookout.limit_sidestep(self._wall.side * off_wall), _FASTEST_SIDESTEP)
        velocity = Vector2(along, aside).rotated(self.lookout.direction - readings.heading)
        self.velocity = Vector3(velocity.x, velocity.y, 0.0)

    def _miss(self) -> None:
        """Fly on through a dropout, but hover if it lasts."""
        self.rejected = counted(self.rejected)
        if self._missed < _MOST_MISSED:
            self._missed += 1
        else:
            self.velocity = Vector3(0.0, 0.0, 0.0)
            self.yaw_rate = 0.0

    def _blocked(self) -> bool:
        return self._run() < _STOP_RANGE

    def _run(self) -> float:
        """The m that are free ahead, as a craft of the usual radius would have them."""
        return self.lookout.free_run - self._excess

    def _allowance(self) -> float:
        """The m that a wall may be farther without having fallen away: for the craft's size, and for its straying."""
        strayed = self._wall.distance - _WALL_DISTANCE if self._wall.located else inf
        return min(max(strayed, self._excess), self._excess + _MOST_DRIFT)

    def _range_to_wall(self, readings: RangeReadings) -> float:
        return readings.left if self._wall.side > 0.0 else readings.right


def _clamp(number: float, limit: float) -> float:
    return min(max(number, -limit), limit)


def _approach_speed(distance: float) -> float:
    return _CREEP + _DISTANCE_GAIN * distance


def _keep_off(readings: RangeReadings, too_close: float) -> Vector3:
    """A velocity away from whatever is nearer than that, in m."""
    ahead = max(too_close - min(readings.front, readings.sonar), 0.0)
    aside = max(too_close - readings.right, 0.0) - max(too_close - readings.left, 0.0)
    return Vector3(-ahead, aside, 0.0) * _DISTANCE_GAIN


def _ranges_are_usable(readings: RangeReadings) -> bool:
    return readings.front > 0.0 and readings.left > 0.0 and readings.right > 0.0 and readings.sonar > 0.0


def _motion_is_usable(readings: RangeReadings) -> bool:
    """False for NaN, and for what no indoor craft reports."""
    return abs(readings.heading) < 1e4 and abs(readings.velocity.x) < 10.0 and abs(readings.velocity.y) < 10.0
