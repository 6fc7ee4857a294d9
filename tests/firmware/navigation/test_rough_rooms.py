"""The explorer, through the whole stack, with short lasers, wrong odometry, badly placed rangers and furniture."""

import math
from dataclasses import replace

import pytest

from midge.mounts import Mount, Mounts
from midge.navigation.explorer import Explorer
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW, Grid
from midge.navigation.headroom import Floor
from midge.navigation.planner import IMPASSABLE
from midge.navigation.terrain import Terrain
from midge.numerics.spatial import Vector3
from midge.signals import FRONT, Readings, State
from midge_host.flight.debrief import debrief, known_cells
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import parse_room
from midge_host.simulator.conditions import Fault
from midge_host.simulator.conditions_file import Conditions, Range

TWO_ROOMS = """
##########&&&&###########
#           #           #
#           #           #
#           #           #
#   S                   #
#                       #
#                       #
#                       #
#           #           #
#           #           #
#           #           #
#########################
"""


def fly(text=TWO_ROOMS, values=(), **settings):
    conditions = replace(Conditions(), ranges={key: Range(value, value) for key, value in dict(values).items()})
    sortie = Sortie(room=parse_room(text), seed=1, heading=20.0, conditions=conditions, **settings)
    with sortie.flight(record_rate=10.0) as flight:
        report = debrief(flight, sortie.fly(flight), sortie.settings(), sortie.room)
        assert flight.world.walls.contacts == 0
    return report


def assert_explored(report):
    score = report.summary["score"]
    assert report.summary["outcome"] == "explored"
    assert score["walls_mapped"] >= 0.97 and score["floor_mapped"] >= 0.95 and score["false_window_cells"] <= 2


def test_short_lasers_a_warming_gyroscope_and_a_wrong_flow_leave_a_true_map():
    assert_explored(fly(values={"lasers.reach": 1.3, "gyroscope.warm_up_deg": 1.0, "flow.scale": 0.85}))


def test_a_step_in_the_gyroscopes_bias_is_learnt():
    """Unlearnt, it would turn the map by a right angle. The explorer cannot know that the map came out right."""
    summary = fly(faults=(Fault("gyroscope", "offset", 15.0, offset=(0.0, 0.0, math.radians(2.0))),)).summary
    assert summary["outcome"] == "came home with its map in doubt"
    score = summary["score"]
    assert score["walls_mapped"] >= 0.97 and score["floor_mapped"] >= 0.95 and score["false_window_cells"] <= 2
    assert score["worst_drift_m"] < 0.25


@pytest.mark.parametrize("start", [3.0, 5.0, 8.0])
def test_a_step_that_turns_the_first_walls_too_leaves_the_map_in_doubt_and_the_pilot_is_told(start):
    summary = fly(faults=(Fault("gyroscope", "offset", start, offset=(0.0, 0.0, math.radians(2.0))),)).summary
    assert summary["outcome"] == "came home with its map in doubt"
    assert "The map is in doubt" in [text for _, text in summary["events"]]


@pytest.mark.parametrize("seed", range(3))
def test_a_lopsided_craft_takes_off_within_the_room_that_it_is_given(seed):
    """A start may be 0.3 m from the craft's rim to a wall."""
    lopsided = Conditions("test", ranges={"body.centre_offset": Range(0.1, 0.1), "motors.lag_scale": Range(2.0, 2.0)})
    sortie = Sortie(room=parse_room(TWO_ROOMS), seed=seed, conditions=lopsided)
    with sortie.flight() as flight:
        sortie.arm(flight)
        assert flight.advance(6.0, lambda now: now.truth.position[2] > 0.9)
        path = flight.record.truth.position[:, :2]
    assert max(math.dist(point, path[0]) for point in path) < 0.22


