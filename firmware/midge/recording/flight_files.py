"""The numbered flights on a board's disk. The oldest make way for the newest."""

import os

from midge import storage
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

KIND = "flight"
VERSION = const(1)
MOST_FLIGHTS = const(10)

_NO_SPACE = const(28)


def flights_among(names: "Iterable[str]") -> "list[tuple[int, str]]":
    """Their numbers and names, oldest first. A draft that a loss of power left counts too."""
    found = []
    for name in names:
        number, _, suffix = name[len(KIND) + 1 :].partition(".")
        if (
            name.startswith(KIND + "-")
            and suffix in ("midge", "midge.new")
            and number
            and not number.strip("0123456789")
        ):
            found.append((int(number), name))
    return sorted(found)


def save_flight(folder: str, contents: "Callable[[], Iterable[bytes]]") -> str:
    """Gives the path, or raises OSError. On a full disk, old flights are removed only if that makes enough room."""
    flights = flights_among(os.listdir(folder))
    path = f"{folder}/{KIND}-{flights[-1][0] + 1 if flights else 1:04d}.midge"
    older = [f"{folder}/{name}" for _, name in flights]
    while True:
        try:
            storage.save(path, KIND, VERSION, contents())
            break
        except OSError as error:
            if error.errno != _NO_SPACE or not older:
                raise
            status = os.statvfs(folder)
            block, free = status[1], status[4]
            size = sum(map(len, storage.framed(KIND, VERSION, contents())))
            if size > block * (free + sum(-(-os.stat(old)[6] // block) for old in older)):
                raise
            os.remove(older.pop(0))
    while len(older) >= MOST_FLIGHTS:
        os.remove(older.pop(0))
    return path
