"""Makes plausible objects and arguments, of the program's real classes, by a recipe that a search can vary."""

import ast
from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter, signature
from random import Random
from typing import Any, TypeVar

from midge.subset import Enum, floats
from midge_host.bench.user_ticks.device import HARDWARE, Device
from midge_host.bench.user_ticks.guesses import LENGTH, Kind, OneOf, Span, WithMembers, kinds_of, span_of
from midge_host.bench.user_ticks.limit import Endless, line_limit
from midge_host.runtimes.job import numbers_in
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.modules import describe
from midge_host.runtimes.wire import attribute
from midge_host.vehicle.self_test.cases import constants_in
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.annotations import Annotations
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.names import Names
from midge_tools.compiler.outside import reach
from midge_tools.compiler.sources import Module

_LENGTHS = (64, 16, 256, 8, 4, 3, 9, 36, 1024)
_LONGEST, _LONGEST_OF_OBJECTS = 8192, 4
_INT_SPANS: Sequence[Span] = ((1, 8), (0, 1), (0, 255), (0, 4095), (0, 65535), (-100, 100), (0, 0), LENGTH)
_FLOAT_SPANS: Sequence[Span] = ((-1.0, 1.0), (0.1, 0.9), (1.0, 100.0), (-100.0, 100.0), (0.005, 0.015), (1e3, 1e4))
_SAMPLE_SPAN = (-1000, 1000)  # of a buffer's ints: sums of their products still fit in 32 bits
_CONSTRUCTOR_LINES = 500_000
_MOST_HANGS = 4  # of one constructor, which is then not tried again

Recipe = Mapping[str, object]  # the choices that are not the first on offer, by what each decides
Made = tuple[Any, str]  # a value, and how to tell the user of it
_Option = TypeVar("_Option")


class Unmade(Exception):
    """Says why."""


class Materials:
    """What the makers of one tick's inputs share."""

    def __init__(self, linkage: Linkage, names: Names, entry: ir.Entry) -> None:
        self.linkage = linkage
        self._annotations = Annotations(names)
        self._names = names
        self.uses_hardware = bool(reach(entry) & HARDWARE)
        self.hangs = Counter[type]()
        self._kinds: dict[ast.arg, list[Kind]] = {}
        self.classes = {(one.module.name, one.name): one for one in names.definitions() if isinstance(one, Class)}
        functions = ir.reached(entry.function)
        self.read = {node.slot for one in functions for node in ir.walk(one.body) if isinstance(node, ir.Field)}
        self.stored = entry.function.stores
        self.ints = [int(number) for number in constants_in(functions, t.INT, t.U32)]
        self.floats = [number for number in constants_in(functions, t.FLOAT) if 1e-6 < abs(number) < 1e9]

    def kinds(self, cls: Class, parameter: ast.arg, fields: dict[str, t.Type]) -> list[Kind]:
        """What a parameter of the class's constructor may be."""
        if parameter not in self._kinds:
            self._kinds[parameter] = kinds_of(cls, parameter, fields)
            with suppress(Refusal):
                if parameter.annotation:
                    self._kinds[parameter] = [
                        self.narrowed(cls.module, parameter, self._annotations.stored(cls.module, parameter.annotation))
                    ]
        return self._kinds[parameter]

    def narrowed(self, module: Module, parameter: ast.arg, type_: t.Type) -> Kind:
        """To the compiler an enumeration is an int, but only its members are plausible."""
        cls = parameter.annotation and t.is_integer(type_) and self._names.try_resolve(module, parameter.annotation)
        if isinstance(cls, Class) and issubclass(host := self.linkage.host_class(cls), Enum) and host.members():
            return OneOf(cls.name, tuple(host.members().values()))
        return type_


