"""`python -m midge_host` is the `midge` command."""

from midge_host.cli import main

main()
