"""Remembers what some namespaces and buffers hold, to tell quickly whether anything has been assigned."""

from array import array
from collections.abc import Iterable, Mapping
from typing import Any

_GONE = object()


class Snapshot:
    def __init__(self, spaces: Iterable[Mapping[str, Any]], buffers: "Iterable[array[Any] | bytearray]" = ()) -> None:
        self._spaces, self._buffers = list(spaces), list(buffers)
        self._spaces_then = [dict(space) for space in self._spaces]
        self._bytes_then = list(map(bytes, self._buffers))

    def has_changed(self) -> bool:
        try:
            return self._spaces != self._spaces_then or list(map(bytes, self._buffers)) != self._bytes_then
        except Exception:  # from the == of whatever was assigned
            return True

    def changes(self) -> list[tuple[Any, Any, Any]]:
        """Each as the namespace or buffer, the name or index, and what is there now."""
        found: list[tuple[Any, Any, Any]] = []
        for space, then in zip(self._spaces, self._spaces_then, strict=True):
            found += [(space, name, now) for name, now in space.items() if now is not then.get(name, _GONE)]
        for buffer, data in zip(self._buffers, self._bytes_then, strict=True):
            now, size = bytes(buffer), getattr(buffer, "itemsize", 1)
            starts = range(0, len(now), size) if now != data else ()
            found += [
                (buffer, at // size, buffer[at // size]) for at in starts if now[at : at + size] != data[at : at + size]
            ]
        return found
