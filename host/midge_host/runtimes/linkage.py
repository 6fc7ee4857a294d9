"""Matches CPython's classes, functions and paths to those of the compiled program."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from midge_host.runtimes.job import RESULT, Job, Rows, numbers_in
from midge_host.runtimes.modules import HostModules
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.layout import Layout
from midge_tools.errors import MidgeError
from midge_tools.packaging.program import CheckedProgram

HOST_LAYOUT = Layout(struct.calcsize("P"))  # of a library inside this Python
INEXACT = "a float would round this int; write float(x)"  # as in c/tick.h
_CODES: dict[t.Type, str] = {t.BOOL: "?", t.INT: "i", t.U32: "I", t.TICKS: "q", t.FLOAT: "f"}


@dataclass(frozen=True)
class Column:
    """One number of an input or output."""

    code: str  # as `struct` and NumPy write it
    offset: int  # bytes, in the compiled layout
    access: str  # the Python that reaches it from the whole, such as `.x` or `[2]`
    # Of a union, whose tag this is: a column for each member, or None for one that is no number.
    options: tuple["Column | None", ...] = ()

    @property
    def parts(self) -> list["Column"]:
        return [self, *filter(None, self.options)]

    def tag_of(self, is_float: bool) -> int:
        """Of the member that takes such a number; failing that, of the first that is a number."""
        tags = [(tag, (option.code in "fd") == is_float) for tag, option in enumerate(self.options) if option]
        return next((tag for tag, is_alike in tags if is_alike), tags[0][0])


@dataclass(frozen=True)
class Port:
    """An input or output that the compiled code has."""

    path: str
    item: int  # in the tick's frame
    slots: tuple[ir.Slot, ...]  # the fields that lead on from there
    type: t.Type
    columns: tuple[Column, ...]
    size: int  # bytes, in the compiled layout
    may_round: bool = False  # an int that is given for a float

    @property
    def parts(self) -> list[Column]:
        """What crosses for each row: a union takes its tag and each of its members."""
        return [part for column in self.columns for part in column.parts]

    def encode(self, rows: Rows) -> list[Rows]:
        """Each of its parts. The members that a union does not hold are zero."""
        parts = []
        for given, column in zip(rows.T, self.columns, strict=True):
            if not column.options:
                parts.append(self._converted(given, column))
                continue
            tags = np.array([column.tag_of(isinstance(number, float)) for number in given.tolist()], column.code)
            options = ((tag, option) for tag, option in enumerate(column.options) if option)
            parts += [tags, *(self._converted(np.where(tags == tag, given, 0), option) for tag, option in options)]
        return parts

    def decode(self, parts: list[Rows], count: int) -> Rows:
        columns, remaining = [], iter(parts)
        for column in self.columns:
            columns.append(self._chosen(column, remaining) if column.options else next(remaining))
        kinds = {column.dtype.kind for column in columns}
        is_truth = {column.code for column in self.columns} == {"?"}
        kind = np.float64 if "f" in kinds else np.bool_ if is_truth else np.int64
        return np.array(columns, kind).reshape(len(columns), count).T

    def _converted(self, given: Rows, column: Column) -> Rows:
        """As its compiled type, refusing what that would change, but for a float's rounding."""
        values = given.astype(float) if given.dtype == object else given
        with np.errstate(all="ignore"):
            converted = values.astype(column.code)
        if column.code not in "fd" and not np.array_equal(converted, values):
            raise ValueError(f"the input {self.path} has a number that does not fit {self.type}")
        if given.dtype.kind in "iuO" and not self.may_round:
            pairs = zip(given.tolist(), converted.tolist(), strict=True)
            if any(isinstance(number, int) and number != result for number, result in pairs):
                raise OverflowError(f"the input {self.path}: {INEXACT}")
        return converted

    def _chosen(self, column: Column, parts: Iterator[Rows]) -> Rows:
        tags = next(parts).tolist()
        members = [next(parts).tolist() if option else None for option in column.options]
        numbers = [member[row] for row, tag in enumerate(tags) if (member := members[tag])]
        if len(numbers) < len(tags):
            raise TypeError(f"the output {self.path} must be a number, not None")
        return np.array(numbers)


