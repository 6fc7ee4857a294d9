"""Every construct of the subset. Its numbers are exact in 32 bits, so every runtime must give CPython's results."""

import math
import struct
from math import floor

import geometry
from geometry import ORIGIN, Point, Segment, clamp

from midge.subset import U32, Floats, Ints, Protocol, Shorts, const, floats, ints, tick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

IDLE, BUSY, DONE = range(3)
_LIMIT = const(3)
_HALF = 1 / 2
NAMES = b"abc"
CORNERS = (Point(1, 0), Point(0, 2), -Point(3, 4))
RAGGED = ((1,), (2, 3), (4, 5, 6))
SCRATCH = floats(3)


def _crc_table():
    table = []
    for byte in range(256):
        for _ in range(8):
            byte = (byte >> 1) ^ 0xEDB88320 if byte & 1 else byte >> 1
        table.append(byte)
    return tuple(table)


CRC_TABLE = _crc_table()


@tick
def crc32(data: bytes) -> U32:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return ~crc & 0xFFFFFFFF


@tick
def generator(state: U32, steps: int = 2) -> U32:
    for _ in range(steps):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        state ^= (state << 13) & 0xFFFFFFFF
    return state


@tick
def arithmetic(a: int, b: int) -> tuple[int, int, float, int, bool]:
    return a // b, a % b, a / b, a * b, -_LIMIT <= a < b != 7


@tick
def float_remainder(i: int, x: float) -> tuple[float, float, int, int]:
    return (2 * i + x) % 4, x // _HALF, round(x), floor(x)


@tick
def records(p: Point, k: float) -> tuple[Point, float, bool, float]:
    q = 2 * p + -p.flipped * k + Point.diagonal(geometry.SCALE) + Point.unit()
    q += CORNERS[int(k)]
    return q, abs(CORNERS[-1]), q != ORIGIN, q[int(k) % 2]


@tick
def nearer_end(a: Point, b: Point) -> Point:
    return Segment(a, b).start


@tick
def keywords(x: float, low: float = -2.0, *, high: float = 4.0) -> tuple[float, float, float]:
    return clamp(x), clamp(x, high=high, low=low), clamp(*(x, low))


@tick
def tables(row: int, column: int) -> tuple[int, int, bytes, tuple[int, ...]]:
    return RAGGED[row][column], NAMES[column], NAMES, RAGGED[row]


@tick
def loops(values: Floats, limit: float) -> tuple[float, int, int]:
    total = 0
    found = -1
    for index, x in enumerate(values):
        if x < 0:
            continue
        if x > limit:
            found = index
            break
        total += x
    else:
        found = -2
    turns = 0
    while True:
        turns += 1
        if turns >= len(values):
            break
    for i, j in zip(range(10, 0, -3), reversed(RAGGED[2])):
        turns += i * j
    return total, found, turns


@tick
def swap_ends(values: Ints, small: Shorts, raw: bytearray) -> None:
    values[0], values[-1] = values[-1], values[0]
    small[0] += values[0]
    raw[1] = values[1]


@tick
def pack(frame: bytearray, offset: int, x: float, n: int) -> tuple[int, float, int, U32]:
    struct.pack_into(">BxfhI", frame, offset, 7, x, n, 0xDEADBEEF)
    return struct.unpack_from(">Bxf", frame, offset) + struct.unpack_from("<hI", frame, offset + 6)


@tick
def remember(x: float) -> float:
    SCRATCH[2] = SCRATCH[1]
    SCRATCH[1] = x
    return sum(SCRATCH) + max(SCRATCH)


@tick
def domain(x: float) -> float:
    assert x != 9.0, "not nine"
    return math.sqrt(x) + math.log2(x) + x**2 + 1 / (x - 1)


@tick
def weighted(weights: tuple[float, ...], offset: float | None) -> float | None:
    if not weights:
        return None
    return sum(weights) + (offset or 0.5)


@tick
def all_positive(weights: tuple[float, ...]) -> bool:
    return min(weights) > 0.0


class Source(Protocol):
    def read(self) -> float: ...


class Ramp:
    level: float
    STEP = 0.5

    def __init__(self) -> None:
        self.level = 0.0

    def read(self) -> float:
        self.level += self.STEP
        return self.level


class Steady:
    reads: int = 0

    def read(self) -> float:
        self.reads += 1
        return 8.0


def _twice(source: Source) -> float:
    return source.read() - 2 * source.read()


def _apply(function: "Callable[[float], float]", x: float) -> float:
    return function(function(x))


def _halve(x: float) -> float:
    return x / 2


STAGES = (_halve, clamp, math.fabs)


@tick
def read_twice(source: Source) -> float:
    return _twice(source)


class Matrix:
    columns: int
    cells: Floats

    def __init__(self, rows: int, columns: int) -> None:
        self.columns = columns
        self.cells = floats(rows * columns)

    def __getitem__(self, at: tuple[int, int]) -> float:
        row, column = at
        return self.cells[row * self.columns + column]

    def __setitem__(self, at: tuple[int, int], x: float) -> None:
        self.cells[at[0] * self.columns + at[1]] = x


class Rig:
    source: Ramp | Steady
    spare: "Ramp | None"
    pair: tuple[Ramp, Steady]
    bank: tuple[Ramp, ...]
    matrix: Matrix
    front: Ints
    back: Ints
    position: Point
    state: int
    peak: float  # first set by a tick
    _gain: float
    label: str  # never compiled

    def __init__(self, source, spare=None) -> None:
        self.source = source
        self.spare = spare
        self.pair = (Ramp(), Steady())
        self.bank = (Ramp(), self.pair[0], Ramp())
        self.matrix = Matrix(2, 3)
        self.front = ints([1, 2])
        self.back = ints([3, 4])
        self.position = ORIGIN
        self.label = "rig"
        self.reset()

    @tick
    def reset(self) -> None:
        self.state = IDLE
        self.gain = 1

    @property
    def gain(self) -> float:
        return self._gain

    @gain.setter
    def gain(self, gain: float) -> None:
        self._gain = 2 * gain

    @tick
    def step(self, row: int) -> int:
        x = self.source.read() * self.gain
        if isinstance(self.source, Ramp):
            x += self.source.level
        if self.spare is not None and self.spare.level < 1.0:
            x += _twice(self.spare)
        for source in self.pair:
            x += source.read()
        for ramp in self.bank:
            x += ramp.read()
        x += _apply(_halve, x) + _apply(self._shift, 1.0) + STAGES[row](-x) + _twice(self.pair[1])
        self.matrix[row, 1] += x
        self.position = self.position + Point(x)
        self.front, self.back = self.back, self.front
        self.front[0] += 1
        self.gain += 0.25
        self.state = BUSY if self.state == IDLE else DONE
        return self.state

    @tick
    def swap_in_spare(self) -> "Ramp | Steady":
        old = self.source
        spare = self.spare
        if spare:
            self.source, self.spare = spare, None
        return old

    @tick
    def track_peak(self, x: float, is_first: bool) -> None:
        self.peak = x if is_first else max(self.peak, x)

    @staticmethod
    @tick
    def is_active(state: int) -> bool:
        return state in (BUSY, DONE)

    def _shift(self, x: float) -> float:
        return x + self._gain


class Link:
    number: int
    next: "Link | None"

    def __init__(self, number: int) -> None:
        self.number = number
        self.next = None

    @tick
    def walk(self, steps: int) -> int:
        link: Link | None = self
        total = 0
        while link is not None and steps > 0:
            total += link.number
            link, steps = link.next, steps - 1
        return total
