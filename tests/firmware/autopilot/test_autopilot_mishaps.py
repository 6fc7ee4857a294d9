"""The autopilot near the ground, short of sensors and at half its rate, judged by the simulator's truth."""

import math

import numpy as np
import pytest

from midge import signals
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.numerics.spatial import Vector3
from midge.signals import Sticks
from midge_host.simulator.conditions import Fault
from midge_host.simulator.vehicle import Vehicle
from trials.flight_trials import FLOW_ONLY, GPS_ONLY, hover_error, hovering, on_the_ground, since, tilt

EXACT = (1.0, 1.0)


def throttle(flight, position, seconds, until=None):
    flight.set_sticks(Sticks(0.0, 0.0, 0.0, position))
    return flight.advance(seconds, until)


def wandered(record):
    """The most m sideways from the first sample."""
    path = record.truth.position[:, :2]
    return np.linalg.norm(path - path[0], axis=1).max()


def flow_faults(kind, start):
    if kind == "zero":
        return [Fault("flow", "saturated", start), Fault("flow", "offset", start, offset=(-7.4, -7.4))]
    return [Fault("flow", kind, start)]


@pytest.mark.parametrize("vehicle", ["default", "reference"])
@pytest.mark.parametrize("seed", [0, 3])
def test_it_takes_off_straight_up_despite_the_accelerometers_bias(vehicle, seed):
    with hovering(1.0, seed, vehicle=vehicle, fitted=FLOW_ONLY) as flight:
        assert wandered(flight.record) < 0.08


@pytest.mark.parametrize("fitted", [FLOW_ONLY, GPS_ONLY], ids=["range", "barometer"])
@pytest.mark.parametrize("speed", [1.8, 4.0])
def test_a_touchdown_that_clips_the_accelerometer_is_still_a_landing(fitted, speed):
    with hovering(6.0, 1, fitted=fitted) as flight:
        tuning = flight.autopilot.tuning
        tuning.landing_speed = tuning.max_descent = speed
        tuning.max_acceleration = 6.0
        assert flight.autopilot.set_mode(modes.LAND)
        assert flight.advance(9.0, until=lambda now: now.truth.on_ground)
        assert flight.world.ground.touchdown_speed > 0.9 * speed
        flight.advance(0.1)
        assert abs(flight.now.estimate.velocity[2]) < 0.3
        assert flight.advance(1.5, until=lambda now: not now.armed)


@pytest.mark.parametrize("kind", ["nan", "frozen", "saturated", "zero"])
def test_a_craft_that_loses_its_flow_at_speed_brakes_and_lands_there(kind):
    with hovering(1.0, 2, fitted=FLOW_ONLY, faults=flow_faults(kind, 13.0)) as flight:
        flight.autopilot.tuning.max_speed = 1.0
        assert flight.autopilot.go_to(Vector3(30.0, 0.0, 1.0))
        assert flight.advance(7.0, until=lambda now: now.mode == modes.LAND)
        start = flight.time
        assert 15.0 < start < 16.4  # it rides out a second or two
        assert flight.advance(6.0, until=lambda now: not now.armed)
        assert wandered(since(flight, start)) < 0.7  # keeping level, it would slide 2 m
        assert not flight.now.truth.crashed


@pytest.mark.parametrize("kind", ["nan", "zero"])
def test_flow_that_looks_sound_on_the_ground_and_never_works_ends_in_a_landing_on_the_spot(kind):
    with on_the_ground(0, fitted=FLOW_ONLY, faults=flow_faults(kind, 0.0)) as flight:
        assert flight.autopilot.go_to(Vector3(0.0, 0.0, 1.0))
        assert flight.autopilot.arm()
        assert flight.advance(10.0, until=lambda now: not now.armed)
        assert flight.record.truth.position[:, 2].max() > 0.3
        assert wandered(flight.record) < 0.25


@pytest.mark.parametrize("kind", ["saturated", "infinity", "dead"])
def test_flow_that_is_plainly_bad_on_the_ground_gives_no_position_to_arm_with(kind):
    with on_the_ground(0, fitted=FLOW_ONLY, faults=flow_faults(kind, 0.0)) as flight:
        assert not (flight.record.known & signals.POSITION).any()
        assert not flight.autopilot.set_mode(modes.POSITION_HOLD)


