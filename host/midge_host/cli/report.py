"""`midge report`."""

import os
from pathlib import Path
from typing import Any

import click

from midge_host.cli import options
from midge_host.formats.flight_folder import REPORT, SUMMARY, is_report
from midge_host.formats.recordings.output import reporting_failure_to_write, whole_file
from midge_host.terminal import print_table, progress_bar
from midge_tools.errors import MidgeError


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("other", required=False, type=options.PATH)
@click.option(
    "--out",
    type=click.Path(readable=False),  # as text, since a Path drops the slash that ends a folder's name
    metavar="FILE.html",
    help=f"The report, or a folder for it.  [default: {REPORT} in a flight's folder, and otherwise beside SOURCE]",
)
@options.on(default="native", help="Where a replay's estimator runs. PORT is a board's.")
@options.frame
@options.declination
@options.seconds
@options.estimator
def report(source: Path, other: Path | None, out: str | None, **flags: Any) -> None:
    """Chart a flight or a replay, as one HTML file that needs no network.

    SOURCE is a folder that `midge fly` wrote; a flight from `midge logs`, as .ulg or .midge; the CSV that
    `midge replay` wrote; or a recording, which is replayed as that command would, with the same flags.

    With OTHER, both are flights, and the report lays one over the other, with their tracking errors side by side.
    """
    from midge_host.cli.report_sources import open_flight, open_subject  # slow to import
    from midge_host.replay.report import Replay
    from midge_host.report.page import comparison_page, report_page, tracking_table

    with reporting_failure_to_write(Path(out or source)):
        target = _target(source, other, out)
    given = set(filter(options.was_given, flags))
    with whole_file(target) as write, progress_bar("Reporting") as progress:
        if other:
            flights = [open_flight(one, given) for one in (source, other)]
            write(comparison_page(flights, [str(source), str(other)]))
        else:
            write(report_page(open_subject(source, Replay(**flags), given, progress)))
    if other:
        for letter, path, flight in zip("AB", (source, other), flights, strict=True):
            click.echo(f"{letter} is {click.format_filename(path)}{f': {flight.title}' * bool(flight.figures)}.")
        print_table(["RMS tracking error", "A", "B", "change"], tracking_table(flights))
    click.echo(f"Wrote {target}.")


def _target(source: Path, other: Path | None, out: str | None) -> Path:
    """The only files that a report replaces are earlier reports, and a page that the user names."""
    if out is None or out.endswith(("/", os.sep)) or Path(out).is_dir():
        target, is_named_page = _named_after(source, other, None if out is None else Path(out)), False
    else:
        target = Path(out)
        is_named_page = target.suffix.lower() in (".html", ".htm") and target not in (source, other)
    if target.is_file() and target.stat().st_size and not is_named_page and not is_report(target):
        raise MidgeError(f"{target}: this is not a report, and would be overwritten; choose another --out")
    return target


def _named_after(source: Path, other: Path | None, folder: Path | None) -> Path:
    """By default it stays with its source, since every flight's files have the same names."""
    if not other and (source / SUMMARY).exists() and (folder is None or folder.resolve() == source.resolve()):
        return source / REPORT
    paths = [one.resolve() if one.name in ("", "..") else one for one in (source, other) if one]
    if folder is None:
        folder = paths[0].parent if os.access(paths[0].parent, os.W_OK) else Path()
    stems = [one.name if one.is_dir() else Path(one.name.removesuffix(".gz")).stem for one in paths]
    if other and stems[0] == stems[1]:  # such as the same seed of two campaigns
        stems = [f"{one.resolve().parent.name}-{stem}" for one, stem in zip(paths, stems, strict=True)]
    return folder / f"{'-vs-'.join(stems)}.html"
