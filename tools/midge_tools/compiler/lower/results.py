"""The type of a function's result. Outside the library, `-> int` also stands for a word, such as a CRC-32."""

from dataclasses import replace

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Function
from midge_tools.compiler.lower.builder import bounds, items


def with_room(source: Function, declared: t.Type, values: list[ir.Expression]) -> t.Type:
    """The annotation, with each `int` in it widened for what is returned there."""
    return declared if source.module.is_firmware else _widened(declared, list(map(_needed, values)))


def passable(type_: t.Type) -> t.Type:
    """An int that may be either negative or a word goes to the interpreter in 64 bits."""
    match type_:
        case t.Union(members):
            return t.join(map(passable, members))
        case t.Tuple(parts):
            return replace(type_, items=tuple(map(passable, parts)))
    return t.TICKS if type_ == t.LONG else type_


def _needed(value: ir.Expression) -> t.Type:
    if isinstance(value, ir.Make) and type(value.type) is t.Tuple:
        return t.Tuple(tuple(map(_needed, items(value))))
    return t.INT if t.is_integer(value.type) and intervals.fits(bounds(value), intervals.INT32) else value.type


def _widened(declared: t.Type, returned: list[t.Type]) -> t.Type:
    found = [member for type_ in returned for member in t.members(type_)]
    match declared:
        case t.Union(members) if t.FLOAT not in members:
            return t.join(_widened(member, found) for member in members)
        case t.Tuple(parts):
            alike = [one.items for one in found if isinstance(one, t.Tuple) and len(one.items) == len(parts)]
            columns = ([row[at] for row in alike] for at in range(len(parts)))
            return replace(declared, items=tuple(map(_widened, parts, columns)))
    integers = [one for one in found if t.is_integer(one) and one != t.BOOL]
    return t.join(integers) if declared == t.INT and integers else declared