class Maker:
    """Each choice has a likeliest option, which is taken unless the recipe names another."""

    def __init__(self, materials: Materials, recipe: Recipe, may_skip_constructors: bool) -> None:
        self.offered: dict[str, Sequence[object]] = {}
        self.remarks: dict[str, None] = {}  # in order
        self.shortest = _LONGEST  # of the lengths that it has chosen
        self._materials = materials
        self._recipe = recipe
        self._may_skip_constructors = may_skip_constructors
        self._randoms: dict[str, Random] = {}
        self._lengths = {size + more for size in materials.ints for more in (0, 1) if 0 < size < _LONGEST}
        self._now = 0
        self._filled: dict[str, str] = {}
        self._within: list[Class] = []

    def choose(self, what: str, options: Sequence[_Option]) -> _Option:
        self.offered[what] = options
        return next((option for option in options if what in self._recipe and option == self._recipe[what]), options[0])

    def make(self, kind: Kind, path: str, is_setting: bool = False) -> Made:
        """A setting is made once, so it is told as its value, and a tick's argument as its span."""
        make = partial(self.make, is_setting=is_setting)
        match kind:
            case str():
                return kind, repr(kind)
            case OneOf(name, members):
                return self._random(path).choice(members), f"any {name}"
            case t.Foreign() if is_setting or self._materials.uses_hardware:
                return Device(), "a stand-in"
            case t.TICKS:
                self._now += self._random(path).randint(900, 1100)
                return self._now, "a rising count"
            case WithMembers(names):
                return make(self.choose(f"{path} has", self._having(names)), path)
            case t.Union(members):
                return make(self.choose(f"{path} is", [t.FLOAT] if t.is_mixed(kind) else members), path)
            case t.Tuple(items):
                parts = [make(item, f"{path}[{index}]") for index, item in enumerate(items)]
                return tuple(part for part, _ in parts), f"({', '.join(text for _, text in parts)})"
            case t.Table(item):
                length = self._length(path) if t.is_number(item) else min(self._length(path), _LONGEST_OF_OBJECTS)
                parts = [self.make(item, f"{path}[]") for _ in range(length)]
                return (list if t.is_list(kind) else tuple)(part for part, _ in parts), f"[{parts[0][1]}] * {length}"
            case t.Buffer():
                return self._buffer(kind, path, self._length(path))
            case t.Value(cls, names, items):
                return self._object(cls, dict(zip(names, items, strict=True)), path, is_setting)
            case t.Instance(cls):
                slots = self._materials.linkage.code.records.get(cls, [])
                made, text = self._object(cls, {slot.name: slot.type for slot in slots}, path, is_setting=True)
                self._lengths |= {len(one) for one in getattr(made, "__dict__", {}).values() if _is_sized(one)}
                return made, text
            case t.NONE | t.Foreign():
                return None, "None"
            case t.BOOL:
                given = self.choose(f"{path} truth", [True, False] if is_setting else [None, True, False])
                return (self._random(path).random() < 0.5, "True or False") if given is None else (given, str(given))
            case t.Scalar() if t.is_number(kind):
                span = self._span(kind, path, is_setting)
                number = self._numbers(kind, span, path, 1)[0]
                number = float(f"{number:.2g}") if is_setting and kind == t.FLOAT else number
                return number, repr(number) if is_setting else _told(span)
        raise Unmade(f"a {kind} cannot be made up")

    def fill(self, made: object, type_: t.Type, path: str, is_input: bool) -> list[str]:
        """Give values to fields that the tick reads, as the program's other code would. Says which were given.

        The readings in an object that is passed to the tick are filled unless the recipe says not.
        """
        linkage, stored = self._materials.linkage, self._materials.stored
        classes = [one.cls for one in t.members(type_) if isinstance(one, t.Instance)]
        slots = [slot for cls in classes if type(made) is linkage.host_class(cls) for slot in linkage.code.records[cls]]
        for slot in (slot for slot in slots if slot in self._materials.read):
            name, place = attribute(type(made), slot.name), f"{path}.{slot.name}"
            now = getattr(made, name, None)
            if slot in stored and now is not None:
                continue
            is_blank = not hasattr(made, name) or (is_input and name[0] != "_" and _is_reading(now))
            if not self.choose(f"{place} set", self.offered.get(f"{place} set", [is_blank, not is_blank])):
                continue
            if isinstance(slot.type, t.Buffer) and isinstance(now, array | bytearray):
                items, self._filled[place] = self._buffer(slot.type.plain, place, len(now))
                for index, item in enumerate(items):
                    now[index] = item
            else:
                value, self._filled[place] = self.make(slot.type, place)
                setattr(made, name, value)
        return [f"{place} = {text}" for place, text in self._filled.items() if place.startswith(f"{path}.")]

    def _random(self, path: str) -> Random:
        """One for each path, so that a change to one choice leaves the other values as they were."""
        if path not in self._randoms:
            self._randoms[path] = Random(path)
        return self._randoms[path]

    def _length(self, path: str | None = None) -> int:
        """Most buffers have one length, as a tick that walks several together needs."""
        options = list(dict.fromkeys([*_LENGTHS, *sorted(self._lengths - {0})]))
        length = (path and self.choose(f"{path} length", [0, *options])) or self.choose("length", options)
        self.shortest = min(self.shortest, length)
        return length

    def _span(self, type_: t.Type, path: str, is_setting: bool) -> Span:
        named = span_of(path.rpartition(".")[2])
        if type_ == t.FLOAT:
            near: list[Span] = [(sign * 0.5 * x, sign * 1.5 * x) for x in self._materials.floats for sign in (1, -1)]
            spans = [*[_FLOAT_SPANS[1]] * is_setting, *_FLOAT_SPANS, *near]
            named = None if named == LENGTH else named
        else:
            near = [(low, high) for x in self._materials.ints for low, high in ((0, 2 * abs(x)), (x, x))]
            spans = [*[(2, 8)] * is_setting, *_INT_SPANS, *near]
            named = named if named and isinstance(named[0], int) else None
        span = self.choose(f"{path}: {type_}", list(dict.fromkeys([named, *spans] if named else spans)))
        return (self._length(),) * 2 if span == LENGTH else _within(span, t.RANGES.get(type_))

    def _numbers(self, type_: t.Type, span: Span, path: str, count: int) -> Sequence[float]:
        random, (low, high) = self._random(path), span
        if type_ == t.FLOAT:
            return array("f", [random.uniform(low, high) for _ in range(count)])
        return random.choices(range(int(low), int(high) + 1), k=count)

    def _buffer(self, type_: t.Buffer, path: str, length: int) -> Made:
        spans = [_SAMPLE_SPAN, type_.bounds, (0, 3), (32, 126), (48, 57)] if type_.bounds else _FLOAT_SPANS
        constants = [x for x in self._materials.ints if type_.bounds and type_.bounds[0] <= x <= type_.bounds[1]]
        span = self.choose(
            f"{path} items", [*(_within(span, type_.bounds) for span in spans), *[None] * bool(constants)]
        )
        if span:
            items = self._numbers(type_.item, span, path, length)
        else:  # such as the bytes that a parser looks for
            items = self._random(path).choices(constants, k=length)
        makers: dict[str, Callable[[Any], Any]] = {"f": floats, "B": bytearray if type_.is_writable else bytes}
        made = makers.get(type_.code, partial(array, type_.code))(items)
        text = _told(span) if span else "the tick's own constants"
        return memoryview(made) if type_.is_view else made, f"[{text}] * {length}"

    def _having(self, names: frozenset[str]) -> list[Kind]:
        classes = [
            cls for cls in self._materials.classes.values() if cls.kind != "protocol" and cls not in self._within
        ]
        fitting = [cls for cls in classes if names <= {*cls.methods, *cls.stored, *cls.annotations, *cls.assignments}]
        return [*map(t.Instance, fitting), t.FOREIGN]

    def _object(self, cls: Class, fields: dict[str, t.Type], path: str, is_setting: bool) -> Made:
        if self._within.count(cls) > 1:
            raise Unmade(f"a {cls.name} needs another {cls.name}")
        host = self._materials.linkage.host_class(cls)
        self._within.append(cls)
        try:
            return self._constructed(host, fields, path, is_setting)
        except Unmade as reason:
            if not self._may_skip_constructors:
                raise
            self.remarks[f"The fields of a {cls.name} were made up, since {reason}."] = None
            made: object = object.__new__(host)
            for name, type_ in fields.items():
                object.__setattr__(made, attribute(host, name), self.make(type_, f"{path}.{name}", is_setting)[0])
            return made, f"{cls.name}(...)"
        finally:
            self._within.pop()

    def _constructed(self, host: type, fields: dict[str, t.Type], path: str, is_setting: bool) -> Made:
        """Parameters that have a default keep it."""
        owner = next(base for base in host.__mro__ if "__init__" in vars(base))
        cls = self._materials.classes.get((owner.__module__, owner.__name__))
        constructor = cls and cls.methods.get("__init__")
        given: dict[str, Made] = {}
        if cls and constructor:
            for parameter in constructor.parameters[1:]:
                if parameter.arg in constructor.defaults:
                    continue
                kinds = self._materials.kinds(cls, parameter, fields)
                place = f"{path}.{parameter.arg}"
                given[parameter.arg] = self.make(self.choose(f"{place} kind", kinds), place, is_setting)
        elif hasattr(vars(owner)["__init__"], "__code__"):  # one that was generated from the fields
            wanted = [one for one in signature(host).parameters.values() if one.default is Parameter.empty]
            given = {
                one.name: self.make(fields.get(one.name, t.INT), f"{path}.{one.name}", is_setting) for one in wanted
            }
        text = f"{host.__name__}({', '.join(f'{name}={text}' for name, (_, text) in given.items())})"
        values = {name: value for name, (value, _) in given.items()}
        unnamed = constructor.node.args.posonlyargs if constructor else []
        by_place = [values.pop(one.arg) for one in unnamed if one.arg in values]
        if self._materials.hangs[host] >= _MOST_HANGS:
            raise Unmade(f"the constructor of {host.__name__} did not return")
        try:
            with line_limit(self._materials.linkage.modules.sources, _CONSTRUCTOR_LINES):
                return host(*by_place, **values), text
        except Endless:
            self._materials.hangs[host] += 1
            raise Unmade(f"{text} did not return") from None
        except Exception as error:
            raise Unmade(f"{text} raised {describe(error)}") from None


def _within(span: Span, bounds: tuple[int, int] | None) -> Span:
    low, high = sorted(span)
    return (min(max(low, bounds[0]), bounds[1]), max(min(high, bounds[1]), bounds[0])) if bounds else (low, high)


def _told(span: Span) -> str:
    return " to ".join(f"{end:.6g}" if isinstance(end, float) else str(end) for end in dict.fromkeys(span))


def _is_sized(item: object) -> bool:
    return isinstance(item, array | bytearray | memoryview | list) and len(item) <= _LONGEST


def _is_reading(item: object) -> bool:
    """An int that a constructor has set is more likely a size, or a pin."""
    with suppress(TypeError, RecursionError):
        return all(isinstance(number, float) or not number for number in numbers_in(item))
    return False
