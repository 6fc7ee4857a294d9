"""Tests: truth, comparisons, `and`, `or` and `not`, and the narrowing that they give."""

import ast
from collections.abc import Callable, Sequence

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class, External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import boxing, calls, expressions, integers, loops, mixed, sequences, slices, texts
from midge_tools.compiler.lower.builder import Builder, Condition, items, require_present
from midge_tools.compiler.lower.flow import join_flows

# The symbol, its special method, and the method that Python tries on the right operand.
_COMPARISONS: dict[type[ast.cmpop], tuple[str, str, str]] = {
    ast.Eq: ("==", "__eq__", "__eq__"),
    ast.NotEq: ("!=", "__ne__", "__ne__"),
    ast.Lt: ("<", "__lt__", "__gt__"),
    ast.LtE: ("<=", "__le__", "__ge__"),
    ast.Gt: (">", "__gt__", "__lt__"),
    ast.GtE: (">=", "__ge__", "__le__"),
}
_ISINSTANCE = External("builtins.isinstance")
_NUMBERS = {t.Static(External("builtins.int")), t.Static(External("builtins.float"))}
_BOOL = t.Static(External("builtins.bool"))  # may be listed with them, since it is not an int in MicroPython


def lower(b: Builder, node: ast.expr) -> Condition:
    with b.at(node):
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return lower(b, operand).negated()
            case ast.BoolOp(ast.And(), values):
                return _all(b, [_deferred(lower, b, value) for value in values])
            case ast.BoolOp(ast.Or(), values):
                return _any(b, [_deferred(lower, b, value) for value in values])
            case ast.Compare():
                return _chain(b, node)
            case ast.Call(args=[subject, classes], keywords=[]) if _is_isinstance(b, node):
                return _isinstance(b, subject, classes)
        return truth(b, expressions.lower(b, node), node)


def is_test(b: Builder, node: ast.expr) -> bool:
    """Whether it gives a bool by its form alone."""
    if isinstance(node, ast.Call):
        return _is_isinstance(b, node)
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))


def _is_isinstance(b: Builder, node: ast.Call) -> bool:
    return len(node.args) == 2 and not node.keywords and expressions.meaning(b, node.func) == _ISINSTANCE


def as_bool(b: Builder, condition: Condition) -> ir.Expression:
    b.reachable = join_flows(condition.when_true, condition.when_false)
    if condition.when_true and condition.when_false:
        return condition.test
    return ir.Constant(t.BOOL, condition.when_true is not None)


def truth(b: Builder, value: ir.Expression, node: ast.expr | None = None) -> Condition:
    test = b.dispatch(value, lambda one: _is_true(b, one))
    if not isinstance(value.type, t.Union):
        return b.condition(test)
    true, false = sides(value.type)
    path = b.paths.get(node) if node else None
    return Condition(test, b.flow.narrow(path, true), b.flow.narrow(path, false))


def sides(type_: t.Type) -> tuple[t.Type, t.Type]:
    """What a value of the type can be when it is true, and when it is false."""
    true = [member for member in t.members(type_) if member != t.NONE]
    false = [member for member in t.members(type_) if not _is_always_true(member)]
    return t.join(true or [type_]), t.join(false or [type_])


def short_circuit(b: Builder, operator: ast.boolop, values: Sequence[ast.expr]) -> ir.Expression:
    """`and` and `or` outside a test, where they give one of their operands."""
    if len(values) == 1:
        return expressions.lower(b, values[0])
    if is_test(b, values[0]):  # so that what it narrows is known in the rest
        test, rest = lower(b, values[0]), lambda: short_circuit(b, operator, values[1:])
        is_and = isinstance(operator, ast.And)
        return b.branch(test, rest, lambda: ir.FALSE) if is_and else b.branch(test, lambda: ir.TRUE, rest)
    first = expressions.lower(b, values[0])
    condition, (true, false) = truth(b, first, values[0]), sides(first.type)
    if isinstance(operator, ast.And):
        return b.branch(condition, lambda: short_circuit(b, operator, values[1:]), lambda: b.narrow(first, false))
    return b.branch(condition, lambda: b.narrow(first, true), lambda: short_circuit(b, operator, values[1:]))


