"""`midge logs`, and the ULog files that it and `midge fly` write. pyulog reads them, and scipy checks their frames."""

import io
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from pyulog import ULog
from pyulog.px4 import PX4ULog
from scipy.spatial.transform import Rotation

from command_line import midge
from midge import storage
from midge.autopilot import modes
from midge.events import CRITICAL, INFO
from midge.navigation import map_file
from midge.navigation.grid import FREE, WALL, Grid
from midge.safety.reasons import Reason
from midge_host.formats.maps.reader import read_map
from midge_host.formats.ulog.recorded import read_flight
from midge_host.formats.ulog.topics import to_ulog
from midge_tools.errors import MidgeError
from recorded_flights import START, Bench
from tools.device.unix_board import FAT, LITTLEFS, UnixBoard

TO_NED = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
TO_FRD = np.diag([1, -1, -1])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def recording(folder, calls):
    bench = Bench()
    stack = bench.stack
    stack.parameters["MAX_SPEED"] = 3.25
    stack.autopilot.guidance.number = modes.POSITION_HOLD
    for _ in range(17):
        stack.events.add(INFO, b"Armed")
    bench.fly(calls)
    stack.status.failsafe = Reason.KILL_SWITCH
    stack.events.add(CRITICAL, b"Failsafe: kill switch")
    return Path(bench.land(str(folder))).read_bytes()


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("raw"), 700)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("short"), 11)


@pytest.fixture(scope="module")
def saved_map():
    grid = Grid(4.0, 4.0, 0.25)
    grid.set_kind(3, 5, WALL)
    grid.set_kind(4, 5, FREE)
    return b"".join(map_file.lines(grid))


def as_ulog(data):
    return ULog(io.BytesIO(to_ulog(read_flight(data, "flight")[0])))


def columns(log, topic, *names, instance=0):
    """Seconds, and the fields side by side; an array's elements each take a column."""
    data = log.get_dataset(topic, instance).data
    keys = [key for name in names for key in data if key.partition("[")[0] == name]
    return data["timestamp"] / 1e6, np.column_stack([data[key] for key in keys]).astype(float)


def degrees_from(quaternions, rotations):
    expected = Rotation.from_matrix(TO_NED @ rotations.as_matrix() @ TO_FRD)
    return np.degrees((Rotation.from_quat(quaternions, scalar_first=True) * expected.inv()).magnitude())


@pytest.mark.parametrize(
    ("topic", "fields", "expected", "tolerance"),
    [
        ("vehicle_angular_velocity", "xyz", lambda t: [np.sin(9 * t), -0.2 * np.cos(7 * t), -5 * np.sin(t)], 0.17),
        ("vehicle_rates_setpoint", "roll pitch yaw", lambda t: [np.cos(5 * t), 2 * np.sin(3 * t), -0.3], 0.045),
        ("sensor_combined", "accelerometer_m_s2", lambda t: [3 * np.sin(t), 1.0, -9.81 - np.cos(t)], 0.21),
        ("sensor_combined", "gyro_rad", lambda t: [np.sin(9 * t), -0.2 * np.cos(7 * t), -5 * np.sin(t)], 0.17),
        ("vehicle_local_position", "x y z", lambda t: [-t, 3 * t, -2 - np.sin(t)], 0.006),
        ("vehicle_local_position", "vx vy vz dist_bottom xy_valid", lambda t: [-1, 3, -np.cos(t), 1.5, 1], 0.09),
        ("vehicle_local_position_setpoint", "x y z", lambda t: [-t - 0.1, 3 * t + 0.2, -2.0], 0.03),
        ("vehicle_local_position_setpoint", "vx vy vz", lambda t: [0.3, 0.5, 0.2], 0.011),
        ("vehicle_thrust_setpoint", "xyz", lambda t: [0, 0, -0.6], 0.005),
        ("actuator_motors", "control", lambda t: [0.3 + 0.05 * i + 0.1 * np.sin(t) for i in range(4)], 0.0021),
        ("manual_control_setpoint", "roll pitch yaw throttle", lambda t: [0.1, -0.3, 0.5, -0.5], 0.009),
        ("battery_status", "voltage_v", lambda t: [12.6 - 0.01 * t], 0.006),
        ("vehicle_air_data", "baro_alt_meter", lambda t: [412 + t], 0.051),
        ("distance_sensor", "current_distance orientation", lambda t: [0.6, 25], 0.011),
    ],
)
def test_a_boards_flight_has_px4s_names_units_and_frames(raw, topic, fields, expected, tolerance):
    t, values = columns(as_ulog(raw), topic, *fields.split())
    assert len(t) >= 50
    assert values == pytest.approx(
        np.column_stack(np.broadcast_arrays(t, *expected(t - START / 1000))[1:]), abs=tolerance
    )


