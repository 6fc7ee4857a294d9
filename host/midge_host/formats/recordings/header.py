"""Finds a file's header among its first lines, and says which column holds what, in which unit."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from midge_host.formats.recordings import dialects
from midge_host.formats.recordings.errors import LogError, MissingColumnError, quote
from midge_host.formats.recordings.quantities import MOVING, TRUTH, Quantity, plain_unit, read_heading

SEPARATORS = ",;\t| "
MOST_TITLE_LINES = 1000
MOST_TITLE_CHARACTERS = 200_000

_JOINING_WORDS = ("and", "of", "the", "vs", "against", "over")


@dataclass(frozen=True)
class Column:
    """A column that midge reads."""

    quantity: Quantity
    name: str  # the plain heading, such as "gx"
    index: int
    heading: str  # as written
    unit: str  # as written; empty where the file gives none
    count_size: float | None = None  # in midge's unit, where the file states it above the header

    @property
    def factor(self) -> float | None:
        """What takes a value to midge's unit; None if the unit is unknown."""
        unit = plain_unit(self.quantity, self.unit)
        return self.quantity.units.get(unit) if unit else self.count_size or 1.0

    @property
    def has_unit(self) -> bool:
        return bool(plain_unit(self.quantity, self.unit) or self.count_size)


@dataclass(frozen=True)
class Header:
    """The layout of a file."""

    line: int
    separator: str
    cells: list[str]
    columns: list[Column]  # by quantity, in the order asked for, then by axis


def find_header(path: Path, lines: Iterator[str], required: Sequence[Quantity], optional: Sequence[Quantity]) -> Header:
    """Consume lines up to the first that names every required column."""
    wanted = [*required, *optional]
    needed = {name for quantity in required for name in quantity.columns}
    nearest: Header | None = None
    nearest_count = 0
    characters = 0
    titles: list[str] = []
    for number, line in enumerate(islice(lines, MOST_TITLE_LINES), 1):
        if characters > MOST_TITLE_CHARACTERS:
            break
        characters += len(line.strip())
        for separator in SEPARATORS:
            cells = _split(line, separator)
            header = Header(number, separator, cells, _recognise(cells, required, wanted))
            count = len(needed & {column.name for column in header.columns})
            if count == len(needed) and not _is_prose(header):
                return replace(header, columns=_with_count_sizes(path, number, _choose(path, header, wanted), titles))
            if nearest_count < count < len(needed):
                nearest, nearest_count = header, count
        titles.append(line)
    expected = ",".join(name for quantity in required for name in quantity.columns)
    if characters == 0:
        raise LogError(path, None, f"the file is empty; it needs the header {expected} and a row for each sample")
    if nearest is None or (nearest_count == 1 and nearest.separator == " "):
        raise MissingColumnError(
            path, None, f"found no header; put a line that names the columns, such as {expected}, at the top"
        )
    found = {column.name for column in nearest.columns}
    missing = ", ".join(name for name in expected.split(",") if name not in found)
    raise MissingColumnError(path, nearest.line, f"the header has no column for {missing}; the file needs {expected}")


def add_units_row(path: Path, line: int, columns: list[Column], cells: Sequence[str]) -> list[Column]:
    """The columns with the units that a row of units, or the header over again, gives in one cell for each."""
    result = []
    for column, cell in zip(columns, cells, strict=True):
        meaning = read_heading(cell, [column.quantity])
        stated = replace(column, unit=meaning[2] if meaning and meaning[1] == column.name else cell)
        if not (column.quantity.units and stated.has_unit) or cell.strip() == column.heading:
            stated = column
        _check_unit(path, line, stated)
        if column.has_unit and column.factor != stated.factor:
            cause = f"the unit {quote(cell)} contradicts the heading {quote(column.heading)}; keep the right one"
            raise LogError(path, line, cause)
        result.append(stated)
    return result


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.lstrip("#%/ ")  # numpy.savetxt puts a mark before the first heading
        line = line.replace(" (", "(").replace(" [", "[")  # a unit stays with its name
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])


def _is_prose(header: Header) -> bool:
    """Whether a line only mentions the columns, as in "Columns: t, gx, gy…", and does not head them."""
    is_sentence = any(cell.endswith((",", ";", ":")) or cell.lower() in _JOINING_WORDS for cell in header.cells)
    return header.separator == " " and is_sentence


def _recognise(cells: list[str], required: Sequence[Quantity], wanted: Sequence[Quantity]) -> list[Column]:
    columns = []
    plain = dialects.respelled([cell if len(cell) < 200 else "" for cell in cells], required)
    for index, cell in enumerate(cells):
        if meaning := read_heading(plain[index], wanted):
            columns.append(Column(meaning[0], meaning[1], index, cell.strip(), meaning[2]))
    return columns


def _choose(path: Path, header: Header, wanted: Sequence[Quantity]) -> list[Column]:
    """One column for each axis of each quantity present. Beside "gx", "gx_bias" is just another column."""
    chosen: list[Column] = []
    for quantity in wanted:
        if quantity is MOVING and not any(column.quantity is TRUTH for column in chosen):
            continue
        found = []
        for name in quantity.columns:
            candidates = [column for column in header.columns if column.name == name]
            known = [column for column in candidates if column.factor is not None]
            if len(known) > 1:
                pair = " and ".join(f"{quote(column.heading)} (column {column.index + 1})" for column in known[:2])
                raise LogError(path, header.line, f"{pair} both give {name}; remove or rename one")
            found += (known or candidates)[:1] if quantity.units else known
        if 0 < len(found) < len(quantity.columns):
            missing = ", ".join(name for name in quantity.columns if name not in {column.name for column in found})
            cause = f"the header has {quote(found[0].heading)} but no {missing}"
            raise LogError(path, header.line, f"{cause}; give the {quantity.label} all its columns or none")
        for column in found:
            _check_unit(path, header.line, column)
        chosen += found
    return chosen


def _with_count_sizes(path: Path, line: int, columns: list[Column], titles: list[str]) -> list[Column]:
    """A blackbox's counts have a size that depends on the craft, so none is assumed."""
    counted = [column for column in columns if dialects.is_in_counts(column.heading) and not column.has_unit]
    sizes = dialects.count_sizes("".join(titles)) if counted else {}
    if unsized := {column.quantity: column for column in reversed(counted) if column.quantity not in sizes}:
        names = " and ".join(quote(column.heading) for column in reversed(unsized.values()))
        raise LogError(
            path,
            line,
            f"no unit is given for {names}, which a blackbox keeps in counts; decode the log with `blackbox_decode "
            "--unit-rotation deg/s --unit-acceleration g`, which writes 'gyroADC[0] (deg/s)' and 'accSmooth[0] (g)'",
        )
    return [replace(column, count_size=sizes[column.quantity]) if column in counted else column for column in columns]


def _check_unit(path: Path, line: int, column: Column) -> None:
    if column.factor is None:
        cause = f"unknown unit {quote(column.unit)} for column {quote(column.heading)}"
        raise LogError(path, line, f"{cause}; give the {column.quantity.label} in {column.quantity.unit_choices}")
