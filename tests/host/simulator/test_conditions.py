"""Conditions files: what they draw, what they do to the world, and what is refused."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

from midge import signals
from midge.mounts import Mount, Mounts
from midge.numerics.spatial import Vector3
from midge.signals import Sticks
from midge_host import MidgeError, Vehicle, make_world
from midge_host.formats.maps.room import parse_room
from midge_host.simulator.conditions import Fault, Noise
from midge_host.simulator.conditions_file import KEYS, NAMED, Conditions, Range
from simulated import NO_DRAG, load_text, numbers, record, reference_text, run

REFERENCE = Vehicle.load("reference")  # 1 kg, and it hovers at 1500 µs
PERFECT = Noise().scaled(0)
G = 9.81


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "day.toml").write_text(f"version = 1\n{text}\n", "utf-8")
        return Conditions.load(tmp_path / "day.toml")

    return load


@pytest.fixture
def aloft(load, tmp_path):
    def aloft(text, seed=0, noise=PERFECT, position=(0, 0, 100), **options):
        vehicle = load_text(tmp_path, reference_text() + NO_DRAG)
        return make_world(vehicle, seed=seed, position=position, noise=noise, conditions=load(text), **options)

    return aloft


def fault(sensor, kind="dead", more=""):
    return f'[[faults]]\nsensor = "{sensor}"\nkind = "{kind}"\n{more}\n'


def test_a_range_is_drawn_evenly_and_a_seed_repeats_it(load):
    conditions = load("[magnetometer]\nturn_deg = { from = -90, to = 90 }\n[flow]\nscale = 1.1")
    draws = [conditions.draw(seed) for seed in range(500)]
    turns = [draw.values["magnetometer.turn_deg"] for draw in draws]
    assert stats.kstest(turns, stats.uniform(-90, 180).cdf).pvalue > 0.01
    assert draws[7].drawn == {"magnetometer.turn_deg": turns[7]}
    assert draws[7].values["flow.scale"] == 1.1
    assert pickle.loads(pickle.dumps(conditions)).draw(7) == draws[7]


def test_keys_are_drawn_apart_and_adding_one_changes_no_other(load):
    mass = "body.mass_scale = { from = 0.5, to = 2 }"
    alone, both = load(mass), load(f"body.inertia_scale = {{ from = 0.5, to = 2 }}\n{mass}")
    masses, inertias = ([both.draw(s).values[f"body.{key}_scale"] for s in range(300)] for key in ("mass", "inertia"))
    assert masses == [alone.draw(seed).values["body.mass_scale"] for seed in range(300)]
    assert abs(np.corrcoef(masses, inertias)[0, 1]) < 0.15


def test_a_faults_numbers_may_be_ranges(load):
    more = "start = { from = 10, to = 20 }\nuntil = 25\noffset = [5, { from = -1, to = 1 }]"
    drawn = load(fault("GPS", "offset", more)).draw(3)
    start, north = drawn.drawn["faults.1.start"], drawn.drawn["faults.1.offset.2"]
    assert drawn.faults == (Fault("gps", "offset", start, 25.0, (5.0, north)),)
    assert 10 < start < 20 and -1 < north < 1 and len(drawn.drawn) == 2


def test_a_file_starts_from_its_base(load, monkeypatch):
    monkeypatch.setitem(NAMED, "breezy", {"air.gusts": Range(2.0, 2.0), "flow.scale": Range(0.9, 0.9)})
    assert Conditions.load("Breezy").draw(0).values == {"air.gusts": 2.0, "flow.scale": 0.9}
    assert load('base = "breezy"\nair.gusts = 3').draw(0).values == {"air.gusts": 3.0, "flow.scale": 0.9}


def test_the_world_flies_the_vehicle_beside_the_file(tmp_path):
    (tmp_path / "true.toml").write_text(reference_text().replace("mass = 1.0", "mass = 1.25"), "utf-8")
    (tmp_path / "day.toml").write_text('version = 1\nvehicle = "true.toml"', "utf-8")
    world = make_world(REFERENCE, seed=0, position=(0, 0, 100), noise=PERFECT, conditions=tmp_path / "day.toml")
    assert run(world, 0.5, 1100.0).body.mass == 1.25
    assert REFERENCE.mass == 1.0


def test_a_true_vehicle_without_a_battery_carries_the_one_that_the_firmware_expects(load):
    told = Vehicle.load("default")
    world = make_world(told, seed=0, conditions=load('vehicle = "reference"'))
    assert (world.body.mass, world.battery.full) == (1.0, told.battery.full)


@pytest.mark.parametrize(
    ("text", "lift"), [("", 1.0), ("body.mass_scale = 8", 1 / 8), ("motors.thrust_scale = 1.5", 1.5)]
)
def test_mass_and_thrust_scale_the_lift_of_a_hovers_pulses(aloft, text, lift):
    assert run(aloft(text), 1.0, 1500.0).readings.accelerometer.z == pytest.approx(lift * G, rel=1e-3)


def test_an_offset_centre_of_mass_turns_the_craft_against_its_inertia(aloft):
    world = run(aloft("[body]\ncentre_offset = 0.1\ninertia_scale = 2"), 0.05, 1500.0)
    torque = 0.1 * math.hypot(0.125, 0.125) * G
    assert world.body.angular_velocity.norm() == pytest.approx(torque / 0.016 * 0.05, rel=1e-3)


def test_the_motors_lag_is_scaled(aloft):
    assert run(aloft("motors.lag_scale = 2"), 0.1, 1600.0).rotors[0].pulse == pytest.approx(1600 - 100 / math.e)


def test_wind_blows_towards_the_drawn_heading_and_only_outdoors(load, aloft):
    text = "[air]\nwind = 5\ngusts = 2"
    heading = math.radians(load(text).draw(4).drawn["air.wind_heading_deg"])
    outdoors = aloft(text, seed=4, wind=(0, 0, 1)).wind
    assert numbers(outdoors.steady) == pytest.approx([5 * math.cos(heading), 5 * math.sin(heading), 1])
    assert outdoors.gusts == 2
    indoors = aloft(text, room=hall(), position=None).wind
    assert (indoors.steady.norm(), indoors.gusts) == (0, 0)


def hall():
    wall, floor = "#" * 24, ["#" + " " * 22 + "#"] * 5
    return parse_room("\n".join([wall, *floor, "#" + "S".center(22) + "#", *floor, wall]))


def test_the_sensors_keys(aloft):
    fields = [run(aloft(f"magnetometer.turn_deg = {turn}"), 0.1, 1500.0).readings.magnetometer for turn in (0, 30)]
    true, turned = (math.degrees(math.atan2(field.x, field.y)) for field in fields)  # the nose is east
    assert turned - true == pytest.approx(30)
    sliding = aloft("flow.scale = 1.2", position=(0, 0, 2), velocity=(1, 0, 0))
    assert run(sliding, 0.1, 1500.0).readings.flow.forward == pytest.approx(1.2 / 2, rel=1e-3)
    shaken = record(aloft("accelerometer.vibration = 6"), "readings.accelerometer", 3000, pulses=1500.0)
    assert np.std(shaken, axis=0).mean() == pytest.approx(6, rel=0.4)


def test_an_esc_obeys_only_after_its_delay(aloft):
    world = run(aloft("motors.delay = 0.008"), 0.008, 2000.0)
    assert world.rotors[0].pulse == pytest.approx(1500.0)
    assert run(world, 0.05, 2000.0).rotors[0].pulse == pytest.approx(2000.0 - 500.0 / math.e)


def test_a_warming_gyroscope_moves_each_axis_either_way_for_three_minutes(aloft):
    worlds = [aloft("gyroscope.warm_up_deg = 0.5", seed) for seed in range(4)]
    assert {np.sign(rate) for world in worlds for rate in numbers(world.sensors.gyroscope.warming)} == {-1, 1}
    rates = np.degrees(record(worlds[0], "readings.gyroscope", 4, 60_000, 1500.0))
    assert abs(rates) == pytest.approx(np.outer([0.5, 1.0, 1.5, 1.5], [1, 1, 1]), abs=0.002)


def test_the_gyroscope_is_shaken_at_the_rotors_frequency_and_twice_it(aloft):
    worlds = [aloft("gyroscope.vibration = 0.5", seed) for seed in range(8)]
    shaken = np.array([record(world, "readings.gyroscope", 1000, pulses=1500.0) for world in worlds])
    assert shaken.std() == pytest.approx(0.5, rel=0.2)
    power, hertz = (abs(np.fft.rfft(shaken, axis=1)) ** 2).sum(axis=(0, 2)), 528.33 / math.tau
    assert sorted(np.argsort(power)[-2:]) == [round(hertz), round(2 * hertz)]


def test_the_motors_current_bends_the_field_with_their_power(aloft):
    clean = numbers(run(aloft(""), 0.1, 1500.0).readings.magnetometer)
    hovering, stopped = (run(aloft("magnetometer.current = 15"), 1.0, pulse) for pulse in (1500.0, 1100.0))
    assert np.linalg.norm(numbers(hovering.readings.magnetometer) - clean) == pytest.approx(15)
    assert numbers(stopped.readings.magnetometer) == pytest.approx(clean, abs=0.01)


@pytest.mark.parametrize(("height", "error"), [(0.4, -1.0), (0.6, -0.5), (0.9, 0.0)])
def test_the_barometer_reads_low_in_the_rotors_wash(aloft, height, error):
    world = run(aloft("barometer.ground_effect = 2", position=(0, 0, height)), 0.01, 1500.0)
    assert world.readings.barometer - 400 - height == pytest.approx(error, abs=0.001)


def test_the_barometer_feels_a_share_of_the_dynamic_pressure(aloft):
    world = run(aloft("barometer.airspeed = 0.4", velocity=(6, 0, 0), wind=(-4, 0, 0)), 0.01, 1500.0)
    pressure = 0.4 * 0.5 * 1.2 * 10**2  # Pa
    assert world.readings.barometer == pytest.approx(500 - pressure / (1.2 * G))


@pytest.mark.parametrize(("told", "beyond"), [(0.0, 0.0), (0.06, 0.0), (0.06, -0.02), (0.0, 0.1)])
def test_the_flow_and_its_range_are_as_late_as_told_and_more(aloft, told, beyond):
    world = aloft(f"flow.delay = {beyond}", position=(0, 0, 2), velocity=(1, 0, 2))
    world.sensors.place(Mounts(flow=Mount(delay=told)))
    flow = run(world, 0.506, 1500.0).readings.flow
    assert flow.range == pytest.approx(2 + 2 * (0.506 - told - beyond), abs=0.001)
    assert flow.forward == pytest.approx(1 / (flow.range - 2 * 0.01), rel=0.002)  # a mean over 20 ms


def test_sensors_off_the_centre_go_round_with_the_craft(aloft):
    world, ahead = aloft("", position=(0, 0, 2), angular_velocity=(0, 0, 3)), Mount(Vector3(0.2, 0.0, 0.0))
    world.sensors.place(Mounts(imu=ahead, flow=ahead, gps=ahead))
    readings = run(world, 0.5, 1500.0).readings
    assert numbers(readings.accelerometer) == pytest.approx([-0.2 * 3**2, 0, G], abs=1e-3)
    assert (readings.flow.forward, readings.flow.left) == pytest.approx((0, 0.2 * 3 / 2), abs=1e-3)
    assert readings.gps.velocity.norm() == pytest.approx(0.2 * 3)


def test_a_ranger_looks_from_its_place_and_counts_from_the_centre(aloft):
    centred, moved = (aloft("", position=(0, 0, 0.5), roll=0.3) for _ in range(2))
    moved.sensors.place(Mounts(down=Mount(Vector3(0.0, 0.1, -0.04))))
    ranges = [run(world, 0.004, 1500.0).readings.down for world in (centred, moved)]
    assert ranges == pytest.approx([0.5 / math.cos(0.3), (0.5 + 0.1 * math.sin(0.3)) / math.cos(0.3)], abs=1e-3)


def test_rough_has_every_key_and_leaves_a_rooms_air_still():
    assert set(NAMED["rough"]) == set(KEYS)
    assert make_world(REFERENCE, seed=1, conditions="rough").wind.steady.norm() > 0
    assert make_world(REFERENCE, seed=1, conditions="rough", room=hall()).wind.steady.norm() == 0


@pytest.mark.parametrize("beyond", [-0.15, 0.1])
def test_the_gps_is_later_than_the_firmware_is_told(aloft, beyond):
    world = aloft(f"gps.delay = {beyond}", velocity=(0, 0, 10))
    fresh, position = record(world, "readings.fresh body.position", 1000, pulses=1500.0)
    last = np.flatnonzero(fresh & signals.GPS)[-1]
    assert (position[last, 2] + 400 - world.readings.gps.altitude) / 10 == pytest.approx(0.15 + beyond, abs=0.002)


def test_a_laser_sees_nothing_past_its_reach(aloft):
    far, near = (run(aloft(text, room=hall(), position=None), 0.1).readings for text in ("", "lasers.reach = 1.3"))
    assert 1.3 < far.front < math.inf == near.front


@pytest.mark.parametrize(
    ("kind", "more", "pulse"),
    [("dead", "", 1100), ("saturated", "", 2000), ("frozen", "", 1500), ("offset", "offset = -50", 1550)],
)
def test_a_rotors_fault_acts_on_its_pulse_while_it_lasts(aloft, kind, more, pulse):
    world = run(aloft(fault("rotor2", kind, f"start = 0.1\nuntil = 1\n{more}")), 0.1, 1500.0)
    pulses = [rotor.pulse for rotor in run(world, 0.9, 1600.0).rotors]
    assert pulses == pytest.approx([1600, pulse, 1600, 1600], abs=0.01)
    assert run(world, 0.8, 1600.0).rotors[1].pulse == pytest.approx(1600, abs=0.01)


def test_the_radio_and_the_link_are_lost_for_their_times(aloft):
    world = aloft(fault("radio", more="start = 0.2\nuntil = 0.4") + fault("link", more="start = 0.5"))
    world.sticks = Sticks(0.0, 0.0, 0.0, 0.5)
    time, fresh, has_link = record(world, "time readings.fresh has_link", 800, pulses=1500.0)
    heard = time[fresh & signals.STICKS != 0]
    assert len(heard) == 30 and not any((heard >= 0.2) & (heard < 0.4))
    assert list(has_link) == list(time < 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[air]\nwnd = 3", r"unknown key 'wnd' in \[air\]; did you mean 'wind'"),
        ("[weather]\nwind = 3", "unknown key 'weather'"),
        ("air = 3", "'air' must be a table"),
        ('base = "stormy"', "base is 'stormy'; choose calm"),
        ('air.wind = "3"', "air.wind has '3'; give a plain number"),
        ("air.wind = nan", "air.wind has nan; give 0 to 50"),
        ("air.wind = [0, 6]", "give a number, or a range such as { from = 1, to = 2 }"),
        ("air.wind = { from = 1 }", "give a number, or a range"),
        ("air.wind = { from = 6, to = 1 }", "from 6 to 1; give two finite numbers, the lower one first"),
        ("air.wind = { min = 1, max = 6 }", "unknown key 'min'"),
        ("gps.delay = 60", "in s, not ms"),
        ('vehicle = "lost.toml"', "lost.toml: No such file"),
        ("vehicle = 3", "vehicle is 3"),
        ('[faults]\nsensor = "gps"', r"write \[\[faults\]\]"),
        (fault("gps") + fault("lidar"), "fault 2: a fault's sensor is 'lidar'; choose gyroscope, .* rotor1"),
        (fault("rotor0"), "sensor is 'rotor0'"),
        ('[[faults]]\nsensor = "gps"', "fault 1: kind is missing"),
        (fault("radio", "frozen"), "can only be 'dead'"),
        (fault("gps", more="end = 3"), "fault 1: unknown key 'end'"),
        (fault("gps", more="start = { from = 1, to = 9 }\nuntil = 5"), "must end after it starts"),
        (fault("gps", more="until = { from = 1, to = inf }"), "two finite numbers"),
        (fault("rotor1", "offset", "offset = [1, 2]"), "at most 1 number$"),
    ],
)
def test_a_mistake_in_the_file_is_named(load, text, message):
    with pytest.raises(MidgeError, match=f"day.toml: .*{message}"):
        load(text)


def test_an_unknown_name_and_a_missing_version_are_refused(tmp_path):
    with pytest.raises(MidgeError, match="unknown conditions 'stormy': choose calm"):
        Conditions.load("stormy")
    (tmp_path / "day.toml").write_text("air.wind = 1", "utf-8")
    with pytest.raises(MidgeError, match="'version' is missing"):
        Conditions.load(tmp_path / "day.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (fault("rotor5"), "rotor5, but .* has 4 rotors"),
        (fault("sonar"), "'sonar', which this flight's craft does not have"),
        (fault("battery"), "'battery', which this flight's craft does not have"),
        ('vehicle = "six.toml"', "six, has 6 rotors, but the firmware is told of craft, which has 4"),
    ],
)
def test_conditions_that_do_not_suit_the_craft_are_refused(aloft, tmp_path, text, message):
    (tmp_path / "six.toml").write_text('layout = "hexa"\nmass = 2\nwheelbase = 0.5\nhover_throttle = 0.5', "utf-8")
    with pytest.raises(MidgeError, match=message):
        aloft(text)
