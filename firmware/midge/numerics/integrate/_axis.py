"""The integral over one variable, between any two limits, taken a sample at a time."""

import math

from midge.numerics._arguments import as_number
from midge.numerics._calculus import finite
from midge.numerics._scalar import epsilon, isfinite, real
from midge.numerics.errors import NonFiniteError
from midge.numerics.integrate._summation import new_sum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from midge.numerics.integrate._rules import Rule


class Axis:
    """Take each x from `nodes`, and `add` the integrand's value there before taking the next.

    `has_died_away` says that the integrand has become negligible on its way to an infinite limit.
    """

    def __init__(self, rule: "Rule", a: float, b: float, summation: str) -> None:
        a, b = as_number(a, "a limit"), as_number(b, "a limit")
        if math.isnan(real(a)) or math.isnan(real(b)):
            raise NonFiniteError("a limit is not a number")
        self._rule = rule
        self._sum = new_sum(summation)
        self._weight = self._latest = 0.0
        self.has_died_away = False
        self.nodes = self._finite(a, b) if isfinite(a) and isfinite(b) else self._infinite(a, b)

    def add(self, y: float) -> None:
        self._latest = y
        self._sum.add(self._weight * y)

    def total(self) -> float:
        integral: float = finite(self._sum.total(), "the integral")
        return integral

    def _finite(self, a: float, b: float) -> "Iterator[float]":
        length = b - a
        for t, weight in self._rule():
            self._weight = weight * length
            yield a + length * t if t < 0.5 else b - length * (1.0 - t)  # so that rounding passes neither limit

    def _infinite(self, a: float, b: float) -> "Iterator[float]":
        start = a if isfinite(a) else b if isfinite(b) else 0.0
        for limit, sign in ((a, -1.0), (b, 1.0)):
            if not isfinite(limit) and real(a) != real(b):
                yield from self._half_line(start, math.copysign(1.0, real(limit)), sign)

    def _half_line(self, start: float, direction: float, sign: float) -> "Iterator[float]":
        """x = start ± t / (1 - t²)². With the square, what decays as 1 / x² or faster goes smoothly to 0 at t = 1."""
        size = largest = 0.0
        self.has_died_away = False
        for t, weight in self._rule():
            gap = (1.0 - t) * (1.0 + t)
            if gap > 0.0:
                largest = max(largest, size)
                stretch = (1.0 + 3.0 * t * t) / (gap * gap * gap)  # dx/dt
                self._weight = sign * direction * weight * stretch
                yield start + direction * t / (gap * gap)
                size = abs(real(self._latest)) * stretch
                self.has_died_away = size < math.sqrt(epsilon()) * largest
        if size > largest:
            raise NonFiniteError("the integrand does not decay fast enough towards infinity, or needs a larger n")
