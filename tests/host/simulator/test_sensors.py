"""The simulated sensors, against their stated figures and plain geometry."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from midge import signals
from midge.numerics.spatial import Quaternion, Vector3
from midge_host.formats.maps.room import GLASS, WALL, parse_room
from midge_host.simulator.conditions import FAULT_KINDS, FAULTY_SENSORS, Fault, Noise, Place
from midge_host.simulator.sensors.cone import nearest_echo
from midge_host.simulator.setup import INDOOR_SENSORS, OUTDOOR_SENSORS, make_world
from midge_host.simulator.vehicle import Vehicle
from midge_tools.errors import MidgeError
from simulated import NO_DRAG, load_text, numbers, pulses_of, record, reference_text, run

G = 9.81
PERFECT = Noise().scaled(0.0)
EVERYTHING = INDOOR_SENSORS | OUTDOOR_SENSORS
REFERENCE = Vehicle.load("reference")
DEFAULT = Vehicle.load("default")
STICKS = signals.Sticks(0.1, -0.2, 0.3, 0.4)

# The floor runs from 0.25 to 5.25 m each way. The east side is glass, with a wall at x = 6 behind it.
HALL = parse_room("\n".join(["#" * 25, *["#" + " " * 20 + "&  #"] * 20, "#" * 25]))


def adrift(vehicle=REFERENCE, position=(0, 0, 1), seed=0, **options):
    """Weightless, with its rotors still, so that it keeps any pose."""
    world = make_world(vehicle, seed=seed, position=position, **options)
    world.body.gravity = 0.0
    for rotor in world.rotors:
        rotor.pulse = 1000.0 if vehicle is DEFAULT else 1100.0
    return world


def read(**options):
    return run(adrift(noise=PERFECT, **options), 0.1).readings


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def metres(fixes, place):
    """East, north and up, by way of Earth-centred axes, from rows of latitude, longitude and altitude."""

    def centred(latitude, longitude, height):
        latitude, longitude = np.radians(latitude), np.radians(longitude)
        major, minor = 6378137.0, 6356752.314245
        radius = major**2 / np.hypot(major * np.cos(latitude), minor * np.sin(latitude))
        level = (radius + height) * np.cos(latitude)
        polar = (radius * (minor / major) ** 2 + height) * np.sin(latitude)
        return np.stack([level * np.cos(longitude), level * np.sin(longitude), polar], axis=-1)

    offset = centred(fixes[:, 0] / 1e7, fixes[:, 1] / 1e7, fixes[:, 2])
    offset -= centred(place.latitude, place.longitude, place.elevation)
    return Rotation.from_euler("ZX", [place.longitude + 90, 90 - place.latitude], degrees=True).inv().apply(offset)


@pytest.fixture
def dragless(tmp_path):
    return load_text(tmp_path, reference_text() + NO_DRAG)


@pytest.fixture(scope="module")
def many_crafts():
    """For each of 120 seeds, readings after 0.3 s at 10 rad/s about the vertical, with no white noise."""
    noise = Noise(gyroscope=0, gyroscope_wander=0, accelerometer=0, barometer=0, flow=0)
    worlds = [adrift(seed=seed, noise=noise, angular_velocity=(0, 0, 10)) for seed in range(120)]
    return [run(world, 0.3).readings for world in worlds]


def test_the_turn_on_errors_have_their_sigmas(many_crafts):
    gyroscope = np.array([numbers(readings.gyroscope) for readings in many_crafts])
    assert rms(gyroscope[:, :2]) == pytest.approx(math.radians(1.0), rel=0.12)
    assert rms(gyroscope[:, 2] - 10.0) == pytest.approx(math.hypot(0.005 * 10.0, math.radians(1.0)), rel=0.17)
    assert rms([numbers(readings.accelerometer) for readings in many_crafts]) == pytest.approx(0.2, rel=0.1)
    assert rms([readings.barometer - 401.0 for readings in many_crafts]) == pytest.approx(0.5, rel=0.17)
    fixes = np.array([(each.gps.latitude, each.gps.longitude, each.gps.altitude) for each in many_crafts])
    assert rms(metres(fixes, Place()) - [0, 0, 1]) == pytest.approx(0.5, rel=0.1)


def test_the_imu_has_its_noise_densities():
    gyroscope, accelerometer = record(make_world(DEFAULT, seed=1), "readings.gyroscope readings.accelerometer", 20_000)
    for samples, density in [(gyroscope, math.radians(0.01)), (accelerometer, 400e-6 * G)]:
        assert samples.std(axis=0) == pytest.approx(density * math.sqrt(1000), rel=0.02)
        means = samples.reshape(-1, 100, 3).mean(axis=1)  # white noise averages down as 1 / √time
        assert rms(means - means.mean(axis=0)) == pytest.approx(density / math.sqrt(0.1), rel=0.1)
        scores = (samples - samples.mean(axis=0)) / samples.std(axis=0)
        assert np.mean(np.abs(scores) > 2.0) == pytest.approx(0.0455, abs=0.003)
    assert np.abs(np.corrcoef(np.hstack([gyroscope, accelerometer]).T) - np.eye(6)).max() < 0.03


def test_the_gyroscopes_bias_wanders_by_its_figure_in_five_minutes():
    biases = record(adrift(noise=Noise(gyroscope=0), fitted=0), "readings.gyroscope", 300, 1000)
    assert rms(np.diff(biases, axis=0)) * math.sqrt(300) == pytest.approx(math.radians(0.02), rel=0.07)


def test_a_perfect_accelerometer_reads_gravity_at_rest_and_nothing_in_free_fall(dragless):
    readings = run(make_world(dragless, seed=0, noise=PERFECT), 0.1).readings
    assert (readings.dt, *numbers(readings.accelerometer)) == pytest.approx((0.001, 0, 0, G))
    world = run(make_world(dragless, seed=0, noise=PERFECT, position=(0, 0, 50), roll=1.0), 1.0)
    assert world.readings.accelerometer.norm() < 1e-6


def test_a_perfect_imu_integrates_to_the_truth_through_a_tumble_and_a_touchdown():
    world = make_world(DEFAULT, seed=0, noise=PERFECT, position=(0, 0, 0.15), roll=0.3, angular_velocity=(-2, 1, 3))
    attitude, velocity = Rotation.from_euler("x", 0.3), np.zeros(3)
    for rate, force in zip(*record(world, "readings.gyroscope readings.accelerometer", 600, 1, 1500), strict=True):
        half = Rotation.from_rotvec(rate / 2000)
        velocity += ((attitude * half).apply(force) - [0, 0, G]) / 1000
        attitude = attitude * half * half
    assert world.ground.touchdowns == 1
    assert velocity == pytest.approx(numbers(world.body.velocity), abs=1e-4)
    assert attitude.as_quat(scalar_first=True) == pytest.approx(numbers(world.body.attitude), abs=1e-5)


def test_vibration_is_two_metres_a_second_squared_at_each_rotors_frequency_and_twice_it():
    pulses = np.array([1485.0, 1495.0, 1505.0, 1515.0])
    world = adrift(noise=replace(PERFECT, vibration=Noise().vibration))
    for rotor in world.rotors:
        rotor.strength = 0.0
    samples = record(run(world, 1.0, pulses), "readings.accelerometer", 10_000, 1, pulses)
    assert samples.std(axis=0) == pytest.approx(2.0, rel=0.01)
    power = np.abs(np.fft.rfft(samples * np.hanning(10_000)[:, None], axis=0)) ** 2
    for tone in np.outer([1, 2], (1.33 * pulses - 1466.67) / math.tau).flat:
        near = np.abs(np.fft.rfftfreq(10_000, 0.001) - tone) < 0.5
        assert power[near].sum(axis=0) / power.sum(axis=0) == pytest.approx(1 / 8, rel=0.1)


def test_the_imu_saturates():
    assert read(angular_velocity=(-50, 0, 0)).gyroscope.x == pytest.approx(-math.radians(2000))
    world = make_world(DEFAULT, seed=0, position=(0, 0, 0.1), velocity=(0, 0, -5))
    assert record(world, "readings.accelerometer", 100).max() == pytest.approx(16 * G)


def test_slow_sensors_have_their_rates_and_never_share_a_step():
    world = adrift(DEFAULT, fitted=EVERYTHING)
    world.sticks = STICKS
    fresh = record(run(world, 1.0), "readings.fresh", 2000)
    rates = {"MAGNETOMETER": 50, "BAROMETER": 25, "GPS": 5, "FLOW": 50, "SONAR": 15, "STICKS": 50, "BATTERY": 10}
    for name, rate in (rates | dict.fromkeys(["FRONT", "LEFT", "RIGHT", "DOWN", "UP"], 30)).items():
        steps = np.flatnonzero(fresh & getattr(signals, name))
        assert len(steps) == 2 * rate
        assert np.abs(np.diff(steps) - 1000 / rate).max() < 1.0
    assert np.bitwise_count(fresh).max() == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, signals.MAGNETOMETER | signals.BAROMETER | signals.GPS | signals.FLOW | signals.DOWN),
        ({"fitted": signals.GPS}, signals.GPS),
        ({"fitted": signals.FLOW | signals.BAROMETER}, signals.FLOW | signals.BAROMETER),
        ({"room": HALL}, 1023 & ~(signals.GPS | signals.MAGNETOMETER)),
        ({"room": HALL, "fitted": signals.GPS | signals.MAGNETOMETER | signals.SONAR}, signals.SONAR),
    ],
)
def test_only_fitted_sensors_report(options, expected):
    fresh = record(make_world(REFERENCE, seed=0, **options), "readings.fresh", 500)
    assert np.bitwise_or.reduce(fresh) == expected


def test_the_sticks_are_passed_on():
    world = adrift()
    world.sticks = STICKS
    assert vars(run(world, 0.02).readings.sticks) == vars(STICKS)


def test_the_barometer_has_its_noise_and_a_drift():
    heights = record(adrift(position=(0, 0, 10), fitted=signals.BAROMETER), "readings.barometer", 10_000, 40)
    assert np.diff(heights).std() / math.sqrt(2) == pytest.approx(0.2, rel=0.03)
    means = heights.reshape(-1, 250).mean(axis=1)  # of 10 s each, where white noise alone would leave 0.013 m
    assert 0.07 < np.diff(means).std() < 0.15
    assert read(position=(0, 0, 10), place=Place(elevation=1200.0)).barometer == pytest.approx(1210.0)


def test_the_magnetometer_has_its_noise_inclination_and_declination():
    place = Place(field=50.0, inclination=math.radians(60), declination=math.radians(30))
    samples = record(adrift(heading=math.pi / 2, place=place), "readings.magnetometer", 3000, 20)
    assert samples.mean(axis=0) == pytest.approx([21.65, -12.5, -43.3], abs=0.05)  # facing north, east is to the right
    assert samples.std(axis=0) == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize("delay", [0.15, 0.0, 0.2, 0.73])
@pytest.mark.parametrize("place", [Place(), Place(-33.9, -70.7, 600.0), Place(-17.0, 179.9999, 0.0)])
def test_the_gps_is_late_and_at_its_place_on_earth(dragless, place, delay):
    world = adrift(dragless, velocity=(12, -9, 2), place=place, noise=replace(PERFECT, gps_delay=delay))
    fresh, fixes, times = record(world, "readings.fresh readings.gps time", 3000)
    fixes, times = fixes[fresh == signals.GPS], times[fresh == signals.GPS]
    assert metres(fixes, place) == pytest.approx(np.outer(times - delay, [12, -9, 2]) + np.array([0, 0, 1]), abs=0.007)
    assert fixes[:, 3:6] == pytest.approx(np.tile([12, -9, 2], (len(fixes), 1)))
    assert np.abs(fixes[:, 1]).max() <= 180e7


def test_the_gps_error_wanders_and_its_velocity_is_noisy():
    fixes = record(run(adrift(fitted=signals.GPS), 0.4), "readings.gps", 1200, 1000)
    errors = metres(fixes, Place()) - [0, 0, 1]
    assert rms(errors) == pytest.approx(0.5, rel=0.2)
    assert rms(np.diff(errors, axis=0)) == pytest.approx(0.5 * math.sqrt(-2 * math.expm1(-1 / 30)), rel=0.03)
    assert fixes[:, 3:6].std(axis=0) == pytest.approx(0.1, rel=0.05)
    assert set(fixes[:, 6]) == {0.5}


def test_flow_is_velocity_over_range_with_the_turning_left_in(dragless):
    flow = read(vehicle=dragless, position=(0, 0, 2), velocity=(-0.5, 1, 0), heading=math.pi / 2).flow
    assert (flow.forward, flow.left, flow.range) == pytest.approx((0.5, 0.25, 2.0))
    flow = read(vehicle=dragless, angular_velocity=(0.3, 0.2, 0)).flow
    assert (flow.forward, flow.left) == pytest.approx((-0.2, 0.3), abs=1e-3)
    flow = read(vehicle=dragless, velocity=(0, 1, 0), pitch=math.pi / 3).flow
    assert (flow.forward, flow.left, flow.range) == pytest.approx((0.0, 0.5, 2.0))


@pytest.mark.parametrize("height", [1.0, 4.0])
def test_flow_noise_grows_with_height(height):
    flow = record(adrift(position=(0, 0, height)), "readings.flow", 3000, 20)
    assert (flow[:, :2] * height).std(axis=0) == pytest.approx(0.05 * height, rel=0.05)
    assert np.nanstd(flow[:, 2]) == pytest.approx(0.01 + 0.01 * height, rel=0.05)


def test_flow_has_its_scale_error(dragless):
    worlds = [adrift(dragless, seed=seed, velocity=(1, 1, 0), noise=Noise(flow=0)) for seed in range(80)]
    flows = [run(world, 0.03).readings.flow for world in worlds]
    assert rms([(flow.forward - 1.0, flow.left - 1.0) for flow in flows]) == pytest.approx(0.03, rel=0.15)


@pytest.mark.parametrize(
    ("pose", "is_valid", "distance"),
    [
        ({"position": (0, 0, 0.079)}, False, 0.079),
        ({"position": (0, 0, 0.081)}, True, 0.081),
        ({"position": (0, 0, 7.99)}, True, 7.99),
        ({"position": (0, 0, 8.01)}, True, math.inf),
        ({"roll": 3.0}, False, math.inf),
    ],
)
def test_flow_needs_some_height_and_its_ranger_reaches_eight_metres(pose, is_valid, distance):
    flow = read(**pose).flow
    assert (math.isfinite(flow.forward), math.isfinite(flow.left)) == (is_valid, is_valid)
    assert flow.range == pytest.approx(distance)


@pytest.mark.parametrize(
    ("name", "height", "distance"),
    [("front", 1, 2.0), ("left", 1, 1.0), ("right", 1, 3.5), ("sonar", 1, 1.25), ("down", 0.5, 0.5), ("up", 2.7, 0.3)],
)
def test_each_ranger_has_its_noise_and_dropouts(name, height, distance):
    position, flag = (4.0, 3.75 if name == "right" else 4.25, height), getattr(signals, name.upper())
    ranges = record(adrift(room=HALL, position=position, fitted=flag), f"readings.{name}", 3000, 67)
    assert np.nanmean(ranges) == pytest.approx(distance, abs=0.003)
    assert np.nanstd(ranges) == pytest.approx(0.01 + 0.01 * distance, rel=0.05)
    assert np.isnan(ranges).mean() == pytest.approx(0.01, abs=0.005)


def test_lasers_reach_four_metres_and_the_sonar_2_2():
    assert [read(room=HALL, position=(x, 2, 1)).front for x in (2.01, 1.99)] == pytest.approx([3.99, math.inf])
    assert [read(room=HALL, position=(x, 2, 1)).sonar for x in (3.06, 3.04)] == pytest.approx([2.19, math.inf])


def test_a_tilted_craft_ranges_the_floor_and_the_ceiling():
    readings = read(room=HALL, position=(2, 2.75, 0.5), roll=math.radians(30))
    assert (readings.right, readings.down) == pytest.approx((1.0, 0.5 / math.cos(math.radians(30))))
    assert readings.left == pytest.approx(2.5 / math.cos(math.radians(30)))  # the wall, just below the ceiling
    readings = read(room=HALL, position=(2, 2.75, 2.5), pitch=math.radians(-30))
    assert (readings.front, readings.sonar) == pytest.approx((1.0, math.inf))  # too oblique to echo
    readings = read(position=(0, 0, 1), pitch=math.radians(60), fitted=EVERYTHING)
    assert (readings.front, readings.sonar) == pytest.approx(1.0 / np.sin(np.radians([60, 67.5])))


@pytest.mark.parametrize(
    ("height", "reading"), [(0.81, math.inf), (0.79, 0.79), (0.14, 0.14), (0.1, 0.196), (0.05, 0.392)]
)
def test_infrared_folds_back_when_too_close(height, reading):
    world = make_world(REFERENCE, seed=0, noise=PERFECT, position=(0, 0, height))
    assert run(world, 0.004, 1500).readings.down == pytest.approx(reading, abs=1e-3)


@pytest.mark.parametrize("degrees", [0, 7, -20, 40, 52, 53, -60])
def test_the_sonar_hears_the_nearest_part_of_its_cone_up_to_45_degrees(degrees):
    squarest = max(abs(degrees) - 7.5, 0.0)
    expected = 0.75 / math.cos(math.radians(squarest)) if squarest <= 45.0 else math.inf
    assert read(room=HALL, position=(4.5, 2.75, 1), heading=math.radians(degrees)).sonar == pytest.approx(expected)


@pytest.mark.parametrize(("degrees", "is_heard"), [(7.4, True), (7.6, False)])
def test_the_sonar_catches_a_corner_that_the_laser_misses(degrees, is_heard):
    room = parse_room("S" + " " * 6 + "#")  # the block's south-west corner is at (1.75, 0)
    position = (1.75 - 2.0 * math.cos(math.radians(degrees)), -2.0 * math.sin(math.radians(degrees)), 1.0)
    readings = read(room=room, position=position)
    assert (readings.front, readings.sonar) == pytest.approx((math.inf, 2.0 if is_heard else math.inf))


def searched_echo(room, origin, axis):
    """By trying points 5 mm apart on every side of every block, whose ends are corners unless the side goes on."""

    def is_solid(point):
        return room.block(*np.floor(point / 0.25).astype(int)) != " "

    echoes, heights = [math.inf], np.arange(0.0, 3.0, 0.005)
    for centre in filter(is_solid, (np.argwhere(np.ones((20, 20))) + 0.5) * 0.25):
        for normal in np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]):
            along = normal[::-1] * 0.25
            if is_solid(centre + normal * 0.25) or (origin[:2] - centre) @ normal <= 0.125:
                continue
            level = centre + normal * 0.125 + np.outer(np.linspace(-0.5, 0.5, 51), along) - origin[:2]
            if np.all(level @ axis[:2] < 0.9 * np.hypot(*level.T) * np.hypot(*axis[:2])):
                continue
            distance = np.hypot(np.hypot(*level.T)[:, None], heights - origin[2])
            echoing = -(level @ normal)[:, None] >= distance * math.sqrt(0.5)
            for end, beside in [(0, centre - along), (-1, centre + along)]:
                echoing[end] |= not is_solid(beside) or is_solid(beside + normal * 0.25)
            ahead = (level @ axis[:2])[:, None] + (heights - origin[2]) * axis[2]
            nearest = np.where(echoing & (ahead >= distance * math.cos(math.radians(7.5))), distance, np.inf).min(1)
            for (x, y), echo in zip(level[nearest <= 2.2], nearest[nearest <= 2.2], strict=True):
                if room.cast(*origin[:2], math.atan2(y, x), math.hypot(x, y) - 1e-6, WALL + GLASS) == math.inf:
                    echoes.append(echo)
    return min(echoes)


def test_the_sonar_and_the_lasers_agree_with_a_search_in_cluttered_rooms():
    random, heard = np.random.default_rng(5), 0
    for _ in range(60):
        cells = random.choice([" ", "#", "&"], (20, 20), p=[0.95, 0.03, 0.02])
        cells[[2, 17], :], cells[:, 3], cells[8:12, 8:12], cells[10, 10] = "#", "&", " ", "S"
        room = parse_room("\n".join(map("".join, cells)))
        origin, pitch, heading = (
            random.uniform([2.3, 2.3, 1.3], [2.7, 2.7, 1.7]),
            *random.uniform(-1, 1, 2) * [0.3, 3.2],
        )
        world = adrift(room=room, position=origin, heading=heading, noise=PERFECT)
        assert run(world, 0.01).readings.front == pytest.approx(room.cast(*origin[:2], heading, 4.0, WALL))
        axis = Quaternion.from_euler(0.0, pitch, heading).rotate(Vector3(1.0, 0.0, 0.0))
        echo = nearest_echo(world.space, Vector3(*origin.tolist()), axis, 2.2)
        assert echo == pytest.approx(searched_echo(room, origin, numbers(axis)), abs=0.006)
        heard += echo < math.inf
    assert 30 < heard < 60


PATHS = {name: f"readings.{'flow' if name == 'flow_range' else name}" for name in FAULTY_SENSORS}
COLUMNS = {"gps": slice(2, 6), "flow": slice(0, 2), "flow_range": slice(2, 3)}
FULL_SCALES = {
    "gyroscope": math.radians(2000), "accelerometer": 16 * G, "magnetometer": 800, "barometer": 9000,
    "gps": [1e7 + 400, 500, 500, 500], "flow": 7.4, "flow_range": 8, "front": 4, "left": 4, "right": 4, "sonar": 2.2,
    "down": 0.8, "up": 0.8, "sticks": 1, "battery": 1.5 * 16.2,
}  # fmt: skip


def faulty_flight(faults=(), seed=0, fitted=EVERYTHING):
    """Every sensor's readings for 1.8 s. The craft has them all, under a low ceiling, and each has something to see."""
    world = adrift(DEFAULT, (4, 3, 0.5), seed, room=HALL, faults=faults, noise=Noise(dropouts=0))
    world.sensors.fitted, world.space.ceiling, world.sticks = fitted, 1.0, STICKS
    fresh, *traces = record(world, " ".join(["readings.fresh", *PATHS.values()]), 1800)
    return fresh, {
        name: trace.reshape(1800, -1)[:, COLUMNS.get(name, slice(None))]
        for name, trace in zip(PATHS, traces, strict=True)
    }


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_each_kind_of_fault_shows_on_each_sensor_for_its_time_and_no_longer(kind):
    offsets = {name: [0.125] * parts if kind in ("offset", "drift") else () for name, parts in FAULTY_SENSORS.items()}
    sound_fresh, sound = faulty_flight()
    fresh, faulty = faulty_flight([Fault(name, kind, 0.6, 1.2, offsets[name]) for name in FAULTY_SENSORS])
    before, during, after = slice(0, 599), slice(800, 1199), slice(1400, None)
    for name, trace in faulty.items():
        steps = np.arange(1, len(trace) + 1)
        read_at = np.maximum.accumulate(steps * (np.diff(trace[:, 0], prepend=0.0) != 0))[during, None] / 1000
        expected = {
            "nan": math.nan,
            "infinity": math.inf,
            "frozen": sound[name][598],
            "saturated": FULL_SCALES[name],
            "dead": 0.0 if name in ("gyroscope", "accelerometer") else math.nan,
            "offset": sound[name][during] + 0.125,
            "drift": sound[name][during] + 0.125 * (read_at - 0.6),
        }[kind]
        assert np.isfinite(sound[name][during]).all(), name
        np.testing.assert_allclose(trace[during], np.broadcast_to(expected, trace[during].shape), err_msg=name)
        for span in (before, after):
            np.testing.assert_array_equal(trace[span], sound[name][span], err_msg=name)
    sound_fresh[599:1199] *= kind != "dead"
    np.testing.assert_array_equal(fresh, sound_fresh)


