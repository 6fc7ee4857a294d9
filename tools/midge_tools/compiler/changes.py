"""Finds what may change an object before a constant is computed from it.

The compiler runs only the statements that a constant needs, so it would miss the effect of any other.
"""

import ast
from array import array
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType

from midge_tools.compiler.definitions import Class, Definition, External, Function
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_READING_BUILTINS = ("bytes", "enumerate", "list", "max", "min", "print", "reversed", "sorted", "sum", "tuple", "zip")
_READERS = {
    *(External(f"builtins.{name}") for name in _READING_BUILTINS),
    *(External(f"midge.subset.{name}") for name in ("floats", "ints", "shorts")),
}
_READING_METHODS = ("count", "get", "index", "items", "keys", "values")
_CONTAINERS = (list, tuple, set, dict, array, bytearray)
_IMMUTABLE = (int, float, complex, str, bytes, range, frozenset, type, property, BuiltinFunctionType)
_EVALUATED = (ast.Assign, ast.AnnAssign, ast.ClassDef)  # which the compiler may run, in any order


class Changes:
    def __init__(self, names: Names, definition_of: Callable[[object], Function | Class | None]) -> None:
        self._names = names
        self._definition_of = definition_of

    def first(self, target: Definition, value: object, running: list[ast.stmt]) -> str | None:
        """Where code that runs on import may change the object, but for the statement that uses it.

        `running` starts with the constant that tick code wants, and ends with that statement.
        """
        if self.is_immutable(value):
            return None
        for module, statement in self._run_on_import(running):
            parents = {child: node for node in ast.walk(statement) for child in ast.iter_child_nodes(node)}
            for node, definition in self._mentions(module, statement):
                if definition == target and not self._only_reads(module, node, value, parents):
                    return module.line_of(node)
        return None

    def is_immutable(self, value: object) -> bool:
        if isinstance(value, tuple):
            return all(map(self.is_immutable, value))
        if isinstance(value, FunctionType):
            return not value.__closure__ and self.is_immutable(value.__defaults__)
        if isinstance(cls := self._definition_of(value), Class):
            return all(
                (cls, name) not in self._names.reassigned and self.is_immutable(getattr(value, name, None))
                for name in cls.assignments
                if name != "__slots__"
            )
        if isinstance(cls := self._definition_of(type(value)), Class):
            return cls.kind == "value" and all(self.is_immutable(getattr(value, name, None)) for name in cls.stored)
        return value is None or isinstance(value, _IMMUTABLE)

    def _only_reads(self, module: Module, node: ast.expr, value: object, parents: dict[ast.AST, ast.AST]) -> bool:
        """Whether this use of the object neither changes it nor lets other code hold any part that can change."""
        if self.is_immutable(value):
            return True
        parent = parents[node]
        callee = self._names.try_resolve(module, parent.func) if isinstance(parent, ast.Call) else None
        if not isinstance(value, _CONTAINERS):
            fields = getattr(value, "__dict__", {})
            match parent:
                case ast.Attribute(attr=name, ctx=ast.Load()) if name in fields and not callable(getattr(value, name)):
                    return self._only_reads(module, parent, fields[name], parents)
            return False
        items = list(value.values() if isinstance(value, dict) else value)
        match parent:
            case ast.Subscript(slice=ast.Constant(key), ctx=ast.Load()) if isinstance(value, dict) and key in value:
                return self._only_reads(module, parent, value[key], parents)
            case ast.Subscript(ctx=ast.Load()):
                return all(self._only_reads(module, parent, item, parents) for item in items)
            case ast.Call() if callee == External("builtins.len"):
                return True
            case ast.Attribute(attr=name) if name not in _READING_METHODS:
                return False
            case ast.Call() if callee not in _READERS:
                return False
        is_read = isinstance(parent, ast.Attribute | ast.Call | ast.For | ast.comprehension | ast.Starred | ast.Compare)
        return is_read and all(map(self.is_immutable, items))

    def _run_on_import(self, running: list[ast.stmt]) -> Iterator[tuple[Module, ast.stmt]]:
        """The statements that may run before the constant or for another, and the definitions that they name."""
        pending: list[tuple[Module, ast.stmt]] = []
        for module in self._names.sources.modules.values():
            is_later = False
            for statement in module.tree.body:
                is_later |= statement in running[:1]
                if statement not in running[-1:] and (not is_later or isinstance(statement, _EVALUATED)):
                    pending += [(module, part) for part in _run_at_once(statement)]
        seen: set[Definition] = set()
        for module, statement in pending:  # which grows
            yield module, statement
            for _, definition in self._mentions(module, statement):
                if isinstance(definition, Function | Class) and definition not in seen:
                    seen.add(definition)
                    pending.append((definition.module, definition.node))

    def _mentions(self, module: Module, statement: ast.stmt) -> Iterator[tuple[ast.expr, Definition]]:
        for node in ast.walk(statement):
            match node:
                case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                    if definition := self._names.try_resolve(module, node):
                        yield node, definition


def _run_at_once(statement: ast.stmt) -> list[ast.stmt]:
    """A function's body runs only if something names it."""
    if isinstance(statement, ast.ClassDef):
        return [part for inner in statement.body for part in _run_at_once(inner)]
    return [] if isinstance(statement, ast.FunctionDef) else [statement]
