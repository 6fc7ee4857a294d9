"""Bisection and Newton's method against closed forms, SciPy and the shared cases."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff, errors, roots


def solve_case(inputs, library):
    import math

    from midge.numerics import autodiff, roots

    m = autodiff if library == "autodiff" else math

    def colebrook(f):
        inside = inputs["rel_roughness"] / 3.7 + 2.51 / (inputs["reynolds"] * m.sqrt(f))
        return 1 / m.sqrt(f) + 2 * m.log(inside) / math.log(10)

    def two_link(q):
        reaches = ((m.cos, "px"), (m.sin, "py"))
        return [inputs["l1"] * part(q[0]) + inputs["l2"] * part(q[0] + q[1]) - inputs[tip] for part, tip in reaches]

    f = {
        "root_colebrook": colebrook,
        "root_kepler": lambda x: x - inputs["e"] * m.sin(x) - inputs["m"],
        "root_sigmoid": lambda x: x / m.sqrt(1 + x * x),
        "root_wien": lambda x: -5 + x + 5 * m.exp(-x),
        "sys_circle_hyperbola": lambda x: [x[0] ** 2 + x[1] ** 2 - 4, x[0] * x[1] - 1],
        "sys_equilibrium": lambda x: [x[0] + x[1] + x[2] - 1, x[1] - 1.25 * x[0] ** 2, x[2] - 5 * x[0] * x[1]],
        "sys_two_link": two_link,
    }[inputs["problem"]]
    if inputs["solver"] == "bisection":
        return f(inputs["probe"]), [roots.bisect(f, *inputs["bracket"]).root]
    found = [roots.newton(f, inputs["start"]).root]
    if inputs["solver"] != "damped_newton":
        found.append(roots.newton(f, inputs["start"], backtrack=False).root)
    return f(inputs["probe"]), found


def evaluate(call):
    """The report of a call, as a dict, so that it can come back from MicroPython."""
    import math

    from midge.numerics import autodiff, roots

    report = eval("roots." + call, {"roots": roots, "math": math, "ad": autodiff})
    return {name: getattr(report, name) for name in ("root", "derivatives")}


@every_case("root_finding")
@pytest.mark.parametrize("library", ["autodiff", "math"])
def test_the_shared_cases(run, name, library):
    case = read_case(name)
    probe, found = run(solve_case, case["inputs"], library)
    assert probe == pytest.approx(case["expected"]["f_at_probe"], **case["tolerances"]["f64"])
    for root in found:
        assert root == pytest.approx(case["expected"]["root"], **case["tolerances"]["f64"])


DIFFERENCES = "finite differences"


@pytest.mark.parametrize(
    ("call", "root", "derivatives"),
    [
        ("newton(lambda x: x * x - 2, 1)", math.sqrt(2), "autodiff"),
        ("newton(lambda x: x[0] * x[0] - 2, (1,))", [math.sqrt(2)], "autodiff"),
        ("newton(lambda x: math.exp(x) - 2, 0)", math.log(2), DIFFERENCES),
        ("newton(lambda x: ad.real(x) ** 3 - 8, 1)", 2, DIFFERENCES),
        ("newton(lambda x: math.exp(x) - 2, 0, math.exp)", math.log(2), "given"),
        ("newton(lambda x: [x[0] + 2 * x[1] - 5, x[1] - 2], [0, 0], lambda x: [[1, 2], [0, 1]])", [1, 2], "given"),
        ("newton(lambda x: ad.log(x) + 5, 10)", math.exp(-5), "autodiff"),  # a whole step leaves the domain
        ("newton(lambda x: x**0.5 - 0.1, 10)", 0.01, "autodiff"),  # turns complex
        ("newton(lambda x: ad.exp(x) - 2, -30)", math.log(2), "autodiff"),  # overflows
        ("newton(lambda x: ad.sqrt(x) - 3, 0)", 9, DIFFERENCES),  # starts where the slope is infinite
        ("newton(lambda x: x * x - 1e-40, 1)", 1e-20, "autodiff"),
        ("newton(lambda x: 1e-200 * (x * x - 4), 1)", 2, "autodiff"),
        ("newton(lambda x: 1e200 * (x * x - 4), 1)", 2, "autodiff"),
        ("newton(lambda x: math.exp(1e12 * x) - 2, 0)", 1e-12 * math.log(2), DIFFERENCES),
        ("newton(lambda x: math.exp(x) - 2, 1e-20)", math.log(2), DIFFERENCES),
        ("newton(lambda x: math.atan(x - 1e9) - 1, 1e9)", 1e9 + math.tan(1), DIFFERENCES),
        ("bisect(lambda x: x * x - 2, 2, 0)", math.sqrt(2), "none"),
        ("bisect(lambda x: x, -1, 2)", 0, "none"),
        ("bisect(lambda x: x - 1, 1, 2)", 1, "none"),
        ("bisect(lambda x: x - 1e-300, -1e308, 1.7e308)", 1e-300, "none"),
        ("bisect(lambda x: 1e-200 * (x - 1), 0, 3)", 1, "none"),
        ("bisect(lambda x: 1 if x > 0.3 else -1, 0, 1, xtol=0)", 0.3, "none"),
    ],
)
def test_roots_are_found_to_rounding_at_any_scale(run, call, root, derivatives):
    report = run(evaluate, call)
    assert report["root"] == pytest.approx(root, rel=2e-15, abs=0)
    assert report["derivatives"] == derivatives


@pytest.mark.parametrize(
    ("f", "start", "root", "error"),
    [
        (lambda x: x**3, 1, 0, 1e-20),
        (lambda x: x * x - 0.2 * x + 0.01, 3, 0.1, 1e-8),
        (lambda x: x**3 - 3.3 * x**2 + 3.63 * x - 1.331, 3, 1.1, 1e-4),
        (lambda x: math.exp(x) - 1 - x, 1, 0, 1e-6),
        (lambda x: [x[0] + 10 * x[1], x[2] - x[3], (x[1] - 2 * x[2]) ** 2, (x[0] - x[3]) ** 2], [3, -1, 0, 1], 0, 1e-9),
    ],
)
def test_a_multiple_root_is_found_as_well_as_rounding_allows(f, start, root, error):
    assert np.abs(np.subtract(roots.newton(f, start).root, root)).max() < error


@pytest.mark.parametrize("seed", range(15))
def test_monotonic_functions_have_the_root_that_scipy_finds(seed):
    a, b, c = 10.0 ** np.random.default_rng(seed).uniform(-3, 3, 3)

    def f(x):
        return autodiff.atan(a * x - b) + c * x**3

    expected = pytest.approx(brentq(f, -1e7, 1e7, xtol=1e-300, maxiter=500), rel=1e-13, abs=0)
    assert roots.bisect(f, -1e7, 1e7).root == expected
    assert roots.newton(f, 0).root == expected


@pytest.mark.parametrize("seed", range(15))
def test_ill_conditioned_and_badly_scaled_systems_give_their_planted_root(seed):
    random = np.random.default_rng(seed)
    size, condition = random.integers(2, 7), 10.0 ** random.uniform(0, 7)
    left, _, right = np.linalg.svd(random.normal(size=(size, size)))
    matrix = left * np.geomspace(1, 1 / condition, size) @ right
    units, root = 10.0 ** random.uniform(-9, 9, size), random.normal(size=size)
    target = matrix @ (root + root**3)

    def f(x):
        x = np.array(x) / units
        return matrix @ (x + x**3) - target

    start = (root + 0.1) * units
    assert roots.newton(f, start).root / units == pytest.approx(root, abs=1e-14 * condition)
    assert start == pytest.approx((root + 0.1) * units, abs=0)


def test_the_report_counts_the_work_and_a_looser_tolerance_saves_some():
    calls = []

    def f(x):
        calls.append(x)
        return x * x - 2

    for solve, start in (roots.newton, [1]), (roots.bisect, [1, 2]):
        calls.clear()
        loose = solve(f, *start, xtol=1e-3)
        assert (loose.reason, loose.evaluations) == ("step", len(calls))
        assert loose.residual_norm == pytest.approx(abs(f(loose.root)))
        assert loose.solution == pytest.approx(math.sqrt(2), rel=1e-3)
        assert loose.iterations < solve(f, *start).iterations
    assert repr(loose).startswith("Report(solution=1.41")


def test_a_failure_carries_the_last_point():
    with pytest.raises(errors.NoConvergenceError) as caught:
        roots.newton(lambda x: x * x - 2, 1, max_iterations=2)
    error = caught.value
    assert (error.iterations, error.residual, error.report.root) == pytest.approx((2, 1 / 144, 17 / 12))
    assert (error.report.reason, error.report.converged) == ("iterations", False)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("bisect(lambda x: x * x + 1, -1, 1)", errors.InvalidBracketError, "same sign"),
        ("bisect(lambda x: x, -1, float('inf'))", errors.NonFiniteError, "ends"),
        ("bisect(lambda x: x if x else float('nan'), -1, 1)", errors.NonFiniteError, "no sign"),
        ("bisect(lambda x: x**0.5, -1, 1)", errors.NonFiniteError, "must be real"),
        ("bisect(lambda x: x, -1, 2, max_iterations=5)", errors.NoConvergenceError, "after 5"),
        ("bisect(lambda x: x, -1, 2, xtol=-1)", errors.NumericsError, "xtol"),
        ("newton(lambda x: x * x + 1, 0)", errors.SingularError, "no inverse"),
        ("newton(lambda x: [x[0] + x[1], x[0] + x[1] - 1], [0, 0])", errors.SingularError, "no inverse"),
        ("newton(lambda x: x * x + 1, 0.7)", errors.StepTooSmallError, "lowers the residual"),
        ("newton(lambda x: x * x + 1, 1.7e12)", errors.StepTooSmallError, "lowers the residual"),
        ("newton(lambda x: x - 1, 0, lambda x: -1)", errors.StepTooSmallError, "lowers the residual"),
        ("newton(lambda x: ad.sqrt(x - 1) + 1e-3, 2)", errors.StepTooSmallError, "lowers the residual"),
        ("newton(lambda x: x**3 - 2 * x + 2, 0, backtrack=False)", errors.NoConvergenceError, "after 500"),
        ("newton(lambda x: 1 / x, 1)", errors.NoConvergenceError, "after 500"),
        ("newton(lambda x: ad.exp(-x), 700)", errors.SingularError, "no inverse"),
        ("newton(ad.log, 10, backtrack=False)", errors.NonFiniteError, "backtrack"),
        ("newton(ad.log, -1)", errors.NonFiniteError, "at the start"),
        ("newton(lambda x: x, float('nan'))", errors.NonFiniteError, "start"),
        ("newton(lambda x: 1 + math.sqrt(-abs(x)), 0)", errors.NonFiniteError, "either side"),
        ("newton(lambda x: x, 1, lambda x: float('nan'))", errors.NonFiniteError, "Jacobian"),
        ("newton(lambda x: x, [1, 2], lambda x: [[1, 0]])", errors.ShapeError, "2 rows of 2"),
        ("newton(lambda x: [x, x], 1)", errors.ShapeError, "2 equations for 1"),
        ("newton(lambda x: [x] if x == 1 else [x, x], 1)", errors.ShapeError, "and then 2"),
        ("newton(lambda x: x, [])", errors.ShapeError, "empty"),
        ("newton(lambda x: x[0], [1, 2])", errors.UnderdeterminedError, "1 equations for 2"),
    ],
)
def test_each_fault_has_its_error(run, call, error, message):
    with pytest.raises(error, match=message):
        run(evaluate, call)


def test_with_32_bit_floats(run_on_pico):
    for call, root in (
        ("bisect(lambda x: x * x - 2, 0, 2)", math.sqrt(2)),
        ("newton(lambda x: ad.exp(x) - 2, -6)", math.log(2)),
        ("newton(lambda x: math.log(x) + 5, 10)", math.exp(-5)),
        ("newton(lambda x: [x[0] ** 2 + x[1] ** 2 - 2.5, x[0] * x[1] - 0.75], [2, 0.1])", [1.5, 0.5]),
    ):
        assert run_on_pico(evaluate, call)["root"] == pytest.approx(root, rel=1e-6)
    with pytest.raises(errors.NumericsError):
        run_on_pico(evaluate, "newton(lambda x: ad.exp(-x * x), 9)")
