"""The estimator in a rough world: sensors that are late, warm, turned or lying, on closed-form flights."""

import math

import numpy as np
import pytest

from firmware.estimation.sensed_paths import INDOORS, OUTDOORS, Path, attitude_errors, estimate, sense
from firmware.estimation.test_estimator import FIELD, ROOM, distance, during, from_the_nose, lose
from midge.estimation import estimator as module
from midge.estimation import health
from midge.estimation.declination import declination_at
from midge.estimation.estimator import Estimator
from midge.signals import BAROMETER, FLOW, GPS, GRAVITY, NORTH, POSITION
from midge_host import Runtime

HOVER = Path(size=0.3, height=3.0, yawing=0.0)
NORTHWARD = 1 / 0.0111195  # 1e-7° in a metre


@pytest.fixture(scope="module")
def runtime():
    with Runtime("native", module) as runtime:
        yield runtime


def walk_off(flight, speed, start, end=math.inf, says_so=True):
    """Northward. If the receiver `says_so`, its velocity agrees with its position."""
    when = during(flight, start, end)
    flight.gps[when, 0] += np.round(speed * (flight.t[when] - start) * NORTHWARD)
    flight.gps[when, 4] += speed * says_so


@pytest.mark.parametrize("fitted", [OUTDOORS, INDOORS], ids=["gps", "flow"])
@pytest.mark.parametrize(("warming", "step"), [(2.0, 0.0), (0.0, 2.0), (0.0, 6.0)])
def test_it_follows_a_gyroscopes_bias_that_moves(runtime, fitted, warming, step):
    flight = sense(HOVER, 60, fitted)
    moved = np.outer(np.radians(warming * flight.t / 60 + step * (flight.t > 20)), (1, -1, fitted == OUTDOORS))
    flight.gyroscope += moved
    found = estimate(runtime, flight, also=["errors.nominal.gyroscope_bias"])
    assert np.degrees(found.gyroscope_bias[-1] - moved[-1]) == pytest.approx([0.8, -1.2, 1.0], abs=0.5)
    assert np.all(found.known[during(flight, 3)] & POSITION)
    assert attitude_errors(flight, found)[0][during(flight, 45)].max() < 3.0
    assert not np.any(found.health & (health.GPS_FAULT | health.HEADING_CORRECTED))


def test_a_large_bias_is_learnt_on_the_ground(runtime):
    flight = sense(ROOM, 15, INDOORS)
    flight.gyroscope += np.radians((6.0, -6.0, 6.0))
    found = estimate(runtime, flight, also=["errors.nominal.gyroscope_bias"])
    assert np.degrees(found.gyroscope_bias[-1]) == pytest.approx([6.8, -7.2, 7.0], abs=0.1)


@pytest.mark.parametrize("fitted", [OUTDOORS, INDOORS], ids=["gps", "flow"])
def test_the_tilt_is_soon_right_after_the_gyroscope_has_missed_a_turn(runtime, fitted):
    flight = sense(ROOM, 30, fitted)
    flight.gyroscope[during(flight, 20, 20.4)] = 0.0
    flight.gyroscope[during(flight, 19.9, 20), 0] += math.radians(250.0)  # so it comes back 25° out
    tilt, _ = attitude_errors(flight, found := estimate(runtime, flight))
    assert tilt.max() > 20.0 and tilt[during(flight, 22.5)].max() < 3.0
    assert np.all(found.known[during(flight, 3)] & POSITION)


@pytest.mark.parametrize("turn", [45, -90, 180])
def test_the_gps_overrules_a_compass_that_is_turned_and_says_so(runtime, turn):
    flight = sense(FIELD, 30, OUTDOORS, declination=math.radians(turn))
    found, late = estimate(runtime, flight), during(flight, 14)
    assert np.abs(attitude_errors(flight, found)[1][late]).max() < 5.0
    assert distance(found.position, flight.position).max() < 1.0
    assert np.all(found.health[late] & health.HEADING_CORRECTED) and np.all(
        found.health[late] & health.MAGNETOMETER_FAULT
    )
    assert not np.any(found.health & health.GPS_FAULT)


def test_a_sound_compass_is_not_overruled_by_a_gps_that_is_later_than_told(runtime):
    flight = sense(FIELD, 40, OUTDOORS, delay=0.25)
    found = estimate(runtime, flight)
    assert set(found.health[during(flight, 5)]) == {
        health.USING_GPS | health.USING_BAROMETER | health.USING_MAGNETOMETER
    }


def test_without_a_compass_north_is_known_only_once_the_craft_has_moved(runtime):
    flight = sense(FIELD, 20, GPS | BAROMETER)
    found = estimate(runtime, flight)
    has_north = found.known & NORTH != 0
    assert not has_north[during(flight, 0, 6)].any() and has_north[during(flight, 12)].all()
    assert np.abs(attitude_errors(flight, found)[1][has_north]).max() < 25.0
    assert not np.any(found.health & health.HEADING_CORRECTED)


@pytest.mark.parametrize(
    ("latitude", "longitude", "degrees"),
    [
        (47.4, 8.5, 3.7),
        (47.6, -122.3, 14.8),
        (-33.9, 18.4, -26.9),
        (-43.5, 172.6, 24.7),
        (64.1, -21.9, -10.8),
        (-16.8, 179.9, 12.7),
        (-16.8, -180.0, 12.7),
        (-23.5, -46.6, -22.0),
    ],
)
def test_the_declination_is_the_world_magnetic_models(latitude, longitude, degrees):
    """The angles are pygeomag's, from WMM2025 for mid-2027."""
    found = declination_at(round(latitude * 1e7), round(longitude * 1e7))
    assert math.degrees(found) == pytest.approx(degrees, abs=1.2)


