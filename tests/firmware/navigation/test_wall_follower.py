"""The wall follower, flown in rooms and judged by where the vehicle really went."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from midge.navigation.readings import RangeReadings
from midge.navigation.wall_follower import (
    FOLLOW_CHECK,
    FOLLOW_FORWARD,
    FOLLOW_FURTHER,
    FOLLOW_TURN,
    IDLE,
    LEFT,
    MOVE_FORWARD,
    RIGHT,
    WallFollower,
)
from midge.numerics.spatial import Vector3
from midge_host.formats.maps.room import DEMO_ROOM, parse_room, read_room
from midge_host.simulator.velocity_vehicle import fly_room, pilot_of
from shared_data import DATA, needs_data


def draw(width, height, *patches):
    """A walled room in blocks. Each patch is (character, rows from the top, columns)."""
    grid = np.full((height, width), "#")
    grid[1:-1, 1:-1] = " "
    for character, rows, columns in patches:
        grid[rows, columns] = character
    return parse_room("\n".join(map("".join, grid)))


def fly(room, seconds, degrees=0.0, seed=None, **options):
    """The flight, the follower, and its state and `at_window` at each step."""
    follower = WallFollower(**options)
    steer, states, at_window = pilot_of(follower), [], []

    def pilot(readings):
        command = steer(readings)
        states.append(follower.state)
        at_window.append(follower.at_window)
        return command

    flight = fly_room(room, pilot, seconds, math.radians(degrees), seed)
    return flight, follower, np.array(states), np.array(at_window)


def share_of_outer_wall_passed(room, flight):
    grid = np.array([list(row.ljust(max(map(len, room.rows)))) for row in room.rows])
    regions, _ = ndimage.label(grid == " ")
    inside = ndimage.binary_fill_holes(regions == regions[int(room.start[1] * 4), int(room.start[0] * 4)])
    wall = (np.argwhere(ndimage.binary_dilation(inside) & ~inside)[:, ::-1] + 0.5) * 0.25
    return np.mean(KDTree(flight.track[:, 1:3]).query(wall)[0] < 1.15)


def test_first_lap_of_the_demo_room_uses_every_state_and_finds_both_windows():
    room = read_room(DEMO_ROOM)
    flight, follower, states, _ = fly(room, 90.0)
    assert set(states) == {IDLE, MOVE_FORWARD, FOLLOW_FORWARD, FOLLOW_FURTHER, FOLLOW_CHECK, FOLLOW_TURN}
    assert (flight.contacts, follower.windows_found) == (0, 2)
    assert share_of_outer_wall_passed(room, flight) == 1.0


@needs_data
@pytest.mark.parametrize(("degrees", "seed"), [(0, None), (30, 2)])
@pytest.mark.parametrize("name", ["corridor", "l_shape", "pillar", "randie", "two_rooms", "windows"])
def test_laps_each_reference_room_without_contact(name, degrees, seed):
    room = read_room(DATA / "rooms" / f"{name}.txt")
    flight, follower, _, _ = fly(room, 200.0, degrees, seed)
    assert flight.contacts == 0
    assert share_of_outer_wall_passed(room, flight) == 1.0
    assert (follower.windows_found > 0) == ("&" in "".join(room.rows))


ROOMS = {
    "door of 1 m": draw(28, 16, ("#", np.s_[:], 14), (" ", np.s_[6:10], 14)),
    "door beside a corner": draw(26, 16, ("#", np.s_[:], 13), (" ", np.s_[2:6], 13)),
    "glass partition": draw(26, 14, ("&", np.s_[1:-1], 13), (" ", np.s_[3:7], 13)),
    "stub of glass": draw(24, 16, ("&", np.s_[1:3], 12)),
    "pillar in the way": draw(26, 22, ("#", np.s_[8:13], np.s_[10:15]), ("S", 10, 5)),
    "all glass": draw(14, 12, ("&", [0, -1], np.s_[:]), ("&", np.s_[:], [0, -1])),
    "slanted wall": draw(22, 18, *[("#", row, np.s_[21 - row // 2 :]) for row in range(18)]),
}


@pytest.mark.parametrize(("degrees", "seed", "side"), [(2, None, LEFT), (-20, 3, RIGHT)])
@pytest.mark.parametrize("name", ROOMS)
def test_laps_awkward_rooms_without_contact(name, degrees, seed, side):
    flight, _, _, _ = fly(ROOMS[name], 300.0, degrees, seed, side=side)
    assert flight.contacts == 0
    assert share_of_outer_wall_passed(ROOMS[name], flight) > 0.95  # an acute corner is too tight to enter


@pytest.mark.parametrize(("side", "course"), [(LEFT, math.pi), (RIGHT, 0.0)])
def test_settles_parallel_to_the_wall_at_its_distance_on_the_chosen_side(side, course):
    flight, _, states, _ = fly(draw(100, 12, ("S", 5, 50)), 40.0, -60, side=side)
    _, _, y, heading = flight.track[-1]
    assert states[-1] == FOLLOW_FORWARD
    assert y - 0.25 == pytest.approx(0.55, abs=0.01)
    assert math.remainder(heading - course, math.tau) == pytest.approx(0, abs=0.01)


def test_turns_when_a_wall_comes_within_0_6_m():
    flight, _, states, _ = fly(draw(20, 12, ("S", 5, 3)), 20.0)
    assert 0.58 < flight.readings[list(states).index(FOLLOW_TURN)].front < 0.601


def test_checks_half_a_metre_into_a_window_and_flags_it_only_there():
    room = draw(40, 12, ("&", -1, np.s_[12:20]), ("S", 7, 32))  # glass from x = 3 to 5, passed westward
    flight, follower, states, at_window = fly(room, 62.0, -90)
    x = flight.track[:, 1]
    assert x[list(states).index(FOLLOW_CHECK)] == pytest.approx(4.5, abs=0.06)
    assert follower.windows_found == 1
    assert x[at_window].min() > 2.8 and x[at_window].max() < 4.6
    assert not at_window[-1]


@pytest.mark.parametrize("blocks", [1, 2])
def test_gap_too_narrow_to_enter_is_passed_and_is_not_a_window(blocks):
    room = draw(24, 12, (" ", -1, np.s_[10 : 10 + blocks]))
    flight, follower, _, _ = fly(room, 150.0, seed=4)
    assert (flight.contacts, follower.windows_found) == (0, 0)
    assert flight.track[:, 2].min() > 0.5


def test_hovers_while_a_ranger_is_silent_and_goes_on_when_it_returns():
    follower = WallFollower()
    steer, steps = pilot_of(follower), itertools.count()

    def pilot(readings):
        if 80 <= next(steps) < 200:
            readings.sonar = math.nan
        return steer(readings)

    flight = fly_room(draw(30, 12), pilot, 21.0)
    assert [flight.commands[81][0], flight.commands[200][0]] == pytest.approx([0.5, 0.5])
    assert set(flight.commands[82:200]) == {(0.0, 0.0, 0.0)}
    assert follower.rejected == 120


def test_nonsense_readings_never_raise_or_give_a_wild_command():
    choose, follower = random.Random(0), WallFollower()
    nonsense = [math.nan, math.inf, -math.inf, 1e30, -1e30, 0.0, -1.0, 1e-40]
    states = set()

    def reading(low, high):
        return choose.choice(nonsense) if choose.random() < 0.05 else choose.uniform(low, high)

    for _ in range(30_000):
        readings, near = RangeReadings(), choose.choice([0.1, 0.7, 0.7, 0.7])
        readings.front, readings.left, readings.right, readings.sonar = (reading(near, 5) for _ in range(4))
        readings.heading = reading(-4, 4)
        readings.velocity = Vector3(reading(-1, 2), reading(-1, 1), math.nan)
        follower.step(readings)
        states.add(follower.state)
        assert follower.velocity.norm() < 1.5 and abs(follower.yaw_rate) <= 1.2
    assert len(states) == 6 and follower.rejected > 0


@pytest.mark.parametrize("decimals", [2, 3, 16])
def test_rounding_the_readings_to_32_bits_changes_no_decision(decimals):
    exact, rounded = WallFollower(), WallFollower()
    steer_exact, steer_rounded = pilot_of(exact), pilot_of(rounded)

    def pilot(readings):
        copy = RangeReadings()
        for name in ("front", "left", "right", "sonar", "heading"):
            setattr(readings, name, round(getattr(readings, name), decimals))  # real sensors report whole cm or mm
            setattr(copy, name, float(np.float32(getattr(readings, name))))
        copy.velocity = Vector3(*np.float32([readings.velocity.x, readings.velocity.y, 0]).tolist())
        command = steer_exact(readings)
        assert math.dist(steer_rounded(copy), command) < 1e-4
        assert rounded.state == exact.state
        return command

    assert fly_room(read_room(DEMO_ROOM), pilot, 200.0).contacts == 0


@pytest.mark.parametrize("options", [{"speed": 0.0}, {"speed": 5.0}, {"speed": math.nan}, {"side": 0}], ids=str)
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        WallFollower(**options)
