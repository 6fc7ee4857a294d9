"""What a back end is asked for, and how it runs a program."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from midge_tools.errors import MidgeError
from midge_tools.targets.chips import Chip
from midge_tools.targets.image import Linked

ENTRY = "mg_import"
PROGRAM = "program.c"  # the generated C of an image, as against its support routines

# An emptier environment keeps CPATH and its like from changing the result.
_KEPT_VARIABLES = ("PATH", "HOME", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR")


class BackEnd(Protocol):
    def version(self) -> str: ...

    def compile_object(self, flags: Sequence[str], source: Path, output: Path) -> None:
        """Both files are in one scratch folder."""

    def link(self, chip: Chip, objects: Sequence[Path], code_address: int, data_address: int, scratch: Path) -> Linked:
        """Keeps what ENTRY and mg_chip_init reach. The code's first byte enters ENTRY."""


def run(command: Sequence[str], scratch: Path | None, **variables: str) -> subprocess.CompletedProcess[str]:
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
        raise MidgeError(f"{command[0]}: cannot run it ({error.strerror}); install it again") from error


def run_checked(name: str, command: Sequence[str], scratch: Path | None, **variables: str) -> str:
    result = run(command, scratch, **variables)
    if result.returncode:
        raise MidgeError(f"{name} failed with status {result.returncode}:\n{result.stdout.strip()}")
    return result.stdout
