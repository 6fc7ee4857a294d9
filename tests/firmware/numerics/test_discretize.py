"""Discretisation, against the reference cases, SciPy and closed forms."""

import math

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
import scipy.signal
from numpy.testing import assert_allclose

from firmware.numerics.cases import every_case, read_case
from midge.numerics import discretize, errors

DOUBLE_INTEGRATOR = [[0, 1], [0, 0]]


def call(name, *arguments):
    from midge.numerics import discretize, linalg

    return getattr(linalg if name == "expm" else discretize, name)(*arguments)


@every_case("discretization")
def test_reference_case(run, name):
    case = read_case(name)
    function, inputs, outputs = {
        "expm": ("expm", ["A"], ["expm"]),
        "zoh": ("zero_order_hold", ["A", "B", "dt"], ["F", "G"]),
        "van_loan": ("van_loan", ["A", "Qc", "dt"], ["F", "Qd"]),
        "qdwn": ("discrete_white_noise", ["dim", "dt", "variance"], ["Q"]),
    }[case["inputs"]["kind"]]
    result = run(call, function, *(case["inputs"][key] for key in inputs))
    found, tolerance = dict(zip(outputs, result if outputs[1:] else [result], strict=True)), case["tolerances"]["f64"]
    for key, expected in case["expected"].items():
        assert_allclose(found[key], expected, rtol=tolerance["rel"], atol=tolerance["abs"], err_msg=key)


@pytest.mark.parametrize("dt", [1e-4, 0.1, 3.0])
@pytest.mark.parametrize("size", [1, 2, 5])
def test_hold_is_scipys_and_noise_is_its_integral(size, dt):
    random = np.random.default_rng(size)
    a, b = random.normal(size=(size, size)) * (np.arange(size) != 1), random.normal(size=(size, 2))
    f, g, *_ = scipy.signal.cont2discrete((a, b, np.eye(size), np.zeros((size, 2))), dt)
    noise = scipy.integrate.quad_vec(lambda t: (x := scipy.linalg.expm(a * t) @ b) @ x.T, 0, dt, epsrel=1e-13)[0]
    found = [*discretize.zero_order_hold(a, b, dt), *discretize.van_loan(a, b @ b.T, dt)]
    for matrix, expected in zip(found, [f, g, f, noise], strict=True):
        assert_allclose(matrix, expected, rtol=0, atol=1e-11 * np.abs(expected).max())
    assert found[3] == np.transpose(found[3]).tolist()


@pytest.mark.parametrize("density", [1e-20, 1.0, 1e20])
@pytest.mark.parametrize("dt", [0.0, 1e-6, 0.5, 1000.0])
def test_a_double_integrator_has_the_textbook_matrices_in_any_units(run, dt, density):
    f, g = run(call, "zero_order_hold", DOUBLE_INTEGRATOR, [0, density], dt)
    _, noise = run(call, "van_loan", DOUBLE_INTEGRATOR, [[0, 0], [0, density]], dt)
    assert_allclose(f, [[1, dt], [0, 1]], rtol=1e-14)
    assert_allclose(g, [density * dt**2 / 2, density * dt], rtol=1e-14)
    assert_allclose(noise, density * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]), rtol=1e-14)


def test_noise_is_right_for_a_mode_far_faster_than_the_step(run):
    a = np.array([[-1e5, 0], [1, -0.5]])
    settled, f = scipy.linalg.solve_continuous_lyapunov(a, -np.eye(2)), scipy.linalg.expm(a)
    assert_allclose(
        run(call, "van_loan", a.tolist(), [[1, 0], [0, 1]], 1), [f, settled - f @ settled @ f.T], rtol=1e-10
    )


def test_white_noise_on_several_axes_is_laid_out_in_either_order(run):
    block = np.array([[4, 4], [4, 4]]) * 3  # [[dt⁴/4, dt³/2], [dt³/2, dt²]] for dt = 2
    assert run(call, "discrete_white_noise", 2, 2, 3) == block.tolist()
    block = np.array([[64, 32], [32, 16]]) * 3  # and for dt = 4
    assert run(call, "discrete_white_noise", 2, 4, 3, 3) == np.kron(np.eye(3), block).tolist()
    assert run(call, "discrete_white_noise", 2, 4, 3, 3, False) == np.kron(block, np.eye(3)).tolist()


