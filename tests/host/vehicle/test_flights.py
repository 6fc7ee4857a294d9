"""The flashed program flies in the Unix port, through its drivers and the parts' models, with the heap locked."""

import math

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
    unix_stand,
    world_for,
)
from midge.autopilot import modes
from midge.navigation import map_file
from midge.navigation.grid import WALL
from midge_host.sitl.fitting import with_motors_swapped, with_part_turned
from midge_host.sitl.stand import flashed_files
from midge_host.sitl.unix.stand import UnixStand

pytestmark = needs_unix_port

TICKS_PERIOD = 1 << 30  # µs


def until_stopped(stand, seconds):
    assert stand.run(seconds, lambda _: not stand.craft.turning), texts(stand.console)


def assert_landed(stand):
    assert stand.craft.truth.on_ground
    assert not stand.craft.truth.crashed
    assert stand.is_running


def send(stand, name, *fields):
    writer = mav.MAVLink(None, 255, 190)
    stand.type(getattr(writer, f"{name}_encode")(*fields).pack(writer))


@pytest.mark.long
def test_the_indoor_vehicle_explores_lands_and_saves_its_map_and_log(tmp_path):
    with unix_stand("pico-indoor", RC_MODE_MIDDLE=modes.EXPLORE) as stand:
        start = stand.craft.truth.position.copy()
        lift_off(stand)
        stand.channels[MODE] = MIDDLE
        before = stand.storage
        until_stopped(stand, 90.0)
        assert stand.storage == before
        assert_landed(stand)
        assert stand.craft.world.walls.contacts == 0
        assert np.linalg.norm(stand.craft.truth.position - start) < 0.5
        stand.run(5.0)
        grid = map_file.parse(stand.files["map.midge"].decode())
        assert sum(grid.kind(column, row) == WALL for column in range(128) for row in range(128)) > 100
        with stand.plugged_in() as port:
            assert midge("logs", "--port", port, "--out", tmp_path).exit_code == 0
    log = ULog(str(tmp_path / "flight-0001.ulg"))
    heights = -log.get_dataset("vehicle_local_position").data["z"]
    assert heights.max() - heights[-1] == pytest.approx(1.0, abs=0.3)
    assert "Armed" in [message.message for message in log.logged_messages]


@pytest.mark.parametrize("name", ["pico-outdoor", "esp32-outdoor"])
@pytest.mark.long
def test_an_outdoor_vehicle_flies_out_and_comes_home_when_its_receiver_is_unplugged(name):
    with unix_stand(name, RETURN_HEIGHT=3.0) as stand:
        lift_off(stand, 2.0)
        stand.channels[PITCH] = HIGH
        assert stand.run(10.0, lambda _: stand.craft.truth.position[0] > 8.0)
        stand.unplug("receiver")
        until_stopped(stand, 40.0)
        assert_landed(stand)
        assert math.hypot(*stand.craft.truth.position[:2]) < 2.5


@pytest.mark.long
def test_the_minimal_vehicle_stays_level_and_follows_its_stick():
    with unix_stand("pico-minimal") as stand:
        lift_off(stand)
        assert not stand.run(3.0, lambda _: tilt(stand) > 5.0)
        stand.channels[PITCH] = 1750
        stand.run(1.0)
        assert stand.craft.truth.velocity[0] > 1.0


@pytest.mark.long
def test_the_clock_wrapping_in_flight_changes_nothing():
    paths = []
    for start in (0, TICKS_PERIOD - 12_000_000):
        with unix_stand("pico-indoor", start) as stand:
            lift_off(stand)
            assert stand.time < 11.5
            stand.run(14.0 - stand.time)
            paths.append([*stand.craft.truth.position, *stand.craft.pulses])
    assert paths[1] == pytest.approx(paths[0], rel=1e-3)
    assert paths[1][2] > 0.6


