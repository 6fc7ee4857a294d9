"""Opens a log that is one CSV file, or a folder with one for each sensor."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from midge_host.formats.recordings import quantities as q
from midge_host.formats.recordings.barometer import read_barometer
from midge_host.formats.recordings.errors import LogError, MissingColumnError, quote
from midge_host.formats.recordings.folder import find_files, is_one_sensors
from midge_host.formats.recordings.gps import read_gps
from midge_host.formats.recordings.magnetometer import read_magnetometer
from midge_host.formats.recordings.pace import Pace
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import read_heading
from midge_host.formats.recordings.recording import REQUIRED, Recording, usable_rows
from midge_host.formats.recordings.separate_imu import with_acceleration
from midge_host.formats.recordings.table import Chunk, Table

MOST_ROWS_BEFORE_A_SAMPLE = 100_000

_JUDGED = (q.TIME, q.ACCELEROMETER, q.GYROSCOPE, q.MAGNETOMETER)  # in this order, since each relies on those before


def open_csv_log(log: Path, frame: str, with_gps: bool) -> Recording:
    files = find_files(log)
    table = _imu_table(files["imu"]) if "imu" in files else Table(files["gyroscope"], (q.TIME, q.GYROSCOPE))
    if "mag" in files and table.columns_of(q.MAGNETOMETER):
        raise LogError(table.path, None, f"both this file and {files['mag'].name} give the magnetometer; keep one")
    paces: dict[str, Pace] = {}
    rest = table.chunks() if "imu" in files else with_acceleration(table, files, paces)
    first = _up_to_a_sample(table, rest)
    origin = table.origin or Decimal(0)
    gps = read_gps(files["gps"], origin, frame) if with_gps and "gps" in files else None
    notes = table.notes
    if with_gps and not gps and any(read_heading(heading, [q.LATITUDE]) for heading in table.headings):
        notes.append(f"{table.path} has a latitude, which was not read; for a position, give a folder with a gps.csv")
    if gps and gps.first is None:
        notes.append(f"{gps.path} has no 3D fix (a place, with `fix` 3 or more), so there is no position")
        gps = None
    return Recording(
        path=table.path,
        frame=frame,
        origin=origin,
        chunks=((chunk, table.text.fraction_read) for chunks in ([first], rest) for chunk in chunks),
        magnetometer=read_magnetometer(files["mag"], origin) if "mag" in files else None,
        barometer=read_barometer(files["baro"], origin) if gps and "baro" in files else None,
        gps=gps,
        plausibility=Plausibility(table, tuple(filter(table.columns_of, _JUDGED))),
        paces=paces,
        notes=notes,
    )


def _imu_table(path: Path) -> Table:
    try:
        return Table(path, REQUIRED, (q.MAGNETOMETER, q.TRUTH, q.MOVING))
    except MissingColumnError as error:
        if is_one_sensors(path):
            raise LogError(path, error.line, f"{error.cause}. If each sensor has a file, give the folder") from None
        raise


def _up_to_a_sample(table: Table, chunks: Iterator[Chunk]) -> Chunk:
    """The first chunks, joined until they hold a usable row."""
    first = next(chunks, None)
    if first is None:
        raise LogError(table.path, None, "the log has a header but no rows")
    while not usable_rows(first).any():
        following = next(chunks, None) if len(first.stamps) < MOST_ROWS_BEFORE_A_SAMPLE else None
        if following is None:
            raise _no_sample(table, first)
        values = {key: np.concatenate([rows, following.values[key]]) for key, rows in first.values.items()}
        first = Chunk(np.concatenate([first.lines, following.lines]), first.stamps + following.stamps, values)
    return first


def _no_sample(table: Table, chunk: Chunk) -> LogError:
    fix = "each row needs the time, the gyroscope and the accelerometer together"
    if not table.columns_of(q.ACCELEROMETER):
        fix = "the accelerometer has no reading at these times; give both files the same clock and unit of time"
    for quantity in filter(table.columns_of, REQUIRED):
        for column, values in zip(table.columns_of(quantity), chunk.values[quantity].T, strict=True):
            if np.isnan(values).all():
                fix = f"column {quote(column.heading)} is empty"
    return LogError(table.path, int(chunk.lines[0]), f"no row from here to line {chunk.lines[-1]} is complete: {fix}")
