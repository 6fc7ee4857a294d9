"""Least squares against NIST's certified values, NumPy, SciPy and the shared cases."""

import ast
import inspect
import math
import subprocess

import numpy as np
import pytest
from scipy.optimize import least_squares

from compiled import build_for_unix, micropython, needs_unix_port, write
from firmware.numerics import nist
from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff, errors, ode, optimize
from midge_tools.compiler.sources import FIRMWARE, Sources
from midge_tools.packaging.build import bytecode_build
from midge_tools.packaging.program import check
from midge_tools.packaging.tree import write_tree
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.unix_port import find_micropython
from shared_data import needs_data

SOLVERS = ["levenberg_marquardt", "gauss_newton"]
DIFFERENCES = "finite differences"


@pytest.mark.parametrize("name", nist.names() or [pytest.param(None, marks=needs_data)])
@pytest.mark.long
def test_both_of_nists_starts_reach_the_certified_parameters(run, name):
    starts, certified, rows = nist.read_problem(name)
    for start in starts:
        solution, derivatives = run(nist.fit, name, rows, start)
        assert solution == pytest.approx(certified, rel=1e-5, abs=0)
        assert derivatives == "autodiff"


@needs_data
@pytest.mark.parametrize("name", ["BoxBOD", "Eckerle4", "Lanczos3", "MGH10", "MGH17", "Rat43", "Roszman1"])
def test_models_written_with_math_reach_them_by_finite_differences(run, name):
    starts, certified, rows = nist.read_problem(name)
    solution, derivatives = run(nist.fit, name, rows, starts[0], "math")
    assert solution == pytest.approx(certified, rel=1e-5, abs=0)
    assert derivatives == DIFFERENCES


def solve_case(inputs, solver):
    import math

    from midge.numerics import optimize
    from midge.numerics.autodiff import cos, exp, sin, sqrt

    # Two files leave out their samples. Their residuals are zero, so any exact samples have the same solution.
    def circle_fit(p):
        points = [(2 + 3 * math.cos(math.pi * i / 20), -1 + 3 * math.sin(math.pi * i / 20)) for i in range(40)]
        return [sqrt((x - p[0]) ** 2 + (y - p[1]) ** 2) - p[2] for x, y in points]

    def peaks(p, t):
        return sum(p[k] * exp(-(((t - p[k + 1]) / p[k + 2]) ** 2)) for k in (0, 3))

    def trigonometric(x):
        return [6 - sum(cos(one) for one in x) + (i + 1) * (1 - cos(x[i])) - sin(x[i]) for i in range(6)]

    residuals = {
        "circle_fit": circle_fit,
        "gaussian_peaks": lambda p: [peaks(p, i / 4.9) - peaks((2, 3, 0.8, 1.5, 7, 1.2), i / 4.9) for i in range(50)],
        "rosenbrock": lambda x: [10 * (x[1] - x[0] ** 2), 1 - x[0]],
        "trigonometric6": trigonometric,
    }[inputs["problem"]]
    report = getattr(optimize, solver)(residuals, inputs["x0"])
    return {"solution": report.solution, "residual_norm": report.residual_norm}


@every_case("optimization")
@pytest.mark.parametrize("solver", SOLVERS)
def test_the_shared_cases(run, name, solver):
    case = read_case(name)
    found = run(solve_case, case["inputs"], solver)
    for key, expected in case["expected"].items():
        assert found[key] == pytest.approx(expected, **case["tolerances"]["f64"])


