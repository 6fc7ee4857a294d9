"""Runs a loop in 32 bits for as long as its numbers are small.

A product or a sum of 64 bits, or a checked product, costs a small chip many times what a plain one does, and most
never need the room. So a copy of the loop works in 32 bits. When a number is too large, it starts that turn again in
the plain loop, which is unseen if the turn has had no effect yet.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from midge_tools._compiler import intervals, ir
from midge_tools._compiler import types as t
from midge_tools._compiler.intervals import INT32, Bounds
from midge_tools._compiler.ranges.analysis import Ranges
from midge_tools._compiler.ranges.effects import assigned, has_effect, loops
from midge_tools._compiler.ranges.versions import PLAIN, Versions, is_worth_copying

_SHORT: Bounds = (-0x8000, 0x7FFF)
_SMALL_FACTOR = 2**16
_LARGEST_GAIN = 2**17  # of a factor that the loop does not change; what is spare lets sums of products fit too
_CHECKS_FOR_EACH = 4  # that an operation in 64 bits costs, at least


def with_speculation(body: ir.Block, ranges: Ranges) -> ir.Block:
    def change(node: Any) -> Any:
        if isinstance(node, ir.Loop) and (node not in ranges.before or node.label.endswith(PLAIN)):
            return node
        if isinstance(node, ir.Loop) and (versions := _Speculator(node, ranges).versions()):
            return versions
        return ir.with_parts(node, change) if isinstance(node, ir.Statement) else node

    return [change(statement) for statement in ir.flattened(body)]


class _Speculator:
    def __init__(self, loop: ir.Loop, ranges: Ranges) -> None:
        self._loop = loop
        self._ranges = ranges
        self._versions = Versions(loop, "small")
        self._varying = {one.name for one in assigned(loop.body)}
        self._early = set(_before_any_effect(loop.body))
        self._tests: ir.Block = []
        self._spared = 0

    def versions(self) -> ir.Block | None:
        inner = (
            one for loop in loops(self._loop.body) for one in ir.statements(loop.body) if not loop.label.endswith(PLAIN)
        )
        if any(self._is_costly(one) and one not in self._early for one in inner):
            return None  # that loop can do better for itself
        body = [self._statement(statement) for statement in ir.flattened(self._loop.body)]
        if not is_worth_copying(self._loop, _CHECKS_FOR_EACH * self._spared):
            return None
        return self._versions.joined(
            [*self._entry_tests(), *self._tests], replace(self._loop, body=self._versions.restartable(body))
        )

    def _entry_tests(self) -> Iterator[ir.Statement]:
        """What the loop carries must start as small as later turns leave it."""
        for target in assigned(self._loop.body):
            later = self._ranges.arrivals.get(target.name, [])[1:]
            if later and target.type not in (t.BOOL, *t.WRAPPED) and self._is_carried(target):
                usual = [self._ranges.bounds(*arrival) for arrival in later]
                limits = _SHORT if all(intervals.fits(one, _SHORT) for one in usual) else INT32
                if not all(intervals.fits(one, intervals.UINT32) for one in usual) or limits == _SHORT:
                    yield ir.Check(target, limits, self._versions.give_up)

    def _is_carried(self, variable: ir.Variable) -> bool:
        start = self._ranges.starts[self._loop.label]
        return start <= self._ranges.variables.ranks[variable.name] < start + 1 + 2**-20

    def _is_costly(self, statement: ir.Statement) -> bool:
        match statement:
            case ir.Assign(ir.Variable(name=name), ir.Arithmetic(type_, symbol)) if statement in self._ranges.before:
                bounds = self._ranges.unchecked[name]
                is_small = intervals.fits(bounds, INT32) or intervals.fits(bounds, intervals.UINT32)
                return type_ not in t.WRAPPED and not is_small and (type_ == t.LONG or symbol == "*")
        return False

    def _statement(self, statement: Any) -> Any:
        if not self._is_costly(statement):
            if self._is_invariant(statement):
                return self._hoisted(statement)
            return ir.with_parts(statement, self._statement) if isinstance(statement, ir.If | ir.Loop) else statement
        if self._is_invariant(statement):
            return self._hoisted(statement)
        operation, checks = statement.value, []
        may_bail_out = statement in self._early
        if may_bail_out and (scaled := self._scaled(statement)):
            return scaled
        for operand, limits in self._limits(statement) if operation.symbol == "*" else ():
            if operand.name not in self._varying:
                self._tests.append(ir.Check(operand, limits, self._versions.give_up))
            elif may_bail_out:
                checks.append(ir.Check(operand, limits, self._versions.bail_out, line=statement.line))
        if not may_bail_out:
            self._spared += operation.symbol == "*" and not self._varying.issuperset(_names(operation))
            return statement
        self._spared += 1
        return [
            *checks,
            replace(statement, value=replace(operation, type=t.INT, otherwise=self._versions.bail_out.label)),
        ]

    def _scaled(self, statement: ir.Assign) -> ir.Block:
        """A number of any size times a factor that the loop does not change: the factor says how large it may be."""
        assert isinstance(statement.value, ir.Arithmetic)
        known, line, bail_out = self._ranges.before[statement], statement.line, self._versions.bail_out
        factor, number = sorted((statement.value.left, statement.value.right), key=lambda one: len(_names(one) & self._varying))
        sizes = [intervals.magnitude(self._ranges.bounds(one, known)) for one in (factor, number)]
        if statement.value.symbol != "*" or min(sizes) <= _SMALL_FACTOR or _names(factor) & self._varying:
            return []
        factor, number = ir.As(t.INT, factor), ir.As(t.INT, number)
        room = ir.Variable(t.U32, f"room#{self._loop.label} {len(self._tests)}")
        self._tests += [
            ir.Check(factor, INT32, self._versions.give_up),
            ir.Assign(room, ir.Primitive(t.U32, "room_beside", (factor,), is_pure=True)),
        ]
        self._spared += 1
        return [
            ir.Check(number, INT32, bail_out, line=line),
            ir.Check(ir.Primitive(t.BOOL, "is_larger", (number, room), is_pure=True), (0, 0), bail_out),
            replace(statement, value=ir.Primitive(t.INT, "fitting_product", (factor, number), is_pure=True)),
        ]

    def _is_invariant(self, statement: Any) -> bool:
        match statement:
            case ir.Assign(ir.Variable(), ir.Arithmetic(type_, "+" | "-" | "*") as operation):
                return (
                    statement in self._ranges.before
                    and type_ not in t.WRAPPED
                    and self._varying.isdisjoint(_names(operation))
                )
        return False

    def _hoisted(self, statement: ir.Assign) -> ir.Block:
        assert isinstance(statement.target, ir.Variable) and isinstance(statement.value, ir.Arithmetic)
        self._varying.discard(statement.target.name)
        self._tests.append(
            replace(statement, value=replace(statement.value, type=t.INT, otherwise=self._versions.give_up.label))
        )
        return []

    def _limits(self, statement: ir.Assign) -> list[tuple[ir.Variable, Bounds]]:
        """Under which a product fits. A factor that is known to be small leaves more bits to the other."""
        assert isinstance(statement.value, ir.Arithmetic)
        known, factors = self._ranges.before[statement], (statement.value.left, statement.value.right)
        (small, size), (large, _) = sorted(
            ((factor, intervals.magnitude(self._ranges.bounds(factor, known))) for factor in factors),
            key=lambda pair: pair[1],
        )
        if not isinstance(large, ir.Variable):
            return []
        if size > _SMALL_FACTOR:
            return [(one, _SHORT) for one in (small, large) if isinstance(one, ir.Variable)] * isinstance(
                small, ir.Variable
            )
        limit = INT32[1] // max(size, 1)
        if large.name not in self._varying and isinstance(small, ir.Variable):
            return [(large, (-min(limit, _LARGEST_GAIN), min(limit, _LARGEST_GAIN)))]
        limit = 1 << limit.bit_length() - 1
        return [(large, (-limit, limit - 1))]


def _before_any_effect(block: ir.Block) -> Iterator[ir.Statement]:
    for statement in ir.statements(block):
        inside = ir.statements([statement]) if isinstance(statement, ir.Loop) else [statement]
        if any(map(has_effect, inside)):
            return
        yield statement


def _names(node: ir.Expression) -> set[str]:
    return {one.name for one in ir.walk(node) if isinstance(one, ir.Variable)}
