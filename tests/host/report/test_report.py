"""`midge report`, and the report that `midge fly` writes."""

import json
import math
import random
import re
import shutil
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from command_line import midge
from midge import signals
from midge.estimation import health
from midge.estimation.attitude import AT_REST, BAD_SAMPLE
from midge.events import INFO, WARNING
from midge.safety.reasons import Reason
from midge_host.bench.autopilot_workloads import legs_of
from midge_host.cli.report_sources import open_subject
from midge_host.flight.flight import Flight
from midge_host.flight.sortie import Sortie
from midge_host.flight.tick_timer import TickTimer
from midge_host.formats.maps.room import BLOCK, DEMO_ROOM, read_room
from midge_host.formats.ulog import topics
from midge_host.formats.ulog.flight_log import FlightLog, Message, Series
from midge_host.replay.report import Replay
from midge_host.report.axes import describe_axes
from midge_host.report.charts import Band, Chart, Line
from midge_host.report.drawing import svg
from midge_host.report.landings import lift_offs_and_touchdowns
from midge_host.report.page import sections
from midge_host.report.subject import Subject
from midge_host.report.thinning import Thinner, extremes
from midge_host.report.traces import Traces
from midge_host.runtimes import backends
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.vehicle_file import find_vehicle
from recorded_flights import Bench
from shared_data import DATA, needs_data
from viewing import NARROW, WIDE, opened

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"
SECTIONS = [
    *("Track and map", "Estimate against truth", "Setpoints against response", "Motors and saturation"),
    *("Innovations", "Tick times", "Events"),
]


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    out = tmp_path_factory.mktemp("explored")
    assert midge("fly", DEMO_ROOM, "--out", out, "--heading", -100, "--seed", 2).exit_code == 0
    return out


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    """By a craft so heavy that its rotors saturate."""
    out = tmp_path_factory.mktemp("square")
    (out / "heavy.toml").write_text(
        find_vehicle("default").read_text("utf-8").replace("mass = 0.8", "mass = 1.8"), "utf-8"
    )
    assert midge("fly", "--out", out, "--heading", 30, "--vehicle", out / "heavy.toml", "--seconds", 25).exit_code == 0
    return out


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    bench = Bench()
    bench.stack.events.add(WARNING, MARKUP.encode())
    for count in range(300):
        bench.stack.status.overruns = 1000 + 3 * count
        bench.fly(1)
    return Path(bench.land(str(tmp_path_factory.mktemp("board"))))


@pytest.fixture
def turning(tmp_path):
    """A recording of a level turn at 0.5 rad/s, whose truth is 2° ahead."""
    t = np.arange(1000) / 100
    truth = Rotation.from_rotvec(np.outer(0.5 * t + math.radians(2), [0, 0, 1])).as_quat(scalar_first=True)
    rows = np.column_stack([t + 1.7e9, np.tile([0, 0, 0.5, 0, 0, 9.81], (len(t), 1)), truth])
    np.savetxt(tmp_path / "turn.csv", rows, "%.6f", ",", header="t,gx,gy,gz,ax,ay,az,qw,qx,qy,qz", comments="")
    return tmp_path / "turn.csv"


def subject_of(source, frame="flu"):
    return open_subject(source, Replay("native", frame, 0.0, None, None), set(), lambda fraction: None)


def log_of(seconds, **columns):
    times = np.rint(np.multiply(seconds, 1e6)).astype(np.int64)
    series = {name: Series(times, np.array(rows, float).reshape(len(times), -1)) for name, rows in columns.items()}
    return FlightLog(series, [], is_simulated=True)


def charts_of(source, frame="flu"):
    """By the first word of the section, and the title."""
    subject = source if isinstance(source, Subject) else subject_of(source, frame)
    with np.errstate(all="ignore"):
        found = sections(subject, Traces(subject.log))
    return {(section.title.split()[0], chart.title): chart for section in found for chart in section.charts}


def line(chart, label):
    return next(one for one in [*chart.lines, *chart.areas] if one.label == label)


