"""Parameters as text: a name and a value on each line, as people, spreadsheets and ground stations write them."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from midge_host.formats.text_file import read_text
from midge_host.vehicle.setup.parameter_notes import require_agreement
from midge_host.vehicle.setup.parameter_prose import SEPARATORS, TOTAL, no_such_parameter, require_prose
from midge_host.vehicle.setup.parameter_values import (
    UNIT,
    Known,
    decimal_marks,
    descriptions,
    is_number,
    read_value,
    written,
)
from midge_tools.errors import MidgeError

_VERSION = 1
_LARGEST = 1_000_000  # bytes
_LONGEST_LINE = 2000  # characters
_MOST_LINES = 5000
_TITLE = re.compile(r"#\s*midge parameters (\d+)", re.IGNORECASE)
_ON_ANGLES = "# An angle is in radians, unless it is written as 3deg\n"
# Exactly as the first release saved it: no word on angles, and the declination last but for the craft's id.
_OLD_EXPORT = re.compile(
    r"# midge parameters 1\n(?:[A-Z_]+,[-+.\de]+\n)*DECLINATION,-?\d(?:\.\d{0,6}[1-9])?\n(?:MAV_SYS_ID,\d+\n)?"
)
_COMMENT = re.compile("#|//")
_QGROUNDCONTROL = re.compile(r"^\d+([\s,;]+)\d+\1(\w+)\1(\S+)\1\d+$")  # between the craft's ids and the value's type
_PLAIN = re.compile(r"([^\s=:]+)(?:\s*[=:]\s*|\s+)(.*)")
_BEFORE_A_NOTE = re.compile(r"[\t;|]|\s\s+|,(?!\d)|\s(?=\()")
_HEADINGS = {
    "name": re.compile(r"(?:param(?:eter)?|setting)(?:[ _]?(?:name|id))?|name|key", re.IGNORECASE),
    "value": re.compile(r"(?:(?:param(?:eter)?|new)[ _]?)?val(?:ue)?(?: ?[(\[](.*)[)\]])?", re.IGNORECASE),
    "unit": re.compile(r"units?", re.IGNORECASE),
    "note": re.compile(r"(?:note|comment|remark|description)s?", re.IGNORECASE),
}
_FOR_REFERENCE = re.compile(r"\b(?:defaults?|stock|factory|old|previous|original|was|before)\b", re.IGNORECASE)
_HEAD_THEM = "put a line above that heads the columns Name and Value"


@dataclass(frozen=True)
class _Header:
    separator: str
    width: int
    places: dict[str, int]  # by the keys of `_HEADINGS`
    unit: str  # of every value, if the heading gives one


def as_text(values: Mapping[str, float]) -> str:
    lines = (f"{name},{written(name, value)}\n" for name, value in values.items())
    return "".join([f"# midge parameters {_VERSION}\n", _ON_ANGLES, *lines])


def parse_setting(text: str, known: Known | None = None) -> tuple[str, float]:
    """`NAME=VALUE`. Raises ValueError. `known` is midge's own parameters, unless it is given."""
    name, _, value = (part.strip(' "') for part in text.replace("−", "-").partition("="))
    return name.upper(), read_value(name.upper(), value, known or descriptions())


def read(path: Path, known: Known | None = None) -> dict[str, float]:
    text, known = _read_text(path), known or descriptions()
    settings = list(_settings(path, text, known))
    marks = {mark for _, _, value in settings for mark in decimal_marks(value)}
    if _TITLE.match(text):
        marks.add(".")
    elif not settings:
        raise MidgeError(f"{path}: it names no parameter")
    values: dict[str, float] = {}
    for number, name, typed in settings:
        unit = "rad" * (name == "DECLINATION" and bool(_OLD_EXPORT.fullmatch(text)))  # a board held it, in radians
        with _on_line(path, number):
            value = read_value(name, typed + unit, known, marks)
            if values.setdefault(name, value) != value:
                raise ValueError(f"{name} has another value above")
    return values


def _read_text(path: Path) -> str:
    too_long = f"too long for parameters (over {_LARGEST:,} bytes or {_MOST_LINES:,} lines)"
    if (text := read_text(path, _LARGEST, too_long)).count("\n") > _MOST_LINES:
        raise MidgeError(f"{path}: {too_long}")
    if (title := _TITLE.search(text)) and title[1] != str(_VERSION):
        raise MidgeError(f"{path}: its format is version {title[1]}, and this midge reads {_VERSION}")
    return text


@contextmanager
def _on_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise MidgeError(f"{path}:{number}: {error}") from error


def _settings(path: Path, text: str, known: Known) -> Iterator[tuple[int, str, str]]:
    """Line numbers, names, and values as they were typed."""
    header, is_first, is_in_quotes = None, True, False
    headings: dict[str, list[str]] = {}  # by separator: the widest line of prose, which may head columns in other words
    for number, line in enumerate(text.replace("−", "-").replace("\xa0", " ").split("\n"), 1):
        with _on_line(path, number):
            if len(line) > _LONGEST_LINE:
                raise ValueError(f"the line is over {_LONGEST_LINE} characters; give each parameter a line")
            if found := _header(line):
                header = found
                continue
            line = line.strip(" \ufeff")
            bare = _QGROUNDCONTROL.sub(r"\2=\3", _COMMENT.split(line)[0].strip(" "))
            if setting := (header and _under(header, line, known)) or _on_its_own(bare, headings, known):
                if is_in_quotes:
                    raise ValueError("a quotation mark above is still open; close it, and keep each note on one line")
                name, value, heading = setting
                require_agreement(name, known[name].unit, value, f"{line}|{heading}")
                is_first = False
                yield number, name, value
            else:
                if header:
                    _require_no_value(header, line, known)
                require_prose(bare, is_first, known)
                for separator in SEPARATORS:
                    headings[separator] = max(_cells(bare, separator), headings.get(separator, []), key=_filled)
            if header and line.count('"') % 2:
                is_in_quotes = not is_in_quotes and f'{header.separator}"' in header.separator + bare


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _header(line: str) -> _Header | None:
    for separator in SEPARATORS:
        cells = _cells(line.lstrip("\ufeff"), separator)
        found = [(key, at) for at, cell in enumerate(cells) for key, form in _HEADINGS.items() if form.fullmatch(cell)]
        keys, places = [key for key, _ in found], dict(found)
        if keys.count("name") == keys.count("value") == 1:
            return _Header(separator, len(cells), places, _HEADINGS["value"].sub(r"\1", cells[places["value"]]))
    return None


