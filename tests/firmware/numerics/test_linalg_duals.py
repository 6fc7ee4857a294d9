"""Derivatives through linear algebra, against matrix calculus and differences of NumPy's results."""

import math

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from midge.numerics import autodiff, linalg

RANDOM = np.random.default_rng(4)
SQUARE, CHANGE = RANDOM.normal(size=(2, 3, 3))
TALL, TALL_CHANGE = RANDOM.normal(size=(2, 5, 3))
B = [1.0, -2.0, 0.5, 3.0, 1.5]
DIAGONAL = np.diag([3.0, 1.0, 2.0])  # converged from the start, with zeros that have derivatives


def along(name, a, change, order, part, extra):
    """That derivative of linalg.name(a + t · change) at t = 0, flattened."""
    from midge.numerics import autodiff, linalg

    def flat(item):
        return [leaf for one in item for leaf in flat(one)] if isinstance(item, (list, tuple)) else [item]

    def f(t):
        rows = [[a[i][j] + t * change[i][j] for j in range(len(a[0]))] for i in range(len(a))]
        result = getattr(linalg, name)(rows, *extra)
        return flat(result if part is None else result[part])

    return autodiff.derivative(f, 0.0, order=order)


def by_fitting(function, a, change, order):
    """From a polynomial through nearby values."""
    steps = np.linspace(-1, 1, 11)
    values = [np.ravel(function(a + 0.02 * step * change)) for step in steps]
    return np.polynomial.polynomial.polyfit(steps, values, 10)[order] * math.factorial(order) / 0.02**order


SYMMETRIC_CHANGE = CHANGE + CHANGE.T
CASES = {
    "solve": ("solve", SQUARE + 3 * np.eye(3), CHANGE, [B[:3]], lambda a: np.linalg.solve(a, B[:3])),
    "inv of the identity": ("inv", np.eye(3), CHANGE, [], np.linalg.inv),
    "det": ("det", SQUARE, CHANGE, [], np.linalg.det),
    "det with a zero column": ("det", SQUARE * [0, 1, 1], CHANGE, [], np.linalg.det),
    "det of rank one": ("det", np.ones((4, 4)), RANDOM.normal(size=(4, 4)), [], np.linalg.det),
    "det of zero": ("det", np.zeros((3, 3)), CHANGE, [], np.linalg.det),
    "cholesky": ("cholesky", TALL.T @ TALL, SYMMETRIC_CHANGE, [], np.linalg.cholesky),
    "cholesky of a diagonal": ("cholesky", DIAGONAL, SYMMETRIC_CHANGE, [], np.linalg.cholesky),
    "lstsq": ("lstsq", TALL, TALL_CHANGE, [B], lambda a: np.linalg.lstsq(a, B)[0]),
    "lstsq of a triangle": ("lstsq", np.eye(5, 3), TALL_CHANGE, [B], lambda a: np.linalg.lstsq(a, B)[0]),
    "expm": ("expm", 2 * SQUARE, CHANGE, [], scipy.linalg.expm),
    "expm of zero": ("expm", np.zeros((3, 3)), CHANGE, [], scipy.linalg.expm),
    "singular values": ("singular_values", TALL, TALL_CHANGE, [], scipy.linalg.svdvals),
    "singular values, wide": ("singular_values", TALL.T, TALL_CHANGE.T, [], scipy.linalg.svdvals),
    "singular values of a diagonal": ("singular_values", DIAGONAL, CHANGE, [], scipy.linalg.svdvals),
    "cond": ("cond", DIAGONAL, CHANGE, [], np.linalg.cond),
    "eigh": ("eigh", SQUARE + SQUARE.T + 5 * DIAGONAL, SYMMETRIC_CHANGE, [], np.linalg.eigvalsh),
    "eigh of a diagonal": ("eigh", DIAGONAL, SYMMETRIC_CHANGE, [], np.linalg.eigvalsh),
    "pinv": ("pinv", TALL, TALL_CHANGE, [], np.linalg.pinv),
    "pinv with equal singular values": ("pinv", np.eye(3, 5), TALL_CHANGE.T, [], np.linalg.pinv),
    "pinv of rank one": (
        "pinv",
        np.outer(B, B[:3]),
        np.outer(B, CHANGE[0]),
        [],
        lambda a: np.linalg.pinv(a, 1e-10),
    ),
}


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("case", CASES)
def test_derivatives_flow_through(run, case, order):
    name, a, change, extra, reference = CASES[case]
    found = run(along, name, a.tolist(), change.tolist(), order, 0 if name == "eigh" else None, extra)
    expected = by_fitting(reference, a, change, order)
    assert_allclose(found, expected, rtol=0, atol=10.0 ** (2 * order - 12) * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_the_vectors_of_a_diagonal_matrix_turn_as_perturbation_theory_says(name):
    found = along(name, [[1.0, 0.0], [0.0, 3.0]], [[0.0, 1.0], [1.0, 0.0]], 1, int(name == "eigh"), [])
    assert found == pytest.approx([0, 0.5, -0.5, 0] if name == "eigh" else [0.5, 0, 0, -0.5])


@pytest.mark.parametrize("name", ["solve", "lstsq", "min_norm_solve"])
def test_the_jacobian_by_the_right_side_is_the_inverse(name):
    found = autodiff.jacobian(lambda b: getattr(linalg, name)(SQUARE, b), [0.0, 0.0, 0.0])
    assert_allclose(found, np.linalg.inv(SQUARE), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
def test_the_gradient_of_a_norm_is_the_direction(scale):
    assert autodiff.gradient(linalg.norm, [3 * scale, 0.0, -4 * scale]) == pytest.approx([0.6, 0, -0.8])


def test_high_derivatives_of_an_exponential_keep_their_digits():
    assert along("expm", [[1.0]], [[1.0]], 20, None, []) == pytest.approx([math.e], rel=1e-13)


def test_a_matrix_made_from_duals_holds_them():
    matrix = linalg.Matrix.from_rows([[autodiff.Dual(3.0, 1.0)]])
    square = linalg.Matrix(1, 1, as_list=True)
    matrix.multiply(matrix, square)
    assert (square[0, 0].value, square[0, 0].derivative) == (9, 6)
