"""Streams one CSV file as chunks of numbers in midge's units."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host._logs.cells import CellReader, Row, read_cell
from midge_host._logs.errors import LogError
from midge_host._logs.header import Column, add_units_row, find_header
from midge_host._logs.quantities import TIME, Quantity, plain_unit, read_heading
from midge_host._logs.quaternions import Floats
from midge_host._logs.text import TextFile

CHUNK_ROWS = 4096

_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|//)")  # but not a spreadsheet's #N/A or #VALUE!
_LIKE_A_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d")
_UNFINISHED_NUMBER = re.compile(r"[-+]?(?:[\d.,]+[eE][-+]?)?|na?")
# Times stay decimal, because nanoseconds since 1970 have more digits than a 64-bit float.
_EXACT = Context(prec=34, Emin=-34)


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. A missing value is NaN."""

    lines: NDArray[np.int64]
    stamps: list[Decimal | None]  # s, exactly as in the file
    values: dict[Quantity, Floats]  # rows × axes; TIME counts from the table's origin


class Table:
    """A file whose header has been read. The first required quantity is TIME."""

    def __init__(self, path: Path, required: Sequence[Quantity], optional: Sequence[Quantity] = ()) -> None:
        self.path = path
        self.text = TextFile(path)
        self.origin: Decimal | None = None  # s; the first time in the file, unless it is set beforehand
        self._lines = self.text.lines()
        self._header = find_header(path, self._lines, required, optional)
        self.columns = self._header.columns
        self._cells = CellReader(path, self.columns)
        self._latest = (0, Decimal("-Infinity"))  # line, s
        self._error: LogError | None = None
        self._rows = self._read_rows()

    def columns_of(self, quantity: Quantity) -> list[Column]:
        return [column for column in self.columns if column.quantity is quantity]

    def chunks(self) -> Iterator[Chunk]:
        """All the rows. Those before a fault come out before it is raised, so a caller may stop short of it."""
        while self._error is None:
            rows: list[Row] = []
            try:
                rows.extend(islice(self._rows, CHUNK_ROWS))
            except LogError as error:
                self._error = error
            if not rows:
                break
            chunk = self._convert(rows)
            if chunk.stamps:
                yield chunk
        if self._error is not None:
            raise self._error

    def _read_rows(self) -> Iterator[Row]:
        """The rows that hold samples, without blank lines, comments, titles and units."""
        header = self._header
        pick = itemgetter(*(column.index for column in self.columns))
        width = len(header.cells)
        lines = ("\n" if _COMMENT.match(line) else line.lstrip("\ufeff") for line in self._lines)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        line = last_line = header.line
        has_samples = False
        try:
            for cells in reader:
                line, last_line = last_line + 1, header.line + reader.line_num
                if last_line > line:
                    self._check_quotes(line, cells)
                if len(cells) != width or self.text.ends_mid_line:
                    cells = self._fit(line, cells)
                picked = pick(cells)
                if picked[0][:1].isdigit() or self._is_sample(line, picked, has_samples):
                    has_samples = True
                    yield line, picked
        except csv.Error as error:
            raise self._open_quote(last_line + 1) from error

    def _open_quote(self, line: int) -> LogError:
        return LogError(self.path, line, "a quotation mark opens a cell and is not closed; close or remove it")

    def _check_quotes(self, line: int, cells: list[str]) -> None:
        """A note may run over several lines, but an unclosed quote must not swallow rows."""
        for cell in cells:
            if any(part.count(self._header.separator) >= len(self.columns) - 1 for part in cell.split("\n")[1:]):
                raise self._open_quote(line)

    def _fit(self, line: int, cells: list[str]) -> list[str]:
        """A row with as many cells as the header. Cells that a short row leaves in doubt become missing."""
        width = len(self._header.cells)
        if len(cells) > width and any(_LIKE_A_NUMBER.match(cell) for cell in cells[width:]):
            hint = "with decimal commas, separate cells by semicolons" if self._header.separator == "," else "mend it"
            raise LogError(self.path, line, f"the row has {len(cells)} cells but the header has {width}; {hint}")
        padded = (cells + [""] * width)[:width]
        if not any(_LIKE_A_NUMBER.match(cell) for cell in cells):
            return padded
        absent = {column.quantity for column in self.columns if column.index >= len(cells)}
        if self.text.ends_mid_line:
            if len(cells) <= width and (absent or _UNFINISHED_NUMBER.fullmatch(cells[-1])):
                padded[len(cells) - 1] = "nan"  # the logger stopped inside this cell
        elif any(column.quantity in absent for column in self.columns if column.index < len(cells)):
            for column in self.columns[1:]:  # any cell may be the one that was lost
                padded[column.index] = ""
        return padded

    def _is_sample(self, line: int, picked: tuple[str, ...], has_samples: bool) -> bool:
        """Sort a row whose time does not begin with a digit, and take the units from a row of them."""
        filled = [(cell, column) for cell, column in zip(picked, self.columns, strict=True) if cell.strip()]
        if any(_LIKE_A_NUMBER.match(cell) for cell, _ in filled):
            return True
        if not filled:
            return False
        if all(read_cell(cell, column) is not None for cell, column in filled):
            return any(cell.strip(" -") for cell, _ in filled)  # missing values, or a rule under the header
        heading = read_heading(picked[0])
        names_units = plain_unit(TIME, picked[0]) in TIME.units or (len(filled) > 2 and heading and heading[0] is TIME)
        if not names_units and len(filled) <= 2 and filled[0][1].index == 0:
            return False  # a title
        if not names_units and has_samples:
            return True
        columns = add_units_row(self.path, line, self.columns, picked)
        if has_samples and [column.factor for column in columns] != [column.factor for column in self.columns]:
            raise LogError(self.path, line, "the units change here; split the file at this line")
        self.columns = columns
        return False

    def _convert(self, rows: list[Row]) -> Chunk:
        """The rows up to the first fault, which is kept for later."""
        numbers, error = self._cells.read(rows)
        self._error = error or self._error
        stamps = self._stamps(rows, numbers[:, 0])
        numbers = numbers[: len(stamps)]
        if self.origin is None:
            self.origin = next((stamp for stamp in stamps if stamp is not None), None)
        with np.errstate(over="ignore"):
            numbers *= np.array([column.factor for column in self.columns])
        origin = self.origin or 0
        numbers[:, 0] = [math.nan if stamp is None else float(stamp - origin) for stamp in stamps]
        numbers[~np.isfinite(numbers)] = math.nan
        values = {
            quantity: numbers[:, [column.quantity is quantity for column in self.columns]]
            for quantity in {column.quantity for column in self.columns}
        }
        return Chunk(np.array([line for line, _ in rows[: len(stamps)]], np.int64), stamps, values)

    def _stamps(self, rows: list[Row], times: Floats) -> list[Decimal | None]:
        scale = Decimal(str(self.columns[0].factor))
        latest_line, latest = self._latest
        stamps: list[Decimal | None] = []
        for (line, cells), is_present in zip(rows, np.isfinite(times).tolist(), strict=False):
            if not is_present:
                stamps.append(None)
                continue
            stamp = _EXACT.multiply(Decimal(cells[0].replace(",", ".").replace("−", "-")), scale).normalize(_EXACT)
            if stamp < latest:
                cause = f"time runs backwards, to {stamp:f} s from {latest:f} s on line {latest_line}"
                self._error = LogError(self.path, line, f"{cause}; sort the rows, or split the log at this line")
                break
            latest_line, latest = line, stamp
            stamps.append(stamp)
        self._latest = latest_line, latest
        return stamps
