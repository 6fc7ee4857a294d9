"""The tables of a board file that say what is fitted, where, and how it is turned.

docs/reference/board-files.md lists their keys.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

from midge_tools.settings import SettingsError, checked_table, choice
from midge_tools.targets.boards.code import read_class
from midge_tools.targets.boards.kinds import STOCK, Kind
from midge_tools.targets.boards.pins import Job, PinUses
from midge_tools.targets.boards.placing import Position, checked_number, placing_keys, take_placing

Pins = Mapping[str, tuple[int, ...]]

_DSHOT_MOTORS = 8

# The keys that an argument of a driver is made from, unless that is the one key of its own name.
_KEYS_OF: dict[str, tuple[str, ...]] = {"axes": ("forward", "up"), "adc": ("pin",)}
_KEYS_OF |= dict.fromkeys(("i2c", "spi", "uart", "bus", "flag", "loop_rate"), ())
_FROM_BOARD = {"motors": ("pins", "ranges"), "link": ("link", "usb_interrupt")}  # arguments that need no key
_ALWAYS_OPTIONAL = ("offset", "shutdown")
_PIN_JOBS: dict[str, Job] = {
    "rx": "input", "echo": "input", "tx": "output", "shutdown": "output", "trigger": "output", "select": "output",
    "pin": "input",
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
    position: Position
    delay: float  # s

    @property
    def kind(self) -> str:
        return self.descriptor.name


def read_parts(tables: Mapping[str, object], pins: Pins, uses: PinUses, folder: Path) -> dict[str, Part]:
    parts = {role: _read_part(role, *_kind(role, table, folder), pins, uses) for role, table in tables.items()}
    if parts:
        _check_whole(parts, pins, uses)
    return parts


def _kind(role: str, content: object, folder: Path) -> tuple[Kind, dict[str, object]]:
    """The part that the table names, and the rest of the table."""
    stock = [kind for kind in STOCK if role in kind.roles]
    named = {key.lower(): one for key, one in content.items()}.get("part") if isinstance(content, dict) else None
    kind = None
    if _names_class(named):
        from midge_tools.targets.boards.own_drivers import describe  # which needs the compiler

        kind = describe(role, read_class(f"{role}.part", named, folder))
    # With the stock parts' keys, so that one left over from those is not called unknown.
    known = (key for one in [kind, *stock] if one for bus in one.buses or [None] for key in _keys(role, one, bus))
    given = checked_table(content, dict.fromkeys(("part", *known, *placing_keys(role, None), "model")), role)
    given.pop("part", None)
    kind = kind or _stock(f"{role}.part", stock[0].name if named is None and len(stock) == 1 else named, stock)
    if (model := given.pop("model", None)) is None:
        return kind, given
    if _names_class(model) and role != "motors":
        return replace(kind, model=read_class(f"{role}.model", model, folder)), given
    return replace(kind, model=_stock(f"{role}.model", model, stock).model), given


def _names_class(given: object) -> bool:
    return isinstance(given, str) and (":" in given or ".py" in given)


def _stock(key: str, given: object, kinds: list[Kind]) -> Kind:
    by_name = {kind.name: kind for kind in kinds} | {name: kind for kind in kinds for name in kind.sold_as}
    return by_name[choice(key, given, by_name)]


def _keys(role: str, kind: Kind, bus: str | None) -> list[str]:
    keys = ["rx", "tx"] if bus == "uart" else ["bus"] if bus else []
    for name in kind.takes:
        if name in ("select", "address") and bus in _BUS_PINS:  # what picks the part out on its bus
            keys.append("select" if bus == "spi" else "address")
        elif name not in _FROM_BOARD.get(role, ()):
            keys += _KEYS_OF.get(name, (name,))
    return [key for key in dict.fromkeys([*keys, *kind.optional]) if key not in _under_pins(role, kind, bus)]


def _under_pins(role: str, kind: Kind, bus: str | None) -> dict[str, str]:
    has = {"select": bus == "spi", "rx": bus == "uart", "tx": bus == "uart", "pin": "adc" in kind.takes}
    return {key: use for key, use in _UNDER_PINS.get(role, {}).items() if has[key]}


def _read_part(role: str, kind: Kind, given: dict[str, object], pins: Pins, uses: PinUses) -> Part:
    bus = next(iter(kind.buses), None)
    if bus in _BUS_PINS and (len(kind.buses) > 1 or "bus" in given):
        bus = choice(f"{role}.bus", given.pop("bus", None), kind.buses)
    keys = [key for key in _keys(role, kind, bus) if key != "bus"]
    placing = {key: given.pop(key) for key in placing_keys(role, kind) if key in given}
    if stray := next((key for key in given if key not in keys), None):
        place = "on SPI" if (stray, bus) == ("address", "spi") else f"to {kind.name}"
        takes = f", whose __init__ takes {', '.join(kind.takes) or 'nothing'}" if kind.file else ""
        raise SettingsError(f"{role}.{stray} does not apply {place}{takes}; remove it")
    optional = (*kind.optional, *_ALWAYS_OPTIONAL, *["address"] * bool(kind.address))
    if missing := next((key for key in keys if key not in given and key not in optional), None):
        # With no `tx`, MicroPython would give the UART its default pin, which may be another part's.
        advice = "name a pin for it, even if you leave that unconnected" if missing == "tx" else None
        raise SettingsError(f"{role}.{missing} is missing; {advice or f'{kind.name} takes ' + ', '.join(keys)}")
    jobs: dict[str, Job] = {key: "input" for key in given if key.endswith("_pin")}
    jobs |= _PIN_JOBS | ({"pin": "analogue"} if "adc" in kind.takes else {})
    own_pins = {key: uses.take(f"{role}.{key}", given.pop(key), jobs[key]) for key in [*given] if key in jobs}
    address = _address(role, kind, given.pop("address", None), own_pins) if bus == "i2c" else 0
    axes = read_axes(role, given.pop("forward"), given.pop("up")) if "axes" in kind.takes else (1, 2, 3)
    settings = {key: _setting(role, kind, key, value) for key, value in given.items()} | placing
    position, delay = take_placing(role, kind, settings)
    return Part(kind, bus, _wired(role, kind, bus, own_pins, pins, uses), address, axes, settings, position, delay)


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
    under = _under_pins(role, kind, bus)
    own = own | {key: shared(use) for key, use in under.items()}
    if bus == "uart":
        names = {key: f"pins.{under[key]}" if key in under else f"{role}.{key}" for key in ("rx", "tx")}
        uses.route(role, {f"uart_{key}": (name, own[key]) for key, name in names.items()})
    return own


def _setting(role: str, kind: Kind, key: str, given: object) -> object:
    if not kind.file or key == "baudrate":
        return checked_number(role, key, given, *_RANGES[key])
    wanted = dict(kind.types).get(key, type(given))
    if wanted is float and type(given) is int and given.bit_length() < 64:
        return float(given)
    if not isinstance(given, wanted):
        has = "a number for its default" if wanted is Real else f"`{key}: {wanted.__name__}`"
        raise SettingsError(f"{role}.{key} is {given!r}, and {kind.name} has {has}")
    return _data(f"{role}.{key}", given)


def _data(key: str, given: object) -> object:
    """A list becomes a tuple."""
    if isinstance(given, list):
        return tuple(_data(key, item) for item in given)
    if isinstance(given, int | str) or (isinstance(given, float) and math.isfinite(given)):
        return given
    raise SettingsError(f"{key} has {given!r}; give a finite number, true or false, text, or a list of those")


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
    lasers = [role for role, part in parts.items() if part.descriptor.is_readdressed]
    if len(lasers) > 1 and (bare := next((role for role in lasers if "shutdown" not in parts[role].pins), None)):
        raise SettingsError(f"{bare}.shutdown is missing; lasers start at one address, so each needs its XSHUT wired")
    holders: dict[int, str] = {}
    for role, part in parts.items():
        holder, file = holders.setdefault(part.address, role), part.descriptor.file
        is_one_chip = file and file == parts[holder].descriptor.file and part.kind != parts[holder].kind
        if part.address and holder != role and not is_one_chip:
            raise SettingsError(f"[{holder}] and [{role}] are both at I2C address {part.address:#x}")
    _check_motors(parts["motors"].descriptor.model, pins["motors"], uses)


def _check_motors(protocol: object, motors: tuple[int, ...], uses: PinUses) -> None:
    chip = uses.chip
    if protocol == "dshot":
        if not chip.is_rp2:
            raise SettingsError(f'motors.part: DShot needs an RP2\'s PIO, which the {chip.name} lacks; use "servo"')
        if len(motors) > _DSHOT_MOTORS:
            raise SettingsError(f'pins.motors: DShot drives {_DSHOT_MOTORS} motors at most; use "servo"')
        if max(motors) > 31:
            raise SettingsError(
                f'pins.motors: DShot\'s PIO reaches pins 0 to 31, and not {max(motors)}; move it, or use "servo"'
            )
        if len(motors) > 4 and chip.name == "rp2040" and uses.pinout.radio and uses.led == "LED":
            raise SettingsError(
                "pins.led: a Pico W's LED is on its radio, which takes the PIO state machine of DShot's fifth motor; "
                "wire an LED to a GPIO, or remove this key"
            )
    elif protocol in ("servo", "brushed") and chip.pwm_channels:
        if len(motors) > chip.pwm_channels:
            raise SettingsError(f"pins.motors lists more than the {chip.name}'s {chip.pwm_channels} PWM channels")
    elif protocol in ("servo", "brushed") and chip.is_rp2:
        channels: dict[int, int] = {}
        for pin in sorted(motors):
            if (twin := channels.setdefault(uses.pinout.pwm_channel(pin), pin)) != pin:
                raise SettingsError(f"pins.motors: pins {twin} and {pin} share one PWM channel on the {chip.name}")
