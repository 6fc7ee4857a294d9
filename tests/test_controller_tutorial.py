"""The controller tutorial works as it is written. `python -m trials.controller_page` writes its figures again."""

import json
import re
from contextlib import chdir

import numpy as np
import pytest
from pyulog import ULog

from compiled import needs_unix_port
from midge_host import Vehicle, load_board
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_tools.emulator.board import EmulatedPico
from trials.controller_page import ON_THE_BOARD, follow, run, save_files

pytestmark = pytest.mark.long
FLASH, SET_PARAMETER = ON_THE_BOARD[2].splitlines()


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    with chdir(folder):
        return folder, follow()


def errors(transcript):
    """A row for each loop, and a column for each flight."""
    return np.array(re.findall(r"(\d+\.\d+)", transcript), float).reshape(4, 2)


def test_the_comparisons_are_near_the_pages_and_bear_out_its_text(followed):
    _, transcripts = followed
    for block, today in transcripts:
        assert errors(today) == pytest.approx(errors(block[2]), rel=0.15)
    balanced, off_centre, mended = (errors(today) for _, today in transcripts)
    assert balanced[:, 1] == pytest.approx(balanced[:, 0], rel=0.2)
    assert all(off_centre[:, 1] > 1.2 * off_centre[:, 0])
    assert mended[:, 0] == pytest.approx(off_centre[:, 1], rel=0.1)
    assert mended[:, 1] == pytest.approx(off_centre[:, 0], rel=0.3)


@pytest.mark.parametrize("name", ["stock", "simple", "untrimmed", "trimmed", "hover"])
def test_each_flight_lands_with_no_failsafe(followed, name):
    summary = json.loads((followed[0] / name / "summary.json").read_text("utf-8"))
    assert (summary["landed"], summary["crashed"], "failsafe" in summary["outcome"]) == (True, False, False)


def test_the_logged_trim_is_the_torque_of_the_weight_off_centre(followed):
    folder, vehicle = followed[0] / "trimmed", Vehicle.load()
    assert "Your logged fields" in (folder / "report.html").read_text("utf-8")
    trim = ULog(str(folder / "flight.ulg")).get_dataset("own_trim").data
    torque = np.hypot(*(np.median(trim[f"value[{axis}]"]) * vehicle.inertia[axis][axis] for axis in (0, 1)))
    arm = np.hypot(*vehicle.rotors[0].position[:2])
    assert torque == pytest.approx(vehicle.mass * 9.81 * 0.05 * arm, rel=0.15)


@needs_unix_port
def test_the_boards_program_stores_the_parameter_in_the_unix_port(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_files()
    board = load_board("my_board.toml")
    files = {path: data for path, data in flashed_files(board, "x64").items() if path != "main.py"}
    with UnixBench(board, files) as bench, bench.plugged_in(speed=50.0) as port:
        run(SET_PARAMETER, "--port", port)
        assert "2 1/s" in run("midge param TRIM_GAIN", "--port", port)


def test_it_is_flashed_on_the_emulated_pico(pico_firmware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_files()
    with EmulatedPico(pico_firmware) as pico:
        assert "Self-test passed" in run(FLASH, "--port", pico.port)
        run(SET_PARAMETER, "--port", pico.port)
        assert "2 1/s" in run("midge param TRIM_GAIN", "--port", pico.port)
