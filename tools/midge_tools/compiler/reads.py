"""Finds the parts of a list, dict or object that constants are computed from, so that the others may change."""

import ast
from collections.abc import Callable, Iterable, Iterator
from inspect import getattr_static
from typing import Any

from midge_tools.compiler.definitions import Assigned, Class, Definition, External, Function
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_ABSENT = object()


class Reads:
    """`code` is all that may have run to compute them."""

    def __init__(
        self,
        names: Names,
        code: Iterable[tuple[Module, ast.AST]],
        definition_of: Callable[[object], Function | Class | None],
    ) -> None:
        self._names = names
        self._definition_of = definition_of
        self._nodes = [(module, node) for module, root in code for node in ast.walk(root)]
        self._parents = {child: node for _, node in self._nodes for child in ast.iter_child_nodes(node)}
        self._followed: dict[tuple[ast.AST, int], str] = {}

    def parts(self, source: Assigned | Class, value: object) -> list[str]:
        """As Python in the source's module. A use that cannot be followed counts as reading all that it is given."""
        self._followed.clear()
        return sorted(set(self._through_global(source, value, source.name))) or [source.name]

    def _through_global(self, source: Definition, value: object, path: str) -> Iterator[str]:
        for module, node in self._nodes:
            match node:
                case ast.Name(ctx=ast.Load()) | ast.Attribute() if self._names.try_resolve(module, node) == source:
                    yield from self._read(module, node, value, path)

    def _through_parameter(self, function: Function, name: str, value: object, path: str) -> Iterator[str]:
        for node in ast.walk(function.node):
            if isinstance(node, ast.Name) and node.id == name:
                yield from self._read(function.module, node, value, path)

    def _read(self, module: Module, node: ast.expr, value: Any, path: str) -> Iterator[str]:
        if (node, id(value)) in self._followed:  # as by a recursive function
            yield from [path] * (self._followed[node, id(value)] != path)
            return
        self._followed[node, id(value)] = path
        parent = self._parents.get(node)
        call = self._parents.get(parent) if parent else None
        match parent, call:
            case ast.Subscript(slice=key), _ if key is not node:
                yield from self._read_item(module, parent, key, value, path)
            case ast.Attribute(attr="get"), ast.Call(callee, [key, *_]) if callee is parent and type(value) is dict:
                yield from self._read_item(module, call, key, value, path)
            case ast.Attribute(), _:
                yield from self._read_attribute(module, parent, value, path)
            case ast.Call(callee, arguments), _ if node in arguments:
                yield from self._read_argument(self._names.try_resolve(module, callee), parent, node, value, path)
            case ast.Assign([ast.Name(alias)]), None if type(value) in (dict, list) and parent in module.tree.body:
                yield from [*self._through_global(Assigned(module, alias, parent), value, path)] or [path]
            case _:
                yield path

    def _read_item(self, module: Module, node: ast.expr, index: ast.expr, value: Any, path: str) -> Iterable[str]:
        key = index.value if isinstance(index, ast.Constant) else None
        if type(value) is dict and isinstance(key, int | str):
            return self._read(module, node, value.get(key), f"{path}.get({key!r}, ...)")
        if type(value) in (list, tuple) and isinstance(key, int) and key < len(value):
            return self._read(module, node, value[key], f"{path}[{key}]")
        return [path]

    def _read_attribute(self, module: Module, node: ast.Attribute, value: object, path: str) -> Iterable[str]:
        cls, name = self._definition_of(value if isinstance(value, type) else type(value)), node.attr
        if not isinstance(cls, Class) or cls.refusal or name.startswith("__"):
            return [path]
        if method := cls.methods.get(name):
            is_bound = method.kind == "classmethod" or not isinstance(value, type)
            if method.refusal or not method.has_receiver or not is_bound:
                return [path]
            through_self = self._through_parameter(method, method.positional[0].arg, value, path)
            return [f"{path}.__dict__.get({name!r})", *through_self]
        is_default = isinstance(value, type) and cls.is_field(name)  # which a build takes out of the class
        found = getattr_static(value, name, _ABSENT)
        if is_default or found is _ABSENT or hasattr(found, "__get__"):
            return [path]
        return self._read(module, node, found, f"{path}.{name}")

    def _read_argument(self, callee: object, call: ast.Call, node: ast.expr, value: object, path: str) -> Iterable[str]:
        if callee == External("builtins.len") and type(value) in (dict, list):
            return [f"len({path})"]
        is_plain = not any(isinstance(argument, ast.Starred) for argument in call.args)
        if (
            isinstance(callee, Function)
            and is_plain
            and not callee.refusal
            and len(call.args) <= len(callee.positional)
        ):
            return self._through_parameter(callee, callee.positional[call.args.index(node)].arg, value, path)
        return [path]
