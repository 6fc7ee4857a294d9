"""Chooses a type for each unannotated field, from what the survey saw stored in it and how that was used."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.annotations import Annotations
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Diagnostic, Place, Refusal
from midge_tools.compiler.inference import kinds as k
from midge_tools.compiler.inference.survey import Field, Survey
from midge_tools.compiler.inference.uses import RESULT, Usage, Use, item_of
from midge_tools.compiler.names import Names

_DEEPEST = 4  # of containers in containers
_STORABLE = t.Scalar | t.Buffer | t.Tuple | t.Table | t.Value | t.Instance | t.Foreign | t.Union
_ANY_NUMBER = t.join([t.TICKS, t.FLOAT])
_TEXT = t.Foreign("str")
_OF_LISTS = {"append", "extend", "insert", "pop", "remove", "index", "count", "clear", "sort", "copy"}


class _Unclear(Exception):
    """What the field holds, and what to do about it."""


class FieldTypes:
    """It outlasts one lowering of the program, since what a lowering learns here calls for another."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._added: dict[Field, k.Kinds] = {}
        self.added_items: dict[t.Type, k.Kinds] = {}  # by the type that an inferred list would otherwise have
        self.written_out: dict[Field, set[t.Type]] = defaultdict(set)  # what ticks assign to a field that holds a list
        self.is_outdated = False  # a field has been widened
        # For want of evidence these hold an int or a float, or else None or any object. Narrowed, only the first.
        self.undecided: dict[Field, None] = {}
        self.narrowed: set[Field] = set()

    def start_again(self, narrowed: set[Field]) -> None:
        self._added, self.added_items, self.narrowed = {}, {}, narrowed
        self.written_out.clear()

    @cached_property
    def _survey(self) -> Survey:
        survey = Survey(self._names)
        survey.run()
        return survey

    def of(self, annotations: Annotations, cls: Class, name: str) -> t.Type:
        seen = self._survey.fields if cls.module.is_users else {}
        stored = next((seen[one, name] for one in cls.lineage if seen.get((one, name))), k.NOTHING)
        try:
            return _Choice(self, self._survey, annotations, (cls, name)).type(
                k.join(stored, self._added.get((cls, name), ()))
            )
        except _Unclear as unclear:
            raise Refusal(f"the field {cls.name}.{name} {unclear}") from None

    def suggestion(self, annotations: Annotations, function: Function, parameter: ast.arg) -> str:
        """An annotation for a tick's parameter."""
        library = (one for one in self._names.definitions() if isinstance(one, Class) and one.module.is_firmware)
        if namesake := next((one for one in library if one.name.lower() == parameter.arg), None):
            return namesake.name  # as for a driver's `readings`
        holder = function.owner or Class(function.module, ast.ClassDef("", [], [], [], []))
        choice = _Choice(FieldTypes(self._names), self._survey, annotations, (holder, parameter.arg))
        found = self._survey.arguments[parameter]
        try:
            return str(t.as_declared(choice.type(found)))
        except _Unclear:
            return choice.buffer_for([kind for kind in found if isinstance(kind, k.Given)])

    def widen(self, annotations: Annotations, field: Field, stored: ir.Expression) -> None:
        """Make room for what a tick stores. An int converts to a float, but would not then behave as Python's."""
        before = self.of(annotations, *field)
        if all(isinstance(part, _STORABLE) for part in t.parts(stored.type)):
            new = (
                kind
                for kind in _kinds_of(stored)
                if not (isinstance(kind, t.Table | t.Buffer | t.Foreign) and t.converts(kind, before))
            )
            self._added[field] = k.join(self._added.get(field, ()), new)
            self.is_outdated |= self.of(annotations, *field) != before

    def widen_items(self, type_: t.List, stored: ir.Expression) -> None:
        before = self.added_items.get(type_)
        if before is not None and t.is_number(type_.item) and (t.is_number(stored.type) or t.is_mixed(stored.type)):
            self.added_items[type_] = k.join(before, _kinds_of(stored))
            self.is_outdated |= self.added_items[type_] != before

    def misfits(self, compiled: set[Field]) -> Iterator[Diagnostic]:
        """The buffers of a wrong typecode that set-up code gives to a tick, or to a field that ticks use."""
        if any(module.is_users for module in self._names.sources.modules.values()):
            yield from (fault for fault, field in self._survey.misfits.items() if not field or field in compiled)


