"""A build's own copy of the `midge` package. Its modules follow this one's bytecode in the file: see archive.py.

Only an import can load bytecode, so this module mounts itself as a file system, from which they are imported.
Builds from other versions of midge meet in facade.py, which relies on `locate` and `NATIVE`.
"""

import gc
import io
import os
import sys
from binascii import crc32

from micropython import const

# A build replaces these two lines.
_SLOTS = const(1)  # in the index
NATIVE = ""  # the user's modules that have ticks, between spaces

_IS_PACKAGE = const(1)
_IS_APART = const(2)
_FLAG_BITS = const(3)

_FILE = __file__ if __file__[0] == "/" or __file__[1] == ":" else os.getcwd().rstrip("/") + "/" + __file__
_MOUNT = "/." + __name__

part = 0  # the number of the part that `_part` stands for: midge/_parts.py sets it
_stays = False  # a package's path leads here, so its modules need the mount at any time
_last = -1, 0  # the key and the place that were last read: an import asks three times, and opening a file is slow


def locate(name: str) -> int:
    """The offset of a module such as `control/mixer`, above its flags; or 0."""
    global _last
    key = crc32(("_part%d" % part if name == "_part" else name).encode()) & 0xFFFFFFFF  # noqa: UP031
    if key != _last[0]:
        with io.open(_FILE, "rb") as file:  # noqa: UP020
            file.seek(8 * (key % (_SLOTS // 2) - _SLOTS), 2)
            found, place = -1, 1
            while place and found != key:
                found, place = int.from_bytes(file.read(4), "little"), int.from_bytes(file.read(4), "little")
        _last = key, place
    return _last[1]


def __getattr__(name: str) -> object:
    if name == "__path__":
        _unmount()
        os.mount(sys.modules[__name__], _MOUNT)  # type: ignore[attr-defined]
        return _MOUNT
    if not locate(name):
        raise AttributeError(name)
    return __import__(__name__ + "." + name, None, None, name)


def _unmount() -> None:
    try:
        os.umount(_MOUNT)  # type: ignore[attr-defined]
    except OSError:
        return


def mount(*_: object) -> "tuple[()]":
    """MicroPython requires this and `umount`. As `ilistdir`, it lets a program walk the board's files."""
    return iter(())  # type: ignore[return-value]


umount = ilistdir = mount


def stat(path: str) -> "tuple[int, ...]":
    """An import asks for `/name` as a folder, and then for files. The mode comes first in the answer."""
    if path == "/" or ("." not in path and locate(path[1:]) & _IS_PACKAGE):
        return (0x4000,) + (0,) * 9
    if not (path.endswith(".mpy") and (path.endswith("/__init__.mpy") or locate(path[1:-4]))):
        raise OSError(2)
    return (0x8000,) + (0,) * 9


def open(path: str, _: str) -> object:
    global _stays
    name = path[1:-4].replace("/__init__", "")
    place = locate(name)
    if place & _IS_PACKAGE:
        _stays = True
    elif not _stays:
        _unmount()
    if name != "_part":  # which is soon freed
        gc.collect()  # each import leaves holes: unless the next fills them, the free heap ends up in small pieces
    file = io.open(_FILE[:-4] + "-" + name.split("/")[0] + ".mpy" if place & _IS_APART else _FILE, "rb")  # noqa: SIM115, UP020
    file.seek(place >> _FLAG_BITS)
    return file
