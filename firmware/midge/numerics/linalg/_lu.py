"""P A = L U, by Gaussian elimination with partial pivoting."""

from midge.numerics._scalar import real
from midge.numerics.errors import NON_FINITE, OK, SHAPE_MISMATCH, SINGULAR
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import Line, all_finite, product, stored_epsilon, whole, zeros
from midge.subset import Floats, Ints, ints, value


@value
class LU:
    """`factor` a square matrix, then `solve` with it at will. After a failed `factor`, `solve` fails alike."""

    _factors: Matrix  # U, with L below the diagonal; L's own diagonal is ones
    _swaps: Ints  # step k swapped row k with this one
    _row_units: Floats  # what each row of the factors has been divided by; 1, unless it is minute beside another
    _column_sizes: Floats
    _probe: Floats
    _status: Ints

    def __init__(self, size: int, as_list: bool = False) -> None:
        self._factors = Matrix(size, size, as_list)
        self._swaps = ints(size)
        self._row_units = zeros(size, as_list)
        self._column_sizes = zeros(size, as_list)
        self._probe = zeros(size, as_list)
        self._status = ints([SINGULAR])

    def factor(self, a: Matrix) -> int:
        """Returns OK, SINGULAR, NON_FINITE or SHAPE_MISMATCH."""
        status = a.copy_to(self._factors)
        if status == OK:
            self._eliminate()
            status = NON_FINITE if not all_finite(self._factors.data) else SINGULAR if self._is_singular(a) else OK
        self._status[0] = status
        return status

    def solve(self, b: Floats, out: Floats) -> int:
        """Solve A · out = b. `out` may be `b`."""
        if len(b) != self._factors.rows or len(out) != len(b):
            return SHAPE_MISMATCH
        if self._status[0] != OK:
            return self._status[0]
        whole(out).copy_from(whole(b))
        self._substitute(whole(out))
        return OK if all_finite(out) else NON_FINITE

    def solve_matrix(self, b: Matrix, out: Matrix) -> int:
        """The same for each column. With the identity as `b`, it gives the inverse."""
        if b.rows != self._factors.rows or not out._has_shape(b.rows, b.columns):
            return SHAPE_MISMATCH
        if self._status[0] != OK:
            return self._status[0]
        b.copy_to(out)
        for j in range(out.columns):
            self._substitute(out._column(j))
        return OK if all_finite(out.data) else NON_FINITE

    def determinant(self) -> float:
        """After a `factor` that returned OK or SINGULAR."""
        result = product(self._factors._diagonal(), whole(self._row_units))
        for k in range(self._factors.rows):
            result = result if self._swaps[k] == k else -result
        return result

    def _eliminate(self) -> None:
        factors, size = self._factors, self._factors.rows
        whole(self._row_units).fill(1.0)
        for k in range(size):
            column, best = factors._column(k), k
            for i in range(k + 1, size):
                if abs(real(column[i])) > abs(real(column[best])):
                    best = i
            self._swaps[k] = best
            if best != k:
                factors._row(k).swap(factors._row(best))
                self._row_units[k], self._row_units[best] = self._row_units[best], self._row_units[k]
            if real(column[k]) != 0.0:
                self._enlarge_minute_rows(k)
                column.part(k + 1, size).divide(column[k])
                pivot_row = factors._row(k).part(k + 1, size)
                for i in range(k + 1, size):
                    factors._row(i).part(k + 1, size).add(pivot_row, -column[i])

    def _enlarge_minute_rows(self, k: int) -> None:
        """Those whose multiple of the pivot's row would underflow, and so not be subtracted."""
        factors, size = self._factors, self._factors.rows
        minute = 1e-30 * abs(real(factors[k, k]))
        for i in range(k + 1, size):
            if 0.0 < abs(real(factors[i, k])) < minute:
                unit = factors._row(i).part(k, size).largest()
                if unit < 1.0:
                    factors._row(i).divide(unit)
                    self._row_units[i] *= unit

    def _substitute(self, x: Line) -> None:
        size = x.count
        self._permute(x)
        for i in range(size):
            x[i] = x[i] - self._factors._row(i).part(0, i).dot(x)
        for i in range(size - 1, -1, -1):
            row = self._factors._row(i)
            x[i] = (x[i] - row.part(i + 1, size).dot(x.part(i + 1, size))) / row[i]

    def _permute(self, x: Line) -> None:
        """Do to a right side what was done to the rows, but for subtracting."""
        for k in range(x.count):
            other = self._swaps[k]
            x[k], x[other] = x[other], x[k]
            if self._row_units[k] < 1.0:
                x[k] = x[k] / self._row_units[k]

    def _is_singular(self, a: Matrix) -> bool:
        """Whether rounding the entries could change a solution by its own size.

        Rounding seldom leaves a zero pivot, and a small one may only mean small units. So this solves for a right side
        as large as each row, with the signs that make the solution grow (Cline, Moler, Stewart and Wilkinson, 1979),
        and with each column in units of its largest entry.
        """
        size, units, x = a.rows, self._column_sizes, self._probe
        epsilon = stored_epsilon(x)
        for j in range(size):
            units[j] = a._column(j).largest()
            if real(self._factors[j, j]) == 0.0:
                return True
        for i in range(size):
            row = a._row(i)
            x[i] = 0.0
            for j in range(size):
                x[i] += abs(real(row[j])) / units[j]
        self._permute(whole(x))
        for i in range(size):
            x[i] = _away_from_zero(-real(self._factors._row(i).part(0, i).dot(whole(x))), x[i])
        for i in range(size - 1, -1, -1):
            row = self._factors._row(i)
            for j in range(i + 1, size):
                x[i] -= real(row[j]) / units[j] * x[j]
            x[i] = x[i] / real(row[i]) * units[i]
            if not abs(x[i]) * epsilon < 0.5:
                return True
        return False


def _away_from_zero(start: float, distance: float) -> float:
    return start + distance if start >= 0.0 else start - distance
