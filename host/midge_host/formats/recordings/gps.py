"""Reads a GPS receiver's file, and keeps the 3D fixes of any log.

A fix's values are `GpsFix`'s: latitude and longitude in 1e-7°, altitude, velocity east, north and up, and accuracy.
"""

import math
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.recordings import quantities as q
from midge_host.formats.recordings.earth import COUNTS_PER_DEGREE, east_and_north, metres_from
from midge_host.formats.recordings.errors import LogError, quote
from midge_host.formats.recordings.plausibility import Plausibility
from midge_host.formats.recordings.quantities import Quantity
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.streams import Stream, timed_chunks
from midge_host.formats.recordings.table import Chunk, Table

FIX_WIDTH = 7
LONGEST_STEP = 30.0  # s
HELD_STEP = 0.12  # s; a receiver at rest may repeat itself, but a copy that comes sooner is taken for the logger's
LONGEST_HOLD = 1.0  # s; the period of the slowest receivers
SLOWEST_MOVING = 0.5  # m/s; at this speed no two fixes are at one place

_LIMITS = np.array([90.0, 180.0])  # degrees
_HORIZONTAL = ((q.NORTH, q.EAST), (q.ALONG_X, q.ALONG_Y), (q.SPEED, q.COURSE), (q.SPEED, q.BEARING))
_OTHERS = (q.FIX, q.ACCURACY, q.DOWN, q.UP, q.ALONG_Z)


def is_3d_fix(kinds: Floats, degrees: Floats, altitudes: Floats) -> NDArray[np.bool_]:
    """A kind is as MAVLink, PX4 and ArduPilot number it. A receiver with no fix may say it is at 0° N, 0° E."""
    return np.asarray((kinds >= 3) & np.isfinite(degrees).all(axis=1) & degrees.any(axis=1) & np.isfinite(altitudes))


def is_on_earth(degrees: Floats) -> NDArray[np.bool_]:
    return np.asarray((np.abs(degrees) <= _LIMITS).all(axis=1))


def as_fixes(degrees: Floats, altitudes: Floats, velocities: Floats, accuracies: Floats) -> Floats:
    """An accuracy of zero is one that the receiver does not give."""
    counts = np.rint(degrees * COUNTS_PER_DEGREE)
    return np.column_stack([counts, altitudes, velocities + 0.0, np.where(accuracies > 0, accuracies, math.nan)])


def displacements(start: Floats, ends: Floats) -> Floats:
    """From one fix to each of several: metres east, north and up."""
    level = metres_from(start[:2] / COUNTS_PER_DEGREE, ends[:, :2] / COUNTS_PER_DEGREE)
    return np.column_stack([level, ends[:, 2].astype(np.float32) - np.float32(start[2])])  # as the firmware rounds


class HeldFixes:
    """Blanks the copies of a fix that a logger writes when it runs faster than its receiver."""

    def __init__(self) -> None:
        self._values = b""
        self._seen = self._passed = -math.inf  # s; when a fix was last met, and last let through

    def blank(self, times: Floats, fixes: Floats) -> None:
        for row in np.flatnonzero(np.isfinite(fixes[:, 0])):
            time, values = times[row], fixes[row].tobytes()
            is_moving = math.hypot(*fixes[row, 3:5]) > SLOWEST_MOVING
            is_hasty = time - self._seen < HELD_STEP and time - self._passed < LONGEST_HOLD
            if values == self._values and (is_moving or is_hasty):
                fixes[row] = math.nan
            else:
                self._passed = time
            self._values, self._seen = values, time


def read_gps(path: Path, origin: Decimal, frame: str) -> Stream:
    """`frame` says what vx, vy and vz mean. The other columns name their own directions."""
    file = _GpsFile(path, frame)
    return Stream(path, FIX_WIDTH, map(file.read, timed_chunks(file.table, origin, LONGEST_STEP)), file.finish)


