"""Compiles in what can never change in a vehicle's hidden objects, and drops the code that this leaves unreachable.

Only ticks can assign their fields, and ticks make no objects. So a run of the program on sets of possible values,
starting from the objects as they were made, finds all that each field, local and result can ever hold. It ignores the
order of a function's statements, but enters only the branches that some value can take.
"""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import eq, ge, gt, le, lt, ne, or_
from typing import TypeGuard

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.prebuilt.objects import Objects, contents, fields_of


@dataclass(frozen=True)
class _Bits:
    """Any int that has no other bits than these."""

    mask: int


@dataclass(frozen=True)
class _Sequence:
    identity: int
    length: int


# Each is an int, None, the class of an instance, one of those above, or `...` for anything at all.
_Values = frozenset[Hashable]

_NONE: _Values = frozenset()
_ANY: _Values = frozenset([...])
_EITHER: _Values = frozenset([0, 1])
_MOST_INTS = 16
_LARGEST_FLOAT = 3.4e38
_COMPARISONS = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_SEQUENCES = (array, bytearray, bytes, memoryview, tuple, list)
_UNREACHABLE = ir.Raise("RuntimeError", "not in this build")


def fold(entries: list[ir.Entry], objects: Objects, shared: Mapping[ir.Slot, object]) -> list[str]:
    """Change the functions' bodies. `shared` has hidden modules' own objects. The result tells all that was assumed."""
    run = _Run(entries, objects, shared)
    for function in run.functions:
        run.assumed.append(function.source.name)
        function.body = run.folded(function)
    return run.assumed


