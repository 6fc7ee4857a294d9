"""The objects that the host made, found by following their fields."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from types import FunctionType, MethodType, ModuleType
from typing import Protocol

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.names import Names
from midge_tools.compiler.outside import is_its_type


class HostModules(Protocol):
    def get(self, name: str) -> ModuleType: ...


@dataclass(frozen=True)
class Prebuilt:
    """What a build is told."""

    root: object  # the only one that the board's code is given
    modules: HostModules  # the program's, as CPython had them when it made that
    running: frozenset[str]  # the modules of which the board's interpreter may run any part
    maker: str  # the module that makes the root, which a build replaces with one that restores it
    unasked: frozenset[str]  # the modules that the user's files do not import, and so do not mean by a Protocol


@dataclass(frozen=True)
class Hidden:
    """What the board's interpreter never uses."""

    modules: frozenset[str] = frozenset()
    classes: frozenset[Class] = frozenset()
    interpreted: frozenset[ast.AST] = frozenset()  # the definitions that it does run


class Objects:
    """There are none in a program that is no vehicle."""

    def __init__(self, names: Names, prebuilt: Prebuilt | None) -> None:
        self._classes = {cls.full_name: cls for cls in names.definitions() if isinstance(cls, Class)}
        self._seen: set[int] = set()
        self.prebuilt = prebuilt
        self.hidden = Hidden()
        self.instances: dict[Class, list[object]] = {}  # @values too
        self.has_views = False
        self.add([prebuilt.root] if prebuilt else [])

    def add(self, roots: Iterable[object]) -> None:
        """With all that they lead to."""
        pending = list(roots)
        for holder in pending:  # which grows
            for item in contents(holder):
                self.has_views |= isinstance(item, memoryview)
                if id(item) not in self._seen and (cls := self.class_of(item)):
                    self._seen.add(id(item))
                    self.instances.setdefault(cls, []).append(item)
                    pending += fields_of(item).values()

    def take_in(self, slots: Iterable[ir.Slot]) -> dict[ir.Slot, object]:
        """Of these objects of modules and classes, those of hidden modules, which are then prebuilt too."""
        found = {}
        for slot in slots:
            module, _, path = slot.name.partition(":")
            if self.prebuilt and module in self.hidden.modules and not any(map(is_its_type, t.parts(slot.type))):
                found[slot] = attrgetter(path)(self.prebuilt.modules.get(module))
        self.add(found.values())
        return found

    def class_of(self, item: object) -> Class | None:
        """Its class in the program, or the nearest that it inherits from."""
        found = (self._classes.get(f"{base.__module__}.{base.__name__}") for base in type(item).__mro__)
        return next(filter(None, found), None)

    def hides(self, cls: Class) -> bool:
        return cls in self.hidden.classes

    def always_have(self, cls: Class, field: str) -> bool:
        return all(field in fields_of(item) for item in self.instances.get(cls, []))


def fields_of(item: object) -> dict[str, object]:
    if isinstance(item, type | ModuleType | FunctionType | MethodType):
        return {}
    slots = (name for base in type(item).__mro__ for name in vars(base).get("__slots__", ()))
    return {name: getattr(item, name) for name in slots if hasattr(item, name)} | getattr(item, "__dict__", {})


def contents(value: object) -> Iterator[object]:
    """The value, and all that is in it if it is a tuple or a list, however deep."""
    pending, seen = [value], set()
    for item in pending:  # which grows
        yield item
        if isinstance(item, tuple | list) and id(item) not in seen:
            seen.add(id(item))
            pending += item