def landings_of(source):
    messages = sorted(subject_of(source).log.messages, key=lambda one: one.time)
    return [(one.text, one.time / 1e6) for one in messages if one.text in ("Lift-off", "Touchdown")]


def track(folder, name):
    return np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)


def test_a_flights_report_can_be_made_again_from_its_folder(explored, tmp_path):
    folder = shutil.copytree(explored, tmp_path / "moved")
    (folder / "report.html").unlink()
    assert midge("report", folder).stdout == f"Wrote {folder / 'report.html'}.\n"
    assert (folder / "report.html").read_bytes() == (explored / "report.html").read_bytes()
    (folder / "report.html").write_bytes((explored / "report.html").read_bytes()[:1000])  # any report gives way
    assert midge("fly", "--out", folder, "--seconds", 0.1).exit_code == 0
    assert subject_of(folder).figures["Hardest touchdown"] == "None"
    (folder / "report.html").write_text("<p>Mine")
    assert "not as a flight left it" in midge("fly", "--out", folder, "--seconds", 0.1).stderr


def test_reports_of_files_with_one_name_do_not_replace_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, "ab"):
        folder.mkdir()
        (folder / "out.csv").write_text("t,qw,qx,qy,qz\n0,1,0,0,0\n")
        assert midge("report", folder / "out.csv").exit_code == 0
    assert midge("report", "a/out.csv", "--out", "./").exit_code == 0
    assert {path.as_posix() for path in Path().rglob("*.html")} == {"a/out.html", "b/out.html", "out.html"}


def test_the_header_names_the_axes_that_the_charts_are_in(explored, square):
    """The room's flight starts 100° clockwise from east, and the other 30° anticlockwise."""
    for folder, yaw, words in (
        (explored, 0, "nothing to give north, x is where the nose"),
        (square, 30, "Axes: x is east"),
    ):
        drawn = line(charts_of(folder)["Setpoints", "Yaw"], "Estimate").y
        assert drawn[np.isfinite(drawn)][0] == pytest.approx(yaw, abs=5)
        assert words in (folder / "report.html").read_text("utf-8")
    late = log_of([0, 1, 2], known=[0, signals.ATTITUDE, signals.ATTITUDE | signals.NORTH])
    assert "from 2.0 s, x is east" in describe_axes(Traces(late), has_room=False)


@pytest.mark.parametrize("name", ["truth.csv", "estimate.csv"])
def test_a_track_that_has_lost_rows_is_noted_and_the_rest_stays_in_place(explored, tmp_path, name):
    folder = shutil.copytree(explored, tmp_path / "flight")
    header, *rows = (folder / name).read_text().splitlines(keepends=True)
    (folder / name).write_text("".join([header, *rows[1000:1200], *rows[1400:1600]]))
    subject, whole = subject_of(folder), charts_of(explored)["Track", "From above"]
    assert [note.split(" since")[0] for note in subject.notes] == [f"{name} has changed"]
    charts, kept = charts_of(subject), np.r_[1000:1200, 1400:1600]
    plan, drift = charts["Track", "From above"], line(charts["Track", "Drift"], "On the map")
    assert np.array_equal(line(plan, "Mapped walls").quadrilaterals, line(whole, "Mapped walls").quadrilaterals)
    assert np.isnan(line(plan, name[:-4].capitalize()).x).sum() == 1
    truth, estimate, is_drawn = track(explored, "truth")[kept], track(explored, "estimate")[kept], np.isfinite(drift.y)
    assert drift.x[is_drawn] == pytest.approx(truth[:, 0])
    assert drift.y[is_drawn] == pytest.approx(np.hypot(*(estimate - truth)[:, 1:3].T))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.txt", None),
        ("map.txt", "midge map 1\n"),
        ("truth.csv", None),
        ("truth.csv", "t,x,y,z,qw,qx,qy,qz\n0,,1,1,1,0,0,0\n"),
    ],
)
def test_without_its_map_or_a_track_a_flight_is_charted_without_its_room(explored, tmp_path, name, text):
    folder = shutil.copytree(explored, tmp_path / "flight")
    (folder / name).write_text(text) if text else (folder / name).unlink()
    subject = subject_of(folder)
    assert [note.split(":")[0] for note in subject.notes] == [f"The room and the map are left out. {name}"]
    assert not charts_of(subject)["Track", "From above"].areas


