"""Tells from its form where an `int` may be a word: 32 bits with no sign, as a checksum, a hash or a register is."""

import ast
from collections.abc import Iterator

from midge_tools.compiler import intervals
from midge_tools.compiler.definitions import Assigned
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_TOP_BIT = 2**31
_TOP_BYTE, _TOP_HALF = 24, 16  # shifts
_DEEPEST = 8  # of a constant's operators and names
_FOLDED = {ast.Sub: "-", ast.LShift: "<<", ast.Pow: "**"}


def carriers(names: Names, module: Module, node: ast.expr) -> Iterator[ast.expr | None]:
    """The parts whose top bit would be the expression's, and None for each that sets that bit itself."""
    if (number := _number(names, module, node)) is not None:
        yield from [None] * (_TOP_BIT <= number < 2 * _TOP_BIT)
        return
    parts: list[ast.expr] = []
    match node:
        case ast.BinOp(_, ast.Mod(), right):
            yield from [None] * ((_number(names, module, right) or 0) > _TOP_BIT)
        case ast.BinOp(_, ast.LShift(), right):
            yield from [None] * (_number(names, module, right) == _TOP_BYTE)
        case ast.BinOp(left, ast.BitAnd(), right):
            masks = [_number(names, module, one) for one in (left, right)]
            parts = [] if any(mask is not None and 0 <= mask < _TOP_BIT for mask in masks) else [left, right]
        case ast.BinOp(left, ast.BitOr() | ast.BitXor(), right) | ast.IfExp(_, left, right):
            parts = [left, right]
        case _:
            yield node
    for part in parts:
        yield from carriers(names, module, part)


def tested(names: Names, module: Module, node: ast.AST) -> list[ast.expr]:
    """The `x` of `x & 0x80000000`, `x ^ 0xFFFFFFFF` or `x >> 24 & 0xFF`, which are written for words."""
    match node:
        case ast.BinOp(ast.BinOp(operand, ast.RShift(), count), ast.BitAnd(), ast.Constant(0xFF)):
            return [operand] * (_number(names, module, count) == _TOP_BYTE)
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() | ast.BitXor(), right):
            pairs = (left, right), (right, left)
            return [one for one, other in pairs if _TOP_BIT <= (_number(names, module, other) or 0) < 2 * _TOP_BIT]
    return []


def is_packed(node: ast.expr | None) -> bool:
    """Whether it puts something in a word's top half or byte, as `high << 16 | low` does."""
    match node:
        case ast.BinOp(left, ast.BitOr() | ast.Add(), right):
            return any(is_packed(one) or _is_raised(one) for one in (left, right))
    return False


def is_gathered(function: ast.AST, node: ast.expr | None) -> bool:
    """Whether it is a local that takes in bits, as by `word = word << 1 | bit` or `word |= byte << shift`."""
    name = node.id if isinstance(node, ast.Name) else None
    for statement in ast.walk(function) if name else ():
        match statement:
            case ast.Assign([ast.Name(target)], ast.BinOp(left, ast.BitOr(), right)) if target == name:
                parts = [left, right]
            case ast.AugAssign(ast.Name(target), ast.BitOr(), right) if target == name:
                parts = [right]
            case _:
                continue
        if any(isinstance(part, ast.BinOp) and isinstance(part.op, ast.LShift) for part in parts):
            return True
    return False


def _is_raised(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(_, ast.LShift(), ast.Constant(count)):
            return count in (_TOP_HALF, _TOP_BYTE)
    return False


def _number(names: Names, module: Module, node: ast.expr | None, depth: int = 0) -> int | None:
    """Of a mask as it is commonly written. Nothing is run, since most such names are not tick code's."""
    match node if depth < _DEEPEST else None:
        case ast.Constant(int(number)):
            return number
        case ast.Call(ast.Name("const"), [inner]):
            return _number(names, module, inner, depth + 1)
        case ast.Name() as name if isinstance(found := names.try_resolve(module, name), Assigned):
            return _number(names, found.module, found.statement.value, depth + 1)
        case ast.BinOp(left, operator, right) if symbol := _FOLDED.get(type(operator)):
            x, y = (_number(names, module, one, depth + 1) for one in (left, right))
            if x is not None and y is not None and abs(x) <= 2**64 and 0 <= y <= 64:
                return int(intervals.PYTHON[symbol](x, y))
    return None
