"""A P = Q R, by Householder reflections with column pivoting (Businger and Golub, 1965)."""

from midge.numerics._scalar import real
from midge.numerics.errors import NON_FINITE, OK, SHAPE_MISMATCH, SINGULAR, UNDERDETERMINED
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import Line, all_finite, stored_epsilon, whole, zeros
from midge.subset import Floats, Ints, ints, value


@value
class QR:
    """`factor` a matrix, then `solve` least-squares problems with it. After a failed `factor`, `solve` fails alike.

    Each pivot is the column that is most independent of those before, as a share of its own length. So the units of
    the unknowns change neither the order nor the rank.
    """

    order: Ints  # column k of Q R is this column of A
    _factors: Matrix  # R, with each reflection's vector below the diagonal; that vector starts with an implied 1
    _weights: Floats  # a reflection is I - weight · v vᵀ
    _lengths: Floats  # of A's columns
    _work: Floats
    _status: Ints

    def __init__(self, rows: int, columns: int, as_list: bool = False) -> None:
        self._factors = Matrix(rows, columns, as_list)
        self.order = ints(range(columns))
        self._weights = zeros(min(rows, columns), as_list)
        self._lengths = zeros(columns, as_list)
        self._work = zeros(rows, as_list)
        self._status = ints([SINGULAR])

    def factor(self, a: Matrix, pivoting: bool = True) -> int:
        """Returns OK, NON_FINITE or SHAPE_MISMATCH; or, with sound factors, UNDERDETERMINED or SINGULAR."""
        status = a.copy_to(self._factors)
        if status == OK:
            self._triangulate(pivoting)
            if not (all_finite(self._factors.data) and all_finite(self._lengths)):
                status = NON_FINITE
            elif self.rank() < a.columns:
                status = UNDERDETERMINED if a.rows < a.columns else SINGULAR
        self._status[0] = status
        return status

    def rank(self) -> int:
        """How many columns, from the first in `order`, are independent to working precision."""
        rounding = 2 * max(self._factors.rows, self._factors.columns) * stored_epsilon(self._work)
        for k in range(len(self._weights)):
            if not abs(real(self._factors[k, k])) > rounding * self._lengths[self.order[k]]:
                return k
        return len(self._weights)

    def solve(self, b: Floats, out: Floats) -> int:
        """Make A · out - b as short as it can be."""
        if len(b) != self._factors.rows or len(out) != self._factors.columns:
            return SHAPE_MISMATCH
        if self._status[0] != OK:
            return self._status[0]
        self._solve(whole(b), whole(out))
        return OK if all_finite(out) else NON_FINITE

    def solve_matrix(self, b: Matrix, out: Matrix) -> int:
        """The same for each column."""
        if b.rows != self._factors.rows or not out._has_shape(self._factors.columns, b.columns):
            return SHAPE_MISMATCH
        if self._status[0] != OK:
            return self._status[0]
        for j in range(b.columns):
            self._solve(b._column(j), out._column(j))
        return OK if all_finite(out.data) else NON_FINITE

    def unpack(self, q: Matrix, r: Matrix) -> int:
        """Write out the factors. With k the lesser of A's rows and columns, Q has k columns and R has k rows."""
        count = len(self._weights)
        if not (q._has_shape(self._factors.rows, count) and r._has_shape(count, self._factors.columns)):
            return SHAPE_MISMATCH
        q.set_identity()
        for j in range(count):
            for k in range(j, -1, -1):
                self._reflect(k, q._column(j))
            r._row(j).copy_from(self._factors._row(j))
            r._row(j).part(0, j).fill(0.0)
        return OK

    def _triangulate(self, pivoting: bool) -> None:
        factors = self._factors
        for j in range(factors.columns):
            self.order[j] = j
            self._lengths[j] = real(factors._column(j).norm())
        for k in range(len(self._weights)):
            best = self._most_independent(k) if pivoting else k
            if best != k:
                factors._column(k).swap(factors._column(best))
                self.order[k], self.order[best] = self.order[best], self.order[k]
            self._make_reflection(k)
            for j in range(k + 1, factors.columns):
                self._reflect(k, factors._column(j))

    def _most_independent(self, k: int) -> int:
        """What is left of each column is measured afresh, since subtracting from its last length would cancel."""
        best, best_share = k, 0.0
        for j in range(k, self._factors.columns):
            left = real(self._factors._column(j).part(k, self._factors.rows).norm())
            length = self._lengths[self.order[j]]
            if length > 0.0 and left / length > best_share:
                best, best_share = j, left / length
        return best

    def _make_reflection(self, k: int) -> None:
        """The one that clears column k below the diagonal."""
        column = self._factors._column(k).part(k, self._factors.rows)
        length, first = column.norm(), column[0]
        self._weights[k] = 0.0
        if real(length) > 0.0:
            diagonal = -length if real(first) >= 0.0 else length  # opposite in sign, so that nothing cancels
            column.divide(diagonal)
            self._weights[k] = 1.0 - column[0]
            column.divide(-self._weights[k])
            column[0] = diagonal

    def _reflect(self, k: int, x: Line) -> None:
        vector, tail = self._factors._column(k).part(k + 1, x.count), x.part(k + 1, x.count)
        overlap = (x[k] + vector.dot(tail)) * self._weights[k]
        x[k] = x[k] - overlap
        tail.add(vector, -overlap)

    def _solve(self, b: Line, out: Line) -> None:
        x, count = whole(self._work), out.count
        x.copy_from(b)
        for k in range(count):
            self._reflect(k, x)
        for k in range(count - 1, -1, -1):
            row = self._factors._row(k)
            x[k] = (x[k] - row.part(k + 1, count).dot(x.part(k + 1, count))) / row[k]
            out[self.order[k]] = x[k]
