"""The explorer, flown on the physical simulator with noisy sensors. The rooms and the simulator's truth judge it."""

import math

import numpy as np
import pytest

from firmware.navigation.explorer_replay import RIG, SENSE, START, WORK, longest_calls
from midge.navigation import explorer as exploring
from midge.navigation.explorer import Explorer
from midge.navigation.grid import WALL, WINDOW, Grid
from midge.signals import ALTITUDE, ATTITUDE, FRONT, HEIGHT, POSITION, SONAR, Readings, State
from midge_host import Runtime
from midge_host.flight.debrief import debrief
from midge_host.flight.flight import Flight
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import parse_room
from midge_host.simulator.conditions import Fault
from midge_host.simulator.vehicle import Vehicle
from rooms import generate_room
from trials.exploring_trials import least_clearance

# A 1 m door in a glass partition, a 0.75 m window, and a pillar.
OFFICE = parse_room("""
###########################
#           &             #
#           &             #
#           &             #
#           &             #
#                         &
#                   ##    &
#                   ##    &
#                         #
#           &             #
#           &             #
#           &             #
###########################
""")


def corridor(blocks, side="#", end="#", width=6):
    return parse_room("\n".join([side * blocks, *[side + " " * (blocks - 2) + end] * width, side * blocks]))


class Flown:
    def __init__(self, room, meddle=lambda flight: None, **settings):
        sortie = Sortie(room=room, **{"seed": 1, "heading": 10.0} | settings)
        with Flight(sortie.world(), sortie.autopilot(), keep=sortie.seconds) as flight:
            assert sortie.arm(flight)
            meddle(flight)
            report = debrief(flight, sortie.finish(flight), sortie.settings(), room)
            self.explorer = flight.autopilot.explorer
        self.score, self.truth = report.summary["score"], report.truth
        # The simulator's walls stop the craft at its radius, which the score would not count.
        assert least_clearance(room, self.truth, sortie.vehicle.radius) > sortie.vehicle.radius + 0.03
        assert (self.score["contacts"], self.score["flew_and_landed"]) == (0, 1)

    @property
    def is_home(self):
        return self.score["distance_from_start_m"] < 0.5


@pytest.mark.parametrize(
    "room",
    [OFFICE, *(parse_room(generate_room(5, kind)) for kind in ("ring", "slanted"))],
    ids=["office", "ring", "slanted"],
)
def test_a_building_is_mapped_and_the_craft_comes_home(room):
    flown = Flown(room)
    score = flown.score
    assert flown.explorer.outcome == exploring.EXPLORED and flown.is_home
    assert min(score["walls_mapped"], score["floor_mapped"]) >= 0.97
    assert score["false_walls"] <= 0.02 and score["false_free"] <= 0.01
    assert score["windows_mapped"] == score["windows"] and score["false_window_cells"] <= 1
    assert score["worst_drift_m"] <= 0.4


def test_a_craft_with_slow_motors_is_flown_more_gently():
    flown = Flown(OFFICE, vehicle=Vehicle.load("reference"))
    assert flown.explorer.outcome == exploring.EXPLORED and flown.is_home


def test_a_corridor_all_of_glass_is_flown_without_sliding_into_its_oblique_sides():
    flown = Flown(corridor(36, side="&", end="&", width=5))
    assert flown.explorer.outcome == exploring.MAP_IN_DOUBT and flown.is_home  # no wall has checked the flow
    assert flown.score["windows_mapped"] == 1


@pytest.mark.parametrize("gap", [2, 3], ids=["0.5 m", "0.75 m"])
def test_a_gap_too_narrow_is_given_up(gap):
    rows = ["#" * 21] + ["#" + " " * 9 + (" " if 4 <= row < 4 + gap else "#") + " " * 9 + "#" for row in range(10)]
    flown = Flown(parse_room("\n".join([*rows, "#" * 21])))
    assert flown.explorer.outcome == exploring.PART_UNSEEN and flown.is_home
    assert flown.truth[:, 1].max() < 2.5


def test_a_30_m_corridor_is_mapped_on_a_longer_map():
    flown = Flown(corridor(122), map_size=(32.0, 8.0), heading=2.0)
    assert (
        flown.explorer.outcome == exploring.MAP_IN_DOUBT and flown.is_home
    )  # nothing but the flow measures its length
    assert flown.score["walls_mapped"] >= 0.9


def test_it_turns_back_at_the_edge_of_a_fixed_map_and_says_so():
    flown = Flown(corridor(60), map_size=(6.0, 4.0), map_start=(1.0, 2.0), heading=0.0)
    assert flown.explorer.outcome == exploring.EDGE_OF_MAP and flown.explorer.reached_edge and flown.is_home
    assert 3.0 < flown.truth[:, 1].max() < 0.8 + 5.0


