"""The checks that `autodiff`, `taylor`, `fields` and `integrate` share."""

import math

from midge.numerics.errors import NonFiniteError, OrderError, ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


def checked_order(order: int, lowest: int, highest: int, what: str = "the order") -> int:
    if not lowest <= order <= highest or order != int(order):
        raise OrderError(f"{what} must be a whole number from {lowest} to {highest}, not {order}")
    return int(order)


def as_number(item: "Any", what: str) -> "Any":
    """A float, unless it is one of autodiff's numbers."""
    if hasattr(item, "chain"):
        return item
    if isinstance(item, complex):  # as ** gives for a negative number
        raise NonFiniteError(f"{what} must be real, not {item}")
    try:
        item = item * 1.0  # which also takes a dual out of a NumPy array of no dimensions
        return item if hasattr(item, "chain") else float(item)
    except TypeError:
        raise ShapeError(f"{what} must be a number, not a {type(item).__name__}") from None


def finite(item: "Any", what: str) -> "Any":
    if type(item) is float and math.isfinite(item):
        return item
    number = as_number(item, what)
    plain = number if isinstance(number, float) else number.value
    if not math.isfinite(plain):
        raise NonFiniteError(f"{what} must be finite, not {plain}")
    return number


def all_finite(items: "Iterable[Any]", what: str) -> "list[Any]":
    return [finite(item, what) for item in items]


def listed(items: "Any") -> "tuple[list[Any], bool]":
    """A new list of them, and whether there was only a bare number."""
    try:
        iterator = iter(items)
    except TypeError:
        return [items], True
    return list(iterator), False