def evaluate(solver, arguments):
    import math

    from midge.numerics import autodiff, optimize

    report = eval("solve(" + arguments + ")", {"solve": getattr(optimize, solver), "math": math, "ad": autodiff})
    return {name: getattr(report, name) for name in ("solution", "residual_norm", "reason", "derivatives", "rank")}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("arguments", "solution", "derivatives"),
    [
        ("lambda p: [p - 1, p - 2], 0", 1.5, "autodiff"),
        ("lambda p: (p[0] - y for y in (1, 2)), (0,)", [1.5], "autodiff"),
        ("lambda p: [p[0] - 1, p[0] - 2, p[1] - 3], [1e-30, 1]", [1.5, 3], "autodiff"),
        ("lambda p: [p[0] - 1, p[0] - 2, p[1] - 3], [1e-30, 1e30]", [1.5, 3], "autodiff"),
        ("lambda p: [p - 1, p - 2], 0, lambda p: [1, 1]", 1.5, "given"),
        ("lambda p: [math.exp(p) - 1, math.exp(p) - 3], 0", math.log(2), DIFFERENCES),
        ("lambda p: [math.exp(p[0]) - 2, p[1] - 3], [0, 0]", [math.log(2), 3], DIFFERENCES),
        ("lambda p: [ad.exp(p) - 1, ad.exp(p) - 3], -20", math.log(2), "autodiff"),  # trial steps overflow
        ("lambda p: [ad.exp(p) - 1, ad.exp(p) - 3], 200", math.log(2), "autodiff"),
        ("lambda p: [ad.log(p) + 4, ad.log(p) + 6], 10", math.exp(-5), "autodiff"),  # they leave the domain
        ("lambda p: [(p - 1) ** 0.5 - 0.1, (p - 1) ** 0.5 - 0.3], 10", 1.04, "autodiff"),  # they turn complex
        ("lambda p: [math.exp((p - 1) ** 0.5) - 1.1], 10", 1 + math.log(1.1) ** 2, DIFFERENCES),
        ("lambda p: [1e200 * (p * p - 3), 1e200 * (p * p - 5)], 1", 2, "autodiff"),
        ("lambda p: [1e-200 * (p * p - 3), 1e-200 * (p * p - 5)], 1", 2, "autodiff"),
    ],
)
def test_any_form_scale_or_domain_is_solved(run, solver, arguments, solution, derivatives):
    report = run(evaluate, solver, arguments)
    assert report["solution"] == pytest.approx(solution, rel=1e-7, abs=0)
    assert report["derivatives"] == derivatives


@pytest.mark.parametrize("seed", range(20))
def test_linear_fits_of_any_rank_condition_and_scale_match_numpy(seed):
    random = np.random.default_rng(seed)
    columns = random.integers(2, 7)
    rank = columns if seed % 2 else random.integers(1, columns)
    left, _, right = np.linalg.svd(random.normal(size=(columns + 5, columns)), full_matrices=False)
    matrix = left[:, :rank] * np.geomspace(1, 10.0 ** -random.uniform(0, 6), rank) @ right[:rank]
    units, target = 10.0 ** random.uniform(-12, 12, columns), random.normal(size=columns + 5)

    def residuals(p):
        return matrix @ (np.array(p) / units) - target

    expected = matrix @ np.linalg.lstsq(matrix, target, rcond=1e-10)[0] - target
    for solver in SOLVERS[: 1 + (rank == columns)]:
        report = getattr(optimize, solver)(residuals, random.normal(size=columns) * units)
        assert report.rank == rank
        assert residuals(report.solution) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_noisy_fits_match_scipy_with_a_model_written_for_numpy(seed):
    random = np.random.default_rng(seed)
    t, truth = np.linspace(0, 4, 30), random.uniform(0.5, 2, 4)

    def model(p):
        return p[0] * np.exp(-t * p[1]) * np.cos(t * p[2] * 2 + p[3])

    data, start = model(truth) + random.normal(0, 0.02, t.size), truth * random.uniform(0.8, 1.2, 4)
    expected = least_squares(lambda p: model(p) - data, start, "cs", ftol=1e-15, xtol=1e-15, gtol=1e-15)
    for solver in SOLVERS:
        report = getattr(optimize, solver)(lambda p: model(p) - data, start)
        assert report.solution == pytest.approx(expected.x, rel=1e-6)
        assert report.residual_norm == pytest.approx(np.linalg.norm(expected.fun))


@pytest.mark.parametrize("library", ["ad", "math"])
def test_redundant_and_unused_parameters_lower_the_rank_but_are_fitted(run, library):
    residuals = f"lambda p: [p[0] * p[1] * {library}.exp(-p[2] * t) - 6 * 0.5**t for t in range(6)]"
    report = run(evaluate, "levenberg_marquardt", residuals + ", [1, 2, 1, 7]")
    a, b, rate, unused = report["solution"]
    assert (a * b, rate, unused) == pytest.approx((6, math.log(2), 7))
    assert report["rank"] == 2
    assert report["derivatives"] == {"ad": "autodiff", "math": DIFFERENCES}[library]


