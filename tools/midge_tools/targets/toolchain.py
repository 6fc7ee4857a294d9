"""Runs the C compiler and the linker. Every result is cached, and depends only on its inputs."""

import functools
import platform
from collections.abc import Callable, Sequence
from pathlib import Path

from midge_tools.cache import cached_file
from midge_tools.compiler.marks import FOR_SPEED
from midge_tools.targets.back_ends import BACK_ENDS, zig
from midge_tools.targets.back_ends.common import PROGRAM
from midge_tools.targets.call_graph import read_call_graph
from midge_tools.targets.chips import Chip
from midge_tools.targets.host_system import host_system
from midge_tools.targets.image import Image, make_image

OPTIMIZATION = "-Os"  # of images: soft-float calls take most of the time, so -O2 buys little with its extra size
C_DIRECTORY = Path(__file__).parent / "c"

_COMMON_SOURCE = "elementary.c"

# No fused multiply-add: every target must round every operation alike.
_FLOAT_FLAGS = ("-ffp-contract=off", "-fno-math-errno")
_IMAGE_FLAGS = (
    "-ffreestanding",
    "-nostdinc",
    "-fvisibility=hidden",
    "-ffunction-sections",
    "-fdata-sections",
    "-fstack-size-section",
    "-fomit-frame-pointer",
    "-fno-unwind-tables",
    "-fno-asynchronous-unwind-tables",
    "-fno-stack-protector",
)

_Compiler = Callable[[Path, Path], None]  # from a source file to an object file


def link_image(chip: Chip, source: str) -> Image:
    """Compile C that defines `mg_import`, and link what that reaches with the chip's support routines."""
    back_end = BACK_ENDS[chip.back_end]
    flags = [OPTIMIZATION, *_FLOAT_FLAGS, *_IMAGE_FLAGS, *chip.flags, "-isystem", str(zig.HEADERS)]
    flags += ["-I", str(C_DIRECTORY)]
    compiler = functools.partial(back_end.compile_object, flags)
    support = [C_DIRECTORY / name for name in (_COMMON_SOURCE, *chip.support_sources)]
    inputs = [*_c_inputs(), back_end.version(), OPTIMIZATION, *chip.flags]
    inputs.append(repr((chip.keeps_data_apart, sorted(chip.call_relocations), chip.call_stack_bytes)))

    def make(output: Path) -> None:
        program = output.with_name("program.o")
        own_flags = [*flags, *["-O2"] * (FOR_SPEED in source.splitlines())]
        _compile(functools.partial(back_end.compile_object, own_flags), PROGRAM, source.encode(), program)
        objects = [program, *(_support_object(compiler, path, inputs) for path in support)]
        graph = read_call_graph(chip, [path.read_bytes() for path in objects])
        link = functools.partial(back_end.link, chip, objects, scratch=output.parent)
        output.write_text(make_image(chip, link, graph).to_json())

    entry = cached_file("image.json", [*inputs, *map(Path.read_bytes, support), source], make)
    return Image.from_json(chip, entry.read_text())


def link_library(source: str) -> Path:
    """Compile C into a shared library for this computer, with its C library at hand."""
    system = host_system()
    command = ["cc", "-target", system.target, "-mcpu=baseline", "-O2", "-g0", "-fPIC", *_FLOAT_FLAGS]
    command += ["-I", str(C_DIRECTORY)]
    support = C_DIRECTORY / _COMMON_SOURCE
    inputs = [*_c_inputs(), repr(system), platform.machine()]

    def compiler(file: Path, output: Path) -> None:
        zig.run_zig([*command, "-c", file.name, "-o", output.name], output.parent)

    def make(output: Path) -> None:
        output.with_name("program.c").write_bytes(source.encode())
        files = ["program.c", str(_support_object(compiler, support, inputs))]
        options = ["-shared", "-s", "-lm", *system.link_options]
        zig.run_zig([*command, *files, *options, "-o", output.name], output.parent)

    return cached_file("library" + system.suffix, [*inputs, support.read_bytes(), source], make)


def _support_object(compiler: _Compiler, path: Path, inputs: Sequence[str | bytes]) -> Path:
    text = path.read_bytes()
    return cached_file("support.o", [*inputs, path.name, text], functools.partial(_compile, compiler, path.name, text))


def _compile(compiler: _Compiler, name: str, text: bytes, output: Path) -> None:
    output.with_name(name).write_bytes(text)
    compiler(output.with_name(name), output)


def _c_inputs() -> list[str | bytes]:
    inputs: list[str | bytes] = [_recipe(), zig.version()]
    for header in sorted(C_DIRECTORY.glob("*.h")):
        inputs += [header.name, header.read_bytes()]
    return inputs


@functools.cache
def _recipe() -> bytes:
    """The flags and the cached formats are in these files, so a change to one is a change of input."""
    here = Path(__file__)
    files = [here, here.with_name("image.py"), here.with_name("call_graph.py")]
    return b"".join(path.read_bytes() for path in [*files, *sorted(here.with_name("back_ends").glob("*.py"))])
