"""The BMP280, from Bosch Sensortec's BST-BMP280-DS001, revision 1.26, trimmed as in its worked example."""

import math
import struct
from bisect import bisect_left

from midge.signals import BAROMETER, Readings
from midge_host.simulator.models.registers import RegisterPart

EXAMPLE_TRIMMING = (27504, 26435, -1000, 36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000)
EXAMPLE_TEMPERATURE = 519888  # counts, for 25.08 °C

_CALIBRATION, _ID, _RESET, _STATUS, _CTRL_MEAS, _CONFIG, _DATA = 0x88, 0xD0, 0xE0, 0xF3, 0xF4, 0xF5, 0xF7
_SKIPPED = 0x80000
_OVERSAMPLING = (0, 1, 2, 4, 8, 16, 16, 16)
_STANDBY = (500, 62_500, 125_000, 250_000, 500_000, 1_000_000, 2_000_000, 4_000_000)  # µs
_NORMAL = 3


class Bmp280Model(RegisterPart):
    """Set `temperature_count` to warm it, or `pressure_count` to override the air."""

    def __init__(self, address: int = 0x76, identity: int = 0x58, trimming: tuple[int, ...] = EXAMPLE_TRIMMING) -> None:
        super().__init__(address)
        self.temperature_count = EXAMPLE_TEMPERATURE
        self.pressure_count: int | None = None
        self._identity, self._trimming = identity, trimming
        self._altitude = math.nan
        self._noise = 0  # counts: the least that a real part has, so that no two measurements in a row are alike
        self.reset()

    def reset(self) -> None:
        """As after a dip in its supply."""
        self.registers = bytearray(256)
        self.registers[_ID] = self._identity
        struct.pack_into("<HhhHhhhhhhhh", self.registers, _CALIBRATION, *self._trimming)
        self._show(_SKIPPED, _SKIPPED)
        self._done = 0  # µs, when the measurement under way ends
        self._deaf_until = self._after(2000)

    def write_byte(self, byte: int) -> bool:
        """Writes do not advance: each byte has its register's number before it."""
        is_data = not self._pointer_bytes_due
        super().write_byte(byte)
        self._pointer_bytes_due = int(is_data)
        return True

    def pascals(self, pressure_count: int) -> float:
        """The compensation in 64-bit floats, of section 8.1."""
        t1, t2, t3, p1, p2, p3, p4, p5, p6, p7, p8, p9 = self._trimming
        heat = self.temperature_count / 16384 - t1 / 1024
        v = int(heat * t2 + (heat / 8) ** 2 * t3) / 2 - 64000
        offset = (v * v * p6 / 32768 + v * p5 * 2) / 4 + p4 * 65536
        span = (1 + (p3 * v * v / 524288 + p2 * v) / 524288 / 32768) * p1
        p = (1048576 - pressure_count - offset / 4096) * 6250 / span
        return p + (p9 * p * p / 2147483648 + p * p8 / 32768 + p7) / 16

    def measure(self, readings: Readings) -> None:
        if readings.fresh & BAROMETER:
            self._altitude = readings.barometer
        control = self.registers[_CTRL_MEAS]
        if not (control & 3 and self._has_come(self._done)):
            return
        if control & 3 == _NORMAL:
            self._done = max(self._done, self._after(-1000)) + _STANDBY[self.registers[_CONFIG] >> 5] + self._time()
        else:
            self.registers[_CTRL_MEAS] &= ~3
        if self.pressure_count is not None or math.isfinite(self._altitude):
            pressure = self._count_of_air() if self.pressure_count is None else self.pressure_count
            self._show(_resolved(pressure, control >> 2 & 7), _resolved(self.temperature_count, control >> 5))

    def _count_of_air(self) -> int:
        pascals = 101_325 * (1 - 0.0065 * self._altitude / 288.15) ** 5.25588
        self._noise ^= 1
        count = bisect_left(range(1 << 20), -pascals, key=lambda count: -self.pascals(count))
        return min(count & ~1 | self._noise, 0xFFFFF)

    def _time(self) -> int:
        """µs for a measurement, as table 13 has it."""
        control = self.registers[_CTRL_MEAS]
        return 1500 + 2000 * (_OVERSAMPLING[control >> 5] + _OVERSAMPLING[control >> 2 & 7])

    def _show(self, pressure: int, temperature: int) -> None:
        self.registers[_DATA : _DATA + 6] = (pressure << 28 | temperature << 4).to_bytes(6, "big")

    def read(self, register: int) -> int:
        if register == _STATUS:
            return 0x08 if self.registers[_CTRL_MEAS] & 3 else 0
        return self.registers[register % 256]

    def write(self, register: int, byte: int) -> None:
        if register == _RESET and byte == 0xB6:
            self.reset()
        elif register == _CTRL_MEAS:
            self.registers[register] = byte
            self._done = self._after(self._time())
        elif register == _CONFIG and self.registers[_CTRL_MEAS] & 3 != _NORMAL:
            self.registers[register] = byte


def _resolved(count: int, oversampling: int) -> int:
    """16 bits for one sample, and another for each doubling."""
    unused = max(5 - oversampling, 0)
    return count >> unused << unused if oversampling else _SKIPPED
