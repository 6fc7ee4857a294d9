"""Lowers the body of a `try` as a function of its own, called by another that catches what it raises.

So no function with live values is ever returned to twice, and the later passes see only calls. The locals that the
body assigns come back through cells, which lie in the frame of the function that has the `try`.
"""

import ast
import copy
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import copies, foreign, integers, loops
from midge_tools.compiler.lower.builder import Builder, Exit, Loop
from midge_tools.compiler.lower.flow import Flow, join_flows

_RETURNED, _CAUGHT = "#returned", "#caught"  # names of cells


class Way(IntEnum):
    """Of leaving the body."""

    END = 0
    BREAK = 1
    CONTINUE = 2
    RETURN = 3
    RAISE = 4


Sequel = Callable[[Way, ir.Expression], object]  # given what was returned or raised


def guard(b: Builder, nodes: list[ast.AST], lower_body: Callable[[Builder], object], sequel: Sequel) -> None:
    """`nodes` are the body's. The sequel is lowered for each way that the body may be left."""
    body = _Body(b, nodes)
    lower_body(body.builder)
    b.is_refused |= body.builder.is_refused
    if body.builder.is_refused:
        body.unchecked_sequel(sequel)
    else:
        body.call(sequel)


def go_on(b: Builder, way: Way, value: ir.Expression) -> None:
    """Do what the body was doing, for any way but an exception."""
    if way == Way.RETURN:
        b.returns.append((b.exit(), value))
        b.reachable = None
    elif way == Way.BREAK:
        loops.leave(b, b.loops[-1].breaks, f"{b.loops[-1].label} end")
    elif way == Way.CONTINUE:
        loops.leave(b, b.loops[-1].continues, b.loops[-1].label)


