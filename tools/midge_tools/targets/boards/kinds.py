"""One descriptor for each kind of part: the tables that may name it, its driver, its keys, its bus and its model."""

from dataclasses import dataclass, replace
from pathlib import Path

from midge import signals
from midge_tools.targets.boards.code import ClassName

# The tables that name a part, each with the flag of `Readings.fresh` that its driver sets.
ROLES = {
    "motors": 0, "imu": 0, "receiver": signals.CHANNELS, "gps": signals.GPS, "flow": signals.FLOW, "link": 0,
    "barometer": signals.BAROMETER, "compass": signals.MAGNETOMETER, "front": signals.FRONT, "left": signals.LEFT,
    "right": signals.RIGHT, "sonar": signals.SONAR, "down": signals.DOWN, "up": signals.UP, "battery": signals.BATTERY,
}  # fmt: skip
SERIAL_RATE = 250  # Hz


@dataclass(frozen=True)
class Kind:
    """A driver is made with one keyword argument for each name in `takes`, and the board file's keys follow from those.

    docs/how-to/write-a-driver.md lists the names that have a meaning. Any other is a key of the part's table.
    """

    name: str
    roles: tuple[str, ...]
    driver: str  # module.Class
    model: str | ClassName | None  # module.Class in the simulator's models, or a user's; for motors, the protocol
    takes: tuple[str, ...] = ()
    buses: tuple[str, ...] = ()  # those that it can be on: "spi", "i2c" or "uart"
    optional: tuple[str, ...] = ()  # the keys that may be left out
    rate: int = 50  # Hz, at which a slow sensor is polled
    delay: float = 0.0  # s by which its readings are late, unless it is a GPS or the board file says otherwise
    is_delay_modelled: bool = False  # on a bench, its model and its driver make that delay by themselves
    address: int = 0  # on I2C, unless the board file gives another
    addresses: tuple[int, ...] = ()  # those that it may give; empty for any
    is_readdressed: bool = False  # its driver wakes it by its `shutdown` pin, and moves it to `address`
    is_parser: bool = False  # it has `parse`, and a SerialPart reads the UART for it
    is_interpreted: bool = False  # the loop calls it through MicroPython, and on I2C or SPI must wait for it
    sold_as: tuple[str, ...] = ()
    file: Path | None = None  # of a user's driver
    types: tuple[tuple[str, type], ...] = ()  # of its keys, where it annotates them or their default is a number


def _serial(name: str, role: str, driver: str, model: str, *sold_as: str) -> Kind:
    driver = f"midge.drivers.{driver}"
    return Kind(name, (role,), driver, model, buses=("uart",), rate=SERIAL_RATE, is_parser=True, sold_as=sold_as)


_ESC = ("pins", "ranges")
_MPU = Kind(
    "mpu6500", ("imu",), "midge.drivers.mpu6500.Mpu", "mpu6500.Mpu6500Model", ("bus", "select", "axes", "loop_rate"),
    buses=("spi", "i2c"), address=0x68, addresses=(0x68, 0x69),
)  # fmt: skip

STOCK = (
    Kind("dshot300", ("motors",), "midge.drivers.dshot.Dshot300", "dshot", _ESC, sold_as=("dshot",)),
    Kind(
        "servo", ("motors",), "midge.drivers.pwm.ServoPwm", "servo", (*_ESC, "frequency"),
        optional=("frequency",), sold_as=("pwm",),
    ),
    Kind("brushed", ("motors",), "midge.drivers.pwm.BrushedPwm", "brushed", _ESC),
    replace(
        _MPU, name="icm42688", driver="midge.drivers.icm42688.Icm42688", model="icm42688.Icm42688Model",
        sold_as=("icm42688p",),
    ),
    replace(_MPU, name="mpu6050", model="mpu6500.Mpu6050Model", buses=("i2c",)),
    _MPU,
    replace(_MPU, name="mpu9250", model="mpu6500.Mpu9250Model", sold_as=("mpu9255",)),
    _serial("crsf", "receiver", "crsf.Crsf", "crsf.CrsfModel", "elrs", "expresslrs"),
    _serial("sbus", "receiver", "sbus.Sbus", "sbus.SbusModel", "sbus2"),
    _serial("ubx", "gps", "gps.Ubx", "gps.UbxModel"),
    replace(_serial("nmea", "gps", "gps.Nmea", "gps.NmeaModel"), optional=("baudrate",)),
    # Its delay is what Betaflight allows for it.
    replace(_serial("mtf01", "flow", "mtf01.Mtf01", "mtf01.Mtf01Model"), takes=("axes", "offset"), delay=0.06),
    Kind("usb", ("link",), "midge.drivers.usb_link.UsbLink", None, ("link", "usb_interrupt")),
    Kind(
        "uart", ("link",), "midge.drivers.uart_link.UartLink", "telemetry.TelemetryRadio", ("uart", "link"),
        buses=("uart",), optional=("baudrate",),
    ),
    Kind(
        "bmp280", ("barometer",), "midge.drivers.bmp280.Bmp280", "bmp280.Bmp280Model", ("bus", "address"),
        buses=("i2c",), address=0x76, addresses=(0x76, 0x77), sold_as=("bme280",),
    ),
    Kind(
        "qmc5883", ("compass",), "midge.drivers.qmc5883.Qmc5883", "qmc5883.Qmc5883LModel", ("bus", "axes"),
        buses=("i2c",), sold_as=("qmc5883l", "qmc5883p"),
    ),
    Kind(
        "vl53l1x", ("front", "left", "right"), "midge.drivers.vl53l1x.Vl53l1x", "vl53l1x.Vl53l1xModel",
        ("bus", "shutdown", "address", "flag", "offset"), buses=("i2c",), rate=100, address=0x29, is_readdressed=True,
        delay=0.032, is_delay_modelled=True,  # half of its 33 ms measurement, and a poll and a half
    ),
    Kind("hcsr04", ("sonar",), "midge.drivers.hcsr04.Hcsr04", "hcsr04.Hcsr04Model", ("trigger", "echo", "offset")),
    Kind(
        "sharp", ("down", "up"), "midge.drivers.analogue.InfraredRanger", "analogue.InfraredModel",
        ("adc", "flag", "offset"),
    ),
    Kind("divider", ("battery",), "midge.drivers.analogue.BatteryVoltage", "analogue.BatteryModel", ("adc", "ratio")),
)  # fmt: skip
