"""Joins a gyroscope's file and an accelerometer's, which a phone samples at times of their own.

The gyroscope's rows are kept as they are, since they are integrated. The acceleration is interpolated to their times.
"""

import csv
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path

import numpy as np

from midge_host.formats.recordings.dialects import is_sensor_loggers
from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.pace import Pace
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import ACCELEROMETER, TIME
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.streams import OLDEST_READING
from midge_host.formats.recordings.table import Chunk, Table
from midge_host.formats.recordings.text import TextFile


def with_acceleration(gyroscope: Table, files: dict[str, Path], paces: dict[str, Pace]) -> Iterator[Chunk]:
    """The gyroscope's chunks. A row that has no reading of the accelerometer near it has a missing value."""
    accelerations: _Interpolator | None = None
    for chunk in gyroscope.chunks():
        accelerations = accelerations or _Interpolator(_accelerations(files, gyroscope.origin or Decimal(0), paces))
        yield replace(chunk, values=chunk.values | {ACCELEROMETER: accelerations.at(chunk.values[TIME][:, 0])})


class _Interpolator:
    """Over batches of rows of a time and a vector, in order of time. It reads only as far as it is asked."""

    def __init__(self, batches: Iterator[Floats]) -> None:
        self._batches = batches
        self._rows = np.zeros((0, 4))
        self._next = next(batches, None)

    def at(self, times: Floats) -> Floats:
        """NaN where the nearest reading is too far off."""
        values, known = np.full((len(times), 3), np.nan), times[np.isfinite(times)]
        while len(known) and self._next is not None and not (len(self._rows) and self._rows[-1, 0] >= known[-1]):
            passed = max(int(np.searchsorted(self._rows[:, 0], known[0])) - 1, 0)
            self._rows = np.concatenate([self._rows[passed:], self._next])
            self._next = next(self._batches, None)  # one ahead, so that a short file is judged whole
        if len(self._rows):
            own = self._rows[:, 0]
            later = np.searchsorted(own, times)
            distances = np.abs(own[np.clip([later - 1, later], 0, len(own) - 1)] - times).min(axis=0)
            near = distances <= OLDEST_READING / 2
            values[near] = np.column_stack([np.interp(times[near], own, axis) for axis in self._rows[:, 1:].T])
        return values


def _accelerations(files: dict[str, Path], origin: Decimal, paces: dict[str, Pace]) -> Iterator[Floats]:
    """With gravity, as the sensor felt it. Sensor Logger's "Accelerometer" has had gravity taken out."""
    name = next(name for name in ("total acceleration", "accelerometer", "linear acceleration") if name in files)
    table = _table(files[name], origin)
    is_linear = name == "linear acceleration" or (name == "accelerometer" and is_sensor_loggers(table.headings))
    gravity = None
    if is_linear and "gravity" in files:
        chunks = _table(files["gravity"], origin).chunks()
        gravity = _Interpolator(_complete(chunk, paces, files["gravity"])[:, 1:] for chunk in chunks)
    elif name == "linear acceleration":
        raise LogError(table.path, None, "this has had gravity taken out; record the acceleration with g")
    sign = -1.0 if "metadata" in files and _is_reversed(files["metadata"]) else 1.0
    plausibility = Plausibility(table, (TIME, ACCELEROMETER))
    for chunk in table.chunks():
        if gravity:
            chunk.values[ACCELEROMETER] += gravity.at(chunk.values[TIME][:, 0])
        rows = _complete(chunk, paces, table.path)
        plausibility.watch(rows[:, 0], {TIME: rows[:, 1:2], ACCELEROMETER: rows[:, 2:]})
        yield rows[:, 1:] * [1.0, sign, sign, sign]
    plausibility.finish()


def _table(path: Path, origin: Decimal) -> Table:
    table = Table(path, (TIME, ACCELEROMETER))
    table.origin = origin
    return table


def _complete(chunk: Chunk, paces: dict[str, Pace], path: Path) -> Floats:
    """Rows of a line number, a time and a vector. Their times are counted in the file's pace."""
    rows = np.column_stack([chunk.lines, chunk.values[TIME], chunk.values[ACCELEROMETER]])
    rows = rows.compress(np.isfinite(rows).all(axis=1), axis=0)
    paces.setdefault(path.name, Pace()).watch(rows[:, 1])
    return rows


def _is_reversed(metadata: Path) -> bool:
    """Sensor Logger keeps the sign that iOS gives an acceleration, unless it is told to standardise."""
    lines = [line.lower().replace(";", ",") for line in islice(TextFile(metadata).lines(), 2)]
    settings = next(csv.DictReader(lines), {})
    return settings.get("platform") == "ios" and settings.get("standardisation") != "true"
