"""The QMC5883L and QMC5883P, from QST's 13-52-04 and 13-52-19."""

import struct

from midge.signals import MAGNETOMETER, Readings
from midge_host.simulator.models.registers import Axes, RegisterPart, counts, in_part_axes, is_finite

_PERIODS = (100_000, 20_000, 10_000, 5000)  # µs, by ODR
_READY, _OVERFLOW, _SOFT_RESET = 0x01, 0x02, 0x80
_MICROTESLA_IN_GAUSS = 100


class _Compass(RegisterPart):
    IDENTITY: tuple[int, int]  # its register and value
    DATA: int
    STATUS: int
    CONTROL_1: int  # with the mode and the rate; control register 2 is the next
    OTHER: int  # the one more that can be written
    LARGEST: int  # counts

    def __init__(self, address: int, axes: Axes) -> None:
        super().__init__(address)
        self._axes = axes
        self._field: list[float] | None = None  # µT, in its own axes
        self._samples = 0
        self.reset()

    def reset(self) -> None:
        """As after a dip in its supply."""
        self.registers = bytearray(256)
        self.registers[self.IDENTITY[0]] = self.IDENTITY[1]
        self._done = 0

    def measure(self, readings: Readings) -> None:
        if readings.fresh & MAGNETOMETER:
            is_alive = is_finite(readings.magnetometer)
            self._field = in_part_axes(readings.magnetometer, self._axes) if is_alive else None
        control = self.registers[self.CONTROL_1]
        if self._field and control & 1 and self._has_come(self._done):
            self._done = self._after(_PERIODS[control >> 2 & 3])
            self._samples += 1
            x, y, z = self._in_counts(self._field)
            x += self._samples % 3 - 1  # the least noise that a real part has
            sample = counts([x, y, z], 1)
            struct.pack_into("<3h", self.registers, self.DATA, *sample)
            self.registers[self.STATUS] = _READY | _OVERFLOW * (max(map(abs, sample)) > self.LARGEST)

    def _in_counts(self, field: list[float]) -> list[float]:
        raise NotImplementedError

    def write(self, register: int, byte: int) -> None:
        if register == self.CONTROL_1 + 1 and byte & _SOFT_RESET:
            self.reset()
        elif register in (self.CONTROL_1, self.CONTROL_1 + 1, self.OTHER):
            self.registers[register] = byte
            self._done = self._after(_PERIODS[self.registers[self.CONTROL_1] >> 2 & 3])


class Qmc5883LModel(_Compass):
    IDENTITY, DATA, STATUS, CONTROL_1, OTHER, LARGEST = (0x0D, 0xFF), 0x00, 0x06, 0x09, 0x0B, 32766

    def __init__(self, axes: Axes = (1, 2, 3)) -> None:
        super().__init__(0x0D, axes)
        self._is_locked = False

    def measure(self, readings: Readings) -> None:
        if not self._is_locked:
            super().measure(readings)

    def _in_counts(self, field: list[float]) -> list[float]:
        in_gauss = (12000, 3000)[self.registers[self.CONTROL_1] >> 4 & 3]
        return [component * in_gauss / _MICROTESLA_IN_GAUSS for component in field]

    def write(self, register: int, byte: int) -> None:
        super().write(register, byte)
        if register == self.CONTROL_1 + 1 and byte & _SOFT_RESET:
            self._is_locked = False

    def read(self, register: int) -> int:
        if register < self.STATUS:  # a sample is kept until its last byte has been read
            self._is_locked = register != self.STATUS - 1
            self.registers[self.STATUS] &= ~_READY
        return self.registers[register % 256]


class Qmc5883PModel(_Compass):
    IDENTITY, DATA, STATUS, CONTROL_1, OTHER, LARGEST = (0x00, 0x80), 0x01, 0x09, 0x0A, 0x29, 30000

    def __init__(self, axes: Axes = (1, 2, 3)) -> None:
        super().__init__(0x2C, axes)

    def _in_counts(self, field: list[float]) -> list[float]:
        """Only 0x06 is documented for the register of signs. With any other value, this reverses two axes."""
        in_gauss = (1000, 2500, 3750, 15000)[self.registers[self.CONTROL_1 + 1] >> 2 & 3]
        x, y, z = (component * in_gauss / _MICROTESLA_IN_GAUSS for component in field)
        return [x, y, z] if self.registers[self.OTHER] == 0x06 else [x, -y, -z]

    def read(self, register: int) -> int:
        byte = self.registers[register % 256]
        if register == self.STATUS:
            self.registers[register] = 0
        return byte
