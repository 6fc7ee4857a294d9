"""What every module of generated loops starts with."""

from array import array

from midge.subset import U32, Ints, Shorts, SignedBytes, UInts, UShorts, ints, shorts, tick  # noqa: F401

MASK = 0xFFFF_FFFF
TAPS = (3, -1, 4, 1, -5, 0, 2, 32767)
RING = shorts(8)
SHARED = (RING,)


class Box:
    head: int
    size: int
    front: Ints
    back: Ints

    def __init__(self, head, size, front, back):
        self.head, self.size, self.front, self.back = head, size, front, front if back is None else back

    def flip(self):
        self.front, self.back = self.back, self.front

    def advance(self):
        self.head += 1
        if self.head >= self.size:
            self.head = 0
        return self.head

    def __getitem__(self, at: tuple[int, int]) -> int:
        return self.front[at[0] * self.size + at[1]]


def item(items, at):
    return items[at]


def clamp(number: int, least: int, most: int) -> int:
    if number < least:
        return least
    return most if number > most else number


def q16(first: int, second: int) -> int:
    return first * second >> 16


def find(items, wanted):
    for at in range(len(items)):
        if items[at] == wanted:
            return at
    return -1


def buffer(code, items):
    return bytearray(items) if code == "B" else array(code, items)
