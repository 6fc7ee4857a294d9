"""`midge check`."""

import atexit
import gc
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
    """
    atexit.register(gc.freeze)  # or a sixth of the time goes on searching syntax trees for garbage as Python exits
    names, code = analyse(Sources(files))
    for warning in import_warnings(names):
        click.echo(warning, err=True)
    count = len(code.entries)
    click.echo(
        f"In the subset: {count} tick{'s' * (count != 1)}." if count else "No faults, but nothing is marked @tick."
    )
