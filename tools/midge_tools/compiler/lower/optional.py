"""What may be None, where no annotation says so, is used without a test, since its author knows when it is set."""

import ast
from functools import lru_cache

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.lower.builder import Builder

_TAKING_NO_NONE = (
    "abs", "float", "int", "len", "max", "min", "range", "round", "sum", "ticks_add", "ticks_diff",
    "sqrt", "sin", "cos", "atan2", "exp", "log",
)  # fmt: skip
_ORDERINGS = ast.Lt | ast.LtE | ast.Gt | ast.GtE


def as_used(b: Builder, node: ast.expr, value: ir.Expression) -> ir.Expression:
    """Where the expression's use would raise for None, raise that, and give the rest."""
    exception = _raised_for_none(b.function.source.node).get(node)
    if not (exception and t.NONE in t.members(value.type)):
        return value
    text = ast.unparse(node)
    error = ir.Raise(exception, f"{text} is None")
    if value.type == t.NONE:
        if isinstance(node, ast.Attribute):  # a field that nothing fills, which is better refused
            return value
        raise b.never_returns(text, error)
    b.raise_if(ir.Holds(value, t.NONE), error)
    return b.narrow(value, t.join(member for member in t.members(value.type) if member != t.NONE))


@lru_cache(maxsize=256)
def _raised_for_none(function: ast.AST) -> dict[ast.expr, str]:
    found: dict[ast.expr, str] = {}
    for node in ast.walk(function):
        match node:
            case ast.Attribute(owner):
                found[owner] = "AttributeError"
            case ast.BinOp(x, _, y) | ast.AugAssign(x, _, y) | ast.Subscript(x, y):
                found[x] = found[y] = "TypeError"
            case ast.Compare(first, [symbol], [other]) if isinstance(symbol, _ORDERINGS):
                found[first] = found[other] = "TypeError"
            case ast.Call(callee, arguments) if ast.unparse(callee).rpartition(".")[2] in _TAKING_NO_NONE:
                found |= dict.fromkeys(arguments, "TypeError")
            case ast.UnaryOp(ast.USub() | ast.Invert(), x) | ast.Call(x) | ast.For(_, x) | ast.Assign([ast.Tuple()], x):
                found[x] = "TypeError"
    return found
