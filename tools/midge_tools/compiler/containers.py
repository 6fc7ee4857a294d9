"""The types of the buffers and lists that set-up code makes, found without running it."""

import ast
from collections.abc import Callable
from dataclasses import replace

from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_MAKERS = {
    "midge.subset.floats": t.FLOATS,
    "midge.subset.ints": t.INTS,
    "midge.subset.shorts": t.SHORTS,
    "builtins.bytearray": t.BYTEARRAY,
    "builtins.bytes": t.BYTES,
}

VIEW_CODES = tuple("bBhHiIf")  # as `midge.subset.view` has them

TypeOf = Callable[[ast.expr], t.Type | None]


def of_typecode(code: str) -> t.Buffer:
    if code not in t.BUFFERS:
        raise Refusal(f"tick code has no array of typecode {code!r}; use one of {' '.join(t.BUFFERS)}")
    return t.BUFFERS[code]


def made_by(names: Names, module: Module, node: ast.expr, type_of: TypeOf) -> t.Type | None:
    """None if the expression makes no buffer or list, or if its type cannot be told.

    `type_of` types the parts: a string as `Static`, and a comprehension's element with its variables bound.
    """
    match node:
        case ast.Call(callee, arguments) if isinstance(made := names.try_resolve(module, callee), External):
            return _call(made.name, arguments, type_of)
        case ast.Subscript(whole, ast.Slice()):
            return found if isinstance(found := type_of(whole), t.Buffer | t.List) else None
        case ast.List(items):
            return list_of([type_of(item) for item in items])
        case ast.ListComp(item):
            return list_of([type_of(item)])
        case ast.BinOp(left, ast.Mult() | ast.Add(), right):
            sides = [side for side in map(type_of, (left, right)) if isinstance(side, t.Buffer | t.List)]
            lists = [side.item for side in sides if isinstance(side, t.List)]
            return list_of([*lists]) if lists else next(iter(sides), None)
    return None


def as_constant(type_: t.Type) -> t.Type:
    """With each list as one that is only read, and so may be a copy."""
    if isinstance(type_, t.Union):
        return t.join(map(as_constant, type_.members))
    return t.ConstantList(as_constant(type_.item)) if isinstance(type_, t.List) else type_


def written_for(field: t.Type, stored: t.Type) -> t.Type | None:
    """How a field that holds a list keeps a list or a tuple that a tick writes out: by value, with the list's items."""
    held = next((one for one in t.members(field) if isinstance(one, t.List)), None)
    if not held or not isinstance(stored, t.Tuple):
        return None
    rows = (written_for(held.item, item) if t.is_list(item) else None for item in stored.items)
    return replace(stored, items=tuple(row or held.item for row in rows))


def _call(name: str, arguments: list[ast.expr], type_of: TypeOf) -> t.Type | None:
    match name, arguments:
        case "array.array" | "uarray.array", [code, *_]:
            return _named_by(code, type_of)
        case "midge.subset.view", [_, code]:
            return (found := _named_by(code, type_of)) and found.view
        case "builtins.memoryview", [whole]:
            return buffer.view if isinstance(buffer := type_of(whole), t.Buffer) else None
        case "builtins.list", [ast.Call(ast.Name("range"))]:
            return t.List(t.INT)
        case "builtins.list", [ast.GeneratorExp(item)]:
            return list_of([type_of(item)])
        case "builtins.list", [whole]:
            source = type_of(whole)
            if isinstance(source, t.Buffer | t.Table):
                return list_of([source.item])
            return list_of([*source.items]) if isinstance(source, t.Tuple) else None
    return _MAKERS.get(name)


def _named_by(code: ast.expr, type_of: TypeOf) -> t.Buffer | None:
    match t.Static(code.value) if isinstance(code, ast.Constant) and isinstance(code.value, str) else type_of(code):
        case t.Static(str(text)):
            return of_typecode(text)
    return None


def list_of(items: list[t.Type | None]) -> t.List | None:
    if not items or None in items:
        return None
    item = t.as_declared(t.join(filter(None, items)))
    return t.List(t.U32 if item == t.LONG else item)
