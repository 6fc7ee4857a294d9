"""`midge report`."""

import os
from pathlib import Path
from typing import Any

import click

from midge_host.cli import options
from midge_host.formats.flight_folder import REPORT, SUMMARY, is_report
from midge_host.formats.recordings.output import reporting_failure_to_write, whole_file
from midge_host.terminal import progress_bar
from midge_tools.errors import MidgeError


@click.command()
@click.argument("source", type=options.PATH)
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
def report(source: Path, out: str | None, **flags: Any) -> None:
    """Chart a flight or a replay, as one HTML file that needs no network.

    SOURCE is a folder that `midge fly` wrote; a flight from `midge logs`, as .ulg or .midge; the CSV that
    `midge replay` wrote; or a recording, which is replayed as that command would, with the same flags.
    """
    from midge_host.cli.report_sources import open_subject  # slow to import
    from midge_host.replay.report import Replay
    from midge_host.report.page import report_page

    with reporting_failure_to_write(Path(out or source)):
        target = _target(source, out)
    with whole_file(target) as write, progress_bar("Reporting") as progress:
        write(report_page(open_subject(source, Replay(**flags), set(filter(options.was_given, flags)), progress)))
    click.echo(f"Wrote {target}.")


def _target(source: Path, out: str | None) -> Path:
    """The only files that a report replaces are earlier reports, and a page that the user names."""
    if out is None or out.endswith(("/", os.sep)) or Path(out).is_dir():
        target, is_named_page = _named_after(source, None if out is None else Path(out)), False
    else:
        target = Path(out)
        is_named_page = target.suffix.lower() in (".html", ".htm") and target != source
    if target.is_file() and target.stat().st_size and not is_named_page and not is_report(target):
        raise MidgeError(f"{target}: this is not a report, and would be overwritten; choose another --out")
    return target


def _named_after(source: Path, folder: Path | None) -> Path:
    """By default it stays with its source, since every flight's files have the same names."""
    if (source / SUMMARY).exists() and (folder is None or folder.resolve() == source.resolve()):
        return source / REPORT
    named = source.resolve() if source.name in ("", "..") else source
    if folder is None:
        folder = named.parent if os.access(named.parent, os.W_OK) else Path()
    return folder / f"{named.name if source.is_dir() else Path(named.name.removesuffix('.gz')).stem}.html"
