"""Lift-off and landing of a craft whose true thrust is 0.6 to 3 times the stated, judged by the simulator's truth."""

import math
from contextlib import contextmanager

import numpy as np
import pytest

from firmware.safety import stack_rig
from firmware.safety.craft import ARM_SWITCH, HIGH, INDOOR, LOW, MIDDLE, MINIMAL, MODE_SWITCH, OUTDOOR, Craft
from midge import signals
from midge.autopilot import modes
from midge.numerics.spatial import Vector3
from midge.signals import Sticks
from midge_host.simulator.conditions import Fault
from simulated import EXAMPLE_VEHICLES
from trials.flight_trials import FLOW_ONLY, GPS_ONLY, on_the_ground, since

STRENGTHS = [0.6, 1.0, 1.9, 3.0]  # true thrust over stated
SHORT = str(EXAMPLE_VEHICLES / "short.toml")
IDLE = 1050.0  # µs
FEET = 0.05  # m, the height of a standing craft


def make_strong(flight, strength):
    for rotor in flight.world.rotors:
        rotor.strength = strength


@contextmanager
def standing(strength, seed=0, **conditions):
    with on_the_ground(seed, errors=(1.0, 1.0), **conditions) as flight:
        make_strong(flight, strength)
        yield flight


@contextmanager
def aloft(strength, height, seed=0, **conditions):
    with standing(strength, seed, **conditions) as flight:
        assert flight.autopilot.take_off(height)
        assert flight.autopilot.arm()
        flight.advance(6.0 + height)
        assert flight.now.truth.position[2] == pytest.approx(height, abs=1.0)
        yield flight


def throttle(flight, position):
    flight.set_sticks(Sticks(0.0, 0.0, 0.0, position))


def fly_by_eye(flight, strength, climb_for, seconds, until=None):
    """A pilot who sees the truth and knows the default craft's hover. `climb_for` gives m/s for a height."""
    for _ in range(round(seconds / 0.04)):
        truth = flight.now.truth
        lift = (1.0 + 0.3 * (climb_for(truth.position[2]) - truth.velocity[2])) / strength  # of the stated weight
        throttle(flight, float(np.clip(0.5 * lift if lift < 1.0 else 0.5 + (lift - 1.0) / 2.59, 0.06, 1.0)))
        if flight.advance(0.04, until):
            return


def hover_by_eye(flight, strength, height):
    assert flight.now.armed or flight.autopilot.arm()
    fly_by_eye(flight, strength, lambda now: np.clip(height - now, -2.0, 2.0), 6.0 + height / 2.0)


def assert_lands(flight, within, hardest=1.5):
    """It never takes itself for landed in the air, and it knows soon after it is down."""
    start = flight.time
    assert flight.advance(within, until=lambda now: now.landed)
    record = since(flight, start)
    assert flight.now.truth.on_ground
    touchdown = np.flatnonzero(record.truth.on_ground)[0]
    assert flight.time - record.t[touchdown] < 4.0
    assert -record.truth.velocity[touchdown - 1, 2] < hardest


