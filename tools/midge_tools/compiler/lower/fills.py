"""`buffer[i:j] = bytes(n)` and the like, whose right side would allocate if it stood alone."""

import ast

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import expressions, integers, loops, sequences, slices
from midge_tools.compiler.lower.builder import Builder

_ZERO = constants.integer(0)
_ZEROS = (External("builtins.bytes"), External("builtins.bytearray"))

_SIZES = [constants.integer(size) for size in (1, 2, 3, 4)]  # of `int.to_bytes`


def assign(b: Builder, sequence: ast.expr, index: ast.Slice, source: ast.expr) -> None:
    match source:
        case ast.Call(callee, [size], []) if expressions.meaning(b, callee) in _ZEROS:
            value = expressions.lower(b, size)
            if isinstance(t.whole(value.type), t.Tuple | t.Table):
                raise Refusal(f"{ast.unparse(callee)}() of a list or a tuple allocates; assign each byte by itself")
            if not t.is_integer(value.type):
                slices.assign(b, sequence, index, slices.memoryview_of(b, value))  # it is copied in any case
                return
            count = b.within(value, (0, t.RANGES[t.INT][1]), ir.Raise("ValueError", "negative count"), t.INT)
            _fill(b, sequence, index, _ZERO, count, is_list=False)
        case ast.BinOp(ast.Constant(bytes(byte)), ast.Mult(), times) if len(byte) == 1:
            _fill(b, sequence, index, constants.integer(byte[0]), _times(b, times), is_list=False)
        case ast.BinOp(ast.List([item]), ast.Mult(), times):
            _fill(b, sequence, index, b.snapshot(expressions.lower(b, item)), _times(b, times), is_list=True)
        case ast.Call(ast.Attribute(number, "to_bytes"), [size, order], keywords):
            _store_number(b, sequence, index, _bytes_of(b, number, size, order, keywords))
        case _:
            slices.assign(b, sequence, index, expressions.lower(b, source))


def _times(b: Builder, node: ast.expr) -> ir.Expression:
    return integers.binary(b, "max", b.coerce(expressions.lower(b, node), t.INT, "the count"), _ZERO)


def _fill(
    b: Builder, sequence: ast.expr, index: ast.Slice, item: ir.Expression, count: ir.Expression, is_list: bool
) -> None:
    def fill(target: ir.Expression) -> None:
        _require_kind(target, is_list)
        store = slices.filler(b, target, count)
        loops.counted(b, count, lambda position: store(position, item), [])

    slices.write(b, sequence, index, fill)


def _store_number(b: Builder, sequence: ast.expr, index: ast.Slice, parts: list[ir.Expression]) -> None:
    def fill(target: ir.Expression) -> None:
        _require_kind(target, is_list=False)
        store = slices.filler(b, target, constants.integer(len(parts)))
        for position, byte in enumerate(parts):
            store(constants.integer(position), byte)

    slices.write(b, sequence, index, fill)


def _require_kind(target: ir.Expression, is_list: bool) -> None:
    whole = t.whole(target.type)
    if isinstance(whole, t.Buffer) and (is_list or whole.code != "B"):
        raise Refusal(f"a slice of {whole} takes a buffer of the same typecode; assign each item")


def _bytes_of(
    b: Builder, number: ast.expr, size: ast.expr, order: ast.expr, keywords: list[ast.keyword]
) -> list[ir.Expression]:
    value, length, ending = (expressions.lower(b, node) for node in (number, size, order))
    signed = [expressions.lower(b, keyword.value) for keyword in keywords if keyword.arg == "signed"]
    is_known = length in _SIZES and ending.type in (t.Static("big"), t.Static("little"))
    if not (is_known and len(signed) == len(keywords) and set(signed) <= {ir.TRUE, ir.FALSE}):
        raise Refusal("in tick code to_bytes takes a constant length from 1 to 4, a constant order, and `signed`")
    sequences.require_integer(value)
    bits = 8 * int(getattr(length, "value", 0))
    limits = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if ir.TRUE in signed else (0, 2**bits - 1)
    value = b.within(value, limits, ir.Raise("OverflowError", "int too big to convert"), t.LONG)
    shifted = (integers.binary(b, ">>", value, constants.integer(shift)) for shift in range(0, bits, 8))
    parts = [integers.binary(b, "&", one, constants.integer(0xFF)) for one in shifted]
    return parts[::-1] if ending.type == t.Static("big") else parts
