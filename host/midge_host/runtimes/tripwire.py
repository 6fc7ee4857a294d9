"""Calls a function before any attribute of some objects is read, assigned or deleted."""

from collections.abc import Callable, Iterable
from typing import Any


class _StandIn(type):
    """`type(item)` gives the stand-in, so what is done to it must reach the real class."""

    def __call__(cls, *arguments: object, **keywords: object) -> Any:
        return cls.__bases__[0](*arguments, **keywords)

    def __setattr__(cls, name: str, value: object) -> None:
        setattr(cls.__bases__[0], name, value)


class Tripwire:
    """While it is set, each object is of a subclass of its own class. `tripped` must clear it, or raise."""

    def __init__(self, tripped: Callable[[], None]) -> None:
        self._tripped = tripped
        self._stand_ins: dict[type, type] = {}
        self._objects: list[tuple[object, type]] = []

    def set(self, objects: Iterable[object]) -> None:
        self._objects = [(item, type(item)) for item in objects]
        for item, cls in self._objects:
            if cls not in self._stand_ins:
                self._stand_ins[cls] = self._stand_in(cls)
            item.__class__ = self._stand_ins[cls]

    def clear(self) -> None:
        for item, cls in self._objects:
            object.__setattr__(item, "__class__", cls)
        self._objects = []

    def _stand_in(self, cls: type) -> type:
        def hook(operation: Callable[..., object]) -> Callable[..., object]:
            def tripping(*arguments: object) -> object:
                self._tripped()
                return operation(*arguments)

            return tripping

        hooks = {"__getattribute__": hook(getattr), "__setattr__": hook(setattr), "__delattr__": hook(delattr)}
        return _StandIn(cls.__name__, (cls,), {"__module__": cls.__module__, "__slots__": (), **hooks})
