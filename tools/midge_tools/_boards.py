"""Board files: the TOML that says which chip to build for, what is wired to its pins, and what must fit."""

import difflib
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path

from midge_tools._chips import CHIPS, Chip, Limits
from midge_tools._errors import MidgeError

_VERSION = 1
_KEYS = ("version", "chip", "pins", "limits")
_OUTPUTS = ("led", "motors", "i2c_sda", "i2c_scl", "spi_sck", "spi_mosi", "spi_cs", "uart_tx")
_INPUTS = ("spi_miso", "uart_rx", "battery")
_LARGEST_FILE = 1 << 20  # bytes


@dataclass(frozen=True)
class Board:
    """What a build is made for."""

    name: str
    chip: Chip
    pins: dict[str, tuple[int, ...]]  # by use; only `motors` has more than one
    limits: Limits


class _FileError(Exception):
    pass


def board_names() -> list[str]:
    """The boards that come with midge."""
    return sorted(path.stem for path in _boards_directory().glob("*.toml"))


def load_board(name_or_path: str | Path) -> Board:
    """One of midge's boards by name, or the user's own by the path of its file."""
    names, name = board_names(), _plain(str(name_or_path))
    path = _boards_directory() / f"{name}.toml" if name in names else Path(name_or_path)
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise MidgeError(f"unknown board '{name_or_path}': choose {', '.join(names)}, or give the path of a TOML file")
    try:
        content = _read(path)
        _check_version(next((value for key, value in content.items() if key.lower() == "version"), None))
        settings = _table(content, _KEYS, "")
        chip = _chip(settings.get("chip"))
        return Board(path.stem, chip, _pins(settings.get("pins", {}), chip), _limits(settings.get("limits", {}), chip))
    except _FileError as error:
        raise MidgeError(f"{path}: {error}") from None


def _check_version(version: object) -> None:
    if version is None:
        raise _FileError(f"'version' is missing; begin the file with version = {_VERSION}")
    if type(version) is not int or version != _VERSION:
        raise _FileError(f"version is {version!r}, but this midge reads only version = {_VERSION}")


def _table(content: object, keys: Collection[str], name: str) -> dict[str, object]:
    """The table with its keys in lower case."""
    if not isinstance(content, dict):
        raise _FileError(f"'{name}' must be a table: a line [{name}], with its keys below")
    table: dict[str, object] = {}
    place = f" in [{name}]" if name else ""
    for key, value in content.items():
        if key.lower() not in keys:
            close = difflib.get_close_matches(key.lower(), keys, n=1)
            advice = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(keys)}"
            raise _FileError(f"unknown key '{key}'{place}; {advice}")
        if key.lower() in table:
            raise _FileError(f"'{key}' is given twice{place}")
        table[key.lower()] = value
    return table


def _chip(name: object) -> Chip:
    if not isinstance(name, str) or _plain(name) not in CHIPS:
        problem = "'chip' is missing" if name is None else f"unknown chip {name!r}"
        raise _FileError(f"{problem}; choose {', '.join(CHIPS)}")
    return CHIPS[_plain(name)]


def _pins(content: object, chip: Chip) -> dict[str, tuple[int, ...]]:
    pins = {}
    users: dict[int, str] = {}
    for use, given in _table(content, _OUTPUTS + _INPUTS, "pins").items():
        items = given if use == "motors" and isinstance(given, list) else [given]
        pins[use] = tuple(_pin(item, use, chip) for item in items)
        for pin in pins[use]:
            if pin in users:
                by = f"in {use}" if users[pin] == use else f"by {users[pin]} and by {use}"
                raise _FileError(f"pin {pin} is used twice, {by}")
            users[pin] = use
    return pins


def _pin(given: object, use: str, chip: Chip) -> int:
    label = re.fullmatch(r"(?:GPIO|GP|IO)? ?([0-9]{1,4})", str(given).strip(), re.IGNORECASE)
    if not label and type(given) is not int:
        raise _FileError(f'pins.{use} has {given!r}; give a GPIO number, such as 4 or "GP4"')
    pin, pins = int(label[1] if label else str(given)), chip.pins
    if pin not in pins.present:
        raise _FileError(f"pins.{use}: the {chip.name} has no pin {pin}; it has {_spans(pins.present)}")
    if pin in pins.flash:
        raise _FileError(f"pins.{use}: the {chip.name}'s pin {pin} is wired to its flash memory")
    if use in _OUTPUTS and pin in pins.input_only:
        raise _FileError(f"pins.{use}: the {chip.name}'s pin {pin} is only an input")
    if use == "battery" and pin not in pins.analogue:
        raise _FileError(f"pins.{use}: the {chip.name}'s pin {pin} is not analogue; those are {_spans(pins.analogue)}")
    return pin


def _spans(numbers: tuple[int, ...]) -> str:
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True)) or "none"


def _limits(content: object, chip: Chip) -> Limits:
    limits = chip.limits
    for key, value in _table(content, [field.name for field in fields(Limits)], "limits").items():
        if type(value) is not int or value <= 0:
            raise _FileError(f"limits.{key} is {value!r}; give a whole number of bytes, such as 64_000")
        limits = replace(limits, **{key: value})
    return limits


def _plain(name: str) -> str:
    """`ESP32-S3` is esp32s3, and `Pico 2` is pico2."""
    return re.sub(r"[-_ ]", "", name.lower())


def _read(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise _FileError(f"too large for a board file (over {_LARGEST_FILE} bytes)")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise _FileError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise _FileError(f"not UTF-8 text (at byte {error.start}); save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise _FileError(f"not valid TOML: {error}") from error


def _boards_directory() -> Path:
    """Inside the package when installed from a wheel; at the top of a checkout."""
    package = Path(__file__).parent
    return package / "boards" if (package / "boards").is_dir() else package.parents[1] / "boards"
