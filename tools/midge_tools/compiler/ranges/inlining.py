"""Copies small functions into their callers, so that what is known of an index or a sum holds inside them too."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from midge_tools.compiler import ir

_LARGEST_INLINED = 80  # statements
_LARGEST_CALLER = 2000


def inlined(body: ir.Block, body_of: Callable[[ir.Function], ir.Block]) -> ir.Block:
    """`body_of` gives a function's body with its own calls inlined."""
    copies, room = count(), _LARGEST_CALLER - _size(body)

    def change(node: Any) -> Any:
        nonlocal room
        match node:
            case ir.Assign(ir.Variable() as target, ir.Call(_, callee, arguments)):
                inner = body_of(callee)
                if not callee.is_apart and _size(inner) <= min(_LARGEST_INLINED, room):
                    room -= _size(inner)
                    copy = _Copy(f"@{next(copies)}", target)
                    pairs = [(copy.of(one), given) for one, given in zip(callee.parameters, arguments, strict=True)]
                    return [ir.Merge(pairs, line=node.line), *map(copy.of, ir.flattened(inner)), ir.Label(copy.end)]
        return ir.with_parts(node, change) if isinstance(node, ir.Statement) else node

    return [change(statement) for statement in ir.flattened(body)]


def _size(body: ir.Block) -> int:
    return sum(1 for _ in ir.statements(body))


class _Copy:
    """Gives a body's variables and labels names of their own, and turns its returns into jumps."""

    def __init__(self, suffix: str, result: ir.Variable) -> None:
        self._suffix = suffix
        self._result = result
        self.end = f"return{suffix}"

    def of(self, node: Any) -> Any:
        match node:
            case ir.Variable(name=name) | ir.Label(name):
                return replace(node, name=name + self._suffix)
            case ir.Return(value):
                return [ir.Assign(self._result, self.of(value), line=node.line), ir.Jump(self.end)]
            case ir.Jump(label) | ir.Loop(label):
                node = replace(node, label=label + self._suffix)
        return ir.with_parts(node, self.of)
