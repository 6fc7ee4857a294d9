"""`midge view`."""

import gc
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from midge_host.cli import options
from midge_host.cli.sortie_options import make_sortie, sortie_options
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.terminal import progress_bar
from midge_host.viewer.listener import USUAL_PORT, listen
from midge_host.viewer.session import Session


@click.command()
@click.argument("room", required=False, type=options.PATH)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"0 takes any that is free.  [default: {USUAL_PORT}, if it is free]",
)
@options.on(default="native", help="Where the firmware runs. PORT is a board's.")
@sortie_options
@options.seed
def view(room: Path | None, port: int | None, on: str, **settings: Any) -> None:
    """Watch the simulator in a browser, and print the page's address.

    The page has a flight in ROOM, or else in the demo's; a Kalman filter; spinning bodies; and an airframe to
    change. Only this computer can open it. It runs until it is interrupted.
    """
    from midge_host.viewer.server import serving  # slow to import

    path = room or DEMO_ROOM
    sortie = make_sortie(room=read_room(path), **settings)
    sortie.world(), sortie.stack()  # refuse a start too near a wall or a wrong board, before there is an address
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        listen(port) as listener,
        closing(Session(sortie, path.name, on)) as session,
        serving(listener, session.ask),
    ):
        click.echo("http://{}:{}/".format(*listener.getsockname()))
        click.echo("Open that address in a browser. Ctrl-C stops the viewer.", err=True)
        with progress_bar("Compiling the firmware"):
            session.view("room")
        gc.freeze()
        gc.set_threshold(700)  # Python's own again, now that it must run for hours
        session.run()
