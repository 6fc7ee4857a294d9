"""The simulated craft: its rotors, the air, the ground and the walls."""

import math
import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from midge.numerics.spatial import Vector3
from midge_host.formats.maps.room import parse_room
from midge_host.simulator.conditions import Noise
from midge_host.simulator.library import simulator_program
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from midge_tools.errors import MidgeError
from simulated import (
    EXAMPLE_VEHICLES,
    NO_DRAG,
    load_text,
    numbers,
    pulses_of,
    record,
    reference_text,
    run,
    simulator,
)

G = 9.81
HOVER = 1500.0  # µs, for the reference vehicle, whose rotors then give a quarter of g each
HIGH = (0.0, 0.0, 1000.0)
REFERENCE = Vehicle.load("reference")

# The floor runs from 0.25 to 3.25 m each way. The east side is glass.
BOX = parse_room("\n".join(["#" * 14, *["#" + " " * 12 + "&"] * 12, "#" * 14]))


def short_form(folder, mass, wheelbase):
    return load_text(folder, f'layout = "quad_x"\nmass = {mass}\nwheelbase = {wheelbase}\nhover_throttle = 0.5\n')


def disc(folder, radius):
    """The reference vehicle without drag, in guards of that radius."""
    return load_text(folder, f"radius = {radius}\n" + reference_text() + NO_DRAG)


@pytest.fixture
def dragless(tmp_path):
    return disc(tmp_path, 0.25)


def test_the_simulator_shares_only_numerics_signals_and_mounts_with_the_firmware():
    shared = {name.split(".")[1] for name in simulator_program().sources.modules if name.startswith("midge.")}
    assert shared == {"mounts", "numerics", "signals", "subset"}


def test_the_reference_vehicle_hovers_at_1500_microseconds():
    world = run(make_world(REFERENCE, seed=0, position=(0, 0, 2)), 10.0, HOVER)
    assert numbers(world.body.position) == pytest.approx([0, 0, 2], abs=1e-9)
    assert [rotor.thrust for rotor in world.rotors] == pytest.approx([G / 4] * 4)
    assert [rotor.speed for rotor in world.rotors] == pytest.approx([528.33] * 4)
    assert (world.steps, world.time) == (10_000, 10.0)


def test_a_rotor_lags_its_command_by_its_time_constant():
    world = run(make_world(REFERENCE, seed=0, position=HIGH), 0.05, 2000.0)
    assert world.rotors[0].speed == pytest.approx(1.33 * (2000.0 - 500.0 / math.e) - 1466.67)


@pytest.mark.parametrize("pulse", [1100.0, 900.0, 0.0, -5.0, math.nan, -math.inf])
def test_neither_thrust_nor_speed_goes_below_zero(pulse):
    """At 1100 µs the speed line is negative, and at 0 µs the parabola is positive again."""
    rotor = run(make_world(REFERENCE, seed=0, position=HIGH), 3.0, pulse).rotors[0]
    assert rotor.speed == 0.0
    assert 0.0 <= rotor.thrust < 1e-12


def test_a_thrust_curve_that_starts_below_zero_does_not_pull(tmp_path):
    world = make_world(load_text(tmp_path, reference_text().replace("[1100,", "[1000,")), seed=0)
    assert run(world, 1.0, 1000.0).rotors[0].thrust == 0.0


@pytest.mark.parametrize("pulse", [2000.0, 2500.0, math.inf])
def test_the_default_rotor_gives_five_newtons_at_most_times_the_square_of_the_voltage(pulse):
    world = run(make_world(Vehicle.load(), seed=0), 1.0, pulse)
    assert world.battery.voltage() < 15.5
    assert world.rotors[0].thrust == pytest.approx(5.0 * (world.battery.voltage() / 16.2) ** 2, abs=1e-3)


def test_the_wrong_number_of_pulses_is_refused():
    world = make_world(REFERENCE, seed=0)
    with pytest.raises(ValueError, match="one pulse for each rotor"):
        simulator().call(world.step, pulses_of(world, HOVER)[:3])


def accelerations(world):
    run(world, 0.001, HOVER)
    assert [rotor.speed for rotor in world.rotors] == pytest.approx([528.33] * 4)
    return world.body.velocity.z * 1000, numbers(world.body.angular_velocity) * 1000


