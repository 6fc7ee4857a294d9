"""Matrices are given out as tuples of rows, and taken in as any sequences of rows.

Ticks run these checks too, and can raise only built-in errors.
"""

from midge.numerics._scalar import real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    Rows: TypeAlias = Sequence[Sequence[float]]
    _Row2: TypeAlias = tuple[float, float]
    _Row3: TypeAlias = tuple[float, float, float]
    _Row4: TypeAlias = tuple[float, float, float, float]
    Row6: TypeAlias = tuple[float, float, float, float, float, float]
    Matrix2: TypeAlias = tuple[_Row2, _Row2]
    Matrix3: TypeAlias = tuple[_Row3, _Row3, _Row3]
    Matrix4: TypeAlias = tuple[_Row4, _Row4, _Row4, _Row4]
    Matrix6: TypeAlias = tuple[Row6, Row6, Row6, Row6, Row6, Row6]

_LARGEST_DEFECT = 0.03**2  # lets through a matrix that was written with two decimals


def require_square(rows: "Rows", size: int) -> None:
    if len(rows) != size:
        raise ValueError("the matrix has the wrong number of rows")
    for row in rows:
        if len(row) != size:
            raise ValueError("a row of the matrix has the wrong length")


def require_rigid(squared_defect: float) -> None:
    """Takes the sum of the squares of what would be zero in a true rotation or pose."""
    if not real(squared_defect) < _LARGEST_DEFECT:
        raise ValueError("the matrix is not that of a rotation or a rigid motion")
