"""`midge demo`."""

import click

from midge_host.flight.comparison import first_difference
from midge_host.flight.debrief import debrief
from midge_host.flight.flight import Flight
from midge_host.flight.printing import describe
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.simulator.clock import RATE
from midge_host.terminal import progress_bar
from midge_tools.errors import UnavailableError
from midge_tools.targets.unix_port import require_native_code


@click.command()
def demo() -> None:
    """Explore a simulated room, and draw the flight and its map.

    The firmware flies in MicroPython's Unix port with the heap locked, and every bit is compared with the host's
    library. Where the Unix port cannot be had, only the library flies. No file is written outside the cache.
    """
    sortie = Sortie(room=read_room(DEMO_ROOM), seed=1, heading=10.0)
    on = _choose_runtime()
    with progress_bar("Flying"), sortie.flight(on, record_rate=RATE) as flight:
        result = debrief(flight, sortie.fly(flight), sortie.settings(), sortie.room)
        difference = _against_native(sortie, flight) if on == "micropython" else None
        steps = len(flight.record) - 1
    click.echo(describe(result, sortie))
    if difference:
        click.echo(f"The flights on micropython and native differ {difference}.", err=True)
    elif on == "micropython":
        click.echo(f"None of the {steps:,} steps allocated, and each gave the same bits as the host's library.")
    if difference or result.summary["score"]["contacts"] or not result.summary["landed"]:
        raise click.exceptions.Exit(1)


def _choose_runtime() -> str:
    try:
        require_native_code()
    except UnavailableError as error:
        click.echo(f"Not flying in MicroPython: {error}.")
        click.echo("Building the same firmware as a library for this computer, and flying that instead.\n")
        return "native"
    click.echo("Building the firmware, and flying it in MicroPython's Unix port with the heap locked.\n")
    return "micropython"


def _against_native(sortie: Sortie, flown: Flight) -> str | None:
    with sortie.flight(record_rate=RATE) as flight:
        sortie.fly(flight)
        return first_difference(flown, flight)
