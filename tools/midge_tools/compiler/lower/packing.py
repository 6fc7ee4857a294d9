"""`struct` with constant formats, and `int.from_bytes`, as loads and stores of single bytes."""

import ast
import re
import struct
from dataclasses import dataclass

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import expressions, integers, sequences, slices
from midge_tools.compiler.lower.builder import Builder

_MOST_ITEMS = 255
_TOO_SMALL = ir.Raise("ValueError", "buffer too small")
_PLAIN = (ast.Name, ast.Constant, ast.BinOp, ast.operator, ast.Load)  # which give the same value twice


@dataclass(frozen=True)
class _Item:
    code: str
    offset: int  # bytes from the start of the record
    size: int
    is_big_endian: bool

    @property
    def bounds(self) -> tuple[int, int]:
        span = 1 << 8 * self.size
        return (-span // 2, span // 2 - 1) if self.code.islower() else (0, span - 1)

    def position(self, start: ir.Expression) -> tuple[ir.Expression, ...]:
        offset = ir.Arithmetic(t.INT, "+", start, constants.integer(self.offset))
        return offset, constants.integer(self.size), ir.Constant(t.BOOL, self.is_big_endian)


def calcsize(b: Builder, format_: ir.Expression) -> ir.Expression:
    return constants.integer(_parse(format_)[1])


def pack_into(
    b: Builder, format_: ir.Expression, buffer: ir.Expression, offset: ir.Expression, *values: ir.Expression
) -> ir.Expression:
    items, size = _parse(format_)
    if len(values) != len(items):
        raise Refusal(f"this format packs {len(items)} values, not {len(values)}")
    buffer = _as_bytes(b, buffer, t.BYTEARRAY)
    sequences.require_writable(buffer.type)
    buffer, start = _span(b, buffer, offset, size)
    words = [_to_word(b, item, value) for item, value in zip(items, values, strict=True)]
    if size > sum(item.size for item in items):
        b.primitive(t.NONE, "clear_bytes", buffer, start, constants.integer(size))  # the pad bytes
    for item, word in zip(items, words, strict=True):
        b.primitive(t.NONE, "store_bytes", buffer, *item.position(start), word)
    return ir.NOTHING


def unpack_from(
    b: Builder, format_: ir.Expression, buffer: ir.Expression, offset: ir.Expression | None = None
) -> ir.Expression:
    items, size = _parse(format_)
    buffer, start = _span(b, _as_bytes(b, buffer, t.BYTES), offset or constants.integer(0), size)
    words = [_load(b, buffer, start, item) for item in items]
    return expressions.make_tuple(b, [_from_word(b, item, word) for item, word in zip(items, words, strict=True)])


def unpack(b: Builder, format_: ir.Expression, buffer: ir.Expression) -> ir.Expression:
    is_wrong = integers.compare("!=", sequences.length(b, buffer), calcsize(b, format_))
    b.raise_if(is_wrong, ir.Raise("ValueError", "the buffer's length is not the format's"))
    return unpack_from(b, format_, buffer)


def from_bytes(b: Builder, node: ast.Call) -> ir.Expression | None:
    """`int.from_bytes`; None for any other call."""
    match node.func:
        case ast.Attribute(owner, "from_bytes") if expressions.meaning(b, owner) == External("builtins.int"):
            given = dict(zip(("bytes", "byteorder", "signed"), node.args, strict=False))
        case _:
            return None
    if len(node.args) > 2 and [*map(ast.unparse, node.args[2:])] != ["False"]:
        raise Refusal("MicroPython ignores a third argument here, and CPython refuses it; write signed=True")
    keywords = {keyword.arg or "": keyword.value for keyword in node.keywords}
    if "bytes" not in given or not set(keywords) <= {"byteorder", "signed"} - set(given):
        raise Refusal("int.from_bytes takes the bytes, their order and `signed`")
    data, *rest = (given | keywords).items()
    most, index = _most_items(data[1]), getattr(data[1], "slice", None)
    sequence = expressions.lower(b, data[1].value if most and isinstance(data[1], ast.Subscript) else data[1])
    values = {name: expressions.lower(b, argument) for name, argument in rest}
    order, signed = values.get("byteorder", ir.Constant(t.Static("big"))).type, values.get("signed", ir.FALSE)
    if order not in (t.Static("big"), t.Static("little")) or not isinstance(signed, ir.Constant):
        raise Refusal("in tick code the order is the constant 'big' or 'little', and `signed` is a constant too")
    item = _Item("i" if signed.value else "I", 0, min(most or 4, 4), order == t.Static("big"))

    def word_of(one: ir.Expression) -> ir.Expression:
        if not (most and isinstance(index, ast.Slice)):
            return _word(b, one, item, may_overflow=True)
        # A slice that the buffer's end has not cut short is read as its bytes would be by hand.
        cut = _as_bytes(b, slices.of_value(b, one, index), t.BYTES)
        whole, start, length = slices.parts(b, cut)
        is_whole = integers.compare("==", length, constants.integer(most)) if most <= 4 else ir.FALSE
        return b.branch(
            b.condition(is_whole), lambda: _load(b, whole, start, item), lambda: _word(b, cut, item, most > 4)
        )

    return _from_word(b, item, b.dispatch(sequence, word_of))


def _load(b: Builder, buffer: ir.Expression, start: ir.Expression, item: _Item) -> ir.Expression:
    items = b.primitive(t.ADDRESS, "start", buffer, is_pure=True)
    return b.primitive(t.U32, "load_bytes", items, *item.position(start), is_pure=True)


def _word(b: Builder, data: ir.Expression, item: _Item, may_overflow: bool) -> ir.Expression:
    """Bytes of any length, as so many as the item has."""
    flags = ir.Constant(t.BOOL, item.is_big_endian), ir.Constant(t.BOOL, item.code.islower())
    arguments = *slices.parts(b, _as_bytes(b, data, t.BYTES)), *flags
    if may_overflow:
        b.raise_if(ir.Operator(t.BOOL, "!", (b.primitive(t.BOOL, "bytes_fit", *arguments, is_pure=True),)), ir.OVERFLOW)
    word = b.primitive(t.U32, "number_of_bytes", *arguments, is_pure=True)
    return b.primitive(t.U32, "low_bytes", word, constants.integer(item.size), is_pure=True)


def _most_items(node: ast.expr) -> int | None:
    """Of a slice such as `[2:4]` or `[i + 1 : i + 3]`. A bound that counts from the end only makes it shorter."""

    def split(bound: ast.expr | None) -> tuple[str, int] | None:
        match bound:
            case None:
                return "", 0
            case ast.Constant(int(number)):
                return "", number
            case ast.BinOp(rest, ast.Add(), ast.Constant(int(number))):
                return (inner := split(rest)) and (inner[0], inner[1] + number)
        is_plain = all(isinstance(part, _PLAIN) for part in ast.walk(bound))
        return (ast.unparse(bound), 0) if is_plain else None

    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice) and node.slice.upper:
        low, high = split(node.slice.lower), split(node.slice.upper)
        if low and high and low[0] == high[0] and high[1] > low[1]:
            return high[1] - low[1]
    return None


