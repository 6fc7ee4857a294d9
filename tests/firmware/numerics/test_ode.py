"""RK4 and Dormand-Prince against closed forms, SciPy and the shared cases."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from compiled import needs_unix_port, open_runtime, write
from firmware.numerics.cases import every_case, read_case
from midge.numerics import autodiff, errors, ode
from midge.subset import floats


def integrate_case(inputs):
    from midge.numerics import ode

    def two_body(t, y):
        cube = (y[0] ** 2 + y[1] ** 2) ** 1.5
        return [y[2], y[3], -y[0] / cube, -y[1] / cube]

    def tumbling_free_body(t, state):
        # The file leaves these out; they are from multicalc 0.10.0's test. The thrust is along the body's z.
        mass, thrust, inertia, torque = 0.8, 8.0, (0.005, 0.007, 0.009), (0.02, -0.01, 0.005)
        w, x, y, z = state[3:7]
        p, q, r = state[10:]
        turn = [-x * p - y * q - z * r, w * p + y * r - z * q, w * q + z * p - x * r, w * r + x * q - y * p]
        up = [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)]
        acceleration = [thrust / mass * up[i] - (0, 0, 9.81)[i] for i in range(3)]
        coupling = [(inertia[i - 2] - inertia[i - 1]) * (q * r, r * p, p * q)[i] for i in range(3)]
        spin_up = [(torque[i] + coupling[i]) / inertia[i] for i in range(3)]
        return state[7:10] + [0.5 * part for part in turn] + acceleration + spin_up

    f = {
        "exp_decay": lambda t, y: [-y[0]],
        "harmonic": lambda t, y: [y[1], -y[0]],
        "two_body": two_body,
        "van_der_pol_mild": lambda t, y: [y[1], (1 - y[0] ** 2) * y[1] - y[0]],
        "tumbling_free_body": tumbling_free_body,
    }[inputs["problem"]]
    t0, y0, times = inputs["t0"], inputs["y0"], inputs["times"]
    grid = ode.rk45_grid(f, t0, y0, times, rtol=1e-10, atol=1e-12)
    return grid, ode.rk45(f, t0, y0, times[-1], rtol=1e-10, atol=1e-12), ode.rk4(f, t0, y0, times[-1], 2000)


@every_case("ode", "[!p]*")  # the prescribed attitudes test `spatial`
def test_the_shared_cases(run, name):
    case = read_case(name)
    states, tolerance = case["expected"]["states"], case["tolerances"]["f64"]
    grid, final, fixed_step = run(integrate_case, case["inputs"])
    for found, expected in (grid, states), (final, states[-1]), (fixed_step, states[-1]):
        np.testing.assert_allclose(found, expected, rtol=tolerance["rel"], atol=tolerance["abs"])


def test_a_scalar_gives_a_scalar_and_any_sequence_a_list(run):
    def forms():
        from midge.numerics import ode
        from midge.subset import floats

        starts = (1, [1], (1.0,), floats([1]))
        found = [ode.rk45(lambda t, y: -y, 0, 1, 1), ode.rk4(lambda t, y: -y, 0, 1, 1, 100)]
        found += [ode.rk45(lambda t, y: (-y[0],), 0, start, 1) for start in starts[1:]]
        return found, [type(one).__name__ for one in found], starts

    found, kinds, starts = run(forms)
    assert kinds == ["float", "float", "list", "list", "list"]
    assert np.hstack(found) == pytest.approx(math.exp(-1), rel=1e-7)
    assert starts == [1, [1], [1], [1]]


def test_numpy_arrays_go_in_and_plain_floats_come_out():
    final = ode.rk45(lambda t, y: np.array([[0, 1], [-1, 0]]) @ y, 0, np.array([1, 0]), np.float32(2))
    assert final == pytest.approx([math.cos(2), -math.sin(2)], rel=1e-7)
    assert {type(number) for number in final} == {float}


def test_f_may_reuse_its_result_and_spoil_its_argument():
    rate = [0.0]

    def f(t, y):
        rate[0], y[0] = -y[0], 99.0
        return rate

    assert ode.rk45(f, 0, [1], 1) + ode.rk4(f, 0, [1], 1, 100) == pytest.approx([math.exp(-1)] * 2)


@pytest.mark.parametrize("seed", range(20))
def test_linear_systems_follow_the_matrix_exponential_in_either_direction(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 6)
    scale = 10.0 ** random.uniform(-8, 8, size)
    matrix, start = random.normal(size=(size, size)), random.normal(size=size)
    t0, span = random.uniform(-5, 5), random.uniform(-3, 3)
    times = t0 + np.linspace(0, span, 17)
    found = ode.rk45_grid(lambda t, y: scale * (matrix @ (y / scale)), t0, start * scale, times, 1e-9, 1e-10 * scale)
    expected = np.array([expm(matrix * (t - t0)) @ start for t in times])
    np.testing.assert_allclose(found / scale, expected, rtol=0, atol=3e-8 * abs(expected).max())


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-9])
def test_accuracy_and_work_are_like_scipys(rtol):
    calls = []

    def f(t, y):
        calls.append(t)
        return [y[1], 3 * (1 - y[0] ** 2) * y[1] - y[0] + math.sin(t)]

    found = ode.rk45(f, 0, [2, 0], 12, rtol=rtol, atol=rtol)
    work = len(calls)
    theirs = solve_ivp(f, (0, 12), [2, 0], rtol=rtol, atol=rtol)
    truth = solve_ivp(f, (0, 12), [2, 0], "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
    assert abs(found - truth).max() < 10 * abs(theirs.y[:, -1] - truth).max()  # errors cancel by luck
    assert work < 1.25 * theirs.nfev


def test_the_interpolant_is_exact_for_a_quartic():
    times, ends = np.linspace(0, 3, 50), []
    found = ode.rk45_grid(lambda t, y: 4 * t**3, 0, 1, times, callback=lambda t, y: ends.append(t))
    assert found == pytest.approx(1 + times**4, rel=1e-13)
    assert len(ends) < 10


def test_the_callback_sees_each_step_and_f_is_never_called_past_the_end(run):
    def watched():
        from midge.numerics import ode

        steps, calls = [], []

        def f(t, y):
            calls.append(t)
            return -y

        ode.rk45(f, 2.0, 1.0, 0.1, rtol=1e-4, max_step=0.125, callback=lambda t, y: steps.append((t, y)))
        return steps, min(calls), max(calls)

    steps, earliest, latest = run(watched)
    times, states = np.transpose(steps)
    lengths = -np.diff([2.0, *times])
    assert (earliest, latest, times[-1]) == (0.1, 2.0, 0.1)
    assert lengths.min() > 0 and lengths.max() == pytest.approx(0.125)
    assert states == pytest.approx(np.exp(2 - times), rel=1e-5)


def test_an_empty_span_or_grid_takes_no_step():
    assert ode.rk45(lambda t, y: y, 1, [3], 1, max_steps=0) == [3]
    assert ode.rk45_grid(lambda t, y: y, 1, [3], []) == []


def test_awkward_problems_are_solved(run):
    def awkward():
        import math

        from midge.numerics.ode import rk45

        return [
            rk45(lambda t, y: -math.sqrt(y), 0, 1, 1.99, rtol=1e-2),  # a long step leaves the domain
            rk45(lambda t, y: -(y**0.5), 0, 1, 1.99, rtol=1e-2),
            rk45(lambda t, y: 1.0 if t > 1 else 0.0, 0, 0, 3),
            rk45(lambda t, y: [math.cos(t), 0], 0, [0, 0], 1, atol=0)[0],
            rk45(lambda t, y: -y, 0, 1, 1, rtol=1e-30, atol=0),
            rk45(lambda t, y: -y, 1e9, 1, 1e9 + 1),
            rk45(lambda t, y: -1e15 * y, 0, 1, 1e-15),
        ]

    found = run(awkward)
    assert found[:2] == pytest.approx([0.005**2] * 2, abs=1e-4)
    assert found[2:] == pytest.approx([2, math.sin(1), *[math.exp(-1)] * 3], rel=1e-7)


def test_rk4_is_of_fourth_order():
    def error(steps):
        return ode.rk4(lambda t, y: y * math.cos(t), 0, 1, 2, steps) - math.exp(math.sin(2))

    assert error(100) / error(200) == pytest.approx(16, rel=0.05)


def test_duals_carry_sensitivities_through_both_methods():
    for solve in ode.rk45, lambda *problem: ode.rk4(*problem, 100):
        slope = autodiff.derivative(lambda k, solve=solve: solve(lambda t, y: -k * y, 0, 3, 2), 0.5)
        assert slope == pytest.approx(-6 * math.exp(-1), rel=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("rk45(lambda t, y: y * y, 0, 1, 2)", errors.StepTooSmallError, r"t = (1\.0|0\.9999)"),
        ("rk45(lambda t, y: (1 - t) ** 0.5, 0, 1, 2)", errors.NonFiniteError, r"t = (1\.0|0\.9999)"),
        ("rk45(lambda t, y: -1e6 * y, 0, 1, 9, max_steps=50)", errors.NoConvergenceError, "after 50"),
        ("rk45(lambda t, y: float('nan'), 0, 1, 2)", errors.NonFiniteError, "t0, y0"),
        ("rk45(lambda t, y: y, 0, [float('inf')], 2)", errors.NonFiniteError, "y0"),
        ("rk45(lambda t, y: y, 0, 1, float('inf'))", errors.NonFiniteError, "times"),
        ("rk45(lambda t, y: [1, 2], 0, [1], 2)", errors.ShapeError, "2 rates for 1"),
        ("rk45(lambda t, y: [1, 2] if t else [1], 0, [1], 2)", errors.ShapeError, "2 rates for 1"),
        ("rk45(lambda t, y: y, 0, [], 2)", errors.ShapeError, "empty"),
        ("rk45(lambda t, y: y, 0, [1], 2, atol=[1, 1])", errors.ShapeError, "atol"),
        ("rk45(lambda t, y: y, 0, 1, 2, rtol=-1)", errors.NumericsError, "negative"),
        ("rk45(lambda t, y: y, 0, 1, 2, max_step=0)", errors.NumericsError, "max_step"),
        ("rk45_grid(lambda t, y: y, 0, 1, [2, 1])", errors.NumericsError, "in order"),
        ("rk4(lambda t, y: y**2, 0, 1, 20, 20)", errors.NonFiniteError, "not finite after"),
        ("rk4(lambda t, y: y, 0, 1, 2, 0)", errors.NumericsError, "steps"),
        ("RK4(0)", errors.ShapeError, "size"),
    ],
)
def test_each_fault_has_its_error(run, call, error, message):
    def evaluate(call):
        from midge.numerics import ode

        return eval("ode." + call, {"ode": ode})

    with pytest.raises(error, match=message):
        run(evaluate, call)


SPRING = """
    from midge.numerics.ode import RK4
    from midge.subset import Floats, tick

    def spring(t: float, y: Floats, rate: Floats) -> None:
        rate[0] = y[1]
        rate[1] = -4.0 * y[0]

    class Spring:
        stiffness: float

        def __init__(self) -> None:
            self.stiffness = 4.0

        def __call__(self, t: float, y: Floats, rate: Floats) -> None:
            rate[0] = y[1]
            rate[1] = -self.stiffness * y[0]

    class Plant:
        solver: RK4
        model: Spring

        def __init__(self) -> None:
            self.solver = RK4(2)
            self.model = Spring()

        @tick
        def by_function(self, y: Floats) -> int:
            return self.solver.step(spring, 0.0, y, 0.02)

        @tick
        def by_object(self, y: Floats) -> int:
            return self.solver.step(self.model, 0.0, y, 0.02)
