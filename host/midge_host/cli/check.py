"""`midge check`."""

import atexit
import gc
from dataclasses import replace
from pathlib import Path

import click

from midge_tools.compiler.front_end import analyse
from midge_tools.compiler.portability import import_warnings
from midge_tools.compiler.sources import Sources


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False), metavar="FILE...")
def check(files: tuple[Path, ...]) -> None:
    """Report everything outside the subset.

    Each fault is one line, file:line:column: message. The modules that the files import are checked too.
    In files with no tick, each controller, estimator, mode and UART driver is checked as part of a vehicle.
    """
    atexit.register(gc.freeze)  # or a sixth of the time goes on searching syntax trees for garbage as Python exits
    names, code = analyse(Sources(files))
    for warning in import_warnings(names):
        click.echo(warning, err=True)
    has_own_tick = any(not entry.function.source.module.is_firmware for entry in code.entries)
    if not has_own_tick and (flown := _check_in_a_stack(names.sources)):
        click.echo(f"In the subset, and ready to fly: {', '.join(flown)}.")
        return
    count = len(code.entries)
    click.echo(
        f"In the subset: {count} tick{'s' * (count != 1)}." if count else "No faults, but nothing is marked @tick."
    )


def _check_in_a_stack(sources: Sources) -> list[str]:
    """The names of such classes among the files."""
    from midge_host.cli.flight_classes import flight_code_in, parsers_in

    if all(module.is_firmware for module in sources.given):
        return []
    if parsers := parsers_in(sources):
        analyse(Sources([*(one.path for one in sources.given), sources.firmware / "drivers" / "serial.py"]))
    if not (codes := flight_code_in(sources)):
        return parsers
    from midge_host.vehicle.program import check_vehicle, restoring_module  # these need NumPy
    from midge_tools.targets.boards import load_board

    for code in codes:
        board = replace(load_board("pico-outdoor"), code=code)
        restoring_module(check_vehicle(board), board.chip)  # which refuses what cannot be prebuilt
    return [*(one.name for code in codes for one in code.classes), *parsers]
