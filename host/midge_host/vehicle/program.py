"""Builds a vehicle: its drivers and loop as any program is built, and its flight stack prebuilt."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.modules import HostModules
from midge_host.vehicle.prebuilt import classes_in, restoring_source
from midge_host.vehicle.source import vehicle_files
from midge_host.vehicle.stack import CORE_MODULE, built_stack
from midge_tools.compiler.ir import Prebuilt
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.mpy_cross import compile_bytecode
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.build import Build, build
from midge_tools.packaging.program import CheckedProgram, check
from midge_tools.targets.boards import Board
from midge_tools.targets.chips import Chip

# The interpreter needs the rest: to drive the parts, and to load and save files.
_HIDDEN = tuple(
    f"midge.{start}"
    for start in (
        "autopilot.",
        "control.",
        "estimation.",
        "link._",
        "navigation.",
        "numerics._kalman",
        "safety.",
        "own.",
        "declare",
        "schedule",
    )
)
_SAVED = {"midge.navigation.grid", "midge.navigation._evidence", "midge.navigation.map_file"}


def check_vehicle(board: Board, files: Sequence[Path] = ()) -> CheckedProgram:
    """Whatever the user's files import stays an ordinary compiled module."""
    sources = Sources([*files, *vehicle_files(board)])
    starts = _HIDDEN if "link" in board.parts else (*_HIDDEN, "midge.link.")
    unasked = frozenset(sources.modules) - set(Sources(files).modules)
    hidden = frozenset(name for name in unasked if name.startswith(starts)) - _SAVED
    return check(sources, Prebuilt(hidden, classes_in(built_stack(HostModules(sources))), unasked))


def build_vehicle(program: CheckedProgram, chip: Chip, library: bool = False) -> Build:
    linkage = Linkage(program, HostModules(program.sources), Layout(chip.word_size))
    built = build(program, chip, library)
    source = built.home.relocated(restoring_source(linkage, built_stack(linkage.modules)))
    restoring = compile_bytecode(source, CORE_MODULE)
    return replace(built, files=built.files | {f"{CORE_MODULE}.mpy": restoring})
