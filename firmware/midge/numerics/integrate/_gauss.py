"""Gaussian quadrature. A rule of order n is exact for polynomials of degree 2n - 1.

The nodes are the eigenvalues of the matrix of a family's three-term recurrence (Golub and Welsch, 1969). Here that
matrix always has a zero diagonal, so bisection finds even the smallest to full relative accuracy (Demmel and Kahan,
1990). A family is then just its `couplings`, the squares of the entries beside the diagonal.
"""

import math

from midge.numerics._calculus import checked_order, finite
from midge.numerics._scalar import epsilon
from midge.numerics.integrate._limits import between, sample
from midge.numerics.integrate._summation import pairwise_sum
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from midge.numerics.integrate._limits import Integrand

    Rule = tuple[list[float], list[float]]

_MAX_ORDER = const(30)
_MOST_BISECTIONS = const(80)  # enough to close any bracket here to adjacent doubles

_latest: "dict[tuple[Callable[[int], Rule], int], Rule]" = {}  # one rule, which a multiple integral uses many times


def gauss_legendre(f: "Integrand", a: float, b: float, order: int = 20) -> float:
    """∫ f(x) dx. Either limit may be infinite, and f is not called at either."""
    nodes, weights = _remembered(roots_legendre, order)
    return between(lambda g: pairwise_sum(0.5 * w * g(0.5 + 0.5 * x) for x, w in zip(nodes, weights)), f, a, b)


def gauss_hermite(f: "Integrand", order: int = 20) -> float:
    """∫ f(x) exp(-x²) dx, over the whole line."""
    return _weighted_sum(f, _remembered(roots_hermite, order))


def gauss_laguerre(f: "Integrand", order: int = 20) -> float:
    """∫ f(x) exp(-x) dx, from zero to infinity."""
    return _weighted_sum(f, _remembered(roots_laguerre, order))


def roots_legendre(order: int) -> "Rule":
    """The nodes, ascending, and their weights, for the interval from -1 to 1."""
    order = checked_order(order, 1, _MAX_ORDER)
    return _symmetric_rule([k * k / (4 * k * k - 1) for k in range(1, order)], 2.0)


def roots_hermite(order: int) -> "Rule":
    """The nodes, ascending, and their weights, for the weight function exp(-x²)."""
    order = checked_order(order, 1, _MAX_ORDER)
    return _symmetric_rule([k / 2 for k in range(1, order)], math.sqrt(math.pi))


def roots_laguerre(order: int) -> "Rule":
    """The nodes, ascending, and their weights, for the weight function exp(-x)."""
    order = checked_order(order, 1, _MAX_ORDER)
    # With x = u², this is the positive half of the rule of twice the order for the weight function |u| exp(-u²).
    nodes, weights = _symmetric_rule([float((k + 1) // 2) for k in range(1, 2 * order)], 2.0)
    return [u * u for u in nodes[order:]], weights[order:]


def _remembered(roots: "Callable[[int], Rule]", order: int) -> "Rule":
    rule = _latest.get((roots, order))
    if rule is None:
        _latest.clear()
        rule = _latest[roots, order] = roots(order)
    return rule


def _weighted_sum(f: "Integrand", rule: "Rule") -> float:
    integral: float = finite(pairwise_sum(w * sample(f, x) for x, w in zip(*rule)), "the integral")
    return integral


def _symmetric_rule(couplings: "list[float]", total_weight: float) -> "Rule":
    order = len(couplings) + 1
    upper = [0.0] * (order % 2)
    for index in range((order + 1) // 2, order):
        upper.append(_eigenvalue(couplings, index, upper[-1] if upper else 0.0))
    weights = [total_weight / _sum_of_squares(couplings, x) for x in upper]
    mirrored = range(len(upper) - 1, order % 2 - 1, -1)
    return [-upper[i] for i in mirrored] + upper, [weights[i] for i in mirrored] + weights


def _eigenvalue(couplings: "list[float]", index: int, low: float) -> float:
    """The one with `index` others below it, which is known to be above `low`."""
    high = 2.0 * math.sqrt(max(couplings))  # Gershgorin's bound
    for _ in range(_MOST_BISECTIONS):
        middle = 0.5 * (low + high)
        if not low < middle < high:
            break
        if _count_below(couplings, middle) > index:
            high = middle
        else:
            low = middle
    return low


def _count_below(couplings: "list[float]", x: float) -> int:
    """There are as many eigenvalues below a positive x as the matrix less x has negative pivots (Sylvester)."""
    shift = pivot = -x
    count = 1
    for coupling in couplings:
        pivot = shift - coupling / pivot
        if pivot == 0.0:
            pivot = epsilon() * epsilon()
        elif pivot < 0.0:
            count += 1
    return count


def _sum_of_squares(couplings: "list[float]", x: float) -> float:
    """Of the orthonormal polynomials at x. It overflows only where the weight, its reciprocal, would underflow."""
    previous, current, last_entry, total = 0.0, 1.0, 0.0, 1.0
    for coupling in couplings:
        entry = math.sqrt(coupling)
        previous, current, last_entry = current, (x * current - last_entry * previous) / entry, entry
        total += current * current
    return total
