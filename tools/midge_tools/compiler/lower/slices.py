"""Slices and memoryviews. Neither is ever made: each stands as its buffer, its start and its length."""

import ast
import struct
from collections.abc import Callable
from dataclasses import replace

from midge_tools.compiler import constants, containers, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import conditions, expressions, integers, loops, sequences
from midge_tools.compiler.lower.builder import Builder, items, require_present

_ZERO = constants.integer(0)
_LENGTHS = (0, t.MOST_ITEMS)
_RESIZED = ir.Raise("ValueError", "a slice takes as many items as it has; a tick resizes nothing")
_LIST_CODES: dict[t.Type, str] = {t.BOOL: "B", t.INT: "i", t.U32: "I", t.FLOAT: "f"}

Bound = ir.Expression | None


def lower(b: Builder, sequence: ast.expr, index: ast.Slice) -> ir.Expression:
    return of_value(b, require_present(expressions.lower(b, sequence)), index)


def of_value(b: Builder, value: ir.Expression, index: ast.Slice) -> ir.Expression:
    start, stop, step = _bounds(b, index)
    return b.dispatch(value, lambda one: _cut(b, one, start, stop, step))


def parts(b: Builder, value: ir.Expression) -> tuple[ir.Expression, ...]:
    """The buffer or table under a sequence, where the sequence starts in it, and its length."""
    if not isinstance(value.type, t.Slice):
        return value, _ZERO, sequences.length(b, value)
    whole, start, length = items(value)
    return whole, b.temporary(start, _LENGTHS), b.temporary(length, _LENGTHS)


def offset(b: Builder, start: ir.Expression, position: ir.Expression) -> ir.Expression:
    return position if start == _ZERO else integers.binary(b, "+", start, position)


def assign(b: Builder, sequence: ast.expr, index: ast.Slice, value: ir.Expression) -> None:
    value = b.snapshot(require_present(value))
    write(b, sequence, index, lambda target: b.dispatch(value, lambda source: _copy(b, target, source)))


def write(b: Builder, sequence: ast.expr, index: ast.Slice, fill: Callable[[ir.Expression], object]) -> None:
    """Give `fill` the slice that is assigned to."""
    whole = require_present(expressions.lower(b, sequence))
    start, stop, step = _bounds(b, index)

    def write_to(target: ir.Expression) -> ir.Expression:
        sequences.require_writable(target.type)
        fill(_cut(b, target, start, stop, step))
        return ir.NOTHING

    b.dispatch(whole, write_to)


def filler(b: Builder, target: ir.Expression, count: ir.Expression) -> Callable[[ir.Expression, ir.Expression], None]:
    """What stores an item at a position of the slice, once that is seen to have so many."""
    whole, start, length = parts(b, target)
    whole = b.snapshot(whole)  # so that the target is no slice in use
    b.raise_if(integers.compare("!=", length, count), _RESIZED)

    def store(position: ir.Expression, item: ir.Expression) -> None:
        converted = _as_item(b, item, whole.type)
        b.emit(ir.Assign(ir.Element(converted.type, whole, offset(b, start, position)), converted))

    return store


def _as_item(b: Builder, value: ir.Expression, whole: t.Type) -> ir.Expression:
    return b.coerce(value, t.item_of(whole), f"an item of {whole}")


def memoryview_of(b: Builder, value: ir.Expression) -> ir.Expression:
    if isinstance(value.type, t.Union):
        return b.dispatch(require_present(value), lambda one: memoryview_of(b, one))
    if not isinstance(t.whole(value.type), t.Buffer):
        raise Refusal(f"a memoryview is of a bytearray, an array or bytes, not of {value.type}")
    whole, start, length = parts(b, value)
    return _make(b, whole, start, length, is_copy=isinstance(value.type, t.Slice) and value.type.is_copy)


