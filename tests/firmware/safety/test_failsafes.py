"""Each fault is caused in a simulated flight, and judged by the motors' pulses and the craft's true motion."""

import math

import numpy as np
import pytest

from firmware.safety import stack_rig as ground
from firmware.safety.craft import (
    ARM_SWITCH,
    HIGH,
    INDOOR,
    KILL_SWITCH,
    LOW,
    MIDDLE,
    MINIMAL,
    MODE_SWITCH,
    NO_RECEIVER,
    OFF,
    OUTDOOR,
    Craft,
    names,
)
from firmware.safety.trials import thrash, upset
from midge import signals
from midge.autopilot import modes
from midge.numerics.spatial import Vector3
from midge.safety.states import FlightState
from midge.subset import ints
from midge_host.simulator.conditions import Fault

FAULT_TIME = 25.0  # s, by when each craft is in place


def wait_for_the_fault(craft):
    craft.advance(FAULT_TIME - craft.time)
    assert craft.now.armed, craft.news


def fly_out(craft, metres=15.0):
    craft.lift_off(5.0)
    craft.sticks(0.5, pitch=0.8)
    assert craft.advance(20.0, lambda now: math.hypot(*now.truth.position[:2]) > metres)
    craft.sticks(0.5)
    craft.advance(3.0)


def from_home(craft):
    return math.hypot(*craft.now.truth.position[:2])


def assert_lands(craft, *failsafes, within=60.0):
    """The motors stop only once it is down, and it comes down gently."""
    assert craft.time_to_stop(within) < math.inf, craft.news
    assert craft.height < 0.15
    craft.advance(0.1)
    assert not craft.world.ground.crashed
    assert names(craft.rig.failsafes) >= set(failsafes)
    assert craft.motors_are_off


@pytest.mark.parametrize("rate", [1000, 500])
def test_a_lost_radio_brings_the_craft_home(rate):
    with Craft(OUTDOOR, rate=rate) as craft:
        fly_out(craft)
        craft.rig.is_transmitting = False
        assert_lands(craft, "NO_RADIO")
        assert from_home(craft) < 3.0
        assert "Failsafe: no radio" in craft.news


def test_a_lost_radio_lands_a_craft_that_has_only_an_imu():
    with Craft(MINIMAL) as craft:
        craft.lift_off(3.0)
        craft.rig.is_transmitting = False
        assert craft.time_to_stop(12.0) < math.inf
        assert craft.height < 0.3
        assert craft.world.ground.touchdown_tilt < math.radians(15.0)


def test_a_lost_radio_lands_an_indoor_craft_without_climbing():
    with Craft(INDOOR) as craft:
        craft.lift_off(0.8)
        start, height = craft.time, craft.height
        craft.rig.is_transmitting = False
        assert_lands(craft, "NO_RADIO")
        assert craft.since(start)[:, 2].max() < height + 0.3
        assert craft.world.walls.contacts == 0


@pytest.mark.parametrize(("action", "is_gentle"), [(2, True), (3, False)])
def test_a_parameter_chooses_landing_on_the_spot_or_stopping(action, is_gentle):
    with Craft(OUTDOOR, FS_RADIO_ACTION=action) as craft:
        fly_out(craft)
        craft.rig.is_transmitting = False
        if is_gentle:
            assert_lands(craft, "NO_RADIO")
            assert from_home(craft) > 12.0
        else:
            assert 0.5 <= craft.time_to_stop(1.0) < 0.6


def test_a_short_gap_in_the_radio_is_flown_through():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(5.0)
        craft.rig.is_transmitting = False
        craft.advance(0.4)
        craft.rig.is_transmitting = True
        craft.advance(2.0)
        assert (craft.stack.status.state, craft.rig.failsafes) == (FlightState.FLYING, 0)


def test_the_pilot_takes_the_craft_back_when_the_radio_returns():
    with Craft(OUTDOOR) as craft:
        fly_out(craft)
        craft.rig.is_transmitting = False
        craft.advance(2.0)
        craft.rig.is_transmitting = True
        craft.advance(0.5)
        assert craft.stack.status.state == FlightState.RETURNING
        craft.switch(MODE_SWITCH, MIDDLE)
        assert (craft.stack.status.state, craft.autopilot.mode) == (FlightState.FLYING, modes.ALTITUDE_HOLD)


