"""Lays CPython's objects out in a compiled target's memory, and reads back what a tick changed.

It refuses what c/binding_convert.h refuses, with the same exceptions.
"""

import struct
from array import array
from collections.abc import Container, Iterable
from typing import Any, Protocol

from midge_host._runtimes.job import make_record
from midge_host._runtimes.linkage import INEXACT, Linkage
from midge_host._runtimes.wire import attribute
from midge_tools._compiler import ir
from midge_tools._compiler import types as t
from midge_tools._compiler.definitions import Class
from midge_tools._compiler.layout import TAG_SIZE

_MISSING = object()
_LENGTH_WORD, _ITEMS_WORD = 2, 3  # of `mg_sequence` in c/tick.h


class Memory(Protocol):
    def allocate(self, size: int) -> int: ...

    def read(self, address: int, size: int) -> bytes: ...

    def write(self, address: int, data: bytes) -> None: ...


class Arena:
    def __init__(self, linkage: Linkage, memory: Memory) -> None:
        self._linkage = linkage
        self._memory = memory
        self._word_size = linkage.layout.word_size
        self._addresses: dict[int, int] = {}  # by the id of an instance or buffer
        self._objects: dict[int, Any] = {}  # by address
        self._used_globals: Container[ir.Slot] = ()
        self._unfilled: list[tuple[int, Class | None]] = []
        self._records: list[tuple[int, Class | None, bytes]] = []  # each with the bytes that were written
        self._buffers: list[tuple[int, t.Buffer, bytes]] = []

    def place(self, data: bytes) -> int:
        address = self._memory.allocate(len(data))
        self._memory.write(address, data)
        return address

    def place_globals(self, used: Container[ir.Slot]) -> int:
        self._used_globals = used
        return self._record(None, None) if None in self._linkage.records else 0

    def fill_records(self) -> None:
        """Write the fields of every instance that has been referred to, and of those that they refer to."""
        while self._unfilled:
            address, owner = self._unfilled.pop()
            shape = self._linkage.records[owner]
            data = bytearray(shape.size)
            for bit, (slot, offset) in enumerate(shape.offsets.items()):
                is_wanted = owner or slot in self._used_globals
                value = getattr(*self._place_of(address, slot), _MISSING) if is_wanted else _MISSING
                if value is not _MISSING:
                    encoded = self.encode(slot.type, value, slot.name)
                    data[offset : offset + len(encoded)] = encoded
                    data[shape.bits_offset + bit // 8] |= 1 << bit % 8
                elif owner and slot.is_always_set:
                    raise AttributeError(f"{owner.name}.{slot.name} is not set")
            self._memory.write(address, bytes(data))
            self._records.append((address, owner, bytes(data)))

    def copy_back(self) -> None:
        for address, owner, before in self._records:
            shape = self._linkage.records[owner]
            after = self._memory.read(address, shape.size)
            for bit, (slot, offset) in enumerate(shape.offsets.items()) if after != before else ():
                was_set, is_set = (data[shape.bits_offset + bit // 8] >> bit % 8 & 1 for data in (before, after))
                span = slice(offset, offset + self._linkage.shape(slot.type).size)
                if is_set and (not was_set or before[span] != after[span]):
                    setattr(*self._place_of(address, slot), self.decode(slot.type, after[span]))
        for address, type_, before in self._buffers:
            code = self._linkage.element_code(type_)
            after = self._memory.read(self.sequence(address)[1], len(before))
            if after != before:
                buffer = self._objects[address]
                buffer[:] = array(buffer.typecode, array(code, after)) if isinstance(buffer, array) else after

    def encode(self, type_: t.Type, value: Any, name: str) -> bytes:
        if type_ is t.FLOAT and type(value) is float:  # most of what is moved, so it skips the search
            return array(self._linkage.element_code(type_), [value]).tobytes()
        option = next((member for member in t.members(type_) if self._fits(member, value)), None)
        if option is None:
            raise TypeError(f"{name}: expected {type_}, got {type(value).__name__}")
        match type_:
            case t.Union(members):
                tag = members.index(option).to_bytes(TAG_SIZE, "little")
                return self._assemble(type_, [tag, self.encode(option, value, name)])
            case t.Tuple(items):
                return self._assemble(type_, (self.encode(*pair, name) for pair in zip(items, value, strict=True)))
            case t.Value(_, names, items):
                parts = (getattr(value, attribute(type(value), field)) for field in names)
                return self._assemble(type_, (self.encode(*pair, name) for pair in zip(items, parts, strict=True)))
            case t.Table(item):
                return self._word(self._header(len(value), b"".join(self.encode(item, one, name) for one in value)))
            case t.Instance(cls):
                return self._word(self._addresses.get(id(value)) or self._record(cls, value))
            case t.Buffer():
                return self._word(self._addresses.get(id(value)) or self._buffer(type_, value))
        if type_ == t.NONE:
            return b"\0"
        if type_ == t.FLOAT:
            converted = array(self._linkage.element_code(type_), [value])
            if isinstance(value, int) and converted[0] != value:
                raise OverflowError(f"{name}: {INEXACT}")
            return converted.tobytes()
        if not t.RANGES[type_][0] <= value <= t.RANGES[type_][1]:
            raise OverflowError(f"{name} does not fit in {'an int' if type_ == t.INT else 'a U32'}")
        return struct.pack(self._linkage.element_code(type_), value)

    def decode(self, type_: t.Type, data: bytes) -> object:
        if t.is_number(type_):
            return struct.unpack_from(self._linkage.element_code(type_), data)[0]
        offsets = self._linkage.shape(type_).offsets
        address = int.from_bytes(data[: self._word_size], "little")
        match type_:
            case t.Union(members):
                return self.decode(members[int.from_bytes(data[:TAG_SIZE], "little")], data[offsets[1] :])
            case t.Tuple(items):
                return tuple(self.decode(item, data[offset:]) for item, offset in zip(items, offsets, strict=True))
            case t.Value(cls, names, items):
                values = (self.decode(item, data[offset:]) for item, offset in zip(items, offsets, strict=True))
                kind = self._linkage.host_class(cls)
                return make_record(kind, {attribute(kind, name): one for name, one in zip(names, values, strict=True)})
            case t.Table(item):
                (length, start), size = self.sequence(address), self._linkage.shape(item).size
                return tuple(self.decode(item, self._memory.read(start + i * size, size)) for i in range(length))
            case t.Buffer() if address not in self._objects:  # a constant
                return self._memory.read(*reversed(self.sequence(address)))
            case t.Buffer() | t.Instance():
                return self._objects[address]
        return None

    def items_of(self, buffer: object) -> int:
        """Where the items of a buffer that has been placed are."""
        return self.sequence(self._addresses[id(buffer)])[1]

    def pointer(self, address: int) -> int:
        return int.from_bytes(self._memory.read(address, self._word_size), "little")

    def sequence(self, address: int) -> tuple[int, int]:
        """The length of a buffer or table, and where its items are."""
        return self.pointer(address + _LENGTH_WORD * self._word_size), self.pointer(
            address + _ITEMS_WORD * self._word_size
        )

    def _fits(self, type_: t.Type, value: object) -> bool:
        match type_:
            case t.Instance(cls):
                return self._linkage.class_of(value) is cls
            case t.Value(cls):
                return type(value) is self._linkage.host_class(cls)
            case t.Tuple(items):
                return type(value) is tuple and len(value) == len(items)
            case t.Table():
                return type(value) is tuple
            case t.Buffer(code="B"):
                return isinstance(value, bytearray) or (isinstance(value, bytes) and type_ == t.BYTES)
            case t.Buffer(code=code):
                return isinstance(value, array) and value.typecode.replace("d", "f") == code
        if type_ == t.NONE:
            return value is None
        if type_ == t.BOOL:
            return isinstance(value, int) and value in (0, 1)
        return isinstance(value, int | float if type_ == t.FLOAT else int)

    def _place_of(self, address: int, slot: ir.Slot) -> tuple[object, str]:
        if not slot.owner:
            return self._linkage.global_place(slot)
        return self._objects[address], attribute(type(self._objects[address]), slot.name)

    def _record(self, owner: Class | None, value: object) -> int:
        address = self._remember(self._memory.allocate(self._linkage.records[owner].size), value)
        self._unfilled.append((address, owner))
        return address

    def _buffer(self, type_: t.Buffer, value: Any) -> int:
        data = array(self._linkage.element_code(type_), value).tobytes()
        address = self._remember(self._header(len(value), data), value)
        self._buffers.append((address, type_, data))
        return address

    def _remember(self, address: int, value: object) -> int:
        self._addresses[id(value)] = address
        self._objects[address] = value
        return address

    def _header(self, length: int, items: bytes) -> int:
        return self.place(b"".join(map(self._word, (0, 0, length, self.place(items)))))

    def _word(self, number: int) -> bytes:
        return number.to_bytes(self._word_size, "little")

    def _assemble(self, type_: t.Type, parts: Iterable[bytes]) -> bytes:
        shape = self._linkage.shape(type_)
        data = bytearray(shape.size)
        for offset, part in zip(shape.offsets, parts, strict=True):
            data[offset : offset + len(part)] = part
        return bytes(data)
