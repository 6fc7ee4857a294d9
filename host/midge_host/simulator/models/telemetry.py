"""A telemetry radio."""

from midge.signals import Readings
from midge_host.simulator.models.serial import SerialModel, Wire


class TelemetryRadio(SerialModel):
    """The ground's end of a link on a UART."""

    def __init__(self, baudrate: int = 57_600) -> None:
        self.wire = Wire(baudrate, 1_000_000, lambda _: b"")
        self.heard = bytearray()
        self._now = 0  # µs

    def feed(self, readings: Readings, time_us: int) -> None:
        self._now = time_us

    def send(self, data: bytes) -> None:
        self.wire.send(data, self._now)

    def receive(self, data: bytes) -> None:
        self.heard += data
