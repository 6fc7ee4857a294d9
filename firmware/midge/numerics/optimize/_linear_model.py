"""The residuals near a point, r + J · step, and the steps that make them shortest.

Each parameter is measured in its own unit, so that the choice of metres or millimetres changes nothing. With D those
scales, J D⁻¹ = Q R and R = U Σ Vᵀ. Along the columns of V the problem falls apart into one division for each singular
value, so a step of any length is cheap, and directions that the data do not fix are simply left out.
Steps are kept along those columns, and in units of the residual's length, so that no square overflows.
"""

from math import isfinite

from midge.numerics._scalar import epsilon
from midge.numerics.errors import OK, NonFiniteError, UnderdeterminedError
from midge.numerics.linalg import QR, SVD, Matrix, dot, norm
from midge.subset import const, floats

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge.numerics._solving.problem import Problem
    from midge.subset import Floats

_MOST_REFINEMENTS = const(30)


class LinearModel:
    def __init__(self, problem: "Problem") -> None:
        rows, columns = len(problem.point.residuals), len(problem.point.x)
        if rows < columns:
            raise UnderdeterminedError(f"there are {rows} residuals for {columns} parameters")
        # Buffers save memory, but a build makes them 32-bit even where the interpreter's floats are 64-bit.
        as_list = floats([1.0 + epsilon()])[0] == 1.0
        self._problem = problem
        self._tall = Matrix(rows, columns, as_list)  # J D⁻¹, and then Q
        self._triangle = Matrix(columns, columns, as_list)
        self._qr = QR(rows, columns, as_list)
        self._svd = SVD(columns, columns, as_list)
        self._scales = [1.0] * columns
        self._values: list[float] = []  # the singular values that are not just rounding
        self.residuals: list[float] = []  # the part of r that a step can change

    def linearize(self) -> list[float]:
        """Find the Jacobian at the problem's point, and give the lengths of its columns. `factor` comes next."""
        lengths = []
        for j, column in enumerate(self._problem.columns()):
            lengths.append(norm(column))
            if not isfinite(lengths[j]):
                error = NonFiniteError(f"the derivatives by parameter {j} are too large for these floats")
                raise self._problem.report("stalled").attached_to(error)
            for i, slope in enumerate(column):
                self._tall[i, j] = slope
        return lengths

    def factor(self, scales: list[float]) -> None:
        """No scale is below its column's length."""
        self._scales = [scale or 1.0 for scale in scales]
        for i in range(self._tall.rows):
            for j, scale in enumerate(self._scales):
                self._tall[i, j] /= scale
        self._qr.factor(self._tall, pivoting=False)  # the SVD finds the rank
        self._qr.unpack(self._tall, self._triangle)
        if self._svd.factor(self._triangle) != OK:
            raise self._problem.singular()
        rounding = 2.0 * len(scales) * epsilon() * max(self._svd.values[0], 1e-3)
        self._values = [value for value in self._svd.values if value > rounding]
        self._problem.rank = len(self._values)
        self.residuals = self.project(self._problem.point.residuals)

    def project(self, residuals: "Floats") -> list[float]:
        """Uᵀ Qᵀ r."""
        along_q: Any = [0.0] * len(self._scales)
        along_u: Any = [0.0] * len(self._scales)
        self._tall.transposed_apply(residuals, along_q)
        self._svd.u.transposed_apply(along_q, along_u)
        return [part / self._problem.point.norm for part in along_u[: len(self._values)]]

    def best_fall(self) -> float:
        """The share of the sum of squares that the undamped step should remove."""
        return dot(self.residuals, self.residuals)

    def fall(self, step: list[float]) -> float:
        """The share that this step should remove."""
        return -sum(change * (2.0 * part + change) for change, part in zip(self.effect(step), self.residuals))

    def effect(self, step: list[float]) -> list[float]:
        """J · step."""
        return [value * part for value, part in zip(self._values, step)]

    def solve(self, residuals: list[float], damping: float) -> list[float]:
        """The step that minimises |r + J step|² + damping |step|²."""
        return [-value * part / (value * value + damping) for value, part in zip(self._values, residuals)]

    def damping_for(self, radius: float) -> float:
        """The damping whose step is about that long; zero if the undamped step is shorter.

        The reciprocal of the length is concave and almost linear in the damping, so Newton's method on it climbs from
        zero without overshooting (Hebden, 1973).
        """
        damping = 0.0
        for _ in range(_MOST_REFINEMENTS):
            step = self.solve(self.residuals, damping)
            length = norm(step)
            if length <= 1.1 * radius:
                break
            slope = sum((part / length) ** 2 / (value * value + damping) for value, part in zip(self._values, step))
            damping += (length / radius - 1.0) / slope
        return damping

    def in_parameters(self, step: list[float]) -> list[float]:
        """D⁻¹ V · step."""
        padded: Any = step + [0.0] * (len(self._scales) - len(step))
        scaled: Any = [0.0] * len(self._scales)
        self._svd.vt.transposed_apply(padded, scaled)
        unit = self._problem.point.norm
        return [part / scale * unit for part, scale in zip(scaled, self._scales)]
