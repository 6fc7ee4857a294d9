"""Every file that a release stored still opens, whole. The values are from the samples' README, or their own text."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pyulog import ULog

from command_line import midge
from midge.navigation import map_file
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW
from midge.parameters.parameters import Parameters
from midge_host import Vehicle
from midge_host.formats.flight_folder import is_changed, read_summary
from midge_host.formats.maps.reader import read_map
from midge_host.formats.ulog.reader import read_ulog
from midge_host.formats.ulog.recorded import read_flight
from midge_host.report.flights import flight_subject
from midge_host.report.tracks import read_track
from midge_tools.targets.boards import load_board
from shared_data import DATA

RELEASED = Path(__file__).parent / "released"
STORED = {
    "CAL_DONE": 15, "RC_MODE_MIDDLE": 7, "MAX_SPEED": 3, "RATE_GAIN": 20, "DECLINATION": 0.05, "CAL_GYRO_OFF_X": 0.004,
    "FENCE_RADIUS": 120, "EXP_TIME": 40,
}  # fmt: skip
KINDS = {"?": UNKNOWN, ".": FREE, "#": WALL, "&": WINDOW}


def samples(folder):
    files = [path.relative_to(folder) for path in folder.glob("*/**/*") if path.is_file()]
    return sorted(path.as_posix() for path in files if path.parts[0] != "manual")


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8").splitlines()))[1:]


def stored_parameters(path, scratch):
    parameters = Parameters(Vehicle.load().airframe())
    parameters.load(str(path))
    assert (parameters.damaged, parameters.problem, parameters._foreign) == (False, "", b"")
    assert {name: parameters[name] for name in STORED} == pytest.approx(STORED)
    assert sum(map(float.__ne__, parameters.values, parameters.defaults)) <= len(STORED)


def board_flight(path, scratch):
    data = path.read_bytes()
    log, damage = read_flight(data, path.name)
    assert not damage
    assert {name: log.parameters[name] for name in STORED} == pytest.approx(STORED)
    assert len(log.parameters) == data.count(b"\nparameter ")
    for name, width, every in re.findall(rb"\nfield (\w+) (\d+) (\d+)", data):
        rows, columns = log.series[name.decode()].values.shape
        assert (rows >= 510 // int(every), columns) == (True, int(width)), name
    events = [(int(time) * 1000, text.decode()) for time, text in re.findall(rb"\nevent (\d+) \d (.*)", data)]
    assert [(message.time, message.text) for message in log.messages] == events
    assert midge("logs", path, "--out", scratch).exit_code == 0
    assert read_ulog(scratch / f"{path.stem}.ulg")[0].series["rates"].values.shape == (510, 3)


def saved_map(path, scratch):
    lines = path.read_text("utf-8").splitlines()
    column, row, columns, rows = map(int, lines[4].split()[1:])
    drawn = np.full((128, 128), UNKNOWN)
    drawn[row : row + rows, column : column + columns] = [[KINDS[cell] for cell in line] for line in lines[-2:4:-1]]
    plan, grid = read_map(path), map_file.load(str(path))
    assert (plan.kinds.tolist(), plan.cell_size, plan.origin) == (drawn.tolist(), 0.125, (-8.0, -8.0))
    assert [[grid.kind(x, y) for x in range(128)] for y in range(128)] == drawn.tolist()


def ros_map(path, scratch):
    """Against the list of cells that the same flight wrote."""
    plan, cells = read_map(path.with_name("map.yaml")), rows_of(path.with_name("map.csv"))
    assert Counter(plan.kinds.flat)[UNKNOWN] == 128 * 128 - len(cells)
    for x, y, kind in cells:
        column, row = plan.cell_at(float(x), float(y))
        assert plan.kinds[row, column] == (FREE if kind == "free" else WALL)


def track(path, scratch):
    series = read_track(path)
    found = np.hstack([series[name].values for name in ("position", "attitude", "velocity")])
    assert np.column_stack([series["position"].times / 1e6, found]) == pytest.approx(np.array(rows_of(path), float))


def simulated_flight(path, scratch):
    """Against truth.csv, which is in the room's frame."""
    (log, damage), truth = read_ulog(path), np.array(rows_of(path.with_name("truth.csv")), float)
    assert not damage
    assert log.series["true_position"].values == pytest.approx(truth[:, 1:4] - truth[0, 1:4], abs=1e-5)
    assert len(log.series) >= 24
    assert {len(series.times) for series in log.series.values()} == {len(truth)}
    assert [one.text for one in log.messages] == [one.message for one in ULog(str(path)).logged_messages]