def _row(header: _Header, line: str) -> list[str]:
    """Its cells, padded, and up to any comment. A note may hold `#` or `//` with more cells after it."""
    cells = _cells(line, header.separator)
    counted = [at for key, at in header.places.items() if key != "note"]
    for at, cell in enumerate(cells):
        if (at in counted or at >= header.width) and _COMMENT.search(cell):
            cells[at:] = [_COMMENT.split(cell)[0].strip()]
            break
    return cells + [""] * (header.width + 1)


def _under(header: _Header, line: str, known: Known) -> tuple[str, str, str] | None:
    """As `_on_its_own`. None unless the row has a parameter in the column of names."""
    cells, places = _row(header, line), header.places
    name, value, following = cells[places["name"]].upper(), cells[places["value"]], cells[places["value"] + 1]
    if name not in known:
        return None
    if _COMMENT.match(line):
        raise ValueError(f"this may be a comment or a row; delete it, or do not start it with {line[0]}")
    if not value and header.separator == "\t" and header.width == 2:
        return None  # more tabs line the values up, and there is no other column
    is_in_doubt = any(cells[header.width :]) or (places.get("note") == places["value"] + 1 and is_number(following))
    if header.separator == "," and is_in_doubt:
        _require_whole_cell(name, value, following)
    units = [cells[places["unit"]].strip("-")] if "unit" in places else []
    unit = next(filter(None, [*units, _unit(following), _unit(cells[places.get("note", -1)]), header.unit]), "")
    return name, value if re.search(r"[^\d.,\s]$", value) else f"{value} {unit}".strip(), ""


def _unit(cell: str) -> str:
    """Of a cell such as `ft`, `(ft)` or `in feet`; empty for any other."""
    unit = cell.strip("()[]").removeprefix("in ")
    return unit * bool(UNIT.fullmatch(unit))


def _on_its_own(line: str, headings: Mapping[str, list[str]], known: Known) -> tuple[str, str, str] | None:
    """A parameter, the one number on its line, and any heading over that. Other cells are its unit, or notes."""
    for separator in (*SEPARATORS, " "):
        row = _words(line) if separator == " " else _cells(line, separator)
        cells = [cell for cell in row if cell]
        at = next((at for at, cell in enumerate(cells) if cell.upper().rstrip(" =:") in known), None)
        if at is not None:
            break
    else:
        return None
    name_column = row.index(cells[at])
    name = cells.pop(at).upper().rstrip(" =:")
    if not cells:
        raise ValueError(f"{name!r} is not a name and a value")
    numbers = [place for place, cell in enumerate(cells) if is_number(cell)]
    place = numbers[0] if numbers and at else 0
    value, *rest = cells[place:]
    if separator == "," and rest:
        _require_whole_cell(name, value, rest[0])
    if len(numbers) > 1:
        raise ValueError(f"{name} has several numbers; {_HEAD_THEM}")
    above, column = headings.get(separator, []), row.index(value)
    heading = "".join(above[column : column + 1])
    has_choice = _filled(above) > 2
    passed = row[name_column:column] if name_column < column else row[: name_column * has_choice]
    is_aligned = separator in " \t" and not has_choice  # a run of these may only line the values up
    if numbers and not is_aligned and (not all(passed) or (has_choice and _FOR_REFERENCE.search(heading))):
        where = f"is under {heading[:40]!r}" if heading else "follows an empty cell"
        raise ValueError(f"{name}'s only number {where}, and may not be the one to set; {_HEAD_THEM}")
    for cell in rest:
        if re.split(r"\s*[=:]|\s+[-+.\d]|$", cell)[0].upper() in known:
            raise ValueError(f"{cell[:40]!r} follows {name}; give each parameter a line, and start a comment with #")
    while rest and _unit(rest[0]):
        value += " " + _unit(rest.pop(0))
    return name, value, heading


def _words(line: str) -> list[str]:
    """The cells of `NAME=VALUE`, `NAME: VALUE`, `NAME VALUE` or `VALUE NAME`, and of any notes after them."""
    found = _PLAIN.fullmatch(line.replace('"', "").strip(" \t,;"))
    return [found[1], *map(str.strip, _BEFORE_A_NOTE.split(found[2]))] if found else []


def _require_whole_cell(name: str, value: str, following: str) -> None:
    if re.fullmatch(r"[-+]?\d+", value) and following[:1].isdigit():
        raise ValueError(
            f"the comma in {value},{following[:20]} is ambiguous; write {name}'s value with a decimal point, or none"
        )


def _require_no_value(header: _Header, line: str, known: Known) -> None:
    """Of the rows that name no parameter, only a total may have a number among the values."""
    cells = _row(header, line)
    name, value = cells[header.places["name"]], cells[header.places["value"]]
    labels = [name, *name.split()[:1]] if name else cells
    if is_number(value) and not _COMMENT.match(line) and not any(map(TOTAL.fullmatch, labels)):
        raise no_such_parameter(name, known)
