"""Runs the kernels on the bare emulated RP2040, as midge compiles them and as they are written in C."""

import struct
from array import array
from dataclasses import replace
from pathlib import Path

from compiled import open_runtime
from kernels.inputs import ARGUMENTS
from midge_host.runtimes.job import make_job
from midge_host.runtimes.machines import CYCLES_PER_MICROSECOND
from midge_tools.emulator.core import PicoCore
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.toolchain import link_image

TICKS = Path(__file__).with_name("ticks.py")
_SET_UP = ("find_rom_routines", "make_crc_table")


def by_midge(names=ARGUMENTS):
    """For each kernel: its cycles, and its result and buffers as bytes."""
    found = {}
    with open_runtime("pico-core", TICKS) as runtime:
        for name in names:
            arguments = ARGUMENTS[name]()
            outcome = runtime._backend.run(make_job(getattr(runtime.module("ticks"), name), arguments, {}, {}, []))
            cycles = round(outcome.measures["microseconds"][0] * CYCLES_PER_MICROSECOND)
            found[name] = cycles, (outcome.result, [bytes(one) for one in arguments if _is_buffer(one)])
    return found


def by_hand(names=ARGUMENTS):
    """The same, of the C at -O2. Its result is whatever it leaves in r0."""
    pico, source = CHIPS["rp2040"], str(TICKS.with_name("by_hand.c"))
    chip = replace(pico, flags=(*pico.flags, "-O2"), support_sources=(source, *pico.support_sources))
    symbols = [*_SET_UP, *ARGUMENTS]
    table = f"void {', '.join(f'{name}()' for name in symbols)}, (*const kernels[])() = {{{', '.join(symbols)}}};"
    core = PicoCore(link_image(chip, table + " const void *mg_import(void) { return kernels; }"))
    for name in _SET_UP:
        core.call(name)
    return {name: _call(core, name) for name in names}


def _call(core, name):
    words, places, address = [], [], core.data_address
    for argument in ARGUMENTS[name]():
        if _is_buffer(argument):
            core.write(address, data := bytes(argument))
            words += [address, len(argument)]
            places.append((address, len(data)))
            address += len(data) + -len(data) % 4
        else:
            words.append(
                struct.unpack("<I", struct.pack("<f", argument))[0] if isinstance(argument, float) else argument
            )
    call = core.call(name, *words)
    return call.cycles, (call.result, [core.read(*place) for place in places])


def _is_buffer(argument):
    return isinstance(argument, array | bytearray)
