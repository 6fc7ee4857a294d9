"""Keeps the last result of each `midge build`, so that an unchanged one neither imports nor runs the compiler."""

import json
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import midge
import midge_host
import midge_tools
from midge_tools.cache import cache_entry, package_digest, replace_entry
from midge_tools.compiler.mpy_cross import mpy_cross_digest
from midge_tools.errors import MidgeError
from midge_tools.observations import Observation, still_hold
from midge_tools.targets.boards import Board

_NAME = "build.json"


@dataclass(frozen=True)
class Outcome:
    files: dict[str, bytes]
    native_modules: list[str]
    code_bytes: int
    warnings: list[str]


class BuildCache:
    """One entry for each command line, board and version of midge. It also lists what the sources must be."""

    def __init__(self, board: Board, files: Sequence[Path], *flags: bool) -> None:
        packages = (Path(file).parent for file in (midge.__file__, midge_tools.__file__, midge_host.__file__))
        self._inputs: list[str | bytes] = [*map(package_digest, packages), sys.version, repr(flags)]
        self._inputs += [mpy_cross_digest(), version("ziglang")]
        self._inputs += [board.chip.name, repr(vars(board) | {"chip": None}), str(Path.cwd())]
        # What is missing here has another key, and the build will say so if it needs it.
        with suppress(OSError, RuntimeError):
            self._inputs += [repr((file, file.parent.resolve(), file.resolve())) for file in files]
        if board.chip.back_end == "xtensa":
            from midge_tools.targets.back_ends import xtensa  # slow to import

            with suppress(MidgeError):
                self._inputs.append(xtensa.version())
        if board.parts:
            from midge_host.simulator.vehicle_file import find_vehicle  # which needs NumPy

            with suppress(MidgeError, OSError):
                self._inputs.append(find_vehicle(board.vehicle).read_bytes())

    def fetch(self) -> Outcome | None:
        try:
            observations, fields = json.loads(cache_entry(_NAME, self._inputs).read_bytes())
        except (OSError, ValueError):
            return None
        files = {name: b64decode(content) for name, content in fields["files"].items()}
        return replace(Outcome(**fields), files=files) if still_hold(observations) else None

    def store(self, outcome: Outcome, observations: Iterable[Observation]) -> None:
        files = {name: b64encode(content).decode() for name, content in outcome.files.items()}
        text = json.dumps([list(observations), vars(outcome) | {"files": files}])
        replace_entry(_NAME, self._inputs, text.encode())
