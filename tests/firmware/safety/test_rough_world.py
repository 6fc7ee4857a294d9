"""A wrong vehicle file and the faults of a real build, flown by the whole stack and judged by the simulator's truth."""

import math
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from midge.autopilot import modes
from midge.estimation.health import GYROSCOPE_BIAS_ERROR
from midge.numerics.spatial import Vector3
from midge.signals import Sticks
from midge_host.flight.receiver import Receiver
from midge_host.flight.sortie import Sortie
from midge_host.simulator.conditions import Fault
from midge_host.simulator.conditions_file import Conditions, Range
from midge_host.simulator.vehicle import Vehicle
from midge_tools.targets.boards import load_board
from simulated import EXAMPLE_VEHICLES, load_text
from trials.rough_trials import fly

OUTDOOR, MINIMAL = load_board("pico-outdoor"), load_board("pico-minimal")
HEXACOPTER = Vehicle.load(EXAMPLE_VEHICLES / "hexacopter.toml")
WHOOP = 'layout = "quad_x"\nmass = 0.03\nwheelbase = 0.092\nhover_throttle = 0.62\n'
HEAVY = 'layout = "quad_x"\nmass = 2.5\nwheelbase = 0.55\nhover_throttle = 0.6\n[rotor]\nlag = 0.12\n'
ROUGH = Conditions.load("rough")
RINGS = "Rate loop rings: gains lowered; tune it"


def conditions(**keys):
    return Conditions("test", ranges={key.replace("__", "."): Range(value, value) for key, value in keys.items()})


@contextmanager
def armed(**settings):
    sortie = Sortie(**{"board": OUTDOOR, "seed": 1, "seconds": 200.0, "mode": "hold", **settings})
    with sortie.flight() as flight:
        assert sortie.arm(flight)
        yield flight


def news(flight):
    return [event.text for event in flight.events]


def rates_over(flight, seconds):
    """°/s RMS, in the next seconds."""
    flight.advance(seconds)
    rates = flight.record.truth.angular_velocity[-round(50 * seconds) :]
    return math.degrees(np.sqrt((rates**2).sum(axis=1).mean()))


def assert_ends_safely(flight, within=60.0):
    assert flight.advance(within, lambda now: not now.armed), news(flight)
    assert flight.now.truth.position[2] < 0.2, news(flight)
    flight.advance(0.5)
    assert not flight.world.ground.crashed, news(flight)


@pytest.mark.parametrize("seed", range(2000, 2012))
def test_a_rough_square_is_flown(seed):
    _, outcome, _ = fly(Sortie(board=OUTDOOR, conditions=ROUGH), seed)
    assert outcome == "flew the square"


@pytest.mark.parametrize("lag_scale", [4.0, 7.0])
def test_a_craft_with_slower_motors_than_stated_stops_ringing_and_says_to_tune(tmp_path, lag_scale):
    with armed(vehicle=load_text(tmp_path, WHOOP), conditions=conditions(motors__lag_scale=lag_scale)) as flight:
        flight.advance(8.0)
        assert rates_over(flight, 3.0) < 20.0
        assert RINGS in news(flight)


@pytest.mark.parametrize("gains", [{"RATE_GAIN": 200.0}, {"RATE_DAMPING": 3.0}, {"TILT_GAIN": 35.0}])
def test_gains_that_ring_are_lowered_and_stay_so_when_a_parameter_changes(gains):
    with armed(parameters=gains, conditions=conditions(motors__delay=0.015)) as flight:
        flight.advance(8.0)
        assert RINGS in news(flight)
        flight.stack.parameters["MAX_SPEED"] = 3.0
        assert rates_over(flight, 2.0) < 20.0


def test_gusts_and_a_brisk_square_lower_no_gain():
    sortie = Sortie(board=OUTDOOR, seed=1, gusts=5.0, parameters={"MAX_SPEED": 8.0, "MAX_ACCEL": 4.0})
    with sortie.flight() as flight:
        assert sortie.fly(flight) == "flew the square"
        assert RINGS not in news(flight)


