"""The message of a `raise` or an `assert`. Formatting one would allocate, so it keeps its placeholders."""

import ast

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.lower import expressions
from midge_tools.compiler.lower.builder import Builder

_FORMATTERS = ("str", "repr", "len", "hex", "type")


def lower(b: Builder, node: ast.expr) -> ir.Expression:
    """Formatting is left out only if that skips no effect."""
    callees = (ast.unparse(part.func) for part in ast.walk(node) if isinstance(part, ast.Call))
    text = _text(node) if all(name in _FORMATTERS or name.endswith(".format") for name in callees) else None
    return expressions.lower(b, node) if text is None else ir.Constant(t.Static(text))


def _text(node: ast.expr) -> str | None:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_piece, parts))
        case ast.Call(ast.Attribute(text_node, "format")) | ast.BinOp(text_node, ast.Mod()):
            return _text(text_node)
        case ast.BinOp(left, ast.Add(), right) if _text(left) or _text(right):
            return _piece(left) + _piece(right)
    return None


def _piece(node: ast.expr) -> str:
    return _text(node) or "{" + ast.unparse(node.value if isinstance(node, ast.FormattedValue) else node) + "}"
