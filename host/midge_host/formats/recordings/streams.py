"""Gives each reading of a slower sensor to the first usable IMU row at or after it.

Readings are rows of a line number, a time on the IMU's clock, and the sensor's values.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.quantities import TIME
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.table import Chunk, Table

OLDEST_READING = 0.5  # s; anything older says little about the present
LOOK_AHEAD = 4096  # readings; one that is out of order by fewer is put in its place


def place(readings: Floats, rows: NDArray[np.intp], times: Floats, values: Floats) -> Floats:
    """Write each reading in its row of `values`, the latest of several winning; return those past the last row."""
    placed = rows < len(times)
    latest = placed & (np.diff(rows, append=len(times)) > 0)
    latest[latest] = times[rows[latest]] - readings[latest, 1] <= OLDEST_READING
    values[rows[latest]] = readings[latest, 2:]
    return readings[~placed]


class Stream:
    """One sensor's readings, which come in batches and about in order of time. A reading's first value is finite."""

    def __init__(self, path: Path, width: int, batches: Iterator[Floats], check: Callable[[], None] = lambda: None):
        self.path = path
        self.too_late = 0  # readings that were too far out of order to use
        self._width = width
        self._batches = batches
        self._check = check
        self._waiting = np.zeros((0, 2 + width))
        self._fault: LogError | None = None  # raised only once the readings before it have run out
        self._reached = -np.inf  # s; the latest IMU row's time
        self._used = 0
        self._look_ahead()
        self.first: Floats | None = self._waiting[self._waiting[:, 0].argmin(), 2:] if len(self._waiting) else None

    def values_at(self, times: Floats) -> Floats:
        """The values for each of the next IMU rows; NaN where there is no new reading."""
        values = np.full((len(times), self._width), np.nan)
        if not len(times):
            return values
        due = self._waiting[:0]
        while True:
            count = np.searchsorted(self._waiting[:, 1], times[-1], "right")
            due, self._waiting = _in_order(due, self._waiting[:count]), self._waiting[count:]
            due = due[np.diff(np.searchsorted(times, due[:, 1]), append=len(times)) > 0]  # the latest for each row
            if not self._look_ahead():
                break
        place(due, np.searchsorted(times, due[:, 1]), times, values)
        self._reached = times[-1]
        self._used += int(np.isfinite(values[:, 0]).sum())
        return values

    def finish(self, is_whole_log: bool) -> None:
        self._check()
        if is_whole_log and self.first is not None and not self._used:
            cause = "no reading falls within the IMU's times; give both files the same clock and unit of time"
            raise LogError(self.path, None, cause)

    def _look_ahead(self) -> bool:
        """Whether more readings were taken in."""
        before = len(self._waiting)
        try:
            while len(self._waiting) < LOOK_AHEAD and (batch := next(self._batches, None)) is not None:
                late = batch[:, 1] <= self._reached
                if late.sum() > LOOK_AHEAD // 8:
                    cause = "time runs backwards over many rows; sort the rows, or split the log at this line"
                    raise LogError(self.path, int(batch[late][0, 0]), cause)
                self.too_late += int(late.sum())
                self._waiting = _in_order(self._waiting, batch[~late])
        except LogError as error:
            self._fault = error
        if self._fault and not len(self._waiting):
            raise self._fault
        return len(self._waiting) > before


def _in_order(*batches: Floats) -> Floats:
    readings = np.concatenate(batches)
    return readings[np.argsort(readings[:, 1], kind="stable")]


def timed_chunks(table: Table, origin: Decimal, longest_step: float) -> Iterator[Chunk]:
    """The rows, timed from the IMU's origin. A typical step over `longest_step` seconds must be in a smaller unit."""
    table.origin = origin
    for chunk in table.chunks():
        times = np.unique(chunk.values[TIME][np.isfinite(chunk.values[TIME])])
        if len(times) > 3 and (step := np.median(np.diff(times))) > longest_step:
            cause = f"readings are {step:.6g} s apart; give the unit of time in the header, as in 't (ms)'"
            raise LogError(table.path, int(chunk.lines[0]), cause)
        yield chunk
