"""Turns the Python objects that evaluation gives into typed constants."""

import math
from array import array

from midge_tools.compiler import containers, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.annotations import Annotations
from midge_tools.compiler.definitions import Class, External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.evaluate import Evaluator, OfTime
from midge_tools.compiler.sources import Module

_LONGEST_FIXED_TUPLE = 16  # a longer constant is passed by reference


class NotConstant(Refusal):
    """The object is of the subset but can change, so tick code must refer to it and cannot copy it."""


class CompiledList:
    """In `ir.Program.compiled_in`, the value of a constant that is or holds a list, which nothing may change."""

    def __init__(self, value: object) -> None:
        self.value = value


def constant_lists(program: ir.Program) -> list[tuple[Module | Class, str]]:
    owners = program.compiled_in.items()
    return [(owner, name) for owner, own in owners for name in own if isinstance(own[name], CompiledList)]


def list_depth(value: object) -> int:
    """How deep the innermost list lies, counting the tuples around it; 0 if there is none."""
    inner = max(map(list_depth, value), default=0) if isinstance(value, list | tuple) else 0
    return inner + 1 if inner or isinstance(value, list) else 0


def integer(value: int) -> ir.Constant:
    low, high = t.RANGES[t.INT]
    return ir.Constant(t.INT if low <= value <= high else t.U32 if 0 <= value < 2**32 else t.LONG, value)


def real(value: float) -> ir.Constant:
    try:
        rounded = array("f", [value])[0]
    except OverflowError:
        raise Refusal("this number is too large for a 32-bit float, whose limit is 3.4e38") from None
    if (math.isinf(rounded) and not math.isinf(value)) or (value and not rounded):
        raise Refusal(f"{value:g} is outside the range of a 32-bit float; keep its size between 1.2e-38 and 3.4e38")
    return ir.Constant(t.FLOAT, float(value))


def convert(constant: ir.Expression, target: t.Type) -> ir.Expression | None:
    """The constant as another type; None if that type does not hold it."""
    if constant.type == target != t.LONG:
        return constant
    match constant, target:
        case ir.Wrap(member=member), _:
            return convert(member, target)
        case ir.Constant(t.NONE | t.Foreign()), t.Foreign():
            return ir.Constant(target)
        case _, t.Union(members):
            options = (convert(constant, member) for member in members)
            return next((ir.Wrap(target, option) for option in options if option), None)
        case ir.Constant(value=int(value)), _ if target == t.FLOAT:
            return real(value) if array("f", [real(value).value or 0])[0] == value else None
        case ir.Constant(value=int(value)), _ if target in (t.INT, t.U32, t.LONG, t.TICKS):
            low, high = t.RANGES[target]
            return ir.Constant(target, int(value)) if low <= value <= high else None
        case ((ir.Make(t.Tuple(), items) | ir.ConstantTable(t.Table(), items)), (t.Tuple() | t.Table())):
            if isinstance(target, t.List) or t.is_list(target) != t.is_list(constant.type):
                return None
            wanted = target.items if isinstance(target, t.Tuple) else (target.item,) * len(items)
            converted = tuple(filter(None, map(convert, items, wanted)))
            if len(converted) == len(items) == len(wanted):
                return (
                    ir.Make(target, converted) if isinstance(target, t.Tuple) else ir.ConstantTable(target, converted)
                )
    return None


def as_tuple(items: tuple[ir.Expression, ...], is_list: bool = False) -> ir.Make:
    return ir.Make((t.Display if is_list else t.Tuple)(tuple(item.type for item in items)), items)


def as_table(items: tuple[ir.Expression, ...], is_list: bool = False) -> ir.Expression:
    """Constants as a table, with the narrowest type that holds them all."""
    fixed, kind = as_tuple(items, is_list), t.ConstantList if is_list else t.Table
    item = t.join(item.type for item in items) if items else t.INT
    table = (item == t.LONG and convert(fixed, kind(t.U32))) or convert(fixed, kind(item))
    if not table:
        raise Refusal("this table holds an int past 32 bits; split each into two words")
    return table


class Constants:
    def __init__(self, evaluator: Evaluator, annotations: Annotations) -> None:
        self._evaluator = evaluator
        self._annotations = annotations

    def expression(self, value: object) -> ir.Expression:
        match value:
            case None:
                return ir.NOTHING
            case bool():
                return ir.Constant(t.BOOL, value)
            case int():
                return integer(value)
            case float():
                return real(value)
            case str():
                return ir.Constant(t.Static(value))
            case OfTime():
                return ir.Constant(t.Static(value.definition))
            case bytes():
                return ir.ConstantTable(t.BYTES, tuple(map(integer, value)))
            case tuple() | list() if type(value) in (tuple, list):
                items = tuple(map(self.expression, value))
                return (as_table if len(items) > _LONGEST_FIXED_TUPLE else as_tuple)(items, type(value) is list)
        if definition := self._evaluator.definition_of(value):
            return ir.Constant(t.Static(definition))
        if getattr(value, "__module__", None) in ("math", "builtins") and hasattr(value, "__name__"):
            return ir.Constant(t.Static(External(f"{value.__module__}.{value.__name__}")))
        type_ = self.type_of(value)
        if not isinstance(type_, t.Value):
            raise NotConstant(f"a {type_} can change, so it is not a constant; keep it in a field that __init__ sets")
        return ir.Make(type_, tuple(self._field(value, type_, name) for name in type_.names))

    def type_of(self, value: object) -> t.Type:
        """The type of a module-level object that tick code refers to."""
        if isinstance(value, array):
            return containers.of_typecode(value.typecode.replace("d", "f"))
        if isinstance(value, bytearray):
            return t.BYTEARRAY
        if isinstance(value, memoryview):
            return (t.BYTES if value.readonly else containers.of_typecode(value.format.replace("d", "f"))).view
        if type(value) is list:
            if not (found := containers.list_of([*map(self.type_of, value)])):
                raise Refusal("this list is empty when it is made; annotate it, as in `list[int]`")
            return found
        if type(value) is tuple:
            return t.Tuple(tuple(map(self.type_of, value)))
        if isinstance(cls := self._evaluator.definition_of(type(value)), Class):
            return self._annotations.of_class(cls)
        if value is None or isinstance(value, int | float | bytes):
            return self.expression(value).type
        raise Refusal(f"tick code cannot use a {type(value).__name__}; make it a tuple, bytes or a buffer")

    def _field(self, record: object, type_: t.Value, name: str) -> ir.Expression:
        if not hasattr(record, name):
            raise Refusal(f"{type_}.__init__ does not set the field '{name}'")
        found, wanted = self.expression(getattr(record, name)), type_.items[type_.names.index(name)]
        converted = convert(found, wanted)
        if converted is None:
            raise Refusal(f"the field '{name}' of this constant {type_} is {found.type}, but is annotated {wanted}")
        return converted
