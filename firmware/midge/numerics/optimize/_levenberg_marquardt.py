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
_MOST_TRIALS = const(200)
_MOST_FIRST_GROWTH = 10.0
_LEAST_FIRST_RADIUS = 1e-3  # of the residual, so that the first fall shows above rounding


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
    earlier_reason, earlier_norm = "", 0.0
    while problem.point.norm > 0.0:
        if problem.iterations >= max_iterations:
            raise problem.out_of_iterations()
        problem.iterations += 1
        lengths = model.linearize()
        region = region or _TrustRegion(problem, model, lengths, is_cautious=not earlier_reason)
        reason = region.iterate(lengths, ftol)
        if reason and region.is_narrowed(lengths):
            # The region's shape may be hiding a way down, so look again with a new one.
            region, earlier_reason, earlier_norm = None, reason, problem.point.norm
        elif reason:
            if reason == "stalled" and problem.point.norm > 0.999 * earlier_norm > 0.0:
                reason = earlier_reason  # the second look found only a parameter that has ceased to matter
            if reason == "stalled":
                raise problem.stalled()
            return problem.report(reason)
    return problem.report("residual")


class _TrustRegion:
    """The ellipsoid |scales · step| ≤ radius, within which the linear model is believed.

    The danger is a parameter of little effect, such as a rate that is far too high: a long step in it costs nothing,
    and leaves it where it has no effect at all. So a scale is the greatest length that its column has had, the first
    step is no larger than the parameters as a whole, and if cautious it changes none by many times its own size.
    """

    def __init__(self, problem: Problem, model: LinearModel, lengths: list[float], is_cautious: bool) -> None:
        self._problem = problem
        self._model = model
        start, residual = problem.point.x, problem.point.norm
        size = norm([length * x for length, x in zip(lengths, start)])
        self._radius = max(size, _LEAST_FIRST_RADIUS * residual) if size > 0.0 else residual
        self._scales = [size / (_MOST_FIRST_GROWTH * abs(x)) if x and is_cautious else 0.0 for x in start]

    def is_narrowed(self, lengths: list[float]) -> bool:
        """Whether some parameter is held back far more than its present effect warrants."""
        return any(0.0 < 10.0 * length < scale for length, scale in zip(lengths, self._scales))

    def iterate(self, lengths: list[float], ftol: float) -> str:
        """Take one step, if one helps. Gives the reason to stop, or "" to go on."""
        problem, model = self._problem, self._model
        self._scales = [max(pair) for pair in zip(lengths, self._scales)]
        model.factor(self._scales)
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
