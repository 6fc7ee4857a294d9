"""Board files: the TOML that says which chip to build for."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from midge_tools._chips import CHIPS, Chip
from midge_tools._errors import MidgeError

_VERSION = 1
_KEYS = ("version", "chip")
_LARGEST_FILE = 1 << 20  # bytes


@dataclass(frozen=True)
class Board:
    """What a build is made for."""

    name: str
    chip: Chip


def board_names() -> list[str]:
    """The boards that come with midge."""
    return sorted(path.stem for path in _boards_directory().glob("*.toml"))


def load_board(name_or_path: str | Path) -> Board:
    """One of midge's boards by name, or the user's own by the path of its file."""
    names = board_names()
    path = _boards_directory() / f"{name_or_path}.toml" if name_or_path in names else Path(name_or_path)
    if path.suffix != ".toml" and not path.is_file():
        raise MidgeError(f"unknown board '{name_or_path}': choose {', '.join(names)}, or give the path of a TOML file")
    settings = _read(path)

    version = settings.get("version")
    if version is None:
        raise MidgeError(f"{path}: 'version' is missing; begin the file with version = {_VERSION}")
    if type(version) is not int or version != _VERSION:
        raise MidgeError(f"{path}: version is {version!r}, but this midge reads only version = {_VERSION}")
    for key in settings:
        if key not in _KEYS:
            raise MidgeError(f"{path}: unknown key '{key}'; a board file has {' and '.join(_KEYS)}")
    chip = settings.get("chip")
    if not isinstance(chip, str) or chip not in CHIPS:
        problem = "'chip' is missing" if chip is None else f"unknown chip {chip!r}"
        raise MidgeError(f"{path}: {problem}; choose {' or '.join(CHIPS)}")
    return Board(path.stem, CHIPS[chip])


def _read(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise MidgeError(f"{path}: too large for a board file (over {_LARGEST_FILE} bytes)")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise MidgeError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise MidgeError(f"{path}: not UTF-8 text (at byte {error.start}); save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise MidgeError(f"{path}: not valid TOML: {error}") from error


def _boards_directory() -> Path:
    """Inside the package when installed from a wheel; at the top of a checkout."""
    package = Path(__file__).parent
    return package / "boards" if (package / "boards").is_dir() else package.parents[1] / "boards"
