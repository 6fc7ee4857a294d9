"""Measures each tick of a program: its time, native and as bytecode, its allocation, code and stack."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from midge_host._runtimes import backends
from midge_host._runtimes.consoles import Console
from midge_host._runtimes.interpreter import Interpreter
from midge_host._runtimes.job import Backend, Rows
from midge_host._runtimes.linkage import Linkage
from midge_host._runtimes.modules import HostModules
from midge_host._runtimes.ports import PortConsole
from midge_host._runtimes.remote import Remote
from midge_host._workload import Workload, run_reporting
from midge_tools._chips import Chip
from midge_tools._compiler import ir
from midge_tools._compiler import types as t
from midge_tools._compiler.emit import entry_symbol
from midge_tools._compiler.layout import Layout
from midge_tools._compiler.rewrite import IMAGE_MODULE
from midge_tools._fit import tick_stack_bytes
from midge_tools._mpy import native_mpy
from midge_tools._program import CheckedProgram
from midge_tools._unix_port import loads_native_code

# MicroPython's clock counts microseconds, which is longer than a native tick takes in the Unix port.
_UNIX_REPEATS = {True: 200, False: 10}
# On a board, its rounding averages out over many ticks, so a workload is run again until they add up to this long.
_ENOUGH_MICROSECONDS, _MOST_RUNS = 500.0, 5

_HEAP_PROBE = """
import gc
gc.collect()
before = gc.mem_alloc()
from midge.control.mixer import Mixer
from midge.control.rotor_lag import RotorLag
from midge.control.rotors import quad_x
from midge.estimation.attitude import AttitudeEstimator
from midge.navigation.wall_follower import WallFollower
stack = AttitudeEstimator(), Mixer(quad_x(0.15, 0.016, 0.0, 5.0)), RotorLag(4, 0.02, 0.001), WallFollower()
gc.collect()
print('', gc.mem_alloc() - before)
del stack
"""

Measures = dict[str, Rows]
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Size:
    name: str
    code_bytes: int  # all that it reaches, shared or not
    stack_bytes: int


@dataclass(frozen=True)
class Kernel(Size):
    mean_us: float
    worst_us: float
    bytecode_us: float | None
    allocated_bytes: int | None  # the most in any tick
    call_us: float | None  # the whole call from the interpreter


_Row = TypeVar("_Row", bound=Size, covariant=True)


@dataclass(frozen=True)
class Bench(Generic[_Row]):
    kernels: Sequence[_Row]
    code_bytes: int
    heap_bytes: int | None
    stack_bytes: int

    def as_json(self) -> dict[str, object]:
        keys = ("name", "mean_us", "worst_us", "bytecode_us", "allocated_bytes")
        return {**vars(self), "kernels": [{key: vars(kernel).get(key) for key in keys} for kernel in self.kernels]}


def sizes(program: CheckedProgram, modules: HostModules, workloads: Sequence[Workload], chip: Chip) -> Bench[Size]:
    """What can be said without running anything."""
    image, linkage = program.image(chip), Linkage(program, modules, Layout(chip.word_size))
    rows = []
    for workload in workloads:
        index = linkage.entry_index(workload.job(workload.make()))
        rows.append(Size(workload.name, image.code_bytes(entry_symbol(index)), tick_stack_bytes(image, index)))
    return Bench(rows, image.size, None, max(row.stack_bytes for row in rows))


def bench(
    program: CheckedProgram,
    modules: HostModules,
    workloads: Sequence[Workload],
    chip: Chip,
    has_firmware: bool,
    progress: Progress = lambda fraction: None,
    with_heap: bool = True,
) -> Bench[Kernel]:
    """For the Pico without its firmware, allocation is counted on the Unix port, and bytecode is not run."""
    is_pico, static = chip == backends.PICO, sizes(program, modules, workloads, chip)
    interpreter = chip if has_firmware or not is_pico else backends.UNIX if loads_native_code() else None
    runner = _Runner(program, modules, workloads, is_pico + bool(interpreter) + (interpreter == chip), progress)
    repeats = _UNIX_REPEATS if interpreter == backends.UNIX else {True: 1, False: 1}
    called: list[Measures] = [{}] * len(workloads)
    bytecode, heap_bytes = called, None
    if interpreter:
        with closing(backends.console(program, interpreter)) as console:
            heap_bytes = _heap_in_use(console) if with_heap and interpreter == chip else None
            called = runner.measure_all(runner.remote(console, interpreter, is_native=True), repeats[True])
    if interpreter == chip:
        with closing(backends.console(program, chip, is_native=False)) as console:
            bytecode = runner.measure_all(runner.remote(console, chip, is_native=False), repeats[False])
    native = runner.measure_all(backends.emulated_core(program, modules), 0) if is_pico else called

    kernels = [
        _kernel(size, net["microseconds"], whole, slow)
        for size, net, whole, slow in zip(static.kernels, native, called, bytecode, strict=True)
    ]
    if interpreter != chip:
        kernels = [replace(kernel, call_us=None) for kernel in kernels]
    return Bench(kernels, static.code_bytes, heap_bytes, static.stack_bytes)


def bench_on_port(
    program: CheckedProgram,
    modules: HostModules,
    workloads: Sequence[Workload],
    board: PortConsole,
    progress: Progress = lambda fraction: None,
    with_heap: bool = True,
) -> Bench[Kernel]:
    """By the board's own clock."""
    chip, runner = board.chip, _Runner(program, modules, workloads, 2, progress)
    static = sizes(program, modules, workloads, chip)
    native_root, bytecode_root = (backends.install_on(board, program, is_native) for is_native in (True, False))
    board.install("timing", {f"{IMAGE_MODULE}.mpy": _image_with_idle_ticks(program, chip)})
    board.restart(native_root)
    heap_bytes = _heap_in_use(board) if with_heap else None

    board.restart("timing", native_root)
    remote = runner.remote(board, chip, is_native=True, has_idle_ticks=True)
    called = runner.measure_all(remote, 1)
    for workload, measures in zip(workloads, called, strict=True):
        for _ in range(min(math.ceil(_ENOUGH_MICROSECONDS / max(_net(measures).sum(), 1.0)), _MOST_RUNS) - 1):
            more = runner.measure(remote, workload, 1)
            measures.update({name: np.r_[values, more[name]] for name, values in measures.items()})
    board.restart(bytecode_root)
    bytecode = runner.measure_all(runner.remote(board, chip, is_native=False), 1)

    kernels = [
        _kernel(size, _net(whole), whole, slow)
        for size, whole, slow in zip(static.kernels, called, bytecode, strict=True)
    ]
    return Bench(kernels, static.code_bytes, heap_bytes, static.stack_bytes)


