"""What the programs of `constructs.py` use, beside `prelude.py`. Most types here are left to be inferred."""

from array import array
from time import ticks_add, ticks_diff  # noqa: F401

from machine import mem8, mem16, mem32  # noqa: F401

from midge.subset import Enum, Flag, Longs, SignedBytes, UInts, ULongs, UShorts, value, view  # noqa: F401

TABLE = [3, -1, 4, 1, -5]
LONG = [n * 3 - 20 for n in range(20)]
ROWS = [[1, 2, 3], [4, 5, 6]]
PORT = array("I", [0])  # the address of a word that is free to write


class Stalled(ValueError):
    pass


class Mode(Enum):
    IDLE = 0
    HOLD = 1
    LAND = 3

    @staticmethod
    def is_flying(mode):
        return mode in (Mode.HOLD, Mode.LAND)


class Known(Flag):
    HEIGHT = 1
    SPEED = 4
    BOTH = HEIGHT | SPEED


@value
class Goal:
    count: int
    height: float = 2.0
    mode: Mode = Mode.HOLD

    def raised(self, by):
        return Goal(self.count + 1, mode=self.mode, height=self.height + by)


class Holder:
    trim = 2

    def __init__(self, data: bytearray, start: int, gain=0.5):
        self.at = 0
        self.sum = start
        self.gain = gain
        self.hash = 0
        self.last = None
        self.history = [5, 0, -7, 2]
        self.weights = [0.25] * 3
        self.grid = [[1, 2], [3, 4, 5]]
        self.samples = array("H", [1, 900, 0])
        self.window = memoryview(data)[1:]

    def push(self, number):
        self.history[self.at] = whole(number)
        self.at = (self.at + 1) % len(self.history)
        self.hash = (self.hash * 31 + number) & 0xFFFFFFFF
        return self.at


class Shape:
    SIDES = 0

    def __init__(self, size: int):
        self.size = size

    def area(self, scale):
        return self.size * scale

    def grow(self, by):
        self.size = whole(self.size + by)
        return self.area(1) + self.SIDES

    @property
    def edge(self):
        return self.size // 2


class Square(Shape):
    SIDES = 4

    def area(self, scale):
        return super().area(scale) * self.size


class Frame(Square):
    def __init__(self, size: int, hole: int):
        super().__init__(size)
        self.hole = hole

    def area(self, scale):
        return super().area(scale) - 100 // self.hole

    def grow(self, by):
        self.hole -= 1
        return Shape.grow(self, -by)

    @property
    def edge(self):
        return super().edge + self.hole


def whole(number: int) -> int:
    return number


def twice(number):
    return number + number


def ends(items):
    return items[0] - items[-1] if len(items) else 9


def bump(part, by):
    for at in range(len(part)):
        part[at] = part[at] + by & 127


def risky(number):
    if number == 2:
        raise Stalled(7)
    if number == 3:
        raise KeyError("three")
    return 12 // number
