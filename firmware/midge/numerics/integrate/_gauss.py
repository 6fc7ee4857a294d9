"""The nodes and weights of Gaussian quadrature.

The nodes are the roots of an orthogonal polynomial, and a family of those is given by its recurrence,
b[k] p[k + 1] = x p[k] - b[k - 1] p[k - 1] (Golub and Welsch, 1969). These b make the polynomials orthonormal, which
keeps them within 32-bit floats. With no shift of x in it, even the smallest root has full relative accuracy.
"""

import math

from midge.numerics._calculus import checked_order
from midge.numerics._scalar import epsilon
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    NodesAndWeights = tuple[list[float], list[float]]

_MAX_ORDER = const(30)
_MOST_STEPS = const(80)  # enough for bisection alone to close any bracket here

_latest: "dict[tuple[str, int], NodesAndWeights]" = {}  # one rule, since a board takes long to find it again


def roots_legendre(n: int) -> "NodesAndWeights":
    """The nodes, ascending, and their weights, for the interval from -1 to 1."""
    return _roots("legendre", n)


def roots_hermite(n: int) -> "NodesAndWeights":
    """The same for the weight function exp(-x²), over the whole line."""
    return _roots("hermite", n)


def roots_laguerre(n: int) -> "NodesAndWeights":
    """The same for the weight function exp(-x), from zero to infinity."""
    return _roots("laguerre", n)


def _roots(family: str, n: int) -> "NodesAndWeights":
    n = checked_order(n, 1, _MAX_ORDER)
    if (family, n) not in _latest:
        _latest.clear()
        _latest[family, n] = _compute(family, n)
    nodes, weights = _latest[family, n]
    return list(nodes), list(weights)


def _compute(family: str, n: int) -> "NodesAndWeights":
    if family == "laguerre":
        # With x = u², this is the positive half of the rule of twice the order for the weight function |u| exp(-u²).
        nodes, weights = _upper_half([math.sqrt((k + 1) // 2) for k in range(1, 2 * n)], 2.0)
        return [u * u for u in nodes], weights
    if family == "hermite":
        nodes, weights = _upper_half([math.sqrt(k / 2) for k in range(1, n)], math.sqrt(math.pi))
    else:
        nodes, weights = _upper_half([k / math.sqrt(4 * k * k - 1) for k in range(1, n)], 2.0)
    mirrored = range(len(nodes) - 1, n % 2 - 1, -1)
    return [-nodes[i] for i in mirrored] + nodes, [weights[i] for i in mirrored] + weights


def _upper_half(b: "list[float]", total_weight: float) -> "NodesAndWeights":
    """Those nodes of a symmetric rule that are not negative."""
    n = len(b) + 1
    nodes = [0.0] * (n % 2)
    for above in range(n // 2 - 1, -1, -1):
        low = nodes[-1] if nodes else 0.0
        gap = low - nodes[-2] if len(nodes) > 1 else b[0] / math.sqrt(n)
        nodes.append(_root(b, above, low, low + gap))
    return nodes, [total_weight / _sum_of_squares(b, x) for x in nodes]


def _root(b: "list[float]", above: int, low: float, x: float) -> float:
    """The first root past `low`, which has that many above it. Newton's method from x, kept in a bracket."""
    high = 2.0 * max(b)  # Gershgorin's bound
    for _ in range(_MOST_STEPS):
        count, step = _roots_above_and_step(b, x)
        if count > above:
            low = x
        else:
            high = x
        is_heading_there = (count > above and step >= 0.0) or (count == above and step <= 0.0)
        if is_heading_there and abs(step) <= 4.0 * epsilon() * x:
            return x + step
        x = x + step if is_heading_there and low < x + step < high else 0.5 * (low + high)
    return x


def _roots_above_and_step(b: "list[float]", x: float) -> "tuple[int, float]":
    """The polynomials change sign as often as the last has roots above x (Sturm). The step is Newton's."""
    previous, current, previous_slope, slope, before = 0.0, 1.0, 0.0, 0.0, 0.0
    changes = 0
    for after in b + [1.0]:  # the last polynomial's scale does not matter
        previous_slope, slope = slope, (current + x * slope - before * previous_slope) / after
        previous, current = current, (x * current - before * previous) / after
        before = after
        if (current < 0.0) != (previous < 0.0):
            changes += 1
    return changes, -current / slope if slope else x


def _sum_of_squares(b: "list[float]", x: float) -> float:
    """Of all but the last polynomial. It overflows only where the weight, its reciprocal, would underflow."""
    previous, current, before, total = 0.0, 1.0, 0.0, 1.0
    for after in b:
        previous, current, before = current, (x * current - before * previous) / after, after
        total += current * current
    return total
