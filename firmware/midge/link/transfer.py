"""MAVLink's mission protocol. An upload replaces the mission only once all of it has come, and can be flown."""

from struct import pack_into

from midge.autopilot import item
from midge.autopilot.mission import FARTHEST
from midge.autopilot.modes import WAYPOINTS
from midge.control.limits import up
from midge.link import answers, messages
from midge.link.wire import Wire
from midge.safety.commander import Commander
from midge.signals import GPS
from midge.subset import const

# MAV_MISSION_RESULT
_ACCEPTED = const(0)
_UNSUPPORTED_FRAME = const(2)
_UNSUPPORTED = const(3)
_NO_SPACE = const(4)
_INVALID_FIRST = const(6)
_INVALID_SECOND = const(7)
_INVALID_THIRD = const(8)
_INVALID_YAW = const(9)
_INVALID_PLACE = const(10)
_INVALID_HEIGHT = const(12)
_INVALID_SEQUENCE = const(13)
_DENIED = const(14)
_CANCELLED = const(15)

# MAV_MISSION_TYPE. The others are fences and rally points, of which the craft always has none.
_MISSION = const(0)
_ALL = const(255)

# In beats.
_RETRY = const(20)
_PATIENCE = const(250)

_REPEATS = const(3)  # of an upload's acceptance, for which MAVSDK never asks again

_SURVEY = const(256)  # items for which a craft with a GPS has room
_GUIDED = const(2)  # from this value of `current` on, ArduPilot takes an item for a target

# The MAV_CMDs that aim or work a camera, a gimbal or a region of interest, or only mark a place in the list.
_SKIPPED = (
    (80, 80), (188, 189), (195, 206), (214, 214), (220, 220), (260, 260), (529, 534), (1000, 1001), (2000, 2010),
    (2500, 2503), (2800, 2800), (4501, 4501),
)  # fmt: skip


