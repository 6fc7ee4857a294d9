"""Packs a build's copy of the library into a few files, which on_board/package.py imports from.

A file takes at least one 4 kB block of a board's flash and a folder two, which would more than double the library.

The main file is the bytecode of package.py, then modules, then an index. MicroPython stops reading where the bytecode
ends. The index is a hash table with linear probing, whose slots hold two 32-bit words: the CRC-32 of a name such as
`control/mixer`, and the module's offset above three flags. Plain modules lie apart, in a file for each package, which
changes only when midge or the program's imports do, and so is seldom copied again.
"""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from midge_tools.compiler.mpy_cross import compile_bytecode
from midge_tools.packaging.home import Home

FACADE = "midge/__init__.mpy"  # the one file that builds share

_ON_BOARD = Path(__file__).with_name("on_board")
_IS_PACKAGE, _IS_APART, _IS_PLAIN = 1, 2, 4
_FLAG_BITS = 3
_PADDING = b"\0"  # before the first module of a file apart, which is no module to import


@dataclass(frozen=True)
class Member:
    name: str  # within the package, such as `control.mixer`
    bytecode: bytes
    is_package: bool = False
    is_plain: bool = False  # not rewritten for the image


def library_files(home: Home, members: list[Member], native_modules: Iterable[str]) -> dict[str, bytes]:
    """`native_modules` are the user's that have ticks, so that the facade can tell when a source file hides one."""
    slots = 4 * len(members)  # names hash into the first half, so a probe always meets an empty slot before the end
    loader = _with_constants("package.py", _SLOTS=f"const({slots})", NATIVE=repr(" ".join(sorted(native_modules))))
    main = f"{home.package}.mpy"
    files: dict[str, bytes] = defaultdict(lambda: _PADDING, {main: compile_bytecode(loader, home.package)})
    index = [(0, 0)] * slots
    for member in sorted(members, key=lambda member: member.name):
        is_apart = member.is_plain and "." in member.name
        file = f"{home.package}-{member.name.partition('.')[0]}.mpy" if is_apart else main
        flags = _IS_PACKAGE * member.is_package | _IS_APART * is_apart | _IS_PLAIN * member.is_plain
        key = zlib.crc32(member.name.replace(".", "/").encode())
        assert key not in (other for other, _ in index), f"{member.name} has the hash of another module"
        slot = next(slot for slot in range(key % (slots // 2), slots) if not index[slot][1])
        index[slot] = key, len(files[file]) << _FLAG_BITS | flags
        files[file] += member.bytecode
    files[main] += b"".join(struct.pack("<2I", *slot) for slot in index)
    return {**files, FACADE: compile_bytecode(_with_constants("facade.py"), "midge")}


def _with_constants(file: str, **constants: str) -> str:
    text = (_ON_BOARD / file).read_text("utf-8").replace("from micropython import const", "")
    lines = ((line.partition(" = ")[0], line) for line in text.split("\n"))
    return "\n".join(f"{name} = {constants[name]}" if name in constants else line for name, line in lines)
