"""A whole emulated Pico: stock firmware, with its USB console on a pseudo-terminal that mpremote can use."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn, Self

from midge_tools._emulator._firmware import find_firmware
from midge_tools._errors import MidgeError

__all__ = ["EmulatedPico", "find_firmware"]

READY = "ready"


class EmulatedPico:
    """Boots on entering a `with` block, with empty storage, and is switched off on leaving it.

    The chip runs in a child process, so that it never competes with its client for the interpreter's lock.
    Its clock counts cycles at 125 MHz. Flash-cache stalls, wire time and the second core are not modelled.
    """

    port: str  # the serial port's path

    def __init__(self, firmware: Path) -> None:
        self._firmware = find_firmware(firmware)
        self._last_words = ""

    def __enter__(self) -> Self:
        if sys.platform == "win32":
            raise MidgeError("the emulated Pico needs a pseudo-terminal, which Windows lacks; use WSL")
        import tty

        master, slave = os.openpty()
        try:
            tty.setraw(slave)
            self.port = os.ttyname(slave)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}._board_process", self._firmware, str(master)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                pass_fds=[master],
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        finally:
            os.close(master)
            os.close(slave)
        try:
            if (report := self._next_report()) != READY:
                raise MidgeError(f"{self._firmware}: did not boot: {report}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with self._process:
            self._process.kill()

    def wait(self) -> NoReturn:
        """Block for as long as the board runs, then raise MidgeError with the reason that it stopped."""
        self._last_words = self._last_words or self._next_report()
        raise MidgeError(self._last_words)

    def check(self) -> None:
        """Raise as `wait` does if the board has stopped: the cause behind a client's broken connection."""
        try:
            self._process.wait(timeout=0.5)  # its port closes a moment before the process ends
        except subprocess.TimeoutExpired:
            return
        self.wait()

    def _next_report(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        return line.strip() or f"the emulator's process ended with status {self._process.wait()}"
