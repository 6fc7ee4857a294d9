"""Integration to a tolerance. The method is imported on first use, so that users of RK4 do not pay for it."""

from midge.numerics.errors import NumericsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from midge.numerics.ode._system import Derivative, State


def rk45(
    f: "Derivative",
    t0: float,
    y0: "State",
    t1: float,
    rtol: "float | None" = None,
    atol: "float | Iterable[float] | None" = None,
    *,
    max_step: "float | None" = None,
    max_steps: int = 100_000,
    callback: "Callable[[float, State], object] | None" = None,
) -> "State":
    """The state at `t1`, which may be before `t0`, of dy/dt = `f(t, y)`.

    Each step's error is held near `atol + rtol * abs(y)`. By default `rtol` is the square root of the floats' epsilon,
    and `atol`, which may be given for each state, is a thousandth of `rtol`. No step is longer than `max_step`, and at
    most `max_steps` are tried. `callback(t, y)` is called at the end of each step.
    """
    return rk45_grid(f, t0, y0, (t1,), rtol, atol, max_step=max_step, max_steps=max_steps, callback=callback)[0]


def rk45_grid(
    f: "Derivative",
    t0: float,
    y0: "State",
    times: "Iterable[float]",
    rtol: "float | None" = None,
    atol: "float | Iterable[float] | None" = None,
    *,
    max_step: "float | None" = None,
    max_steps: int = 100_000,
    callback: "Callable[[float, State], object] | None" = None,
) -> "list[State]":
    """As `rk45`, but the state at each of `times`, which lead away from `t0`, by interpolation within steps."""
    from midge.numerics.ode._dormand_prince import DormandPrince, Tolerance
    from midge.numerics.ode._system import System, as_list, require_finite

    system = System(f, y0)
    grid = [float(t) for t in as_list([t0] + list(times), "a time")]  # `float` refuses duals
    require_finite(grid, "the times")
    direction = 1.0 if grid[-1] >= grid[0] else -1.0
    if any(direction * (grid[i] - grid[i - 1]) < 0.0 for i in range(1, len(grid))):
        raise NumericsError("times must be in order, leading away from t0")

    solver = DormandPrince(system, grid[0], grid[-1], Tolerance(rtol, atol, len(system.start)), max_step, max_steps)
    states = []
    for t in grid[1:]:
        while direction * (t - solver.t) > 0.0:  # the solver counts its steps, and raises at the limit
            solver.step()
            if callback is not None:
                callback(solver.t, system.state(solver.y))
        states.append(system.state(solver.state_at(t)))
    return states
