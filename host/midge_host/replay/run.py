"""Runs an estimator over a recording, writes its estimates, and scores them where the recording has truth."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge.numerics.spatial import Quaternion, Vector3
from midge_host.formats.recordings import AidedSamples, Block, Samples, is_part_of_log, read_log
from midge_host.formats.recordings.gps import displacements
from midge_host.formats.recordings.output import reporting_failure_to_write, whole_file
from midge_host.formats.recordings.quaternions import Floats, as_rows, by_columns, is_attitude
from midge_host.formats.recordings.reader import AXIS_SIGNS
from midge_host.replay.attitude_error import AttitudeError, AttitudeScore
from midge_tools.errors import MidgeError

Estimate = Callable[[Samples], dict[str, NDArray[Any]]]

# What an estimator may return, in the order of the output's columns.
_COLUMNS = {
    "attitude": ("qw", "qx", "qy", "qz"),
    "position": ("x", "y", "z"),
    "velocity": ("vx", "vy", "vz"),
    "gyroscope_bias": ("bias_x", "bias_y", "bias_z"),
    "status": ("status",),
    "known": ("known",),
}
_EAST_NORTH_UP_TO_NORTH_EAST_DOWN = Quaternion(0.0, math.sqrt(0.5), math.sqrt(0.5), 0.0)
_FORWARD_RIGHT_DOWN_TO_FORWARD_LEFT_UP = Quaternion(0.0, -1.0, 0.0, 0.0)


@dataclass
class Tally:
    """How many rows had some fault, and the line of the first."""

    count: int = 0
    first_line: int | None = None

    def add(self, lines: NDArray[np.int64]) -> None:
        self.count += len(lines)
        if self.first_line is None and len(lines):
            self.first_line = int(lines[0])


@dataclass
class ReplayResult:
    """What a replay did."""

    out: Path
    row_name: str  # what the tallies' lines count
    notes: list[str]
    rows: int = 0
    fixes: int | None = None  # those given to the estimator; None unless it estimated the position
    duration: float = 0.0  # s
    used_magnetometer: bool = False
    used_barometer: bool = False
    skipped: Tally = field(default_factory=Tally)  # rows with a missing value
    non_finite: Tally = field(default_factory=Tally)  # samples whose estimate was not finite, or the zero quaternion
    has_truth: bool = False
    error: AttitudeError | None = None  # None unless some row was scored

    def count(self, block: Block) -> None:
        self.rows += len(block.times)
        self.skipped.add(block.lines[~block.usable])
        self.has_truth |= block.truth is not None
        self.used_magnetometer |= bool(block.samples.has_magnetometer.any())
        if isinstance(block.samples, AidedSamples):
            self.fixes = (self.fixes or 0) + int(block.samples.has_fix.sum())
            self.used_barometer |= bool(block.samples.has_barometer.any())

    def summary(self) -> str:
        """A few lines for people."""
        sensors = f"{'with' if self.used_magnetometer else 'without'} magnetometer"
        if self.fixes is not None:
            fixes = "1 GPS fix" if self.fixes == 1 else f"{self.fixes} GPS fixes"
            sensors = f"{fixes}, {'with' if self.used_barometer else 'without'} barometer, {sensors}"
        lines = [f"Replayed {_rows(self.rows)} ({self.duration:.1f} s, {sensors}) to {self.out}", *self.notes]
        if self.skipped.count:
            place = f"{self.row_name} {self.skipped.first_line}"
            lines.append(f"Skipped {_rows(self.skipped.count)} with a missing value, first on {place}")
        if self.non_finite.count:
            lines.append(
                f"Warning: the estimate is not finite, or is the zero quaternion, on {_rows(self.non_finite.count)}, "
                f"first on {self.row_name} {self.non_finite.first_line} of the log"
            )
        if self.error:
            lines.append(
                f"RMS error over {_rows(self.error.rows)}: total {self.error.total:.2f}°, "
                f"heading {self.error.heading:.2f}°, inclination {self.error.inclination:.2f}°"
            )
        elif self.has_truth:
            lines.append("No error to report: no row replayed has a true attitude while moving")
        return "\n".join(lines)


def replay(
    log: Path,
    out: Path,
    estimate: Estimate,
    *,
    frame: str = "flu",
    declination_degrees: float = 0.0,
    seconds: float | None = None,
    with_gps: bool = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> ReplayResult:
    """Write one row to `out` for each IMU row of `log`.

    `estimate` is called on block after block, never an empty one. It returns "attitude" (n × 4, forward-left-up to
    east-north-up, magnetic north) and, always or never, "gyroscope_bias" (n × 3) and "status" (n). Given
    `AidedSamples`, it allows for the declination itself, and returns "position", "velocity" and "known" too,
    with the "origin" of the positions: n × 3 as a fix has them, and NaN until there is one.
    """
    require_declination(declination_degrees)
    blocks = read_log(log, frame, seconds, with_gps=with_gps, progress=progress)
    first_fix = blocks.first_fix
    with reporting_failure_to_write(out):
        if is_part_of_log(out, log):
            raise MidgeError(f"{out}: the output would overwrite the log; choose another name")
    result, score = ReplayResult(out, blocks.row_name, blocks.notes), AttitudeScore()
    estimates = np.zeros((0, 0))  # for each row of the latest block
    with whole_file(out) as write:
        for block in blocks:
            fresh = estimates[:0]
            if len(block.samples):
                returned = estimate(block.samples)
                outputs = _as_tables(returned, len(block.samples))
                if first_fix is not None:  # the estimator may have missed or refused that fix, and taken a later one
                    outputs["position"] += np.nan_to_num(displacements(first_fix, returned["origin"]))
                outputs = in_output_frame(outputs, frame, declination_degrees if first_fix is None else 0.0)
                fresh = np.hstack(list(outputs.values()))
                is_sound = is_attitude(outputs["attitude"]) & np.isfinite(fresh).all(axis=1)
                result.non_finite.add(block.lines[block.usable][~is_sound])
            if result.rows == 0:
                write(",".join(["t", *(column for name in outputs for column in _COLUMNS[name])]) + "\n")
                start, estimates = block.times[0], fresh[:1]  # skipped rows at the start take the first estimate
            estimates = np.concatenate([estimates[-1:], fresh])[np.cumsum(block.usable)]
            write(_format(block, estimates, "status" in outputs))
            if block.truth is not None:
                score.add(estimates[:, :4], block.truth)
            result.count(block)
            result.duration = float(block.times[-1] - start)
            progress(block.fraction_done)
    progress(1.0)
    result.error = score.result()
    return result


def require_declination(degrees: float) -> None:
    if not abs(degrees) <= 180:
        raise MidgeError(f"the declination must be from -180 to 180 degrees, not {degrees:g}")


def _as_tables(returned: dict[str, NDArray[Any]], count: int) -> dict[str, Floats]:
    return {
        name: np.array(returned[name], np.float64).reshape(count, len(columns))
        for name, columns in _COLUMNS.items()
        if name in returned
    }


def in_output_frame(outputs: dict[str, Floats], frame: str, declination_degrees: float) -> dict[str, Floats]:
    attitude = by_columns(outputs["attitude"])
    with np.errstate(all="ignore"):
        if declination_degrees:
            # Magnetic north lies east of true north by the declination: a clockwise turn, seen from above.
            to_true_north = Quaternion.from_rotation_vector(Vector3(0.0, 0.0, -math.radians(declination_degrees)))
            attitude = to_true_north * attitude
        if frame == "frd":
            attitude = _EAST_NORTH_UP_TO_NORTH_EAST_DOWN * attitude * _FORWARD_RIGHT_DOWN_TO_FORWARD_LEFT_UP
            for name in outputs.keys() & {"position", "velocity"}:
                outputs[name] = outputs[name][:, [1, 0, 2]] * [1, 1, -1]
    outputs["attitude"] = as_rows(attitude)
    if "gyroscope_bias" in outputs:
        outputs["gyroscope_bias"] = outputs["gyroscope_bias"] * AXIS_SIGNS[frame]
    return outputs


def _format(block: Block, estimates: Floats, has_status: bool) -> str:
    # Nine digits give back any 32-bit float, and ten any 32-bit int.
    row = "%s" + ",%.9g" * (estimates.shape[1] - has_status) + ",%.10g" * has_status + "\n"
    times = [f"{time:f}" for time in block.times]
    return "".join([row % cells for cells in zip(times, *(estimates + 0.0).T.tolist(), strict=True)])


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"