def test_another_flights_log_is_noted_and_a_spreadsheets_track_is_drawn_the_same(explored, square, tmp_path):
    folder = shutil.copytree(explored, tmp_path / "flight")
    shutil.copy(square / "flight.ulg", folder)
    saved = (folder / "truth.csv").read_text().replace(",", ";").replace(".", ",")
    (folder / "truth.csv").write_text(saved, "utf-8-sig", newline="\r\n")
    subject = subject_of(folder)
    assert [note.split()[0] for note in subject.notes] == ["flight.ulg", "truth.csv"]
    drawn = line(charts_of(subject)["Track", "From above"], "Truth")
    assert np.c_[drawn.x, drawn.y] == pytest.approx(track(explored, "truth")[:, 1:3])


def test_the_track_and_the_map_are_those_of_the_flights_files(explored):
    plan = charts_of(explored)["Track", "From above"]
    for name in ("truth", "estimate"):
        drawn = line(plan, name.capitalize())
        assert np.c_[drawn.x, drawn.y] == pytest.approx(track(explored, name)[:, 1:3])
    cells = np.loadtxt(explored / "map.csv", str, delimiter=",", skiprows=1)
    for kind, label in {"free": "Mapped floor", "wall": "Mapped walls", "window": "Mapped windows"}.items():
        centres, corners = cells[cells[:, 2] == kind, :2].astype(float), line(plan, label).quadrilaterals
        counts = np.linalg.norm(corners[:, 1] - corners[:, 0], axis=1) / 0.125
        assert counts.sum() == pytest.approx(len(centres))
        assert np.average(corners.mean(axis=1), 0, counts) == pytest.approx(centres.mean(axis=0), abs=1e-3)
    for block, label in {"#": "True walls", "&": "True windows"}.items():
        corners = line(plan, label).quadrilaterals
        area = np.prod(corners[:, 2] - corners[:, 0], axis=1).sum()
        assert area == pytest.approx("".join(read_room(DEMO_ROOM).rows).count(block) * BLOCK**2)


def test_errors_are_the_estimate_less_the_truth_and_lie_in_their_bands(square):
    charts, truth, estimate = charts_of(square), track(square, "truth"), track(square, "estimate")
    true, believed = (Rotation.from_quat(rows[:, 4:8], scalar_first=True) for rows in (truth, estimate))
    expected = {
        "Position error": (estimate - truth)[:, 1:4],
        "Velocity error": (estimate - truth)[:, 8:],
        "Attitude error about": (believed * true.inv()).as_rotvec(degrees=True),
    }
    for name, errors in expected.items():
        for axis, error in zip("xyz", errors.T[:, 150:], strict=True):
            chart = charts["Estimate", f"{name} {axis}"]
            bound = chart.bands[0].high[150:]
            assert line(chart, "Error").y[150:] == pytest.approx(error, abs=1e-3)
            assert np.mean(abs(error) < bound) > 0.8
            assert np.median(bound) < 100 * np.sqrt(np.mean(error**2))
    assert np.isnan(line(charts["Estimate", "Position error x"], "Error").y[:100]).all()  # not yet known


def test_each_position_error_in_the_header_is_a_charts(explored, square):
    def figures(chart):
        return [float(number) for number in re.findall(r"\d+\.\d+", chart.remark)]

    for folder, axis, labels in (
        (square, "Position error", ["Position error, RMS"]),
        (explored, "Dead reckoning's error", ["Position error on the map, RMS", "Dead reckoning's error, RMS"]),
    ):
        subject = subject_of(folder)
        charts, header = charts_of(subject), [float(subject.figures[label].split()[0]) for label in labels]
        errors = (track(folder, "estimate") - track(folder, "truth"))[130:, 1:4]  # from about the arming
        assert header[0] == pytest.approx(np.sqrt(3 * np.mean(errors**2)), abs=0.01)
        assert figures(charts["Estimate", "Position error"]) == header
        by_axis = [figures(charts["Estimate", f"{axis} {name}"])[0] for name in "xyz"]
        assert math.hypot(*by_axis) == pytest.approx(header[-1], abs=0.006)
    assert header[1] > 1.5 * header[0]
    assert figures(charts["Track", "Drift"]) == [float(subject.figures["Worst drift on the map"].split()[0])]


