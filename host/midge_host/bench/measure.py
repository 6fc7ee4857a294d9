"""Measures each tick of a program: its time, native and as bytecode, its allocation, code and stack."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from midge_host.bench.user_ticks.calls import Series
from midge_host.bench.worst_ticks import peaks
from midge_host.runtimes import backends
from midge_host.runtimes.consoles import Console
from midge_host.runtimes.job import Backend, Rows
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.machines import CYCLES_PER_MICROSECOND
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.ports import OutOfMemoryError, PortConsole
from midge_host.runtimes.remote import Remote
from midge_host.runtimes.workload import Workload, run_reporting
from midge_host.simulator.vehicle import Vehicle
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.emit import entry_symbol
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.rewrite import IMAGE_MODULE
from midge_tools.packaging.fit import tick_stack_bytes
from midge_tools.packaging.mpy import native_mpy
from midge_tools.packaging.program import CheckedProgram
from midge_tools.targets.chips import Chip
from midge_tools.targets.unix_port import loads_native_code

# MicroPython's clock counts microseconds, which is longer than a native tick takes in the Unix port.
UNIX_REPEATS = {True: 200, False: 10}
# On a board, its rounding averages out over many ticks, so a workload is run again until they add up to this long.
_ENOUGH_MICROSECONDS, _MOST_RUNS = 500.0, 5
_PEAKS_ON_A_PORT = 3  # each takes a copy of the whole state
_CALLS_ON_THE_EMULATOR, _CALLS_ON_A_PORT = 3, 16

_HEAP_PROBE = """
import gc
gc.collect()
before = gc.mem_alloc()
import {image}
{statements}
gc.collect()
print('', gc.mem_alloc() - before)
stack = None
"""
_AUTOPILOT = """
from midge.autopilot.autopilot import Autopilot
from midge.control.airframe import Airframe, Motor
from midge.numerics.spatial import Vector3
stack = Airframe({mass!r}, Vector3{inertia!r}, [Motor(Vector3(*m[0]), *m[1:]) for m in {motors!r}])
stack = Autopilot(stack)
"""

Load = Workload | Series  # one of midge's ticks with its inputs, or a user's with its calls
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


_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Bench:
    kernels: Sequence[Size]  # a Kernel for each that was run
    code_bytes: int
    heap_bytes: int | None
    stack_bytes: int
    too_large: Sequence[str] = ()  # what did not fit in the board's heap, and so was not measured there

    def as_json(self) -> dict[str, object]:
        keys = ("name", "mean_us", "worst_us", "bytecode_us", "allocated_bytes")
        totals = {key: vars(self)[key] for key in ("code_bytes", "heap_bytes", "stack_bytes")}
        return {"kernels": [{key: vars(kernel).get(key) for key in keys} for kernel in self.kernels], **totals}


def sizes(program: CheckedProgram, modules: HostModules, workloads: Sequence[Load], chip: Chip) -> Bench:
    """What can be said without running anything."""
    image, linkage = program.image(chip), Linkage(program, modules, Layout(chip.word_size))
    rows = []
    for workload in workloads:
        index = workload.entry if isinstance(workload, Series) else linkage.entry_index(workload.job(workload.make()))
        rows.append(Size(workload.name, image.code_bytes(entry_symbol(index)), tick_stack_bytes(image, index)))
    return Bench(rows, image.size, None, max(row.stack_bytes for row in rows))


def bench(
    program: CheckedProgram,
    modules: HostModules,
    workloads: Sequence[Load],
    chip: Chip,
    has_firmware: bool,
    progress: Progress = lambda fraction: None,
    with_heap: bool = True,
) -> Bench:
    """For the Pico without its firmware, allocation is counted on the Unix port, and bytecode is not run."""
    is_pico, static = chip == backends.PICO, sizes(program, modules, workloads, chip)
    interpreter = chip if has_firmware or not is_pico else backends.UNIX if loads_native_code() else None
    runner = _Runner(program, modules, workloads, is_pico + bool(interpreter) + (interpreter == chip), progress)
    runner.is_emulated = runner.is_on_a_board = interpreter == backends.PICO
    if runner.is_emulated:
        runner.workloads = [runner.in_cycles(one) if isinstance(one, Series) else one for one in workloads]
    repeats = UNIX_REPEATS if interpreter == backends.UNIX else {True: 1, False: 1}
    called: list[Measures] = [{}] * len(workloads)
    bytecode, heap_bytes = called, None
    if interpreter:
        with closing(backends.console(program, interpreter)) as console:
            heap_bytes = runner.heap_in_use(console) if with_heap and interpreter == chip else None
            called = runner.interpret_all(console, interpreter, True, repeats[True])
    if interpreter == chip:
        with closing(backends.console(program, chip, is_native=False)) as console:
            bytecode = runner.interpret_all(console, chip, False, repeats[False])
    uncounted = [not measures and not _asks_the_host(one) for one, measures in zip(workloads, called, strict=True)]
    if interpreter and any(uncounted) and loads_native_code():  # whether a tick allocates does not depend on the chip
        with closing(backends.console(program, backends.UNIX)) as console:
            on_unix = runner.remote(console, backends.UNIX, is_native=True)
            called = [
                {"allocated_bytes": runner.measure(on_unix, workload, 1)["allocated_bytes"]} if is_wanted else measures
                for workload, measures, is_wanted in zip(workloads, called, uncounted, strict=True)
            ]
    native, worst = called, [0.0] * len(workloads)
    if is_pico:
        core = backends.emulated_core(program, modules)
        native = [runner.measure(core, workload, 0) for workload in runner.in_turn()]
        worst = [
            max((runner.measure(core, peak, 0)["microseconds"][0] for peak in runner.peaks(one)), default=0.0)
            for one in workloads
        ]

    kernels = [
        _kernel(size, net["microseconds"], peak, whole, slow) if net else size
        for size, net, peak, whole, slow in zip(static.kernels, native, worst, called, bytecode, strict=True)
    ]
    if interpreter != chip:
        kernels = [replace(kernel, call_us=None) if isinstance(kernel, Kernel) else kernel for kernel in kernels]
    return Bench(kernels, static.code_bytes, heap_bytes, static.stack_bytes, runner.too_large)


def bench_on_port(
    program: CheckedProgram,
    modules: HostModules,
    workloads: Sequence[Load],
    board: PortConsole,
    progress: Progress = lambda fraction: None,
    with_heap: bool = True,
) -> Bench:
    """By the board's own clock."""
    chip, runner = board.chip, _Runner(program, modules, workloads, 2, progress, is_on_a_board=True)
    static = sizes(program, modules, workloads, chip)
    native_root, bytecode_root = (backends.install_on(board, program, is_native) for is_native in (True, False))
    board.install("timing", {f"{IMAGE_MODULE}.mpy": _image_with_idle_ticks(program, chip)})
    board.restart(native_root)
    heap_bytes = runner.heap_in_use(board) if with_heap else None

    board.restart("timing", native_root)
    remote = runner.remote(board, chip, is_native=True, has_idle_ticks=True)
    called = runner.interpret_all(board, chip, True, 1, has_idle_ticks=True)
    worst = [0.0] * len(workloads)
    for index, (workload, measures) in enumerate(zip(workloads, called, strict=True)):
        if not measures:
            continue
        for _ in range(min(math.ceil(_ENOUGH_MICROSECONDS / max(_net(measures).sum(), 1.0)), _MOST_RUNS) - 1):
            more = runner.measure(remote, workload, 1)
            measures.update({name: np.r_[values, more[name]] for name, values in measures.items()})
        for peak in runner.peaks(workload)[:_PEAKS_ON_A_PORT]:
            if alone := runner.if_it_fits(
                board, f"{workload.name}'s worst ticks", partial(runner.measure, remote, peak, 1)
            ):
                worst[index] = max(worst[index], _net(alone)[0])
    board.restart(bytecode_root)
    bytecode = runner.interpret_all(board, chip, False, 1)

    kernels = [
        _kernel(size, _net(whole), peak, whole, slow) if whole else size
        for size, peak, whole, slow in zip(static.kernels, worst, called, bytecode, strict=True)
    ]
    return Bench(kernels, static.code_bytes, heap_bytes, static.stack_bytes, runner.too_large)