def test_a_map_slides_to_hold_a_building_that_fits():
    flown = Flown(corridor(28), map_size=(7.5, 3.0), heading=180.0)
    assert flown.explorer.outcome == exploring.EXPLORED and flown.score["walls_mapped"] >= 0.97


@pytest.mark.parametrize("room", [corridor(16, end=" "), corridor(120, width=4)], ids=["unclosed", "narrow"])
def test_it_is_home_before_its_time_is_up(room):
    flown = Flown(room, seconds=80.0)
    assert flown.explorer.outcome == exploring.OUT_OF_TIME and flown.is_home
    assert 50.0 < flown.truth[-1, 0] < 80.0


def test_with_no_time_to_get_home_it_lands_where_it_is():
    def drain(flight):
        flight.advance(25.0)
        flight.autopilot.explorer.time_left = 5.0

    flown = Flown(corridor(60), drain)
    assert flown.explorer.outcome == exploring.OUT_OF_TIME and not flown.is_home


def test_go_to_finds_the_door_and_a_place_outside_is_given_up():
    goal = np.array([4.0, 0.75])

    def send(flight):
        flight.advance(6.0)
        for place, task in ((goal, exploring.ARRIVED), (np.array([8.5, 1.0]), exploring.NO_WAY)):
            assert flight.autopilot.explorer.go_to(*(place - OFFICE.start).tolist())
            while flight.time < 200.0 and flight.autopilot.explorer.task == exploring.GOING:
                flight.advance(2.0)
            assert flight.autopilot.explorer.task == task
            if task == exploring.ARRIVED:
                assert math.dist(flight.now.truth.position[:2], goal) < 0.3
        assert not flight.autopilot.explorer.go_to(math.nan, 0.0)
        flight.autopilot.explorer.go_home()

    flown = Flown(OFFICE, send, heading=0.0)
    assert flown.explorer.outcome == exploring.CALLED_HOME and flown.is_home


def test_a_call_home_during_the_take_off_is_kept():
    flown = Flown(OFFICE, lambda flight: flight.autopilot.explorer.go_home())
    assert flown.explorer.outcome == exploring.CALLED_HOME and flown.truth[-1, 0] < 20.0


@pytest.mark.parametrize(
    ("sensor", "kind", "outcome"),
    [
        *(("sonar", kind, exploring.SONAR_FAILED) for kind in ("dead", "nan", "frozen", "infinity")),
        ("front", "dead", exploring.LASER_FAILED),
        ("left", "frozen", exploring.LASER_FAILED),
        ("right", "infinity", exploring.LASER_FAILED),
        ("flow", "nan", exploring.POSITION_LOST),
        ("flow_range", "dead", exploring.POSITION_LOST),
    ],
)
def test_a_failed_sensor_ends_in_a_safe_landing(sensor, kind, outcome):
    flown = Flown(OFFICE, faults=(Fault(sensor, kind, start=14.0),))
    assert flown.explorer.outcome == outcome
    assert flown.is_home or outcome != exploring.LASER_FAILED


@pytest.mark.parametrize("start", [15.0, 16.0])
def test_a_sonar_that_falls_silent_is_noticed_with_no_wall_for_the_lasers(start):
    flown = Flown(corridor(36, side="&", end="&"), faults=(Fault("sonar", "infinity", start=start),))
    assert flown.explorer.outcome == exploring.SONAR_FAILED


def test_a_corner_that_juts_out_is_not_taken_for_a_silent_sonar():
    sortie = Sortie(room=parse_room(generate_room(123)), seed=123, heading=-161.0)
    with sortie.flight() as flight:
        assert sortie.fly(flight) == "explored"


@pytest.mark.parametrize(
    ("seed", "heading"),
    [(40, -15.0), (112, -7.0), (147, 38.0), (121, -149.0)],
    ids=["stepped walls", "a door in a corner", "a door beside a wall", "a first wall met askew"],
)
def test_the_wall_strategy_makes_a_whole_lap_and_a_true_map(seed, heading):
    sortie = Sortie(room=parse_room(generate_room(seed)), seed=seed, heading=heading, strategy="wall")
    with sortie.flight() as flight:
        score = debrief(flight, sortie.fly(flight), sortie.settings(), sortie.room).summary["score"]
    assert score["walls_mapped"] >= 0.97 and score["false_walls"] <= 0.02


def test_stray_readings_leave_nothing_on_the_map():
    strays = [
        Fault(sensor, "offset", start, start + length, -0.4)
        for sensor, length in (("front", 0.03), ("left", 0.07), ("sonar", 0.06))
        for start in np.arange(6.0, 16.0, 0.7)
    ]
    flown = Flown(corridor(24, width=10), faults=tuple(strays))
    assert flown.score["false_walls"] <= 0.01 and flown.score["false_window_cells"] == 0


