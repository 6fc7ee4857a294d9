"""Checks the lists that callers give, and turns statuses into errors."""

from midge.numerics import errors
from midge.numerics._arguments import as_number, is_iterable
from midge.numerics._scalar import epsilon, isfinite, real, sqrt
from midge.numerics.linalg._matrix import Matrix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Rows = Iterable[Iterable[float]]


def as_matrix(rows: "Rows | Matrix", name: str = "the matrix") -> Matrix:
    """A copy whose storage is a list, so that it holds duals, and keeps the interpreter's precision in a build."""
    source: Any = rows.to_rows() if isinstance(rows, Matrix) else rows
    table = list(source) if is_iterable(source) else []
    if not table or not all(is_iterable(row) for row in table):
        raise errors.ShapeError(f"{name} must be a list of rows, with at least one")
    table = [list(row) for row in table]
    matrix = Matrix(len(table), len(table[0]), as_list=True)
    what = "an entry of " + name
    for i, row in enumerate(table):
        if len(row) != matrix.columns:
            raise errors.ShapeError(f"row {i} of {name} has {len(row)} entries, but row 0 has {matrix.columns}")
        for j, entry in enumerate(row):
            matrix[i, j] = number = as_number(entry, what)
            if not isfinite(number):
                raise errors.NonFiniteError(f"{name} has {real(number)} in row {i}, column {j}")
    return matrix


def as_square(rows: "Rows | Matrix", name: str = "the matrix") -> Matrix:
    matrix = as_matrix(rows, name)
    if matrix.rows != matrix.columns:
        raise errors.ShapeError(f"{name} must be square, not {matrix.rows} by {matrix.columns}")
    return matrix


def as_symmetric(rows: "Rows | Matrix", error: type = errors.NumericsError, name: str = "the matrix") -> Matrix:
    """Rounding is forgiven."""
    matrix = as_square(rows, name)
    tolerance = sqrt(epsilon()) * max(abs(real(entry)) for entry in matrix.data)
    for i in range(matrix.rows):
        for j in range(i):
            if abs(real(matrix[i, j]) - real(matrix[j, i])) > tolerance:
                raise error(f"{name} is not symmetric: row {i}, column {j} differs from row {j}, column {i}")
    return matrix


def as_columns(b: "Any", rows: int, name: str = "b") -> "tuple[Matrix, bool]":
    """A matrix with that many rows, and whether it was given as a vector, which becomes one column."""
    items: Any = b.to_rows() if isinstance(b, Matrix) else list(b) if is_iterable(b) else None
    if items is None or len(items) != rows:
        raise errors.ShapeError(f"{name} must have {rows} entries or rows, not {len(items) if items else 'none'}")
    is_vector = not is_iterable(items[0])
    return as_matrix([[entry] for entry in items] if is_vector else items, name), is_vector


def require(status: int) -> None:
    """The inputs were checked, so this is about the arithmetic."""
    if status == errors.SINGULAR:
        raise errors.SingularError("the columns of the matrix are dependent, to working precision")
    if status == errors.NOT_POSITIVE_DEFINITE:
        raise errors.NotPositiveDefiniteError("the matrix is not positive definite, to working precision")
    if status == errors.UNDERDETERMINED:
        raise errors.UnderdeterminedError("the matrix has fewer rows than columns; use min_norm_solve")
    if status == errors.NON_FINITE:
        raise errors.NonFiniteError("the result is too large for a float")
    if status != errors.OK:
        raise errors.ShapeError("the shapes do not match")


def require_finite(numbers: "Iterable[float]") -> None:
    require(errors.OK if all(isfinite(number) for number in numbers) else errors.NON_FINITE)
