"""A = L Lᵀ for a symmetric, positive definite A."""

from midge.numerics._scalar import isfinite, real, sqrt
from midge.numerics.errors import NON_FINITE, NOT_POSITIVE_DEFINITE, OK, SHAPE_MISMATCH
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import Line, all_finite, product, stored_epsilon, whole, zeros
from midge.subset import Floats, Ints, ints, value


@value
class Cholesky:
    """`factor` a matrix, then `solve` with it as often as needed. After a failed `factor`, `solve` fails alike."""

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
        self._status[0] = self._factor(a, size) if a._has_shape(size, size) else SHAPE_MISMATCH
        return self._status[0]

    def solve(self, b: Floats, out: Floats) -> int:
        """Solve A · out = b. `out` may be `b`."""
        if len(b) != self.lower.rows or len(out) != len(b):
            return SHAPE_MISMATCH
        return self._solve(whole(b), whole(out))

    def solve_matrix(self, b: Matrix, out: Matrix) -> int:
        """The same for each column."""
        if b.rows != self.lower.rows or not out._has_shape(b.rows, b.columns):
            return SHAPE_MISMATCH
        for j in range(b.columns):
            status = self._solve(b._column(j), out._column(j))
            if status != OK:
                return status
        return OK

    def determinant(self) -> float:
        """Zero after a failed `factor`."""
        return product(self.lower._diagonal(), self.lower._diagonal()) if self._status[0] == OK else 0.0

    def _factor(self, a: Matrix, size: int) -> int:
        lower, reciprocals = self.lower, self._reciprocals
        rounding = size * stored_epsilon(reciprocals)
        for i in range(size):
            pivot = diagonal = a[i, i]
            for j in range(i):
                entry = a[i, j]
                for k in range(j):
                    entry = entry - lower[i, k] * lower[j, k]
                lower[i, j] = entry = entry * reciprocals[j]
                pivot = pivot - entry * entry
            if not real(pivot) > rounding * real(diagonal):  # also where an entry so far was not finite
                return NOT_POSITIVE_DEFINITE if all_finite(a.data) else NON_FINITE
            lower[i, i] = root = sqrt(pivot)
            reciprocals[i] = 1.0 / root
        return OK

    def _solve(self, b: Line, x: Line) -> int:
        if self._status[0] != OK:
            return self._status[0]
        lower, reciprocals, size = self.lower, self._reciprocals, self.lower.rows
        for i in range(size):  # L y = b
            entry = b[i]
            for k in range(i):
                entry = entry - lower[i, k] * x[k]
            x[i] = entry * reciprocals[i]
        for i in reversed(range(size)):  # Lᵀ x = y
            entry = x[i]
            for k in range(i + 1, size):
                entry = entry - lower[k, i] * x[k]
            x[i] = entry * reciprocals[i]
        return OK if isfinite(x[0]) else NON_FINITE  # every other entry went into the first
