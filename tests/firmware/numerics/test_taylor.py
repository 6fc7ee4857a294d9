"""Local models against the shared case, closed forms and SciPy."""

import math

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess

from firmware.numerics.cases import every_case, read_case
from midge.numerics import taylor
from midge.numerics.errors import NonFiniteError, ShapeError


def predictions(p, q):
    from midge.numerics import taylor

    def f(v):
        return v[0] + v[1] ** 2 + v[2] ** 3

    linear, quadratic = taylor.linear(f, p), taylor.quadratic(f, p)
    return {"f_at_probe": linear.value, "linear_predict": linear(q), "quadratic_predict": quadratic(q)}


def parabola_score():
    from midge.numerics import taylor

    score = taylor.linear(lambda x: x * x, 2).score([0, 1, 2, 3, 4])
    return [score.mae, score.mse, score.rmse, score.r_squared, score.adjusted_r_squared]


# The errors are 4, 1, 0, 1, 4, and the values' squares about their mean sum to 174.
PARABOLA_SCORE = [2, 6.8, math.sqrt(6.8), 1 - 34 / 174, 1 - 34 / 174 * 4 / 3]


@every_case("calculus", "approx*")
def test_shared_case(run, name):
    case = read_case(name)
    found = run(predictions, case["inputs"]["p"], case["inputs"]["q"])
    assert found == pytest.approx(case["expected"], **case["tolerances"]["f64"])


def test_a_tangents_score(run):
    assert run(parabola_score) == pytest.approx(PARABOLA_SCORE, rel=1e-14)


def test_a_tangents_score_in_32_bits_on_the_pico(run_on_pico):
    assert run_on_pico(parabola_score) == pytest.approx(PARABOLA_SCORE, rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_black_boxs_quadratic_model_matches_scipys_derivatives(seed):
    random = np.random.default_rng(seed)
    centre, offsets = random.uniform(-2, 2, 3), random.normal(0, 0.3, (30, 3))
    expected = rosen(centre) + offsets @ rosen_der(centre) + np.sum(offsets @ rosen_hess(centre) * offsets, 1) / 2
    actual = rosen((centre + offsets).T)
    model = taylor.quadratic(rosen, centre, method="central")
    assert [model(x) for x in centre + offsets] == pytest.approx(expected, rel=1e-5)
    unexplained = np.sum((actual - expected) ** 2) / (30 - 10) / np.var(actual, ddof=1)
    assert 1 - model.score(centre + offsets).adjusted_r_squared == pytest.approx(unexplained, rel=1e-3)


def test_ratios_that_do_not_exist_are_none():
    constant = taylor.linear(lambda x: 0.1, 0).score([1, 2, 3])
    assert (constant.rmse, constant.r_squared, constant.adjusted_r_squared) == (0, None, None)
    exact = taylor.quadratic(lambda x: x * x, 0).score([1, 2, 3])
    assert (exact.r_squared, exact.adjusted_r_squared) == (1, None)


def test_bad_input_is_named():
    model = taylor.linear(sum, [1, 2])
    with pytest.raises(ShapeError, match="2 variables, not 3"):
        model([1, 2, 3])
    with pytest.raises(ShapeError, match="at least one point"):
        model.score([])
    with pytest.raises(NonFiniteError, match="point"):
        model([1, math.nan])
    with pytest.raises(ShapeError, match="must be a number"):
        taylor.linear(list, [1, 2])
