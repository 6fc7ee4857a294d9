"""Logs from other loggers: clocks that wrap, blackboxes, phones, and the notices on a whole log."""

import math
from decimal import Decimal

import numpy as np
import pytest

from command_line import midge
from midge_host.formats.recordings import LogError, is_part_of_log, read_log

G = 9.80665


def write(path, header, *columns):
    rows = zip(*np.broadcast_arrays(*columns), strict=True)
    path.write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def level(path, times, name="t", up=9.81):
    return write(path, f"{name},gx,gy,gz,ax,ay,az", times, 0, 0, 0.5, 0, 0, up)


def read(path, **options):
    log = read_log(path, **options)
    blocks = list(log)
    found = {name: np.concatenate([vars(block.samples)[name] for block in blocks]) for name in vars(blocks[0].samples)}
    return found | {"t": [time for block in blocks for time in block.times], "notes": " ".join(log.notes)}


@pytest.mark.parametrize(
    ("name", "step", "bits", "bottom"),
    [
        ("micros", 10_000, 32, 0),
        ("micros", 10_000, 32, -(2**31)),
        ("millis", 10, 32, 0),
        ("millis", 10, 16, 0),
        ("ticks_us", 10_000, 30, 0),
        ("ticks_ms", 10, 29, 0),
        ("t_us", 10_000, 16, 0),  # every seventh row
    ],
)
def test_a_counter_that_wraps_is_unwrapped(tmp_path, name, step, bits, bottom):
    counts = (2**bits + step * np.arange(-4096, 100) + 3) % 2**bits + bottom  # it wraps between two chunks
    found = read(level(tmp_path / "log.csv", counts, name))
    assert found["dt"][1:] == pytest.approx(0.01, abs=1e-9)
    assert found["t"][-1] - found["t"][0] == Decimal("41.95")
    assert found["notes"].count("the clock was unwrapped") == 1


def test_seconds_that_were_made_from_micros_wrap_too_and_so_does_another_sensors_file(tmp_path):
    times = (2**32 + 10_000 * np.arange(-50, 50)) % 2**32 / 1e6
    level(tmp_path / "imu.csv", times)
    order = [*range(49), 50, 49, *range(51, 100)]
    write(tmp_path / "mag.csv", "t,mx,my,mz", times[order], np.array(order) / 10, 20, -40)
    found = read(tmp_path)
    assert found["dt"][1:] == pytest.approx(0.01)
    assert found["magnetometer"][:, 0] == pytest.approx(np.arange(100) / 10)


@pytest.mark.parametrize("last", [10**6, 2**30 - 10**7, 2**32 + 10**6])
def test_a_restart_is_not_taken_for_a_wrap(tmp_path, last):
    with pytest.raises(LogError, match="line 52: time runs backwards"):
        read(level(tmp_path / "log.csv", np.r_[last - 10_000 * np.arange(50)[::-1], 5000, 15_000], "micros"))


@pytest.mark.parametrize(
    ("name", "step", "last", "first"), [("millis", 20, 65_380, 100), ("micros", 20_000, 16_720_000, 20_000)]
)
def test_a_restart_near_the_top_of_a_short_counter_is_not_taken_for_a_wrap(tmp_path, name, step, last, first):
    with pytest.raises(LogError, match="line 52: time runs backwards"):
        read(level(tmp_path / "log.csv", np.r_[last - step * np.arange(50)[::-1], first, first + step], name))


def blackbox(path, titles, time, rate, force, up):
    names = [f"{name}[{axis}]{unit}" for name, unit in (("gyroADC", rate), ("accSmooth", force)) for axis in range(3)]
    header = ", ".join(["loopIteration", time, "axisP[0]", *names, "magADC[0]", "magADC[1]", "magADC[2]", "flags"])
    count = np.arange(100)
    return write(path, titles + header, count, 9_000_000 + 1000 * count, 7, 0, 0, 30, 0, 0, up, 900, 5, 700, "A|B")


