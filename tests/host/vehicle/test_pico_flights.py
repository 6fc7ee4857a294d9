"""The flashed Pico build, on stock firmware. Every cycle and every bit on a wire is counted."""

import pytest

from command_line import midge
from compiled import needs_firmware
from host.vehicle.faults import BROKEN_LINK, BROKEN_RECORDER, faulty_bench, heartbeat, set_off
from host.vehicle.pico_flights import flood, lengths, pico_bench
from host.vehicle.piloting import HIGH, KILL, MIDDLE, MODE, height, lift_off, pins_are_low, texts, tilt
from midge_host.formats.ulog.recorded import read_flight
from midge_host.sitl.pico.bench import PicoBench

pytestmark = needs_firmware


def interrupt(bench):
    bench.type(b"\x03")
    assert bench.run(0.15, lambda _: not bench.craft.turning)
    assert bench.run(10.0, lambda _: bench.console.endswith(b">>> "))
    assert pins_are_low(bench)
    assert not bench.run(0.3, lambda _: bench.watchdog_resets)
    assert "flight-0001.midge" in bench.files


def test_the_indoor_vehicle_holds_its_height_and_explores_within_its_time_and_memory(tmp_path):
    with pico_bench("pico-indoor", start_ticks_us=(1 << 30) - 10_000_000) as bench:
        lift_off(bench)
        heap = bench.heap
        bench.run(1.0)
        held = height(bench)
        assert not bench.run(1.5, lambda _: tilt(bench) > 5.0 or abs(height(bench) - held) > 0.15)
        bench.channels[MODE] = MIDDLE
        bench.run(2.0)
        assert abs(bench.craft.truth.angular_velocity[2]) > 1.0
        assert bench.heap == heap
        assert heap.free_bytes > 40_000
        assert lengths(bench, bench.ticks[1].start).max() < 1000.0
        bench.type(b"\x03")
        assert not bench.run(0.3, lambda _: not bench.craft.turning)
        bench.channels[KILL] = HIGH
        assert bench.run(0.15, lambda _: not bench.craft.turning)
        interrupt(bench)
        assert "map.midge" in bench.files
        (tmp_path / "flight.midge").write_bytes(bench.files["flight-0001.midge"])
    assert midge("report", tmp_path / "flight.midge").exit_code == 0
    page = (tmp_path / "flight.html").read_text("utf-8")
    assert ("<td>Lift-off</td>" in page, "<td>Touchdown</td>" in page) == (True, False)  # it was stopped in the air
    assert all(f"<h3>{title}</h3>" in page for title in ("Height", "Yaw rate", "Pulses", "Ticks"))


def test_a_flooded_link_lengthens_no_tick_of_the_outdoor_vehicle_past_its_period():
    with pico_bench("pico-outdoor") as bench:
        lift_off(bench)
        heap = bench.heap
        flood(bench, 2.0)
        assert bench.console.count(b"RETURN_HEIGHT") > 1
        assert bench.heap == heap
        assert lengths(bench, bench.ticks[1].start).max() < 1000.0
        assert height(bench) > 0.7


@pytest.mark.long
def test_the_craft_flies_on_through_a_stuck_bus_and_a_failed_recorder_sensor_and_link():
    faults = {"before": "spoil('compass')", "statement": "[0.0] * 99", "after": f"{BROKEN_LINK}\n{BROKEN_RECORDER}"}
    with faulty_bench(PicoBench, "rp2040", "pico-outdoor", **faults) as bench:
        lift_off(bench)
        heap, start, bus = bench.heap, bench.time, bench.wiring.i2c(bench.board.pins["i2c_sda"][0])
        bench.jam_i2c(25)
        assert bench.run(0.1, lambda _: not bus.stuck)
        set_off(bench)
        bench.run(1.0)
        failures = [text for text in texts(bench.console) if "no " in text]
        assert {"A part failed: no recorder", "A part failed: no compass"} <= set(failures)
        assert not [text for text in failures if "barometer" in text]
        bench.type(heartbeat() + bytes(700) + b"\x03")
        assert not bench.run(0.5, lambda _: len(bench.craft.turning) < 4 or tilt(bench) > 10.0)
        assert bench.heap == heap
        assert (lengths(bench, start) > 1000.0).sum() <= 3
        assert lengths(bench, start).max() < 3000.0
        bench.channels[KILL] = HIGH
        bench.run(1.2)
        assert not bench.console.endswith(b">>> ")
        interrupt(bench)
        log, _ = read_flight(bench.files["flight-0001.midge"], "log")
        assert "A part failed: no link" in [message.text for message in log.messages]


def test_the_minimal_vehicle_flies_at_500_hz_and_stops_at_ctrl_c():
    with pico_bench("pico-minimal") as bench:
        lift_off(bench)
        start = bench.time
        assert not bench.run(1.0, lambda _: tilt(bench) > 5.0)
        assert len(lengths(bench, start)) == pytest.approx(500, abs=2)
        assert lengths(bench, bench.ticks[1].start).max() < 2000.0
        measured = lengths(bench, start).max()
        interrupt(bench)
        own = read_flight(bench.files["flight-0001.midge"], "log")[0].series["slowest_tick"].values[-5:-1].max()
        assert own == pytest.approx(measured - 60.0, abs=100.0)  # its own clock misses the loop's last few lines
