"""The tables of a board file that say what is fitted, where, and how it is turned.

docs/reference/board-files.md lists their keys.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from midge_tools.settings import SettingsError, checked_table, choice
from midge_tools.targets.boards.kinds import STOCK, Kind
from midge_tools.targets.boards.pins import Job, PinUses

Pins = Mapping[str, tuple[int, ...]]

# The keys that an argument of a driver is made from, unless that is the one key of its own name.
_KEYS_OF = {"axes": ("forward", "up"), "adc": ("pin",), **dict.fromkeys(("i2c", "spi", "uart", "bus", "flag"), ())}
_FROM_BOARD = {"motors": ("pins", "ranges"), "link": ("link", "usb_interrupt")}  # arguments that need no key
_ALWAYS_OPTIONAL = ("offset", "shutdown")
_PIN_JOBS: dict[str, Job] = {
    "rx": "input", "echo": "input", "tx": "output", "shutdown": "output", "trigger": "output", "select": "output",
    "pin": "analogue",
}  # fmt: skip
# The keys that these tables have under [pins] instead.
_UNDER_PINS = {"imu": {"select": "spi_cs"}, "link": {"rx": "uart_rx", "tx": "uart_tx"}, "battery": {"pin": "battery"}}
_BUS_PINS = {"i2c": ("i2c_sda", "i2c_scl"), "spi": ("spi_sck", "spi_mosi", "spi_miso")}
_RANGES = {
    "offset": (0.0, 1.0, "in m"),
    "ratio": (1.0, 30.0, "the battery's voltage over the pin's"),
    "frequency": (50, 490, "in Hz"),
    "baudrate": (4800, 921_600, "in bits a second"),
}
_NEW_ADDRESSES = {"front": 0x30, "left": 0x31, "right": 0x32}


@dataclass(frozen=True)
class Part:
    descriptor: Kind
    bus: str | None  # "i2c", "spi" or "uart"
    pins: dict[str, int]  # by key
    address: int  # on I2C; 0 if only its driver knows
    axes: tuple[int, int, int]  # those of its own that point forward, left and up; negative if reversed
    settings: dict[str, object]  # the other keys that were given

    @property
    def kind(self) -> str:
        return self.descriptor.name


def read_parts(tables: Mapping[str, object], pins: Pins, uses: PinUses) -> dict[str, Part]:
    parts = {role: _read_part(role, *_kind(role, table), pins, uses) for role, table in tables.items()}
    if parts:
        _check_whole(parts, pins, uses)
    return parts


def _kind(role: str, content: object) -> tuple[Kind, dict[str, object]]:
    """The part that the table names, and the rest of the table."""
    kinds = {name: kind for kind in STOCK if role in kind.roles for name in (kind.name, *kind.sold_as)}
    known = (key for kind in kinds.values() for bus in kind.buses or [None] for key in _keys(role, kind, bus))
    given = checked_table(content, dict.fromkeys(("part", *known)), role)
    names = sorted(kinds, key=lambda name: name != kinds[name].name)
    is_alone = len(set(kinds.values())) == 1
    return kinds[choice(f"{role}.part", given.pop("part", names[0] if is_alone else None), names)], given


def _keys(role: str, kind: Kind, bus: str | None) -> list[str]:
    keys = ["rx", "tx"] if bus == "uart" else ["bus"] if bus else []
    for name in kind.takes:
        if name in ("select", "address"):  # what picks the part out on its bus
            keys.append("select" if bus == "spi" else "address")
        elif name not in _FROM_BOARD.get(role, ()):
            keys += _KEYS_OF.get(name, (name,))
    return [key for key in dict.fromkeys([*keys, *kind.optional]) if key not in _UNDER_PINS.get(role, ())]


def _read_part(role: str, kind: Kind, given: dict[str, object], pins: Pins, uses: PinUses) -> Part:
    bus = next(iter(kind.buses), None)
    if bus in _BUS_PINS and (len(kind.buses) > 1 or "bus" in given):
        bus = choice(f"{role}.bus", given.pop("bus", None), kind.buses)
    keys = [key for key in _keys(role, kind, bus) if key != "bus"]
    if stray := next((key for key in given if key not in keys), None):
        place = "on SPI" if (stray, bus) == ("address", "spi") else f"to {kind.name}"
        raise SettingsError(f"{role}.{stray} does not apply {place}; remove it")
    optional = (*kind.optional, *_ALWAYS_OPTIONAL, *["address"] * bool(kind.address))
    if missing := next((key for key in keys if key not in given and key not in optional), None):
        # With no `tx`, MicroPython would give the UART its default pin, which may be another part's.
        advice = "name a pin for it, even if you leave that unconnected" if missing == "tx" else None
        raise SettingsError(f"{role}.{missing} is missing; {advice or f'{kind.name} takes ' + ', '.join(keys)}")
    own_pins = {key: uses.take(f"{role}.{key}", given.pop(key), _PIN_JOBS[key]) for key in [*given] if key in _PIN_JOBS}
    address = _address(role, kind, given.pop("address", None), own_pins) if bus == "i2c" else 0
    axes = read_axes(role, given.pop("forward"), given.pop("up")) if "axes" in kind.takes else (1, 2, 3)
    settings: dict[str, object] = {key: checked_number(role, key, value, *_RANGES[key]) for key, value in given.items()}
    return Part(kind, bus, _wired(role, kind, bus, own_pins, pins, uses), address, axes, settings)


def _wired(role: str, kind: Kind, bus: str | None, own: dict[str, int], pins: Pins, uses: PinUses) -> dict[str, int]:
    """Routes the part's bus. Gives its pins, with those that it has under [pins]."""

    def shared(use: str) -> int:
        if not pins.get(use):
            raise SettingsError(f"pins.{use} is missing, which [{role}] needs")
        return pins[use][0]

    if role == "motors":
        shared("motors")
    if bus in _BUS_PINS:
        uses.route(bus, {use: (f"pins.{use}", shared(use)) for use in _BUS_PINS[bus]})
    has = {"select": bus == "spi", "rx": bus == "uart", "tx": bus == "uart", "pin": "adc" in kind.takes}
    under = {key: use for key, use in _UNDER_PINS.get(role, {}).items() if has[key]}
    own = own | {key: shared(use) for key, use in under.items()}
    if bus == "uart":
        names = {key: f"pins.{under[key]}" if key in under else f"{role}.{key}" for key in ("rx", "tx")}
        uses.route(role, {f"uart_{key}": (name, own[key]) for key, name in names.items()})
    return own


