"""The flight recorder: the last ten seconds before disarming, kept in RAM and saved after landing.

Calls take ten turns, and each field is kept on some of them. A file lists its fields, so `_fields` may change freely.
"""

from math import inf
from struct import pack_into

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import FIRST_OWN
from midge.declare import Logged, LoggedVector
from midge.events import LONGEST_TEXT, Events
from midge.numerics.spatial import Quaternion, Vector3
from midge.parameters.parameters import Parameters
from midge.recording.flight_files import save_flight
from midge.safety.status import Status
from midge.signals import Readings
from midge.subset import Floats, Shorts, const, floats, shorts, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PERIOD = const(20)  # ms between calls
_TURNS = const(10)
_ROUNDS = const(51)  # of those turns in the ring, so that even the slowest fields span 10 s
_BEYOND = 1e5  # more than any field holds, yet its half steps fit in an int
_LARGEST_FLOAT = 3.4e38
_PIECE = const(256)  # bytes written at a time


def _fields(motors: int, own: int) -> "list[tuple[str, int, int, int, int, int, int]]":
    """In the order in which `record` puts them.

    A number is counted in steps up to the knee. From there the step doubles whenever the number does.
    A field with no steps holds the low bytes of an integer.
    """
    return [
        # name, numbers, every nth turn, first turn, bytes a number, knee, steps a unit
        ("rates", 3, 1, 0, 1, 32, 100),  # rad/s
        ("rates_setpoint", 3, 2, 1, 1, 32, 100),
        ("accelerometer", 3, 2, 0, 1, 32, 10),  # m/s²
        ("attitude", 4, 5, 1, 2, 16384, 10000),
        ("attitude_setpoint", 4, 5, 4, 2, 16384, 10000),
        ("position", 3, 10, 3, 2, 8192, 100),  # m
        ("position_error", 3, 10, 3, 1, 32, 100),  # m to the setpoint
        ("velocity", 3, 10, 3, 1, 32, 50),  # m/s
        ("velocity_setpoint", 3, 10, 3, 1, 32, 50),
        ("height", 1, 10, 3, 1, 32, 100),  # m
        ("thrust", 1, 5, 2, 1, 128, 126),  # of the greatest
        ("barometer", 1, 10, 5, 2, 8192, 10),  # m
        ("battery", 1, 10, 5, 2, 8192, 100),  # V
        ("motors", motors, 2, 0, 1, 128, 126),  # −1 at the shortest pulse, 1 at the longest
        ("ranges", 7, 10, 5, 1, 64, 50),  # m: front, left, right, sonar, down, up, the flow sensor's
        ("sticks", 4, 10, 7, 1, 128, 126),
        ("clock", 1, 10, 0, 2, 0, 0),  # ms
        ("mode", 1, 10, 0, 1, 0, 0),
        ("state", 1, 10, 0, 1, 0, 0),
        ("known", 1, 10, 3, 1, 0, 0),
        ("steering", 1, 10, 0, 1, 0, 0),
        ("lift", 1, 10, 0, 1, 0, 0),
        ("healthy", 1, 10, 9, 2, 0, 0),
        ("overruns", 1, 10, 9, 1, 0, 0),
        ("bus_errors", 1, 10, 9, 1, 0, 0),
        ("failsafes", 1, 10, 9, 4, 0, 0),  # all that were in force since the last sample
        ("slowest_tick", 1, 10, 9, 2, 0, 0),  # µs, since the last sample
        ("own", own, 2, 1, 4, 0, -1),  # the user's, as 32-bit floats
    ]


