"""A mission's items, in preallocated memory. They are kept as MAVLink gives them, and located when they are flown."""

from math import inf, isnan, nan, radians
from struct import pack_into

from midge.autopilot import item
from midge.autopilot.modes import GO_TO, LAND, RETURN, WAYPOINTS
from midge.control.limits import level
from midge.control.tuning import Tuning
from midge.estimation.origin import Origin
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import NORTH, POSITION, State
from midge.subset import const

FARTHEST = 20_000.0  # m from home along any axis
ARRIVED = 0.5  # m from a goal, unless a waypoint gives a radius

_PACED_AT_ONCE = const(6)  # items
_TIGHTEST = 0.1  # m; a smaller radius might never be met
_AT_HOME = 5.0  # m within which a place is home's
_GROUND_LEVEL = 1.5  # m within which an altitude is home's
_SURVEY_ERROR = 10.0  # m by which a planner's terrain and a GPS may differ on it


class Mission:
    """Waypoints are in metres east, north and up from home, which is where the craft was armed."""

    count: int
    current: int  # the waypoint being flown to; `count` once all have been reached
    then: int  # the mode that follows the last waypoint: LAND, RETURN, GO_TO to hover there, or WAYPOINTS to repeat

    waited: float  # s at the current item
    unreported: int  # the first item that a ground station has not been told was reached
    items: bytearray  # laid out as `item` says
    home: Vector3  # m, world axes

    _speed: float  # m/s, the most that the items before `_paced` allow
    _on_earth: int  # an item that has a latitude and a longitude, or else the first
    _opens_with_home: bool  # whatever the altitude of home turns out to be
    _origin: "Origin | None"
    _state: "State | None"
    _tuning: "Tuning | None"

    def __init__(self, capacity: int = 32) -> None:
        self.count = self.current = self._on_earth = self.unreported = self._paced = 0
        self.then = LAND
        self.items = bytearray(item.SIZE * capacity)
        self._opens_with_home, self.waited, self._speed = False, 0.0, inf
        self.home, self._origin, self._state, self._tuning = ZERO, None, None, None

    def attach(self, origin: Origin, state: State, tuning: Tuning) -> None:
        """To an autopilot's estimate and limits."""
        self._origin, self._state, self._tuning = origin, state, tuning

    def clear(self) -> None:
        self.count = self._on_earth = 0
        self._opens_with_home = False
        self.skip_to(0)

    def add(self, position: Vector3, wait: float = 0.0) -> bool:
        """Append a waypoint, at which to hover for `wait` s.

        False if the list is full, a number is unusable, or the waypoint is below the tuning's `min_height`.
        """
        at, is_usable = item.SIZE * self.count, is_reachable(position) and 0.0 <= wait <= item.LONGEST_WAIT
        if at == len(self.items) or not is_usable or position.z < self.floor():
            return False
        x, y = round(position.x * item.LOCAL_SCALE), round(position.y * item.LOCAL_SCALE)
        pack_into("<4f2ifH2B", self.items, at, wait, 0.0, 0.0, nan, x, y, position.z, item.WAYPOINT, item.LOCAL_ENU, 1)
        self.count += 1
        return True

    def waypoint(self, index: int, here: Vector3 = ZERO) -> tuple[Vector3, float]:
        """Its position, with what it leaves unstated taken from `here`, and its wait. NaN if it cannot be located."""
        items, at, command = self.items, item.SIZE * index, self.command(index)
        wait = self._number(index, 0) if command in (item.WAYPOINT, item.LOITER_TIME, item.DELAY) else 0.0
        if item.has_place(command):
            place = self.place_of(items, at, command, items[at + item.FRAME_AT], here)
            spot = here if command == item.TAKE_OFF and self.has_home() else place  # as in ArduPilot
            here = Vector3(spot.x, spot.y, place.z)
        return here, wait if wait > 0.0 else 0.0

    def place_of(self, data: bytearray, at: int, command: int, frame: int, here: Vector3) -> Vector3:
        """Of the item at that place in `data`. As in ArduPilot, an altitude of 0 keeps the height."""
        place = self.locate(data, at + item.PLACE_AT, frame, here)
        keeps_height = command == item.LAND or (item.is_global(frame) and item.real(data, at + item.HEIGHT_AT) == 0.0)
        return Vector3(place.x, place.y, here.z if keeps_height else place.z)

    def floor(self) -> float:
        return -inf if self._tuning is None else self._tuning.min_height

    def _number(self, index: int, at: int) -> float:
        return item.real(self.items, item.SIZE * index + at)

    def command(self, index: int) -> int:
        """NOTHING for the row that stands for home, and past the end."""
        if index >= self.count or (index == 0 and self.has_home()):
            return item.NOTHING
        return item.word(self.items, item.SIZE * index + item.COMMAND_AT) & 0xFFFF

    def has_home(self) -> bool:
        """ArduPilot's missions open with a waypoint that only stands for home. Only its altitude may tell."""
        origin = self._origin
        if self._opens_with_home or origin is None or not (origin.is_set and self._may_have_home(item.ABOVE_SEA)):
            return self._opens_with_home
        height = self._number(0, item.HEIGHT_AT) - origin.altitude - self.home.z
        if abs(height) < _GROUND_LEVEL or height < self.floor():
            return True
        if abs(height) > _SURVEY_ERROR or self.count < 2 or self._number(0, 0) > 0.0:  # home's row has no wait
            return False
        return level(self.locate(self.items, item.PLACE_AT, item.ABOVE_SEA[0], ZERO)).squared_norm() < _AT_HOME**2

    def _may_have_home(self, frames: tuple[int, int]) -> bool:
        """Its yaw is 0, where PX4's planners put NaN."""
        is_waypoint = item.word(self.items, item.COMMAND_AT) & 0xFFFF == item.WAYPOINT
        return is_waypoint and self.items[item.FRAME_AT] in frames and self._number(0, item.YAW_AT) == 0.0

    def heading(self) -> float:
        """Of the current item, in rad from east. ArduPilot's planners, a take-off and a landing give 0 for none."""
        yaw = self._number(self.current, item.YAW_AT)
        is_none = yaw == 0.0 and (self.command(self.current) >= item.LAND or self.has_home())
        return nan if is_none else radians(90.0 - yaw)

    def radius(self) -> float:
        """m within which the current item is reached."""
        radius = self._number(self.current, item.RADIUS_AT) if self.command(self.current) == item.WAYPOINT else 0.0
        return max(radius, _TIGHTEST) if radius > 0.0 else ARRIVED

    def can_start(self) -> bool:
        return self.count > 0 and is_reachable(self.waypoint(self._on_earth)[0])

    def speed_limit(self) -> float:
        """m/s. The items that were skipped count too, and are read a few at a time so that no step is long."""
        for index in range(self._paced, min(self._paced + _PACED_AT_ONCE, self.current)):
            self._paced = index + 1
            if self.command(index) == item.CHANGE_SPEED:
                speed = self._number(index, item.RADIUS_AT)  # −2 resets it, and the rest that are no speed leave it
                self._speed = speed if speed > 0.0 else inf if speed == -2.0 else self._speed
        return self._speed

    def advance(self) -> int:
        """The current item has been reached. Gives the mode to go on in, which is GO_TO to wait for a start."""
        index, command = self.current, self.command(self.current)
        self.current, self.waited = index + 1, 0.0
        if command in (item.LAND, item.RETURN):
            return LAND if command == item.LAND else RETURN
        goes_on = self.items[item.SIZE * index + item.CONTINUES_AT] or command == item.NOTHING
        return WAYPOINTS if goes_on or self.current == self.count else GO_TO

    def skip_to(self, index: int) -> None:
        self.current, self.unreported, self.waited = index, index, 0.0
        if index < self._paced:
            self._paced, self._speed = 0, inf

    def replace(self, items: bytearray, count: int, on_earth: int, leader: int) -> bytearray:
        """Take a ground station's items, after the last of which the craft hovers. Gives the old ones' memory.

        leader: the first item after item 0 that has a height, or 0. Item 0 is home if a take-off follows, if it
        alone is above the sea, or if it is on the ground at home.
        """
        old, self.items = self.items, items
        self.count, self._on_earth, self.then = count, on_earth, GO_TO
        self.skip_to(0)
        takes_off = leader > 0 and self.command(leader) == item.TAKE_OFF
        changes_frame = items[item.FRAME_AT] == 0 and items[item.SIZE * leader + item.FRAME_AT] in item.ABOVE_HOME
        if self._may_have_home(item.ABOVE_SEA):
            self._opens_with_home = count > 0 and (takes_off or changes_frame or self._number(0, item.HEIGHT_AT) == 0.0)
        else:
            place = self.locate(items, item.PLACE_AT, items[item.FRAME_AT], ZERO)
            is_at_home = count > 1 and place.z == 0.0 and place.squared_norm() < _AT_HOME**2
            self._opens_with_home = (takes_off or is_at_home) and self._may_have_home(item.ABOVE_HOME)
        return old

    def earth(self) -> "Origin | None":
        """What ties the estimate to latitudes and longitudes, once there has been a fix."""
        origin, state = self._origin, self._state
        is_placed = state is not None and state.known & (NORTH | POSITION) != 0
        return origin if origin is not None and origin.is_set and is_placed else None

    def locate(self, data: bytearray, at: int, frame: int, here: Vector3) -> Vector3:
        """Turn the x, y and z at that place in `data` into metres from home."""
        x, y, z = item.word(data, at), item.word(data, at + 4), item.real(data, at + 8)
        origin, home = self.earth(), self.home
        if not item.is_place(x, y, frame):
            return Vector3(nan, nan, nan)
        is_stated = item.is_stated(data, frame, at)
        if frame == item.LOCAL_ENU:
            place = Vector3(x / item.LOCAL_SCALE, y / item.LOCAL_SCALE, z)
        elif frame == item.LOCAL_NED:
            place = Vector3(y / item.LOCAL_SCALE, x / item.LOCAL_SCALE, -z) - home
        else:
            place = Vector3(nan, nan, nan)
            if origin is not None:
                place = origin.to_metres(x if is_stated else 0, y if is_stated else 0, z) - home
            if frame in item.ABOVE_HOME:
                place = Vector3(place.x, place.y, z)
        spot = place if is_stated else here
        return Vector3(spot.x, spot.y, here.z if isnan(z) else place.z)


def is_reachable(position: Vector3) -> bool:
    return abs(position.x) < FARTHEST and abs(position.y) < FARTHEST and abs(position.z) < FARTHEST  # false for NaN
