"""A = L Lᵀ for a symmetric, positive definite A."""

from midge.numerics._scalar import isfinite, real, sqrt
from midge.numerics.errors import NON_FINITE, NOT_POSITIVE_DEFINITE, OK, SHAPE_MISMATCH
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import all_finite, stored_epsilon, zeros
from midge.subset import Floats, Ints, ints, value


@value
class Cholesky:
    """`factor` a matrix, then `solve` with it as often as needed. After a failed `factor`, `solve` fails alike.

    Filters run this at every tick, so it indexes the storage itself: entry (i, j) is at i * size + j.
    """

    lower: Matrix  # L
    _reciprocals: Floats  # of its diagonal, since a division costs several multiplications
    _status: Ints

    def __init__(self, size: int, as_list: bool = False) -> None:
        self.lower = Matrix(size, size, as_list)
        self._reciprocals = zeros(size, as_list)
        self._status = ints([NOT_POSITIVE_DEFINITE])

    def factor(self, a: Matrix) -> int:
        """Reads the lower triangle. Returns OK, NOT_POSITIVE_DEFINITE, NON_FINITE or SHAPE_MISMATCH."""
        size = self.lower.rows
        self._status[0] = self._factor(a.data, size) if a._has_shape(size, size) else SHAPE_MISMATCH
        return self._status[0]

    def solve(self, b: Floats, out: Floats) -> int:
        """Solve A · out = b. `out` may be `b`."""
        if len(b) != self.lower.rows or len(out) != len(b):
            return SHAPE_MISMATCH
        return self._solve(b, out, 1)

    def solve_matrix(self, b: Matrix, out: Matrix) -> int:
        """The same for each column."""
        if b.rows != self.lower.rows or not out._has_shape(b.rows, b.columns):
            return SHAPE_MISMATCH
        return self._solve(b.data, out.data, b.columns)

    def determinant(self) -> float:
        """Zero after a failed `factor`."""
        root = 1.0
        for i in range(self.lower.rows):
            root = root * self.lower[i, i]
        return root * root if self._status[0] == OK else 0.0

    def _factor(self, a: Floats, size: int) -> int:
        lower, reciprocals = self.lower.data, self._reciprocals
        rounding = size * stored_epsilon(reciprocals)
        for i in range(size):
            row = i * size
            pivot = diagonal = a[row + i]
            for j in range(i):
                above = j * size
                entry = a[row + j]
                for k in range(j):
                    entry = entry - lower[row + k] * lower[above + k]
                lower[row + j] = entry = entry * reciprocals[j]
                pivot = pivot - entry * entry
            if not real(pivot) > rounding * real(diagonal):  # also where an entry so far was not finite
                return NOT_POSITIVE_DEFINITE if all_finite(a) else NON_FINITE
            lower[row + i] = root = sqrt(pivot)
            reciprocals[i] = 1.0 / root
        return OK

    def _solve(self, b: Floats, x: Floats, columns: int) -> int:
        if self._status[0] != OK:
            return self._status[0]
        lower, reciprocals, size = self.lower.data, self._reciprocals, self.lower.rows
        for column in range(columns):
            for i in range(size):  # L y = b
                entry = b[i * columns + column]
                for k in range(i):
                    entry = entry - lower[i * size + k] * x[k * columns + column]
                x[i * columns + column] = entry * reciprocals[i]
            for i in range(size - 1, -1, -1):  # Lᵀ x = y
                entry = x[i * columns + column]
                for k in range(i + 1, size):
                    entry = entry - lower[k * size + i] * x[k * columns + column]
                x[i * columns + column] = entry * reciprocals[i]
            if not isfinite(x[column]):  # every other entry went into the first
                return NON_FINITE
        return OK
