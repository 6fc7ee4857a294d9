"""The autopilot in the simulator. Every expectation is of the true motion, which the firmware never sees."""

import math

import numpy as np
import pytest

from midge import signals
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.autopilot.mission import Mission
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import Readings, Sticks
from midge_host import Runtime
from midge_host.flight.flight import Flight
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.simulator.conditions import FAULTY_SENSORS, Fault
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from simulated import EXAMPLE_VEHICLES
from trials.flight_trials import (
    FLOW_ONLY,
    GPS_ONLY,
    flow_hover,
    gps_hover,
    hovering,
    lands_softly,
    on_the_ground,
    since,
    tilt,
    upset,
)

CENTRED = Sticks(0.0, 0.0, 0.0, 0.5)
DOWN = Sticks(0.0, 0.0, 0.0, 0.0)
EXACT = (1.0, 1.0)
VEHICLES = ["default", "reference", *sorted(map(str, EXAMPLE_VEHICLES.glob("*.toml")))]


def euler(record):
    return Quaternion(*record.truth.attitude.tolist()).euler()


def take_over(flight, mode):
    flight.set_sticks(CENTRED)
    flight.advance(0.1)
    assert flight.autopilot.set_mode(mode)


@pytest.mark.parametrize("seed", range(4))
def test_gps_holds_a_hover_in_gusts(seed):
    assert gps_hover(seed) < 1.0


@pytest.mark.parametrize("seed", range(4))
def test_flow_holds_a_hover(seed):
    assert flow_hover(seed) < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_it_recovers_from_a_60_degree_upset(seed):
    recovery, drop = upset(seed)
    assert recovery < 2.0
    assert drop < 1.0


@pytest.mark.parametrize("vehicle", VEHICLES, ids=lambda name: name.rpartition("/")[2])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_vehicle_flies_a_mission_from_its_file_alone(vehicle, seed):
    corners = [(0.0, 0.0, 3.0), (8.0, 0.0, 3.0), (8.0, 8.0, 5.0), (0.0, 0.0, 3.0)]
    with on_the_ground(seed, vehicle, gusts=2.0) as flight:
        autopilot = flight.autopilot
        assert all(autopilot.mission.add(Vector3(*corner)) for corner in corners)
        assert autopilot.set_mode(modes.WAYPOINTS)
        assert autopilot.arm()
        assert flight.advance(70.0, until=lambda now: not now.armed)
        truth = flight.record.truth
    for corner in corners:
        assert np.linalg.norm(truth.position - corner, axis=1).min() < 1.5
    assert truth.on_ground[-1]
    assert not truth.crashed[-1]
    assert math.hypot(*truth.position[-1, :2]) < 2.0
    assert tilt(truth.attitude).max() < 40.0


@pytest.mark.parametrize("seed", [0, 1])
def test_take_off_does_not_overshoot_whichever_way_the_model_is_wrong(seed):
    with hovering(1.0, seed, fitted=FLOW_ONLY) as flight:
        heights = flight.record.truth.position[:, 2] - 0.05
    assert heights[-1] == pytest.approx(1.0, abs=0.1)
    assert heights.max() < 1.15


def test_it_waits_at_a_waypoint_and_then_returns_at_its_height():
    with hovering(2.0) as flight:
        autopilot = flight.autopilot
        autopilot.mission.add(Vector3(0.0, 20.0, 2.0), wait=5.0)
        autopilot.mission.then = modes.RETURN
        assert autopilot.set_mode(modes.WAYPOINTS)
        assert flight.advance(80.0, until=lambda now: not now.armed)
        path = flight.record.truth.position
        assert not flight.now.truth.crashed
    assert (np.linalg.norm(path - [0.0, 20.0, 2.0], axis=1) < 1.5).sum() / 50 > 5.0
    coming_back = path[path[:, 1].argmax() :]
    assert coming_back[abs(coming_back[:, 1] - 10.0) < 5.0, 2] == pytest.approx(10.0, abs=1.2)
    assert math.hypot(*path[-1, :2]) < 2.0


def test_go_to_keeps_to_the_speed_limit_and_faces_the_goal():
    with hovering(3.0, errors=EXACT) as flight:
        flight.autopilot.tuning.max_speed = 2.0
        assert flight.autopilot.go_to(Vector3(-20.0, 20.0, 3.0))
        flight.advance(8.0)
        assert euler(flight.now)[2] == pytest.approx(math.radians(135.0), abs=0.15)
        flight.advance(12.0)
        truth = flight.record.truth
    assert np.linalg.norm(truth.velocity, axis=1).max() == pytest.approx(2.0, abs=0.4)
    assert truth.position[-1] == pytest.approx([-20.0, 20.0, 3.0], abs=1.5)


