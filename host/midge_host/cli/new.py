"""`midge new`."""

import os
import shlex
from importlib.resources import files
from pathlib import Path

import click

from midge_host.cli import options
from midge_tools.errors import MidgeError

_SUFFIX = ".template"  # keeps pytest and mypy from taking the files for midge's own


@click.command()
@click.argument("directory", type=options.PATH, metavar="DIR")
def new(directory: Path) -> None:
    """Write a small project to start from: a module, its test and a board file.

    DIR is made if need be. Nothing in it is overwritten.
    """
    templates = (one for one in (files("midge_host.cli") / "new_project").iterdir() if one.name.endswith(_SUFFIX))
    contents = dict(sorted((directory / one.name.removesuffix(_SUFFIX), one.read_bytes()) for one in templates))
    if taken := [path.name for path in contents if os.path.lexists(path)]:
        raise MidgeError(f"{directory} already has {', '.join(taken)}, so nothing was written; choose another folder")
    written: list[Path] = []
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            with path.open("xb") as file:
                written.append(path)
                file.write(content)
    except OSError as error:
        for path in written:
            path.unlink()
        reason = "a file is in the way" if isinstance(error, FileExistsError | NotADirectoryError) else error.strerror
        raise MidgeError(f"{directory}: cannot write the project ({reason})") from None
    click.echo(f"Wrote {', '.join(path.name for path in written)} in {directory}. Next:")
    click.echo(f"  cd {shlex.quote(str(directory))}\n  pytest\n  midge profile meter.py --board board.toml")
