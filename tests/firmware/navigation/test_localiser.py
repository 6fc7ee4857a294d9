"""The localiser, on scripted flights whose truth is known."""

import math
from array import array
from pathlib import Path

import numpy as np
import pytest

from compiled import open_runtime
from firmware.navigation.localiser_rig import FIRST, KIND, KNOWN, MOVE, OBSERVE, QW, QZ, SECOND, WORK, X, Y
from firmware.navigation.scripted_flights import RATE, fly, polygon, staircase
from midge.navigation.localiser import Localiser
from midge.numerics.spatial import Quaternion, Vector2, Vector3
from midge.signals import POSITION, State
from midge_host.runtimes.job import make_job

RIG = Path(__file__).with_name("localiser_rig.py")

# No two of its walls are square to each other, or parallel.
CROOKED = polygon(0j, 7.5 - 1j, 9 + 3.5j, 4.5 + 6.2j, -0.8 + 4.1j)
CROOKED_LAP = [1 + 1j, 6.7 + 0.2j, 7.7 + 3.1j, 4.4 + 5j, 0.4 + 3.5j]
# Three degrees off square, which a filter that expects right angles would straighten.
SHEARED = polygon(0j, 10 + 0j, 10.26 + 5j, 0.26 + 5.5j)
SHEARED_LAP = [1 + 1j, 9 + 1j, 9.2 + 4j, 1.2 + 4.4j]
# A corridor round a core, with bays: 28 faces, of which 9 can be remembered.
RING = polygon(0j, 5, 5 - 1j, 8 - 1j, 8, 14, 14 + 4j, 15 + 4j, 15 + 7j, 14 + 7j, 14 + 12j, 9 + 12j, 9 + 13j, 6 + 13j,
               6 + 12j, 12j, 8j, -1 + 8j, -1 + 5j, 5j)  # fmt: skip
RING += polygon(2 + 2j, 9 + 2j, 12 + 3.5j, 12 + 10j, 4 + 10j, 4 + 9j, 2 + 9j, 2.5 + 5j)
RING_LAP = [1 + 1j, 13 + 1j, 13 + 11j, 1 + 11j]
# Both faces of a thin wall, 0.25 m apart, come into view through its door.
PARTED = polygon(0j, 4, 4 + 1.5j, 4.25 + 1.5j, 4.25, 8.5, 8.5 + 5j, 4.25 + 5j, 4.25 + 2.5j, 4 + 2.5j, 4 + 5j, 5j)
PARTED_LAP = [1 + 1j, 3 + 2j, 5.2 + 2j, 5.2 + 4j, 7.5 + 4j, 7.5 + 1j, 5.2 + 2j, 3 + 2j, 3 + 4j, 1 + 4j]


@pytest.fixture(scope="module")
def native():
    with open_runtime("native", RIG) as runtime:
        yield runtime


def replay(runtime, calls, localiser):
    """The place and heading after each move."""
    table = array("d", calls.tobytes())
    runtime.call(runtime.module("localiser_rig").replay, localiser, State(), table)
    poses = np.reshape(table, calls.shape)[calls[:, KIND] == MOVE]
    return poses[:, X] + 1j * poses[:, Y], poses[:, QZ]


def drift(runtime, script, localiser=None):
    place, heading = replay(runtime, script.calls(), localiser or Localiser())
    return abs(place - script.place), abs(np.angle(np.exp(1j * (heading - script.heading))))


def laps(lap, count):
    return lap * count + lap[:1]


def state_at(x, y, heading, roll=0.0, pitch=0.0):
    state = State()
    state.known = POSITION
    state.position, state.attitude = Vector3(x, y, 1.0), Quaternion.from_euler(roll, pitch, heading)
    return state


def pose(localiser):
    return localiser.x, localiser.y, localiser.heading


