"""The constants, classes and helpers that every generated module starts with."""

from midge.subset import U32, Floats, const, value

BITS = const(5)
MASK = 0xFFFF_FFFF
HALF = 0.5
PRIMES = (2, 3, 5, 7, -11)
WORDS = (0, 1, 0x8000_0000, 0xFFFF_FFFF)
GAINS = (0.25, -1.5, 3.0)
SQUARES = tuple(n * n for n in range(20))  # long enough to be passed by reference
TEXT = b"\x00\x7f\x80\xffmidge"


@value
class Vector:
    x: float
    y: float

    def __init__(self, x: float, y: float = 1.0) -> None:
        self.x = x
        self.y = y

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(y=self.y - other.y, x=self.x - other.x)

    def __mul__(self, scale: float) -> "Vector":
        return Vector(self.x * scale, self.y * scale)

    def __rmul__(self, scale: float) -> "Vector":
        return Vector(scale * self.y, scale * self.x)  # not __mul__, so that a mix-up shows

    def __truediv__(self, scale: float) -> "Vector":
        return Vector(self.x / scale, self.y / scale)

    def __matmul__(self, other: "Vector") -> float:
        return self.x * other.x + self.y * other.y

    def __neg__(self) -> "Vector":
        return Vector(-self.x, -self.y)

    def __abs__(self) -> float:
        return abs(self.x) + abs(self.y)

    def __eq__(self, other: "Vector") -> bool:
        return self.x == other.x and self.y == other.y

    def __lt__(self, other: "Vector") -> bool:
        return self.x < other.x

    def __bool__(self) -> bool:
        return self.x > 0.0

    def __getitem__(self, index: int) -> float:
        return (self.x, self.y)[index]

    @property
    def turned(self) -> "Vector":
        return Vector(-self.y, self.x)


NORTH = Vector(0.0)


class Counter:
    count: int

    def __init__(self, count: int) -> None:
        self.count = count

    def step(self, by: int = 1) -> int:
        self.count += by
        return self.count


class Gauge:
    count: int
    level: float

    def __init__(self, count: int, level: float) -> None:
        self.count = count
        self.level = level

    def step(self, by: int = 2) -> int:
        self.level += by
        return self.count - by


class World:
    trail: U32  # a hash of the calls to `note`, in order
    total: int
    word: U32
    level: float
    flag: bool
    place: Vector
    pair: tuple[int, float]
    maybe: int | None
    spare: Counter | None
    part: Counter | Gauge
    counters: tuple[Counter, ...]
    cells: Floats

    def __init__(self, total, word, level, flag, place, pair, maybe, spare, part, counters, cells):
        self.trail = 0
        self.total, self.word, self.level, self.flag = total, word, level, flag
        self.place, self.pair, self.maybe, self.spare, self.part = place, pair, maybe, spare, part
        self.counters, self.cells = counters, cells

    def note(self, number: int) -> int:
        """Changes much of what an operand evaluated earlier may have read."""
        self.trail = (self.trail * 31 + number + 1) & MASK
        self.total = self.trail % 7
        self.flag = not self.flag
        return number

    def shift(self, by: float) -> float:
        self.note(3)
        self.place = self.place.turned
        self.level, self.cells[0] = by, self.level
        return self.cells[0]

    def check(self, holds: bool) -> bool:
        self.note(4 + holds)
        return holds

    @property
    def doubled(self) -> int:
        return self.note(self.total) * 2

    @doubled.setter
    def doubled(self, number: int) -> None:
        self.total = number // 2

    def __getitem__(self, at: tuple[int, int]) -> float:
        return self.cells[self.note(at[0] * 2 + at[1])]

    def __setitem__(self, at: tuple[int, int], number: float) -> None:
        self.cells[self.note(at[0] * 2 + at[1])] = number


def blend(first: int, second: int = 7, *, third: int = -2) -> int:
    return first - 2 * second + 3 * third


def scramble(word: U32) -> U32:
    word ^= (word << 13) & MASK
    return word ^ word >> 17


def positive(number: int) -> int | None:
    return number if number > 0 else None
