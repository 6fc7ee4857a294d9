"""A = U Σ Vᵀ, by one-sided Jacobi rotations (Hestenes, 1958), which find even small singular values accurately."""

from midge.numerics._scalar import real
from midge.numerics.errors import NO_CONVERGENCE, NON_FINITE, OK, SHAPE_MISMATCH, SINGULAR
from midge.numerics.linalg._jacobi import DERIVATIVE_SWEEPS, MOST_SWEEPS, normalize, rotate, rotation, underflow
from midge.numerics.linalg._matrix import Matrix, check_shape
from midge.numerics.linalg._vectors import Line, all_finite, has_derivatives, stored_epsilon, whole, zeros
from midge.subset import Floats, Ints, ints, value

_INFINITY = float("inf")


@value
class SVD:
    """`factor` a matrix of any shape, then use its factors or `solve`. After a failed `factor`, `solve` fails alike.

    A singular value counts as zero if it is at most `rtol` of the largest. By default that is the floats' epsilon
    times the greater of the rows and columns.
    """

    u: Matrix  # orthonormal columns, as many as the lesser of A's rows and columns
    values: Floats  # largest first
    vt: Matrix  # as many orthonormal rows
    _work: Floats
    _status: Ints

    def __init__(self, rows: int, columns: int, as_list: bool = False) -> None:
        check_shape(rows, columns)
        count = min(rows, columns)
        self.u = Matrix(rows, count, as_list)
        self.values = zeros(count, as_list)
        self.vt = Matrix(count, columns, as_list)
        self._work = zeros(count, as_list)
        self._status = ints([SINGULAR])

    def factor(self, a: Matrix) -> int:
        """Returns OK, NON_FINITE, NO_CONVERGENCE or SHAPE_MISMATCH."""
        self._status[0] = self._factor(a) if a._has_shape(self.u.rows, self.vt.columns) else SHAPE_MISMATCH
        return self._status[0]

    def rank(self, rtol: "float | None" = None) -> int:
        share = max(self.u.rows, self.vt.columns) * stored_epsilon(self._work) if rtol is None else rtol
        for k in range(len(self.values)):
            if not real(self.values[k]) > share * real(self.values[0]):
                return k
        return len(self.values)

    def condition(self) -> float:
        """The largest singular value over the least; infinite if that is zero."""
        return self.values[0] / self.values[-1] if real(self.values[-1]) > 0.0 else _INFINITY

    def solve(self, b: Floats, out: Floats, rtol: "float | None" = None) -> int:
        """Of the vectors that make A · out - b as short as it can be, find the shortest."""
        if len(b) != self.u.rows or len(out) != self.vt.columns:
            return SHAPE_MISMATCH
        if self._status[0] != OK:
            return self._status[0]
        self._solve(whole(b), whole(out), self.rank(rtol))
        return OK if all_finite(out) else NON_FINITE

    def solve_matrix(self, b: Matrix, out: Matrix, rtol: "float | None" = None) -> int:
        """The same for each column. With the identity as `b`, it gives the pseudo-inverse."""
        if b.rows != self.u.rows or not out._has_shape(self.vt.columns, b.columns):
            return SHAPE_MISMATCH
        if self._status[0] != OK:
            return self._status[0]
        for j in range(b.columns):
            self._solve(b._column(j), out._column(j), self.rank(rtol))
        return OK if all_finite(out.data) else NON_FINITE

    def _solve(self, b: Line, out: Line, rank: int) -> None:
        for k in range(rank):
            self._work[k] = self.u._column(k).dot(b) / self.values[k]
        out.fill(0.0)
        for k in range(rank):
            out.add(self.vt._row(k), self._work[k])

    def _is_tall(self) -> bool:
        return self.u.rows >= self.vt.columns

    def _long(self, k: int) -> Line:
        """These start as A's columns, or its rows if those are longer, and are turned until they are orthogonal."""
        return self.u._column(k) if self._is_tall() else self.vt._row(k)

    def _short(self, k: int) -> Line:
        """These start as the identity's, and record the turns."""
        return self.vt._row(k) if self._is_tall() else self.u._column(k)

    def _factor(self, a: Matrix) -> int:
        if not all_finite(a.data):
            return NON_FINITE
        long, short = (self.u, self.vt) if self._is_tall() else (self.vt, self.u)
        a.copy_to(long)
        short.set_identity()
        unit, epsilon = normalize(whole(long.data)), stored_epsilon(self._work)
        for k in range(len(self.values)):
            # A dependent vector shrinks at every sweep, and may never turn orthogonal. At this length it is dropped.
            self._work[k] = max(self._measure(k) * epsilon * epsilon, underflow(epsilon))
        for _ in range(MOST_SWEEPS):
            if self._sweep() == 0.0:
                break
        else:
            return NO_CONVERGENCE
        if has_derivatives(long.data):
            for _ in range(DERIVATIVE_SWEEPS):
                self._sweep_derivatives()
        self._finish(unit)
        return OK if all_finite(self.values) else NON_FINITE

    def _measure(self, k: int) -> float:
        self.values[k] = length = real(self._long(k).norm())
        return length

    def _sweep(self) -> float:
        """Turn each pair that is not yet orthogonal. Returns the largest cosine between such a pair."""
        epsilon = stored_epsilon(self._work)
        worst, rounding = 0.0, (1.0 + 0.5 * self._long(0).count) * epsilon
        for q in range(len(self.values)):
            for p in range(q):
                first, second = self.values[p], self.values[q]
                if first > self._work[p] and second > self._work[q]:
                    cosine = real(self._cosine(p, q, underflow(epsilon)))
                    if abs(cosine) > rounding:
                        worst = max(worst, abs(cosine))
                        # These are the pair's dot products, over the product of their lengths.
                        self._rotate(p, q, second / first - first / second, cosine)
        return worst

    def _sweep_derivatives(self) -> None:
        """Equal singular values have no vectors of their own, so such a pair is left as it is."""
        for q in range(len(self.values)):
            for p in range(q):
                first, second = self.values[p], self.values[q]
                rounding = 16 * self._long(0).count * stored_epsilon(self._work) * whole(self.values).largest()
                if min(first, second, abs(first - second)) > rounding:
                    a, b = self._long(p), self._long(q)
                    self._rotate(p, q, b.dot(b) - a.dot(a), a.dot(b))

    def _cosine(self, p: int, q: int, least_product: float) -> float:
        first, second = self._long(p), self._long(q)
        first_length, second_length = self.values[p], self.values[q]
        if first_length * second_length > least_product:
            return first.dot(second) / (first_length * second_length)
        cosine = 0.0
        for i in range(first.count):
            cosine = cosine + (first[i] / first_length) * (second[i] / second_length)
        return cosine

    def _rotate(self, p: int, q: int, gap: float, coupling: float) -> None:
        cosine, sine = rotation(gap, coupling)
        rotate(self._long(p), self._long(q), cosine, sine)
        rotate(self._short(p), self._short(q), cosine, sine)
        self._measure(p)
        self._measure(q)

    def _finish(self, unit: float) -> None:
        """Sort the vectors by length, and part each into a singular value and a direction."""
        values, count = self.values, len(self.values)
        for k in range(count):
            values[k] = self._long(k).norm() if values[k] > self._work[k] else 0.0
        for k in range(count):
            best = k
            for other in range(k + 1, count):
                if real(values[other]) > real(values[best]):
                    best = other
            values[k], values[best] = values[best], values[k]
            self._long(k).swap(self._long(best))
            self._short(k).swap(self._short(best))
            if real(values[k]) > 0.0:
                self._long(k).divide(values[k])
            else:
                self._complete(k)
            values[k] = values[k] * unit

    def _complete(self, k: int) -> None:
        """A zero vector has no direction, so give it one that is orthogonal to those before."""
        vector = self._long(k)
        for axis in range(vector.count):
            vector.fill(0.0)
            vector[axis] = 1.0
            for _ in range(2):  # the second pass removes the rounding of the first
                for other in range(k):
                    vector.add(self._long(other), -vector.dot(self._long(other)))
            if real(vector.dot(vector)) * vector.count > 0.5:  # for some axis it is at least 1
                break
        vector.divide(vector.norm())