@pytest.mark.parametrize("wind", [5.0, 8.0])
def test_a_heavy_craft_leaves_the_ground_briskly_and_does_not_skate(tmp_path, wind):
    with armed(vehicle=load_text(tmp_path, HEAVY), wind=wind) as flight:
        assert flight.advance(3.0, lambda now: now.truth.position[2] > 0.35)
        assert math.hypot(*flight.now.truth.position[:2]) < 0.1 * wind
        assert not flight.advance(8.0, lambda now: now.truth.on_ground)


def test_a_gyroscope_that_steps_just_before_arming_never_takes_off_with_its_bias_unknown():
    """Nothing in flight could tell it about the yaw axis. The bias is learnt afresh a second after such a step."""
    for start in np.arange(3.9, 4.6, 0.05):
        step = Fault("gyroscope", "offset", float(start), offset=(0.0, 0.0, 0.011))
        sortie = Sortie(board=load_board("pico-indoor"), seed=1, mode="hold", faults=(step,))
        with sortie.flight() as flight:
            assert sortie.arm(flight)
            flight.advance(0.2)
            assert flight.autopilot.estimator.filter.variance(GYROSCOPE_BIAS_ERROR + 2) < math.radians(0.2) ** 2, start


def test_a_wind_at_lift_off_does_not_put_out_the_tilt_of_a_craft_with_only_an_imu():
    sortie = Sortie(board=MINIMAL, seed=1, wind=4.0)
    with sortie.flight() as flight:
        sortie.fly(flight)
        early = flight.record[(flight.record.t > 5.0) & (flight.record.t < 14.0)]
        true, found = (Rotation.from_quat(one.attitude, scalar_first=True) for one in (early.truth, early.estimate))
        errors = (true.as_matrix() - found.as_matrix())[:, 2]  # the first, on the ground, is the accelerometer's bias
        assert np.degrees(np.linalg.norm(errors - errors[0], axis=1).max()) < 2.0


@pytest.mark.parametrize("text", [WHOOP + "[rotor]\nlag = 0.07", HEAVY], ids=["whoop", "heavy"])
def test_a_lopsided_craft_with_slow_motors_takes_off_upright(tmp_path, text):
    lopsided = conditions(body__centre_offset=0.1, motors__lag_scale=1.5, motors__thrust_scale=1.7)
    with armed(vehicle=load_text(tmp_path, text), conditions=lopsided) as flight:
        flight.advance(7.0)
        tilts = 2 * np.arcsin(np.hypot(*flight.record.truth.attitude[:, 1:3].T))
        assert flight.now.truth.position[2] > 2.0
        assert math.degrees(tilts.max()) < 45.0  # beyond which it would count as overturned


@pytest.mark.parametrize("true_speed", [0.75, 1.0, 1.3])
def test_notches_keep_vibration_from_the_motors_though_the_stated_speed_is_wrong(true_speed):
    true = Vehicle.load()
    true.replace_rotors(replace(one, speed=tuple(true_speed * part for part in one.speed)) for one in true.rotors)
    with armed(conditions=replace(conditions(gyroscope__vibration=0.7), vehicle=true)) as flight:
        flight.advance(12.0)
        record = flight.record[-200:]
        assert np.std(record.estimate.angular_velocity - record.truth.angular_velocity) < 0.1
        assert flight.autopilot.vibration.correction == pytest.approx(true_speed, rel=0.07)
        assert news(flight) == ["Armed", "Flying"]


def test_a_battery_that_drains_fast_changes_neither_the_height_nor_the_hovers_thrust():
    with armed(parameters={"BAT_LOW": 0.0, "BAT_CRITICAL": 0.0}) as flight:
        flight.advance(10.0)
        for charge in np.linspace(1.0, 0.05, 20):
            flight.world.battery.charge = charge
            flight.advance(0.25)
        flight.advance(2.0)
        record = flight.record[-350:]
        assert np.ptp(record.truth.position[:, 2]) < 0.4
        assert record.setpoint.thrust[-50:].mean() == pytest.approx(0.8 * 9.81, rel=0.03)


