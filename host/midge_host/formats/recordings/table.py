"""Streams one CSV file as chunks of numbers in midge's units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.recordings.cells import CellReader, respelled
from midge_host.formats.recordings.clock import Clock
from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.header import Column, find_header
from midge_host.formats.recordings.quantities import TIME, Quantity
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.rows import RowReader
from midge_host.formats.recordings.text import TextFile

CHUNK_LINES = 4096

# Times stay decimal, because nanoseconds since 1970 have more digits than a 64-bit float.
_EXACT = Context(prec=34, Emin=-34, traps=[])


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. A missing value is NaN."""

    lines: NDArray[np.int64]
    stamps: list[Decimal | None]  # s, exactly as in the file
    values: dict[Quantity, Floats]  # rows × axes; TIME counts from the table's origin


class Table:
    """A file whose header has been read. The first required quantity is TIME."""

    def __init__(
        self, path: Path, required: Sequence[Quantity], optional: Sequence[Quantity] = (), *, in_order: bool = True
    ) -> None:
        self.path = path
        self._in_order = in_order  # whether time that runs backwards is a fault
        self.text = TextFile(path)
        self.origin: Decimal | None = None  # s; the first time in the file, unless it is set beforehand
        self._lines = self.text.lines()
        header = find_header(path, self._lines, required, optional)
        self.headings = header.cells  # of every column, read or not
        self.notes: list[str] = []  # for the user; they grow as the rows are read
        self._rows = RowReader(path, header)
        self._cells = CellReader()
        self._latest = (0, Decimal("-Infinity"))  # line, s
        self._clock: Clock | None = None  # made once the unit is known, which a row of units may give
        self._error: LogError | None = None  # the earliest fault found

    def columns_of(self, quantity: Quantity) -> list[Column]:
        return [column for column in self._rows.columns if column.quantity is quantity]

    def chunks(self) -> Iterator[Chunk]:
        """All the rows. Those before a fault come out before it is raised, so a caller may stop short of it."""
        rows = self._rows.read(self._lines)
        while self._error is None:
            lines: list[int] = []
            cells: list[str] = []
            try:
                for line, picked in islice(rows, CHUNK_LINES):
                    lines.append(line)
                    cells += picked
            except LogError as error:
                self._error = error
            if not lines:
                break
            if (chunk := self._convert(lines, cells)).stamps:
                yield chunk
        if self._error is not None:
            raise self._error

    def _convert(self, lines: list[int], cells: list[str]) -> Chunk:
        columns = self._rows.columns
        numbers, cause = self._cells.read(cells, columns)
        if cause:
            self._error = LogError(self.path, lines[len(numbers)], cause)
        stamps = self._stamps(lines, respelled(cells[:: len(columns)]), np.isfinite(numbers[:, 0]).tolist())
        if self.origin is None:
            self.origin = next((stamp for stamp in stamps if stamp is not None), None)
        with np.errstate(over="ignore"):
            numbers = numbers[: len(stamps)] * np.array([column.factor for column in columns])
        origin = self.origin or Decimal(0)
        numbers[:, 0] = [math.nan if stamp is None else float(stamp - origin) for stamp in stamps]
        numbers[~np.isfinite(numbers)] = math.nan
        values = {
            quantity: numbers[:, [column.quantity is quantity for column in columns]]
            for quantity in {column.quantity for column in columns}
        }
        return Chunk(np.array(lines[: len(stamps)], np.int64), stamps, values)

    def _stamps(self, lines: Sequence[int], times: list[str], present: list[bool]) -> list[Decimal | None]:
        """The times in seconds, unwrapped, and as far as they run forwards."""
        scale = Decimal(str(self.columns_of(TIME)[0].factor))
        clock = self._clock = self._clock or Clock(scale)
        latest_line, latest = self._latest
        stamps: list[Decimal | None] = []
        for line, time, is_present in zip(lines, times, present, strict=False):
            if not (is_present and (exact := Decimal(time, _EXACT)).is_finite()):
                stamps.append(None)
                continue
            stamp = _EXACT.normalize(clock.unwrapped(_EXACT.multiply(exact, scale)))
            if clock.period and not self.notes:
                self.notes.append(
                    f"{self.path}, line {line}: the clock was unwrapped, as a counter that starts again every "
                    f"{float(clock.period):.6g} s. If the logger restarted there, split the log at this line"
                )
            if stamp < latest and self._in_order:
                cause = f"time runs backwards, to {stamp:f} s from {latest:f} s on line {latest_line}"
                self._error = LogError(self.path, line, f"{cause}; sort the rows, or split the log at this line")
                break
            latest_line, latest = line, stamp
            stamps.append(stamp)
        self._latest = latest_line, latest
        return stamps
