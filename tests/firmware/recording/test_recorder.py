"""The flight recorder, as its files read back."""

import math
from pathlib import Path

import numpy as np
import pytest

import recorded_flights
from compiled import build_for_unix, micropython, needs_unix_port, open_runtime
from midge.events import CRITICAL
from midge.numerics.spatial import Quaternion, Vector3
from midge.safety.reasons import Reason
from midge_host.formats.ulog.recorded import read_flight
from midge_host.runtimes.job import make_job
from midge_tools.compiler.sources import FIRMWARE
from recorded_flights import START, Bench

TESTS = Path(__file__).parents[2]


def landed(bench, folder):
    log, damage = read_flight(Path(bench.land(str(folder))).read_bytes(), "flight")
    assert not damage
    return log


def seconds(series):
    return series.times / 1e6 - START / 1000


@pytest.mark.parametrize(
    ("motors", "calls"), [(4, 1), (4, 13), (4, 509), (4, 510), (4, 511), (4, 1234), (6, 777), (12, 1020)]
)
def test_the_end_of_a_flight_reads_back_at_its_times(tmp_path, motors, calls):
    bench = Bench(motors)
    bench.fly(calls)
    series = landed(bench, tmp_path).series
    t = seconds(series["rates"])
    assert t == pytest.approx(0.02 * np.arange(max(calls - 510, 0) + 1, calls + 1))
    rates = np.c_[np.sin(9 * t), 0.2 * np.cos(7 * t), 5 * np.sin(t)]
    assert series["rates"].values == pytest.approx(rates, rel=0.032, abs=0.01)
    pulses = 1300 + 50 * np.arange(motors) + 100 * np.sin(seconds(series["motors"]))[:, None]
    assert 1500 + 500 * series["motors"].values == pytest.approx(pulses, abs=2.0)
    if calls > 10:
        t = seconds(series["position"])
        assert series["position"].values == pytest.approx(np.c_[3 * t, -t, 2 + np.sin(t)], abs=0.0051)
    if calls >= 510:
        assert min(np.ptp(one.times) for one in series.values()) >= 10e6


def test_a_quads_ring_is_within_its_share_of_ram():
    assert len(Bench().recorder._ring) <= 8500


def test_late_calls_keep_their_true_times(tmp_path):
    bench = Bench()
    for calls, period in ((301, 20), (100, 100), (200, 20)):
        bench.fly(calls, period)
    rates = landed(bench, tmp_path).series["rates"]
    assert np.ptp(seconds(rates)) == pytest.approx(18.18)
    assert rates.values[:, 2] == pytest.approx(5 * np.sin(seconds(rates)), rel=0.032, abs=0.01)


def test_nothing_is_kept_on_the_ground_and_a_new_flight_starts_afresh(tmp_path):
    bench = Bench()
    bench.record(0)
    assert (bench.recorder.unsaved, bench.land(str(tmp_path))) == (False, "")
    for calls in (600, 25):
        bench.fly(calls)
        assert (bench.recorder.save(str(tmp_path)), list(tmp_path.iterdir())) == ("", [])  # never while armed
        bench.stack.status.armed = False
        for _ in range(600):
            bench.record(0)
    assert seconds(landed(bench, tmp_path).series["rates"]) == pytest.approx(12.0 + 0.02 * np.arange(1, 26))
    assert bench.land(str(tmp_path)) == ""


@pytest.mark.parametrize("calls_on_the_ground", [0, 3])
def test_brief_troubles_and_what_ended_the_flight_are_kept(tmp_path, calls_on_the_ground):
    bench = Bench()
    stack = bench.stack
    bench.fly(12)
    stack.status.failsafe = Reason.OUTSIDE_FENCE
    bench.record(1_000_000)
    stack.status.failsafe = 0
    bench.fly(22)
    stack.status.armed, stack.status.failsafe = False, Reason.CRASH
    stack.events.add(CRITICAL, b"Failsafe: ", b"crash\n\xff")
    for _ in range(calls_on_the_ground):
        bench.record(0)
    log = landed(bench, tmp_path)
    assert log.series["failsafes"].values[:, 0].tolist() == [0, Reason.OUTSIDE_FENCE, 0, Reason.CRASH]
    assert log.series["slowest_tick"].values[:, 0].tolist() == [600, 65535, 600, 600]
    assert [(one.time, one.level, one.text) for one in log.messages] == [
        (60_680_000, CRITICAL, "Failsafe: crash \ufffd")
    ]


@pytest.mark.parametrize("calls", [25, 510, 777])
def test_a_call_that_raises_halfway_leaves_only_true_samples(tmp_path, calls):
    bench = Bench()
    bench.fly(calls)
    bench.stack.events.time += 20
    bench.pose(100.0)
    bench.readings.sticks = None
    with pytest.raises(AttributeError):
        bench.record(0)
    rates = landed(bench, tmp_path).series["rates"]
    assert len(rates.values) == min(calls, 509)
    assert seconds(rates)[-1] == pytest.approx(0.02 * calls)
    assert rates.values[:, 2] == pytest.approx(5 * np.sin(seconds(rates)), rel=0.032, abs=0.01)


