"""Hoists checks out of loops.

Before a loop, it tests conditions under which checks inside cannot fail. If they hold, a copy of the loop runs, from
which the next analysis drops those checks. If not, the loop runs as it was, and raises just where Python would.
So nothing here needs to be trusted: a guard that proves nothing is only wasted.
"""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import INT32
from midge_tools.compiler.ranges import polynomials
from midge_tools.compiler.ranges.analysis import Ranges
from midge_tools.compiler.ranges.effects import assigned, assigned_before_loops
from midge_tools.compiler.ranges.polynomials import Polynomial
from midge_tools.compiler.ranges.proofs import Known, Prover
from midge_tools.compiler.ranges.values import Doubt
from midge_tools.compiler.ranges.versions import Versions, is_worth_copying

_LARGEST_TABLE = 4096  # that an index of unknown size is taken to fit
_SIZES = tuple(2**bits for bits in range(28, 11, -1))  # that a variable may be taken to stay under, against overflow
_FEW_TURNS = 8


@dataclass
class _Guards:
    false: dict[ir.Expression, None] = field(default_factory=dict)  # bools
    sizes: dict[str, int] = field(default_factory=dict)  # the greatest, by variable
    facts: list[Polynomial] = field(default_factory=list)  # none may be negative
    checks: int = 0  # that they spare


def with_guards(parameters: list[ir.Variable], body: ir.Block, ranges: Ranges) -> ir.Block:
    return _Planner(parameters, body, ranges).block(body, is_outermost=True)


