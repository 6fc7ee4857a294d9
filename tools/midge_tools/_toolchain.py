"""Runs the C compiler, the linker and mpy-cross. Every result is cached, and depends only on its inputs."""

import functools
import importlib.metadata
import io
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import mpy_cross
import ziglang
from elftools.elf.elffile import ELFFile

from midge_tools._cache import cache_directory, cached_file
from midge_tools._call_graph import is_named, read_call_graph, read_symbols
from midge_tools._chips import Chip
from midge_tools._errors import MidgeError
from midge_tools._image import ALIGNMENT, Image, find_pointers

OPTIMIZATION = "-Os"  # of images: soft-float calls take most of the time, so -O2 buys little with its extra size
C_DIRECTORY = Path(__file__).parent / "c"

_ZIG_DIRECTORY = Path(ziglang.__file__).parent
_ZIG = str(_ZIG_DIRECTORY / "zig")
_COMMON_SOURCE = "elementary.c"
_ENTRY = "mg_import"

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
_LINKER_SCRIPT = f"""
ENTRY({_ENTRY})
EXTERN(mg_chip_init)
SECTIONS {{
    .image : {{
        *(.text.{_ENTRY} .text.*.{_ENTRY})
        *(.text .text.*)
        *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt)
        *(.data .data.* .bss .bss.*)
        . = ALIGN(8);
    }}
    /DISCARD/ : {{ *(.ARM.exidx .ARM.exidx.* .eh_frame .stack_sizes .comment .note.*) }}
}}
"""
_SECOND_ADDRESS = 0x1234_5670  # moves every byte of a 32-bit pointer
# An emptier environment keeps CPATH and its like from changing the result.
_KEPT_VARIABLES = ("PATH", "HOME", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR")


class BytecodeError(MidgeError):
    """Python source that MicroPython cannot compile."""

    def __init__(self, name: str, line: int, reason: str) -> None:
        super().__init__(f"{name}:{line}: {reason}")
        self.line = line
        self.reason = reason


def link_image(chip: Chip, source: str) -> Image:
    """Compile C that defines `mg_import`, and link what that reaches with the chip's support routines."""
    compiler = [_ZIG, "clang", OPTIMIZATION, *_FLOAT_FLAGS, *_IMAGE_FLAGS, *chip.flags]
    compiler += ["-isystem", str(_ZIG_DIRECTORY / "lib" / "include")]
    support = [C_DIRECTORY / name for name in (_COMMON_SOURCE, *chip.support_sources)]
    inputs = [*_c_inputs(), OPTIMIZATION, repr(chip)]

    def make(output: Path) -> None:
        program = output.with_name("program.o")
        _compile(compiler, "program.c", source.encode(), program)
        objects = [program, *(_support_object(compiler, path, inputs) for path in support)]
        output.write_text(_link(chip, objects, output.parent).to_json())

    entry = cached_file("image.json", [*inputs, *map(Path.read_bytes, support), source], make)
    return Image.from_json(chip, entry.read_text())


def link_library(source: str) -> Path:
    """Compile C into a shared library for this computer, with its C library at hand."""
    compiler = [_ZIG, "cc", "-target", _host_target(), "-mcpu=baseline", "-O2", "-g0", "-fPIC", *_FLOAT_FLAGS]
    support = C_DIRECTORY / _COMMON_SOURCE
    inputs = [*_c_inputs(), sys.platform, platform.machine(), _host_target()]

    def make(output: Path) -> None:
        output.with_name("program.c").write_bytes(source.encode())
        files = ["program.c", str(_support_object(compiler, support, inputs))]
        options = ["-I", str(C_DIRECTORY), "-shared", "-s", "-lm"]
        if (sys.platform, platform.machine()) == ("linux", "x86_64"):
            options.append("-rtlib=none")  # nothing here calls compiler-rt, which zig takes seconds to build
        _run_zig([*compiler, *files, *options, "-o", output.name], output.parent)

    suffix = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
    return cached_file("library" + suffix, [*inputs, support.read_bytes(), source], make)


def compile_bytecode(source: str, name: str) -> bytes:
    """Python as a bytecode .mpy for any board. `name` is the file name that tracebacks show."""

    def make(output: Path) -> None:
        output.with_name("source.py").write_bytes(source.encode())
        result = _run([mpy_cross.mpy_cross, "-s", name, "-o", output.name, "source.py"], output.parent)
        if result.returncode:
            line = re.search(r'^  File ".*", line (\d+)', result.stdout, re.MULTILINE)
            reason = result.stdout.strip().rpartition("\n")[2] or f"mpy-cross ended with status {result.returncode}"
            raise BytecodeError(name, int(line[1]) if line else 1, reason)

    return cached_file("bytecode.mpy", [_recipe(), _version("mpy-cross"), name, source], make).read_bytes()


def _support_object(compiler: Sequence[str], path: Path, inputs: Sequence[str | bytes]) -> Path:
    text = path.read_bytes()
    return cached_file("support.o", [*inputs, path.name, text], functools.partial(_compile, compiler, path.name, text))


def _compile(compiler: Sequence[str], name: str, text: bytes, output: Path) -> None:
    output.with_name(name).write_bytes(text)
    _run_zig([*compiler, "-I", str(C_DIRECTORY), "-c", name, "-o", output.name], output.parent)


def _link(chip: Chip, objects: Sequence[Path], scratch: Path) -> Image:
    (scratch / "image.ld").write_text(_LINKER_SCRIPT)

    def link_at(address: int) -> tuple[ELFFile, bytes]:
        options = ["-T", "image.ld", f"--section-start=.image={address:#x}", "--gc-sections", "--no-relax", "--nmagic"]
        _run_zig([_ZIG, "ld.lld", *options, "--threads=1", *map(str, objects), "-o", "image.elf"], scratch)
        file = ELFFile(io.BytesIO((scratch / "image.elf").read_bytes()))
        loaded = [section for section in file.iter_sections() if section["sh_flags"] and section["sh_size"]]
        if [section.name for section in loaded] != [".image"] or loaded[0]["sh_addralign"] > ALIGNMENT:
            raise MidgeError(f"the C source must define {_ENTRY}, in plain sections aligned to {ALIGNMENT} at most")
        return file, loaded[0].data()

    file, code = link_at(0)
    symbols: dict[str, int] = {}
    for symbol in read_symbols(file):
        if is_named(symbol) and isinstance(symbol["st_shndx"], int):
            symbols.setdefault(symbol.name, symbol["st_value"])
    if symbols.get(_ENTRY) not in (0, 1):
        raise MidgeError(f"the C source must define {_ENTRY}, and not as static")
    pointers = find_pointers(code, link_at(_SECOND_ADDRESS)[1], _SECOND_ADDRESS, chip.word_size)
    return Image(chip, code, symbols, pointers, read_call_graph(chip, [path.read_bytes() for path in objects]))


def _host_target() -> str:
    """On Linux, naming the C library makes zig use its own headers, so none need be installed."""
    if sys.platform != "linux":
        return "native"
    return "native-linux-gnu.2.17" if platform.libc_ver()[0] == "glibc" else "native-linux-musl"


def _c_inputs() -> list[str | bytes]:
    inputs: list[str | bytes] = [_recipe(), _version("ziglang")]
    for header in sorted(C_DIRECTORY.glob("*.h")):
        inputs += [header.name, header.read_bytes()]
    return inputs


@functools.cache
def _recipe() -> bytes:
    """The flags and the cached formats are in these files, so a change to one is a change of input."""
    return b"".join(
        Path(__file__).with_name(name).read_bytes() for name in ("_toolchain.py", "_image.py", "_call_graph.py")
    )


@functools.cache
def _version(distribution: str) -> str:
    return importlib.metadata.version(distribution)


def _run_zig(command: Sequence[str], scratch: Path) -> None:
    caches = {"ZIG_GLOBAL_CACHE_DIR": str(cache_directory() / "zig"), "ZIG_LOCAL_CACHE_DIR": str(scratch / "zig")}
    result = _run(command, scratch, **caches)
    if result.returncode:
        raise MidgeError(f"zig {command[1]} failed with status {result.returncode}:\n{result.stdout.strip()}")


def _run(command: Sequence[str], scratch: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    variables |= {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    try:
        return subprocess.run(
            command,
            cwd=scratch,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise MidgeError(f"{command[0]}: cannot run it ({error.strerror}); reinstall midge") from error