def test_a_fault_leaves_the_other_sensors_alone():
    _, sound = faulty_flight()
    _, faulty = faulty_flight([Fault("flow", "nan"), Fault("barometer", "frozen")])
    assert [name for name in PATHS if sound[name].tobytes() != faulty[name].tobytes()] == ["barometer", "flow"]
    assert set(faulty["barometer"][6:, 0]) == {sound["barometer"][6, 0]}  # frozen from the start, at its first reading


def test_the_gps_can_be_fifty_metres_out_for_ten_seconds():
    world = adrift(noise=PERFECT, faults=[Fault("gps", "offset", 5.0, 15.0, (30.0, -40.0))])
    errors = metres(record(world, "readings.gps", 20, 1000), Place()) - [0, 0, 1]
    assert errors == pytest.approx(np.outer([0] * 5 + [1] * 10 + [0] * 5, [30, -40, 0]), abs=0.01)


def test_a_seed_repeats_bit_for_bit_and_each_sensor_has_its_own_noise():
    _, first = faulty_flight(seed=7)
    _, again = faulty_flight(seed=7)
    _, other = faulty_flight(seed=8)
    _, fewer = faulty_flight(seed=7, fitted=signals.LEFT)
    assert [name for name in PATHS if first[name].tobytes() != again[name].tobytes()] == []
    assert [name for name in PATHS if first[name].tobytes() == other[name].tobytes()] == ["sticks"]
    assert [first[name].tobytes() == fewer[name].tobytes() for name in ("gyroscope", "left")] == [True, True]
    assert abs(np.corrcoef(first["left"][10::33, 0], first["right"][10::33, 0])[0, 1]) < 0.4


