"""Gives each magnetometer reading to the first usable IMU row at or after it."""

from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host._logs.errors import LogError
from midge_host._logs.plausibility import Plausibility
from midge_host._logs.quantities import MAGNETOMETER, TIME
from midge_host._logs.quaternions import Floats
from midge_host._logs.table import Chunk, Table

OLDEST_READING = 0.5  # s; anything older says little about the attitude now
LONGEST_STEP = 3.0  # s; a typical step beyond this is in a smaller unit


def _readings(chunk: Chunk) -> Floats:
    """Rows of line, time, x, y, z. A logger with no magnetometer fitted writes zeros, which are no reading."""
    rows = np.column_stack([chunk.lines, chunk.values[TIME], chunk.values[MAGNETOMETER]])
    return rows.compress(np.isfinite(rows).all(axis=1) & rows[:, 2:].any(axis=1), axis=0)


def _place(readings: Floats, rows: NDArray[np.intp], times: Floats, fields: Floats) -> Floats:
    """Write each reading in its row of `fields`, the latest of several winning; return those past the last row."""
    placed = rows < len(times)
    latest = placed & (np.diff(rows, append=len(times)) > 0)
    latest[latest] = times[rows[latest]] - readings[latest, 1] <= OLDEST_READING
    fields[rows[latest]] = readings[latest, 2:]
    return readings[~placed]


def _check_axes(path: Path, seen: NDArray[np.bool_]) -> None:
    if seen.any() and not seen.all():
        empty = MAGNETOMETER.columns[int(seen.argmin())]
        raise LogError(path, None, f"the column for {empty} is empty; give the magnetometer all its columns or none")


class MagnetometerColumns:
    """Readings in the IMU's own file, if it has any."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting = np.zeros((0, 5))
        self._axes_seen = np.zeros(3, bool)

    def fields(self, chunk: Chunk, usable: NDArray[np.bool_]) -> Floats:
        """The field on each usable row, in µT; zero where there is no new reading."""
        times = chunk.values[TIME][usable, 0]
        fields = np.zeros((len(times), 3))
        if MAGNETOMETER in chunk.values:
            self._axes_seen |= np.isfinite(chunk.values[MAGNETOMETER]).any(axis=0)
            readings = np.concatenate([self._waiting[-1:], _readings(chunk)])
            self._waiting = _place(readings, np.searchsorted(chunk.lines[usable], readings[:, 0]), times, fields)
        return fields

    def finish(self, is_whole_log: bool) -> None:
        _check_axes(self._path, self._axes_seen)


class MagnetometerFile:
    """Readings in a file of their own, on the IMU's clock."""

    def __init__(self, path: Path, origin: Decimal | None) -> None:
        self._table = Table(path, (TIME, MAGNETOMETER))
        self._table.origin = origin
        self._chunks = self._table.chunks()
        self._plausibility = Plausibility(self._table, (MAGNETOMETER,))
        self._waiting = np.zeros((0, 5))
        self._axes_seen = np.zeros(3, bool)
        self._has_readings = False
        self._used = 0

    def fields(self, chunk: Chunk, usable: NDArray[np.bool_]) -> Floats:
        """The field on each usable row, in µT; zero where there is no new reading."""
        times = chunk.values[TIME][usable, 0]
        fields = np.zeros((len(times), 3))
        while True:
            self._waiting = _place(self._waiting, np.searchsorted(times, self._waiting[:, 1]), times, fields)
            if len(self._waiting) or (following := next(self._chunks, None)) is None:
                break
            self._waiting = readings = _readings(following)
            if len(readings) > 2 and (step := np.median(np.diff(readings[:, 1]))) > LONGEST_STEP:
                cause = f"readings are {step:.6g} s apart; give the unit of time in the header, as in 't (ms)'"
                raise LogError(self._table.path, int(readings[0, 0]), cause)
            self._plausibility.watch(readings[:, 0], {TIME: readings[:, 1:2], MAGNETOMETER: readings[:, 2:]})
            self._axes_seen |= np.isfinite(following.values[MAGNETOMETER]).any(axis=0)
            self._has_readings |= len(readings) > 0
        self._used += int(fields.any(axis=1).sum())
        return fields

    def finish(self, is_whole_log: bool) -> None:
        self._plausibility.finish()
        _check_axes(self._table.path, self._axes_seen)
        if is_whole_log and self._has_readings and not self._used:
            cause = "no reading falls within the IMU's times; give both files the same clock and unit of time"
            raise LogError(self._table.path, None, cause)
