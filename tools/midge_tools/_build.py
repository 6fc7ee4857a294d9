"""Makes a program's import root for a board: one native image, and bytecode for the rest."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from midge_tools._chips import Chip
from midge_tools._compiler.layout import Layout
from midge_tools._compiler.rewrite import IMAGE_MODULE, built_subset, rewrite
from midge_tools._compiler.sources import Module, firmware_files, read_module
from midge_tools._image import Image
from midge_tools._mpy import native_mpy
from midge_tools._mpy_cross import compile_bytecode
from midge_tools._program import CheckedProgram
from midge_tools._toolchain import link_image

PARTS_FILES = ("midge/_parts.mpy", "midge/_parts_archive.mpy")  # the loader, and what it loads


@dataclass(frozen=True)
class Build:
    files: dict[str, bytes]  # by path within the import root
    native_modules: list[str]
    image: Image | None

    @property
    def code_bytes(self) -> int:
        return self.image.size if self.image else 0


def build(program: CheckedProgram, chip: Chip) -> Build:
    modules = _with_library(program)
    rewritten = rewrite(program.names, program.code, Layout(chip.word_size), modules.values())
    has_image = bool(program.code.entries)
    texts = rewritten.modules | {"midge.subset": built_subset(modules["midge.subset"], has_image)}
    files = _bytecode(modules.values(), texts)
    if rewritten.parts:
        parts = [compile_bytecode(text, _traceback_name(module)) for module, text in rewritten.parts]
        files[PARTS_FILES[1]] = _archive(parts)
    if not has_image:
        return Build(files, [], None)
    native = program.native_module(chip)
    image = link_image(chip, native.source)
    files[f"{IMAGE_MODULE}.mpy"] = native_mpy(image, chip, IMAGE_MODULE, native.qstrs, native.roots_bytes)
    native_modules = sorted({function.source.module.name for function in program.code.functions})
    return Build(files, native_modules, image)


def bytecode_build(program: CheckedProgram) -> Build:
    """The import root with nothing compiled, for any chip. Its ticks are slow, and allocate."""
    return Build(_bytecode(_with_library(program).values(), {}), [], None)


def bytecode_only(program: CheckedProgram) -> dict[str, bytes]:
    """The same modules unbuilt, which is what compiled code is measured against."""
    return _bytecode(program.sources.modules.values(), {})


def _with_library(program: CheckedProgram) -> dict[str, Module]:
    modules = dict(program.sources.modules)
    for path in firmware_files(program.sources.firmware):
        name = ".".join(path.relative_to(program.sources.firmware.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        )
        if name not in modules:
            modules[name] = read_module(name, path)
    return modules


def _bytecode(modules: Iterable[Module], texts: dict[str, str]) -> dict[str, bytes]:
    """`texts` has the modules that were rewritten."""
    return {
        bytecode_path(module): compile_bytecode(texts.get(module.name, module.text), _traceback_name(module))
        for module in modules
    }


def _archive(parts: list[bytes]) -> bytes:
    """One file, since each takes a block of a board's flash and interns its path. midge/_parts.py reads it."""
    offsets = accumulate(map(len, parts[:-1]), initial=4 * len(parts))
    return b"".join([*(offset.to_bytes(4, "little") for offset in offsets), *parts])


def _traceback_name(module: Module) -> str:
    """MicroPython interns it for good, and has the module's own name already."""
    return module.name if module.is_firmware else module.relative_path


def bytecode_path(module: Module) -> str:
    return module.relative_path.removesuffix(".py") + ".mpy"
