"""Turns a loop over the bits of a byte, as a CRC has, into one look-up in a table. C compilers do the same.

The loop is run once on symbols. Shifts, masks and exclusive or are linear in the bits, and so is a branch on one bit
whose sides differ by a constant. What it does to a number is then the exclusive or of what it does to each bit.
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import eq, ge, gt, le, lt, ne, xor
from typing import Any

from midge_tools.compiler import constants, intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.ranges.analysis import Ranges
from midge_tools.compiler.ranges.effects import assigned
from midge_tools.compiler.ranges.operations import is_unchecked

_TURNS = range(4, 9)
_TESTS = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_WORD = 2**32 - 1


class _NotLinear(Exception):
    pass


@dataclass(frozen=True)
class _Linear:
    """The constant, exclusive-ored with the column of each bit that is set in the number that the loop starts with."""

    constant: int
    columns: tuple[int, ...] = (0,) * 32

    def each(self, symbol: str, number: int) -> "_Linear":
        apply = intervals.PYTHON[symbol]
        return _Linear(apply(self.constant, number), tuple(apply(column, number) for column in self.columns))

    def __xor__(self, other: "_Linear") -> "_Linear":
        return _Linear(self.constant ^ other.constant, tuple(map(xor, self.columns, other.columns)))

    @property
    def known(self) -> int:
        if any(self.columns):
            raise _NotLinear
        return self.constant


def with_tables(parameters: list[ir.Variable], body: ir.Block, ranges: Ranges) -> ir.Block:
    """Each such loop is left to start where it would have ended, so that the next analysis drops it."""

    def change(node: Any) -> Any:
        if isinstance(node, ir.Loop) and node in ranges.before and ranges.turns[node.label][1] in _TURNS:
            try:
                return [*_Run(node, ranges).shortcut(), node]
            except (_NotLinear, KeyError):  # or it reads some other variable
                pass
        return ir.with_parts(node, change) if isinstance(node, ir.Statement) else node

    return [change(statement) for statement in ir.flattened(body)]


class _Run:
    def __init__(self, loop: ir.Loop, ranges: Ranges) -> None:
        self._loop = loop
        self._ranges = ranges
        last = ir.flattened(loop.body)[-2]
        self._carried = [target for target, _ in last.pairs] if isinstance(last, ir.Merge) else []
        self._values: dict[str, _Linear] = {}

    def shortcut(self) -> ir.Block:
        starts = {one: self._ranges.arrivals.get(one.name, [(one, None)])[0] for one in self._carried}
        counters = {one: value for one, (value, _) in starts.items() if isinstance(value, ir.Constant)}
        if len(counters) != 1 or len(starts) != 2:
            raise _NotLinear
        (number,) = (one for one in starts if one not in counters)
        low, high = number.bounds or self._ranges.variables.bounds.get(number.name, intervals.ANY)
        if low < 0 or high > _WORD:
            raise _NotLinear
        mask = 2 ** high.bit_length() - 1
        self._values = {one.name: self._value(value) for one, value in counters.items()}
        self._values[number.name] = _Linear(0, tuple(1 << bit & mask for bit in range(32)))
        for _ in range(_TURNS.stop):
            if self._block(self._loop.body) != self._loop.label:
                ends = [(one, constants.integer(self._values[one.name].known)) for one in counters]
                result = _looked_up(number, self._values[number.name].each("&", mask), mask)
                return [ir.Merge([*ends, (number, result)], line=self._loop.line)]
        raise _NotLinear

    def _block(self, block: ir.Block) -> str | None:
        """The label that it leaves by."""
        for statement in ir.flattened(block):
            match statement:
                case ir.Assign(ir.Variable(name=name), value):
                    self._values[name] = self._computed(name, value)
                case ir.Merge(pairs):
                    self._values |= {target.name: self._value(value) for target, value in pairs}
                case ir.If(condition, then, otherwise) if any(self._value(condition).columns):
                    self._either(self._value(condition), then, otherwise)
                case ir.If(condition, then, otherwise):
                    if label := self._block(then if self._value(condition).constant else otherwise):
                        return self._only_at_the_top(statement, label)
                case ir.Jump(label):
                    return label
                case _:
                    raise _NotLinear
        return None

    def _only_at_the_top(self, test: ir.If, label: str) -> str:
        """So that the loop ends at once when it is given its last values."""
        if test is not next(one for one in ir.statements(self._loop.body) if not isinstance(one, ir.Assign)):
            raise _NotLinear
        return label

    def _either(self, bit: _Linear, then: ir.Block, otherwise: ir.Block) -> None:
        before, sides = self._values, []
        for block in (then, otherwise):
            self._values = dict(before)
            if self._block(block):
                raise _NotLinear
            sides.append(self._values)
        merged = {one.name for one in assigned(then)} & {one.name for one in assigned(otherwise)}
        true, false = sides
        self._values = before | {name: false[name] ^ bit.each("*", (true[name] ^ false[name]).known) for name in merged}

    def _value(self, operand: ir.Expression) -> _Linear:
        if isinstance(operand, ir.Variable):
            return self._values[operand.name]
        if isinstance(operand, ir.Constant) and t.is_integer(operand.type):
            return _Linear(int(operand.value or 0))
        raise _NotLinear

    def _computed(self, name: str, node: ir.Expression) -> _Linear:
        match node:
            case ir.Arithmetic(_, symbol, left, right) if is_unchecked(node, self._ranges.unchecked[name]):
                a, b = self._value(left), self._value(right)
                a, b = (b, a) if symbol == "&" and any(b.columns) else (a, b)
                if symbol == "^" or (symbol in ("&", "<<", ">>") and b.known >= 0):
                    return a ^ b if symbol == "^" else a.each(symbol, b.known)
                if symbol in ("+", "-"):
                    return _Linear(intervals.PYTHON[symbol](a.known, b.known))
            case ir.Operator(t.BOOL, "!", (operand,)):
                return self._value(operand) ^ _Linear(1)
            case ir.Operator(t.BOOL, symbol, (left, right)) if symbol in _TESTS:
                tested, limit = self._value(left), self._value(right).known
                if not any(tested.columns):
                    return _Linear(int(_TESTS[symbol](tested.constant, limit)))
                if (bit := reduce(int.__or__, tested.columns, tested.constant)).bit_count() == 1 and bit > 0:
                    clear, set_ = (int(_TESTS[symbol](value, limit)) for value in (0, bit))
                    return _Linear(clear) ^ tested.each(">>", bit.bit_length() - 1).each("*", clear ^ set_)
        raise _NotLinear


def _looked_up(number: ir.Variable, result: _Linear, mask: int) -> ir.Expression:
    """Eight bits of the number index a table. Any others must only have moved, all by the same distance."""

    def arithmetic(type_: t.Type, symbol: str, left: ir.Expression, right: int) -> ir.Expression:
        return ir.Arithmetic(type_, symbol, left, constants.integer(right))

    for first in range(max(mask.bit_length() - 7, 1)):
        others = {bit: column for bit, column in enumerate(result.columns) if column and not first <= bit < first + 8}
        moves = {column.bit_length() - 1 - bit for bit, column in others.items()}
        if len(moves) > 1 or any(column.bit_count() > 1 for column in others.values()):
            continue
        columns = result.columns[first : first + 8]
        entries = (
            reduce(xor, (one for bit, one in enumerate(columns) if n >> bit & 1), result.constant) for n in range(256)
        )
        kind = t.BYTES if mask <= 0xFF else t.USHORTS if mask <= 0xFFFF else t.UINTS
        table = ir.ConstantTable(
            replace(kind, is_writable=False), tuple(ir.Constant(kind.item, one) for one in entries)
        )
        index = arithmetic(t.INT, "&", arithmetic(t.WRAPPED[0], ">>", number, first), 0xFF)
        found: ir.Expression = ir.Element(kind.item, table, index)
        for move in moves:
            moved = arithmetic(t.WRAPPED[0], "<<" if move > 0 else ">>", number, abs(move))
            found = ir.Arithmetic(t.LONG, "^", found, arithmetic(t.LONG, "&", moved, sum(others.values())))
        return found
    raise _NotLinear
