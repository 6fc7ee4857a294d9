"""Tells one number from many, for the calls that take either."""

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
    return thing if is_iterable(thing) else (thing,)  # type: ignore[no-any-return]
