"""Lays CPython's objects out in a compiled target's memory, and reads back what a tick changed.

It refuses what c/binding_convert.h refuses, with the same exceptions.
"""

import operator
import struct
from array import array
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from midge_host.runtimes import views
from midge_host.runtimes.handles import Handles
from midge_host.runtimes.job import make_record
from midge_host.runtimes.linkage import INEXACT, Linkage
from midge_host.runtimes.wire import attribute
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.layout import TAG_SIZE, has_header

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
        self._records: dict[int, tuple[Class | None, bytes]] = {}  # by address, each with the bytes last seen there
        self.handles = Handles(self._word_size)
        # By the id of the object that owns some items: itself, where they are, their code here, and their first bytes.
        self._storage: dict[int, tuple[Any, int, str, bytes]] = {}
        self._lists: dict[int, tuple[t.List, bytes]] = {}  # by address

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
            if has_header(shape.offsets):
                data[self._word_size : 2 * self._word_size] = self._word(self._owner(address))
            self._fill(address, owner, data, None)

    def copy_back(self) -> None:
        for address, (owner, before) in self._records.items():
            shape = self._linkage.records[owner]
            after = self._memory.read(address, shape.size)
            for bit, (slot, offset) in enumerate(shape.offsets.items()) if after != before else ():
                was_set, is_set = (data[shape.bits_offset + bit // 8] >> bit % 8 & 1 for data in (before, after))
                span = slice(offset, offset + self._linkage.shape(slot.type).size)
                if is_set and (not was_set or before[span] != after[span]):
                    setattr(*self._place_of(address, slot), self.decode(slot.type, after[span]))
            self._records[address] = owner, after
        for key, (holder, address, code, before) in self._storage.items():
            if (after := self._memory.read(address, len(before))) != before:
                with views.flat(holder) as items:
                    items[:] = array(items.format, array(code, after))
                self._storage[key] = holder, address, code, after
        for address, (type_, before) in self._lists.items():
            size = self._linkage.shape(type_.item).size
            after = self._memory.read(self.sequence(address)[1], len(before))
            for at in range(0, len(before), size) if after != before else ():
                if after[at : at + size] != before[at : at + size]:
                    self._objects[address][at // size] = self.decode(type_.item, after[at : at + size])
            self._lists[address] = type_, after

    @contextmanager
    def handed_back(self) -> Iterator[None]:
        """In the middle of a tick, let Python code see the objects as they are, and the tick see what it changes."""
        self.copy_back()
        fields = {address: self._fields(address, owner) for address, (owner, _) in self._records.items()}
        lists = {address: list(self._objects[address]) for address in self._lists}
        try:
            yield
        finally:
            for key, (holder, address, code, before) in list(self._storage.items()):
                if (data := self._items(holder, code)) != before:
                    if len(data) > len(before):
                        address = self._memory.allocate(len(data))
                    self._memory.write(address, data)
                    self._storage[key] = holder, address, code, data
                    self._follow(holder, address)
            for address, items in lists.items():
                now, (type_, _) = self._objects[address], self._lists[address]
                if len(now) != len(items) or not all(map(operator.is_, now, items)):
                    if len(now) != len(items):
                        raise RuntimeError("a list that ticks use cannot change its length during one")
                    data = b"".join(self.encode(type_.item, item, "an item") for item in now)
                    self._memory.write(self.sequence(address)[1], data)
                    self._lists[address] = type_, data
            for address, known in fields.items():
                owner, data = self._records[address]
                self._fill(address, owner, bytearray(data), known)
            self.fill_records()

    def object_at(self, address: int) -> object:
        """The instance or buffer that was placed there, or None."""
        return self._objects.get(address)

    def view_at(self, items: int, code: str, start: int, length: int) -> memoryview:
        """A slice of the buffer or constant whose items start at that address."""
        size = struct.calcsize(self._linkage.stored_code(code))
        for holder, address, _, data in self._storage.values():
            if address <= items < address + len(data):
                whole, first = views.flat(holder), (items - address) // size + start
                if views.typecode(whole) == code:
                    return whole[first : first + length]
                return whole.cast("B")[first * size : (first + length) * size].cast(code)  # type: ignore[call-overload, no-any-return]
        return memoryview(array(code, self._memory.read(items + start * size, length * size)))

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
            case t.List():
                return self._word(self._list(type_, value, name))
            case t.Table(item):
                start = self.place(b"".join(self.encode(item, one, name) for one in value))
                return self._word(self._header(len(value), start))
            case t.Instance(cls):
                return self._word(self._addresses.get(id(value)) or self._record(cls, value))
            case t.Buffer():
                return self._word(self._addresses.get(id(value)) or self._buffer(type_, value))
            case t.Foreign():
                return self._word(0 if value is None else self.handles.word(value))
        if type_ == t.NONE:
            return b"\0"
        if type_ == t.FLOAT:
            converted = array(self._linkage.element_code(type_), [value])
            if isinstance(value, int) and converted[0] != value:
                raise OverflowError(f"{name}: {INEXACT}")
            return converted.tobytes()
        if not t.RANGES[type_][0] <= value <= t.RANGES[type_][1]:
            raise OverflowError(f"{name} does not fit in {'a U32' if type_ == t.U32 else 'an int'}")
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
                found = (self.decode(item, data[offset:]) for item, offset in zip(items, offsets, strict=False))
                return list(found) if t.is_list(type_) else tuple(found)
            case t.Value(cls, names, items):
                values = (self.decode(item, data[offset:]) for item, offset in zip(items, offsets, strict=True))
                kind = self._linkage.host_class(cls)
                return make_record(kind, {attribute(kind, name): one for name, one in zip(names, values, strict=True)})
            case t.List():
                return self._objects[address]
            case t.Table(item):
                (length, start), size = self.sequence(address), self._linkage.shape(item).size
                found = (self.decode(item, self._memory.read(start + i * size, size)) for i in range(length))
                return list(found) if t.is_list(type_) else tuple(found)
            case t.Buffer() if address not in self._objects:  # a constant
                return self._memory.read(*reversed(self.sequence(address)))
            case t.Buffer() | t.Instance():
                return self._objects[address]
            case t.Foreign() if address:
                return self.handles.value(address) if address & 3 else self._objects[address]
        return None

    def items_of(self, buffer: object) -> int:
        """Where the items of a buffer that has been placed are."""
        return self.sequence(self._addresses[id(buffer)])[1]

    def pointer(self, address: int) -> int:
        return int.from_bytes(self._memory.read(address, self._word_size), "little")

    def sequence(self, address: int) -> tuple[int, int]:
        """The length of a buffer or table, and where its items are."""
        size = self._word_size
        return self.pointer(address + _LENGTH_WORD * size), self.pointer(address + _ITEMS_WORD * size)

    def _fits(self, type_: t.Type, value: object) -> bool:
        match type_:
            case t.Instance(cls):
                return self._linkage.class_of(value) is cls
            case t.Value(cls):
                return type(value) is self._linkage.host_class(cls)
            case t.Tuple(items):
                return type(value) is tuple and len(value) == len(items) and not t.is_list(type_)
            case t.Table():
                return type(value) is (list if t.is_list(type_) else tuple)
            case t.Buffer(code=code):
                is_view = isinstance(value, memoryview)
                is_read_only = isinstance(value, bytes) or getattr(value, "readonly", False)
                is_unsuited = (type_.is_view and not is_view) or (type_.is_writable and is_read_only)
                return views.typecode(value) == code and not is_unsuited
            case t.Foreign():
                return True
        if type_ == t.NONE:
            return value is None
        if type_ == t.BOOL:
            return isinstance(value, int) and value in (0, 1)
        return isinstance(value, int | float if type_ == t.FLOAT else int)

    def _fields(self, address: int, owner: Class | None) -> list[object]:
        return [
            getattr(*self._place_of(address, slot), _MISSING) if owner or slot in self._used_globals else _MISSING
            for slot in self._linkage.records[owner].offsets
        ]

    def _fill(self, address: int, owner: Class | None, data: bytearray, known: list[object] | None) -> None:
        """Write a record, but for the fields that still hold what is known to be in its data."""
        shape = self._linkage.records[owner]
        for bit, ((slot, offset), value) in enumerate(
            zip(shape.offsets.items(), self._fields(address, owner), strict=True)
        ):
            if known and value is known[bit]:
                continue
            if value is not _MISSING:
                encoded = self.encode(slot.type, value, slot.name)
                data[offset : offset + len(encoded)] = encoded
                data[shape.bits_offset + bit // 8] |= 1 << bit % 8
            elif owner and slot.is_always_set:
                raise AttributeError(f"{owner.name}.{slot.name} is not set")
        self._memory.write(address, bytes(data))
        self._records[address] = owner, bytes(data)

    def _follow(self, buffer: Any, items: int) -> None:
        """Point its header at its items. One that has a view cannot have been resized."""
        if header := self._addresses.get(id(buffer)):
            self._memory.write(header + _LENGTH_WORD * self._word_size, self._word(len(buffer)) + self._word(items))

    def _items(self, owner: Any, code: str) -> bytes:
        with views.flat(owner) as items:
            return items.tobytes() if code == items.format else array(code, items).tobytes()

    def _place_of(self, address: int, slot: ir.Slot) -> tuple[object, str]:
        if not slot.owner:
            return self._linkage.global_place(slot)
        return self._objects[address], attribute(type(self._objects[address]), slot.name)

    def _record(self, owner: Class | None, value: object) -> int:
        address = self._remember(self._memory.allocate(self._linkage.records[owner].size), value)
        self._unfilled.append((address, owner))
        return address

    def _owner(self, record: int) -> int:
        """What stands for the instance when a tick hands it to Python: here, the record itself."""
        return record

    def _buffer(self, type_: t.Buffer, value: Any) -> int:
        owner, start = views.locate(value) if isinstance(value, memoryview) else (value, 0)
        if id(owner) not in self._storage:
            with views.flat(owner) as items:
                code = self._linkage.stored_code(items.format)
            data = self._items(owner, code)
            self._storage[id(owner)] = owner, self.place(data), code, data
        start = self._storage[id(owner)][1] + start * struct.calcsize(self._linkage.element_code(type_))
        kind = ord(value.typecode) if isinstance(value, array) else 0
        return self._remember(self._header(len(value), start, kind), value)

    def _list(self, type_: t.List, value: list[Any], name: str) -> int:
        if id(value) not in self._addresses:
            data = b"".join(self.encode(type_.item, item, name) for item in value)
            self._lists[self._remember(self._header(len(value), self.place(data)), value)] = type_, data
        address = self._addresses[id(value)]
        if self._lists[address][0] != type_:
            raise TypeError(f"{name}: ticks already use this as a list of {self._lists[address][0].item}")
        return address

    def _remember(self, address: int, value: object) -> int:
        self._addresses[id(value)] = address
        self._objects[address] = value
        return address

    def _header(self, length: int, items: int, typecode: int = 0) -> int:
        """Only an array's has a type, which need only not be null. Any other is the shadow of itself."""
        address = self._memory.allocate(4 * self._word_size)
        self._memory.write(address, b"".join(map(self._word, (typecode, typecode or address, length, items))))
        return address

    def _word(self, number: int) -> bytes:
        return number.to_bytes(self._word_size, "little")

    def _assemble(self, type_: t.Type, parts: Iterable[bytes]) -> bytes:
        shape = self._linkage.shape(type_)
        data = bytearray(shape.size)
        for offset, part in zip(shape.offsets, parts, strict=True):
            data[offset : offset + len(part)] = part
        return bytes(data)
