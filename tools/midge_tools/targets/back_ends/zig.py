"""ziglang's clang and lld, for Arm, RISC-V and this computer."""

import importlib.metadata
import io
from collections.abc import Sequence
from pathlib import Path

import ziglang
from elftools.elf.elffile import ELFFile

from midge_tools.cache import cache_directory
from midge_tools.errors import MidgeError
from midge_tools.targets.back_ends import line_marks, thumb
from midge_tools.targets.back_ends.common import ENTRY, PROGRAM, run_checked
from midge_tools.targets.back_ends.thumb_outlining import SECTION_ORDER
from midge_tools.targets.back_ends.thumb_spills import in_high_registers
from midge_tools.targets.call_graph import is_named, read_symbols
from midge_tools.targets.chips import Chip
from midge_tools.targets.image import ALIGNMENT, Linked

_DIRECTORY = Path(ziglang.__file__).parent
HEADERS = _DIRECTORY / "lib" / "include"  # the freestanding ones, which suit any clang of this version

_CODE = f"*(.text.{ENTRY} .text.*.{ENTRY}) {SECTION_ORDER} *(.text .text.*) *(.got .got.plt)"
_DATA = "*(.rodata .rodata.* .srodata.* .data.rel.ro .data.rel.ro.*) *(.data .data.* .bss .bss.*)"
_UNUSED = "*(.ARM.exidx .ARM.exidx.* .eh_frame .stack_sizes .comment .note.*)"


def version() -> str:
    return importlib.metadata.version("ziglang")


def compile_object(flags: Sequence[str], source: Path, output: Path) -> None:
    """With `line_marks.FLAG`, a Thumb program gets labels for its lines of Python, and the same code."""
    has_marks, flags = line_marks.FLAG in flags, [flag for flag in flags if flag != line_marks.FLAG]
    text = output.with_suffix(".s")

    def listing(*options: str) -> str:
        run_zig(["clang", *flags, *options, "-S", source.name, "-o", text.name], output.parent)
        return text.read_text("utf-8")

    def assemble(assembly: str, *options: str) -> None:
        assembly = line_marks.marked(assembly, listing(*options, line_marks.FLAG)) if has_marks else assembly
        text.write_text(assembly, "utf-8")
        run_zig(["clang", *flags, "-c", text.name, "-o", output.name], output.parent)

    if thumb.PROCESSOR in flags and source.name == PROGRAM:
        options = thumb.flags(is_for_speed := "-O2" in flags)
        plain = listing(*options)
        shortened = thumb.shortened(in_high_registers(plain) if is_for_speed else plain, is_for_speed)
        try:
            assemble(shortened, *options)
        except MidgeError:  # a function that was not laid out again has a literal or a label out of reach
            assemble(listing())
    else:
        run_zig(["clang", *flags, "-c", source.name, "-o", output.name], output.parent)


def link(chip: Chip, objects: Sequence[Path], code_address: int, data_address: int, scratch: Path) -> Linked:
    layout = {".code": (code_address, f"{_CODE} {_DATA}")}
    if chip.keeps_data_apart:
        layout = {".code": (code_address, _CODE), ".data": (data_address, _DATA)}
    sections = "".join(f"{name} {at:#x} : {{ {parts} . = ALIGN(8); }}\n" for name, (at, parts) in layout.items())
    script = f"ENTRY({ENTRY})\nEXTERN(mg_chip_init)\nSECTIONS {{\n{sections}/DISCARD/ : {{ {_UNUSED} }}\n}}\n"
    (scratch / "image.ld").write_text(script)
    # Relaxing shortens RISC-V's calls. On x86-64 it would put addresses inside instructions.
    options = ["-T", "image.ld", "--gc-sections", "--nmagic", "--relax" if chip.word_size == 4 else "--no-relax"]
    run_zig(["ld.lld", *options, "--threads=1", *map(str, objects), "-o", "image.elf"], scratch)

    file = ELFFile(io.BytesIO((scratch / "image.elf").read_bytes()))
    loaded = {section.name: section for section in file.iter_sections() if section["sh_flags"] and section["sh_size"]}
    if ".code" not in loaded or any(name not in layout or loaded[name]["sh_addralign"] > ALIGNMENT for name in loaded):
        raise MidgeError(f"the C source must define {ENTRY}, in plain sections aligned to {ALIGNMENT} at most")
    symbols: dict[str, int] = {}
    for symbol in read_symbols(file):
        if is_named(symbol) and isinstance(symbol["st_shndx"], int):
            symbols.setdefault(symbol.name, symbol["st_value"])
    if symbols.get(ENTRY) not in (code_address, code_address + 1):
        raise MidgeError(f"the C source must define {ENTRY}, and not as static")
    return Linked(loaded[".code"].data(), loaded[".data"].data() if ".data" in loaded else b"", symbols)


def run_zig(arguments: Sequence[str], scratch: Path) -> None:
    caches = {"ZIG_GLOBAL_CACHE_DIR": str(cache_directory() / "zig"), "ZIG_LOCAL_CACHE_DIR": str(scratch / "zig")}
    run_checked(f"zig {arguments[0]}", [str(_DIRECTORY / "zig"), *arguments], scratch, **caches)