def test_a_sensor_is_shown_in_use_only_while_it_has_innovations(explored, square):
    titles = {"GPS": "GPS velocity", "flow": "Optical flow", "barometer": "Barometer", "range": "Range to the ground"}
    titles["magnetometer"] = "Magnetic heading"
    for folder, idle in ((explored, "Barometer on standby"), (square, "Range on standby")):
        charts = charts_of(folder)
        flags = charts["Events", "Flags"]
        rows = dict(zip(flags.rows, flags.areas, strict=True))
        assert {"Using flow", idle} < rows.keys()
        for sensor in (row.removeprefix("Using ") for row in rows if row.startswith("Using ")):
            weighed = charts["Innovations", titles[sensor]].lines[0].x
            for start, end in rows[f"Using {sensor}"].quadrilaterals[:, :2, 0]:
                assert max(abs(weighed - time).min() for time in np.linspace(start, end, 50)) < 1.5
    assert "The barometer has none" in (explored / "report.html").read_text("utf-8")
    unrecorded = log_of([0, 1], health=[health.USING_RANGE] * 2)  # as in companion mode
    assert charts_of(Subject("", "", unrecorded))["Events", "Flags"].rows == ("Range working",)


def test_a_simulated_flights_events_have_its_lift_off_and_touchdown(explored):
    t, _, _, z, *_ = track(explored, "truth").T
    aloft = t[z > z[0] + 0.005]
    assert landings_of(explored) == [
        ("Lift-off", pytest.approx(aloft[0], abs=0.25)),
        ("Touchdown", pytest.approx(aloft[-1], abs=0.05)),
    ]


def test_a_log_that_the_emulated_pico_saved_makes_a_report(tmp_path):
    """Its samples sink at 0.4 m/s through a height of 0.05 m at 27.2 s. It armed at 2.9 s, and disarmed at 28.9 s."""
    saved = Path(__file__).parents[2] / "released" / "021986a" / "flight-0001.midge"
    assert midge("logs", saved, "--out", tmp_path).exit_code == 0
    for source in (saved, tmp_path / "flight-0001.ulg"):
        assert midge("report", source, "--out", tmp_path / "out.html").exit_code == 0
        page, charts = (tmp_path / "out.html").read_text("utf-8"), charts_of(source)
        assert re.findall("<td>([A-Z][a-z-]+)</td>", page) == ["Armed", "Flying", "Lift-off", "Touchdown", "Disarmed"]
        assert landings_of(source)[1] == ("Touchdown", pytest.approx(27.3, abs=0.2))
        assert line(charts["Track", "Height"], "Estimate").y[[0, -1]] == pytest.approx([0.95, 0.0], abs=0.02)
        assert charts["Tick", "Ticks"].remark == "223 at worst"


