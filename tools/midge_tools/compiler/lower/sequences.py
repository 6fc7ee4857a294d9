"""Indexing and lengths of buffers, lists and tuples, with Python's negative indices and IndexError."""

from dataclasses import replace

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import calls, foreign, slices
from midge_tools.compiler.lower.builder import Builder, bounds, items, require_present

_SIZES = (0, t.MOST_ITEMS)


def length(b: Builder, sequence: ir.Expression) -> ir.Expression:
    if isinstance(sequence.type, t.Union):
        return b.dispatch(require_present(sequence), lambda one: length(b, one))
    if isinstance(sequence, ir.ConstantTable):
        return constants.integer(len(sequence.items))
    if isinstance(sequence.type, t.Tuple):
        return constants.integer(len(sequence.type.items))
    if isinstance(sequence.type, t.Slice):
        return b.temporary(items(sequence)[2], _SIZES)
    if isinstance(sequence.type, t.Buffer | t.Table):
        return b.primitive(t.INT, "length", sequence, bounds=_SIZES, is_pure=True)
    found = foreign.length(b, sequence) if foreign.is_foreign(sequence) else calls.special(b, sequence, "__len__")
    size = b.coerce(found, t.INT, "the result of __len__")
    return b.within(size, (0, t.RANGES[t.INT][1]), ir.Raise("ValueError", "__len__() should return >= 0"), t.INT)


def get(b: Builder, sequence: ir.Expression, index: ir.Expression) -> ir.Expression:
    if isinstance(sequence.type, t.Union):
        return b.dispatch(require_present(sequence), lambda one: get(b, one, index))
    if foreign.is_foreign(sequence):
        return foreign.get_item(b, sequence, index)
    if not isinstance(sequence.type, t.Sequence | t.Tuple):
        return calls.special(b, sequence, "__getitem__", index)
    require_integer(index)
    if isinstance(index, ir.Constant) and (
        isinstance(sequence.type, t.Tuple) or isinstance(sequence, ir.ConstantTable)
    ):
        known = sequence.items if isinstance(sequence, ir.ConstantTable) else items(sequence)
        if -len(known) <= bounds(index)[0] < len(known):
            return known[bounds(index)[0]]
    sequence = indexable(b, sequence)
    return element(b, sequence, checked(b, sequence, index))


def put(b: Builder, sequence: ir.Expression, index: ir.Expression, value: ir.Expression) -> ir.Expression:
    type_ = sequence.type
    if isinstance(type_, t.Union):
        return b.dispatch(require_present(sequence), lambda one: put(b, one, index, value))
    if foreign.is_foreign(sequence):
        return foreign.put_item(b, sequence, index, value)
    if not isinstance(type_, t.Sequence | t.Tuple):
        calls.special(b, sequence, "__setitem__", index, value)
        return ir.NOTHING
    require_writable(type_)
    require_integer(index)
    whole, item = t.whole(type_), t.item_of(type_)
    if type_ == t.BYTEARRAY:  # a bytearray checks the byte before the index, and all else the index first
        value = as_byte(b, value)
    position = checked(b, sequence, index)
    if isinstance(whole, t.Buffer) and whole.bounds and t.is_integer(value.type):
        is_view = whole.is_view or whole.raises_as_view or whole != type_
        misfit = ir.Raise("ValueError" if is_view else "OverflowError", "int does not fit in the buffer")
        value = b.within(value, whole.bounds, misfit, item)
    if isinstance(whole, t.List) and any(isinstance(part, t.Display) for part in t.parts(value.type)):
        raise Refusal("a new list allocates; fill the row that is there, as in table[i][:] = [x, y]")
    if isinstance(whole, t.List) and not t.converts(value.type, item):
        b.scope.field_types.widen_items(whole, value)
    value = b.coerce(value, item, f"an element of {whole}")
    b.emit(ir.Assign(ir.Element(item, *_located(b, sequence, position)), value))
    return ir.NOTHING


def require_writable(type_: t.Type) -> None:
    if isinstance(type_, t.Slice) and type_.is_copy:
        raise Refusal("this slice is a copy, so a store to it is lost; slice a memoryview, as memoryview(buffer)[i:j]")
    if isinstance(type_, t.Display):
        raise Refusal(
            "tick code cannot change a list that is constant, or that a tick writes out; make it in __init__, "
            "and fill it in place, as in self.items[:] = [x, y]"
        )
    whole = t.whole(type_)
    if not (isinstance(whole, t.List) or (isinstance(whole, t.Buffer) and whole.is_writable)):
        raise Refusal(f"a {whole} cannot be changed; use a bytearray, an array or a list that __init__ makes")


def as_byte(b: Builder, value: ir.Expression) -> ir.Expression:
    if not t.is_integer(value.type):
        value = b.coerce(value, t.INT, "a byte")
    return b.within(value, (0, 0xFF), ir.Raise("ValueError", "byte must be in range(0, 256)"), t.INT)


def indexable(b: Builder, sequence: ir.Expression) -> ir.Expression:
    """The sequence in a form that a varying index can read: a tuple's items must be of one type."""
    if not isinstance(sequence.type, t.Tuple):
        return sequence
    if ir.is_constant(sequence):
        return constants.as_table(items(sequence), t.is_list(sequence.type))
    common = t.join(sequence.type.items)
    return b.temporary(b.coerce(sequence, replace(sequence.type, items=(common,) * len(sequence.type.items))))


def element(b: Builder, sequence: ir.Expression, position: ir.Expression) -> ir.Expression:
    """Read from an `indexable` sequence, at a position known to lie inside it."""
    if isinstance(sequence.type, t.Tuple):
        return b.temporary(ir.Item(sequence.type.items[0], sequence, position))
    whole, position = _located(b, sequence, position)
    if isinstance(whole.type, t.Buffer) and whole.type.code in "lL":
        fits = b.primitive(
            t.BOOL, "long_fits", whole, position, ir.Constant(t.BOOL, whole.type.code == "l"), is_pure=True
        )
        b.raise_if(ir.Operator(t.BOOL, "!", (fits,)), ir.Raise("OverflowError", "int does not fit in 32 bits"))
    limits = whole.type.bounds if isinstance(whole.type, t.Buffer) else None
    return b.temporary(ir.Element(t.item_of(whole.type), whole, position), limits)


def _located(b: Builder, sequence: ir.Expression, position: ir.Expression) -> tuple[ir.Expression, ir.Expression]:
    if not isinstance(sequence.type, t.Slice):
        return sequence, position
    whole, start, _ = slices.parts(b, sequence)
    return whole, slices.offset(b, start, position)


def require_integer(index: ir.Expression) -> None:
    if not t.is_integer(require_present(index).type):
        raise Refusal(f"an index must be an int, not {index.type}{'; write int(x)' * (index.type == t.FLOAT)}")


def checked(b: Builder, sequence: ir.Expression, index: ir.Expression) -> ir.Expression:
    if isinstance(index, ir.Constant) and index.type == t.LONG:
        index = constants.integer(t.RANGES[t.INT][1])
    index = b.within(index, t.RANGES[t.INT], ir.OUT_OF_RANGE, t.INT)
    return b.primitive(t.INT, "index", index, length(b, sequence), is_pure=True)
