"""A folder's GPS and barometer files, as people save them, give what the clean ones do, or a clear message."""

import math
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

from midge_host.cli import main
from midge_host.formats.recordings import AidedSamples, LogError, read_log

METRES_PER_DEGREE = 111_195.0
START = (-35.3632621, 149.1652374, 584.0)
RADIUS, RATE = 40.0, 0.15  # m and rad/s, of a circle flown anticlockwise from its south


def track(times):
    """The columns of a clean GPS file."""
    east, north = RADIUS * np.sin(RATE * times), RADIUS * (1 - np.cos(RATE * times))
    return {
        "t": times,
        "fix": np.full(len(times), 3),
        "lat": (START[0] + north / METRES_PER_DEGREE).round(7),
        "lon": (START[1] + east / METRES_PER_DEGREE / math.cos(math.radians(START[0]))).round(7),
        "alt": START[2] + 0.25 * times,
        "vn": RADIUS * RATE * np.sin(RATE * times),
        "ve": RADIUS * RATE * np.cos(RATE * times),
        "vd": np.full(len(times), -0.25),
        "eph": np.full(len(times), 1.5),
    }


GPS = track(np.arange(200) / 5)
BARO = {"t": np.arange(400) / 10, "alt": 100 + np.arange(400) / 40}
SPEED, COURSE = np.hypot(GPS["vn"], GPS["ve"]), np.degrees(np.arctan2(GPS["ve"], GPS["vn"])) % 360
FIXES = np.column_stack(
    [np.rint(GPS["lat"] * 1e7), np.rint(GPS["lon"] * 1e7), GPS["alt"], GPS["ve"], GPS["vn"], -GPS["vd"], GPS["eph"]]
)


def write(path, columns, separator=",", point="."):
    rows = [columns, *zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)]
    path.write_text("".join(separator.join(map(str, row)).replace(".", point) + "\n" for row in rows), "utf-8")


def still_imu(count, rate=50):
    return {"t": np.arange(count) / rate} | {
        name: np.full(count, 9.81 * (name == "az")) for name in ("gx", "gy", "gz", "ax", "ay", "az")
    }


@pytest.fixture
def folder(tmp_path):
    (log := tmp_path / "log").mkdir()
    for name, columns in {"imu": still_imu(2000), "gps": GPS, "baro": BARO}.items():
        write(log / f"{name}.csv", columns)
    return log


def changed(columns, without="", **renamed):
    """`renamed` gives a column a new heading, or a new heading and new values."""
    result = {}
    for name, values in columns.items():
        change = renamed.get(name, name)
        if name not in without.split():
            result.update([change if isinstance(change, tuple) else (change, values)])
    return result


