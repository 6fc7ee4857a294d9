"""Integrals of integrals. `rule` is any function of (f, a, b), and is given the options, such as `order=10`."""

from midge.numerics._calculus import checked_order, finite, listed
from midge.numerics.errors import ShapeError
from midge.numerics.integrate._gauss import gauss_legendre
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from midge.numerics.integrate._limits import Integrand

_MOST_REPEATS = const(20)


def multiple(
    f: "Callable[[list[float]], float]",
    limits: "Sequence[Any]",
    rule: "Callable[..., float]" = gauss_legendre,
    **options: object,
) -> float:
    """The integral of f(list) over each variable, the first outermost.

    A variable's limits are a pair, or a function that takes the list of the earlier variables and gives a pair.
    """
    if len(limits) == 0:
        raise ShapeError("there must be limits for at least one variable")

    def over_the_rest(outer: "list[float]") -> float:
        own = limits[len(outer)]
        pair = listed(own(list(outer)) if callable(own) else own)[0]
        if len(pair) != 2:
            raise ShapeError(f"the limits of variable {len(outer)} must be a pair, or a function that gives one")
        inner = f if len(outer) + 1 == len(limits) else over_the_rest
        return rule(lambda x: inner(outer + [x]), pair[0], pair[1], **options)

    return over_the_rest([])


def iterated(
    f: "Integrand", a: float, b: float, times: int, rule: "Callable[..., float]" = gauss_legendre, **options: object
) -> float:
    """f integrated that many times from a, at a finite b: twice takes an acceleration to a distance."""
    times = checked_order(times, 1, _MOST_REPEATS, "times")
    b = finite(b, "the upper limit")

    def weighted(x: float) -> float:
        """Cauchy's formula makes it one integral, of f(x) (b - x)ⁿ⁻¹ / (n - 1)!."""
        y = f(x)
        for k in range(1, times):
            y = y * (b - x) / k
        return y

    return rule(weighted, a, b, **options)