@pytest.mark.parametrize(
    "form",
    [
        ("", "time (us)", " (deg/s)", " (g)", 1),
        ("", "time (us)", " (deg/s)", " (m/s/s)", G),
        ('"Product","Blackbox"\n"gyroScale",1.7453292519943295e-8\n"acc_1G",512\n', "time", "", "", 512),
    ],
    ids=["decoded", "metric", "explorer"],
)
def test_a_blackbox_is_read_by_its_own_names(tmp_path, form):
    found = read(blackbox(tmp_path / "log.csv", *form))
    assert [*found["gyroscope"][9], *found["accelerometer"][9]] == pytest.approx([0, 0, math.pi / 6, 0, 0, G])
    assert found["dt"][1:] == pytest.approx(0.001)
    assert not found["has_magnetometer"].any()


@pytest.mark.parametrize(
    ("force", "up", "named"), [("", 2048, r"'gyroADC\[0\]' and 'accSmooth\[0\]',"), (" (g)", 1, r"'gyroADC\[0\]',")]
)
def test_a_blackboxs_missing_unit_is_named(tmp_path, force, up, named):
    with pytest.raises(LogError, match=f"line 1: no unit is given for {named}.*--unit-rotation"):
        read(blackbox(tmp_path / "log.csv", "", "time (us)", "", force, up))


TURNS, FORCES = 0.007 + np.arange(5000) / 100.5, 0.002 + np.arange(9000) / 180  # s; more than one chunk each


def gravity(times):
    """Rolling at 0.1 rad/s."""
    return np.array([0 * times, G * np.sin(0.1 * times), G * np.cos(0.1 * times)])


def phyphox(folder, names=("", "", "")):
    sensors = {
        "Gyroscope": ("rad/s", TURNS, 0.1, 0, 0),
        "Accelerometer": ("m/s^2", FORCES, *gravity(FORCES)),
        "Magnetometer": ("µT", TURNS[::5], 1, 20, -40),
    }
    for name, (file, (unit, *columns)) in zip(names, sensors.items(), strict=True):
        write(folder / f"{file}.csv", '"Time (s)",' + ",".join(f'"{name}{x} ({unit})"' for x in "XYZ"), *columns)
    write(folder / "Linear Acceleration.csv", "Time (s),X (m/s^2),Y (m/s^2),Z (m/s^2)", FORCES, 0, 0, 0)


def sensor_logger(folder, platform, standardised="false"):
    def sensor(name, times, x, y, z):
        write(
            folder / f"{name}.csv",
            "time,seconds_elapsed,z,y,x",
            (times * 1e9).astype(int) + 17 * 10**17,
            times,
            z,
            y,
            x,
        )

    sign = -1 if (platform, standardised) == ("ios", "false") else 1
    sensor("Gyroscope", TURNS, 0.1, 0, 0)
    sensor("Accelerometer", FORCES, 0, 0, 0.3 * sign)
    sensor("Gravity", FORCES, *(gravity(FORCES) - [[0], [0], [0.3]]) * sign)
    if platform == "android":
        sensor("TotalAcceleration", FORCES, *gravity(FORCES))
    sensor("Magnetometer", TURNS[::5], 1, 20, -40)
    write(folder / "Metadata.csv", "version,platform,standardisation", [3], platform, standardised)
    (folder / "Location.csv").touch()


