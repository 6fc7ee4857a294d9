"""The AX6's registers, as its data sheet in ax6.py gives them. This runs on your computer, and is never flashed."""

import math
import struct

from midge_host.simulator.models import RegisterPart, counts, in_part_axes


class Ax6Model(RegisterPart):
    def __init__(self, axes):
        super().__init__()
        self.axes = axes
        self.registers[0x00] = 0xA6

    def measure(self, readings):
        control = self.registers[0x01]
        rates, forces = in_part_axes(readings.gyroscope, self.axes), in_part_axes(readings.accelerometer, self.axes)
        is_on = control & 0x80 and math.isfinite(sum(rates + forces))  # a fault of the simulated sensor gives NaN
        self.registers[0x10] = 1 if is_on else 0
        if is_on:
            full_scale = math.radians(250 << (control & 3))
            words = counts(rates, 32768 / full_scale) + counts(forces, 32768 / (16 * 9.80665))
            struct.pack_into("<6h", self.registers, 0x11, *words)
