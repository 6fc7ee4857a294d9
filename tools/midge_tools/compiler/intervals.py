"""The least and the greatest value that an operator can give, from those of its operands."""

import operator
from collections.abc import Callable

Bounds = tuple[int, int]

ENDLESS = 2**128  # stands for any larger size too
ANY: Bounds = (-ENDLESS, ENDLESS)
INT32: Bounds = (-(2**31), 2**31 - 1)
UINT32: Bounds = (0, 2**32 - 1)
INT64: Bounds = (-(2**63), 2**63 - 1)
UINT64: Bounds = (0, 2**64 - 1)

PYTHON: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": operator.lshift, ">>": operator.rshift,
    "**": operator.pow, "min": min, "max": max,
}  # fmt: skip

_FAR = 2**100  # a bound past this may have been worked out from ENDLESS
_LONGEST_SHIFT = 128


def result(symbol: str, left: Bounds, right: Bounds) -> Bounds:
    """For a divisor that is not zero, and a count or an exponent that is not negative."""
    if symbol == "+":
        return saturated(left[0] + right[0], left[1] + right[1])
    if symbol in ("&", "|", "^"):
        return _bitwise(symbol, left, right)
    if symbol == "%":
        if left[0] >= 0 and right[0] >= 0:
            return 0, max(min(left[1], right[1] - 1), 0)
        return saturated(min(right[0] + 1, 0), max(right[1] - 1, 0))
    if symbol == "**":
        size = min(magnitude(left), ENDLESS) ** max(min(right[1], _LONGEST_SHIFT), 0)
        return saturated(0 if left[0] >= 0 else -max(size, 1), max(size, 1))
    others = list(right)
    if symbol == "//":
        others = [divisor for divisor in (*right, -1, 1) if divisor and right[0] <= divisor <= right[1]] or [1]
    elif symbol in ("<<", ">>"):
        others = [max(min(count, _LONGEST_SHIFT), 0) for count in right]
    corners = [PYTHON[symbol](x, y) for x in left for y in others]
    if symbol in ("//", ">>"):  # what is endless stays so, and an endless divisor may leave nothing
        corners += [x * (1 if y >= 0 else -1) for x in left for y in others if abs(x) >= ENDLESS]
        corners += [0, -(min(*left, *others) < 0)] * (magnitude(left) >= ENDLESS)
    return saturated(min(corners), max(corners))


def saturated(low: int, high: int) -> Bounds:
    if low >= -_FAR and high <= _FAR and low <= high:
        return low, high
    return -ENDLESS if low < -_FAR else min(low, _FAR), ENDLESS if high > _FAR else max(high, -_FAR)


def magnitude(bounds: Bounds) -> int:
    return max(-bounds[0], bounds[1])


def fits(inner: Bounds, outer: Bounds) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def joined(one: Bounds, other: Bounds) -> Bounds:
    return min(one[0], other[0]), max(one[1], other[1])


def met(one: Bounds, other: Bounds) -> Bounds | None:
    """What lies within both; None if nothing does."""
    low, high = max(one[0], other[0]), min(one[1], other[1])
    return (low, high) if low <= high else None


def clipped(inner: Bounds, outer: Bounds) -> Bounds:
    return met(inner, outer) or outer


def _bitwise(symbol: str, left: Bounds, right: Bounds) -> Bounds:
    if symbol == "&" and (highs := [high for low, high in (left, right) if low >= 0]):
        return 0, min(highs)
    size = 1 << max(bound.bit_length() if bound >= 0 else (~bound).bit_length() for bound in left + right)
    return saturated(0 if min(left + right) >= 0 else -size, size - 1)
