"""The cells that a search will expand next: a binary heap of fixed size, which knows when it has dropped one."""

from midge.subset import const, ints

KEY_MASK = const(0xFFFFFFF)


def is_less(key: int, other: int) -> bool:
    """Keys wrap round, so that a path may be of any length. These two must be within half their range of each other."""
    return (key - other) & 0x8000000 != 0


class OpenList:
    count: int

    def __init__(self, capacity: int) -> None:
        self.count = 0
        self._keys = ints(capacity)
        self._cells = ints(capacity)
        self._has_dropped = False
        self._least_dropped = 0
        self._leaf = 0  # the last one that was challenged for its place

    def clear(self) -> None:
        self.count = 0
        self._has_dropped = False

    def has_lost_the_best(self) -> bool:
        """Whether a cell that was dropped is due before any that is here."""
        return self._has_dropped and (self.count == 0 or is_less(self._least_dropped, self._keys[0]))

    def push(self, key: int, cell: int) -> None:
        """Of equal keys the newest tends to come out first, which takes a search straight across open floor."""
        place = self._make_room(key)
        if place < 0:
            return
        keys, cells = self._keys, self._cells
        while place > 0:
            parent = (place - 1) >> 1
            if is_less(keys[parent], key):
                break
            keys[place], cells[place] = keys[parent], cells[parent]
            place = parent
        keys[place], cells[place] = key, cell

    def pop(self) -> int:
        """Take out the cell with the least key."""
        keys, cells = self._keys, self._cells
        best = cells[0]
        self.count = last = self.count - 1
        key, place, child = keys[last], 0, 1
        while child < last:
            if child + 1 < last and is_less(keys[child + 1], keys[child]):
                child += 1
            if is_less(key, keys[child]):
                break
            keys[place], cells[place] = keys[child], cells[child]
            place, child = child, 2 * child + 1
        keys[place], cells[place] = key, cells[last]
        return best

    def _make_room(self, key: int) -> int:
        """A leaf for the key, or -1. When the heap is full, the worse of the key and one of the leaves is dropped."""
        if self.count < len(self._keys):
            self.count += 1
            return self.count - 1
        self._leaf = self._leaf - 1 if self._leaf > self.count >> 1 else self.count - 1
        wins = is_less(key, self._keys[self._leaf])
        dropped = self._keys[self._leaf] if wins else key
        if not self._has_dropped or is_less(dropped, self._least_dropped):
            self._has_dropped, self._least_dropped = True, dropped
        return self._leaf if wins else -1
