"""Matrices and factorisations in tick code: compiled, in 32 bits, and with the heap locked."""

import math

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from compiled import build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.numerics import errors
from midge.numerics.errors import NON_FINITE, NOT_POSITIVE_DEFINITE, OK, SHAPE_MISMATCH, SINGULAR, UNDERDETERMINED
from midge.numerics.linalg import LU, QR, SVD, Cholesky, Exponential, Matrix, SymmetricEigen
from midge.subset import floats

PROGRAM = """
    from midge.numerics.linalg import LU, QR, SVD, Cholesky, Exponential, Matrix, SymmetricEigen, dot, norm
    from midge.subset import Floats, tick

    @tick
    def solve(factors: LU | Cholesky | QR | SVD, a: Matrix, b: Floats, x: Floats) -> int:
        factors.factor(a)
        return factors.solve(b, x)

    @tick
    def solve_matrix(factors: LU | Cholesky | QR | SVD, b: Matrix, x: Matrix) -> int:
        return factors.solve_matrix(b, x)

    @tick
    def describe(lu: LU, cholesky: Cholesky, qr: QR, svd: SVD, q: Matrix, r: Matrix, out: Floats) -> int:
        out[0], out[1], out[2] = lu.determinant(), cholesky.determinant(), svd.condition()
        out[3], out[4], out[5] = qr.rank(), svd.rank(), svd.rank(0.99)
        return qr.unpack(q, r)

    @tick
    def eigen(factors: SymmetricEigen, a: Matrix) -> int:
        return factors.factor(a)

    @tick
    def exponential(room: Exponential, a: Matrix) -> int:
        return room.compute(a, a)

    @tick
    def measure(vector: Floats, out: Floats) -> None:
        out[0], out[1] = norm(vector), dot(vector, vector)

    @tick
    def arithmetic(a: Matrix, p: Matrix, wide: Matrix, square: Matrix, x: Floats, y: Floats) -> int:
        status = a.multiply(p, wide) | wide.multiply_transposed(a, square) | square.symmetrize()
        square.scale(2.0)
        square[-1, -2] += 1.0
        return status | a.transposed_multiply(wide, p) | a.apply(x, y) | a.transposed_apply(y, x)

    @tick
    def rearrange(a: Matrix, tall: Matrix, out: Matrix) -> int:
        out.set_identity()
        return a.transpose(tall) | out.add(tall, out, -2.0)
"""
RANDOM = np.random.default_rng(6)
TALL, B = RANDOM.normal(size=(8, 6)), RANDOM.normal(size=8)
POSITIVE = TALL.T @ TALL + np.eye(6)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return write(tmp_path_factory.mktemp("linalg"), algebra=PROGRAM)


@pytest.fixture(scope="module", params=["cpython", "native", pytest.param("micropython", marks=needs_unix_port)])
def tick(request, program):
    with open_runtime(request.param, program) as runtime:
        yield lambda name, *arguments: runtime.call(getattr(runtime.module("algebra"), name), *arguments)


def assert_close(found, expected):
    found = found.to_rows() if isinstance(found, Matrix) else found
    assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def solvers(size):
    return [LU(size), Cholesky(size), QR(size, size), SVD(size, size)]


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_each_factorisation_solves_in_place_and_inverts_at_any_scale(tick, scale):
    for factors in solvers(6):
        x, inverse = floats(B[:6]), Matrix.identity(6)
        assert tick("solve", factors, Matrix.from_rows(POSITIVE * scale), x, x) == OK
        assert tick("solve_matrix", factors, inverse, inverse) == OK
        assert_close(x, np.linalg.solve(POSITIVE * scale, B[:6]))
        assert_close(inverse, np.linalg.inv(POSITIVE * scale))


def test_factorisations_give_determinants_ranks_and_factors(tick):
    factors, q, r, out = solvers(6), Matrix(6, 6), Matrix(6, 6), floats(6)
    for one in factors:
        tick("solve", one, Matrix.from_rows(POSITIVE), floats(6), floats(6))
    assert tick("describe", *factors, q, r, out) == OK
    assert_allclose(out, [np.linalg.det(POSITIVE)] * 2 + [np.linalg.cond(POSITIVE), 6, 6, 1], rtol=1e-5)
    assert_close(np.array(q.to_rows()) @ r.to_rows(), POSITIVE[:, factors[2].order])


@pytest.mark.parametrize(("a", "status"), [(TALL, OK), (TALL.T, UNDERDETERMINED), (TALL[:, [0, 1, 0, 2]], SINGULAR)])
def test_svd_solves_any_shape_and_rank_and_qr_says_when_it_cannot(tick, a, status):
    b, x = floats(B[: len(a)]), floats(a.shape[1])
    assert tick("solve", QR(*a.shape), Matrix.from_rows(a), b, x) == status
    assert_close(x, np.linalg.pinv(a) @ b * (status == OK))
    assert tick("solve", SVD(*a.shape), Matrix.from_rows(a), b, x) == OK
    assert_close(x, np.linalg.pinv(a) @ b)


