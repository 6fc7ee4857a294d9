"""What the models of serial parts share."""

from collections import deque
from collections.abc import Callable, Sequence


class Wire:
    """A UART's transmitter, whose bytes arrive one after another.

    `compose` is asked for a message at each multiple of `period_us`, so a part talks even while nobody feeds it.
    """

    def __init__(self, baudrate: int, period_us: int, compose: Callable[[int], bytes], bits: int = 10) -> None:
        self.baudrate = baudrate
        self.period_us = period_us
        self._compose = compose
        self._bits = bits
        self._due_us = 0
        self._free_us = 0.0
        self._bytes: deque[tuple[float, int]] = deque()  # each with the time of its stop bit's end

    def send(self, data: bytes, time_us: int) -> None:
        self._free_us = max(self._free_us, time_us)
        for byte in data:
            self._free_us += self._bits * 1e6 / self.baudrate
            self._bytes.append((self._free_us, byte))

    def run_until(self, time_us: int) -> None:
        while self._due_us <= time_us:
            if self._free_us < self._due_us + self.period_us:  # a part that has fallen behind drops messages
                self.send(self._compose(self._due_us), self._due_us)
            self._due_us += self.period_us

    def send_now(self, data: bytes, time_us: int) -> None:
        """Send a message in place of the next regular one, unless the wire has fallen behind."""
        self.run_until(time_us - 1)
        if self._free_us < time_us + self.period_us:
            self.send(data, time_us)
        self._due_us = time_us + self.period_us

    def take(self, time_us: int) -> bytes:
        self.run_until(time_us)
        arrived = bytearray()
        while self._bytes and self._bytes[0][0] <= time_us:
            arrived.append(self._bytes.popleft()[1])
        return bytes(arrived)


class SerialModel:
    """A part that only talks."""

    wire: Wire

    @property
    def baudrate(self) -> int:
        return self.wire.baudrate

    def take(self, time_us: int) -> bytes:
        return self.wire.take(time_us)

    def receive(self, data: bytes) -> None:
        """It ignores what it is sent."""


def resting_channels() -> list[int]:
    """µs: roll, pitch, throttle, yaw, and twelve switches that are off."""
    return [1500, 1500, 1000, 1500] + [1000] * 12


def packed_channels(channels: Sequence[int]) -> bytes:
    """Sixteen pulses in µs, as CRSF and SBUS send them."""
    steps = [min(max(round((pulse - 1500) * 8 / 5) + 992, 0), 2047) for pulse in channels]
    return sum(step << 11 * i for i, step in enumerate(steps)).to_bytes(22, "little")
