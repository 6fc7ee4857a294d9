"""The MPU6500 and MPU6050, from InvenSense's RM-MPU-6500A-00 and RM-MPU-6000A-00. Their filters do not filter."""

import struct
from functools import partial

from midge.signals import Readings
from midge_host.simulator.models.registers import Axes, InertialPart, counts

_SMPLRT_DIV, _CONFIG, _GYRO_CONFIG, _ACCEL_CONFIG, _ACCEL_CONFIG_2 = 0x19, 0x1A, 0x1B, 0x1C, 0x1D
_INT_ENABLE, _INT_STATUS, _DATA, _USER_CTRL, _PWR_MGMT_1, _WHO_AM_I = 0x38, 0x3A, 0x3B, 0x6A, 0x6B, 0x75
_WRITABLE = {_SMPLRT_DIV, _CONFIG, _GYRO_CONFIG, _ACCEL_CONFIG, _INT_ENABLE, _USER_CTRL, _PWR_MGMT_1}
_MPU6050 = 0x68
_SLEEP, _I2C_IF_DIS = 0x40, 0x10
_RESET_TIME = 100_000  # µs
_TEMPERATURE = 1335  # counts, for 25 °C on an MPU6500


class Mpu6500Model(InertialPart):
    """An MPU6050 starts asleep. The others start awake, at ±250°/s and ±2 g."""

    def __init__(self, axes: Axes = (1, 2, 3), identity: int = 0x70, address: int = 0x68) -> None:
        super().__init__(address, axes)
        self._identity = identity
        self._writable = _WRITABLE if identity == _MPU6050 else {*_WRITABLE, _ACCEL_CONFIG_2}
        self._steps = 0
        self.reset()

    def reset(self) -> None:
        """As after a dip in its supply."""
        self.registers = bytearray(256)
        self.registers[_WHO_AM_I] = self._identity
        self.registers[_PWR_MGMT_1] = _SLEEP if self._identity == _MPU6050 else 0x01
        self._deaf_until = self._after(_RESET_TIME)

    @property
    def bandwidths(self) -> tuple[int, int]:
        """Hz, of the gyroscope's and the accelerometer's filters."""
        setting = self.registers[_CONFIG] & 7
        if self._identity == _MPU6050:
            return (256, 188, 98, 42, 20, 10, 5)[setting], (260, 184, 94, 44, 21, 10, 5)[setting]
        accelerometer = (460, 184, 92, 41, 20, 10, 5, 460)[self.registers[_ACCEL_CONFIG_2] & 7]
        return (250, 184, 92, 41, 20, 10, 5, 3600)[setting], accelerometer

    def start(self, reading: bool) -> bool:
        return not self.registers[_USER_CTRL] & _I2C_IF_DIS and super().start(reading)

    def measure(self, readings: Readings) -> None:
        self._take_motion(readings)
        self._steps += 1
        registers = self.registers
        divider = registers[_SMPLRT_DIV] + 1 if 0 < registers[_CONFIG] & 7 < 7 else 1
        if self._is_listening() and not registers[_PWR_MGMT_1] & _SLEEP and self._steps % divider == 0:
            forces = counts(self._forces, 16384 >> (registers[_ACCEL_CONFIG] >> 3 & 3))
            rates = counts(self._rates, 131.072 / 2 ** (registers[_GYRO_CONFIG] >> 3 & 3))
            struct.pack_into(">7h", registers, _DATA, *forces, _TEMPERATURE, *rates)
            registers[_INT_STATUS] |= 1

    def read(self, register: int) -> int:
        byte = self.registers[register]
        if register == _INT_STATUS:
            self.registers[register] = 0
        return byte

    def write(self, register: int, byte: int) -> None:
        if register == _PWR_MGMT_1 and byte & 0x80:
            self.reset()
        elif register in self._writable:
            self.registers[register] = byte


Mpu6050Model = partial(Mpu6500Model, identity=_MPU6050)
Mpu9250Model = partial(Mpu6500Model, identity=0x71)
