"""Lets a module that was written for a board load on CPython, with no change to what other modules import."""

import ast
import builtins
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from midge_host.runtimes.stand_ins.interpreter import BUILT_IN
from midge_host.runtimes.stand_ins.machine_module import MODULES, TIME
from midge_host.runtimes.stand_ins.placeholder import Placeholder
from midge_tools.compiler.names import bound_names
from midge_tools.compiler.sources import Module, Sources, is_guarded_import, is_type_checking_block

_UNIMPORTED = {**BUILT_IN, "micropython": MODULES["micropython"]}
_PICO_HEAP = 240_000  # bytes
# What MicroPython adds to modules that CPython has too.
_ADDED: dict[str, Mapping[str, object]] = {
    "time": TIME,
    "gc": {"mem_free": lambda: _PICO_HEAP, "mem_alloc": lambda: 0, "threshold": lambda *amount: -1},
}


class BoardFinder:
    """For `sys.meta_path`. It gives the program's modules that need them built-in names of their own."""

    def __init__(self, sources: Sources, load: Callable[[str], object]) -> None:
        self._sources, self._load = sources, load

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        module = self._sources.modules.get(name)
        spec = PathFinder.find_spec(name, path) if module and _is_for_a_board(module) else None
        if not (module and spec and spec.origin):
            return None
        spec.loader = _Loader(name, spec.origin, BoardBuiltins(module, self._sources, self._load))
        return spec


def required_imports(module: Module) -> set[str]:
    """The top-level names of the modules that it imports, and is not ready to do without."""
    found, pending = set(), list[ast.AST](module.tree.body)
    for node in pending:  # which grows
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            found.add(module.absolute_name(node))
        elif isinstance(node, ast.If) and is_type_checking_block(node):
            pending += node.orelse
        elif isinstance(node, ast.Try) and is_guarded_import(node):
            pending += [*node.handlers, *node.orelse, *node.finalbody]
        else:
            pending += ast.iter_child_nodes(node)
    return {name.partition(".")[0] for name in found}


@lru_cache(512)
def _is_for_a_board(module: Module) -> bool:
    imported = {alias.name for node in module.nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {module.absolute_name(node) for node in module.nodes if isinstance(node, ast.ImportFrom)}
    if module.is_firmware:
        return not imported.isdisjoint(MODULES)
    mentioned = {node.id for node in module.nodes if isinstance(node, ast.Name)} - set(bound_names(module.tree.body))
    roots = {name.partition(".")[0] for name in imported} - {"midge"}
    return bool(mentioned & set(_UNIMPORTED) or roots - (sys.stdlib_module_names - set(_ADDED)))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, names: dict[str, object]) -> None:
        super().__init__(name, path)
        self._names = names

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._names
        super().exec_module(module)


class BoardBuiltins(dict[str, object]):
    """Those that tests like to patch are looked up when they are used."""

    def __init__(self, module: Module, sources: Sources, load: Callable[[str], object]) -> None:
        super().__init__(vars(builtins), **_UNIMPORTED, __import__=self._import)
        for name in ("open", "print", "input"):
            del self[name]
        self._module, self._sources, self._load = module, sources, load

    def __missing__(self, name: str) -> object:
        return vars(builtins)[name]

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> object:
        """A module that is installed, or that a test has put in `sys.modules`, comes before any stand-in."""
        root = name.partition(".")[0]
        is_late = not any(isinstance(finder, BoardFinder) for finder in sys.meta_path)  # in a function
        if is_late and not level and name in self._sources.modules and name not in sys.modules:
            self._load(name)
        try:
            found = builtins.__import__(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            if level or error.name != root or root in self._sources.modules:
                raise
            plain = root.removeprefix("u")
            if plain in sys.stdlib_module_names:
                return _with_additions(importlib.import_module(plain))
            if plain in MODULES:
                return MODULES[plain]
            if root not in required_imports(self._module):
                raise
            return Placeholder(name if fromlist else root)
        return found if self._module.is_firmware else _with_additions(found)


def _with_additions(module: ModuleType) -> ModuleType:
    name = getattr(module, "__name__", "")
    return _extended(name) if name in _ADDED and isinstance(module, ModuleType) else module


@cache
def _extended(name: str) -> ModuleType:
    real, added, module = sys.modules[name], _ADDED[name], ModuleType(name)

    def find(member: str) -> object:
        return getattr(real, member, added[member]) if member in added else getattr(real, member)

    vars(module).update(__getattr__=find, __all__=[one for one in [*vars(real), *added] if not one.startswith("_")])
    return module
