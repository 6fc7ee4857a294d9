"""Bisection: slow, but sure of any continuous function that changes sign."""

from math import isfinite, isnan

from midge.numerics._arguments import as_number
from midge.numerics._scalar import epsilon
from midge.numerics._solving.problem import tolerance
from midge.numerics._solving.report import Report
from midge.numerics.errors import InvalidBracketError, NoConvergenceError, NonFiniteError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def bisect(
    f: "Callable[[float], float]", a: float, b: float, *, xtol: "float | None" = None, max_iterations: int = 2200
) -> Report:
    """A point between `a` and `b` at which `f` changes sign, to within `xtol` of its own size.

    The default `max_iterations` can narrow any bracket to neighbouring floats.
    """
    xtol = tolerance(xtol, epsilon(), "xtol")
    a, b = as_number(a, "a"), as_number(b, "b")
    if not (isfinite(a) and isfinite(b)):
        raise NonFiniteError("the ends of the bracket must be finite")
    at_a, at_b = _signed(f, a), _signed(f, b)
    if min(at_a, at_b) > 0.0 or max(at_a, at_b) < 0.0:
        raise InvalidBracketError(f"f has the same sign at {a} and {b}: {at_a} and {at_b}")

    reason, iterations = "", 0
    while not reason:
        middle = 0.5 * a + 0.5 * b
        if min(a, b) < 0.0 < max(a, b) and abs(a) + abs(b) < 1e-30:
            middle = 0.0  # halving would close in on a root at zero without ever reaching it
        if at_a == 0.0 or at_b == 0.0:
            reason = "residual"
        elif abs(b - a) <= xtol * min(abs(a), abs(b)):
            reason = "step"
        elif not min(a, b) < middle < max(a, b):
            reason = "rounding"
        elif iterations >= max_iterations:
            reason = "iterations"
        else:
            iterations += 1
            at_middle = _signed(f, middle)
            if (at_middle < 0.0) == (at_a < 0.0):
                a, at_a = middle, at_middle
            else:
                b, at_b = middle, at_middle

    residual, root = min((abs(at_a), a), (abs(at_b), b))
    report = Report(root, residual, reason, iterations, iterations + 2, "none")
    if not report.converged:
        raise report.attached_to(NoConvergenceError(iterations, residual))
    return report


def _signed(f: "Callable[[float], float]", x: float) -> float:
    """Infinity will do, since it has a sign."""
    y: float = as_number(f(x), "the function's value")
    if isnan(y):
        raise NonFiniteError(f"f({x}) is {y}, which has no sign")
    return y