def _gulf(x):
    heights = [(i / 100, 25 + (-50 * math.log(i / 100)) ** (2 / 3)) for i in range(1, 21)]
    return [autodiff.exp(-(abs(y - x[1]) ** x[2]) / x[0]) - t for t, y in heights]


def _jennrich_sampson(x):
    return [2 + 2 * i - autodiff.exp(i * x[0]) - autodiff.exp(i * x[1]) for i in range(1, 11)]


def _brown_dennis(x):
    times = [i / 5 for i in range(1, 21)]
    return [(x[0] + t * x[1] - math.exp(t)) ** 2 + (x[2] + x[3] * math.sin(t) - math.cos(t)) ** 2 for t in times]


@pytest.mark.parametrize(
    ("residuals", "start", "least"),
    [
        (_gulf, [5, 2.5, 0.15], 0),
        (_jennrich_sampson, [0.3, 0.4], 124.362),
        (_jennrich_sampson, [3, 4], 124.362),
        (_brown_dennis, [25, 5, -5, -1], 85822.2),
        (lambda x: [x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2], [1, 1], 0),
        (lambda x: [1e4 * x[0] * x[1] - 1, autodiff.exp(-x[0]) + autodiff.exp(-x[1]) - 1.0001], [0, 1], 0),
        (lambda x: [x[0] + 10 * x[1], x[2] - x[3], (x[1] - 2 * x[2]) ** 2, (x[0] - x[3]) ** 2], [3, -1, 0, 1], 0),
    ],
)
def test_hard_problems_of_more_garbow_and_hillstrom_reach_their_least_sums(residuals, start, least):
    assert optimize.levenberg_marquardt(residuals, start).residual_norm ** 2 == pytest.approx(least, 1e-5, 1e-18)


def test_a_differential_equation_can_be_fitted():
    def residuals(p):
        states = ode.rk45_grid(lambda t, y: -p[1] * y, 0, p[0], [1, 2, 3])
        return [y - measured for y, measured in zip(states, [4, 2, 1], strict=True)]

    report = optimize.levenberg_marquardt(residuals, [1, 1])
    assert (report.solution, report.derivatives) == (pytest.approx([8, math.log(2)]), "autodiff")


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_report_says_which_test_stopped_it(solver):
    def fit(**options):
        return getattr(optimize, solver)(lambda p: [p**2 - 3, p**3 - 9], 1, **options)

    for option, reason in ("xtol", "step"), ("ftol", "cost"):
        assert fit(**{option: 1e-2}).reason == reason
        assert fit(**{option: 1e-2}).iterations < fit().iterations
    assert fit(xtol=0, ftol=0).solution == pytest.approx(fit().solution)
    exact = evaluate(solver, "lambda p: [p - 1, 2 * p - 2], 1")
    assert (exact["reason"], exact["solution"]) == ("residual", 1)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ("lambda p: [p[0] + p[1]], [1, 2]", errors.UnderdeterminedError, "1 residuals for 2"),
        ("lambda p: [], [1]", errors.UnderdeterminedError, "0 residuals"),
        ("lambda p: [p * p - 2], 9, max_iterations=2", errors.NoConvergenceError, "after 2"),
        ("lambda p: [p**0.5], -1", errors.NonFiniteError, "at the start"),
        ("lambda p: [math.exp(p)], 1000", errors.NonFiniteError, "at the start"),
        ("lambda p: [1.5e308 * p] * 2, 1e-9", errors.NonFiniteError, "too large"),
        ("lambda p: [p], float('inf')", errors.NonFiniteError, "start"),
        ("lambda p: [p] * (1 if p == 1 else 2), 1", errors.ShapeError, "and then 2"),
        ("lambda p: [(p - 1) ** 1.5 + p], 3", errors.StepTooSmallError, "lowers the residual"),
        ("lambda p: [p], 1, ftol=float('nan')", errors.NumericsError, "ftol"),
    ],
)
def test_each_fault_has_its_error(run, solver, arguments, error, message):
    with pytest.raises(error, match=message):
        run(evaluate, solver, arguments)


def test_gauss_newton_refuses_a_singular_jacobian_and_may_take_whole_steps(run):
    with pytest.raises(errors.SingularError):
        run(evaluate, "gauss_newton", "lambda p: [p[0] + p[1], p[0] + p[1] - 1], [3, 0]")
    with pytest.raises(errors.NonFiniteError, match="backtrack"):
        run(evaluate, "gauss_newton", "lambda p: [ad.log(p)], 10, backtrack=False")


