"""Who calls and refers to whom, read from object files: the ground for stack bounds and code sizes."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection

from midge_tools.errors import MidgeError
from midge_tools.targets.chips import Chip

_Place = tuple[int, int]  # which object file, which of its sections


@dataclass
class Piece:
    """A section of an object file: one C function, one variable, or some assembly."""

    size: int
    frame_bytes: int | None = None  # None where the compiler gives none: data and assembly
    calls: list[int] = field(default_factory=list)  # indices of pieces
    references: list[int] = field(default_factory=list)  # calls included


@dataclass(frozen=True)
class CallGraph:
    """The pieces of a program, and the one that each symbol lies in."""

    pieces: list[Piece]
    piece_of: dict[str, int]

    def reached_bytes(self, symbol: str) -> int:
        """The size of a symbol with all the code and data that it leads to."""
        reached = {self.piece_of[symbol]}
        pending = list(reached)
        while pending:
            found = set(self.pieces[pending.pop()].references) - reached
            reached |= found
            pending += found
        return sum(self.pieces[index].size for index in reached)

    def deepest_stack(self, symbol: str) -> int:
        """The largest sum of C frames along any chain of direct calls from a symbol, in bytes."""
        depths: dict[int, int] = {}
        chain: list[int] = []

        def depth(index: int) -> int:
            if index in chain:
                if any(self.pieces[caller].frame_bytes is not None for caller in chain[chain.index(index) :]):
                    raise MidgeError(f"{symbol} reaches a recursive call, so its stack has no bound")
                return 0  # assembly routines that share their tails
            if index not in depths:
                piece = self.pieces[index]
                chain.append(index)
                depths[index] = (piece.frame_bytes or 0) + max(map(depth, piece.calls), default=0)
                chain.pop()
            return depths[index]

        return depth(self.piece_of[symbol])


def read_call_graph(chip: Chip, objects: Sequence[bytes]) -> CallGraph:
    """Objects must be compiled with a section for each function, and frame sizes. The first wins a shared name."""
    files = [ELFFile(io.BytesIO(content)) for content in objects]
    tables = [read_symbols(file) for file in files]
    sections = [list(file.iter_sections()) for file in files]
    pieces: list[Piece] = []
    index_of: dict[_Place, int] = {}
    for number, own_sections in enumerate(sections):
        for position, section in enumerate(own_sections):
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                index_of[number, position] = len(pieces)
                pieces.append(Piece(section["sh_size"]))
    for number, own_sections in enumerate(sections):
        for section in own_sections:
            if section.name == ".stack_sizes":  # the function's address, then its frame size
                frame = _little_endian_base_128(section.data()[chip.word_size :])
                pieces[index_of[number, section["sh_link"]]].frame_bytes = frame + chip.call_stack_bytes

    piece_of: dict[str, int] = {}
    exported: dict[str, int] = {}
    for number, table in enumerate(tables):
        for symbol in table:
            index = index_of.get((number, symbol["st_shndx"]))
            if index is not None and is_named(symbol):
                piece_of.setdefault(symbol.name, index)
                if symbol["st_info"]["bind"] != "STB_LOCAL":
                    exported.setdefault(symbol.name, index)

    for number, own_sections in enumerate(sections):
        for section in own_sections:
            if not isinstance(section, RelocationSection) or (number, section["sh_info"]) not in index_of:
                continue
            user = index_of[number, section["sh_info"]]
            is_code = own_sections[section["sh_info"]]["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
            is_assembly = is_code and pieces[user].frame_bytes is None  # it may jump to any address that it loads
            for symbol_number, kind in sorted(set(_relocations(section))):
                symbol = tables[number][symbol_number]
                used = index_of.get((number, symbol["st_shndx"]), exported.get(symbol.name))
                if used is not None and used != user:
                    pieces[user].references.append(used)
                    if is_assembly or (is_code and kind in chip.call_relocations):
                        pieces[user].calls.append(used)
    return CallGraph(pieces, piece_of)


def read_symbols(file: ELFFile) -> list[Symbol]:
    """A file's symbol table, in order."""
    table = file.get_section_by_name(".symtab")
    return list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []


def is_named(symbol: Symbol) -> bool:
    """Whether a symbol is a name from the source, and not a file, a section or the assembler's own mark."""
    return symbol["st_info"]["type"] != "STT_FILE" and symbol.name[:1] not in ("", "$", ".")


def _relocations(section: RelocationSection) -> Iterator[tuple[int, int]]:
    for relocation in section.iter_relocations():
        yield relocation["r_info_sym"], relocation["r_info_type"]


def _little_endian_base_128(data: bytes) -> int:
    return sum((byte & 0x7F) << 7 * position for position, byte in enumerate(data))