class _GpsFile:
    def __init__(self, path: Path, frame: str) -> None:
        self.table, self._horizontal = _open(path)
        self._is_north_east_down = frame == "frd"
        self._plausibility = Plausibility(self.table, (q.ALTITUDE, q.NORTH, q.ALONG_X, q.COURSE, q.BEARING, q.SPEED))
        self._scale: float | None = None  # degrees in one of the file's units, once a fix has shown it
        self.finish = self._plausibility.finish

    def read(self, chunk: Chunk) -> Floats:
        places = np.hstack([chunk.values[q.LATITUDE], chunk.values[q.LONGITUDE]])
        kinds = chunk.values[q.FIX][:, 0] if q.FIX in chunk.values else np.full(len(places), 3.0)
        kept = is_3d_fix(kinds, places, chunk.values[q.ALTITUDE][:, 0]) & np.isfinite(chunk.values[q.TIME][:, 0])
        lines, values = chunk.lines[kept], {quantity: rows[kept, 0] for quantity, rows in chunk.values.items()}
        absent = np.full(len(lines), math.nan)
        degrees = self._in_degrees(lines, places[kept])
        altitudes, velocities = values[q.ALTITUDE], self._velocities(values, absent)

        judged = {q.TIME: values[q.TIME][:, None], q.LATITUDE: degrees, q.ALTITUDE: altitudes[:, None]}
        if self._horizontal:
            first, second = self._horizontal
            judged |= {first: velocities[:, :2], second: np.column_stack([values[first], values[second]])}
        self._plausibility.watch(lines.astype(float), judged)
        fixes = as_fixes(degrees, altitudes, velocities, values.get(q.ACCURACY, absent))
        return np.column_stack([lines, values[q.TIME], fixes])

    def _in_degrees(self, lines: NDArray[np.int64], places: Floats) -> Floats:
        """With no unit stated, whole numbers too large for degrees count 1e-7°."""
        if self._scale is None and len(places):
            has_unit = any(self.table.columns_of(quantity)[0].has_unit for quantity in (q.LATITUDE, q.LONGITUDE))
            are_counts = np.median(np.abs(places).max(axis=1)) > 1e5 and (places == np.rint(places)).all()
            self._scale = 1 / COUNTS_PER_DEGREE if are_counts and not has_unit else 1.0
        degrees = places * (self._scale or 1.0)
        degrees[(degrees[:, 1] > 180) & (degrees[:, 1] <= 360), 1] -= 360
        for row in np.flatnonzero(~is_on_earth(degrees))[:1]:
            cause = "latitude {:.10g} and longitude {:.10g} are not on the Earth".format(*places[row])
            fix = "give decimal degrees or whole 1e-7 degrees, and not degrees and minutes"
            raise LogError(self.table.path, int(lines[row]), f"{cause}; {fix}")
        return degrees

    def _velocities(self, values: dict[Quantity, Floats], absent: Floats) -> Floats:
        """East, north and up."""
        first, second = [values[quantity] for quantity in self._horizontal] or [absent, absent]
        if q.SPEED in self._horizontal:
            is_valid = (first >= 0) & ((second != -1) | (q.BEARING not in self._horizontal))  # a phone writes −1
            horizontal = east_and_north(np.where(is_valid, first, math.nan), second)
        elif q.NORTH in self._horizontal or self._is_north_east_down:
            horizontal = np.column_stack([second, first])
        else:
            horizontal = np.column_stack([first, second])
        signs = {q.DOWN: -1.0, q.UP: 1.0, q.ALONG_Z: -1.0 if self._is_north_east_down else 1.0}
        up = next((values[quantity] * sign for quantity, sign in signs.items() if quantity in values), absent)
        return np.column_stack([horizontal, up])


def _open(path: Path) -> tuple[Table, tuple[Quantity, ...]]:
    """The file, and the first pair of columns in it that gives the horizontal velocity. Other pairs are not read."""
    required = (q.TIME, q.LATITUDE, q.LONGITUDE, q.ALTITUDE)
    for pair in _HORIZONTAL:
        table = Table(path, required, (*_OTHERS, *pair), in_order=False)
        found = [column for quantity in pair for column in table.columns_of(quantity)]
        if len(found) == 2:
            return table, pair
        if found and q.SPEED not in pair:
            missing = next(quantity.columns[0] for quantity in pair if quantity is not found[0].quantity)
            raise LogError(
                path, None, f"the header has {quote(found[0].heading)} but no {missing}; give both or neither"
            )
    return Table(path, required, _OTHERS, in_order=False), ()
