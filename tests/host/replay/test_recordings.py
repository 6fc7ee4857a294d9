"""The estimator on real recordings: as good as VQF, and the same on every runtime."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from compiled import needs_firmware, needs_unix_port
from midge_host.cli import main
from midge_host.replay.estimator import OURS
from shared_data import DATA, needs_data

pytestmark = needs_data

TRIALS = sorted(DATA.glob("imu/*.csv.gz"))


def replay(log, out, *options):
    assert CliRunner().invoke(main, ["replay", str(log), "--out", str(out), *options]).exit_code == 0
    return np.loadtxt(out, delimiter=",", skiprows=1)


def rotations(quaternions):
    return Rotation.from_quat(quaternions, scalar_first=True)


def errors(estimate, trial):
    """RMS total and inclination error in degrees, while moving, as Laidig et al. (2021) define them."""
    truth, is_moving = trial[:, -5:-1], trial[:, -1] == 1
    scored = is_moving & np.isfinite(truth).all(axis=1)
    error = rotations(estimate[scored]) * rotations(truth[scored]).inv()
    inclination = np.arccos(np.clip(error.apply([0.0, 0.0, 1.0])[:, 2], -1, 1))
    return [np.degrees(np.sqrt(np.mean(angles**2))) for angles in (error.magnitude(), inclination)]


@pytest.mark.long
def test_over_the_trials_it_is_a_tenth_better_than_vqf(tmp_path):
    vqf = pytest.importorskip("vqf")
    ours, theirs = [], []
    for path in TRIALS:
        trial = np.loadtxt(path, delimiter=",", skiprows=1, converters=lambda cell: float(cell or "nan"))
        readings = (np.ascontiguousarray(trial[:, first : first + 3]) for first in (1, 4, 7))
        theirs.append(errors(vqf.VQF(np.diff(trial[:, 0]).mean()).updateBatch(*readings)["quat9D"], trial))
        ours.append(errors(replay(path, tmp_path / "out.csv")[:, 1:5], trial))
    assert len(ours) == 14
    assert np.mean(theirs, axis=0) == pytest.approx([2.48, 0.76], abs=0.01)
    assert (np.mean(ours, axis=0) <= 0.9 * np.mean(theirs, axis=0)).all()


def test_on_each_crazyflie_flight_the_inclination_is_better_than_vqfs(tmp_path):
    vqf = pytest.importorskip("vqf")
    ours, theirs = [], []
    for path in sorted(DATA.glob("multirotor/*.csv.gz")):
        trial = np.loadtxt(path, delimiter=",", skiprows=1)
        readings = (np.ascontiguousarray(trial[:, first : first + 3]) for first in (1, 4))
        theirs.append(errors(vqf.VQF(0.01).updateBatch(*readings)["quat6D"], trial)[1])
        ours.append(errors(replay(path, tmp_path / "out.csv")[:, 1:5], trial)[1])
    assert theirs == pytest.approx([3.94, 2.86, 7.22], abs=0.01)
    assert (np.array(ours) < theirs).all()
    assert np.mean(ours) < 0.8 * np.mean(theirs)


@needs_unix_port
@pytest.mark.parametrize(
    "log", ["imu/32_disturbed_attached_magnet_1cm.csv.gz", "imu/xio_sensor_data.csv", "flights/px4_octo --frame frd"]
)
@pytest.mark.long
def test_micropython_gives_natives_bits_and_cpython_is_close(tmp_path, log):
    name, *options = log.split()
    options += ["--estimator", OURS]  # or a log with GPS would run the position filter
    native, micropython, cpython = (
        replay(DATA / name, tmp_path / "out.csv", "--on", on, *options) for on in ("native", "micropython", "cpython")
    )
    assert np.array_equal(native, micropython)
    assert np.degrees((rotations(native[:, 1:5]) * rotations(cpython[:, 1:5]).inv()).magnitude()).max() < 0.05


@needs_firmware
def test_the_emulated_pico_gives_natives_bits(tmp_path):
    native, pico = (
        replay(TRIALS[0], tmp_path / "out.csv", "--on", on, "--seconds", "3") for on in ("native", "pico-emulator")
    )
    assert len(pico) > 850
    assert np.array_equal(native, pico)
