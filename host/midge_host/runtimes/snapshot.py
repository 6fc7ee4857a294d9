"""Remembers what some namespaces hold, to tell quickly whether anything has been assigned."""

from collections.abc import Iterable, Mapping


class Snapshot:
    def __init__(self, spaces: Iterable[Mapping[str, object]]) -> None:
        self._spaces = list(spaces)
        self._then = [dict(space) for space in self._spaces]

    def has_changed(self) -> bool:
        try:
            return self._spaces != self._then
        except Exception:  # from the == of whatever was assigned
            return True
