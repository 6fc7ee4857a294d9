"""The planner, against SciPy's Dijkstra."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from compiled import open_runtime
from grid_paths import MOVES, cheapest
from midge.navigation.planner import DEAREST, FOUND, NO_PATH, SEARCHING, Cell, Planner
from midge.subset import ints
from midge_host.runtimes.job import make_job

RIG = Path(__file__).with_name("planner_rig.py")


@pytest.fixture(scope="module")
def native():
    with open_runtime("native", RIG) as runtime:
        yield runtime


def cost_of(path, costs, diagonal):
    total = 0.0
    for (column, row), (next_column, next_row) in pairwise(path):
        assert (next_column - column, next_row - row) in MOVES
        assert costs[next_row, next_column]
        is_diagonal = column != next_column and row != next_row
        assert not is_diagonal or (costs[row, next_column] and costs[next_row, column])
        total += costs[next_row, next_column] * (diagonal if is_diagonal else 1.0)
    return total


def make_table(runtime, costs, goals=None):
    goals = np.zeros_like(costs) if goals is None else goals
    flat = [bytearray(plane.astype(np.uint8).tobytes()) for plane in (costs, goals)]
    return runtime.module("planner_rig").Table(costs.shape[1], *flat)


def search(runtime, planner, costs, start, goal=None, goals=None):
    rig, path = runtime.module("planner_rig"), ints(2 * costs.size)
    runtime.call(rig.begin, planner, start, goal or start, goal is not None)
    count = runtime.call(rig.finish, planner, make_table(runtime, costs, goals), path)
    return np.reshape(path[: 2 * count], (-1, 2)).tolist()


def random_costs(random, shape):
    dearest = random.choice([1, 3, DEAREST])
    return random.integers(1, dearest + 1, shape) * (random.random(shape) > random.choice([0.0, 0.15, 0.35]))


@pytest.mark.parametrize("capacity", [1, 2, 7, 192])
@pytest.mark.parametrize(("precise", "diagonal"), [(False, 99 / 70), (True, math.sqrt(2))])
def test_the_path_is_the_cheapest_however_small_the_open_list(native, capacity, precise, diagonal):
    random = np.random.default_rng(capacity)
    planner = Planner(47, 31, capacity=capacity, precise=precise)
    outcomes = set()
    for case in range(40):
        costs = random_costs(random, (31, 47))
        start, goal = (Cell(int(random.integers(47)), int(random.integers(31))) for _ in range(2))
        reach = cheapest(costs, start, diagonal)
        if case % 2:
            goals = random.random(costs.shape) < 0.002
            path, best = search(native, planner, costs, start, goals=goals), reach[goals].min(initial=math.inf)
            assert planner.status == NO_PATH or goals[planner.goal.row, planner.goal.column]
        else:
            path, best = search(native, planner, costs, start, goal), reach[goal.row, goal.column]
            assert planner.goal == goal
        outcomes.add(planner.status)
        assert planner.status == (FOUND if best < math.inf else NO_PATH)
        if planner.status == FOUND:
            assert (Cell(*path[0]), Cell(*path[-1])) == (start, planner.goal)
            assert cost_of(path, costs, diagonal) == pytest.approx(best, abs=1e-8)
            assert planner.length() == pytest.approx(cost_of(path, costs > 0, math.sqrt(2)))
    assert outcomes == {FOUND, NO_PATH}


def test_a_path_to_the_start_has_no_moves(native):
    planner = Planner(3, 3)
    assert search(native, planner, np.ones((3, 3)), Cell(1, 2), Cell(1, 2)) == [[1, 2]]
    assert (planner.status, planner.length()) == (FOUND, 0.0)


@pytest.mark.parametrize("outside", [Cell(-1, 0), Cell(0, 3), Cell(2**31 - 1, -(2**31))])
def test_an_end_outside_the_grid_has_no_path(native, outside):
    for start, goal in [(outside, Cell(0, 0)), (Cell(0, 0), outside)]:
        planner = Planner(3, 3)
        search(native, planner, np.ones((3, 3)), start, goal)
        assert planner.status == NO_PATH


def test_a_cost_past_the_dearest_counts_as_the_dearest(native):
    costs = np.ones((10, 3))
    costs[:9, 1] = 255  # through it costs 17, and round it 18.8
    assert search(native, Planner(3, 10), costs, Cell(0, 0), Cell(2, 0)) == [[0, 0], [1, 0], [2, 0]]


@pytest.mark.parametrize("wrong", [{"columns": 0}, {"rows": 32768}, {"capacity": 0}, {"steps": 0}])
def test_impossible_sizes_are_refused(wrong):
    with pytest.raises(ValueError, match="must be"):
        Planner(**{"columns": 4, "rows": 4} | wrong)


@pytest.mark.parametrize(("aimed", "dearest"), [(True, 1), (True, 4), (False, 4)])
def test_no_call_takes_more_than_430_microseconds_of_a_picos_cycles(aimed, dearest):
    costs = np.random.default_rng(0).integers(1, dearest + 1, (64, 64))
    planner = Planner(64, 64)
    with open_runtime("pico-core", RIG) as runtime:
        rig, table = runtime.module("planner_rig"), make_table(runtime, costs, np.arange(4096) == 4095)
        runtime.call(rig.begin, planner, Cell(20, 20), Cell(63, 63), aimed)
        times = []
        while planner.status == SEARCHING:
            job = make_job(rig.work, (planner, table, 0), {}, {"unused": [0] * 50}, [])
            times += list(runtime._backend.run(job).measures["microseconds"])
    print(f"{np.count_nonzero(np.array(times) > 3)} calls, of at most {max(times):.0f} µs")
    assert planner.status == FOUND
    assert max(times) <= 430
