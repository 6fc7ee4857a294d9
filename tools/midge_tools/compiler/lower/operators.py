"""Arithmetic operators: on integers, on floats, and through a class's special methods."""

import ast

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import calls, expressions, integers
from midge_tools.compiler.lower.builder import Builder, bounds, items, require_present

# The symbol, and the stem of the special method.
_BINARY: dict[type[ast.operator], tuple[str, str]] = {
    ast.Add: ("+", "add"), ast.Sub: ("-", "sub"), ast.Mult: ("*", "mul"), ast.Div: ("/", "truediv"),
    ast.FloorDiv: ("//", "floordiv"), ast.Mod: ("%", "mod"), ast.Pow: ("**", "pow"), ast.MatMult: ("@", "matmul"),
    ast.BitAnd: ("&", "and"), ast.BitOr: ("|", "or"), ast.BitXor: ("^", "xor"),
    ast.LShift: ("<<", "lshift"), ast.RShift: (">>", "rshift"),
}  # fmt: skip
_LONGEST_LIST = 64  # that `*` may make
_UNARY: dict[type[ast.unaryop], tuple[str, str]] = {
    ast.USub: ("-", "__neg__"),
    ast.UAdd: ("+", "__pos__"),
    ast.Invert: ("~", "__invert__"),
}
_FLOAT_PRIMITIVES = {"//": "floor_divide_real", "%": "modulo_real", "**": "power"}


def binary(
    b: Builder, operator: ast.operator, left: ir.Expression, right: ir.Expression, in_place: bool = False
) -> ir.Expression:
    symbol, stem = _BINARY[type(operator)]
    if t.is_integer(left.type) and t.is_integer(right.type) and symbol not in ("/", "@"):
        if symbol != "**":
            return integers.binary(b, symbol, left, right)
        if bounds(right)[1] >= 0:
            return integers.power(b, left, right)
    if (symbol in "+-*/" or symbol in _FLOAT_PRIMITIVES) and _gives_float(symbol, left, right):
        return _float_binary(b, symbol, b.rounded(left), b.rounded(right))
    if isinstance(left.type, t.Union):
        return b.dispatch(require_present(left), lambda one: binary(b, operator, one, right, in_place=in_place))
    methods = [f"__i{stem}__"] * in_place + [f"__{stem}__"]
    if isinstance(right.type, t.Union) and any(calls.may_decline(left.type, name) for name in methods):
        return b.dispatch(require_present(right), lambda one: binary(b, operator, left, one, in_place=in_place))
    for name in methods:
        if result := calls.offer(b, left, name, right):
            return result
    if isinstance(right.type, t.Union):
        return b.dispatch(require_present(right), lambda one: binary(b, operator, left, one))
    if left.type != right.type and (result := calls.offer(b, right, f"__r{stem}__", left)):
        return result
    if not (in_place and t.is_list(left.type)) and (result := _combine(b, operator, left, right)):
        return result
    raise Refusal(f"tick code has no {symbol} between {left.type} and {right.type}{_advice(left, right, stem)}")


def _combine(b: Builder, operator: ast.operator, left: ir.Expression, right: ir.Expression) -> ir.Expression | None:
    """`+` and `*` on lists and tuples of fixed length; None for anything else."""
    if isinstance(operator, ast.Add) and isinstance(left.type, t.Tuple) and type(left.type) is type(right.type):
        return expressions.make_tuple(b, [*items(left), *items(right)], t.is_list(left.type))
    for sequence, count in ((left, right), (right, left)) if isinstance(operator, ast.Mult) else ():
        if isinstance(sequence.type, t.Tuple) and t.is_integer(count.type):
            if not isinstance(count, ir.Constant) or int(count.value or 0) * len(sequence.type.items) > _LONGEST_LIST:
                raise Refusal(f"this allocates, unless it has at most {_LONGEST_LIST} items; make it in __init__")
            return expressions.make_tuple(b, list(items(sequence)) * int(count.value or 0), t.is_list(sequence.type))
    return None


def unary_node(b: Builder, node: ast.UnaryOp) -> ir.Expression:
    symbol, method = _UNARY[type(node.op)]

    def apply(operand: ir.Expression) -> ir.Expression:
        if t.is_integer(operand.type):
            return integers.unary(b, symbol, operand)
        if operand.type != t.FLOAT or symbol == "~":
            return calls.special(b, operand, method)
        if isinstance(operand, ir.Constant) and operand.value is not None:
            return constants.real(-operand.value if symbol == "-" else operand.value)
        return ir.Operator(t.FLOAT, symbol, (operand,))

    return b.dispatch(require_present(expressions.lower(b, node.operand)), apply)


def _gives_float(symbol: str, left: ir.Expression, right: ir.Expression) -> bool:
    """On every path. An operand that may be an int or a float is otherwise compiled as each."""
    if not all(t.is_number(one.type) or t.is_mixed(one.type) for one in (left, right)):
        return False
    may_be_root = symbol == "**" and not (t.is_integer(right.type) and bounds(right)[0] >= 0)
    return symbol == "/" or may_be_root or t.FLOAT in (left.type, right.type)


def _float_binary(b: Builder, symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    constant = right.value if isinstance(right, ir.Constant) else None
    if symbol == "/" and not constant:
        b.raise_if(b.primitive(t.BOOL, "is_zero", right, is_pure=True), ir.ZERO_DIVISION)
    if symbol in "+-*/":
        return b.temporary(ir.Operator(t.FLOAT, symbol, (left, right)))
    if symbol == "**" and constant in (2, 3):
        return b.primitive(t.FLOAT, "square" if constant == 2 else "cube", left, may_raise=True, is_pure=True)
    return b.primitive(t.FLOAT, _FLOAT_PRIMITIVES[symbol], left, right, may_raise=True, is_pure=True)


def _advice(left: ir.Expression, right: ir.Expression, stem: str) -> str:
    if stem == "add" and any(t.is_list(t.whole(one.type)) for one in (left, right)):
        return "; a new list allocates, so move the items in place, as in x[:-1] = x[1:] and then x[-1] = new"
    if calls.has_method(left.type, f"__{stem}__"):
        return f"; {left.type}.__{stem}__ returns NotImplemented"
    if isinstance(left.type, t.Value | t.Instance):
        return "; " + left.type.cls.instead_of(f"__{stem}__")
    if isinstance(right.type, t.Value | t.Instance):
        return f"; {right.type.cls.instead_of(f'__r{stem}__')}, or swap the operands"
    if t.is_number(left.type) and t.is_number(right.type):
        return "; convert the float with int(x)"
    return "; work on one element at a time, in a for loop"
