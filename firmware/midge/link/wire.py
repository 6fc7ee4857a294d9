"""MAVLink's framing: bytes in and out, and one payload, which is either being read or being written."""

from math import isnan
from struct import pack_into

from midge.autopilot import item
from midge.autopilot.item import real, word
from midge.link import messages
from midge.numerics.spatial import Vector3
from midge.subset import const

MOST_IN_CALL = const(24)  # bytes
BLOCK = const(16)  # bytes; a frame is added to the output only while fewer are waiting
NOTHING = const(-1)
CTRL_C = const(-2)
UNKNOWN = const(-1)  # in a field of any width

_VERSION_1 = const(0xFE)
_VERSION_2 = const(0xFD)
_HEADER = const(10)  # bytes, in version 2; version 1 has 6
_SIGNATURE = const(13)
_LONGEST = const(64)  # payload
_RING = const(128)
_DEGREE = const(10_000_000)
_IMPOSSIBLE = const(-0x7FFFFFFF)  # an x or a y
_TAB = const(9)
_COMPONENT = const(1)  # the autopilot
_PATIENCE = const(125)  # calls of `take` without a byte, after which an unfinished frame is given up


class Wire:
    system: int  # the craft's id
    payload: bytearray
    outgoing: bytearray
    waiting: int  # bytes of `outgoing`
    due: int  # a bit for each row of the messages that are sent
    notices: int  # a bit for each of `answers` that is to be told
    sender: int  # of the payload: its system, and its component times 256
    is_hungry: bool  # all that has come has been looked at

    _held: int  # bytes in the ring
    _skipping: int  # bytes still to pass over
    _silence: int  # calls
    _is_lost: bool  # the next byte may be inside a frame whose start was missed

    def __init__(self) -> None:
        self.payload, self._ring = bytearray(_LONGEST), bytearray(_RING)
        self.outgoing = bytearray(BLOCK + _HEADER + _LONGEST + 4)
        self.system = self.waiting = self.due = self.notices = self.sender = self._sequence = 0
        self._start = self._held = self._skipping = self._silence = 0
        self.is_hungry, self._is_lost = True, False

    def take(self, incoming: bytes | bytearray, count: int, sent: int) -> None:
        """Keep what the port has read, and forget what it has written."""
        count = min(count, _RING - self._held)
        for i in range(count):
            self._ring[(self._start + self._held + i) & (_RING - 1)] = incoming[i]
        self._held += count
        self._silence = 0 if count else min(self._silence + 1, _PATIENCE)
        self.is_hungry = self.is_hungry and not count
        if sent:
            self.waiting -= sent
            for i in range(self.waiting):
                self.outgoing[i] = self.outgoing[sent + i]

    def receive(self) -> int:
        """Look at a few bytes and at most one frame. If that is for this system, gives its id and sets the payload."""
        is_silent = self._silence == _PATIENCE
        for _ in range(MOST_IN_CALL):
            if not self._held:
                self.is_hungry = True
                if is_silent:
                    self._skipping, self._is_lost = 0, False
                break
            first = self._byte(0)
            if self._skipping:
                self._skipping -= self._drop(self._skipping)
            elif first == _VERSION_1 or (first == _VERSION_2 and (self._held < 3 or self._byte(2) <= 1)):
                return self._read_frame(first == _VERSION_2, is_silent)
            else:
                self._drop(1)
                self._is_lost = self._is_lost or not (0 < first <= 3 or _TAB <= first <= 0x7F)  # not typed at a REPL
                if first == 3 and not self._is_lost:
                    return CTRL_C
        return NOTHING

    def _read_frame(self, is_version_2: bool, is_silent: bool) -> int:
        header, length = _HEADER if is_version_2 else 6, self._byte(1)
        source = 5 if is_version_2 else 3  # the system, the component and the id follow each other
        message, size = self._byte(source + 2), header + length + 2
        signature = _SIGNATURE * self._byte(2) if is_version_2 else 0
        if is_version_2:
            message |= self._byte(8) << 8 | self._byte(9) << 16
        row = _row_of(message) if length <= _LONGEST else -1
        if self._held < (header if row < 0 else size):
            if not is_silent or (message == messages.HEARTBEAT and self._held == size - 3):  # a 3 comes next
                self.is_hungry = True
                return NOTHING
        elif row < 0:
            if not self._is_lost or (is_version_2 and message <= 0xFFFF):  # else it is more likely noise
                self._skipping = size + signature
                return NOTHING
        elif self._checksum_holds(header, length, messages.RECEIVED_EXTRAS[row]):
            self.sender = self._byte(source) | self._byte(source + 1) << 8
            self._drop(size)
            self._skipping, self._is_lost = signature, False
            return message if self._is_addressed(message, messages.TARGETS[row]) else NOTHING
        self._drop(1)  # a good frame may start inside this one
        self._is_lost = True
        return NOTHING

    def _checksum_holds(self, header: int, length: int, extra: int) -> bool:
        """It also copies the payload, and puts back the zeros that were cut from its end."""
        self.clear()
        checksum, end = 0xFFFF, header + length
        for i in range(1, end):
            byte = self._byte(i)
            checksum = _accumulate(checksum, byte)
            if i >= header:
                self.payload[i - header] = byte
        return _accumulate(checksum, extra) == self._byte(end) | self._byte(end + 1) << 8

    def _is_addressed(self, message: int, at: int) -> bool:
        if self.sender == self.system | _COMPONENT << 8:  # an echo
            return False
        is_for_component = message in messages.FOR_WHOLE_SYSTEM or self.payload[at + 1] <= _COMPONENT
        return message == messages.HEARTBEAT or (self.payload[at] in (0, self.system) and is_for_component)

    def _byte(self, at: int) -> int:
        return self._ring[(self._start + at) & (_RING - 1)]

    def _drop(self, most: int) -> int:
        count = min(most, self._held)
        self._start = (self._start + count) & (_RING - 1)
        self._held -= count
        return count

    def schedule(self, message: int) -> None:
        """Have it sent when its turn comes."""
        self.due |= 1 << messages.row_of_sent(message)

    def tell(self, answer: int) -> None:
        self.notices |= 1 << answer

    def send(self, row: int) -> None:
        """Add the payload to the output, as that message."""
        length, start, out = _LONGEST, self.waiting, self.outgoing
        while length > 1 and not self.payload[length - 1]:
            length -= 1
        self._sequence = (self._sequence + 1) & 0xFF
        _put(out, start, _VERSION_2 | length << 8)
        _put(out, start + 4, self._sequence | self.system << 8 | _COMPONENT << 16)
        _put(out, start + 7, messages.SENT_IDS[row])
        checksum, body = 0xFFFF, start + _HEADER
        for i in range(start + 1, body + length):
            if i >= body:
                out[i] = self.payload[i - body]
            checksum = _accumulate(checksum, out[i])
        _put(out, body + length, _accumulate(checksum, messages.SENT_EXTRAS[row]))
        self.waiting = body + length + 2

    def clear(self) -> None:
        for at in range(0, _LONGEST, 4):
            self.put(at, 0)

    def short(self, at: int) -> int:
        return word(self.payload, at) & 0xFFFF

    def real(self, at: int) -> float:
        return real(self.payload, at)

    def whole(self, at: int) -> int:
        """A float that stands for a whole number. −1 if it is NaN, and −2 if it is no such number."""
        number = self.real(at)
        whole = rounded(number)
        return whole if whole == number or isnan(number) else -2

    def make_whole(self, at: int, frame: int) -> None:
        """Turn the float x and y of an older message into the ints of a newer one."""
        scale, limit = (_DEGREE, 180.0) if item.is_global(frame) else (item.LOCAL_SCALE, 90_000.0)
        scale = 1 if frame == item.NO_FRAME else scale
        for place in (at, at + 4):
            number = self.real(place)
            if abs(number) <= limit:
                units = int(number)  # apart, so that the product rounds no further
                self.put(place, units * scale + round((number - units) * scale))
            else:
                self.put(place, item.UNSTATED if isnan(number) else _IMPOSSIBLE)

    def put(self, at: int, number: int) -> None:
        """It writes four bytes, so put a narrower field before those that follow it."""
        _put(self.payload, at, number)

    def put_real(self, at: int, number: float) -> None:
        pack_into("<f", self.payload, at, number)

    def put_vector(self, at: int, x: float, y: float, z: float) -> None:
        self.put_real(at, x)
        self.put_real(at + 4, y)
        self.put_real(at + 8, z)

    def put_north_east_down(self, at: int, vector: Vector3) -> None:
        self.put_vector(at, vector.y, vector.x, -vector.z)


def rounded(number: float) -> int:
    """−1, which MAVLink takes for unknown, if it is NaN or too large."""
    return round(number) if abs(number) < 2e9 else -1


def _put(data: bytearray, at: int, number: int) -> None:
    pack_into("<i", data, at, number)


def _row_of(message: int) -> int:
    for row, known in enumerate(messages.RECEIVED_IDS):
        if known == message:
            return row
    return -1


def _accumulate(checksum: int, byte: int) -> int:
    """One byte of CRC-16/MCRF4XX."""
    low = (byte ^ checksum) & 0xFF
    low = (low ^ low << 4) & 0xFF
    return (checksum >> 8 ^ low << 8 ^ low << 3 ^ low >> 4) & 0xFFFF
