"""The C for types and constants. Each is declared when it is first needed, after those that it needs."""

import math
import re
from array import array

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.layout import Layout, has_header

_SCALARS: dict[t.Type, str] = {
    t.BOOL: "bool", t.INT: "int32_t", t.U32: "uint32_t", t.LONG: "int64_t", t.FLOAT: "mg_real",
    t.TICKS: "int64_t", t.CAUGHT: "mg_caught",
    t.WRAPPED[0]: "uint32_t", t.WRAPPED[1]: "uint64_t", t.ADDRESS: "void *",
}  # fmt: skip
_ELEMENTS = {
    "f": "mg_real", "b": "int8_t", "B": "uint8_t", "h": "int16_t", "H": "uint16_t",
    "i": "int32_t", "I": "uint32_t", "l": "intptr_t", "L": "uintptr_t",
}  # fmt: skip


def identifier(name: str) -> str:
    """The part of a user's name that C accepts. Each use adds a number, which keeps it apart from all else."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")


def string(text: str) -> str:
    """A C string literal that stays text whatever it holds."""
    data = text.encode(errors="replace")
    return (
        '"'
        + "".join(chr(byte) if re.match(rb"[\w ,.:;()|\[\]-]", bytes([byte])) else f"\\{byte:03o}" for byte in data)
        + '"'
    )


class Declarations:
    def __init__(self, program: ir.Program, layout: Layout) -> None:
        self.layout = layout
        self.records = {owner: layout.record(slots) for owner, slots in program.records.items()}
        self.lines: list[str] = []
        self._names: dict[t.Type, str] = {}
        self._record_names: dict[Class | None, str] = {}
        self._tables: dict[str, str] = {}
        for owner in self.records:
            self._define_record(owner)

    def type(self, type_: t.Type) -> str:
        if isinstance(type_, t.Buffer | t.Table):
            return "const mg_sequence *"
        if isinstance(type_, t.Cell):
            return f"{self.type(type_.item)} *"
        if isinstance(type_, t.Foreign):
            return "void *"
        if isinstance(type_, t.Instance):
            return f"{self.record(type_.cls)} *"
        if not isinstance(type_, t.Struct | t.Union):
            return _SCALARS.get(type_, "mg_nothing")
        if type_ not in self._names:
            members = self._members(type_)
            stem = identifier(type_.cls.name) if isinstance(type_, t.Value) else type(type_).__name__.lower()
            name = self._names[type_] = f"t_{stem}_{len(self._names)}"
            self.lines.append(f"typedef struct {{ {members} }} {name};")
            self.lines.append(f'_Static_assert(sizeof({name}) == {self.layout.shape(type_).size}, "layout");')
        return self._names[type_]

    def record(self, owner: Class | None) -> str:
        if owner not in self._record_names:
            stem = identifier(owner.name) if owner else "globals"
            self._record_names[owner] = f"struct r_{stem}_{len(self._record_names)}"
            self.lines.append(f"{self._record_names[owner]};")
        return self._record_names[owner]

    def element_type(self, sequence: t.Type) -> str:
        assert isinstance(sequence, t.Buffer | t.Table)
        return _ELEMENTS[sequence.code] if isinstance(sequence, t.Buffer) else self.type(sequence.item)

    def bit(self, slot: ir.Slot) -> int:
        return list(self.records[slot.owner].offsets).index(slot)

    def field(self, slot: ir.Slot) -> str:
        return f"f_{identifier(slot.name)}_{self.bit(slot)}"

    @staticmethod
    def item(struct: t.Type, index: int) -> str:
        """The member that holds one item of a struct."""
        if _is_array(struct):
            return f"item[{index}]"
        return f"f_{identifier(struct.names[index])}_{index}" if isinstance(struct, t.Value) else f"item_{index}"

    @staticmethod
    def braces(struct: t.Type, items: list[str]) -> str:
        inner = ", ".join(items) or "0"
        return f"{{{{{inner}}}}}" if _is_array(struct) else f"{{{inner}}}"

    @staticmethod
    def union_braces(union: ir.Wrap, member: str) -> str:
        tag = union.type.members.index(union.member.type)
        return f"{{{tag}, {{.member_{tag} = {member}}}}}"

    def constant(self, constant: ir.Expression) -> str:
        """A static initialiser; for a number or a table it is an expression too."""
        match constant:
            case ir.Make(struct, items):
                return self.braces(struct, [self.constant(item) for item in items])
            case ir.Wrap(member=member):
                return self.union_braces(constant, self.constant(member))
            case ir.ConstantTable():
                return f"(&{self._table(constant)})"
            case ir.Constant(type_, float(value)) if type_ == t.FLOAT:
                return self._real(value)
            case ir.Constant(t.Cell() | t.Foreign() as type_):
                return f"({self.type(type_)})0"
            case ir.Constant(type_, int(value)):
                return f"({self.type(type_)}){int(value) % 2**64:#x}ULL"
        return "0"

    def _real(self, value: float) -> str:
        if not math.isfinite(value):
            return "MG_NAN" if math.isnan(value) else "MG_INFINITY" if value > 0 else "(-MG_INFINITY)"
        if self.layout.float_size == 8:
            return f"({value.hex()})"
        return f"({array('f', [value])[0].hex()}f)"  # rounded here, so that every target gets the same bits

    def _table(self, table: ir.ConstantTable) -> str:
        element = self.element_type(table.type)
        items = ", ".join(map(self.constant, table.items))
        key = f"{element} {items}"
        if key not in self._tables:
            name = self._tables[key] = f"table_{len(self._tables)}"
            self.lines.append(f"static {element} const {name}_items[] = {{{items}}};")
            self.lines.append(f"static const mg_sequence {name} = {{0, 0, {len(table.items)}, (void *){name}_items}};")
        return self._tables[key]

    def _members(self, type_: t.Struct | t.Union) -> str:
        if isinstance(type_, t.Union):
            options = " ".join(f"{self.type(member)} member_{tag};" for tag, member in enumerate(type_.members))
            return f"uint16_t tag; union {{ {options} }};"
        if _is_array(type_):
            return f"{self.type(type_.items[0])} item[{len(type_.items)}];"
        members = [f"{self.type(item)} {self.item(type_, index)};" for index, item in enumerate(type_.items)]
        return " ".join(members) or "mg_nothing unused;"

    def _define_record(self, owner: Class | None) -> None:
        name, shape = self.record(owner), self.records[owner]
        fields = [f"    {self.type(slot.type)} {self.field(slot)};" for slot in shape.offsets]
        header = ["    MG_RECORD_HEADER"] * has_header(shape.offsets)
        self.lines += [f"{name} {{", *header, f"    uint8_t is_set[{len(fields) // 8 + 1}];", *fields, "};"]
        self.lines += [
            f'_Static_assert(__builtin_offsetof({name}, {self.field(slot)}) == {offset}, "layout");'
            for slot, offset in shape.offsets.items()
        ]


def _is_array(struct: t.Type) -> bool:
    """A tuple of one type is an array, so that its index may vary."""
    return isinstance(struct, t.Tuple) and len(set(struct.items)) == 1
