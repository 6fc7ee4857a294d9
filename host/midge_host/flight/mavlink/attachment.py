"""The serial line between a ground station and the stack's MAVLink link."""

from midge_host.flight.attachment import Attachment
from midge_host.flight.flight import Flight
from midge_host.flight.harness.stack import LINK_STEPS, MAIL_SIZE
from midge_host.flight.records import span_of
from midge_tools.errors import MidgeError

_MOST_PENDING = 4096  # bytes, about a second's work for the link


class Mavlink(Attachment):
    """The link reads or writes at most one frame in 4 ms. During a fault of the link, bytes are lost both ways."""

    period = LINK_STEPS

    def __init__(self) -> None:
        self._pending, self._frames = bytearray(), list[bytes]()

    def attach(self, flight: Flight) -> None:
        super().attach(flight)
        if not (flight.stack and flight.stack.link):
            raise MidgeError("MAVLink needs a board that has a [link]")
        computer = flight.computer
        self._inward, self._outward = (memoryview(box)[-MAIL_SIZE:] for box in (computer.inbox, computer.outbox))
        self._heard_at = span_of(computer.told, "has_ground_station").start

    def write(self, data: bytes) -> None:
        """Queue bytes for the craft. As from a full UART, they are lost if too many are waiting."""
        if self._flight.has_link and len(self._pending) < _MOST_PENDING:
            self._pending += data

    def read(self) -> list[bytes]:
        """The frames that the craft has sent since the last call."""
        frames, self._frames = self._frames, []
        return frames

    def before_span(self) -> None:
        self._flight.computer.inbox[self._heard_at] = False  # the craft hears only what its link reads
        if self._flight.steps % LINK_STEPS == 0:
            given = self._pending[: self._outward[0]]
            del self._pending[: len(given)]
            self._inward[: 1 + len(given)] = bytes([len(given)]) + given

    def after_span(self) -> None:
        if self._flight.steps % LINK_STEPS == 0 and self._outward[1] and self._flight.has_link:
            self._frames.append(bytes(self._outward[2 : 2 + self._outward[1]]))
