"""Says which names a build must keep although no bytecode of the program uses them, since the REPL may.

The rule is Python's for `import *`: the names in `__all__`, or without one, those that start with no underscore.
In the library, a package's `__all__` lists its public modules too.
"""

import ast
from functools import lru_cache

from midge_tools.compiler.definitions import Class, Function
from midge_tools.compiler.names import Names, bound_names
from midge_tools.compiler.sources import Module


class Exports:
    def __init__(self, names: Names) -> None:
        self._modules = names.sources.modules
        packages = (module for module in self._modules.values() if module.is_package)
        # Those that a package offers, whichever of its modules defines them.
        self._passed_on = {
            found
            for package in packages
            for name in bound_names(package.tree.body)
            if _offers(package, name) and isinstance(found := names.try_resolve(package, ast.Name(name)), Class)
        }

    def has_module(self, module: Module) -> bool:
        parent, _, stem = module.name.rpartition(".")
        if package := self._modules.get(parent):
            return _offers(package, stem) and self.has_module(package)
        return not stem.startswith("_")

    def has_name(self, module: Module, name: str) -> bool:
        return _offers(module, name) and self.has_module(module)

    def is_passed_on(self, cls: Class | None) -> bool:
        return cls in self._passed_on

    def has_class(self, cls: Class) -> bool:
        return self.is_passed_on(cls) or self.has_name(cls.module, cls.name)

    def has_function(self, function: Function) -> bool:
        if not function.owner:
            return self.has_name(function.module, function.name)
        return not function.node.name.startswith("_") and any(map(self.has_class, function.owner.family))


def _offers(module: Module, name: str) -> bool:
    listed = _listed(module) if module.is_firmware else None
    return not name.startswith("_") if listed is None else name in listed


@lru_cache(512)
def _listed(module: Module) -> frozenset[str] | None:
    for statement in module.tree.body:
        match statement:
            case ast.Assign([ast.Name("__all__")], value) | ast.AnnAssign(ast.Name("__all__"), _, ast.expr() as value):
                return frozenset(ast.literal_eval(value))
    return None
