"""Where each part of a value lies in memory. The generated C asserts that its compiler agrees."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from midge_tools.compiler import ir
from midge_tools.compiler import types as t

TAG_SIZE = 2  # bytes, of a union's tag


@dataclass(frozen=True)
class Shape:
    size: int
    alignment: int
    offsets: tuple[int, ...] = ()  # of a struct's items; of a union's tag and its member


@dataclass(frozen=True)
class RecordShape:
    """An instance: a header (see `mg_record` in c/tick.h), a bit for each field that is set, then the fields."""

    size: int
    bits_offset: int
    offsets: dict[ir.Slot, int]  # a field's bit is its place in this dictionary


@dataclass(frozen=True)
class Layout:
    word_size: int
    float_size: int = 4

    def shape(self, type_: t.Type) -> Shape:
        if isinstance(type_, t.Struct):
            return _struct([self.shape(item) for item in type_.items])
        if isinstance(type_, t.Union):
            members = [self.shape(member) for member in type_.members]
            widest = Shape(max(member.size for member in members), max(member.alignment for member in members))
            return _struct([Shape(TAG_SIZE, TAG_SIZE), widest])
        if isinstance(type_, t.Buffer | t.Table | t.Instance | t.Foreign | t.Cell):
            return Shape(self.word_size, self.word_size)
        if type_ == t.CAUGHT:
            return Shape(4 * self.word_size, self.word_size)
        sizes: dict[t.Type, int] = {t.INT: 4, t.U32: 4, t.LONG: 8, t.TICKS: 8, t.FLOAT: self.float_size}
        return Shape(size := sizes.get(type_, 1), size)

    def record(self, slots: Sequence[ir.Slot]) -> RecordShape:
        # Small fields first: Thumb reaches only the first 128 bytes of a record in one instruction.
        ordered = sorted(slots, key=lambda slot: (self.shape(slot.type).size, slot.name))
        header = Shape(2 * self.word_size + 4 if has_header(slots) else 0, self.word_size)
        whole = _struct([header, Shape(len(slots) // 8 + 1, 1), *(self.shape(slot.type) for slot in ordered)])
        return RecordShape(whole.size, whole.offsets[1], dict(zip(ordered, whole.offsets[2:], strict=True)))


def has_header(slots: Iterable[ir.Slot]) -> bool:
    """Only the binding reads one."""
    return not any(slot.is_hidden for slot in slots)


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _struct(parts: Sequence[Shape]) -> Shape:
    offsets, end = [], 0
    for part in parts:
        offsets.append(round_up(end, part.alignment))
        end = offsets[-1] + part.size
    alignment = max((part.alignment for part in parts), default=1)
    return Shape(max(round_up(end, alignment), 1), alignment, tuple(offsets))
