"""Makes a vehicle's drivers and its loop from what its board file says. A build writes that as a `Wiring`."""

from machine import ADC, UART, Pin

from midge.loop.flight_loop import FlightLoop
from midge.loop.polling import Poller
from midge.loop.processor_clock import set_clock
from midge.loop.ticker import Ticker
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from midge.loop.polling import Schedule
    from midge.stack import FlightStack

_BLOCKING_TIME = const(420)  # µs, for a slow sensor's transfer on I2C and the work around it
# With a shorter `timeout_char`, an ESP32 takes an interrupt for every byte. FreeRTOS rounds a wait this short to 0.
_BYTE_TIME = const(3)  # ms, at 4800 baud
_LEAST_BUFFER = const(32)  # bytes, for an RP2's UART that only DMA will use


class Part:
    """One table of a board file.

    The driver is made with `settings` as they are, and with the hardware that each of `wires` describes: "bus" for
    midge's bus, "i2c", "spi" or "uart" for `machine`'s, "link", or "adc", "input", "low" or "high" with a pin's number.
    `uart` is its number, its RX and TX pins, and its baud rate, or 0 for the driver's own. `reader` reads that UART
    for a driver that only parses. `adapter` is a class of `interpreted`, for one that the loop cannot call directly.
    """

    def __init__(
        self,
        role: str,
        driver: "Any",
        flag: int,
        bus: "str | None",
        wires: "dict[str, tuple[str, int]]",
        settings: "dict[str, Any]",
        uart: "tuple[int, int, int, int] | None" = None,
        reader: "Any" = None,
        adapter: "Any" = None,
    ) -> None:
        self.role, self.driver, self.flag, self.bus = role, driver, flag, bus
        self.wires, self.settings, self.uart, self.reader, self.adapter = wires, settings, uart, reader, adapter


