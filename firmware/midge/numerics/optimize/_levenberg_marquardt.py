"""Levenberg-Marquardt as a scaled trust region (Moré, 1978), with steps that bend to follow a curved valley."""

from midge.numerics._scalar import epsilon
from midge.numerics._solving.problem import Problem, tolerance
from midge.numerics.linalg import norm
from midge.numerics.optimize._linear_model import LinearModel
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge.numerics._solving.problem import Function, Point
    from midge.numerics._solving.report import Report

# A step's quality is the fall in the sum of squares, over the fall that the linear model promised.
_ACCEPTABLE = 1e-4
_POOR = 0.25
_GOOD = 0.75

_MOST_BEND = 0.5  # of the step's length; past this, a second-order correction means nothing
_SCALE_MEMORY = 1.0
_MOST_TRIALS = const(200)
_FIRST = 1.0
_LEAST = 1e-3


def levenberg_marquardt(
    residuals: "Function",
    start: "Any",
    jacobian: "Function | None" = None,
    *,
    xtol: "float | None" = None,
    ftol: "float | None" = None,
    max_iterations: int = 1000,
) -> "Report":
    """The parameters, found from `start`, at which the sum of the squares of `residuals(parameters)` is locally least.

    Derivatives come from `jacobian(parameters)`, as rows; or else by autodiff, or by finite differences if `residuals`
    cannot take duals. It stops when an undamped step would change each parameter by at most `xtol` of its size, or
    the sum of squares by at most `ftol` of it. By default both are near the floats' epsilon.
    """
    ftol = tolerance(ftol, epsilon(), "ftol")
    problem = Problem(residuals, start, jacobian, xtol)
    model = LinearModel(problem)
    region = None
    while problem.point.norm > 0.0:
        if problem.iterations >= max_iterations:
            raise problem.out_of_iterations()
        problem.iterations += 1
        model.update(_SCALE_MEMORY if region else 0.0)
        region = region or _TrustRegion(problem, model)
        reason = region.iterate(ftol)
        if reason and model.is_stale:
            region = None  # old scales may be hiding a way down, so look again without them
        elif reason == "stalled":
            raise problem.stalled()
        elif reason:
            return problem.report(reason)
    return problem.report("residual")


class _TrustRegion:
    """How far the linear model is believed, in scaled parameters."""

    def __init__(self, problem: Problem, model: LinearModel) -> None:
        self._problem = problem
        self._model = model
        # At first a step may be as large as the parameters. A longer one can carry a rate to where it has no effect.
        size = norm([scale * x for scale, x in zip(model.scales, problem.point.x)])
        self._radius = max(_FIRST * size, _LEAST * problem.point.norm) if size > 0.0 else problem.point.norm

    def iterate(self, ftol: float) -> str:
        """Take one step, if one helps. Gives the reason to stop, or "" to go on."""
        problem, model = self._problem, self._model
        undamped = model.in_parameters(model.solve(model.residuals, 0.0))
        reason = "step" if problem.is_negligible(undamped) else "cost" if model.best_fall() <= ftol else ""
        if not reason:
            return self._descend()
        last = problem.attempt(undamped)
        if last is not None and last.norm <= problem.point.norm:
            problem.move_to(last)
        return reason

    def _descend(self) -> str:
        """Shrink the region until a step helps, or is too short to tell."""
        problem, model = self._problem, self._model
        unit = problem.point.norm
        for _ in range(_MOST_TRIALS):
            damping = model.damping_for(max(self._radius / unit, epsilon()))
            step = model.solve(model.residuals, damping)
            promised = model.fall(step)
            change = model.in_parameters(step)
            trial = problem.attempt(change)
            if trial is not None and self._fall_to(trial) < _GOOD * promised:
                trial = self._bent(step, damping, trial)
            fall = -1.0 if trial is None else self._fall_to(trial)

            if fall < _POOR * promised:
                self._radius = (0.5 if fall > -promised else 0.25) * norm(step) * unit
            elif fall > _GOOD * promised:
                self._radius = 2.0 * norm(step) * unit
            if trial is not None and fall > _ACCEPTABLE * promised:
                problem.move_to(trial)
                return ""
            if promised <= 4.0 * epsilon() or problem.is_negligible(change):
                return "stalled" if trial is None else "rounding"
        return "stalled"

    def _bent(self, step: list[float], damping: float, straight: "Point") -> "Point":
        """The better of the straight step's end, and that of a parabola which makes up for what the model missed.

        This is geodesic acceleration (Transtrum and Sethna, 2012), with the curvature taken from the straight step.
        """
        model = self._model
        reached = model.project(straight.residuals)
        missed = [end - start - change for end, start, change in zip(reached, model.residuals, model.effect(step))]
        bend = model.solve(missed, damping)
        if not norm(bend) <= _MOST_BEND * norm(step):
            return straight
        bent = self._problem.attempt(model.in_parameters([along + aside for along, aside in zip(step, bend)]))
        return bent if bent is not None and bent.norm < straight.norm else straight

    def _fall_to(self, trial: "Point") -> float:
        ratio = min(trial.norm / self._problem.point.norm, 2.0)
        return (1.0 - ratio) * (1.0 + ratio)