def flight_folder(path, scratch):
    summary, subject = read_summary(path.parent), flight_subject(path.parent)
    assert not any(is_changed(file, summary["files"]) for file in path.parent.iterdir() if file != path)
    assert (subject.title, subject.notes) == ("Came down as its time or battery ran out", [])
    assert (subject.figures["Time"], subject.figures["Contacts"]) == ("13.6 s", "0")
    assert subject.indoors
    assert midge("report", path.parent, "--out", scratch / "report.html").exit_code == 0


def board(chip, motors, kinds):
    def check(path, scratch):
        loaded = load_board(path)
        assert (loaded.chip.name, loaded.pins["motors"]) == (chip, motors)
        assert sorted(part.kind for part in loaded.parts.values()) == sorted(kinds.split())
        assert len(Vehicle.load(loaded.vehicle).rotors) == len(motors)

    return check


def lopsided_vehicle(path, scratch):
    vehicle = Vehicle.load(path)
    assert (vehicle.mass, vehicle.centre_of_mass) == (0.95, (0.02, -0.012, 0.008))
    assert vehicle.inertia[0] == (0.0058, 0.0004, -0.0003)
    assert [rotor.lag for rotor in vehicle.rotors] == [0.03, 0.03, 0.03, 0.045]
    assert (vehicle.rotors[3].position, vehicle.rotors[3].thrust) == ((0.11, -0.15, 0.02), (6e-7, -1.08e-3, 0.48))


def short_vehicle(path, scratch):
    """At 45% of the pulse range, the rotors carry its 1.2 kg."""
    vehicle = Vehicle.load(path)
    assert [np.hypot(*rotor.position[:2]) for rotor in vehicle.rotors] == pytest.approx([0.225] * 4)
    assert sum(np.polyval(rotor.thrust, 1450) for rotor in vehicle.rotors) == pytest.approx(1.2) == vehicle.mass


READERS = {
    "021986a/parameters.midge": stored_parameters,
    "021986a/flight-0001.midge": board_flight,
    "021986a/map.midge": saved_map,
    "021986a/flight/map.txt": saved_map,
    **{f"021986a/flight/map.{suffix}": ros_map for suffix in ("yaml", "pgm", "csv")},
    "021986a/flight/truth.csv": track,
    "021986a/flight/estimate.csv": track,
    "021986a/flight/flight.ulg": simulated_flight,
    "021986a/flight/summary.json": flight_folder,
    "021986a/pico-indoor.toml": board(
        "rp2040",
        (10, 11, 12, 13),
        "dshot300 icm42688 crsf mtf01 usb bmp280 vl53l1x vl53l1x vl53l1x hcsr04 sharp sharp divider",
    ),
    "021986a/esp32-outdoor.toml": board("esp32", (25, 26, 32, 33), "servo mpu6500 crsf ubx bmp280 qmc5883 divider"),
    "021986a/lopsided.toml": lopsided_vehicle,
    "021986a/short.toml": short_vehicle,
}


@pytest.mark.parametrize("name", sorted({*samples(RELEASED), *READERS}))
def test_a_released_file_opens_whole(name, tmp_path):
    assert name in READERS, "no reader covers this sample; add one to READERS"
    READERS[name](RELEASED / name, tmp_path)


@pytest.mark.skipif(not (DATA.parent / "released").is_dir(), reason="../shared/released is absent")
def test_no_released_file_is_missing_here():
    for name in samples(DATA.parent / "released"):
        assert (RELEASED / name).read_bytes() == (DATA.parent / "released" / name).read_bytes(), name
