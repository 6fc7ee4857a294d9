"""The estimator in the simulator's closed loop, with sensors that are badly mounted or misled by the craft itself."""

from contextlib import contextmanager

import numpy as np
import pytest

from midge import signals
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.estimation import health
from midge.mounts import Mount, Mounts
from midge.numerics.spatial import Vector3
from midge_host.flight.flight import Flight
from midge_host.simulator.conditions_file import Conditions, Range
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from trials.flight_trials import FLOW_ONLY, GPS_ONLY, since

HEIGHT = 1.5  # m


@contextmanager
def flying(fitted, values=None, mounts=None, heading=0.0):
    vehicle = Vehicle.load("default")
    conditions = Conditions("test", ranges={key: Range(value, value) for key, value in (values or {}).items()})
    autopilot = Autopilot(vehicle.airframe())
    autopilot.place_sensors(mounts or Mounts())
    with Flight(
        make_world(vehicle, seed=1, fitted=fitted, heading=heading, conditions=conditions), autopilot
    ) as flight:
        flight.advance(6.0)
        assert flight.autopilot.take_off(HEIGHT) and flight.autopilot.arm()
        flight.advance(6.0)
        yield flight


def dash_about(flight, legs):
    for leg in range(legs):
        assert flight.autopilot.go_to(Vector3(3.0 * (leg % 4 < 2), 3.0 * (0 < leg % 4 < 3), HEIGHT))
        flight.advance(3.0)


def speed_errors(record):
    return np.linalg.norm(record.estimate.velocity - record.truth.velocity, axis=1)


@pytest.mark.parametrize(
    ("fitted", "mounts"),
    [
        (FLOW_ONLY, Mounts(flow=Mount(Vector3(0.3, -0.2, -0.02), 0.06))),
        (FLOW_ONLY, Mounts(imu=Mount(Vector3(-0.1, 0.1, 0.1), 0.004), flow=Mount(delay=0.06))),
        (GPS_ONLY, Mounts(gps=Mount(Vector3(0.5, -0.5, 0.6), 0.3), barometer=Mount(Vector3(0.5, 0.0, 0.0), 0.2))),
    ],
    ids=["flow", "imu", "gps"],
)
def test_a_sensor_that_is_late_and_off_centre_does_nearly_as_well_as_one_that_is_not(fitted, mounts):
    errors = []
    for placed in (Mounts(), mounts):
        with flying(fitted, mounts=placed) as flight:
            dash_about(flight, 4)
            errors.append(np.sqrt(np.mean(speed_errors(since(flight, 12.0)) ** 2)))
    assert errors[1] < 1.3 * errors[0]


@pytest.mark.parametrize(("delay", "scale"), [(0.02, 1.15), (-0.02, 0.85)])
def test_it_learns_a_cameras_true_delay_and_scale(delay, scale):
    values = {"flow.delay": delay, "flow.scale": scale, "accelerometer.vibration": 10.0}
    with flying(FLOW_ONLY, values, Mounts(flow=Mount(delay=0.06))) as flight:
        dash_about(flight, 10)
        learnt = flight.autopilot.estimator.filter.flow.calibration
        assert learnt.lateness == pytest.approx(delay, abs=0.007)
        assert 1 / (1 - learnt.excess) == pytest.approx(np.mean(flight.world.sensors.flow.gain), abs=0.05)


@pytest.mark.parametrize("fitted", [GPS_ONLY, signals.BAROMETER], ids=["gps", "barometer alone"])
def test_the_rotors_wash_makes_no_false_climb_or_sink(fitted):
    with flying(fitted, {"barometer.ground_effect": 2.0}) as flight:
        assert flight.autopilot.set_mode(modes.LAND)
        assert flight.advance(15.0, lambda now: now.truth.on_ground)
        flight.advance(2.0)
        record = since(flight, 6.0)
        assert np.ptp(record.readings.barometer - record.truth.position[:, 2]) > 1.5
        assert np.abs(record.estimate.velocity - record.truth.velocity)[:, 2].max() < 0.2
        assert np.ptp((record.estimate.position - record.truth.position)[:, 2]) < 0.7


@pytest.mark.parametrize("fitted", [GPS_ONLY, GPS_ONLY & ~signals.MAGNETOMETER], ids=["compass", "none"])
def test_a_craft_that_takes_off_facing_the_other_way_than_it_thinks_stays_near(fitted):
    with flying(fitted, {"magnetometer.turn_deg": 180.0, "air.wind": 4.0}, heading=3.0) as flight:
        flight.advance(15.0)
        assert np.linalg.norm(flight.record.truth.position[:, :2], axis=1).max() < 3.0
        assert flight.now.known & signals.NORTH
        is_corrected = flight.autopilot.estimator.filter.health & health.HEADING_CORRECTED != 0
        assert is_corrected == (fitted == GPS_ONLY)
