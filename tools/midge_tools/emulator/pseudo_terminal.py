"""Pseudo-terminals, which stand in for a board's serial port."""

import os

from midge_tools.errors import UnavailableError


def open_pseudo_terminal() -> tuple[int, int]:
    """The descriptors of the master and the slave, which passes bytes unchanged."""
    if not hasattr(os, "openpty"):
        raise UnavailableError("an emulated board needs a pseudo-terminal, which Windows lacks; use WSL")
    import tty  # absent on Windows

    master, slave = os.openpty()
    tty.setraw(slave)
    return master, slave
