"""What the objects of a call hold, so that it can be run again from the same start, and two runs compared."""

import copy
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from inspect import isclass, ismemberdescriptor, ismodule, isroutine
from typing import Any

from midge_host.runtimes.stand_ins.machine_module import recipe_of

Place = tuple[object, str]  # a module, and a name in it


class State:
    """It is put back into the same objects, so that those which share a buffer, or view one, still do."""

    def __init__(self, roots: Iterable[object], shared: Iterable[Place]) -> None:
        self._shared = [(module, name, getattr(module, name)) for module, name in shared if hasattr(module, name)]
        self._contents: list[tuple[Any, Any]] = []
        self._fields: list[tuple[object, dict[str, object]]] = []
        seen: set[int] = set()
        pending = [*roots, *(value for _, _, value in self._shared)]
        for item in pending:  # which grows
            if id(item) in seen or _is_opaque(item):
                continue
            seen.add(id(item))
            if isinstance(item, array | bytearray | list | deque | dict):
                self._contents.append((item, copy.copy(item)))
            if isinstance(item, memoryview):
                pending.append(item.obj)
            elif isinstance(item, tuple | list | deque | dict):
                pending += item.values() if isinstance(item, dict) else item
            elif not isinstance(item, array | bytearray):
                self._fields.append((item, fields := _own_fields(item)))
                pending += fields.values()

    @property
    def has_stand_ins(self) -> bool:
        return any(recipe_of(item) for item, _ in self._fields)

    def restore(self) -> None:
        for module, name, value in self._shared:
            vars(module)[name] = value
        for item, contents in self._contents:
            if isinstance(item, deque | dict):
                item.clear()
                item.update(contents) if isinstance(item, dict) else item.extend(contents)
            elif item or contents:  # an empty array that has a view refuses even this
                item[:] = contents
        for item, fields in self._fields:
            now = _own_fields(item)
            for name in now.keys() - fields.keys():
                object.__delattr__(item, name)
            for name, value in fields.items():
                if name not in now or now[name] is not value:
                    object.__setattr__(item, name, value)


def contents(roots: Mapping[str, object]) -> dict[str, object]:
    """By its path: each number, each buffer as a list of numbers, and the kind of everything else."""
    seen: set[int] = set()

    def walk(path: str, item: object) -> Iterator[tuple[str, object]]:
        if isinstance(item, int | float):
            yield path, item
        elif isinstance(item, array | bytearray | bytes | memoryview) or (
            isinstance(item, tuple | list) and item and all(isinstance(part, int | float) for part in item)
        ):
            yield path, list(item)
        elif _is_opaque(item) or id(item) in seen or recipe_of(item):
            yield path, "None" if item is None else f"a {type(item).__name__}"
        else:
            if isinstance(item, tuple | list):
                parts = {f"[{index}]": part for index, part in enumerate(item)}
            else:
                yield path, f"a {type(item).__name__}"
                parts = {f".{name}": part for name, part in (_defaults(item) | _own_fields(item)).items()}
            seen.add(id(item))
            for step, part in parts.items():
                yield from walk(path + step, part)
            seen.remove(id(item))  # only a circle is cut: one runtime may share a @value that another copies

    return {path: leaf for name, root in roots.items() for path, leaf in walk(name, root)}


def _is_opaque(item: object) -> bool:
    is_plain = item is None or isinstance(item, int | float | str | bytes | Enum)
    return is_plain or isclass(item) or ismodule(item) or isroutine(item)


def _own_fields(item: object) -> dict[str, object]:
    slotted = (cls for cls in type(item).__mro__ if "__slots__" in vars(cls))
    slots = (name for cls in slotted for name, member in vars(cls).items() if ismemberdescriptor(member))
    return {name: getattr(item, name) for name in slots if hasattr(item, name)} | getattr(item, "__dict__", {})


def _defaults(item: object) -> dict[str, object]:
    """A compiled runtime leaves a field on its class until a tick changes it."""
    members = (pair for cls in reversed(type(item).__mro__) for pair in vars(cls).items())
    return {name: one for name, one in members if isinstance(one, int | float | None) and not name.endswith("__")}
