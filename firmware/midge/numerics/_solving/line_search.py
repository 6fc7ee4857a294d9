"""Takes a Newton or Gauss-Newton step, or as much of it as helps."""

from midge.numerics.errors import NonFiniteError
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics._solving.problem import Problem

_MOST_HALVINGS = const(100)


def advance(problem: "Problem", step: list[float], backtrack: bool) -> bool:
    """Move along the step, halving it until the residual falls. False if no part of it helps.

    Without `backtrack` the whole step is taken, unless it is so small that it may be only rounding.
    """
    must_fall = backtrack or problem.is_small(step)
    for _ in range(_MOST_HALVINGS):
        trial = problem.attempt(step)
        if trial is None and not backtrack:
            error = NonFiniteError("a whole step leads to where the function is not finite; try backtrack=True")
            raise problem.report("stalled").attached_to(error)
        if trial is not None and (trial.norm < problem.point.norm or not must_fall):
            problem.move_to(trial)
            return True
        step = [0.5 * change for change in step]
        if problem.is_negligible(step):
            break
    return False
