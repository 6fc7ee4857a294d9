"""Lowers an expression, handing each kind of node to the module that knows it."""

import ast
import math

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Assigned, Definition, External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import (
    attributes,
    calls,
    conditions,
    displays,
    exceptions,
    foreign,
    generators,
    mixed,
    operators,
    optional,
    packing,
    sequences,
    slices,
    unbound,
    variables,
)
from midge_tools.compiler.lower.builder import Builder, items

_COMPREHENSION = "a set or a dict allocates; write a for loop over a buffer made in __init__"
_GENERATOR = "a generator that is kept allocates; give it straight to for, sum, min, max, any, all or tuple"
_YIELD = "a generator allocates; write a for loop, or keep the position in a field"
_REFUSED: dict[type[ast.expr], str] = {
    ast.Dict: "a dict allocates; use an object with fields, or a tuple indexed by int constants",
    ast.Set: "a set allocates; use a tuple, or the bits of an int",
    ast.SetComp: _COMPREHENSION,
    ast.DictComp: _COMPREHENSION,
    ast.GeneratorExp: _GENERATOR,
    ast.Yield: _YIELD,
    ast.YieldFrom: _YIELD,
    ast.JoinedStr: "an f-string allocates; report an int status, and format it outside the tick",
    ast.Lambda: "a lambda allocates; define a function at the top of the module, and pass that",
    ast.Slice: "a slice object allocates; slice one buffer, list or tuple at a time, or pass its bounds",
    ast.NamedExpr: "tick code has := only at the start of a test or a value; assign in a statement of its own",
    ast.Starred: "a starred target makes a list; name every item",
}
_MATH_CONSTANTS = {f"math.{name}": getattr(math, name) for name in ("pi", "e", "tau", "inf", "nan")}


def lower(b: Builder, node: ast.expr) -> ir.Expression:
    value = _lower(b, node)
    return optional.as_used(b, node, value) if b.may_meet_none else value


def _lower(b: Builder, node: ast.expr) -> ir.Expression:
    with b.at(node):
        match node:
            case ast.Constant(value):
                return b.scope.constants.expression(value)
            case ast.Name():
                return foreign.named(b, node, _name(b, node))
            case ast.Attribute() | ast.Subscript() if exceptions.is_argument(b, node):
                return exceptions.argument(b, node)
            case ast.Attribute():
                return foreign.named(b, node, attributes.lower(b, node))
            case ast.Subscript(value=sequence, slice=ast.Slice() as index):
                return slices.lower(b, sequence, index)
            case ast.Subscript(value=sequence, slice=index):
                return sequences.get(b, lower(b, sequence), lower(b, index))
            case ast.Tuple(elements):
                return make_tuple(b, lower_all(b, elements))
            case ast.List(elements):
                return make_tuple(b, lower_all(b, elements), is_list=True)
            case ast.ListComp():
                return make_tuple(b, generators.fixed(b, node), is_list=True)
            case ast.BinOp(left, ast.Add(), right) if isinstance(left, ast.List) or isinstance(right, ast.List):
                first, second = (displays.as_made(b, side) or lower(b, side) for side in (left, right))
                return operators.binary(b, ast.Add(), first, second)
            case ast.BinOp(left, symbol, right):
                first, second = mixed.as_operands(b, node, lower(b, left), lower(b, right))
                return operators.binary(b, symbol, first, second)
            case _ if conditions.is_test(b, node):
                return conditions.as_bool(b, conditions.lower(b, node))
            case ast.UnaryOp():
                return operators.unary_node(b, node)
            case ast.BoolOp(operator, values):
                return conditions.short_circuit(b, operator, values)
            case ast.IfExp(test, then, otherwise):
                return b.branch(conditions.lower(b, test), lambda: lower(b, then), lambda: lower(b, otherwise))
            case ast.Call():
                return generators.consume(b, node) or packing.from_bytes(b, node) or calls.lower(b, node)
        raise Refusal(_REFUSED.get(type(node), "this expression is outside the subset"))


def lower_all(b: Builder, nodes: list[ast.expr]) -> list[ir.Expression]:
    """The items of a tuple or the arguments of a call, with each `*pair` spread out."""
    values: list[ir.Expression] = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            values.append(lower(b, node))
        elif isinstance(node.value, ast.GeneratorExp):
            values += generators.fixed(b, node.value)
        elif isinstance((spread := lower(b, node.value)).type, t.Tuple):
            values += items(spread)
        else:
            raise Refusal("only a tuple of fixed length can be spread with *; index it", b.module.place(node))
    return values


def make_tuple(b: Builder, values: list[ir.Expression], is_list: bool = False) -> ir.Expression:
    return constants.as_tuple(tuple(values), is_list)


def meaning(b: Builder, node: ast.expr) -> Definition | None:
    """What a name such as `range` or `math.sin` stands for, unless a local hides it."""
    if any(isinstance(part, ast.Name) and part.id in b.local_names for part in ast.walk(node)):
        return None
    with b.scope.names.noting():
        return b.scope.names.try_resolve(b.module, node)


def of_definition(b: Builder, definition: Definition) -> ir.Expression:
    if isinstance(definition, Assigned):
        found = b.scope.module_level(definition)
        return attributes.read_slot(b, None, found) if isinstance(found, ir.Slot) else found
    if isinstance(definition, External) and definition.name in _MATH_CONSTANTS:
        return constants.real(_MATH_CONSTANTS[definition.name])
    return ir.Constant(t.Static(definition))


def is_receiver(b: Builder, node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == b.function.source.positional[0].arg


def constructed(b: Builder) -> ir.Expression:
    """Inside a @value class's __init__, the record that its fields make so far."""
    assert b.constructing
    fields = []
    for name, type_ in zip(b.constructing.names, b.constructing.items, strict=True):
        if f"self.{name}" not in b.flow.locals:
            raise Refusal(f"the field '{name}' may not be set here; set every field of {b.constructing} first")
        fields.append(b.coerce(b.load(f"self.{name}"), type_))
    return b.snapshot(ir.Make(b.constructing, tuple(fields)))


def _name(b: Builder, node: ast.Name) -> ir.Expression:
    if b.constructing and is_receiver(b, node):
        return constructed(b)
    if variables.is_variable(b, node.id):
        return variables.load(b, node.id)
    b.paths[node] = (node.id,)
    if node.id in b.local_names:
        return unbound.load(b, node.id)
    with b.scope.names.noting():
        definition = b.scope.names.lookup(b.module, node.id)
    value = of_definition(b, definition)
    return b.narrow(value, b.flow.narrowed.get((node.id,), value.type))