class _Body:
    def __init__(self, outer: Builder, nodes: list[ast.AST]) -> None:
        self._outer, self._entry = outer, outer.flow
        own = {part for node in nodes for part in ast.walk(node)}
        mentions = [node for node in ast.walk(outer.function.source.node) if isinstance(node, ast.Name)]
        self._mentioned = {node.id for node in mentions if node in own}
        self._mentioned_outside = {node.id for node in mentions if node not in own}
        self._loop = Loop(outer.unique("try"))
        self._stores: list[tuple[str, Exit]] = []
        inner = self.builder = copy.copy(outer)
        inner.function = ir.Function(outer.function.source, [], t.INT, is_apart=True)
        inner.block, inner.loops, inner.returns, inner.iterated = inner.function.body, [self._loop], [], []
        inner.is_refused, inner.stores = False, self._stores

    def unchecked_sequel(self, sequel: Sequel) -> None:
        """The function is refused already, but its other faults should still be found, and no false ones."""
        b = self._outer
        for name in {name for name, _ in self._stores} | self._mentioned & b.local_names - set(self._entry.locals):
            b.reachable = b.flow.assign(name, t.REFUSED)
        with b.inside([], b.flow):
            sequel(Way.RAISE, ir.Variable(t.CAUGHT, _CAUGHT))

    def call(self, sequel: Sequel) -> None:
        b, inner = self._outer, self.builder
        ways = {
            Way.END: [inner.exit()] if inner.reachable else [],
            Way.BREAK: self._loop.breaks,
            Way.CONTINUE: self._loop.continues,
            Way.RETURN: [end for end, _ in inner.returns],
        }
        flows = {way: flow for way, ends in ways.items() if (flow := join_flows(*(end.flow for end in ends)))}
        types = self._cell_types(flows)
        if any(isinstance(part, t.Slice) and part.is_copy for one in types.values() for part in t.parts(one)):
            raise Refusal("a slice is a copy, which cannot be kept past a try; slice a memoryview, or slice it outside")
        self._fill(ways, flows, types)
        copies.guard(inner)
        cells = {name: b.primitive(t.Cell(one), "cell", ir.Constant(t.Cell(one))) for name, one in types.items()}
        for name in (name for name in cells if name in self._entry.locals):
            _put(b, cells[name], b.load(name))
        passed = [ir.Variable(type_, name) for name, type_ in self._entry.locals.items() if self._is_read(name, type_)]
        inner.function.parameters = [*(_parameter(name, one) for name, one in types.items()), *passed]
        way = b.temporary(ir.Call(t.INT, self._catcher(), (*cells.values(), *passed)))
        b.function.stores |= inner.function.stores
        b.reachable = b.flow.after_stores({slot.name for slot in inner.function.stores})
        if inner.function in b.scope.interpreter.callers:
            foreign.after_python(b)

        def take(one: Way) -> ir.Expression:
            flow = flows.get(one)
            for name in (name for name in cells if name in (flow or self._entry).locals):
                value = b.primitive(types[name], "cell_get", cells[name])
                b.store(name, b.narrow(value, flow.type_of(name)) if flow else value)
            if flow and one != Way.RETURN:
                fields = {path: type_ for path, type_ in flow.narrowed.items() if path[0] not in self._changed(cells)}
                b.reachable = replace(b.flow, narrowed={**b.flow.narrowed, **fields})
            carried = {Way.RETURN: _RETURNED, Way.RAISE: _CAUGHT}.get(one)
            sequel(one, b.primitive(types[carried], "cell_get", cells[carried]) if carried else ir.NOTHING)
            return ir.NOTHING

        def choose(options: list[Way]) -> ir.Expression:
            if len(options) == 1:
                return take(options[0])
            is_first = b.condition(integers.compare("==", way, constants.integer(int(options[0]))))
            return b.branch(is_first, lambda: take(options[0]), lambda: choose(options[1:]))

        choose([*flows, Way.RAISE])

    def _changed(self, cells: dict[str, ir.Variable]) -> set[str]:
        return {name for name, _ in self._stores} | set(cells)

    def _is_read(self, name: str, type_: t.Type) -> bool:
        return type_ != t.REFUSED and (name in self._mentioned or self._is_hidden(name))

    def _is_hidden(self, name: str) -> bool:
        """A local that the source need not name to use: `self`, a field under construction, an exception in hand."""
        b = self._outer
        return (
            name.startswith("self.") or name in b.handling or name in [p.arg for p in b.function.source.positional[:1]]
        )

    def _cell_types(self, flows: dict[Way, Flow]) -> dict[str, t.Type]:
        """A handler may start after any assignment, so a local that it can read has every type that it is given."""
        found: dict[str, list[t.Type]] = {}
        for name, end in self._stores:
            if name in self._entry.locals:
                found.setdefault(name, [self._entry.type_of(name)]).append(end.flow.type_of(name))
        for flow in flows.values():
            for name in (name for name in flow.locals if name not in self._entry.locals):
                if name in self._mentioned_outside or name.startswith("self."):
                    found.setdefault(name, []).append(flow.type_of(name))
        if self.builder.returns:
            found[_RETURNED] = [value.type for _, value in self.builder.returns]
        return {_CAUGHT: t.CAUGHT} | {name: t.join(options) for name, options in found.items()}

    def _fill(self, ways: dict[Way, list[Exit]], flows: dict[Way, Flow], types: dict[str, t.Type]) -> None:
        inner = self.builder
        for name, end in (store for store in self._stores if store[0] in self._entry.locals):
            with inner.inside(end.block, end.flow):
                _put(inner, _parameter(name, types[name]), inner.load(name))
        for end, value in inner.returns:
            with inner.inside(end.block, end.flow):
                _put(inner, _parameter(_RETURNED, types[_RETURNED]), value)
        for way, end in ((way, end) for way, ends in ways.items() for end in ends):
            with inner.inside(end.block, end.flow):
                for name in (name for name in types if name in flows[way].locals and name not in self._entry.locals):
                    _put(inner, _parameter(name, types[name]), inner.load(name))
                inner.emit(ir.Return(constants.integer(int(way))))
        _drop_jumps(inner.function.body, (self._loop.label, f"{self._loop.label} end"))

    def _catcher(self) -> ir.Function:
        body = self.builder.function
        function = ir.Function(body.source, body.parameters, t.INT, stores=body.stores, is_apart=True)
        b = Builder(self._outer.scope, function)
        b.line = self._outer.line
        catcher = b.primitive(t.FOREIGN, "catcher", body.parameters[0])
        b.emit(ir.If(b.primitive(t.BOOL, "has_caught", catcher), [ir.Return(constants.integer(int(Way.RAISE)))], []))
        way = b.temporary(ir.Call(t.INT, body, tuple(body.parameters)))
        b.primitive(t.NONE, "stop_catching", catcher)
        b.emit(ir.Return(way))
        return function


def _parameter(name: str, item: t.Type) -> ir.Variable:
    return ir.Variable(t.Cell(item), f"cell of {name.replace('#', '')}")


def _put(b: Builder, cell: ir.Variable, value: ir.Expression) -> None:
    assert isinstance(cell.type, t.Cell)
    b.primitive(t.NONE, "cell_put", cell, b.coerce(value, cell.type.item, "a variable that a try assigns"))


def _drop_jumps(block: ir.Block, labels: tuple[str, ...]) -> None:
    """Those of a break or a continue, which a return now comes before."""
    block[:] = [one for one in block if not (isinstance(one, ir.Jump) and one.label in labels)]
    for one in block:
        for part in [one] if isinstance(one, list) else vars(one).values():
            if isinstance(part, list):
                _drop_jumps(part, labels)
