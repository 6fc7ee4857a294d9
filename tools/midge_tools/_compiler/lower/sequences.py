"""Indexing and lengths of buffers and tuples, with Python's negative indices and IndexError."""

from midge_tools._compiler import constants, ir
from midge_tools._compiler import types as t
from midge_tools._compiler.diagnostics import Refusal
from midge_tools._compiler.lower import calls
from midge_tools._compiler.lower.builder import Builder, bounds, items
from midge_tools._compiler.lower.operators import require_present

_SIZES = (0, t.RANGES[t.INT][1])


def length(b: Builder, sequence: ir.Expression) -> ir.Expression:
    if isinstance(sequence.type, t.Union):
        return b.dispatch(require_present(sequence), lambda one: length(b, one))
    if isinstance(sequence, ir.ConstantTable):
        return constants.integer(len(sequence.items))
    if isinstance(sequence.type, t.Tuple):
        return constants.integer(len(sequence.type.items))
    if isinstance(sequence.type, t.Buffer | t.Table):
        return b.primitive(t.INT, "length", sequence, bounds=_SIZES)
    size = b.coerce(calls.special(b, sequence, "__len__"), t.INT, "the result of __len__")
    return b.within(size, _SIZES, ir.Raise("ValueError", "__len__() should return >= 0"), t.INT)


def get(b: Builder, sequence: ir.Expression, index: ir.Expression) -> ir.Expression:
    if isinstance(sequence.type, t.Union):
        return b.dispatch(require_present(sequence), lambda one: get(b, one, index))
    if not isinstance(sequence.type, t.Buffer | t.Table | t.Tuple):
        return calls.special(b, sequence, "__getitem__", index)
    _require_integer(index)
    if isinstance(index, ir.Constant) and (
        isinstance(sequence.type, t.Tuple) or isinstance(sequence, ir.ConstantTable)
    ):
        known = sequence.items if isinstance(sequence, ir.ConstantTable) else items(sequence)
        if -len(known) <= bounds(index)[0] < len(known):
            return known[bounds(index)[0]]
    sequence = indexable(b, sequence)
    return element(b, sequence, _checked(b, sequence, index))


def put(b: Builder, sequence: ir.Expression, index: ir.Expression, value: ir.Expression) -> ir.Expression:
    type_ = sequence.type
    if isinstance(type_, t.Union):
        return b.dispatch(require_present(sequence), lambda one: put(b, one, index, value))
    if isinstance(type_, t.Tuple | t.Table) or (isinstance(type_, t.Buffer) and not type_.is_writable):
        raise Refusal(f"a {type_} cannot be changed; use a bytearray, an array or a list that __init__ makes")
    if not isinstance(type_, t.Buffer):
        calls.special(b, sequence, "__setitem__", index, value)
        return ir.NOTHING
    _require_integer(index)
    if type_ == t.BYTEARRAY:  # CPython checks a byte before its index, and any other element after it
        value = as_byte(b, value)
    position = _checked(b, sequence, index)
    if type_.bounds and t.is_integer(value.type):
        misfit = ir.Raise("ValueError" if type_.is_view else "OverflowError", "int does not fit in the buffer")
        value = b.within(value, type_.bounds, misfit, type_.item)
    value = b.coerce(value, type_.item, f"an element of {type_}")
    b.emit(ir.Assign(ir.Element(type_.item, sequence, position), value))
    return ir.NOTHING


def as_byte(b: Builder, value: ir.Expression) -> ir.Expression:
    if not t.is_integer(value.type):
        value = b.coerce(value, t.INT, "a byte")
    return b.within(value, (0, 0xFF), ir.Raise("ValueError", "byte must be in range(0, 256)"), t.INT)


def indexable(b: Builder, sequence: ir.Expression) -> ir.Expression:
    """The sequence in a form that a varying index can read: a tuple's items must be of one type."""
    if not isinstance(sequence.type, t.Tuple):
        return sequence
    if ir.is_constant(sequence):
        return constants.as_table(items(sequence))
    common = t.join(sequence.type.items)
    return b.temporary(b.coerce(sequence, t.Tuple((common,) * len(sequence.type.items))))


def element(b: Builder, sequence: ir.Expression, position: ir.Expression) -> ir.Expression:
    """Read from an `indexable` sequence, at a position known to lie inside it."""
    if isinstance(sequence.type, t.Tuple):
        return b.temporary(ir.Item(sequence.type.items[0], sequence, position))
    assert isinstance(sequence.type, t.Buffer | t.Table)
    limits = sequence.type.bounds if isinstance(sequence.type, t.Buffer) else None
    return b.temporary(ir.Element(sequence.type.item, sequence, position), limits)


def _require_integer(index: ir.Expression) -> None:
    if not t.is_integer(require_present(index).type):
        raise Refusal(f"an index must be an int, not {index.type}{'; write int(x)' * (index.type == t.FLOAT)}")


def _checked(b: Builder, sequence: ir.Expression, index: ir.Expression) -> ir.Expression:
    if isinstance(index, ir.Constant) and index.type == t.LONG:
        index = constants.integer(t.RANGES[t.INT][1])
    index = b.within(index, t.RANGES[t.INT], ir.Raise("IndexError", "index out of range"), t.INT)
    return b.primitive(t.INT, "index", index, length(b, sequence))