def rows_of(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


def aids(folder, **options):
    samples = [block.samples for block in read_log(folder, **options)]
    return np.concatenate([one.gps for one in samples]), np.concatenate([one.barometer for one in samples])


def replay(folder, *options):
    out = folder.parent / "out.csv"
    result = CliRunner().invoke(main, ["replay", str(folder), "--out", str(out), *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout, np.genfromtxt(out, delimiter=",", names=True)


def test_each_reading_goes_to_its_own_row_once_and_keeps_its_centimetres(folder):
    fixes, altitudes = aids(folder)
    assert fixes[0, :2].tolist() == [-353632621, 1491652374]
    np.testing.assert_array_equal(fixes[::10], FIXES)
    np.testing.assert_array_equal(altitudes[::5], BARO["alt"])
    assert (np.isfinite(fixes[:, 0]).sum(), np.isfinite(altitudes).sum()) == (200, 400)


COUNTS = {"lat": ("lat", FIXES[:, 0].astype(int)), "lon": ("lon", FIXES[:, 1].astype(int))}
FORMS = {
    "words": changed(
        GPS, t="Time (s)", fix="Fix Type", lat="Latitude (°)", lon="Longitude [deg]", alt="Altitude MSL (m)",
        vn="Velocity North (m/s)", ve="east_velocity", vd="velD", eph="Horizontal Accuracy (m)",
    ),
    "prefixed": {f"GPS_{name}" if name != "t" else name: values for name, values in GPS.items()},
    "counts": changed(GPS, **COUNTS),
    "stated counts": changed(GPS, lat=("lat (degE7)", FIXES[:, 0]), lon=("lon_1e-7deg", FIXES[:, 1])),
    "radians": changed(GPS, lat=("lat_rad", np.radians(GPS["lat"])), lon=("lon_rad", np.radians(GPS["lon"]))),
    "other units": changed(
        GPS, t=("t_ms", np.arange(200) * 200), alt=("alt (ft)", GPS["alt"] / 0.3048), eph=("hAcc_mm", GPS["eph"] * 1e3),
        vn=("vn (cm/s)", GPS["vn"] * 100), ve=("ve (km/h)", GPS["ve"] * 3.6), vd=("vel_up", -GPS["vd"]),
    ),
    "px4": changed(GPS, fix="fix_type", lat="latitude_deg", lon="longitude_deg", alt="altitude_msl_m", vn="vel_n_m_s",
                   ve="vel_e_m_s", vd="vel_d_m_s")
    | dict.fromkeys(["altitude_ellipsoid_m", "vel_m_s", "cog_rad", "heading", "vel_ned_valid", "hdop"], SPEED),
    "ardupilot": changed(GPS, fix="Status", lon="Lng", vn=("Spd", SPEED), ve=("GCrs", COURSE), vd="VZ"),
    "axes": changed(GPS, vn="vx", ve="vy", vd="vz"),
    "knots": changed(GPS, vn=("Speed (knots)", SPEED * 3600 / 1852), ve=("Heading", COURSE)) | {"speed_acc": SPEED},
    "course in radians": changed(GPS, vn=("ground_speed", SPEED), ve=("cog_rad", np.radians(COURSE))),
    "no fix column": changed(GPS, "fix"),
    "fix in words": changed(GPS, fix=("fix", ["3D", "3D Fix", "RTK fixed", "true"] * 50)),
    "reversed": rows_of(GPS, slice(None, None, -1)),
    "shuffled": rows_of(GPS, np.random.default_rng(0).permutation(200)),
    "doubled": rows_of(GPS, np.arange(400) // 2),
    "held between fixes": rows_of(GPS, np.arange(2000) // 10) | {"t": np.arange(2000) / 50},
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_another_form_of_the_gps_file_gives_the_same_fixes(folder, form):
    write(folder / "gps.csv", FORMS[form])
    fixes, _ = aids(folder, frame="frd")
    np.testing.assert_allclose(fixes[::10], FIXES, rtol=0, atol=1e-9)
    assert np.isfinite(fixes[:, 0]).sum() == 200


def test_copies_of_a_fix_at_rest_count_once_a_second(folder):
    write(folder / "gps.csv", changed(rows_of(GPS, np.zeros(2000, int)), "vn ve", t=("t", np.arange(2000) / 50)))
    assert np.isfinite(aids(folder)[0][:, 0]).sum() == 40


def test_velocities_by_axis_follow_the_frame(folder):
    write(folder / "gps.csv", changed(GPS, ve="vx", vn="vy", vd=("vz", -GPS["vd"])), ";", ",")
    np.testing.assert_array_equal(aids(folder, frame="flu")[0][::10], FIXES)


@pytest.mark.parametrize(("without", "unknown"), [("vd", [5]), ("eph", [6]), ("vn ve vd eph fix", [3, 4, 5, 6])])
def test_what_the_receiver_does_not_give_is_nan(folder, without, unknown):
    write(folder / "gps.csv", changed(GPS, without))
    expected = FIXES.copy()
    expected[:, unknown] = math.nan
    np.testing.assert_array_equal(aids(folder)[0][::10], expected)


def test_rows_without_a_3d_fix_or_with_a_wild_time_are_left_out(folder):
    gps = {name: values.astype(object) for name, values in GPS.items()}
    gps["fix"][:3], gps["lat"][3], gps["lon"][3], gps["lat"][4], gps["alt"][5] = [0, 2, "No fix"], 0, 0, "", "nan"
    gps["t"][[50, 60, 70]] = 1e9, -1e9, ""
    write(folder / "gps.csv", gps)
    expected = FIXES.copy()
    expected[[0, 1, 2, 3, 4, 5, 50, 60, 70]] = math.nan
    np.testing.assert_array_equal(aids(folder)[0][::10], expected)
    np.testing.assert_array_equal(read_log(folder).first_fix, FIXES[6])


@pytest.mark.parametrize(
    ("heading", "sea_level", "at_1000_m"), [("pressure", 101325, 89874.6), ("Press (hPa)", 1013.25, 898.746)]
)
def test_a_pressure_becomes_its_altitude_in_the_standard_atmosphere(folder, heading, sea_level, at_1000_m):
    write(folder / "baro.csv", {"t": [0, 1], heading: [sea_level, at_1000_m], "temperature": [15, 8.5]})
    assert aids(folder)[1][[0, 50]] == pytest.approx([0, 1000], abs=0.01)


def test_a_title_that_names_both_of_the_barometers_columns_is_not_its_header(folder):
    (folder / "baro.csv").write_text("Altitude against time\nt;alt\ns;ft\n0;1000\n")
    assert aids(folder)[1][0] == pytest.approx(304.8)


def as_nmea(degrees):
    return np.trunc(degrees) * 100 + (degrees - np.trunc(degrees)) * 60


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("gps", changed(GPS, "lon"), "line 1: the header has no column for lon"),
        ("gps", changed(GPS, "alt"), "line 1: the header has no column for alt"),
        ("gps", changed(GPS, "ve"), "has 'vn' but no ve"),
        ("gps", changed(GPS, alt="alt (cubits)"), "unknown unit 'cubits'"),
        ("gps", changed(GPS, lat=("lat", as_nmea(GPS["lat"]))), "line 2: latitude -3521.7.* not degrees and minutes"),
        ("gps", changed(GPS, lat=("lat", GPS["lon"]), lon=("lon", GPS["lat"])), "line 2: .* not on the Earth"),
        ("gps", changed(GPS, lat=COUNTS["lat"]), "line 2: .* not on the Earth"),
        ("gps", changed(GPS, lat=("lat", ["35.36 S"] * 200)), "line 2: '35.36 S' in column 'lat' is not a number"),
        ("gps", changed(GPS, alt=("alt", GPS["alt"] * 1e3)), r"line 2: the altitude is .* 'alt \(mm\)'"),
        ("gps", changed(GPS, vn=("vn", GPS["vn"] * 100), ve=("ve", GPS["ve"] * 100)), r"'vn \(cm/s\)'"),
        ("gps", changed(GPS, vn=("speed", SPEED * 3.6), ve=("course", COURSE)), r"'speed \(km/h\)'"),
        ("gps", changed(GPS, vn=("speed", SPEED), ve=("course", np.radians(COURSE))), r"'course \(rad\)'"),
        ("gps", changed(GPS, vn=("speed", SPEED), ve=("course", COURSE * 100)), r"'course \(cdeg\)'"),
        ("gps", changed(GPS, t=("t", GPS["t"] * 1e3)), "readings are 200 s apart"),
        ("gps", changed(GPS, t=("t", GPS["t"] + 1.7e9)), "same clock"),
        ("baro", changed(BARO, alt="temperature"), "line 1: the header has no column for alt"),
        ("baro", changed(BARO, alt=("pressure", BARO["alt"] + 900)), r"'pressure \(hPa\)'"),
        ("baro", changed(BARO, alt=("pressure (psi)", BARO["alt"])), "unknown unit 'psi'"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(folder, name, columns, message):
    write(folder / f"{name}.csv", columns)
    with pytest.raises(LogError, match=f"{name}.csv.*{message}"):
        aids(folder)


def test_a_fault_past_the_seconds_asked_for_does_not_matter(folder):
    with (folder / "gps.csv").open("a") as file:
        file.write("40,3,oops,149,584,0,0,0,1\n")
    assert len(aids(folder, seconds=10)[0]) == 501
    with pytest.raises(LogError, match="line 202: 'oops'"):
        aids(folder)


def test_a_long_file_is_sorted_within_a_window_in_constant_memory(folder):
    peaks = []
    for count in (12_400, 24_800):
        imu = still_imu(count)
        order = np.arange(count).reshape(-1, 100)[:, ::-1].ravel()
        order[-1] = 1  # far too late
        write(folder / "imu.csv", imu)
        write(folder / "baro.csv", {"t": imu["t"][order], "alt": order / 100})
        log, seen = read_log(folder), 0
        tracemalloc.start()
        for block in log:
            altitudes = block.samples.barometer
            assert (altitudes == (seen + np.arange(len(altitudes))) / 100).sum() == np.isfinite(altitudes).sum()
            assert np.isnan(altitudes).sum() <= 1
            seen += len(altitudes)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert log.notes == [f"{folder / 'baro.csv'}: left out 1 of its rows, far out of order"]
    assert peaks[1] < 1.3 * peaks[0]
    write(folder / "baro.csv", {"t": imu["t"][::-1], "alt": order / 100})
    with pytest.raises(LogError, match=r"baro.csv, line \d+: time runs backwards over many rows"):
        aids(folder)


@pytest.mark.parametrize("gps", [changed(GPS, fix=("fix", [2] * 200)), rows_of(GPS, slice(0))])
def test_with_no_3d_fix_only_the_attitude_is_written_and_the_summary_says_so(folder, gps):
    write(folder / "gps.csv", gps)
    summary, out = replay(folder)
    assert "gps.csv has no 3D fix" in summary
    assert "x" not in out.dtype.names


def test_a_place_among_the_imus_columns_is_not_passed_over_in_silence(folder):
    write(folder / "imu.csv", still_imu(200) | {"GPS Latitude": GPS["lat"], "GPS Longitude": GPS["lon"]})
    assert "give a folder with a gps.csv" in replay(folder / "imu.csv")[0]
    write(folder / "imu.csv", still_imu(200) | {"latency": GPS["t"]})
    assert "gps.csv" not in replay(folder / "imu.csv")[0]


def test_the_users_estimator_is_given_no_gps(folder, pytestconfig):
    (folder / "gps.csv").write_text("not read")
    _, out = replay(folder, "--estimator", f"{pytestconfig.rootpath}/examples/complementary.py:Complementary")
    assert out.dtype.names[:5] == ("t", "qw", "qx", "qy", "qz")
    assert "x" not in out.dtype.names
    assert not isinstance(next(read_log(folder, with_gps=False)).samples, AidedSamples)


@pytest.mark.parametrize(("frame", "place", "heading"), [("flu", (30, 40, 5), 90 - 12), ("frd", (40, 30, -5), 12)])
def test_positions_count_from_the_first_fix_even_if_it_is_older_than_the_imu(folder, frame, place, heading):
    """The craft was carried 30 m east, 40 m north and 5 m up, and stands facing magnetic north."""
    sign = 1 if frame == "flu" else -1
    imu = still_imu(1000)
    write(folder / "imu.csv", changed(imu, az=("az", imu["az"] * sign)))
    write(folder / "mag.csv", {"t": GPS["t"], "mx": 22 + SPEED * 0, "my": 0 * SPEED, "mz": -42 * sign + SPEED * 0})
    (folder / "baro.csv").unlink()
    gps = {name: np.zeros(200) for name in ("vn", "ve", "vd")} | {"t": GPS["t"] - 10}
    moved = gps["t"] > -5
    gps["lat"] = START[0] + moved * 40 / METRES_PER_DEGREE
    gps["lon"] = START[1] + moved * 30 / METRES_PER_DEGREE / math.cos(math.radians(START[0]))
    write(folder / "gps.csv", gps | {"alt": START[2] + moved * 5})
    summary, out = replay(folder, "--frame", frame, "--declination", "12")
    assert out.dtype.names[:11] == ("t", "qw", "qx", "qy", "qz", "x", "y", "z", "vx", "vy", "vz")
    assert [out[-1][axis] for axis in "xyz"] == pytest.approx(place, abs=0.03)
    assert math.degrees(2 * math.atan(out[-1]["qz"] / out[-1]["qw"])) == pytest.approx(heading, abs=0.2)
    assert "100 GPS fixes, without barometer, with magnetometer" in summary
