"""Reading and assigning attributes: fields, properties, methods and class constants."""

import ast
from functools import partial

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.inheritance import super_class
from midge_tools.compiler.lower import boxing, calls, expressions, foreign
from midge_tools.compiler.lower.builder import Builder, items, require_present
from midge_tools.compiler.sources import Module

_INSTEAD = {
    "startswith": 'data[:2] == b"ab"',
    "endswith": 'data[-2:] == b"ab"',
    "count": "sum(item == x for item in data)",
    **dict.fromkeys(("find", "index"), "a for loop over enumerate(data), with a break"),
    **dict.fromkeys(("append", "pop"), "a ring, with a field for the next index, since a length is fixed in tick code"),
}


def lower(b: Builder, node: ast.Attribute) -> ir.Expression:
    if local := _field_under_construction(b, node):
        b.paths[node] = (local,)
        return b.load(local)
    source = b.function.source
    if source.has_receiver and (after := super_class(source.owner, node.value)):
        return b.dispatch(b.load(source.positional[0].arg), lambda one: _inherited(b, one, after, node.attr))
    return read(b, node, expressions.lower(b, node.value))


def owner_of(b: Builder, node: ast.Attribute) -> ir.Expression | None:
    """None where it is no value: `super()`, or a @value that is being made."""
    source = b.function.source
    is_special = _field_under_construction(b, node) or (source.has_receiver and super_class(source.owner, node.value))
    return None if is_special else expressions.lower(b, node.value)


def read(b: Builder, node: ast.Attribute, owner: ir.Expression) -> ir.Expression:
    if any(foreign.has_attribute(member, node.attr) for member in t.members(owner.type)):
        return b.dispatch(require_present(owner), lambda one: _read_one(b, node, one))
    value = get(b, owner, node.attr)
    _note_path(b, node, owner)
    known = b.flow.narrowed.get(b.paths.get(node, ()), value.type)
    if set(t.members(known)) < set(t.members(value.type)):
        # The C compiler drops this wherever it can follow the test. Memory stays safe even if an interrupt intervenes.
        for other in (member for member in t.members(value.type) if member not in t.members(known)):
            b.raise_if(ir.Holds(value, other), ir.Raise("TypeError", "a field changed after it was tested"))
    if t.NONE in t.members(value.type):
        b.may_meet_none |= any(b.scope.is_inferred(member, node.attr) for member in t.members(owner.type))
    return b.narrow(value, known)


def assign(b: Builder, node: ast.Attribute, value: ir.Expression) -> None:
    if local := _field_under_construction(b, node):
        assert b.constructing
        b.scope.make_room(b.constructing.cls, node.attr, value)
        b.store(local, value)
        return
    if b.constructing and expressions.is_receiver(b, node.value):
        b.scope.annotations.of_field(b.constructing.cls, node.attr)  # which says why it is none of the record's
        raise _unannotated(b.constructing.cls, node.attr)
    owner = expressions.lower(b, node.value)
    put(b, owner, node.attr, value)
    _note_path(b, node, owner)
    if isinstance(owner.type, t.Instance) and owner.type.cls.is_field(node.attr):
        field_type = b.scope.field(owner.type.cls, node.attr).type
        # Unless the store may itself have moved the path, as `a.next.next = x` can.
        if isinstance(field_type, t.Union) and node.attr not in b.paths.get(node.value, ())[1:]:
            b.reachable = b.flow.narrow(b.paths.get(node), t.image_of(value.type, field_type))


