"""Poles, tables and people: how they are drawn, seen, heard and touched. Distances are worked out from the drawing."""

import math

import numpy as np
import pytest

from midge.numerics.spatial import Vector3
from midge_host.flight.room_score import score_room
from midge_host.formats.maps.room import RoomError, parse_room
from midge_host.simulator.sensors.cone import nearest_echo
from midge_host.simulator.setup import make_world
from midge_host.simulator.space import OPAQUE
from midge_host.simulator.vehicle import Vehicle
from midge_host.viewer.sheet import BRUSHES, Sheet
from rooms import generate_room

# The pole is at (2.625, 2.125). The table spans x from 2.5 to 3.5 and y from 1.25 to 1.75. The path is at y = 0.625.
TEXT = """\
####################
#                  #
#                  #
#  S      |        #
#                  #
#         ====     #
#         ====     #
#                  #
#                  #
#   @::::::::::::  #
#                  #
####################
"""
ROOM = parse_room(TEXT)
EAST, DOWN = Vector3(1.0, 0.0, 0.0), Vector3(0.0, 0.0, -1.0)
NO_CELLS = dict.fromkeys(("free", "wall", "window"), np.zeros((0, 2)))


@pytest.fixture
def world():
    return make_world(Vehicle.load(), seed=0, room=ROOM)


def test_the_drawing_places_the_furniture():
    found = ROOM.furniture
    assert found.poles == ((2.625, 2.125),)
    assert np.allclose(sorted(found.legs), [(2.55, 1.3), (2.55, 1.7), (3.45, 1.3), (3.45, 1.7)])
    assert [(walk[0], walk[-1], len(walk)) for walk in found.walks] == [((1.125, 0.625), (4.125, 0.625), 13)]


@pytest.mark.parametrize(
    ("row", "message"),
    [(" S  ::", "hall:2:5: nobody walks"), (" S :@:", "hall:2:5: the path forks")],
)
def test_a_path_that_cannot_be_walked_is_named(row, message):
    with pytest.raises(RoomError, match=message):
        parse_room(f"######\n{row}\n######", "hall")


@pytest.mark.parametrize(("symbol", "thing"), [("|", "a pole"), ("=", "a table"), ("@", "a person")])
def test_a_start_beside_furniture_is_refused(symbol, thing):
    with pytest.raises(RoomError, match=f"of {thing} 0.12 m away"):
        parse_room(f"S{symbol}").require_space(0.25)


def test_a_laser_meets_a_pole_only_when_aimed_at_it(world):
    ranges = [world.space.cast(Vector3(1.0, y, 1.0), EAST, 4.0, OPAQUE)[0] for y in (2.125, 2.15)]
    assert ranges == pytest.approx([1.605, 3.75])


def test_the_sonar_hears_a_pole_only_from_near_and_a_person_from_afar(world):
    places = [(1.6, 2.125), (1.0, 2.125), (3.2, 0.625)]
    echoes = [nearest_echo(world.space, Vector3(x, y, 1.0), EAST * (1.0 if y > 1 else -1.0), 2.2) for x, y in places]
    assert echoes == pytest.approx([1.005, math.inf, 1.875])


def test_a_table_is_a_step_below_and_an_edge_at_its_own_height(world):
    space = world.space
    assert [space.cast(Vector3(x, 1.5, 1.0), DOWN, 8.0, OPAQUE)[0] for x in (2.4, 2.6)] == pytest.approx([1.0, 0.25])
    assert [space.height_of(Vector3(2.6, 1.5, z)) for z in (1.0, 0.5)] == pytest.approx([0.25, 0.5])
    echoes = [nearest_echo(space, Vector3(1.9, 1.5, z), EAST, 2.2) for z in (0.735, 1.0)]
    assert echoes == pytest.approx([0.6, math.inf])


@pytest.mark.parametrize(
    ("place", "contacts"),
    [
        ((2.37, 2.125, 1.0), 1), ((2.34, 2.125, 1.0), 0),  # the pole
        ((2.27, 1.5, 0.75), 1), ((2.23, 1.5, 0.75), 0), ((3.0, 1.5, 0.79), 1), ((3.0, 1.5, 0.81), 0),  # the top
        ((2.3, 1.3, 0.4), 1), ((3.0, 1.5, 0.4), 0),  # a leg, and between the legs
    ],
)  # fmt: skip
def test_the_simulator_and_the_score_count_the_same_touches(world, place, contacts):
    world.body.position = Vector3(*place)
    world.walls.push(world.body, 1.0)
    path = np.array([(*ROOM.start, 0.05), place])
    assert world.walls.contacts == score_room(ROOM, path, path, NO_CELLS).contacts == contacts
    assert world.walls.people_touched == 0


def test_a_craft_can_touch_a_person(world):
    world.body.position = Vector3(1.125, 1.05, 1.0)
    assert world.walls.push(world.body, 1.0).force.y > 0.0
    path = np.array([(*ROOM.start, 0.05)])
    assert score_room(ROOM, path, path, NO_CELLS, people=world.walls.people_touched).contacts == 1


@pytest.mark.parametrize(("craft", "farthest"), [((3.0, 2.0), 4.125), ((3.0, 0.625), 3.0 - 0.25 - 0.4 - 0.2)])
def test_a_person_walks_to_and_fro_but_not_into_the_craft(world, craft, farthest):
    places = []
    for _ in range(1200):
        world.space.move_people(Vector3(*craft, 1.0), 0.25, 0.01)
        places.append(world.space.people[0].body.centre.x)
    assert max(places) == pytest.approx(farthest, abs=0.02)
    assert min(places[np.argmax(places) :]) == pytest.approx(1.125, abs=0.02)


def test_the_viewer_keeps_the_furniture_and_draws_no_wall_on_it():
    sheet = Sheet(ROOM, "hall", 0.25)
    assert "room's file" in sheet.paint((2.6, 2.1), (2.6, 2.1), BRUSHES["wall"], ROOM.start)
    assert sheet.drawn_part().text() == TEXT


def test_the_generator_furnishes_the_same_rooms():
    texts = [generate_room(seed, furnished=True) for seed in range(7)]
    for seed, text in enumerate(texts):
        parse_room(text).require_space(0.5)
        assert text.translate(str.maketrans("|=@:", "    ")) == generate_room(seed)
    assert set("|=@:") < set("".join(texts))
