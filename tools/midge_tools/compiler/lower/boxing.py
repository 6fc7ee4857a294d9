"""Converts between tick code's values and the interpreter's objects."""

from collections.abc import Callable
from dataclasses import dataclass

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import foreign, slices
from midge_tools.compiler.lower.builder import Builder, items
from midge_tools.compiler.lower.uses import Use
from midge_tools.compiler.outside import is_outside

NULL = ir.Constant(t.FOREIGN)
_NO_NAME = constants.integer(0)
_WRITABLE = 0x80  # in a memoryview's typecode
# MicroPython's own methods of these names do not keep a buffer.
_READERS = ("write", "writeto", "writeto_mem", "put", "send", "sendto", "sendall", "update")
_WRITERS = ("readinto", "write_readinto", "readfrom_into", "readfrom_mem_into", "recv_into", "get")


@dataclass(frozen=True)
class Callee:
    target: ir.Expression = NULL
    method: str | None = None
    takes_floats: bool = False  # a callback does, since Python code could not use one without allocating anyway


def box(b: Builder, value: ir.Expression, callee: Callee = Callee()) -> ir.Expression:
    """A buffer's object lasts only as long as the block that this is called in."""

    def make(name: str, *arguments: ir.Expression) -> ir.Expression:
        return b.primitive(t.FOREIGN, f"box_{name}", *arguments)

    borrows = callee.method in (*_READERS, *_WRITERS)
    lent = (callee.target, foreign.name(b, callee.method) if callee.method and borrows else _NO_NAME)
    match type_ := value.type:
        case t.Union():
            return b.dispatch(value, lambda member: box(b, member, callee))
        case t.NONE | t.Foreign():
            return make("object", NULL if type_ == t.NONE else value)
        case t.BOOL:
            return make("bool", value)
        case t.FLOAT if callee.takes_floats:
            return make("real", value)
        case t.FLOAT:
            raise Refusal("giving the interpreter a float allocates; give it int(x) or round(x), or a buffer")
        case t.Static(str(text)):
            return make("name", foreign.name(b, text))
        case t.Static(External() as found) if is_outside(found):
            return make("object", foreign.fetch(b, found))
        case t.Static(Function(owner=None) | Class() as found):
            return make("object", foreign.shared(b, found.module, found.name))
        case t.Method(function):
            name = function.node.name
            raise Refusal(f"a bound method allocates; in __init__, keep it in a field, as self._{name} = self.{name}")
        case t.Instance():
            return make("object", owner_of(b, value))
        case t.Buffer():
            return make("literal", value) if isinstance(value, ir.ConstantTable) else make("buffer", value, *lent)
        case t.Slice(is_copy=is_copy) if isinstance(whole := t.whole(type_), t.Buffer):
            if is_copy and not (whole.code == "B" and callee.method in _READERS):
                raise Refusal("this slice is a copy, which allocates; slice a memoryview, as memoryview(buffer)[i:j]")
            code = constants.integer(ord(whole.code) | _WRITABLE * (whole.is_writable and not is_copy))
            return make("slice", *items(value), code, slices.item_size(b, whole), *lent)
    if t.is_integer(type_):
        return make("int", b.coerce(value, t.TICKS))
    raise Refusal(f"giving the interpreter a {type_} allocates; give it ints, buffers or objects")


def owner_of(b: Builder, instance: ir.Expression) -> ir.Expression:
    """The interpreter's object for an instance of one of the program's classes."""
    assert isinstance(instance.type, t.Instance)
    if b.scope.is_prebuilt(instance.type.cls):
        raise Refusal(f"a {instance.type} is prebuilt, so the interpreter has no object for it; pass its fields")
    return b.primitive(t.FOREIGN, "owner", instance, is_pure=True)


def unbox(b: Builder, boxed: ir.Expression, use: t.Type | Use, what: str) -> ir.Expression:
    """`what` names it in an error."""
    if use == Use.DROPPED:
        return ir.NOTHING
    held = b.primitive(use if isinstance(use, t.Foreign) else t.FOREIGN, "held", boxed, is_pure=True)
    if isinstance(use, Use):
        return is_true(b, held)
    if isinstance(use, t.Foreign):
        return held
    options = [member for member in t.members(use) if member != t.NONE]
    advice = "; take a float with float(...)" * (t.FLOAT not in options)
    error = ir.Raise("TypeError", f"{what} is not {'an int' if use in (t.INT, t.TICKS) else use}{advice}")

    def integer(type_: t.Type) -> ir.Expression:
        number = b.primitive(t.TICKS, "unbox_int", boxed, bounds=(-(2**63), 2**63 - 1))
        if type_ == t.BOOL:
            return ir.Operator(t.BOOL, "!=", (b.within(number, (0, 1), error, t.INT), constants.integer(0)))
        return b.within(number, t.RANGES[type_], ir.OVERFLOW, type_)

    def number() -> ir.Expression:
        def real() -> ir.Expression:
            return b.primitive(t.FLOAT, "unbox_real", held, runs_python=True)

        if options == [t.FLOAT]:
            return real()
        if t.FLOAT in options:
            return b.branch(b.condition(is_int(b, held)), lambda: integer(options[0]), real)
        b.raise_if(ir.Operator(t.BOOL, "!", (is_int(b, boxed),)), error)
        return integer(options[0])

    if not options:
        b.raise_if(ir.Operator(t.BOOL, "!", (is_none(held),)), error)
        return ir.NOTHING
    return b.branch(b.condition(is_none(held)), lambda: ir.NOTHING, number) if t.NONE in t.members(use) else number()


def each_member(
    b: Builder, values: list[ir.Expression], lower: Callable[[list[ir.Expression]], ir.Expression]
) -> ir.Expression:
    """Lower a call once for each buffer that its arguments may hold, so that the call is in the buffer's block."""
    for index, value in enumerate(values):
        if isinstance(value.type, t.Union) and any(isinstance(one, t.Buffer | t.Slice) for one in value.type.members):
            return b.dispatch(value, lambda one: each_member(b, [*values[:index], one, *values[index + 1 :]], lower))  # noqa: B023
    return lower(values)


def identity(b: Builder, value: ir.Expression) -> ir.Expression:
    if not t.converts(value.type, t.FOREIGN):
        raise Refusal(f"`is` compares one of the interpreter's objects with another, or with None; not {value.type}")
    return b.coerce(value, t.FOREIGN)


def is_none(held: ir.Expression) -> ir.Expression:
    return ir.Operator(t.BOOL, "==", (held, NULL))


def is_int(b: Builder, boxed: ir.Expression) -> ir.Expression:
    return b.primitive(t.BOOL, "is_int", boxed, is_pure=True)


def is_true(b: Builder, held: ir.Expression) -> ir.Expression:
    return foreign.run(b, t.BOOL, "is_true", held)
