"""Static single assignment: each variable is assigned in one place, or by the merges that lead to one place.

On the way, a value that has been computed or loaded already is used again, and one that a loop cannot change may be
computed before it. Each integer that a statement uses is left as a variable or a constant.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.ranges.effects import Changes, Effects, assigned

# Primitives that take an integer of any width. Any other takes it as its type.
ANY_WIDTH = ("require_exact", "float_floor")
EARLY = "read early"  # names a field that is read before a loop, though it may not be set
_HEADER = ("length", "start")  # primitives that read a sequence's header
_REPEATABLE = (*_HEADER, "index", "range_length", "or_empty")
_BOUNDED = ("//", "%", ">>", "&", "min", "max")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


@dataclass
class _Path:
    values: dict[tuple[t.Type, str], ir.Operand]  # what each variable of the input holds
    known: dict[ir.Expression, ir.Operand]  # expressions that need not be evaluated again
    passed: set[tuple[ir.Expression, intervals.Bounds]]  # checks that need not be made again

    def copy(self) -> "_Path":
        return _Path(dict(self.values), dict(self.known), set(self.passed))


@dataclass
class _Loop:
    before: ir.Block
    changes: Changes
    carried: dict[ir.Variable, ir.Variable]  # from the input's variable
    hoisted: dict[ir.Expression, ir.Operand] = field(default_factory=dict)


def single_assignment(
    parameters: list[ir.Variable], body: ir.Block, effects: Effects, hoists: bool
) -> tuple[list[ir.Variable], ir.Block]:
    converter = _Converter(effects, hoists)
    renamed = [converter.parameter(parameter) for parameter in parameters]
    return renamed, _without_unused_merges(converter.block(body))


def is_comparison(node: ir.Expression) -> bool:
    """Of two integers."""
    return isinstance(node, ir.Operator) and node.symbol in _COMPARISONS and is_integer(node.operands[0])


def takes_any_width(node: ir.Expression) -> bool:
    match node:
        case ir.Operator(t.FLOAT, "", (operand,)):
            return is_integer(operand)
        case ir.Primitive(name=name):
            return name in ANY_WIDTH
    return isinstance(node, ir.Arithmetic) or is_comparison(node)


def is_integer(node: ir.Expression) -> bool:
    return t.is_integer(node.type) or node.type in t.WRAPPED


class _Converter:
    def __init__(self, effects: Effects, hoists: bool) -> None:
        self._effects = effects
        self._hoists = hoists
        self._numbers = count()
        self._reached: _Path | None = _Path({}, {}, set())
        self._out: ir.Block = []
        self._line: ir.Line | None = None
        self._loops: dict[str, _Loop] = {}  # that the statement is in, from the outermost
        self._homes: dict[str, tuple[str, ...]] = {}  # the loops that each variable is assigned in
        self._kept: set[str] = set()  # variables that surely fit their type
        self._made: dict[ir.Operand, tuple[ir.Expression, ...]] = {}  # the parts of each slice
        self._arriving: dict[str, list[tuple[ir.Merge, _Path]]] = defaultdict(list)

    @property
    def _path(self) -> _Path:
        assert self._reached
        return self._reached

    def parameter(self, parameter: ir.Variable) -> ir.Variable:
        renamed = self._path.values[parameter.type, parameter.name] = self._new(parameter)
        self._kept.add(renamed.name)
        return renamed

    def block(self, block: ir.Block) -> ir.Block:
        outer, self._out = self._out, []
        for statement in ir.flattened(block):
            self._line = statement.line or self._line
            if isinstance(statement, ir.Label):
                self._meet([*self._leaving(), *self._arriving.pop(statement.name, [])])
                self._emit(statement)
            elif self._reached:
                self._statement(statement)
        done, self._out = self._out, outer
        return done

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Assign(ir.Variable() as target, value):
                self._path.values[target.type, target.name] = self._operand(value, target)
            case ir.Merge(pairs):
                self._path.values |= {(one.type, one.name): self._operand(value, one) for one, value in pairs}
            case ir.Assign(ir.Field() | ir.Element() as place, value):
                self._store(place, value)
            case ir.If():
                self._branch(statement)
            case ir.Loop():
                self._loop(statement)
            case ir.Jump(label) if label in self._loops:
                self._enter(self._loops[label])
                self._end(statement)
            case ir.Jump(label):
                self._arriving[label] += self._leaving()
                self._end(statement)
            case ir.Check(value):
                self._check(replace(statement, value=self._operand(value)))
            case _:
                self._end(ir.with_parts(statement, self._kept_as_typed))

    def _store(self, target: ir.Field | ir.Element, value: ir.Expression) -> None:
        operand = self._operand(value)
        stored, place = self._as_type(operand, value.type), self._with_operands(target)
        self._emit(ir.Assign(place, stored))
        if isinstance(place, ir.Field):
            self._forget(Changes(frozenset([place.slot])))
            self._path.known[place] = operand

    def _branch(self, statement: ir.If) -> None:
        condition, line, start = self._operand(statement.condition), self._line, self._path
        arms, ends = [], []
        for block in (statement.then, statement.otherwise):
            self._reached, self._line = start.copy(), line
            arms.append(self.block(block))
            if self._reached:
                arms[-1].append(merge := ir.Merge([], line=self._line))
                ends.append((merge, self._reached))
        self._line = line
        self._emit(ir.If(condition, *arms))
        self._meet(ends)

    def _loop(self, statement: ir.Loop) -> None:
        changes, line, outside = self._effects.of(statement.body), self._line, self._path.values
        loop = self._loops[statement.label] = _Loop([], changes, {})
        loop.carried = {one: self._new(one) for one in assigned(statement.body) if (one.type, one.name) in outside}
        self._out.append(loop.before)
        self._enter(loop)
        self._forget(changes)
        outside |= {(one.type, one.name): renamed for one, renamed in loop.carried.items()}
        body = self.block(statement.body)
        del self._loops[statement.label]
        self._line = line
        self._emit(replace(statement, body=body))

    def _enter(self, loop: _Loop) -> None:
        self._emit(
            ir.Merge([(renamed, self._path.values[one.type, one.name]) for one, renamed in loop.carried.items()])
        )

    def _leaving(self) -> list[tuple[ir.Merge, _Path]]:
        if not self._reached:
            return []
        self._out.append(merge := ir.Merge([], line=self._line))
        return [(merge, self._reached)]

    def _meet(self, ends: list[tuple[ir.Merge, _Path]]) -> None:
        if len(ends) < 2:
            self._reached = ends[0][1] if ends else None
            return
        first, *others = (path for _, path in ends)
        known = {key: one for key, one in first.known.items() if all(path.known.get(key) is one for path in others)}
        self._reached = _Path({}, known, first.passed.intersection(*(path.passed for path in others)))
        for key, value in first.values.items():
            options = [path.values.get(key) for path in others]
            if all(option is value for option in options):
                self._reached.values[key] = value
            elif all(option is not None for option in options):
                merged = self._reached.values[key] = self._new(ir.Variable(*key))
                for merge, path in ends:
                    merge.pairs.append((merged, path.values[key]))

    def _operand(self, node: ir.Expression, target: ir.Variable | None = None) -> ir.Operand:
        """Evaluate it now, unless that has been done."""
        match node:
            case ir.Constant():
                return node
            case ir.Variable(type_, name):
                return self._path.values[type_, name]
            case ir.As(_, inner):
                return self._operand(inner, target)
            case ir.Item(_, ir.Variable() as struct, ir.Constant(value=int(index))):
                made = self._made.get(self._operand(struct))
                if made and isinstance(item := getattr(made[index], "value", made[index]), ir.Variable):
                    return item
        like = target or ir.Variable(node.type, "t")
        if target and is_integer(node) and node.type != target.type:
            like = ir.Variable(node.type, target.name)
        return self._computed(self._with_operands(node), like)

    def _with_operands(self, node: Any) -> Any:
        if isinstance(node, ir.IsSet):
            return ir.IsSet(self._with_operands(node.field))
        node = ir.with_parts(node, self._operand if takes_any_width(node) else self._kept_as_typed)
        if (
            self._hoists
            and isinstance(node, ir.Element)
            and not node.start
            and not isinstance(node.sequence, ir.ConstantTable)
        ):
            start = ir.Primitive(t.ADDRESS, "start", (node.sequence,), is_pure=True)
            return replace(node, start=self._computed(start, ir.Variable(t.ADDRESS, "start")))
        return node

    def _kept_as_typed(self, node: ir.Expression) -> ir.Expression:
        """A part of a larger expression. An integer there must fit its type."""
        is_named = isinstance(node, ir.Operand) or is_integer(node)
        if is_named or (_is_word(node.type) and not isinstance(node, ir.ConstantTable)):
            return self._as_type(self._operand(node), node.type)
        return self._with_operands(node)  # type: ignore[no-any-return]

    def _as_type(self, operand: ir.Operand, type_: t.Type) -> ir.Expression:
        if not t.is_integer(type_) or type_ == t.BOOL:
            return operand
        limits = t.RANGES[type_]
        if isinstance(operand, ir.Constant) and limits[0] <= (operand.value or 0) <= limits[1]:
            return ir.Constant(type_, int(operand.value or 0))
        is_kept = operand.type == t.BOOL or (isinstance(operand, ir.Variable) and operand.name in self._kept)
        if not (is_kept and intervals.fits(t.RANGES[operand.type], limits)):
            self._check(ir.Check(operand, limits, ir.OVERFLOW))
        return ir.As(type_, operand)

    def _check(self, check: ir.Check) -> None:
        if (key := (check.value, check.limits)) not in self._path.passed:
            self._path.passed.add(key)
            self._emit(check)

    def _computed(self, node: ir.Expression, like: ir.Variable) -> ir.Operand:
        is_repeatable = _is_repeatable(node)
        for known in (self._path.known, *(loop.hoisted for loop in self._loops.values())) if is_repeatable else ():
            if node in known:
                return known[node]
        depth = self._outermost(node) if is_repeatable and self._hoists else len(self._loops)
        is_unsure = depth < len(self._loops) and isinstance(node, ir.Field) and not node.slot.is_always_set
        result = self._new(ir.Variable(like.type, EARLY) if is_unsure else like, like.bounds)
        if not isinstance(node, ir.Arithmetic) or (
            self._is_on_ints(node) and node.symbol in _BOUNDED and _is_safe_early(node)
        ):
            self._kept.add(result.name)
        if depth < len(self._loops):
            self._hoist(result, node, depth)
            return result
        self._emit(ir.Assign(result, node))
        if isinstance(node, ir.Make) and isinstance(node.type, t.Slice):
            self._made[result] = node.items
        elif is_repeatable:
            self._path.known[node] = result
        elif isinstance(node, ir.Call | ir.Primitive):
            self._forget(self._effects.of([ir.Assign(result, node)]))
        return result

    def _outermost(self, node: ir.Expression) -> int:
        """How many loops it must stay inside."""
        variables = _variables(node)
        if not _is_safe_early(node) or (not _reads_header(node) and _may_be_null(node)):
            return len(self._loops)
        if isinstance(node, ir.Arithmetic) and not self._is_on_ints(node):
            return len(self._loops)
        is_inside = [
            any(label in self._homes[name] for name in variables) or _is_changed(node, loop.changes)
            for label, loop in self._loops.items()
        ]
        return max((depth + 1 for depth, is_so in enumerate(is_inside) if is_so), default=0)

    def _is_on_ints(self, node: ir.Arithmetic) -> bool:
        """Whether both operands surely fit an int, and so does the result of one that is `_BOUNDED`."""
        return node.type == t.INT and all(
            one.type in (t.INT, t.BOOL) and (not isinstance(one, ir.Variable) or one.name in self._kept)
            for one in (node.left, node.right)
        )

    def _hoist(self, result: ir.Variable, node: ir.Expression, depth: int) -> None:
        loop = list(self._loops.values())[depth]
        loop.hoisted[node], self._homes[result.name] = result, tuple(self._loops)[:depth]
        if isinstance(node, ir.Primitive) and _may_be_null(node):
            present = self._new(ir.Variable(node.arguments[0].type, "t"))
            safe = ir.Primitive(present.type, "or_empty", node.arguments, is_pure=True)
            loop.before.append(ir.Assign(present, safe, line=self._line))
            node = replace(node, arguments=(present,))
        loop.before.append(ir.Assign(result, node, line=self._line))

    def _forget(self, changes: Changes) -> None:
        if changes != Changes():
            self._path.known = {key: one for key, one in self._path.known.items() if not _is_changed(key, changes)}

    def _new(self, like: ir.Variable, bounds: intervals.Bounds | None = None) -> ir.Variable:
        bounds = like.bounds if like.type in t.WRAPPED else bounds
        variable = ir.Variable(like.type, f"{like.name.partition('#')[0]}#{next(self._numbers)}", bounds)
        self._homes[variable.name] = tuple(self._loops)
        return variable

    def _emit(self, statement: ir.Statement) -> None:
        self._out.append(replace(statement, line=self._line))

    def _end(self, statement: ir.Statement) -> None:
        self._emit(statement)
        self._reached = None


def _variables(node: ir.Expression) -> list[str]:
    return [part.name for part in ir.walk(node) if isinstance(part, ir.Variable)]


def _may_be_null(node: ir.Expression) -> bool:
    return any(name.startswith(EARLY) for name in _variables(node))


def _reads_header(node: ir.Expression) -> bool:
    return isinstance(node, ir.Primitive) and node.name in _HEADER


def _is_repeatable(node: ir.Expression) -> bool:
    """Whether a second evaluation gives the first one's value, until something that `_is_changed` sees."""
    match node:
        case ir.Field(type_):
            return _is_word(type_)
        case ir.Item() | ir.Unwrap():
            return _is_word(node.type)
        case ir.Primitive(name=name):
            return name in _REPEATABLE
        case ir.Arithmetic(symbol=symbol):  # two sums that look alike may need different widths
            return symbol in _BOUNDED or bool(node.otherwise)
        case ir.Operator(symbol=symbol):
            return symbol == "!" or is_comparison(node)
    return isinstance(node, ir.IsSet)