def test_a_lost_ground_station_brings_home_a_craft_that_it_commands():
    with Craft(NO_RECEIVER) as craft:
        assert craft.command(ground.TAKE_OFF, 5.0)
        assert craft.command(ground.ARM)
        craft.advance(8.0)
        assert craft.command(ground.GO_TO, 15.0, 0.0, 5.0)
        craft.advance(10.0)
        assert from_home(craft) > 12.0
        craft.rig.is_linked = False
        assert_lands(craft, "NO_LINK")
        assert from_home(craft) < 3.0


def test_a_lost_ground_station_does_not_disturb_a_pilot():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(5.0)
        craft.rig.is_linked = False
        craft.advance(10.0)
        assert craft.rig.failsafes == 0
        assert craft.height > 4.0


def test_a_low_battery_brings_the_craft_home_in_time():
    with Craft(OUTDOOR, charge=0.33) as craft:
        fly_out(craft)
        assert_lands(craft, "LOW_BATTERY", within=200.0)
        assert from_home(craft) < 3.0


def test_a_critical_battery_lands_the_craft_where_it_is():
    with Craft(OUTDOOR, charge=0.13, BAT_LOW=0.0) as craft:
        fly_out(craft)
        assert_lands(craft, "CRITICAL_BATTERY", within=200.0)
        assert from_home(craft) > 12.0


@pytest.mark.parametrize("kind", ["dead", "frozen", "nan", "saturated"])
def test_a_gyroscope_that_stays_dead_stops_the_motors_until_a_restart(kind):
    with Craft(OUTDOOR, faults=[Fault("gyroscope", kind, FAULT_TIME, FAULT_TIME + 2.0)]) as craft:
        craft.lift_off(15.0)
        wait_for_the_fault(craft)
        assert 1.0 < craft.time_to_stop(1.2) < math.inf
        craft.sticks(0.0)
        craft.switch(ARM_SWITCH, LOW, wait=10.0)
        assert "DEAD_GYROSCOPE" in names(craft.stack.status.refusals)


@pytest.mark.parametrize("height", [3.0, 15.0])
@pytest.mark.parametrize("kind", ["dead", "frozen", "nan"])
def test_a_dead_accelerometer_brings_the_craft_down_under_power(kind, height):
    with Craft(OUTDOOR, faults=[Fault("accelerometer", kind, FAULT_TIME)]) as craft:
        craft.lift_off(height)
        wait_for_the_fault(craft)
        assert_lands(craft, "DEAD_ACCELEROMETER", within=35.0)
        assert from_home(craft) < 3.0
        assert "Failsafe: accelerometer is dead" in craft.news


@pytest.mark.parametrize(("sensor", "news"), [("barometer", "no barometer"), ("gps", "no GPS fix")])
def test_a_dead_sensor_ends_an_automatic_flight(sensor, news):
    with Craft(NO_RECEIVER, faults=[Fault(sensor, "dead", FAULT_TIME)]) as craft:
        assert craft.command(ground.TAKE_OFF, 5.0)
        assert craft.command(ground.ARM)
        wait_for_the_fault(craft)
        assert_lands(craft, "DEAD_SENSOR")
        assert f"Failsafe: {news}" in craft.news


@pytest.mark.parametrize("delay", [0.0, 0.05, 0.1, 0.15])  # s, through the time between two fixes
def test_the_gps_takes_over_from_a_dead_barometer_with_no_gap_and_the_craft_comes_home(delay):
    with Craft(NO_RECEIVER, faults=[Fault("barometer", "dead", FAULT_TIME + delay)]) as craft:
        assert craft.command(ground.GO_TO, 15.0, 0.0, 5.0)
        assert craft.command(ground.ARM)
        wait_for_the_fault(craft)
        assert craft.advance(60.0, lambda now: not now.armed)
        assert [text for text in craft.news if "Failsafe" in text] == ["Failsafe: no barometer"]
        assert math.hypot(*craft.now.truth.position[:2]) < 3.0


