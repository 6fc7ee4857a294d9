"""The classical Runge-Kutta method, of fourth order, with a fixed step."""

from midge.numerics._scalar import isfinite
from midge.numerics.errors import NON_FINITE, OK, SHAPE_MISMATCH, NonFiniteError, NumericsError, ShapeError
from midge.subset import Floats, floats

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from midge.numerics.ode._system import Derivative, State


class RK4:
    """Steps a state of `size` floats in place. A tick may call it."""

    def __init__(self, size: int) -> None:
        if size < 1:
            raise ShapeError("size must be at least 1")
        self._slope = floats(size)
        self._total = floats(size)
        self._trial = floats(size)

    def step(self, derivative: "Callable[[float, Floats, Floats], None]", t: float, y: Floats, dt: float) -> int:
        """Advance `y` from `t` to `t + dt`. Gives OK, or SHAPE_MISMATCH or NON_FINITE with `y` as it was.

        `derivative(t, y, rate)` writes all of dy/dt into `rate`. It is a function, or an object with `__call__`.
        """
        if len(y) != len(self._slope):
            return SHAPE_MISMATCH
        return _advance(derivative, t, y, dt, self._slope, self._total, self._trial)


def rk4(f: "Derivative", t0: float, y0: "State", t1: float, steps: int = 1) -> "State":
    """The state at `t1`, after that many equal steps of dy/dt = `f(t, y)`."""
    from midge.numerics.ode._system import System, as_list, require_finite

    system = System(f, y0)
    t0, t1 = as_list((t0, t1), "a time")
    require_finite((t0, t1), "t0 and t1")
    if steps < 1:
        raise NumericsError("steps must be at least 1")

    def derivative(t: float, y: "State", rate: "State") -> None:
        rate[:] = system.slope(t, y)

    y: State = system.start
    scratch: State = [list(y) for _ in range(3)]  # lists, so that duals can pass
    dt = (t1 - t0) / steps
    for step in range(steps):
        t = t0 + step * dt
        try:
            status = _advance(derivative, t, y, dt, *scratch)
        except OverflowError:  # from CPython, where MicroPython gives infinity
            status = NON_FINITE
        if status != OK:
            raise NonFiniteError(f"the state is not finite after t = {t}")
    return system.state(y)


def _advance(
    derivative: "Callable[[float, Floats, Floats], None]",
    t: float,
    y: Floats,
    dt: float,
    slope: Floats,
    total: Floats,
    trial: Floats,
) -> int:
    """y += dt (k₁ + 2k₂ + 2k₃ + k₄) / 6. Each slope k joins the total as it is found, so only one is kept."""
    size = len(y)
    half = 0.5 * dt
    derivative(t, y, slope)
    for i in range(size):
        total[i] = slope[i]
        trial[i] = y[i] + half * slope[i]
    for reach in (half, dt):
        derivative(t + half, trial, slope)
        for i in range(size):
            total[i] += 2.0 * slope[i]
            trial[i] = y[i] + reach * slope[i]
    derivative(t + dt, trial, slope)

    sixth = dt / 6.0
    for i in range(size):
        trial[i] = y[i] + sixth * (total[i] + slope[i])
        if not isfinite(trial[i]):
            return NON_FINITE
    for i in range(size):
        y[i] = trial[i]
    return OK
