"""Tracking errors, the user's logged fields and modes, and `midge report A B`."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from pyulog import ULog
from scipy.spatial.transform import Rotation

from board_logs import UNIT, spinning_flight
from command_line import midge
from midge_host.cli.report_sources import open_flight
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM
from midge_host.report.overlay import comparable, overlaid
from midge_host.report.page import sections
from midge_host.report.traces import Traces
from midge_host.report.tracking import rms_tracking_errors
from viewing import NARROW, WIDE, opened

KEYS = ["tracking_error_m", "velocity_tracking_error_m_s", "attitude_tracking_error_deg", "rate_tracking_error_deg_s"]


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    for name, flags in {"calm": [], "windy": ["--wind", 5, "--gusts", 3], "room": [DEMO_ROOM]}.items():
        result = midge("fly", *flags, "--seconds", 15 if flags else 60, "--out", folder / name)
        (folder / f"{name}.txt").write_text(result.stdout, "utf-8")
    return folder


@pytest.fixture(params=[".midge", ".ulg"])
def spinning(request, tmp_path):
    assert midge("logs", spinning_flight(tmp_path / "spin.midge"), "--out", tmp_path).exit_code == 0
    return tmp_path / f"spin{request.param}"


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


@np.errstate(all="ignore")
def charts_of(*sources):
    subjects = [open_flight(source, set()) for source in sources]
    found = [sections(one, Traces(one.log)) for one in (comparable(subjects) if subjects[1:] else subjects)]
    return {chart.title: chart for section in (overlaid(found) if found[1:] else found[0]) for chart in section.charts}


def test_a_boards_tracking_errors_count_only_the_axes_that_were_followed_in_flight(spinning):
    errors = {loop.name: error for loop, error in rms_tracking_errors(open_flight(spinning, set()).log).items()}
    position, velocity = math.sqrt((1.3**2 + 1.2**2) / 2), math.sqrt(0.5**2 / 2)
    expected = {"Position": position, "Velocity": velocity, "Attitude": 2.0, "Rate": math.degrees(0.1)}
    assert errors == pytest.approx(expected, abs=2e-4)


def test_a_summary_has_the_errors_of_the_flights_own_samples(flights):
    sortie = Sortie(seconds=60.0)
    with sortie.flight() as flight:
        sortie.fly(flight)
        flying = flight.record[~flight.record.truth.on_ground & ~flight.record.landed]
    estimate, wanted = flying.estimate, flying.setpoint
    turns = [Rotation.from_quat(one.attitude, scalar_first=True) for one in (estimate, wanted)]
    offsets = estimate.position - wanted.position, estimate.velocity - wanted.velocity
    offsets += (turns[0].inv() * turns[1]).as_rotvec(degrees=True), np.degrees(estimate.angular_velocity - wanted.rates)
    expected = [math.sqrt(3 * np.mean(one**2)) for one in offsets]
    found = [summary_of(flights / "calm")[key] for key in KEYS]
    assert found == pytest.approx(expected, abs=2e-4)
    texts = [f"{found[0]:.3f} m", f"{found[1]:.3f} m/s", f"{found[2]:.2f}°", f"{found[3]:.2f}°/s"]
    for file in ("calm.txt", "calm/report.html"):
        assert [text for text in texts if text not in (flights / file).read_text("utf-8")] == []


def test_a_flight_that_never_left_the_ground_has_no_tracking_error(tmp_path):
    assert "Tracking" not in midge("fly", "--seconds", 0.5, "--seeds", "0..0", "--out", tmp_path).stdout
    assert [summary_of(tmp_path / "seed-0")[key] for key in KEYS] == [None] * 4
    assert not summary_of(tmp_path)["figures"].keys() & KEYS


def test_a_boards_own_fields_modes_and_parameters_reach_its_ulog(tmp_path):
    midge("logs", spinning_flight(tmp_path / "spin.midge"), "--out", tmp_path)
    log, t = ULog(str(tmp_path / "spin.ulg")), np.arange(100) / 10
    square, push = log.get_dataset("own_timestamp").data, log.get_dataset("own_push").data
    assert np.c_[square["timestamp"] / 1e6, square["value"]] == pytest.approx(np.c_[10.05 + t, t * t])
    assert np.c_[push["value[0]"], push["value[1]"]] == pytest.approx(np.c_[t + 0.05, -t - 0.05])
    assert (log.msg_info_dict["unit_of_own_push"], log.msg_info_dict["name_of_mode_10"]) == (UNIT, "FigureEight")
    assert log.initial_parameters == {"MY_GAIN": 20.0}
    assert log.get_dataset("vehicle_status").data["nav_state"][0] == 23  # PX4's NAVIGATION_STATE_EXTERNAL1


def test_a_boards_own_fields_and_modes_are_charted(spinning):
    charts = charts_of(spinning)
    assert (charts["push"].unit, [line.label for line in charts["push"].lines]) == (UNIT, ["x", "y"])
    assert charts["timestamp"].lines[0].y == pytest.approx((np.arange(100) / 10) ** 2)
    assert charts["Modes"].rows == ("FigureEight", "altitude hold")


@pytest.mark.parametrize("spoilt", [b"own.a;b 3 2 1 4 0 -1", b"own.push 3 2 1 2 0 -1", b"own.push 3 2 -1 4 0 -1"])
def test_a_damaged_line_of_an_own_field_is_named(tmp_path, spoilt):
    file = spinning_flight(tmp_path / "spin.midge")
    file.write_bytes(file.read_bytes().replace(b"own.push 3 2 1 4 0 -1", spoilt))
    assert "spin.midge:17: this line is damaged" in midge("report", file).stderr


def test_each_flight_of_two_keeps_its_own_lines_and_one_colour(flights):
    charts = charts_of(flights / "calm", flights / "windy")
    lines = {line.label: line for line in charts["From above"].lines}
    for letter, name in {"A": "calm", "B": "windy"}.items():
        truth, drawn = np.loadtxt(flights / name / "truth.csv", delimiter=",", skiprows=1), lines[f"{letter}: Truth"]
        assert np.c_[drawn.x, drawn.y] == pytest.approx(truth[:, 1:3] - truth[0, 1:3], abs=1e-4)
    colours = {(line.label[0], line.colour) for chart in charts.values() for line in chart.lines}
    assert colours == {("A", "blue"), ("B", "orange")}
    assert all(len({line.label for line in chart.lines}) == len(chart.lines) for chart in charts.values())
    assert {"Pulses: 1", "Pulses: 4", "Roll rate", "Rate tracking error"} < charts.keys()


def test_unlike_flights_share_a_clock_and_keep_what_only_one_has(flights, spinning):
    charts = charts_of(flights / "room", spinning)
    assert [line.x[0] for line in charts["Height"].lines] == [0, 0, 0]
    assert [line.label for line in charts["push: x"].lines] == ["B"]
    assert not charts["From above"].areas  # the room's axes are not the board's
    assert "FigureEight" in charts["Modes"].rows and "explore" in charts["Modes"].rows
    twice = charts_of(flights / "room", flights / "room")["From above"]
    assert [area.label for area in twice.areas] == ["True walls", "True windows"]


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_the_page_sets_the_errors_side_by_side_and_the_users_text_stays_text(browser, tmp_path, size):
    a, b = spinning_flight(tmp_path / "<i>a.midge"), spinning_flight(tmp_path / "b.midge", lag=3.0, gain=25.0)
    assert re.search(r"Attitude +2.00° +3.00° +\+50%", midge("report", a, b).stdout)
    with opened(browser, (tmp_path / "<i>a-vs-b.html").as_uri(), size) as page:
        rows = [row.split("\t") for row in page.locator("header tr").all_inner_texts()]
        assert ["Attitude", "2.00°", "3.00°", "+50%"] in rows and ["MY_GAIN", "20", "25"] in rows
        assert UNIT in page.inner_text("body") and "<i>a.midge" in page.inner_text("h1")
        assert page.locator("i, figure b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


def test_a_comparison_replaces_neither_flights_report(flights, monkeypatch):
    monkeypatch.chdir(flights)
    before = Path("calm/report.html").read_bytes()
    assert midge("report", "calm", "windy").stdout.endswith("Wrote calm-vs-windy.html.\n")
    assert midge("report", "calm/flight.ulg", "windy/flight.ulg", "--out", "calm").exit_code == 0
    assert Path("calm/calm-flight-vs-windy-flight.html").exists()
    assert Path("calm/report.html").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("calm absent", "absent: No such file"),
        ("calm calm/truth.csv", "truth.csv: only flights can be compared"),
        ("calm windy --seconds 3", "--seconds is for one recording"),
        ("calm windy/flight.ulg --out windy/flight.ulg", "this is not a report"),
    ],
)
def test_what_cannot_be_compared_gives_one_message_and_no_file(flights, monkeypatch, arguments, words):
    monkeypatch.chdir(flights)
    before = set(flights.rglob("*"))
    result = midge("report", *arguments.split())
    assert (result.exit_code, result.stderr.count("\n"), words in result.stderr) == (1, 1, True), result.stderr
    assert set(flights.rglob("*")) == before
