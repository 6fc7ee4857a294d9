"""Removes the moves, spills and reloads that LLVM's register allocator leaves for nothing on a Cortex-M0+."""

from collections.abc import Sequence
from dataclasses import replace

from midge_tools.targets.back_ends.thumb_code import Function, Item
from midge_tools.targets.back_ends.thumb_effects import (
    ARGUMENTS,
    FLAGS,
    LOW,
    REGISTER,
    Effect,
    Places,
    blocks_of,
    effect_of,
    live_after,
)

_SWAPPED = {
    "fadd": "fadd", "fmul": "fmul", "fsub": "frsub",
    "fcmplt": "fcmpgt", "fcmpgt": "fcmplt", "fcmple": "fcmpge", "fcmpge": "fcmple",
}  # fmt: skip
_Copies = dict[str, tuple[str, ...]]  # for a place or a constant: all that hold the same value, the oldest first


def remove_copies(functions: Sequence[Function]) -> None:
    """Changes their items. Callees come first, so that it is known which of r0 to r3 they read."""
    pending, arguments = {function.name: function for function in functions}, dict[str, Places]()

    def clean(function: Function) -> None:
        for item in function.items:
            if item.callee in pending:
                clean(pending.pop(item.callee))
        cleaner = _Cleaner(function.items, arguments)
        cleaner.use_originals()
        cleaner.write_in_place()
        function.items, arguments[function.name] = cleaner.items, cleaner.needed & ARGUMENTS

    while pending:
        clean(pending.popitem()[1])


class _Cleaner:
    def __init__(self, items: list[Item], arguments: dict[str, Places]) -> None:
        self._arguments = arguments
        self._take(items)

    def _effect(self, item: Item) -> Effect:
        return effect_of(item, self._arguments)

    def _take(self, items: list[Item]) -> None:
        """Without those whose results are never read."""
        self.needed, after = live_after(items, self._effect)
        kept = [at for at, one in enumerate(map(self._effect, items)) if not one.is_pure or one.writes & after[at]]
        self.items, self._after = [items[at] for at in kept], [after[at] for at in kept]

    def use_originals(self) -> None:
        """Read each value from where it has been longest, so that its copies may go unread."""
        items, (blocks, following) = self.items, blocks_of(self.items)
        at_start: dict[int, _Copies] = {0: {}}
        pending = {0}
        while pending:
            pending.remove(number := min(pending))
            copies = dict(at_start[number])
            for at in blocks[number]:
                _note(copies, self._effect(items[at]))
            for other in following[number]:
                if (shared := _shared(at_start.get(other, copies), copies)) != at_start.get(other):
                    at_start[other] = shared
                    pending.add(other)
        changed = []
        for number, block in enumerate(blocks):
            copies = at_start.get(number, {})
            for at in block:
                effect = self._effect(items[at])
                changed.append(_from_originals(items[at], effect, copies, self._after[at]))
                _note(copies, effect)
        self._take(list(filter(None, changed)))

    def write_in_place(self) -> None:
        """Make a value in the register that it would be moved to."""
        items = self.items
        for at, item in enumerate(items):
            effect = self._effect(item)
            if item.text.startswith("\tmov\t") and effect.source in LOW and effect.source not in self._after[at]:
                self._retarget(at, effect.source, min(effect.writes))
        for at, item in enumerate(items):
            if item.text == "\tmov\tr1, r0":
                self._swap_operands(at)
        self._take([item for item in items if {self._effect(item).source} != self._effect(item).writes])

    def _retarget(self, move: int, old: str, new: str) -> None:
        for start in range(move - 1, -1, -1):
            item, effect = self.items[start], self._effect(self.items[start])
            if effect.is_regular and old in effect.writes and not effect.is_tied:
                self.items[start] = replace(item, text=item.text.replace(old, new, 1))
                for at in range(start + 1, move + 1):
                    self.items[at] = _renamed(self.items[at], {old: new})
                return
            is_in_the_way = not effect.is_regular and (not item.callee or {old, new} & ARGUMENTS)
            if is_in_the_way or new in effect.reads | effect.writes:
                return

    def _swap_operands(self, move: int) -> None:
        """The last result is left in r0, for a routine that takes its operands the other way round."""
        is_overwritten = False
        for end in range(move + 1, len(self.items)):
            item, effect = self.items[end], self._effect(self.items[end])
            if is_overwritten and (routine := _SWAPPED.get(item.callee.removeprefix("__aeabi_"))):
                self.items[end] = replace(item, text=f"\tbl\t__aeabi_{routine}")
                for at in range(move + 1, end):
                    self.items[at] = _renamed(self.items[at], {"r0": "r1", "r1": "r0"})
            if not effect.is_regular:
                return
            is_overwritten |= "r0" in effect.writes


def _note(copies: _Copies, effect: Effect) -> None:
    written = effect.writes - FLAGS
    if effect.source and not written.isdisjoint(copies.get(effect.source, (effect.source,))):
        return
    for place in written.intersection(copies):
        rest = tuple(one for one in copies.pop(place) if one != place)
        copies.update(dict.fromkeys(rest, rest))
    if effect.source:
        equals = (*copies.get(effect.source, (effect.source,)), *written)
        copies.update(dict.fromkeys(equals, equals))


def _shared(ours: _Copies, theirs: _Copies) -> _Copies:
    pairs = ((place, equals, theirs[place]) for place, equals in ours.items() if place in theirs and len(equals) > 1)
    found = ((place, a if a == b else tuple(one for one in a if one in b)) for place, a, b in pairs)
    return {place: equals for place, equals in found if len(equals) > 1}


def _from_originals(item: Item, effect: Effect, copies: _Copies, live: Places) -> Item | None:
    """None if it copies a value to where that is already."""
    written = effect.writes - FLAGS
    if effect.source and not effect.writes & FLAGS & live:
        equals = copies.get(effect.source, (effect.source,))
        if written.issubset(equals):
            return None
        if written <= LOW and (quicker := _quickest_copy(min(written), equals, item.is_spill, "nz" not in live)):
            return replace(quicker, loop=item.loop)
    if not effect.is_regular or item.kind == "load":
        return item
    free = effect.reads & LOW - (written if effect.is_tied else set())
    oldest = {place: next(filter(LOW.__contains__, copies[place])) for place in free if place in copies}
    return _renamed(item, oldest, item.text.index(",") if written & LOW else 0)


def _quickest_copy(target: str, equals: tuple[str, ...], may_reload: bool, may_set_flags: bool) -> Item | None:
    """Of a value that all of `equals` hold."""
    forms = (
        [("#", "movs")] * may_set_flags + [("sp,", "add"), ("sp", "mov"), ("r", "mov")] + [("[", "ldr")] * may_reload
    )
    for start, name in forms:
        if source := next((one for one in equals if one.startswith(start)), None):
            return Item("plain", f"\t{name}\t{target}, {source}", is_spill=name == "ldr")
    return None


def _renamed(item: Item, names: dict[str, str], start: int = 0) -> Item:
    """The registers in its text from `start` on."""
    if not names:
        return item
    rest = REGISTER.sub(lambda found: names.get(found[0], found[0]), item.text[start:])
    return replace(item, text=item.text[:start] + rest)
