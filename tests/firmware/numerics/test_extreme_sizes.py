"""Results that fit in a float are right, even where a square or a partial product does not fit."""

import math
from itertools import permutations

import pytest

from compiled import open_runtime, write
from midge.numerics import autodiff, linalg, taylor
from midge.numerics.spatial import SO2, Quaternion, Vector2, Vector3

TICKS = """
    from midge.numerics.linalg import LU, Cholesky, Matrix
    from midge.numerics.spatial import SO2, Quaternion, Vector2, Vector3
    from midge.subset import tick

    @tick
    def lengths(s: float) -> tuple[float, float, float]:
        return Vector2(0.3 * s, 0.4 * s).norm(), Vector3(0.0, 0.3 * s, 0.4 * s).norm(), Quaternion(s, 0, 0, 0).norm()

    @tick
    def directions(s: float) -> tuple[float, float, float, float, float, float]:
        q = Quaternion(s, 0.0, 0.0, s)
        return (
            Vector2(s, s).normalized().x,
            Vector3(s, s, s).normalized().x,
            q.normalized().z,
            SO2(s, s).normalized().sine,
            q.rotation_vector().z,
            Quaternion.levelling(Vector3(0.0, s, s)).x,
        )

    @tick
    def determinants(a: Matrix, lu: LU, cholesky: Cholesky) -> tuple[float, float]:
        lu.factor(a)
        cholesky.factor(a)
        return lu.determinant(), cholesky.determinant()
"""
HALF = math.sqrt(0.5)
DIRECTIONS = (HALF, math.sqrt(1 / 3), HALF, HALF, math.pi / 2, math.sin(math.pi / 8))
SIZES = [1e200, 1e-200, 1.5e308, 1e-160, 1e-310]


def near(wanted, rel=1e-12):
    return pytest.approx(wanted, rel=rel, abs=0.0)


def diagonal(entries):
    return [[entry * (i == j) for j in range(len(entries))] for i, entry in enumerate(entries)]


@pytest.fixture(scope="module", params=["native", "pico-core"])
def runtime(request, tmp_path_factory):
    with open_runtime(request.param, write(tmp_path_factory.mktemp("sizes"), sizes=TICKS)) as opened:
        yield opened


def test_a_determinant_survives_partial_products_out_of_range():
    for entries in set(permutations([1e-200, 1e-200, 1e200, 1e200])):
        assert linalg.det(diagonal(entries)) == near(1.0)
    assert linalg.det(diagonal([1e-20] * 20 + [1e20] * 20)) == near(1.0)
    assert linalg.det(diagonal([1e300, 1e300, 0.0])) == 0.0
    assert autodiff.derivative(lambda x: linalg.det(diagonal([1e-200, x * 1e-200, 1e200, 1e200])), 2.0) == near(1.0)


def test_a_row_that_is_minute_beside_another_is_still_eliminated():
    a = [[1e-200, 1e-200], [1e200, 2e200]]
    assert linalg.det(a) == near(1.0)
    assert linalg.det(a[::-1]) == near(-1.0)
    assert linalg.solve(a, [3e-200, 5e200]) == near([1.0, 2.0])


@pytest.mark.parametrize("size", SIZES)
def test_lengths_and_directions_of_any_size(size):
    assert Vector2(0.3 * size, 0.4 * size).norm() == near(0.5 * size)
    assert Vector3(0.3 * size, 0.0, 0.4 * size).norm() == near(0.5 * size)
    assert Quaternion(0.0, 0.3 * size, 0.0, 0.4 * size).norm() == near(0.5 * size)
    turn = Quaternion(size, 0.0, 0.0, size)
    found = [Vector2(size, size).normalized().x, Vector3(size, size, size).normalized().x, turn.normalized().z]
    found += [SO2(size, size).normalized().sine, turn.euler()[2], Quaternion.levelling(Vector3(0.0, size, size)).x]
    assert found == near(DIRECTIONS)
    assert turn.axis_angle()[1] == near(math.pi / 2)
    assert turn.log().components() == near((math.log(size) - math.log(HALF), 0.0, 0.0, math.pi / 4))
    assert Quaternion.from_axis_angle(Vector3(0.0, 0.0, size), math.pi / 2).z == near(HALF)


@pytest.mark.parametrize("size", SIZES[:2])
def test_the_inverse_of_a_quaternion_of_any_size(size):
    assert Quaternion(size, 0.0, 0.0, size).inverse().components() == near((0.5 / size, 0.0, 0.0, -0.5 / size))


def test_a_minute_vector_part_keeps_its_direction():
    assert Quaternion(-1.0, 0.0, 1e-200, 0.0).log().components() == near((0.0, 0.0, math.pi, 0.0))
    axis, angle = Quaternion(1.0, 0.0, 1e-200, 0.0).axis_angle()
    assert (*axis.components(), angle) == near((0.0, 1.0, 0.0, 2e-200))


def test_the_score_of_a_minute_function_is_that_of_an_ordinary_one():
    score = taylor.linear(lambda x: 1e-200 * x * x, 2).score([0, 1, 2, 3, 4])
    assert (score.rmse, score.r_squared) == near((1e-200 * math.sqrt(34 / 5), 1 - 34 / 174))


@pytest.mark.parametrize("size", [1e25, 1e-25, 3e38, 1e-21, 1e-36])
def test_ticks_reach_the_ends_of_32_bits(runtime, size):
    ticks = runtime.module("sizes")
    assert runtime.call(ticks.lengths, size) == near((0.5 * size, 0.5 * size, size), 1e-6)
    assert runtime.call(ticks.directions, size) == near(DIRECTIONS, 1e-6)


def test_ticks_take_zero_infinity_and_wide_determinants(runtime):
    ticks = runtime.module("sizes")
    assert runtime.call(ticks.lengths, 0.0) == (0.0, 0.0, 0.0)
    assert runtime.call(ticks.lengths, math.inf) == (math.inf,) * 3
    with pytest.raises(ZeroDivisionError):
        runtime.call(ticks.directions, 0.0)
    for sizes in ([1e-30] * 3 + [1e30] * 3, [1e30] * 3 + [1e-30] * 3):
        a = linalg.Matrix.from_rows(diagonal(sizes))
        assert runtime.call(ticks.determinants, a, linalg.LU(6), linalg.Cholesky(6)) == near((1.0, 1.0), 1e-5)
