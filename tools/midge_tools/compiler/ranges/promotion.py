"""Lets a loop carry the int fields that it assigns, such as a filter's state, so that the analysis follows them.

Each store is still made, in its place. Only the loads go.
"""

from collections import defaultdict
from typing import Any

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.ranges.effects import Effects, assigned
from midge_tools.compiler.ranges.ssa import EARLY


def with_fields_carried(body: ir.Block, effects: Effects) -> ir.Block | None:
    """Of a function in single assignment, which the result is not. None if there are no such fields."""
    carried: list[ir.Field] = []

    def change(node: Any, around: dict[ir.Field, ir.Variable]) -> Any:
        match node:
            case ir.Loop(label):
                fields = (one for one in _own_fields(node, effects) if one not in around)
                own = {one: ir.Variable(one.type, f"{one.slot.name}#{label} {n}") for n, one in enumerate(fields)}
                carried.extend(own)
                loads = [ir.Assign(variable, field, line=node.line) for field, variable in own.items()]
                return [*loads, ir.with_parts(node, lambda part: change(part, around | own))]
            case ir.Assign(ir.Field() as field, value) if field in around:
                return [node, ir.Assign(around[field], value)]
            case ir.Assign(target, ir.Field() as field) if field in around:
                return ir.Assign(target, around[field], line=node.line)
        return ir.with_parts(node, lambda part: change(part, around)) if isinstance(node, ir.Statement) else node

    changed: ir.Block = [change(statement, {}) for statement in ir.flattened(body)]
    return changed if carried else None


def _own_fields(loop: ir.Loop, effects: Effects) -> list[ir.Field]:
    """Those that it assigns by itself, in one object that is surely there before it."""
    places: dict[ir.Slot, set[ir.Field]] = defaultdict(set)
    others: ir.Block = []
    for statement in (one for one in ir.statements(loop.body) if isinstance(one, ir.Assign)):
        if isinstance(statement.target, ir.Field):
            places[statement.target.slot].add(statement.target)
        else:
            others.append(statement)
    changes, varying = effects.of(others), assigned(loop.body)
    fields = (field for slot, (field, *aliases) in places.items() if not aliases and not changes.reach(slot))
    return [
        field
        for field in fields
        if t.is_integer(field.type) and field.slot.is_always_set and _is_certain(field.instance, varying)
    ]


def _is_certain(instance: ir.Expression | None, varying: dict[ir.Variable, None]) -> bool:
    return isinstance(instance, ir.Variable) and instance not in varying and not instance.name.startswith(EARLY)
