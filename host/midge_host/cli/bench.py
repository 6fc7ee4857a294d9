"""`midge bench`."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import click

from midge_host.bench import measure as _bench
from midge_host.bench.companion_workload import companion_workloads
from midge_host.bench.flight_workloads import flight_workloads, other_workloads
from midge_host.bench.free_flyer_workloads import FREE_FLYER_FILES, free_flyer_workloads
from midge_host.bench.loop import BENCHES, Loop, TimedFlight, bench_for, flying_mode, lacks_led, lacks_pins
from midge_host.bench.numerics_workloads import numerics_workloads
from midge_host.bench.user_ticks.calls import KEPT_OFF_BOARDS, WITHOUT_INTERPRETER, Series, Trials
from midge_host.bench.user_ticks.inputs import gather, simulated_time
from midge_host.cli import options
from midge_host.replay.estimator import OURS
from midge_host.runtimes.backends import PICO, UNIX
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.ports import EMULATOR, PortConsole, is_port
from midge_host.runtimes.workload import Workload
from midge_host.terminal import print_table, progress_bar
from midge_tools.compiler.flight_stack import WITHOUT_AUTOPILOT
from midge_tools.emulator import firmware
from midge_tools.errors import MidgeError
from midge_tools.packaging.build import build
from midge_tools.packaging.fit import check_fit
from midge_tools.packaging.program import CheckedProgram, check
from midge_tools.targets.boards import Board, load_board
from midge_tools.targets.image import Image
from midge_tools.targets.unix_port import loads_native_code

_PROGRESS = (0.0, 0.7, 0.8, 1.0)  # of the time that measuring takes, between one program and the next
_TIMES = ["mean µs", "worst µs", "with call", "bytecode µs", "speed-up", "allocated"]
_OWN_RUNTIMES = {PICO.name: EMULATOR, UNIX.name: "micropython"}
_CALL = "Only `with call` counts the call from the interpreter."
_EMULATED = f"Emulated at 125 MHz, with flash-cache stalls. {_CALL}"
_NO_FIRMWARE = "Set MIDGE_PICO_FIRMWARE to time bytecode and to measure the heap."
_NO_BYTECODE = "To time the kernels' bytecode too, give --board pico."
_NO_LOOP = "The flight loop was not timed, since that needs MicroPython's firmware."
_COUNTED = "Allocation was counted on the Unix port."
_UNCOUNTED = "Allocation was not counted, for lack of a Unix port that loads native code."
_STOCK_ONLY = (
    "These are midge's own kernels, without your classes. For those, `midge build` gives the size, "
    "and the report of `midge fly --board` gives the tick times."
)
_ONLY_IN_LOOP = "These are midge's own kernels. Your classes are timed in the flight loop."
_LOOPS_ESTIMATOR = "The flight loop has the board file's estimator, and not that of --estimator."
_NO_PINS = "The flight loop was not timed, since the emulated RP2350 has no pins above 29."
_NO_LED = "They leave out the LED, which is on the radio: that is not emulated."
_APPROXIMATE = "These times are approximate: the emulated RP2350 gives each instruction a fixed cost."
_FLIGHT_SHARE = 0.7  # of the time that measuring a vehicle takes
_ON_UNIX = "Timed in MicroPython's Unix port on this computer. Native times include the call."
_UNTIMED = "No times: midge has no emulator that counts the {}'s cycles. Plug the board in, and add --on PORT."
_ONLY_LOOP = "To time each kernel, plug the board in, and add --on PORT."


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE...]")
@options.board
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@options.on(
    "--port",
    metavar="PORT",
    help="Time the board on this serial port; or insist on pico-emulator or micropython.",
)
@options.inputs
@options.estimator
def bench(
    files: tuple[Path, ...], board: str, as_json: bool, on: str | None, inputs: Path | None, estimator: str | None
) -> None:
    """Measure each tick's time, allocation, code size and stack, in your files or the flight stack.

    With a port, times come from the board there. Without one, the Pico's come from the emulated core (bytecode times
    and the heap need its firmware), and the other boards have only their code size and stack. An RP2 vehicle's
    program is also flown on its emulated firmware, to time its whole loop.
    """
    chosen = load_board(board)
    chip, port = chosen.chip, on if on and is_port(on) else None
    own_runtime = _OWN_RUNTIMES.get(chip.name)
    if on not in (None, port, own_runtime):
        places = filter(None, [own_runtime, "a serial port" * (chip != UNIX)])
        raise MidgeError(f"a build for {board} runs on {' or '.join(places)}, not on {on}")
    if files and estimator:
        raise MidgeError("--estimator goes in the flight stack; give it, or files, but not both")
    if inputs and not files:
        raise MidgeError("--inputs calls the ticks of your own files; name them, as in: midge bench mine.py")
    is_vehicle = bool(chosen.parts) and chip.name in BENCHES and not (files or port)
    has_firmware = not is_vehicle and (bool(on) or firmware.has_firmware())  # a vehicle's heap comes from its flight
    loop = None
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar("Measuring"))
        if is_vehicle and not lacks_pins(chosen) and (on or firmware.has_firmware(chosen.product)):
            loop = _of_loop(chosen, _part_of(progress, 0.0, _FLIGHT_SHARE))
            progress = _part_of(progress, _FLIGHT_SHARE, 1.0)
        timer = _Timer(chosen, port, has_firmware, stack)
        if files:
            program, result, remarks = _of_files(files, inputs, timer, progress)
        else:
            program, result = _of_flight_stack(estimator, timer, progress)
            remarks = [_ONLY_IN_LOOP if loop else _STOCK_ONLY] * bool(chosen.code.classes or chosen.driver_files)
            remarks += [_LOOPS_ESTIMATOR] * bool(loop and estimator) + [WITHOUT_AUTOPILOT] * (not chip.holds_autopilot)
        if is_vehicle and lacks_pins(chosen):
            remarks.append(_NO_PINS)
        elif is_vehicle and not loop:
            remarks.append(f"{_NO_LOOP} {firmware.firmware_advice(chosen.product)}.")
        if port:
            note = f"Measured on {port} ({timer.console.identity}), by its own clock. {_CALL}"
        elif own_runtime:
            note = _ON_UNIX if chip == UNIX else _EMULATED
            if chip != UNIX and not has_firmware:
                lacking = _NO_BYTECODE if is_vehicle else _NO_FIRMWARE
                note += f"\n{lacking} {_COUNTED if loads_native_code() else _UNCOUNTED}"
        else:
            note = _ONLY_LOOP if loop else _UNTIMED.format(chip.name)
    if result.too_large:
        click.echo(f"Too large for the board's heap, and so not run there: {', '.join(result.too_large)}.", err=True)
    if as_json:
        click.echo(json.dumps(result.as_json() | ({"loop": loop and loop.as_json()} if is_vehicle else {})))
        for line in remarks if timer.is_timed else [note]:
            click.echo(line, err=True)
        return
    rows = [
        [kernel.name, *_times(kernel) * timer.is_timed, f"{kernel.code_bytes:,}", kernel.stack_bytes]
        for kernel in result.kernels
    ]
    print_table(["kernel", *_TIMES * timer.is_timed, "code", "stack"], rows)
    click.echo(_totals("The program" if files else "The flight stack", result, program.image(chip), chosen))
    click.echo("\n".join([note, *remarks]))
    if loop:
        _print_loop(loop, chosen)


@dataclass
class _Timer:
    """Measures in the way that the options ask for."""

    board: Board
    port: str | None
    has_firmware: bool
    resources: ExitStack

    @property
    def is_timed(self) -> bool:
        return bool(self.port) or self.board.chip.name in _OWN_RUNTIMES

    @cached_property
    def console(self) -> PortConsole:
        assert self.port
        return self.resources.enter_context(closing(PortConsole(self.port, self.board.chip)))

    def measure(
        self,
        program: CheckedProgram,
        modules: HostModules,
        loads: Sequence[_bench.Load],
        progress: _bench.Progress,
        with_heap: bool = True,
    ) -> _bench.Bench:
        if self.port:
            return _bench.bench_on_port(program, modules, loads, self.console, progress, with_heap)
        if self.is_timed:
            return _bench.bench(program, modules, loads, self.board.chip, self.has_firmware, progress, with_heap)
        return _bench.sizes(program, modules, loads, self.board.chip)


@simulated_time()
def _of_files(
    files: Sequence[Path], script: Path | None, timer: _Timer, progress: _bench.Progress
) -> tuple[CheckedProgram, _bench.Bench, list[str]]:
    """A tick that has no call to time still has its sizes."""
    chip, inputs = timer.board.chip, gather(files, script, with_calls=timer.is_timed)
    program, modules, series = inputs.program, inputs.modules, inputs.series
    check_fit(program, build(program, chip), timer.board)
    result = _bench.sizes(program, modules, series, chip)
    if chip == UNIX:
        trials = Trials(program, modules)
        series = [trials.with_repeats(one, _bench.UNIX_REPEATS[True]) for one in series]
    if timed := [one for one in series if one.returning]:
        measured = timer.measure(program, modules, timed, progress)
        by_name = {kernel.name: kernel for kernel in measured.kernels}
        kernels = [by_name.get(size.name, size) for size in result.kernels]
        result = replace(measured, kernels=kernels, stack_bytes=result.stack_bytes)
    return program, result, [one.account(*_caveats(one, timer)) for one in series if timer.is_timed]


def _caveats(series: Series, timer: _Timer) -> list[str]:
    if timer.port:
        return [KEPT_OFF_BOARDS] * (not series.suits_a_board)
    if not (series.uses_hardware or series.reads_clock):
        return []
    if timer.board.chip == UNIX:
        return ["Not timed: the Unix port would ask CPython for the hardware or the clock."]
    return [WITHOUT_INTERPRETER]


def _of_flight_stack(
    estimator: str | None, timer: _Timer, progress: _bench.Progress
) -> tuple[CheckedProgram, _bench.Bench]:
    parts = [_part_of(progress, start, end) for start, end in pairwise(_PROGRESS)]
    has_autopilot = timer.board.chip.holds_autopilot
    modules, workloads = flight_workloads(estimator or OURS, has_autopilot)
    others = [one for one in other_workloads() if not (estimator and one.name.startswith("attitude"))]
    workloads = sorted([*workloads, *others], key=lambda workload: workload.name)
    program = check(modules.sources)
    check_fit(program, build(program, timer.board.chip), timer.board)
    result = timer.measure(program, modules, workloads, parts[0], with_heap=has_autopilot)
    # The rest are programs of their own, so that the totals stay those of the flight stack.
    for turn, outside in enumerate((_outside_the_stack, companion_workloads), 1):
        modules, workloads = outside()
        extras = timer.measure(check(modules.sources), modules, workloads, parts[turn], with_heap=False)
        kernels, too_large = [*result.kernels, *extras.kernels], [*result.too_large, *extras.too_large]
        result = replace(result, kernels=kernels, too_large=too_large)
    return program, result


def _of_loop(board: Board, progress: _bench.Progress) -> Loop:
    with bench_for(board) as sitl:
        return TimedFlight(sitl, progress).fly()


def _part_of(progress: _bench.Progress, start: float, end: float) -> _bench.Progress:
    return lambda fraction: progress(start + (end - start) * fraction)


def _print_loop(loop: Loop, board: Board) -> None:
    flooded = ", with its link flooded" * ("link" in board.parts)
    click.echo(f"\nYour flight loop at {loop.rate} Hz, on emulated stock firmware, {flying_mode(board)[1]}{flooded}:")
    rows = [
        ["a tick", f"{loop.mean_us:,.0f}", f"{loop.worst_us:,.0f}"],
        ["gyroscope to motors", f"{loop.mean_latency_us:,.0f}", f"{loop.worst_latency_us:,.0f}"],
    ]
    print_table(["", "mean µs", "worst µs"], rows)
    click.echo(
        f"{loop.overruns:,} of {loop.ticks:,} ticks overran. In bytes: allocated in the air {loop.allocated_bytes:,}, "
        f"free in flight {loop.free_in_flight_bytes:,}, free after saving {loop.free_after_saving_bytes:,}."
    )
    if board.chip != PICO:
        click.echo(_APPROXIMATE + f" {_NO_LED}" * lacks_led(board))


def _outside_the_stack() -> tuple[HostModules, list[Workload]]:
    modules, numerics = numerics_workloads(*FREE_FLYER_FILES)
    return modules, [*numerics, *free_flyer_workloads()]


def _times(kernel: _bench.Size) -> list[object]:
    if not isinstance(kernel, _bench.Kernel):
        return [None] * len(_TIMES)
    times = (kernel.mean_us, kernel.worst_us, kernel.call_us, kernel.bytecode_us)
    return [
        *(None if time is None else f"{time:,.{1 if time >= 2 else 2}f}" for time in times),
        f"{kernel.bytecode_us / kernel.mean_us:.0f}×" if kernel.bytecode_us and kernel.mean_us else None,
        kernel.allocated_bytes,
    ]


def _totals(subject: str, result: _bench.Bench, image: Image, board: Board) -> str:
    def against(used: int, limit: int | None) -> str:
        return f"{used:,}" if limit is None else f"{used:,} (limit {limit:,})"

    parts = [f"native image {result.code_bytes:,}"]
    if image.data or board.limits.code_bytes is not None:
        parts.append(f"of which executable {against(len(image.code), board.limits.code_bytes)}")
    if result.heap_bytes:
        parts.append(f"heap in use {result.heap_bytes:,}")
    parts.append(f"deepest stack {against(result.stack_bytes, board.limits.stack_bytes)}")
    return f"{subject}, in bytes: {', '.join(parts)}."
