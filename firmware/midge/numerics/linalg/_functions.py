"""Linear algebra on lists of rows, for set-up code. Each function loads only the factorisation that it needs.

A right side `b` is a vector or a matrix, and the result is of the same kind. Any entry may be a dual.
"""

from midge.numerics import errors
from midge.numerics.linalg._lists import as_columns, as_matrix, as_square, as_symmetric, require, require_finite
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import has_derivatives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from midge.numerics.linalg._eigen import SymmetricEigen
    from midge.numerics.linalg._lu import LU
    from midge.numerics.linalg._svd import SVD

    Rows = Iterable[Iterable[float]] | Matrix
    RightSide = Iterable[float] | Rows
    Table = list[list[float]]


def transpose(rows: "Rows") -> "Table":
    return [list(column) for column in zip(*as_matrix(rows).to_rows())]


def matmul(rows: "Rows", b: "RightSide") -> "list[Any]":
    """A · b."""
    a = as_matrix(rows)
    right, is_vector = as_columns(b, a.columns)
    product = Matrix(a.rows, right.columns, as_list=True)
    a.multiply(right, product)
    require_finite(product.data)
    return _result(product, is_vector)


def solve(rows: "Rows", b: "RightSide") -> "list[Any]":
    """The x for which A · x = b, for a square A."""
    a = as_square(rows)
    x, is_vector = as_columns(b, a.rows)
    require(_lu(a)[0].solve_matrix(x, x))
    return _result(x, is_vector)


def inv(rows: "Rows") -> "Table":
    a = as_square(rows)
    return solve(a, Matrix.identity(a.rows))


def det(rows: "Rows") -> float:
    a = as_square(rows)
    factors, status = _lu(a)
    if status != errors.SINGULAR:
        require(status)
    if status == errors.SINGULAR and has_derivatives(a.data):
        from midge.numerics.linalg._derivatives import singular_determinant

        determinant = singular_determinant(a)
    else:
        determinant = factors.determinant()
    require_finite([determinant])
    return determinant


def cholesky(rows: "Rows") -> "Table":
    """The lower triangular L for which L · Lᵀ = A."""
    from midge.numerics.linalg._cholesky import Cholesky

    a = as_symmetric(rows, errors.NotPositiveDefiniteError)
    factors = Cholesky(a.rows, as_list=True)
    require(factors.factor(a))
    return factors.lower.to_rows()


def qr(rows: "Rows") -> "tuple[Table, Table, list[int]]":
    """Q, R and an order, for any shape: column k of Q · R is column order[k] of A. Q is no wider than it need be."""
    from midge.numerics.linalg._qr import QR

    a = as_matrix(rows)
    factors, count = QR(a.rows, a.columns, as_list=True), min(a.rows, a.columns)
    status = factors.factor(a)
    if status not in (errors.SINGULAR, errors.UNDERDETERMINED):
        require(status)
    q, r = Matrix(a.rows, count, as_list=True), Matrix(count, a.columns, as_list=True)
    factors.unpack(q, r)
    return q.to_rows(), r.to_rows(), list(factors.order)


def lstsq(rows: "Rows", b: "RightSide") -> "list[Any]":
    """The x that makes A · x - b shortest. If A's columns may be dependent, use `min_norm_solve`."""
    from midge.numerics.linalg._qr import QR

    a = as_matrix(rows)
    right, is_vector = as_columns(b, a.rows)
    factors, x = QR(a.rows, a.columns, as_list=True), Matrix(a.columns, right.columns, as_list=True)
    require(factors.factor(a))
    require(factors.solve_matrix(right, x))
    return _result(x, is_vector)


def svd(rows: "Rows") -> "tuple[Table, list[float], Table]":
    """U, the singular values from the largest, and Vᵀ. There are as many as the lesser of A's rows and columns."""
    factors = _svd(as_matrix(rows))
    return factors.u.to_rows(), list(factors.values), factors.vt.to_rows()


def singular_values(rows: "Rows") -> "list[float]":
    """From the largest."""
    return list(_svd(as_matrix(rows)).values)


def matrix_rank(rows: "Rows", rtol: "float | None" = None) -> int:
    """How many singular values exceed `rtol` of the largest: by default, epsilon times the longer side."""
    return _svd(as_matrix(rows), rtol).rank(rtol)


def cond(rows: "Rows") -> float:
    """The largest singular value over the least; infinite if that is zero."""
    return _svd(as_matrix(rows)).condition()


def pinv(rows: "Rows", rtol: "float | None" = None) -> "Table":
    """The Moore-Penrose pseudo-inverse. `rtol` is as for `matrix_rank`."""
    a = as_matrix(rows)
    return min_norm_solve(a, Matrix.identity(a.rows), rtol)


def min_norm_solve(rows: "Rows", b: "RightSide", rtol: "float | None" = None) -> "list[Any]":
    """The shortest of the x that make A · x - b shortest, for any shape and rank. `rtol` is as for `matrix_rank`."""
    a = as_matrix(rows)
    right, is_vector = as_columns(b, a.rows)
    factors = _svd(a, rtol)
    if has_derivatives(a.data) and factors.rank(rtol):
        from midge.numerics.linalg._derivatives import shortest_solution

        return _result(as_matrix(shortest_solution(a, right, factors.rank(rtol))), is_vector)
    x = Matrix(a.columns, right.columns, as_list=True)
    require(factors.solve_matrix(right, x, rtol))
    return _result(x, is_vector)


def eigh(rows: "Rows") -> "tuple[list[float], Table]":
    """A symmetric matrix's eigenvalues, from the least, and a matrix with their unit vectors as its columns."""
    from midge.numerics.linalg._eigen import SymmetricEigen

    a = as_symmetric(rows)
    factors = SymmetricEigen(a.rows, as_list=True)
    _iterate(factors, a)
    return list(factors.values), factors.vectors.to_rows()


def expm(rows: "Rows") -> "Table":
    """The matrix exponential."""
    from midge.numerics.linalg._exponential import Exponential

    a = as_square(rows)
    require(Exponential(a.rows, as_list=True).compute(a, a))
    return a.to_rows()


def _result(matrix: Matrix, is_vector: bool) -> "list[Any]":
    return list(matrix.data) if is_vector else matrix.to_rows()


def _lu(a: Matrix) -> "tuple[LU, int]":
    from midge.numerics.linalg._lu import LU

    factors = LU(a.rows, as_list=True)
    return factors, factors.factor(a)


def _svd(a: Matrix, rtol: "float | None" = None) -> "SVD":
    from midge.numerics.linalg._svd import SVD

    if rtol is not None and not 0.0 <= rtol < 1.0:
        raise errors.NumericsError(f"rtol must be at least 0 and less than 1, not {rtol}")
    factors = SVD(a.rows, a.columns, as_list=True)
    _iterate(factors, a)
    return factors


def _iterate(factors: "SVD | SymmetricEigen", a: Matrix) -> None:
    from midge.numerics.linalg._jacobi import MOST_SWEEPS

    status = factors.factor(a)
    if status == errors.NO_CONVERGENCE:
        raise errors.NoConvergenceError(MOST_SWEEPS, factors._sweep())
    require(status)
