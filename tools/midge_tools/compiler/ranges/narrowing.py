"""Gives each integer the narrowest C type that holds it, and each operation only the checks that may fail."""

from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import Bounds
from midge_tools.compiler.ranges.analysis import Ranges
from midge_tools.compiler.ranges.effects import assigned
from midge_tools.compiler.ranges.operations import capacity, is_unchecked
from midge_tools.compiler.ranges.proofs import Known
from midge_tools.compiler.ranges.ssa import is_comparison, is_integer, takes_any_width

_U32, _U64 = t.WRAPPED
_HOLDS: dict[t.Type, Bounds] = {
    t.INT: intervals.INT32, _U32: intervals.UINT32, t.LONG: intervals.INT64, _U64: intervals.UINT64,
}  # fmt: skip
_SUFFIXES: dict[t.Type, str] = {t.INT: "int", _U32: "u32", t.LONG: "long", _U64: "u64"}  # of the primitives for each
_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "<<": "shift_left", "**": "power"}
_EXACT_IN_FLOAT = 2**24

_Failure = ir.Raise | ir.Jump
_Value = tuple[ir.Expression, Bounds]


def narrowed(parameters: list[ir.Variable], body: ir.Block, ranges: Ranges, is_for_speed: bool) -> ir.Block:
    return _Narrower(parameters, body, ranges, is_for_speed).block(body)


def holder(*all_bounds: Bounds) -> t.Type | None:
    """The narrowest type that holds them all."""
    return next(
        (type_ for type_, limits in _HOLDS.items() if all(intervals.fits(one, limits) for one in all_bounds)), None
    )


