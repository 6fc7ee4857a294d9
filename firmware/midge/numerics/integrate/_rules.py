"""Rules for the interval from 0 to 1. Each is a function that gives its nodes, ascending, with their weights."""

from midge.numerics._calculus import checked_order
from midge.numerics.errors import NumericsError, OrderError
from midge.numerics.integrate._gauss import roots_legendre
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    Rule = Callable[[], Iterable[tuple[float, float]]]

DEFAULT_ORDER = const(20)
DEFAULT_INTERVALS = const(120)
_MOST_INTERVALS = const(1 << 24)  # as far as 32-bit floats can count

# The relative weights of one panel of each Newton-Cotes rule.
_PANELS = {"trapezoid": (1, 1), "simpson": (1, 4, 1), "boole": (7, 32, 12, 32, 7)}


def unit_rule(name: str, n: "int | None") -> "Rule":
    if name == "gauss_legendre":
        nodes, weights = roots_legendre(DEFAULT_ORDER if n is None else n)
        pairs = [(0.5 + 0.5 * x, 0.5 * weight) for x, weight in zip(nodes, weights)]
        return lambda: pairs
    if name not in _PANELS:
        raise NumericsError(f"the rule must be 'trapezoid', 'simpson', 'boole' or 'gauss_legendre', not {name}")
    width = len(_PANELS[name]) - 1
    intervals = checked_order(DEFAULT_INTERVALS if n is None else n, width, _MOST_INTERVALS, "the number of intervals")
    if intervals % width:
        raise OrderError(f"{name} needs a multiple of {width} intervals, not {intervals}")
    return lambda: _panels(_PANELS[name], intervals)


def _panels(panel: "tuple[int, ...]", intervals: int) -> "Iterator[tuple[float, float]]":
    """Lays them end to end, so that neighbours share a node."""
    width = len(panel) - 1
    weights = [weight / (sum(panel) * (intervals // width)) for weight in panel]
    yield 0.0, weights[0]
    weights[0] += weights[width]
    for i in range(1, intervals):
        yield i / intervals, weights[i % width]
    yield 1.0, weights[width]
