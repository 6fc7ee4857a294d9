"""What replay writes and reports, with stand-in estimators whose answers are known."""

import gzip
import math
import os
import threading

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from availability import needs_posix
from midge_host.replay.run import replay
from midge_tools.errors import MidgeError

HEADER = "t,gx,gy,gz,ax,ay,az"


def write_log(path, count, missing=(), extra_header="", extra=None):
    rows = [
        f"{i / 100},{'' if i in missing else 0.1},0,0,0,0,9.8" + ("," + ",".join(map(str, extra[i])) if extra else "")
        for i in range(count)
    ]
    path.write_text("\n".join([HEADER + extra_header, *rows, ""]))
    return path


def playing(attitudes, **others):
    """An estimator that hands out prepared rows."""
    position = 0

    def estimate(samples):
        nonlocal position
        assert len(samples) > 0
        position += len(samples)
        rows = slice(position - len(samples), position)
        return {name: np.asarray(values)[rows] for name, values in {"attitude": attitudes, **others}.items()}

    return estimate


def level(samples):
    return {"attitude": np.tile([1.0, 0, 0, 0], (len(samples), 1))}


def quaternions(rotations):
    return rotations.as_quat(scalar_first=True)


def read_out(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "log.csv", 20)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def test_32_bit_values_come_back_from_the_output(log, out):
    attitudes = quaternions(Rotation.random(20, rng=1)).astype(np.float32)
    bias = np.random.default_rng(1).normal(0, 1e-5, (20, 3)).astype(np.float32)
    status = np.arange(20) + 2**31 - 20
    result = replay(log, out, playing(attitudes, status=status, gyroscope_bias=bias))
    assert out.read_text().startswith("t,qw,qx,qy,qz,bias_x,bias_y,bias_z,status\n0,")
    np.testing.assert_array_equal(read_out(out)[:, 1:8].astype(np.float32), np.hstack([attitudes, bias]))
    np.testing.assert_array_equal(read_out(out)[:, 8], status)
    assert result.summary() == f"Replayed 20 rows (0.2 s, without magnetometer) to {out}"


def test_times_are_written_in_seconds_with_every_digit(log, out):
    log.write_text("t_ns,gx,gy,gz,ax,ay,az\n1700000000000000000,0,0,0,0,0,9.8\n1700000000012345678,0,0,0,0,0,9.8\n")
    replay(log, out, level)
    assert out.read_text().splitlines()[1:] == ["1700000000,1,0,0,0", "1700000000.012345678,1,0,0,0"]


@pytest.mark.parametrize("missing", [{3, 4, 4096}, set(range(5000)), set(range(4000, 8500))])
def test_a_skipped_row_repeats_the_last_estimate_or_else_the_first(log, out, missing):
    attitudes = quaternions(Rotation.random(9000, rng=2))
    result = replay(write_log(log, 9000, missing), out, playing(attitudes))
    latest = np.maximum(np.cumsum([i not in missing for i in range(9000)]) - 1, 0)
    np.testing.assert_allclose(read_out(out), np.column_stack([np.arange(9000) / 100, attitudes[latest]]), atol=1e-9)
    assert f"Skipped {len(missing)} rows with a missing value, first on line {min(missing) + 2}" in result.summary()


def test_forward_right_down_output_has_the_aircraft_angles_and_true_heading(log, out):
    # Nose 30° east of magnetic north and 10° up, right wing 20° down; magnetic north is 12° east of true.
    attitude = Rotation.from_euler("ZYX", [90 - 30, -10, 20], degrees=True)
    estimate = playing([quaternions(attitude)] * 20, gyroscope_bias=[[1, 2, 3]] * 20)
    replay(log, out, estimate, frame="frd", declination_degrees=12)
    written = Rotation.from_quat(read_out(out)[0, 1:5], scalar_first=True)
    np.testing.assert_allclose(written.as_euler("ZYX", degrees=True), [42, 10, 20], atol=1e-6)
    assert read_out(out)[0, 5:].tolist() == [1, -2, -3]


def test_east_declination_turns_an_east_facing_body_towards_the_south(log, out):
    replay(log, out, level, declination_degrees=30)
    nose = Rotation.from_quat(read_out(out)[0, 1:], scalar_first=True).apply([1, 0, 0])
    np.testing.assert_allclose(nose, [math.sqrt(3) / 2, -0.5, 0], atol=1e-8)