def test_attitudes_turn_forward_right_down_into_north_east_down(raw):
    log = as_ulog(raw)
    t, q = columns(log, "vehicle_attitude", "q")
    t -= START / 1000
    assert degrees_from(q, Rotation.from_euler("xyz", np.c_[0.4 * np.sin(t), 0.3 * np.cos(t), t])).max() < 0.02
    PX4ULog(log).add_roll_pitch_yaw()  # as Flight Review does
    t, angles = columns(log, "vehicle_attitude_setpoint", "roll_d", "pitch_d", "yaw_d")
    assert angles[:, :2] == pytest.approx(np.tile([0.1, 0.2], (len(t), 1)), abs=1e-3)
    assert np.exp(1j * angles[:, 2]) == pytest.approx(np.exp(1j * (np.pi / 2 - 0.5 * (t - START / 1000))), abs=1e-3)


def test_the_log_says_how_the_flight_ended(raw):
    log = as_ulog(raw)
    texts = [(one.log_level_str(), one.message) for one in log.logged_messages]
    assert texts[0] == ("WARNING", "2 earlier events were written over")
    assert (texts[-1], log.logged_messages[-1].timestamp) == (("CRITICAL", "Failsafe: kill switch"), 74_000_000)
    _, status = columns(log, "vehicle_status", "nav_state", "arming_state", "failsafe")
    assert status[-2:].tolist() == [[2, 2, 0], [2, 1, 1]]
    flags = log.get_dataset("failsafe_flags").data
    assert [name for name in flags if flags[name][-1]] == ["timestamp", "kill_switch"]
    assert set(columns(log, "midge_status", "slowest_tick")[1][:-1, 0]) == {600}
    assert columns(log, "distance_sensor", "current_distance", "orientation", instance=1)[1][0] == pytest.approx(
        [2.5, 0], abs=0.03
    )
    assert log.initial_parameters["MAX_SPEED"] == 3.25


def test_the_definitions_are_as_plotjuggler_needs(short):
    assert struct.unpack_from("<Hc", to_ulog(read_flight(short, "flight")[0]), 16) == (40, b"B")
    log = as_ulog(short)
    for definition in log.message_formats.values():
        assert definition.fields[0] == ("uint64_t", 0, "timestamp")
        assert all(ULog.get_field_size(kind) for kind, _, _ in definition.fields)
    assert not log.file_corruption


def test_pyulog_reads_a_log_cut_at_any_byte_past_the_header(short, capsys):
    log, _ = read_flight(short, "flight")
    for name in list(log.parameters)[2:]:  # they are all alike, and each byte costs a reading
        del log.parameters[name]
    del log.messages[2:-1]
    data = to_ulog(log)
    whole = {(one.name, one.multi_id): one.data["timestamp"].tolist() for one in ULog(io.BytesIO(data)).data_list}
    rows = 0
    for size in range(16, len(data) + 1):
        topics = ULog(io.BytesIO(data[:size])).data_list
        for one in topics:
            assert one.data["timestamp"].tolist() == whole[one.name, one.multi_id][: len(one.data["timestamp"])]
        before, rows = rows, sum(len(one.data["timestamp"]) for one in topics)
        assert rows >= before
    assert rows == sum(map(len, whole.values()))


def test_a_file_with_another_layout_describes_itself():
    lines = b"turns 2 100 1 3 5000\nfield news 1 2 0 1 0 0\nfield rates 3 1 0 2 8192 10\nweather fine\nsamples\n"
    samples = struct.pack("<3hB3h3h", 1, 2, 3, 99, -4, 5, -32768, 8192, 0, 0)
    t, rates = columns(
        as_ulog(b"".join(storage.framed("flight", 1, [lines, samples]))), "vehicle_angular_velocity", "xyz"
    )
    assert t.tolist() == [4.8, 4.9, 5.0]
    assert rates == pytest.approx(np.array([[0.1, -0.2, -0.3], [-0.4, -0.5, np.nan], [819.25, 0, 0]]), nan_ok=True)


