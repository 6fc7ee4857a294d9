"""The flashed Pico build, on stock firmware. Every cycle and every bit on a wire is counted."""

import pytest

from command_line import midge
from compiled import needs_firmware
from host.vehicle.faults import BROKEN_LINK, BROKEN_RECORDER, faulty_stand, heartbeat, set_off
from host.vehicle.pico_flights import flood, lengths, pico_stand
from host.vehicle.piloting import HIGH, KILL, MIDDLE, MODE, height, lift_off, pins_are_low, texts, tilt
from midge_host.formats.ulog.recorded import read_flight
from midge_host.sitl.pico.stand import PicoStand

pytestmark = needs_firmware


def interrupt(stand):
    stand.type(b"\x03")
    assert stand.run(0.15, lambda _: not stand.craft.turning)
    assert stand.run(10.0, lambda _: stand.console.endswith(b">>> "))
    assert pins_are_low(stand)
    assert not stand.run(0.3, lambda _: stand.watchdog_resets)
    assert "flight-0001.midge" in stand.files


def test_the_indoor_vehicle_holds_its_height_and_explores_within_its_time_and_memory(tmp_path):
    with pico_stand("pico-indoor", start_ticks_us=(1 << 30) - 10_000_000) as stand:
        lift_off(stand)
        heap = stand.heap
        stand.run(1.0)
        held = height(stand)
        assert not stand.run(1.5, lambda _: tilt(stand) > 5.0 or abs(height(stand) - held) > 0.15)
        stand.channels[MODE] = MIDDLE
        stand.run(2.0)
        assert abs(stand.craft.truth.angular_velocity[2]) > 1.0
        assert stand.heap == heap
        assert heap.free_bytes > 40_000
        assert lengths(stand, stand.ticks[1].start).max() < 1000.0
        stand.type(b"\x03")
        assert not stand.run(0.3, lambda _: not stand.craft.turning)
        stand.channels[KILL] = HIGH
        assert stand.run(0.15, lambda _: not stand.craft.turning)
        interrupt(stand)
        assert "map.midge" in stand.files
        (tmp_path / "flight.midge").write_bytes(stand.files["flight-0001.midge"])
    assert midge("report", tmp_path / "flight.midge").exit_code == 0
    page = (tmp_path / "flight.html").read_text("utf-8")
    assert ("<td>Lift-off</td>" in page, "<td>Touchdown</td>" in page) == (True, False)  # it was stopped in the air
    assert all(f"<h3>{title}</h3>" in page for title in ("Height", "Yaw rate", "Pulses", "Ticks"))


def test_a_flooded_link_lengthens_no_tick_of_the_outdoor_vehicle_past_its_period():
    with pico_stand("pico-outdoor") as stand:
        lift_off(stand)
        heap = stand.heap
        flood(stand, 2.0)
        assert stand.console.count(b"RETURN_HEIGHT") > 1
        assert stand.heap == heap
        assert lengths(stand, stand.ticks[1].start).max() < 1000.0
        assert height(stand) > 0.7


@pytest.mark.long
def test_the_craft_flies_on_through_a_stuck_bus_and_a_failed_recorder_sensor_and_link():
    faults = {"before": "spoil('compass')", "statement": "[0.0] * 99", "after": f"{BROKEN_LINK}\n{BROKEN_RECORDER}"}
    with faulty_stand(PicoStand, "rp2040", "pico-outdoor", **faults) as stand:
        lift_off(stand)
        heap, start, bus = stand.heap, stand.time, stand.wiring.i2c(stand.board.pins["i2c_sda"][0])
        stand.jam_i2c(25)
        assert stand.run(0.1, lambda _: not bus.stuck)
        set_off(stand)
        stand.run(1.0)
        failures = [text for text in texts(stand.console) if "no " in text]
        assert {"A part failed: no recorder", "A part failed: no compass"} <= set(failures)
        assert not [text for text in failures if "barometer" in text]
        stand.type(heartbeat() + bytes(700) + b"\x03")
        assert not stand.run(0.5, lambda _: len(stand.craft.turning) < 4 or tilt(stand) > 10.0)
        assert stand.heap == heap
        assert (lengths(stand, start) > 1000.0).sum() <= 3
        assert lengths(stand, start).max() < 3000.0
        stand.channels[KILL] = HIGH
        stand.run(1.2)
        assert not stand.console.endswith(b">>> ")
        interrupt(stand)
        log, _ = read_flight(stand.files["flight-0001.midge"], "log")
        assert "A part failed: no link" in [message.text for message in log.messages]


def test_the_minimal_vehicle_flies_at_500_hz_and_stops_at_ctrl_c():
    with pico_stand("pico-minimal") as stand:
        lift_off(stand)
        start = stand.time
        assert not stand.run(1.0, lambda _: tilt(stand) > 5.0)
        assert len(lengths(stand, start)) == pytest.approx(500, abs=2)
        assert lengths(stand, stand.ticks[1].start).max() < 2000.0
        measured = lengths(stand, start).max()
        interrupt(stand)
        own = read_flight(stand.files["flight-0001.midge"], "log")[0].series["slowest_tick"].values[-5:-1].max()
        assert own == pytest.approx(measured - 60.0, abs=100.0)  # its own clock misses the loop's last few lines
