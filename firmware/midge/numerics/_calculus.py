"""The checks that `autodiff`, `taylor`, `fields` and `integrate` share."""

import math

from midge.numerics._arguments import as_number, is_iterable
from midge.numerics.errors import NonFiniteError, OrderError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


def checked_order(order: int, lowest: int, highest: int, what: str = "the order") -> int:
    if not lowest <= order <= highest or order != int(order):
        raise OrderError(f"{what} must be a whole number from {lowest} to {highest}, not {order}")
    return int(order)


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
    return (list(items), False) if is_iterable(items) else ([items], True)
