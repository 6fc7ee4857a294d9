"""The flashed program flies in the Unix port, through its drivers and the parts' models, with the heap locked."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pyulog import ULog

from command_line import midge
from compiled import needs_unix_port
from firmware.link.station import mav
from host.vehicle.faults import heartbeat
from host.vehicle.piloting import (
    ARM,
    HIGH,
    KILL,
    LOW,
    MIDDLE,
    MODE,
    PITCH,
    THROTTLE,
    arm,
    board_named,
    height,
    lift_off,
    pins_are_low,
    texts,
    tilt,
    unix_bench,
    world_for,
)
from midge.autopilot import modes
from midge.navigation import map_file
from midge.navigation.grid import WALL
from midge_host.simulator.models.fitting import with_motors_swapped, with_part_turned
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_tools.errors import MidgeError

pytestmark = needs_unix_port

TICKS_PERIOD = 1 << 30  # µs


def until_stopped(bench, seconds):
    assert bench.run(seconds, lambda _: not bench.craft.turning), texts(bench.console)


def assert_landed(bench):
    assert bench.craft.truth.on_ground
    assert not bench.craft.truth.crashed
    assert bench.is_running


def send(bench, name, *fields):
    writer = mav.MAVLink(None, 255, 190)
    bench.type(getattr(writer, f"{name}_encode")(*fields).pack(writer))


@pytest.mark.long
def test_the_indoor_vehicle_explores_lands_and_saves_its_map_and_log(tmp_path):
    with unix_bench("pico-indoor", RC_MODE_MIDDLE=modes.EXPLORE) as bench:
        start = bench.craft.truth.position.copy()
        lift_off(bench)
        bench.channels[MODE] = MIDDLE
        before = bench.storage
        until_stopped(bench, 90.0)
        assert bench.storage == before
        assert_landed(bench)
        assert bench.craft.world.walls.contacts == 0
        assert np.linalg.norm(bench.craft.truth.position - start) < 0.5
        bench.run(5.0)
        grid = map_file.parse(bench.files["map.midge"].decode())
        walls = sum(grid.kind(column, row) == WALL for column in range(128) for row in range(128))
        assert 100 < walls < 400  # 19 m of wall, under three cells thick; late lasers smear it unless allowed for
        with bench.plugged_in() as port:
            assert midge("logs", "--port", port, "--out", tmp_path).exit_code == 0
    log = ULog(str(tmp_path / "flight-0001.ulg"))
    heights = -log.get_dataset("vehicle_local_position").data["z"]
    assert heights.max() - heights[-1] == pytest.approx(1.0, abs=0.3)
    assert "Armed" in [message.message for message in log.logged_messages]


@pytest.mark.parametrize("name", ["pico-outdoor", "esp32-outdoor"])
@pytest.mark.long
def test_an_outdoor_vehicle_flies_out_and_comes_home_when_its_receiver_is_unplugged(name):
    with unix_bench(name, RETURN_HEIGHT=3.0) as bench:
        lift_off(bench, 2.0)
        bench.channels[PITCH] = HIGH
        assert bench.run(10.0, lambda _: bench.craft.truth.position[0] > 8.0)
        bench.unplug("receiver")
        until_stopped(bench, 40.0)
        assert_landed(bench)
        assert math.hypot(*bench.craft.truth.position[:2]) < 2.5


@pytest.mark.long
def test_the_minimal_vehicle_stays_level_and_follows_its_stick():
    with unix_bench("pico-minimal") as bench:
        lift_off(bench)
        assert not bench.run(3.0, lambda _: tilt(bench) > 5.0)
        bench.channels[PITCH] = 1750
        bench.run(1.0)
        assert bench.craft.truth.velocity[0] > 1.0


@pytest.mark.long
def test_the_clock_wrapping_in_flight_changes_nothing():
    paths = []
    for start in (0, TICKS_PERIOD - 12_000_000):
        with unix_bench("pico-indoor", start) as bench:
            lift_off(bench)
            assert bench.time < 11.5
            bench.run(14.0 - bench.time)
            paths.append([*bench.craft.truth.position, *bench.craft.pulses])
    assert paths[1] == pytest.approx(paths[0], rel=1e-3)
    assert paths[1][2] > 0.6


@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("pico-minimal", "ctrl-c"),
        ("pico-minimal", "two ctrl-cs"),
        *((name, SystemExit) for name in ("pico-minimal", "pico-outdoor")),
    ],
)
def test_each_exit_in_flight_leaves_the_motors_pins_low(name, way):
    with unix_bench(name) as bench:
        lift_off(bench, 0.3)
        if isinstance(way, str):
            bench.type(b"\x03" * (1 + way.startswith("two")))
        else:
            bench.raise_in_program(way)
        until_stopped(bench, 0.03)
        bench.run(1.0)
        assert pins_are_low(bench)
        assert not bench.run(1.0, lambda _: bench.craft.turning)
        assert not bench.watchdog_resets
        assert "flight-0001.midge" in bench.files


def test_ctrl_c_with_the_slowest_servo_pulses_saves_the_flight_before_the_watchdog_can_bite():
    board = board_named("pico-minimal")
    slow = replace(board, parts=board.parts | {"motors": replace(board.parts["motors"], settings={"frequency": 50})})
    with UnixBench(slow, flashed_files(slow, "x64", {"CAL_DONE": 15}), world_for(slow)) as bench:
        lift_off(bench, 0.3)
        bench.type(b"\x03")
        assert bench.run(2.0, lambda _: not bench.is_running)
        assert (pins_are_low(bench), bench.watchdog_resets) == (True, [])
        assert "flight-0001.midge" in bench.files


def test_one_exception_in_the_imus_driver_lands_the_craft():
    with unix_bench("pico-outdoor") as bench:
        lift_off(bench)
        bench.raise_in_program(RuntimeError)
        assert bench.run(15.0, lambda _: not bench.craft.turning)
        assert bench.craft.truth.on_ground and not bench.craft.truth.crashed
        assert bench.is_running and "Landing" in texts(bench.console)


def test_a_hang_in_flight_ends_in_a_reset_and_the_craft_does_not_arm_again():
    with unix_bench("pico-minimal") as bench:
        lift_off(bench, 0.3)
        bench.hang()
        until_stopped(bench, 0.15)
        assert len(bench.watchdog_resets) == 1
        bench.channels[THROTTLE] = LOW
        assert not bench.run(6.0, lambda _: bench.craft.turning)


def test_with_a_link_on_usb_no_byte_stops_a_flight_and_ctrl_c_gives_the_repl_on_the_ground():
    with unix_bench("pico-outdoor") as bench:
        lift_off(bench, 0.3)
        for data in (b"\x03\x03", heartbeat()[10:], bytes(range(256))):
            bench.type(data)
            assert not bench.run(0.6, lambda _: not bench.craft.turning)
        bench.channels[THROTTLE] = LOW
        assert bench.run(5.0, lambda _: bench.craft.truth.on_ground)
        bench.run(1.0)
        bench.channels[ARM] = LOW
        bench.run(0.5)
        bench.type(b"\x03")
        assert bench.run(3.0, lambda _: not bench.is_running)
        assert pins_are_low(bench)
        assert "flight-0001.midge" in bench.files


def test_the_kill_switch_stops_the_motors():
    with unix_bench("pico-minimal") as bench:
        lift_off(bench, 0.3)
        bench.channels[KILL] = HIGH
        until_stopped(bench, 0.12)


@pytest.mark.parametrize("name", ["pico-minimal", "pico-outdoor"])
def test_an_unplugged_imu_stops_the_motors(name):
    with unix_bench(name) as bench:
        lift_off(bench, 0.3)
        bench.unplug("imu")
        until_stopped(bench, 1.3)  # it is flown through for about a second, in case it comes back
        assert bench.is_running


def test_a_stuck_bus_leaves_the_pilot_flying_and_a_lost_radio_then_lands_the_craft():
    with unix_bench("pico-indoor") as bench:
        lift_off(bench)
        bench.jam_i2c()
        assert not bench.run(4.0, lambda _: tilt(bench) > 15.0 or height(bench) < 0.5)
        assert any(text.startswith("Failsafe") for text in texts(bench.console))
        bench.unplug("receiver")
        until_stopped(bench, 15.0)
        assert_landed(bench)


def test_a_loop_that_keeps_overrunning_lands():
    with unix_bench("pico-outdoor") as bench:
        lift_off(bench)
        bench.delay_us = 400
        until_stopped(bench, 15.0)
        assert_landed(bench)
        assert "Failsafe: loop overruns" in texts(bench.console)


@pytest.mark.parametrize("mistake", ["turned", "swapped"])
def test_a_wrongly_built_craft_is_stopped_near_the_ground(mistake):
    board = board_named("pico-minimal")
    built = with_part_turned(board, "imu", "y", "z") if mistake == "turned" else with_motors_swapped(board, 0, 1)
    with UnixBench(built, flashed_files(board, "x64", {"CAL_DONE": 15}), world_for(board)) as bench:
        arm(bench)
        bench.channels[THROTTLE] = 1600
        until_stopped(bench, 2.0)
        assert height(bench) < 2.0


def test_a_parameter_set_in_flight_is_saved_only_after_disarming():
    with unix_bench("pico-outdoor") as bench:
        arm(bench)
        before = bench.storage
        send(bench, "param_set", 1, 1, b"MAX_SPEED", 2.0, mav.MAV_PARAM_TYPE_REAL32)
        bench.run(5.0)
        assert bench.storage == before
        bench.channels[ARM] = LOW
        bench.run(4.0)
        assert b"MAX_SPEED" in bench.files["parameters.midge"]


def test_a_return_leaves_the_saved_map_and_a_quick_rearming_does_not_lose_the_log():
    with unix_bench("pico-indoor", RC_MODE_MIDDLE=modes.RETURN) as bench:
        lift_off(bench)
        bench.channels[MODE], bench.channels[THROTTLE] = MIDDLE, LOW
        until_stopped(bench, 30.0)
        arm(bench, patience=bench.time + 10.0)
        assert {"flight-0001.midge", "map.midge"} & set(bench.files) == {"flight-0001.midge"}


def arm_eagerly(bench, patience):
    """Works the switch until the first pulse above the shortest, whether or not a motor turns."""
    end = bench.time + patience
    while bench.time < end:
        bench.channels[ARM] = LOW
        bench.run(0.1)
        bench.channels[ARM] = HIGH
        if bench.run(0.12, lambda _: max(bench.craft.pulses) > 1010.0):
            return
    raise AssertionError("it did not arm")


@pytest.mark.parametrize("name", ["pico-minimal", "pico-outdoor"])
def test_the_escs_have_armed_before_the_craft_can_at_power_up(name):
    with unix_bench(name) as bench:
        arm_eagerly(bench, 12.0)
        assert len(bench.craft.turning) == 4


@pytest.mark.parametrize("pause", ["save", pytest.param("stall", marks=pytest.mark.long)])
def test_the_escs_have_armed_again_before_the_craft_can_after_a_pause(pause):
    with unix_bench("pico-outdoor") as bench:
        if pause == "save":
            lift_off(bench, 0.2)
            bench.channels[THROTTLE] = LOW
            assert bench.run(5.0, lambda _: bench.craft.truth.on_ground)
            bench.run(1.0)
            bench.channels[ARM] = LOW
            assert bench.run(3.0, lambda _: bench.wiring.time_ns - bench.motor_pins[0].word_time_ns > 10e6)
        else:
            bench.run(9.0)
        bench.delay_us = 600_000  # a real chip's save is slower than this one's, whose computing takes no time
        assert bench.run(1.0, lambda _: not bench.escs[0].is_armed)
        bench.delay_us = 0
        arm_eagerly(bench, 8.0)
        assert len(bench.craft.turning) == 4


def test_the_stored_system_id_is_used_from_the_start():
    with unix_bench("pico-outdoor", MAV_SYS_ID=7) as bench:
        bench.run(10.0, lambda _: len(bench.console) > 100)
        assert mav.MAVLink(None).parse_buffer(bytes(bench.console))[0].get_srcSystem() == 7


def test_a_damaged_store_blocks_arming_and_says_so():
    board = board_named("pico-outdoor")
    files = flashed_files(board, "x64", {"CAL_DONE": 15})
    with UnixBench(board, files | {"parameters.midge": files["parameters.midge"][:-1]}) as bench:
        with pytest.raises(MidgeError, match="Not armed: parameters are damaged"):
            arm(bench, patience=9.0)
        assert "The stored parameters are damaged" in texts(bench.console)


def test_a_missing_part_stops_the_start_with_its_name_and_the_pins_low():
    with unix_bench("pico-outdoor") as bench:
        bench.unplug("barometer")
        bench.run(5.0, lambda _: b">>>" in bench.console)
        assert b"BMP280 at I2C address 0x76: nothing answers" in bench.console
        assert pins_are_low(bench)
