"""Board files: the TOML that says which chip to build for, what is fitted and wired, and what must fit."""

from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

from midge.mounts import Mount
from midge.numerics.spatial import Vector3
from midge_tools.errors import MidgeError
from midge_tools.settings import SettingsError, UnknownKeyError, check_version, checked_table, plain, read_toml
from midge_tools.targets.boards.code import ClassName, Code, read_code
from midge_tools.targets.boards.explorer import Exploring, read_explorer
from midge_tools.targets.boards.kinds import ROLES
from midge_tools.targets.boards.parts import Part, read_parts
from midge_tools.targets.boards.piloting import check_piloted
from midge_tools.targets.boards.pins import PinUses
from midge_tools.targets.boards.placing import SENSORS
from midge_tools.targets.boards.products import PRODUCTS, Product, plain_product
from midge_tools.targets.boards.timing import read_clock, read_rate
from midge_tools.targets.chips import CHIPS, Chip, Limits, Pins
from midge_tools.targets.chips.rp2350 import PACKAGES

__all__ = ["Board", "ClassName", "Code", "board_names", "load_board"]

_TOP_KEYS = ("version", "chip", "board", "vehicle", "rate", "clock")
_KEYS = (*_TOP_KEYS, "pins", "limits", "explorer", "code", *ROLES)


@dataclass(frozen=True)
class Board:
    """What a build is made for. With parts, it is a whole vehicle."""

    name: str
    chip: Chip
    product: str  # whose stock firmware it runs: pico, pico-w, pico2 or pico2-w, or else the chip's name
    pinout: Pins  # the chip's, in its package and on that product
    pins: dict[str, tuple[int, ...]]  # by use; only `motors` has more than one
    limits: Limits
    parts: dict[str, Part]  # by role
    buses: dict[str, int]  # the chip's number for "i2c", "spi", and the UART of each role that has one
    vehicle: str | Path  # the name of one of midge's, or a file
    explorer: Exploring
    code: Code
    rate: int  # Hz, of the flight loop
    clock: int | None  # MHz; None leaves it as the firmware set it
    led: int | str | None  # as Pin takes it

    @property
    def fitted(self) -> int:
        """The flags of `midge.signals` for the sensors and the receiver."""
        return sum(ROLES[role] for role in self.parts)

    @property
    def mounts(self) -> dict[str, Mount]:
        """The arguments of a `Mounts`."""
        sensors = {role: part for role, part in self.parts.items() if role in SENSORS}
        return {role: Mount(Vector3(*part.position), part.delay) for role, part in sensors.items()}

    @property
    def used_pins(self) -> set[int]:
        of_parts = (part.pins.values() for part in self.parts.values())
        return {pin for pins in (*self.pins.values(), *of_parts) for pin in pins}

    @property
    def driver_files(self) -> list[Path]:
        """Those of the user's own drivers."""
        return list(dict.fromkeys(part.descriptor.file for part in self.parts.values() if part.descriptor.file))


def board_names() -> list[str]:
    """The boards that come with midge."""
    return sorted(path.stem for path in _boards_directory().glob("*.toml"))


def load_board(name_or_path: str | Path, on: str | None = None) -> Board:
    """One of midge's boards by name, or the user's own by the path of its file.

    `on` names a product with the same chip, on which a file that was written for another must run.
    """
    names = {plain(name): name for name in board_names()}
    name = names.get(plain(str(name_or_path)))
    path = _boards_directory() / f"{name}.toml" if name else Path(name_or_path)
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise MidgeError(
            f"unknown board '{name_or_path}': choose {', '.join(names.values())}, or give the path of a TOML file"
        )
    try:
        return _read_board(path, on)
    except SettingsError as error:
        is_misplaced = isinstance(error, UnknownKeyError) and error.key in _TOP_KEYS
        advice = ". If it is meant for the whole board, put it above the first table" * is_misplaced
        raise MidgeError(f"{path}: {error}{advice}") from None


