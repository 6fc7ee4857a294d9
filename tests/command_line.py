"""Runs the `midge` command in this process."""

from click.testing import CliRunner

from midge_host.cli import main


def midge(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