@pytest.mark.parametrize(
    ("spoil", "words", "rows"),
    [
        (lambda data: data[:-3], "cut short", 510),
        (lambda data: data[: data.index(b"\nsamples\n") + 9 + 1630], "cut short", 100),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "checksum is wrong", 510),
    ],
)
def test_a_damaged_file_is_salvaged_with_a_warning_that_stays_in_the_log(tmp_path, raw, spoil, words, rows):
    (tmp_path / "crash.midge").write_bytes(spoil(raw))
    result = midge("logs", tmp_path / "crash.midge", "--out", tmp_path)
    log = ULog(str(tmp_path / "crash.ulg"))
    assert (result.exit_code, words in result.stderr) == (0, True)
    assert any(words in one.message for one in log.logged_messages)
    (t, rates), (all_t, all_rates) = (columns(one, "vehicle_angular_velocity", "xyz") for one in (log, as_ulog(raw)))
    assert t.tolist() == all_t[:rows].tolist()
    assert rates[:100].tolist() == all_rates[:100].tolist()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:500], "cut short"),
        (lambda data: data.replace(b"\n", b"\r\n"), "copied as text"),
        (lambda data: data[:-900] + data[-800:], "bytes were added or lost"),
        (lambda data: data.replace(b"flight 1", b"flight 2"), "version 2"),
        (lambda data: data.replace(b"rates 3", b"rates x"), "bad.midge:3: this line is damaged"),
        (lambda data: data.replace(b" 510 ", b" 999999999 ", 1), "bad.midge:2: this line is damaged"),
        (lambda data: b"midge parameters 1\n", "not a midge flight file"),
        (lambda data: b"midge map 1\ncells 8 8\n", "the map is cut short"),
        (lambda data: b"ULog" + data, "a ULog already"),
        (lambda data: data * 400, "at most 4,000,000 bytes"),
    ],
)
def test_a_file_past_saving_is_refused_and_the_others_are_still_converted(tmp_path, raw, short, spoil, words):
    (tmp_path / "bad.midge").write_bytes(spoil(raw))
    (tmp_path / "good.midge").write_bytes(short)
    result = midge("logs", tmp_path / "bad.midge", tmp_path / "good.midge", "--out", tmp_path / "out")
    assert (result.exit_code, set(contents(tmp_path / "out"))) == (1, {"good.midge", "good.ulg"})
    assert words in result.stderr and "bad.midge" in result.stderr and result.stderr.count("\n") == 1


def test_any_damage_gives_a_refusal_or_a_readable_log_that_says_so(short):
    chance, salvaged = random.Random(1), 0
    for _ in range(300):
        data = bytearray(short)
        at = chance.choice([chance.randrange(1000), chance.randrange(len(data))])
        data[at] = chance.choice([byte for byte in b"0129 \n\xff-" if byte != data[at]])
        try:
            log = as_ulog(bytes(data))
        except MidgeError:
            continue
        assert not log.file_corruption and any("Salvaged" in one.message for one in log.logged_messages)
        salvaged += 1
    assert 30 < salvaged < 270


def test_mistaken_arguments_are_named(tmp_path):
    (tmp_path / "file").write_text("mine")
    for arguments, words in (
        ([tmp_path / "absent.midge", "--out", tmp_path / "out"], "No such file"),
        ([tmp_path, "--out", tmp_path / "out"], "is a folder"),
        ([tmp_path / "file", "--port", "COM3", "--out", tmp_path / "out"], "not both"),
        (["--port", tmp_path / "absent", "--out", tmp_path / "out"], "no such port"),
        (["--port", tmp_path / "absent", "--out", tmp_path / "file"], "not a folder"),
    ):
        result = midge("logs", *arguments)
        assert (result.exit_code, words in result.stderr, contents(tmp_path)) == (1, True, {"file": b"mine"})


@pytest.mark.parametrize("kind", [LITTLEFS, FAT])
def test_a_boards_files_are_fetched_and_nothing_is_lost_at_either_end(tmp_path, kind, raw, short, saved_map):
    board, out = UnixBoard(tmp_path, kind), tmp_path / "out"
    files = {"flight-0007.midge": raw, "flight-0008.midge.new": short, "flight-0009.midge.new": b""}
    files |= {"flight-0006.midge": raw[:200], "map.midge": saved_map, "main.py": b"pass\n"}
    board.write(files)
    out.mkdir()
    (out / "flight-0007.ulg").write_text("mine")
    with board.powered() as cable:
        first = midge("logs", "--port", cable.port, "--out", out)
        fetched, sent = contents(out), len(cable.sent)
        second = midge("logs", "--port", cable.port, "--out", out)
        assert len(cable.sent) - sent < sent
    assert (first.exit_code, "flight-0006.midge on the board: the file is cut short" in first.stderr) == (1, True)
    assert (contents(out), board.contents(), "Wrote" in second.stdout) == (fetched, files, False)
    assert ULog(io.BytesIO(fetched.pop("flight-0007-2.ulg"))) == as_ulog(raw)
    assert ULog(io.BytesIO(fetched.pop("flight-0008-draft.ulg"))) == as_ulog(short)
    del fetched["map.yaml"], fetched["map.pgm"]
    assert fetched == {
        **{"flight-0006.midge": raw[:200], "flight-0007.ulg": b"mine", "flight-0007-2.midge": raw},
        **{"flight-0008-draft.midge": short, "map.midge": saved_map, "map.txt": saved_map},
    }
    plan = read_map(out / "map.yaml")
    assert (np.argwhere(plan.kinds == WALL).tolist(), plan.cell_size) == ([[5, 3]], 0.25)


