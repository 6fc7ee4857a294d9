"""Links Xtensa object files, which lld cannot."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from midge_tools.errors import MidgeError
from midge_tools.targets.back_ends.common import ENTRY
from midge_tools.targets.call_graph import is_named, read_symbols
from midge_tools.targets.chips import Chip
from midge_tools.targets.chips.esp32 import R_XTENSA_32, R_XTENSA_SLOT0_OP
from midge_tools.targets.image import Linked

LITERAL_SECTION = ".literal."

_JUMP, _JUMP_MASK = 0x06, 0x3F  # `j`, in an instruction's first byte
_LOAD, _LOAD_MASK = 0x01, 0x0F  # `l32r`, which reaches only backward
_JUMP_REACH, _LOAD_REACH = 1 << 17, 1 << 18  # bytes


@dataclass(eq=False)
class _Section:
    name: str
    content: bytes
    alignment: int
    is_code: bool
    relocations: list["_Relocation"] = field(default_factory=list)


@dataclass(frozen=True)
class _Place:
    section: _Section
    offset: int


@dataclass(frozen=True)
class _Relocation:
    kind: int
    offset: int
    target: _Place | str  # a name, if another file defines it
    addend: int


def link(chip: Chip, objects: Sequence[Path], code_address: int, data_address: int, scratch: Path) -> Linked:
    named: dict[str, _Place] = {}
    exported: dict[str, _Place] = {}
    for path in objects:
        for name, place, is_exported in _read(path):
            named.setdefault(name, place)
            if is_exported:
                exported.setdefault(name, place)

    def resolve(target: _Place | str) -> _Place:
        if isinstance(target, str) and target not in exported:
            raise MidgeError(f"cannot link the image: undefined symbol: {target}")
        return exported[target] if isinstance(target, str) else target

    pending = [resolve(name).section for name in ("mg_start", ENTRY, "mg_chip_init")]
    reached: dict[_Section, None] = {}
    for section in pending:
        if section not in reached:
            reached[section] = None
            pending += [resolve(relocation.target).section for relocation in section.relocations]
    first, *others = reached
    code, data = bytearray(), bytearray()
    starts: dict[_Section, int] = {}
    for section in [first, *sorted(others, key=lambda other: not other.name.startswith(LITERAL_SECTION))]:
        output = code if section.is_code else data
        output += bytes(-len(output) % section.alignment)
        starts[section] = len(output)
        output += section.content

    def address(place: _Place) -> int:
        return (code_address if place.section.is_code else data_address) + starts[place.section] + place.offset

    for section, start in starts.items():
        for relocation in section.relocations:
            here, target = address(_Place(section, relocation.offset)), address(resolve(relocation.target))
            output = code if section.is_code else data
            _relocate(relocation.kind, output, start + relocation.offset, here, target + relocation.addend)
    symbols = {name: address(place) for name, place in named.items() if place.section in starts}
    return Linked(bytes(code) + bytes(-len(code) % 8), bytes(data) + bytes(-len(data) % 8), symbols)


def _relocate(kind: int, output: bytearray, offset: int, here: int, target: int) -> None:
    if kind == R_XTENSA_32:
        word = int.from_bytes(output[offset : offset + 4], "little") + target
        output[offset : offset + 4] = (word % 2**32).to_bytes(4, "little")
        return
    if kind == R_XTENSA_SLOT0_OP and output[offset] & _LOAD_MASK == _LOAD:
        distance = target - (here + 3 & ~3)
        is_in_reach, instruction = -_LOAD_REACH <= distance < 0, distance // 4 << 8 | output[offset]
    elif kind == R_XTENSA_SLOT0_OP and output[offset] & _JUMP_MASK == _JUMP:
        distance = target - here - 4
        is_in_reach, instruction = -_JUMP_REACH <= distance < _JUMP_REACH, distance << 6 | _JUMP
    else:
        raise MidgeError(f"cannot link the image: LLVM left an Xtensa relocation of type {kind}")
    if not is_in_reach:
        raise MidgeError(f"the native image has over {_LOAD_REACH:,} bytes of code, too much for an ESP32")
    output[offset : offset + 3] = (instruction % 2**24).to_bytes(3, "little")


def _read(path: Path) -> Iterator[tuple[str, _Place, bool]]:
    """Each name that the file defines, where, and whether other files see it."""
    file = ELFFile(io.BytesIO(path.read_bytes()))
    headers, symbols = list(file.iter_sections()), read_symbols(file)
    sections: dict[int | str, _Section] = {
        index: _Section(
            header.name, header.data(), header["sh_addralign"] or 1, bool(header["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
        )
        for index, header in enumerate(headers)
        if header["sh_flags"] & SH_FLAGS.SHF_ALLOC
    }
    targets = [
        _Place(sections[symbol["st_shndx"]], symbol["st_value"]) if symbol["st_shndx"] in sections else symbol.name
        for symbol in symbols
    ]
    for header in headers:
        if isinstance(header, RelocationSection) and header["sh_info"] in sections:
            sections[header["sh_info"]].relocations += [
                _Relocation(entry["r_info_type"], entry["r_offset"], targets[entry["r_info_sym"]], entry["r_addend"])
                for entry in header.iter_relocations()
            ]
    for symbol, target in zip(symbols, targets, strict=True):
        if is_named(symbol) and isinstance(target, _Place):
            yield symbol.name, target, symbol["st_info"]["bind"] != "STB_LOCAL"