def view(b: Builder, value: ir.Expression, typecode: ir.Expression) -> ir.Expression:
    """`midge.subset.view`."""
    if isinstance(value.type, t.Union):
        return b.dispatch(require_present(value), lambda one: view(b, one, typecode))
    code = typecode.type.target if isinstance(typecode.type, t.Static) else None
    if not isinstance(code, str) or code not in containers.VIEW_CODES:
        raise Refusal(f"view() takes a constant typecode, one of {' '.join(containers.VIEW_CODES)}")
    source, size = t.whole(value.type), constants.integer(struct.calcsize(code))
    if not isinstance(source, t.Buffer) or source.code != "B":
        raise Refusal(f"view() takes a bytearray, bytes or a memoryview of them, not {value.type}")
    if isinstance(value, ir.ConstantTable):
        raise Refusal("constant bytes may lie at any address; read them with struct.unpack_from, or use an array")
    sliced = memoryview_of(b, value)
    assert isinstance(sliced.type, t.Slice)
    whole, start, length = items(sliced)
    is_odd = b.primitive(t.BOOL, "has_odd_length", length, size, is_pure=True)
    b.raise_if(is_odd, ir.Raise("ValueError", "the buffer's length is not a multiple of the item's size"))
    is_odd = b.primitive(t.BOOL, "has_odd_start", whole, start, length, size, is_pure=True)
    b.raise_if(is_odd, ir.Raise("ValueError", "the buffer's start is not a multiple of the item's size"))
    target = source if code == "B" else replace(t.BUFFERS[code], is_writable=source.is_writable)
    start, length = (
        b.primitive(t.INT, "whole_items", number, size, bounds=_LENGTHS, is_pure=True) for number in (start, length)
    )
    return _make(b, b.primitive(target, "reinterpret", whole, is_pure=True), start, length, sliced.type.is_copy)


def equal(b: Builder, left: ir.Expression, right: ir.Expression) -> ir.Expression | None:
    """Of two sequences; None if they are not of a kind."""
    one, other = t.whole(left.type), t.whole(right.type)
    if isinstance(one, t.Buffer) and isinstance(other, t.Buffer):
        if one.code != other.code:
            return None
    elif not (isinstance(one, t.Tuple | t.Table) and isinstance(other, t.Tuple | t.Table)):
        return None
    elif t.is_list(one) != t.is_list(other):
        return ir.FALSE
    elif isinstance(one, t.Tuple) and isinstance(other, t.Tuple):
        return None
    first, second = loops.over(b, left), loops.over(b, right)

    def all_equal() -> ir.Expression:
        pairs = replace(first, item=lambda at: conditions.compare(b, ast.Eq(), first.item(at), second.item(at)))
        return loops.reduce(b, pairs, ir.TRUE, lambda so_far, is_same: ir.Operator(t.BOOL, "&", (so_far, is_same)))

    is_as_long = b.condition(conditions.compare(b, ast.Eq(), first.length, second.length))
    return b.branch(is_as_long, all_equal, lambda: ir.FALSE)


def has_item_size(whole: t.Type) -> bool:
    return isinstance(whole, t.Buffer) or t.item_of(whole) in _LIST_CODES


def item_size(b: Builder, whole: t.Type) -> ir.Expression:
    code = whole.code if isinstance(whole, t.Buffer) else _LIST_CODES[t.item_of(whole)]
    if code in "flL":
        return b.primitive(t.INT, "real_size" if code == "f" else "word_size", is_pure=True)
    return constants.integer(struct.calcsize(code))


def _bounds(b: Builder, index: ast.Slice) -> list[Bound]:
    return [expressions.lower(b, part) if part else None for part in (index.lower, index.upper, index.step)]