def test_a_dead_sensor_leaves_a_pilot_in_command():
    with Craft(OUTDOOR, faults=[Fault("gps", "dead", FAULT_TIME)]) as craft:
        craft.lift_off(5.0)
        wait_for_the_fault(craft)
        craft.advance(15.0)
        assert "DEAD_SENSOR" in names(craft.stack.status.failsafe)
        assert craft.stack.status.state == FlightState.FLYING
        assert craft.height > 3.0


def test_a_lost_estimate_lands_an_automatic_flight():
    faults = [Fault("gps", "dead", FAULT_TIME)]
    with Craft(NO_RECEIVER, faults=faults, ARM_WITHOUT=signals.GPS) as craft:
        assert craft.command(ground.GO_TO, 5.0, 0.0, 5.0)
        assert craft.command(ground.ARM)
        wait_for_the_fault(craft)
        assert_lands(craft, "NO_ESTIMATE")
        assert craft.news.count("Failsafe: estimate is not ready") == 1


def test_a_stuck_bus_ends_an_automatic_flight():
    with Craft(NO_RECEIVER) as craft:
        assert craft.command(ground.TAKE_OFF, 5.0)
        assert craft.command(ground.ARM)
        wait_for_the_fault(craft)
        craft.rig.bus_error_every = 10
        assert_lands(craft, "STUCK_BUS")


@pytest.mark.parametrize(("every", "lands"), [(4, True), (100, False)])
def test_repeated_overruns_land_the_craft_and_rare_ones_do_not(every, lands):
    with Craft(OUTDOOR) as craft:
        craft.lift_off(5.0)
        craft.rig.overrun_every = every
        if lands:
            assert_lands(craft, "OVERRUNS")
        else:
            assert craft.time_to_stop(15.0) == math.inf


def test_a_lost_propeller_stops_the_motors():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(30.0)
        craft.world.rotors[0].strength = 0.0
        assert craft.time_to_stop(2.0) < math.inf
        assert "CRASH" in names(craft.rig.failsafes)


def test_a_craft_that_is_knocked_onto_its_back_on_the_ground_stops():
    with Craft(MINIMAL) as craft:
        craft.switch(ARM_SWITCH, HIGH)
        craft.world.upset(Vector3(math.pi, 0.0, 0.0), Vector3(0.0, 0.0, 0.0), duration=0.4)
        assert craft.time_to_stop(1.5) < math.inf
        assert "CRASH" in names(craft.rig.failsafes)


@pytest.mark.parametrize(
    ("turns", "wiring"),
    [(1, (0, 1, 2, 3)), (2, (0, 1, 2, 3)), (3, (0, 1, 2, 3)), (0, (1, 0, 2, 3)), (0, (2, 1, 0, 3)), (0, (1, 2, 3, 0))],
)
def test_a_wrongly_built_craft_is_stopped_as_it_takes_off(turns, wiring):
    with Craft(MINIMAL, wait=0.0) as craft:
        craft.rig.board_turns, craft.rig.wiring = turns, ints(wiring)
        craft.advance(4.0)
        craft.switch(ARM_SWITCH, HIGH)
        assert craft.now.armed
        craft.sticks(0.6)
        assert craft.time_to_stop(2.0) < math.inf
        assert names(craft.rig.failsafes) & {"RUNAWAY", "CRASH"}
        assert craft.height < 2.0


@pytest.mark.parametrize("seed", range(3))
def test_violent_flying_is_not_taken_for_a_fault(seed):
    flights = thrash("default", seed, modes.ACRO), thrash("default", seed, modes.STABILIZE), upset("default", seed, 0.1)
    assert flights == (0, 0, 0)


