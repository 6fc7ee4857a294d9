"""Applies a rule for the interval from 0 to 1 between any two limits."""

import math

from midge.numerics._calculus import as_number, finite
from midge.numerics._scalar import epsilon, isfinite, real
from midge.numerics.errors import NonFiniteError, NumericsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Integrand = Callable[[float], float]


def between(unit_rule: "Callable[[Integrand], float]", f: "Integrand", a: float, b: float) -> float:
    """The rule must take its samples in ascending order."""
    a, b = as_number(a, "a limit"), as_number(b, "a limit")
    if math.isnan(real(a)) or math.isnan(real(b)):
        raise NonFiniteError("a limit is not a number")
    if isfinite(a) and isfinite(b):
        # This form meets each limit exactly, so f is never called beyond one.
        total = (b - a) * unit_rule(lambda t: sample(f, a + (b - a) * t if t < 0.5 else b - (b - a) * (1.0 - t)))
    elif real(a) == real(b):
        total = 0.0
    else:
        start = a if isfinite(a) else b if isfinite(b) else 0.0
        total = _outward(unit_rule, f, start, b) - _outward(unit_rule, f, start, a)
    integral: float = finite(total, "the integral")
    return integral


def sample(f: "Integrand", x: float) -> float:
    y = f(x)
    if type(y) is not float:
        y = as_number(y, "the integrand")
    if not isfinite(y):
        raise NonFiniteError(f"the integrand is {real(y)} at {real(x)}")
    return y


def _outward(unit_rule: "Callable[[Integrand], float]", f: "Integrand", start: float, limit: float) -> float:
    if isfinite(limit):
        return 0.0  # it is the start
    tail = _Tail(f, start, math.copysign(1.0, real(limit)))
    total = unit_rule(tail.at)
    if tail.is_growing:
        raise NonFiniteError(f"the integrand does not decay fast enough towards {real(limit)}, or needs more points")
    return total


class _Tail:
    """A half-line as a function of t, from 0 to 1, where x = start ± t / (1 - t²)².

    With the square, anything that decays as 1 / x² or faster goes smoothly to zero at t = 1.
    """

    def __init__(self, f: "Integrand", start: float, direction: float) -> None:
        self._f = f
        self._start = start
        self._direction = direction
        self._latest = self._largest = 0.0
        self.is_growing = False

    def at(self, t: float) -> float:
        gap = (1.0 - t) * (1.0 + t)
        if gap == 0.0:
            return 0.0
        try:
            y = sample(self._f, self._start + self._direction * t / (gap * gap))
        except (OverflowError, ValueError) as error:
            if self._has_died_away() and _may_be_overflow(error):
                return 0.0  # as for 1 / cosh(x)
            raise
        y = y * self._direction * (1.0 + 3.0 * t * t) / (gap * gap * gap)
        self._latest = abs(real(y))
        self.is_growing = self._latest > self._largest
        self._largest = max(self._largest, self._latest)
        return y

    def _has_died_away(self) -> bool:
        return self._latest < math.sqrt(epsilon()) * self._largest


def _may_be_overflow(error: Exception) -> bool:
    """MicroPython's `math` raises ValueError for it, and its `**` gives infinity."""
    return isinstance(error, NonFiniteError) or not isinstance(error, NumericsError)