_record = lru_cache(2048)(Layout.record)  # a campaign links one program for each flight


class Linkage:
    def __init__(
        self, program: CheckedProgram, modules: HostModules, layout: Layout, code: ir.Program | None = None
    ) -> None:
        """code: the program's outline, where that is enough."""
        self.code = code or program.code
        self.program = program
        self.layout = layout
        self.modules = modules
        self.records = {owner: _record(layout, tuple(slots)) for owner, slots in self.code.records.items()}
        self.shape = cache(layout.shape)
        self._namesakes: dict[str, list[Class]] = defaultdict(list)
        for cls in filter(None, self.code.records):
            self._namesakes[cls.name].append(cls)
        self._shared: dict[ir.Entry, set[ir.Slot]] = {}
        self._entries = {
            (entry.function.source.module.file, entry.function.source.name, entry.function.source.first_line): i
            for i, entry in enumerate(self.code.entries)
        }

    def host_class(self, cls: Class) -> type:
        found: type = getattr(self.modules.get(cls.module.name), cls.name)
        return found

    def class_of(self, item: object) -> Class | None:
        """The object's compiled class, or the nearest that it inherits from. A namesake's module may not load here."""
        for base in type(item).__mro__:
            is_elsewhere = base.__module__ not in self.modules.sources.modules  # it was imported under another name
            for cls in self._namesakes.get(base.__name__, ()):
                if (is_elsewhere or cls.module.name == base.__module__) and self.host_class(cls) is base:
                    return cls
        return None

    def global_place(self, slot: ir.Slot) -> tuple[object, str]:
        """The module or the class that holds a shared object, and its name there."""
        module, path = slot.name.split(":")
        if slot.holds_module:
            return SimpleNamespace(module=self.modules.get(module)), "module"
        cls, _, name = path.rpartition(".")
        return getattr(self.modules.get(module), cls) if cls else self.modules.get(module), name

    def shared_by(self, entry: ir.Entry) -> set[ir.Slot]:
        """The module-level objects that it uses. The modules of the others may not even load here."""
        if entry not in self._shared:
            self._shared[entry] = set(shared_fields(self.code, entry))
        return self._shared[entry]

    def entry(self, job: Job) -> ir.Entry:
        return self.code.entries[self.entry_index(job)]

    def entry_index(self, job: Job) -> int:
        code = getattr(job.function, "__code__", None)
        key = code and (Path(code.co_filename).resolve(), code.co_qualname, code.co_firstlineno)
        if key not in self._entries:
            name = getattr(job.function, "__qualname__", repr(job.function))
            raise MidgeError(f"{name} is not a @tick of this runtime's files; mark it, or give the runtime its file")
        return self._entries[key]

    def ports(self, job: Job, entry: ir.Entry) -> tuple[list[Port], list[Port]]:
        """The job's inputs and outputs, less the fields that no tick uses, which were not compiled."""
        inputs, outputs = (
            [port for path in paths if (port := self._port(job, entry, path))] for paths in (job.inputs, job.outputs)
        )
        return inputs, outputs

    def _port(self, job: Job, entry: ir.Entry, path: str) -> Port | None:
        parameter, *fields = path.split(".")
        if parameter not in [*entry.names, RESULT]:
            raise ValueError(f"the path {path!r} must start with one of: {', '.join(entry.names)}")
        item = [*entry.names, RESULT].index(parameter)
        type_, slots = entry.frame.items[item], []
        for depth, name in enumerate(fields, 1):
            if isinstance(type_, t.Union) and parameter != RESULT:
                type_ = self._member_for(type_, job.at(".".join([parameter, *fields[: depth - 1]])))
            if not isinstance(type_, t.Instance):
                raise TypeError(f"the path {path!r} must lead through instances, not through {type_}")
            if name in type_.cls.methods:
                raise TypeError(f"the path {path!r} must name a field, not a method or a property")
            slot = next((slot for slot in self.code.records[type_.cls] if slot.name == name), None)
            if slot is None:  # but ticks may reach the same object by another way
                held = None if parameter == RESULT else job.at(".".join([parameter, *fields[:depth]]))
                other = self._compiled_paths(job, entry).get(id(held))
                port = self._port(job, entry, ".".join([other, *fields[depth:]])) if other else None
                return port and replace(port, path=path)
            type_ = slot.type
            slots.append(slot)
        if not is_filled_in_place(type_) or path == RESULT:
            columns = tuple(self._columns(type_, 0, ""))
            return Port(path, item, tuple(slots), type_, columns, self.shape(type_).size, path in entry.rounded)
        code = self.element_code(type_.item if isinstance(type_, t.List) else type_)
        size, length = np.dtype(code).itemsize, len(numbers_in(job.at(path)))
        columns = tuple(Column(code, index * size, f"[{index}]") for index in range(length))
        return Port(path, item, tuple(slots), type_, columns, size * length)

    def _member_for(self, type_: t.Type, held: object) -> t.Type:
        cls = self.class_of(held)
        return t.Instance(cls) if cls and t.Instance(cls) in t.members(type_) else type_

    def _compiled_paths(self, job: Job, entry: ir.Entry) -> dict[int, str]:
        """A path through compiled fields to each instance and buffer, by its id."""
        found: dict[int, str] = {}
        waiting = [
            (name, type_, job.arguments[name]) for name, type_ in zip(entry.names, entry.frame.items, strict=False)
        ]
        for path, type_, held in waiting:
            type_ = self._member_for(type_, held)
            if isinstance(type_, t.Instance | t.Buffer | t.List) and held is not None and id(held) not in found:
                found[id(held)] = path
                for slot in self.code.records[type_.cls] if isinstance(type_, t.Instance) else ():
                    waiting.append((f"{path}.{slot.name}", slot.type, getattr(held, slot.name, None)))
        return found

    def element_code(self, type_: t.Type) -> str:
        """Of a number, or of a buffer's elements."""
        return self.stored_code(type_.code if isinstance(type_, t.Buffer) else _CODES[type_])

    def stored_code(self, typecode: str) -> str:
        """What holds the items of a buffer that has that typecode on CPython."""
        if typecode in ("f", "d"):
            return "f" if self.layout.float_size == 4 else "d"
        return ({"l": "i", "L": "I"} if self.layout.word_size == 4 else {"l": "q", "L": "Q"}).get(typecode, typecode)

    def _columns(self, type_: t.Type, offset: int, access: str) -> Iterator[Column]:
        if t.is_number(type_):
            yield Column(self.element_code(type_), offset, access)
        elif isinstance(type_, t.Union) and all(t.is_number(one) or one == t.NONE for one in type_.members):
            start = offset + self.shape(type_).offsets[1]
            options = (None if one == t.NONE else next(self._columns(one, start, access)) for one in type_.members)
            yield Column("H", offset, access, tuple(options))
        elif isinstance(type_, t.Tuple | t.Value):
            for index, (item, start) in enumerate(zip(type_.items, self.shape(type_).offsets, strict=False)):
                step = f".{type_.names[index]}" if isinstance(type_, t.Value) else f"[{index}]"
                yield from self._columns(item, offset + start, access + step)
        else:
            raise TypeError(f"an input or output is a number, a buffer, or a tuple or @value of numbers; not {type_}")


def shared_fields(code: ir.Program, entry: ir.Entry) -> dict[ir.Slot, ir.Field]:
    """A use of each module-level object that the tick reaches."""
    functions = ir.reached(entry.function) if None in code.records else []
    fields = (node for function in functions for node in ir.walk(function.body) if isinstance(node, ir.Field))
    return {field.slot: field for field in fields if not field.slot.owner}


def is_filled_in_place(type_: t.Type) -> bool:
    """Whether, as an input or output, it is its items, as many as it has."""
    return t.is_number(type_.item) if isinstance(type_, t.List) else isinstance(type_, t.Buffer) and type_.is_writable


def with_uncompiled(job: Job, outputs: dict[str, Rows]) -> dict[str, Rows]:
    """Add the outputs that no tick touches, and so never change."""

    def unchanging(path: str) -> Any:
        if path not in job.inputs:
            return np.tile(numbers_in(job.at(path)), (job.count, 1))
        return job.inputs[path].astype(float) if job.inputs[path].dtype == object else job.inputs[path]

    return {path: outputs[path] if path in outputs else unchanging(path) for path in job.outputs}
