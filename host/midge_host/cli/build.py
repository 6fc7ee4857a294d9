"""`midge build`."""

from pathlib import Path

import click

from midge_host.cli import options
from midge_host.cli.build_cache import BuildCache, Outcome
from midge_tools.packaging.tree import write_tree
from midge_tools.targets.boards import load_board


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE...]")
@options.board
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="The import root to write.")
@options.library
@options.bytecode
def build(files: tuple[Path, ...], board: str, out: Path, library: bool, bytecode: bool) -> None:
    """Build the files, or the flight stack, for a board.

    If the board file names its parts, the build is that vehicle's program, with any files besides. DIR becomes a
    complete import root, with what the program imports of midge. Files there that no build wrote are left alone.
    """
    chosen = load_board(board)
    cache = BuildCache(chosen, files, library, bytecode)
    if not (result := cache.fetch()):
        from midge_host.cli.building import build_for  # an unchanged build takes less time than this import

        program, built, warnings = build_for(chosen, files, library, bytecode)
        result = Outcome(built.files, built.native_modules, built.code_bytes, warnings)
        if not chosen.code.classes:  # their constructors have run, and may have read any file
            cache.store(result, program.sources.disk.observations)
    for warning in result.warnings:
        click.echo(warning, err=True)
    write_tree(result.files, out)
    click.echo(
        f"Built {len(result.files)} files for {chosen.name} in {out}, with {result.code_bytes:,} bytes of native code."
    )
    if result.native_modules:
        click.echo(f"Native: {', '.join(result.native_modules)}\nEvery other module is bytecode.")
    elif not bytecode:
        click.echo("Nothing is marked @tick, so every module is bytecode.")