def test_a_moved_rotor_tilts_the_craft_and_reports_the_same_speed():
    world = run(make_world(REFERENCE, seed=0, position=HIGH), 1.0, HOVER)
    world.rotors[0].position += Vector3(0.02, 0.05, 0.0)
    climb, turn = accelerations(world)
    assert climb == pytest.approx(0.0, abs=1e-6)
    assert turn == pytest.approx([0.05 * G / 4 / 0.008, -0.02 * G / 4 / 0.008, 0.0], abs=1e-3)


def test_a_weakened_rotor_sinks_and_turns_the_craft_and_reports_the_same_speed():
    world = run(make_world(REFERENCE, seed=0, position=HIGH), 1.0, HOVER)
    world.rotors[0].strength = 0.8  # front left, clockwise
    lost = 0.2 * G / 4
    climb, turn = accelerations(world)
    assert climb == pytest.approx(-lost, abs=1e-6)
    assert turn == pytest.approx([-0.125 * lost / 0.008, 0.125 * lost / 0.008, -0.1 * lost / 0.015], abs=1e-3)


def test_replaced_rotors_change_the_flight_and_not_the_speeds():
    vehicle = Vehicle.load("reference")
    vehicle.replace_rotors([replace(rotor, thrust=np.multiply(rotor.thrust, 1.5)) for rotor in vehicle.rotors])
    world = run(make_world(vehicle, seed=0, position=HIGH), 2.0, HOVER)
    assert [rotor.speed for rotor in world.rotors] == pytest.approx([528.33] * 4)
    assert sum(rotor.thrust for rotor in world.rotors) == pytest.approx(1.5 * G)


def test_the_centre_of_mass_is_subtracted_exactly_once(tmp_path):
    vehicle = load_text(tmp_path, "centre_of_mass = [0.01, -0.02, 0.03]\n" + reference_text())
    _, turn = accelerations(make_world(vehicle, seed=0, position=HIGH))
    assert turn == pytest.approx([0.02 * G / 0.008, 0.01 * G / 0.008, 0.0], rel=1e-3, abs=1e-2)
    assert numbers(vehicle.airframe().motors[0].position) == pytest.approx([0.115, 0.145, -0.03])