class Transfer:
    repeats: int  # still to come. Any request shows that the uploader has moved on, and ends them

    # The next answer.
    _number: int  # a result, or an item's

    # The upload.
    _expected: int  # items
    _on_earth: int  # an item that has a latitude and a longitude
    _leader: int  # the first after item 0 that has a height
    _outside: int  # one that is outside the fence
    _notices: int  # to be told if it is accepted
    _has_ended: bool  # with a landing or a return
    _result: int  # of the last
    _silence: int  # beats

    def __init__(self, commander: Commander, wire: Wire) -> None:
        self._commander, self._wire = commander, wire
        mission = commander.autopilot.mission
        if commander.status.fitted & GPS:
            mission.items = mission.items + bytearray(max(item.SIZE * _SURVEY - len(mission.items), 0))
        self._items = bytearray(len(mission.items))
        self._asker = self._kind = self._number = self._uploader = self._leader = self._outside = self._notices = 0
        self._expected = self._received = self._on_earth = self._silence = self.repeats = 0
        self._has_ended, self._is_uploading, self._result = False, False, _INVALID_SEQUENCE

    def beat(self) -> None:
        if self._is_uploading:
            self._silence += 1
            if self._silence > _PATIENCE:
                self._finish(_CANCELLED)
            elif self._silence % _RETRY == 0:
                self._wire.schedule(messages.MISSION_REQUEST_INT)
        elif self.repeats:
            self._silence += 1
            if self._silence % _RETRY == 0:
                self.repeats -= 1
                self._finish(_ACCEPTED)

    def handle(self, message: int) -> None:
        wire, payload = self._wire, self._wire.payload
        number, is_from_uploader = wire.short(0), wire.sender == self._uploader
        if message == messages.MISSION_ITEM or message == messages.MISSION_ITEM_INT:
            if payload[35] >= _GUIDED and not self._is_uploading:
                self._answer(messages.MISSION_ACK, payload[37], _UNSUPPORTED)
            elif is_from_uploader and payload[37] == _MISSION:
                self._take_item(message == messages.MISSION_ITEM)
        elif message == messages.MISSION_ACK:
            if is_from_uploader and payload[2] != _ACCEPTED and payload[3] == _MISSION:
                self._is_uploading = False
        elif message == messages.MISSION_SET_CURRENT:
            wire.tell(self.skip_to(number))
        elif message == messages.MISSION_WRITE_PARTIAL_LIST:
            self._answer(messages.MISSION_ACK, payload[6], _UNSUPPORTED)
        elif message == messages.MISSION_REQUEST_LIST:
            self._answer(messages.MISSION_COUNT, payload[2], 0)
        elif message == messages.MISSION_CLEAR_ALL:
            self._begin(payload[2], 0)
        elif message == messages.MISSION_COUNT:
            self._begin(payload[4], number)
        elif payload[4] == _MISSION and number < self._commander.autopilot.mission.count:
            self._answer(messages.MISSION_ITEM_INT, _MISSION, number)
        else:
            self._answer(messages.MISSION_ACK, payload[4], _INVALID_SEQUENCE)

    def skip_to(self, index: int) -> int:
        mission = self._commander.autopilot.mission
        exists = 0 <= index < mission.count
        if exists:
            mission.skip_to(index)
        self._wire.schedule(messages.MISSION_CURRENT)
        return answers.ACCEPTED if exists else answers.INVALID

    def write(self, message: int) -> bool:
        """False if there is nothing true to say."""
        wire, mission = self._wire, self._commander.autopilot.mission
        count, current = mission.count, mission.current
        if message == messages.MISSION_ACK:
            wire.put(0, self._asker | self._number << 16)
            wire.put(3, self._kind)
        elif message == messages.MISSION_REQUEST_INT:
            wire.put(0, self._received)
            wire.put(2, self._uploader)
            return self._is_uploading
        elif message == messages.MISSION_COUNT:
            wire.put(0, count if self._kind == _MISSION else 0)
            wire.put(2, self._asker | self._kind << 16)
        elif message == messages.MISSION_ITEM_REACHED:
            if mission.unreported >= current:
                return False
            wire.put(0, mission.unreported)
            mission.unreported += 1
        elif message == messages.MISSION_CURRENT:
            wire.put(0, max(min(current, count - 1), 0))
            wire.put(2, count if count else 0xFFFF)
            if count == 0 or current >= count:
                wire.put(4, 0x205 if count else 0x201)  # complete, or none; and not in the mission's mode
            else:
                wire.put(4, 0x103 if self._is_flown() else 0x204 if current else 0x202)  # active, paused, not started
        elif self._number < count:
            items, at = mission.items, item.SIZE * self._number
            _copy_numbers(items, at, wire.payload, 0)
            wire.put(28, self._number | (item.word(items, at + item.COMMAND_AT) & 0xFFFF) << 16)
            wire.put(32, self._asker | items[at + item.FRAME_AT] << 16)
            wire.put(35, (self._number == current) | items[at + item.CONTINUES_AT] << 8)
        else:
            return False
        return True

    def _is_flown(self) -> bool:
        guidance = self._commander.autopilot.guidance
        return self._commander.status.armed and guidance.number == WAYPOINTS and not guidance.route.waits

    def _answer(self, message: int, kind: int, number: int) -> None:
        self._asker, self._kind, self._number = self._wire.sender, kind, number
        self._wire.schedule(message)

    def _begin(self, kind: int, count: int) -> None:
        if kind != _MISSION and (kind != _ALL or count):
            self._answer(messages.MISSION_ACK, kind, _UNSUPPORTED if count else _ACCEPTED)
            return
        self._uploader, self._expected, self._has_ended = self._wire.sender, count, False
        self._received = self._on_earth = self._leader = self._outside = self._notices = 0
        self._go_on(_NO_SPACE if item.SIZE * count > len(self._items) else _ACCEPTED)
        self._kind = kind

    def _take_item(self, has_floats: bool) -> None:
        wire, payload, index = self._wire, self._wire.payload, self._received
        if not self._is_uploading:
            if wire.short(28) == index - 1:  # the last again, so the verdict was lost
                self._finish(self._result)
        elif wire.short(28) == index:
            at, frame = item.SIZE * index, payload[34]
            if has_floats:
                wire.make_whole(item.PLACE_AT, frame)
            _copy_numbers(payload, 0, self._items, at)
            pack_into("<H2B", self._items, at + item.COMMAND_AT, wire.short(30), frame, payload[36])
            self._received += 1
            self._go_on(self._judge(wire.short(30), frame, index))

    def _judge(self, command: int, frame: int, index: int) -> int:
        """Without a GPS the craft may be indoors, where a return's climb would meet the ceiling."""
        wire, commander = self._wire, self._commander
        first, second, third = wire.real(0), wire.real(4), wire.real(8)
        is_ending = command in (item.LAND, item.RETURN)
        if self._has_ended and item.has_place(command) and (not is_ending or item.is_stated(wire.payload, frame)):
            wire.tell(answers.AFTER_LANDING)
            return _UNSUPPORTED
        self._has_ended = self._has_ended or is_ending
        if command == item.RETURN:
            return _ACCEPTED if commander.status.fitted & GPS else _UNSUPPORTED
        if command == item.CHANGE_SPEED:  # not of a climb or a descent, and not by the throttle
            self._notices |= (second > commander.autopilot.tuning.max_speed) << answers.TOO_FAST
            return _INVALID_FIRST if abs(first) > 1.0 else _INVALID_THIRD if third > 0.0 else _ACCEPTED
        if command == item.DELAY:
            return _ACCEPTED if 0.0 <= first <= item.LONGEST_WAIT else _INVALID_FIRST
        if not item.has_place(command):
            self._notices |= 1 << answers.SKIPS_ITEMS
            for lowest, highest in _SKIPPED:
                if lowest <= command <= highest:
                    return _ACCEPTED
            return _UNSUPPORTED
        if first > item.LONGEST_WAIT:
            return _INVALID_FIRST
        if command == item.LAND and second == item.ON_BEACON:
            return _INVALID_SECOND
        if command == item.WAYPOINT and abs(third) > 0.0:  # a radius at which to pass by
            return _INVALID_THIRD
        return _INVALID_YAW if abs(wire.real(item.YAW_AT)) > 360.0 else self._judge_place(command, frame, index)

    def _judge_place(self, command: int, frame: int, index: int) -> int:
        """Item 0 may yet prove to be home. What cannot be located now is left to the fence."""
        wire, payload, mission = self._wire, self._wire.payload, self._commander.autopilot.mission
        if not item.is_frame(frame):
            return _UNSUPPORTED_FRAME
        if not item.is_place(item.word(payload, item.PLACE_AT), item.word(payload, item.PLACE_AT + 4), frame):
            return _INVALID_PLACE
        if abs(wire.real(item.HEIGHT_AT)) >= FARTHEST:
            return _INVALID_HEIGHT
        place = mission.place_of(payload, 0, command, frame, up(mission.floor()))
        if place.z < mission.floor() and (index or command != item.WAYPOINT or frame not in item.ABOVE_SEA):
            wire.tell(answers.TOO_LOW)
            return _INVALID_HEIGHT
        if item.is_global(frame) and item.is_stated(payload, frame):
            self._on_earth = index
        if not self._leader and command != item.LAND:
            self._leader = index
        if self._commander.fence.excludes(place):
            self._outside = index
        return _ACCEPTED

    def _go_on(self, result: int) -> None:
        if result != _ACCEPTED or self._is_flown():
            self._finish(result if result else _DENIED)
        elif self._received < self._expected:
            self._is_uploading, self._silence, self._result = True, 0, _CANCELLED
            self._wire.schedule(messages.MISSION_REQUEST_INT)
        else:
            mission = self._commander.autopilot.mission
            self._items = mission.replace(self._items, self._expected, self._on_earth, self._leader)
            self._commander.fence.waypoint = self._outside  # its own search takes seconds
            self._wire.notices |= self._notices | (self._expected > 0 and mission.has_home()) << answers.SKIPS_HOME
            self._finish(_ACCEPTED)
            self._silence, self.repeats = 0, _REPEATS if self._expected else 0
            self._wire.schedule(messages.MISSION_CURRENT)

    def _finish(self, result: int) -> None:
        self._is_uploading, self._result = False, result
        self._answer(messages.MISSION_ACK, _MISSION, result)
        self._asker = self._uploader


def _copy_numbers(source: bytearray, start: int, target: bytearray, at: int) -> None:
    for i in range(item.COMMAND_AT):
        target[at + i] = source[start + i]
