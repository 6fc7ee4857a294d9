"""The tables of a board file that say what is fitted, where, and how it is turned: docs/reference/board-files.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from midge import signals
from midge_tools.settings import SettingsError, checked_table, choice
from midge_tools.targets.boards.pins import Job, PinUses

_Kinds = dict[str, tuple[str, ...]]

_LASER: _Kinds = {"vl53l1x": ("shutdown", "offset")}
_INFRARED: _Kinds = {"sharp": ("pin", "offset")}
_TURNED = ("forward", "up")
_IMU = ("bus", "address", *_TURNED)
_SERIAL = ("rx", "tx")

# For each role, its kinds of part with their keys.
ROLES: dict[str, _Kinds] = {
    "motors": {"dshot300": (), "servo": ("frequency",), "brushed": ()},
    "imu": dict.fromkeys(("icm42688", "mpu6050", "mpu6500", "mpu9250"), _IMU),
    "receiver": {"crsf": _SERIAL, "sbus": _SERIAL},
    "gps": {"ubx": _SERIAL, "nmea": (*_SERIAL, "baudrate")},
    "flow": {"mtf01": (*_SERIAL, *_TURNED, "offset")},
    "link": {"usb": (), "uart": ("baudrate",)},
    "barometer": {"bmp280": ("address",)},
    "compass": {"qmc5883": _TURNED},
    "front": _LASER,
    "left": _LASER,
    "right": _LASER,
    "sonar": {"hcsr04": ("trigger", "echo", "offset")},
    "down": _INFRARED,
    "up": _INFRARED,
    "battery": {"divider": ("ratio",)},
}
FLAGS = {
    "receiver": signals.CHANNELS, "gps": signals.GPS, "flow": signals.FLOW, "barometer": signals.BAROMETER,
    "compass": signals.MAGNETOMETER, "front": signals.FRONT, "left": signals.LEFT, "right": signals.RIGHT,
    "sonar": signals.SONAR, "down": signals.DOWN, "up": signals.UP, "battery": signals.BATTERY,
}  # fmt: skip
_SOLD_AS = {
    "icm42688p": "icm42688", "bme280": "bmp280", "qmc5883l": "qmc5883", "qmc5883p": "qmc5883", "mpu9255": "mpu9250",
    "elrs": "crsf", "expresslrs": "crsf", "sbus2": "sbus", "dshot": "dshot300", "pwm": "servo",
}  # fmt: skip
_PIN_JOBS: dict[str, Job] = {
    "rx": "input", "echo": "input", "tx": "output", "shutdown": "output", "trigger": "output", "pin": "analogue",
}  # fmt: skip
_REQUIRED = ("bus", "rx", "trigger", "echo", "pin", "ratio", *_TURNED)
_RANGES = {
    "offset": (0.0, 1.0, "in m"),
    "ratio": (1.0, 30.0, "the battery's voltage over the pin's"),
    "frequency": (50, 490, "in Hz"),
    "baudrate": (4800, 921_600, "in bits a second"),
}
_ADDRESSES = {"imu": (0x68, 0x69), "barometer": (0x76, 0x77)}
_LASER_ADDRESSES = {"front": 0x30, "left": 0x31, "right": 0x32}  # given to them at start-up
_LONE_LASER = 0x29
_BUS_PINS = {"i2c": ("i2c_sda", "i2c_scl"), "spi": ("spi_sck", "spi_mosi", "spi_miso")}


@dataclass(frozen=True)
class Part:
    kind: str
    bus: str | None = None  # "i2c", "spi" or "uart"
    pins: dict[str, int] = field(default_factory=dict)
    address: int = 0  # on I2C
    axes: tuple[int, int, int] = (1, 2, 3)  # those of its own that point forward, left and up; negative if reversed
    numbers: dict[str, float] = field(default_factory=dict)  # by the keys of `_RANGES`, if given


def read_parts(tables: Mapping[str, object], pins: Mapping[str, tuple[int, ...]], uses: PinUses) -> dict[str, Part]:
    parts = {role: _read_part(role, table, pins, uses) for role, table in tables.items()}
    if parts:
        _check_whole(parts, pins, uses)
    return parts


def _read_part(role: str, content: object, pins: Mapping[str, tuple[int, ...]], uses: PinUses) -> Part:
    kinds = ROLES[role]
    given = checked_table(content, dict.fromkeys(("part", *(key for keys in kinds.values() for key in keys))), role)
    kind = _kind(role, given.pop("part", next(iter(kinds)) if len(kinds) == 1 else None))
    if stray := next((key for key in given if key not in kinds[kind]), None):
        raise SettingsError(f"{role}.{stray} does not apply to {kind}; remove it")
    if missing := next((key for key in kinds[kind] if key in _REQUIRED and key not in given), None):
        raise SettingsError(f"{role}.{missing} is missing; {kind} takes {', '.join(kinds[kind])}")
    part = Part(
        kind,
        _bus(role, kind, given),
        {key: uses.take(f"{role}.{key}", value, _PIN_JOBS[key]) for key, value in given.items() if key in _PIN_JOBS},
        numbers={
            key: checked_number(role, key, value, *_RANGES[key]) for key, value in given.items() if key in _RANGES
        },
    )
    if "forward" in given:
        part = replace(part, axes=_axes(role, given["forward"], given["up"]))
    if part.bus == "i2c":
        part = replace(part, address=_address(role, given))
    elif "address" in given:
        raise SettingsError(f"{role}.address does not apply on SPI; remove it")
    return _wired(role, part, pins, uses)


def _kind(role: str, given: object) -> str:
    other_names = {name: kind for name, kind in _SOLD_AS.items() if kind in ROLES[role]}
    name = choice(f"{role}.part", given, [*ROLES[role], *other_names])
    return other_names.get(name, name)


def _bus(role: str, kind: str, given: Mapping[str, object]) -> str | None:
    if role == "imu":
        return choice("imu.bus", given["bus"], ("i2c",) if kind == "mpu6050" else ("spi", "i2c"))
    if "rx" in given or kind == "uart":
        return "uart"
    return "i2c" if kind in ("bmp280", "qmc5883", "vl53l1x") else None


def _wired(role: str, part: Part, pins: Mapping[str, tuple[int, ...]], uses: PinUses) -> Part:
    """With the pins that it has under [pins], and its bus routed."""

    def shared(use: str) -> int:
        if not pins.get(use):
            raise SettingsError(f"pins.{use} is missing, which [{role}] needs")
        return pins[use][0]

    if part.bus in _BUS_PINS:
        uses.route(part.bus, {use: (f"pins.{use}", shared(use)) for use in _BUS_PINS[part.bus]})
        return replace(part, pins={"select": shared("spi_cs")}) if part.bus == "spi" else part
    if part.kind == "uart":
        uses.route(role, {use: (f"pins.{use}", shared(use)) for use in ("uart_rx", "uart_tx")})
        return replace(part, pins={"rx": shared("uart_rx"), "tx": shared("uart_tx")})
    if part.bus == "uart":
        # MicroPython would otherwise give the UART its default pin, which may be another part's.
        if "tx" not in part.pins:
            raise SettingsError(f"{role}.tx is missing; name a pin for it, even if you leave that unconnected")
        uses.route(role, {f"uart_{key}": (f"{role}.{key}", pin) for key, pin in part.pins.items()})
    elif role == "battery":
        return replace(part, pins={"pin": shared("battery")})
    elif role == "motors":
        shared("motors")
    return part


def checked_number(role: str, key: str, given: object, least: float, most: float, unit: str) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not least <= given <= most:
        raise SettingsError(f"{role}.{key} is {given!r}; give a number from {least:g} to {most:g}, {unit}")
    return type(least)(given)


def _address(role: str, given: Mapping[str, object]) -> int:
    if role in _LASER_ADDRESSES:
        return _LASER_ADDRESSES[role] if "shutdown" in given else _LONE_LASER
    addresses = _ADDRESSES.get(role, (0,))
    spellings = {text: address for address in addresses for text in (str(address), f"{address:#x}")}
    address = str(given.get("address", addresses[0])).strip().lower()
    if address not in spellings:
        raise SettingsError(f"{role}.address is {given['address']!r}; give {' or '.join(map(hex, addresses))}")
    return spellings[address]


def _axes(role: str, forward: object, up: object) -> tuple[int, int, int]:
    ahead, above = _axis(f"{role}.forward", forward), _axis(f"{role}.up", up)
    if abs(ahead) == abs(above):
        raise SettingsError(f"{role}.forward and {role}.up name the same axis")
    is_cyclic = abs(above) % 3 + 1 == abs(ahead)  # left is up × forward
    sign = 1 if is_cyclic == (ahead * above > 0) else -1
    return ahead, sign * (6 - abs(ahead) - abs(above)), above


def _axis(key: str, given: object) -> int:
    text = str(given).lower().replace(" ", "").replace("−", "-").removeprefix("+")
    axes = {"x": 1, "y": 2, "z": 3, "-x": -1, "-y": -2, "-z": -3}
    if text not in axes:
        raise SettingsError(f"{key} is {given!r}; give the part's axis that points that way: {', '.join(axes)}")
    return axes[text]


def _check_whole(parts: Mapping[str, Part], pins: Mapping[str, tuple[int, ...]], uses: PinUses) -> None:
    if missing := next((role for role in ("imu", "motors") if role not in parts), None):
        raise SettingsError(f"[{missing}] is missing, which every vehicle needs")
    if "receiver" not in parts and "link" not in parts:
        raise SettingsError("nothing could command this vehicle; add a [receiver] or a [link]")
    lasers = [role for role in _LASER_ADDRESSES if role in parts]
    if len(lasers) > 1 and (bare := next((role for role in lasers if "shutdown" not in parts[role].pins), None)):
        raise SettingsError(f"{bare}.shutdown is missing; lasers start at one address, so each needs its XSHUT wired")
    chip, motors = uses.chip, pins["motors"]
    is_rp2 = chip.firmware is not None and chip.firmware.platform == "rp2"
    if parts["motors"].kind == "dshot300":
        if not is_rp2:
            raise SettingsError(
                f'motors.part: DShot needs an RP2 chip\'s PIO, which the {chip.name} lacks; use "servo"'
            )
    elif is_rp2 and (twin := next((pin for pin in motors if pin + 16 in motors), None)) is not None:
        raise SettingsError(f"pins.motors: pins {twin} and {twin + 16} share one PWM channel on the {chip.name}")
