"""A program that follows the released manual still runs. released/manual has what that manual showed."""

import doctest
import inspect
import json
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from command_line import midge
from compiled import micropython, needs_unix_port
from host.vehicle.piloting import board_named
from midge.autopilot.autopilot import Autopilot
from midge.navigation.explorer import Explorer
from midge.signals import POSITION, Readings
from midge_host import Flight, FlightComputer, Vehicle, make_world
from midge_host.cli import main
from midge_host.runtimes.stand_ins.machine_module import machine_over
from midge_host.runtimes.stand_ins.wiring import Wiring
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_tools.device.connection import Connection
from pages import commands, fenced, parse_command, run_example

RELEASED = Path(__file__).parent / "released"
MANUAL = RELEASED / "manual"
_, *_sections = re.split(r"^## (\S+)$", (MANUAL / "programs.md").read_text("utf-8"), flags=re.MULTILINE)
PAGES = dict(zip(_sections[::2], _sections[1::2], strict=True))
COMMANDS = [words for text in PAGES.values() for words in commands(text)]


def listed(name):
    lines = (MANUAL / name).read_text("utf-8").splitlines()[1:]
    return [pytest.param(key, rest.split(), id=key) for key, _, rest in (line.partition(":") for line in lines)]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the released examples, and with the reader's own files as the manual shows them."""
    shutil.copytree(MANUAL / "examples", tmp_path / "examples")
    shutil.copy(RELEASED / "021986a" / "flight-0001.midge", tmp_path / "flight-0007.midge")
    (board,), (vehicle,), (log,) = (
        fenced(PAGES[page], language) for page, language in [("boards", "toml"), ("vehicles", "toml"), ("logs", "csv")]
    )
    files = {"my_board.toml": board, "my_quad.toml": vehicle, "imu.csv": log, "flight.csv": log, "recording.csv": log}
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page}-{number}")
        for page, text in PAGES.items()
        for number, code in enumerate(fenced(text, "python"))
    ],
)
def test_a_program_runs(code, workplace):
    run_example(code, workplace)


@pytest.mark.parametrize(("owner", "names"), listed("names.txt"))
def test_a_module_or_class_has_the_names_that_were_shown(owner, names):
    with machine_over(Wiring()):
        found = pkgutil.resolve_name(owner)
    present = set(dir(found))
    for base in getattr(found, "__mro__", [object])[:-1]:
        present |= {*inspect.get_annotations(base), *re.findall(r"self\.(\w+)", inspect.getsource(base))}
    assert set(names) - present == set()


@pytest.mark.parametrize(("command", "flags"), listed("flags.txt"))
def test_a_command_has_the_flags_that_it_had(command, flags):
    options = main.get_command(None, command).params
    assert set(flags) - {flag for option in options for flag in option.opts + option.secondary_opts} == set()


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_a_command_line_is_accepted(words, workplace):
    parse_command(words)


def needs_no_board_or_other_file(words):
    line = shlex.join(words)
    is_offline = words[0] in ("fly", "build", "replay") and not re.search("--mavlink|/dev/", line)
    return is_offline and not re.search(r" flight/ |\.BIN", line)


@pytest.mark.long
@pytest.mark.parametrize("words", [*filter(needs_no_board_or_other_file, COMMANDS)], ids=" ".join)
def test_a_command_line_writes_its_output(words, workplace):
    shorter = ["--seconds", "1"] * (words[0] == "fly") + ["--seeds", "1..2"] * ("--seeds" in words)
    result = midge(*words, *shorter)
    assert result.exit_code == 0, result.output
    out = Path(words[words.index("--out") + 1])
    assert out.exists()
    if words[0] == "fly" and "--seeds" not in words:
        assert {"truth.csv", "estimate.csv", "flight.ulg", "report.html"} <= {path.name for path in out.iterdir()}
        summary = json.loads((out / "summary.json").read_text("utf-8"))
        assert set(summary) >= {"format", "version", "settings", "outcome", "landed", "crashed", "files"}


