"""Files that have a version and a checksum, and that a loss of power leaves either old or new, on littlefs or FAT.

A file is a title line such as `midge map 1`, any bytes, and a line with the CRC-32 of all before it.
"""

import os
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

SEAL_SIZE = 15  # bytes in the last line
_DRAFT = ".new"
_PIECE = 128  # bytes read at a time


class StoredFileError(ValueError):
    """A file that is damaged, or of another kind or version."""


def title(kind: str, version: int) -> bytes:
    return f"midge {kind} {version}\n".encode()


def seal(checksum: int) -> bytes:
    return f"crc32 {checksum:08x}\n".encode()


def framed(kind: str, version: int, pieces: "Iterable[bytes]") -> "Iterator[bytes]":
    """The pieces of a whole file, from those of its contents."""
    first = title(kind, version)
    checksum = crc32(first)
    yield first
    for piece in pieces:
        checksum = crc32(piece, checksum)
        yield piece
    yield seal(checksum)


def check_title(line: bytes, kind: str, version: int, name: str) -> None:
    words = line.split()
    if len(words) != 3 or words[:2] != [b"midge", kind.encode()] or not words[2].isdigit():
        raise StoredFileError(f"{name}: not a midge {kind} file")
    if words != title(kind, version).split():
        raise StoredFileError(f"{name}: its format is version {words[2].decode()}, and this midge reads {version}")


def save(path: str, kind: str, version: int, pieces: "Iterable[bytes]") -> None:
    """Write a draft beside the file, then rename it. If this raises, `open_checked` still finds the old contents."""
    draft = path + _DRAFT
    if _is_whole(draft) and not _is_whole(path):
        _rename(draft, path)  # the only good copy must not be written over
    try:
        with open(draft, "wb") as file:
            for piece in framed(kind, version, pieces):
                if file.write(piece) != len(piece):
                    raise OSError(28)  # ENOSPC
            file.flush()
            if hasattr(os, "fsync"):  # on a board, closing the file does it
                os.fsync(file.fileno())
    except BaseException:
        _discard(draft)
        raise
    _rename(draft, path)


def open_checked(path: str, kind: str, version: int) -> "BinaryIO":
    """The file, open after its title. Its last `SEAL_SIZE` bytes are not contents."""
    is_whole = _is_whole(path)
    if not is_whole and _is_whole(path + _DRAFT):  # FAT removes the old file before it renames the draft
        path, is_whole = path + _DRAFT, True
    file = open(path, "rb")  # noqa: SIM115
    try:
        check_title(file.readline(_PIECE), kind, version, path)
        if not is_whole:
            raise StoredFileError(f"{path}: the checksum is wrong, so the file is damaged or cut short")
    except BaseException:
        file.close()
        raise
    return file


def _is_whole(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            size, checksum = os.stat(path)[6] - SEAL_SIZE, 0
            for done in range(0, size, _PIECE):
                checksum = crc32(file.read(min(size - done, _PIECE)), checksum)
            return size > 0 and file.read(SEAL_SIZE) == seal(checksum)
    except OSError:
        return False


def _rename(draft: str, path: str) -> None:
    getattr(os, "replace", os.rename)(draft, path)


def _discard(path: str) -> None:
    try:
        os.remove(path)
    except OSError:
        pass