def checked_number(role: str, key: str, given: object, least: float, most: float, unit: str) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not least <= given <= most:
        raise SettingsError(f"{role}.{key} is {given!r}; give a number from {least:g} to {most:g}, {unit}")
    return type(least)(given)


def _address(role: str, kind: Kind, given: object, pins: Mapping[str, int]) -> int:
    if given is None:
        is_moved = kind.is_readdressed and "shutdown" in pins
        return _NEW_ADDRESSES.get(role, kind.address) if is_moved else kind.address
    addresses = kind.addresses or range(0x08, 0x78)
    spellings = {text: address for address in addresses for text in (str(address), f"{address:#x}", f"{address:#04x}")}
    if (text := str(given).strip().lower()) not in spellings:
        wanted = " or ".join(map(hex, kind.addresses)) or "its 7-bit address, from 0x08 to 0x77"
        raise SettingsError(f"{role}.address is {given!r}; give {wanted}")
    return spellings[text]


def read_axes(role: str, forward: object, up: object) -> tuple[int, int, int]:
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


def _check_whole(parts: Mapping[str, Part], pins: Pins, uses: PinUses) -> None:
    if missing := next((role for role in ("imu", "motors") if role not in parts), None):
        raise SettingsError(f"[{missing}] is missing, which every vehicle needs")
    if "receiver" not in parts and "link" not in parts:
        raise SettingsError("nothing could command this vehicle; add a [receiver] or a [link]")
    lasers = [role for role, part in parts.items() if part.descriptor.is_readdressed]
    if len(lasers) > 1 and (bare := next((role for role in lasers if "shutdown" not in parts[role].pins), None)):
        raise SettingsError(f"{bare}.shutdown is missing; lasers start at one address, so each needs its XSHUT wired")
    holders: dict[int, str] = {}
    for role, part in parts.items():
        if part.address and holders.setdefault(part.address, role) != role:
            raise SettingsError(f"[{holders[part.address]}] and [{role}] are both at I2C address {part.address:#x}")
    chip, motors = uses.chip, pins["motors"]
    is_rp2 = chip.firmware is not None and chip.firmware.platform == "rp2"
    protocol = parts["motors"].descriptor.model
    if parts["motors"].kind == "dshot300" and not is_rp2:
        raise SettingsError(f'motors.part: DShot needs an RP2 chip\'s PIO, which the {chip.name} lacks; use "servo"')
    if protocol in ("servo", "brushed") and is_rp2 and (twins := [pin for pin in motors if pin + 16 in motors]):
        pair = f"pins {twins[0]} and {twins[0] + 16}"
        raise SettingsError(f"pins.motors: {pair} share one PWM channel on the {chip.name}")