def get(b: Builder, owner: ir.Expression, name: str) -> ir.Expression:
    match owner.type:
        case t.Union():
            return b.dispatch(require_present(owner), lambda one: get(b, one, name))
        case t.Static(Module() | External() as module):
            with b.scope.names.noting():
                definition = b.scope.names.attribute(module, name)
            return expressions.of_definition(b, definition)
        case t.Static(Class() as cls):
            return _of_class(b, cls, name)
        case t.Value(names=names) if name in names:
            return items(owner)[names.index(name)]
        case t.Value(cls) if cls.is_field(name):
            b.scope.annotations.of_field(cls, name)  # which says why it is none of the record's
            raise _unannotated(cls, name)
        case t.Instance(cls) if cls.is_field(name):
            return read_slot(b, owner, b.scope.field(cls, name))
        case t.Value(cls) | t.Instance(cls):
            return _shared_member(b, owner, cls, name)
    is_sequence = isinstance(owner.type, t.Sequence | t.Display)
    advice = "; the length of a buffer or a list is fixed in tick code, so index it or slice it" * is_sequence
    if is_sequence and name in _INSTEAD:
        advice = f"; write {_INSTEAD[name]}"
    if name == "cast" and is_sequence:
        advice = "; MicroPython lacks it too, so write view(buffer, typecode), from midge.subset"
    raise Refusal(f"in tick code {require_present(owner).type} has no attribute '{name}'{advice}")


def put(b: Builder, owner: ir.Expression, name: str, value: ir.Expression) -> ir.Expression:
    match owner.type:
        case t.Union():
            b.dispatch(require_present(owner), lambda one: put(b, one, name, value))
        case t.Value(cls):
            raise Refusal(cls.why_frozen(name))
        case t.Foreign():
            foreign.put(b, owner, name, value)
        case t.Instance(cls) if name in cls.setters:
            cls.reached.add(name)
            calls.call_function(b, cls.setters[name], [owner, value])
        case t.Instance(cls) if cls.is_field(name):
            slot = b.scope.field(cls, name)
            b.scope.make_room(cls, name, value)
            if isinstance(slot.type, t.Foreign):
                value = b.dispatch(value, partial(_as_object, b))
            value = b.coerce(value, slot.type, f"the field {cls.name}.{name}")
            b.emit(ir.Assign(ir.Field(slot.type, owner, slot), value))
            b.function.stores.add(slot)
            b.reachable = b.flow.after_stores({name})
        case t.Instance(cls) if name in cls.methods:
            raise Refusal(f"{cls.name}.{name} is a method, or a property with no setter, so it cannot be assigned")
        case t.Instance(cls):
            raise _unannotated(cls, name)
        case _:
            raise Refusal(f"tick code cannot assign {owner.type}.{name}; keep state in a field of an instance")
    return ir.NOTHING


def _as_object(b: Builder, value: ir.Expression) -> ir.Expression:
    match value.type:
        case t.Static(Function(owner=None) as function):
            return foreign.shared(b, function.module, function.name)
        case t.Static(str()):
            return boxing.box(b, value)
    return value


def read_slot(b: Builder, owner: ir.Expression | None, slot: ir.Slot) -> ir.Expression:
    field = ir.Field(slot.type, owner, slot)
    if not slot.is_always_set:
        label = f"{slot.owner.name}.{slot.name}" if slot.owner else slot.name.replace(":", ".")
        b.raise_if(ir.Operator(t.BOOL, "!", (ir.IsSet(field),)), ir.Raise("AttributeError", f"{label} is not set"))
    return b.temporary(field)


def bind(method: Function, receiver: ir.Expression) -> ir.Expression:
    if method.kind == "staticmethod":
        return ir.Constant(t.Static(method))
    if method.kind == "classmethod" and isinstance(receiver.type, t.Instance | t.Value):
        receiver = ir.Constant(t.Static(receiver.type.cls))
    return ir.Make(t.Method(method, (receiver.type,)), (receiver,))


def reach(b: Builder, cls: Class, name: str) -> None:
    """Note that which method the class gives for the name is compiled in."""
    b.scope.names.require_unchanged(cls, name)
    cls.reached.add(name)


def _read_one(b: Builder, node: ast.Attribute, owner: ir.Expression) -> ir.Expression:
    return foreign.get(b, node, owner) if foreign.has_attribute(owner.type, node.attr) else get(b, owner, node.attr)


