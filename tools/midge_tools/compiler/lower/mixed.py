"""Where an int meets a float. Only arithmetic rounds the int; a comparison is exact, as in Python."""

import ast
import math
import operator

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Assigned, External, Function
from midge_tools.compiler.lower import integers, uses
from midge_tools.compiler.lower.builder import EXACT_IN_FLOAT, Builder, bounds, is_exact_in_float
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_TESTS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_MIRRORED = str.maketrans("<>", "><")
_MOST_ALIASES = 4  # constants that are followed to find a float
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
_GROWING = (ast.Add, ast.Sub, ast.Mult)
_EXACT_MATH = ("math.floor", "math.ceil", "math.trunc")


def compare(b: Builder, symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    """Two numbers, of which at least one is a float."""
    if t.is_integer(right.type):
        return compare(b, symbol.translate(_MIRRORED), right, left)
    if left.type == t.FLOAT or is_exact_in_float(left):
        return ir.Operator(t.BOOL, symbol, (b.rounded(left), right))
    if isinstance(right, ir.Constant):
        return _with_constant(symbol, left, right.value or 0.0)
    if isinstance(left, ir.Constant) and abs(number := bounds(left)[0]) >= 2**63:
        excess = number.bit_length() - (EXACT_IN_FLOAT - 1).bit_length()
        return _from_just_above(symbol, constants.real(number >> excess << excess), right)
    floor = b.primitive(t.LONG, "float_floor", left, is_pure=True)
    below = b.temporary(b.rounded(floor))
    return b.branch(
        b.condition(ir.Operator(t.BOOL, "==", (floor, left))),
        lambda: ir.Operator(t.BOOL, symbol, (below, right)),
        lambda: _from_just_above(symbol, below, right),
    )


def may_round(names: Names, function: Function, parameter: str) -> bool:
    """Whether a float parameter only meets arithmetic with floats, so that an int given for it may be rounded."""
    nodes = [node for statement in function.node.body for node in ast.walk(statement)]
    operands = {operand for node in nodes for operand in _rounded_by(names, function.module, node)}
    uses = (node for node in nodes if isinstance(node, ast.Name) and node.id == parameter)
    return operands.issuperset(uses)


def _rounded_by(names: Names, module: Module, node: ast.AST) -> list[ast.expr]:
    """The operands that Python too would turn into floats. Between two ints, `a - b` is exact."""
    match node:
        case ast.BinOp(left, symbol, right) | ast.AugAssign(left, symbol, right) if isinstance(symbol, _ARITHMETIC):
            if isinstance(symbol, ast.Div) or _is_float(names, module, left) or _is_float(names, module, right):
                return [one.operand if isinstance(one, ast.UnaryOp) else one for one in (left, right)]
        case ast.Compare(left, _, [ast.Constant(int(limit) | float(limit))]) if abs(limit) < EXACT_IN_FLOAT:
            return [left]  # rounding carries no int across so small a limit
        case ast.Call(_, arguments) if _is_float(names, module, node):
            return arguments
    return []


def _is_float(names: Names, module: Module, node: ast.expr, depth: int = 0) -> bool:
    """By its form, even on CPython, where whatever is annotated `float` may hold an int."""
    match node:
        case ast.Constant(value):
            return isinstance(value, float)
        case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
            return _is_float(names, module, operand, depth)
        case ast.BinOp(left, symbol, right):
            return isinstance(symbol, ast.Div) or any(_is_float(names, module, one, depth) for one in (left, right))
    found = names.try_resolve(module, node.func if isinstance(node, ast.Call) else node)
    if isinstance(found, Assigned) and found.statement.value and depth < _MOST_ALIASES:
        return _is_float(names, found.module, found.statement.value, depth + 1)
    name = found.name if isinstance(found, External) else ""
    return name == "builtins.float" or (name.startswith("math.") and name not in _EXACT_MATH)


def _with_constant(symbol: str, integer: ir.Expression, limit: float) -> ir.Expression:
    if not abs(limit) < 2**63 or (symbol in ("==", "!=") and not limit.is_integer()):
        return ir.Constant(t.BOOL, _TESTS[symbol](bounds(integer)[0], limit))  # the same for every int
    whole = math.ceil(limit) if symbol in ("<", ">=") else math.floor(limit)
    return integers.compare(symbol, integer, constants.integer(whole))


def _from_just_above(symbol: str, below: ir.Expression, other: ir.Expression) -> ir.Expression:
    """For an int that lies between the float `below` and the next float."""
    if symbol in ("==", "!="):
        return ir.Constant(t.BOOL, symbol == "!=")
    return ir.Operator(t.BOOL, "<" if "<" in symbol else ">=", (below, other))


def as_operands(b: Builder, node: ast.BinOp, *values: ir.Expression) -> list[ir.Expression]:
    """In `raw * self.scale // 65535` the product has 64 bits, also where the scale might have been a float."""
    types = [value.type for value in values]
    if b.module.is_firmware or t.FLOAT in types or not any(map(t.is_mixed, types)) or not _is_divided(b, node):
        return list(values)
    return [b.coerce(one, t.join([t.TICKS, t.FLOAT])) if t.is_mixed(one.type) else one for one in values]


def _is_divided(b: Builder, node: ast.BinOp) -> bool:
    """Whether it is a product that goes on to `//` or `%`, directly or through a local."""
    if not isinstance(node.op, ast.Mult):
        return False
    ends = [_sum_around(b, node)]
    match uses.parent_of(b, ends[0]):
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub()):
            mentions = (one for one in ast.walk(b.function.source.node) if isinstance(one, ast.Name) and one.id == name)
            ends += [_sum_around(b, one) for one in mentions]
    parents = (uses.parent_of(b, end) for end in ends)
    return any(isinstance(one, ast.BinOp) and isinstance(one.op, ast.FloorDiv | ast.Mod) for one in parents)


def _sum_around(b: Builder, node: ast.AST) -> ast.AST:
    """The largest expression of `+`, `-` and `*` that it is a part of."""
    while isinstance(parent := uses.parent_of(b, node), ast.BinOp) and isinstance(parent.op, _GROWING):
        node = parent
    return node
