"""`machine.Pin`, `ADC` and `PWM`."""

from collections.abc import Callable

from midge_host.runtimes.stand_ins.wiring import Wiring

REFERENCE_VOLTS = 3.3
FIRST_ADC_PIN = 26
_CONVERSION_NS = 2000


def conversion(volts: float) -> int:
    """The RP2040's 12 bits."""
    return min(max(round(volts / REFERENCE_VOLTS * 4096), 0), 4095)


def gpio_of(pin: "Pin | int") -> int:
    return pin.id if isinstance(pin, Pin) else pin


class Pin:
    IN, OUT, OPEN_DRAIN, ALT = 0, 1, 2, 3
    PULL_UP, PULL_DOWN = 1, 2
    IRQ_FALLING, IRQ_RISING = 4, 8

    def __init__(
        self,
        wiring: Wiring,
        id: "Pin | int",
        mode: int | None = None,
        pull: int | None = None,
        *,
        value: object = None,
        **settings: int,
    ) -> None:
        self.id = gpio_of(id)
        self._wiring = wiring
        self._gpio = wiring.pins[self.id]
        self._latch = self._gpio.function == "output" and self._gpio.level
        self.init(mode, pull, value=value)

    def init(self, mode: int | None = None, pull: int | None = None, *, value: object = None, **settings: int) -> None:
        if value is not None or mode == self.OPEN_DRAIN:
            self._latch = value is None or bool(value)
        if mode in (self.OUT, self.OPEN_DRAIN):
            self._wiring.drive(self.id, self._latch)
        elif mode == self.IN:
            if pull is not None:
                self._wiring.drive(self.id, pull == self.PULL_UP)
            self._gpio.function = "input"

    def value(self, level: object = None) -> int | None:
        if level is None:
            return int(self._wiring.level(self.id))
        self._latch = bool(level)
        if self._gpio.function == "output":
            self._wiring.drive(self.id, self._latch)
        return None

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)

    high, low = on, off

    def toggle(self) -> None:
        self.value(not self._gpio.level)

    def apply(self, level: object) -> None:
        """Drive an input from outside the chip. An edge calls the handler that `irq` was given."""
        if self._gpio.level != bool(level):
            self._gpio.level = bool(level)
            if self._gpio.on_edge:
                self._gpio.on_edge(self._gpio.level)

    def irq(self, handler: "Callable[[Pin], object] | None" = None, trigger: int = 12, hard: bool = False) -> None:
        def on_edge(level: bool) -> None:
            if handler and trigger & (self.IRQ_RISING if level else self.IRQ_FALLING):
                handler(self)

        self._gpio.on_edge = on_edge


class Signal:
    def __init__(self, wiring: Wiring, pin: Pin | int, *settings: int, invert: bool = False) -> None:
        self._pin = pin if isinstance(pin, Pin) else Pin(wiring, pin, *settings)
        self._invert = bool(invert)

    def value(self, level: object = None) -> int | None:
        return int(self._pin() != self._invert) if level is None else self._pin(bool(level) != self._invert)

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)


class ADC:
    def __init__(self, wiring: Wiring, source: Pin | int, *, atten: int | None = None) -> None:
        self._wiring = wiring
        is_channel = isinstance(source, int) and source < 4
        self._pin = gpio_of(source) + FIRST_ADC_PIN * is_channel

    def read_u16(self) -> int:
        self._wiring.advance(_CONVERSION_NS)
        raw = conversion(self._wiring.volts(self._pin))
        return raw << 4 | raw >> 8

    def read(self) -> int:
        """The ESP32's 12 bits."""
        return self.read_u16() >> 4

    def atten(self, setting: object) -> None:
        pass

    width = atten


class PWM:
    def __init__(
        self,
        wiring: Wiring,
        pin: Pin | int,
        *,
        freq: int | None = None,
        duty_u16: int | None = None,
        duty_ns: int | None = None,
    ) -> None:
        self._gpio = wiring.pins[gpio_of(pin)]
        self._gpio.function, self._gpio.high_ns = "pwm", 0.0
        self.freq(freq)
        self.duty_u16(duty_u16)
        self.duty_ns(duty_ns)

    def freq(self, hertz: int | None = None) -> int | None:
        if hertz is None:
            return round(1e9 / self._gpio.period_ns) if self._gpio.period_ns else 0
        self._gpio.period_ns = 1e9 / hertz
        return None

    def duty_u16(self, duty: int | None = None) -> int | None:
        if duty is None:
            return round(self._gpio.high_ns / (self._gpio.period_ns or 1) * 65535)
        self._gpio.high_ns = self._gpio.period_ns * min(duty, 65535) / 65535
        return None

    def duty_ns(self, nanoseconds: int | None = None) -> int | None:
        if nanoseconds is None:
            return round(self._gpio.high_ns)
        self._gpio.high_ns = min(nanoseconds, self._gpio.period_ns)
        return None

    def deinit(self) -> None:
        """Only the counter stops, so the pin stays as it was. This takes the worse case: high, unless it never is."""
        if self._gpio.high_ns:
            self._gpio.high_ns = self._gpio.period_ns
