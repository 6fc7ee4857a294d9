"""Runs mpy-cross. Every result is cached, and depends only on its inputs."""

import functools
import re
import subprocess
from pathlib import Path

import mpy_cross

from midge_tools.cache import cached_file, content_hash
from midge_tools.errors import MidgeError

# mpy-cross's names for MicroPython's MP_NATIVE_ARCH_* numbers, of the chips that midge builds for.
ARCHITECTURES = {7: "armv7emsp", 4: "armv6m", 10: "xtensawin", 11: "rv32imc", 2: "x64"}
_ASSEMBLER = re.compile(r"^\s*@micropython\.asm_(thumb|xtensa|rv32)", re.MULTILINE)
_ASSEMBLERS_CHIPS = {"thumb": 7, "xtensa": 10, "rv32": 11}


class BytecodeError(MidgeError):
    """Python source that MicroPython cannot compile."""

    def __init__(self, name: str, line: int, reason: str) -> None:
        super().__init__(f"{name}:{line}: {reason}")
        self.line = line
        self.reason = reason


def compile_bytecode(source: str, name: str, architecture: int | None = None) -> bytes:
    """Python as a .mpy. `name` is the file name that tracebacks show.

    The result suits any board, unless it has functions such as `@micropython.viper`, which need the `architecture`.
    """
    options = ["-s", name]
    if architecture and "micropython" in source:  # other modules are cached once for all chips
        options.append(f"-march={ARCHITECTURES[architecture]}")

    def make(output: Path) -> None:
        output.with_name("source.py").write_bytes(source.encode())
        command = [mpy_cross.mpy_cross, *options, "-o", output.name, "source.py"]
        result = subprocess.run(command, cwd=output.parent, capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode:
            printed = (result.stdout + result.stderr).strip()
            line = re.search(r'^  File ".*", line (\d+)', printed, re.MULTILINE)
            reason = printed.rpartition("\n")[2] or f"mpy-cross ended with status {result.returncode}"
            if architecture and _ASSEMBLER.search(source):  # mpy-cross reads it as this chip's, whichever it names
                reason += f" (assembling for {ARCHITECTURES[architecture]})"
            raise BytecodeError(name, int(line[1]) if line else 1, reason)

    return cached_file("bytecode.mpy", [mpy_cross_digest(), *options, source], make).read_bytes()


def check_bytecode(source: str, name: str) -> None:
    """Raises BytecodeError unless it compiles for the chip that its assembler is for, or with none, for any."""
    assembler = _ASSEMBLER.search(source)
    compile_bytecode(source, name, _ASSEMBLERS_CHIPS[assembler[1] if assembler else "thumb"])


def has_machine_code(content: bytes) -> bool:
    """Whether it is a .mpy whose header names an architecture."""
    return content[:1] == b"M" and content[2] >> 2 != 0


@functools.cache
def mpy_cross_digest() -> str:
    try:
        return content_hash([Path(mpy_cross.mpy_cross).read_bytes()])
    except OSError as error:
        raise MidgeError(f"{mpy_cross.mpy_cross}: cannot read it ({error.strerror}); install it again") from error
