"""Runs a loop in 32 bits for as long as its numbers are small.

A product or a sum of 64 bits, or a checked product, costs a small chip many times what a plain one does, and most
never need the room. So a copy of the loop works in 32 bits. When a number is too large, it starts that turn again in
the plain loop, which is unseen if the turn has had no effect yet.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import INT32, Bounds
from midge_tools.compiler.ranges.analysis import Ranges
from midge_tools.compiler.ranges.budgets import Budgets
from midge_tools.compiler.ranges.effects import assigned, assigned_before_loops, has_effect, loops
from midge_tools.compiler.ranges.operations import is_unchecked
from midge_tools.compiler.ranges.proofs import Known
from midge_tools.compiler.ranges.versions import PLAIN, Versions, is_worth_copying

_SHORT: Bounds = (-0x8000, 0x7FFF)
_SMALL_FACTOR = 2**16
_CHECKS_FOR_EACH = 4  # that an operation in 64 bits costs, at least


def with_speculation(parameters: list[ir.Variable], body: ir.Block, ranges: Ranges) -> ir.Block:
    variables, available = {one.name: one for one in [*parameters, *assigned(body)]}, assigned_before_loops(body)

    def change(node: Any) -> Any:
        if isinstance(node, ir.Loop) and (node not in ranges.before or node.label.endswith(PLAIN)):
            return node
        if isinstance(node, ir.Loop):
            names = {*available[node.label], *(one.name for one in [*parameters, *assigned(node.body)])}
            if versions := _Speculator(node, ranges, {name: variables[name] for name in names}).versions():
                return versions
        return ir.with_parts(node, change) if isinstance(node, ir.Statement) else node

    return [change(statement) for statement in ir.flattened(body)]


class _Speculator:
    def __init__(self, loop: ir.Loop, ranges: Ranges, variables: dict[str, ir.Variable]) -> None:
        self._loop = loop
        self._ranges = ranges
        self._variables = variables
        self._versions = Versions(loop, "small")
        self._varying = {one.name for one in assigned(loop.body)}
        self._early = set(_before_any_effect(loop.body))
        self._starts = dict(self._small_starts())
        # With no effect at all, it starts again from the beginning, and so need keep nothing for that.
        has_effects = any(map(has_effect, ir.statements(loop.body)))
        self._way_out = self._versions.bail_out if has_effects else self._versions.give_up
        self._budgets = Budgets(variables, self._size_of, self._versions.give_up)
        self._spared = 0

    def versions(self) -> ir.Block | None:
        quick = [inner for inner in loops(self._loop.body) if not inner.label.endswith(PLAIN)]
        if any(self._is_costly(one) and one not in self._early for inner in quick for one in ir.statements(inner.body)):
            return None  # that loop can do better for itself
        body = self._block(self._loop.body, set())
        if not is_worth_copying(self._loop, _CHECKS_FOR_EACH * self._spared):
            return None
        give_up = self._versions.give_up
        tests: ir.Block = [ir.Check(self._variables[name], limits, give_up) for name, limits in self._starts.items()]
        quick_loop = replace(self._loop, body=self._versions.restartable(body))
        return self._versions.joined([*tests, *self._budgets.tests()], quick_loop)

    def _small_starts(self) -> Iterator[tuple[str, Bounds]]:
        """What the loop carries must start as small as later turns leave it."""
        later = {
            name: self._ranges.arrivals[name][1:]
            for name in self._ranges.carried[self._loop.label]
            if self._ranges.arrivals[name][1:] and self._variables[name].type not in (t.BOOL, *t.WRAPPED)
        }
        short: set[str] = set()  # which grows along a delay line, as in `x2, x1 = x1, x`

        def fits(name: str, limits: Bounds) -> bool:
            return all(
                getattr(value, "name", "") in short or intervals.fits(self._ranges.bounds(value, known), limits)
                for value, known in later[name]
            )

        while found := {name for name in later if name not in short and fits(name, _SHORT)}:
            short |= found
        for name in later:
            is_word = not fits(name, INT32) and all(
                intervals.fits(self._ranges.bounds(*arrival), intervals.UINT32) for arrival in later[name]
            )
            yield name, _SHORT if name in short else intervals.UINT32 if is_word else INT32

    def _size_of(self, name: str) -> int | None:
        if name not in self._varying:
            return None
        size = intervals.magnitude(self._ranges.bounds(self._variables[name], Known()))
        return min(size, intervals.magnitude(_SHORT)) if self._starts.get(name) == _SHORT else size

    def _may_overflow(self, statement: ir.Statement) -> bool:
        match statement:
            case ir.Assign(ir.Variable(name=name), ir.Arithmetic() as operation) if statement in self._ranges.before:
                narrow = operation if operation.type in t.WRAPPED else replace(operation, type=t.INT)
                return not is_unchecked(narrow, self._ranges.unchecked[name])
        return False

    def _is_costly(self, statement: Any) -> bool:
        return self._may_overflow(statement) and (statement.value.type == t.LONG or statement.value.symbol == "*")

    def _block(self, block: ir.Block, tested: set[str]) -> ir.Block:
        """`tested` has the numbers that are known by then to be within the budgets' room."""
        done: ir.Block = []
        statements = ir.flattened(block)
        for at, statement in enumerate(statements):
            if isinstance(statement, ir.If):
                sides = (self._block(side, set(tested)) for side in (statement.then, statement.otherwise))
                done.append(ir.If(statement.condition, *sides, line=statement.line))
            elif isinstance(statement, ir.Loop):
                done.append(replace(statement, body=self._block(statement.body, set(tested))))
            elif isinstance(statement, ir.Assign) and self._may_overflow(statement):
                done += self._budgeted(statement, tested, statements[at:]) or self._checked(statement)
            else:
                done.append(statement)
                if isinstance(statement, ir.Label):
                    tested = set()
        return done

    def _budgeted(self, statement: ir.Assign, tested: set[str], following: list[ir.Statement]) -> ir.Block:
        """A number is worth a test of its own only if it is to be multiplied by a factor."""
        assert isinstance(statement.value, ir.Arithmetic)
        form = self._ranges.form(statement.target)
        numbers = self._budgets.to_test(form) if self._ranges.has_form(statement.target) else None
        if numbers is None:
            return []
        later = (
            self._ranges.form(one.target) for one in following if isinstance(one, ir.Assign) and self._is_costly(one)
        )
        scaled = {name for one in later for name, factor in (self._budgets.to_test(one) or {}).items() if factor.names}
        untested = sorted(set(numbers) - tested)
        if untested and (statement not in self._early or not scaled.issuperset(untested)):
            return []
        self._budgets.cover(form)
        self._spared += self._is_costly(statement)
        tested.update(untested)
        tests: ir.Block = []
        for number in (self._variables[name] for name in untested):
            is_larger = ir.Primitive(t.BOOL, "is_larger", (ir.As(t.INT, number), self._budgets.room), is_pure=True)
            tests += [ir.Check(number, INT32, self._way_out), ir.Check(is_larger, (0, 0), self._way_out)]
        return [*tests, replace(statement, value=replace(statement.value, type=t.INT, is_known_to_fit=True))]

    def _checked(self, statement: ir.Assign) -> ir.Block:
        operation = statement.value
        assert isinstance(operation, ir.Arithmetic)
        if statement not in self._early or not self._is_costly(statement):
            return [statement]
        self._spared += 1
        limits = self._factor_limits(operation, self._ranges.before[statement]) if operation.symbol == "*" else []
        checks = [ir.Check(factor, bounds, self._way_out, line=statement.line) for factor, bounds in limits]
        return [*checks, replace(statement, value=replace(operation, type=t.INT, otherwise=self._way_out.label))]

    def _factor_limits(self, product: ir.Arithmetic, known: Known) -> list[tuple[ir.Expression, Bounds]]:
        """Under which it fits. A factor that is known to be small leaves more bits to the other."""
        sizes = [(intervals.magnitude(self._ranges.bounds(one, known)), one) for one in (product.left, product.right)]
        (size, small), (_, large) = sorted(sizes, key=lambda pair: pair[0])
        if isinstance(small, ir.Constant) or isinstance(large, ir.Constant):
            return []
        if size > _SMALL_FACTOR:
            return [(small, _SHORT), (large, _SHORT)]
        limit = 1 << (INT32[1] // max(size, 1)).bit_length() - 1
        return [(large, (-limit, limit - 1))]


def _before_any_effect(block: ir.Block) -> Iterator[ir.Statement]:
    for statement in ir.statements(block):
        inside = ir.statements([statement]) if isinstance(statement, ir.Loop) else [statement]
        if any(map(has_effect, inside)):
            return
        yield statement
