"""Turns a log, one file or a folder of them, into blocks of samples for an estimator."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host._logs.errors import LogError, quote
from midge_host._logs.magnetometer import MagnetometerColumns, MagnetometerFile
from midge_host._logs.plausibility import Plausibility
from midge_host._logs.quantities import ACCELEROMETER, GYROSCOPE, MAGNETOMETER, MOVING, TIME, TRUTH
from midge_host._logs.quaternions import Floats, is_attitude
from midge_host._logs.table import Chunk, Table
from midge_tools._errors import MidgeError

AXIS_SIGNS = {"flu": np.array([1.0, 1.0, 1.0]), "frd": np.array([1.0, -1.0, -1.0])}  # to and from forward-left-up
MOST_ROWS_BEFORE_A_SAMPLE = 100_000

_REQUIRED = (TIME, GYROSCOPE, ACCELEROMETER)
_SENSOR_FILES = ("imu", "mag", "baro", "gps")


@dataclass(frozen=True)
class Samples:
    """All that an estimator is given: n samples in body axes, forward, left, up."""

    dt: Floats  # n; s since the sample before, and 0 for the log's first
    gyroscope: Floats  # n × 3; rad/s
    accelerometer: Floats  # n × 3; m/s²
    magnetometer: Floats  # n × 3; µT, and zero where there is no new reading
    has_magnetometer: NDArray[np.bool_]  # n

    def __len__(self) -> int:
        return len(self.dt)


@dataclass(frozen=True)
class Block:
    """Consecutive IMU rows. The first block of a log has at least one sample; a later one may have none."""

    samples: Samples  # of the usable rows
    usable: NDArray[np.bool_]  # for each row, as are the following
    lines: NDArray[np.int64]
    times: list[Decimal]  # s, exactly as in the log; a row without one has the time of the row before
    truth: Floats | None  # rows × 4, in the log's own frames; NaN where the row is not to be scored
    fraction_done: float


def read_log(path: Path, frame: str = "flu", seconds: float | None = None) -> Iterator[Block]:
    """Stream a log, or its first `seconds`. LogError may come at any block, or after the last."""
    if frame not in AXIS_SIGNS:
        raise MidgeError(f"the frame must be flu or frd, not {frame!r}")
    if seconds is not None and not seconds > 0:
        raise MidgeError(f"the number of seconds must be positive, not {seconds:g}")
    imu_path, magnetometer_path = _find_files(Path(path))
    table = Table(imu_path, _REQUIRED, (MAGNETOMETER, TRUTH, MOVING))
    if magnetometer_path and table.columns_of(MAGNETOMETER):
        raise LogError(imu_path, None, f"both this file and {magnetometer_path.name} give the magnetometer; keep one")
    return _blocks(table, magnetometer_path, AXIS_SIGNS[frame], seconds or math.inf)


def is_part_of_log(file: Path, log: Path) -> bool:
    """Whether writing `file` would change the recording."""
    parts = [path for sensor in _SENSOR_FILES for path in _named(log, sensor)] if log.is_dir() else [log]
    if file.exists() and any(part.exists() and file.samefile(part) for part in parts):
        return True
    return file.resolve().parent == log.resolve() and any(_is_named(file, sensor) for sensor in _SENSOR_FILES)


def _is_named(file: Path, sensor: str) -> bool:
    return file.name.lower() in (f"{sensor}.csv", f"{sensor}.csv.gz")


def _named(folder: Path, sensor: str) -> list[Path]:
    return sorted(file for file in folder.iterdir() if _is_named(file, sensor))


def _find_files(log: Path) -> tuple[Path, Path | None]:
    try:
        if not log.is_dir():
            return log, None
        imu, magnetometer = _named(log, "imu"), _named(log, "mag")
    except OSError as error:
        raise LogError(log, None, f"cannot read the log: {error.strerror}") from error
    if not imu:
        raise LogError(log, None, "the folder has no imu.csv or imu.csv.gz; add one, or name the log file itself")
    for files in (imu, magnetometer):
        if len(files) > 1:
            raise LogError(log, None, f"the folder has both {files[0].name} and {files[1].name}; keep one")
    return imu[0], magnetometer[0] if magnetometer else None


def _blocks(table: Table, magnetometer_path: Path | None, signs: Floats, seconds: float) -> Iterator[Block]:
    plausibility = Plausibility(table, (TIME, ACCELEROMETER, GYROSCOPE, MAGNETOMETER))
    magnetometer: MagnetometerColumns | MagnetometerFile = MagnetometerColumns(table.path)
    latest_sample: float | None = None  # s since the origin
    latest_stamp: Decimal | None = None
    is_whole_log = True
    for chunk in _from_first_sample(table):
        usable = _usable(chunk)
        # Rows past `seconds` are judged too: were the time in the wrong unit, too few would be left to tell.
        plausibility.watch(chunk.lines[usable].astype(float), {key: rows[usable] for key, rows in chunk.values.items()})
        if (late := np.flatnonzero(chunk.values[TIME] > seconds)).size:
            is_whole_log = False
            chunk, usable = _first_rows(chunk, int(late[0])), usable[: late[0]]
        times = chunk.values[TIME][usable, 0]
        if latest_sample is None:
            if len(times) == 0:
                raise LogError(table.path, None, f"no complete sample in the first {seconds:g} s; replay more of it")
            latest_sample = times[0]
            if magnetometer_path:
                magnetometer = MagnetometerFile(magnetometer_path, table.origin)
        fields = magnetometer.fields(chunk, usable)
        samples = Samples(
            dt=np.diff(times, prepend=latest_sample),
            gyroscope=_in_body_axes(chunk.values[GYROSCOPE][usable], signs),
            accelerometer=_in_body_axes(chunk.values[ACCELEROMETER][usable], signs),
            magnetometer=_in_body_axes(fields, signs),
            has_magnetometer=np.count_nonzero(fields, axis=1) > 0,
        )
        latest_sample = float(times[-1]) if len(times) else latest_sample
        stamps = []
        for stamp in chunk.stamps:
            latest_stamp = latest_stamp if stamp is None else stamp
            stamps.append((table.origin or Decimal(0)) if latest_stamp is None else latest_stamp)
        if stamps:
            fraction = max(table.text.fraction_read, latest_sample / seconds)
            yield Block(samples, usable, chunk.lines, stamps, _truth(chunk), fraction)
        if not is_whole_log:
            break
    plausibility.finish()
    magnetometer.finish(is_whole_log)


def _in_body_axes(vectors: Floats, signs: Floats) -> Floats:
    return np.ascontiguousarray(vectors * signs + 0.0)  # adding zero turns -0.0 into 0.0


def _usable(chunk: Chunk) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(np.hstack([chunk.values[quantity] for quantity in _REQUIRED])).all(axis=1))


def _truth(chunk: Chunk) -> Floats | None:
    if TRUTH not in chunk.values:
        return None
    scored = is_attitude(chunk.values[TRUTH])
    if MOVING in chunk.values:
        scored &= chunk.values[MOVING][:, 0] == 1
    return np.where(scored[:, None], chunk.values[TRUTH], math.nan)


def _first_rows(chunk: Chunk, count: int) -> Chunk:
    return Chunk(chunk.lines[:count], chunk.stamps[:count], {key: rows[:count] for key, rows in chunk.values.items()})


def _from_first_sample(table: Table) -> Iterator[Chunk]:
    """The table's chunks, with the first ones joined until they hold a usable row."""
    chunks = table.chunks()
    first = next(chunks, None)
    if first is None:
        raise LogError(table.path, None, "the log has a header but no rows")
    while not _usable(first).any():
        following = next(chunks, None) if len(first.stamps) < MOST_ROWS_BEFORE_A_SAMPLE else None
        if following is None:
            raise _no_sample(table, first)
        values = {key: np.concatenate([rows, following.values[key]]) for key, rows in first.values.items()}
        first = Chunk(np.concatenate([first.lines, following.lines]), first.stamps + following.stamps, values)
    yield first
    yield from chunks


def _no_sample(table: Table, chunk: Chunk) -> LogError:
    fix = "each row needs the time, the gyroscope and the accelerometer together"
    for quantity in _REQUIRED:
        for column, values in zip(table.columns_of(quantity), chunk.values[quantity].T, strict=True):
            if np.isnan(values).all():
                fix = f"column {quote(column.heading)} is empty"
    return LogError(table.path, int(chunk.lines[0]), f"no row from here to line {chunk.lines[-1]} is complete: {fix}")
