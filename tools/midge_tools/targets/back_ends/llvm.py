"""Finds an LLVM that has the Xtensa target."""

import functools
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from midge_tools.errors import MidgeError, UnavailableError
from midge_tools.targets.back_ends.common import run_checked

_VERSION = 22
_TOOLS = ("clang", "llc", "llvm-mc")
_OWN_BUILD = "~/llvm-xtensa/bin"  # where the steps in docs/how-to/set-up-a-computer.md put it


@dataclass(frozen=True)
class Llvm:
    paths: Mapping[str, str]  # of each tool
    versions: str


def find_llvm() -> Llvm:
    """In the folder that $MIDGE_LLVM names; else in the user's own build, or anywhere on the path."""
    chosen = os.environ.get("MIDGE_LLVM")
    return _find(*map(os.path.expanduser, chosen.split(os.pathsep) if chosen else [_OWN_BUILD, *os.get_exec_path()]))


@functools.cache
def _find(*folders: str) -> Llvm:
    found = {tool: _find_tool(tool, folders) for tool in _TOOLS}
    return Llvm({tool: path for tool, (path, _) in found.items()}, " ".join(version for _, version in found.values()))


def _find_tool(tool: str, folders: Sequence[str]) -> tuple[str, str]:
    """Its path and version. Unsuitable ones are passed over, since Apple's or Homebrew's may come first."""
    places = (shutil.which(name, path=folder) for name in (f"{tool}-{_VERSION}", tool) for folder in folders)
    faults = []
    for path in dict.fromkeys(str(Path(place).absolute()) for place in places if place):
        try:
            description = run_checked(tool, [path, "--version"], None)
        except MidgeError:
            faults.append(f"{path} does not run")
            continue
        if not (version := re.search(rf"(?<!Apple )(?:clang|LLVM) version ({_VERSION}\.\S+)", description)):
            faults.append(f"{path} is not version {_VERSION}")
        elif tool != "clang" and "xtensa" not in description:
            faults.append(f"{path} lacks the Xtensa target")
        else:
            return path, version[1]
    raise UnavailableError(f"{faults[0] if faults else f'{tool}-{_VERSION} was not found'}. {_how_to_install()}")


def _how_to_install() -> str:
    steps = f"build it into {Path(_OWN_BUILD).parent}, as the manual's docs/how-to/set-up-a-computer.md says"
    if sys.platform == "linux":
        steps = (
            f"on Debian or Ubuntu, run `sudo apt install clang-{_VERSION} llvm-{_VERSION}`, adding the repository at "
            f"https://apt.llvm.org if apt lacks them; elsewhere, {steps}"
        )
    return (
        f"Building for the ESP32 or ESP32-S3 needs LLVM {_VERSION} with its Xtensa target: {steps}. "
        "MIDGE_LLVM may name another bin folder. Without native code, --bytecode builds a slow program that allocates."
    )
