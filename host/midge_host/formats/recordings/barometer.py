"""Reads a barometer's file, which gives the altitude or else the pressure."""

from decimal import Decimal
from pathlib import Path

import numpy as np

from midge_host.formats.recordings.earth import pressure_altitude
from midge_host.formats.recordings.errors import LogError, MissingColumnError
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import ALTITUDE, PRESSURE, TIME, Quantity
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.streams import Stream, timed_chunks
from midge_host.formats.recordings.table import Chunk, Table

LONGEST_STEP = 3.0  # s


def read_barometer(path: Path, origin: Decimal) -> Stream:
    """Pressure altitudes in metres."""
    table, quantity = _open(path)
    plausibility = Plausibility(table, (quantity,))

    def read(chunk: Chunk) -> Floats:
        values = chunk.values[quantity]
        altitudes = pressure_altitude(values) if quantity is PRESSURE else values
        rows = np.column_stack([chunk.lines, chunk.values[TIME], altitudes])
        complete = np.isfinite(rows).all(axis=1)
        plausibility.watch(rows[complete, 0], {TIME: rows[complete, 1:2], quantity: values[complete]})
        return rows.compress(complete, axis=0)

    return Stream(path, 1, map(read, timed_chunks(table, origin, LONGEST_STEP)), plausibility.finish)


def _open(path: Path) -> tuple[Table, Quantity]:
    faults = []
    for quantity in (ALTITUDE, PRESSURE):
        try:
            return Table(path, (TIME, quantity), in_order=False), quantity
        except LogError as fault:
            faults.append(fault)
    raise next((fault for fault in faults if not isinstance(fault, MissingColumnError)), faults[0])