class _Planner:
    def __init__(self, parameters: list[ir.Variable], body: ir.Block, ranges: Ranges) -> None:
        self._ranges = ranges
        self._variables = {one.name: one for one in [*parameters, *assigned(body)]}
        self._parameters = {one.name for one in parameters}
        self._available = assigned_before_loops(body)
        self._spared: set[ir.Statement] = set()
        self._outer_facts: list[Polynomial] = []

    def block(self, block: ir.Block, is_outermost: bool) -> ir.Block:
        def change(node: Any) -> Any:
            if isinstance(node, ir.Loop) and node in self._ranges.before:
                return self._loop(node, is_outermost)
            return ir.with_parts(node, change) if isinstance(node, ir.Statement) else node

        return [change(statement) for statement in ir.flattened(block)]

    def _loop(self, loop: ir.Loop, is_outermost: bool) -> ir.Block | ir.Loop:
        spared, outer_facts = set(self._spared), self._outer_facts
        is_long = is_outermost or self._ranges.turns[loop.label][1] > _FEW_TURNS
        guards = self._plan(loop) if is_long else _Guards()
        if not is_worth_copying(loop, guards.checks):
            self._spared, guards = spared, _Guards()
        self._outer_facts = outer_facts + guards.facts
        quick = replace(loop, body=self.block(loop.body, is_outermost=False))
        self._outer_facts = outer_facts
        if not guards.checks:
            return quick
        versions = Versions(loop, "guarded")
        return versions.joined(self._tests(guards, self._ranges.before[loop], versions), quick)

    def _plan(self, loop: ir.Loop) -> _Guards:
        guards, ranges = _Guards(), self._ranges
        doubtful = [one for one in ir.statements(loop.body) if one in ranges.doubts and one not in self._spared]
        for statement in sorted(doubtful, key=_is_overflow):  # indices first, since they limit sizes
            doubt = ranges.doubts[statement]
            if (
                self._guard_overflow(loop, doubt, guards)
                if _is_overflow(statement)
                else self._guard(loop, statement, doubt, guards)
            ):
                guards.checks += 1
                self._spared.add(statement)
        return guards

    def _guard(self, loop: ir.Loop, statement: ir.Statement, doubt: Doubt, guards: _Guards) -> bool:
        if isinstance(statement, ir.If) and self._is_invariant(loop, getattr(statement.condition, "name", "")):
            guards.false[statement.condition] = None
            return True

        def may_assume(goal: Polynomial) -> bool:
            return self._is_testable(loop, goal) and goal.constant >= -_LARGEST_TABLE

        if isinstance(statement, ir.Check) and not all(self._is_testable(loop, goal) for goal in doubt.goals):
            return False  # the worst data that could come would fail it, though none does
        known = self._sharp(doubt.known)
        found = [Prover(self._ranges.variables, may_assume).conditions(goal, known) for goal in doubt.goals]
        if not found or None in found:
            return False
        guards.facts += [fact for conditions in found for fact in conditions or ()]
        return True

    def _guard_overflow(self, loop: ir.Loop, doubt: Doubt, guards: _Guards) -> bool:
        """By a limit on the size of each variable, if it is one that most programs keep."""
        known, sizes = doubt.known.given(*self._outer_facts, *guards.facts), dict(guards.sizes)

        def may_assume(goal: Polynomial) -> bool:
            return self._is_testable(loop, goal) and self._size_for(goal, known) > 0

        for goal in doubt.goals:
            if Prover(self._ranges.variables).proves(goal, known):
                continue
            prover = Prover(self._ranges.variables, may_assume)
            conditions = prover.conditions(goal, self._sharp(known)) or prover.conditions(goal, known)
            if conditions is None:
                return False
            for condition in conditions:
                size = self._size_for(condition, known)
                sizes |= {name: min(size, sizes.get(name, size)) for name in condition.names}
        guards.sizes = sizes
        return True

    def _sharp(self, known: Known) -> Known:
        """A guard that rests on a loose fact may fail where every check would pass."""
        return Known(known.bounds, tuple(fact for fact in known.facts if fact not in self._ranges.loose))

    def _size_for(self, goal: Polynomial, known: Known) -> int:
        def bounds(size: int, name: str) -> intervals.Bounds:
            return intervals.clipped(self._ranges.bounds(self._variables[name], known), (-size, size - 1))

        return next((size for size in _SIZES if goal.bounds(lambda name: bounds(size, name))[0] >= 0), 0)  # noqa: B023

    def _is_invariant(self, loop: ir.Loop, name: str) -> bool:
        is_available = name in self._parameters or name in self._available[loop.label]
        return is_available and self._ranges.variables.ranks[name] < self._ranges.starts[loop.label]

    def _is_testable(self, loop: ir.Loop, goal: Polynomial) -> bool:
        """Whether it can be computed before the loop, in 64 bits."""
        if not all(
            self._is_invariant(loop, name) and self._variables[name].type not in t.WRAPPED for name in goal.names
        ):
            return False
        terms = (Polynomial([term]) for term in goal.terms.items())
        sizes = (intervals.magnitude(self._ranges.variables.range_of(term, Known())) for term in terms)
        return sum(sizes) <= intervals.INT64[1]

    def _tests(self, guards: _Guards, known: Known, versions: Versions) -> ir.Block:
        tests: ir.Block = [ir.If(test, [versions.give_up], []) for test in guards.false]
        for name, size in sorted(guards.sizes.items()):
            tests.append(ir.Check(self._variables[name], (-size, size - 1), versions.give_up))
        facts = sorted(dict.fromkeys(guards.facts), key=lambda fact: (fact.degree, len(fact.terms), fact.constant))
        prover = Prover(self._ranges.variables)
        for fact in list(reversed(facts)):
            if prover.proves(fact, known.given(*self._outer_facts, *(other for other in facts if other is not fact))):
                facts.remove(fact)
        for fact in facts:
            sides = (
                self._sum({term: size * sign for term, size in fact.terms.items() if size * sign > 0})
                for sign in (1, -1)
            )
            tests.append(ir.If(ir.Operator(t.BOOL, "<", tuple(sides)), [versions.give_up], []))
        return tests

    def _sum(self, terms: dict[polynomials.Term, int]) -> ir.Expression:
        def combined(symbol: str, parts: list[ir.Expression]) -> ir.Expression:
            return reduce(lambda left, right: ir.Arithmetic(t.LONG, symbol, left, right), parts)

        products = [
            combined(
                "*", [*(self._variables[name] for name in term), *[ir.Constant(t.LONG, size)] * (size != 1 or not term)]
            )
            for term, size in terms.items()
        ]
        return combined("+", products) if products else ir.Constant(t.INT, 0)


def _is_overflow(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Check):
        return statement.limits in (INT32, intervals.UINT32)
    return isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Arithmetic)
