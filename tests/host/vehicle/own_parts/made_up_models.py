"""The models of the parts in made_up_parts.py."""

import struct

from midge.signals import BAROMETER
from midge_host.simulator.models import RegisterPart, SerialModel, Wire, resting_channels


class AltimeterModel(RegisterPart):
    """It measures only once its reset pin is high."""

    def __init__(self, address, line):
        super().__init__(address)
        self.line, self.is_running = line, False

    def on_pin(self, level, time_us):
        self.is_running = level

    def measure(self, readings):
        if self.is_running and readings.fresh & BAROMETER:
            gain, zero = self.line
            struct.pack_into("<i", self.registers, 0x20, round((readings.barometer - zero) / gain))


class ByteReceiverModel(SerialModel):
    def __init__(self):
        self.channels, self.transmitting = resting_channels(), True
        self.wire = Wire(230_400, 10_000, self.compose)

    def compose(self, time_us):
        return bytes([0xFF, *((pulse - 1000) // 5 for pulse in self.channels)]) * self.transmitting
