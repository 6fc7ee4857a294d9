"""How the program uses each thing that it is given."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from enum import Enum, auto

from midge_tools.compiler import types as t
from midge_tools.compiler.inference.kinds import Given, Items, Kind


class Use(Enum):
    INT = auto()  # where a float would raise: an index, a shift, a range
    NUMBER = auto()
    WITH_FLOAT = auto()
    TRUTH = auto()
    CALL = auto()
    TEXT = auto()  # compared with a string
    SEQUENCE = auto()
    SETTING = auto()  # it is no argument, but a field that the user may set


# Besides those: the name of an attribute, the count of items that are unpacked, or a type that it is passed as.
Usage = Use | str | int | t.Type


RESULT = -1  # as the index of an item: what calling it gives


class Uses:
    def __init__(self) -> None:
        self._found: dict[Hashable, set[Usage]] = defaultdict(set)

    def note(self, kinds: Iterable[Kind], usage: Usage) -> None:
        for kind in kinds:
            if isinstance(kind, Given) and kind.origin is not None and (isinstance(usage, Use) or not kind.is_number):
                self._found[kind.origin].add(usage)

    def note_type(self, kinds: Iterable[Kind], declared: t.Type) -> None:
        present = [member for member in t.members(declared) if member != t.NONE]
        if present and all(t.is_integer(member) and member != t.BOOL for member in present):
            self.note(kinds, Use.INT)
        if t.FLOAT in present:
            self.note(kinds, Use.WITH_FLOAT)
        elif present and present != [t.INT]:
            self.note(kinds, t.join(present))
        for kind in kinds:
            if isinstance(kind, Items) and isinstance(declared, t.Tuple):
                for item, type_ in zip(kind.items, declared.items, strict=False):
                    self.note_type(item, type_)

    def of(self, given: Given) -> set[Usage]:
        return self._found[given.origin]


def item_of(given: Given, index: int | None = None) -> Given:
    """Its uses are apart from those of the whole. An item's items are not told apart, so that a loop ends."""
    is_nested = isinstance(given.origin, tuple) and isinstance(given.origin[0], Given)
    return given if given.origin is None or is_nested else Given((Given(given.origin), index))
