"""Logs as people save them read as the clean one does; the rest get a message with the place and the cause."""

import gzip
import math
import re
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from midge_host.formats.recordings import LogError, read_log
from midge_tools.errors import MidgeError
from shared_data import DATA, needs_data

HEADER = "t,gx,gy,gz,ax,ay,az,mx,my,mz"
FIELDS = ("dt", "gyroscope", "accelerometer", "magnetometer", "has_magnetometer")


def swaying(count, amplitude=0.4):
    """Rows at 100 Hz from a sensor that rolls to and fro in a field of 48 µT."""
    t = np.arange(count) / 100
    to_body = Rotation.from_rotvec(np.outer(amplitude * np.sin(t), [1, 0, 0])).inv()
    rates = np.outer(amplitude * np.cos(t), [1, 0, 0]) + np.array([0.002, -0.001, 0.003])
    return np.column_stack([t, rates, to_body.apply([0.1, 0, 9.81]), to_body.apply([1, 20, -44])]).round(6)


def as_text(values, header=HEADER):
    return header + "\n" + "".join(",".join(map(repr, row)) + "\n" for row in values.tolist())


VALUES = swaying(30)
CLEAN = as_text(VALUES)


def scaled(values, time=1, gyroscope=1, accelerometer=1, magnetometer=1):
    return values * np.repeat([time, gyroscope, accelerometer, magnetometer], [1, 3, 3, 3])


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def with_line(number, line, text=CLEAN):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: number - 1], line + "\n", *lines[number - 1 :]])


def with_cells(number, changes, text=CLEAN):
    rows = [line.split(",") for line in text.splitlines()]
    for column, cell in changes.items():
        rows[number - 1][column] = cell
    return "".join(",".join(row) + "\n" for row in rows)


def read_all(path, **options):
    blocks = list(read_log(path, **options))
    found = {name: np.concatenate([getattr(block.samples, name) for block in blocks]) for name in FIELDS}
    found["usable"] = np.concatenate([block.usable for block in blocks])
    found["times"] = [time for block in blocks for time in block.times]
    return found


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_all(tmp_path / "log.csv", **options)

    return read


def assert_gives(found, values):
    np.testing.assert_allclose(found["dt"], np.diff(values[:, 0], prepend=values[0, 0]), atol=1e-12)
    sensors = np.hstack([found["gyroscope"], found["accelerometer"], found["magnetometer"]])
    np.testing.assert_allclose(sensors, values[:, 1:], rtol=1e-12)