def _shared_member(b: Builder, owner: ir.Expression, cls: Class, name: str) -> ir.Expression:
    """What an instance takes from its class."""
    if method := cls.methods.get(name):
        reach(b, cls, name)
    if method and method.kind == "property":
        return calls.call_function(b, method, [owner])
    if name in cls.stored:
        raise Refusal(f"{cls.name} assigns over its method '{name}'; test a field")
    b.scope.sealed[cls].add(name)
    return bind(method, owner) if method else _of_class(b, cls, name)


def _inherited(b: Builder, receiver: ir.Expression, after: Class, name: str) -> ir.Expression:
    """`super().name`."""
    base = after.base
    if not base or name not in {*base.methods, *base.assignments}:
        raise Refusal(f"no base of {after.name} in this program has '{name}'")
    if name not in base.methods:
        return _of_class(b, base, name)
    reach(b, base, name)
    method = base.methods[name]
    return calls.call_function(b, method, [receiver]) if method.kind == "property" else bind(method, receiver)


def _of_class(b: Builder, cls: Class, name: str) -> ir.Expression:
    if place := b.scope.names.assigned_at(cls, name):
        raise Refusal(
            f"{cls.name}.{name} is not a constant, since {place} assigns it; "
            "keep it in a field of an object, or in a module-level name that is assigned once"
        )
    if method := cls.methods.get(name):
        if method.kind == "property":
            raise Refusal(f"{cls.name}.{name} is a property; read it from an instance")
        cls.reached.add(name)
        return (
            bind(method, ir.Constant(t.Static(cls))) if method.kind == "classmethod" else ir.Constant(t.Static(method))
        )
    if name in cls.assignments:
        found = b.scope.class_level(cls, name)
        return read_slot(b, None, found) if isinstance(found, ir.Slot) else found
    if any(isinstance(inner, ast.ClassDef) and inner.name == name for inner in cls.node.body):
        raise Refusal(f"tick code cannot use the nested class {cls.name}.{name}; move it to the top of the module")
    if any(name in {*heir.own, *heir.stored} for heir in cls.family):  # the class is abstract
        cls.lacked.add(name)
        raise b.never_returns(f"{cls.name}.{name}", ir.Raise("AttributeError", f"{cls.name} has no '{name}'"))
    if cls.module.is_firmware:
        raise _unknown(cls, name)
    raise Refusal(f"{cls.name} has no '{name}'; if it is a field, annotate it in the class body, as `{name}: float`")


def _unknown(cls: Class, name: str) -> Refusal:
    """Of one of the library's classes, which the user cannot add to."""
    members = sorted(one for one in {*cls.annotations, *cls.stored, *cls.methods} if one[0] != "_")
    return Refusal(f"{cls.name} has no '{name}'; it has {', '.join(members)}")


def _unannotated(cls: Class, name: str) -> Refusal:
    if cls.module.is_firmware and not cls.is_field(name):
        return _unknown(cls, name)
    return Refusal(f"the field {cls.name}.{name} has no type; annotate it in the class body, as `{name}: float`")


def _field_under_construction(b: Builder, node: ast.Attribute) -> str | None:
    is_field = b.constructing and expressions.is_receiver(b, node.value) and node.attr in b.constructing.names
    return f"self.{node.attr}" if is_field else None


def _note_path(b: Builder, node: ast.Attribute, owner: ir.Expression) -> None:
    """A test can narrow a field, but not a property, which may give something else each time."""
    is_field = all(
        node.attr in member.names if isinstance(member, t.Value)
        else isinstance(member, t.Instance) and member.cls.is_field(node.attr)
        for member in t.members(owner.type)
    )  # fmt: skip
    if is_field and node.value in b.paths:
        b.paths[node] = (*b.paths[node.value], node.attr)
    else:
        b.paths.pop(node, None)
