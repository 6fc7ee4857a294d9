"""Loads the library's set-up code when it is called, and frees it once the objects are made.

A build keeps that code among the library's modules, with a module for each part. In the place of a function it leaves
a stub, whose key holds the part's number, then 10 bits for the function's, then a bit that marks a constructor.
The image calls `find` and `find_method`.
"""

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COLLECT_EVERY = 8192  # bytes allocated

_library: "Any" = sys.modules[__name__.split(".")[0]]  # each build has its own name for `midge`
_loaded: "dict[int, Any]" = {}  # the functions of each part
_making: "list[int]" = []  # the keys of the constructors that are running


class Record:
    """The base of the library's compiled classes. It holds the image's accessors, so that each of them need not."""

    _midge_record = None


def find(key: int) -> "Any":
    """The function that a stub stands for."""
    if key & 1:
        return lambda *args, **kwargs: _construct(key - 1, args, kwargs)
    number = key >> 11
    if number not in _loaded:
        _loaded[number] = _load(number)
    return _loaded[number][key >> 1 & 0x3FF]


def find_method(item: "Any", name: str) -> "Any":
    """A private method that was compiled has not even a stub. Its class has the key of a class that holds it."""
    key = getattr(type(item), "_midge_part", None)
    method = None if key is None else getattr(find(key), name, None)
    return method and (lambda *args, **kwargs: method(item, *args, **kwargs))


def _construct(key: int, args: "Any", kwargs: "Any") -> None:
    """Frequent collections make the next objects fill the gaps, so that the free heap stays in one piece."""
    kept = list(_loaded) if _making else []  # for the constructor that called this one
    threshold = gc.threshold()  # type: ignore[attr-defined]
    gc.threshold(_COLLECT_EVERY)  # type: ignore[attr-defined]
    _making.append(key)
    try:
        find(key)(*args, **kwargs)
    finally:
        _making.pop()
        gc.threshold(threshold)  # type: ignore[attr-defined]
        for number in [number for number in _loaded if number not in kept]:
            del _loaded[number]
        if not _making:
            _forget_modules()


def _forget_modules() -> None:
    """Those that the build marked. The image keeps their classes."""
    for name in list(sys.modules):
        if name.startswith(_library.__name__ + ".") and "_midge_part" in sys.modules[name].__dict__:
            package, _, stem = name.rpartition(".")
            del sys.modules[name]
            sys.modules[package].__dict__.pop(stem, None)


def _load(number: int) -> "Any":
    """Every part is imported by one name, since each name would be interned for good."""
    name = _library.__name__ + "._part"
    sys.modules.pop(name, None)  # that of a part whose own imports need this one
    _library.part = number
    functions = __import__(name, None, None, name).__all__
    sys.modules.pop(name, None)
    del _library._part
    return functions
