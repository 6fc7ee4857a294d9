"""The HC-SR04 sonar, after the module's manual: a trigger of 10 µs, 60 ms between pings, and an echo pulse to time."""

from math import inf

from utime import sleep_us, ticks_us

from midge.signals import SONAR, Readings
from midge.subset import Ints, const, ints, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import Pin

# What the interrupt notes: how many edges have come since the ping, and the times of the first two.
_EDGES = const(0)
_RISE = const(1)
_FALL = const(2)

_POLLS_IN_PING = const(3)
_TICKS_MASK = const(0x3FFFFFFF)  # `ticks_us` wraps at 2³⁰
_METRES_IN_MICROSECOND = 343.0e-6 / 2  # there and back, at 20 °C
_REACH = 4.0  # m; with no echo, the pulse is longer than this


class Hcsr04:
    """Ranges at 17 Hz. `offset` is metres from the craft's centre. A module that does not answer gives nothing.

    The RP2's hard interrupts time each edge as it comes. The ESP32's wait for the tick or bus call under way to end.
    """

    RATE = 50

    _polls: int  # since the ping

    def __init__(self, trigger: "Pin", echo: "Pin", offset: float = 0.0) -> None:
        self._offset, self._polls, self._is_listening = offset, 0, False
        self._trigger, self._echo, self._pulse = trigger, echo, ints(3)
        trigger(0)
        both = echo.IRQ_RISING | echo.IRQ_FALLING
        try:
            echo.irq(self.on_edge, both, hard=True)
        except TypeError:
            echo.irq(self.on_edge, both)

    def on_edge(self, echo: "Pin") -> None:
        """The interrupt's handler. It counts edges, since the pin may have changed again by the time that it runs."""
        now, pulse = ticks_us(), self._pulse
        edges = pulse[_EDGES]
        if edges < 2:
            pulse[_RISE + edges] = now  # type: ignore[call-overload]
            pulse[_EDGES] = edges + 1

    def poll(self, readings: Readings) -> None:
        if self._listen(self._pulse, self._echo(), readings):
            self._trigger(1)
            sleep_us(10)
            self._trigger(0)

    @tick
    def _listen(self, pulse: Ints, level: int, readings: Readings) -> bool:
        """Returns whether to ping. With no echo, some modules stay high for 200 ms, and cannot be triggered then."""
        self._polls = min(self._polls + 1, _POLLS_IN_PING)
        edges, is_due = pulse[_EDGES], self._polls == _POLLS_IN_PING
        if self._is_listening and (edges == 2 or (edges == 1 and level and is_due)):
            distance = ((pulse[_FALL] - pulse[_RISE]) & _TICKS_MASK) * _METRES_IN_MICROSECOND
            readings.sonar = distance + self._offset if edges == 2 and distance <= _REACH else inf
            readings.fresh |= SONAR
            self._is_listening = False
        if level or not is_due:
            return False
        pulse[_EDGES], self._polls, self._is_listening = 0, 0, True
        return True
