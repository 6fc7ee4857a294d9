"""Takes in what callers give: one number or many, of any kind."""

from midge.numerics.errors import NonFiniteError, ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


def is_iterable(thing: "Any") -> bool:
    try:
        iter(thing)  # MicroPython's lists have no `__len__` or `__iter__` to look for
    except TypeError:
        return False
    return True


def each(thing: "Any") -> "Iterable[Any]":
    """Its items, or the thing alone."""
    return thing if is_iterable(thing) else (thing,)


def as_number(item: "Any", what: str) -> "Any":
    """A float, unless it is one of autodiff's numbers."""
    if type(item) is float or hasattr(item, "chain"):
        return item
    try:
        number = item * 1.0  # which refuses text, and takes a dual out of a NumPy array of no dimensions
        if hasattr(number, "chain"):
            return number
        if not getattr(number, "ndim", 0):
            if isinstance(number, complex) or getattr(number, "imag", None):  # as ** gives for a negative number
                raise NonFiniteError(f"{what} must be real, not {item}")
            return float(number)
    except OverflowError:
        raise NonFiniteError(f"{what} is too large for a float") from None
    except TypeError:
        pass
    raise ShapeError(f"{what} must be a number, not a {type(item).__name__}")