@pytest.mark.parametrize(
    "save",
    [
        phyphox,
        lambda folder: phyphox(folder, ("Gyroscope ", "Acceleration ", "Magnetic field ")),
        lambda folder: sensor_logger(folder, "android"),
        lambda folder: sensor_logger(folder, "ios"),
        lambda folder: sensor_logger(folder, "ios", "true"),
    ],
    ids=["phyphox-ios", "phyphox-android", "logger-android", "logger-ios", "logger-ios-standardised"],
)
def test_a_phones_sensors_are_brought_to_the_gyroscopes_times(tmp_path, save):
    save(tmp_path)
    found = read(tmp_path)
    assert np.array(found["t"], float) == pytest.approx(TURNS)
    np.testing.assert_allclose(found["gyroscope"], [[0.1, 0, 0]] * len(TURNS))
    np.testing.assert_allclose(found["accelerometer"], gravity(TURNS).T, atol=1e-5)
    assert found["magnetometer"][::5].tolist() == [[1, 20, -40]] * 1000
    assert found["notes"] == ""
    assert is_part_of_log(tmp_path / "Gyroscope.csv", tmp_path)
    assert not is_part_of_log(tmp_path / "attitude.csv", tmp_path)


@pytest.mark.parametrize("app", ["phyphox", "sensor logger"])
def test_a_phones_location_and_pressure_are_read(tmp_path, app):
    phyphox(tmp_path)
    times, speeds = np.arange(1.0, 40.0), np.r_[-1, [0.2] * 38]
    if app == "phyphox":
        header = "Time (s),Latitude (°),Longitude (°),Height (m),Velocity (m/s),Direction (°),Horizontal Accuracy (m)"
        write(tmp_path / "Location.csv", header + ",Vertical Accuracy (°)", times, 47, 8, 400, speeds, 90, 4, 9)
        write(tmp_path / "Barometer.csv", "Time (s),X (hPa)", times, 898.746)
    else:
        header = "time,seconds_elapsed,bearingAccuracy,speedAccuracy,horizontalAccuracy,speed,bearing,altitude,"
        header += "altitudeAboveMeanSeaLevel,longitude,latitude"
        write(tmp_path / "Location.csv", header, 17 * 10**17, times, -1, -1, 4, speeds, 90, 400, 350, 8, 47)
        write(tmp_path / "Barometer.csv", "time,seconds_elapsed,relativeAltitude,pressure", 1, times, 0, 898.746)
    found = read(tmp_path)
    first, second = found["gps"][np.isfinite(found["gps"][:, 0])][:2]
    assert second == pytest.approx([47e7, 8e7, 400, 0.2, 0, math.nan, 4], nan_ok=True, abs=1e-9)
    assert np.isnan(first[3:5]).all()
    assert np.nanmax(found["barometer"]) == pytest.approx(1000, abs=0.5)


def test_a_phone_held_at_30_degrees_replays_so(tmp_path):
    write(tmp_path / "Gyroscope.csv", "Time (s),X (rad/s),Y (rad/s),Z (rad/s)", TURNS[:200], 0, 0, 0)
    write(tmp_path / "Accelerometer.csv", "Time (s),X (g),Y (g),Z (g)", FORCES[:400], 0, 0.5, math.sqrt(0.75))
    assert midge("replay", tmp_path, "--out", tmp_path / "out.csv", "--on", "cpython").exit_code == 0
    w, x = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[-1, 1:3]
    assert math.degrees(2 * math.atan(x / w)) == pytest.approx(30, abs=0.01)
    assert midge("report", tmp_path, "--out", tmp_path / "report.html").exit_code == 0


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("t,x,y,z", (FORCES + 1000, 0, 0, G), "give both files the same clock"),
        ("t,x,y,z", (FORCES[:200], 0, 0, 1), r"Accelerometer.csv, line 2: .*'x \(g\)'"),
        ("time,seconds_elapsed,z,y,x", (1, FORCES, 0.01, 0, 0), "which include gravity"),
        (None, (), "has no Accelerometer.csv"),
    ],
)
def test_a_phones_folder_that_cannot_be_joined_says_why(tmp_path, header, columns, message):
    write(tmp_path / "Gyroscope.csv", "t,x,y,z", TURNS, 0, 0, 0)
    if header:
        write(tmp_path / "Accelerometer.csv", header, *columns)
    with pytest.raises(LogError, match=message):
        read(tmp_path)
    with pytest.raises(LogError, match="give the folder"):
        read(tmp_path / "Gyroscope.csv")


