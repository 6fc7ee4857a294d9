"""Gauss-Newton: repeated linear least squares, for a start that is already close."""

from math import sqrt

from midge.numerics._scalar import epsilon
from midge.numerics._solving.line_search import advance
from midge.numerics._solving.problem import Problem, tolerance
from midge.numerics.optimize._linear_model import LinearModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge.numerics._solving.problem import Function
    from midge.numerics._solving.report import Report


def gauss_newton(
    residuals: "Function",
    start: "Any",
    jacobian: "Function | None" = None,
    *,
    backtrack: bool = True,
    xtol: "float | None" = None,
    ftol: "float | None" = None,
    max_iterations: int = 500,
) -> "Report":
    """As `levenberg_marquardt`, but undamped, so the Jacobian must have full rank.

    With `backtrack`, a step is halved until the sum of squares falls.
    """
    ftol = tolerance(ftol, epsilon(), "ftol")
    problem = Problem(residuals, start, jacobian, xtol)
    model = LinearModel(problem)
    while problem.point.norm > 0.0:
        if problem.iterations >= max_iterations:
            raise problem.out_of_iterations()
        problem.iterations += 1
        model.factor(model.linearize())
        if problem.rank != len(problem.point.x):
            raise problem.singular()
        step = model.in_parameters(model.solve(model.residuals, 0.0))
        has_moved = advance(problem, step, backtrack)
        if problem.is_negligible(step):
            return problem.report("step")
        if model.best_fall() <= ftol:
            return problem.report("cost")
        if not has_moved:
            if (problem.is_small(step) or model.best_fall() <= sqrt(epsilon())) and problem.attempt(step):
                return problem.report("rounding")
            raise problem.stalled()
    return problem.report("residual")