@pytest.mark.parametrize(("layout", "rotor"), [("hexa", 1), ("hexa", 4), ("octo", 3)])
@pytest.mark.parametrize("offset", [0.0, 0.08])
def test_six_or_more_rotors_land_without_one(tmp_path, layout, rotor, offset):
    vehicle = load_text(tmp_path, f'layout = "{layout}"\nmass = 2\nwheelbase = 0.6\nhover_throttle = 0.5\n')
    settings = {"conditions": conditions(body__centre_offset=offset), "wind": 3.0, "mode": None}
    with armed(vehicle=vehicle, faults=(Fault(f"rotor{rotor}", "dead", 14.0),), **settings) as flight:
        assert_ends_safely(flight)
        assert flight.autopilot.rotor_loss.lost == rotor - 1
        assert next(event.time for event in flight.events if event.text == "Failsafe: a rotor is lost") < 15.5


def test_a_rotor_that_never_starts_is_noticed():
    with armed(vehicle=HEXACOPTER, faults=(Fault("rotor3", "dead", 0.0),)) as flight:
        assert_ends_safely(flight, 20.0)
        assert flight.autopilot.rotor_loss.lost == 2


@pytest.mark.parametrize("seed", [0, 25, 28, 43])
def test_a_sound_hexacopter_loses_no_rotor_in_rough_conditions(seed):
    _, outcome, _ = fly(Sortie(vehicle=HEXACOPTER, board=OUTDOOR, conditions=ROUGH), seed)
    assert outcome == "flew the square"


@pytest.mark.parametrize(("kind", "lasting"), [("frozen", 0.15), ("dead", 0.15), ("nan", 0.3), ("saturated", 0.5)])
def test_a_gyroscope_that_comes_back_is_flown_through(kind, lasting):
    with armed(mode=None, faults=(Fault("gyroscope", kind, 13.0, 13.0 + lasting),)) as flight:
        assert_ends_safely(flight)
        assert "Failsafe: gyroscope is dead" in news(flight)


@pytest.mark.parametrize("kind", ["dead", "frozen", "nan"])
def test_with_a_dead_accelerometer_the_gps_and_the_barometer_land_the_craft(kind):
    with armed(mode=None, wind=4.0, faults=(Fault("accelerometer", kind, 13.0),)) as flight:
        assert_ends_safely(flight)
        assert "Failsafe: accelerometer is dead" in news(flight)


@pytest.mark.parametrize("start", [7.5, 8.5, 9.5])
@pytest.mark.parametrize("seed", [2, 3])
def test_an_accelerometer_that_dies_in_a_climb_does_not_have_the_motors_cut(seed, start):
    with armed(mode=None, seed=seed, faults=(Fault("accelerometer", "dead", start),)) as flight:
        assert_ends_safely(flight)
        assert flight.world.ground.hardest_touchdown < 1.0


@pytest.mark.parametrize("seed", [22, 29])
def test_a_heavy_craft_with_a_dead_accelerometer_does_not_wallow_over_the_ground(tmp_path, seed):
    settings = {"vehicle": load_text(tmp_path, HEAVY), "conditions": ROUGH, "seed": seed}
    with armed(mode=None, faults=(Fault("accelerometer", "dead", 18.0),), **settings) as flight:
        assert_ends_safely(flight, 30.0)


def test_a_stand_in_for_the_accelerometer_does_not_pull_the_tilt_to_level():
    """A craft that leans into the wind would then lean ever further, and fly away."""
    with armed(wind=6.0, faults=(Fault("gps", "dead", 14.0), Fault("accelerometer", "dead", 15.0))) as flight:
        flight.advance(60.0, lambda now: not now.armed or now.truth.crashed)
        assert np.hypot(*flight.record.truth.velocity[:, :2].T).max() < 6.0  # the wind's own speed