"""


@pytest.mark.parametrize("target", ["cpython", "native", pytest.param("micropython", marks=needs_unix_port)])
def test_a_tick_steps_in_place_with_a_function_or_an_object(tmp_path, target):
    with open_runtime(target, write(tmp_path, spring=SPRING)) as runtime:
        plant = runtime.module("spring").Plant()
        for step in plant.by_function, plant.by_object:
            y = floats([1, 0])
            assert [runtime.call(step, y) for _ in range(25)] == [errors.OK] * 25
            assert list(y) == pytest.approx([math.cos(1), -2 * math.sin(1)], abs=1e-6)

        assert runtime.call(plant.by_object, floats(3)) == errors.SHAPE_MISMATCH
        plant.model.stiffness, y = math.inf, floats([1, 2])
        assert (runtime.call(plant.by_object, y), list(y)) == (errors.NON_FINITE, [1, 2])


def test_with_32_bit_floats(run_on_pico):
    def swing():
        from midge.numerics import ode

        def f(t, y):
            return y[1], -y[0]

        grid = ode.rk45_grid(f, 0, [1, 0], [1, 2])
        return grid, ode.rk45(f, 0, [1, 0], -2, rtol=1e-12, atol=1e-14), ode.rk4(f, 0, [1, 0], 2, 20)

    grid, backward, fixed_step = run_on_pico(swing)
    np.testing.assert_allclose(grid, [[math.cos(t), -math.sin(t)] for t in (1, 2)], atol=1e-3)
    assert backward == pytest.approx([math.cos(2), math.sin(2)], abs=2e-6)
    assert fixed_step == pytest.approx([math.cos(2), -math.sin(2)], abs=5e-6)