def _as_bytes(b: Builder, value: ir.Expression, wanted: t.Buffer) -> ir.Expression:
    is_slice = isinstance(value.type, t.Slice) and getattr(t.whole(value.type), "code", "") == "B"
    return value if is_slice else b.coerce(value, wanted, "the buffer")


def _span(b: Builder, buffer: ir.Expression, offset: ir.Expression, size: int) -> tuple[ir.Expression, ir.Expression]:
    """The whole buffer, and where so many bytes start in it."""
    if not t.is_integer(offset.type):
        offset = b.coerce(offset, t.INT, "the offset")
    offset = b.within(offset, t.RANGES[t.INT], _TOO_SMALL, t.INT)
    whole, first, length = slices.parts(b, buffer)
    return whole, slices.offset(b, first, _start(b, offset, size, length))


def _start(b: Builder, offset: ir.Expression, size: int, length: ir.Expression) -> ir.Expression:
    """A negative offset counts from the end."""
    is_negative = b.condition(integers.compare("<", offset, constants.integer(0)))
    start = b.branch(is_negative, lambda: integers.binary(b, "+", offset, length), lambda: offset)
    start = b.within(start, (0, t.RANGES[t.INT][1]), _TOO_SMALL, t.INT)
    b.raise_if(integers.compare(">", start, integers.binary(b, "-", length, constants.integer(size))), _TOO_SMALL)
    return start


def _to_word(b: Builder, item: _Item, value: ir.Expression) -> ir.Expression:
    if item.code == "f":
        return b.primitive(t.U32, "pack_real", b.rounded(value, "a value for 'f'"), may_raise=True, is_pure=True)
    if not t.is_integer(value.type):
        value = b.coerce(value, t.INT, f"a value for '{item.code}'")
    error = ir.Raise("ValueError", f"number out of range for '{item.code}'")
    word = integers.binary(b, "&", b.within(value, item.bounds, error, t.LONG), constants.integer(2**32 - 1))
    return ir.As(t.U32, word)


def _from_word(b: Builder, item: _Item, word: ir.Expression) -> ir.Expression:
    if item.code == "f":
        return b.primitive(t.FLOAT, "unpack_real", word, is_pure=True)
    if item.code.islower():
        return b.primitive(t.INT, "extend_sign", word, constants.integer(item.size), bounds=item.bounds, is_pure=True)
    return b.temporary(ir.Operator(t.U32 if item.size == 4 else t.INT, "", (word,)), item.bounds)


def _parse(format_: ir.Expression) -> tuple[list[_Item], int]:
    """The format's items, and its size in bytes."""
    text = format_.type.target if isinstance(format_.type, t.Static) else None
    if not isinstance(text, str):
        raise Refusal("a struct format must be a constant string")
    match = re.fullmatch(r"([<>!]?)((?:[0-9]{0,3}[xbBhHiIlLf])*)", text)
    if not match:
        raise Refusal(
            f"tick code cannot use the format {text!r}; start it with < or >, and use only x b B h H i I l L f"
        )
    order, body = match.groups()
    codes = "".join(code * int(count or 1) for count, code in re.findall(r"(\d*)(\D)", body))
    kinds = set(filter(str.isalpha, body.lower()))  # even a count of 0 pads
    if not order and (len(kinds) > 1 or "l" in kinds):
        raise Refusal(f"the sizes and padding of {text!r} depend on the machine; start it with < or >")
    items, offset = [], 0
    for code in codes:
        size = struct.calcsize(f"<{code}")
        if code != "x":
            items.append(_Item(code, offset, size, order in (">", "!")))
        offset += size
    if len(items) > _MOST_ITEMS:
        raise Refusal(f"this format has more than {_MOST_ITEMS} items; handle them in a loop")
    return items, offset