def test_with_a_dead_accelerometer_a_pilot_who_lands_by_the_throttle_is_seen_to():
    with armed(faults=(Fault("accelerometer", "dead", 13.0),)) as flight:
        flight.advance(8.0)
        flight.attached(Receiver).set(sticks=Sticks(0.0, 0.0, 0.0, 0.4))
        assert flight.advance(20.0, lambda now: now.truth.position[2] < 0.2)
        assert flight.commander.set_mode(modes.STABILIZE)
        flight.attached(Receiver).set(sticks=Sticks(0.0, 0.0, 0.0, 0.0))
        assert flight.advance(5.0, lambda now: now.landed)


def test_a_craft_whose_gps_is_gone_lands_without_first_climbing_to_return():
    with armed(mode=None, faults=(Fault("gps", "dead", 18.0),)) as flight:
        assert_ends_safely(flight)
        assert "Failsafe: no GPS fix" in news(flight) and "Returning" not in news(flight)


def test_with_a_dead_accelerometer_a_light_craft_does_not_lever_itself_over_on_the_ground(tmp_path):
    whoop = load_text(tmp_path, WHOOP + "[rotor]\nlag = 0.07")
    with armed(vehicle=whoop, mode=None, wind=2.0, faults=(Fault("accelerometer", "dead", 18.0),)) as flight:
        assert_ends_safely(flight)


@pytest.mark.parametrize("offset", [(5.0, 0.0), (-30.0, 40.0)])
def test_a_hold_stays_where_it_is_when_the_gps_jumps_for_good(offset):
    with armed(faults=(Fault("gps", "offset", 15.0, offset=offset),)) as flight:
        flight.advance(40.0)
        assert np.hypot(*flight.record.truth.position[:, :2].T).max() < 2.0
        assert "GPS disagrees: not used" in news(flight)


def test_a_gps_that_is_silent_for_two_seconds_does_not_end_a_mission():
    sortie = Sortie(board=OUTDOOR, seed=1, faults=(Fault("gps", "dead", 13.0, 15.0),))
    with sortie.flight() as flight:
        assert sortie.fly(flight) == "flew the square"


@pytest.mark.parametrize("seed", [7001, 7002, 7004])
def test_a_gap_in_the_gps_just_after_it_has_corrected_the_heading_ends_no_mission(seed):
    sortie = Sortie(board=OUTDOOR, seed=seed, conditions=ROUGH, faults=(Fault("gps", "dead", 8.5, 10.5),))
    with sortie.flight() as flight:
        assert sortie.fly(flight) == "flew the square"
        assert "Compass is wrong: heading from GPS" in news(flight) and "GPS disagrees: not used" not in news(flight)


@pytest.mark.parametrize("seed", [7000, 7001, 7007])
def test_a_gps_that_walks_off_in_a_fast_turn_still_steadies_the_landing(seed):
    walk = Fault("gps", "drift", 17.0, offset=(-2.1, 2.1)), Fault("gps", "offset", 17.0, offset=(0, 0, 0, -2.1, 2.1))
    sortie = Sortie(board=OUTDOOR, seed=seed, conditions=ROUGH, faults=walk)
    with sortie.flight() as flight:
        assert sortie.fly(flight).startswith("landed after a failsafe")
        assert not flight.world.ground.crashed


@pytest.mark.parametrize("is_consistent", [False, True])
def test_a_gps_that_walks_off_is_not_followed_and_the_craft_lands(is_consistent):
    walk = Fault("gps", "drift", 15.0, offset=3.0), Fault("gps", "offset", 15.0, offset=(0, 0, 0, 3.0 * is_consistent))
    with armed(faults=walk, wind=3.0) as flight:
        assert_ends_safely(flight)
        assert math.hypot(*flight.now.truth.position[:2]) < 10.0
        assert "GPS disagrees: not used" in news(flight)