@pytest.mark.parametrize(("given", "error"), [(None, 0.0), (0.0, 24.0), (math.radians(10.0), 14.0)])
def test_the_declination_is_the_first_fixs_unless_it_is_given(runtime, given, error):
    flight = sense(FIELD, 3.4, OUTDOORS, place=(-43.5, 172.6), declination=math.radians(24.0))
    lose(flight, GPS, 0, 1.5)
    found = estimate(runtime, flight, Estimator(declination=given))
    assert abs(attitude_errors(flight, found)[1][-1]) == pytest.approx(error, abs=3.0)


@pytest.mark.parametrize("says_so", [True, False], ids=["with its velocity", "position alone"])
@pytest.mark.parametrize("speed", [1.0, 3.0])
def test_a_receiver_that_walks_off_is_not_followed_nor_taken_back_until_it_stops(runtime, speed, says_so):
    flight = sense(HOVER, 60, OUTDOORS)
    walk_off(flight, speed, 20, 45, says_so)
    found = estimate(runtime, flight)
    assert distance(found.position, flight.position)[during(flight, 10, 25)].max() < 1.5
    assert np.all(found.health[during(flight, 23.5, 45)] & health.GPS_FAULT)
    assert not np.any(found.known[during(flight, 29, 45)] & POSITION)
    assert np.all(found.known[during(flight, 55)] & POSITION)
    assert distance(found.position, flight.position)[during(flight, 58)].max() < 1.0


@pytest.mark.parametrize("metres", [3.0, 5.0, 50.0])
@pytest.mark.parametrize("end", [21.0, 30.0, math.inf])
def test_a_jump_of_the_gps_is_refused_or_reported(runtime, metres, end):
    flight = sense(HOVER, 45, OUTDOORS)
    flight.gps[during(flight, 20, end), 0] += round(metres * NORTHWARD)
    found = estimate(runtime, flight)
    assert distance(found.position - found.position_jumps, flight.position).max() < 0.6
    assert np.all(found.known[during(flight, 3)] & POSITION)


@pytest.mark.parametrize(("path", "fitted", "aid", "seconds"), [(FIELD, OUTDOORS, GPS, 4), (ROOM, INDOORS, FLOW, 2)])
def test_the_position_stays_known_through_a_short_outage(runtime, path, fitted, aid, seconds):
    flight = sense(path, 35, fitted)
    lose(flight, aid, 25, 25 + seconds)
    found, truth = estimate(runtime, flight), flight.position if aid == GPS else from_the_nose(flight.position)
    assert np.all(found.known[during(flight, 3)] & POSITION)
    assert distance(found.position, truth).max() < (1.0 if aid == GPS else 0.3)


@pytest.mark.parametrize("share", [-0.8, 0.8])
@pytest.mark.parametrize("clipping", [0.0, 3.0])
def test_the_gps_keeps_the_altitude_while_speed_moves_the_barometer_and_the_accelerometer_clips(
    runtime, share, clipping
):
    flight = sense(Path(size=30.0, height=10.0), 45, OUTDOORS)
    flight.barometer += share * np.sum(flight.velocity**2, axis=1) / (2 * GRAVITY)
    flight.accelerometer[during(flight, 25, 29), 2] -= clipping
    found = estimate(runtime, flight)
    assert np.abs(flight.barometer - 380 - flight.position[:, 2]).max() > 10.0
    assert np.abs(found.position - flight.position)[:, 2].max() < 2.5
    assert np.all(found.known[during(flight, 3)] & POSITION)


def test_a_barometer_alone_pulls_back_a_climb_that_clipping_has_hidden(runtime):
    flight = sense(HOVER, 35, BAROMETER)
    flight.accelerometer[during(flight, 20, 26), 2] -= 1.0
    found = estimate(runtime, flight)
    assert np.abs(found.position - flight.position)[:, 2].max() < 1.5
    assert not found.position_jumps.any()


@pytest.mark.parametrize(("path", "fitted"), [(FIELD, OUTDOORS), (ROOM, INDOORS)], ids=["gps", "flow"])
def test_a_stand_in_for_the_accelerometer_is_enough_to_land_by(runtime, path, fitted):
    """It is 10% out, stands still for seconds at a time, and misses a side force such as the wind's."""
    flight = sense(path, 45, fitted)
    flight.force_is_modelled = dead = during(flight, 20)
    thrust = np.round(1.1 * np.linalg.norm(flight.accelerometer, axis=1) * 2) / 2
    flight.accelerometer[dead] = np.outer(thrust, (0, 0, 1))[dead] + flight.attitude[dead].inv().apply((1.0, 0, 0))
    found = estimate(runtime, flight, also=["errors.nominal.accelerometer_bias"])
    velocity = flight.velocity if fitted & GPS else from_the_nose(flight.velocity)
    assert distance(found.velocity, velocity)[dead].max() < 1.0
    assert np.all(found.known[dead] & POSITION) and not np.any(found.health[dead] & health.IMU_FAULT)
    assert not np.ptp(found.accelerometer_bias[during(flight, 20.1)], axis=0).any()


def test_slow_motion_teaches_a_camera_no_false_delay_or_scale(runtime):
    flight = sense(Path(size=6.0, height=4.0, yawing=0.5), 90, INDOORS)
    flight.flow *= (0.85, 0.85, 1.0)
    found = estimate(runtime, flight, also=["flow.calibration.lateness", "flow.calibration.excess"])
    assert np.abs(found.lateness).max() < 0.01
    assert np.all(np.abs(1 / (1 - found.excess) - 0.92) < 0.1)
