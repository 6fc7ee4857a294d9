"""Quadrature against the shared cases, SciPy and closed forms."""

import math

import numpy as np
import pytest
import scipy.integrate
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff, integrate
from midge.numerics.errors import NonFiniteError, NumericsError, OrderError, ShapeError
from shared_data import DATA, needs_data

FAMILIES = ["legendre", "hermite", "laguerre"]


def evaluate(*calls):
    import math

    from midge.numerics import integrate

    names = {name: getattr(integrate, name) for name in integrate.__all__}
    names.update({"math": math, "inf": float("inf")})
    return [eval(call, names) for call in calls]


@every_case("quadrature")
def test_shared_case(run, name):
    case = read_case(name)
    found = run(evaluate, call_of(case))
    assert found == [pytest.approx(case["expected"]["integral"], **case["tolerances"]["f64"])]


def call_of(case):
    inputs = case["inputs"]
    integrand = {
        "cube": "x ** 3", "exp_neg_sq": "math.exp(-x * x)", "inv_1px2": "1 / (1 + x * x)",
        "quartic": "4 * x ** 3 - 3 * x ** 2", "two_x": "2 * x", "x_squared": "x * x",
    }[inputs["integrand"]]  # fmt: skip
    rule = {
        "Trapezoidal": "trapezoid", "Simpsons": "simpson", "Booles": "boole",
        "GaussLegendre": "gauss_legendre", "GaussHermite": "gauss_hermite", "GaussLaguerre": "gauss_laguerre",
    }[inputs["method"]]  # fmt: skip
    limits = "" if rule in ("gauss_hermite", "gauss_laguerre") else "{}, {}, ".format(*inputs["limits"])
    return f"{rule}(lambda x: {integrand}, {limits}{inputs['param']})"


@needs_data
def test_the_shared_cases_with_32_bit_tolerances_on_the_pico(run_on_pico):
    cases = [read_case(f"quadrature/{path.stem}") for path in sorted(DATA.glob("numerics/quadrature/*.json"))]
    cases = [case for case in cases if "f32" in case["tolerances"]]
    expected = [pytest.approx(case["expected"]["integral"], **case["tolerances"]["f32"]) for case in cases]
    assert len(cases) == 7
    assert run_on_pico(evaluate, *map(call_of, cases)) == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_nodes_and_weights_match_scipy_at_every_order(run, family):
    rules = run(evaluate, *(f"roots_{family}({order})" for order in range(1, 31)))
    for order, (nodes, weights) in enumerate(rules, 1):
        expected = getattr(scipy.special, f"roots_{family}")(order)
        np.testing.assert_allclose(nodes, expected[0], rtol=4e-15)
        np.testing.assert_allclose(weights, expected[1], rtol=1e-12)


def test_the_highest_order_is_good_in_32_bits_on_the_pico(run_on_pico):
    rules = run_on_pico(evaluate, *(f"roots_{family}(30)" for family in FAMILIES))
    for family, (nodes, weights) in zip(FAMILIES, rules, strict=True):
        expected = getattr(scipy.special, f"roots_{family}")(30)
        np.testing.assert_allclose(nodes, expected[0], rtol=1e-6)
        np.testing.assert_allclose(weights, expected[1], rtol=5e-5, atol=1.2e-38)


def test_infinite_and_triple_integrals_in_32_bits_on_the_pico(run_on_pico):
    calls = (
        "boole(lambda x: 1 / math.cosh(x), -inf, inf)",
        "multiple(sum, [(0, 1), (0, 2), (0, 3)], 'boole', 4)",
    )
    assert run_on_pico(evaluate, *calls) == pytest.approx([math.pi, 18], rel=1e-5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(-9, 9), min_size=8, max_size=8), st.floats(-3, 3), st.floats(-3, 3))
def test_each_rule_is_exact_to_its_degree(coefficients, a, b):
    for name, count, degree in [("trapezoid", 3, 1), ("simpson", 4, 3), ("boole", 8, 5), ("gauss_legendre", 4, 7)]:
        rule = getattr(integrate, name)
        polynomial = np.polynomial.Polynomial(coefficients[: degree + 1])
        assert rule(polynomial, a, b, count) == pytest.approx(polynomial.integ(lbnd=a)(b), rel=1e-12, abs=1e-9)


@pytest.mark.parametrize("name", ["trapezoid", "simpson"])
def test_rules_make_the_same_error_as_scipys(name):
    x = np.linspace(-1, 2, 7)
    expected = getattr(scipy.integrate, name)(np.exp(x), x=x)
    assert getattr(integrate, name)(math.exp, -1, 2, 6, "kahan") == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("rule", "error"), [("trapezoid", 1e-4), ("simpson", 1e-6), ("boole", 1e-6), ("gauss_legendre", 5e-3)]
)
def test_infinite_limits(run, rule, error):
    integrals = {
        "math.exp(-x * x), -inf, inf": math.sqrt(math.pi),
        "math.exp(-x), 1, inf": math.exp(-1),
        "math.exp(x), -inf, 1": math.e,
        "math.exp(-x), inf, 0": -1,
        "1 / (1 + x * x), inf, -inf": -math.pi,
        "1 / math.cosh(x), 0, inf": math.pi / 2,
        "0, 0, inf": 0,
        "1, inf, inf": 0,
    }
    found = run(evaluate, *(f"{rule}(lambda x: {integral})" for integral in integrals))
    assert found == pytest.approx(list(integrals.values()), rel=error)


