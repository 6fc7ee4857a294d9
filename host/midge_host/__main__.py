"""`python -m midge_host` is the `midge` command."""

from midge_host._cli import main

main()
