"""Finds how much of each integer its users need, and so the most bits that each operation may have.

- Where only low bits are ever used, as under a mask, it wraps.
- A product, a left shift or a running total has 64 bits if it goes on to be shifted right, divided, compared or made
  a float. So has arithmetic on a U32, and what is shifted or divided under a mask.
- Any other has 32, and raises past them.

The result is in the types: `t.WRAPPED`, whose bounds are then only of the bits that count;
or for an `Arithmetic`, `t.LONG` or `t.INT`. The analysis narrows them further.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Any

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.ranges.effects import loops
from midge_tools.compiler.ranges.ssa import own_parts, takes_any_width

_WRAPPING = ("+", "-", "*", "&", "|", "^", "<<")  # the low bits of the result depend only on the operands' low bits
_SHRINKING = (">>", "//", "%")
_WORD, _LONG_WORD = 32, 64


class _Use(IntEnum):
    """Of the whole value. A need below these is a count of low bits."""

    KEPT = 100  # as an int, so that more than 32 bits would be of no use
    FACTOR = 101
    SHRUNK = 102  # or compared, or made a float
    WIDE = 103


def with_widths(body: ir.Block) -> ir.Block:
    graph = _Graph(body)
    needs = graph.needs()

    def retyped(node: Any) -> Any:
        match node:
            case ir.Assign(ir.Variable() as target, ir.Arithmetic()) if not needs[target.name]:
                return []
            case ir.Merge(pairs):
                node = replace(node, pairs=[pair for pair in pairs if needs[pair[0].name] or not _is_number(pair[0])])
            case ir.Variable(type_, name) if name in graph.sources and type_ != t.BOOL:
                width = graph.width(name, needs[name])
                return ir.Variable(width, name, (0, 2 ** needs[name] - 1) if width in t.WRAPPED else None)
            case ir.Assign(ir.Variable() as target, ir.Arithmetic() as value):
                node = replace(node, value=replace(value, type=graph.width(target.name, needs[target.name])))
        return ir.with_parts(node, retyped)

    return [retyped(statement) for statement in ir.flattened(body)]


class _Graph:
    def __init__(self, body: ir.Block) -> None:
        self._body = body
        self.sources: dict[str, list[ir.Expression]] = defaultdict(list)  # of each result of arithmetic or of a merge
        self._operations: dict[str, ir.Arithmetic] = {}
        for statement in ir.statements(body):
            match statement:
                case ir.Assign(ir.Variable(name=name), ir.Arithmetic() as operation):
                    self._operations[name], self.sources[name] = operation, [operation.left, operation.right]
                case ir.Merge(pairs):
                    for target, value in pairs:
                        if t.is_integer(target.type):
                            self.sources[target.name].append(value)
        self._wide_from = self._growth()

    def width(self, name: str, need: int) -> t.Type:
        operation = self._operations.get(name)
        if need <= _LONG_WORD and not (operation and _gives_all_bits(operation, need)):
            return t.WRAPPED[need > _WORD]
        is_word = operation is not None and operation.type != t.INT
        return t.LONG if need <= _LONG_WORD or is_word or need >= self._wide_from.get(name, _Use.WIDE) else t.INT

    def needs(self) -> dict[str, int]:
        """The greatest first: a remainder that is both masked and kept would else widen its operands for the mask."""
        needs: dict[str, int] = defaultdict(int)
        pending: list[tuple[int, str]] = []

        def ask(uses: Iterable[tuple[ir.Expression, int]]) -> None:
            for operand, need in uses:
                if isinstance(operand, ir.Variable) and operand.name in self.sources:
                    heapq.heappush(pending, (-need, operand.name))

        ask(self._uses())
        while pending:
            negated, name = heapq.heappop(pending)
            if -negated > needs[name]:
                needs[name] = -negated
                ask(self._passed_on(name, -negated))
        return needs

    def _uses(self) -> Iterator[tuple[ir.Expression, int]]:
        for statement in ir.statements(self._body):
            if isinstance(statement, ir.Check):
                is_int = statement.limits[1] == intervals.ENDLESS or intervals.fits(statement.limits, intervals.INT32)
                yield statement.value, _Use.KEPT if is_int else _Use.WIDE
            for node in (node for part in own_parts(statement) for node in ir.walk(part)):
                if isinstance(node, ir.As):
                    yield node.value, _Use.KEPT
                elif isinstance(node, ir.Operator | ir.Primitive) and takes_any_width(node):
                    yield from ((operand, _Use.SHRUNK) for operand in ir.walk(node) if isinstance(operand, ir.Variable))

    def _passed_on(self, name: str, need: int) -> list[tuple[ir.Expression, int]]:
        operation, width = self._operations.get(name), self.width(name, need)
        if not operation:
            return [(source, need) for source in self.sources[name]]
        symbol, left, right = operation.symbol, operation.left, operation.right
        if symbol == "&" and (bits := _mask_bits(operation)) is not None:
            return [(left, min(need, bits)), (right, min(need, bits))]
        if width in t.WRAPPED:
            passed = need + _count(right) if symbol == ">>" else need
        elif need <= _LONG_WORD or need == _Use.WIDE or operation.type != t.INT or symbol == "&":
            passed = _Use.WIDE
        elif symbol in _SHRINKING or symbol in ("min", "max"):
            passed = _Use.SHRUNK
        else:
            passed = _Use.KEPT if width == t.INT else _Use.FACTOR if symbol == "*" else need
        return [(left, passed), (right, _Use.KEPT if symbol in ("<<", ">>", "**") else passed)]

    def _growth(self) -> dict[str, int]:
        """For each variable that may well pass 32 bits, the least use for which it is given 64."""
        found: dict[str, int] = dict.fromkeys(self._running_totals(), _Use.FACTOR)
        found |= {name: _Use.FACTOR for name, one in self._operations.items() if one.symbol in ("*", "<<", "**")}
        users = defaultdict(list)
        for name, sources in self.sources.items():
            for source in _names(sources):
                users[source].append(name)
        pending = list(found)
        for source in pending:  # which grows
            for name in users[source]:
                is_shrunk = name in self._operations and self._operations[name].symbol in _SHRINKING
                if (least := _Use.SHRUNK if is_shrunk else found[source]) < found.get(name, _Use.WIDE):
                    found[name] = least
                    pending.append(name)
        return found

    def _running_totals(self) -> Iterator[str]:
        """Sums that a loop feeds back into themselves, but for counts, and the states of filters."""
        if not loops(self._body):
            return
        for name, operation in self._operations.items():
            is_sum = operation.symbol in ("+", "-") and len(_names(self.sources[name])) == 2
            if is_sum and name in (behind := self._behind(name, ("+", "-"))):
                products = (one for one in self._behind(name) - behind if one in self._operations)
                if not any(self._operations[one].symbol == "*" and name in self._behind(one) for one in products):
                    yield name

    def _behind(self, start: str, symbols: tuple[str, ...] | None = None) -> set[str]:
        """What it is computed from, through merges and those operators."""
        found: set[str] = set()
        pending = _names(self.sources[start])
        for name in pending:  # which grows
            operation = self._operations.get(name)
            if (
                name in self.sources
                and name not in found
                and not (operation and symbols and operation.symbol not in symbols)
            ):
                found.add(name)
                pending += _names(self.sources[name])
        return found


def _is_number(variable: ir.Variable) -> bool:
    return t.is_integer(variable.type) and variable.type != t.BOOL


def _gives_all_bits(operation: ir.Arithmetic, need: int) -> bool:
    """Whether it cannot be computed from its operands' low bits alone."""
    if operation.symbol == ">>":
        return not isinstance(operation.right, ir.Constant) or need + _count(operation.right) > _LONG_WORD
    return operation.symbol not in _WRAPPING and not (operation.symbol == "**" and need <= _WORD)


def _mask_bits(operation: ir.Arithmetic) -> int | None:
    """How many low bits of its operands an `&` can let through."""
    known = [(_count(one),) * 2 for one in (operation.left, operation.right) if isinstance(one, ir.Constant)]
    return min((high.bit_length() or 1 for low, high in known if 0 <= low <= intervals.UINT64[1]), default=None)


def _count(constant: ir.Expression) -> int:
    assert isinstance(constant, ir.Constant)
    return int(constant.value or 0)


def _names(operands: list[ir.Expression]) -> list[str]:
    return [operand.name for operand in operands if isinstance(operand, ir.Variable)]
