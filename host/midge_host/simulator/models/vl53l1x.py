"""The VL53L1X, as ST's ultra lite driver and full API show it. ST publishes no register map."""

import math
from collections import defaultdict

from midge.signals import FRONT, Readings
from midge_host.simulator.models.registers import RANGE_FIELDS, RegisterPart

_DEVICE_ADDRESS, _GPIO_MUX, _GPIO_STATUS, _INTERRUPT_CONFIG, _PERIOD = 0x01, 0x30, 0x31, 0x46, 0x6C
_INTERRUPT_CLEAR, _MODE_START, _RANGE_STATUS, _STREAM_COUNT, _RANGE = 0x86, 0x87, 0x89, 0x8B, 0x96
_OSCILLATOR = 0x1B4  # ticks a millisecond; each part has its own
_CONSTANTS = {0xDE: _OSCILLATOR >> 8, 0xDF: _OSCILLATOR & 0xFF, 0xE5: 0x03, _GPIO_MUX: 0x11}

# By the registers 0x4B, 0x60, 0x63, 0x69 and 0x78 to 0x7B: the reach in m, and timing budgets in ms by 0x5E and 0x61.
_MODE_REGISTERS = (0x4B, 0x60, 0x63, 0x69, 0x78, 0x79, 0x7A, 0x7B)
_MODES = {
    "1407053807050606": (1.3, {(0x1D, 0x27): 15, (0x51, 0x6E): 20, (0xD6, 0x6E): 33, (0x1AE, 0x1E8): 50}),
    "0a0f0db80f0d0e0e": (4.0, {(0x1E, 0x22): 20, (0x60, 0x6E): 33, (0xAD, 0xC6): 50, (0x1CC, 0x1F1): 100}),
}
_GUARD = 4  # ms that the period must exceed the budget by; if it does not, every other start is missed
NO_TARGET, TOO_NOISY, COMPLETE, NO_WRAP_CHECK = 4, 6, 9, 19


class Vl53l1xModel(RegisterPart):
    """It takes the worse case of what ST leaves open: no new result until the last one's interrupt is cleared.

    Set `status` to have each measurement end with that one.
    """

    POINTER_BYTES = 2

    def __init__(self, flag: int = FRONT, offset: float = 0.0, identity: int = 0xEACC) -> None:
        super().__init__(0x29)
        self.status: int | None = None
        self._flag, self._offset, self._identity = flag, offset, identity
        self._distance = math.nan  # m from its window
        self._is_shut_down = False  # the pin has a pull-up
        self.reset()

    def reset(self) -> None:
        """As after a dip in its supply."""
        self.address = 0x29
        self._registers = defaultdict(int, {**_CONSTANTS, 0x10F: self._identity >> 8, 0x110: self._identity & 0xFF})
        self._has_interrupt = False
        self._done: int | None = None  # µs, when the measurement under way ends
        self._reach, self._period, self._measurements = 0.0, 0, 0
        self._deaf_until = self._after(2000)

    def on_pin(self, level: bool, time_us: int) -> None:
        """XSHUT."""
        if level == self._is_shut_down:
            self.reset()
        self._is_shut_down = not level

    def _is_listening(self) -> bool:
        return not self._is_shut_down and super()._is_listening()

    def measure(self, readings: Readings) -> None:
        if readings.fresh & self._flag:
            self._distance = getattr(readings, RANGE_FIELDS[self._flag]) - self._offset
        if self._done is not None and self._has_come(self._done):
            self._done = max(self._done, self._after(-1000)) + self._period
            self._finish()

    def _finish(self) -> None:
        if self._has_interrupt:
            return
        status, millimetres = COMPLETE if self._measurements else NO_WRAP_CHECK, 321  # a failure leaves some number
        if math.isnan(self._distance):
            status = TOO_NOISY
        elif self._distance > self._reach:
            status = NO_TARGET
        else:
            millimetres = round(max(self._distance, 0.0) * 1000)
        count = self._measurements if self._measurements < 0x100 else 0x80 | self._measurements & 0x7F
        self._registers[_RANGE_STATUS] = status if self.status is None else self.status
        self._registers[_STREAM_COUNT] = count
        self._registers[_RANGE], self._registers[_RANGE + 1] = divmod(millimetres, 256)
        self._has_interrupt = self._registers[_INTERRUPT_CONFIG] == 0x20
        self._measurements += 1

    def _begin(self) -> None:
        """With settings that are none of ST's, it never measures."""
        mode = bytes(self._registers[register] for register in _MODE_REGISTERS).hex()
        self._reach, budgets = _MODES.get(mode, (0.0, {}))
        budget = budgets.get((self._number(0x5E, 2), self._number(0x61, 2)))
        period = round(self._number(_PERIOD, 4) / (_OSCILLATOR * 1.075))
        if budget and period:
            self._period = 1000 * period * math.ceil((budget + _GUARD) / period)
            self._done, self._measurements = self._after(1000 * budget), 0
            if self._now is None:
                self._finish()

    def _number(self, register: int, size: int) -> int:
        return int.from_bytes(bytes(self._registers[register + i] for i in range(size)), "big")

    def read(self, register: int) -> int:
        if register == _GPIO_STATUS:
            is_active_low = bool(self._registers[_GPIO_MUX] & 0x10)
            return 0x02 | (self._has_interrupt != is_active_low)
        return self._registers[register]

    def write(self, register: int, byte: int) -> None:
        if register == _DEVICE_ADDRESS:
            self.address = byte & 0x7F
        elif register == _INTERRUPT_CLEAR:
            self._has_interrupt = self._has_interrupt and not byte & 1
        elif register == _MODE_START:
            self._done = None
            if byte == 0x40:
                self._begin()
        elif register < _INTERRUPT_CLEAR:
            self._registers[register] = byte