def test_the_clock_starting_again_leaves_the_times_in_order(tmp_path):
    bench = Bench()
    events = bench.stack.events
    bench.stack.status.armed = True
    for call in range(100):
        events.time = (20 * call - 1000) % 2**30
        bench.record(0)
        if call == 10:
            events.add(CRITICAL, b"before")
    log = landed(bench, tmp_path)
    times = log.series["rates"].times
    assert (set(np.diff(times)), times[0] >= 0, log.messages[0].time) == ({20_000}, True, times[10])


WILD = [math.nan, math.inf, -math.inf, 3e38, -1e9, 25.0, 1e-30, -0.0]


def fly_wildly(bench, record):
    """Each number is held for a round of turns."""
    stack, state = bench.stack, bench.stack.autopilot.state
    bench.pose(1.0)
    stack.status.armed, stack.status.overruns = True, 0x3FFFFFFF
    for number in WILD:
        state.angular_velocity = state.position = state.velocity = Vector3(number, number, number)
        bench.readings.accelerometer = stack.autopilot.controller.rates = state.position
        state.attitude = stack.autopilot.controller.attitude = Quaternion(number, number, number, number)
        stack.pulses[0] = stack.status.battery = bench.readings.front = number
        record([2**31 - 1, -5] * 5)


def test_numbers_that_do_not_fit_are_kept_at_the_limit_and_nan_as_nan(tmp_path):
    bench = Bench()
    fly_wildly(bench, lambda ticks: [bench.record(tick) for tick in ticks])
    series = landed(bench, tmp_path).series
    expected = [math.nan, 20.2, -20.2, 20.2, -20.2, 20.2, 0.0, 0.0]
    assert series["rates"].values[::10, 0] == pytest.approx(expected, abs=0.1, nan_ok=True)
    assert series["ranges"].values[[0, 1, 5], 0] == pytest.approx([math.nan, math.inf, math.inf], nan_ok=True)


@pytest.mark.long
def test_on_the_picos_core_a_call_is_short_and_keeps_the_same_bytes():
    compiled, interpreted, times = Bench(), Bench(), []
    with open_runtime("pico-core", recorded_flights.__file__) as runtime:

        def record(ticks):
            job = make_job(compiled.record, (0,), {}, {"tick_us": ticks}, [])
            times.extend(runtime._backend.run(job).measures["microseconds"])

        fly_wildly(compiled, record)
    fly_wildly(interpreted, lambda ticks: [interpreted.record(tick) for tick in ticks])
    assert compiled.recorder._ring == interpreted.recorder._ring
    assert max(times) <= 80.0


@needs_unix_port
@pytest.mark.long
def test_a_build_records_with_the_heap_locked_and_saves_in_little_memory(tmp_path):
    script = """
import gc, micropython
from recorded_flights import Bench
bench = Bench()
bench.fly(513)
def record_a_round():
    micropython.heap_lock()
    for _ in range(10):
        bench.record(600)
    micropython.heap_unlock()
record_a_round()
gc.collect()
ballast, size = [], 8192
while size >= 64:
    try:
        ballast.append(bytearray(size))
    except MemoryError:
        size //= 2
ballast[0] = ballast[2] = ballast[4] = None
bench.land(".")
"""
    root = build_for_unix(Path(recorded_flights.__file__), tmp_path / "build")
    micropython(root, script)
    log, damage = read_flight((root / "flight-0001.midge").read_bytes(), "flight")
    expected = Bench()
    expected.fly(513)
    for _ in range(10):
        expected.record(600)
    expected = landed(expected, tmp_path)
    assert (damage, log.parameters) == ("", pytest.approx(expected.parameters, rel=1e-5))
    assert log.series["position"].values == pytest.approx(expected.series["position"].values, abs=0.011)


def test_flights_are_numbered_and_only_the_last_ten_stay(tmp_path):
    others = {"flight-notes.midge", "flight-0001.ulg", "flight-.midge", "map.midge"}
    for name in (*others, "flight-9990.midge.new"):
        (tmp_path / name).write_text("mine")
    bench = Bench()
    for _ in range(22):
        bench.fly(1)
        bench.land(str(tmp_path))
    assert {path.name for path in tmp_path.iterdir()} == others | {f"flight-{n}.midge" for n in range(10003, 10013)}


def test_a_flight_that_could_not_be_saved_is_still_held(tmp_path):
    bench = Bench()
    bench.fly(30)
    with pytest.raises(FileNotFoundError):
        bench.land(str(tmp_path / "missing"))
    assert len(landed(bench, tmp_path).series["rates"].times) == 30


@pytest.mark.parametrize("system", ["VfsLfs2", "VfsFat"])
def test_on_a_full_disk_old_flights_make_way_but_not_in_vain(tmp_path, system):
    script = f"""
import os, sys, vfs
sys.path[:0] = {[str(FIRMWARE.parent), str(TESTS)]}
from firmware.navigation.power_cuts import Flash
from midge.recording.flight_files import save_flight
flash = Flash()
vfs.{system}.mkfs(flash)
vfs.mount(vfs.{system}(flash), "/flash")
for pieces in [30] * 9 + [300]:
    try:
        save_flight("/flash", lambda: [bytes(256)] * pieces)
    except OSError as error:
        print(error.errno)
    print(*sorted(int(name[7:11]) for name in os.listdir("/flash")))
"""
    *_, full, error, after = micropython(tmp_path, script).splitlines()
    kept = [int(number) for number in full.split()]
    assert (kept, error, after) == (list(range(10 - len(kept), 10)), "28", full)
    assert 2 <= len(kept) < 9
