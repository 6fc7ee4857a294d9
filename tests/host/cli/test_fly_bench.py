"""`midge fly` as a test bench: boards, the user's code, parameters, missions and faults."""

import json
import math

import numpy as np
import pytest

from command_line import midge
from midge_host.formats.maps.room import DEMO_ROOM

SIDESTEP = """
from midge.declare import Logged, Parameter
from midge.numerics.spatial import Vector3
from midge.signals import ALTITUDE, POSITION


class Sidestep:
    needs = ALTITUDE | POSITION

    def __init__(self):
        self.distance = Parameter("SIDESTEP", 2.0, 0.0, 10.0, "m", "How far to the north")
        self.gone = Logged("gone", "m")

    def enter(self, state, setpoint):
        self.gone.value = 0.0

    def update(self, state, sticks, setpoint, dt):
        setpoint.velocity = Vector3(0.0, 0.5, 0.0)
        setpoint.position = setpoint.position + setpoint.velocity * dt
        self.gone.value += 0.5 * dt
        return self.gone.value < self.distance.value
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sidestep.py").write_text(SIDESTEP)


class Flown:
    def __init__(self, folder, flags):
        result = midge("fly", "--out", "out", *flags.split())
        assert result.exit_code == 0, result.stderr
        self.printed = result.stdout
        self.summary = json.loads((folder / "out" / "summary.json").read_text())
        self.outcome, self.times = self.summary["outcome"], {text: time for time, text in self.summary["events"]}
        truth = np.loadtxt(folder / "out" / "truth.csv", delimiter=",", skiprows=1)
        self.t, self.path, self.speed = truth[:, 0], truth[:, 1:4], np.linalg.norm(truth[:, 8:10], axis=1)


@pytest.fixture
def fly(tmp_path):
    def fly(flags, **fault):
        if fault:
            keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in fault.items())
            (tmp_path / "fault.toml").write_text(f"version = 1\n[[faults]]\n{keys}")
        return Flown(tmp_path, flags + " --conditions fault.toml" * bool(fault))

    return fly


@pytest.mark.parametrize("board", ["pico-outdoor", "pico-indoor", "esp32-outdoor"])
def test_a_board_flies_the_square_once_its_escs_have_woken(fly, board):
    flown = fly(f"--board {board}")
    assert (flown.outcome, flown.summary["settings"]["board"]) == ("flew the square", board)
    assert 5.0 < flown.times["Armed"] < flown.times["Disarmed"]
    assert np.linalg.norm(flown.path - (10.0, 10.0, 3.0), axis=1).min() < 2.0
    assert not any(text.startswith("Failsafe") for text in flown.times)


def test_a_pilot_flies_a_board_that_cannot_know_its_position(fly):
    flown = fly("--board pico-minimal --heading 70")
    assert (flown.outcome, flown.summary["landed"]) == ("hovered by the pilot's sticks", True)
    assert flown.path[:, 2].max() == pytest.approx(3.0, abs=0.5)
    assert np.abs(flown.path[:, :2]).max() < 2.0


def test_hold_hovers_at_3_m_and_is_down_when_the_time_is_up(fly):
    flown = fly("--mode hold --seconds 30")
    assert (flown.outcome, flown.summary["landed"]) == ("flew hold", True)
    assert np.linalg.norm(flown.path[(flown.t > 12.0) & (flown.t < 20.0)] - (0, 0, 3), axis=1).max() < 1.5
    assert 24.0 < flown.t[-1] <= 30.0
    assert 0.0 < flown.summary["tracking_error_m"] < 0.3


def test_your_mode_is_flown_until_it_finishes_with_the_parameter_that_it_declares(fly):
    flown = fly("--mode sidestep.py:Sidestep --aid flow --param sidestep=4m")
    assert (flown.outcome, flown.summary["landed"]) == ("flew Sidestep", True)
    assert flown.path[-1, 1] == pytest.approx(4.0, abs=0.7)
    assert flown.printed.startswith("Flew Sidestep")


def test_parameters_come_from_flags_and_files_and_the_last_holds(fly, tmp_path):
    (tmp_path / "slow.csv").write_text("MAX_SPEED,1.0\nFENCE_HEIGHT,50\n")
    flown = fly("--param MAX_SPEED=4 --param slow.csv --param FENCE_HEIGHT=60 --seconds 20")
    assert flown.summary["settings"]["parameters"] == {"MAX_SPEED": 1.0, "FENCE_HEIGHT": 60.0}
    assert flown.speed.max() == pytest.approx(1.0, abs=0.4)


@pytest.mark.parametrize(
    ("sensor", "name", "delay"),
    [("radio", "no radio", 0.5), ("link", "no ground station", 5.0), ("magnetometer", "no compass", 0.6)],
)
def test_a_fault_fires_its_failsafe_after_its_stated_time_and_the_craft_comes_home(fly, sensor, name, delay):
    flown = fly("", sensor=sensor, kind="dead", start=14)
    assert flown.times[f"Failsafe: {name}"] == pytest.approx(14.0 + delay, abs=0.1)
    assert (flown.outcome, flown.summary["landed"]) == (f"landed after a failsafe: {name}", True)
    assert flown.summary["distance_from_start_m"] < 2.0
    assert f"Failsafe: {name}" in flown.printed


def test_a_failsafe_is_not_taken_over_by_the_landing_that_ends_a_mode(fly):
    flown = fly("--mode hold --seconds 40 --param FS_RADIO_ACTION=3", sensor="radio", kind="dead", start=15)
    assert flown.outcome == "crashed"
    assert flown.t[-1] == pytest.approx(15.5 + math.sqrt(2 * 3.0 / 9.81) + 0.2, abs=0.2)


@pytest.mark.parametrize(
    ("flags", "fault", "reason"),
    [
        ("--param CAL_DONE=0", {}, "not calibrated"),
        ("", {"sensor": "gps", "kind": "dead"}, "no GPS fix"),
        ("", {"sensor": "radio", "kind": "dead"}, "no radio"),
        ("--param FENCE_RADIUS=5", {}, "outside FENCE_RADIUS"),
        ("--board pico-minimal --mode hold", {}, "no sensor gives the altitude"),
    ],
)
def test_a_craft_that_will_not_arm_says_why(fly, flags, fault, reason):
    flown = fly(f"{flags} --seconds 8", **fault)
    assert flown.outcome == "never ready to fly"
    assert reason in flown.printed and reason in " ".join(flown.summary["refusals"])


def test_the_world_flies_the_conditions_vehicle_while_the_firmware_is_told_another(fly, tmp_path):
    (tmp_path / "other.toml").write_text('version = 1\nvehicle = "reference"\n[air]\nwind = { from = 1, to = 2 }\n')
    told, other = (fly(f"--seconds 12 {flags}") for flags in ("", "--conditions other.toml"))
    assert other.summary["settings"]["vehicle"] == told.summary["settings"]["vehicle"]
    assert 1.0 < other.summary["drawn"]["air.wind"] < 2.0
    assert not np.array_equal(told.path, other.path[: len(told.path)])


def test_a_mission_is_flown_where_on_earth_its_file_puts_it(fly, tmp_path):
    north, east = 20.0 / 110_921.0, 15.0 / 92_493.0  # degrees, by WGS 84 at 33.9° south
    rows = [
        (0, 16, -33.9, 151.2, 40.0),
        (3, 22, 0.0, 0.0, 5.0),
        (3, 16, -33.9 + north, 151.2, 5.0),
        (3, 16, -33.9 + north, 151.2 + east, 8.0),
    ]
    fields = [(i, 0, *row[:2], 0, 0, 0, 0, *row[2:], int(i != 2)) for i, row in enumerate(rows)]  # the third waits
    lines = ["\t".join(map(str, row)) for row in fields]
    (tmp_path / "far.waypoints").write_text("\n".join(["QGC WPL 110", *lines]))
    flown = fly("--mission far.waypoints")
    assert (flown.outcome, flown.summary["landed"]) == ("flew the mission", True)
    for place in ((0.0, 20.0, 5.0), (15.0, 20.0, 8.0), (15.0, 20.0, 0.0)):
        assert np.linalg.norm(flown.path - place, axis=1).min() < 2.0


def test_a_campaign_flies_your_mode(tmp_path):
    result = midge("fly", "--out", "out", "--seeds", "1..2", "--mode", "sidestep.py:Sidestep")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (result.exit_code, summary["outcomes"]) == (0, {"flew Sidestep": 2})
    assert 0.0 < summary["figures"]["tracking_error_m"]["most"] < 0.5


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--board pico", "names no parts"),
        ("--board pico-outdoor --aid gps", "the board file names the sensors"),
        (f"{DEMO_ROOM} --board pico-outdoor", "it has no [flow], [front]"),
        (f"{DEMO_ROOM} --mode hold", "--mode is for a flight outdoors"),
        (f"{DEMO_ROOM} --companion --param MAX_SPEED=1", "a companion runs no flight stack"),
        ("--mode loop", "unknown mode 'loop': choose hold"),
        ("--mode sidestep.py", "Class"),
        ("--mode sidestep.py:Absent", "Absent"),
        ("--controller sidestep.py:Sidestep", "Sidestep"),
        ("--mode hold --mission absent.plan", "not both"),
        ("--mission absent.plan", "absent.plan: No such file"),
        ("--param MAX_SPEAD=3", "did you mean MAX_SPEED?"),
        ("--param MAX_SPEED=3000", "MAX_SPEED must be from"),
        ("--param MAX_SPEED", "MAX_SPEED: No such file"),
        ("--conditions stormy", "unknown conditions"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(tmp_path, flags, words):
    result = midge("fly", "--out", "out", *flags.split())
    assert result.exit_code != 0
    assert words in result.stderr
    assert not (tmp_path / "out").exists()
