"""exp(A), by Taylor's series for a small fraction of A, then repeated squaring (Moler and Van Loan, 2003)."""

from midge.numerics._scalar import epsilon, isfinite, real
from midge.numerics.errors import NON_FINITE, OK, SHAPE_MISMATCH
from midge.numerics.linalg._matrix import Matrix
from midge.numerics.linalg._vectors import all_finite, has_derivatives, whole, zeros
from midge.subset import Floats, value


@value
class Exponential:
    """Room to `compute` the exponentials of square matrices of one size."""

    _fraction: Matrix  # X: A over a power of two, with a norm of at most 1
    _squared: Matrix
    _work: Matrix
    _excess: Floats  # the result's diagonal, less 1

    def __init__(self, size: int, as_list: bool = False) -> None:
        self._fraction = Matrix(size, size, as_list)
        self._squared = Matrix(size, size, as_list)
        self._work = Matrix(size, size, as_list)
        self._excess = zeros(size, as_list)

    def compute(self, a: Matrix, out: Matrix) -> int:
        """out = exp(a). `out` may be `a`. Returns OK, NON_FINITE or SHAPE_MISMATCH."""
        if not out._has_shape(a.rows, a.columns) or a.copy_to(self._fraction) != OK:
            return SHAPE_MISMATCH
        size = largest_row_sum(a)
        if not (all_finite(a.data) and isfinite(2.0 * size)):
            return NON_FINITE
        divisor, squarings = 1.0, 0
        while divisor < size:
            divisor *= 2.0
            squarings += 1
        whole(self._fraction.data).divide(divisor)
        self._series(out)
        for _ in range(squarings):
            self._square(out)
        return OK if all_finite(out.data) else NON_FINITE

    def _series(self, out: Matrix) -> None:
        """The count of terms is fixed, since one whose value is negligible may have derivatives that are not."""
        x, work = self._fraction, self._work
        degree = 19 if epsilon() < 1e-10 else 11  # 1 / (degree + 1)! is below the rounding
        if has_derivatives(x.data):
            degree += 20  # each order of derivative uses up one term, and autodiff goes to the 20th
        x.multiply(x, self._squared)
        work.set_identity()
        for k in range(degree - 1, 0, -2):  # Horner's rule, two terms at a time: I + X / k + X² work / (k (k + 1))
            if k == degree - 1:
                self._squared.copy_to(out)
            else:
                self._squared.multiply(work, out)
            work.set_identity()
            work.add(x, work, 1.0 / k)
            work.add(out, work, 1.0 / (k * (k + 1)))
        x.multiply(work, out)  # exp(X) - I
        for i in range(out.rows):
            self._excess[i] = out[i, i]
            out[i, i] = out[i, i] + 1.0

    def _square(self, out: Matrix) -> None:
        """A slow mode beside a fast one starts so near 1 that it would round away. Its distance from 1 does not."""
        before, size = self._work, out.rows
        out.copy_to(before)
        before.multiply(before, out)
        for i in range(size):
            before[i, i] = self._excess[i]
            excess = self._excess[i] * 2.0 + before._row(i).dot(before._column(i))
            if abs(real(excess)) < 0.5:
                out[i, i] = excess + 1.0
            else:
                excess = out[i, i] - 1.0
            self._excess[i] = excess


def largest_row_sum(a: Matrix) -> float:
    """The infinity norm, without derivatives."""
    largest = 0.0
    for i in range(a.rows):
        row, total = a._row(i), 0.0
        for j in range(a.columns):
            total += abs(real(row[j]))
        largest = max(largest, total)
    return largest