def test_a_pulled_cable_leaves_whole_files_and_the_next_run_fetches_the_rest(tmp_path, raw, short):
    board, out = UnixBoard(tmp_path), tmp_path / "out"
    with board.powered() as cable:
        assert "no flights" in midge("logs", "--port", cable.port, "--out", out).stdout
    board.write({"flight-0001.midge": raw, "flight-0002.midge": short})
    with board.powered() as cable:
        midge("logs", "--port", cable.port, "--out", tmp_path / "whole")
        cable.cut_after = 2 * len(cable.sent) - 200
        result = midge("logs", "--port", cable.port, "--out", out)
        assert ("lost the board" in result.stderr, set(contents(out))) == (
            True,
            {"flight-0002.midge", "flight-0002.ulg"},
        )
    with board.powered() as cable:
        assert midge("logs", "--port", cable.port, "--out", out).exit_code == 0
    assert contents(out) == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    "room", [None, "########\n#      #\n" + "#      #\n" * 6 + "########\n"], ids=["outdoors", "room"]
)
def test_a_simulated_flights_truth_lies_over_its_estimate(tmp_path, room):
    (tmp_path / "room.txt").write_text(room or "")
    place = [tmp_path / "room.txt"] if room else []
    assert midge("fly", *place, "--out", tmp_path, "--heading", 120, "--seconds", 12).exit_code == 0
    log, truth = ULog(str(tmp_path / "flight.ulg")), np.loadtxt(tmp_path / "truth.csv", delimiter=",", skiprows=1)
    # Without a compass, the start's heading counts as east.
    turn = Rotation.from_euler("z", -120 if room else 0, degrees=True)
    t, q = columns(log, "vehicle_attitude_groundtruth", "q")
    late = t > 3.0
    assert t == pytest.approx(truth[:, 0])
    assert degrees_from(q, turn * Rotation.from_quat(truth[:, 4:8], scalar_first=True))[late].max() < 0.01
    motion = np.c_[turn.apply(truth[:, 1:4] - truth[0, 1:4]) @ TO_NED, turn.apply(truth[:, 8:]) @ TO_NED]
    names = ["x", "y", "z", "vx", "vy", "vz"]
    assert columns(log, "vehicle_local_position_groundtruth", *names)[1][late] == pytest.approx(motion[late], abs=1e-4)
    assert motion[:, 2].min() < -0.5
    assert np.abs(columns(log, "vehicle_local_position", *names)[1] - motion)[late, 3:].max() < 0.5

    flying = late & (motion[:, 2] < -0.4)
    true = Rotation.from_quat(q[flying], scalar_first=True)
    for topic, name in (("vehicle_attitude", "q"), ("vehicle_attitude_setpoint", "q_d")):
        other = Rotation.from_quat(columns(log, topic, name)[1][flying], scalar_first=True)
        assert np.median(np.degrees((other * true.inv()).magnitude())) < 8.0
    rates = columns(log, "vehicle_angular_velocity_groundtruth", "xyz")[1][flying]
    assert np.abs((true[:-1].inv() * true[1:]).as_rotvec() / 0.02 - (rates[1:] + rates[:-1]) / 2).mean() < 0.01
    wanted = columns(log, "vehicle_rates_setpoint", "roll", "pitch", "yaw")[1][flying]
    assert ((wanted * rates).mean(axis=0) > 0.0).all()  # each axis follows, and in the same sense

    if not room:
        result = midge("replay", tmp_path / "flight.ulg", "--out", tmp_path / "replayed.csv")
        assert "GPS fixes, with barometer, with magnetometer" in result.stdout
        replayed = np.loadtxt(tmp_path / "replayed.csv", delimiter=",", skiprows=1, usecols=range(1, 5))
        assert degrees_from(q[-200:], Rotation.from_quat(replayed[-200:], scalar_first=True)).max() < 10.0