@dataclass
class _Runner:
    program: CheckedProgram
    modules: HostModules
    workloads: Sequence[Load]
    passes: int  # over all the workloads, for `progress`
    progress: Progress
    is_emulated: bool = False  # the board is
    is_on_a_board: bool = False
    done: int = 0
    too_large: list[str] = field(default_factory=list)

    def remote(self, console: Console, chip: Chip, is_native: bool, has_idle_ticks: bool = False) -> Remote:
        return Remote(Linkage(self.program, self.modules, Layout(chip.word_size)), console, is_native, has_idle_ticks)

    def heap_in_use(self, console: Console) -> int | None:
        if isinstance(self.workloads[0], Series):
            if not isinstance(console, PortConsole):
                self.remote(console, backends.UNIX, is_native=True).allow_imports()
            imports = "".join(f"__import__({module.name!r})\n" for module in self.modules.sources.given)
            used = self.if_it_fits(console, "the modules", partial(_heap_taken_by, console, imports))
        else:
            used = self.if_it_fits(console, "the autopilot", partial(_heap_of_autopilot, console))
        if used and isinstance(console, PortConsole):
            console.restart()
        return used

    def interpret_all(
        self, console: Console, chip: Chip, is_native: bool, repeat: int, has_idle_ticks: bool = False
    ) -> list[Measures]:
        """A workload that does not fit has no measures."""
        remote, suffix = self.remote(console, chip, is_native, has_idle_ticks), "" if is_native else " as bytecode"

        def measures(workload: Load) -> Measures:
            work = partial(self.measure, remote, workload, repeat)
            return self.if_it_fits(console, workload.name + suffix, work) or {}

        return [measures(workload) if self._runs_in(console, workload) else {} for workload in self.in_turn()]

    def _runs_in(self, console: Console, workload: Load) -> bool:
        """The emulated Pico has nothing wired to it."""
        if not isinstance(workload, Series):
            return True
        if not isinstance(console, PortConsole):
            return not _asks_the_host(workload)
        return workload.suits_a_board and not (workload.uses_hardware and self.is_emulated)

    def if_it_fits(self, console: Console, name: str, work: Callable[[], _Result]) -> _Result | None:
        try:
            return work()
        except OutOfMemoryError:
            assert isinstance(console, PortConsole)
            console.restart()
            self.too_large += [name] * (name not in self.too_large)
            return None

    def in_turn(self) -> Iterator[Load]:
        for workload in self.workloads:
            yield workload
            self.done += 1
            self.progress(self.done / (self.passes * len(self.workloads)))

    def peaks(self, workload: Load) -> list[Workload]:
        """Single ticks, the likeliest to be the worst first."""
        if isinstance(workload, Series) or not workload.searched:
            return []
        return [peak.workload for peak in peaks(self.program, self.modules, workload.searched())]

    def measure(self, backend: Backend, workload: Load, repeat: int) -> Measures:
        if isinstance(workload, Series):
            return self._measure_calls(backend, workload, repeat)
        subject, timed, sources = workload.make(), workload.timed or slice(0, None), self.modules.sources
        if timed.start:
            run_reporting(
                backends.native(self.program, self.modules), workload.job(subject, slice(timed.start)), sources
            )
        repeat = repeat if workload.is_repeatable else min(repeat, 1)
        return run_reporting(backend, replace(workload.job(subject, timed, repeat), outputs=[]), sources).measures

    def in_cycles(self, series: Series) -> Series:
        """With each call's work as the core counts it, since a float routine's time depends on its operands."""
        core, calls = backends.emulated_core(self.program, self.modules), series.returning
        times = [run_reporting(core, call.restarted(), self.modules.sources).measures["microseconds"] for call in calls]
        cycles = (round(time[0] * CYCLES_PER_MICROSECOND) for time in times)
        return replace(series, calls=[replace(call, work=work) for call, work in zip(calls, cycles, strict=True)])

    def _measure_calls(self, backend: Backend, series: Series, repeat: int) -> Measures:
        """Each call's objects must be sent to a board, which takes an emulated one a second, so it gets a sample."""
        most = len(series.calls) + 1
        if self.is_on_a_board and isinstance(backend, Remote):
            most = _CALLS_ON_THE_EMULATOR if self.is_emulated else _CALLS_ON_A_PORT
        calls, counts = zip(*series.sample(most), strict=True)
        each = [run_reporting(backend, call.restarted(repeat), self.modules.sources).measures for call in calls]
        return {name: np.repeat([measures[name][0] for measures in each], counts) for name in each[0]}


