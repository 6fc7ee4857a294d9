"""An SBUS receiver, or with `telemetry` an SBUS2 one like Futaba's R7008SB."""

from collections.abc import Sequence

from midge.signals import Readings
from midge_host.simulator.models.serial import SerialModel, Wire, packed_channels, resting_channels

LOST_FRAME, FAILSAFE = 0x04, 0x08
_BATTERY_SLOT = bytes([0x03, 0xC0, 0x2E])


def frame(channels: Sequence[int], flags: int = 0, footer: int = 0) -> bytes:
    return b"\x0f" + packed_channels(channels) + bytes([flags, footer])


class SbusModel(SerialModel):
    """Without `transmitting` it goes on sending the channels, flagged as its failsafe's."""

    def __init__(self, period_us: int = 14_000, telemetry: bool = False) -> None:
        self.channels = resting_channels()
        self.transmitting = True
        self.wire = Wire(100_000, period_us, self._compose, bits=12)
        self._telemetry = telemetry

    def feed(self, readings: Readings, time_us: int) -> None:
        self.wire.run_until(time_us)

    def _compose(self, time_us: int) -> bytes:
        flags = 0 if self.transmitting else LOST_FRAME | FAILSAFE
        if not self._telemetry:
            return frame(self.channels, flags)
        group = time_us // self.wire.period_us % 4
        return frame(self.channels, flags, group << 4 | 0x04) + (_BATTERY_SLOT if group == 0 else b"")
