"""Reads a UART without waiting, and hands the bytes to a protocol's parser."""

from midge.signals import Readings
from midge.subset import Protocol, const, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import UART

_KEPT = const(100)  # bytes, the longest frame that a parser may leave unfinished
_MOST_IN_POLL = const(112)  # bytes; ExpressLRS at 1000 Hz sends 104 in 4 ms
_BAUD_PER_BYTE = const(2300)  # at 250 Hz, a byte a poll for each 2500 baud would only just keep up


class Parser(Protocol):
    def parse(self, data: bytearray, at: int, end: int, readings: Readings) -> int:
        """Decode `data[at:end]`, and give the index of the first byte that is to be shown again."""
        ...


class SerialPart:
    """A part that streams over a UART. Poll it 250 times a second."""

    parser: Parser
    _start: int

    def __init__(self, uart: "UART", parser: Parser) -> None:
        if hasattr(parser, "configure"):
            parser.configure(uart)
        self.parser = parser
        self._uart = uart
        self._most = min(parser.BAUDRATE // _BAUD_PER_BYTE, _MOST_IN_POLL)  # type: ignore[attr-defined]
        self._data = bytearray(_KEPT + self._most)  # what the parser left, ending at _KEPT, and then the new bytes
        self._new = memoryview(self._data)[_KEPT:]
        self._start = _KEPT

    def poll(self, readings: Readings) -> None:
        # Asked for more than has arrived, the RP2's readinto waits for milliseconds, whatever its timeouts.
        count = self._uart.any()
        if count:
            count = self._uart.readinto(self._new, count if count < self._most else self._most) or 0
        self._parse(count, readings)

    @tick
    def _parse(self, count: int, readings: Readings) -> None:
        data, end = self._data, _KEPT + count
        left = self.parser.parse(data, self._start, end, readings)
        self._start = max(left - count, 0)
        if count:
            for i in range(self._start, _KEPT):
                data[i] = data[i + count]