@pytest.mark.parametrize(
    ("news", "phases", "expected"),
    [  # a phase has its seconds, the state, the climb in m/s and the motors' share
        ("1 Flying", [(1, 2, 0, 0.1), (1, 3, 0, 0.3), (2, 3, 1, 0.6), (2, 3, 0, 0.6)], [2.0]),
        ("0.1 Flying, 4 Disarmed by a failsafe", [(2, 3, 1, 0.6), (2, 3, -1, 0.6)], [0.2]),
        ("0.1 Flying, 2 Motors cut, 4 Disarmed", [(2, 3, 1, 0.6), (0.2, 6, 0, 0), (1.8, 6, -9, 0)], [0.2]),
        ("0.1 Flying, 4 Motors cut, 4.3 Disarmed", [(2, 3, 1, 0.6), (2, 3, -1, 0.6), (0.2, 6, 0, 0)], [0.2, 4.0]),
        ("0.1 Flying, 1 Returning, 2 Flying", [(2, 3, 1, 0.6), (1, 3, -1, 0.5), (2, 3, 0, 0.6)], [0.2]),
        ("0.1 Flying, 3 Flying", [(1, 3, 1, 0.6), (1, 3, -1, 0.6), (1, 2, 0, 0.1), (1, 3, 1, 0.6)], [0.2, 2.0, 3.2]),
        ("1 Flying", [(1, 2, math.nan, 0.1), (2, 3, math.nan, 0.6), (1, 2, math.nan, 0.1)], [1.0, 3.0]),
    ],
    ids=["spooling up", "stopped aloft", "cut aloft", "cut on landing", "taken over", "two hops", "no barometer"],
)
def test_a_board_has_a_touchdown_only_where_it_met_the_ground(news, phases, expected):
    states, climbs, shares = np.repeat(phases, [round(5 * phase[0]) for phase in phases], axis=0)[:, 1:].T
    log = log_of(np.arange(len(states)) / 5, state=states, velocity=np.outer(climbs, [0, 0, 1]), motors=2 * shares - 1)
    for time, text in (event.split(" ", 1) for event in news.split(", ")):
        log.messages.append(Message(round(float(time) * 1e6), INFO, text))
    found = sorted((one.time / 1e6, one.text) for one in lift_offs_and_touchdowns(log))
    assert found == list(zip(expected, cycle(["Lift-off", "Touchdown"])))