@pytest.mark.parametrize("vehicle", ["default", SHORT], ids=["default", "short"])
@pytest.mark.parametrize("strength", STRENGTHS)
def test_a_take_off_idles_for_a_second_rises_gently_and_is_noticed(strength, vehicle):
    with standing(strength, vehicle=vehicle, fitted=FLOW_ONLY) as flight:
        assert flight.autopilot.take_off(1.0)
        assert flight.autopilot.arm()
        start = flight.time
        flight.advance(7.0)
        record = since(flight, start)
    heights = record.truth.position[:, 2] - FEET
    assert record.pulses[record.t < start + 1.0].max() == IDLE
    assert record.t[heights > 0.2][0] - start < 3.5
    assert record.truth.velocity[:, 2].max() < 1.0
    assert heights.max() < 1.15
    assert heights[-1] == pytest.approx(1.0, abs=0.1)
    assert record.t[record.landed == 0][0] == pytest.approx(record.t[record.truth.on_ground == 0][0], abs=0.2)


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("mode", [modes.ALTITUDE_HOLD, modes.POSITION_HOLD])
@pytest.mark.parametrize(("stick", "height"), [(0.42, 3.0), (0.3, 6.0), (0.0, 10.0)])
def test_a_hold_lands_only_on_the_ground(strength, mode, stick, height):
    with aloft(strength, height, seed=mode, vehicle=SHORT, fitted=GPS_ONLY) as flight:
        throttle(flight, stick)
        flight.advance(0.05)
        assert flight.autopilot.set_mode(mode)
        assert_lands(flight, 90.0, hardest=1.7)


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("fitted", [GPS_ONLY, FLOW_ONLY], ids=["barometer", "range"])
@pytest.mark.parametrize("mode", [modes.LAND, modes.RETURN])
def test_an_automatic_landing_ends_on_the_ground(strength, fitted, mode):
    with aloft(strength, 3.0, fitted=fitted) as flight:
        flight.autopilot.tuning.return_height = 3.0
        flight.autopilot.tuning.landing_speed = 0.4 if mode == modes.LAND else 0.15
        assert flight.autopilot.set_mode(mode)
        assert_lands(flight, 40.0, hardest=0.8)
        assert flight.advance(0.1, until=lambda now: not now.armed)


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("fitted", [0, GPS_ONLY], ids=["imu", "barometer"])
@pytest.mark.parametrize("mode", [modes.ACRO, modes.STABILIZE])
def test_a_pilots_lift_off_and_landing_are_noticed(strength, fitted, mode):
    with standing(strength, 1, fitted=fitted) as flight:
        assert flight.autopilot.set_mode(mode)
        assert flight.autopilot.arm()
        throttle(flight, 0.4 / max(strength, 0.8))  # at most four fifths of a hover
        assert not flight.advance(3.0, until=lambda now: not now.landed)
        hover_by_eye(flight, strength, 3.0)
        fly_by_eye(flight, strength, lambda _: -0.5, 12.0, until=lambda now: now.truth.on_ground)
        record = flight.record
        assert not record.landed[record.truth.position[:, 2] > FEET + 0.1].any()
        throttle(flight, 0.0)
        assert flight.advance(1.5, until=lambda now: now.landed)


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize(("height", "hardest"), [(1.5, 1.5), (6.0, 1.6), (15.0, 2.0), (40.0, 3.0)])
def test_with_only_an_imu_a_landing_never_climbs_and_ends_on_the_ground(strength, height, hardest):
    with standing(strength, 2, fitted=0) as flight:
        hover_by_eye(flight, strength, height)
        start = flight.time
        assert flight.autopilot.set_mode(modes.LAND)
        assert_lands(flight, 40.0, hardest)
        assert since(flight, start).truth.position[:, 2].max() < height + 0.3


@pytest.mark.parametrize("strength", [0.6, 3.0])
@pytest.mark.parametrize("climb", [-4.0, 3.0])
def test_with_only_an_imu_a_landing_checks_a_climb_or_a_dive(strength, climb):
    with standing(strength, 3, fitted=0) as flight:
        hover_by_eye(flight, strength, 12.0)
        fly_by_eye(flight, strength, lambda _: climb, 1.2)
        start, height = flight.time, flight.now.truth.position[2]
        assert flight.autopilot.set_mode(modes.LAND)
        assert_lands(flight, 40.0, hardest=3.2)
        assert since(flight, start).truth.position[:, 2].max() < height + 2.5


@pytest.mark.parametrize("strength", [0.6, 3.0])
@pytest.mark.parametrize("lost", [False, True], ids=["switched", "altitude lost"])
def test_a_pilot_who_is_handed_the_throttle_finds_a_hover_at_its_middle(strength, lost):
    faults = [Fault("barometer", "dead", 16.0)] if lost else []
    with aloft(strength, 5.0, fitted=signals.BAROMETER, faults=faults) as flight:
        throttle(flight, 0.5)
        flight.advance(0.05)
        assert flight.autopilot.set_mode(modes.ALTITUDE_HOLD if lost else modes.STABILIZE)
        flight.advance(5.0)
        assert bool(flight.now.known & signals.ALTITUDE) != lost
        assert abs(flight.now.truth.velocity[2]) < 0.6