def test_the_map_starts_at_the_first_pose_and_tilt_does_not_turn_it():
    localiser = Localiser()
    localiser.move(state_at(10.0, 20.0, math.pi / 2))
    assert pose(localiser) == (0.0, 0.0, 0.0)
    localiser.move(state_at(9.0, 22.0, -3 * math.pi / 4, roll=0.3, pitch=-0.4))
    assert pose(localiser) == pytest.approx((2.0, 1.0, 3 * math.pi / 4))
    assert localiser.to_state(Vector2(2.0, 1.0)).components() == pytest.approx((-1.0, 2.0))
    assert localiser.to_map(Vector2(-1.0, 2.0)).components() == pytest.approx((2.0, 1.0))


def test_the_estimators_jumps_do_not_move_the_craft():
    localiser = Localiser()
    localiser.move(state_at(0.0, 0.0, 0.0))
    for north in (0.0, 1.0):  # it finds that it is 50 m further east and facing north, then flies on
        state = state_at(50.0, north, math.pi / 2)
        state.position_jumps, state.heading_jumps = Vector3(50.0, 0.0, 0.0), math.pi / 2
        localiser.move(state)
        assert pose(localiser) == pytest.approx((north, 0.0, 0.0))
    assert localiser.to_state(Vector2(1.0, 0.0)).components() == pytest.approx((0.0, 1.0))


@pytest.mark.parametrize(("enabled", "walls"), [(False, CROOKED), (True, [])])
def test_when_disabled_or_without_walls_it_passes_dead_reckoning_through(native, enabled, walls):
    script = fly(walls, laps(CROOKED_LAP, 2))
    place, heading = replay(native, script.calls(), Localiser(enabled))
    assert abs(place - script.reckoned_place).max() < 1e-3
    assert np.exp(1j * heading) == pytest.approx(np.exp(1j * script.reckoned_heading), abs=1e-4)


@pytest.mark.parametrize("flow_scales", [(1.09, 1.09), (0.92, 0.98)])
@pytest.mark.parametrize(
    ("walls", "path"),
    [
        pytest.param(CROOKED, laps(CROOKED_LAP, 6), id="crooked"),
        pytest.param(SHEARED, laps(SHEARED_LAP, 6), id="sheared"),
        pytest.param(PARTED, laps(PARTED_LAP, 6), id="parted"),
        pytest.param(RING, laps(RING_LAP, 3), id="ring"),
    ],
)
def test_walls_at_any_angle_hold_the_pose_for_minutes(native, walls, path, flow_scales):
    script = fly(walls, path, flow_scales=flow_scales)
    distance, angle = drift(native, script)
    assert abs(script.reckoned_place - script.place).max() > 0.5
    assert distance.max() < 0.2
    assert distance[-1] < 0.15
    assert angle[-1] < math.radians(1.5)


@pytest.mark.parametrize("flow_scales", [(1.09, 1.09), (0.92, 0.98)])
def test_slanted_walls_of_blocks_hold_it_too_though_less_well(native, flow_scales):
    distance, _ = drift(native, fly(staircase(CROOKED), laps(CROOKED_LAP, 6), flow_scales=flow_scales))
    assert distance.max() < 0.4
    assert distance[-1] < 0.15


@pytest.mark.parametrize(("walls", "lap"), [(CROOKED, CROOKED_LAP), (SHEARED, SHEARED_LAP), (PARTED, PARTED_LAP)])
def test_a_nose_that_hardly_swings_finds_the_scale_from_the_walls_ahead(native, walls, lap):
    script = fly(walls, laps(lap, 4), sweep=0.25, flow_scales=(1.09, 1.09))
    distance, _ = drift(native, script)
    assert distance.max() < 0.09 * 8.0  # no more than the first leg's error
    assert distance[40 * RATE :].max() < 0.15


def test_what_it_learns_of_the_odometry_carries_it_on_when_the_lasers_go_dark(native):
    script = fly(CROOKED, laps(CROOKED_LAP, 3), flow_scales=(1.09, 1.03), turn_bias=0.04)
    script.ranges[80 * RATE :] = np.inf
    distance, angle = drift(native, script)
    assert abs(script.reckoned_place - script.place)[80 * RATE :].max() > 0.8
    assert distance.max() < 0.2
    assert angle[-1] < math.radians(1.0)


