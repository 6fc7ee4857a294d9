"""Runs the user's modules on kinds until nothing new is stored, and keeps what was stored and how it was used."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property

from midge_tools.compiler import types as t
from midge_tools.compiler.annotations import Annotations
from midge_tools.compiler.definitions import Assigned, Class, Definition, Function
from midge_tools.compiler.diagnostics import Diagnostic, Place, Refusal
from midge_tools.compiler.inference import statements
from midge_tools.compiler.inference.frame import Frame
from midge_tools.compiler.inference.kinds import NOTHING, PENDING, Given, Items, Kinds, Literal, join, of_type, one
from midge_tools.compiler.inference.uses import Use, Uses
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

Field = tuple[Class, str]

_MOST_CALLS = 40  # of one function in one round, each with other kinds
_DEEPEST_CALL = 24
_MOST_STEPS = 300_000  # expressions in all, which takes a few seconds


class _Exhausted(Exception):
    pass


class _Stage(Enum):
    CONSTRUCTORS_AND_TICKS = auto()
    OTHER_FUNCTIONS = auto()
    SETTINGS = auto()


class Survey:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.fields: dict[Field, Kinds] = defaultdict(frozenset)
        self.contents: dict[ast.AST, Kinds] = defaultdict(frozenset)  # of each Bag
        self.arguments: dict[ast.arg, Kinds] = defaultdict(frozenset)  # of unannotated parameters
        self.uses = Uses()
        self.misfits: dict[Diagnostic, Field | None] = {}  # buffers given to a field, or to a tick
        self.modules = [one for one in names.sources.modules.values() if one.is_users]
        definitions = [one for one in names.definitions() if one.module.is_users]
        self.classes = [one for one in definitions if isinstance(one, Class) and one.kind != "protocol"]
        self._functions: list[tuple[Function, Class | None]] = [
            *((one, None) for one in definitions if isinstance(one, Function)),
            *((one, cls) for cls in self.classes for one in [*cls.methods.values(), *cls.setters.values()]),
        ]
        self._annotations = Annotations(names)
        self._declared: dict[ast.expr, t.Type | None] = {}
        self._results: dict[Hashable, Kinds] = {}  # in this round
        self._calls: dict[Function, int] = defaultdict(int)
        self._in_ticks: set[Function | Field] = set()
        self._depth = 0
        self._steps = 0

    @cached_property
    def named_classes(self) -> list[Class]:
        """The user's classes, and those of the library that the user's modules name."""
        named = (
            self.names.try_resolve(module, ast.Name(one.asname or one.name))
            for module in self.modules
            for one in module.nodes
            if isinstance(one, ast.alias)
        )
        imported = [cls for cls in named if isinstance(cls, Class) and cls.kind != "protocol"]
        return list(dict.fromkeys([*self.classes, *imported]))

    def run(self) -> None:
        """On a program that is too large, it stops with what it has found."""
        with suppress(_Exhausted, RecursionError):
            self._run()

    def spend(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _Exhausted

    def _run(self) -> None:
        roots: list[tuple[Function, Class | None]] = []
        for stage in _Stage:
            if stage is _Stage.SETTINGS:
                self._open_settings()
            else:
                roots += [root for root in self._functions if root not in roots and self._is_root(root[0], stage)]
            before = None
            while before != (before := (dict(self.fields), dict(self.contents))):
                self._round(roots)

    def declared(self, module: Module, annotation: ast.expr | None) -> t.Type | None:
        """None where it leaves the type open."""
        if annotation and annotation not in self._declared:
            self._declared[annotation] = None
            with suppress(Refusal):
                if not t.is_open(found := self._annotations.resolve(module, annotation)) or is_protocol(found):
                    self._declared[annotation] = self._annotations.stored(module, annotation)
        return self._declared[annotation] if annotation else None

    def declared_field(self, cls: Class, name: str) -> t.Type | None:
        if self._annotations.is_inferred(cls, name):
            return None
        return self.declared(cls.annotator(name).module, cls.annotations[name])

    def read(self, cls: Class, name: str) -> Kinds:
        if declared := self.declared_field(cls, name):
            return of_type(declared)
        if name in cls.assignments:
            self.fields[cls, name] = join(self.fields[cls, name], self.class_level(cls, name))
        return self.fields[cls, name]

    def store(self, frame: Frame, node: ast.AST, field: Field, value: Kinds) -> None:
        if declared := self.declared_field(*field):
            self._give(frame, node, value, declared, f"the field {field[0].name}.{field[1]}", field)
        self.fields[field] = join(self.fields[field], value)
        if frame.is_in_tick:
            self._in_ticks.add(field)

    def fill(self, site: ast.AST, items: Kinds) -> None:
        self.contents[site] = join(self.contents[site], items)

    def of_definition(self, definition: Definition) -> Kinds:
        if not isinstance(definition, Assigned):
            return one(t.Static(definition))
        return self._assigned(Frame(self, definition.module), definition.statement, definition.name)

    def class_level(self, cls: Class, name: str) -> Kinds:
        home = cls.definer(name)
        return self._assigned(Frame(self, home.module, in_body_of=home), home.assignments[name], name)

    def call(
        self, frame: Frame, node: ast.AST, function: Function, given: Sequence[Kinds], keywords: Mapping[str, Kinds]
    ) -> Kinds:
        bound = {**dict(zip((one.arg for one in function.positional), given, strict=False)), **keywords}
        for parameter in function.parameters:
            if declared := self.declared(function.module, parameter.annotation):
                what = f"the argument '{parameter.arg}' of {function.name}" if function.is_tick else None
                self._give(frame, node, bound.get(parameter.arg, NOTHING), declared, what, None)
        return self._enter(function, bound, frame.is_in_tick)

    def _round(self, roots: list[tuple[Function, Class | None]]) -> None:
        self._results.clear()
        self._calls.clear()
        self.misfits.clear()
        for module in self.modules:
            statements.run(Frame(self, module), module.tree.body)
        for function, cls in roots:
            bound = {one.arg: join(self._default(function, one), [Given(one)]) for one in function.parameters}
            if cls and function.has_receiver and function.positional:
                receiver = t.Static(cls) if function.kind == "classmethod" else t.Instance(cls)
                bound[function.positional[0].arg] = one(receiver)
            self._calls[function] = 0
            self._enter(function, bound, is_in_tick=False)
        for cls in self.classes:
            for name in filter(cls.is_field, cls.assignments):
                self.read(cls, name)

    def _is_root(self, function: Function, stage: _Stage) -> bool:
        """Whether to suppose that code outside the program calls it."""
        name = function.node.name
        if stage is _Stage.CONSTRUCTORS_AND_TICKS:
            return function.is_tick or name == "__init__"
        is_private = name.startswith("_") and not name.endswith("__")
        is_mentioned = any(use.node.attr == name for use in self.names.attribute_uses) or function in self._calls
        return not (function in self._in_ticks or (is_private and is_mentioned))

    def _open_settings(self) -> None:
        """A public field that only gets None or a literal, as in `self.offset = 0`, is for its user to set."""

        def opened(kinds: Kinds, origin: Field) -> Iterator[Given | Items]:
            if kinds == {t.NONE} or all(isinstance(kind, Literal) for kind in kinds):
                yield Given(origin, is_number=t.NONE not in kinds)
            for kind in kinds:
                if isinstance(kind, Items):
                    yield Items(tuple(join(item, opened(item, origin)) for item in kind.items))

        for field, kinds in list(self.fields.items()):
            if kinds and not field[1].startswith("_") and field not in self._in_ticks:
                self.fields[field] = join(kinds, opened(kinds, field))
                self.uses.note([Given(field)] if t.NONE not in kinds else [], Use.SETTING)

    def _enter(self, function: Function, bound: dict[str, Kinds], is_in_tick: bool) -> Kinds:
        declared = self.declared(function.module, function.node.returns)
        receivers = bound.get(function.positional[0].arg, ()) if function.has_receiver and function.positional else ()
        if not (function.module.is_users or any(getattr(kind, "cls", None) in self.classes for kind in receivers)):
            return of_type(declared) if declared else one(PENDING if is_in_tick else Given(function.node))
        frame = Frame(self, function.module, function, is_in_tick=is_in_tick or function.is_tick)
        for parameter in function.parameters:
            value = bound[parameter.arg] if parameter.arg in bound else self._default(function, parameter)
            annotated = self.declared(function.module, parameter.annotation)
            frame.locals[parameter.arg] = of_type(annotated) if annotated else value
            self.arguments[parameter] = join(self.arguments[parameter], value)
        if frame.is_in_tick:
            self._in_ticks.add(function)
        key = function, frame.is_in_tick, *frame.locals.values()
        if key not in self._results:
            if self._calls[function] >= _MOST_CALLS or self._depth >= _DEEPEST_CALL:
                return one(PENDING)
            self._calls[function] += 1
            self._results[key] = NOTHING  # for a recursive call
            self._depth += 1
            self._results[key] = statements.run_function(frame)
            self._depth -= 1
        if declared:
            self.uses.note_type(self._results[key], declared)
        return of_type(declared) if declared else self._results[key]

    def _default(self, function: Function, parameter: ast.arg) -> Kinds:
        node = function.defaults.get(parameter.arg)
        return Frame(self, function.module, in_body_of=function.owner).evaluate(node) if node else NOTHING

    def _assigned(self, frame: Frame, statement: ast.Assign | ast.AnnAssign, name: str) -> Kinds:
        if (statement, name) not in self._results:
            self._results[statement, name] = NOTHING
            statements.run(frame, [statement])
            self._results[statement, name] = frame.locals.get(name, NOTHING)
        return self._results[statement, name]

    def _give(
        self, frame: Frame, node: ast.AST, value: Kinds, declared: t.Type, what: str | None, field: Field | None
    ) -> None:
        self.uses.note_type(value, declared)
        buffers = [kind for kind in value if isinstance(kind, t.Buffer)]
        is_certain = buffers and len(buffers) == len(value) and not (frame.is_in_tick or frame.may_catch)
        if what and is_certain and not any(t.converts(buffer.view, declared) for buffer in buffers):
            self.misfits[_misfit(frame.module.place(node), what, declared, min(buffers, key=str))] = field


def is_protocol(type_: t.Type) -> bool:
    return all(part.protocol for part in t.parts(type_) if isinstance(part, t.Open))


def _misfit(place: Place, what: str, declared: t.Type, found: t.Buffer) -> Diagnostic:
    codes = " or ".join(repr(member.code) for member in t.members(declared) if isinstance(member, t.Buffer))
    advice = f"; make it with typecode {codes}, or annotate it {found.plain}" if codes and found.is_writable else ""
    return Diagnostic(place, f"{what} must be {declared}, not {found}{advice}")
