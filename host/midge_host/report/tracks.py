"""Reads a CSV of estimates: what a replay writes, or a flight's truth.csv or estimate.csv."""

from decimal import Decimal
from pathlib import Path

import numpy as np

from midge_host.formats.recordings import quantities as q
from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import Quantity
from midge_host.formats.recordings.table import Table
from midge_host.formats.ulog.flight_log import Series
from midge_host.report.thinning import Thinner


def _named(*columns: str) -> list[Quantity]:
    return [Quantity(column, (column,), column.replace("_", " ?") + "$", {}, "no unit") for column in columns]


_SERIES = {
    "attitude": [q.TRUTH],
    "position": [Quantity(axis, (axis,), f"{axis}(?= m$|$)", {"m": 1.0}, "m") for axis in "xyz"],
    "velocity": [q.ALONG_X, q.ALONG_Y, q.ALONG_Z],
    "gyroscope_bias": _named("bias_x", "bias_y", "bias_z"),
    "status": _named("status"),
    "known": _named("known"),
}


def read_track(path: Path, origin: Decimal | None = None) -> dict[str, Series]:
    """In the file's own frames. Times count from `origin`, in s, or else from the file's first."""
    table = Table(path, (q.TIME, q.TRUTH), [one for parts in _SERIES.values() for one in parts if one is not q.TRUTH])
    present = {name: parts for name, parts in _SERIES.items() if any(map(table.columns_of, parts))}
    for name, parts in present.items():
        for missing in (part.columns[0] for part in parts if not table.columns_of(part)):
            raise LogError(path, None, f"the header has no {missing}; give the {name} all its columns or none")
    table.origin = origin
    thinner, plausibility, has_times = Thinner(), Plausibility(table, (q.TIME,)), False
    for chunk in table.chunks():
        columns = {name: np.hstack([chunk.values[part] for part in parts]) for name, parts in present.items()}
        times = chunk.values[q.TIME]
        is_timed = np.isfinite(times[:, 0])
        has_times |= bool(is_timed.any())
        plausibility.watch(chunk.lines[is_timed].astype(float), {q.TIME: times[is_timed]})
        thinner.add(times[:, 0], columns)
    if not has_times:
        raise LogError(path, None, "the file has a header but no rows with a time")
    if not (series := thinner.series()):
        raise LogError(path, None, "no row has an attitude: qw, qx, qy and qz are empty or NaN throughout")
    plausibility.finish()
    return series
