"""Every module takes the same things for numbers, and refuses the rest with the same errors."""

import numpy as np
import pytest

from midge.numerics import errors, linalg

CALLS = [
    "linalg.singular_values([[x]])",
    "linalg.norm([x])",
    "linalg.dot([1], [x])",
    "discretize.zero_order_hold([[1]], [1], x)",
    "autodiff.derivative(abs, x)",
    "integrate.simpson(abs, 0, x)",
    "roots.newton(abs, [x])",
    "roots.bisect(abs, 0, x)",
    "roots.bisect(lambda _: x, 0, 1)",
    "optimize.levenberg_marquardt(lambda _: [x], [0])",
    "ode.rk45(lambda t, y: y, 0, [x], 1)",
    "ode.rk45(lambda t, y: y, 0, [1], x)",
    "ode.rk4(lambda t, y: [x], 0, [1], 1)",
]


def evaluate(call, x):
    names = {"x": eval(x) if isinstance(x, str) else x}
    exec("from midge.numerics import autodiff, discretize, integrate, linalg, ode, optimize, roots", names)
    eval(call, names)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ("'1'", errors.ShapeError, "must be a number, not a str"),
        ("[1]", errors.ShapeError, "must be a number, not a list"),
        ("None", errors.ShapeError, "must be a number, not a NoneType"),
        ("1j", errors.NonFiniteError, "must be real"),
    ],
)
def test_what_is_not_a_real_number_is_refused(run, call, x, error, message):
    with pytest.raises(error, match=message):
        run(evaluate, call, x)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("kind", [np.complex64, np.complex128])
def test_numpys_complex_numbers_do_not_lose_their_imaginary_part(call, kind):
    with pytest.raises(errors.NonFiniteError, match="real"):
        evaluate(call, kind(1 + 1j))


def test_an_int_past_the_largest_float_is_not_finite():
    with pytest.raises(errors.NonFiniteError, match="too large"):
        evaluate("autodiff.derivative(abs, x)", 10**400)


def test_products_of_numpys_ints_do_not_wrap_around():
    counts = np.array([300, 400], np.int16)
    assert (linalg.dot(counts, counts), linalg.norm(counts)) == (250_000, 500)


def test_a_star_import_gives_the_names_that_load_on_first_use(run):
    def star():
        names = {}
        exec("from midge.numerics.linalg import *", names)
        return names["solve"](names["Matrix"].from_rows([[2]]), [1])

    assert run(star) == [0.5]