@pytest.mark.parametrize(("rate", "dt"), [(-0.5, 0.0), (-0.5, 0.3), (-4.0, 2.0)])
def test_derivatives_by_the_model_and_the_step_are_those_of_the_closed_forms(run, rate, dt):
    def jacobian(rate, dt):
        from midge.numerics import autodiff, discretize

        def results(x):
            f, g = discretize.zero_order_hold([[x[0]]], [1], x[1])
            noise = discretize.van_loan([[x[0]]], [[1]], x[1])[1]
            return [f[0][0], g[0], noise[0][0], discretize.discrete_white_noise(3, x[1], 2)[1][2]]

        return autodiff.jacobian(results, [rate, dt])

    f = math.exp(rate * dt)
    expected = [
        [dt * f, rate * f],
        [dt * f / rate - (f - 1) / rate**2, f],
        [dt * f**2 / rate - (f**2 - 1) / (2 * rate**2), f**2],
        [0, 2],
    ]
    assert_allclose(run(jacobian, rate, dt), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("zero_order_hold", [[1, 2]], [1], 0.1), errors.ShapeError, "A must be square"),
        (("zero_order_hold", [[1]], [[1], [2]], 0.1), errors.ShapeError, "B must have 1"),
        (("zero_order_hold", [[1]], [math.nan], 0.1), errors.NonFiniteError, "B has nan"),
        (("zero_order_hold", [[1]], [1], math.inf), errors.NonFiniteError, "dt"),
        (("zero_order_hold", [[1]], [1], -0.1), errors.NumericsError, "dt cannot be negative"),
        (("zero_order_hold", [[1]], [1], 1000), errors.NonFiniteError, "too large"),
        (("van_loan", [[1]], [[1, 0], [0, 1]], 0.1), errors.ShapeError, "Q must be 1 by 1"),
        (("van_loan", DOUBLE_INTEGRATOR, [[1, 1], [0, 1]], 0.1), errors.NumericsError, "Q is not symmetric"),
        (("van_loan", [[1]], [[1]], 500), errors.NonFiniteError, "too large"),
        (("van_loan", [[-1e200]], [[1]], 1e200), errors.NonFiniteError, "too large"),
        (("discrete_white_noise", 5), errors.OrderError, "2, 3 or 4"),
        (("discrete_white_noise", 2, 0.1, -1), errors.NumericsError, "variance"),
        (("discrete_white_noise", 2, 0.1, 1, 0), errors.ShapeError, "block_size"),
        (("discrete_white_noise", 2, 1e200), errors.NonFiniteError, "too large"),
    ],
    ids=lambda item: item[0] if isinstance(item, tuple) else "",
)
def test_bad_input_raises_its_own_error(run, arguments, error, message):
    with pytest.raises(error, match=message) as caught:
        run(call, *arguments)
    assert caught.type is error


def test_a_fast_lag_beside_a_slow_one_is_right_in_32_bits_on_the_pico(run_on_pico):
    def on_board(a):
        from midge.numerics.discretize import discrete_white_noise, van_loan, zero_order_hold

        return zero_order_hold(a, [1, 1], 0.5), van_loan(a, [[1, 0], [0, 1]], 0.5), discrete_white_noise(2, 0.5)

    rates = np.array([-400, -0.1])
    (f, g), (same_f, noise), white = run_on_pico(on_board, np.diag(rates).tolist())
    assert_allclose([f, same_f], [np.diag(np.exp(rates / 2))] * 2, rtol=1e-6, atol=1e-30)
    assert_allclose(g, np.expm1(rates / 2) / rates, rtol=2e-6)
    assert_allclose(noise, np.diag(np.expm1(rates) / (2 * rates)), rtol=2e-6)
    assert white == [[1 / 64, 1 / 16], [1 / 16, 1 / 4]]