def test_a_lopsided_craft_tumbles_as_in_mujoco(tmp_path):
    """MuJoCo is given the file's own numbers, with each rotor as a force and a torque at its site."""
    pulses = np.array([1600.0, 1560.0, 1590.0, 1570.0])
    places = ["0.10 0.16 0.02", "-0.14 0.10 0", "-0.13 -0.11 0", "0.11 -0.15 0.02"]
    sites = "".join(f'<site name="{i}" pos="{place}"/>' for i, place in enumerate(places))
    motors = "".join(f'<motor site="{i}" gear="0 0 1 0 0 {k}"/>' for i, k in enumerate([0.018, -0.018, 0.018, -0.02]))
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco><option timestep="0.00025" integrator="RK4"/><worldbody><body pos="-0.02 0.012 999.992"><freejoint/>
        <inertial pos="0.02 -0.012 0.008" mass="0.95" fullinertia="0.0058 0.0071 0.0115 0.0004 -0.0003 0.0002"/>
        {sites}</body></worldbody><actuator>{motors}</actuator></mujoco>""")
    data = mujoco.MjData(model)
    data.ctrl[:] = np.polyval([5e-7, -9e-4, 0.4], pulses) * G * [1.0, 1.0, 1.0, 1.2]
    mujoco.mj_step(model, data, 4000)
    mujoco.mj_forward(model, data)

    vehicle = load_text(tmp_path, (EXAMPLE_VEHICLES / "lopsided.toml").read_text("utf-8") + NO_DRAG)
    world = make_world(vehicle, seed=0, position=HIGH)
    for rotor, pulse in zip(world.rotors, pulses, strict=True):
        rotor.pulse = pulse
    body = run(world, 1.0, pulses).body
    assert np.linalg.norm(data.qvel[3:]) > 5.0
    assert numbers(body.angular_velocity) == pytest.approx(data.qvel[3:], abs=1e-4)
    assert numbers(body.position) == pytest.approx(data.xipos[1], abs=1e-4)


def test_rotor_drag_is_linear_in_airspeed(tmp_path):
    vehicle = load_text(tmp_path, reference_text() + "[drag]\nrotors = 0.4\narea = 0")
    world = run(make_world(vehicle, seed=0, position=HIGH, heading=1.0, wind=(3, -4, 0)), 2.0, HOVER)
    assert numbers(world.body.velocity) == pytest.approx(np.array([3, -4, 0]) * -math.expm1(-0.8), abs=1e-3)


def test_body_drag_gives_the_terminal_velocity():
    world = run(make_world(Vehicle.load(), seed=0, position=HIGH), 25.0)
    assert -world.body.velocity.z == pytest.approx(math.sqrt(2 * 0.8 * G / (1.225 * 0.02)), rel=1e-6)


def test_every_gust_reaches_its_speed_and_none_exceeds_it():
    gust = record(make_world(REFERENCE, seed=3, wind=(2, 0, 0), gusts=5.0), "wind.velocity", 30_000, 10) - [2, 0, 0]
    speed = np.linalg.norm(gust, axis=1)
    peaks = np.flatnonzero((speed[1:-1] > speed[:-2]) & (speed[1:-1] >= speed[2:])) + 1
    assert speed[peaks] == pytest.approx(5.0, abs=1e-3)
    assert 2.0 <= np.diff(peaks).min() / 100 < np.diff(peaks).max() / 100 <= 8.0
    assert np.sqrt(np.mean(speed**2)) == pytest.approx(5.0 * math.sqrt(3 / 8), rel=0.02)
    assert len({(east > 0, north > 0, up > 0) for east, north, up in gust[peaks]}) == 8


@pytest.mark.parametrize("name", ["default", "reference", *sorted(EXAMPLE_VEHICLES.glob("*.toml"))], ids=str)
def test_a_craft_stands_still_in_gusts_with_its_origin_five_centimetres_up(name):
    vehicle = Vehicle.load(name)
    world = make_world(vehicle, seed=1, heading=0.4, wind=(4, 0, 0), gusts=5.0)
    idle = [rotor.pulses[0] + 100 for rotor in vehicle.rotors]
    positions = record(world, "body.position", 600, 100, idle)
    assert np.abs(positions - [0, 0, 0.05 + vehicle.centre_of_mass[2]]).max() < 5e-4
    assert world.body.attitude.euler() == pytest.approx((0, 0, 0.4), abs=2e-3)
    assert (world.ground.touching, world.ground.touchdowns, world.ground.crashed) == (True, 0, False)


@pytest.mark.parametrize(("mass", "wheelbase"), [(0.02, 0.065), (0.8, 0.3), (25, 1.6)])
@pytest.mark.parametrize("speed", [0.5, 1.5, 6.0])
def test_a_touchdown_is_recorded_and_does_not_bounce(tmp_path, mass, wheelbase, speed):
    world = make_world(short_form(tmp_path, mass, wheelbase), seed=0, position=(0, 0, 0.09), velocity=(0, 0, -speed))
    heights = record(world, "body.position", 1000, pulses=1435.0)[:, 2]  # nearly weightless in ground effect
    assert heights[np.argmin(heights) :].max() < 0.05 + (0.025 if mass < 0.1 else 0.002)  # the feet, unbent
    ground = run(world, 2.0).ground
    assert (ground.touchdowns, ground.crashed) == (1, speed > 2.0)
    assert ground.touchdown_speed == pytest.approx(speed, abs=0.2)
    assert world.body.position.z == pytest.approx(0.05, abs=1e-6)


@pytest.mark.parametrize(("mass", "wheelbase"), [(0.02, 0.065), (0.8, 0.3), (25, 1.6)])
def test_a_tumbling_crash_comes_to_rest(tmp_path, mass, wheelbase):
    vehicle, random = short_form(tmp_path, mass, wheelbase), np.random.default_rng(0)
    for _ in range(5):
        velocity, rates = random.normal(0.0, 5.0, (2, 3))
        world = make_world(vehicle, seed=0, position=(0, 0, 10), velocity=velocity, angular_velocity=rates)
        assert run(world, 15.0).ground.crashed
        assert world.body.velocity.norm() + world.body.angular_velocity.norm() < 1e-6
        assert 0.02 < world.body.position.z < 0.5


def test_a_craft_with_little_inertia_lies_on_its_back_above_the_ground(tmp_path):
    text = 'layout = "hexa"\nmass = 10\nwheelbase = 1.3\nhover_throttle = 0.5\ninertia = [0.08, 0.08, 0.1]'
    world = run(make_world(load_text(tmp_path, text), seed=0, position=(0, 0, 0.2), roll=math.pi), 10.0)
    assert 0.02 < world.body.position.z < 0.05


def test_a_gentle_touchdown_on_its_side_is_a_crash():
    ground = run(make_world(REFERENCE, seed=0, position=(0, 0, 0.16), roll=1.0), 0.5).ground
    assert ground.touchdown_tilt == pytest.approx(1.0, abs=0.05)
    assert ground.hardest_touchdown < 2.0
    assert ground.crashed


def test_friction_stops_a_slide_at_coulombs_distance(dragless):
    world = run(make_world(dragless, seed=0, velocity=(1.5, 0, 0)), 2.0)
    assert world.body.position.x == pytest.approx(1.5**2 / (2 * 0.8 * G), rel=0.03)


def test_it_takes_off_only_once_thrust_passes_weight():
    world = run(make_world(REFERENCE, seed=0), 3.0, 1440.0)
    assert world.ground.touching
    assert not run(world, 3.0, 1505.0).ground.touching
    assert world.body.position.z > 0.3


@pytest.mark.parametrize("height", [0.1, 0.2, 0.4])
def test_the_ground_adds_thrust_as_cheeseman_and_bennett_found(dragless, height):
    spacing = math.dist(dragless.rotors[0].position, dragless.rotors[1].position)
    lift = run(make_world(dragless, seed=0, position=(0, 0, height)), 0.001, HOVER).body.specific_force.z
    assert lift / G == pytest.approx(1 / (1 - (0.4 * spacing / (4 * height)) ** 2))


@pytest.mark.parametrize("speed", [0.8, 3.0, 20.0])
@pytest.mark.parametrize(
    ("axis", "sign", "limit"), [(0, 1, 3.0), (0, -1, 0.5), (1, 1, 3.0), (1, -1, 0.5), (2, 1, 2.95)]
)
def test_walls_glass_and_the_ceiling_stop_the_craft(dragless, axis, sign, limit, speed):
    world = make_world(dragless, seed=0, room=BOX, position=(1.7, 1.7, 1.7), velocity=np.eye(3)[axis] * sign * speed)
    overlap = sign * (record(world, "body.position", 2000, pulses=HOVER)[:, axis] - limit)
    assert 0.0 < overlap.max() - 0.01 < 0.005 * speed
    assert world.body.velocity.norm() < 0.005 * speed
    assert world.walls.contacts == 1


def test_a_gentle_contact_goes_deep_enough_to_be_scored(dragless):
    world = make_world(dragless, seed=0, room=BOX, position=(0.52, 1.0, 1.0), velocity=(-0.05, 0, 0))
    assert record(world, "body.position", 50, every=20, pulses=HOVER)[:, 0].min() < 0.5 - 0.005


def test_each_new_touch_is_a_contact_and_a_near_miss_is_none(dragless):
    world = make_world(dragless, seed=0, room=BOX, position=(0.501, 1.0, 1.0), velocity=(0, 1, 0))
    assert run(world, 1.0, HOVER).walls.contacts == 0
    for contacts, east in enumerate([3.0, -3.0, 3.0], 1):
        world.body.velocity = Vector3(east, 0.0, 0.0)
        assert run(world, 1.5, HOVER).walls.contacts == contacts


@pytest.mark.parametrize("radius", [0.19, 0.45, 0.9])
def test_a_flat_wall_stops_a_craft_of_any_size_at_its_radius_and_gives_alike(tmp_path, radius):
    world = make_world(disc(tmp_path, radius), seed=0, room=BOX, position=(1.7, 1.7, 1.0), velocity=(-1, 0, 0))
    track = record(world, "body.position", 2000, pulses=HOVER)
    assert track[:, 0].min() == pytest.approx(0.25 + radius - 0.013, abs=0.001)
    assert track[:, 1] == pytest.approx(1.7, abs=1e-9) and world.walls.contacts == 1


def test_a_start_needs_room_for_the_craft_that_stands_there(tmp_path):
    room = parse_room("#S", "tight.txt")
    assert make_world(short_form(tmp_path, 0.03, 0.092), seed=0, room=room).walls.radius == 0.07
    with pytest.raises(MidgeError, match=r"radius, 0\.6 m, of a wall 0\.55 m away; mark a start"):
        make_world(disc(tmp_path, 0.6), seed=0, room=BOX)


@pytest.mark.parametrize("radius", [0.25, 0.7])
def test_a_pillars_corner_is_met_at_the_crafts_radius(tmp_path, radius):
    room = parse_room("#\n\n\n\n         S")  # the pillar's north-east corner is at (0.25, 1.25)
    world = make_world(disc(tmp_path, radius), seed=0, room=room, position=(1.25, 2.25, 1), velocity=(-0.5, -0.5, 0))
    track = record(world, "body.position", 2500, pulses=HOVER)
    assert np.hypot(track[:, 0] - 0.25, track[:, 1] - 1.25).min() == pytest.approx(radius - 0.012, abs=0.002)


def test_a_battery_drains_in_its_endurance_and_then_fails(tmp_path):
    vehicle = load_text(tmp_path, reference_text() + "[battery]\nfull = 12.4\nempty = 10.4\nendurance = 100")
    world = make_world(vehicle, seed=0, position=HIGH, noise=Noise(battery=0.0))
    volts = []
    for _ in range(400):  # the throttle, from 1100 µs, makes up for the voltage
        run(world, 0.25, 1100.0 + 400.0 * 12.4 / (12.4 - 2.0 * (world.time + 0.125) / 100))
        volts.append(world.readings.battery)
    assert volts[99::100] == pytest.approx([11.9, 11.4, 10.9, 10.4], abs=0.01)
    assert world.body.position.z == pytest.approx(1000.0, abs=3.0)
    assert run(world, 10.0, 1100.0 + 400.0 * 12.4 / 10.4).body.position.z < 950.0

    world = run(make_world(vehicle, seed=0, position=HIGH, charge=0.5, noise=Noise(battery=0.0)), 1.0, 2000.0)
    assert world.battery.charge == pytest.approx(0.5 - 0.01 * (4 * world.rotors[0].thrust / G) ** 1.5, abs=0.006)
    assert world.readings.battery < 10.4


def test_an_upset_turns_the_craft_in_a_way_that_the_gyroscope_sees():
    world = make_world(Vehicle.load(EXAMPLE_VEHICLES / "lopsided.toml"), seed=0, position=HIGH, noise=Noise().scaled(0))
    turn = np.radians(60.0) * np.array([0.6, 0.8, 0.0])
    world.upset(Vector3(*turn), Vector3(0.0, 0.0, 2.0), delay=0.5)
    run(world, 0.5)
    before = Rotation.from_quat(numbers(world.body.attitude), scalar_first=True)
    assert record(world, "readings.gyroscope", 100).sum(axis=0) / 1000 == pytest.approx(turn)
    after = Rotation.from_quat(numbers(world.body.attitude), scalar_first=True)
    assert (before.inv() * after).as_rotvec() == pytest.approx(turn)
    assert numbers(run(world, 0.001).body.angular_velocity) == pytest.approx([0, 0, 2], abs=1e-3)


def test_the_start_pose_is_the_rooms_or_the_one_given():
    body = make_world(REFERENCE, seed=0, room=BOX, heading=0.5).body
    assert (*numbers(body.position), *body.attitude.euler()) == pytest.approx((0.8, 2.6, 0.05, 0, 0, 0.5))
    body = make_world(REFERENCE, seed=0, position=(-3, 4, 5), roll=0.1, pitch=0.2, heading=0.3).body
    assert (*numbers(body.position), *body.attitude.euler()) == pytest.approx((-3, 4, 5, 0.1, 0.2, 0.3))


def test_a_room_may_be_given_by_its_path(tmp_path):
    (tmp_path / "room.txt").write_text("#####\n\n  S\n\n#####\n")
    body = make_world(REFERENCE, seed=0, room=str(tmp_path / "room.txt")).body
    assert numbers(body.position) == pytest.approx((0.625, 0.625, 0.05))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vehicle": "default"}, "the vehicle must come from Vehicle.load"),
        ({"room": "absent.txt"}, "absent.txt: No such file"),
        ({"wind": 3.0}, "the wind needs 3 numbers, not 1"),
        ({"position": 2.0}, "the position needs 3 numbers, not 1"),
        ({"seed": -1}, "the seed must be a whole number"),
        ({"seed": 1.5}, "the seed must be a whole number"),
        ({"heading": math.nan}, "the heading must be from"),
        ({"position": (0, 0, -1)}, "the start's height must be from 0.05"),
        ({"position": (1,)}, "the position needs 3 numbers"),
        ({"position": (1, 1, 3), "room": BOX}, "the start's height must be from 0.05 to 2.95"),
        ({"position": (0.4, 1), "room": BOX}, "(0.4, 1): the start is within the vehicle's radius"),
        ({"room": parse_room("#S", "tight.txt")}, "tight.txt:1:2: the start is within the vehicle's radius"),
        ({"roll": 0.3}, "would start in the ground"),
        ({"gusts": -1}, "the gusts must be from 0"),
        ({"wind": (math.inf, 0, 0)}, "the wind must be from"),
        ({"charge": 50}, "the charge must be from 0 to 1"),
    ],
)
def test_an_impossible_start_is_refused(options, message):
    with pytest.raises(MidgeError, match=re.escape(message)):
        make_world(**{"vehicle": REFERENCE, "seed": 0} | options)