def headings(time, gyroscope, accelerometer, magnetometer):
    return ",".join([time, *(name.format(a) for name in (gyroscope, accelerometer, magnetometer) for a in "xyz")])


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SYMBOLS = headings("Time (µs)", "Gyro {} (°/s)", "Acc {} (m/s²)", "Mag {} (µT)")
FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "upper case": CLEAN.upper(),
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "semicolons and decimal commas": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(";", '","') + '"', SEMICOLONS),
    "one column with decimal commas": each_line(lambda line: line.replace(".", ",", 1), CLEAN.replace(",", ";")),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": CLEAN.replace(",", " , "),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "spaces and units": as_text(VALUES, headings("t (s)", "g{} (rad/s)", "a{}", "m{}")).replace(",", "  "),
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing separator on rows": each_line(lambda line: line + ",").replace("mz,", "mz"),
    "titles": 'Flight 3, "windy\n\nColumns: t, gx, gy, gz, ax, ay, az\n' + CLEAN + "End of log\n",
    "blank rows": with_line(5, ",,,,,,,,,", with_line(9, "  ")),
    "comments": with_line(5, '# pause, "1.5 s'),
    "header twice": with_line(9, HEADER),
    "header in a comment too": f"# {HEADER}\n{CLEAN}",
    "notes": each_line(lambda line: '"a, b\nc",' + line).replace('"a, b\nc"', "note", 1),
    "similar headings": each_line(lambda line: line + ",1,2,3").replace("mz,1,2,3", "mz,temp,gx_bias,T (°C)"),
    "typeset minus": CLEAN.replace("-", "−"),
    "units row": with_line(
        2, "ms" + ",deg/s" * 3 + ",g" * 3 + ",nT" * 3, as_text(scaled(VALUES, 1e3, 180 / math.pi, 1 / 9.80665, 1e3))
    ),
    "symbols": as_text(scaled(VALUES, 1e6, 180 / math.pi), SYMBOLS),
    "symbols saved by Windows": as_text(scaled(VALUES, 1e6, 180 / math.pi), SYMBOLS).encode("cp1252"),
    "suffixes": as_text(
        scaled(VALUES, 1e3, 180 / math.pi, 1e3 / 9.80665, 1e-2), headings("t_ms", "g{}_dps", "a{}_mg", "m{}_gauss")
    ),
    "brackets": as_text(
        scaled(VALUES, 1e9, 1, 1, 10),
        headings("#timestamp [ns]", "w_RS_S_{} [rad s^-1]", "acc_{} [m/s^2]", "mag.{} [mG]"),
    ),
    "axis first": as_text(scaled(VALUES, 1e6), headings("TimeUS", "{}gyro", "{}_acc", "{}-axis magnetometer")),
    "millis": as_text(scaled(VALUES, 1e3), headings("millis", "Gyr{}", "Acc{}", "Mag{}")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_values_written(read, form):
    found = read(FORMS[form])
    assert_gives(found, VALUES)
    assert found["usable"].all()


LONG = swaying(1500)
REFUSALS = {
    "empty": ("\n\n", "file is empty"),
    "no rows": (HEADER, "header but no rows"),
    "no header": (CLEAN.split("\n", 1)[1], "no header"),
    "missing column": (CLEAN.replace("gz", "other"), "line 1: the header has no column for gz"),
    "some of the magnetometer": (CLEAN.replace("my", "other"), "line 1: .* no my"),
    "empty magnetometer axis": (re.sub(r",[-\d.]+\n", ",\n", CLEAN), "mz is empty"),
    "empty column": (re.sub(r"(?m)^([\d.]+),[^,]+", r"\1,", CLEAN), "line 2: .*'gx' is empty"),
    "two for one": (CLEAN.replace("mz", "mz,Gyro X"), "line 1: 'gx' .* 'Gyro X' .* both give gx"),
    "unknown unit": (CLEAN.replace("ax", "ax (counts)"), "line 1: unknown unit 'counts'"),
    "unknown suffix": (CLEAN.replace("mx,my,mz", "mx_raw,my_raw,mz_raw"), "line 1: unknown unit 'raw'"),
    "unknown unit in a row": (with_line(2, "s,lsb,lsb,lsb,g,g,g"), "line 2: unknown unit 'lsb'"),
    "two units": (with_line(2, "s" + ",rad/s" * 3, CLEAN.replace("t,", "t_ms,")), "line 2: .* contradicts"),
    "changing units": (with_line(9, HEADER.replace("t,", "t_ms,")), "line 9: the units change"),
    "text": (with_cells(7, {2: "oops"}), "line 7: 'oops' in column 'gy' is not a number"),
    "underscore": (with_cells(7, {2: "1_0"}), "line 7: '1_0' in column 'gy' is not a number"),
    "text at the very end": (with_cells(31, {9: "oops"}).rstrip(), "line 31: 'oops'"),
    "spreadsheet error": (with_cells(7, {0: "#DIV/0!"}), "line 7: '#DIV/0!'"),
    "clock time": (with_cells(2, {0: "12:00:01"}), "line 2: .* plain count"),
    "thousands": (with_cells(31, {0: '"1,020"'}), "line 31: '1,020' .* thousands"),
    "thousands and decimals": (with_cells(31, {0: '"1,020.5"'}), "line 31: .* thousands"),
    "commas for both": (CLEAN.replace(".", ","), "line 2: .* cells but the header has 10"),
    "open quote": (with_cells(7, {9: '"4'}), "line 7: a quotation mark"),
    "backwards": (
        with_line(3, "", with_cells(7, {0: "0.01"})),
        "line 8: time runs backwards, to 0.01 s from 0.04 s on line 7",
    ),
    "gravity of 1": (as_text(scaled(VALUES, accelerometer=0.102)), r"line 2: .*gravity as 1 .*'ax \(g\)'"),
    "gravity of 1000": (as_text(scaled(VALUES, accelerometer=102)), r"gravity .*'ax \(mg\)'"),
    "not g after all": (as_text(VALUES, headings("t", "g{}", "a{} (g)", "m{}")), "gravity as 96.2 .*check the unit"),
    "no gravity": (as_text(scaled(VALUES, accelerometer=0)), "include gravity"),
    "fast degrees": (as_text(scaled(swaying(30, 2), gyroscope=57.3)), r"'gx \(deg/s\)'"),
    "slow degrees": (as_text(scaled(LONG, gyroscope=57.3)), r"'gx \(deg/s\)'"),
    "degrees after a rest": (
        as_text(np.vstack([swaying(6000, 0), scaled(LONG, 1, 57.3) + 60 * np.eye(10)[0]])),
        "line 6002: .*deg/s",
    ),
    "milliseconds": (as_text(scaled(VALUES, time=1e3)), r"'t \(ms\)'"),
    "microseconds": (as_text(scaled(LONG, time=1e6)), r"'t \(µs\)'"),
    "not milliseconds after all": (CLEAN.replace("t,", "t_ms,"), "only 1e-05 s apart"),
    "whole seconds": (as_text(np.column_stack([LONG[:, 0] // 1, LONG[:, 1:]])), "time stands still"),
    "gauss": (as_text(scaled(VALUES, magnetometer=0.01)), r"'mx \(gauss\)'"),
    "nanotesla": (as_text(scaled(VALUES, magnetometer=1e3)), r"'mx \(nT\)'"),
    "short gzip": (gzip.compress(CLEAN.encode())[:-40], "gzip data is damaged"),
    "wrong checksum": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "gzip data is damaged"),
    "binary": (bytes(range(256)), "line 1: this is binary"),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "zero bytes": (CLEAN + "\0" * 512, "line 32: the line holds binary"),
    "endless line": ("x" * 100_000, "line 1: the line is over"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_fault_is_named_with_its_file(read, fault):
    content, message = REFUSALS[fault]
    with pytest.raises(LogError, match=r"log\.csv\b.*" + message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LogError, match=r"absent\.csv: cannot read"):
        read_all(tmp_path / "absent.csv")


@pytest.mark.parametrize("options", [{"frame": "ned"}, {"seconds": 0}, {"seconds": math.nan}])
def test_a_bad_option_is_refused(read, options):
    with pytest.raises(MidgeError, match="must be"):
        read(CLEAN, **options)


@pytest.mark.parametrize("column", [0, 2, 6])
@pytest.mark.parametrize("cell", ["", " ", "nan", "NaN", "N/A", "#N/A", "inf", "-", "−"])
def test_a_missing_value_skips_its_row_and_the_next_step_spans_it(read, column, cell):
    found = read(with_cells(7, {column: cell}))
    assert np.flatnonzero(~found["usable"]).tolist() == [5]
    assert_gives(found, np.delete(VALUES, 5, axis=0))


def test_a_row_that_lost_a_cell_is_skipped(read):
    found = read(CLEAN.replace(f"0.05,{VALUES[5, 1]},", "0.05,"))
    assert_gives(found, np.delete(VALUES, 5, axis=0))


def test_a_last_line_cut_before_its_last_cell_gives_no_wrong_value(read):
    start, end = CLEAN.rindex("\n", 0, -1) + 1, CLEAN.rindex(",") + 2
    for length in range(start + 1, end + 1):
        found = read(CLEAN[:length])
        expected = VALUES.copy()
        expected[-1, 7:] = 0
        assert len(found["usable"]) == 30
        assert_gives(found, expected if CLEAN[start:length].count(",") >= 7 else expected[:-1])


@pytest.mark.parametrize("cell", ["", "nan", "0"])
def test_empty_magnetometer_cells_mean_no_new_reading(read, cell):
    found = read(with_cells(7, dict.fromkeys((7, 8, 9), cell)))
    assert found["usable"].all()
    assert np.flatnonzero(~found["has_magnetometer"]).tolist() == [5]
    assert not found["magnetometer"][5].any()


def test_a_magnetometer_reading_on_a_row_of_its_own_goes_to_the_next_sample(read):
    found = read("t,gx,gy,gz,ax,ay,az,mx,my,mz\n0,0,0,0,0,0,9.8\n0.01,,,,,,,1,20,-44\n0.02,0,0,0,0,0,9.8,,,\n")
    assert found["magnetometer"].tolist() == [[0, 0, 0], [1, 20, -44]]


def test_nanoseconds_since_1970_lose_nothing(read):
    rows = "".join(f"{1700000000123456789 + 2500001 * i},0,0,0,0,0,9.8\n" for i in range(3))
    found = read("time_ns,gx,gy,gz,ax,ay,az\n" + rows)
    assert found["dt"].tolist() == [0, 0.002500001, 0.002500001]
    assert found["times"][0] == Decimal("1700000000.123456789")


def test_repeated_times_and_gaps_are_kept(read):
    values = VALUES.copy()
    values[5, 0] = values[4, 0]
    values[20:, 0] += 60
    assert_gives(read(as_text(values)), values)


def test_forward_right_down_becomes_forward_left_up(read):
    assert_gives(read(as_text(VALUES * [1, *[1, -1, -1] * 3]), frame="frd"), VALUES)


def test_seconds_stop_short_of_a_later_fault(read):
    assert_gives(read(with_cells(20, {0: "0", 3: "oops"}), seconds=0.105), VALUES[:11])


def test_seconds_do_not_hide_a_wrong_unit_of_time(read):
    with pytest.raises(LogError, match="looks like ms"):
        read(as_text(scaled(VALUES, time=1e3)), seconds=5)


def test_steps_and_line_numbers_carry_across_blocks(read):
    values = swaying(9000)
    assert_gives(read(as_text(values)), values)
    with pytest.raises(LogError, match="line 4098: time runs backwards"):
        read(with_cells(4098, {0: "1"}, as_text(values)))


def test_a_quoted_note_may_run_over_the_end_of_a_block(read):
    values = swaying(4200)
    text = with_cells(4097, {10: '"a\nb\nc"'}, each_line(lambda line: line + ",note", as_text(values)))
    assert_gives(read(text), values)
    with pytest.raises(LogError, match="line 4204: 'oops'"):
        read(text + "50,oops,0,0,0,0,9.8\n")


def test_a_true_fast_roll_is_not_taken_for_degrees(read):
    values = swaying(1500, amplitude=20)
    assert_gives(read(as_text(values)), values)


def test_a_few_seconds_of_free_fall_do_not_condemn_a_log(read):
    values = swaying(2100)
    values[:500, 4:7] = 0.1
    assert_gives(read(as_text(values)), values)


def write_folder(folder, imu, magnetometer):
    (folder / "imu.csv.gz").write_bytes(gzip.compress(as_text(imu[:, :7], "t,gx,gy,gz,ax,ay,az").encode()))
    (folder / "mag.csv").write_text(as_text(magnetometer, "t,mx,my,mz"))


@pytest.mark.parametrize("period", [0.003, 0.01, 0.107])
def test_a_folder_gives_each_row_the_latest_new_magnetometer_reading(tmp_path, period):
    imu = swaying(5000)
    times = np.arange(-20, 55, period).round(3)
    readings = np.column_stack([times, times / 10, np.full((len(times), 2), [20, -44])])
    write_folder(tmp_path, imu, readings)
    latest = np.searchsorted(times, imu[:, 0], "right") - 1
    is_new = np.diff(latest, prepend=-1) > 0
    found = read_all(tmp_path)
    np.testing.assert_array_equal(found["has_magnetometer"], is_new)
    np.testing.assert_array_equal(found["magnetometer"], readings[latest, 1:] * is_new[:, None])


@pytest.mark.parametrize("offset", [-1000, 1000])
def test_a_magnetometer_on_another_clock_is_refused(tmp_path, offset):
    write_folder(tmp_path, VALUES, VALUES[:, [0, 7, 8, 9]] + [offset, 0, 0, 0])
    with pytest.raises(LogError, match=r"mag\.csv: .*same clock"):
        read_all(tmp_path)


def test_a_magnetometer_file_in_unstated_milliseconds_is_refused(tmp_path):
    write_folder(tmp_path, VALUES, scaled(VALUES, time=1e3)[:, [0, 7, 8, 9]])
    with pytest.raises(LogError, match=r"mag\.csv, line 2: readings are 10 s apart"):
        read_all(tmp_path)


def test_a_folder_needs_exactly_one_source_for_each_sensor(tmp_path):
    with pytest.raises(LogError, match=r"no imu\.csv"):
        read_all(tmp_path)
    write_folder(tmp_path, VALUES, VALUES[:, [0, 7, 8, 9]])
    (tmp_path / "imu.csv").write_text(CLEAN)
    with pytest.raises(LogError, match=r"both imu\.csv and imu\.csv\.gz"):
        read_all(tmp_path)
    (tmp_path / "imu.csv.gz").unlink()
    with pytest.raises(LogError, match=r"mag\.csv give the magnetometer"):
        read_all(tmp_path)


SCRAPS = [
    "",
    ",",
    ";",
    "\n",
    '"',
    "e",
    "e999",
    "e-999",
    "e300",
    "-",
    "_",
    ".",
    " ",
    "#",
    "nan",
    "µ",
    "\r",
    "\t",
    "(",
    "٣",
]


@pytest.mark.filterwarnings("error")
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 9), st.sampled_from(SCRAPS)), max_size=4))
def test_a_mistyped_log_gives_finite_samples_or_a_one_line_message(tmp_path_factory, edits):
    text = as_text(VALUES[:4])
    for place, length, scrap in edits:
        text = text[:place] + scrap + text[place + length :]
    path = tmp_path_factory.getbasetemp() / "mistyped.csv"
    path.write_text(text, "utf-8")
    try:
        found = read_all(path)
    except LogError as error:
        assert "\n" not in str(error)
    else:
        assert all(np.isfinite(found[name]).all() for name in FIELDS)
        assert (found["dt"] >= 0).all()


@needs_data
@pytest.mark.parametrize("name", ["ardupilot_quad", "gps_glitch", "px4_octo", "quad122a"])
def test_a_real_flight_reads_as_numpy_reads_it(name):
    expected = np.loadtxt(DATA / "flights" / name / "imu.csv.gz", delimiter=",", skiprows=1)
    found = read_all(DATA / "flights" / name, frame="frd")
    np.testing.assert_array_equal(found["accelerometer"], expected[:, 4:] * [1, -1, -1])
    assert found["has_magnetometer"].mean() > 0.15


@needs_data
def test_a_loggers_own_export_is_converted_to_si():
    expected = np.loadtxt(DATA / "imu" / "xio_sensor_data.csv", delimiter=",", skiprows=1)
    assert_gives(read_all(DATA / "imu" / "xio_sensor_data.csv"), scaled(expected, 1, math.pi / 180, 9.80665))


@needs_data
@pytest.mark.parametrize("trial", ["08_*", "18_*", "32_*"])
def test_violent_real_motion_reads_from_any_start(read, trial):
    header, *rows = gzip.decompress(next((DATA / "imu").glob(trial)).read_bytes()).decode().splitlines()
    for start in range(10_000, 45_000, 5000):
        for count in (100, 1500):
            assert read("\n".join([header, *rows[start : start + count]]))["usable"].sum() == count
