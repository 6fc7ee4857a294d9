"""Opens a PX4 or ArduPilot log. Only its sensors are read, and never the autopilot's own estimates."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from decimal import Decimal
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from midge_host.formats.recordings.decoded import Decoded, preferred
from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.plausibility import LONGEST_STEP
from midge_host.formats.recordings.quantities import ACCELEROMETER, GYROSCOPE, TIME
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.recording import Recording
from midge_host.formats.recordings.streams import Stream
from midge_host.formats.recordings.table import CHUNK_LINES, Chunk
from midge_host.formats.recordings.unread import refuse_unread

_STRAY = 1e6  # µs; a time this far from its neighbours' is damage
_LATEST_IMU = 1.0  # s; a log that has run for longer would have had a sample, were the IMU logged


@dataclass(frozen=True)
class _Format:
    name: str
    suffix: str
    mark: bytes  # that a file starts with
    module: str  # with a function `decode`; imported late, since its library is slow to import
    imu_setting: str
    faster_imu: str


_FORMATS = (
    _Format(
        "a PX4 log",
        ".ulg",
        b"ULog\x01\x12\x35",
        "px4",
        "log sensor_combined (SDLOG_PROFILE)",
        "turn on estimator replay in SDLOG_PROFILE",
    ),
    _Format(
        "an ArduPilot log",
        ".bin",
        b"\xa3\x95\x80",
        "ardupilot",
        "turn on the IMU in LOG_BITMASK",
        "turn on the fast IMU in LOG_BITMASK",
    ),
)


class _Discard(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def open_autopilot_log(path: Path, with_gps: bool, progress: Callable[[float], None]) -> Recording | None:
    """None unless the file starts, or is named, like one."""
    kind = _format_of(path)
    if kind is None:
        return None
    decoded = _decode(path, kind, progress)
    imu = _imu_rows(path, kind, decoded)
    start, end = imu[0, 0], imu[-1, 0]

    def stream(instances: list[Floats], is_optional: slice = slice(0)) -> Stream | None:
        rows = preferred(_complete(rows, is_optional) for rows in instances)
        if rows is None or not ((rows[:, 0] >= start) & (rows[:, 0] <= end)).any():
            return None
        rows = _in_sequence(rows)
        readings = np.column_stack([np.arange(len(rows)), (rows[:, 0] - start) / 1e6, rows[:, 1:]])
        return Stream(path, rows.shape[1] - 1, iter([readings]))

    gps = stream(decoded.receivers, is_optional=slice(3, None)) if with_gps else None
    notes = []
    if decoded.is_cut:
        notes.append(f"{path} is cut short; it holds samples up to {_stamp(end):f} s")
    if decoded.is_damaged:
        notes.append(f"Warning: {path} is damaged in places, which were passed over")
    if with_gps and not gps:
        notes.append(f"{path} has no 3D fix, so there is no position")
    return Recording(
        path=path,
        frame="frd",
        origin=_stamp(start),
        chunks=_chunks(imu),
        magnetometer=stream([rows[rows[:, 1:].any(axis=1)] for rows in decoded.magnetometers]),
        barometer=stream(decoded.barometers) if gps else None,
        gps=gps,
        row_name="IMU sample",
        takes_frame=False,
        rate_advice=f": {kind.faster_imu}",
        notes=notes,
    )


def _format_of(path: Path) -> _Format | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(32)
    except OSError as error:
        raise LogError(path, None, f"cannot read the log: {error.strerror}") from error
    by_name = next((kind for kind in _FORMATS if path.suffix.lower() == kind.suffix), None)
    if by_name and not start:
        raise LogError(path, None, "the file is empty; copy it from the vehicle again")
    by_content = next((kind for kind in _FORMATS if start.startswith(kind.mark)), None)
    if not by_content:
        refuse_unread(path, start)
    return by_content or by_name


def _decode(path: Path, kind: _Format, progress: Callable[[float], None]) -> Decoded:
    decode: Callable[..., Decoded] = import_module(f"{__package__}.{kind.module}").decode
    try:
        # Both libraries print what they make of damage, and raise whatever it happens to cause.
        with redirect_stdout(_Discard()), redirect_stderr(_Discard()), np.errstate(all="ignore"):
            return decode(path, progress)
    except LogError:
        raise
    except Exception as error:
        cause = f"this is not {kind.name}, or is too damaged to read; copy it from the vehicle again"
        raise LogError(path, None, cause) from error


def _imu_rows(path: Path, kind: _Format, decoded: Decoded) -> Floats:
    imu = preferred(_in_sequence(rows) for rows in decoded.imus if np.isfinite(rows).all(axis=1).any())
    if imu is None or not (complete := np.isfinite(imu).all(axis=1)).any():
        if decoded.is_damaged:
            cause = f"this is not {kind.name}, or is too damaged to hold an IMU sample; copy it from the vehicle again"
        elif decoded.is_cut and decoded.seconds_without_imu < _LATEST_IMU:  # most logs end with a loss of power
            cause = "the file is cut short before its first IMU sample; copy it from the vehicle again"
        else:
            cause = f"IMU logging was off, so the log has no IMU samples; {kind.imu_setting}"
        raise LogError(path, None, cause)
    if len(imu) > 2 and (step := np.median(np.diff(imu[:, 0])) / 1e6) > LONGEST_STEP[0]:
        raise LogError(path, None, f"IMU samples are {step:.3g} s apart, which is too few; {kind.faster_imu}")
    return imu[int(complete.argmax()) :]


def _complete(rows: Floats, is_optional: slice) -> Floats:
    return rows.compress(np.isfinite(np.delete(rows, is_optional, axis=1)).all(axis=1), axis=0)


def _in_sequence(rows: Floats) -> Floats:
    """Neither format has checksums, so damage can give a row any time. A median keeps the edges of a true gap."""
    if len(rows) > 4:
        typical = np.median(sliding_window_view(np.pad(rows[:, 0], 2, "reflect"), 5), axis=1)
        rows = rows[np.abs(rows[:, 0] - typical) < _STRAY + 2 * np.median(np.abs(np.diff(rows[:, 0])))]
    return rows.compress(rows[:, 0] >= np.maximum.accumulate(rows[:, 0]), axis=0)


def _stamp(microseconds: float) -> Decimal:
    return Decimal(int(microseconds)).scaleb(-6).normalize()


def _chunks(imu: Floats) -> Iterator[tuple[Chunk, float]]:
    for first in range(0, len(imu), CHUNK_LINES):
        rows = imu[first : first + CHUNK_LINES]
        values = {TIME: (rows[:, :1] - imu[0, 0]) / 1e6, GYROSCOPE: rows[:, 1:4], ACCELEROMETER: rows[:, 4:]}
        chunk = Chunk(np.arange(len(rows)) + first + 1, [_stamp(time) for time in rows[:, 0].tolist()], values)
        yield chunk, (first + len(rows)) / len(imu)