@pytest.mark.parametrize("strength", [1.3, 2.5])
@pytest.mark.parametrize("stick", [0.42, 0.5, 0.6, None])
def test_a_craft_that_drops_its_load_stays_up(strength, stick):
    with aloft(1.0, 8.0, fitted=GPS_ONLY) as flight:
        if stick:
            throttle(flight, stick)
            flight.advance(0.05)
            assert flight.autopilot.set_mode(modes.ALTITUDE_HOLD)
        make_strong(flight, strength)
        assert not flight.advance(15.0, until=lambda now: now.landed or now.truth.velocity[2] < -1.5)


@pytest.mark.parametrize("strength", [1.0, 2.3, 3.0])
def test_a_racer_that_hovers_just_above_idle_lands_only_on_the_ground(tmp_path, strength):
    racer = tmp_path / "racer.toml"
    racer.write_text('layout = "quad_x"\nmass = 0.6\nwheelbase = 0.22\nhover_throttle = 0.26\n')
    with aloft(strength, 5.0, vehicle=racer, fitted=GPS_ONLY) as flight:
        assert not flight.advance(10.0, until=lambda now: now.landed or abs(now.truth.velocity[2]) > 0.5)
        assert flight.autopilot.set_mode(modes.LAND)
        assert_lands(flight, 20.0)


@pytest.mark.parametrize("fitted", [0, GPS_ONLY], ids=["imu", "barometer"])
@pytest.mark.parametrize("climb", [0.03, 0.1])
def test_the_gentlest_lift_off_is_noticed(fitted, climb):
    with standing(1.0, fitted=fitted) as flight:
        assert flight.autopilot.arm()
        fly_by_eye(flight, 1.0, lambda _: climb, 30.0)
        record = flight.record
    assert record.truth.position[-1, 2] > 0.6
    assert not record.landed[record.truth.position[:, 2] > FEET + 0.3].any()


def test_a_craft_that_was_pinned_to_the_ceiling_does_not_land_there(tmp_path):
    room = tmp_path / "hall.txt"
    room.write_text(
        "\n".join(["#" * 40, *["#" + " " * 19 + "S "[row != 19] + " " * 18 + "#" for row in range(38)], "#" * 40])
    )
    with aloft(2.0, 1.0, room=room, fitted=FLOW_ONLY) as flight:
        throttle(flight, 0.8)
        flight.advance(0.05)
        assert flight.autopilot.set_mode(modes.POSITION_HOLD)
        flight.advance(10.0)
        assert flight.now.pulses.min() > 1800.0
        assert flight.autopilot.set_mode(modes.LAND)
        assert_lands(flight, 20.0)


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("mode", [modes.GO_TO, modes.WAYPOINTS, modes.TAKE_OFF, modes.POSITION_HOLD])
def test_a_craft_that_a_drifting_barometer_sets_down_notices_the_ground(strength, mode):
    """It reads 3 m too high within a minute, so the target goes under the ground."""
    faults = [Fault("barometer", "offset", 14.0 + 4.0 * step, offset=0.25) for step in range(12)]
    with aloft(strength, 1.5, fitted=GPS_ONLY, faults=faults) as flight:
        autopilot = flight.autopilot
        throttle(flight, 0.5)
        autopilot.mission.add(Vector3(0.0, 0.0, 1.5), wait=600.0)
        assert autopilot.set_mode(mode)
        assert flight.advance(70.0, until=lambda now: now.landed)
        assert flight.now.truth.on_ground
        flight.advance(0.1)
        assert flight.now.pulses.max() <= IDLE
        assert not flight.now.truth.crashed