def _is_word(type_: t.Type) -> bool:
    return t.is_integer(type_) or isinstance(type_, t.Buffer | t.Table | t.Instance)


def _is_changed(node: ir.Expression, changes: Changes) -> bool:
    if isinstance(node, ir.Field | ir.IsSet):
        return changes.reach((node.field if isinstance(node, ir.IsSet) else node).slot)
    return _reads_header(node) and changes.reach(None)


def _is_safe_early(node: ir.Expression) -> bool:
    """Whether it cannot fail, even where the program would never have evaluated it."""
    if any(isinstance(part, ir.Unwrap) for part in ir.walk(node)):
        return False
    match node:
        case ir.Arithmetic(_, "//" | "%" | ">>", _, divisor):
            return isinstance(divisor, ir.Constant) and (divisor.value or 0) > 0
        case ir.Primitive(_, "range_length", (_, _, step)):
            return isinstance(step, ir.Constant) and bool(step.value)
        case ir.Item(index=index):
            return isinstance(index, ir.Constant)
    return not (isinstance(node, ir.Primitive) and node.name == "index")


def _without_unused_merges(body: ir.Block) -> ir.Block:
    sources: dict[str, list[str]] = defaultdict(list)
    used: list[str] = []
    merges = [statement for statement in ir.statements(body) if isinstance(statement, ir.Merge)]
    for merge in merges:
        for target, value in merge.pairs:
            sources[target.name] += _variables(value)
    for statement in ir.statements(body):
        used += [name for part in own_parts(statement) for name in _variables(part)]
    for name in used:  # which grows
        used += sources.pop(name, [])
    live = set(used)
    for merge in merges:
        merge.pairs[:] = [pair for pair in merge.pairs if pair[0].name in live]
    return body


def own_parts(statement: ir.Statement) -> Iterable[ir.Expression]:
    """The expressions that it reads, but for those of a merge, and of the blocks under it."""
    if isinstance(statement, ir.Assign):
        return [statement.value] if isinstance(statement.target, ir.Variable) else [statement.value, statement.target]
    return [part for part in vars(statement).values() if isinstance(part, ir.Expression)]
