"""A MAVLink 2 link to a ground station. It touches no hardware: a port hands it bytes, and writes those it gives."""

from midge.link import _commands as commands
from midge.link import _messages as messages
from midge.link import _modes as modes
from midge.link._telemetry import report
from midge.link._transfer import Transfer
from midge.link._wire import BLOCK, CTRL_C, MOST_IN_CALL, NOTHING, Wire
from midge.parameters._indices import MAV_SYS_ID
from midge.safety.supervisor import Supervisor
from midge.signals import Readings
from midge.subset import const, tick

_CALLS_IN_BEAT = const(5)
_CALLS_IN_CYCLE = const(80)
_CALLS_WHILE_BLOCKED = const(16)  # between two frames that are read while an answer cannot be written

# MAV_CMD
_SET_MESSAGE_INTERVAL = const(511)
_REQUEST_MESSAGE = const(512)
_REQUEST_CAPABILITIES = const(520)

_COMMANDERS = (6, 18)  # MAV_TYPE: a ground station, and a computer on board
_REAL32 = const(9)


class Link:
    """Call `work` 250 times a second."""

    incoming: bytearray
    outgoing: bytearray
    room: int  # bytes that the port may put in `incoming` before the next call

    _supervisor: Supervisor
    _wire: Wire
    _transfer: Transfer
    _call: int
    _periods: bytearray  # beats, for each message that is sent
    _ages: bytearray  # beats

    # What is still to be said.
    _command: int
    _result: int
    _commander: int
    _asked: int  # a parameter, or −1
    _listed: int  # parameters
    _mode: int  # the next to list
    _modes_end: int
    _event: int

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._wire = supervisor, Wire()
        self._transfer = Transfer(supervisor, self._wire)
        self.incoming, self.outgoing, self.room = bytearray(MOST_IN_CALL), self._wire.outgoing, MOST_IN_CALL
        self._periods, self._ages = bytearray(messages.USUAL_PERIODS), bytearray(messages.USUAL_PERIODS)
        self._call = self._command = self._result = self._commander = self._mode = self._modes_end = self._event = 0
        self._asked, self._listed = -1, supervisor.parameters.count
        self.start()

    @tick
    def start(self) -> None:
        """Like the supervisor's."""
        self._wire.system = int(self._supervisor.parameters.values[MAV_SYS_ID])

    @tick
    def work(self, readings: Readings, received: int, sent: int) -> int:
        """Read or write at most one message.

        received: bytes that the port has put in `incoming`. sent: bytes of `outgoing` that it has written.
        Gives the number of bytes of `outgoing` to write, or −1 for a Ctrl-C between frames while the craft rests
        on the ground. In the air, no byte is one.
        """
        wire, message = self._wire, NOTHING
        wire.take(self.incoming, received, sent)
        self._call = call = (self._call + 1) % _CALLS_IN_CYCLE
        if call % _CALLS_IN_BEAT == 0:
            self._beat()
        owes_answer = wire.due & messages.ANSWERS != 0
        if wire.due and wire.waiting < BLOCK and (owes_answer or call & 1):
            self._write(readings)
        elif not owes_answer or call % _CALLS_WHILE_BLOCKED == 0:
            message = wire.receive()
            if message >= 0:
                self._handle(message)
        self.room = MOST_IN_CALL if wire.is_hungry else 0
        return -1 if message == CTRL_C and self._supervisor.is_resting else wire.waiting

    def _beat(self) -> None:
        wire, supervisor = self._wire, self._supervisor
        self._transfer.beat()
        for row, period in enumerate(self._periods):
            if period and self._ages[row] + 1 >= period:
                wire.due |= 1 << row
                self._ages[row] = 0
            elif period:
                self._ages[row] += 1
        if self._event != supervisor.events.count:
            wire.schedule(messages.STATUSTEXT)
        elif supervisor.autopilot.mission._reached >= 0:
            wire.schedule(messages.MISSION_ITEM_REACHED)
        elif self._mode < self._modes_end:
            wire.schedule(messages.AVAILABLE_MODES)
        elif self._listed < supervisor.parameters.count and wire.waiting < BLOCK:
            wire.schedule(messages.PARAM_VALUE)

    def _handle(self, message: int) -> None:
        wire, supervisor, payload = self._wire, self._supervisor, self._wire.payload
        if message != messages.HEARTBEAT or payload[4] in _COMMANDERS:
            supervisor.heard_ground()
        if message == messages.HEARTBEAT:
            return
        self._transfer.repeats = 0
        if message == messages.SET_MODE:
            if payload[5] & 1:
                commands.enter(modes.translate(wire.short(0), modes.NUMBERS, modes.MODES), supervisor)
                wire.schedule(messages.HEARTBEAT)
        elif message == messages.PARAM_REQUEST_LIST:
            self._listed = 0
        elif message <= messages.PARAM_SET:
            self._handle_parameter(message == messages.PARAM_SET)
        elif message <= messages.MISSION_ITEM_INT:
            self._transfer.handle(message)
        elif message <= messages.COMMAND_LONG:
            self._command, self._commander = wire.short(28), wire.sender
            self._result = self._obey(self._command, message == messages.COMMAND_LONG)
            wire.schedule(messages.COMMAND_ACK)
        else:
            commands.follow_target(message == messages.SET_POSITION_TARGET_LOCAL_NED, wire, supervisor)

    def _handle_parameter(self, is_setting: bool) -> None:
        """The answer is the value that holds, so a refusal shows as the old one."""
        wire, parameters = self._wire, self._supervisor.parameters
        index = wire.short(0)
        if is_setting or index == 0xFFFF:
            index = parameters.find(wire.payload, 6 if is_setting else 4)
        if 0 <= index < parameters.count:
            if is_setting:
                parameters.set(index, wire.real(0))
            self._asked = index
            wire.schedule(messages.PARAM_VALUE)

    def _obey(self, command: int, is_long: bool) -> int:
        wire = self._wire
        first, second = wire.whole(0), wire.whole(4)
        if command == commands.SET_MISSION_CURRENT:
            is_done = self._transfer.skip_to(first)
        elif command == _SET_MESSAGE_INTERVAL:
            is_done = self._set_interval(first, second)
        elif command in (_REQUEST_MESSAGE, _REQUEST_CAPABILITIES):
            is_done = self._request(first if command == _REQUEST_MESSAGE else messages.AUTOPILOT_VERSION, second)
        else:
            result = commands.obey(command, is_long, wire, self._supervisor)
            if result == commands.ACCEPTED:
                wire.schedule(messages.HEARTBEAT)  # which shows the new mode, and whether it is armed
            return result
        return commands.ACCEPTED if is_done else commands.DENIED

    def _set_interval(self, message: int, interval: int) -> bool:
        """interval: µs; 0 for the usual, and −1 for never."""
        row = messages.row_of_sent(message)
        if row < messages.FIRST_STREAMED:
            return False
        beats = min(max(interval // messages.BEAT, 1), 255)
        self._periods[row] = beats if interval > 0 else 0 if interval else messages.USUAL_PERIODS[row]
        return True

    def _request(self, message: int, index: int) -> bool:
        if message == messages.AVAILABLE_MODES and index <= len(modes.MODES):
            self._mode, self._modes_end = (index - 1, index) if index > 0 else (0, len(modes.MODES))
            return True
        is_known = message in (messages.HEARTBEAT, messages.AUTOPILOT_VERSION)
        if not is_known and messages.row_of_sent(message) < messages.FIRST_STREAMED:
            return False
        self._wire.schedule(message)
        return True

    def _write(self, readings: Readings) -> None:
        wire, row = self._wire, 0
        while not wire.due >> row & 1:
            row += 1
        wire.due ^= 1 << row
        wire.clear()
        message, is_true = messages.SENT_IDS[row], True
        if message == messages.COMMAND_ACK:
            wire.put(0, self._command | self._result << 16)
            wire.put(8, self._commander)
        elif message == messages.PARAM_VALUE:
            is_true = self._write_parameter()
        elif message == messages.STATUSTEXT:
            is_true = self._write_event()
        elif message == messages.AVAILABLE_MODES:
            is_true = self._write_mode()
        elif messages.MISSION_CURRENT <= message <= messages.MISSION_ITEM_INT:
            is_true = self._transfer.write(message)
        else:
            is_true = report(message, wire, self._supervisor, readings.gps)
        if is_true:
            wire.send(row)

    def _write_parameter(self) -> bool:
        wire, parameters, index = self._wire, self._supervisor.parameters, self._asked
        self._asked = -1
        if index < 0:
            index = self._listed
            if index >= parameters.count:
                return False
            self._listed += 1
        wire.put_real(0, parameters.values[index])
        wire.put(4, parameters.count)
        wire.put(6, index)
        parameters.put_name(index, wire.payload, 8)
        wire.put(24, _REAL32)
        return True

    def _write_event(self) -> bool:
        events, payload = self._supervisor.events, self._wire.payload
        number = max(self._event, events.dropped)
        if number >= events.count:
            return False
        self._event = number + 1
        payload[0] = events.read(number, payload, 1)[1]
        return True

    def _write_mode(self) -> bool:
        wire, index = self._wire, self._mode
        if index >= self._modes_end:
            return False
        self._mode += 1
        wire.put(0, modes.NUMBERS[index])
        wire.put(8, len(modes.MODES) | self._mode << 8)
        for i in range(modes.LONGEST_NAME):
            wire.payload[11 + i] = modes.NAMES[modes.LONGEST_NAME * index + i]
        return True