def test_no_sample_falls_outside_the_limits():
    for a, b in np.random.default_rng(1).uniform(-1, 1, (200, 2)):
        samples = []
        integrate.trapezoid(lambda x, seen=samples: seen.append(x) or 0, a, b, 3)
        assert (samples[0], samples[-1]) == (a, b)


def test_multiple_and_iterated_integrals(run):
    simplex = "[(0, 1), lambda v: (0, 1 - v[0]), lambda v: (0, 1 - v[0] - v[1])]"
    integrals = {
        f"multiple(lambda v: v[0] * v[1] * v[2], {simplex}, n=3)": 1 / 720,
        "multiple(lambda v: v[0] * v[1] ** 2, [(0, 1), (0, 3)], 'simpson', 2, 'kahan')": 4.5,
        "multiple(lambda v: v[0] * math.exp(-v[0] * v[1]), [(1, 2), (0, inf)], 'boole', 200)": 1,
        "gauss_hermite(lambda x: gauss_laguerre(lambda y: x * x * y ** 3, 2), 3)": 3 * math.sqrt(math.pi),
        "multiple(lambda v: v[1] / math.cosh(v[0]), [(0, inf), (0, 2)], 'boole', 240)": math.pi,
        "iterated(lambda t: 9.81, 1, 3, 2)": 19.62,
        "iterated(math.cos, 0, 2, 3)": 2 - math.sin(2),
    }
    assert run(evaluate, *integrals) == pytest.approx(list(integrals.values()), rel=1e-8)


def test_derivatives_flow_through_integrands_and_limits():
    found = autodiff.gradient(lambda p: integrate.gauss_legendre(lambda x: autodiff.exp(p[0] * x), 0, p[1]), [1, 2])
    assert found == pytest.approx([math.exp(2) + 1, math.exp(2)], rel=1e-13)


@pytest.mark.parametrize("summation", ["pairwise", "kahan"])
def test_long_sums_keep_their_digits(summation):
    terms = np.full(50_001, 0.1, np.float32)
    exact = math.fsum(terms)
    assert abs(float(np.cumsum(terms)[-1]) / exact - 1) > 1e-4
    assert float(integrate.accurate_sum(iter(terms), summation)) == pytest.approx(exact, rel=3e-7)
    assert integrate.accurate_sum([], summation) == 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("roots_hermite(31)", OrderError, "from 1 to 30, not 31"),
        ("gauss_laguerre(abs, 0)", OrderError, "not 0"),
        ("gauss_legendre(abs, 0, 1, 2.5)", OrderError, "whole number"),
        ("simpson(abs, 0, 1, 3)", OrderError, "multiple of 2"),
        ("boole(abs, 0, 1, 6)", OrderError, "multiple of 4"),
        ("trapezoid(abs, 0, 1, 0)", OrderError, "number of intervals"),
        ("trapezoid(abs, 0, 1, 2.5)", OrderError, "number of intervals"),
        ("iterated(abs, 0, 1, 0)", OrderError, "times"),
        ("iterated(abs, 0, inf, 2)", NonFiniteError, "upper limit"),
        ("boole(abs, 0, inf - inf)", NonFiniteError, "limit"),
        ("boole(lambda x: inf if x == 0.5 else 1, 0, 1)", NonFiniteError, "at 0.5, the integrand must be finite"),
        ("boole(lambda x: 1e300, 0, 1e300)", NonFiniteError, "the integral"),
        ("boole(lambda x: 1 / x, 1, inf)", NonFiniteError, "does not decay"),
        ("gauss_legendre(lambda x: 1, -inf, 0)", NonFiniteError, "does not decay"),
        ("boole(lambda x: math.sqrt(2 - x), 0, inf)", ValueError, "domain|nonnegative"),
        ("gauss_hermite(lambda x: x ** 0.5)", NonFiniteError, "real"),
        ("boole(lambda x: [x], 0, 1)", ShapeError, "must be a number"),
        ("multiple(sum, [(0, 1)], 'romberg')", NumericsError, "'gauss_legendre', not romberg"),
        ("boole(abs, 0, 1, 4, 'plain')", NumericsError, "'kahan', not plain"),
        ("multiple(sum, [])", ShapeError, "at least one"),
        ("multiple(sum, (0, 1))", ShapeError, "must be a pair"),
    ],
)
def test_bad_input_is_named(run, call, error, message):
    with pytest.raises(error, match=message):
        run(evaluate, call)
