"""An I2C bus that can be freed, at the start and in flight, after NXP's UM10204, section 3.1.16, "Bus clear"."""

import machine
from machine import Pin

from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SPEED = const(400_000)  # Hz
_MOST_CLOCKS = const(9)

# In µs. On an RP2 a timeout is for a whole read. The longest, an MPU6050's, takes about 450, and weak pull-ups, a part
# that holds the clock, and interrupts all add to that. In software it is for each time that a part holds the clock.
_SET_UP_TIMEOUT = const(50_000)
_FLIGHT_TIMEOUT = const(1500)


class Bus:
    """`number` is an RP2's controller. With None the bus is worked by software, as an ESP32's must be.

    Whatever timeout it is given, the ESP32's own driver may wait a second for a stuck bus.
    """

    def __init__(self, number: "int | None", sda: int, scl: int) -> None:
        self.data, self._clock = Pin(sda), Pin(scl)  # `data()` is 1 between transfers, unless the bus is stuck
        self._timeout, self._number = _SET_UP_TIMEOUT, number
        self.i2c: Any = machine.SoftI2C(self._clock, self.data) if number is None else None
        self.clear()

    def hurry(self) -> None:
        """Shorten the timeout for flight, once the parts are set up."""
        self._timeout = _FLIGHT_TIMEOUT
        self.clear()

    def clear(self) -> bool:
        """Returns whether both lines are then high. It takes about as long as a transfer, and allocates nothing.

        A part that has missed a clock pulse, or whose reader was reset, is still sending, and holds SDA low for each 0
        bit. Every pulse here ends in an attempt at a STOP, which succeeds once the part sends a 1 or waits for its
        acknowledgement. A call outlasts the 1.3 µs for which a level must be held.
        """
        data, clock = self.data, self._clock
        data.init(Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
        clock.init(Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
        for _ in range(_MOST_CLOCKS + 1):
            clock(0)
            data(0)
            clock(1)
            data(1)
            if is_free := data() and clock():
                break
        if self._number is None:
            self.i2c.init(clock, data, freq=_SPEED, timeout=self._timeout)
        else:  # this resets the controller, gives it the pins, and returns the one object that there is for it
            self.i2c = machine.I2C(self._number, sda=data, scl=clock, freq=_SPEED, timeout=self._timeout)
        return bool(is_free)
