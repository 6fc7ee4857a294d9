"""Picks the rows that hold samples out of a file's lines, past blank lines, comments, titles and units."""

import csv
import re
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from midge_host.formats.recordings.cells import TEXT, respelled, to_numbers
from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.header import Header, add_units_row
from midge_host.formats.recordings.quantities import TIME, plain_unit, read_heading

Row = tuple[int, tuple[str, ...]]  # a line number, and the cells of the columns that are read

_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|//)")  # but not a spreadsheet's #N/A or #VALUE!
_LIKE_A_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d")
_UNFINISHED_NUMBER = re.compile(r"[-+]?(?:[\d.,]+[eE][-+]?)?|na?")


class RowReader:
    """Reads the lines under one header, which the csv module splits."""

    def __init__(self, path: Path, header: Header) -> None:
        self.columns = header.columns  # with the units of a units row, once one has been met
        self._has_samples = False
        self._path = path
        self._header = header
        self._ends_mid_line = False

    def read(self, lines: Iterator[str]) -> Iterator[Row]:
        pick = itemgetter(*(column.index for column in self.columns))
        width, start = len(self._header.cells), self._header.line
        reader = csv.reader(self._without_comments(lines), delimiter=self._header.separator, skipinitialspace=True)
        last = start
        try:
            for cells in reader:
                line, last = last + 1, start + reader.line_num
                if last > line:
                    self._check_quotes(line, cells)
                picked = pick(self._fit(line, cells) if len(cells) != width or self._ends_mid_line else cells)
                if picked[0][:1].isdigit() or self._is_sample(line, picked):
                    self._has_samples = True
                    yield line, picked
        except csv.Error as error:
            raise self._open_quote(last + 1) from error

    def _without_comments(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self._ends_mid_line = line[-1] != "\n"
            # Files that were joined together each keep their byte order mark.
            yield line if line[0].isdigit() else "\n" if _COMMENT.match(line) else line.lstrip("\ufeff")

    def _open_quote(self, line: int) -> LogError:
        return LogError(self._path, line, "a quotation mark opens a cell and is not closed; close or remove it")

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
            raise LogError(self._path, line, f"the row has {len(cells)} cells but the header has {width}; {hint}")
        padded = (cells + [""] * width)[:width]
        if not any(_LIKE_A_NUMBER.match(cell) for cell in cells):
            return padded
        absent = {column.quantity for column in self.columns if column.index >= len(cells)}
        if self._ends_mid_line:
            if len(cells) <= width and (absent or _UNFINISHED_NUMBER.fullmatch(cells[-1])):
                padded[len(cells) - 1] = "nan"  # the logger stopped inside this cell
        elif any(column.quantity in absent for column in self.columns if column.index < len(cells)):
            for column in self.columns[1:]:  # any cell may be the one that was lost
                padded[column.index] = ""
        return padded

    def _is_sample(self, line: int, picked: tuple[str, ...]) -> bool:
        """Sort a row whose time does not begin with a digit, and take the units from a row of them."""
        filled = [(cell, column) for cell, column in zip(picked, self.columns, strict=True) if cell.strip()]
        if any(_LIKE_A_NUMBER.match(cell) for cell, _ in filled):
            return True
        if not filled:
            return False
        if all(to_numbers(respelled([cell]), column)[0] != TEXT for cell, column in filled):
            return any(cell.strip(" -") for cell, _ in filled)  # missing values, or a rule under the header
        is_header = len(filled) >= min(3, len(picked)) and read_heading(picked[0], [TIME])
        names_units = plain_unit(TIME, picked[0]) in TIME.units or is_header
        if not names_units and len(filled) <= 2 and filled[0][1].index == 0:
            return False  # a title
        if not names_units and self._has_samples:
            return True
        columns = add_units_row(self._path, line, self.columns, picked)
        if self._has_samples and [column.factor for column in columns] != [column.factor for column in self.columns]:
            raise LogError(self._path, line, "the units change here; split the file at this line")
        self.columns = columns
        return False
