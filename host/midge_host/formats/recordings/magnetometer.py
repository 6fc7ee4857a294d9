"""Reads the magnetometer, from the IMU's own file or from another."""

from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import MAGNETOMETER, TIME
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.streams import Stream, place, timed_chunks
from midge_host.formats.recordings.table import Chunk, Table

LONGEST_STEP = 3.0  # s


class MagnetometerColumns:
    """The readings in one file, if it has any."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting = np.zeros((0, 5))
        self._axes_seen = np.zeros(3, bool)

    def readings(self, chunk: Chunk) -> Floats:
        """A logger with no magnetometer fitted writes zeros, which are no reading."""
        self._axes_seen |= np.isfinite(chunk.values[MAGNETOMETER]).any(axis=0)
        rows = np.column_stack([chunk.lines, chunk.values[TIME], chunk.values[MAGNETOMETER]])
        return rows.compress(np.isfinite(rows).all(axis=1) & rows[:, 2:].any(axis=1), axis=0)

    def fields(self, chunk: Chunk, usable: NDArray[np.bool_]) -> Floats:
        """The field on each usable row of the IMU's file, in µT; zero where there is no new reading."""
        times = chunk.values[TIME][usable, 0]
        fields = np.zeros((len(times), 3))
        if MAGNETOMETER in chunk.values:
            readings = np.concatenate([self._waiting[-1:], self.readings(chunk)])
            self._waiting = place(readings, np.searchsorted(chunk.lines[usable], readings[:, 0]), times, fields)
        return fields

    def finish(self) -> None:
        if self._axes_seen.any() and not self._axes_seen.all():
            empty = MAGNETOMETER.columns[int(self._axes_seen.argmin())]
            cause = f"the column for {empty} is empty; give the magnetometer all its columns or none"
            raise LogError(self._path, None, cause)


def read_magnetometer(path: Path, origin: Decimal) -> Stream:
    """Fields in µT, in the file's axes."""
    table = Table(path, (TIME, MAGNETOMETER), in_order=False)
    columns, plausibility = MagnetometerColumns(path), Plausibility(table, (MAGNETOMETER,))

    def read(chunk: Chunk) -> Floats:
        readings = columns.readings(chunk)
        plausibility.watch(readings[:, 0], {TIME: readings[:, 1:2], MAGNETOMETER: readings[:, 2:]})
        return readings

    def check() -> None:
        plausibility.finish()
        columns.finish()

    return Stream(path, 3, map(read, timed_chunks(table, origin, LONGEST_STEP)), check)
