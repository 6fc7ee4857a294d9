"""Makes the Unix port look like a board, and runs main.py as one does. The REPL follows."""

import errno
import os
import sys

import micropython
import vfs

from . import machine, rp2, utime
from .cable import cable
from .protocol import END, KBD_INTR, SYNC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BLOCK_SIZE = 4096
_ERASE = 6  # of a block device's operations
_ERASE_NS, _BYTE_NS = 45_000_000, 1600  # typical of the Pico's W25Q16JV


class _Flash:
    def __init__(self, path: str) -> None:
        self._file = open(path, "r+b")  # noqa: SIM115
        self._blocks = self._file.seek(0, 2) // _BLOCK_SIZE

    def readblocks(self, number: int, room: bytearray, offset: int = 0) -> None:
        self._file.seek(number * _BLOCK_SIZE + offset)
        self._file.readinto(room)

    def writeblocks(self, number: int, data: bytes, offset: int = 0) -> None:
        self._file.seek(number * _BLOCK_SIZE + offset)
        self._file.write(data)
        cable.spend(len(data) * _BYTE_NS)

    def ioctl(self, operation: int, argument: int) -> int:
        if operation == _ERASE:
            cable.spend(_ERASE_NS)
        return {4: self._blocks, 5: _BLOCK_SIZE}.get(operation, 0)


class _Micropython:
    """The bench delivers Ctrl-C, so it must be told when that is turned off."""

    def __init__(self) -> None:
        for name in dir(micropython):
            if name != "kbd_intr" and not name.startswith("_"):
                setattr(self, name, getattr(micropython, name))

    def kbd_intr(self, character: int) -> None:
        cable.tell(KBD_INTR, 0, character)


def _run_main() -> None:
    try:
        with open("main.py") as file:
            source = file.read()
    except OSError as error:
        if error.errno != errno.ENOENT:
            raise
        return
    try:
        exec(compile(source, "main.py", "exec"), __import__("__main__").__dict__)
    except SystemExit:
        pass
    except BaseException as error:
        micropython.heap_lock()  # a board's REPL unlocks the heap too
        while micropython.heap_unlock() > 0:
            pass
        sys.print_exception(error)  # type: ignore[attr-defined]


def boot() -> None:
    modules: Any = sys.modules
    modules.update(machine=machine, utime=utime, time=utime, rp2=rp2, micropython=_Micropython())
    flash: Any = _Flash(os.getenv("FLASH") or "")
    vfs.umount("/")
    vfs.mount(vfs.VfsLfs2(flash, progsize=256), "/")  # type: ignore[abstract]
    os.chdir("/")
    sys.path[:] = ["", "/lib"]
    cable.ask(SYNC, 0)
    if os.getenv("RUNS_MAIN"):
        _run_main()
    cable.tell(END, 0)
    cable.flush()
    cable.holds_back = False
