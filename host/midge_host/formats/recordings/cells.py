"""Turns cells into numbers, with a decimal point or a decimal comma. fastnumbers does the parsing."""

import math
import re
from functools import cache
from itertools import product

import numpy as np

from midge_host.formats.recordings.errors import quote
from midge_host.formats.recordings.header import Column
from midge_host.formats.recordings.quantities import TIME
from midge_host.formats.recordings.quaternions import Floats

TEXT = math.inf  # stands for a cell that is no number. One that says "inf" is missing, and so NaN

_MISSING = ("", "na", "n/a", "#n/a", "null", "none", "nan(ind)")
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}(?:[,.'\s]\d{3})+(?:[.,]\d*)?\s*")
_PERHAPS_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}[,.]\d{3}\s*")
_IN_DOUBT = "may be a decimal or thousands, since the file's numbers have both points and commas"


def respelled(cells: list[str]) -> list[str]:
    """With decimal points, and plain minus signs."""
    return "\0".join(cells).replace(",", ".").replace("−", "-").split("\0")


def to_numbers(cells: list[str], column: Column) -> Floats:
    """Of cells that have been respelled. NaN where a value is missing, and TEXT where there is something else."""
    from fastnumbers import try_array

    words = dict.fromkeys(_MISSING, math.nan) | column.quantity.words
    meaning = cache(lambda cell: words.get(re.sub(r"[\s_-]", "", cell.lower()), TEXT))
    return try_array(cells, inf=math.nan, on_fail=meaning)


class CellReader:
    """Reads the cells of one file, chunk after chunk."""

    def __init__(self) -> None:
        self._marks: set[str] = set()  # of point and comma, those seen so far
        self._decimal: set[tuple[int, str]] = set()  # columns, each with a mark that it has shown to be decimal

    def read(self, cells: list[str], columns: list[Column]) -> tuple[Floats, str]:
        """From the cells, row after row: the numbers of the rows before the first fault, and that fault's cause."""
        width, text = len(columns), "".join(cells)
        plain = respelled(cells) if "," in text or "−" in text else cells
        numbers = np.column_stack([to_numbers(plain[at::width], column) for at, column in enumerate(columns)])
        row, cause = len(numbers), ""
        for row, index in np.argwhere(numbers == TEXT)[:1].tolist():
            cause = _not_a_number(cells[row * width + index], columns[index])
        self._marks.update(mark for mark in ".," if mark in text)
        for index, mark in product(range(width), ".," if len(self._marks) == 2 else ""):
            if (index, mark) in self._decimal:
                continue
            # A cell like 1.234 is in doubt, unless its column also has one like 0.5 or 1.25.
            marked = {at: cell for at, cell in enumerate(cells[index::width]) if mark in cell}
            if not all(map(_PERHAPS_GROUPED.fullmatch, marked.values())):
                self._decimal.add((index, mark))
            elif (first := next(iter(marked), row)) < row:
                row, cause = first, f"{quote(marked[first])} {_IN_DOUBT}; save it without thousands separators"
        return numbers[:row], cause


def _not_a_number(cell: str, column: Column) -> str:
    if _GROUPED.fullmatch(cell):
        fix = "save it without thousands separators"
    elif column.quantity is TIME:
        fix = f"give the time as a plain count of {TIME.unit_choices}"
    else:
        fix = "correct it, or empty the cell if the value is missing"
    return f"{quote(cell)} in column {quote(column.heading)} is not a number; {fix}"
