"""The functions on lists, against the reference cases, NumPy, SciPy and closed forms."""

import math
from array import array

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from firmware.numerics.cases import every_case, read_case
from midge.numerics import errors, linalg
from midge.numerics.linalg import Matrix, _eigen, _jacobi, _svd

EPSILON = np.finfo(float).eps
SHAPES = [(1, 1), (1, 4), (4, 1), (2, 2), (5, 5), (7, 3), (3, 7), (12, 8)]
SCALES = [1e-300, 1e-160, 1.0, 1e160, 1e300]


def call(name, *arguments):
    from midge.numerics import linalg

    return getattr(linalg, name)(*arguments)


def with_values(random, shape, values):
    """A random matrix with these singular values."""
    u, v = (np.linalg.qr(random.normal(size=(side, min(shape))))[0] for side in shape)
    return u * values @ v.T


def awkward_matrices(shape):
    """Plain, ill-conditioned, rank-deficient, badly scaled and degenerate."""
    random, count = np.random.default_rng(shape), min(shape)
    for _ in range(3):
        plain = random.normal(size=shape)
        yield plain
        yield with_values(random, shape, np.logspace(0, -18, count))
        yield with_values(random, shape, np.ones(count))
        yield random.normal(size=(shape[0], count // 2)) @ random.normal(size=(count // 2, shape[1]))
        yield plain * 10.0 ** random.uniform(-100, 100, shape[1])
        yield plain * 10.0 ** random.uniform(-100, 100, (shape[0], 1))
        yield random.integers(-1, 2, shape) * random.integers(0, 2, (shape[0], 1)) * 1.0
    yield from (plain * scale for scale in SCALES)
    yield from (np.ones(shape), np.eye(*shape), np.eye(*shape, k=1))


def assert_close(found, expected, share):
    """To that share of the largest entry."""
    assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


def assert_orthonormal_columns(q):
    assert_close(np.transpose(q) @ q, np.eye(np.shape(q)[1]), 1e-14)


@every_case("linalg")
def test_reference_case(run, name):
    case = read_case(name)
    a, b, kind = case["inputs"]["A"], case["inputs"].get("b"), case["inputs"]["decomp"]

    def by_cholesky(rows, b):
        from midge.numerics.linalg import Cholesky, Matrix
        from midge.subset import floats

        factors, x = Cholesky(len(b)), floats(b)
        assert factors.factor(Matrix.from_rows(rows)) == 0 == factors.solve(x, x)
        return {"x": x, "det": factors.determinant()}

    if kind == "lu":
        found = {"x": run(call, "solve", a, b), "det": run(call, "det", a), "inv": run(call, "inv", a)}
    elif kind == "cholesky":
        found = {"L": run(call, "cholesky", a), **run(by_cholesky, a, b)}
    elif kind == "qr":
        x = run(call, "lstsq", a, b)
        found = {"x_ls": x, "residual_norm": run(call, "norm", (np.array(run(call, "matmul", a, x)) - b).tolist())}
    elif kind == "svd":
        found = {key: run(call, key, a) for key in ("pinv", "singular_values")}
        found["x_ls"] = run(call, "min_norm_solve", a, b)
    else:
        values = run(call, "eigh", a)[0]
        found = {"eigenvalues": values[::-1], "det": math.prod(values), "condition_number": run(call, "cond", a)}
    tolerance = case["tolerances"]["f64"]
    for key, expected in case["expected"].items():
        assert_allclose(found[key], expected, rtol=tolerance["rel"], atol=tolerance["abs"], err_msg=key)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_svd_has_numpys_values_and_orthonormal_factors_that_multiply_back(shape):
    for a in awkward_matrices(shape):
        u, values, vt = map(np.array, linalg.svd(a))
        assert_close(values, np.linalg.svd(a, compute_uv=False), 1e-14)
        assert list(values) == sorted(values, reverse=True)
        assert_close(u * values @ vt, a, 2e-14)
        assert_orthonormal_columns(u)
        assert_orthonormal_columns(vt.T)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_qr_is_orthonormal_and_triangular_and_multiplies_back(shape):
    for a in awkward_matrices(shape):
        q, r, order = linalg.qr(a)
        assert sorted(order) == list(range(shape[1]))
        assert not np.tril(r, -1).any()
        assert_orthonormal_columns(q)
        for found, column in zip((np.array(q) @ r).T, a[:, order].T, strict=True):
            assert_close(found, column, 1e-14)


@pytest.mark.parametrize("size", [1, 2, 3, 6, 10])
def test_eigh_has_numpys_values_and_orthonormal_vectors(size):
    for b in awkward_matrices((size, size)):
        for a in (b + b.T, np.triu(b, 1) + np.triu(b, 1).T):
            values, vectors = map(np.array, linalg.eigh(a))
            unit = np.abs(a).max() or 1.0
            assert_close(values / unit, np.linalg.eigvalsh(a / unit), 1e-14)
            assert_close(vectors * values @ vectors.T, a, 2e-14)
            assert_orthonormal_columns(vectors)


def test_small_singular_values_and_eigenvalues_keep_their_digits(run):
    assert_allclose(run(call, "singular_values", [[1, 1], [1e-20, 0], [0, 1e-20]]), [2**0.5, 1e-20], rtol=1e-14)
    assert_allclose(run(call, "singular_values", [[1, 1e-200], [1, 0]]), [2**0.5, 1e-200 / 2**0.5], rtol=1e-14)
    assert_allclose(run(call, "eigh", [[1, 1e-20], [1e-20, 4e-40]])[0], [3e-40, 1], rtol=1e-14)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_rank_pseudoinverse_and_shortest_solution_are_numpys_at_every_rank(shape):
    random = np.random.default_rng(shape)
    for rank in range(min(shape) + 1):
        a = random.normal(size=(shape[0], rank)) @ random.normal(size=(rank, shape[1]))
        b, inverse = random.normal(size=shape[0]), np.linalg.pinv(a, 1e-12)
        assert linalg.matrix_rank(a) == rank
        assert_close(linalg.pinv(a), inverse, 1e-11)
        assert_close(linalg.min_norm_solve(a, b), inverse @ b, 1e-11)


def test_rtol_sets_which_singular_values_count(run):
    a = [[2, 0], [0, 1e-6]]
    assert [run(call, "matrix_rank", a, rtol) for rtol in (None, 1e-7, 1e-6)] == [2, 2, 1]
    assert run(call, "pinv", a, 1e-3) == [[0.5, 0], [0, 0]]
    assert run(call, "cond", a) == pytest.approx(2e6)
    assert run(call, "cond", [[1, 0], [0, 0]]) == math.inf


@pytest.mark.parametrize("condition", [1, 1e4, 1e8, 1e13])
@pytest.mark.parametrize("size", [1, 2, 5, 15])
def test_solvers_lose_no_more_than_the_condition_number(size, condition):
    random = np.random.default_rng(size)
    values, x, share = np.geomspace(1, 1 / condition, size), random.normal(size=(size, 2)), 50 * condition * EPSILON
    a, tall = with_values(random, (size, size), values), with_values(random, (2 * size, size), values)
    assert_close(linalg.solve(a, a @ x), x, share)
    assert_close(linalg.inv(a), np.linalg.inv(a), share)
    assert linalg.det(a) == pytest.approx(np.linalg.det(a), rel=share, abs=0)
    assert_close(linalg.lstsq(tall, tall @ x), x, share)
    positive = with_values(random, (size, size), np.sqrt(values))
    lower = np.array(linalg.cholesky(positive @ positive.T))
    assert_close(lower @ lower.T, positive @ positive.T, 1e-14)
    assert_close(lower, np.linalg.cholesky(positive @ positive.T), share)


@pytest.mark.parametrize("seed", range(10))
def test_units_do_not_make_a_matrix_singular(seed):
    random = np.random.default_rng(seed)
    a, b, units = random.normal(size=(9, 5)), random.normal(size=9), 10.0 ** random.uniform(-140, 140, 5)
    x = np.linalg.solve(a[:5], b[:5])
    assert_close(linalg.solve(a[:5] * units, b[:5]) * units, x, 1e-12)
    assert_close(linalg.solve(a[:5] * units[:, None], b[:5] * units), x, 1e-10)
    assert_close(linalg.lstsq(a * units, b) * units, np.linalg.lstsq(a, b)[0], 1e-13)
    lower = linalg.cholesky(a.T @ a * np.outer(units, units))
    assert_close(lower / units[:, None], np.linalg.cholesky(a.T @ a), 1e-13)


@pytest.mark.parametrize("size", [2, 3, 4, 8])
def test_dependent_columns_are_found_through_the_rounding(size):
    random = np.random.default_rng(size)
    for _ in range(100):
        a = random.integers(-9, 10, (size + 2, size - 1)) @ random.integers(-9, 10, (size - 1, size))
        a = a * random.choice([1.0, 0.1, 1e-9 / 3], size)
        with pytest.raises(errors.SingularError):
            linalg.solve(a[:size], np.ones(size))
        with pytest.raises(errors.SingularError):
            linalg.lstsq(a, np.ones(size + 2))


def test_a_zero_on_the_diagonal_is_pivoted_round_and_a_singular_determinant_is_zero(run):
    assert run(call, "solve", [[0, 2], [4, 0]], [2, 8]) == [2, 1]
    assert run(call, "det", [[0, 2], [4, 0]]) == -8
    assert run(call, "det", [[0, 1], [0, 2]]) == 0
    assert run(call, "det", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]) == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("scale", [0, 1e-9, 0.1, 1, 5, 40])
@pytest.mark.parametrize("size", [1, 2, 6])
def test_expm_is_scipys(size, scale):
    a = np.random.default_rng(size).normal(size=(size, size)) * scale
    for matrix in (a, a - a.T, np.triu(a, 1), -a @ a.T):
        assert_close(linalg.expm(matrix), scipy.linalg.expm(matrix), 1e-11)


def test_expm_keeps_slow_modes_beside_fast_ones_and_the_digits_of_those_that_decay(run):
    rates = [-1e12, -50, -1e-3, 1]
    assert_allclose(run(call, "expm", np.diag(rates).tolist()), np.diag(np.exp(rates)), rtol=1e-13)
    expected = [[math.e, 1e17 * math.sinh(1)], [0, 1 / math.e]]
    assert_allclose(run(call, "expm", [[1, 1e17], [0, -1]]), expected, rtol=1e-14)


@pytest.mark.parametrize("scale", [0, 5e-324, *SCALES])
def test_norm_neither_overflows_nor_underflows(run, scale):
    assert run(call, "norm", [3 * scale, -4 * scale]) == pytest.approx(5 * scale, rel=1e-15, abs=0)


def test_norm_passes_on_what_is_not_finite(run):
    assert run(call, "norm", [1, -math.inf]) == math.inf
    assert math.isnan(run(call, "norm", [0, math.nan])) and math.isnan(run(call, "norm", [1, math.nan]))


ROWS = [[4, 1], [2, 3]]


@pytest.mark.parametrize(
    "a",
    [
        ROWS,
        ((4, 1), (2, 3)),
        np.array(ROWS),
        np.float32(ROWS),
        [array("f", row) for row in ROWS],
        Matrix.from_rows(ROWS),
    ],
    ids=lambda a: type(a).__name__,
)
def test_any_kind_of_rows_gives_lists_of_floats_and_is_left_alone(a):
    before, b = repr(a), np.float32([6, 8])
    x = linalg.solve(a, b)
    assert x == [1, 2] and {type(x), type(x[0])} == {list, float}
    assert linalg.matmul(a, a) == [[18, 7], [14, 11]]
    assert linalg.transpose(a) == [[4, 2], [1, 3]]
    assert (linalg.norm(b), linalg.dot(b, x)) == (10, 22)
    assert repr(a) == before and list(b) == [6, 8]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("solve", [[1, 2], [2, 4]], [1, 2]), errors.SingularError, "dependent"),
        (("inv", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]), errors.SingularError, "dependent"),
        (("inv", [[0]]), errors.SingularError, "dependent"),
        (("lstsq", [[1, 0], [2, 0], [3, 0]], [1, 2, 3]), errors.SingularError, "dependent"),
        (("lstsq", [[1, 2]], [1]), errors.UnderdeterminedError, "min_norm_solve"),
        (("cholesky", [[1, 2], [2, 1]]), errors.NotPositiveDefiniteError, "positive"),
        (("cholesky", [[2, 2], [2, 2]]), errors.NotPositiveDefiniteError, "positive"),
        (("cholesky", [[-1]]), errors.NotPositiveDefiniteError, "positive"),
        (("cholesky", [[2, 1], [0, 2]]), errors.NotPositiveDefiniteError, "not symmetric"),
        (("eigh", [[2, 1], [0, 2]]), errors.NumericsError, "not symmetric"),
        (("pinv", [[1]], -1), errors.NumericsError, "rtol"),
        (("matrix_rank", [[1]], math.nan), errors.NumericsError, "rtol"),
        (("singular_values", [[1, math.nan]]), errors.NonFiniteError, "row 0, column 1"),
        (("solve", [[1]], [math.inf]), errors.NonFiniteError, "b has inf"),
        (("solve", [[1e-300]], [1e300]), errors.NonFiniteError, "too large"),
        (("lstsq", [[1e-300]], [1e300]), errors.NonFiniteError, "too large"),
        (("min_norm_solve", [[1e-300]], [1e300]), errors.NonFiniteError, "too large"),
        (("det", [[1e200, 0], [0, 1e200]]), errors.NonFiniteError, "too large"),
        (("matmul", [[1e200]], [1e200]), errors.NonFiniteError, "too large"),
        (("svd", [[1.5e308, 1.5e308]]), errors.NonFiniteError, "too large"),
        (("qr", [[1.5e308], [1.5e308]]), errors.NonFiniteError, "too large"),
        (("eigh", [[1e308, 1e308], [1e308, 1e308]]), errors.NonFiniteError, "too large"),
        (("expm", [[1000]]), errors.NonFiniteError, "too large"),
        (("expm", [[1e308, 1e308], [0, 0]]), errors.NonFiniteError, "too large"),
        (("det", [[1, 2]]), errors.ShapeError, "square, not 1 by 2"),
        (("svd", []), errors.ShapeError, "list of rows"),
        (("svd", [1, 2]), errors.ShapeError, "list of rows"),
        (("svd", 1), errors.ShapeError, "list of rows"),
        (("svd", [[]]), errors.ShapeError, "1 by 0"),
        (("svd", [[[1]]]), errors.ShapeError, "not a list"),
        (("svd", [[1, 2], [3]]), errors.ShapeError, "row 1 of the matrix has 1"),
        (("solve", [[1]], [1, 2]), errors.ShapeError, "b must have 1"),
        (("solve", [[1]], 1), errors.ShapeError, "b must have 1"),
        (("dot", [1], [1, 2]), ValueError, "lengths"),
        (("det", [["1"]]), errors.ShapeError, "not a str"),
        (("det", [[None]]), errors.ShapeError, "not a NoneType"),
    ],
    ids=lambda item: item[0] if isinstance(item, tuple) else "",
)
def test_bad_input_raises_its_own_error(run, arguments, error, message):
    with pytest.raises(error, match=message) as caught:
        run(call, *arguments)
    assert caught.type is error