def test_errors_are_the_turn_and_tilt_put_in_over_moving_rows_with_truth(log, out):
    count, random = 5000, np.random.default_rng(3)
    truth = Rotation.random(count, rng=3)
    heading, tilt, direction = random.normal(0, 0.5, count), random.normal(0, 0.2, count), random.uniform(0, 7, count)
    tilts = np.column_stack([np.cos(direction), np.sin(direction), np.zeros(count)]) * tilt[:, None]
    error = Rotation.from_rotvec(np.outer(heading, [0, 0, 1])) * Rotation.from_rotvec(tilts)
    moving, lost = random.random(count) < 0.7, random.random(count) < 0.1
    cells = [[*([""] * 4 if lost[i] else q), int(moving[i])] for i, q in enumerate((-2 * quaternions(truth)).tolist())]
    write_log(log, count, extra_header=",qw,qx,qy,qz,moving", extra=cells)
    found = replay(log, out, playing(quaternions(error * truth))).error
    scored = moving & ~lost
    expected = [np.degrees(np.sqrt(np.mean(angle[scored] ** 2))) for angle in (error.magnitude(), heading, tilt)]
    assert [found.total, found.heading, found.inclination] == pytest.approx(expected, rel=1e-9)
    assert found.rows == scored.sum()


def test_truth_is_in_the_frame_of_the_log(log, out):
    write_log(log, 20, extra_header=",qw,qx,qy,qz", extra=[[1, 0, 0, 0]] * 20)  # level, nose north
    summary = replay(log, out, level, frame="frd").summary()  # level, nose east
    assert "RMS error over 20 rows: total 90.00°, heading 90.00°, inclination 0.00°" in summary


def test_a_log_that_never_moves_says_why_it_has_no_error(log, out):
    write_log(log, 20, extra_header=",qw,qx,qy,qz,moving", extra=[[1, 0, 0, 0, False]] * 20)
    assert "No error to report" in replay(log, out, level).summary()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [math.nan, math.inf, 0.0])
def test_an_estimate_that_is_no_attitude_is_reported_and_spoils_the_score(log, out, value):
    write_log(log, 20, extra_header=",qw,qx,qy,qz", extra=[[1, 0, 0, 0]] * 20)
    attitudes = np.tile([1.0, 0, 0, 0], (20, 1))
    attitudes[7:9] = value
    result = replay(log, out, playing(attitudes), declination_degrees=3)
    assert (result.non_finite.count, result.non_finite.first_line) == (2, 9)
    assert "not finite" in result.summary()
    assert math.isnan(result.error.total)


def test_progress_rises_to_one(log, out):
    fractions = []
    replay(write_log(log, 13_000), out, level, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0.25 < fractions[0] < 0.4
    assert fractions[-1] == 1


def test_a_late_fault_in_the_log_leaves_the_old_output(log, out):
    log.write_text(write_log(log, 5000).read_text() + "1,0,0,0,0,0,9.8\n")
    out.write_text("old")
    with pytest.raises(MidgeError, match="backwards"):
        replay(log, out, level)
    assert out.read_text() == "old"
    assert sorted(out.parent.iterdir()) == [log, out]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, BrokenPipeError])
def test_an_estimators_failure_passes_through_and_leaves_nothing(log, out, failure):
    def estimate(samples):
        raise failure

    with pytest.raises(failure):
        replay(log, out, estimate)
    assert list(out.parent.iterdir()) == [log]


def test_the_log_is_never_overwritten(tmp_path):
    imu = write_log(tmp_path / "imu.csv", 20)
    before = imu.read_text()
    (tmp_path / "link.csv").symlink_to(imu)
    for log, name in [(imu, "imu.csv"), (imu, "link.csv"), (tmp_path, "link.csv"), (tmp_path, "mag.csv")]:
        with pytest.raises(MidgeError, match="would overwrite the log"):
            replay(log, tmp_path / name, level)
    assert imu.read_text() == before
    assert replay(tmp_path, tmp_path / "estimate.csv", level).rows == 20


@pytest.mark.parametrize(("name", "cause"), [("absent/out.csv", "does not exist"), (".", "Is a directory")])
def test_an_unwritable_place_is_named(log, name, cause):
    with pytest.raises(MidgeError, match="cannot write the output: .*" + cause):
        replay(log, log.parent / name, level)


@needs_posix
def test_a_pipe_is_written_to_and_not_replaced(log, out):
    os.mkfifo(out)
    received = []
    reader = threading.Thread(target=lambda: received.append(out.read_text()), daemon=True)
    reader.start()
    replay(log, out, level)
    reader.join(10)
    assert out.is_fifo()
    assert received[0].count("\n") == 21


def test_an_output_named_gz_is_gzipped(log, out):
    replay(log, out, level)
    replay(log, out.with_suffix(".gz"), level)
    assert gzip.decompress(out.with_suffix(".gz").read_bytes()) == out.read_bytes()


def test_a_declination_that_is_no_angle_is_refused(log, out):
    with pytest.raises(MidgeError, match="declination"):
        replay(log, out, level, declination_degrees=math.nan)