@pytest.mark.parametrize("mode", [modes.ACRO, modes.STABILIZE])
def test_with_only_an_imu_a_pilot_flies_and_the_landing_is_noticed(mode):
    with on_the_ground(1, errors=EXACT, fitted=0) as flight:
        assert not flight.autopilot.set_mode(modes.ALTITUDE_HOLD)
        assert flight.autopilot.set_mode(mode)
        assert flight.autopilot.arm()
        throttle(flight, 0.55, 2.0)
        assert flight.now.truth.position[2] > 1.0
        assert throttle(flight, 0.47, 15.0, lambda now: now.landed or now.truth.on_ground)
        assert not flight.now.landed
        assert throttle(flight, 0.0, 1.5, lambda now: now.landed)
        assert tilt(flight.record.truth.attitude).max() < 6.0


def test_with_only_an_imu_a_long_fall_is_not_a_landing():
    with on_the_ground(1, errors=EXACT, fitted=0) as flight:
        assert flight.autopilot.arm()
        throttle(flight, 1.0, 16.0)
        assert not throttle(flight, 0.0, 9.0, lambda now: now.landed)
        before = flight.now.truth.velocity[2]
        flight.advance(0.5)
        assert before < -10.0 and flight.now.truth.velocity[2] == pytest.approx(before, abs=0.75)  # the air holds it


@pytest.mark.parametrize(("errors", "hover"), [(EXACT, 0.5), ((1.15, 1.0), 0.435), ((0.85, 1.0), 0.55)])
def test_with_only_an_imu_land_feels_for_the_ground_and_disarms_there(errors, hover):
    with on_the_ground(1, errors=errors, fitted=0) as flight:
        assert flight.autopilot.arm()
        throttle(flight, hover + 0.05, 2.0)
        throttle(flight, hover, 6.0)
        height = flight.now.truth.position[2]
        assert height > 3.0
        assert flight.autopilot.set_mode(modes.LAND)
        assert flight.advance(30.0, until=lambda now: now.truth.on_ground or not now.armed)
        assert flight.now.armed
        assert flight.advance(3.0, until=lambda now: not now.armed)
        assert flight.world.ground.hardest_touchdown < math.sqrt(2.0 * 0.15 * signals.GRAVITY * height)


def test_with_only_an_imu_the_tilt_stays_true_in_gusts():
    with on_the_ground(13, errors=EXACT, fitted=0, gusts=2.0) as flight:
        assert flight.autopilot.arm()
        throttle(flight, 0.7, 5.0)
        throttle(flight, 0.55, 40.0)
        assert tilt(since(flight, 10.0).truth.attitude).max() < 4.0


def test_it_flies_through_failed_reads_of_the_imu():
    """Ten milliseconds in each tenth of a second."""
    starts = np.arange(11.0, 14.0, 0.1)
    faults = [Fault(sensor, "nan", time, time + 0.01) for sensor in ("gyroscope", "accelerometer") for time in starts]
    with hovering(1.0, fitted=FLOW_ONLY, faults=faults) as flight:
        assert hover_error(flight, 6.0) < 0.15


@pytest.mark.parametrize(("fitted", "most"), [(FLOW_ONLY, 0.15), (GPS_ONLY, 1.0)], ids=["flow", "gps"])
def test_at_500_hertz_it_takes_off_recovers_from_an_upset_hovers_and_lands(fitted, most):
    with on_the_ground(0, stack_rate=500, fitted=fitted) as flight:
        assert flight.commander.take_off(1.5)
        assert flight.commander.arm()
        flight.advance(6.0)
        flight.world.upset(Vector3(math.radians(60.0), 0.0, 0.0))
        flight.advance(8.0)
        assert tilt(since(flight, 12.0).truth.attitude).max() < 10.0
        assert flight.now.truth.position[2] == pytest.approx(1.55, abs=most)
        assert hover_error(flight, 8.0) < most


def test_any_other_rate_is_refused():
    with pytest.raises(ValueError, match="500, 1000 or 2000"):
        Autopilot(Vehicle.load("default").airframe(), rate=250)