def test_jacobi_sweeps_converge_on_sparse_graded_and_rank_deficient_matrices(tick):
    random, svd, eigen = np.random.default_rng(0), SVD(5, 5), SymmetricEigen(5)
    for spread in [0, 4, 18] * 12:
        a = random.integers(-2, 3, (5, 5)) * random.integers(0, 2, (5, 1)) * 10.0 ** random.uniform(-spread, spread, 5)
        assert tick("solve", svd, Matrix.from_rows(a), floats(5), floats(5)) == OK
        assert tick("eigen", eigen, Matrix.from_rows(np.tril(a + a.T))) == OK
        u, vectors = np.array(svd.u.to_rows()), np.array(eigen.vectors.to_rows())
        assert_close(svd.values, scipy.linalg.svdvals(a))
        assert_close(u * svd.values @ svd.vt.to_rows(), a)
        assert_close(u.T @ u, np.eye(5))
        assert_close(eigen.values, np.linalg.eigvalsh(a + a.T))
        assert_close(vectors * eigen.values @ vectors.T, a + a.T)


def test_the_exponential_is_scipys(tick):
    a = Matrix.from_rows(TALL[:6])
    assert tick("exponential", Exponential(6), a) == OK
    assert_close(a, scipy.linalg.expm(TALL[:6]))


@pytest.mark.parametrize("scale", [0.0, 1e-37, 1e-21, 1.0, 1e19, 5e37])
def test_norm_is_right_where_its_square_does_not_fit(tick, scale):
    out = floats(2)
    tick("measure", floats([3 * scale, -4 * scale]), out)
    assert out[0] == pytest.approx(5 * scale, rel=3e-7, abs=0)
    assert scale != 1 or out[1] == 25


def test_products_and_sums_are_numpys(tick):
    a, p = TALL[:2, :3], POSITIVE[:3, :3]
    matrix, covariance, square, x = Matrix.from_rows(a), Matrix.from_rows(p), Matrix(2, 2), floats(B[:3])
    assert tick("arithmetic", matrix, covariance, Matrix(2, 3), square, x, floats(2)) == OK
    assert_close(square, 2 * a @ p @ a.T + [[0, 0], [1, 0]])
    assert_close(covariance, a.T @ a @ p)
    assert_close(x, a.T @ a @ B[:3])
    out = Matrix(3, 2)
    assert tick("rearrange", matrix, Matrix(3, 2), out) == OK
    assert_close(out, np.eye(3, 2) - 2 * a.T)


@pytest.mark.parametrize(
    ("rows", "b", "statuses"),
    [
        ([[0.1, 0.3], [0.3, 0.9]], [1, 1], [SINGULAR, NOT_POSITIVE_DEFINITE, SINGULAR, OK]),
        ([[0, 0], [0, 0]], [1, 1], [SINGULAR, NOT_POSITIVE_DEFINITE, SINGULAR, OK]),
        ([[1, 0], [math.nan, 1]], [1, 1], [NON_FINITE] * 4),
        ([[1, 0], [math.inf, 1]], [1, 1], [NON_FINITE] * 4),
        ([[math.inf, 0], [0, 1]], [1, 1], [NON_FINITE] * 4),
        ([[1, 0], [0, math.nan]], [1, 1], [NON_FINITE] * 4),
        ([[1, 0], [0, 1]], [1, math.inf], [NON_FINITE] * 4),
        ([[1, 0], [0, 1]], [1, 1, 1], [SHAPE_MISMATCH] * 4),
        ([[1, 0, 0, 1]], [1, 1], [SHAPE_MISMATCH] * 4),
    ],
    ids=str,
)
def test_a_failure_is_a_status_and_the_next_call_is_unharmed(tick, rows, b, statuses):
    a, x = Matrix(len(rows), len(rows[0])), floats(2)
    a.data[:] = floats(np.ravel(rows))
    for factors, status in zip(solvers(2), statuses, strict=True):
        assert tick("solve", factors, a, floats(b), x) == status
        assert tick("solve", factors, Matrix.from_rows([[4, 1], [1, 3]]), floats([6, 7]), x) == OK
        assert_close(x, [1, 2])
    status = SHAPE_MISMATCH if a.rows != 2 else OK if np.isfinite(rows).all() else NON_FINITE
    assert tick("eigen", SymmetricEigen(2), a) == tick("exponential", Exponential(2), a) == status


