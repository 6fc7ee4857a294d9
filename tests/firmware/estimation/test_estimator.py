"""The estimator on closed-form flights, whose truth is exact."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from firmware.estimation.sensed_paths import (
    INDOORS,
    LEGS,
    OUTDOORS,
    RATE,
    READINGS,
    Path,
    attitude_errors,
    estimate,
    sense,
)
from midge import signals
from midge.estimation import estimator as module
from midge.estimation import health
from midge.estimation.attitude import ParameterError
from midge.estimation.estimator import Estimator
from midge.signals import ALTITUDE, ATTITUDE, BAROMETER, DOWN, FLOW, GPS, HEIGHT, MAGNETOMETER, NORTH, POSITION
from midge_host import Runtime

FIELD, ROOM = Path(), Path(size=1.2, height=1.0, yawing=2.0)


@pytest.fixture(scope="module")
def runtime():
    with Runtime("native", module) as runtime:
        yield runtime


def during(flight, start, end=math.inf):
    return (flight.t >= start) & (flight.t < end)


def lose(flight, flags, start, end=math.inf):
    flight.fresh[during(flight, start, end)] &= ~flags


def distance(a, b):
    return np.linalg.norm(a - b, axis=-1)


def from_the_nose(vectors, path=ROOM):
    return Rotation.from_euler("z", -path.heading).apply(vectors)


def jumps(found, when):
    return np.ptp(found.position_jumps[when], axis=0).max(), np.ptp(found.heading_jumps[when])


@pytest.mark.parametrize(
    ("fitted", "known"),
    [
        (OUTDOORS, ATTITUDE | ALTITUDE | POSITION | NORTH),
        (INDOORS, ATTITUDE | ALTITUDE | POSITION | HEIGHT),
        (BAROMETER, ATTITUDE | ALTITUDE),
        (DOWN, ATTITUDE | ALTITUDE | HEIGHT),
        (GPS, ATTITUDE | ALTITUDE | POSITION),
        (MAGNETOMETER, ATTITUDE | NORTH),
        (0, ATTITUDE),
    ],
)
def test_it_starts_at_rest_within_three_seconds_and_knows_what_its_sensors_allow(runtime, fitted, known):
    flight = sense(FIELD, 3.4, fitted)
    found = estimate(runtime, flight)
    assert not found.known[during(flight, 0, 2)].any()
    assert set(found.known[during(flight, 3)]) == {known}
    assert np.abs(found.velocity[-1]).max() < 0.02
    assert np.degrees(np.abs(found.angular_velocity[-100:].mean(axis=0))).max() < 0.05  # the bias is about 1°/s


@pytest.mark.parametrize(("delay", "declination"), [(0.0, 0.0), (0.15, 0.3), (0.5, -2.0)])
def test_gps_gives_the_present_state_however_late_it_is(runtime, delay, declination):
    flight = sense(FIELD, 40, OUTDOORS, delay=delay, declination=declination)
    found, late = estimate(runtime, flight, Estimator(gps_delay=delay, declination=declination)), during(flight, 20)
    assert distance(found.position, flight.position)[late].max() < 0.3  # 0.15 s of lag would be 0.8 m
    assert distance(found.velocity, flight.velocity)[late].max() < 0.3
    tilt, heading = attitude_errors(flight, found)
    assert tilt[late].max() < 0.7 and np.abs(heading[late]).max() < 2.0
    assert jumps(found, during(flight, 2)) == (0, 0)
    assert distance(np.diff(found.position, axis=0), flight.velocity[1:] / RATE)[late[1:]].max() < 0.04


@pytest.mark.parametrize("place", [(47.4, 8.5), (-16.8, 179.99996), (65.0, -179.99995), (-89.0, 100.0), (0.00001, 0.0)])
def test_latitude_and_longitude_keep_their_centimetres_anywhere(runtime, place):
    flight, now = sense(FIELD, 25, OUTDOORS, place=place), sense(FIELD, 25, OUTDOORS, place=place, delay=0.0)
    found, late = estimate(runtime, flight, also=["latitude", "longitude"]), during(flight, 15)
    assert distance(found.position, flight.position)[late].max() < 0.3
    east = (found.longitude - now.gps[:, 1]) * 0.01112 * math.cos(math.radians(place[0]))
    north = (found.latitude - now.gps[:, 0]) * 0.01112
    assert np.median(np.hypot(east, north)[late]) < 0.15
    assert np.abs(found.longitude).max() <= 1_800_000_000


@pytest.mark.parametrize(
    ("fitted", "missing"),
    [(OUTDOORS, [5, 6]), (OUTDOORS, [3, 4, 5, 6]), (GPS | MAGNETOMETER, []), (GPS | BAROMETER, []), (GPS, [3, 4, 5])],
    ids=["no climb or accuracy", "no velocity", "no barometer", "no magnetometer", "positions alone"],
)
@pytest.mark.parametrize("start", [0.0, 17.0], ids=["from rest", "in motion"])
def test_it_makes_do_with_less(runtime, fitted, missing, start):
    flight = sense(FIELD, 45, fitted, start=start)
    flight.gps[:, missing] = np.nan
    found, late = estimate(runtime, flight), during(flight, start + 30)
    first_fix = FIELD.position(flight.t[:1] - 0.15) - (0, 0, LEGS)
    assert distance(found.position + first_fix, flight.position)[late].max() < 0.6
    tilt, heading = attitude_errors(flight, found)
    assert tilt[late].max() < 1.5 and np.abs(heading[late]).max() < 5.0
    assert set(found.known[late]) == {ATTITUDE | ALTITUDE | POSITION | NORTH}


def test_the_first_fix_becomes_the_origin_and_the_jump_is_reported(runtime):
    flight = sense(ROOM, 30, OUTDOORS | FLOW)
    lose(flight, GPS, 0, 20)
    found, late = estimate(runtime, flight), during(flight, 22)
    first_fix = ROOM.position(np.array([20.005 - 0.15])) - (0, 0, LEGS)
    assert distance(found.position + first_fix, flight.position)[late].max() < 0.3
    assert distance(found.position - found.position_jumps, flight.position)[during(flight, 3)].max() < 0.3


@pytest.mark.parametrize("fitted", [OUTDOORS, GPS | BAROMETER])
def test_a_fix_a_second_is_enough_even_after_a_refusal(runtime, fitted):
    flight = sense(FIELD, 50, fitted)
    flight.fresh[np.arange(len(flight.t)) % RATE != 0] &= ~GPS
    flight.gps[during(flight, 25, 27), 3] += 20.0
    found, late = estimate(runtime, flight), during(flight, 35)
    assert distance(found.position, flight.position)[late].max() < 1.0
    assert np.all(found.known[late] & POSITION) and np.all(found.health[late] & health.USING_GPS)


def test_a_poor_first_fix_is_soon_given_up(runtime):
    flight = sense(FIELD, 10, OUTDOORS)
    flight.gps[during(flight, 0, 2), 0] -= 1799  # 20 m south
    position = estimate(runtime, flight).position
    assert distance(position - (0, 20, 0), flight.position)[during(flight, 7)].max() < 0.5


def test_a_brief_gps_fault_is_never_followed_and_a_lasting_one_is_a_reported_jump(runtime):
    flight = sense(FIELD, 65, OUTDOORS)
    flight.gps[during(flight, 20, 30) | during(flight, 40), 0] += 4497  # 50 m north
    found = estimate(runtime, flight)
    assert distance(found.position, flight.position)[during(flight, 10, 54)].max() < 1.0
    assert np.all(found.health[during(flight, 21.5, 30)] & health.GPS_FAULT)
    assert found.position[-1] - flight.position[-1] == pytest.approx([0, 50, 0], abs=0.5)
    assert found.position_jumps[-1] == pytest.approx([0, 50, 0], abs=1.0)


@pytest.mark.parametrize(("path", "fitted", "aid"), [(FIELD, OUTDOORS, GPS), (ROOM, INDOORS, FLOW | DOWN)])
def test_without_an_aid_the_attitude_estimator_takes_over_smoothly_and_hands_back(runtime, path, fitted, aid):
    flight, estimator = sense(path, 55, fitted), Estimator(declination=0.0)
    lose(flight, aid, 20, 40)
    found, turned = estimate(runtime, flight, estimator), 0.0 if fitted & GPS else path.heading
    assert np.all(found.known[during(flight, 3, 22.5)] & POSITION)
    assert not np.any(found.known[during(flight, 26.1 if aid == GPS else 23.1, 40)] & POSITION)
    assert np.all(found.health[during(flight, 21.5, 40)] & health.UNAIDED)
    assert np.all(found.known[during(flight, 3)] & ALTITUDE)
    assert np.abs(found.position - flight.position)[during(flight, 3), 2].max() < 0.4
    assert np.all(found.known[during(flight, 43)] & POSITION)
    velocity = from_the_nose(flight.velocity) if turned else flight.velocity
    assert distance(found.velocity, velocity)[during(flight, 46)].max() < 0.3
    tilt, heading = (errors[during(flight, 19)] for errors in attitude_errors(flight, found, turned))
    assert tilt.max() < 8.0 and np.abs(heading).max() < (8.0 if fitted & GPS else 1.0)
    assert np.abs(np.diff(tilt[: 20 * RATE])).max() < 0.3 and np.abs(np.diff(heading[: 20 * RATE])).max() < 0.3


def test_with_no_aid_the_tilt_is_the_attitude_estimators(runtime):
    estimator = Estimator()
    estimate(runtime, sense(FIELD, 12, BAROMETER), estimator)
    given, backup = estimator.state.attitude.rows()[2], estimator.attitude_estimator.attitude.rows()[2]
    assert (given - backup).norm() < 1e-3


def test_flow_and_range_reckon_a_room_from_take_off_while_it_yaws(runtime):
    flight = sense(ROOM, 90, INDOORS)
    found, flying = estimate(runtime, flight), during(flight, 3)
    assert np.abs(flight.gyroscope[:, 2]).max() > 2.5
    assert set(found.known[flying]) == {ATTITUDE | ALTITUDE | POSITION | HEIGHT}
    assert distance(found.position, from_the_nose(flight.position))[flying].max() < 0.3
    assert np.abs(found.height - flight.position[:, 2] - LEGS)[flying].max() < 0.03
    assert np.abs(attitude_errors(flight, found, ROOM.heading)[1][flying]).max() < 2.0


@pytest.mark.parametrize("rise", [0.15, 0.5, -1.0])
@pytest.mark.parametrize("fitted", [INDOORS, DOWN | BAROMETER, INDOORS | OUTDOORS])
def test_a_step_in_the_ground_changes_the_height_and_not_the_altitude(runtime, fitted, rise):
    flight = sense(ROOM, 30, fitted, ground=lambda t: rise * ((t > 20) & (t < 24)))
    found, late = estimate(runtime, flight), during(flight, 15)
    assert np.abs(found.position - flight.position)[late, 2].max() < (0.2 if fitted & GPS else 0.08)
    assert np.abs(found.velocity - flight.velocity)[late, 2].max() < 0.15
    assert np.abs(found.height + rise - flight.position[:, 2] - LEGS)[during(flight, 20.3, 24)].max() < 0.08
    assert jumps(found, late) == (0, 0)


def test_a_camera_that_counts_whole_pixels_and_reads_zero_at_rest_is_not_taken_for_frozen(runtime):
    path = Path(size=0.3, height=1.0, yawing=0.0)
    flight = sense(path, 40, INDOORS)
    counts = np.round(np.nancumsum(flight.flow[::4, :2], axis=0) / 0.2)
    flight.flow[::4, :2] = np.diff(counts, axis=0, prepend=0.0) * 0.2
    assert (np.diff(flight.flow[::4, :2], axis=0) == 0.0).all(axis=1).mean() > 0.3
    found = estimate(runtime, flight)
    assert np.all(found.known[during(flight, 3)] & POSITION)
    assert distance(found.position, from_the_nose(flight.position, path)).max() < 0.15


def test_the_infrared_ranger_is_not_believed_near_the_ground(runtime):
    flight = sense(ROOM, 12, DOWN | BAROMETER)
    found = estimate(runtime, flight)
    assert flight.down[0] > 0.3
    assert np.abs(found.height - flight.position[:, 2] - LEGS)[during(flight, 3)].max() < 0.15


def test_the_infrared_ranger_serves_a_camera_that_has_none(runtime):
    flight = sense(ROOM, 20, INDOORS)
    flight.flow[:, 2] = np.nan
    found, flying = estimate(runtime, flight), during(flight, 3)
    assert set(found.known[flying]) == {ATTITUDE | ALTITUDE | POSITION | HEIGHT}
    assert distance(found.position, from_the_nose(flight.position))[flying].max() < 0.3


def test_a_stuck_range_is_not_taken_for_a_step(runtime):
    flight = sense(ROOM, 20, FLOW | BAROMETER)
    flight.flow[during(flight, 15), 2] = 8.0
    assert np.abs(estimate(runtime, flight).height - flight.position[:, 2])[during(flight, 15)].max() < 0.3


def test_a_barometers_spike_is_ignored_and_its_step_is_a_reported_jump(runtime):
    flight = sense(FIELD, 40, BAROMETER)
    flight.barometer[during(flight, 15, 15.5) | during(flight, 25)] += 30.0
    found, late = estimate(runtime, flight), during(flight, 10)
    assert np.abs(found.position - found.position_jumps - flight.position)[late, 2].max() < 0.7
    assert jumps(found, during(flight, 3, 25)) == (0, 0)
    assert found.position_jumps[-1, 2] == pytest.approx(30.0, abs=0.7)


@pytest.mark.parametrize(("path", "fitted", "most"), [(FIELD, OUTDOORS, 0.6), (ROOM, INDOORS, 0.05)])
def test_a_barometers_drift_is_taken_out(runtime, path, fitted, most):
    flight = sense(path, 240, fitted)
    flight.barometer += 0.005 * flight.t
    assert np.abs(estimate(runtime, flight).position - flight.position)[-2000:, 2].mean() < most


def test_a_magnet_does_not_turn_the_heading(runtime):
    flight = sense(FIELD, 40, OUTDOORS)
    flight.magnetometer[during(flight, 20, 32)] += (25.0, 10.0, 15.0)
    found = estimate(runtime, flight)
    assert np.abs(attitude_errors(flight, found)[1][during(flight, 15)]).max() < 3.0
    assert np.all(found.health[during(flight, 22, 32)] & health.MAGNETOMETER_FAULT)


def test_gps_puts_right_a_heading_that_the_magnetometer_has_wrong(runtime):
    flight = sense(FIELD, 60, OUTDOORS, declination=2.5)
    found, late = estimate(runtime, flight), during(flight, 40)
    assert np.abs(attitude_errors(flight, found)[1][late]).max() < 5.0
    assert distance(found.position, flight.position)[late].max() < 0.5


def test_a_craft_that_is_turned_by_hand_does_not_learn_it_as_bias(runtime):
    flight = sense(ROOM, 3.4, INDOORS)
    flight.gyroscope[during(flight, 1.5, 2.5), 2] += 0.1
    found = estimate(runtime, flight)
    assert abs(found.angular_velocity[-100:, 2].mean()) < 0.002
    assert attitude_errors(flight, found, ROOM.heading)[1][-1] == pytest.approx(-math.degrees(0.1), abs=0.5)


def test_standing_still_puts_right_a_velocity_that_a_crash_left_wrong(runtime):
    flight = sense(ROOM, 3.4, BAROMETER)
    flight.accelerometer[during(flight, 1.0, 1.05)] += 70.0
    assert np.abs(estimate(runtime, flight).velocity[-1]).max() < 0.1


def test_a_gap_in_the_log_is_soon_forgotten(runtime):
    flight = sense(FIELD, 40, OUTDOORS)
    kept = ~during(flight, 20, 23)
    vars(flight).update({name: rows[kept] for name, rows in vars(flight).items()})
    flight.dt = np.diff(flight.t, prepend=0.0)
    assert distance(estimate(runtime, flight).position, flight.position)[during(flight, 26)].max() < 1.0


SENSORS = {  # the columns of the readings, and the flag that says that it is at fault
    "dt": ("dt", ..., 0),
    "gyroscope": ("gyroscope", ..., health.IMU_FAULT),
    "accelerometer": ("accelerometer", ..., health.IMU_FAULT),
    "magnetometer": ("magnetometer", ..., health.MAGNETOMETER_FAULT),
    "barometer": ("barometer", ..., health.BAROMETER_FAULT),
    "gps": ("gps", slice(2, 7), health.GPS_FAULT),
    "flow": ("flow", slice(0, 2), health.FLOW_FAULT),
    "range": ("flow", 2, health.RANGE_FAULT),
}


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("reading", [math.nan, math.inf, -3e38, 1e9, 34.9, "frozen"])
def test_a_failed_sensor_is_noticed_and_the_state_stays_finite_and_recovers(runtime, sensor, reading):
    flight = sense(ROOM, 45, OUTDOORS | FLOW)
    name, columns, flag = SENSORS[sensor]
    rows, first, last = getattr(flight, name), 15 * RATE, 19 * RATE
    columns = ... if (sensor, reading) == ("gps", "frozen") else columns
    rows[first:last, columns] = rows[first, columns] if reading == "frozen" else reading
    found = estimate(runtime, flight)
    assert all(np.isfinite(trace).all() for trace in vars(found).values())
    assert np.all(found.health[during(flight, 17.5, 19)] & flag == flag)
    assert not np.any(found.health[during(flight, 10, 15)] & flag)
    late = during(flight, 40 if sensor in ("dt", "gyroscope", "accelerometer") else 10)
    assert distance(found.position[:, :2], flight.position[:, :2])[late].max() < 0.6
    # Minutes of false time can move the altitude's zero, which the GPS puts right only slowly.
    altitude_errors = (found.position - flight.position)[late, 2]
    assert np.abs(altitude_errors - (altitude_errors[0] if sensor == "dt" else 0.0)).max() < 0.5
    assert distance(found.velocity, flight.velocity)[late].max() < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_no_garbage_raises_or_makes_the_state_non_finite(runtime, seed):
    random, flight = np.random.default_rng(seed), sense(ROOM, 40, OUTDOORS | INDOORS)
    share = [0.01, 0.1, 0.5, 1.0][seed]
    for name in (name for name in READINGS if name != "fresh"):
        rows = getattr(flight, name)
        garbage = random.choice([-1, 1], rows.shape) * 10 ** random.uniform(-3, 3 if seed % 2 else 38, rows.shape)
        garbage = np.where(random.random(rows.shape) < 0.1, random.choice([np.nan, np.inf, 0.0], rows.shape), garbage)
        if name == "gps":
            garbage[:, :2] = random.integers(-(2**31), 2**31, (len(rows), 2))
        rows[:] = np.where(random.random(rows.shape) < share, garbage, rows)
    flight.fresh |= random.integers(0, 2 * signals.BATTERY, len(flight.t))
    found = estimate(runtime, flight)
    assert all(np.isfinite(trace).all() for trace in vars(found).values())
    assert np.linalg.norm(found.attitude, axis=1) == pytest.approx(1.0, abs=1e-4)


@pytest.mark.parametrize("settings", [{"declination": 12.0}, {"declination": math.nan}, {"gps_delay": 150.0}])
def test_a_setting_out_of_range_is_refused_by_name(settings):
    with pytest.raises(ParameterError, match=next(iter(settings))):
        Estimator(**settings)
