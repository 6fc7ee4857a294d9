"""`midge replay`, `midge crosscheck` and `midge emulate`."""

import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import click

from midge_host.bench.flight_workloads import flight_workloads
from midge_host.bench.user_ticks.comparison import Comparison
from midge_host.bench.user_ticks.inputs import gather, simulated_time
from midge_host.cli import options
from midge_host.formats.recordings import AidedSamples, Block, Samples, read_log
from midge_host.replay import run as _replay
from midge_host.replay.estimator import OURS, attitude_workload, by_field
from midge_host.replay.position import estimates_from, inputs_of, position_workload
from midge_host.runtimes.crosscheck import Crosscheck
from midge_host.runtimes.job import Backend, Rows
from midge_host.runtimes.runtime import start
from midge_host.runtimes.workload import Subject, Workload, run_reporting
from midge_host.terminal import progress_bar
from midge_tools.errors import MidgeError, UnavailableError
from midge_tools.targets.boards import load_board
from midge_tools.targets.boards.products import PRODUCTS
from midge_tools.targets.unix_port import require_native_code


@click.command()
@click.argument("log", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="FILE.csv", help="One row for each IMU row.")
@options.on(default="native", help="Where the estimator runs. PORT is a board's.")
@options.frame
@options.declination
@options.seconds
@options.estimator
def replay(
    log: Path, out: Path, on: str, frame: str, declination: float | None, seconds: float | None, estimator: str | None
) -> None:
    """Estimate the attitude over a recording, and with GPS the position and velocity too.

    LOG is a CSV with t,gx,gy,gz,ax,ay,az and perhaps mx,my,mz; a folder of imu, mag, baro and gps CSVs, or a
    phone's; a PX4 .ulg; or an ArduPilot .bin. For those last two, --frame sets only the output's axes.
    If the log has the true attitude in qw,qx,qy,qz, the errors are printed.
    """
    modules, workload = attitude_workload(estimator)
    if out.resolve() in (module.file for module in modules.sources.modules.values()):
        raise MidgeError(f"{out}: the output would overwrite the estimator's source; choose another name")
    ticks = 0
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar("Replaying", is_wanted=not (estimator and on == "cpython")))
        running: tuple[Backend, Subject] | None = None

        def estimate(samples: Samples) -> dict[str, Rows]:
            nonlocal modules, workload, running, ticks
            if not running:  # started late, so that a bad log is refused before anything is built
                if isinstance(samples, AidedSamples):
                    modules, workload = position_workload(declination)
                running = stack.enter_context(closing(start(on, modules))), workload.make()
            backend, subject = running
            job = replace(workload, inputs=inputs_of(workload, samples)).job(subject)
            outputs = run_reporting(backend, job, modules.sources, ticks).outputs
            ticks += len(samples)
            return estimates_from(outputs) if isinstance(samples, AidedSamples) else by_field(outputs)

        result = _replay.replay(
            log,
            out,
            estimate,
            frame=frame,
            declination_degrees=declination or 0.0,
            seconds=seconds,
            with_gps=not estimator,
            progress=progress,
        )
    click.echo(result.summary())
    if result.non_finite.count:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[FILE.py... | LOG]")
@options.on(multiple=True, help="Give two or more.  [default: the first three]")
@options.inputs
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0.0),
    default=1e-4,
    metavar="SHARE",
    help="For your files: how far cpython's floats may be from compiled ones, as a share of a field's largest value.",
)
@options.frame
@options.seconds
@options.estimator
def crosscheck(
    paths: tuple[Path, ...],
    on: tuple[str, ...],
    inputs: Path | None,
    tolerance: float,
    frame: str,
    seconds: float | None,
    estimator: str | None,
) -> None:
    """Run the same input on several runtimes, and name the first tick and field that differ.

    With Python files, their ticks run. With LOG, what `midge replay` runs over it; with neither, the estimator, mixer,
    rotor lag, navigator and autopilot over simulated inputs. Compiled runtimes must agree bit for bit, and cpython
    within a tolerance.
    """
    names = list(dict.fromkeys(on or _usual_runtimes()))
    if len(names) < 2:
        raise MidgeError("a cross-check needs two different runtimes, as in --on cpython --on native")
    are_modules = [path.suffix == ".py" for path in paths]
    if len(paths) > 1 and not all(are_modules):
        raise MidgeError("give Python files, or one log")
    for option in ("frame", "seconds", "estimator") if any(are_modules) else ("inputs", "tolerance"):
        if options.was_given(option):
            raise MidgeError(f"--{option} is {'not' if any(are_modules) else 'only'} for a cross-check of Python files")
    if any(are_modules):
        _crosscheck_files(paths, names, inputs, tolerance)
    else:
        _crosscheck_flight_stack(paths[0] if paths else None, names, frame, seconds, estimator)


