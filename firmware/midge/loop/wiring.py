"""Makes a vehicle's drivers and its loop from what its board file says. A build writes that as a `Wiring`."""

from machine import ADC, SPI, UART, Pin

from midge.loop.flight_loop import FlightLoop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from midge.drivers.i2c import Bus
    from midge.loop.flight_loop import Schedule
    from midge.stack import FlightStack


class Part:
    """One table of a board file.

    The driver is made with `settings` as they are, and with the hardware that each of `wires` describes: a bus's name,
    "link", or "adc", "input", "low" or "high" with a pin's number. `uart` is its number, its RX and TX pins, and
    its baud rate, or 0 for the driver's own. `reader` reads that UART for a driver that only parses.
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
    ) -> None:
        self.role, self.driver, self.flag, self.bus = role, driver, flag, bus
        self.wires, self.settings, self.uart, self.reader = wires, settings, uart, reader


class Wiring:
    """`i2c` is the class of the bus, its controller, SDA and SCL. `spi` is the controller, SCK, MOSI and MISO."""

    def __init__(
        self,
        parts: "tuple[Part, ...]",
        polls: "Schedule",
        motor_pins: "tuple[int, ...]",
        led: "int | None",
        i2c: "tuple[type[Bus], int | None, int, int] | None",
        spi: "tuple[int, int, int, int] | None",
        watchdog_control: int,
    ) -> None:
        self.parts, self.polls, self.motor_pins, self.led = parts, polls, motor_pins, led
        self.i2c, self.spi, self.watchdog_control = i2c, spi, watchdog_control

    def make_loop(self, make_stack: "Callable[[], FlightStack]") -> FlightLoop:
        for number in self.motor_pins:
            Pin(number, Pin.OUT, value=0)
        stack, bus = make_stack(), self.open_buses()
        made: dict[str, Any] = {}
        # The IMU comes after any other part on SPI, so that the bus is left at its speed. ESCs come last, since they
        # restart unless the loop soon follows.
        for part in sorted(self.parts, key=lambda part: {"imu": 1, "link": 2, "motors": 3}.get(part.role, 0)):
            made[part.role] = self.driver(part.role, bus and bus.i2c, stack.link)
        if bus:
            bus.hurry()
        return FlightLoop(
            stack,
            made["motors"],
            made["imu"],
            [(part.flag, made[part.role]) for part in self.parts if part.flag],
            self.polls,
            bus=bus,
            is_imu_on_i2c=self.part("imu").bus == "i2c",
            link=made.get("link"),
            led=None if self.led is None else Pin(self.led, Pin.OUT),
            motor_pins=self.motor_pins,
            watchdog_control=self.watchdog_control,
        )

    def part(self, role: str) -> Part:
        for part in self.parts:
            if part.role == role:
                return part
        raise AttributeError("the board file has no [" + role + "]")

    def open_buses(self) -> "Bus | None":
        """Gives the I2C bus, once every part that shares a bus has been shut down or deselected."""
        for part in self.parts:
            for sort, number in part.wires.values():
                if sort in ("low", "high"):
                    self._hardware(sort, number)
        if self.i2c is None:
            return None
        make, controller, sda, scl = self.i2c
        return make(controller, sda, scl)

    def driver(self, role: str, i2c: "Any" = None, link: "Any" = None) -> "Any":
        part = self.part(role)
        shared = {"i2c": i2c, "link": link, "uart": part.uart and _uart(part.driver, *part.uart)}
        arguments = dict(part.settings)
        for name, (sort, number) in part.wires.items():
            arguments[name] = shared[sort] if sort in shared else self._hardware(sort, number)
        made = part.driver(**arguments)
        return part.reader(shared["uart"], made) if part.reader else made

    def _hardware(self, sort: str, number: int) -> "Any":
        if sort == "spi" and self.spi:
            controller, sck, mosi, miso = self.spi
            return SPI(controller, 1_000_000, polarity=1, phase=1, sck=Pin(sck), mosi=Pin(mosi), miso=Pin(miso))
        if sort == "adc":
            return ADC(Pin(number))
        if sort in ("low", "high"):
            return Pin(number, Pin.OUT, value=int(sort == "high"))
        return Pin(number, Pin.IN)


def _uart(driver: "Any", number: int, rx: int, tx: int, baudrate: int) -> UART:
    parity, stop = getattr(driver, "PARITY", None), getattr(driver, "STOP", 1)
    invert = UART.INV_RX if getattr(driver, "INVERTED", False) else 0
    return UART(number, baudrate or driver.BAUDRATE, rx=Pin(rx), tx=Pin(tx), parity=parity, stop=stop, invert=invert)