class Wiring:
    """`buses` has a class and its arguments for "i2c", "spi" and "usb", and for each role's stream that DMA serves.

    `clock` is in MHz.
    """

    def __init__(
        self,
        chip: str,
        clock: "int | None",
        parts: "tuple[Part, ...]",
        polls: "Schedule",
        buses: "dict[str, tuple[Any, tuple[Any, ...]]]",
        motor_pins: "tuple[int, ...]",
        led: "int | str | None",
        watchdog_control: int,
    ) -> None:
        self.chip, self.clock, self.parts, self.polls, self.buses = chip, clock, parts, polls, buses
        self.motor_pins, self.led, self.watchdog_control = motor_pins, led, watchdog_control
        self._open: dict[str, Any] = {}

    def make_loop(
        self, make_stack: "Callable[[], FlightStack]", release: "Callable[[object], None] | None" = None
    ) -> FlightLoop:
        """`release` is given each object that only ticks will use from then on."""
        for number in self.motor_pins:
            Pin(number, Pin.OUT, value=0)
        if self.clock:
            set_clock(self.clock, self.chip)
        stack, i2c = make_stack(), self.open_buses()
        led = None if self.led is None else Pin(self.led, Pin.OUT, value=0)  # on a Pico W, this takes half a second
        made: dict[str, Any] = {}
        streams: list[Any] = []
        # The IMU comes after any other part on SPI, so that the bus is left at its speed. ESCs come last, since they
        # restart unless the loop soon follows.
        for part in sorted(self.parts, key=lambda part: {"imu": 1, "link": 2, "motors": 3}.get(part.role, 0)):
            made[part.role] = self.driver(part.role, i2c, stack.link, streams)
        if i2c:
            i2c.hurry()
        outputs, link = made["motors"], made.get("link")
        for part in self.parts:
            if part.adapter:
                made[part.role] = part.adapter(made[part.role], stack.readings, self._open.get(part.bus or ""))
        sensors = [made[role] for role in made if role not in ("motors", "link")]
        held = [getattr(sensor, name, None) for sensor in sensors for name in ("transfer", "parser")]
        ticker, poller = self._ticker(stack, made)
        loop = FlightLoop(stack, ticker, outputs, link, streams, led, self.motor_pins, self.watchdog_control)
        if release:
            for one in sensors + held + [poller] + list(self._open.values()):
                release(one)
        return loop

    def part(self, role: str) -> Part:
        for part in self.parts:
            if part.role == role:
                return part
        raise AttributeError("the board file has no [" + role + "]")

    def open_buses(self) -> "Any":
        """Gives the I2C bus, once every part that shares a bus has been shut down or deselected."""
        for part in self.parts:
            for sort, number in part.wires.values():
                if sort in ("low", "high"):
                    _hardware(sort, number)
        self._open.clear()
        return self._bus("i2c") if "i2c" in self.buses else None

    def driver(self, role: str, i2c: "Any" = None, link: "Any" = None, streams: "list[Any] | None" = None) -> "Any":
        """`i2c` is what `open_buses` gave. A part is read by DMA only for a loop, which must open `streams`."""
        part = self.part(role)
        bus = self._bus("spi") if part.bus == "spi" else i2c or (part.bus == "i2c" and self._bus("i2c"))
        uart = part.uart and _uart(self.chip, part.driver, streams is not None and role in self.buses, *part.uart)
        shared = {"bus": bus, "i2c": bus and bus.blocking, "spi": bus and bus.blocking, "uart": uart, "link": link}
        arguments = dict(part.settings)
        for name, (sort, number) in part.wires.items():
            arguments[name] = shared[sort] if sort in shared else _hardware(sort, number)
        made = part.driver(**arguments)
        made = part.reader(uart, made) if part.reader else made
        if streams is not None and role in self.buses:
            make, place = self.buses[role]
            made.stream = make(uart, *place)
            streams.append(made.stream)
        return made

    def _bus(self, name: str) -> "Any":
        if name not in self._open:
            make, arguments = self.buses[name]
            self._open[name] = make(*arguments)
        return self._open[name]

    def _ticker(self, stack: "FlightStack", drivers: "dict[str, Any]") -> "tuple[Ticker, Poller]":
        on_i2c = [getattr(drivers[part.role], "transfer", None) for part in self.parts if part.bus == "i2c"]
        blocks = not all(transfer and not transfer.bus.blocks for transfer in on_i2c)
        sensors = [(part.flag, drivers[part.role]) for part in self.parts if part.flag]
        poller = Poller(stack, sensors, self.polls, _BLOCKING_TIME if blocks else 0)
        reads_ahead = self.part("imu").bus == "i2c" and stack.period <= 1000 and not blocks
        usb = self._bus("usb") if "usb" in self.buses else None
        return Ticker(stack, drivers["imu"], drivers["motors"], poller, drivers.get("link"), usb, reads_ahead), poller


def _hardware(sort: str, number: int) -> "Any":
    if sort == "adc":
        has_ranges = hasattr(ADC, "ATTN_11DB")  # an ESP32's, which before MicroPython 1.26 would end near 1 V
        return ADC(Pin(number), atten=ADC.ATTN_11DB) if has_ranges else ADC(Pin(number))
    if sort in ("low", "high"):
        return Pin(number, Pin.OUT, value=int(sort == "high"))
    return Pin(number, Pin.IN)


def _uart(chip: str, driver: "Any", by_dma: bool, number: int, rx: int, tx: int, baudrate: int) -> UART:
    parity, stop = getattr(driver, "PARITY", None), getattr(driver, "STOP", 1)
    invert = UART.INV_RX if getattr(driver, "INVERTED", False) else 0
    baudrate, wait = baudrate or driver.BAUDRATE, _BYTE_TIME if chip.startswith("esp32") else 0
    more: Any = {"rxbuf": _LEAST_BUFFER, "txbuf": _LEAST_BUFFER} if by_dma and not hasattr(driver, "configure") else {}
    return UART(
        number, baudrate, rx=Pin(rx), tx=Pin(tx), parity=parity, stop=stop, invert=invert, timeout_char=wait, **more
    )
