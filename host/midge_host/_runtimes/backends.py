"""Starts each runtime on a checked program."""

import struct

from midge_host._runtimes.consoles import Console, UnixConsole
from midge_host._runtimes.direct import Direct
from midge_host._runtimes.job import Backend
from midge_host._runtimes.linkage import Linkage
from midge_host._runtimes.machines import EmulatedCore, HostLibrary
from midge_host._runtimes.modules import HostModules
from midge_host._runtimes.ports import EMULATOR, PortConsole
from midge_host._runtimes.remote import Remote, agent_files
from midge_tools._build import build, bytecode_only
from midge_tools._chips import CHIPS, Chip
from midge_tools._compiler.layout import Layout
from midge_tools._errors import MidgeError
from midge_tools._program import CheckedProgram
from midge_tools._unix_port import loads_native_code

PICO, UNIX = CHIPS["rp2040"], CHIPS["x64"]


def native(program: CheckedProgram, modules: HostModules, float_size: int = 4) -> Backend:
    layout = Layout(struct.calcsize("P"), float_size)
    return Direct(Linkage(program, modules, layout), HostLibrary(program.library(layout)))


def emulated_core(program: CheckedProgram, modules: HostModules) -> Backend:
    return Direct(Linkage(program, modules, Layout(PICO.word_size)), EmulatedCore(program.image(PICO)))


def micropython(program: CheckedProgram, modules: HostModules, chip: Chip, is_native: bool = True) -> Backend:
    return Remote(Linkage(program, modules, Layout(chip.word_size)), console(program, chip, is_native), is_native)


def on_port(program: CheckedProgram, modules: HostModules, port: str) -> Backend:
    """The board says which chip to build for."""
    board = _loaded(PortConsole(port), program, is_native=True)
    return Remote(Linkage(program, modules, Layout(board.chip.word_size)), board, is_native=True)


def console(program: CheckedProgram, chip: Chip, is_native: bool = True) -> Console:
    """MicroPython for that chip on this computer, with the program installed."""
    if chip != UNIX:
        return _loaded(PortConsole(EMULATOR, chip), program, is_native)
    if is_native and not loads_native_code():
        raise MidgeError("MicroPython's Unix port loads native code only on x86-64; use --on native")
    return UnixConsole(import_root(program, chip, is_native))


def import_root(program: CheckedProgram, chip: Chip, is_native: bool) -> dict[str, bytes]:
    """The program and the agent."""
    return (build(program, chip).files if is_native else bytecode_only(program)) | agent_files()


def install_on(board: PortConsole, program: CheckedProgram, is_native: bool) -> str:
    """Gives the root's name. Each kind has its own, so that both stay on the board from one run to the next."""
    root = "native" if is_native else "bytecode"
    board.install(root, import_root(program, board.chip, is_native))
    return root


def _loaded(board: PortConsole, program: CheckedProgram, is_native: bool) -> PortConsole:
    try:
        board.restart(install_on(board, program, is_native))
    except BaseException:
        board.close()
        raise
    return board
