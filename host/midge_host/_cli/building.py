"""The steps that `midge build` and `midge flash` share."""

from collections.abc import Sequence
from pathlib import Path

from midge_host._terminal import progress_bar
from midge_tools._boards import Board
from midge_tools._build import Build, build, bytecode_build
from midge_tools._compiler.sources import Sources
from midge_tools._fit import check_fit
from midge_tools._flight_stack import flight_stack_files
from midge_tools._program import CheckedProgram, check

_ALL_BYTECODE = "Warning: this build is all bytecode. Its ticks allocate, and are slow: do not fly it."


def build_for(board: Board, files: Sequence[Path], bytecode: bool) -> tuple[CheckedProgram, Build, list[str]]:
    """Check and build the files, or the flight stack, with any warnings. Refused if it cannot fit on the board."""
    with progress_bar("Building"):
        if board.parts:
            from midge_host._vehicle.program import build_vehicle, check_vehicle  # these need NumPy

            program, make = check_vehicle(board, files), build_vehicle
        else:
            program, make = check(Sources(files or flight_stack_files())), build
        result = bytecode_build(program) if bytecode else make(program, board.chip)
    check_fit(program, result, board)
    return program, result, [_ALL_BYTECODE] * bytecode
