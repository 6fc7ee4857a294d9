"""Runs an estimator over a recording, writes its estimates, and scores them where the recording has truth."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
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


@dataclass(frozen=True)
class ReplayResult:
    """What a replay did."""

    out: Path
    rows: int
    duration: float  # s
    used_magnetometer: bool
    used_barometer: bool
    fixes: int | None  # those given to the estimator; None unless it estimated the position
    skipped: int  # rows with a missing value
    first_skipped_line: int | None
    non_finite: int  # samples whose estimate was not finite, or was the zero quaternion
    first_non_finite_line: int | None
    has_truth: bool
    error: AttitudeError | None  # None unless some row was scored
    row_name: str  # what the lines above count
    notes: list[str]

    def summary(self) -> str:
        """A few lines for people."""
        sensors = f"{'with' if self.used_magnetometer else 'without'} magnetometer"
        if self.fixes is not None:
            fixes = "1 GPS fix" if self.fixes == 1 else f"{self.fixes} GPS fixes"
            sensors = f"{fixes}, {'with' if self.used_barometer else 'without'} barometer, {sensors}"
        lines = [f"Replayed {_rows(self.rows)} ({self.duration:.1f} s, {sensors}) to {self.out}", *self.notes]
        if self.skipped:
            place = f"{self.row_name} {self.first_skipped_line}"
            lines.append(f"Skipped {_rows(self.skipped)} with a missing value, first on {place}")
        if self.non_finite:
            lines.append(
                f"Warning: the estimate is not finite, or is the zero quaternion, on {_rows(self.non_finite)}, "
                f"first on {self.row_name} {self.first_non_finite_line} of the log"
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
    score, skipped, non_finite = AttitudeScore(), Tally(), Tally()
    rows, fixes, used_magnetometer, used_barometer, has_truth = 0, 0, False, False, False
    start = end = Decimal(0)
    estimates = np.zeros((0, 0))  # for each row of the latest block
    with whole_file(out) as write:
        for block in blocks:
            fresh = estimates[:0]
            if len(block.samples):
                returned = estimate(block.samples)
                outputs = as_tables(returned, len(block.samples))
                if first_fix is not None:  # the estimator may have missed or refused that fix, and taken a later one
                    outputs["position"] += np.nan_to_num(displacements(first_fix, returned["origin"]))
                outputs = in_output_frame(outputs, frame, declination_degrees if first_fix is None else 0.0)
                fresh = np.hstack(list(outputs.values()))
                is_sound = is_attitude(outputs["attitude"]) & np.isfinite(fresh).all(axis=1)
                non_finite.add(block.lines[block.usable][~is_sound])
            if rows == 0:
                write(",".join(["t", *(column for name in outputs for column in _COLUMNS[name])]) + "\n")
                start, estimates = block.times[0], fresh[:1]  # skipped rows at the start take the first estimate
            estimates = np.concatenate([estimates[-1:], fresh])[np.cumsum(block.usable)]
            write(_format(block, estimates, "status" in outputs))
            if block.truth is not None:
                score.add(estimates[:, :4], block.truth)
                has_truth = True
            skipped.add(block.lines[~block.usable])
            rows, end = rows + len(block.times), block.times[-1]
            used_magnetometer = used_magnetometer or bool(block.samples.has_magnetometer.any())
            if isinstance(block.samples, AidedSamples):
                fixes += int(block.samples.has_fix.sum())
                used_barometer = used_barometer or bool(block.samples.has_barometer.any())
            progress(block.fraction_done)
    progress(1.0)
    return ReplayResult(
        out=out,
        rows=rows,
        duration=float(end - start),
        used_magnetometer=used_magnetometer,
        used_barometer=used_barometer,
        fixes=None if first_fix is None else fixes,
        skipped=skipped.count,
        first_skipped_line=skipped.first_line,
        non_finite=non_finite.count,
        first_non_finite_line=non_finite.first_line,
        has_truth=has_truth,
        error=score.result(),
        row_name=blocks.row_name,
        notes=blocks.notes,
    )


def require_declination(degrees: float) -> None:
    if not abs(degrees) <= 180:
        raise MidgeError(f"the declination must be from -180 to 180 degrees, not {degrees:g}")


def as_tables(returned: dict[str, NDArray[Any]], count: int) -> dict[str, Floats]:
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