def _read_board(path: Path, on: str | None) -> Board:
    content = read_toml(path)
    check_version(next((value for key, value in content.items() if key.lower() == "version"), None))
    settings = checked_table(content, _KEYS, "")
    product = _product(settings.get("chip"), settings.get("board"))
    limits, table = _limits(settings.get("limits", {}), product.limits), settings.get("pins", {})
    if on and on != product.name:
        product = PRODUCTS[on]
        limits = _least(limits, product.limits)
        table = _with_led_by_name(table, product) if any(role in settings for role in ROLES) else {}
    chip, uses = product.chip, PinUses(product.chip, product.pins)
    pins = uses.read_table(table)
    parts = read_parts({role: settings[role] for role in ROLES if role in settings}, pins, uses, path.parent)
    vehicle = _vehicle(settings.get("vehicle"), path, bool(parts))
    explorer = read_explorer(settings.get("explorer"), parts)
    code = read_code(settings.get("code", {}), path.parent)
    check_piloted(parts, code)
    rate, clock = read_rate(settings.get("rate"), chip, parts), read_clock(settings.get("clock"), chip)
    return Board(
        path.stem, chip, product.name, product.pins, pins, limits, parts, uses.buses, vehicle, explorer, code, rate,
        clock, uses.led,
    )  # fmt: skip


def _product(chip: object, board: object) -> Product:
    """Either key is enough."""
    if board is None:
        return _with_chip(chip)
    product = _sold_as(board)
    if not product:
        raise SettingsError(f"board is {board!r}; choose {', '.join(PRODUCTS)}, or for any other give only its chip")
    if chip is not None and _with_chip(chip) != plain_product(product.chip):
        raise SettingsError(f"chip is {chip!r}, but a {product.name} has an {product.chip.name}; mend one of the two")
    return product


def _sold_as(name: object) -> Product | None:
    """An H is the same board with headers."""
    given = plain(name) if isinstance(name, str) else ""
    given = given.removeprefix("raspberrypi").removeprefix("rpi").removesuffix("h")
    return next((one for one in PRODUCTS.values() if plain(one.name) == given), None)


def _with_chip(name: object) -> Product:
    if product := _sold_as(name):
        raise SettingsError(f'chip is {name!r}, which is a board; write board = "{product.name}"')
    if isinstance(name, str) and plain(name) in PACKAGES:
        return replace(PRODUCTS["pico2"], pins=PACKAGES[plain(name)])
    if not isinstance(name, str) or plain(name) not in CHIPS:
        problem = "'chip' is missing" if name is None else f"unknown chip {name!r}"
        raise SettingsError(f"{problem}; choose {', '.join([*CHIPS, *PACKAGES])}")
    return plain_product(CHIPS[plain(name)])


def _with_led_by_name(table: object, product: Product) -> object:
    """The GPIO of a Pico's own LED stands for a W's own."""
    uses = PinUses(product.chip, product.chip.pins)
    pins: dict[str, object] = {
        use: list(one) if use == "motors" else one[0] for use, one in uses.read_table(table).items()
    }
    return pins | ({"led": "LED"} if uses.led in ("LED", product.pins.led) else {})


def _vehicle(given: object, board_file: Path, is_needed: bool) -> str | Path:
    """A file is found from the board file's folder."""
    if given is None and not is_needed:
        return "default"
    if not isinstance(given, str) or not given.isprintable():
        problem = "missing" if given is None else repr(given)
        raise SettingsError(f"'vehicle' is {problem}; name your airframe's file at the top, as vehicle = \"quad.toml\"")
    return board_file.parent / given if given.lower().endswith(".toml") else given


def _limits(content: object, limits: Limits) -> Limits:
    for key, value in checked_table(content, [field.name for field in fields(Limits)], "limits").items():
        if type(value) is not int or value <= 0:
            raise SettingsError(f"limits.{key} is {value!r}; give a whole number of bytes, such as 64_000")
        limits = replace(limits, **{key: value})
    return limits


def _least(one: Limits, other: Limits) -> Limits:
    return Limits(*(min(filter(None, pair), default=None) for pair in zip(astuple(one), astuple(other), strict=True)))


def _boards_directory() -> Path:
    """Inside the package when installed from a wheel; at the top of a checkout."""
    package = Path(__file__).parents[2]
    return package / "boards" if (package / "boards").is_dir() else package.parents[1] / "boards"