def test_rows_in_a_gap_of_the_accelerometer_are_skipped(tmp_path):
    write(tmp_path / "gyro.csv", "t,x,y,z", np.arange(400) / 100 + 0.005, 0, 0, 0)
    write(tmp_path / "accel.csv", "t,x,y,z", np.r_[0:101, 300:401] / 100, 0, 0, G)
    assert len(read(tmp_path)["dt"]) == 400 - 150  # those over a quarter of a second from a reading


@pytest.mark.parametrize(("rate", "notice"), [(10, "at 10 Hz, which is too slow"), (25, "at 25 Hz"), (50, "")])
def test_a_slow_imu_is_noticed(tmp_path, rate, notice):
    notes = read(level(tmp_path / "log.csv", np.arange(100) / rate + 60 * (np.arange(100) > 50)))["notes"]
    assert (notice in notes, bool(notes)) == (True, bool(notice))


@pytest.mark.parametrize(("rate", "within", "notice"), [(5, 0, "at 5 Hz"), (10, 0.001, "at 10.1 Hz")])
def test_a_slow_imu_is_noticed_though_its_rows_come_in_pairs(tmp_path, rate, within, notice):
    rows = np.arange(200)
    assert notice in read(level(tmp_path / "log.csv", rows // 2 / rate + rows % 2 * within))["notes"]


@pytest.mark.parametrize(("name", "rate"), [("Accelerometer", 2), ("Accelerometer", 20), ("Gravity", 10)])
def test_a_phones_slow_sensor_is_named_beside_a_fast_gyroscope(tmp_path, name, rate):
    sensor_logger(tmp_path, "ios", "true")
    times = np.arange(50 * rate) / rate
    z, y, x = gravity(times)[::-1]
    write(tmp_path / f"{name}.csv", "t (s),z,y,x", times, z, y, x)
    notes = read(tmp_path)["notes"]
    assert (f"{name}.csv was logged at {rate} Hz" in notes, notes.count("too slow")) == (True, 1)


def test_an_imu_so_slow_that_its_time_may_be_in_ms_is_told_both(tmp_path):
    with pytest.raises(LogError, match=r"looks like ms.*too slow to trust"):
        read(level(tmp_path / "log.csv", np.arange(100) / 2))


@pytest.mark.parametrize(
    ("up", "frame", "notice"),
    [
        (-9.81, "flu", "upside down throughout. If it was not, the log's z axis points down: give --frame frd"),
        (9.81, "frd", "leave out --frame frd"),
        (-9.81, "frd", ""),
        (np.r_[[9.81] * 40, [-9.81] * 60], "flu", ""),
    ],
)
def test_a_log_that_is_upside_down_throughout_is_noticed(tmp_path, up, frame, notice):
    notes = read(level(tmp_path / "log.csv", np.arange(100) / 100, up=up), frame=frame)["notes"]
    assert (notice in notes, bool(notes)) == (True, bool(notice))


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("flight.TLOG", b"anything", r"\.tlog .* not read; .*\.bin"),
        ("renamed.bin", (17 * 10**14).to_bytes(8, "big") + b"\xfd\x09\0\0", r"\.tlog"),
        ("00000042.log", b"FMT, 128, 89, FMT, BBnNZ, Type,Length\n", r"give the \.bin"),
        ("LOG00001.TXT", b"H Product:Blackbox flight data recorder\n", "blackbox_decode"),
        ("phone.zip", b"PK\x03\x04", "unzip it"),
        ("phone.xlsx", b"PK\x03\x04", "as CSV"),
    ],
)
def test_a_kind_of_file_that_is_not_read_is_named_with_the_one_that_is(tmp_path, name, start, message):
    (tmp_path / name).write_bytes(start)
    with pytest.raises(LogError, match=message):
        read(tmp_path / name)