@pytest.mark.parametrize("turn", [45.0, -90.0, 180.0])
def test_a_wrong_compass_is_overruled(turn):
    with armed(conditions=conditions(magnetometer__turn_deg=turn)) as flight:
        flight.advance(30.0)
        assert np.hypot(*flight.record.truth.position[:, :2].T).max() < 4.0
        assert "Compass is wrong: heading from GPS" in news(flight)


def test_a_craft_with_no_compass_flies_the_square():
    board = replace(OUTDOOR, parts={role: part for role, part in OUTDOOR.parts.items() if role != "compass"})
    assert fly(Sortie(board=board, heading=120.0), 1)[1] == "flew the square"


def test_with_no_accelerometer_and_no_altitude_the_motors_run_until_the_craft_is_down():
    faults = Fault("accelerometer", "dead", 14.0), Fault("radio", "dead", 14.0)
    with armed(board=MINIMAL, mode=None, faults=faults, parameters={"FS_BLIND_TIME": 1.0}) as flight:
        Sortie(board=MINIMAL, seconds=14.0).finish(flight)
        assert flight.advance(40.0, lambda now: not now.armed)
        assert flight.now.truth.on_ground


@pytest.mark.parametrize("wind", [0.0, 2.0])
def test_a_blind_landing_keeps_the_pilots_trim(wind):
    sortie = Sortie(board=MINIMAL, seed=1, wind=wind, faults=(Fault("radio", "dead", 18.0),))
    with sortie.flight() as flight:
        assert sortie.fly(flight).startswith("landed after a failsafe: no radio")
        late = flight.record[flight.record.t > 18.0].truth
        assert late.position[:, 2].max() < late.position[0, 2] + 0.1
        assert np.hypot(*late.velocity[:, :2].T).max() < 0.7


@pytest.mark.parametrize("lost_at", [8.0, 10.0, 18.0])
def test_a_blind_landing_leans_into_a_fresh_wind_as_the_pilot_did(lost_at):
    sortie = Sortie(board=MINIMAL, seed=1, wind=4.0, faults=(Fault("radio", "dead", lost_at),))
    with sortie.flight() as flight:
        assert sortie.fly(flight).startswith("landed after a failsafe: no radio")
        assert not flight.world.ground.crashed


def test_a_return_that_begins_at_speed_brakes_and_comes_home():
    with armed(parameters={"MAX_SPEED": 6.0, "MAX_ACCEL": 1.0}) as flight:
        flight.advance(6.0)
        assert flight.commander.go_to(Vector3(200.0, 0.0, 20.0))
        flight.advance(15.0)
        assert flight.now.truth.velocity[0] > 5.0 and flight.commander.set_mode(modes.RETURN)
        assert_ends_safely(flight, 100.0)
        assert math.hypot(*flight.now.truth.position[:2]) < 3.0


def test_a_corrected_heading_is_not_taken_for_ringing():
    sortie = Sortie(board=OUTDOOR, seed=12, conditions=ROUGH)
    with sortie.flight() as flight:
        assert sortie.fly(flight) == "flew the square"
        assert "Compass is wrong: heading from GPS" in news(flight) and RINGS not in news(flight)


@pytest.mark.parametrize(("wind", "farthest"), [(14.0, 3.0), (16.0, 60.0)])
def test_a_wind_that_carries_the_craft_off_ends_in_a_landing(wind, farthest):
    with armed() as flight:
        flight.advance(6.0)
        flight.world.wind.steady = Vector3(wind, 0.0, 0.0)
        assert_ends_safely(flight, 70.0)
        assert math.hypot(*flight.now.truth.position[:2]) < farthest
        assert ("No progress towards home: landing" in news(flight)) == (farthest > 3.0)


@pytest.mark.parametrize("wind", [15.0, 20.0])
def test_a_take_off_in_a_gale_is_given_up(wind):
    with armed(wind=wind) as flight:
        assert_ends_safely(flight, 3.0)
        assert "Too windy to take off" in news(flight)
