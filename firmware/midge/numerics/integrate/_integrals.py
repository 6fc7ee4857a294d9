"""Integrals over one variable or several. Any limit may be infinite."""

from midge.numerics._calculus import checked_order, finite, listed
from midge.numerics.errors import NonFiniteError, NumericsError, ShapeError
from midge.numerics.integrate._axis import Axis
from midge.numerics.integrate._gauss import roots_hermite, roots_laguerre
from midge.numerics.integrate._rules import DEFAULT_INTERVALS, DEFAULT_ORDER, unit_rule
from midge.numerics.integrate._summation import accurate_sum
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Integrand = Callable[[float], float]

_MOST_REPEATS = const(20)


def trapezoid(f: "Integrand", a: float, b: float, n: int = DEFAULT_INTERVALS, summation: str = "pairwise") -> float:
    """On n equal intervals. Exact for straight lines."""
    return multiple(lambda x: f(x[0]), [(a, b)], "trapezoid", n, summation)


def simpson(f: "Integrand", a: float, b: float, n: int = DEFAULT_INTERVALS, summation: str = "pairwise") -> float:
    """On an even number of intervals. Exact for cubics."""
    return multiple(lambda x: f(x[0]), [(a, b)], "simpson", n, summation)


def boole(f: "Integrand", a: float, b: float, n: int = DEFAULT_INTERVALS, summation: str = "pairwise") -> float:
    """On a multiple of 4 intervals. Exact for quintics."""
    return multiple(lambda x: f(x[0]), [(a, b)], "boole", n, summation)


def gauss_legendre(f: "Integrand", a: float, b: float, n: int = DEFAULT_ORDER) -> float:
    """On n nodes, none at a limit. Exact for polynomials of degree 2n - 1, as are the next two."""
    return multiple(lambda x: f(x[0]), [(a, b)], "gauss_legendre", n)


def gauss_hermite(f: "Integrand", n: int = DEFAULT_ORDER) -> float:
    """∫ f(x) exp(-x²) dx, over the whole line."""
    return _weighted_sum(f, *roots_hermite(n))


def gauss_laguerre(f: "Integrand", n: int = DEFAULT_ORDER) -> float:
    """∫ f(x) exp(-x) dx, from zero to infinity."""
    return _weighted_sum(f, *roots_laguerre(n))


def iterated(
    f: "Integrand",
    a: float,
    b: float,
    times: int,
    rule: str = "gauss_legendre",
    n: "int | None" = None,
    summation: str = "pairwise",
) -> float:
    """f integrated that many times from a, at a finite b: twice takes an acceleration to a distance."""
    times = checked_order(times, 1, _MOST_REPEATS, "times")
    b = finite(b, "the upper limit")

    def weighted(x: "list[float]") -> float:
        """Cauchy's formula makes it one integral, of f(x) (b - x)ⁿ⁻¹ / (n - 1)!."""
        y: float = finite(f(x[0]), "the integrand")
        for k in range(1, times):
            y = y * (b - x[0]) / k
        return y

    return multiple(weighted, [(a, b)], rule, n, summation)


def multiple(
    f: "Callable[[list[float]], float]",
    limits: "Sequence[Any]",
    rule: str = "gauss_legendre",
    n: "int | None" = None,
    summation: str = "pairwise",
) -> float:
    """The integral of f(list) over each variable, the first outermost.

    A variable's limits are a pair, or a function that takes the list of the earlier variables and gives a pair.
    """
    if len(limits) == 0:
        raise ShapeError("there must be limits for at least one variable")
    nodes = unit_rule(rule, n)
    # The variables turn like an odometer's wheels, since a board's stack is too small for recursion.
    axes: list[Axis] = []
    point: list[float] = []
    while True:
        a, b = _pair(limits[len(axes)], point)
        axes.append(Axis(nodes, a, b, summation))
        if len(axes) == len(limits):
            _sweep(f, axes, point)
        x = _next_node(axes[-1])
        while x is None:
            total = axes.pop().total()
            if not axes:
                return total
            point.pop()
            axes[-1].add(total)
            x = _next_node(axes[-1])
        point.append(x)


def _sweep(f: "Callable[[list[float]], float]", axes: "list[Axis]", outer: "list[float]") -> None:
    """Samples the whole of the innermost variable."""
    for x in axes[-1].nodes:
        try:
            y = finite(f(outer + [x]), "the integrand")
        except (OverflowError, ValueError) as error:
            # Far out, 1 / cosh(x) overflows on its way to zero. MicroPython's `math` raises ValueError for that.
            may_be_overflow = isinstance(error, NonFiniteError) or not isinstance(error, NumericsError)
            if may_be_overflow and any(axis.has_died_away for axis in axes):
                y = 0.0
            elif isinstance(error, NonFiniteError):
                raise NonFiniteError(f"at {outer + [x] if outer else x}, {error}") from None
            else:
                raise
        axes[-1].add(y)


def _next_node(axis: Axis) -> "float | None":
    for x in axis.nodes:
        return x
    return None


def _pair(limits: "Any", outer: "list[float]") -> "list[float]":
    pair = listed(limits(list(outer)) if callable(limits) else limits)[0]
    if len(pair) != 2:
        raise ShapeError(f"the limits of variable {len(outer)} must be a pair, or a function that gives one")
    return pair


def _weighted_sum(f: "Integrand", nodes: "list[float]", weights: "list[float]") -> float:
    terms = [weight * finite(f(x), "the integrand") for x, weight in zip(nodes, weights)]
    integral: float = finite(accurate_sum(terms), "the integral")
    return integral