def test_solving_before_factoring_fails():
    statuses = [factors.solve(floats(2), floats(2)) for factors in solvers(2)]
    assert statuses == [SINGULAR, NOT_POSITIVE_DEFINITE, SINGULAR, SINGULAR]


def test_a_wrong_shape_or_an_output_that_is_an_input_writes_nothing():
    a, wide, x = Matrix.from_rows([[1, 2], [3, 4]]), Matrix(2, 3), floats([5, 6])
    statuses = [
        *(product(wide, a) for product in (a.multiply, a.multiply_transposed, a.transposed_multiply, a.add)),
        *(a.multiply(Matrix(2, 2), a), Matrix(2, 2).multiply(a, a), wide.multiply(Matrix(2, 2), a)),
        *(a.transpose(a), wide.transpose(a), wide.copy_to(a), wide.symmetrize()),
        *(a.apply(x, x), a.transposed_apply(x, x), wide.apply(floats(2), x), wide.transposed_apply(floats(2), x)),
        *(factors.solve_matrix(wide, a) for factors in solvers(2)),
        *(QR(2, 2).unpack(a, wide), Exponential(2).compute(a, wide)),
    ]
    assert set(statuses) == {SHAPE_MISMATCH}
    assert (a.to_rows(), list(x), any(wide.data)) == ([[1, 2], [3, 4]], [5, 6], False)


@pytest.mark.parametrize("at", [(2, 0), (0, 3), (-3, 2), (1, -4)])
def test_an_index_past_an_edge_does_not_reach_the_next_row(at):
    with pytest.raises(IndexError):
        Matrix(2, 3)[at]


@pytest.mark.parametrize("size", [0, -1, 2.0])
def test_a_size_must_be_a_positive_int(size):
    for kind in (LU, Cholesky, SymmetricEigen, Exponential, *(lambda n, k=k: k(2, n) for k in (Matrix, QR, SVD))):
        with pytest.raises(errors.ShapeError):
            kind(size)


@needs_unix_port
def test_a_build_loads_only_what_is_named_and_its_functions_keep_64_bits(tmp_path):
    source = """
        from midge.numerics.linalg import Cholesky, Matrix
        from midge.subset import Floats, floats, tick

        class Solver:
            a: Matrix
            x: Floats
            _factors: Cholesky

            def __init__(self) -> None:
                self.a, self.x, self._factors = Matrix.identity(2), floats([1, 1]), Cholesky(2)

            @tick
            def step(self) -> int:
                return self._factors.factor(self.a) or self._factors.solve(self.x, self.x)
    """
    script = """
        import micropython, sys, solver
        one, status = solver.Solver(), None
        one.a[1, 1] = 4.0
        micropython.heap_lock()
        status = one.step()
        micropython.heap_unlock()
        print(status, list(one.x))
        print(sorted(name.split(".")[3] for name in sys.modules if "linalg." in name))

        from midge.numerics import autodiff, linalg
        print(abs(linalg.cholesky([[2]])[0][0] ** 2 - 2) < 1e-15, abs(linalg.lstsq([[3]], [1])[0] * 3 - 1) < 1e-15)
        print(autodiff.derivative(lambda t: linalg.cholesky([[t]])[0][0], 4.0))
    """
    printed = micropython(build_for_unix(write(tmp_path, solver=source), tmp_path / "out", library=True), script)
    assert printed.splitlines() == ["0 [1.0, 0.25]", "['_cholesky', '_matrix', '_vectors']", "True True", "0.25"]


@needs_unix_port
def test_set_up_code_in_a_build_judges_buffers_by_their_32_bits(program, tmp_path):
    script = f"""
        from midge.numerics.linalg import LU, QR, SVD, Cholesky, Matrix, SymmetricEigen

        dependent = Matrix.from_rows([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]])
        barely = Matrix.from_rows([[1, 1], [1, 1 + 2**-23]])
        svd = SVD(3, 3)
        print(LU(3).factor(dependent), QR(3, 3).factor(dependent), Cholesky(2).factor(barely))
        print(svd.factor(dependent), svd.rank())
        a, svd, eigen = Matrix.from_rows({POSITIVE.tolist()}), SVD(6, 6), SymmetricEigen(6)
        print(svd.factor(a), eigen.factor(a))
        print(*(list(svd.values)[::-1] + list(eigen.values)))
    """
    *statuses, values = micropython(build_for_unix(program, tmp_path), script).splitlines()
    assert statuses == [f"{SINGULAR} {SINGULAR} {NOT_POSITIVE_DEFINITE}", f"{OK} 2", f"{OK} {OK}"]
    assert_allclose([float(word) for word in values.split()], [*np.linalg.eigvalsh(POSITIVE)] * 2, rtol=1e-5)
