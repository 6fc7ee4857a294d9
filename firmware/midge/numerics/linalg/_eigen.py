"""A = V Λ Vᵀ for a symmetric A, by cyclic Jacobi rotations (Rutishauser, 1966)."""

from midge.numerics._scalar import real, sqrt
from midge.numerics.errors import NO_CONVERGENCE, NON_FINITE, OK, SHAPE_MISMATCH
from midge.numerics.linalg._jacobi import DERIVATIVE_SWEEPS, MOST_SWEEPS, normalize, rotate, rotation, underflow
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import all_finite, has_derivatives, stored_epsilon, whole, zeros
from midge.subset import Floats, value


@value
class SymmetricEigen:
    """`factor` a symmetric matrix, then read its `values` and `vectors`."""

    values: Floats  # least first
    vectors: Matrix  # orthonormal columns, one for each value
    _work: Matrix  # A, turned until it is diagonal

    def __init__(self, size: int, as_list: bool = False) -> None:
        self.vectors = Matrix(size, size, as_list)
        self.values = zeros(size, as_list)
        self._work = Matrix(size, size, as_list)

    def factor(self, a: Matrix) -> int:
        """Reads the lower triangle. Returns OK, NON_FINITE, NO_CONVERGENCE or SHAPE_MISMATCH."""
        work = self._work
        if a.copy_to(work) != OK:
            return SHAPE_MISMATCH
        for i in range(work.rows):
            work._column(i).part(0, i).copy_from(work._row(i))
        if not all_finite(work.data):
            return NON_FINITE
        self.vectors.set_identity()
        unit = normalize(whole(work.data))
        for _ in range(MOST_SWEEPS):
            if self._sweep() == 0.0:
                break
        else:
            return NO_CONVERGENCE
        if has_derivatives(work.data):
            for _ in range(DERIVATIVE_SWEEPS):
                self._sweep_derivatives()
        self._finish(unit)
        return OK if all_finite(self.values) else NON_FINITE

    def _sweep(self) -> float:
        """Clear each entry that is not yet negligible. Returns the largest such."""
        work, worst, epsilon = self._work, 0.0, stored_epsilon(self.values)
        for q in range(work.rows):
            for p in range(q):
                first, second, coupling = real(work[p, p]), real(work[q, q]), real(work[p, q])
                # Judged by its own two diagonal entries, so that small eigenvalues keep their digits.
                if abs(coupling) > max(epsilon * sqrt(abs(first)) * sqrt(abs(second)), underflow(epsilon)):
                    worst = max(worst, abs(coupling))
                    self._rotate(p, q, second - first, coupling)
        return worst

    def _sweep_derivatives(self) -> None:
        """Equal eigenvalues have no vectors of their own, so such a pair is left as it is."""
        work = self._work
        rounding = 16 * work.rows * stored_epsilon(self.values) * work._diagonal().largest()
        for q in range(work.rows):
            for p in range(q):
                gap = work[q, q] - work[p, p]
                if abs(real(gap)) > rounding:
                    self._rotate(p, q, gap, work[p, q])

    def _rotate(self, p: int, q: int, gap: float, coupling: float) -> None:
        work = self._work
        cosine, sine = rotation(gap, coupling)
        rotate(work._row(p), work._row(q), cosine, sine)
        rotate(work._column(p), work._column(q), cosine, sine)
        rotate(self.vectors._column(p), self.vectors._column(q), cosine, sine)
        work[p, q] = work[q, p] = work[p, q] - real(work[p, q])  # its value is only rounding, but not its derivatives

    def _finish(self, unit: float) -> None:
        values, count = self.values, len(self.values)
        for k in range(count):
            values[k] = self._work[k, k] * unit
        for k in range(count):
            best = k
            for other in range(k + 1, count):
                if real(values[other]) < real(values[best]):
                    best = other
            values[k], values[best] = values[best], values[k]
            self.vectors._column(k).swap(self.vectors._column(best))