def test_a_pilot_can_go_around_after_touching_the_ground():
    with aloft(1.9, 1.0, fitted=FLOW_ONLY) as flight:
        throttle(flight, 0.3)
        flight.advance(0.05)
        assert flight.autopilot.set_mode(modes.POSITION_HOLD)
        assert flight.advance(8.0, until=lambda now: now.truth.on_ground)
        flight.advance(0.4)
        throttle(flight, 0.8)
        assert flight.advance(2.0, until=lambda now: now.truth.position[2] > 0.5)


def test_a_craft_that_cannot_lift_itself_gives_up():
    with standing(0.3, fitted=GPS_ONLY) as flight:
        assert flight.autopilot.take_off(2.0)
        assert flight.autopilot.arm()
        assert flight.advance(10.0, until=lambda now: not now.armed)
        assert flight.record.pulses.max() > 1950.0


def test_gusts_are_not_taken_for_the_ground():
    with aloft(1.9, 30.0, fitted=GPS_ONLY, wind=(6.0, 0.0, 0.0), gusts=5.0) as flight:
        throttle(flight, 0.42)
        flight.advance(0.05)
        assert flight.autopilot.set_mode(modes.POSITION_HOLD)
        start = flight.time
        assert not flight.advance(60.0, until=lambda now: now.landed)
        assert math.isclose(since(flight, start).truth.velocity[:, 2].min(), 0.0, abs_tol=0.7)


def assert_stops_on_the_ground(craft, within):
    assert craft.time_to_stop(within) < math.inf, craft.news
    assert craft.height < 0.3, craft.news


@pytest.mark.parametrize("strength", STRENGTHS)
@pytest.mark.parametrize("height", [2.0, 35.0])
def test_a_lost_radio_brings_down_a_craft_that_has_only_an_imu(strength, height):
    with Craft(MINIMAL) as craft:
        make_strong(craft, strength)
        craft.switch(ARM_SWITCH, HIGH)
        hover_by_eye(craft, strength, height)
        start = craft.time
        craft.rig.is_transmitting = False
        assert_stops_on_the_ground(craft, 40.0)
        assert craft.since(start)[:, 2].max() < height + 0.3


@pytest.mark.parametrize("strength", [0.6, 3.0])
def test_a_gap_in_the_radio_neither_drops_nor_lifts_a_craft_under_a_pilots_throttle(strength):
    with Craft(MINIMAL) as craft:
        make_strong(craft, strength)
        craft.switch(ARM_SWITCH, HIGH)
        hover_by_eye(craft, strength, 3.0)
        craft.rig.is_transmitting = False
        assert not craft.advance(0.45, until=lambda now: abs(now.truth.velocity[2]) > 0.2)


@pytest.mark.parametrize("strength", [0.6, 3.0])
@pytest.mark.parametrize("kind", ["dead", "frozen"])
def test_a_dead_accelerometer_comes_down_on_the_thrust_that_was_learnt(strength, kind):
    with Craft(OUTDOOR, faults=[Fault("accelerometer", kind, 15.0)]) as craft:
        make_strong(craft, strength)
        craft.lift_off(4.0)
        craft.advance(15.0 - craft.time)
        height = craft.height
        assert_stops_on_the_ground(craft, 25.0)
        assert craft.since(15.0)[:, 2].max() < height + 0.5
        assert craft.record.truth.velocity[:, 2].min() > -1.8


@pytest.mark.parametrize("strength", [0.6, 3.0])
def test_an_explorer_takes_off_and_a_failsafe_lands_it(strength):
    with Craft(INDOOR, RC_MODE_MIDDLE=modes.EXPLORE) as craft:
        make_strong(craft, strength)
        craft.switch(ARM_SWITCH, HIGH)
        craft.switch(MODE_SWITCH, MIDDLE, wait=12.0)
        assert craft.height == pytest.approx(1.0, abs=0.2)
        craft.rig.is_transmitting = False
        assert_stops_on_the_ground(craft, 40.0)
        assert not craft.world.ground.crashed
        assert craft.world.walls.contacts == 0