def test_it_keeps_off_the_ceiling_when_asked_to_fly_too_high():
    def climb(flight):
        flight.advance(6.0)
        flight.autopilot.explorer.height = 2.8

    assert 2.3 < Flown(OFFICE, climb, seconds=45.0).truth[:, 3].max() < 2.65


def walls_ahead(lasers, sonar=math.nan):
    """The m to each wall cell that a craft at rest maps from those readings, on cells of 5 cm."""
    explorer, readings, state = Explorer(grid=Grid(4.0, 1.0, 0.05, (0.5, 0.525))), Readings(), State()
    readings.dt, readings.fresh, readings.sonar, state.height = 0.03, FRONT | SONAR, sonar, 1.0
    for readings.front in lasers:
        explorer.sense(readings, state)
        for _ in range(6):
            explorer.work(state)
    return [round(0.05 * column - 0.475, 3) for column in range(80) if explorer.grid.kind(column, 10) == WALL]


def test_a_lone_range_is_dropped_but_a_step_is_kept():
    assert walls_ahead([1.01, 1.01, 1.01, 2.01, 1.01, 1.01]) == [1.025]
    assert 2.025 in walls_ahead([1.01, 1.01, 1.01, 2.01, 2.01, 2.01])


def test_laser_and_sonar_are_averaged_only_when_they_agree():
    assert walls_ahead([1.08] * 6, sonar=1.03) == [1.075]
    assert walls_ahead([1.08] * 6, sonar=0.9) == walls_ahead([1.08] * 6) == [1.125]


def test_a_laser_passing_through_glass_leaves_the_window_but_wears_away_a_wall():
    grid = Grid(2.0, 2.0, 0.125, (0.0, 0.0))
    grid.set_kind(4, 1, WINDOW)
    grid.set_kind(8, 1, WALL)
    for _ in range(20):
        grid.evidence.add_laser_pass(grid.centre(0, 1) * 8.0, grid.centre(12, 0) * 8.0 - grid.centre(0, 0) * 8.0)
    assert grid.kind(4, 1) == WINDOW and grid.kind(8, 1) != WALL


@pytest.mark.parametrize("is_state_sane", [True, False])
def test_no_reading_raises_or_gives_a_wild_command(is_state_sane):
    random, count = np.random.default_rng(1), 60_000
    wild = [math.nan, math.inf, -math.inf, 0.0, -1.0, 1e-30, 3e38, -3e38, 1e4]

    def numbers(columns, low, high, share=0.1):
        sane = random.uniform(low, high, (count, columns))
        return np.where(random.random(sane.shape) < share, random.choice(wild, sane.shape), sane)

    which = random.choice([SENSE, WORK, START], count, p=[0.2, 0.79, 0.01])
    share = 0.0 if is_state_sane else 0.002
    inputs = {f"readings.{name}": numbers(1, 0.0, 5.0) for name in ("front", "left", "right", "sonar", "down", "up")}
    inputs |= {"which": which, "readings.dt": numbers(1, 0.0, 0.02), "readings.flow": numbers(3, -1.0, 1.0)}
    inputs |= {"readings.fresh": random.integers(0, 4096, count) & random.integers(0, 4096, count)}
    inputs |= {
        "state.known": np.full(count, ATTITUDE | ALTITUDE | POSITION | HEIGHT),
        "state.attitude": numbers(4, -1.0, 1.0, share) * [1.0, 0.05, 0.05, 1.0],
        "state.position": numbers(3, -0.3, 0.3, share) + np.linspace(0.0, 30.0, count)[:, None],
        "state.height": numbers(1, 0.0, 2.0, share),
        **{f"state.{name}": numbers(3, -3.0, 3.0, share) for name in ("velocity", "angular_velocity")},
    }
    with Runtime("native", RIG) as runtime:
        rig = runtime.module("explorer_rig").Rig(Explorer())
        outputs = ["self.explorer.velocity", "self.explorer.yaw_rate"]
        velocity, yaw_rate = runtime.run(rig.call, 0, Readings(), State(), inputs=inputs, outputs=outputs).values()
    assert 0.0 < np.abs(velocity).max() < 2.0 and np.abs(yaw_rate).max() < 3.0
    assert rig.explorer.rejected > 0


def test_each_call_fits_its_share_of_a_step_on_the_pico():
    work, sense = longest_calls(Sortie(room=OFFICE, seed=1, heading=30.0), 30.0)
    assert 100.0 < work <= 430.0 and sense <= 30.0


@pytest.mark.parametrize(
    "settings",
    [
        {"strategy": 7},
        {"time_limit": math.nan},
        {"height": 0.1},
        {"speed": 5.0},
        {"grid": Grid(cell_size=0.5)},
        {"grid": Grid(start=(20.0, 1.0))},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_bad_setting_is_refused(settings):
    with pytest.raises(ValueError):
        Explorer(**settings)
