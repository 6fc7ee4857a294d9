"""`midge replay`, `midge crosscheck` and `midge emulate`."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import click

from midge_host import _replay
from midge_host._cli import options
from midge_host._crosscheck import Crosscheck
from midge_host._estimator import OURS, Estimator, by_field, inputs_for
from midge_host._flight_workloads import flight_workloads
from midge_host._logs import Samples, read_log
from midge_host._runtimes.job import Backend, Rows
from midge_host._runtimes.modules import HostModules
from midge_host._runtimes.runtime import start
from midge_host._terminal import progress_bar
from midge_host._workload import Workload, run_reporting
from midge_tools._errors import MidgeError
from midge_tools._unix_port import loads_native_code


@click.command()
@click.argument("log", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="FILE.csv", help="One row for each IMU row.")
@options.on(default="native", help="Where the estimator runs. PORT is a board's.")
@options.frame
@click.option("--declination", type=float, default=0.0, metavar="DEG", help="Magnetic north, east of true north.")
@options.seconds
@options.estimator
def replay(
    log: Path, out: Path, on: str, frame: str, declination: float, seconds: float | None, estimator: str | None
) -> None:
    """Run the attitude estimator over a recording.

    LOG is a CSV with t,gx,gy,gz,ax,ay,az and perhaps mx,my,mz, or a folder of imu and mag CSVs.
    If it has the true attitude in qw,qx,qy,qz, the errors are printed.
    """
    chosen = Estimator.parse(estimator or OURS)
    modules = HostModules(chosen.sources())
    if out.resolve() in (module.path.resolve() for module in modules.sources.modules.values()):
        raise MidgeError(f"{out}: the output would overwrite the estimator's source; choose another name")
    workload = chosen.workload(modules)
    subject, ticks = workload.make(), 0
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar("Replaying", is_wanted=not (estimator and on == "cpython")))
        backend: Backend | None = None

        def estimate(samples: Samples) -> dict[str, Rows]:
            nonlocal backend, ticks
            # Started late, so that a bad log is refused before anything is built.
            backend = backend or stack.enter_context(closing(start(on, modules)))
            job = replace(workload, inputs=inputs_for(workload, samples)).job(subject)
            outputs = run_reporting(backend, job, modules.sources, ticks).outputs
            ticks += len(samples)
            return by_field(outputs)

        result = _replay.replay(
            log, out, estimate, frame=frame, declination_degrees=declination, seconds=seconds, progress=progress
        )
    click.echo(result.summary())
    if result.non_finite:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("log", required=False, type=options.PATH)
@options.on(multiple=True, help="Give two or more.  [default: the first three]")
@options.frame
@options.seconds
@options.estimator
def crosscheck(log: Path | None, on: tuple[str, ...], frame: str, seconds: float | None, estimator: str | None) -> None:
    """Run the same input on several runtimes, and name the first tick and field that differ.

    With LOG, that is the estimator over the recording; without, the estimator, mixer, rotor lag and navigator over
    simulated inputs. Compiled runtimes must agree bit for bit, and cpython within a tolerance.
    """
    names = list(dict.fromkeys(on or ["cpython", "native", *["micropython"] * loads_native_code()]))
    if len(names) < 2:
        raise MidgeError("a cross-check needs two different runtimes, as in --on cpython --on native")
    if log:
        chosen = Estimator.parse(estimator or OURS)
        modules = HostModules(chosen.sources())
        workloads = [chosen.workload(modules)]
        next(read_log(log, frame, seconds))  # so that a bad log is refused before anything is built
    elif seconds is not None:
        raise MidgeError("--seconds limits a log; give one, or leave the option out")
    else:
        modules, workloads = flight_workloads(estimator or OURS)
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar("Cross-checking"))
        backends = {name: stack.enter_context(closing(start(name, modules))) for name in names}
        checks = [Crosscheck(backends, modules.sources, workload) for workload in workloads]
        for index, (check, workload) in enumerate(zip(checks, workloads, strict=True)):
            batches = (
                _from_log(workload, log, frame, seconds) if log else [(workload.inputs, (index + 1) / len(checks))]
            )
            for inputs, fraction_done in batches:
                check.feed(inputs)
                progress(fraction_done)
                if check.difference:
                    break
    for check in checks:
        click.echo(check.summary())
    if any(check.difference for check in checks):
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--firmware", type=options.PATH, metavar="FILE", help="A Pico's UF2.  [default: $MIDGE_PICO_FIRMWARE]")
def emulate(firmware: Path | None) -> None:
    """Boot stock MicroPython on an emulated Pico, and print its serial port.

    It runs until it is interrupted, and then forgets its files. Connect with: mpremote connect PORT
    """
    from midge_tools._emulator.board import EmulatedPico, find_firmware  # slow to import

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), EmulatedPico(find_firmware(firmware)) as pico:
        click.echo(pico.port)
        click.echo(f"Connect with: mpremote connect {pico.port}\nCtrl-C switches it off.", err=True)
        pico.wait()


def _from_log(
    workload: Workload, log: Path, frame: str, seconds: float | None
) -> Iterator[tuple[Mapping[str, Rows], float]]:
    blocks = read_log(log, frame, seconds)
    return ((inputs_for(workload, block.samples), block.fraction_done) for block in blocks if len(block.samples))
