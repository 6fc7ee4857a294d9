"""Builds a vehicle: its drivers and loop as any program is built, and its flight stack prebuilt."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from midge.stack import FlightStack
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.modules import HostModules, describe, place_of
from midge_host.vehicle.prebuilt import restored_bytes, restoring_source
from midge_host.vehicle.source import MODULE, vehicle_files
from midge_host.vehicle.stack import CORE_MODULE, built_stack
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.mpy_cross import compile_bytecode
from midge_tools.compiler.prebuilt.objects import Prebuilt
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.packaging.build import Build, build
from midge_tools.packaging.program import CheckedProgram, check
from midge_tools.targets.boards import Board
from midge_tools.targets.chips import Chip

# For the set-up commands: beside their own code, a board may have no room for the whole flight stack.
PARAMETERS_MODULE = "midge_vehicle_parameters"


def check_vehicle(board: Board, files: Sequence[Path] = (), has_registers: bool = True) -> CheckedProgram:
    if has_registers:
        _check_link(board)
    return check_prebuilt(vehicle_files(board, has_registers), files)


def check_prebuilt(vehicle: Sequence[Path], files: Sequence[Path] = ()) -> CheckedProgram:
    """Whatever the user's `files` import stays open to the interpreter."""
    sources = Sources([*files, *vehicle])
    modules = HostModules(sources)
    modules.renew()
    try:
        root = built_stack(modules)
    except MidgeError:
        raise
    except Exception as error:
        raise MidgeError(f"{place_of(error, sources)}: making the flight stack raised {describe(error)}") from error
    return check_objects(root, modules, frozenset([MODULE, *Sources(files).modules]))


def check_objects(root: object, modules: HostModules, running: frozenset[str]) -> CheckedProgram:
    """running: the modules that the board's interpreter starts from."""
    sources = modules.sources
    own = [one.file for name, one in sources.modules.items() if not (one.is_firmware or name.startswith("midge_"))]
    unasked = frozenset(sources.modules) - set(Sources(filter(Path.is_file, own)).modules)
    return check(sources, Prebuilt(root, modules, running, CORE_MODULE, unasked))


def restoring_module(program: CheckedProgram, chip: Chip) -> str:
    return restoring_source(*_objects(program, chip))


def build_vehicle(program: CheckedProgram, chip: Chip, library: bool = False) -> Build:
    linkage, root = _objects(program, chip)
    sources = {CORE_MODULE: restoring_source(linkage, root)}
    if isinstance(root, FlightStack):
        sources[PARAMETERS_MODULE] = restoring_source(linkage, root.parameters)
    built = build(program, chip, library)
    files = {f"{name}.mpy": compile_bytecode(built.home.relocated(source), name) for name, source in sources.items()}
    object_bytes, restoring_bytes = restored_bytes(linkage, root), len(files[f"{CORE_MODULE}.mpy"])
    return replace(built, files=built.files | files, object_bytes=object_bytes, restoring_bytes=restoring_bytes)


def _objects(program: CheckedProgram, chip: Chip) -> tuple[Linkage, object]:
    assert program.prebuilt and isinstance(program.prebuilt.modules, HostModules)
    return Linkage(program, program.prebuilt.modules, Layout(chip.word_size)), program.prebuilt.root


def _check_link(board: Board) -> None:
    """MicroPython says that such a port has room when it has none, and then waits 200 ms or more in the write."""
    if "link" in board.parts and board.parts["link"].kind == "usb" and board.chip.has_stalling_usb:
        raise MidgeError(
            f"{board.name}: on the {board.chip.name}, a pulled cable or a ground station that stops reading would "
            'stall a link on USB, and the watchdog would stop the motors; give [link] part = "uart" '
            "if a UART is free, or else remove [link]"
        )