def test_acro_turns_at_the_sticks_rates_and_does_not_level():
    with hovering(40.0, errors=EXACT) as flight:
        take_over(flight, modes.ACRO)
        flight.set_sticks(Sticks(1.0, 0.0, 0.0, 0.5))
        flight.advance(0.5)
        assert flight.now.truth.angular_velocity == pytest.approx([6.0, 0.0, 0.0], abs=0.5)
        flight.set_sticks(CENTRED)
        flight.advance(0.6)
        assert tilt(flight.now.truth.attitude) > 150.0
        assert flight.now.truth.angular_velocity == pytest.approx([0.0, 0.0, 0.0], abs=0.3)
        assert flight.autopilot.set_mode(modes.POSITION_HOLD)
        flight.advance(12.0)
        assert np.linalg.norm(flight.now.truth.velocity) < 0.5
        assert not flight.now.truth.crashed


@pytest.mark.parametrize(
    ("sticks", "angles"), [(Sticks(1.0, 0.0, 0.0, 0.55), (35.0, 0.0)), (Sticks(0.0, -1.0, 0.0, 0.55), (0.0, -35.0))]
)
def test_stabilize_tilts_as_the_sticks_say(sticks, angles):
    with hovering(5.0, seed=1, errors=EXACT) as flight:
        take_over(flight, modes.STABILIZE)
        flight.set_sticks(sticks)
        flight.advance(1.2)
        assert np.degrees(euler(flight.now)[:2]) == pytest.approx(angles, abs=3.0)


def test_the_yaw_stick_turns_clockwise_and_the_heading_then_holds():
    with hovering(3.0) as flight:
        take_over(flight, modes.POSITION_HOLD)
        flight.set_sticks(Sticks(0.0, 0.0, 0.5, 0.5))
        flight.advance(2.0)
        assert flight.now.truth.angular_velocity[2] == pytest.approx(-1.5, abs=0.1)
        flight.set_sticks(CENTRED)
        flight.advance(2.0)
        heading = euler(flight.now)[2]
        flight.advance(5.0)
        assert math.remainder(euler(flight.now)[2] - heading, math.tau) == pytest.approx(0.0, abs=0.05)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_pilot_takes_off_holds_height_and_lands_on_the_barometer_alone(seed):
    with on_the_ground(seed, fitted=signals.BAROMETER) as flight:
        autopilot = flight.autopilot
        assert not autopilot.set_mode(modes.POSITION_HOLD)
        assert autopilot.set_mode(modes.ALTITUDE_HOLD)
        assert autopilot.arm()
        flight.set_sticks(CENTRED)
        flight.advance(2.0)
        assert flight.now.truth.on_ground
        flight.set_sticks(Sticks(0.0, 0.0, 0.0, 1.0))
        flight.advance(4.0)
        assert flight.now.truth.velocity[2] == pytest.approx(2.0, abs=0.4)
        flight.set_sticks(CENTRED)
        flight.advance(2.0)
        start = flight.time
        flight.advance(10.0)
        assert np.ptp(since(flight, start).truth.position[:, 2]) < 0.8
        flight.set_sticks(Sticks(0.0, 0.0, 0.0, 0.2))
        assert flight.advance(30.0, until=lambda now: now.landed)
        assert flight.now.truth.on_ground
        assert not flight.now.truth.crashed


def test_position_hold_flies_at_the_sticks_speed_and_stops():
    with hovering(3.0, errors=EXACT) as flight:
        take_over(flight, modes.POSITION_HOLD)
        flight.set_sticks(Sticks(1.0, 0.0, 0.0, 0.5))
        flight.advance(6.0)
        heading = float(flight.now.setpoint.heading)  # about east, so right is about south
        assert flight.now.truth.velocity == pytest.approx([4 * math.sin(heading), -4 * math.cos(heading), 0], abs=0.3)
        flight.set_sticks(CENTRED)
        flight.advance(5.0)
        assert np.linalg.norm(flight.now.truth.velocity) < 0.3


def test_cutting_the_throttle_in_the_air_is_not_taken_for_a_landing():
    with hovering(25.0, errors=EXACT) as flight:
        take_over(flight, modes.STABILIZE)
        flight.set_sticks(Sticks(0.0, 0.0, 0.0, 1.0))
        flight.advance(0.5)
        flight.set_sticks(DOWN)
        assert not flight.advance(2.2, until=lambda now: now.landed)


def test_it_lands_in_a_steady_wind_and_stops_its_motors():
    with hovering(4.0, fitted=GPS_ONLY, wind=(5.0, 0.0, 0.0)) as flight:
        assert lands_softly(flight)
        flight.advance(0.1)
        assert flight.now.pulses.tolist() == [1000.0] * 4


def test_a_mission_that_loses_its_position_lands():
    with hovering(4.0, fitted=GPS_ONLY, faults=[Fault("gps", "dead", start=15.0)]) as flight:
        assert flight.autopilot.go_to(Vector3(200.0, 0.0, 4.0))
        assert flight.advance(40.0, until=lambda now: not now.armed)
        assert flight.now.truth.on_ground
        assert not flight.now.truth.crashed


