"""Newton's method, for one equation or a square system."""

from math import isfinite, sqrt

from midge.numerics import linalg
from midge.numerics._scalar import epsilon
from midge.numerics._solving.line_search import advance
from midge.numerics._solving.problem import Problem
from midge.numerics.errors import OK, ShapeError, UnderdeterminedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge.numerics._solving.problem import Function
    from midge.numerics._solving.report import Report

_FAINT = 1e-30  # near the least of 32-bit floats


def newton(
    f: "Function",
    start: "Any",
    jacobian: "Function | None" = None,
    *,
    backtrack: bool = True,
    xtol: "float | None" = None,
    max_iterations: int = 500,
) -> "Report":
    """A root of `f` near `start`. Both `start` and the value of `f` are one number, or as many as each other.

    Derivatives come from `jacobian(x)`, as a number or rows; or else by autodiff, or by finite differences if `f`
    cannot take duals. With `backtrack`, a step is halved until the residual falls. It stops when a step is within
    `xtol` of each unknown's size: by default a few times the floats' epsilon.
    """
    problem = Problem(f, start, jacobian, xtol)
    equations, unknowns = len(problem.point.residuals), len(problem.point.x)
    if equations < unknowns:
        raise UnderdeterminedError(f"there are {equations} equations for {unknowns} unknowns")
    if equations > unknowns:
        raise ShapeError(f"there are {equations} equations for {unknowns} unknowns; use optimize.levenberg_marquardt")

    is_close = False
    while problem.point.norm > 0.0:
        if problem.iterations >= max_iterations:
            raise problem.out_of_iterations()
        problem.iterations += 1
        step = _newton_step(problem)
        if step is None:
            if is_close:  # the derivative vanishes at a multiple root
                return problem.report("rounding")
            raise problem.singular()
        is_close = problem.is_small(step)
        was_faint = problem.point.norm < _FAINT
        has_moved = advance(problem, step, backtrack)
        is_striding = linalg.norm(step) > sqrt(epsilon()) * max(problem.extent)
        if was_faint and problem.point.norm == 0.0 and is_striding and _newton_step(problem) is None:
            raise problem.singular()  # not a root, but a tail that has underflowed, as that of exp(-x) does
        if problem.is_negligible(step):
            return problem.report("step")
        if not has_moved:
            if is_close and problem.attempt(step):  # and not at the edge of the domain
                return problem.report("rounding")
            raise problem.stalled()
    return problem.report("residual")


def _newton_step(problem: Problem) -> "list[float] | None":
    """Solves J · step = -f. None if J is singular."""
    size = len(problem.point.x)
    step: Any = [-residual for residual in problem.point.residuals]
    if size == 1:  # which spares a board the matrix code
        slope = next(problem.columns())[0]
        return [step[0] / slope] if slope != 0.0 and isfinite(step[0] / slope) else None
    matrix, factors = linalg.Matrix(size, size, as_list=True), linalg.LU(size, as_list=True)
    for j, column in enumerate(problem.columns()):
        for i, slope in enumerate(column):
            matrix[i, j] = slope
    factors.factor(matrix)
    return step if factors.solve(step, step) == OK else None