@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("pico-minimal", "ctrl-c"),
        ("pico-minimal", "two ctrl-cs"),
        *((name, way) for name in ("pico-minimal", "pico-outdoor") for way in (RuntimeError, SystemExit)),
    ],
)
def test_each_exit_in_flight_leaves_the_motors_pins_low(name, way):
    with unix_stand(name) as stand:
        lift_off(stand, 0.3)
        if isinstance(way, str):
            stand.type(b"\x03" * (1 + way.startswith("two")))
        else:
            stand.raise_in_program(way)
        until_stopped(stand, 0.03)
        stand.run(1.0)
        assert pins_are_low(stand)
        assert not stand.run(1.0, lambda _: stand.craft.turning)
        assert not stand.watchdog_resets
        assert "flight-0001.midge" in stand.files


def test_a_hang_in_flight_ends_in_a_reset_and_the_craft_does_not_arm_again():
    with unix_stand("pico-minimal") as stand:
        lift_off(stand, 0.3)
        stand.hang()
        until_stopped(stand, 0.15)
        assert len(stand.watchdog_resets) == 1
        stand.channels[THROTTLE] = LOW
        assert not stand.run(6.0, lambda _: stand.craft.turning)


def test_with_a_link_on_usb_no_byte_stops_a_flight_and_ctrl_c_gives_the_repl_on_the_ground():
    with unix_stand("pico-outdoor") as stand:
        lift_off(stand, 0.3)
        for data in (b"\x03\x03", heartbeat()[10:], bytes(range(256))):
            stand.type(data)
            assert not stand.run(0.6, lambda _: not stand.craft.turning)
        stand.channels[THROTTLE] = LOW
        assert stand.run(5.0, lambda _: stand.craft.truth.on_ground)
        stand.run(1.0)
        stand.channels[ARM] = LOW
        stand.run(0.5)
        stand.type(b"\x03")
        assert stand.run(3.0, lambda _: not stand.is_running)
        assert pins_are_low(stand)
        assert "flight-0001.midge" in stand.files


def test_the_kill_switch_stops_the_motors():
    with unix_stand("pico-minimal") as stand:
        lift_off(stand, 0.3)
        stand.channels[KILL] = HIGH
        until_stopped(stand, 0.12)


@pytest.mark.parametrize("name", ["pico-minimal", "pico-outdoor"])
def test_an_unplugged_imu_stops_the_motors(name):
    with unix_stand(name) as stand:
        lift_off(stand, 0.3)
        stand.unplug("imu")
        until_stopped(stand, 0.2)
        assert stand.is_running


def test_a_stuck_bus_leaves_the_pilot_flying_and_a_lost_radio_then_lands_the_craft():
    with unix_stand("pico-indoor") as stand:
        lift_off(stand)
        stand.jam_i2c()
        assert not stand.run(4.0, lambda _: tilt(stand) > 15.0 or height(stand) < 0.5)
        assert any(text.startswith("Failsafe") for text in texts(stand.console))
        stand.unplug("receiver")
        until_stopped(stand, 15.0)
        assert_landed(stand)


def test_a_loop_that_keeps_overrunning_lands():
    with unix_stand("pico-outdoor") as stand:
        lift_off(stand)
        stand.delay_us = 400
        until_stopped(stand, 15.0)
        assert_landed(stand)
        assert "Failsafe: loop overruns" in texts(stand.console)


@pytest.mark.parametrize("mistake", ["turned", "swapped"])
def test_a_wrongly_built_craft_is_stopped_near_the_ground(mistake):
    board = board_named("pico-minimal")
    built = with_part_turned(board, "imu", "y", "z") if mistake == "turned" else with_motors_swapped(board, 0, 1)
    with UnixStand(built, flashed_files(board, "x64", {"CAL_DONE": 15}), world_for(board)) as stand:
        arm(stand)
        stand.channels[THROTTLE] = 1600
        until_stopped(stand, 2.0)
        assert height(stand) < 2.0


