"""Craft that are not the default's size explore. The room's drawing and the true path judge them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from command_line import midge
from midge.autopilot.autopilot import Autopilot
from midge.navigation import explorer as exploring
from midge.navigation.explorer import Explorer
from midge.navigation.wall_follower import WallFollower
from midge_host.flight.debrief import debrief
from midge_host.flight.room_score import score_room
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import parse_room, read_room
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.velocity_vehicle import fly_room, pilot_of
from midge_host.vehicle.source import vehicle_files
from midge_host.vehicle.stack import stack_from_board
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import load_board
from simulated import CHECKOUT
from trials.exploring_trials import least_clearance

FLAT = CHECKOUT / "examples" / "flat.txt"  # its doors are 1.25 m wide, and its start is 0.625 m from a wall
PARTITION = 3.5  # m east, the far face of the wall in `two_rooms`

# Mass, wheelbase, the motors' lag, and the m to the tips of the propellers that such a frame carries.
CRAFT = {"heavy": (2.5, 0.58, 0.12, 0.45), "whoop": (0.03, 0.092, 0.05, 0.07), "giant": (20.0, 1.6, 0.1, 1.25)}


@pytest.fixture
def file_of(tmp_path):
    def write(name):
        mass, wheelbase, lag, _ = CRAFT[name]
        path = tmp_path / f"{name}.toml"
        path.write_text(
            f'layout = "quad_x"\nmass = {mass}\nwheelbase = {wheelbase}\nhover_throttle = 0.55\nrotor.lag = {lag}\n'
        )
        return path

    return write


def two_rooms(door):
    """Each is 3 m by 3.5, and the door between them is that many m wide."""
    first = (14 - round(4 * door)) // 2
    rows = ["#" + " " * 12 + (" " if 0 <= row - first < 4 * door else "#") + " " * 12 + "#" for row in range(14)]
    rows[6] = rows[6][:6] + "S" + rows[6][7:]
    return parse_room("\n".join(["#" * 27, *rows, "#" * 27]))


def explore(sortie, radius):
    """The true path of a flight that touches nothing, and lands at home."""
    with sortie.flight() as flight:
        report = debrief(flight, sortie.fly(flight), sortie.settings(), sortie.room)
        assert flight.explorer.outcome in (exploring.EXPLORED, exploring.PART_UNSEEN, exploring.OUT_OF_TIME)
    assert least_clearance(sortie.room, report.truth, radius) > radius + 0.02
    assert report.summary["score"]["contacts"] == 0
    assert report.summary["landed"] and report.summary["distance_from_start_m"] < 0.6
    return report.truth[:, 1:4]


@pytest.mark.parametrize(
    "settings",
    [{}, {"strategy": "wall", "seconds": 120.0}, {"companion": True, "seconds": 70.0}],
    ids=["explore", "wall", "companion"],
)
def test_a_large_slow_craft_keeps_its_propellers_off_the_walls(file_of, settings):
    path = explore(Sortie(Vehicle.load(file_of("heavy")), read_room(FLAT), seed=3, **settings), 0.45)
    assert np.ptp(path[:, 0]) > 0.5


@pytest.mark.parametrize(
    ("name", "door", "strategy", "passes"),
    [
        ("heavy", 1.0, "explore", False),
        ("heavy", 1.75, "explore", True),
        ("heavy", 1.75, "wall", True),
        ("whoop", 0.75, "explore", True),
        ("whoop", 0.75, "wall", True),
    ],
)
def test_a_craft_takes_the_doors_that_fit_it(file_of, name, door, strategy, passes):
    path = explore(Sortie(Vehicle.load(file_of(name)), two_rooms(door), seed=1, strategy=strategy), CRAFT[name][3])
    assert (path[:, 0].max() > PARTITION + 0.5) == passes


def test_the_command_says_what_gap_the_craft_needs(file_of, tmp_path):
    (tmp_path / "room.txt").write_text(two_rooms(0.75).text())
    result = midge("fly", tmp_path / "room.txt", "--vehicle", file_of("heavy"), "--out", tmp_path / "flight")
    assert "With a radius of 0.45 m, the craft needs gaps of 1.30 m" in result.stdout


@pytest.mark.parametrize(("radius", "contacts"), [(0.07, 0), (0.25, 1), (0.45, 2), (0.95, 3)])
def test_the_score_counts_the_contacts_of_that_craft(radius, contacts):
    room = parse_room("\n".join(["#" * 20, *["#" + " " * 18 + "#"] * 18, "#" * 20]))
    gaps = [2.0, 0.15, 2.0, 0.4, 2.0, 0.9, 2.0]  # m from the west wall's face
    path = np.array([(0.25 + gap, 2.5, 1.0) for gap in gaps])
    cells = dict.fromkeys(("free", "wall", "window"), np.empty((0, 2)))
    assert score_room(room, path, path, cells, radius).contacts == contacts


def test_an_autopilot_fits_its_explorer_to_the_airframe_unless_that_was_told_more(file_of):
    airframe = Vehicle.load(file_of("whoop")).airframe()
    explorers = Explorer(), Explorer(radius=0.03), Explorer(radius=0.4)
    assert [Autopilot(airframe, explorer=one).explorer.radius for one in explorers] == [0.07, 0.07, 0.4]


def test_a_flashed_vehicles_explorer_has_its_radius(file_of):
    board = replace(load_board("pico-indoor"), vehicle=file_of("heavy"))
    assert stack_from_board(board).autopilot.explorer.radius == 0.45


def test_a_craft_too_large_for_the_sonar_is_refused_indoors_only(file_of):
    refusal = r"giant's radius is 1\.25 m, and the explorer steers none over 1 m"
    outdoors = Sortie(Vehicle.load(file_of("giant")))
    assert outdoors.autopilot().explorer is None
    with pytest.raises(MidgeError, match=refusal):
        replace(outdoors, room=two_rooms(1.0)).autopilot()
    with pytest.raises(MidgeError, match=refusal):
        vehicle_files(replace(load_board("pico-indoor"), vehicle=file_of("giant")))


@pytest.mark.parametrize("made", [Explorer, WallFollower])
@pytest.mark.parametrize("radius", [0.0, -0.3, 25.0, math.nan])
def test_an_impossible_radius_is_refused(made, radius):
    with pytest.raises(ValueError, match="radius"):
        made(radius=radius)


def test_the_follower_on_its_own_laps_a_room_at_its_own_distance():
    flight = fly_room(two_rooms(0.0), pilot_of(WallFollower(radius=0.6)), 70.0, 0.2, noise_seed=1, radius=0.6)
    assert flight.contacts == 0 and flight.clearance.min() > 0.7
    assert np.ptp(flight.track[:, 1:3], axis=0) == pytest.approx([3.0 - 1.8, 3.5 - 1.8], abs=0.25)
