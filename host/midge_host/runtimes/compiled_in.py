"""Finds the assignments on CPython that compiled code would never see. On a board, the image refuses them."""

import pkgutil
from collections.abc import Container, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType

from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.snapshot import Snapshot
from midge_host.runtimes.wire import attribute
from midge_tools.compiler import ir
from midge_tools.compiler.constants import CompiledList
from midge_tools.compiler.definitions import Assigned, Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.sources import Module

_KNOWN_MODULES = ("builtins", "math", "struct")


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


class CompiledIn:
    def __init__(self, code: ir.Program, modules: HostModules, exempt: Container[str]) -> None:
        self._owners = {owner: names for owner, names in code.compiled_in.items() if _home(owner) not in exempt}
        self._modules = modules
        self._values = {cls.full_name for cls in code.compiled_in if isinstance(cls, Class) and cls.kind == "value"}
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
        """`wanted` is a definition, or a value from the compiler's own run of the source."""
        found = getattr(found, "__func__", found) if isinstance(found, staticmethod | classmethod) else found
        match wanted:
            case Function(refusal=Refusal()) | Class(refusal=Refusal()):
                return True  # it may be decorated. Only constants use it, and they are compared themselves
            case Function(owner=Class() as cls) if isinstance(found, property):
                pairs = (cls.methods.get(wanted.node.name), found.fget), (cls.setters.get(wanted.node.name), found.fset)
                return all(self._is_same(one, other, spaces) for one, other in pairs)
            case Function():
                return _origin(found) == (wanted.module.file, wanted.node.name, wanted.first_line)
            case FunctionType():
                return _origin(found) == _origin(wanted)
            case BuiltinFunctionType():  # each lookup of a method, such as `int.from_bytes`, makes a new object
                return isinstance(found, BuiltinFunctionType) and _full_name(found) == _full_name(wanted)
            case Class() | type():
                name = wanted.full_name if isinstance(wanted, Class) else _full_name(wanted)
                return isinstance(found, type) and _full_name(found) == name
            case Module():
                return isinstance(found, ModuleType) and found.__name__ == wanted.name
            case External(name):
                return name.partition(".")[0] not in _KNOWN_MODULES or found is pkgutil.resolve_name(name)
            case Assigned(module, name):  # a shared object, which ticks take from the module that made it
                return found is getattr(self._modules.if_loaded(module.name), name, found)
            case CompiledList():
                self._lists.append((found, repr(found)))
                return self._is_same(_as_tuples(wanted.value), _as_tuples(found), spaces)
            case tuple():
                if not isinstance(found, tuple) or len(found) != len(wanted):
                    return False
                return all(self._is_same(one, other, spaces) for one, other in zip(wanted, found, strict=True))
            case None | int() | float() | str() | bytes():
                return type(found) is type(wanted) and (found == wanted or repr(found) == repr(wanted))
        if _full_name(type(wanted)) in self._values:
            fields, others = _fields(wanted), _fields(found)
            spaces.append(getattr(found, "__dict__", {}))
            is_alike = _full_name(type(found)) == _full_name(type(wanted)) and fields.keys() == others.keys()
            return is_alike and all(self._is_same(fields[name], others[name], spaces) for name in fields)
        return wanted is not ir.ABSENT or found is ir.ABSENT or isinstance(found, ModuleType)


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def _home(owner: Module | Class) -> str:
    return owner.name if isinstance(owner, Module) else owner.module.name


def _origin(function: object) -> tuple[Path, str, int] | None:
    if not isinstance(function, FunctionType):
        return None
    code = function.__code__
    return _resolved(str(Path(code.co_filename).absolute())), code.co_name, code.co_firstlineno


@cache
def _resolved(absolute: str) -> Path:
    return Path(absolute).resolve()


def _full_name(named: type | BuiltinFunctionType) -> str:
    return f"{named.__module__}.{named.__name__}"


def _fields(record: object) -> dict[str, object]:
    names = [*getattr(record, "__dict__", ()), *getattr(record, "__slots__", ())]
    return {name: getattr(record, name, None) for name in names}