def test_arming_needs_an_estimate_and_the_throttle_down():
    vehicle = Vehicle.load("default")
    with Flight(make_world(vehicle, seed=0), Autopilot(vehicle.airframe())) as flight:
        assert not flight.autopilot.arm()
        flight.set_sticks(CENTRED)
        flight.advance(4.0)
        assert not flight.autopilot.arm()
        assert (flight.record.pulses == 1000.0).all()
        flight.set_sticks(Sticks(1.0, 1.0, 1.0, 0.0))
        flight.advance(0.1)
        assert flight.autopilot.arm()
        flight.advance(1.0)
        assert flight.now.pulses.tolist() == [1050.0] * 4


def test_unusable_commands_are_refused():
    with on_the_ground() as flight:
        autopilot = flight.autopilot
        assert not any(autopilot.set_mode(mode) for mode in (-1, 10, modes.EXPLORE, modes.WAYPOINTS))
        assert not any(autopilot.take_off(height) for height in (0.0, -1.0, math.nan, math.inf))
        assert not autopilot.go_to(Vector3(math.nan, 0.0, 1.0))
        assert autopilot.mode == modes.STABILIZE
    mission = Mission(capacity=1)
    assert not mission.add(Vector3(0.0, 1e9, 0.0))
    assert not mission.add(Vector3(0.0, 0.0, 1.0), wait=math.nan)
    assert mission.add(Vector3(0.0, 0.0, 1.0))
    assert not mission.add(Vector3(0.0, 0.0, 2.0))


@pytest.mark.parametrize("kind", ["nan", "infinity", "frozen", "saturated"])
@pytest.mark.parametrize("sensor", FAULTY_SENSORS)
def test_a_bad_sensor_never_gives_a_bad_pulse(sensor, kind):
    """Outdoors for the GPS and the compass, and otherwise while exploring. Every step's pulses are looked at."""
    vehicle, is_indoors = Vehicle.load("default"), sensor not in ("gps", "magnetometer", "sticks")
    faults = [Fault(sensor, kind, start=7.0, until=10.0)]
    world = make_world(vehicle, seed=1, room=read_room(DEMO_ROOM) if is_indoors else None, faults=faults)
    autopilot = Autopilot(vehicle.airframe(), explorer=Explorer() if is_indoors else None)
    with Flight(world, autopilot, record_rate=1000.0) as flight:
        flight.set_sticks(CENTRED)
        flight.run(3.5)
        assert autopilot.set_mode(modes.EXPLORE) if is_indoors else autopilot.go_to(Vector3(9.0, 0.0, 2.0))
        assert autopilot.arm()
        flight.run(3.4)
        assert not flight.now.truth.on_ground
        assert sensor != "sticks" or autopilot.set_mode(modes.POSITION_HOLD)
        flight.advance(5.0)
        pulses = flight.record.pulses
    assert ((pulses >= 1000.0) & (pulses <= 2000.0)).all()


@pytest.fixture(scope="module")
def runtime():
    with Runtime("native") as runtime:
        yield runtime


@pytest.mark.parametrize("mode", range(10))
def test_readings_of_any_size_in_any_mixture_never_give_a_bad_pulse(runtime, mode):
    vehicle, random, count = Vehicle.load("default"), np.random.default_rng(mode), 6000
    autopilot = Autopilot(vehicle.airframe(), explorer=Explorer())
    autopilot.mission.add(Vector3(5.0, 0.0, 2.0))
    with Flight(make_world(vehicle, seed=0), autopilot) as flight:
        flight.run(4.0)
        assert autopilot.take_off(2.0)
        assert autopilot.arm()
        flight.run(3.0)
        assert autopilot.set_mode(mode)

    def wild(*typical):
        """Runs of 50 steps, each of ordinary numbers, huge ones or no numbers at all."""
        shape = (count // 50, len(typical))
        special = random.choice([math.nan, math.inf, -math.inf, 3e38, -3e38, 1e19, 1e6, 400.0, 30.0, 1e-30, 0.0], shape)
        runs = np.where(random.random(shape) < 0.3, special, typical)
        return np.repeat(runs, 50, axis=0) * random.uniform(0.9, 1.0, (count, len(typical)))

    places = np.repeat(random.integers(-(2**31), 2**31, (count // 50, 2)), 50, axis=0)
    inputs = {name: wild(1.0) for name in ("barometer", "front", "left", "right", "sonar", "down", "up", "battery")}
    inputs |= {
        "dt": wild(0.001),
        "gyroscope": wild(0.1, 0.1, 0.1),
        "accelerometer": wild(0.1, 0.1, 9.8),
        "magnetometer": wild(0.0, 20.0, -40.0),
        "gps": np.column_stack([places, wild(400.0, 0.0, 0.0, 0.0, 1.0)]),
        "flow": wild(0.1, 0.1, 2.0),
        "sticks": wild(0.5, 0.5, 0.5, 0.9),
        "fresh": random.integers(0, 4096, count) * (random.random(count) < 0.2),
    }
    inputs = {f"readings.{name}": rows for name, rows in inputs.items()}
    pulses = runtime.run(autopilot.step, Readings(), inputs=inputs, outputs=["self.pulses"])["self.pulses"]
    assert ((pulses >= 1000.0) & (pulses <= 2000.0)).all()
