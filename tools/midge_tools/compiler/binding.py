"""Writes the tables that tell c/binding.h how Python objects map to the program's types, classes and ticks."""

import zlib
from dataclasses import dataclass
from functools import cached_property, reduce

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.aliases import field_aliases
from midge_tools.compiler.constants import constant_lists
from midge_tools.compiler.declarations import Declarations, string
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.emit import emit_functions, entry_symbol, interpreter_lines, may_tear
from midge_tools.compiler.layout import Layout, round_up
from midge_tools.compiler.marks import FOR_ROOM
from midge_tools.compiler.outside import reach
from midge_tools.errors import MidgeError

# The names that the binding itself uses; each becomes `Q_<name>`.
_OWN_NAMES = (
    *ir.EXCEPTIONS, "MemoryError", "ImportError", "builtins", "array", "object", "int", "float", "tuple",
    "bytes", "bytearray", "function", "tick", "bind", "share", "stub", "base", "seal", "restore", "release",
    "_midge_record", "__new__", "__getattr__", "__setattr__", "__delattr__", "__repr__", "hasattr", "midge._repr",
    "describe", "midge._parts", "find", "find_method", "Record", "_midge_sealed",
)  # fmt: skip
_KINDS: dict[t.Type, str] = {t.NONE: "NONE", t.BOOL: "BOOL", t.INT: "INT", t.U32: "U32", t.FLOAT: "FLOAT"}
_FIXED_ROOTS = 27  # words; `struct roots` in c/schema.h
_SCRATCH_BYTES = 256  # of stack, for tuples of any length that a tick is given and does not keep
_NUMBER_BITS = 14  # of a handle; 16 more are its key, so that it stays a small int
_LARGEST_RECORD = 0xFFFF  # bytes, since the tables hold 16-bit offsets


@dataclass(frozen=True)
class NativeModule:
    """The C of a native MicroPython module, with what its .mpy file must hold besides the code."""

    source: str
    qstrs: list[str]
    roots_bytes: int


def classes_of(program: ir.Program) -> list[Class | None]:
    """The classes that the image must be told of, in the order of their numbers."""
    return [*program.open_records, *(value.cls for value in program.values)]


@dataclass(frozen=True)
class Handles:
    """What modules ask the image for. Each is a number and a key made from a name, so that no other image answers."""

    ticks: list[int]
    classes: list[int]
    shared: list[int]


def handles(program: ir.Program, layout: Layout) -> Handles:
    def numbered(names: list[str]) -> list[int]:
        if len(names) >> _NUMBER_BITS:
            raise MidgeError(f"a program may have at most {2**_NUMBER_BITS - 1:,} ticks, classes or shared objects")
        return [(zlib.crc32(name.encode()) % 0xFFFF + 1) << _NUMBER_BITS | index for index, name in enumerate(names)]

    sources = [entry.function.source for entry in program.entries]
    return Handles(
        numbered([f"{source.module.name}:{source.name}" for source in sources]),
        numbered([f"{cls.module.name}:{cls.name}" if cls else "" for cls in classes_of(program)]),
        numbered([slot.name for slot in layout.record(program.records.get(None, [])).offsets]),
    )


def prebuilt_handle(program: ir.Program, layout: Layout, cls: Class) -> int:
    return _layout_key(program, layout) << _NUMBER_BITS | classes_of(program).index(cls)


def _layout_key(program: ir.Program, layout: Layout) -> int:
    """It is made from every record's layout, since prebuilt objects are not checked field by field."""
    shapes = (layout.record(slots).offsets.items() for slots in program.records.values())
    described = [[(slot.name, str(slot.type), offset) for slot, offset in shape] for shape in shapes]
    return zlib.crc32(repr(described).encode()) % 0xFFFF + 1


def native_module(program: ir.Program, layout: Layout) -> NativeModule:
    declarations = Declarations(program, layout)
    functions = emit_functions(program, declarations)
    tables = _Tables(program, declarations)
    table_lines = tables.lines()
    lines = [
        *[FOR_ROOM] * program.is_prebuilt,
        *tables.widths(),
        '#include "schema.h"',
        *interpreter_lines(program),
        *declarations.lines,
        *functions,
        "",
        *table_lines,
        '#include "binding.h"',
        "",
    ]
    roots = _FIXED_ROOTS + len(classes_of(program))
    return NativeModule("\n".join(lines), [*program.texts, *tables.qstrs], roots * layout.word_size)


