"""Turns a log of any format into blocks of samples for an estimator."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.recordings.autopilot_log import open_autopilot_log
from midge_host.formats.recordings.csv_log import open_csv_log
from midge_host.formats.recordings.errors import LogError
from midge_host.formats.recordings.gps import HeldFixes
from midge_host.formats.recordings.magnetometer import MagnetometerColumns
from midge_host.formats.recordings.notices import Notices
from midge_host.formats.recordings.quantities import ACCELEROMETER, GYROSCOPE, MOVING, TIME, TRUTH
from midge_host.formats.recordings.quaternions import Floats, is_attitude
from midge_host.formats.recordings.recording import Recording, usable_rows
from midge_host.formats.recordings.table import Chunk
from midge_tools.errors import MidgeError

AXIS_SIGNS = {"flu": np.array([1.0, 1.0, 1.0]), "frd": np.array([1.0, -1.0, -1.0])}  # to and from forward-left-up


@dataclass(frozen=True)
class Samples:
    """All that an attitude estimator is given: n samples in body axes, forward, left, up."""

    dt: Floats  # n; s since the sample before, and 0 for the log's first
    gyroscope: Floats  # n × 3; rad/s
    accelerometer: Floats  # n × 3; m/s²
    magnetometer: Floats  # n × 3; µT, and zero where there is no new reading
    has_magnetometer: NDArray[np.bool_]  # n

    def __len__(self) -> int:
        return len(self.dt)


@dataclass(frozen=True)
class AidedSamples(Samples):
    """The samples of a log that has GPS. A row of the following is NaN where there is no new reading."""

    barometer: Floats  # n; m of pressure altitude
    gps: Floats  # n × 7, as in `GpsFix`

    @property
    def has_barometer(self) -> NDArray[np.bool_]:
        return np.isfinite(self.barometer)

    @property
    def has_fix(self) -> NDArray[np.bool_]:
        return np.isfinite(self.gps[:, 0])


@dataclass(frozen=True)
class Block:
    """Consecutive IMU rows. The first block of a log has at least one sample; a later one may have none."""

    samples: Samples  # of the usable rows
    usable: NDArray[np.bool_]  # for each row, as are the following
    lines: NDArray[np.int64]
    times: list[Decimal]  # s, exactly as in the log; a row without one has the time of the row before
    truth: Floats | None  # rows × 4, in the log's own frames; NaN where the row is not to be scored
    fraction_done: float


class Log:
    """A log's blocks, to be gone through once. LogError may come at any of them, or after the last."""

    def __init__(self, recording: Recording, seconds: float) -> None:
        self.row_name = recording.row_name  # what `Block.lines` count
        self.notes = recording.notes  # what the user should know; complete after the last block
        self.first_fix = recording.gps.first if recording.gps else None  # if not None, the samples are aided
        self._blocks = _blocks(recording, seconds)

    def __iter__(self) -> Iterator[Block]:
        return self._blocks

    def __next__(self) -> Block:
        return next(self._blocks)


def read_log(
    path: Path,
    frame: str = "flu",
    seconds: float | None = None,
    *,
    with_gps: bool = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Log:
    """Stream a log, or its first `seconds`.

    `frame` is that of CSV files; an autopilot's log has its own. `progress` follows the decoding of such a log.
    """
    if frame not in AXIS_SIGNS:
        raise MidgeError(f"the frame must be flu or frd, not {frame!r}")
    if seconds is not None and not seconds > 0:
        raise MidgeError(f"the number of seconds must be positive, not {seconds:g}")
    recording = open_autopilot_log(Path(path), with_gps, progress) or open_csv_log(Path(path), frame, with_gps)
    return Log(recording, seconds or math.inf)


def _blocks(recording: Recording, seconds: float) -> Iterator[Block]:
    plausibility, sampler, notices = recording.plausibility, _Sampler(recording), Notices(recording)
    latest_stamp = recording.origin
    is_whole_log = True
    for chunk, fraction_read in recording.chunks:
        usable = usable_rows(chunk)
        if plausibility:  # rows past `seconds` too: were the time in the wrong unit, too few would be left to tell
            values = {key: rows[usable] for key, rows in chunk.values.items()}
            plausibility.watch(chunk.lines[usable].astype(float), values)
        if (late := np.flatnonzero(chunk.values[TIME] > seconds)).size:
            is_whole_log = False
            chunk, usable = _first_rows(chunk, int(late[0])), usable[: late[0]]
        if sampler.latest is None and not usable.any():
            raise LogError(recording.path, None, f"no complete sample in the first {seconds:g} s; replay more of it")
        samples = sampler.samples(chunk, usable)
        notices.watch(chunk.values[TIME][usable, 0], samples.accelerometer)
        stamps = [latest_stamp := latest_stamp if stamp is None else stamp for stamp in chunk.stamps]
        if stamps:
            fraction = max(fraction_read, (sampler.latest or 0.0) / seconds)
            yield Block(samples, usable, chunk.lines, stamps, _truth(chunk), fraction)
        if not is_whole_log:
            break
    if plausibility:
        plausibility.finish()
    sampler.finish(is_whole_log)
    recording.notes.extend(notices.found())


class _Sampler:
    """Joins the other sensors' readings to the IMU's rows, chunk after chunk."""

    def __init__(self, recording: Recording) -> None:
        self.latest: float | None = None  # s since the origin, of the latest sample
        self._recording = recording
        self._columns = MagnetometerColumns(recording.path)
        self._held = HeldFixes()

    def samples(self, chunk: Chunk, usable: NDArray[np.bool_]) -> Samples:
        recording, times = self._recording, chunk.values[TIME][usable, 0]
        dt = np.diff(times, prepend=times[0] if self.latest is None else self.latest)
        self.latest = float(times[-1]) if len(times) else self.latest
        if recording.magnetometer:
            fields = np.nan_to_num(recording.magnetometer.values_at(times))
        else:
            fields = self._columns.fields(chunk, usable)
        gyroscope, accelerometer, magnetometer = (
            np.ascontiguousarray(vectors * AXIS_SIGNS[recording.frame] + 0.0)  # adding zero turns -0.0 into 0.0
            for vectors in (chunk.values[GYROSCOPE][usable], chunk.values[ACCELEROMETER][usable], fields)
        )
        imu = (dt, gyroscope, accelerometer, magnetometer, np.count_nonzero(fields, axis=1) > 0)
        if not recording.gps:
            return Samples(*imu)
        fixes = recording.gps.values_at(times)
        self._held.blank(times, fixes)
        altitudes = recording.barometer.values_at(times)[:, 0] if recording.barometer else np.full(len(dt), math.nan)
        return AidedSamples(*imu, altitudes, fixes)

    def finish(self, is_whole_log: bool) -> None:
        recording = self._recording
        self._columns.finish()
        for stream in filter(None, (recording.magnetometer, recording.barometer, recording.gps)):
            stream.finish(is_whole_log)
            if stream.too_late:
                recording.notes.append(f"{stream.path}: left out {stream.too_late} of its rows, far out of order")


def _truth(chunk: Chunk) -> Floats | None:
    if TRUTH not in chunk.values:
        return None
    scored = is_attitude(chunk.values[TRUTH])
    if MOVING in chunk.values:
        scored &= chunk.values[MOVING][:, 0] == 1
    return np.where(scored[:, None], chunk.values[TRUTH], math.nan)


def _first_rows(chunk: Chunk, count: int) -> Chunk:
    return Chunk(chunk.lines[:count], chunk.stamps[:count], {key: rows[:count] for key, rows in chunk.values.items()})