def _usual_runtimes() -> list[str]:
    try:
        require_native_code()
    except UnavailableError as error:
        click.echo(f"Leaving out micropython: {error}.", err=True)
        return ["cpython", "native"]
    return ["cpython", "native", "micropython"]


@simulated_time()
def _crosscheck_files(files: Sequence[Path], names: list[str], script: Path | None, tolerance: float) -> None:
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar("Cross-checking"))
        inputs = gather(files, script)
        backends = {name: stack.enter_context(closing(start(name, inputs.modules))) for name in names}
        verdicts = []
        for series in inputs.series:
            verdicts.append(Comparison(inputs.linkage, backends, series, tolerance).verdict())
            progress(len(verdicts) / len(inputs.series))
    click.echo("\n".join([*(verdict.text for verdict in verdicts), "", *(one.account() for one in inputs.series)]))
    if any(verdict.differs for verdict in verdicts) or not any(verdict.is_compared for verdict in verdicts):
        raise click.exceptions.Exit(1)


def _crosscheck_flight_stack(
    log: Path | None, names: list[str], frame: str, seconds: float | None, estimator: str | None
) -> None:
    if log:
        modules, workload = attitude_workload(estimator)
        with progress_bar("Reading") as progress:
            recording = read_log(log, frame, seconds, with_gps=not estimator, progress=progress)
        blocks = chain([next(recording)], recording)  # so that a bad log is refused before anything is built
        if recording.first_fix is not None:
            modules, workload = position_workload()
        workloads = [workload]
    elif seconds is not None:
        raise MidgeError("--seconds limits a log; give one, or leave the option out")
    else:
        modules, workloads = flight_workloads(estimator or OURS)
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar("Cross-checking"))
        backends = {name: stack.enter_context(closing(start(name, modules))) for name in names}
        checks = [Crosscheck(backends, modules.sources, workload) for workload in workloads]
        for index, (check, workload) in enumerate(zip(checks, workloads, strict=True)):
            batches = _batches(workload, blocks) if log else [(workload.inputs, (index + 1) / len(checks))]
            for inputs, fraction_done in batches:
                check.feed(inputs)
                progress(fraction_done)
                if check.difference:
                    break
    for check in checks:
        click.echo(check.summary())
    for note in recording.notes if log else []:
        click.echo(note)
    if any(check.difference for check in checks):
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--board", default="pico", show_default=True, metavar="B", help="Any board with an RP2040 or an RP2350.")
@click.option(
    "--firmware",
    type=options.PATH,
    metavar="FILE",
    help="Its UF2.  [default: $MIDGE_PICO_FIRMWARE or that board's variable, else the newest in the cache folder]",
)
def emulate(board: str, firmware: Path | None) -> None:
    """Boot stock MicroPython on an emulated Pico or Pico 2, and print its serial port.

    It runs until it is interrupted, and then forgets its files. Connect with: mpremote connect PORT
    A Pico 2 needs Node.js.
    """
    from midge_tools.emulator.board import EmulatedPico  # slow to import

    chosen = load_board(board)
    if chosen.product not in PRODUCTS:
        raise MidgeError(f"midge cannot emulate the {chosen.chip.name}; choose --board {', '.join(PRODUCTS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), EmulatedPico(firmware, chosen.product) as pico:
        click.echo(pico.port)
        click.echo(f"Connect with: mpremote connect {pico.port}\nCtrl-C switches it off.", err=True)
        pico.wait()


def _batches(workload: Workload, blocks: Iterable[Block]) -> Iterator[tuple[Mapping[str, Rows], float]]:
    return ((inputs_of(workload, block.samples), block.fraction_done) for block in blocks if len(block.samples))