class _Tables:
    def __init__(self, program: ir.Program, declarations: Declarations) -> None:
        aliases = max((list(field_aliases(program, cls).values()) for cls in program.open_records), key=len, default=[])
        self.qstrs = {name: index for index, name in enumerate([*_OWN_NAMES, *aliases], len(program.texts) + 1)}
        self._program = program
        self._c = declarations
        # Whether ticks accept the library's @values from other builds too.
        self._takes_twins = not program.saves_room and any(value.cls.module.is_firmware for value in program.values)
        self._classes = classes_of(program)
        self._types: dict[t.Type, int] = {}
        self._type_rows: list[str] = []
        self._members: list[str] = []
        self._defaults: dict[tuple[str, str], int] = {}  # numbered from 1, by C type and value
        self._labels: dict[str, int] = {}  # where each starts
        self._label_bytes = 0
        self._hashes: list[str] = []

    def lines(self) -> list[str]:
        program = self._program
        classes = [self._record(owner) for owner in program.open_records]
        ticks = [self._tick(index, entry) for index, entry in enumerate(program.entries)]
        homes = [cls.module.name if cls else "" for cls in self._classes if program.is_prebuilt]
        home_rows = [str(self._qstr(name) if name else 0) for name in homes]
        frames = [entry.frame for entry in program.entries]
        fields = [slot.type for owner in program.open_records for slot in program.records[owner]]
        takes_views, has_lists = self._takes_views, any(map(t.is_list, self._types))
        has_lists |= bool(constant_lists(program))
        shadows = max((sum(isinstance(part, t.Buffer) for part in t.parts(frame)) for frame in frames), default=0)
        constants = {
            **{f"Q_{name.replace('.', '_')}": self.qstrs[name] for name in _OWN_NAMES},
            "FIRST_ALIAS": len(program.texts) + len(_OWN_NAMES) + 1,
            "NUMBER_BITS": _NUMBER_BITS,
            "RECORD_COUNT": len(classes),
            "CLASS_COUNT": len(self._classes),
            "TICK_COUNT": len(ticks),
            "GLOBALS_CLASS": self._classes.index(None) if None in self._classes else -1,
            "FRAME_BYTES": self._largest(frames),
            "FIELD_BYTES": self._largest(fields),
            "PREBUILT_KEY": _layout_key(program, self._c.layout) if program.is_prebuilt else 0,
            "PREBUILT_GLOBALS": int(any(map(program.is_restored, program.records.get(None, [])))),
            "RELEASES": int(program.is_prebuilt and not _gives_instances(program)),
            "SUBCLASSES": int(bool(classes) and not program.saves_room),
            "Q___module__": self._qstr("__module__") if self._takes_twins else 0,
            "WATCHES": int(bool(program.watched)),
            "SCRATCH_BYTES": _SCRATCH_BYTES * any(_holds_table(frame) for frame in frames)
            + takes_views * shadows * 4 * self._c.layout.word_size,
            "Q_memoryview": self._qstr("memoryview") if takes_views or program.uses_interpreter else 0,
            "TEARS": int(any(may_tear(slot) for slots in program.records.values() for slot in slots)),
            "LISTS": int(has_lists),
            "Q_append": self._qstr("append") if has_lists else 0,
            "LIST_ITEM_BYTES": self._largest([one.item for one in self._types if isinstance(one, t.List)]),
        }
        return [
            "enum {" + ", ".join(f"{name} = {number}" for name, number in constants.items()) + "};",
            *(f"static {type_} const default_{n} = {value};" for (type_, value), n in self._defaults.items()),
            _array("const void *const defaults", ["0", *(f"&default_{i + 1}" for i in range(len(self._defaults)))]),
            f"static const char labels[] = {string(chr(0).join(self._labels))};",
            _array("const struct type types", self._type_rows),
            _array("const struct member members", self._members),
            _array("const struct short_hash name_hashes", self._hashes),
            _array("const struct record_class record_classes", classes),
            _array("const struct tick ticks", ticks),
            _array("const uint16_t class_modules", home_rows or ["0"]),
            *(
                _array(f"const uint16_t {kind}_keys", [str(handle >> _NUMBER_BITS) for handle in numbers])
                for kind, numbers in vars(handles(program, self._c.layout)).items()
            ),
        ]

    def widths(self) -> list[str]:
        """Of the bit fields in c/schema.h. Call `lines` first."""
        frames = [entry.frame for entry in self._program.entries]
        sizes = [self._c.layout.shape(type_).size for type_ in [*self._types, *frames]]
        owners = self._program.open_records
        counts = [max(len(self._hashed(owner)), len(self._program.records[owner])) for owner in owners]
        largest = {
            "NAME": len(self._program.texts) + len(self.qstrs),
            "TYPE": len(self._types),
            "SIZE": max([0, *sizes, *(shape.size for shape in self._c.records.values())]),
            "DETAIL": max(ord("z"), len(self._types), len(self._classes)),
            "MEMBER": len(self._members),
            "HASH": len(self._hashes),
            "COUNT": max(counts, default=0),
            "LABEL": self._label_bytes,
            "DEFAULT": len(self._defaults),
        }
        widths = [f"#define {name}_BITS {max(number.bit_length(), 1)}" for name, number in largest.items()]
        return [*widths, f"#define MG_VIEWS {int(self._takes_views)}"]

    @cached_property
    def _takes_views(self) -> bool:
        """The flight stack passes no memoryview to its own ticks, and its image has no room to spare."""
        program = self._program
        types: list[t.Type] = [entry.frame for entry in program.entries]
        types += [slot.type for owner in program.open_records for slot in program.records[owner]]
        has_own_ticks = not all(entry.function.source.module.is_firmware for entry in program.entries)
        if program.is_flight_stack or (program.is_prebuilt and not has_own_ticks):
            return program.holds_views
        return program.holds_views or any(isinstance(part, t.Buffer) for type_ in types for part in t.parts(type_))

    def _largest(self, types: list[t.Tuple] | list[t.Type]) -> int:
        return round_up(max((self._c.layout.shape(type_).size for type_ in types), default=1), 8)

    def _record(self, owner: Class | None) -> str:
        shape = self._c.records[owner]
        if shape.size > _LARGEST_RECORD:
            raise MidgeError(f"the fields of {owner and owner.name} take over {_LARGEST_RECORD} bytes; use buffers")
        aliases = field_aliases(self._program, owner)
        fields = [
            self._member(
                aliases.get(slot.name, slot.name) if owner else "", slot.type, offset, slot.default, slot.is_always_set
            )
            for slot, offset in shape.offsets.items()
        ]
        hashed = self._hashed(owner)
        numbers = [shape.size, self._add(fields), len(fields), len(self._hashes), len(aliases), len(hashed)]
        self._hashes += [f"{{{', '.join(map(str, name_hash(name).to_bytes(4)[:3]))}}}" for name in hashed]
        return f"{{{', '.join(map(str, numbers))}}}"

    def _hashed(self, owner: Class | None) -> list[str]:
        return [*field_aliases(self._program, owner), *(self._program.sealed[owner] if owner else [])]

    def _tick(self, index: int, entry: ir.Entry) -> str:
        source, offsets = entry.function.source, self._c.layout.shape(entry.frame).offsets
        rows = [
            self._member(name, type_, offset, entry.defaults.get(name), name not in entry.rounded)
            for name, type_, offset in zip([*entry.names, ""], entry.frame.items, offsets, strict=True)
        ]
        kept = [slot.type for slot in entry.function.stores]
        kept += [part.item for part in self._all_types if isinstance(part, t.List)]  # whose items it may assign
        keeps_tables = any(map(_holds_table, kept))
        if self._takes_views and entry.may_keep_buffers:
            keeps_tables |= any(isinstance(part, t.Buffer) for type_ in kept for part in t.parts(type_))
        numbers = [
            self._qstr(source.node.name),
            self._add(rows),
            len(entry.names),
            len(source.positional),
            keeps_tables,
            self._program.uses_interpreter and bool(reach(entry) & {"objects", "classes"}),
        ]
        return f"{{{{&function_type, call_tick}}, {entry_symbol(index)}, {', '.join(str(int(n)) for n in numbers)}}}"

    @cached_property
    def _all_types(self) -> list[t.Type]:
        program = self._program
        fields = [slot.type for slots in program.records.values() for slot in slots]
        return [part for type_ in [*fields, *(entry.frame for entry in program.entries)] for part in t.parts(type_)]

    def _member(
        self, name: str, type_: t.Type, offset: int, default: ir.Expression | None = None, is_strict: bool = False
    ) -> str:
        initial = 0
        if default:
            key = self._c.type(type_), self._c.constant(default)
            initial = self._defaults.setdefault(key, len(self._defaults) + 1)
        return f"{{{self._qstr(name) if name else 0}, {self._type(type_)}, {offset}, {initial}, {int(is_strict)}}}"

    def _add(self, rows: list[str]) -> int:
        self._members += rows
        return len(self._members) - len(rows)

    def _qstr(self, name: str) -> int:
        return self.qstrs.setdefault(name, len(self._program.texts) + len(self.qstrs) + 1)

    def _type(self, type_: t.Type) -> int:
        if type_ not in self._types:
            shape = self._c.layout.shape(type_)
            kind, detail, rows = self._describe(type_, shape.offsets)
            self._types[type_] = len(self._type_rows)
            count = len(rows) or int(isinstance(type_, t.ConstantList) or getattr(type_, "is_view", False))
            numbers = [shape.size, detail, self._add(rows), count, self._label(self._spelling(type_, kind))]
            self._type_rows.append(f"{{KIND_{kind}, {', '.join(map(str, numbers))}}}")
        return self._types[type_]

    def _spelling(self, type_: t.Type, kind: str) -> str:
        """For errors. The library's classes give their own names, and a vehicle has no room for lists of them."""
        of_library = any(isinstance(part, t.Instance) and part.cls.module.is_firmware for part in t.parts(type_))
        if of_library and kind == "RECORD":
            return ""
        return "one of midge's objects" if of_library and self._program.is_prebuilt else str(type_)

    def _label(self, text: str) -> int:
        if text not in self._labels:
            self._labels[text] = self._label_bytes
            self._label_bytes += len(text.encode(errors="replace")) + 1
        return self._labels[text]

    def _describe(self, type_: t.Type, offsets: tuple[int, ...]) -> tuple[str, int, list[str]]:
        """The type's kind, its detail and its members, as `struct type` in c/schema.h has them."""
        match type_:
            case t.Instance(cls) | t.Value(cls) if self._program.hides(cls):
                return "HIDDEN", 0, []
            case t.Instance(cls):
                return "RECORD", self._classes.index(cls), []
            case t.Value(cls, names, items):
                return "VALUE", self._classes.index(cls), list(map(self._member, names, items, offsets))
            case t.Tuple(items):
                return "TUPLE", int(t.is_list(type_)), list(map(self._member, [""] * len(items), items, offsets))
            case t.Union(members):
                return "UNION", 0, [self._member("", member, offsets[1]) for member in members]
            case t.Foreign() | t.TICKS:
                return "OUTSIDE", int(type_ == t.TICKS), []
            case t.List(item):
                return "LIST", self._type(item), []
            case t.Table(item):
                return "TABLE", self._type(item), []
            case t.Buffer(code=code, is_writable=is_writable):
                return "BYTES" if not is_writable else "BYTEARRAY" if code == "B" else "ARRAY", ord(code), []
        return _KINDS[type_], 0, []


def name_hash(name: str) -> int:
    """32-bit FNV-1a, as c/binding_records.h has it."""
    return reduce(lambda hashed, byte: (hashed ^ byte) * 0x01000193 % 2**32, name.encode(), 0x811C9DC5)


def _gives_instances(program: ir.Program) -> bool:
    """Whether tick code passes one of its own objects to the interpreter."""
    values = (getattr(one, "value", None) for function in program.functions for one in ir.statements(function.body))
    return any(isinstance(value, ir.Primitive) and value.name == "owner" for value in values)


def _holds_table(type_: t.Type) -> bool:
    """One that is a copy."""
    return any(isinstance(part, t.Table) and not isinstance(part, t.List) for part in t.parts(type_))


def _array(declaration: str, rows: list[str]) -> str:
    return f"static {declaration}[] = {{\n" + "".join(f"    {row},\n" for row in rows or ["{0}"]) + "};"
