"""Tells whether a list, dict or object has changed in a part that another module computes a compiled constant from.

A build calls `note` where the object is made, and `require` as that other module is imported.
"""

from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_DEEPEST = 5  # levels of objects within objects, which also ends a circle

_checksums: "dict[str, tuple[Callable[[], object], int]]" = {}


def note(name: str, read_parts: "Callable[[], object]") -> None:
    _checksums[name] = read_parts, _checksum(read_parts(), 0, 0)


def require(name: str) -> None:
    if name in _checksums and _checksum(_checksums[name][0](), 0, 0) != _checksums[name][1]:
        raise AttributeError(name + " has changed, but a constant is compiled in from it; keep what varies in a field")


def _checksum(item: object, crc: int, depth: int) -> int:
    if isinstance(item, dict):
        parts = [part for pair in item.items() for part in pair]
    elif isinstance(item, (list, tuple)):
        parts = list(item)
    else:
        crc, parts = crc32(repr(item).encode() + b",", crc), list(getattr(item, "__dict__", {}).values())
    for part in parts if depth < _DEEPEST else ():
        crc = _checksum(part, crc, depth + 1)
    return crc