class _Narrower:
    def __init__(self, parameters: list[ir.Variable], body: ir.Block, ranges: Ranges, is_for_speed: bool) -> None:
        self._exact = {one.name: one for one in [*parameters, *assigned(body)] if t.is_integer(one.type)}
        self._is_for_speed = is_for_speed
        self._ranges = ranges
        self._parameters = {parameter.name for parameter in parameters}
        self._numbers = count()
        self._out: ir.Block = []
        self._known = Known()
        self._line: ir.Line | None = None

    def block(self, block: ir.Block) -> ir.Block:
        outer, self._out = self._out, []
        for statement in ir.flattened(block):
            if isinstance(statement, ir.Label):
                self._out.append(statement)
            elif statement in self._ranges.before:
                self._known, self._line = self._ranges.before[statement], statement.line
                self._statement(statement)
        done, self._out = self._out, outer
        return done

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Assign(ir.Variable() as target, ir.Arithmetic() as operation):
                self._assign(self._variable(target), self._arithmetic(operation, self._ranges.unchecked[target.name]))
            case ir.Assign(ir.Variable() as target, ir.Primitive(_, "index", (index, length))):
                self._index(statement, target, index, length)
            case ir.Assign(_, ir.Primitive(_, "require_exact", (number,))) if self._is_small(number):
                pass
            case ir.Assign(ir.Variable() as target, ir.Primitive(_, "slice_bound", (bound, _))) if (
                self._ranges.has_form(target)
            ):
                self._assign(self._variable(target), self._expression(bound))
            case ir.Merge(pairs):
                self._merge(pairs)
            case ir.Check(value, limits, otherwise):
                self._check(self._value(value), limits, otherwise)
            case ir.If():
                self._branch(statement)
            case ir.Loop(body=body):
                self._out.append(replace(statement, body=self.block(body)))
            case _:
                self._out.append(ir.with_parts(statement, self._expression))

    def _branch(self, statement: ir.If) -> None:
        sides = (statement.then, statement.otherwise)
        is_taken = [not (first := ir.flattened(side)[:1]) or first[0] in self._ranges.before for side in sides]
        condition, (then, otherwise) = self._expression(statement.condition), map(self.block, sides)
        if all(is_taken):
            self._out.append(replace(statement, condition=condition, then=then, otherwise=otherwise))
        else:
            self._out += [*then, *otherwise]

    def _merge(self, pairs: list[tuple[ir.Variable, ir.Expression]]) -> None:
        targets, moves = {target.name for target, _ in pairs}, []
        for target, value in (pair for pair in pairs if pair[0] != pair[1]):
            source = self._expression(value)
            if is_integer(target) and target.type not in t.WRAPPED and not holder(self._bounds(target)):
                source = self._in_64_bits(self._value(value))[0]
            is_overwritten = isinstance(value, ir.Variable) and value.name in targets
            moves.append((self._variable(target), self._temporary(source) if is_overwritten else source))
        for move in moves:
            self._assign(*move)

    def _expression(self, node: Any) -> Any:
        match node:
            case ir.Variable():
                return self._variable(node)
            case ir.As(type_, inner):
                return _cast(self._expression(inner), type_)
            case ir.Constant(type_, _) if t.is_integer(type_):
                bounds = self._value(node)[1]
                return node if intervals.fits(bounds, t.RANGES[type_]) else _cast(node, holder(bounds) or _U64)
            case ir.Operator(operands=operands) if is_comparison(node):
                return replace(node, operands=self._alike(*map(self._value, operands))[1])
            case ir.Operator(operands=(operand,)) if takes_any_width(node):
                return replace(node, operands=self._alike(self._value(operand))[1])
            case ir.Primitive(_, name, (operand,)) if takes_any_width(node):
                value = self._value(operand)
                type_, arguments = self._alike(value if holder(value[1]) != _U64 else self._in_64_bits(value))
                return replace(node, name=f"{name}_{_SUFFIXES[type_]}", arguments=arguments)
        return ir.with_parts(node, self._expression)

    def _variable(self, variable: ir.Variable) -> ir.Variable:
        if variable.type == t.BOOL or not t.is_integer(variable.type) or variable.name in self._parameters:
            return variable
        return ir.Variable(holder(self._bounds(variable)) or t.LONG, variable.name)

    def _bounds(self, variable: ir.Variable) -> Bounds:
        return self._ranges.variables.bounds[variable.name]

    def _value(self, operand: ir.Expression) -> _Value:
        """An integer, and its bounds here."""
        bounds = self._ranges.bounds(operand, self._known)
        if isinstance(operand, ir.Variable) and operand.type not in t.WRAPPED:
            variable = self._variable(operand)
            return variable, intervals.clipped(bounds, _HOLDS.get(variable.type, bounds))
        return operand, bounds

    def _is_small(self, number: ir.Expression) -> bool:
        return intervals.magnitude(self._value(number)[1]) <= _EXACT_IN_FLOAT

    def _index(self, statement: ir.Statement, target: ir.Variable, index: ir.Expression, length: ir.Expression) -> None:
        position, size = self._expression(index), self._expression(length)
        if statement in self._ranges.doubts and self._ranges.unchecked[target.name][0] < 0:
            self._emit(ir.Attempt(self._variable(target), "index", (position, size), ir.OUT_OF_RANGE))
            return
        if statement in self._ranges.doubts:
            self._fail_if(ir.Operator(t.BOOL, ">=", (_cast(position, _U32), _cast(size, _U32))), ir.OUT_OF_RANGE)
        self._assign(self._variable(target), position)

    def _arithmetic(self, operation: ir.Arithmetic, bounds: Bounds) -> ir.Expression:
        symbol, left, right = operation.symbol, self._value(operation.left), self._value(operation.right)
        failure = ir.Jump(operation.otherwise) if operation.otherwise else ir.OVERFLOW
        if operation.type in t.WRAPPED:
            if symbol == ">>":
                type_ = left[0].type if left[0].type in t.WRAPPED and left[0] is operation.left else holder(left[1])
                return self._shifted(">>", _cast(left[0], type_ or _U64), right)
            return self._wrapping(symbol, operation.type, left, right)
        fits = is_unchecked(operation, bounds)
        if symbol in ("//", "%", ">>", "min", "max"):
            scaled = self._by_ratio(operation, bounds) if symbol == "//" else None
            result = scaled or self._shrinking(symbol, left, right, bounds, capacity(operation), failure)
        elif fits and symbol != "**":
            return self._fitting(symbol, holder(bounds) or t.LONG, left, right)
        elif operation.type == t.INT and holder(left[1], right[1]) == t.INT:
            return self._checked(symbol, t.INT if not fits else t.LONG, left, right, failure)
        elif symbol != "**" and intervals.fits(bounds, intervals.INT64):
            result = self._fitting(symbol, t.LONG, left, right)
        else:
            result = self._checked(symbol, t.LONG, self._in_64_bits(left), self._in_64_bits(right), failure)
        if not fits:
            result = self._temporary(result)
            self._check((result, intervals.clipped(bounds, _HOLDS[result.type])), capacity(operation), failure)
        return result

    def _wrapping(self, symbol: str, type_: t.Type, left: _Value, right: _Value) -> ir.Expression:
        """Its low bits, in an unsigned type."""
        if symbol == "<<":
            return self._shifted("<<", _cast(left[0], type_), right)
        if symbol == "**":
            return ir.Primitive(type_, "power_wrapping", (_cast(left[0], type_), _cast(right[0], t.INT)))
        if symbol == "*" and type_ == _U64 and (both := holder(left[1], right[1])) in (t.INT, _U32):
            return ir.Primitive(t.LONG, f"product_{_SUFFIXES[both or t.INT]}", self._alike(left, right)[1])
        return ir.Operator(type_, symbol, (_cast(left[0], type_), _cast(right[0], type_)))

    def _fitting(self, symbol: str, type_: t.Type, left: _Value, right: _Value) -> ir.Expression:
        """Of a result that the type holds. Signed arithmetic tells the C compiler so."""
        is_signed = type_ == t.INT or (type_ == t.LONG and symbol != "*")
        if (
            is_signed
            and symbol in ("+", "-", "*")
            and all(intervals.fits(one[1], _HOLDS[type_]) for one in (left, right))
        ):
            return ir.Operator(type_, symbol, (_cast(left[0], type_), _cast(right[0], type_)))
        return _cast(self._wrapping(symbol, _U32 if type_ in (t.INT, _U32) else _U64, left, right), type_)

    def _checked(self, symbol: str, type_: t.Type, left: _Value, right: _Value, failure: _Failure) -> ir.Expression:
        if symbol in ("&", "|", "^"):
            return self._fitting(symbol, type_, left, right)
        if symbol == "*" and isinstance(left[0], ir.Constant):
            left, right = right, left
        (low, high), factor = (
            _HOLDS[type_],
            1 << min(right[1][0], 64) if symbol == "<<" and right[1][0] >= 0 else right[1][0],
        )
        if symbol in ("*", "<<") and right[1][0] == right[1][1] and factor:
            low, high = (low, high) if factor > 0 else (high, low)
            self._check(left, (-(-low // factor), high // factor), failure)
            return _cast(self._wrapping(symbol, _U32 if type_ == t.INT else _U64, left, right), type_)
        result = ir.Variable(type_, f"t#n{next(self._numbers)}")
        arguments = (_cast(left[0], type_), _cast(right[0], type_))
        self._emit(ir.Attempt(result, f"{_NAMES[symbol]}_{_SUFFIXES[type_]}", arguments, failure))
        return result

    def _shrinking(
        self, symbol: str, left: _Value, right: _Value, bounds: Bounds, room: Bounds, failure: _Failure
    ) -> ir.Expression:
        """Computed in a type that holds the operands."""
        if symbol == ">>":
            return self._shifted(symbol, self._alike(left)[1][0], right)
        type_, (a, b) = self._alike(left, right)
        if symbol in ("min", "max"):
            return ir.Primitive(type_, symbol, (a, b))
        if left[1][0] >= 0 and right[1][0] >= 0:
            type_ = _U32 if holder(left[1], right[1]) in (t.INT, _U32) else _U64
        elif symbol == "//" and bounds[1] > _HOLDS[type_][1]:  # the least int, divided by -1
            if room[1] > _HOLDS[type_][1]:
                type_ = t.LONG
            else:
                tests = (
                    ir.Operator(t.BOOL, "==", (one, ir.Constant(type_, n)))
                    for one, n in ((b, -1), (a, _HOLDS[type_][0]))
                )
                self._fail_if(ir.Operator(t.BOOL, "&&", tuple(tests)), failure)
        may_be_less = self._is_for_speed and type_ in (t.INT, _U32) and not isinstance(b, ir.Constant)
        name = "floor_divide" if symbol == "//" else "wrap" if may_be_less else "modulo"
        return ir.Primitive(type_, f"{name}_{_SUFFIXES[type_]}", (_cast(a, type_), _cast(b, type_)))

    def _by_ratio(self, quotient: ir.Arithmetic, bounds: Bounds) -> ir.Expression | None:
        """`x * 330000 // 65535` as `x * 5 + x * 155 // 4369`, which more seldom needs to divide 64 bits."""
        terms, (divisor, most) = list(self._ranges.form(quotient.left).terms.items()), self._value(quotient.right)[1]
        if len(terms) != 1 or len(terms[0][0]) != 1 or not 0 < divisor == most:
            return None
        ((name,), factor), type_ = terms[0], holder(bounds)
        number = self._value(self._exact[name]) if name in self._exact else None
        if not (number and type_ and holder(number[1]) == t.INT and holder(self._value(quotient.left)[1]) == t.LONG):
            return None
        ratio = Fraction(factor, divisor)
        whole, rest = divmod(ratio.numerator, ratio.denominator)
        limits = intervals.result("*", number[1], (rest, rest))
        if not intervals.fits(limits, intervals.INT64):
            return None
        product = self._temporary(self._fitting("*", holder(limits) or t.LONG, number, _number(rest)))
        part = self._shrinking("//", (product, limits), _number(ratio.denominator), limits, limits, ir.OVERFLOW)
        unsigned = _U32 if type_ in (t.INT, _U32) else _U64
        wholes = self._wrapping("*", unsigned, number, _number(whole))
        return _cast(ir.Operator(unsigned, "+", (_cast(wholes, unsigned), _cast(part, unsigned))), type_)

    def _shifted(self, symbol: str, value: ir.Expression, places: _Value) -> ir.Expression:
        if places[1][1] < (32 if value.type in (t.INT, _U32) else 64):
            return ir.Operator(value.type, symbol, (value, _cast(places[0], t.INT)))
        name = f"{'shift_right' if symbol == '>>' else 'shift_out'}_{_SUFFIXES[value.type]}"
        return ir.Primitive(value.type, name, (value, _cast(places[0], t.INT)))

    def _alike(self, *values: _Value) -> tuple[t.Type, tuple[ir.Expression, ...]]:
        """The integers in one type."""
        if not holder(*(bounds for _, bounds in values)):
            values = tuple(map(self._in_64_bits, values))
        type_ = holder(*(bounds for _, bounds in values)) or t.LONG
        return type_, tuple(_cast(value, type_) for value, _ in values)

    def _in_64_bits(self, value: _Value) -> _Value:
        self._check(value, intervals.INT64, ir.OVERFLOW)
        return _cast(value[0], t.LONG), intervals.clipped(value[1], intervals.INT64)

    def _check(self, value: _Value, limits: Bounds, failure: _Failure) -> None:
        number, (low, high) = value
        if not intervals.met((low, high), limits):
            self._fail_if(ir.TRUE, failure)
        elif (
            low < limits[0] == ~limits[1] < -0x80
            and limits[1] < high
            and holder((low, high)) == t.INT
            and _is_bits(limits)
        ):
            bits = ir.Constant(t.INT, limits[1].bit_length() + 1)
            self._fail_if(ir.Primitive(t.BOOL, "exceeds", (_cast(number, t.INT), bits)), failure)
        elif not intervals.fits((low, high), limits):
            type_ = holder((low, high)) or t.LONG
            sides = [("<", limits[0])] * (low < limits[0]) + [(">", limits[1])] * (high > limits[1])
            tests = [
                ir.Operator(t.BOOL, sign, (_cast(number, type_), ir.Constant(type_, limit))) for sign, limit in sides
            ]
            self._fail_if(tests[0] if len(tests) == 1 else ir.Operator(t.BOOL, "|", tuple(tests)), failure)

    def _fail_if(self, test: ir.Expression, failure: _Failure) -> None:
        self._emit(ir.If(ir.Primitive(t.BOOL, "unlikely", (test,)), [replace(failure, line=self._line)], []))

    def _temporary(self, value: ir.Expression) -> ir.Variable:
        self._assign(variable := ir.Variable(value.type, f"t#n{next(self._numbers)}"), value)
        return variable

    def _assign(self, target: ir.Variable, value: ir.Expression) -> None:
        self._emit(ir.Assign(target, _cast(value, target.type)))

    def _emit(self, statement: ir.Statement) -> None:
        self._out.append(replace(statement, line=self._line))


def _number(value: int) -> _Value:
    return ir.Constant(t.LONG, value), (value, value)


def _is_bits(limits: Bounds) -> bool:
    return limits[0].bit_count() == 1


def _cast(value: ir.Expression, type_: t.Type) -> ir.Expression:
    """As C does it, keeping the low bits."""
    if isinstance(value, ir.Constant) and type_ in _HOLDS:
        low, high = _HOLDS[type_]
        return ir.Constant(type_, (int(value.value or 0) - low) % (high - low + 1) + low)
    return value if value.type == type_ else ir.Operator(type_, "", (value,))