def test_a_late_flow_is_not_spoilt_by_the_first_turn_on_the_spot():
    """The turn tells the tilt from the accelerometer's bias, and neither had moved the craft."""
    errors = []
    for seed in range(6):
        sortie = Sortie(room=parse_room(TWO_ROOMS), seed=seed)
        with sortie.flight() as flight:
            sortie.arm(flight)
            flight.advance(6.0)
            moved = flight.now.truth.position - flight.start.truth.position
            errors.append(math.dist(flight.now.estimate.position[:2], moved[:2]))
    assert math.hypot(*errors) / math.sqrt(len(errors)) < 0.04


@pytest.mark.parametrize("has_seen_movement", [False, True])
def test_the_last_look_passes_a_glimpsed_wall_in_a_glass_doorway_only_if_something_has_moved(has_seen_movement):
    grid = Grid(4.0, 4.0, 0.125, (0.0, 0.0))
    for row in range(grid.rows):
        if 13 <= row < 21:  # a door of 1 m, with one laser's hit in each cell
            grid.evidence.add_hit(grid.evidence.index(16, row))
        else:
            grid.set_kind(16, row, WINDOW)
    terrain = Terrain(grid)
    terrain.fit(0.0)
    terrain.is_auditing, terrain.suspects_people = True, has_seen_movement
    open_rows = [row for row in range(terrain.rows) if terrain.cost(8, row) != IMPASSABLE]
    assert open_rows == ([7, 8, 9] if has_seen_movement else [])


def test_it_waits_for_a_flow_that_comes_back():
    assert_explored(fly(TWO_ROOMS.replace("&", "#"), faults=(Fault("flow", "dead", 15.0, 17.0),)))


def test_a_person_in_the_doorway_is_not_left_as_a_wall_and_a_pole_stays_on_the_map():
    rows = TWO_ROOMS.replace("&", "#").split("\n")
    rows[6] = rows[6][:7] + "@" + ":" * 14 + rows[6][22:]
    rows[8] = rows[8][:19] + "|" + rows[8][20:]
    report = fly("\n".join(rows))
    assert report.summary["outcome"] == "explored" and report.summary["score"]["walls_mapped"] >= 0.97
    assert min(math.dist(cell, (4.875, 1.125)) for cell in known_cells(report.plan, WALL)) < 0.25


def test_a_table_is_told_from_the_floor():
    floor = Floor()
    assert [floor.depth(ground) for ground in (0.0, 0.05, 0.8, 0.8, 0.1, -0.5)] == pytest.approx(
        [0, 0, 0.75, 0.75, 0, 0]
    )


def mapped(ranges, yaw_rate=0.0, **mounts):
    """The map, in cells of 5 cm, that a craft makes from those readings of its front laser, with its nose along x."""
    explorer, readings, state = Explorer(grid=Grid(6.0, 2.0, 0.05, (0.525, 1.025))), Readings(), State()
    explorer.place_sensors(Mounts(**mounts))
    readings.dt, readings.fresh, state.height, state.angular_velocity = 0.03, FRONT, 1.0, Vector3(0.0, 0.0, yaw_rate)
    for readings.front in ranges:
        explorer.sense(readings, state)
        for _ in range(6):
            explorer.work(state)
    grid = explorer.grid
    return lambda x, y: grid.kind(round(x / 0.05) + 10, round(y / 0.05) + 20)


def test_no_echo_means_free_only_as_far_as_the_laser_has_reached():
    unproven, proven = mapped([math.inf] * 5), mapped([3.0, 3.01, 3.0] + [math.inf] * 5)
    assert (unproven(0.9, 0.0), unproven(1.5, 0.0)) == (FREE, UNKNOWN)
    assert (proven(2.5, 0.0), proven(3.05, 0.0), proven(3.5, 0.0)) == (FREE, WALL, UNKNOWN)


def test_a_hit_is_put_where_a_displaced_or_late_laser_looked():
    ranges = [1.97, 1.971, 1.972, 1.973]
    assert mapped(ranges, front=Mount(Vector3(0.05, 0.2, 0.0)))(2.0, 0.2) == WALL
    assert mapped(ranges, 2.0, front=Mount(delay=0.11))(2.0 * math.cos(0.2), -2.0 * math.sin(0.2)) == WALL
