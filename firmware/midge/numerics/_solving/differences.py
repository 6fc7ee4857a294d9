"""A column of a Jacobian by central differences, for a function that cannot take duals.

A solver meets unknowns of any scale, at zero, and at the edge of the domain, so the step is chosen by trial.
"""

from math import inf

from midge.numerics._scalar import epsilon
from midge.numerics._solving.problem import packed
from midge.numerics.errors import NonFiniteError
from midge.numerics.linalg import norm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics._solving.problem import Point, Problem
    from midge.subset import Floats


def difference_column(problem: "Problem", index: int) -> "Floats":
    share = epsilon() ** (1 / 3)  # of the unknown's scale: it balances rounding against truncation
    size = abs(problem.point.x[index]) or 1.0
    best, least_doubt = None, inf
    for scale in (size, 0.1 * size, 1.0, 1e-3 * size, 1e-6 * size, 1e-9 * size, 1e4 * size):
        ahead, behind = _shifted(problem, index, share * scale), _shifted(problem, index, -share * scale)
        if ahead.x[index] == behind.x[index]:
            continue
        doubt = _doubt(behind, problem.point, ahead)
        if best is None or doubt < least_doubt:
            best, least_doubt = (ahead, behind), doubt
        if doubt < 30.0 * share and doubt < 0.03:
            break
    if best is None:
        raise NonFiniteError(f"the function is not defined on either side of unknown {index}")
    ahead, behind = best
    run = ahead.x[index] - behind.x[index]
    return packed(((high - low) / run for high, low in zip(ahead.residuals, behind.residuals)), "the Jacobian")


def _shifted(problem: "Problem", index: int, change: float) -> "Point":
    """Where the function is not defined, the point stays, which makes the difference one-sided."""
    return problem.attempt(change if i == index else 0.0 for i in range(len(problem.point.x))) or problem.point


def _doubt(behind: "Point", here: "Point", ahead: "Point") -> float:
    """How far the two one-sided differences disagree, through curvature or rounding, as a share of their sum."""
    rise = norm(packed((high - low for high, low in zip(ahead.residuals, behind.residuals)), "the Jacobian"))
    triples = zip(ahead.residuals, here.residuals, behind.residuals)
    bend = norm(packed(((high - middle) - (middle - low) for high, middle, low in triples), "the Jacobian"))
    return (bend + epsilon() * here.norm) / rise if rise > 0.0 else inf