class _Run:
    def __init__(self, entries: list[ir.Entry], objects: Objects, shared: Mapping[ir.Slot, object]) -> None:
        self._objects, self._shared = objects, shared
        self._values: dict[Hashable, _Values] = {}  # by slot, by function for its result, and by function and name
        self._readers: dict[Hashable, dict[ir.Function, None]] = defaultdict(dict)
        self._pending: dict[ir.Function, None] = {}
        self._labels: set[str] = set()  # that the function in hand jumps to
        self._read: set[ir.Slot] = set()
        self._assigned: set[ir.Slot] = set()
        self.functions: dict[ir.Function, None] = {}  # those that can be called
        self.assumed: list[str] = []
        for cls, instances in objects.instances.items():
            for value in (value for item in instances for value in fields_of(item).values()):
                is_tracked = objects.hides(cls) and cls.kind != "value"
                self._let_go(_NONE.union(*map(self._of_object, list(contents(value))[is_tracked:])))
        for value in shared.values():
            self._let_go(_NONE.union(*map(self._of_object, list(contents(value))[1:])))
        for entry in entries:
            self._call(entry.function, [_ANY] * len(entry.function.parameters))
        self._entered = {entry.function for entry in entries}
        while self._pending:
            self._function, self._labels = self._pending.popitem()[0], set()
            self._block(self._function.body, True)

    def folded(self, function: ir.Function) -> ir.Block:
        self._function, self._labels = function, set()
        body: ir.Block = []
        self._block(function.body, True, body)
        return body

    def _block(self, block: ir.Block, is_reached: bool, out: ir.Block | None = None) -> bool:
        """Whether its end is reached. `out` is given what can run."""
        for statement in ir.flattened(block):
            is_reached |= isinstance(statement, ir.Label) and statement.name in self._labels
            if is_reached:
                is_reached = self._statement(statement, out)
            elif out is not None and isinstance(statement, ir.Label):
                out.append(statement)
        return is_reached

    def _statement(self, statement: ir.Statement, out: ir.Block | None) -> bool:
        goes_on = not isinstance(statement, ir.Jump | ir.Return | ir.Raise | ir.Loop)
        match statement:
            case ir.If():
                return self._branch(statement, out)
            case ir.Loop(body=body):
                inside: ir.Block = []
                self._block(body, True, None if out is None else inside)
                statement = statement if out is None else replace(statement, body=inside)
            case ir.Jump(label):
                self._labels.add(label)
            case ir.Return(value):
                self._add(self._function, found := self._of(value))
                self._let_go(found if self._function in self._entered else _NONE)
            case ir.Assign(target, value):
                if not (found := self._of(value)):  # it needs an object that is not there, or a call always raises
                    is_called = isinstance(value, ir.Call) and all(map(self._of, value.arguments))
                    if out is not None:
                        out += [*[statement] * is_called, replace(_UNREACHABLE, line=statement.line)]
                    return False
                if isinstance(target, ir.Variable):
                    self._add((self._function, target.name), found)
                    statement = statement if out is None else self._known(statement, target, found)
                elif isinstance(target, ir.Field) and target.slot.is_hidden:
                    self._assigned.add(target.slot)
                    self._add(target.slot, found)
                    if out is not None and target.slot not in self._read and not _may_overflow(target.type):
                        return True
                else:
                    self._let_go(found)
        if out is not None:
            out.append(statement)
        return goes_on

    def _branch(self, statement: ir.If, out: ir.Block | None) -> bool:
        arms: dict[bool, ir.Block] = {truth: [] for truth in _truths(self._of(statement.condition))}
        ends = [
            self._block(statement.then if truth else statement.otherwise, True, None if out is None else arm)
            for truth, arm in arms.items()
        ]
        if out is not None:
            arms = {truth: arm for truth, arm in arms.items() if not _is_unreachable(arm)}
            self.assumed.append(str(sorted(arms)))
            if len(arms) == 2:
                out.append(replace(statement, then=arms[True], otherwise=arms[False]))
            else:
                kept = ir.flattened(next(iter(arms.values()), [_UNREACHABLE]))
                out += (one if one.line else replace(one, line=statement.line) for one in kept)
        return any(ends)

    def _known(self, statement: ir.Assign, target: ir.Variable, found: _Values) -> ir.Assign:
        """A read as the constant that it must give, or with the bounds that it must lie within."""
        value, known = statement.value, statement
        is_field = isinstance(value, ir.Field) and value.slot.is_hidden and value.slot.is_always_set
        if isinstance(value, ir.Field) and is_field and value.type == t.FLOAT and value.slot not in self._assigned:
            numbers = self._as_made(value.slot)
            if len({repr(number) for number in numbers}) == 1 and _is_constant(numbers[0]):
                known = replace(statement, value=ir.Constant(t.FLOAT, numbers[0]))
        elif t.is_integer(value.type) and (is_field or _is_length(value)) and (bounds := _bounds(found)):
            known = replace(statement, target=replace(target, bounds=bounds))
            if bounds[0] == bounds[1] and intervals.fits(bounds, t.RANGES[value.type]):
                known = replace(statement, value=ir.Constant(value.type, bounds[0]))
        if known is not statement:
            self.assumed.append(f"{target.name}:{getattr(known.value, 'value', getattr(known.target, 'bounds', ''))}")
        return known

    def _of(self, node: ir.Expression) -> _Values:
        found = self._evaluated(node)
        if found and isinstance(node.type, t.Instance):
            return frozenset([node.type.cls] * self._may_be(node.type, _ANY))
        return _EITHER if ... in found and node.type is t.BOOL else found

    def _evaluated(self, node: ir.Expression) -> _Values:
        match node:
            case ir.Variable(name=name):
                return self._get((self._function, name))
            case ir.Constant(type_, value):
                return frozenset([int(value or 0) if t.is_integer(type_) else None if type_ == t.NONE else ...])
            case ir.Field(slot=slot):
                return self._field(slot)
            case ir.IsSet(field):
                self._field(field.slot)
            case ir.Call(_, function, arguments):
                if not all(passed := [self._of(argument) for argument in arguments]):
                    return _NONE
                self._call(function, passed)
                return self._get(function)
            case ir.As(_, inner) | ir.Wrap(_, inner):
                return self._of(inner)
            case ir.Unwrap(member, union):
                return found if self._may_be(member, found := self._of(union)) else _NONE
            case ir.Holds(union, member):
                held = self._of(union)
                return frozenset(int(one == member) for one in t.members(union.type) if self._may_be(one, held))
            case ir.Operator(t.BOOL, "!", (operand,)) if t.is_integer(operand.type):
                return frozenset(int(not truth) for truth in _truths(self._of(operand)))
            case ir.Arithmetic(_, symbol, left, right) | ir.Operator(t.BOOL, symbol, (left, right)):
                if t.is_integer(left.type) and t.is_integer(right.type):
                    return _operate(symbol, _integers(self._of(left)), _integers(self._of(right)))
            case ir.ConstantTable(items=items):
                return frozenset([_Sequence(0, len(items))])
            case ir.Primitive(_, "length", (sequence,)):
                return frozenset(map(self._length, self._of(sequence) - {None}))
            case ir.Make(_, parts):
                self._let_go(_NONE.union(*map(self._of, parts)))
            case ir.Primitive(type_, _, parts):
                if not isinstance(type_, t.Scalar) or any(isinstance(part.type, t.Cell) for part in parts):
                    self._let_go(_NONE.union(*map(self._of, parts)))
        return _ANY

    def _field(self, slot: ir.Slot) -> _Values:
        if not (slot.is_hidden or slot in self._shared):
            return _ANY
        if slot not in self._read:
            self._read.add(slot)
            self._add(slot, _NONE.union(*map(self._of_object, self._as_made(slot))))
        return self._get(slot)

    def _as_made(self, slot: ir.Slot) -> list[object]:
        if not slot.owner:
            return [self._shared[slot]]
        return [getattr(item, slot.name, ...) for item in self._objects.instances.get(slot.owner, [])]

    def _of_object(self, value: object) -> _Values:
        if isinstance(value, _SEQUENCES):
            return frozenset([_Sequence(id(value), len(value))])
        if value is None or isinstance(value, int):
            return frozenset([value and int(value)])
        cls = self._objects.class_of(value)
        return frozenset([cls]) if cls and cls.kind == "instance" else _ANY

    def _may_be(self, member: t.Type, held: _Values) -> bool:
        if isinstance(member, t.Instance):
            may_exist = member.cls in self._objects.instances or not self._objects.hides(member.cls)
            return member.cls in held or (... in held and may_exist)
        if member == t.NONE:
            return None in held or ... in held
        return any(isinstance(member, t.Foreign) or not (one is None or isinstance(one, Class)) for one in held)

    def _length(self, sequence: Hashable) -> Hashable:
        return sequence.length if isinstance(sequence, _Sequence) and not self._get(sequence) else ...

    def _let_go(self, values: _Values) -> None:
        """They go where this run does not follow. The interpreter may get a buffer among them, and resize it."""
        for one in values:
            if isinstance(one, _Sequence) and one.identity:
                self._add(one, _ANY)

    def _call(self, function: ir.Function, arguments: list[_Values]) -> None:
        if function not in self.functions:
            self.functions[function] = self._pending[function] = None
        for parameter, values in zip(function.parameters, arguments, strict=True):
            self._add((function, parameter.name), values)

    def _get(self, key: Hashable) -> _Values:
        self._readers[key][self._function] = None
        return self._values.get(key, _NONE)

    def _add(self, key: Hashable, values: _Values) -> None:
        old = self._values.get(key, _NONE)
        if not values <= old and (new := _merged(old | values)) != old:
            self._values[key] = new
            self._pending |= self._readers.pop(key, {})


