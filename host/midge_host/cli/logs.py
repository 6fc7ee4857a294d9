"""`midge logs`."""

from collections.abc import Iterator
from pathlib import Path

import click

from midge.recording.flight_files import flights_among
from midge_host.cli import options
from midge_host.formats.flight_folder import require_writable
from midge_host.formats.ulog import collection
from midge_host.terminal import progress_bar
from midge_tools.device.board_files import FOLDER, BoardFiles, digest
from midge_tools.device.connection import Connection
from midge_tools.device.ports import find_port
from midge_tools.errors import MidgeError

_MAPS = ("map.midge", "map.midge.new")
_DRAFT = ".new"  # what a loss of power during a save leaves


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE...]")
@options.port
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="The folder for the logs.")
def logs(files: tuple[Path, ...], port: str | None, out: Path) -> None:
    """Fetch a board's flights and its map, or convert raw files.

    Flights become ULog, for Flight Review or PlotJuggler; a map becomes text and a ROS map. Nothing is removed from
    the board, and nothing in DIR is replaced. Connecting stops the flight loop, so disarm first.
    """
    if files and port:
        raise MidgeError("give files to convert, or --port to fetch from a board, but not both")
    require_writable(out)
    results = list(_convert(files, out) if files else _fetch(port or find_port(), out))
    if not results:
        click.echo("The board has no flights and no map. A flight is saved once it is disarmed, if the power stays on.")
    if any(result.refusal for result in results):
        raise SystemExit(1)


def _convert(files: tuple[Path, ...], out: Path) -> Iterator[collection.Added]:
    for path in files:
        try:
            added = collection.add(out, _stem(path.name), _read(path), str(path), keep_refused=False)
        except _UnreadableError as error:
            added = collection.Added([], [], refusal=f"{path}: {error}")
        yield _reported(added, out)


class _UnreadableError(Exception):
    pass


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(collection.LARGEST + 1)
    except IsADirectoryError:
        raise _UnreadableError(f"this is a folder; name the {collection.RAW} files in it") from None
    except OSError as error:
        raise _UnreadableError(error.strerror) from None
    if data.startswith(b"ULog"):
        raise _UnreadableError("this is a ULog already; open it in Flight Review or PlotJuggler")
    if len(data) > collection.LARGEST:
        raise _UnreadableError(f"a board's flight or map has at most {collection.LARGEST:,} bytes")
    if not data:
        raise _UnreadableError("the file is empty")
    return data


def _fetch(port: str, out: Path) -> Iterator[collection.Added]:
    """Each file is on disk before the next is asked for, so a lost cable loses none."""
    with Connection(port) as connection:
        board = BoardFiles(connection)
        listed = board.names("/")
        names = [name for _, name in reversed(flights_among(listed))] + [name for name in _MAPS if name in listed]
        digests = board.look(f"/{name}" for name in names)
        for name in names:
            expected, source = digests.get(f"/{name}"), f"{name} on the board"
            if expected == FOLDER or (name.endswith(_DRAFT) and expected == digest(b"")):
                continue
            if expected == "unreadable":
                yield _reported(collection.Added([], [], refusal=f"{source}: the board cannot read it"), out)
                continue
            data = _earlier_copy(out / (_stem(name) + collection.RAW), expected)
            if data is None:
                with progress_bar(f"Fetching {name}"):
                    data = board.read(f"/{name}")
            if digest(data) != expected:
                raise MidgeError(f"{port}: {name} was garbled on its way. Check the cable, and run the command again")
            yield _reported(collection.add(out, _stem(name), data, source, keep_refused=True), out)


def _earlier_copy(path: Path, expected: str | None) -> bytes | None:
    try:
        return data if path.is_file() and digest(data := _read(path)) == expected else None
    except _UnreadableError:
        return None


def _stem(name: str) -> str:
    return Path(name.removesuffix(_DRAFT)).stem + "-draft" * name.endswith(_DRAFT)


def _reported(added: collection.Added, out: Path) -> collection.Added:
    if added.refusal:
        click.echo(added.refusal, err=True)
    if added.warning:
        click.echo(f"Warning: {added.warning}", err=True)
    if added.written:
        click.echo(f"Wrote {', '.join(added.written)} in {out}.")
    elif added.present:
        click.echo(f"Already in {out}: {', '.join(added.present)}.")
    return added