def test_a_parameter_set_in_flight_is_saved_only_after_disarming():
    with unix_stand("pico-outdoor") as stand:
        arm(stand)
        before = stand.storage
        send(stand, "param_set", 1, 1, b"MAX_SPEED", 2.0, mav.MAV_PARAM_TYPE_REAL32)
        stand.run(5.0)
        assert stand.storage == before
        stand.channels[ARM] = LOW
        stand.run(4.0)
        assert b"MAX_SPEED" in stand.files["parameters.midge"]


def test_a_return_leaves_the_saved_map_and_a_quick_rearming_does_not_lose_the_log():
    with unix_stand("pico-indoor", RC_MODE_MIDDLE=modes.RETURN) as stand:
        lift_off(stand)
        stand.channels[MODE], stand.channels[THROTTLE] = MIDDLE, LOW
        until_stopped(stand, 30.0)
        arm(stand, patience=stand.time + 10.0)
        assert {"flight-0001.midge", "map.midge"} & set(stand.files) == {"flight-0001.midge"}


def arm_eagerly(stand, patience):
    """Works the switch until the first pulse above the shortest, whether or not a motor turns."""
    end = stand.time + patience
    while stand.time < end:
        stand.channels[ARM] = LOW
        stand.run(0.1)
        stand.channels[ARM] = HIGH
        if stand.run(0.12, lambda _: max(stand.craft.pulses) > 1010.0):
            return
    raise AssertionError("it did not arm")


@pytest.mark.parametrize("name", ["pico-minimal", "pico-outdoor"])
def test_the_escs_have_armed_before_the_craft_can_at_power_up(name):
    with unix_stand(name) as stand:
        arm_eagerly(stand, 12.0)
        assert len(stand.craft.turning) == 4


@pytest.mark.parametrize("pause", ["save", pytest.param("stall", marks=pytest.mark.long)])
def test_the_escs_have_armed_again_before_the_craft_can_after_a_pause(pause):
    with unix_stand("pico-outdoor") as stand:
        if pause == "save":
            lift_off(stand, 0.2)
            stand.channels[THROTTLE] = LOW
            assert stand.run(5.0, lambda _: stand.craft.truth.on_ground)
            stand.run(1.0)
            stand.channels[ARM] = LOW
            assert stand.run(3.0, lambda _: stand.wiring.time_ns - stand.motor_pins[0].word_time_ns > 10e6)
        else:
            stand.run(9.0)
        stand.delay_us = 600_000  # a real chip's save is slower than this one's, whose computing takes no time
        assert stand.run(1.0, lambda _: not stand.escs[0].is_armed)
        stand.delay_us = 0
        arm_eagerly(stand, 8.0)
        assert len(stand.craft.turning) == 4


def test_the_stored_system_id_is_used_from_the_start():
    with unix_stand("pico-outdoor", MAV_SYS_ID=7) as stand:
        stand.run(10.0, lambda _: len(stand.console) > 100)
        assert mav.MAVLink(None).parse_buffer(bytes(stand.console))[0].get_srcSystem() == 7


def test_a_damaged_store_blocks_arming_and_says_so():
    board = board_named("pico-outdoor")
    files = flashed_files(board, "x64", {"CAL_DONE": 15})
    with UnixStand(board, files | {"parameters.midge": files["parameters.midge"][:-1]}) as stand:
        with pytest.raises(AssertionError, match="Not armed: parameters are damaged"):
            arm(stand, patience=9.0)
        assert "The stored parameters are damaged" in texts(stand.console)


def test_a_missing_part_stops_the_start_with_its_name_and_the_pins_low():
    with unix_stand("pico-outdoor") as stand:
        stand.unplug("barometer")
        stand.run(5.0, lambda _: b">>>" in stand.console)
        assert b"BMP280 at I2C address 0x76: nothing answers" in stand.console
        assert pins_are_low(stand)
