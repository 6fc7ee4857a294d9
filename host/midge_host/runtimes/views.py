"""Finds where a memoryview lies in its buffer, so that the two can share their storage on another runtime too."""

from array import array
from typing import Any

import numpy as np


def typecode(buffer: object) -> str | None:
    """As tick code has it: floats are of one kind. None if it is no buffer."""
    if not isinstance(buffer, array | bytearray | bytes | memoryview):
        return None
    with memoryview(buffer) as view:
        return view.format.lstrip("@").replace("d", "f") if view.ndim == 1 and view.c_contiguous else None


def locate(view: memoryview) -> tuple[Any, int]:
    """The object that owns its storage, and at which of the view's own items it starts there."""
    owner: Any = view.obj
    while isinstance(owner, np.ndarray | memoryview):
        if (inner := owner.obj if isinstance(owner, memoryview) else owner.base) is None:
            break
        owner = inner
    with memoryview(owner) as whole:
        if not whole.c_contiguous or (whole.format != view.format and {whole.format, view.format} & set("dlL")):
            raise TypeError("this memoryview cannot be moved to a board; make it of a bytearray or an array")
        start, over = divmod(_address(view) - _address(whole) if view.nbytes else 0, view.itemsize)
    if over:
        raise ValueError("the buffer's start is not a multiple of the item's size")
    return owner, start


def flat(owner: Any) -> memoryview:
    """All the items of an object that `locate` gave."""
    whole = memoryview(owner)
    return whole if whole.ndim == 1 else whole.cast("B").cast(whole.format)  # type: ignore[call-overload]


def _address(view: memoryview) -> int:
    return np.frombuffer(view, np.uint8).ctypes.data