def compare(b: Builder, operator: ast.cmpop, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    symbol, method, reflected = _COMPARISONS[type(operator)]
    is_equality = symbol in ("==", "!=")
    if t.is_integer(left.type) and t.is_integer(right.type):
        return integers.compare(symbol, left, right)
    if t.is_number(left.type) and t.is_number(right.type):
        return mixed.compare(b, symbol, left, right)
    if isinstance(left.type, t.Union):
        return b.dispatch(left if is_equality else require_present(left), lambda x: compare(b, operator, x, right))
    if isinstance(right.type, t.Union):
        return b.dispatch(right if is_equality else require_present(right), lambda y: compare(b, operator, left, y))
    for held, text in ((left, right), (right, left)) if is_equality else ():
        if isinstance(held.type, t.Foreign) and isinstance(getattr(text.type, "target", None), str):
            is_equal = b.condition(texts.equal(b, held, text))
            return as_bool(b, is_equal if symbol == "==" else is_equal.negated())
    if (_may_be_foreign(left) or _may_be_foreign(right)) and t.NONE not in (left.type, right.type):
        raise Refusal(f"tick code has no {symbol} for the interpreter's objects; use `is`, or annotate it as an int")
    for receiver, name, other in ((left, method, right), (right, reflected, left)):
        if result := calls.offer(b, receiver, name, other):
            return b.coerce(result, t.BOOL, f"the result of {name}")
    if symbol == "!=":
        return as_bool(b, b.condition(compare(b, ast.Eq(), left, right)).negated())
    if is_equality and all(
        isinstance(one.type, t.Static) and isinstance(one.type.target, str) for one in (left, right)
    ):
        return ir.Constant(t.BOOL, left.type == right.type)
    if is_equality and left.type != right.type and any(calls.has_method(one.type, method) for one in (left, right)):
        return ir.FALSE  # it returned NotImplemented
    if is_equality and (result := slices.equal(b, left, right)):
        return result
    if is_equality and isinstance(left.type, t.Tuple) and isinstance(right.type, t.Tuple):
        if len(left.type.items) != len(right.type.items):
            return ir.FALSE
        return as_bool(
            b, _all(b, [_deferred(_equal, b, *pair) for pair in zip(items(left), items(right), strict=True)])
        )
    if is_equality and (t.NONE in (left.type, right.type) or isinstance(left.type, t.Instance)):
        return _is(b, left, right)
    advice = f"define {left.type}.{method}" if isinstance(left.type, t.Value) else "compare their elements one by one"
    raise Refusal(f"tick code has no {symbol} between {left.type} and {right.type}; {advice}")


def of_items(b: Builder, values: Sequence[ir.Expression], is_any: bool) -> Condition:
    """`any` or `all`."""
    return (_any if is_any else _all)(b, [_deferred(truth, b, value) for value in values])


def _deferred(function: Callable[..., Condition], *arguments: object) -> Callable[[], Condition]:
    return lambda: function(*arguments)


def _all(b: Builder, terms: Sequence[Callable[[], Condition]]) -> Condition:
    """Each term is lowered, and run, only where those before it held."""
    result = b.condition(ir.TRUE)
    for term in terms:
        if not result.when_true:
            break
        if not result.when_false:
            b.reachable = result.when_true
            result = term()
            continue
        test = b.temporary(result.test)
        statement = ir.If(test, [], [])
        b.emit(statement)
        with b.inside(statement.then, result.when_true):
            last = term()
            b.emit(ir.Assign(test, last.test))
        result = Condition(test, last.when_true, join_flows(result.when_false, last.when_false))
    return result


def _any(b: Builder, terms: Sequence[Callable[[], Condition]]) -> Condition:
    return _all(b, [_deferred(lambda term: term().negated(), term) for term in terms]).negated()


def _chain(b: Builder, node: ast.Compare) -> Condition:
    nodes = [node.left, *node.comparators]
    values = [expressions.lower(b, node.left)]

    def link(index: int) -> Condition:
        operator, left = node.ops[index], values[index]
        right = expressions.lower(b, nodes[index + 1])
        values.append(right)
        if isinstance(operator, ast.In | ast.NotIn):
            condition = _contains(b, right, left)
        elif not isinstance(operator, ast.Is | ast.IsNot):
            return b.condition(compare(b, operator, left, right))
        elif right.type == t.NONE and len(nodes) == 2 and not _may_be_foreign(left):
            condition = _narrowing(b, left, nodes[0], lambda member: member == t.NONE)
        else:
            condition = b.condition(b.dispatch(left, lambda x: b.dispatch(right, lambda y: _is(b, x, y))))
        return condition.negated() if isinstance(operator, ast.NotIn | ast.IsNot) else condition

    def links(first: int) -> Condition:
        """Each inside the last, which has evaluated its left operand."""
        return _all(b, [_deferred(link, first), *[_deferred(links, first + 1)] * (first + 1 < len(node.ops))])

    return links(0)


def _may_be_foreign(value: ir.Expression) -> bool:
    return any(isinstance(member, t.Foreign) for member in t.members(value.type))


def _narrowing(b: Builder, value: ir.Expression, node: ast.expr, passes: Callable[[t.Type], bool]) -> Condition:
    true = [member for member in t.members(value.type) if passes(member)]
    false = [member for member in t.members(value.type) if member not in true]
    if not (true and false):
        return b.condition(ir.Constant(t.BOOL, bool(true)))
    test: ir.Expression = ir.Holds(value, true[0])
    for member in true[1:]:
        test = ir.Operator(t.BOOL, "|", (test, ir.Holds(value, member)))
    path = b.paths.get(node)
    return Condition(test, b.flow.narrow(path, t.join(true)), b.flow.narrow(path, t.join(false)))


def _isinstance(b: Builder, subject: ast.expr, classes: ast.expr) -> Condition:
    value, wanted = expressions.lower(b, subject), expressions.lower(b, classes)
    options = {option.type for option in (items(wanted) if isinstance(wanted.type, t.Tuple) else [wanted])}
    takes_numbers = options >= _NUMBERS
    if takes_numbers:
        options -= {*_NUMBERS, _BOOL}
    targets = [getattr(option, "target", None) for option in options]
    if not all(isinstance(target, Class) and target.kind != "protocol" for target in targets):
        raise Refusal("in tick code isinstance takes the program's own classes, or (int, float) for any number")

    def passes(member: t.Type) -> bool:
        if isinstance(member, t.Foreign):
            raise Refusal(f"tick code cannot tell the class of this {member}; test it in set-up code, and keep a flag")
        if isinstance(member, t.Instance | t.Value):
            return any(cls in targets for cls in member.cls.lineage)
        return takes_numbers and t.is_number(member)

    return _narrowing(b, value, subject, passes)


def _is(b: Builder, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    if _may_be_foreign(left) or _may_be_foreign(right):
        return ir.Operator(t.BOOL, "==", (boxing.identity(b, left), boxing.identity(b, right)))
    if t.NONE in (left.type, right.type):
        return ir.Constant(t.BOOL, left.type == right.type)
    if left.type == right.type == t.BOOL:
        return integers.compare("==", left, right)
    if isinstance(left.type, t.Instance) or isinstance(right.type, t.Instance):
        return ir.Operator(t.BOOL, "==", (left, right)) if left.type == right.type else ir.FALSE
    if all(isinstance(one.type, t.Buffer) and one.type.is_writable for one in (left, right)):
        return b.primitive(t.BOOL, "is_same_buffer", left, right, is_pure=True)
    if isinstance(left.type, t.List) and isinstance(right.type, t.List):
        return ir.Operator(t.BOOL, "==", (left, right))
    raise Refusal(f"{left.type} has no identity in tick code; `is` takes None, instances and buffers, so write ==")


def _equal(b: Builder, left: ir.Expression, right: ir.Expression) -> Condition:
    return b.condition(compare(b, ast.Eq(), left, right))


def _contains(b: Builder, container: ir.Expression, sought: ir.Expression) -> Condition:
    if calls.has_method(container.type, "__contains__"):
        return truth(b, calls.special(b, container, "__contains__", sought))
    if isinstance(container.type, t.Tuple):
        return _any(b, [_deferred(_equal, b, item, sought) for item in items(container)])
    if t.whole(container.type) in (t.BYTES, t.BYTEARRAY) and getattr(container.type, "is_copy", True):
        sought = sequences.as_byte(b, sought)
    is_found = loops.reduce(
        b,
        loops.over(b, container),
        ir.FALSE,
        lambda found, item: ir.Operator(t.BOOL, "|", (found, compare(b, ast.Eq(), item, sought))),
    )
    return b.condition(is_found)


def _is_always_true(type_: t.Type) -> bool:
    has_hook = calls.has_method(type_, "__bool__") or calls.has_method(type_, "__len__")
    return isinstance(type_, t.Instance | t.Value | t.Method) and not has_hook


def _is_true(b: Builder, value: ir.Expression) -> ir.Expression:
    if value.type == t.BOOL:
        return value
    if isinstance(value.type, t.Foreign):
        return boxing.is_true(b, value)
    if value.type == t.NONE or _is_always_true(value.type):
        return ir.Constant(t.BOOL, value.type != t.NONE)
    if isinstance(value.type, t.Static) and not isinstance(value.type.target, External):
        return ir.Constant(t.BOOL, bool(value.type.target))
    if calls.has_method(value.type, "__bool__"):
        return b.coerce(calls.special(b, value, "__bool__"), t.BOOL, "the result of __bool__")
    number = value if t.is_number(value.type) else sequences.length(b, value)
    return compare(b, ast.NotEq(), number, constants.integer(0))