def test_a_log_with_fewer_failsafes_than_this_release_keeps_its_own(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(topics, "FAILSAFES", {"no_radio": Reason.NO_RADIO})
        (tmp_path / "old.ulg").write_bytes(topics.to_ulog(log_of([0, 1], failsafes=[0, Reason.NO_RADIO])))
    assert "No radio" in charts_of(tmp_path / "old.ulg")["Events", "Flags"].rows


def test_the_craft_is_drawn_at_its_own_size(tmp_path):
    text = re.sub(r"(?m)^radius = .*\n", "", find_vehicle("default").read_text("utf-8"))
    (tmp_path / "wide.toml").write_text("radius = 0.4\n" + text, "utf-8")
    midge("fly", DEMO_ROOM, "--vehicle", tmp_path / "wide.toml", "--seconds", 0.1, "--out", tmp_path)
    corners = line(charts_of(tmp_path)["Track", "From above"], "The craft, 0.80 m wide").quadrilaterals
    assert np.linalg.norm(corners[:, 1:] - read_room(DEMO_ROOM).start, axis=2) == pytest.approx(0.4)


def test_setpoints_motors_and_innovations_are_the_firmwares(square):
    charts, sortie = charts_of(square), Sortie(Vehicle.load(square / "heavy.toml"), heading=30.0, seconds=25.0)
    with sortie.flight() as flight:
        sortie.fly(flight)
        record = flight.record
    pitch = Rotation.from_quat(record.setpoint.attitude[200:], scalar_first=True).as_euler("ZYX", degrees=True)[:, 1]
    assert line(charts["Setpoints", "Pitch"], "Setpoint").y[200:] == pytest.approx(pitch, abs=0.01)
    assert line(charts["Setpoints", "Yaw rate"], "Setpoint").y[200:] == pytest.approx(
        np.degrees(record.setpoint.rates[200:, 2]), abs=0.01
    )
    assert line(charts["Motors", "Pulses"], "3").y == pytest.approx((record.pulses[:, 2] - 1000) / 10, abs=0.01)
    saturation, full = charts["Motors", "Saturation"], record.t[(record.pulses >= 1999.9).any(axis=1)]
    spans = saturation.areas[0].quadrilaterals[:, :2, 0]
    assert (saturation.rows[0], len(full) > 0) == ("Mixer saturated", True)
    assert all(((spans[:, 0] <= time + 1e-6) & (time <= spans[:, 1])).any() for time in full)
    gps = line(charts["Innovations", "GPS velocity"], "x")
    assert len(gps.y) == pytest.approx(5 * 25, abs=8)
    assert 0.5 < np.std(gps.y) < 1.5


def test_estimated_tick_times_are_within_a_tenth_of_the_emulated_picos():
    """Over 0.2 s of exploring, with the same readings."""
    sortie, timer = Sortie(room=read_room(DEMO_ROOM), seconds=30.0), TickTimer()
    with Flight(sortie.world(), sortie.autopilot(), timer) as flight:
        sortie.fly(flight)
    waiting, flown = legs_of(sortie, "")
    slowest, mean = timer.between((waiting.count + np.array([8000, 8200])) / 1000)[1]
    modules, subject = flight.computer.modules, flown.make()
    program = backends.checked(modules.sources)
    backends.native(program, modules).run(replace(flown.job(subject, slice(8000)), outputs=[]))
    job = replace(flown.job(subject, slice(8000, 8200)), outputs=[])
    emulated = backends.emulated_core(program, modules).run(job).measures["microseconds"]
    assert (slowest, mean) == pytest.approx((emulated.max(), emulated.mean()), rel=0.1)


def test_a_boards_flight_has_its_measured_ticks_from_either_file(recorded, tmp_path):
    assert midge("logs", recorded, "--out", tmp_path).exit_code == 0
    for source in (recorded, next(tmp_path.glob("*.ulg"))):
        charts = charts_of(source)
        assert np.nanmax(line(charts["Tick", "Ticks"], "Slowest").y) == 600
        assert {"Track", "Setpoints", "Motors"} < {section for section, _ in charts}
        overruns = charts["Tick", "Overruns"].lines[0]
        assert overruns.y[:-1] == pytest.approx(3 * 50 * (overruns.x[:-1] - overruns.x[0]))  # the last row is held
        assert overruns.y[-1] > 512
        assert charts["Track", "From above"].lines[-1].label == "Start of the log"


def test_a_boards_cut_file_is_noted_and_so_is_the_ulog_made_of_it(recorded, tmp_path):
    (tmp_path / "cut.midge").write_bytes(recorded.read_bytes()[:-3000])
    midge("logs", tmp_path / "cut.midge", "--out", tmp_path)
    for name in ("cut.midge", "cut.ulg"):
        assert ["cut short" in note for note in subject_of(tmp_path / name).notes] == [True]


def test_a_companion_claims_no_roll_or_pitch_rate_and_no_filter():
    with Sortie(room=read_room(DEMO_ROOM), companion=True).flight() as flight:
        rates = flight.record.estimate.angular_velocity
    assert np.isnan(rates).tolist() == [[True, True, False]]
    log = log_of([0], rates=rates)
    texts = {section.title: section.text for section in sections(Subject("", "", log), Traces(log))}
    assert all("companion mode" in texts[title] for title in ("Estimate against truth", "Innovations"))


def test_a_recording_is_replayed_and_set_against_its_truth(turning):
    charts = charts_of(turning)
    error = line(charts["Estimate", "Attitude error about z"], "Error")
    assert (error.x[0], error.x[-1]) == (0.0, 9.98)
    assert error.y == pytest.approx(-2.0, abs=0.35)


@pytest.mark.parametrize("frame", ["flu", "frd"])
def test_a_replays_output_is_drawn_in_midges_frame(tmp_path, frame):
    side = 1 if frame == "flu" else -1  # rolled 30° to the right
    rows = "".join(f"{i / 100},0,0,0,0,{side * 4.905},{side * 8.496}\n" for i in range(200))
    (tmp_path / "log.csv").write_text("t,gx,gy,gz,ax,ay,az\n" + rows)
    assert midge("replay", tmp_path / "log.csv", "--frame", frame, "--out", tmp_path / "out.csv").exit_code == 0
    for source in ("log.csv", "out.csv"):
        assert line(charts_of(tmp_path / source, frame)["Estimate", "Roll"], "Estimate").y[-1] == pytest.approx(
            30, 0.01
        )


@needs_data
def test_a_replay_with_gps_has_its_uncertainty_and_an_innovation_for_each_fix():
    charts = charts_of(DATA / "flights" / "px4_octo", "frd")
    east = charts["Estimate", "Position x"]
    fixes, estimate = line(east, "GPS"), line(east, "Estimate")
    assert np.nanmedian(abs(np.interp(fixes.x, estimate.x, estimate.y) - fixes.y)) < 0.5 < np.ptp(fixes.y) / 10
    assert 0.5 < np.nanmedian(east.bands[0].high - estimate.y) < 10
    assert len(line(charts["Innovations", "GPS position"], "x").y) > 0.8 * len(fixes.x)


def test_thinning_keeps_every_spike_and_gap():
    values = np.random.default_rng(1).normal(size=100_003)
    values[[7, 50_000, 70_000, -2]] = 40.0, -30.0, np.nan, 20.0
    kept = extremes(values, 300)
    assert ({0, 7, 50_000, 70_000, 100_001, 100_002} <= set(kept.tolist()), len(kept) < 700) == (True, True)


def test_thinning_draws_no_line_across_a_wrap():
    """An angle that hovers about 180°, and so wraps many times in each stretch."""
    angles = (np.random.default_rng(1).normal(size=20_000) + 360.0) % 360.0 - 180.0
    values = np.insert(angles, np.flatnonzero(abs(np.diff(angles)) > 180.0) + 1, np.nan)
    steps = abs(np.diff(values[extremes(values, 300)]))
    assert (np.nanmax(steps) < 10.0, np.isfinite(steps).sum() > 300, len(steps) < 3600) == (True, True, True)


@pytest.mark.parametrize("split", [0, 13, 15, 20])
def test_a_flag_that_is_set_for_one_row_outlasts_thinning(split):
    """At 500 Hz, in two blocks."""
    seconds, status, thinner = np.arange(30) / 500, np.zeros((30, 1)), Thinner()
    status[[11, 14, 29]] = [[AT_REST], [BAD_SAMPLE], [BAD_SAMPLE]]
    for block in (slice(split), slice(split, 25), slice(25, None)):
        thinner.add(seconds[block], {"status": status[block]})
    assert thinner.series()["status"].values[:, 0].tolist() == [0, AT_REST | BAD_SAMPLE, BAD_SAMPLE]


def test_a_band_is_broken_with_its_line():
    log = log_of([0.0, 0.1, 0.2, 5.0, 5.1], velocity=np.zeros((5, 3)), variances=np.ones((5, 9)))
    (band,) = charts_of(Subject("", "", log))["Estimate", "Velocity x"].bands
    assert band.high == pytest.approx([3, 3, 3, math.nan, 3, 3], nan_ok=True)


def test_a_bands_usual_width_sets_the_scale_and_its_spike_does_not():
    seconds = np.linspace(0, 1, 100)
    bound, lines = np.r_[3000.0, np.full(99, 20.0)], [Line("", "green", seconds, seconds)]
    for chart, top in (
        (Chart("", "", lines, [Band("", "green", seconds, -bound, bound)]), 20),
        (Chart("", "", [Line("", "green", seconds, 500 * seconds)]), 500),
    ):
        assert top / 2 < max(map(float, re.findall(r">([\d.]+)</text>", svg(chart, (0.0, 1.0))))) <= top


@pytest.mark.parametrize(("size", "theme"), [(WIDE, "light"), (NARROW, "dark")])
def test_the_page_stands_alone_and_fits_its_window(browser, explored, size, theme):
    assert not re.search(r"https?:|<script|\bsrc=", (explored / "report.html").read_text("utf-8"))
    with opened(browser, (explored / "report.html").as_uri(), size, color_scheme=theme) as page:
        assert page.locator("section:has(svg path) > h2").all_inner_texts() == SECTIONS
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert "Explorer: returning" in page.inner_text(".events")
        wall = page.locator(".plan path[style*='--wall']").evaluate("(path) => getComputedStyle(path).fill")
        assert (int(wall[4:].split(",")[0]) > 128) == (theme == "dark")


def test_names_and_messages_stay_text(browser, explored, recorded, tmp_path):
    folder = shutil.copytree(explored, tmp_path / "flight")
    summary = json.loads((folder / "summary.json").read_text())
    (folder / "summary.json").write_text(json.dumps(summary | {"outcome": MARKUP, "settings": {MARKUP: MARKUP}}))
    for source, count in ((folder, 3), (shutil.copy(recorded, tmp_path / MARKUP), 2)):
        assert midge("report", source, "--out", tmp_path / "out.html").exit_code == 0
        with opened(browser, (tmp_path / "out.html").as_uri()) as page:
            assert (page.inner_text("body").count(MARKUP), page.locator("img").count()) == (count, 0)


def test_a_cut_or_damaged_log_gives_a_report_or_one_message(tmp_path):
    midge("fly", "--out", tmp_path, "--seconds", 4)
    whole, generator = (tmp_path / "flight.ulg").read_bytes(), random.Random(1)
    (tmp_path / "cut.ulg").write_bytes(whole[: len(whole) // 2 + 1])
    assert midge("report", tmp_path / "cut.ulg", "--out", tmp_path / "out.html").exit_code == 0
    assert "cut.ulg is cut short" in (tmp_path / "out.html").read_text("utf-8")
    for first in (100, 4000, 4000, 4000):
        data = bytearray(whole)
        for _ in range(300):
            data[generator.randrange(first, len(data))] = generator.randrange(256)
        (tmp_path / "bad.ulg").write_bytes(data)
        result = midge("report", tmp_path / "bad.ulg", "--out", tmp_path / "out.html")
        assert result.stderr.count("\n") == result.exit_code


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent", "absent: No such file"),
        ("empty", "neither a flight's summary.json nor a recording's imu.csv"),
        ("campaign", "this is a campaign"),
        ("newer", "another version"),
        ("damaged", "summary.json: the flight's settings or figures are damaged"),
        ("bare", "flight.ulg: No such file"),
        ("bare/summary.json", "name the flight's folder"),
        ("bare --seconds 5", "--seconds is for a recording"),
        ("notes.txt", "found no header"),
        ("half.csv", "the header has no z"),
        ("turn.csv --declination 400", "declination must be"),
        ("turn.csv --out turn.csv", "turn.csv: this is not a report"),
        ("turn.csv --out absent/out.html", "does not exist"),
        ("turn.csv --out absent/", "the folder absent does not exist"),
        ("logs", "name one in this folder, such as logs/flight-0001.midge"),
        ("nan.csv", "no row has an attitude"),
        ("ms.csv", "the time looks like ms"),
        ("ns.csv", "the time looks like ns"),
        ("mine.csv", "mine.html: this is not a report"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(turning, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    flight = {"format": "midge-flight", "version": 1, "files": {}, "settings": {}, "outcome": "landed"}
    changes = {"campaign": {"flights": []}, "newer": {"version": 2}, "damaged": {"seconds": "x"}, "bare": {}}
    for name, change in changes.items():
        Path(name).mkdir()
        Path(name, "summary.json").write_text(json.dumps(flight | change))
    Path("empty").mkdir()
    Path("logs").mkdir()
    texts = {"notes.txt": "Hello", "half.csv": "t,qw,qx,qy,qz,x,y\n", "mine.html": "<p>Mine"}
    texts |= {"logs/flight-0001.midge": "", "logs/map.midge": ""}
    for name, (step, part) in {"nan.csv": (1, "nan"), "ms.csv": (20, 0.5), "ns.csv": (20_000_000, 0.5)}.items():
        texts[name] = "t,qw,qx,qy,qz\n" + "".join(f"{i * step}{f',{part}' * 4}\n" for i in range(20))
    for name, text in texts.items():
        Path(name).write_text(text)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    result = midge("report", *arguments.split())
    assert (result.exit_code, result.stderr.count("\n"), words in result.stderr) == (1, 1, True), result.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
