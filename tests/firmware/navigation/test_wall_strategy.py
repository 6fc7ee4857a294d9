"""The explorer's `wall` strategy, flown on the physical simulator and judged by where the craft really went."""

import math
from dataclasses import replace

import numpy as np
import pytest

from compiled import build_for_unix, micropython, needs_unix_port, write
from midge.navigation.breadcrumbs import Breadcrumbs
from midge.navigation.lookout import Lookout
from midge.numerics.spatial import Vector2
from midge_host.flight.debrief import fly_and_debrief
from midge_host.flight.flight import Flight
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import parse_room, read_room
from shared_data import DATA, needs_data

BOX = "################\n" + "#              #\n" * 10 + "################\n"
CORRIDOR = "#" * 60 + "\n" + ("#" + " " * 58 + "#\n") * 8 + "#" * 60
GLASS_DOOR = """\
####################
#         &        #
#         &        #
#         &        #
#                  #
#                  #
#                  #
#                  #
#         &        #
#         &        #
####################
"""
PILLAR = """\
####################
#                  #
#                  #
#                  #
#                  #
#                  #
#                  #
#   S    ##        #
#        ##        #
#                  #
#                  #
#                  #
#                  #
#                  #
#                  #
####################
"""


def fly(room, **settings):
    """The outcome, the score, and the true track's x and y."""
    room = parse_room(room) if isinstance(room, str) else room
    result = fly_and_debrief(Sortie(room=room, strategy="wall", **settings), "native")
    score = result.summary["score"]
    assert score["contacts"] == 0
    assert result.summary["landed"] and score["distance_from_start_m"] < 0.5
    return result.summary["outcome"], score, result.truth[:, 1:3]


def passes(track, *places):
    return all(np.hypot(*(track - place).T).min() < 0.4 for place in places)


def laps(track, centre):
    """Anticlockwise."""
    angles = np.unwrap(np.arctan2(*(track - centre).T[::-1]))
    return (angles[-1] - angles[0]) / math.tau


@needs_data
@pytest.mark.parametrize(("name", "heading"), [("two_rooms", -10.0), ("windows", 30.0)])
def test_maps_a_reference_room_and_lands_at_the_start(name, heading):
    outcome, score, _ = fly(read_room(DATA / "rooms" / f"{name}.txt"), heading=heading, seed=1)
    # A pane too narrow for the sonar to mark leaves a gap in the map, and this strategy does not go back to look.
    assert outcome == "explored" or (name, outcome) == ("windows", "came home with a part unseen")
    assert score["walls_mapped"] >= 0.9 and score["windows_mapped"] >= 0.8 * score["windows"]
    assert score["false_walls"] <= 0.05 and score["false_free"] <= 0.02
    assert score["final_drift_m"] <= 0.5 and score["worst_drift_m"] <= 0.75


def test_goes_home_after_one_lap_with_the_wall_on_its_left():
    outcome, _, track = fly(BOX, heading=-20.0)
    assert outcome == "explored"
    assert passes(track, (0.8, 0.8), (3.2, 0.8), (3.2, 2.2), (0.8, 2.2))
    assert -2.1 < laps(track, (2.0, 1.5)) < -0.9  # with the ways to the wall and home


@pytest.mark.parametrize("side", [1.0, -1.0])
def test_a_door_keeps_its_width_through_a_sidestep(side):
    """Its jambs are 0.5 m ahead, and 0.15 m to one side and 0.85 m to the other of where the sweep was made."""
    lookout = Lookout()
    lookout.sweeping = False
    lookout.note_laser(math.hypot(0.5, 0.15), side * math.atan2(0.15, 0.5))
    lookout.move(0.0, 0.0, -side * 0.25)
    lookout.note_laser(math.hypot(0.5, 0.6), -side * math.atan2(0.6, 0.5))
    assert lookout.space_left + lookout.space_right == pytest.approx(1.0)


