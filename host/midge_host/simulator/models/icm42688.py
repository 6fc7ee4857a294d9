"""The ICM-42688-P, from TDK InvenSense's DS-000347, revision 1.5. Its filters are checked, but do not filter."""

import struct

from midge.signals import Readings
from midge_host.simulator.models.registers import Axes, InertialPart, counts

_DEVICE_CONFIG, _DATA, _INTF_CONFIG0, _PWR_MGMT0, _GYRO_CONFIG0, _ACCEL_CONFIG0 = 0x11, 0x1F, 0x4C, 0x4E, 0x4F, 0x50
_WHO_AM_I, _REG_BANK_SEL = 0x75, 0x76
_RESET_VALUES = {  # by bank and number
    (0, 0x13): 0x05, (0, 0x4C): 0x30, (0, 0x4D): 0x91, (0, 0x4E): 0x00, (0, 0x4F): 0x06, (0, 0x50): 0x06,
    (0, 0x51): 0x16, (0, 0x52): 0x11, (0, 0x53): 0x0D,
    (1, 0x0B): 0xA0, (1, 0x0C): 0x0D, (1, 0x0D): 0xAA, (1, 0x0E): 0x80, (1, 0x7A): 0x83, (1, 0x7C): 0x5F,
    (2, 0x03): 0x30, (2, 0x04): 0x40, (2, 0x05): 0x62,
}  # fmt: skip
_CHANGEABLE_WHILE_ON = {(0, _PWR_MGMT0), (0, _GYRO_CONFIG0), (0, _ACCEL_CONFIG0)}  # section 12.9
_ANTI_ALIAS = {  # section 5.3: the bandwidth in Hz, by DELT, DELTSQR and BITSHIFT
    (1, 1, 15): 42, (2, 4, 13): 84, (3, 9, 12): 126, (4, 16, 11): 170, (5, 25, 10): 213, (6, 36, 10): 258,
    (7, 49, 9): 303, (8, 64, 9): 348, (13, 170, 8): 585,
}  # fmt: skip
_NO_SAMPLE = [-32768] * 3
_GYROSCOPE_START, _ACCELEROMETER_START = 30_000, 10_000  # µs


class Icm42688Model(InertialPart):
    def __init__(self, axes: Axes = (1, 2, 3), address: int = 0x68, identity: int = 0x47) -> None:
        super().__init__(address, axes)
        self._identity = identity
        self.reset()

    def reset(self) -> None:
        """As after a dip in its supply."""
        self._registers = dict(_RESET_VALUES)
        self._bank = 0
        self._gyroscope_ready = self._accelerometer_ready = 0
        self._data = struct.pack(">6h", *_NO_SAMPLE, *_NO_SAMPLE)
        self._deaf_until = self._after(1000)

    @property
    def bandwidths(self) -> tuple[int | None, int | None]:
        """Hz, of the gyroscope's and the accelerometer's anti-alias filters; None for a setting that is not known."""

        def bandwidth(delt: int, bank: int, at: int) -> int | None:
            low, high = self._registers[bank, at], self._registers[bank, at + 1]
            return _ANTI_ALIAS.get((delt & 0x3F, (high & 0x0F) << 8 | low, high >> 4))

        return bandwidth(self._registers[1, 0x0C], 1, 0x0D), bandwidth(self._registers[2, 0x03] >> 1, 2, 0x04)

    def start(self, reading: bool) -> bool:
        return self._registers[0, _INTF_CONFIG0] & 3 != 3 and super().start(reading)

    def exchange(self, byte: int) -> int:
        return 0 if self._registers[0, _INTF_CONFIG0] & 3 == 2 else super().exchange(byte)

    def measure(self, readings: Readings) -> None:
        self._take_motion(readings)
        power, rates, forces = self._registers[0, _PWR_MGMT0], _NO_SAMPLE, _NO_SAMPLE
        if power & 0x0C == 0x0C and self._has_come(self._gyroscope_ready):
            rates = counts(self._rates, 16.384 * 2 ** (self._registers[0, _GYRO_CONFIG0] >> 5), -32766)
        if power & 0x02 and self._has_come(self._accelerometer_ready):
            forces = counts(self._forces, 2048 * 2 ** (self._registers[0, _ACCEL_CONFIG0] >> 5), -32766)
        self._data = struct.pack(">6h" if self._registers[0, _INTF_CONFIG0] & 0x10 else "<6h", *forces, *rates)

    def read(self, register: int) -> int:
        if self._bank == 0 and _DATA <= register < _DATA + len(self._data):
            return self._data[register - _DATA]
        if register == _REG_BANK_SEL:
            return self._bank
        if (self._bank, register) == (0, _WHO_AM_I):
            return self._identity
        return self._registers.get((self._bank, register), 0)

    def write(self, register: int, byte: int) -> None:
        place, power = (self._bank, register), self._registers[0, _PWR_MGMT0]
        if register == _REG_BANK_SEL:
            self._bank = byte & 7
        elif place == (0, _DEVICE_CONFIG):
            if byte & 1:
                self.reset()
        elif place in self._registers and (place in _CHANGEABLE_WHILE_ON or not power & 0x0F):
            self._registers[place] = byte
        if place == (0, _PWR_MGMT0):
            if not power & 0x0C:
                self._gyroscope_ready = self._after(_GYROSCOPE_START)
            if not power & 0x02:
                self._accelerometer_ready = self._after(_ACCELEROMETER_START)
