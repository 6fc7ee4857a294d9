"""The floor under the targets that a program gives."""

import numpy as np
import pytest

from midge.autopilot import modes
from midge.numerics.spatial import Vector3
from trials.flight_trials import GPS_ONLY, hovering, since


def test_a_target_under_the_floor_is_refused_until_the_floor_is_lowered():
    with hovering(3.0) as flight:
        autopilot = flight.autopilot
        for height in (0.0, -400.0):
            assert not autopilot.go_to(Vector3(5.0, 0.0, height))
            assert not autopilot.mission.add(Vector3(5.0, 0.0, height))
        autopilot.tuning.min_height = -20.0
        assert autopilot.go_to(Vector3(5.0, 0.0, -15.0))
        assert autopilot.mission.add(Vector3(5.0, 0.0, -15.0))


def test_a_floor_that_is_raised_holds_for_a_mission_and_a_return():
    with hovering(3.0) as flight:
        autopilot = flight.autopilot
        assert autopilot.mission.add(Vector3(15.0, 0.0, 1.0))
        autopilot.mission.then, autopilot.tuning.return_height, autopilot.tuning.min_height = modes.RETURN, 1.0, 6.0
        assert autopilot.set_mode(modes.WAYPOINTS)
        assert flight.advance(20.0, until=lambda now: now.mode == modes.RETURN)
        assert flight.now.truth.position[2] > 5.0
        flight.autopilot.tuning.min_height = 9.0
        assert flight.autopilot.set_mode(modes.RETURN)
        assert flight.advance(20.0, until=lambda now: now.mode == modes.LAND)
        assert flight.now.truth.position[2] > 8.0


@pytest.mark.parametrize(
    ("sensors", "seed"),  # seeds in which the estimate drifts upward
    [*(({}, seed) for seed in (1, 3, 4, 5)), *(({"fitted": GPS_ONLY}, seed) for seed in (8, 13, 17, 25))],
)
def test_a_long_mission_at_the_floor_does_not_fly_into_the_ground_as_the_altitude_drifts(sensors, seed):
    with hovering(3.0, seed, **sensors) as flight:
        flight.advance(20.0)
        autopilot, start = flight.autopilot, flight.time
        for place in ((60.0, 0.0), (60.0, 60.0), (0.0, 60.0)):
            assert autopilot.mission.add(Vector3(*place, autopilot.tuning.min_height))
        assert autopilot.set_mode(modes.WAYPOINTS)
        assert flight.advance(180.0, until=lambda now: now.mode == modes.LAND or now.truth.crashed)
        truth = since(flight, start).truth
        assert not truth.crashed.any()
        assert not (truth.on_ground & (np.linalg.norm(truth.velocity, axis=1) > 1.0)).any()
        assert flight.now.waypoint == 3 or (sensors and truth.on_ground.any())  # it may land at a waypoint


def test_a_take_off_never_descends():
    with hovering(6.0) as flight:
        assert flight.autopilot.take_off(2.0)
        assert not flight.advance(5.0, until=lambda now: now.truth.position[2] < 5.0)
