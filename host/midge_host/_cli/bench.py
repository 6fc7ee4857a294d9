"""`midge bench`."""

import json
import os

import click

from midge_host import _bench
from midge_host._cli import options
from midge_host._estimator import OURS
from midge_host._flight_workloads import flight_workloads, other_workloads
from midge_host._runtimes.backends import PICO
from midge_host._terminal import print_table, progress_bar
from midge_tools._boards import load_board
from midge_tools._errors import MidgeError
from midge_tools._program import check

_HEADINGS = ["kernel", "mean µs", "worst µs", "with call", "bytecode µs", "speed-up", "allocated", "code", "stack"]
_EMULATED = (
    "Emulated at 125 MHz, without flash-cache stalls: a real board is slower. "
    "Only `with call` counts the call from the interpreter."
)
_NO_FIRMWARE = (
    "Set MIDGE_PICO_FIRMWARE to time bytecode and to measure the heap. Allocation was counted on the Unix port."
)
_ON_UNIX = "Timed in MicroPython's Unix port on this computer. Native times include the call."


@click.command()
@options.board
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option("--on", type=options.RUNTIME, help="Insist on the board's own: pico-emulator or micropython.")
@options.estimator
def bench(board: str, as_json: bool, on: str | None, estimator: str | None) -> None:
    """Measure the time, allocation, code size and stack of each tick function.

    For the Pico, native times come from the emulated core. Bytecode times and the heap need $MIDGE_PICO_FIRMWARE.
    """
    chip = load_board(board).chip
    own_runtime = "pico-emulator" if chip == PICO else "micropython"
    if on not in (None, own_runtime):
        raise MidgeError(f"a build for {board} runs on {own_runtime}, not on {on}; leave --on out")
    has_firmware = bool(on or os.environ.get("MIDGE_PICO_FIRMWARE"))
    with progress_bar("Measuring") as progress:
        modules, workloads = flight_workloads(estimator or OURS)
        others = [one for one in other_workloads() if not (estimator and one.name.startswith("attitude"))]
        workloads = sorted([*workloads, *others], key=lambda workload: workload.name)
        result = _bench.bench(check(modules.sources), modules, workloads, chip, has_firmware, progress)
    if as_json:
        click.echo(json.dumps(result.as_json()))
        return
    print_table(_HEADINGS, [_row(kernel) for kernel in result.kernels])
    heap = f", heap in use {result.heap_bytes:,}" if result.heap_bytes else ""
    click.echo(f"In bytes: native image {result.code_bytes:,}{heap}, deepest stack {result.stack_bytes:,}.")
    click.echo(_ON_UNIX if chip != PICO else _EMULATED if has_firmware else f"{_EMULATED}\n{_NO_FIRMWARE}")


def _row(kernel: _bench.Kernel) -> list[object]:
    times = (kernel.mean_us, kernel.worst_us, kernel.call_us, kernel.bytecode_us)
    return [
        kernel.name,
        *(None if time is None else f"{time:,.{1 if time >= 2 else 2}f}" for time in times),
        kernel.bytecode_us and f"{kernel.bytecode_us / kernel.mean_us:.0f}×",
        kernel.allocated_bytes,
        f"{kernel.code_bytes:,}",
        kernel.stack_bytes,
    ]