@pytest.mark.parametrize("strength", [0.6, 3.0])
def test_a_pilot_who_takes_over_with_the_throttle_down_is_given_a_hover(strength):
    with Craft(OUTDOOR) as craft:
        make_strong(craft, strength)
        craft.switch(MODE_SWITCH, MIDDLE)
        craft.switch(ARM_SWITCH, HIGH)
        assert craft.command(stack_rig.TAKE_OFF, 5.0)
        craft.advance(10.0)
        craft.switch(MODE_SWITCH, LOW, wait=3.0)
        assert craft.now.mode == modes.STABILIZE
        assert abs(craft.now.truth.velocity[2]) < 0.5


def test_the_second_of_idling_before_a_take_off_is_not_idleness():
    with Craft(OUTDOOR, IDLE_TIMEOUT=1.0) as craft:
        craft.switch(ARM_SWITCH, HIGH, wait=0.6)
        assert craft.command(stack_rig.TAKE_OFF, 2.0)
        craft.advance(6.0)
        assert craft.height > 1.0


@pytest.mark.parametrize("jolt", [-2.0, 2.0])
@pytest.mark.parametrize(
    ("vehicle", "fitted"),
    [("default", OUTDOOR), ("default", MINIMAL), ("reference", MINIMAL), (SHORT, MINIMAL)],
    ids=["outdoor", "default", "reference", "short"],
)
def test_a_lost_radio_stops_a_craft_that_was_picked_up_without_its_propellers(vehicle, jolt, fitted):
    with Craft(fitted, vehicle, faults=[Fault("accelerometer", "offset", 6.0, 6.5, (0.0, 0.0, jolt))]) as craft:
        make_strong(craft, 0.0)
        craft.switch(ARM_SWITCH, HIGH)
        craft.sticks(0.08)
        assert craft.advance(3.0, until=lambda now: not now.landed)
        craft.advance(5.0)
        craft.rig.is_transmitting = False
        assert craft.advance(8.0, until=lambda now: not now.armed)


def test_a_craft_that_shakes_too_hard_to_lower_its_thrust_does_not_land_in_the_air():
    with aloft(3.0, 20.0, fitted=GPS_ONLY) as flight:
        flight.world.sensors.gyroscope._noise = 5.0  # rad/s, and white, so that no notch takes it out
        flight.advance(2.0)
        assert flight.autopilot.set_mode(modes.LAND)
        start = flight.time
        assert not flight.advance(8.0, until=lambda now: now.landed)
        assert np.mean(since(flight, start).pulses.min(axis=1) < IDLE + 1.0) > 0.25  # the mixer adds thrust


@pytest.mark.parametrize("mode", [MIDDLE, HIGH])
def test_a_fall_with_the_motors_cut_teaches_nothing_of_the_hover(mode):
    with Craft(OUTDOOR) as craft:
        craft.lift_off(28.0)
        craft.switch(MODE_SWITCH, mode)
        craft.switch(ARM_SWITCH, LOW, wait=1.0)
        craft.switch(ARM_SWITCH, HIGH)
        assert craft.advance(4.0, until=lambda now: now.truth.velocity[2] > -0.5)
        start = craft.time
        craft.advance(8.0)
        assert np.ptp(craft.since(start)[:, 2]) < 4.0
        assert since(craft, start + 1.0).pulses.min() > 1400.0


@pytest.mark.parametrize("angle", [90.0, 180.0])
def test_a_craft_that_is_knocked_over_as_it_lands_stops_its_motors(angle):
    with aloft(1.0, 1.0, fitted=GPS_ONLY) as flight:
        assert flight.autopilot.set_mode(modes.LAND)
        assert flight.advance(8.0, until=lambda now: now.truth.on_ground)
        flight.world.upset(Vector3(math.radians(angle), 0.0, 0.0), Vector3(0.0, 0.0, 0.0), duration=0.2)
        assert flight.advance(5.0, until=lambda now: not now.armed)
        assert flight.now.truth.position[2] < 0.2
