"""What a flight reports at each moment, as views of the bytes that the harnesses pack."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from midge.signals import Readings
from midge.subset import Floats
from midge_host.flight.harness.wire import Wire, cross_readings

Layout = np.dtype[np.void]


class _Survey(Wire):
    """Notes each number's name and type, and packs nothing."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}  # a group's own, or a type and a shape

    def real(self, name: bytes, value: float) -> float:
        self._note(name, "<f4")
        return value

    def integer(self, name: bytes, value: int) -> int:
        self._note(name, "<i4")
        return value

    def flag(self, name: bytes, value: bool) -> bool:
        self._note(name, "?")
        return value

    def reals(self, name: bytes, values: Floats) -> None:
        self.fields[name.decode()] = "<f4", (len(values),)

    def _note(self, name: bytes, code: str) -> None:
        group, _, last = name.decode().rpartition(".")
        fields = self.fields.setdefault(group, {}) if group else self.fields
        fields[last] = code, (int(np.prod(fields[last][1])) + 1,) if last in fields else ()


def layout_of(cross: Callable[[Wire], None]) -> Layout:
    """That of the bytes which the function reads or writes through a wire."""

    def described(fields: dict[str, Any]) -> list[Any]:
        return [(name, described(one)) if isinstance(one, dict) else (name, *one) for name, one in fields.items()]

    cross(survey := _Survey())
    return np.dtype(described(survey.fields))


def span_of(layout: Layout, name: str) -> slice:
    """The bytes of one field."""
    start = dict(layout.fields or {})[name][1]
    return slice(start, start + layout[name].itemsize)


READINGS = layout_of(lambda wire: cross_readings(wire, Readings()))


class Record:
    """One moment, or many. Each field is a number or an array, or for a group such as `truth`, another record."""

    __slots__ = ("rows",)

    def __init__(self, rows: NDArray[np.void] | np.void) -> None:
        self.rows = rows

    def __getattr__(self, name: str) -> Any:
        if name == "rows" or name not in self.__dir__():
            raise AttributeError(f"a record has no {name}")
        field = self.rows[name]
        return Record(field) if field.dtype.names else field

    def __dir__(self) -> tuple[str, ...]:
        return self.rows.dtype.names or ()

    def __getitem__(self, index: Any) -> "Record":
        """Of many moments: one, a slice, or those that a mask picks."""
        return Record(self.rows[index])

    def __len__(self) -> int:
        return int(self.rows.size)

    def __repr__(self) -> str:
        return f"Record({', '.join(self.__dir__())})"
