"""The flashed Pico build, on stock firmware. Every cycle and every bit on a wire is counted."""

import pytest

from command_line import midge
from compiled import needs_firmware
from host.vehicle.pico_flights import flood, lengths, pico_stand
from host.vehicle.piloting import MIDDLE, MODE, height, lift_off, pins_are_low, tilt
from midge_host._ulog.recorded import read_flight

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