class _Choice:
    def __init__(self, owner: FieldTypes, survey: Survey, annotations: Annotations, field: Field) -> None:
        self._owner = owner
        self._survey = survey
        self._annotations = annotations
        self._field = field

    def type(self, kinds: k.Kinds, depth: int = 0) -> t.Type:
        if depth > _DEEPEST:
            raise _Unclear("is nested too deeply to infer; annotate it in the class body")
        givens = [kind for kind in kinds if isinstance(kind, k.Given)]
        numbers = {kind for kind in kinds if kind == t.FLOAT or k.is_integer(kind)}
        others = kinds - numbers - {*givens, t.NONE}
        found = [*self._tuples(others, givens, depth), *self._lists(others, depth)]
        found += [self._object(kind) for kind in others if not isinstance(kind, k.Items | k.Bag)]
        is_function = t.FOREIGN in found and any(map(_is_function, others))
        if is_function or (not found and Use.CALL in self._uses(givens)):
            found = [one for one in found if not isinstance(one, t.Foreign)] + self._callable(kinds, givens)
            return t.join([*found, *[self._number(numbers, [])] * bool(numbers)])
        if found:
            givens = [given for given in givens if given.is_number and numbers]
        elif givens and not numbers and (shape := self._by_use(givens, depth)):
            found, givens = [shape], []
            if shape == t.FOREIGN and t.NONE in kinds and self._is_narrowed():
                found = []
        is_waiting = t.NONE in kinds and all(given.origin is None for given in givens)
        if numbers or (givens and not is_waiting):
            found.append(self._number(numbers, givens))
        if not found and t.NONE not in kinds:
            raise _Unclear(f"has no type; annotate it in the class body, as `{self._field[1]}: float`")
        return t.join([*found, *[t.NONE] * (t.NONE in kinds)])

    def buffer_for(self, givens: list[k.Given]) -> str:
        return "Floats" if Use.WITH_FLOAT in self._uses([item_of(given) for given in givens]) else "bytearray"

    def _uses(self, givens: list[k.Given]) -> set[Usage]:
        return {use for given in givens for use in self._survey.uses.of(given)}

    def _number(self, numbers: set[k.Kind], givens: list[k.Given]) -> t.Type:
        uses = self._uses(givens)
        if numbers <= {t.BOOL} and (numbers or Use.TRUTH in uses) and not uses & {Use.INT, Use.NUMBER, Use.WITH_FLOAT}:
            return t.BOOL
        whole = _integer(numbers | {use for use in uses if use in (t.U32, t.TICKS) and isinstance(use, t.Scalar)})
        if t.FLOAT in numbers:  # a zero that floats are added to is a float; any other int is kept as Python keeps it
            return t.FLOAT if numbers <= {t.FLOAT, k.Literal(0)} else t.join([whole, t.FLOAT])
        if whole != t.INT or not any(map(self._may_be_float, givens)) or self._is_narrowed():
            return whole
        return t.join([whole, t.FLOAT])

    def _is_narrowed(self) -> bool:
        self._owner.undecided[self._field] = None
        return self._field in self._owner.narrowed

    def _callable(self, kinds: k.Kinds, givens: list[k.Given]) -> list[t.Type]:
        """What it returns is an int or a float, unless it is used as an int. Narrowed, it is never compiled."""
        targets = [kind.target for kind in kinds if isinstance(kind, t.Static)]
        likely = sorted((one for one in targets if isinstance(one, Function) and not one.owner), key=_place)
        uses = self._uses([item_of(given, RESULT) for given in givens])
        is_narrowed = self._is_narrowed()
        if is_narrowed and t.NONE in kinds and not likely and not uses:
            return [t.NONE]
        may_be_float = Use.INT not in uses and (likely or not is_narrowed)
        result = _ANY_NUMBER if may_be_float else t.TICKS if t.TICKS in uses else None
        return [t.Foreign("function", result, () if is_narrowed else tuple(likely))]

    def _may_be_float(self, given: k.Given) -> bool:
        uses = self._survey.uses.of(given)
        return given.origin is not None and Use.INT not in uses and (Use.SETTING not in uses or Use.WITH_FLOAT in uses)

    def _tuples(self, kinds: k.Kinds, givens: list[k.Given], depth: int) -> list[t.Type]:
        fixed = [kind for kind in kinds if isinstance(kind, k.Items)]
        bags = [self._survey.contents[kind.site] for kind in kinds if isinstance(kind, k.Bag) and not kind.is_list]
        if len(fixed) == 1 and fixed[0].items and all(isinstance(kind, k.Given) for kind in k.join(*bags)):
            items = (
                k.join(item, *bags, (item_of(given, at) for given in givens for at in (index, None)))
                for index, item in enumerate(fixed[0].items)
            )
            return [t.Tuple(tuple(self.type(item, depth + 1) for item in items))]
        every = k.join(*bags, *(item for kind in fixed for item in kind.items), map(item_of, givens))
        return [t.Table(self.type(every or k.one(t.INT), depth + 1))] if fixed or bags else []

    def _lists(self, kinds: k.Kinds, depth: int) -> list[t.Type]:
        bags = [self._survey.contents[kind.site] for kind in kinds if isinstance(kind, k.Bag) and kind.is_list]
        if not bags:
            return []
        items = k.join(*bags)
        while True:
            item = self.type(items or k.one(t.FOREIGN), depth + 1)
            is_literal = all(isinstance(kind, k.Literal) for kind in items if k.is_integer(kind))
            found = t.List(t.as_declared(item) if t.FLOAT in items and is_literal else item)
            if (added := self._owner.added_items.setdefault(found, k.NOTHING)) <= items:
                return [found]
            items |= added

    def _object(self, kind: k.Kind) -> t.Type:
        match kind:
            case t.Instance(cls) if cls.builtin_base and cls.refusal:
                return t.FOREIGN
            case t.Instance(cls):  # or a subclass; but a subclass that keeps its base to call on does not mean itself
                holder = self._field[0]
                family = t.members(self._annotations.held_by(holder, self._annotations.of_family(cls)))
                return t.join(one for one in family if one == kind or getattr(one, "cls", None) not in holder.family)
            case k.Unusable(reason):
                raise _Unclear(f"is {reason}")
            case t.Static(str()):
                return _TEXT
            case t.Static(External(name)) if name.rpartition(".")[2].isupper():  # such as Pin.IRQ_RISING
                return t.INT
            case t.Static() | k.Bound():
                return t.FOREIGN
        assert not isinstance(kind, k.Literal | k.Given | k.Items | k.Bag)
        return kind

    def _by_use(self, givens: list[k.Given], depth: int) -> t.Type | None:
        """None for a number."""
        givens = [given for given in givens if not given.is_number]
        uses, (holder, name) = self._uses(givens), self._field
        if declared := [use for use in uses if not isinstance(use, Use | str | int) and not t.is_number(use)]:
            return t.join(declared)
        if attributes := {use for use in uses if isinstance(use, str)} - (_OF_LISTS if Use.SEQUENCE in uses else set()):
            classes = (cls for cls in self._survey.named_classes if cls not in holder.relatives and not cls.refusal)
            fitting = [cls for cls in classes if attributes <= {*cls.methods, *cls.stored, *cls.annotations, *cls.own}]
            return t.join(map(self._annotations.of_class, fitting)) if fitting else t.FOREIGN
        if Use.TEXT in uses:
            return _TEXT
        if len(counts := [use for use in uses if isinstance(use, int)]) == 1:
            return self._tuples(k.one(k.Items((k.NOTHING,) * counts[0])), givens, depth)[0]
        if Use.SEQUENCE in uses and not uses & {Use.NUMBER, Use.WITH_FLOAT}:
            raise _Unclear(
                "is a buffer or a tuple whose type cannot be seen here; "
                f"annotate it in the class body, as `{name}: {self.buffer_for(givens)}`"
            )
        return None


def _is_function(kind: k.Kind) -> bool:
    return isinstance(kind, k.Bound) or (isinstance(kind, t.Static) and not isinstance(kind.target, str))


def _place(function: Function) -> Place:
    return function.place


def _kinds_of(value: ir.Expression) -> k.Kinds:
    if isinstance(value, ir.Constant) and type(value.value) is int:
        return k.one(k.Literal(value.value))
    if isinstance(value, ir.Make) and type(value.type) is t.Tuple:
        return k.tuple_of(map(_kinds_of, value.items))
    return k.of_type(value.type)


def _integer(numbers: set[k.Kind]) -> t.Type:
    """The narrowest that holds them all."""
    low, high = t.RANGES[t.LONG]
    is_huge = any(isinstance(kind, k.Literal) and not low <= kind.value <= high for kind in numbers)
    is_large = any(map(k.is_large, numbers))
    if t.TICKS in numbers or is_huge or (is_large and any(map(k.is_signed, numbers))):
        return t.TICKS
    return t.U32 if is_large else t.INT