def test_a_boards_flight_is_converted_and_charted(workplace):
    for words in (commands(PAGES["flight-logs"])[1], commands(PAGES["reports"])[1]):
        assert midge(*words).exit_code == 0, words
    assert list(workplace.glob("**/*.html"))


SAMPLE = {
    "truth": "position attitude velocity angular_velocity contacts on_ground crashed",
    "readings": "dt gyroscope accelerometer fresh magnetometer barometer gps flow front left right sonar down up",
    "estimate": "position attitude velocity angular_velocity",
    "setpoint": "position velocity heading attitude rates thrust",
}
SCALARS = """t known height position_jumps heading_jumps mode armed landed waypoint pulses health variances innovations
innovation_variances mixer_status task map_pose map_turn"""


def test_a_flight_has_the_members_and_the_samples_of_the_manuals_tables():
    vehicle, explorer = Vehicle.load("default"), Explorer()
    world = make_world(vehicle, seed=1, room=MANUAL / "examples" / "flat.txt", heading=0.2)
    autopilot = Autopilot(vehicle.airframe(), explorer=explorer)
    with Flight(world, autopilot, "native", record_rate=100, keep=1) as flight:
        assert flight.advance(30.0, until=lambda now: now.known & POSITION)
        before = flight.time
        flight.set_sticks(Readings().sticks)
        assert not flight.run(2.0, lambda now: False)
        assert flight.time == pytest.approx(before + 2.0)
        assert (flight.world, flight.autopilot, flight.explorer) == (world, autopilot, explorer)
        assert autopilot.state.known & POSITION
        record = flight.record
        assert np.diff(record.t) == pytest.approx(0.01)
        assert len(record[record.t > flight.time - 0.495].t) == 50
        for sample in (flight.now, record):
            assert [name for name in SCALARS.split() if not hasattr(sample, name)] == []
            for group, names in SAMPLE.items():
                assert [name for name in names.split() if not hasattr(getattr(sample, group), name)] == []


def test_a_flight_computer_steps_an_autopilot():
    autopilot, readings = Autopilot(Vehicle.load().airframe()), Readings()
    with FlightComputer(autopilot, "native") as computer:
        assert list(computer.step(readings)) == [1000.0] * 4
        assert not computer.now.armed
        assert computer.autopilot is autopilot


def test_the_example_flies_in_mujoco():
    hover, _ = runpy.run_path(MANUAL / "examples" / "mujoco_flight.py")["fly"](Vehicle.load())
    assert np.linalg.norm(hover - (0.0, 0.0, 2.0), axis=1).max() < 0.8


@pytest.mark.long
@needs_unix_port
@pytest.mark.parametrize(("number", "files"), [(0, ["examples/tone_detector.py"]), (1, [])])
def test_a_session_at_the_repl_of_a_build_prints_what_was_shown(number, files, workplace):
    steps = doctest.DocTestParser().get_examples(fenced(PAGES["flashing"], "pycon")[number])
    assert midge("build", *files, "--board", "unix", "--out", "build").exit_code == 0
    script = "".join(f"print(repr({step.source.strip()}))\n" if step.want else step.source for step in steps)
    assert micropython(workplace / "build", script) == "".join(step.want for step in steps)


@pytest.mark.long
@needs_unix_port
def test_a_flashed_vehicle_has_a_function_for_each_part(workplace):
    *steps, last = doctest.DocTestParser().get_examples(*fenced(PAGES["parts"], "pycon"))
    board = board_named(workplace / "my_board.toml")
    files = {path: data for path, data in flashed_files(board, "x64").items() if path != "main.py"}
    with UnixBench(board, files) as bench, bench.plugged_in(speed=50.0) as port, Connection(port) as connection:
        for step in steps:
            connection.execute(step.source)
        assert float(connection.execute(f"print({last.source.strip()}.z)")) == pytest.approx(9.81, abs=3.0)
        assert connection.execute("print(midge_vehicle.make().core is not None)").strip() == "True"
