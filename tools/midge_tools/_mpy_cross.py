"""Runs mpy-cross. Every result is cached, and depends only on its inputs."""

import functools
import re
import subprocess
from pathlib import Path

import mpy_cross

from midge_tools._cache import cached_file, content_hash
from midge_tools._errors import MidgeError

# mpy-cross's names for MicroPython's MP_NATIVE_ARCH_* numbers, of the chips that midge builds for.
ARCHITECTURES = {7: "armv7emsp", 4: "armv6m", 10: "xtensawin", 11: "rv32imc", 2: "x64"}
_UNKNOWN_DECORATOR = "invalid micropython decorator"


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
            if architecture and _UNKNOWN_DECORATOR in reason:
                reason += f" for {ARCHITECTURES[architecture]}"
            raise BytecodeError(name, int(line[1]) if line else 1, reason)

    return cached_file("bytecode.mpy", [mpy_cross_digest(), *options, source], make).read_bytes()


def check_bytecode(source: str, name: str) -> None:
    """Raises BytecodeError unless it compiles for at least one chip."""
    errors = []
    for architecture in ARCHITECTURES if "micropython" in source else [None]:
        try:
            compile_bytecode(source, name, architecture)
            return
        except BytecodeError as error:
            errors.append(error)
    # Another chip's assembler is an unknown decorator, which says less than a fault in the code under it.
    raise min(errors, key=lambda error: _UNKNOWN_DECORATOR in error.reason)


def has_machine_code(content: bytes) -> bool:
    """Whether it is a .mpy whose header names an architecture."""
    return content[:1] == b"M" and content[2] >> 2 != 0


@functools.cache
def mpy_cross_digest() -> str:
    try:
        return content_hash([Path(mpy_cross.mpy_cross).read_bytes()])
    except OSError as error:
        raise MidgeError(f"{mpy_cross.mpy_cross}: cannot read it ({error.strerror}); install it again") from error
