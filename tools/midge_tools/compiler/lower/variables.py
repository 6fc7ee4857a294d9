"""Module-level numbers that functions assign through `global`. They stay in the module, where set-up code has them."""

import ast

from midge_tools.compiler import board_values, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import attributes, boxing, foreign
from midge_tools.compiler.lower.builder import Builder

_LITERALS: dict[type, t.Type] = {bool: t.BOOL, int: t.INT, float: t.FLOAT}
_INSTEAD = "keep it in a field of an object that the module makes, as in `state.{name} = ...`"


def is_variable(b: Builder, name: str) -> bool:
    return name not in b.local_names and b.scope.names.starts_of_variable(b.module, name) is not None


def load(b: Builder, name: str) -> ir.Expression:
    type_ = _type(b, name)
    boxed = foreign.run(b, t.FOREIGN, "load_attribute", _module(b, name), foreign.name(b, name))
    return boxing.unbox(b, boxed, type_, f"the global '{name}'")


def store(b: Builder, name: str, value: ir.Expression) -> None:
    type_ = _type(b, name)
    if t.FLOAT in (type_, *t.members(value.type)):
        raise Refusal(f"assigning a float to the global '{name}' allocates; {_INSTEAD.format(name=name)}")
    if not t.is_integer(value.type) or type_ == t.BOOL:
        value = b.coerce(value, type_, f"the global '{name}'")
    foreign.run(b, t.NONE, "store_attribute", _module(b, name), foreign.name(b, name), boxing.box(b, value))


def _module(b: Builder, name: str) -> ir.Expression:
    slot = b.scope.shared(b.module, name, t.FOREIGN)
    slot.holds_module = True
    return attributes.read_slot(b, None, slot)


def _type(b: Builder, name: str) -> t.Type:
    """That of its first value."""
    names = b.scope.names
    match next(iter(names.starts_of_variable(b.module, name) or ()), None):
        case ast.AnnAssign(annotation=annotation):
            found: t.Type | None = b.scope.annotations.resolve(b.module, annotation)
        case ast.Assign(value=ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value))):
            found = _LITERALS.get(type(value))
        case ast.Assign(value=value):
            found = board_values.type_of(names, b.module, value)
        case _:
            found = None
    if found is None or not t.is_number(found):
        raise Refusal(
            f"a global that changes must be a number, and start at the top of the module, as `{name}: int = 0` does; "
            f"or {_INSTEAD.format(name=name)}"
        )
    return b.scope.wide_ints.field(b.module, name, found)