def _asks_the_host(workload: Load) -> bool:
    """On the Unix port, where that would take nearly all of the time and the memory."""
    return isinstance(workload, Series) and (workload.uses_hardware or workload.reads_clock)


def _image_with_idle_ticks(program: CheckedProgram, chip: Chip) -> bytes:
    """An empty tick that takes the same arguments costs just what the call does, their conversion included."""
    idle = [
        replace(entry, function=replace(entry.function, result=t.NONE, body=[ir.Return(ir.NOTHING)]))
        for entry in program.code.entries
    ]
    functions = [*program.code.functions, *(entry.function for entry in idle)]
    doubled = CheckedProgram(
        program.names, replace(program.code, entries=program.code.entries + idle, functions=functions)
    )
    native = doubled.native_module(chip)
    return native_mpy(doubled.image(chip), chip, IMAGE_MODULE, native.qstrs, native.roots_bytes)


def _net(measures: Measures) -> Rows:
    """Each row's time, less that of an empty call. An interrupt that fell in an empty call is not subtracted."""
    calls = measures["call_microseconds"]
    return np.asarray(measures["microseconds"] - np.minimum(calls, np.median(calls) + 1).mean())


def _kernel(size: Size, times: Rows, peak: float, called: Measures, bytecode: Measures) -> Kernel:
    return Kernel(
        **vars(size),
        mean_us=_rounded(times.mean()),
        worst_us=_rounded(max(times.max(), peak)),
        bytecode_us=_rounded(_net(bytecode).mean()) if bytecode else None,
        allocated_bytes=round(called["allocated_bytes"].max()) if called else None,
        call_us=_rounded(called["microseconds"].mean()) if "microseconds" in called else None,
    )


def _heap_of_autopilot(console: Console) -> int:
    """The default vehicle's, with no explorer."""
    airframe = Vehicle.load().airframe()
    motors = [(m.position.components(), m.spin, m.pulses, m.lag, m.thrust, m.torque) for m in airframe.motors]
    statements = _AUTOPILOT.format(mass=airframe.mass, inertia=airframe.inertia.components(), motors=motors)
    return _heap_taken_by(console, statements)


def _heap_taken_by(console: Console, statements: str) -> int:
    """With the native image."""
    return int(console.execute(_HEAP_PROBE.format(image=IMAGE_MODULE, statements=statements)).split()[-1])


def _rounded(microseconds: float) -> float:
    return round(max(float(microseconds), 0.0), 2)
