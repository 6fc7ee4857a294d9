"""Derivatives against the shared cases, closed forms and Cauchy's integral formula."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import rosen_der, rosen_hess

from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff
from midge.numerics.autodiff import Dual, HyperDual, Jet
from midge.numerics.errors import NonFiniteError, NumericsError, OrderError, ShapeError, StepTooSmallError

NUMPY = {name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")}
NUMPY |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}
# Each has no singularity within 0.4 of 0.5.
EXPRESSIONS = [
    *(f"{name}(x)" for name in NUMPY),
    *(f"{name}(0.3 * x * x + 0.1 / (x + 2) + 0.3)" for name in NUMPY),
    "2.0 ** x", "3 ** -x", "x ** x", "x ** 2.5", "(x - 2) ** -3", "(x - 0.5) ** 3", "(1 - x) / (+x + 1) - 2 / x",
]  # fmt: skip


def cauchy_derivatives(expression, x, radius, highest):
    """The Fourier coefficients of an analytic function round a circle are its Taylor coefficients."""
    circle = x + radius * np.exp(2j * np.pi * np.arange(256) / 256)
    values = eval(expression, {**NUMPY, "x": circle})
    scales = np.array([math.factorial(k) / radius**k for k in range(highest + 1)])
    return np.fft.fft(values).real[: highest + 1] / 256 * scales, abs(values).max() * scales


def derivatives(expression, x, orders, method="autodiff"):
    from midge.numerics import autodiff

    f = eval("lambda x: " + expression, {name: getattr(autodiff, name) for name in autodiff.__all__})
    return [autodiff.derivative(f, x, order=order, method=method) for order in orders]


def solve_case(inputs):
    from midge.numerics import autodiff
    from midge.numerics.autodiff import cos, exp, sin

    f = {
        "cube": lambda x: x**3,
        "g_transcendental": lambda v: v[1] * sin(v[0]) + v[0] * cos(v[1]) + v[0] * v[1] * exp(v[2]),
        "hessian_target": lambda v: v[1] * sin(v[0]) + 2 * v[0] * exp(v[1]) + v[2] ** 2,
        "jac_23": lambda v: [v[0] * v[1] * v[2], v[0] ** 2 + v[1] ** 2],
        "jac_66": lambda v: [v[i] * v[(i + 1) % 6] + v[(i + 2) % 6] for i in range(6)],
    }[inputs["func"]]
    operation, point = inputs["op"], inputs["point"]
    if operation == "derivative":
        found = autodiff.derivative(f, point, order=inputs["order"])
    elif operation == "partial":
        found = autodiff.partial(f, point, [int(axis) for axis in inputs["axes"].split(",")])
    else:
        found = getattr(autodiff, operation)(f, point)
    return {operation: found, "f_at_probe": f(point)}


@every_case("calculus", "[cghj]*")
def test_shared_case(run, name):
    case = read_case(name)
    found, tolerance = run(solve_case, case["inputs"]), case["tolerances"]["f64"]
    for key, expected in case["expected"].items():
        np.testing.assert_allclose(found[key], expected, rtol=tolerance["rel"], atol=tolerance["abs"])


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_every_kind_of_number_agrees_with_cauchys_formula(run, expression):
    orders = [0, 1, 2, 3, 4, 7, 20]
    expected, bounds = cauchy_derivatives(expression, 0.5, 0.4, 20)
    assert np.all(abs(run(derivatives, expression, 0.5, orders) - expected[orders]) < 1e-14 * bounds[orders])


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("x ** 0", 0, [1, 0, 0, 0]),
        ("x ** 1", 0, [0, 1, 0, 0]),
        ("x ** 2", 0, [0, 0, 2, 0]),
        ("x ** 3.0", 0, [0, 0, 0, 6]),
        ("x ** 3.5", 0, [0, 0, 0, 0]),
        ("x ** 3", -2, [-8, 12, -12, 6]),
        ("x ** -1", -2, [-0.5, -0.25, -0.25, -0.375]),
        ("x ** (0 * x + 3)", -2, [-8, 12, -12, 6]),
        ("x ** 3", 1e-200, [0, 0, 6e-200, 6]),
        ("0.0 ** x", 2, [0, 0, 0, 0]),
        ("(0 * x) ** x", 0.5, [0, 0, 0, 0]),
        ("sqrt(0 * x)", 3, [0, 0, 0, 0]),
        ("abs(x) * x", -3, [-9, 6, -2, 0]),
        ("x * x if x > 1 and x >= 2 and x == 2 and x != 3 and x <= 2 and x < 3 and x else -x", 2, [4, 4, 2, 0]),
        ("(x > 1) * x * x * (x > 0) - (x < 0)", 2, [4, 4, 2, 0]),
        ("7", 1, [7, 0, 0, 0]),
        ("tanh(x)", -30, [-1, 4 * math.exp(-60), 8 * math.exp(-60), 16 * math.exp(-60)]),
        ("tanh(x)", 1000, [1, 0, 0, 0]),
        ("tanh(x)", 0, [0, 1, 0, -2]),
        ("atan2(x, 1)", 1, [math.pi / 4, 0.5, -0.5, 0.5]),
        ("atan2(1, x)", 0, [math.pi / 2, -1, 0, 2]),
        ("atan2(-1e-200 * x, -1e-200)", 1, [-0.75 * math.pi, 0.5, -0.5, 0.5]),
    ],
)
def test_edges_have_their_closed_forms(run, expression, x, expected):
    assert run(derivatives, expression, x, [0, 1, 2, 3]) == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("angle", [-3.1, -math.pi / 2, -0.3, 0.0, math.pi / 2, 2.0, math.pi])
def test_atan2_undoes_sine_and_cosine_in_every_quadrant(angle):
    found = derivatives("atan2(exp(x) * sin(x), exp(x) * cos(x))", angle, range(6))
    assert found == pytest.approx([angle, 1, 0, 0, 0, 0], abs=1e-13)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(-100, 100), min_size=2, max_size=5))
def test_rosenbrocks_derivatives_match_scipy(x):
    def rosenbrock(v):
        return sum(100 * (v[i + 1] - v[i] ** 2) ** 2 + (1 - v[i]) ** 2 for i in range(len(v) - 1))

    np.testing.assert_allclose(autodiff.gradient(rosenbrock, x), rosen_der(np.array(x)), rtol=1e-10, atol=1e-8)
    np.testing.assert_allclose(autodiff.hessian(rosenbrock, x), rosen_hess(np.array(x)), rtol=1e-10, atol=1e-8)


def test_mixed_partials_of_a_power_and_a_quotient(run):
    def partials():
        from midge.numerics.autodiff import partial

        orders = [(), (1,), (0, 1), (1, 0, 0), (0, 1, 1, 0)]
        return [partial(lambda v: (v[0] ** v[1], v[0] / v[1], v[1] - v[0]), (2, 3), order) for order in orders]

    ln = math.log(2)
    expected = [
        [8, 2 / 3, 1], [8 * ln, -2 / 9, 1], [4 + 12 * ln, -1 / 9, 0], [10 + 12 * ln, 0, 0],
        [4 + 20 * ln + 12 * ln * ln, 0, 0],
    ]  # fmt: skip
    np.testing.assert_allclose(run(partials), expected, rtol=1e-13)


def test_nested_derivatives_keep_their_variables_apart(run):
    def nested():
        from midge.numerics.autodiff import Dual, derivative, exp, gradient, hessian, jacobian, sin

        by_hand = derivative(lambda y: Dual(2.0, 1.0) * y * y, 3.0)
        return [
            [derivative(lambda x: x * derivative(lambda y: x + y, 1), 1)],
            [derivative(lambda x: derivative(lambda y: x * y, 0), 0)],
            [derivative(lambda x: derivative(lambda y: x, 1), 1)],
            [derivative(lambda x: derivative(sin, x, order=2), 0, order=k) for k in range(4)],
            [derivative(lambda x: derivative(lambda y: y * derivative(lambda z: x * y * z * z, y), x), 2)],
            [derivative(lambda x: derivative(lambda y: exp(x * y), 0, order=3), 2, order=k) for k in range(4)],
            [derivative(lambda x: derivative(lambda y: x / y + y**x, 1), 2, order=k) for k in range(3)],
            jacobian(lambda v: gradient(lambda w: w[0] ** 2 * w[1], v), [2, 3])[0],
            derivative(lambda a: hessian(lambda v: a * v[0] ** 2 * v[1], [2, 3])[0], 5),
            [by_hand.value, by_hand.derivative],
        ]

    expected = [[1], [1], [0], [0, -1, 0, 1], [72], [8, 12, 12, 6], [0, 0, 0], [6, 4], [6, 4], [12, 6]]
    assert run(nested) == [pytest.approx(row, abs=1e-13) for row in expected]


def test_numpy_values_and_functions_keep_their_derivatives():
    times, start = np.arange(1, 4), np.array([2, 0], np.float32)
    found = autodiff.jacobian(lambda p: p[0] * np.exp(p[1] * times), start)
    assert found == [[1, 2], [1, 4], [1, 6]]
    assert autodiff.derivative(lambda x: np.where(True, x * np.float32(3), 0), np.int64(2), np.int64(1)) == 3
    assert autodiff.derivative(lambda x: x * autodiff.sqrt(np.int64(4)), 1) == 2


def test_numbers_made_by_hand_carry_their_parts():
    product = HyperDual(2, 1, 0) * HyperDual(3, 0, 1) ** 2
    assert (product.value, product.first, product.second, product.mixed) == (18, 9, 12, 6)
    assert (1 / (1 - Jet([0, 1, 0, 0]))).coefficients == [1, 1, 1, 1]
    assert (Jet([1, 1, 0]) * Jet([1, 1])).coefficients == [1, 2]
    assert repr(Dual(1.5, 2.0) * 2) == "Dual(3.0, 4.0)"
    with pytest.raises(TypeError):
        Dual(1, 1) * HyperDual(1, 1)


@pytest.mark.parametrize(
    ("method", "errors"),
    [
        ("central", [1e-10, 1e-6, 1e-5, 1e-4]),
        ("forward", [1e-7, 1e-4, 1e-3, 1e-2]),
        ("backward", [1e-7, 1e-4, 1e-3, 1e-2]),
    ],
)
def test_finite_differences_reach_the_accuracy_of_their_order(run, method, errors):
    found = run(derivatives, "exp(float(x))", 0.7, [1, 2, 3, 4], method)
    assert np.all(abs(np.array(found) / math.exp(0.7) - 1) < errors)


def test_finite_differences_follow_the_size_of_each_variable_or_the_given_steps():
    def f(v):
        return math.log(v[0]) * math.sin(v[1])

    expected = [[-1e-18 * math.sin(1), 1e-9 * math.cos(1)], [1e-9 * math.cos(1), -math.log(1e9) * math.sin(1)]]
    np.testing.assert_allclose(autodiff.hessian(f, [1e9, 1], "central"), expected, rtol=1e-5)
    found = autodiff.gradient(f, [1e-9, 1], "central", step=[1e-14, 1e-5])
    assert found == pytest.approx([1e9 * math.sin(1), math.log(1e-9) * math.cos(1)], rel=1e-8)
    assert [autodiff.derivative(abs, 0, 1, side) for side in ("backward", "central", "forward")] == [-1, 0, 1]


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_function_that_needs_floats_is_told_what_to_write(run, order):
    def with_math(order):
        import math

        from midge.numerics.autodiff import derivative

        return derivative(math.sin, 1.0, order=order)

    with pytest.raises(TypeError, match=r"write autodiff\.sin\(x\) for math\.sin\(x\).*method='central'"):
        run(with_math, order)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(
    ("expression", "x"),
    [("sqrt(x)", 0), ("x ** 0.5", 0), ("asin(x)", 1), ("atan2(x, x)", 0), ("(-2.0) ** x", 2), ("x ** 0.5", -1),
     ("x", math.nan), ("x * 1e308", 10), ("1 / x", 1e-200)],
)  # fmt: skip
def test_a_derivative_that_does_not_exist_is_refused(run, expression, x, order):
    with pytest.raises(NonFiniteError):
        run(derivatives, expression, x, [order])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("derivative(sin, 1, order=21)", OrderError, "from 0 to 20, not 21"),
        ("derivative(sin, 1, order=-1)", OrderError, "not -1"),
        ("derivative(sin, 1, order=1.5)", OrderError, "whole number"),
        ("derivative(sin, 1, 5, 'central')", OrderError, "from 1 to 4"),
        ("derivative(sin, 1, method='center')", NumericsError, "'central'"),
        ("derivative(sin, 1, step=0.1)", NumericsError, "only finite differences"),
        ("derivative(sin, 1, 1, 'central', 1e-20)", StepTooSmallError, "lost in the rounding"),
        ("derivative(sin, 1, 1, 'central', 0)", StepTooSmallError, "positive"),
        ("derivative(sin, [1, 2])", ShapeError, "not a list"),
        ("derivative(sin, '1')", ShapeError, "not a str"),
        ("derivative(lambda x: None, 1)", ShapeError, "not a NoneType"),
        ("derivative(lambda x: [[x]], 1)", ShapeError, "not a list"),
        ("derivative(lambda x: [x] * (1 + (x > 1)), 1, 1, 'forward')", ShapeError, "1 values, and then 2"),
        ("gradient(sum, [1, 2], 'central', [0.1])", ShapeError, "1 steps for 2"),
        ("gradient(sin, 1)", ShapeError, "use derivative"),
        ("hessian(list, [1, 2])", ShapeError, "one number"),
        ("partial(sum, [1, 2], [2])", ShapeError, "no variable 2"),
        ("Jet([])", OrderError, "at least one"),
        ("Jet([1, 1]).derivative(2)", OrderError, "0 to 1"),
    ],
)
def test_bad_input_is_named(run, call, error, message):
    def evaluate(call):
        from midge.numerics import autodiff

        return eval(call, {name: getattr(autodiff, name) for name in autodiff.__all__})

    with pytest.raises(error, match=message):
        run(evaluate, call)


def test_first_derivatives_load_no_other_kind_of_number():
    script = (
        "import sys; from midge.numerics import autodiff; autodiff.derivative(autodiff.sin, 1)\n"
        "print(*sorted(name.rpartition('.')[2] for name in sys.modules if 'autodiff.' in name))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["_derivatives", "_dual"]


def test_a_nested_derivative_fits_the_picos_stack(run_on_pico):
    found = run_on_pico(derivatives, "derivative(lambda y: asin(x * y), 0.5)", 1, [1])
    assert found == pytest.approx([0.75**-1.5], rel=1e-6)


def test_32_bit_derivatives_on_the_pico(run_on_pico):
    expression = "asin(x) * tanh(x) + 2.0 ** sin(x) / sqrt(x) - x ** 3"
    expected = cauchy_derivatives(expression, 0.5, 0.4, 12)[0]
    assert run_on_pico(derivatives, expression, 0.5, [0, 1, 2, 3, 12]) == pytest.approx(
        expected[[0, 1, 2, 3, 12]], 2e-5
    )
    assert run_on_pico(derivatives, expression, 0.5, [1, 2], "central") == pytest.approx(expected[1:3], 1e-2)