@pytest.mark.parametrize(("limit", "sticks"), [("FENCE_RADIUS", (0.5, 0.0, 1.0)), ("FENCE_HEIGHT", (1.0,))])
def test_the_fence_brings_the_craft_back(limit, sticks):
    with Craft(OUTDOOR, **{limit: 20.0}) as craft:
        craft.lift_off(5.0)
        craft.sticks(*sticks)
        assert craft.advance(30.0, lambda now: now.mode in (modes.RETURN, modes.LAND))
        craft.sticks(0.5)
        assert_lands(craft, "OUTSIDE_FENCE")
        assert from_home(craft) < 3.0
        assert np.abs(craft.since(0.0)).max() < 28.0


def test_a_place_outside_the_fence_is_refused():
    with Craft(NO_RECEIVER, FENCE_RADIUS=20.0, FENCE_HEIGHT=10.0) as craft:
        assert not craft.command(ground.GO_TO, 15.0, 15.0, 5.0)
        assert not craft.command(ground.TAKE_OFF, 11.0)
        assert craft.command(ground.GO_TO, 10.0, 10.0, 5.0)


def test_the_kill_switch_stops_the_motors_for_good():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(30.0)
        craft.rig.channels[KILL_SWITCH] = HIGH
        assert craft.time_to_stop(0.12) < math.inf
        start = craft.time
        craft.switch(KILL_SWITCH, LOW, wait=1.0)
        assert np.all(craft.record.pulses[craft.record.t > start] == OFF)


@pytest.mark.parametrize("switch", [KILL_SWITCH, ARM_SWITCH])
def test_one_bad_frame_moves_no_switch(switch):
    with Craft(OUTDOOR) as craft:
        craft.lift_off(5.0)
        before = craft.rig.channels[switch]
        craft.switch(switch, LOW + HIGH - before, wait=0.007)
        craft.rig.channels[switch] = before
        assert craft.time_to_stop(1.0) == math.inf


def test_the_arm_switch_stops_the_motors_in_the_air_and_can_start_them_again():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(30.0)
        craft.switch(ARM_SWITCH, LOW, wait=0.5)
        assert craft.motors_are_off
        craft.switch(ARM_SWITCH, HIGH, wait=6.0)
        assert craft.height > 15.0
        assert abs(craft.now.truth.velocity[2]) < 2.0


def test_a_ground_station_must_force_a_disarm_in_the_air():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(5.0)
        assert not craft.command(ground.DISARM)
        assert not craft.motors_are_off
        assert craft.command(ground.FORCE_DISARM)
        assert craft.motors_are_off


def test_a_failsafe_is_timed_rightly_when_the_clock_wraps():
    with Craft(OUTDOOR, FS_RADIO_ACTION=3) as craft:
        craft.lift_off(5.0)
        craft.stack.events.time = (1 << 30) - 5000
        craft.advance(4.8)
        craft.rig.is_transmitting = False
        assert 0.5 <= craft.time_to_stop(1.0) < 0.6


def test_a_failsafe_flight_has_the_same_bits_in_micropython_with_the_heap_locked():
    pulses = []
    for runtime in ("native", "micropython"):
        with Craft(OUTDOOR, on=runtime) as craft:
            craft.lift_off(1.0)
            craft.rig.is_transmitting = False
            assert_lands(craft, "NO_RADIO")
            pulses.append(craft.record.pulses)
    np.testing.assert_array_equal(*pulses)


def test_a_craft_whose_accelerometer_came_back_still_knows_its_landing_and_then_needs_a_restart():
    with Craft(OUTDOOR, faults=[Fault("accelerometer", "frozen", FAULT_TIME, FAULT_TIME + 0.5)]) as craft:
        craft.lift_off(5.0)
        wait_for_the_fault(craft)
        assert craft.time_to_stop(30.0) < math.inf
        assert craft.height < 0.15
        assert "DEAD_ACCELEROMETER" in names(craft.stack.status.refusals)


def test_sticks_held_over_in_a_fall_do_not_cost_the_second_chance():
    with Craft(OUTDOOR) as craft:
        craft.lift_off(30.0)
        craft.sticks(0.5, roll=1.0)
        craft.switch(ARM_SWITCH, LOW, wait=1.5)
        craft.switch(ARM_SWITCH, HIGH, wait=0.9)
        assert (craft.stack.status.state, craft.rig.failsafes) == (FlightState.FLYING, 0)


