"""PX4 and ArduPilot logs of each generation, written here byte by byte, and real ones whole, cut and damaged."""

import math
import struct

import numpy as np
import pytest
from click.testing import CliRunner
from pyulog import ULog

from midge_host.cli import main
from midge_host.formats.recordings import LogError, read_log
from shared_data import DATA, needs_data

REAL_BIN, REAL_ULOG = DATA / "flights" / "ardupilot_quad.bin", DATA / "ulog" / "sample.ulg"
TIMES = range(5_000_000, 9_000_000, 20_000)  # µs; the slower sensors read at every tenth
GYRO, ACCEL, FIELD = (0.25, 0.5, -0.75), (0.5, 1.0, -9.75), (20.0, 5.0, 45.0)  # forward, right, down
LATITUDE, LONGITUDE = 473977419, 85455938  # 1e-7°
NORTH, EAST, DOWN = 4.0, -3.0, 0.5
COURSE = math.degrees(math.atan2(EAST, NORTH)) % 360


def ulog(topics):
    """Each topic is a name, an instance, its fields, the period in µs, and a function of time for its values."""
    codes = {"float": "f", "double": "d", "int32_t": "i", "uint32_t": "I", "uint8_t": "B", "bool": "?"}

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    data, layouts = b"ULog\x01\x12\x35\x01" + bytes(8), []
    for name, fields in {name: fields for name, _, fields, *_ in topics}.items():
        data += message(b"F", f"{name}:uint64_t timestamp;{fields};".encode())
    for number, (name, instance, fields, *_) in enumerate(topics):
        data += message(b"A", struct.pack("<BH", instance, number) + name.encode())
        kinds = [field.split()[0] for field in fields.split(";")]
        layouts.append("<HQ" + "".join(codes[kind.removesuffix("[3]")] * (3 if "[" in kind else 1) for kind in kinds))
    for time in TIMES:
        for number, (*_, period, values) in enumerate(topics):
            if time % period == 0 and (row := values(time)):
                data += message(b"D", struct.pack(layouts[number], number, time, *row))
    return data


def dataflash(messages):
    """Each message is a name, its format, its columns, the period in µs, and a function of time for its values."""
    codes = str.maketrans("LeCc", "iiHh")
    data = b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", 128, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns")
    numbers = {}
    for name, layout, columns, *_ in messages:
        if name not in numbers:
            numbers[name], size = len(numbers), 3 + struct.calcsize("<" + layout.translate(codes))
            texts = (text.encode() for text in (name, layout, columns))
            data += b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", numbers[name], size, *texts)
    for time in TIMES:
        for name, layout, _, period, values in messages:
            if time % period == 0:
                data += b"\xa3\x95" + struct.pack("<B" + layout.translate(codes), numbers[name], *values(time))
    return data


def latitude(time):
    return LATITUDE + (time - TIMES[0]) // 200_000


FAST, SLOW, GAUSS = 20_000, 200_000, [part / 100 for part in FIELD]
IMU = "float[3] gyro_rad;float[3] accelerometer_m_s2"
VELOCITY = "float vel_n_m_s;float vel_e_m_s;float vel_d_m_s;float eph;uint8_t fix_type;bool vel_ned_valid"
OLD_FIX = f"int32_t lat;int32_t lon;int32_t alt;{VELOCITY}"
NEW_FIX = f"double latitude_deg;double longitude_deg;double altitude_msl_m;{VELOCITY}"
NEWEST_FIX = (
    "double latitude;double longitude;double altitude_msl;float vel_north;float vel_east;float vel_down;float eph;"
    "uint8_t fix_type;bool vel_ned_valid"
)
PX4_IMU = ("sensor_combined", 0, IMU, FAST, lambda t: GYRO + ACCEL)
PX4_MAGNETOMETER = ("vehicle_magnetometer", 0, "float[3] magnetometer_ga", SLOW, lambda t: GAUSS)
PX4_BAROMETER = ("vehicle_air_data", 0, "float baro_alt_meter", SLOW, lambda t: [1000.0])


def px4_fix(time, kind=3):
    return latitude(time) / 1e7, LONGITUDE / 1e7, 488.25, NORTH, EAST, DOWN, 0.75, kind, True


def ardupilot_fix(time):
    return latitude(time), LONGITUDE, 48825


