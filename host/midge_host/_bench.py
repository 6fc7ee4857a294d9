"""Measures each tick of the flight stack: its time, native and as bytecode, its allocation, code and stack."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from midge_host._runtimes import backends
from midge_host._runtimes.interpreter import Interpreter
from midge_host._runtimes.job import Backend, Job, Rows
from midge_host._runtimes.linkage import Linkage
from midge_host._runtimes.modules import HostModules
from midge_host._workload import Workload, run_reporting
from midge_tools._chips import Chip
from midge_tools._compiler.emit import entry_symbol
from midge_tools._compiler.layout import Layout
from midge_tools._program import CheckedProgram
from midge_tools._unix_port import loads_native_code

# The Unix port's clock counts microseconds, which is longer than a native tick takes there.
_UNIX_REPEATS = {True: 200, False: 10}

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
print(gc.mem_alloc() - before)
"""

Measures = dict[str, Rows]


@dataclass(frozen=True)
class Kernel:
    name: str
    mean_us: float
    worst_us: float
    bytecode_us: float | None
    allocated_bytes: int | None  # the most in any tick
    call_us: float | None  # the whole call from the interpreter
    code_bytes: int  # all that it reaches, shared or not
    stack_bytes: int


@dataclass(frozen=True)
class Bench:
    kernels: list[Kernel]
    code_bytes: int
    heap_bytes: int | None
    stack_bytes: int

    def as_json(self) -> dict[str, object]:
        keys = ("name", "mean_us", "worst_us", "bytecode_us", "allocated_bytes")
        return {**vars(self), "kernels": [{key: getattr(kernel, key) for key in keys} for kernel in self.kernels]}


def bench(
    program: CheckedProgram,
    modules: HostModules,
    workloads: Sequence[Workload],
    chip: Chip,
    has_firmware: bool,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Bench:
    """For the Pico without its firmware, allocation is counted on the Unix port, and bytecode is not run."""
    is_pico = chip == backends.PICO
    interpreter = chip if has_firmware or not is_pico else backends.UNIX if loads_native_code() else None
    total, done = len(workloads) * (is_pico + bool(interpreter) + (interpreter == chip)), 0

    def measure(backend: Backend, repeat: int) -> list[Measures]:
        nonlocal done
        results = []
        with closing(backend):
            for workload in workloads:
                results.append(run_reporting(backend, _timed_job(workload, repeat, modules), modules.sources).measures)
                done += 1
                progress(done / total)
        return results

    def in_micropython(target: Chip, is_native: bool) -> list[Measures]:
        repeat = _UNIX_REPEATS[is_native] if target == backends.UNIX else 1
        return measure(backends.micropython(program, modules, target, is_native), repeat)

    unmeasured: list[Measures] = [{}] * len(workloads)
    called = in_micropython(interpreter, is_native=True) if interpreter else unmeasured
    native = measure(backends.emulated_core(program, modules), 0) if is_pico else called
    bytecode = in_micropython(chip, is_native=False) if interpreter == chip else unmeasured

    image, linkage = program.image(chip), Linkage(program, modules, Layout(chip.word_size))
    kernels = []
    for workload, whole, net, slow in zip(workloads, called, native, bytecode, strict=True):
        symbol = entry_symbol(linkage.entry_index(workload.job(workload.make())))
        kernels.append(
            Kernel(
                workload.name,
                mean_us=_rounded(net["microseconds"].mean()),
                worst_us=_rounded(net["microseconds"].max()),
                bytecode_us=_rounded((slow["microseconds"] - slow["call_microseconds"]).mean()) if slow else None,
                allocated_bytes=round(whole["allocated_bytes"].max()) if whole else None,
                call_us=_rounded(whole["microseconds"].mean()) if interpreter == chip else None,
                code_bytes=image.code_bytes(symbol),
                stack_bytes=image.stack_bytes(symbol),
            )
        )
    heap_bytes = _heap_in_use(program, chip) if interpreter == chip else None
    return Bench(kernels, len(image.code), heap_bytes, max(kernel.stack_bytes for kernel in kernels))


def _timed_job(workload: Workload, repeat: int, modules: HostModules) -> Job:
    subject, timed = workload.make(), workload.timed or slice(0, None)
    if timed.start:
        run_reporting(Interpreter(), workload.job(subject, slice(timed.start)), modules.sources)
    return workload.job(subject, timed, repeat)


def _heap_in_use(program: CheckedProgram, chip: Chip) -> int:
    with closing(backends.console(program, chip)) as console:
        return int(console.execute(_HEAP_PROBE))


def _rounded(microseconds: float) -> float:
    return round(float(microseconds), 2)