@pytest.mark.parametrize("pulse", [LOW, MIDDLE])
def test_a_throttle_left_down_does_not_drop_a_craft_that_is_taken_over(pulse):
    with Craft(OUTDOOR) as craft:
        craft.switch(MODE_SWITCH, HIGH)
        assert craft.command(ground.TAKE_OFF, 10.0)
        assert craft.command(ground.ARM)
        craft.advance(12.0)
        craft.switch(MODE_SWITCH, pulse, wait=2.0)
        assert craft.now.mode <= modes.ALTITUDE_HOLD
        assert craft.height == pytest.approx(10.0, abs=1.0)
        for throttle in (0.5, 0.0):
            craft.sticks(throttle)
            craft.advance(1.0)
        assert craft.now.truth.velocity[2] < -0.8


def test_an_overridden_critical_battery_lands_the_craft_once_the_pilot_is_lost_and_needs_a_restart():
    with Craft(OUTDOOR, charge=0.13, BAT_LOW=0.0) as craft:
        fly_out(craft)
        assert craft.advance(200.0, lambda now: now.mode == modes.LAND)
        craft.switch(MODE_SWITCH, MIDDLE, wait=1.0)
        assert craft.stack.status.state == FlightState.FLYING
        start, height, craft.rig.is_transmitting = craft.time, craft.height, False
        assert_lands(craft, "CRITICAL_BATTERY", "NO_RADIO")
        assert craft.since(start)[:, 2].max() < height + 0.5


def test_a_pilot_keeps_a_craft_that_a_lost_ground_station_had_armed():
    with Craft(OUTDOOR) as craft:
        craft.switch(MODE_SWITCH, HIGH)
        assert craft.command(ground.ARM)
        craft.sticks(0.8)
        craft.rig.is_linked = False
        craft.advance(10.0)
        assert (craft.rig.failsafes, craft.now.mode) == (0, modes.POSITION_HOLD)


def move_indoors(craft):
    craft.lift_off(0.8)
    craft.sticks(0.5, roll=0.2, pitch=0.3)
    start = craft.since(0.0)[0, :2]
    assert craft.advance(10.0, lambda now: np.linalg.norm(now.truth.position[:2] - start) > 0.9)
    craft.sticks(0.5)
    craft.advance(2.0)
    return start


def test_an_explorer_flown_long_by_hand_on_a_battery_connected_late_still_comes_home():
    with Craft(INDOOR, EXP_TIME=30.0, faults=[Fault("battery", "offset", 0.0, 3.0, (-16.0,))], wait=7.0) as craft:
        start = move_indoors(craft)
        craft.advance(40.0)
        assert craft.command(ground.SET_MODE, modes.RETURN)
        assert_lands(craft)
        assert np.linalg.norm(craft.now.truth.position[:2] - start) < 0.5


def test_an_explorer_does_not_return_to_an_earlier_flights_home():
    with Craft(INDOOR) as craft:
        move_indoors(craft)
        assert craft.command(ground.SET_MODE, modes.LAND)
        assert_lands(craft)
        craft.sticks(0.0)
        craft.switch(ARM_SWITCH, LOW, wait=2.0)
        craft.lift_off(0.8)
        assert not craft.command(ground.SET_MODE, modes.RETURN)
        assert not craft.command(ground.SET_MODE, modes.EXPLORE)


def test_a_mission_that_was_broken_off_starts_afresh_after_disarming():
    with Craft(NO_RECEIVER) as craft:
        for east in (0.0, 5.0, 50.0):
            craft.autopilot.mission.add(Vector3(east, 0.0, 3.0))
        assert craft.command(ground.SET_MODE, modes.WAYPOINTS)
        assert craft.command(ground.ARM)
        assert craft.advance(30.0, lambda now: now.waypoint == 2)
        assert craft.command(ground.SET_MODE, modes.LAND)
        assert_lands(craft)
        assert craft.now.waypoint == 0
