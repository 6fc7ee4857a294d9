"""The velocity-commanded vehicle and its rangers, against closed forms."""

import math

import numpy as np
import pytest

from midge_host.formats.maps.room import RoomError, parse_room
from midge_host.simulator.velocity_vehicle import VelocityVehicle, fly_room
from midge_tools.errors import MidgeError

# The start is 1.625 m from the glass, 0.625 m from the north wall and 0.375 m from the south.
ROOM = parse_room("""\
###########
#         &
#         &
#  S      &
#         &
###########
""")


def test_lasers_see_through_glass_and_the_sonar_does_not():
    readings = VelocityVehicle(ROOM).sense()
    assert [readings.front, readings.left, readings.right] == pytest.approx([math.inf, 0.625, 0.375])
    assert readings.sonar == pytest.approx(1.625)


def test_sonar_reports_the_nearest_echo_in_its_cone():
    readings = VelocityVehicle(ROOM, math.radians(45)).sense()
    assert readings.front == pytest.approx(0.625 / math.sin(math.radians(45)))
    assert readings.sonar == pytest.approx(0.625 / math.sin(math.radians(52.5)), rel=1e-5)


@pytest.mark.parametrize(
    ("blocks", "front", "sonar"), [(8, 2.125, 2.125), (9, 2.375, math.inf), (16, math.inf, math.inf)]
)
def test_each_ranger_has_its_reach(blocks, front, sonar):
    readings = VelocityVehicle(parse_room("S" + " " * blocks + "#")).sense()
    assert (readings.front, readings.sonar) == (front, sonar)


def test_velocity_follows_a_body_command_with_a_first_order_lag():
    flight = fly_room(ROOM, lambda _: (0.1, 0.2, 0.0), 2.0, heading=math.pi / 2)
    t, x, y, _ = flight.track.T
    travel = t - 0.3 * (1 - np.exp(-t / 0.3))
    assert x == pytest.approx(0.875 - 0.2 * travel)
    assert y == pytest.approx(0.625 + 0.1 * travel)
    assert [readings.velocity.y for readings in flight.readings] == pytest.approx(0.2 * (1 - np.exp(-t / 0.3)))
    assert flight.commands == [(0.1, 0.2, 0.0)] * 20


def test_heading_follows_the_yaw_rate_and_is_reported_wrapped():
    flight = fly_room(ROOM, lambda _: (0.0, 0.0, 1.0), 5.1)
    assert flight.track[-1, 3] == pytest.approx(5.0 - 0.1)
    assert flight.readings[-1].heading == pytest.approx(4.9 - math.tau)


def test_flying_into_glass_is_one_contact():
    assert fly_room(ROOM, lambda _: (0.5, 0.0, 0.0), 3.0).contacts == 0
    assert fly_room(ROOM, lambda _: (0.5, 0.0, 0.0), 9.0).contacts == 1


def test_noise_has_the_stated_size_and_repeats_with_its_seed():
    def ranges(seed):
        return np.array([r.left for r in fly_room(ROOM, lambda _: (0, 0, 0), 200.0, noise_seed=seed).readings])

    first = ranges(1)
    assert np.array_equal(first, ranges(1), equal_nan=True)
    assert not np.array_equal(first, ranges(2), equal_nan=True)
    assert np.nanstd(first) == pytest.approx(0.01625, rel=0.1)
    assert np.isnan(first).mean() == pytest.approx(0.01, abs=0.006)


def test_start_that_touches_a_wall_is_named():
    with pytest.raises(RoomError, match=r"room:2:2: the start is within the vehicle's radius"):
        VelocityVehicle(parse_room("####\n#S\n#"))


@pytest.mark.parametrize(
    ("command", "seconds", "heading", "cause"),
    [
        (0.0, -1.0, 0.0, "lasts"),
        (0.0, math.nan, 0.0, "lasts"),
        (0.0, 1.0, math.inf, "heading"),
        (math.nan, 1.0, 0.0, "command"),
    ],
)
def test_impossible_flight_is_refused(command, seconds, heading, cause):
    with pytest.raises(MidgeError, match=cause):
        fly_room(ROOM, lambda _: (command, 0.0, 0.0), seconds, heading)
