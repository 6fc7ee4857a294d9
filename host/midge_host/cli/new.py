"""`midge new`."""

import os
import shlex
from importlib.resources import files
from pathlib import Path

import click

from midge_host.cli import options
from midge_tools.errors import MidgeError
from midge_tools.staging import write_files

_SUFFIX = ".template"  # keeps pytest and mypy from taking the files for midge's own


@click.command()
@click.argument("directory", type=options.PATH, metavar="DIR")
def new(directory: Path) -> None:
    """Write a small project to start from: a module, its test and a board file.

    DIR is made if need be. Nothing in it is overwritten.
    """
    templates = (one for one in (files("midge_host.cli") / "new_project").iterdir() if one.name.endswith(_SUFFIX))
    contents = dict(sorted((one.name.removesuffix(_SUFFIX), one.read_bytes()) for one in templates))
    if taken := [name for name in contents if os.path.lexists(directory / name)]:
        raise MidgeError(f"{directory} already has {', '.join(taken)}, so nothing was written; choose another folder")
    try:
        write_files(directory, contents)
    except OSError as error:
        reason = "a file is in the way" if isinstance(error, FileExistsError | NotADirectoryError) else error.strerror
        raise MidgeError(f"{directory}: cannot write the project ({reason})") from None
    click.echo(f"Wrote {', '.join(contents)} in {directory}. Next:")
    click.echo(f"  cd {shlex.quote(str(directory))}\n  pytest\n  midge profile meter.py --board board.toml")
