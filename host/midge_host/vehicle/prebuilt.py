"""Writes objects that were made here as a module that restores them on a board. c/binding_prebuilt.h reads it.

Importing and constructing the flight stack would take half as much again as a Pico's heap. Its records alone fit.
"""

import struct
from array import array
from typing import Any

from midge_host.runtimes.arena import Arena
from midge_host.runtimes.linkage import Linkage
from midge_tools.compiler import types as t
from midge_tools.compiler.binding import prebuilt_handle
from midge_tools.compiler.rewrite import IMAGE_MODULE

_MAKERS = {"f": "floats", "i": "ints", "h": "shorts", "B": "bytearray"}
_BASES = 0x10000, 0x20000


class _Blocks:
    """A memory in which the address of each block is `base` plus its number."""

    def __init__(self, base: int) -> None:
        self.blocks: list[bytes] = []
        self._base = base

    def allocate(self, size: int) -> int:
        self.blocks.append(bytes(size))
        return self._base + len(self.blocks) - 1

    def read(self, address: int, size: int) -> bytes:
        return self.blocks[address - self._base][:size]

    def write(self, address: int, data: bytes) -> None:
        self.blocks[address - self._base] = data


class _Arena(Arena):
    """Leaves each buffer to be a real one, which the interpreter can use too."""

    def __init__(self, linkage: Linkage, memory: _Blocks) -> None:
        super().__init__(linkage, memory)
        self.buffers: dict[int, str] = {}  # by address: the Python that makes each

    def _owner(self, record: int) -> int:
        """Null, until the board makes an instance for it."""
        return 0

    def _buffer(self, type_: t.Buffer, value: Any) -> int:
        address, code = self._remember(self.place(b""), value), self._linkage.element_code(type_)
        data = array(code, value).tobytes()
        if isinstance(value, bytes):
            self.buffers[address] = repr(value)
        elif any(data):
            self.buffers[address] = f"bytearray({data!r})" if code == "B" else f"array({code!r}, {data!r})"
        else:
            self.buffers[address] = f"{_MAKERS[code]}({len(value)})"
        return address


def classes_in(root: object) -> dict[str, frozenset[str]]:
    """Those of all the objects that it leads to, by full name, each with the fields that all its objects have."""
    found: dict[str, frozenset[str]] = {}
    seen, pending = set(), [root]
    for item in pending:  # which grows
        if id(item) not in seen:
            seen.add(id(item))
            name, fields = _full_name(item), getattr(item, "__dict__", {})
            found[name] = found.get(name, frozenset(fields)).intersection(fields)
            pending += item if isinstance(item, tuple) else fields.values()
    return found


def restoring_source(linkage: Linkage, root: object) -> str:
    """A module whose `make()` gives a copy of `root`, and then forgets itself.

    Module-level buffers and instances are not in it: each module makes its own when it is imported.
    """
    (cls,) = (cls for cls in linkage.records if cls and cls.full_name == _full_name(root))
    (blocks, buffers), (moved, _) = (_lay_out(linkage, t.Instance(cls), root, base) for base in _BASES)
    order = [*buffers, *(number for number in reversed(range(len(blocks))) if number not in buffers)]
    places, size = {number: place for place, number in enumerate(order)}, linkage.layout.word_size
    contents, pointers = [struct.pack("<H", len(blocks) - len(buffers))], []
    for number in order[len(buffers) :]:
        block = blocks[number] or b"\0"
        contents.append(struct.pack("<H", len(block)) + block)
        for at in range(0, len(blocks[number]), size):
            if block[at : at + size] != moved[number][at : at + size]:  # only a pointer changes with the base
                target = int.from_bytes(block[at : at + size], "little") - _BASES[0]
                pointers.append(struct.pack("<3H", places[number], at, places[target]))
    arguments = f"{prebuilt_handle(linkage.code, linkage.layout, cls)}, ({', '.join(buffers.values())},)"
    return (
        f"import sys, {IMAGE_MODULE}\nfrom array import array\nfrom midge.subset import floats, ints, shorts\n"
        "def make():\n    del sys.modules[__name__]\n"
        f"    return {IMAGE_MODULE}.restore({arguments}, {b''.join(contents + pointers)!r})\n"
    )


def _full_name(item: object) -> str:
    return f"{type(item).__module__}.{type(item).__name__}"


def _lay_out(linkage: Linkage, type_: t.Type, root: object, base: int) -> tuple[list[bytes], dict[int, str]]:
    """The blocks, of which the root's is the first, and the buffers by their numbers among those."""
    memory = _Blocks(base)
    arena = _Arena(linkage, memory)
    arena.encode(type_, root, "the prebuilt object")
    arena.fill_records()
    return memory.blocks, {address - base: source for address, source in arena.buffers.items()}
