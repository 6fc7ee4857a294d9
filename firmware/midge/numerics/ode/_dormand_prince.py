"""Dormand and Prince's embedded pair of orders 5 and 4 (1980), with step control and an interpolant.

The first step, the PI controller and the interpolant follow Hairer, Nørsett and Wanner, Solving Ordinary Differential
Equations, I §II.4 and §II.6, and II §IV.2.
"""

from math import copysign, inf, sqrt

from midge.numerics._scalar import epsilon, isfinite, real
from midge.numerics.errors import NoConvergenceError, NonFiniteError, NumericsError, ShapeError, StepTooSmallError
from midge.numerics.ode._system import System, as_list, require_finite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

# For each stage after the first: its time as a share of the step, and the weights of the slopes before it.
# The last stage is the fifth-order result, so its slope is also the first of the next step.
_STAGES = (
    (1 / 5, (1 / 5,)),
    (3 / 10, (3 / 40, 9 / 40)),
    (4 / 5, (44 / 45, -56 / 15, 32 / 9)),
    (8 / 9, (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729)),
    (1.0, (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656)),
    (1.0, (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84)),
)
# The fifth-order weights less the fourth-order ones.
_ERROR = (71 / 57600, 0.0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
# The term that lifts the cubic through a step's ends to fourth order.
_BULGE = (
    -12715105075 / 11282082432,
    0.0,
    87487479700 / 32700410799,
    -10690763975 / 1880347072,
    701980252875 / 199316789632,
    -1453857185 / 822651844,
    69997945 / 29380423,
)

_SAFETY = 0.9
_LEAST_FACTOR = 0.2
_MOST_FACTOR = 10.0
_MEMORY = 0.04  # the exponent of the last step's error, which stops the step from oscillating
_GAIN = 0.2 - 0.75 * _MEMORY  # and that of this step's
_SMALLEST_ERROR = 1e-6  # an error of zero would ask for an endless step


class Tolerance:
    def __init__(self, rtol: "float | None", atol: "float | Iterable[float] | None", size: int) -> None:
        relative = sqrt(epsilon()) if rtol is None else float(rtol)
        absolute = as_list(1e-3 * relative if atol is None else atol, "atol")
        if len(absolute) not in (1, size):
            raise ShapeError(f"atol has {len(absolute)} values for {size} states")
        if not all(0.0 <= tolerance < inf for tolerance in absolute + [relative]):
            raise NumericsError("rtol and atol must be finite, and not negative")
        self._relative = max(relative, 4.0 * epsilon())  # below this, more steps only add rounding
        self._absolute = absolute * (size // len(absolute))

    def measure(self, change: list[float], before: list[float], after: list[float]) -> float:
        """The root mean square of a change in the state, in tolerances."""
        total = 0.0
        for i in range(len(change)):
            allowed = self._absolute[i] + self._relative * max(abs(real(before[i])), abs(real(after[i])))
            if allowed > 0.0:
                ratio = min(abs(real(change[i])) / allowed, 1e17)  # whose square fits in 32 bits
                total += ratio * ratio
        return sqrt(total / len(change))


class DormandPrince:
    """Carries `y` from `t` towards `end`, a step at a time."""

    def __init__(
        self, system: System, t: float, end: float, tolerance: Tolerance, max_step: "float | None", max_steps: int
    ) -> None:
        if max_step is not None and not max_step > 0.0:
            raise NumericsError("max_step must be positive")
        self.t = self._t_before = t
        self.y = self._y_before = system.start
        self._system = system
        self._end = end
        self._tolerance = tolerance
        self._max_step = inf if max_step is None else max_step
        self._max_steps = max_steps
        self._tries = 0
        self._last_error = 1e-4
        self._slopes = [system.slope(t, self.y)]  # of the last step; the last of them is at `t`
        require_finite(self._slopes[0], "f(t0, y0)")
        self._length = self._first_length() if end != t else 0.0

    def step(self) -> None:
        """Take one step, shortening it until its error is within the tolerance."""
        most_factor = _MOST_FACTOR
        while self._tries < self._max_steps:
            self._tries += 1
            shortest = max(4.0 * epsilon() * abs(self.t), 1e-37)
            length = max(min(self._length, self._max_step), shortest)
            t = self._time_after(length)
            length = min(length, abs(t - self.t))
            y, slopes, error = self._try(t)
            if error <= 1.0:
                error = max(error, _SMALLEST_ERROR)
                self._length = length * min(_SAFETY * error**-_GAIN * self._last_error**_MEMORY, most_factor)
                self._last_error = error
                self._t_before, self._y_before = self.t, self.y
                self.t, self.y, self._slopes = t, y, slopes
                return
            if length <= shortest:
                if error == inf:
                    raise NonFiniteError(f"f is not finite, or not defined, just after t = {self.t}")
                raise StepTooSmallError(f"at t = {self.t} the tolerance needs a step below the rounding of t")
            self._length = length * max(_SAFETY * error**-_GAIN, _LEAST_FACTOR)
            most_factor = 1.0  # what has just failed is not tried again at once
        raise NoConvergenceError(self._tries, abs(self._end - self.t))

    def state_at(self, t: float) -> list[float]:
        """The state at a time within the last step."""
        if t == self.t:
            return self.y
        dt = self.t - self._t_before
        done = (t - self._t_before) / dt
        left = 1.0 - done
        bulge = _weighted(dt, _BULGE, self._slopes)
        state = []
        for i, before in enumerate(self._y_before):
            chord = self.y[i] - before
            bend = left * (dt * self._slopes[0][i] - chord) + done * (chord - dt * self._slopes[-1][i])
            state.append(before + done * (chord + left * (bend + done * left * bulge[i])))
        return state

    def _time_after(self, length: float) -> float:
        remaining = self._end - self.t
        return self._end if length >= abs(remaining) else self.t + copysign(length, remaining)

    def _try(self, t: float) -> tuple[list[float], list[list[float]], float]:
        """The state at `t`, the slopes on the way, and the error in tolerances: infinite if `f` failed."""
        dt = t - self.t
        slopes = [self._slopes[-1]]
        for share, weights in _STAGES:
            y = [start + change for start, change in zip(self.y, _weighted(dt, weights, slopes))]
            slope = self._trial_slope(t if share == 1.0 else self.t + share * dt, y)
            if slope is None:
                return y, slopes, inf
            slopes.append(slope)
        return y, slopes, self._tolerance.measure(_weighted(dt, _ERROR, slopes), self.y, y)

    def _trial_slope(self, t: float, y: list[float]) -> "list[float] | None":
        """None if `f` overflows or is not defined there, as it may be after too long a step."""
        if not all(isfinite(number) for number in y):
            return None
        try:
            slope = self._system.slope(t, y)
        except ShapeError:
            raise
        except (ArithmeticError, ValueError):
            return None
        return slope if all(isfinite(number) for number in slope) else None

    def _first_length(self) -> float:
        """A step that suits the first two derivatives. One short Euler step gives the second."""
        y, slope = self.y, self._slopes[0]
        size = self._tolerance.measure(y, y, y)
        speed = self._tolerance.measure(slope, y, y)
        probe = 0.01 * size / speed if min(size, speed) > 1e-5 else 1e-6
        t = self._time_after(probe)
        next_slope = self._trial_slope(t, [start + (t - self.t) * rate for start, rate in zip(y, slope)])
        if next_slope is None:
            return probe
        acceleration = self._tolerance.measure([new - old for new, old in zip(next_slope, slope)], y, y) / probe
        suited: float = (0.01 / max(speed, acceleration, 1e-15)) ** 0.2
        return min(100.0 * probe, suited)


def _weighted(dt: float, weights: "Sequence[float]", slopes: list[list[float]]) -> list[float]:
    total = [0.0] * len(slopes[0])
    for weight, slope in zip(weights, slopes):
        if weight:
            span = dt * weight
            for i in range(len(total)):
                total[i] += span * slope[i]
    return total
