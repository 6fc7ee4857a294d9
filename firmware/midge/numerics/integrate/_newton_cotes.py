"""Composite rules on equal intervals. Either limit may be infinite."""

from midge.numerics._calculus import checked_order
from midge.numerics.errors import OrderError
from midge.numerics.integrate._limits import between
from midge.numerics.integrate._summation import pairwise_sum
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from midge.numerics.integrate._limits import Integrand

    Summation = Callable[[Iterable[float]], float]

_MOST_INTERVALS = const(1 << 24)  # as far as 32-bit floats can count


def trapezoid(f: "Integrand", a: float, b: float, intervals: int = 120, summation: "Summation" = pairwise_sum) -> float:
    """Exact for straight lines."""
    return _composite((1, 1), f, a, b, intervals, summation)


def simpson(f: "Integrand", a: float, b: float, intervals: int = 120, summation: "Summation" = pairwise_sum) -> float:
    """Exact for cubics. The number of intervals is even."""
    return _composite((1, 4, 1), f, a, b, intervals, summation)


def boole(f: "Integrand", a: float, b: float, intervals: int = 120, summation: "Summation" = pairwise_sum) -> float:
    """Exact for quintics. The number of intervals is a multiple of 4."""
    return _composite((7, 32, 12, 32, 7), f, a, b, intervals, summation)


def _composite(
    weights: "tuple[int, ...]", f: "Integrand", a: float, b: float, intervals: int, summation: "Summation"
) -> float:
    """Lays panels with those relative weights end to end."""
    width = len(weights) - 1
    intervals = checked_order(intervals, width, _MOST_INTERVALS, "the number of intervals")
    if intervals % width:
        raise OrderError(f"this rule needs a multiple of {width} intervals, not {intervals}")

    def terms(g: "Integrand") -> "Iterator[float]":
        for i in range(intervals + 1):
            is_shared = i % width == 0 and 0 < i < intervals
            yield weights[i % width] * (2.0 if is_shared else 1.0) * g(i / intervals)

    return between(lambda g: summation(terms(g)) / (intervals // width) / sum(weights), f, a, b)
