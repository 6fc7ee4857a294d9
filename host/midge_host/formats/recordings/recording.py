"""An opened log of any format, as the reader takes it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.recordings.pace import Pace
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import ACCELEROMETER, GYROSCOPE, TIME
from midge_host.formats.recordings.streams import Stream
from midge_host.formats.recordings.table import Chunk

REQUIRED = (TIME, GYROSCOPE, ACCELEROMETER)


@dataclass(frozen=True)
class Recording:
    """The barometer and the receiver are given only if there is a 3D fix."""

    path: Path  # of the IMU's rows
    frame: str  # of its body axes
    origin: Decimal  # s; the time from which chunks and streams count
    chunks: Iterator[tuple[Chunk, float]]  # each with the fraction read; the first has a usable row
    magnetometer: Stream | None  # if it is not in the chunks
    barometer: Stream | None
    gps: Stream | None
    plausibility: Plausibility | None = None  # where the units are in doubt
    row_name: str = "line"  # what a chunk's `lines` count
    takes_frame: bool = True  # whether `frame` is the user's word, and not the format's
    rate_advice: str = ""  # how its logger is made to log the IMU faster
    paces: dict[str, Pace] = field(default_factory=dict)  # by name, of files interpolated to the IMU's rows
    notes: list[str] = field(default_factory=list)  # for the user


def usable_rows(chunk: Chunk) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(np.hstack([chunk.values[quantity] for quantity in REQUIRED])).all(axis=1))