NEW_IMU = ("IMU", "QBffffff", "TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ", FAST)
NEW_GPS = ("GPS", "QBBLLefff", "TimeUS,I,Status,Lat,Lng,Alt,Spd,GCrs,VZ", SLOW)
NEW_GPA = ("GPA", "QBCB", "TimeUS,I,HAcc,VV", SLOW)
NEW_MAG = ("MAG", "QBhhhB", "TimeUS,I,MagX,MagY,MagZ,Health", SLOW)
LOGS = {
    "early.ulg": ulog([
        ("sensor_combined", 0,
         f"{IMU};int32_t magnetometer_timestamp_relative;float[3] magnetometer_ga;int32_t baro_timestamp_relative;"
         "float baro_alt_meter", FAST, lambda t: [*GYRO, *ACCEL, -(t % SLOW), *GAUSS, -(t % SLOW), 1000.0]),
        ("vehicle_gps_position", 0, OLD_FIX, SLOW, lambda t: [latitude(t), LONGITUDE, 488250, *px4_fix(t)[3:]]),
        ("vehicle_global_position", 0, "double lat;double lon", FAST, lambda t: [1.0, 2.0]),
    ]),
    "two receivers.ulg": ulog([
        PX4_IMU,
        ("vehicle_magnetometer", 1, "float[3] magnetometer_ga", SLOW, lambda t: [0.1, 0.2, 0.3]),
        PX4_MAGNETOMETER,
        PX4_BAROMETER,
        ("sensor_gps", 0, NEW_FIX, SLOW, lambda t: px4_fix(t + 10**7, 3 if t < 5_500_000 else 1)),
        ("sensor_gps", 1, NEW_FIX, SLOW, px4_fix),
    ]),
    "newest, misnamed.log": ulog([
        ("vehicle_imu", 0, "float[3] delta_angle;float[3] delta_velocity;uint32_t delta_angle_dt;"
         "uint32_t delta_velocity_dt", FAST, lambda t: [*(part / 50 for part in GYRO + ACCEL), FAST, FAST]),
        PX4_MAGNETOMETER,
        ("sensor_baro", 0, "float pressure", SLOW, lambda t: [89874.6]),
        ("sensor_gnss", 0, NEWEST_FIX, SLOW, px4_fix),
    ]),
    "early.bin": dataflash([
        ("IMU2", "Iffffff", "TimeMS,GyrX,GyrY,GyrZ,AccX,AccY,AccZ", FAST, lambda t: [t // 1000, *ACCEL, *GYRO]),
        ("IMU", "Iffffff", "TimeMS,GyrX,GyrY,GyrZ,AccX,AccY,AccZ", FAST, lambda t: [t // 1000, *GYRO, *ACCEL]),
        ("MAG", "Ihhh", "TimeMS,MagX,MagY,MagZ", SLOW, lambda t: [t // 1000, 0, 0, 0]),
        ("MAG2", "Ihhh", "TimeMS,MagX,MagY,MagZ", SLOW, lambda t: [t // 1000, 200, 50, 450]),
        ("BARO", "If", "TimeMS,Alt", SLOW, lambda t: [t // 1000, 1000.0]),
        ("GPS", "BILLeefffI", "Status,TimeMS,Lat,Lng,Alt,RelAlt,Spd,GCrs,VZ,T", SLOW,
         lambda t: [3, 400_000_000, *ardupilot_fix(t), 0, 5.0, COURSE, DOWN, t // 1000]),
        ("GPA", "IC", "TimeMS,HAcc", SLOW, lambda t: [t // 1000, 75]),
    ]),
    "00000042.BIN": dataflash([
        (*NEW_IMU, lambda t: [t, 1, *ACCEL, *GYRO]),
        (*NEW_IMU, lambda t: [t, 0, *GYRO, *ACCEL]),
        (*NEW_MAG, lambda t: [t, 0, 1, 2, 3, 0]),
        (*NEW_MAG, lambda t: [t, 1, 200, 50, 450, 1]),
        ("BARO", "QBfB", "TimeUS,I,Alt,H", SLOW, lambda t: [t, 0, 1000.0, 1]),
        (*NEW_GPS, lambda t: [t, 0, 1, 0, 0, 0, 0.0, 0.0, 0.0]),
        (*NEW_GPA, lambda t: [t, 0, 9999, 0]),
        (*NEW_GPS, lambda t: [t, 1, 4, *ardupilot_fix(t), 5.0, COURSE, DOWN]),
        (*NEW_GPA, lambda t: [t, 1, 75, 1]),
        ("POS", "QLL", "TimeUS,Lat,Lng", FAST, lambda t: [t, 1, 2]),
    ]),
}  # fmt: skip


def read_all(path, **options):
    log = read_log(path, **options)
    blocks = list(log)
    found = {name: np.concatenate([vars(block.samples)[name] for block in blocks]) for name in vars(blocks[0].samples)}
    return found | {"t": np.array([float(time) for block in blocks for time in block.times])}, " ".join(log.notes)


def saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


@pytest.mark.parametrize("frame", ["flu", "frd"])
@pytest.mark.parametrize("name", LOGS)
def test_each_layout_gives_its_working_sensors_in_our_axes_whatever_the_frame(tmp_path, name, frame):
    found, notes = read_all(saved(tmp_path, name, LOGS[name]), frame=frame)
    assert notes == ""
    np.testing.assert_array_equal(found["t"], np.array(TIMES) / 1e6)
    for sensor, (x, y, z) in {"gyroscope": GYRO, "accelerometer": ACCEL, "magnetometer": FIELD}.items():
        np.testing.assert_allclose(found[sensor][::10], [[x, -y, -z]] * 20, rtol=1e-6)
    np.testing.assert_allclose(found["barometer"][::10], 1000.0, atol=0.01)
    fixes = [[LATITUDE + row, LONGITUDE, 488.25, EAST, NORTH, -DOWN, 0.75] for row in range(20)]
    np.testing.assert_allclose(found["gps"][::10], fixes, rtol=0, atol=1e-5)
    for is_fresh in (found["has_magnetometer"], np.isfinite(found["barometer"]), np.isfinite(found["gps"][:, 0])):
        assert is_fresh.sum() == 20


def test_a_velocity_that_the_receiver_disowns_is_nan(tmp_path):
    px4 = ulog([PX4_IMU, ("sensor_gps", 0, NEW_FIX, SLOW, lambda t: [*px4_fix(t)[:-1], False])])
    assert np.isnan(read_all(saved(tmp_path, "a.ulg", px4))[0]["gps"][0]).tolist() == [0, 0, 0, 1, 1, 1, 0]
    ardupilot = dataflash([
        (*NEW_IMU, lambda t: [t, 0, *GYRO, *ACCEL]),
        (*NEW_GPS, lambda t: [t, 0, 3, *ardupilot_fix(t), 5.0, COURSE, 0.0]),
        (*NEW_GPA, lambda t: [t, 0, 0, 0]),
    ])  # fmt: skip
    assert np.isnan(read_all(saved(tmp_path, "a.bin", ardupilot))[0]["gps"][0]).tolist() == [0, 0, 0, 0, 0, 1, 1]


def test_a_damaged_time_loses_its_row_and_a_pause_in_logging_loses_none(tmp_path):
    wrong = {TIMES[0]: 2**60, TIMES[50]: 2**50, TIMES[51]: 2**51, TIMES[90]: 7, TIMES[120]: TIMES[110]}
    times = {time: wrong.get(time, time + 60_000_000 * (time >= TIMES[150])) for time in TIMES}
    found, notes = read_all(saved(tmp_path, "a.bin", dataflash([(*NEW_IMU, lambda t: [times[t], 0, *GYRO, *ACCEL])])))
    assert found["t"].tolist() == [times[time] / 1e6 for time in TIMES if time not in wrong]
    assert "no 3D fix" in notes


@pytest.mark.parametrize("name", ["early.ulg", "00000042.BIN"])
def test_a_file_cut_anywhere_gives_what_it_holds_or_one_message(tmp_path, name, capfd):
    data, counts, said = LOGS[name], [], []
    for size in [*range(0, 1200, 7), *range(len(data) // 2, len(data) // 2 + 60)]:
        try:
            found, notes = read_all(saved(tmp_path, name, data[:size]))
        except LogError as error:
            assert not counts, error
            continue
        counts.append(len(found["t"]))
        said.append("is cut short" in notes)
        assert "damaged" not in notes
    assert counts == sorted(counts)
    assert 90 < counts[-1] < 100
    assert np.mean(said) > 0.9  # a cut between two messages cannot be seen
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", LOGS)
def test_random_damage_gives_samples_or_a_message_and_no_chatter(tmp_path, name, capfd, recwarn):
    random, read = np.random.default_rng(1), 0
    for trial in range(60):
        data = np.frombuffer(LOGS[name], np.uint8).copy()
        places = random.integers(0, 900 if trial % 2 else len(data), 8)
        data[places] = random.choice([0, 0, 255, *random.integers(0, 256, 3)], 8)
        try:
            found, _ = read_all(saved(tmp_path, name, data.tobytes()))
        except LogError:
            continue
        assert (found["dt"] >= 0).all()
        read += 1
    assert read > 20
    assert (capfd.readouterr(), recwarn.list) == (("", ""), [])


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.ulg", b"", "the file is empty"),
        ("a.ulg", b"<html>Sign in to download this log</html>", "this is not a PX4 log"),
        ("a.bin", np.random.default_rng(0).bytes(5000), "this is not an ArduPilot log"),
        ("a.bin", b"\xa3\x95\x80" + bytes(86) + b"\xa3\x95\x00" * 99, "this is not an ArduPilot log"),
        ("a.bin", LOGS["early.bin"][:300], "cut short before its first IMU sample"),
        ("a.bin", dataflash([(*NEW_MAG, lambda t: [t, 0, 1, 2, 3, 1])]), "no IMU samples; .*LOG_BITMASK"),
        ("a.bin", dataflash([("ATT", "Qf", "TimeUS,Roll", SLOW, lambda t: [t, 0])])[:-3], "IMU logging was off"),
        ("a.ulg", ulog([("cpuload", 0, "float load", SLOW, lambda t: [0.5])])[:-3], "IMU logging was off"),
        ("a.ulg", ulog([PX4_BAROMETER]), "no IMU samples; log sensor_combined"),
        ("a.ulg", ulog([(*PX4_IMU[:3], 500_000, PX4_IMU[4])]), "IMU samples are 0.5 s apart"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_nothing_to_replay_is_refused_with_the_cause(tmp_path, name, data, message):
    with pytest.raises(LogError, match=f"{name}: .*{message}"):
        read_all(saved(tmp_path, name, data))


@needs_data
def test_a_real_bin_gives_the_samples_of_its_csv_folder():
    (ours, notes), (theirs, _) = (read_all(path, frame="frd") for path in (REAL_BIN, REAL_BIN.with_suffix("")))
    assert notes == ""
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-6, atol=1e-6, err_msg=name)
    np.testing.assert_array_equal(ours["gps"][:, :2], theirs["gps"][:, :2])


@needs_data
def test_a_real_ulog_replays_to_the_attitude_that_px4_found(tmp_path):
    out = tmp_path / "out.csv"
    assert CliRunner().invoke(main, ["replay", str(REAL_ULOG), "--frame", "frd", "--out", str(out)]).exit_code == 0
    ours, px4 = np.loadtxt(out, delimiter=",", skiprows=1), ULog(str(REAL_ULOG)).get_dataset("vehicle_attitude").data
    theirs = np.column_stack([px4[f"q[{i}]"] for i in range(4)])[500:]
    rows = np.searchsorted(ours[:, 0], px4["timestamp"][500:] / 1e6, "right") - 1
    assert len(ours) == 17070
    assert np.degrees(2 * np.arccos(np.minimum(np.abs((ours[rows, 1:5] * theirs).sum(axis=1)), 1))).mean() < 2.0


@needs_data
@pytest.mark.parametrize("real", [REAL_BIN, REAL_ULOG], ids=["bin", "ulg"])
def test_the_command_says_that_a_real_log_is_cut_or_damaged_and_nothing_else(tmp_path, real, capfd):
    data = real.read_bytes()[:600_001]
    damaged = data[:300_000] + np.random.default_rng(0).bytes(3000) + data[303_000:]
    for content, words in ((data, "is cut short"), (damaged, "is damaged in places")):
        command = ["replay", saved(tmp_path, real.name, content), "--out", tmp_path / "out.csv"]
        run = CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False)
        assert (run.exit_code, run.stderr, *capfd.readouterr()) == (0, "", "", "")
        assert words in run.stdout
        assert all(str(tmp_path) in line for line in run.stdout.splitlines())
        assert len((tmp_path / "out.csv").read_text().splitlines()) > 2000
