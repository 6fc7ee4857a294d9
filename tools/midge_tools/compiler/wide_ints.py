"""Finds the ints that get 64 bits: those that may hold a word, or a tick count, which needs them on the Unix port.

It goes by names alone, through set-up code too. Widening an int that holds neither costs only a little speed.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

from midge_tools.compiler import types as t
from midge_tools.compiler import words
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.names import Names, bound_names
from midge_tools.compiler.outside import CLOCKS, TICKS_ADD, TICKS_DIFF
from midge_tools.compiler.sources import Module

# A local or a parameter, by its function's node; a field or a global; or the result of the functions of one name.
_Place = tuple[object, str]
_COUNT, _INTERVAL, _WORD = (None, "count"), (None, "interval"), (None, "word")
_FIELD, _RESULT = "field", "result"


class WideInts:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._flows: dict[_Place, set[_Place]] = defaultdict(set)
        self._word_flows: dict[_Place, set[_Place]] = defaultdict(set)
        modules = names.sources.modules.values()
        families = {_family(module) for module in modules if "ticks_" in module.text or not module.is_firmware}
        self._functions: dict[tuple[object, str], list[Function]] = defaultdict(list)
        for one in names.definitions() if families else ():
            for function in one.functions if isinstance(one, Class) else [one]:
                called = one.name if function.node.name == "__init__" else function.node.name
                for name in {called, function.node.name}:
                    self._functions[_family(one.module), name].append(function)
        for module in (module for module in modules if _family(module) in families):
            self._follow(module, module.tree, {})
        # An interval is as wide only if it starts from 0. To keep fields quick, only locals and results allow for that.
        results = {place for place in _reached(self._flows, _INTERVAL) if _is(_RESULT, place)}
        # Lowering sees more exactly whether a result is a word.
        holders = {place for place in _reached(self._word_flows, _WORD) if not _is(_RESULT, place)}
        self._wide = _reached(self._flows, _COUNT) | results | holders

    def field(self, module: Module, name: str, declared: t.Type) -> t.Type:
        return self._widened(((_FIELD, _family(module)), name), declared)

    def variable(self, function: Function, name: str, declared: t.Type) -> t.Type:
        return self._widened((function.node, name), declared)

    def result(self, function: Function, declared: t.Type) -> t.Type:
        return self._widened(((_RESULT, _family(function.module)), function.node.name), declared)

    def _widened(self, place: _Place, declared: t.Type) -> t.Type:
        if place not in self._wide:
            return declared
        return t.join(t.TICKS if member == t.INT else member for member in t.members(declared))

    def _follow(self, module: Module, scope: ast.AST, own: dict[str, _Place]) -> None:
        pending = list(ast.iter_child_nodes(scope))
        for node in pending:  # which grows
            if isinstance(node, ast.FunctionDef):
                parameters = [part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)]
                shared = {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}
                self._follow(
                    module, node, {name: (node, name) for name in {*parameters, *bound_names(node.body)} - shared}
                )
                continue
            pending += ast.iter_child_nodes(node)
            for place, value in self._copies(module, scope, node, own):
                for source, is_copy in self._sources(module, value, own):
                    if place != _COUNT:
                        self._flows[source].add(place)
                    if is_copy:
                        self._flows[place].add(source)
            if not module.is_firmware:  # the library says U32 where it means one
                self._follow_words(module, scope, node, own)

    def _follow_words(self, module: Module, scope: ast.AST, node: ast.AST, own: dict[str, _Place]) -> None:
        def places(part: ast.expr) -> list[_Place]:
            is_call = isinstance(part, ast.Call)
            return [((_RESULT, ""), _last_name(part.func))] if is_call else _places(module, part, own)  # type: ignore[attr-defined]

        given = [(place, value) for place, value in self._copies(module, scope, node, own) if place != _COUNT]
        if isinstance(node, ast.AugAssign):
            target, node = node.target, ast.BinOp(node.target, node.op, node.value)
            given += [(place, node) for place in places(target)]
        for operand in words.tested(self._names, module, node):
            self._word_flows[_WORD].update(places(operand))
        for place, value in given:
            for part in words.carriers(self._names, module, value):
                for source in [_WORD] if part is None else places(part):
                    self._word_flows[source].add(place)
                    if part is value:  # a seed, or the checksum so far
                        self._word_flows[place].add(source)

    def _copies(
        self, module: Module, scope: ast.AST, node: ast.AST, own: dict[str, _Place]
    ) -> Iterator[tuple[_Place, ast.expr]]:
        """Each place that the node gives a value to."""
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    is_paired = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
                    for part, item in zip(target.elts, value.elts, strict=False) if is_paired else [(target, value)]:  # type: ignore[attr-defined]
                        yield from ((place, item) for place in _places(module, part, own))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield from ((place, value) for place in _places(module, target, own))
            case ast.Return(ast.expr() as value) if isinstance(scope, ast.FunctionDef):
                yield ((_RESULT, _family(module)), scope.name), value
            case ast.Call(callee, arguments, keywords):
                if counts := {TICKS_DIFF: 2, TICKS_ADD: 1}.get(self._external(module, callee)):
                    yield from ((_COUNT, argument) for argument in arguments[:counts])
                for function in self._functions.get((_family(module), _last_name(callee)), []):
                    parameters = function.positional[function.has_receiver :]
                    yield from (((function.node, one.arg), x) for one, x in zip(parameters, arguments, strict=False))
                    yield from (((function.node, one.arg or ""), one.value) for one in keywords)

    def _sources(self, module: Module, value: ast.expr, own: dict[str, _Place]) -> Iterator[tuple[_Place, bool]]:
        """The places that the value comes from, each with whether it is a plain copy."""
        match value:
            case ast.IfExp(_, first, second) | ast.BoolOp(_, [first, *_, second]):
                for option in (first, second):
                    yield from self._sources(module, option, own)
            case ast.BinOp(left, ast.Add() | ast.Sub() as operator, right):
                is_offset = isinstance(operator, ast.Add) or isinstance(right, ast.Constant)
                for operand in (left, right) if is_offset else ():
                    yield from ((place, False) for place, _ in self._sources(module, operand, own))
            case ast.Call(callee) if (name := self._external(module, callee)) in (*CLOCKS, TICKS_ADD, TICKS_DIFF):
                yield _INTERVAL if name == TICKS_DIFF else _COUNT, False
            case ast.Call(callee):
                yield ((_RESULT, _family(module)), _last_name(callee)), True
            case _:
                yield from ((place, True) for place in _places(module, value, own))
                if isinstance(value, ast.Attribute):  # it may be a property
                    yield ((_RESULT, _family(module)), value.attr), True

    def _external(self, module: Module, callee: ast.expr) -> str:
        found = self._names.try_resolve(module, callee)
        if not isinstance(found, External) and _last_name(callee).lstrip("_").startswith("ticks_"):
            return f"time.{_last_name(callee).lstrip('_')}"  # another name for it, or an import inside a function
        return found.name if isinstance(found, External) else ""


def _reached(flows: dict[_Place, set[_Place]], start: _Place) -> set[_Place]:
    found, pending = {start}, [start]
    while pending:
        new = {place for place in flows[pending.pop()] - found if not (start == _INTERVAL and _is(_FIELD, place))}
        found |= new
        pending += new
    return found - {start}


def _is(kind: str, place: _Place) -> bool:
    return isinstance(place[0], tuple) and place[0][0] == kind


def _places(module: Module, node: ast.expr, own: dict[str, _Place]) -> list[_Place]:
    if isinstance(node, ast.Name) and node.id in own:
        return [own[node.id]]
    return [((_FIELD, _family(module)), _last_name(node))] if isinstance(node, ast.Name | ast.Attribute) else []


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _family(module: Module) -> str:
    """The modules whose names may mean the same. Each of the library's is by itself, since they are many."""
    return module.name if module.is_firmware else ""
