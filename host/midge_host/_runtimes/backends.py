"""Starts each runtime on a checked program."""

import struct

from midge_host._runtimes.consoles import Console, EmulatorConsole, UnixConsole
from midge_host._runtimes.direct import Direct
from midge_host._runtimes.job import Backend
from midge_host._runtimes.linkage import Linkage
from midge_host._runtimes.machines import EmulatedCore, HostLibrary
from midge_host._runtimes.modules import HostModules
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


def console(program: CheckedProgram, chip: Chip, is_native: bool = True) -> Console:
    """MicroPython for that chip, with the program installed."""
    if chip == UNIX and is_native and not loads_native_code():
        raise MidgeError("MicroPython's Unix port loads native code only on x86-64; use --on native")
    files = (build(program, chip).files if is_native else bytecode_only(program)) | agent_files()
    return UnixConsole(files) if chip == UNIX else EmulatorConsole(files)
