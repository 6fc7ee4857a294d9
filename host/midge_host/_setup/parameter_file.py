"""Parameters as text: a name and a value on each line, as people, spreadsheets and ground stations write them."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from midge_host._setup.parameter_values import (
    UNIT,
    decimal_marks,
    descriptions,
    is_number,
    nearest_name,
    read_value,
    written,
)
from midge_tools._errors import MidgeError

_VERSION = 1
_LARGEST = 1_000_000  # bytes
_LONGEST_LINE = 2000  # characters
_MOST_LINES = 5000
_TITLE = re.compile(r"#\s*midge parameters (\d+)", re.IGNORECASE)
_ON_ANGLES = "# An angle is in radians, unless it is written as 3deg\n"
_EXPORT = re.compile(r"# midge parameters \d+\n(?:\w+,[-+.\de]+\n)*")  # with no word on angles
_QGROUNDCONTROL = re.compile(r"^\d+([\s,;]+)\d+\1(\w+)\1(\S+)\1\d+$")  # between the craft's ids and the value's type
_SEPARATORS = "\t;|,"
_PLAIN = re.compile(r"([^\s=:]+)(?:\s*[=:]\s*|\s+)(.*)")
_BEFORE_A_NOTE = re.compile(r"[\t;|]|\s\s+|,(?!\d)|\s(?=\()")
_TOTAL = re.compile(r"(?:grand |sub ?)?totals?:?|sum:?", re.IGNORECASE)
_DATE = re.compile(r"\d:\d\d|\d([-./])\d+\1\d|[a-z]{3} \d+, \d{4}")
_HEADINGS = {
    "name": re.compile(r"(?:param(?:eter)?|setting)(?:[ _]?(?:name|id))?|name|key", re.IGNORECASE),
    "value": re.compile(r"(?:(?:param(?:eter)?|new)[ _]?)?val(?:ue)?(?: ?[(\[](.*)[)\]])?", re.IGNORECASE),
    "unit": re.compile(r"units?", re.IGNORECASE),
    "note": re.compile(r"(?:note|comment|remark|description)s?", re.IGNORECASE),
}


@dataclass(frozen=True)
class _Header:
    separator: str
    width: int
    places: dict[str, int]  # by the keys of `_HEADINGS`
    unit: str  # of every value, if the heading gives one


def as_text(values: Mapping[str, float]) -> str:
    has_angles = any(own.unit.startswith("rad") for name, own in descriptions().items() if name in values)
    lines = (f"{name},{written(name, value)}\n" for name, value in values.items())
    return "".join([f"# midge parameters {_VERSION}\n", _ON_ANGLES * has_angles, *lines])


def parse_setting(text: str) -> tuple[str, float]:
    """`NAME=VALUE`. Raises ValueError."""
    name, _, value = (part.strip(' "') for part in text.replace("−", "-").partition("="))
    return name.upper(), read_value(name.upper(), value)


def read(path: Path) -> dict[str, float]:
    text = _read_text(path)
    settings = list(_settings(path, text))
    marks = {mark for _, _, value in settings for mark in decimal_marks(value)}
    if _TITLE.match(text):
        marks.add(".")
    elif not settings:
        raise MidgeError(f"{path}: it names no parameter")
    values: dict[str, float] = {}
    for number, name, typed in settings:
        unit = "rad" * (name == "DECLINATION" and bool(_EXPORT.fullmatch(text)))  # a board held it, in radians
        with _on_line(path, number):
            value = read_value(name, typed + unit, marks)
            if values.setdefault(name, value) != value:
                raise ValueError(f"{name} has another value above")
    return values


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except OSError as error:
        raise MidgeError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise MidgeError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > _LARGEST or text.count("\n") > _MOST_LINES:
        raise MidgeError(f"{path}: too long for parameters (over {_LARGEST:,} bytes or {_MOST_LINES:,} lines)")
    if (title := _TITLE.search(text)) and title[1] != str(_VERSION):
        raise MidgeError(f"{path}: its format is version {title[1]}, and this midge reads {_VERSION}")
    return text


@contextmanager
def _on_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise MidgeError(f"{path}:{number}: {error}") from None


def _settings(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    """Line numbers, names, and values as they were typed."""
    header, is_first = None, True
    for number, line in enumerate(text.replace("−", "-").replace("\xa0", " ").split("\n"), 1):
        with _on_line(path, number):
            if len(line) > _LONGEST_LINE:
                raise ValueError(f"the line is over {_LONGEST_LINE} characters; give each parameter a line")
            if found := _header(line):
                header = found
                continue
            line = _QGROUNDCONTROL.sub(r"\2=\3", re.split("#|//", line)[0].strip(" \ufeff"))
            if setting := (header and _under(header, line)) or _on_its_own(line):
                is_first = False
                yield number, *setting
            else:
                _require_prose(line, is_first)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _header(line: str) -> _Header | None:
    for separator in _SEPARATORS:
        cells = _cells(line.lstrip("\ufeff"), separator)
        found = [(key, at) for at, cell in enumerate(cells) for key, form in _HEADINGS.items() if form.fullmatch(cell)]
        keys, places = [key for key, _ in found], dict(found)
        if keys.count("name") == keys.count("value") == 1:
            return _Header(separator, len(cells), places, _HEADINGS["value"].sub(r"\1", cells[places["value"]]))
    return None


def _under(header: _Header, line: str) -> tuple[str, str] | None:
    """None unless the row has a parameter in the column of names."""
    cells, places = _cells(line, header.separator), header.places
    padded = cells + [""] * (header.width + 1)
    name, value, following = padded[places["name"]].upper(), padded[places["value"]], padded[places["value"] + 1]
    if name not in descriptions():
        return None
    is_in_doubt = any(cells[header.width :]) or (places.get("note") == places["value"] + 1 and is_number(following))
    if header.separator == "," and is_in_doubt:
        _require_whole_cell(name, value, following)
    unit = padded[places["unit"]].strip("-") if "unit" in places else following * bool(UNIT.fullmatch(following))
    return name, value if re.search(r"[^\d.,\s]$", value) else f"{value} {unit or header.unit}".strip()


def _on_its_own(line: str) -> tuple[str, str] | None:
    """A parameter with the one number on its line. Other cells are its unit, or notes."""
    for separator in (*_SEPARATORS, " "):
        cells = [cell for cell in (_words(line) if separator == " " else _cells(line, separator)) if cell]
        at = next((at for at, cell in enumerate(cells) if cell.upper().rstrip(" =:") in descriptions()), None)
        if at is not None:
            break
    else:
        return None
    name = cells.pop(at).upper().rstrip(" =:")
    if not cells:
        raise ValueError(f"{name!r} is not a name and a value")
    numbers = [place for place, cell in enumerate(cells) if is_number(cell)]
    place = numbers[0] if numbers and at else 0
    value, *rest = cells[place:]
    if separator == "," and rest:
        _require_whole_cell(name, value, rest[0])
    if len(numbers) > 1:
        raise ValueError(f"{name} has several numbers; put a line above that heads the columns Name and Value")
    for cell in rest:
        if re.split(r"\s*[=:]|\s+[-+.\d]|$", cell)[0].upper() in descriptions():
            raise ValueError(f"{cell[:40]!r} follows {name}; give each parameter a line, and start a comment with #")
    while rest and UNIT.fullmatch(rest[0].strip("()[]")):
        value += " " + rest.pop(0).strip("()[]")
    return name, value


def _words(line: str) -> list[str]:
    """The cells of `NAME=VALUE`, `NAME: VALUE`, `NAME VALUE` or `VALUE NAME`, and of any notes after them."""
    found = _PLAIN.fullmatch(line.replace('"', "").strip(" \t,;"))
    return [found[1], *map(str.strip, _BEFORE_A_NOTE.split(found[2]))] if found else []


def _require_whole_cell(name: str, value: str, following: str) -> None:
    if re.fullmatch(r"[-+]?\d+", value) and following[:1].isdigit():
        raise ValueError(
            f"the comma in {value},{following[:20]} is ambiguous; write {name}'s value with a decimal point, or none"
        )


def _require_prose(line: str, is_first: bool) -> None:
    """A line with no parameter may be a title, a remark or a total. One that may be a misspelt setting is refused."""
    cells = [cell.strip(' "') for cell in re.split(f"[{_SEPARATORS}=:]", line) if cell.strip(' "')]
    if not cells or re.fullmatch("sep=.", line) or any(map(_TOTAL.fullmatch, [*cells[:2], cells[0].split()[0]])):
        return
    if len(cells) == 1:
        cells = cells[0].split(maxsplit=1)
        is_set_apart = len(cells) > 1 and (cells[0].isupper() or bool(nearest_name(cells[0])))
    else:
        is_set_apart = True
    words = [cell for cell in cells if not is_number(cell)]
    name = next((word for word in words[:5] if nearest_name(word, 0.8)), words[0] if words else "")
    has_value = any(map(is_number, cells))
    is_setting = (
        (has_value and (is_set_apart or not is_first) and not _DATE.search(line))
        or (name.replace("_", "").isalnum() and ("=" in line or (is_set_apart and not is_first and ":" not in line)))
        or ("_" in name and name.isupper())
        or nearest_name(name, 0.8)
    )
    if is_setting:
        nearest = nearest_name(name)
        advice = f"did you mean {nearest}?" if nearest else "start a comment with #"
        raise ValueError(f"there is no parameter called {name[:40] or 'that'}; {advice}")