@dataclass
class _Runner:
    program: CheckedProgram
    modules: HostModules
    workloads: Sequence[Workload]
    passes: int  # over all the workloads, for `progress`
    progress: Progress
    done: int = 0

    def remote(self, console: Console, chip: Chip, is_native: bool, has_idle_ticks: bool = False) -> Backend:
        return Remote(Linkage(self.program, self.modules, Layout(chip.word_size)), console, is_native, has_idle_ticks)

    def measure_all(self, backend: Backend, repeat: int) -> list[Measures]:
        results = []
        for workload in self.workloads:
            results.append(self.measure(backend, workload, repeat))
            self.done += 1
            self.progress(self.done / (self.passes * len(self.workloads)))
        return results

    def measure(self, backend: Backend, workload: Workload, repeat: int) -> Measures:
        subject, timed, sources = workload.make(), workload.timed or slice(0, None), self.modules.sources
        if timed.start:
            run_reporting(Interpreter(), workload.job(subject, slice(timed.start)), sources)
        return run_reporting(backend, replace(workload.job(subject, timed, repeat), outputs=[]), sources).measures


def _image_with_idle_ticks(program: CheckedProgram, chip: Chip) -> bytes:
    """An empty tick that takes the same arguments costs just what the call does, their conversion included."""
    idle = [
        replace(entry, function=replace(entry.function, result=t.NONE, body=[ir.Return(ir.NOTHING)]))
        for entry in program.code.entries
    ]
    functions = [*program.code.functions, *(entry.function for entry in idle)]
    doubled = replace(program, code=replace(program.code, entries=program.code.entries + idle, functions=functions))
    native = doubled.native_module(chip)
    return native_mpy(doubled.image(chip), chip, IMAGE_MODULE, native.qstrs, native.roots_bytes)


def _net(measures: Measures) -> Rows:
    """Each row's time, less that of an empty call. An interrupt that fell in an empty call is not subtracted."""
    calls = measures["call_microseconds"]
    return np.asarray(measures["microseconds"] - np.minimum(calls, np.median(calls) + 1).mean())


def _kernel(size: Size, times: Rows, called: Measures, bytecode: Measures) -> Kernel:
    return Kernel(
        **vars(size),
        mean_us=_rounded(times.mean()),
        worst_us=_rounded(times.max()),
        bytecode_us=_rounded(_net(bytecode).mean()) if bytecode else None,
        allocated_bytes=round(called["allocated_bytes"].max()) if called else None,
        call_us=_rounded(called["microseconds"].mean()) if called else None,
    )


def _heap_in_use(console: Console) -> int:
    """By the flight stack."""
    return int(console.execute(_HEAP_PROBE).split()[-1])


def _rounded(microseconds: float) -> float:
    return round(max(float(microseconds), 0.0), 2)