@needs_unix_port
def test_set_up_code_keeps_the_interpreters_precision_in_a_build_whose_ticks_share_its_routines(tmp_path):
    source = """
        from midge.numerics.linalg import QR, Matrix
        from midge.numerics.ode import RK4
        from midge.subset import Floats, tick

        def decay(t: float, y: Floats, rate: Floats) -> None:
            rate[0] = -y[0]

        @tick
        def step(solver: RK4, y: Floats, qr: QR, a: Matrix) -> int:
            return solver.step(decay, 0.0, y, 0.1) + qr.factor(a)
    """
    script = """
        import program
        from midge.numerics import ode, optimize
        fit = optimize.levenberg_marquardt(lambda k: [ode.rk4(lambda t, y: -k * y, 0, 1, 1, 200) - 0.5], 1)
        print(fit.solution)
    """
    root = build_for_unix(write(tmp_path, program=source), tmp_path / "build", library=True)
    assert float(micropython(root, script)) == pytest.approx(math.log(2), rel=1e-11)


def calibrate(count, truth, free_bytes):
    """Fits an accelerometer's offsets, gains and skews, with all but that much of the heap taken."""
    import gc
    import math

    from midge.subset import floats

    gc.collect()
    ballast = bytearray(gc.mem_free() - free_bytes)
    from midge.numerics import optimize

    samples = floats(3 * count)
    for i in range(count):  # a spiral over the sphere, through the inverse of the correction
        up = (2 * i + 1) / count - 1
        across = math.sqrt(1 - up * up)
        z = up / truth[5]
        y = (across * math.sin(2.4 * i) - truth[8] * z) / truth[4]
        x = (across * math.cos(2.4 * i) - truth[6] * y - truth[7] * z) / truth[3]
        samples[3 * i : 3 * i + 3] = floats([x + truth[0], y + truth[1], z + truth[2]])

    def residual(p, i):
        x, y, z = samples[i] - p[0], samples[i + 1] - p[1], samples[i + 2] - p[2]
        return (p[3] * x + p[6] * y + p[7] * z) ** 2 + (p[4] * y + p[8] * z) ** 2 + (p[5] * z) ** 2 - 1

    report = optimize.levenberg_marquardt(
        lambda p: [residual(p, i) for i in range(0, len(samples), 3)], [0, 0, 0, 1, 1, 1, 0, 0, 0]
    )
    return report.solution, report.derivatives, report.iterations, len(ballast)


def test_nine_parameters_are_calibrated_from_200_samples_on_a_small_heap(tmp_path):
    # The emulated Pico takes minutes over this. The Unix port's objects are twice the size of a board's.
    truth = [0.03, -0.02, 0.01, 1.02, 0.97, 1.01, 0.01, -0.02, 0.015]
    script = inspect.getsource(calibrate) + f"print(calibrate(200, {truth}, 220_000), __import__('gc').threshold())"
    write_tree(bytecode_build(check(Sources([FIRMWARE / "subset.py"])), CHIPS["x64"], library=True).files, tmp_path)
    command = [find_micropython(), "-X", "heapsize=400k", "-c", script]
    printed = subprocess.check_output(command, env={"MICROPYPATH": str(tmp_path)}, text=True, timeout=120)
    result, threshold = printed.rsplit(maxsplit=1)
    assert ast.literal_eval(result)[:2] == (pytest.approx(truth), "autodiff")
    assert threshold == "-1"  # the collector's setting is back as it was


@needs_data
def test_with_32_bit_floats(run_on_pico):
    for name, library in ("BoxBOD", "autodiff"), ("Rat42", "math"):
        starts, certified, rows = nist.read_problem(name)
        assert run_on_pico(nist.fit, name, rows, starts[0], library)[0] == pytest.approx(certified, rel=1e-3)
    redundant = run_on_pico(evaluate, "levenberg_marquardt", "lambda p: [p[0] * p[1] - y for y in (5, 7)], [1, 2]")
    assert (math.prod(redundant["solution"]), redundant["rank"]) == (pytest.approx(6, rel=1e-3), 1)
    overflowing = run_on_pico(evaluate, "gauss_newton", "lambda p: [ad.exp(p) - 1, ad.exp(p) - 3], -6")
    assert overflowing["solution"] == pytest.approx(math.log(2), rel=1e-3)
