"""What the wiring asks of a part's model, by the way that the part is connected."""

from collections import deque
from typing import Protocol, runtime_checkable

from midge.signals import Readings


@runtime_checkable
class Sensor(Protocol):
    def feed(self, readings: Readings, time_us: int, /) -> None:
        """Take what the simulator measured in its latest step."""


class I2cPart(Protocol):
    @property
    def address(self) -> int: ...

    def start(self, reading: bool, /) -> bool:
        """Whether the part acknowledges its address."""

    def write_byte(self, byte: int, /) -> bool: ...

    def read_byte(self) -> int: ...

    def stop(self) -> None: ...


class SpiPart(Protocol):
    def select(self, active: bool, /) -> None: ...

    def exchange(self, byte: int, /) -> int: ...


class UartPart(Protocol):
    @property
    def baudrate(self) -> int: ...

    def take(self, time_us: int, /) -> bytes:
        """What has crossed the wire since the last call."""

    def receive(self, data: bytes, /) -> None: ...


class AnaloguePart(Protocol):
    @property
    def volts(self) -> float: ...


class PinListener(Protocol):
    def on_pin(self, level: bool, time_us: int, /) -> None: ...


class PinDriver(Protocol):
    edges: deque[tuple[int, bool]]  # those still to come: the time in µs, and the level after it
