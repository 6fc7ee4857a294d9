"""An ExpressLRS receiver, from TBS's "CRSF Protocol"."""

from midge.signals import Readings
from midge_host.simulator.models.serial import SerialModel, Wire, packed_channels, resting_channels

_POLYNOMIAL = 0x1D5
_STATISTICS_PERIOD_US = 100_000


def frame(kind: int, payload: bytes, address: int = 0xC8) -> bytes:
    body = bytes([kind]) + payload
    remainder = int.from_bytes(body) << 8
    while remainder > 0xFF:
        remainder ^= _POLYNOMIAL << remainder.bit_length() - 9
    return bytes([address, len(body) + 1]) + body + bytes([remainder])


def link_statistics(quality: int) -> bytes:
    return frame(0x14, bytes([60, 62, quality, 9, 0, 2, 2, 58, quality, 8]))


class CrsfModel(SerialModel):
    """Without `transmitting` it reports a link quality of 0, and sends no channels unless it `holds` them."""

    def __init__(self, rate: int = 250, holds: bool = False) -> None:
        self.channels = resting_channels()
        self.transmitting = True
        self.holds = holds
        self.wire = Wire(420_000, 1_000_000 // rate, self._compose)
        self._statistics_due_us = 0

    def feed(self, readings: Readings, time_us: int) -> None:
        self.wire.run_until(time_us)

    def _compose(self, time_us: int) -> bytes:
        data = frame(0x16, packed_channels(self.channels)) if self.transmitting or self.holds else b""
        if time_us >= self._statistics_due_us:
            self._statistics_due_us = time_us + _STATISTICS_PERIOD_US
            data += link_statistics(100 if self.transmitting else 0)
        return data