@pytest.mark.parametrize("function", ["svd", "eigh"])
def test_running_out_of_sweeps_is_reported(monkeypatch, function):
    for module in (_jacobi, _svd, _eigen):
        monkeypatch.setattr(module, "MOST_SWEEPS", 1)
    with pytest.raises(errors.NoConvergenceError) as caught:
        call(function, scipy.linalg.hilbert(5))
    assert caught.value.iterations == 1 and caught.value.residual > EPSILON


def test_the_functions_work_in_32_bits_on_the_pico(run_on_pico):
    def on_board(a, b):
        from midge.numerics import errors, linalg

        found = {name: getattr(linalg, name)(a) for name in ("det", "cholesky", "singular_values", "expm")}
        found["eigh"] = linalg.eigh(a)[0]
        found["solutions"] = [solve(a, b) for solve in (linalg.solve, linalg.lstsq, linalg.min_norm_solve)]
        found["extremes"] = [linalg.singular_values([[3 * x, 0], [4 * x, 0]])[0] / x for x in (1e-36, 1e36)]
        try:
            linalg.inv([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]])
        except errors.SingularError:
            found["singular"] = 1
        return found

    a, b = [[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]], [1, 2, 3]
    expected = {
        "det": np.linalg.det(a),
        "cholesky": np.linalg.cholesky(a),
        "singular_values": scipy.linalg.svdvals(a),
        "expm": scipy.linalg.expm(a),
        "eigh": np.linalg.eigvalsh(a),
        "solutions": [np.linalg.solve(a, b)] * 3,
        "extremes": [5, 5],
        "singular": 1,
    }
    found = run_on_pico(on_board, a, b)
    for key, numbers in expected.items():
        assert_close(found[key], numbers, 3e-6)