def _merged(values: _Values) -> _Values:
    """With its ints as one, once they are many."""
    numbers = _integers(values)
    if len(numbers) < 2 or (len(numbers) <= _MOST_INTS and all(isinstance(one, int) for one in numbers)):
        return values
    mask = _mask(numbers)
    return values - numbers | {... if mask < 0 else _Bits(mask)}


def _integers(values: _Values) -> _Values:
    return frozenset(one for one in values if one is ... or isinstance(one, int | _Bits))


def _mask(numbers: Iterable[Hashable]) -> int:
    """The bits that any of them may have. It is negative if one may be."""
    return reduce(or_, (one if isinstance(one, int) else getattr(one, "mask", -1) for one in numbers), 0)


def _bounds(values: _Values) -> intervals.Bounds | None:
    numbers = _integers(values)
    exact = [one for one in numbers if isinstance(one, int)]
    if len(exact) == len(numbers):
        return (min(exact), max(exact)) if exact else None
    return (0, mask) if (mask := _mask(numbers)) >= 0 else None


def _truths(values: _Values) -> set[bool]:
    numbers = _integers(values)
    return {bool(one) for one in numbers} if all(isinstance(one, int) for one in numbers) else {False, True}


def _operate(symbol: str, left: _Values, right: _Values) -> _Values:
    """Only operators that cannot count up are followed past a single value, so that a loop soon settles."""
    is_bitwise = symbol in ("&", "|", "^")
    pairs = [(a, b) for a, b in product(left, right) if isinstance(a, int) and isinstance(b, int)]
    if len(pairs) == len(left) * len(right):
        if symbol in _COMPARISONS:
            return frozenset(int(_COMPARISONS[symbol](*pair)) for pair in pairs)
        is_shift = symbol in ("<<", ">>") and all(0 <= count < 32 for _, count in pairs)
        if is_bitwise or (len(pairs) <= 1 and (is_shift or symbol in ("+", "-", "*"))):
            return _merged(frozenset(intervals.PYTHON[symbol](*pair) for pair in pairs))
    if is_bitwise and (mask := _mask(left) & _mask(right) if symbol == "&" else _mask(left | right)) >= 0:
        return frozenset([_Bits(mask) if mask else 0])
    return _ANY if left and right else _NONE


def _is_unreachable(block: ir.Block) -> bool:
    return any(isinstance(first, ir.Raise) and first.message == _UNREACHABLE.message for first in block[:1])


def _is_length(node: ir.Expression) -> bool:
    return isinstance(node, ir.Primitive) and node.name == "length"


def _may_overflow(type_: t.Type) -> bool:
    """Storing an int checks that it fits, even if nothing reads it."""
    return any(t.is_integer(part) and part != t.BOOL for part in t.parts(type_))


def _is_constant(number: object) -> TypeGuard[float]:
    return isinstance(number, float) and abs(number) < _LARGEST_FLOAT
