"""Starts each runtime on a checked program."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import lru_cache

from midge_host.runtimes.consoles import Console, UnixConsole
from midge_host.runtimes.direct import Direct
from midge_host.runtimes.guarded import Guarded
from midge_host.runtimes.job import Backend
from midge_host.runtimes.linkage import HOST_LAYOUT, Linkage
from midge_host.runtimes.machines import EmulatedCore, HostLibrary
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.outline import OutlinedProgram, outline_of
from midge_host.runtimes.ports import EMULATOR, PortConsole
from midge_host.runtimes.remote import Remote, agent_files
from midge_tools.compiler.layout import Layout
from midge_tools.packaging.build import build, bytecode_only
from midge_tools.packaging.program import CheckedProgram
from midge_tools.targets.chips import CHIPS, Chip
from midge_tools.targets.unix_port import require_native_code

PICO, UNIX = CHIPS["rp2040"], CHIPS["x64"]

# A campaign starts one program many times, and even finding its products in the cache takes seconds.
checked = lru_cache(4)(OutlinedProgram)
_library = lru_cache(4)(CheckedProgram.library)


@lru_cache(4)
def _built_files(program: CheckedProgram, chip_name: str) -> dict[str, bytes]:
    return build(program, CHIPS[chip_name]).files


def native(
    program: CheckedProgram,
    modules: HostModules,
    float_size: int = 4,
    exempt: Container[str] = (),
    around: Callable[[Backend], Backend] = lambda library: library,
) -> Backend:
    layout = Layout(HOST_LAYOUT.word_size, float_size)
    linkage = Linkage(program, modules, layout, outline_of(program))
    return Guarded(around(Direct(linkage, HostLibrary(_library(program, layout)))), linkage, exempt)


def emulated_core(program: CheckedProgram, modules: HostModules) -> Backend:
    return Direct(Linkage(program, modules, Layout(PICO.word_size)), EmulatedCore(program.image(PICO)))


def micropython(program: CheckedProgram, modules: HostModules, chip: Chip, is_native: bool = True) -> Backend:
    linkage = Linkage(program, modules, Layout(chip.word_size))
    return Guarded(Remote(linkage, console(program, chip, is_native), is_native), linkage)


def on_port(program: CheckedProgram, modules: HostModules, port: str) -> Backend:
    """The board says which chip to build for."""
    with _closed_on_failure(PortConsole(port)) as board:
        board.restart(install_on(board, program, is_native=True))
        linkage = Linkage(program, modules, Layout(board.chip.word_size))
        return Guarded(Remote(linkage, board, is_native=True), linkage)


def console(program: CheckedProgram, chip: Chip, is_native: bool = True) -> Console:
    """MicroPython for that chip on this computer, with the whole build installed."""
    if chip == UNIX and is_native:
        require_native_code()
    files = _files(program, chip, is_native)
    if chip == UNIX:
        return UnixConsole(files)
    with _closed_on_failure(PortConsole(EMULATOR, chip)) as board:
        board.install("build", files)
        board.restart("build")
        return board


def install_on(board: PortConsole, program: CheckedProgram, is_native: bool) -> str:
    """Install the program and the agent, and give the root's name.

    Each kind has its own root, so that both stay on the board from one run to the next.
    """
    root = "native" if is_native else "bytecode"
    board.install(root, _files(program, board.chip, is_native))
    return root


def _files(program: CheckedProgram, chip: Chip, is_native: bool) -> dict[str, bytes]:
    return (_built_files(program, chip.name) if is_native else bytecode_only(program, chip)) | agent_files()


@contextmanager
def _closed_on_failure(board: PortConsole) -> Iterator[PortConsole]:
    try:
        yield board
    except BaseException:
        board.close()
        raise
