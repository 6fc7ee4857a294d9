"""`struct.pack_into` and `unpack_from` with constant formats, as loads and stores of single bytes."""

import re
import struct
from dataclasses import dataclass

from midge_tools._compiler import constants, ir
from midge_tools._compiler import types as t
from midge_tools._compiler.diagnostics import Refusal
from midge_tools._compiler.lower import expressions, integers, sequences
from midge_tools._compiler.lower.builder import Builder

_MOST_ITEMS = 255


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
        offset = ir.Operator(t.INT, "+", (start, constants.integer(self.offset)))
        return offset, constants.integer(self.size), ir.Constant(t.BOOL, self.is_big_endian)


def calcsize(b: Builder, format_: ir.Expression) -> ir.Expression:
    return constants.integer(_parse(format_)[1])


def pack_into(
    b: Builder, format_: ir.Expression, buffer: ir.Expression, offset: ir.Expression, *values: ir.Expression
) -> ir.Expression:
    items, size = _parse(format_)
    if len(values) != len(items):
        raise Refusal(f"this format packs {len(items)} values, not {len(values)}")
    buffer = b.coerce(buffer, t.BYTEARRAY, "the buffer")
    start = _span(b, buffer, offset, size)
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
    buffer = b.coerce(buffer, t.BYTES, "the buffer")
    start = _span(b, buffer, offset or constants.integer(0), size)
    words = [b.primitive(t.U32, "load_bytes", buffer, *item.position(start)) for item in items]
    return expressions.make_tuple(b, [_from_word(b, item, word) for item, word in zip(items, words, strict=True)])


def unpack(b: Builder, format_: ir.Expression, buffer: ir.Expression) -> ir.Expression:
    is_wrong = integers.compare("!=", sequences.length(b, buffer), calcsize(b, format_))
    b.raise_if(is_wrong, ir.Raise("ValueError", "the buffer's length is not the format's"))
    return unpack_from(b, format_, buffer)


def _span(b: Builder, buffer: ir.Expression, offset: ir.Expression, size: int) -> ir.Expression:
    if not t.is_integer(offset.type):
        offset = b.coerce(offset, t.INT, "the offset")
    offset = b.within(offset, t.RANGES[t.INT], ir.Raise("ValueError", "buffer too small"), t.INT)
    return b.primitive(t.INT, "span", offset, constants.integer(size), sequences.length(b, buffer))


def _to_word(b: Builder, item: _Item, value: ir.Expression) -> ir.Expression:
    if item.code == "f":
        return b.primitive(t.U32, "pack_real", b.rounded(value, "a value for 'f'"))
    if not t.is_integer(value.type):
        value = b.coerce(value, t.INT, f"a value for '{item.code}'")
    error = ir.Raise("ValueError", f"number out of range for '{item.code}'")
    return ir.Operator(t.U32, "", (b.within(value, item.bounds, error, t.LONG),))


def _from_word(b: Builder, item: _Item, word: ir.Expression) -> ir.Expression:
    if item.code == "f":
        return b.primitive(t.FLOAT, "unpack_real", word)
    if item.code.islower():
        return b.primitive(t.INT, "extend_sign", word, constants.integer(item.size), bounds=item.bounds)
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
