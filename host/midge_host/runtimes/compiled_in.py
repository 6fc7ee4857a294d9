"""Finds the assignments on CPython that compiled code would never see. On a board, the image refuses them."""

import pkgutil
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.snapshot import Snapshot
from midge_host.runtimes.wire import attribute
from midge_tools.compiler import ir
from midge_tools.compiler.constants import CompiledList
from midge_tools.compiler.definitions import Assigned, Class, Definition, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.sources import Module

_KNOWN_MODULES = ("builtins", "math", "struct")
_PLAIN = (bool, int, float, str, bytes)
_NAMED = (FunctionType, BuiltinFunctionType, type)


def refusal(owner: Module | Class, name: str) -> AttributeError:
    is_simulator = _home(owner).startswith("midge_host.")  # which is compiled whatever the runtime
    return AttributeError(
        f"{owner.name}.{name} is compiled in, so ticks would not see what was assigned to it; "
        + (
            "set a field instead"
            if is_simulator
            else "change the source, keep what varies in a field, or run on cpython"
        )
    )


@dataclass(frozen=True)
class _Like:
    """Stands for an object from the compiler's own run of the source, which cannot be pickled."""

    name: object  # as `_name` gives it, of a function or a class
    fields: dict[str, object] | None = None  # if it is a @value of that class


def expectations(code: ir.Program) -> dict[Module | Class, dict[str, object]]:
    """`code.compiled_in`, with only what is compared of each value."""
    values = {cls.full_name for cls in code.compiled_in if isinstance(cls, Class) and cls.kind == "value"}

    def expected(value: object) -> object:
        if value is None or value is ir.ABSENT or type(value) in _PLAIN or isinstance(value, Definition | _Like):
            return value
        if isinstance(value, CompiledList):
            return CompiledList(expected(_as_tuples(value.value)))
        if isinstance(value, tuple):
            return tuple(map(expected, value))
        if isinstance(value, _NAMED):
            return _Like(_name(value))
        if _name(type(value)) in values:
            return _Like(_name(type(value)), {name: expected(one) for name, one in _fields(value).items()})
        return ...  # anything will do

    return {owner: {name: expected(own[name]) for name in own} for owner, own in code.compiled_in.items()}


class CompiledIn:
    def __init__(self, code: ir.Program, modules: HostModules, exempt: Container[str]) -> None:
        self._owners = {owner: names for owner, names in expectations(code).items() if _home(owner) not in exempt}
        self._modules = modules
        self._checked: Snapshot | None = None
        self._unloaded: set[str] = set()
        self._lists: list[tuple[object, str]] = []  # the constant ones, each as it was when it was checked

    def check(self) -> bool:
        """Raises AttributeError. Says whether anything else, such as a field's default, may have been assigned."""
        is_due = any(map(self._modules.if_loaded, self._unloaded)) or any(repr(one) != was for one, was in self._lists)
        if self._checked and not self._checked.has_changed() and not is_due:
            return False
        self._checked, self._unloaded, self._lists = None, set(), []
        self._checked = Snapshot(self._check_each())
        return True

    def _check_each(self) -> list[Mapping[str, object]]:
        """Gives the namespaces that it looked in."""
        spaces: list[Mapping[str, object]] = []
        for owner, names in self._owners.items():
            home = _home(owner)
            if (module := self._modules.if_loaded(home)) is None:
                self._unloaded.add(home)
            host = getattr(module, owner.name, None) if isinstance(owner, Class) else module
            if host is not None:
                spaces.append(vars(host))
                if name := next(self._changed(owner, host, names, spaces), None):
                    raise refusal(owner, name)
        return spaces

    def _changed(
        self, owner: Module | Class, host: object, names: dict[str, object], spaces: list[Mapping[str, object]]
    ) -> Iterator[str]:
        for name, wanted in names.items():
            found = vars(host).get(attribute(host, name) if isinstance(owner, Class) else name, ir.ABSENT)
            is_lazy = found is ir.ABSENT and isinstance(owner, Module) and owner.is_package
            if not is_lazy and not self._is_same(wanted, found, spaces):
                yield name
        if isinstance(owner, Class) and not owner.refusal and "__getattribute__" in vars(host):
            yield "__getattribute__"

    def _is_same(self, wanted: object, found: object, spaces: list[Mapping[str, object]]) -> bool:
        """`wanted` is a definition, or what `expectations` makes of a value."""
        found = getattr(found, "__func__", found) if isinstance(found, staticmethod | classmethod) else found
        match wanted:
            case Function(refusal=Refusal()) | Class(refusal=Refusal()):
                return True  # it may be decorated. Only constants use it, and they are compared themselves
            case Function(owner=Class() as cls) if isinstance(found, property):
                pairs = (cls.methods.get(wanted.node.name), found.fget), (cls.setters.get(wanted.node.name), found.fset)
                return all(self._is_same(one, other, spaces) for one, other in pairs)
            case Function():
                origin = wanted.module.file, wanted.node.name, wanted.first_line
                return isinstance(found, FunctionType) and _name(found) == origin
            case _Like(name, dict(fields)):
                others = _fields(found)
                spaces.append(getattr(found, "__dict__", {}))
                is_alike = _name(type(found)) == name and fields.keys() == others.keys()
                return is_alike and all(self._is_same(fields[one], others[one], spaces) for one in fields)
            case _Like(name):
                return isinstance(found, _NAMED) and _name(found) == name
            case Class():
                return isinstance(found, type) and _name(found) == wanted.full_name
            case Module():
                return isinstance(found, ModuleType) and found.__name__ == wanted.name
            case External(name):
                return name.partition(".")[0] not in _KNOWN_MODULES or found is pkgutil.resolve_name(name)
            case Assigned(module, name):  # a shared object, which ticks take from the module that made it
                return found is getattr(self._modules.if_loaded(module.name), name, found)
            case CompiledList():
                self._lists.append((found, repr(found)))
                return self._is_same(wanted.value, _as_tuples(found), spaces)
            case tuple():
                if not isinstance(found, tuple) or len(found) != len(wanted):
                    return False
                return all(self._is_same(one, other, spaces) for one, other in zip(wanted, found, strict=True))
            case None | int() | float() | str() | bytes():
                return type(found) is type(wanted) and (found == wanted or repr(found) == repr(wanted))
        return wanted is not ir.ABSENT or found is ir.ABSENT or isinstance(found, ModuleType)


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def _home(owner: Module | Class) -> str:
    return owner.name if isinstance(owner, Module) else owner.module.name


def _name(named: Any) -> str | tuple[Path, str, int]:
    """Of a class or a built-in function. Any other function is known by its file, its name and its line."""
    if not isinstance(named, FunctionType):
        return f"{named.__module__}.{named.__name__}"
    code = named.__code__
    return _resolved(str(Path(code.co_filename).absolute())), code.co_name, code.co_firstlineno


@cache
def _resolved(absolute: str) -> Path:
    return Path(absolute).resolve()


def _fields(record: object) -> dict[str, object]:
    names = [*getattr(record, "__dict__", ()), *getattr(record, "__slots__", ())]
    return {name: getattr(record, name, None) for name in names}