def test_stray_readings_and_a_passer_by_do_not_drag_the_pose(native):
    script, random = fly(CROOKED, laps(CROOKED_LAP, 3)), np.random.default_rng(1)
    stray = random.random(script.ranges.shape) < 0.05
    script.ranges[stray] = random.uniform(0.1, 4.0, stray.sum())
    script.ranges[30 * RATE : 40 * RATE, 0] = 0.6  # something keeps pace in front of the nose
    assert drift(native, script)[0].max() < 0.15


def test_a_slip_while_the_flow_is_lost_is_taken_back(native):
    script = fly(CROOKED, laps(CROOKED_LAP, 2))
    script.reckoned_place += np.clip(np.arange(len(script.place)) / RATE - 45.0, 0.0, 1.0) * (0.18 + 0.12j)
    calls = script.calls()
    calls[np.cumsum(calls[:, KIND] == MOVE) // RATE == 45, KNOWN] = 0
    place, _ = replay(native, calls, Localiser())
    assert abs(place - script.place)[50 * RATE :].max() < 0.1


def test_bad_numbers_are_counted_and_cost_no_accuracy(native):
    script = fly(CROOKED, laps(CROOKED_LAP, 2))
    calls, random, localiser = script.calls(), np.random.default_rng(2), Localiser()
    rows = random.permutation(np.flatnonzero(calls[:, KIND] != WORK)[10:])[:400]
    for row in rows:
        column = random.choice([FIRST, SECOND] if calls[row, KIND] == OBSERVE else [FIRST, X, Y, QZ])
        calls[row, column] = math.nan if column == QZ else random.choice([math.nan, math.inf, -3e38, 1e9])
    place, _ = replay(native, calls, localiser)
    assert localiser.rejected == len(rows)
    assert abs(place - script.place).max() < 0.15


@pytest.mark.parametrize("size", [0.0, 1e-20, 0.1, 3.0, 1e4, 1e30])
def test_no_nonsense_makes_it_raise_or_lose_its_numbers(native, size):
    calls, random = fly(CROOKED, laps(CROOKED_LAP, 3)).calls(), np.random.default_rng(3)
    for column in (FIRST, SECOND, X, Y, QW, QZ):
        spoilt = random.random(len(calls)) < 0.02
        calls[spoilt, column] = size * random.normal(size=spoilt.sum())
    place, heading = replay(native, calls, Localiser())
    assert np.isfinite(place).all()
    assert abs(heading).max() <= 3.1416


def test_each_call_keeps_to_its_share_of_a_picos_cycles(native):
    calls, localiser = fly(RING, laps(RING_LAP, 1)).calls(), Localiser()
    replay(native, calls[:-3000], localiser)  # until every landmark is in use
    calls, zero = calls[-3000:], np.zeros(3000)
    inputs = {
        "kind": calls[:, KIND].astype(int),
        "first": calls[:, FIRST],
        "second": calls[:, SECOND],
        "state.position": np.c_[calls[:, X], calls[:, Y], zero],
        "state.attitude": np.c_[calls[:, QW], zero, zero, calls[:, QZ]],
    }
    with open_runtime("pico-core", RIG) as runtime:
        job = make_job(runtime.module("localiser_rig").call, (localiser, State(), 0, 0.0, 0.0), {}, inputs, [])
        times = np.array(runtime._backend.run(job).measures["microseconds"]).ravel()
    move, observe, work = (times[calls[:, KIND] == kind] for kind in (MOVE, OBSERVE, WORK))
    print(f"at most: move {move.max():.0f} µs, observe {observe.max():.0f} µs, work {work.max():.0f} µs")
    print(f"work: {work.mean():.0f} µs on average, and {np.mean(work > 10):.0%} of the slices are used")
    assert move.max() <= 60
    assert observe.max() <= 40
    assert 100 < work.max() <= 400