def test_passes_a_door_of_1_m_in_a_glass_partition():
    outcome, _, track = fly(GLASS_DOOR, heading=2.0)
    assert outcome == "explored"
    assert passes(track, (4.2, 1.95), (4.2, 0.8))


def test_leaves_a_pillar_for_the_outer_wall():
    outcome, _, track = fly(PILLAR)
    assert outcome == "explored"
    assert passes(track, (0.8, 0.8), (4.2, 0.8), (4.2, 3.2), (0.8, 3.2))


def test_lands_in_a_room_too_small_to_lap():
    assert fly("######\n#    #\n#    #\n#  S #\n#    #\n######\n", seconds=100.0)[0] == "explored"


def test_comes_home_in_time_from_a_circuit_that_is_too_long():
    outcome, _, track = fly(CORRIDOR, seconds=60.0)
    assert outcome == "came down as its time or battery ran out"
    assert track[:, 0].max() > 4.0


def test_turns_back_at_the_edge_of_the_map():
    outcome, _, track = fly(CORRIDOR, map_size=(6.0, 6.0), map_start=(1.5, 3.0))
    assert outcome == "explored up to the map's edge"
    assert track[:, 0].max() < 0.8 + 4.5


def test_a_second_flight_laps_the_room_again():
    sortie = Sortie(room=parse_room(BOX), strategy="wall")
    with Flight(sortie.world(), sortie.autopilot()) as flight:
        assert sortie.fly(flight) == "explored"
        landed = len(flight.record)
        assert replace(sortie, seconds=400.0).fly(flight) == "explored"
        assert passes(flight.record.truth.position[landed:, :2], (0.8, 0.8), (3.2, 0.8), (3.2, 2.2))
        assert flight.now.truth.contacts == 0


def first_retraced(path):
    """The m along a path of complex numbers at which it is found to be retraced."""
    breadcrumbs, steps = Breadcrumbs(), np.diff(path)
    for place, step, flown in zip(path, steps, np.cumsum(abs(steps)), strict=False):
        if breadcrumbs.retraces(Vector2(place.real, place.imag), Vector2(step.real, step.imag).normalized()):
            return flown
    return None


@pytest.mark.parametrize("radius", [0.6, 3.0, 40.0])
def test_a_lap_of_any_length_closes_where_it_began(radius):
    circle = radius * np.exp(1j * np.arange(0.0, 3 * math.tau, 0.05 / radius))
    assert first_retraced(circle) == pytest.approx(math.tau * radius, abs=0.4)


def test_a_lap_closes_though_the_way_to_it_is_never_flown_again():
    approach, circle = 3.0 + 1j * np.arange(-20.0, 0.0, 0.05), 3.0 * np.exp(1j * np.arange(0.0, 3 * math.tau, 0.02))
    assert 20.0 + math.tau * 3.0 - 2.0 < first_retraced(np.r_[approach, circle]) < 20.0 + 1.5 * math.tau * 3.0


def test_coming_back_down_a_corridor_closes_no_lap():
    out = np.arange(0.0, 10.0, 0.05)
    assert first_retraced(np.r_[out, out[::-1] + 0.05j]) is None


@needs_unix_port
def test_only_a_program_that_follows_walls_loads_the_follower(tmp_path):
    program = """
        from midge.navigation.explorer import Explorer
        from midge.signals import State
        from midge.subset import tick

        @tick
        def work(explorer: Explorer, state: State) -> None:
            explorer.start(state)
            explorer.work(state)
    """
    script = """
        import sys
        from midge.navigation.explorer import EXPLORE, WALL, Explorer
        from midge.signals import State
        from program import work

        for strategy in (EXPLORE, WALL):
            work(Explorer(strategy=strategy), State())
            print("_midge.navigation.wall_follower" in sys.modules)
    """
    root = build_for_unix(write(tmp_path, program=program), tmp_path / "root")
    assert micropython(root, script).split() == ["False", "True"]