class Recorder:
    """Call `record` at 50 Hz, and `save` after disarming. Arming again starts afresh."""

    unsaved: bool  # there is a flight to save
    logged: Floats  # the values of the user's logged fields, at the last call

    _own: tuple[Logged | LoggedVector, ...]
    _own_lines: bytes  # of the file: the user's fields and modes
    _formats: Shorts  # for each field: a bit for each of its turns, its bytes a number, its knee, its steps a unit
    _per_newton: float  # of thrust
    _at: int  # the ring's next byte
    _end: int  # of the last whole turn; `_at` is past it only in a call, or after one that raised
    _format: int  # where the next field's starts
    _held: int  # turns in the ring
    _time: int  # ms, of the latest

    def __init__(
        self,
        autopilot: Autopilot,
        pulses: Floats,
        status: Status,
        parameters: Parameters,
        events: Events,
        own: "tuple[Logged | LoggedVector, ...]" = (),
    ) -> None:
        self._autopilot, self._pulses, self._status = autopilot, pulses, status
        self._events, self._parameters, self._own = events, parameters, own
        lines, count = [f"mode {i} {mode.name}\n" for i, mode in enumerate(autopilot.modes) if i >= FIRST_OWN], 0
        for one in own:
            one.index, count = count, count + one.count
            lines.append(f"field own.{one.name} {one.count} 2 1 4 0 -1\nunit own.{one.name} {one.unit}\n")
        self.logged, self._own_lines = floats(count), "".join(lines).encode()
        formats, size = [], 0
        for _, numbers, every, first, width, knee, steps in _fields(len(pulses), count):
            formats += [sum(1 << turn for turn in range(first, _TURNS, every)), width, knee // 2, steps]
            size += numbers * width * _TURNS // every
        self._formats = shorts(formats)
        self._ring = bytearray(size * _ROUNDS)
        self._per_newton = 1.0 / sum(channel.high for channel in autopilot.mixer.channels)
        self.unsaved = self._is_recording = False
        self._at = self._end = self._format = self._turn = self._held = self._time = 0
        self._failsafes = self._slowest_tick = 0

    def record(self, readings: Readings, tick_us: int) -> None:
        """`tick_us` is the longest tick since the last call. While disarmed, nothing is kept."""
        status = self._status
        self._gather_own()
        if status.armed and not self._is_recording:
            self._at = self._end = self._turn = self._held = self._failsafes = self._slowest_tick = 0
        if status.armed or self._is_recording:  # what ended the flight shows only once it has ended
            self._failsafes |= status.failsafe
            self._slowest_tick = min(max(self._slowest_tick, tick_us), 0xFFFF)
        self._is_recording = status.armed
        if not status.armed:
            return
        self._format = 0
        self._put_motion(readings)
        self._put_parts(readings)
        self._put_status()
        self._put_own()
        self._held = min(self._held + 1, _TURNS * _ROUNDS)
        self._turn += 1
        if self._turn == _TURNS:
            self._turn = self._failsafes = self._slowest_tick = 0
            if self._at == len(self._ring):
                self._at = 0
        self._end, self._time, self.unsaved = self._at, self._events.time, True

    def save(self, folder: str = ".") -> str:
        """Write the flight as the next numbered file, and give its path; or "" while armed, or if there is none.

        After an OSError the flight is still held, for another try.
        """
        return _Saving(self, folder).path

    @tick
    def _finish(self) -> bool:
        """Whether there is a flight to save, and it has ended."""
        if not self.unsaved or self._status.armed:
            return False
        if self._is_recording:
            self._failsafes |= self._status.failsafe
        self._is_recording = False
        return True

    @tick
    def _copy_name(self, index: int, text: bytearray) -> None:
        """This and the next are ticks so that saving need not load the bytecode of what they call."""
        self._parameters.put_name(index, text, 0)

    @tick
    def _copy_event(self, number: int, text: bytearray) -> tuple[int, int, int]:
        return self._events.read(number, text, 0)

    def _put_motion(self, readings: Readings) -> None:
        autopilot = self._autopilot
        state, setpoint, controller = autopilot.state, autopilot.setpoint, autopilot.controller
        self._put_vector(state.angular_velocity)
        self._put_vector(controller.rates)
        self._put_vector(readings.accelerometer)
        self._put_quaternion(state.attitude)
        self._put_quaternion(controller.attitude)
        self._put_vector(state.position)
        self._put_vector(setpoint.position - state.position)
        self._put_vector(state.velocity)
        self._put_vector(setpoint.velocity)
        self._put(state.height)
        self._put(controller.thrust * self._per_newton)

    def _put_parts(self, readings: Readings) -> None:
        status, sticks = self._status, readings.sticks
        self._put(readings.barometer)
        self._put(status.battery)
        if self._is_due():
            for i, curve in enumerate(self._autopilot.curves):
                self._write((self._pulses[i] - curve.off) / (curve.full - curve.off) * 2.0 - 1.0)
        if self._is_due():
            for distance in (readings.front, readings.left, readings.right, readings.sonar, readings.down, readings.up):
                self._write(distance)
            self._write(readings.flow.range)
        self._put_quaternion(Quaternion(sticks.roll, sticks.pitch, sticks.yaw, sticks.throttle))

    def _put_status(self) -> None:
        status, autopilot = self._status, self._autopilot
        for number in (
            self._events.time,
            autopilot.mode,
            status.state,
            autopilot.state.known,
            autopilot.setpoint.steering,
            autopilot.setpoint.lift,
            status.healthy,
            status.overruns,
            status.bus_errors,
            self._failsafes,
            self._slowest_tick,
        ):
            if self._is_due():
                self._write_integer(number)

    def _gather_own(self) -> None:
        logged = self.logged
        for one in self._own:
            if isinstance(one, Logged):
                logged[one.index] = one.value
            else:
                logged[one.index], logged[one.index + 1], logged[one.index + 2] = one.value.components()

    def _put_own(self) -> None:
        if self._is_due():
            for number in self.logged:
                pack_into("<f", self._ring, self._at, number if abs(number) < _LARGEST_FLOAT else number * inf)
                self._at += 4

    def _put(self, number: float) -> None:
        if self._is_due():
            self._write(number)

    def _put_vector(self, vector: Vector3) -> None:
        if self._is_due():
            for number in vector.components():
                self._write(number)

    def _put_quaternion(self, quaternion: Quaternion) -> None:
        if self._is_due():
            for number in quaternion.components():
                self._write(number)

    def _is_due(self) -> bool:
        """Move on to the next field, and say whether this turn keeps it."""
        self._format += 4
        return self._formats[self._format - 4] >> self._turn & 1 != 0

    def _write(self, number: float) -> None:
        """As a signed integer. The greatest stands for anything beyond it, and the one without a negative for NaN."""
        formats, at = self._formats, self._format
        half_knee, greatest = formats[at - 2], 0x7F if formats[at - 3] == 1 else 0x7FFF
        if abs(number) < _BEYOND:
            half_steps = int(number * (2 * formats[at - 1]))
            count, code = (abs(half_steps) + 1) >> 1, 0
            while count >= 2 * half_knee and code < greatest:
                count >>= 1
                code += half_knee
            code = min(code + count, greatest)
            code = -code if half_steps < 0 else code
        else:
            code = greatest if number > 0.0 else -greatest if number < 0.0 else -greatest - 1
        self._write_integer(code)

    def _write_integer(self, code: int) -> None:
        for _ in range(self._formats[self._format - 3]):
            self._ring[self._at] = code & 0xFF
            self._at += 1
            code >>= 8

    def _pieces(self) -> "Iterator[bytes]":
        """Lines of text, then the ring from its oldest turn. docs/reference/flight-recorder.md describes them."""
        events, parameters, text = self._events, self._parameters, bytearray(LONGEST_TEXT)
        fields, held, oldest = _fields(len(self._pulses), len(self.logged)), self._held, self._end
        if held < _TURNS * _ROUNDS:
            oldest = len(self._ring)
        elif self._at != self._end:  # the turn that was cut short has spoilt the oldest
            held -= 1
            oldest += sum(
                count * width for _, count, every, first, width, _, _ in fields if self._turn % every == first
            )
        yield f"turns {_TURNS} {_PERIOD} {(self._turn - held) % _TURNS} {held} {self._time}\n".encode()
        for field in fields[:-1]:
            yield f"field {' '.join(map(str, field))}\n".encode()
        yield self._own_lines
        yield f"final failsafes {self._failsafes}\nfinal slowest_tick {self._slowest_tick}\n".encode()
        for index in range(parameters.count):
            self._copy_name(index, text)
            yield b"parameter " + bytes(text[:16]).rstrip(b"\0") + f" {parameters.values[index]:.7g}\n".encode()
        yield f"dropped {events.dropped}\n".encode()
        for number in range(events.dropped, events.count):
            time, level, length = self._copy_event(number, text)
            yield f"event {time} {level} ".encode() + bytes(text[:length]).replace(b"\n", b" ") + b"\n"
        yield b"samples\n"
        for start, end in ((oldest, len(self._ring)), (0, self._end)):
            for at in range(start, end, _PIECE):
                yield bytes(self._ring[at : min(at + _PIECE, end)])


class _Saving:
    """A class, since a build keeps a constructor in flash, with all that only it calls."""

    def __init__(self, recorder: Recorder, folder: str) -> None:
        self.path = ""
        if recorder._finish():
            self.path = save_flight(folder, recorder._pieces)
            recorder.unsaved = False
