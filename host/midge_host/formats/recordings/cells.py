"""Turns cells into numbers, with a decimal point or a decimal comma."""

import math
import re
from pathlib import Path

import numpy as np

from midge_host.formats.recordings.errors import LogError, quote
from midge_host.formats.recordings.header import Column, Header
from midge_host.formats.recordings.quantities import TIME
from midge_host.formats.recordings.quaternions import Floats

Row = tuple[int, tuple[str, ...]]  # a line number, and the cells of the columns that are read

_MISSING = frozenset(("", "-", "--", "na", "n/a", "#n/a", "null", "none", "nan(ind)", "-nan(ind)"))
_AS_NAN = {spelling: "nan" for word in _MISSING for spelling in (word, word.upper(), word.title())}
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}(?:[,.'\s]\d{3})+(?:[.,]\d*)?\s*")
_PERHAPS_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}[,.]\d{3}\s*")


def read_cell(cell: str, column: Column) -> float | None:
    """A cell's value: NaN if it is missing, and None if it is text."""
    word = cell.strip().lower()
    if word in _MISSING:
        return math.nan
    try:
        return float(word.replace(",", ".").replace("−", "-"))
    except ValueError:
        return column.quantity.words.get(re.sub("[ _-]", "", word))


def _read_plain(cells: list[str]) -> Floats:
    """What `read_cell` gives, several times faster, or ValueError if some cell is unusual."""
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return np.fromiter(map(float, map(_AS_NAN.get, cells, cells)), np.float64, len(cells))


class CellReader:
    """Reads the rows of one file, chunk after chunk."""

    def __init__(self, path: Path, header: Header) -> None:
        self._path = path
        self._header = header
        self._columns = header.columns
        self._marks: set[str] = set()  # of point and comma, those seen so far
        self._decimal: set[tuple[int, str]] = set()  # columns, each with a mark that it has shown to be decimal

    def read_tidy(self, lines: list[str]) -> tuple[list[str], Floats] | None:
        """The time cells and the numbers, by numpy's faster parser; None unless each line is a full, plain row."""
        separator = self._header.separator
        text = "".join(lines)
        marks = self._marks | {mark for mark in ".," if mark != separator and mark in text}
        if text[-1] != "\n" or len(marks) == 2 or any(sign in text for sign in ('"', "#", "%", "//")):
            return None
        if {line.count(separator) for line in lines} != {len(self._header.cells) - 1}:
            return None
        if separator != ",":
            text = text.replace(",", ".")
        if separator != " ":
            for after in (separator, separator, "\n"):  # twice, since neighbouring empty cells share a separator
                text = text.replace(separator + after, separator + "nan" + after)
        lines = text[:-1].split("\n")
        indices = [column.index for column in self._columns]
        try:
            numbers = np.loadtxt(lines, delimiter=separator, usecols=indices, comments=None, ndmin=2)
        except ValueError:
            return None
        if not np.isfinite(numbers[:, 0]).all():
            return None
        self._marks = marks
        return [line.split(separator, indices[0] + 1)[indices[0]] for line in lines], numbers

    def read(self, rows: list[Row]) -> tuple[Floats, LogError | None]:
        """The numbers of the rows before the first fault, and that fault."""
        if not rows:
            return np.zeros((0, len(self._columns))), None
        text = "\0".join(["\0".join(cells) for _, cells in rows])
        self._marks.update(mark for mark in ".," if mark in text)
        error = None
        try:
            numbers = _read_plain(text.replace(",", ".").split("\0"))
        except ValueError:
            numbers, error = self._read_one_by_one(rows)
        numbers = numbers.reshape(-1, len(self._columns))
        if len(self._marks) == 2 and (place := self._first_ambiguous(rows[: len(numbers)])):
            line, cell = rows[place[0]][0], rows[place[0]][1][place[1]]
            cause = f"{quote(cell)} may be a decimal or thousands, since the file's numbers have both points and commas"
            return numbers[: place[0]], LogError(self._path, line, f"{cause}; save it without thousands separators")
        return numbers, error

    def _read_one_by_one(self, rows: list[Row]) -> tuple[Floats, LogError | None]:
        result: list[list[float | None]] = []
        for line, cells in rows:
            numbers = list(map(read_cell, cells, self._columns))
            if None in numbers:
                index = numbers.index(None)
                return np.array(result, np.float64), self._not_a_number(line, cells[index], self._columns[index])
            result.append(numbers)
        return np.array(result, np.float64), None

    def _not_a_number(self, line: int, cell: str, column: Column) -> LogError:
        if _GROUPED.fullmatch(cell):
            fix = "save it without thousands separators"
        elif column.quantity is TIME:
            fix = f"give the time as a plain count of {TIME.unit_choices}"
        else:
            fix = "correct it, or empty the cell if the value is missing"
        return LogError(self._path, line, f"{quote(cell)} in column {quote(column.heading)} is not a number; {fix}")

    def _first_ambiguous(self, rows: list[Row]) -> tuple[int, int] | None:
        """The row and column of a cell like 1.234, unless its column also has one like 0.5 or 1.25."""
        places = []
        for index in range(len(self._columns)):
            for mark in ".,":
                if (index, mark) in self._decimal:
                    continue
                marked = [row for row, (_, cells) in enumerate(rows) if mark in cells[index]]
                if not all(_PERHAPS_GROUPED.fullmatch(rows[row][1][index]) for row in marked):
                    self._decimal.add((index, mark))
                elif marked:
                    places.append((marked[0], index))
        return min(places, default=None)
