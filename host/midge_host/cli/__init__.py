"""The `midge` command. A subcommand's module is imported only when it runs, so that the others start quickly."""

import ast
import atexit
import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from midge_tools.errors import MidgeError

# Each command is the function of its name in this module of the package.
_MODULES = {
    "bench": "bench",
    "build": "build",
    "calibrate": "setup",
    "check": "check",
    "crosscheck": "running",
    "demo": "demo",
    "emulate": "running",
    "flash": "flash",
    "fly": "fly",
    "logs": "logs",
    "new": "new",
    "param": "setup",
    "plan": "plan",
    "preflight": "setup",
    "profile": "profile",
    "replay": "running",
    "report": "report",
    "view": "view",
}


class _Commands(click.Group):
    """`commands` holds placeholders, which are enough to list the commands and to suggest one for a misspelling."""

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        listing = click.Group(commands=[click.Command(name, help=_docstring(name)) for name in self.commands])
        listing.format_commands(context, formatter)

    def invoke(self, context: click.Context) -> Any:
        gc.set_threshold(50_000)  # at Python's 700, a third of a build is spent searching syntax trees for garbage
        atexit.register(gc.freeze)  # or Python would search them again as it exits
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would spin as NumPy loads, and no matrix is large
        if sys.dont_write_bytecode:
            from midge_host.cli.own_bytecode import cache_own_bytecode  # which `midge --help` can do without

            cache_own_bytecode()
        try:
            return super().invoke(context)
        except MidgeError as error:
            click.echo(error, err=True)
            context.exit(1)


def _docstring(command: str) -> str | None:
    """Read from the source, without importing it."""
    tree = ast.parse(Path(__file__).with_name(f"{_MODULES[command]}.py").read_bytes())
    (function,) = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == command)
    return ast.get_docstring(function)


@click.group(
    cls=_Commands,
    commands=[click.Command(name) for name in _MODULES],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="midge", prog_name="midge")
def main() -> None:
    """Drone flight code in plain Python, at the speed of C on a stock MicroPython board."""
    # On Windows, redirected output is in a code page, which lacks most letters that a file's name may have.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")