def _cut(b: Builder, value: ir.Expression, start: Bound, stop: Bound, step: Bound) -> ir.Expression:
    given = [None if part is None or part.type == t.NONE else part for part in (start, stop, step)]
    for part in filter(None, given):
        sequences.require_integer(part)
    if isinstance(value.type, t.Tuple) and all(part is None or isinstance(part, ir.Constant) for part in given):
        numbers = [int(part.value or 0) if isinstance(part, ir.Constant) else None for part in given]
        if numbers[2] != 0:
            return expressions.make_tuple(b, list(items(value)[slice(*numbers)]), t.is_list(value.type))
    if given[2] not in (None, constants.integer(1)):
        raise Refusal("in tick code a slice has no step; loop over range(start, stop, step), or over reversed(x)")
    if isinstance(value.type, t.Tuple):
        if not ir.is_constant(value):
            raise Refusal(f"a slice of a {value.type} needs constant bounds; loop over range(start, stop)")
        value = sequences.indexable(b, value)
    if not isinstance(value.type, t.Sequence):
        raise Refusal(f"tick code slices buffers, lists and tuples, not {value.type}")
    whole, first, length = parts(b, b.snapshot(value))
    low = _clamped(b, given[0], length) if given[0] else _ZERO
    high = _clamped(b, given[1], length) if given[1] else length
    is_view = not value.type.is_copy if isinstance(value.type, t.Slice) else getattr(value.type, "is_view", False)
    count = b.primitive(t.INT, "slice_length", low, high, bounds=_LENGTHS, is_pure=True)
    return _make(b, whole, offset(b, first, low), count, is_copy=not is_view)


def _clamped(b: Builder, bound: ir.Expression, length: ir.Expression) -> ir.Expression:
    if bound == _ZERO:
        return bound
    return b.primitive(t.INT, "slice_bound", _saturated(b, bound), length, bounds=_LENGTHS, is_pure=True)


def _saturated(b: Builder, number: ir.Expression) -> ir.Expression:
    """A bound past 32 bits is clamped like any other."""
    least, most = map(constants.integer, t.RANGES[t.INT])
    if number.type not in (t.INT, t.BOOL):
        number = integers.binary(b, "max", least, integers.binary(b, "min", number, most))
    return b.coerce(number, t.INT)


def _make(
    b: Builder, whole: ir.Expression, start: ir.Expression, length: ir.Expression, is_copy: bool
) -> ir.Expression:
    if isinstance(whole.type, t.Buffer):
        whole = b.coerce(whole, whole.type.plain)
    return b.temporary(ir.Make(t.Slice((whole.type, t.INT, t.INT), is_copy), (whole, start, length)))


def _copy(b: Builder, target: ir.Expression, source: ir.Expression) -> ir.Expression:
    into, out_of = t.whole(target.type), t.whole(source.type)
    if isinstance(into, t.Buffer) and not (isinstance(out_of, t.Buffer) and out_of.code == into.code):
        raise Refusal(f"a slice of {into} takes a buffer of the same typecode, not {source.type}; assign each item")
    if not isinstance(source.type, t.Sequence | t.Tuple):
        raise Refusal(f"a slice of {into} takes a list, a tuple or a buffer, not {source.type}")
    store = filler(b, target, sequences.length(b, source))
    # Every item is seen to fit before any is stored, so that an error leaves the list as it was.
    if isinstance(source.type, t.Tuple):
        for index, item in enumerate([_as_item(b, item, into) for item in items(source)]):
            store(constants.integer(index), item)
    elif isinstance(into, t.List) and into != out_of:  # so they cannot overlap
        each = loops.over(b, source)
        if t.item_of(out_of) != t.item_of(into):
            loops.counted(b, each.length, lambda at: _as_item(b, each.item(at), into), [])
        loops.counted(b, each.length, lambda at: store(at, each.item(at)), [])
    elif has_item_size(into):
        whole, start, length = parts(b, target)
        b.primitive(t.NONE, "copy_items", whole, start, *parts(b, source)[:2], length, item_size(b, into))
    else:
        raise Refusal(f"tick code copies slices of numbers, not of {into}; assign each item")
    return ir.NOTHING