def test_the_compiled_world_is_the_one_that_cpython_runs():
    options = {"seed": 2, "room": HALL, "gusts": 5.0, "position": (0.51, 2, 0.07), "velocity": (-1, 0, -1)}
    compiled, interpreted = make_world(DEFAULT, **options), make_world(DEFAULT, **options)
    interpreted.run(pulses_of(interpreted, 1550.0), 300)
    run(compiled, 0.3, 1550.0)
    assert (compiled.walls.contacts, compiled.ground.touching) == (1, True)
    for world_field in (lambda world: world.body.position, lambda world: world.readings.accelerometer):
        assert numbers(world_field(compiled)) == pytest.approx(numbers(world_field(interpreted)), abs=1e-10)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Fault("compass", "nan"), "a fault's sensor is 'compass'; choose gyroscope"),
        (lambda: Fault("gps", "stuck"), "a fault's kind is 'stuck'; choose nan"),
        (lambda: Fault("gps", "nan", 5.0, 2.0), "must end after it starts"),
        (lambda: Fault("gps", "nan", math.nan), "a fault's start must be from 0"),
        (lambda: Fault("gps", "offset"), "takes an offset if its kind is 'offset'"),
        (lambda: Fault("sonar", "offset", offset=(1, 2)), "at most 1 number"),
        (lambda: Noise(gps=-1.0), "the noise's gps must be from 0"),
        (lambda: Noise(dropouts=5), "the noise's dropouts must be from 0 to 1,"),
        (lambda: Place(declination=12.0), "the declination, in rad, must be from"),
    ],
)
def test_impossible_conditions_are_refused(make, message):
    with pytest.raises(MidgeError, match=re.escape(message)):
        make()
