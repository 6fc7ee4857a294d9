"""The steps that `midge build` and `midge flash` share."""

from collections.abc import Sequence
from pathlib import Path

from midge_host.terminal import progress_bar
from midge_tools.compiler.flight_stack import WITHOUT_AUTOPILOT, flight_stack_files
from midge_tools.compiler.portability import import_warnings
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.build import Build, build, bytecode_build
from midge_tools.packaging.fit import check_fit
from midge_tools.packaging.home import Home
from midge_tools.packaging.program import CheckedProgram, check
from midge_tools.targets.boards import Board

_ALL_BYTECODE = "Warning: this build is all bytecode. Its ticks allocate, and are slow: do not fly it."


def build_for(
    board: Board, files: Sequence[Path], library: bool, bytecode: bool
) -> tuple[CheckedProgram, Build, list[str]]:
    """Check and build the files, or the flight stack, with any warnings. Refused if it cannot fit on the board."""
    with progress_bar("Building"):
        if board.parts:
            from midge_host.vehicle.program import build_vehicle, check_vehicle  # these need NumPy

            program = check_vehicle(board, files)
            result = (bytecode_build if bytecode else build_vehicle)(program, board.chip, library)
        else:
            program = check(Sources(files or flight_stack_files(board.chip.holds_autopilot)))
            home = Home.of_modules([module.name for module in program.sources.given])
            result = (bytecode_build if bytecode else build)(program, board.chip, library, home)
    check_fit(program, result, board)
    is_cut = not (files or board.parts or board.chip.holds_autopilot)
    return program, result, import_warnings(program.names) + [_ALL_BYTECODE] * bytecode + [WITHOUT_AUTOPILOT] * is_cut
