"""Buffers, views, slices, lists and generators, as other people's libraries use them."""

import struct
from array import array
from math import radians

from midge.subset import U32, Floats, Ints, Longs, Shorts, SignedBytes, UInts, ULongs, UShorts, tick, view

STEPS = [[0, 1, -1], [-1, 0, 1]]
SQUARES = [n * n for n in range(40)]
CRC_TABLE = []
for _byte in range(16):
    CRC_TABLE.append(_byte * 0x10204081 & 0xFFFFFFFF)
COUNTS = [0, 0, 0]
STORE = bytearray(b"abcdefgh")
TAIL = memoryview(STORE)[5:]


@tick
def store_each(b: SignedBytes, h: Shorts, uh: UShorts, i: Ints, ui: UInts, which: int, value: int) -> int:
    if which == 0:
        b[0] = value
    elif which == 1:
        h[0] = value
    elif which == 2:
        uh[0] = value
    elif which == 3:
        i[0] = value
    else:
        ui[0] = value
    return b[0] + h[0] + uh[0] + (i[0] >> 8) + (ui[0] >> 8)


@tick
def store_byte(data: bytearray, value: int) -> None:
    data[0] = value


@tick
def longs(signed: Longs, unsigned: ULongs) -> int:
    signed[0] = -signed[1]
    unsigned[0] = unsigned[1] ^ 0xFFFFFFFF
    return len(signed)


@tick
def spread(target: bytearray, source: bytes) -> int:
    for at in range(min(len(target), len(source))):
        target[at] = source[at]
    return sum(source)


@tick
def scale(samples: Shorts, gains: Floats) -> float:
    for at in range(len(samples)):
        samples[at] = -samples[at]
    return sum(gains)


@tick
def same(a: bytearray, b: bytearray) -> tuple[bool, bytearray]:
    return a is b, b


@tick
def checksum(data: memoryview) -> int:
    return sum(data) + sum(data[1:])


@tick
def blank(data: memoryview, count: int) -> None:
    head = data[:count]
    for at in range(len(head)):
        head[at] = 0


@tick
def shared_tail() -> int:
    TAIL[0] += 1
    return STORE[5]


class Ring:
    data: bytearray
    window: memoryview
    samples: Shorts
    last: bytearray

    def __init__(self):
        self.data = bytearray(range(12))
        self.window = memoryview(self.data)[2:9]
        self.samples = view(memoryview(self.data)[4:], "h")
        self.last = self.data

    @tick
    def step(self) -> tuple[int, int, int]:
        self.window[2] = 200
        self.samples[1] = -2
        return self.data[6], self.samples[0], self.window[-1]

    @tick
    def keep(self, data: bytearray) -> int:
        first = self.last[0]
        self.last = data
        return first

    @tick
    def swap(self, data: bytes) -> int:
        self.data, self.last = self.last, self.data
        return data[0]


@tick
def halve_samples(data: bytearray, start: int, stop: int) -> int:
    samples = view(memoryview(data)[start:stop], "h")
    for at in range(len(samples)):
        samples[at] >>= 1
    return len(samples) + data[0]


@tick
def words(data: bytes) -> U32:
    found = 0
    for word in view(data, "I"):
        found ^= word
    return found


def _total(data: bytes) -> int:
    return sum(data)


def _raise_each(part):
    for at in range(len(part)):
        part[at] += 1


@tick
def parts(data: bytearray, i: int, j: int) -> tuple[int, int, int, bool, bool]:
    held = memoryview(data)[i:j]
    _raise_each(held[1:])
    copy = data[i:j]
    return len(held), _total(data[i:]), max(copy) if copy else -1, copy == b"\x02\x04", 4 in data[:j]


@tick
def nibble(data: bytes) -> int:
    rest, found = memoryview(data), 0
    while rest:
        found = found * 3 + rest[0]
        rest = rest[2:]
    return found


@tick
def copy_out(target: bytearray, source: bytearray) -> None:
    for at, byte in enumerate(source[1:]):
        target[at] = byte


@tick
def fields(data: bytearray, at: int) -> tuple[int, int, int]:
    low, high = data[at : at + 2]
    struct.pack_into(">H", memoryview(data)[at:], 2, low + high)
    return low, high, struct.unpack("<h", data[at + 2 : at + 4])[0]


@tick
def numbers(data: bytes, at: int) -> tuple[int, int, U32, int]:
    return (
        int.from_bytes(data[at : at + 2], "big"),
        int.from_bytes(data[at : at + 3], "little", signed=True),
        int.from_bytes(data[at : at + 4], byteorder="big"),
        int.from_bytes(data[at:][:2], "big", signed=True),
    )


@tick
def whole_number(data: bytes) -> U32:
    return int.from_bytes(data, "big")


@tick
def move_bytes(data: bytearray, i: int, j: int, k: int, n: int) -> None:
    data[i:j] = data[k:n]


@tick
def move_shorts(data: Shorts, i: int, j: int, k: int, n: int) -> None:
    data[i:j] = data[k:n]


@tick
def move_floats(data: Floats, i: int, j: int, k: int, n: int) -> None:
    data[i:j] = data[k:n]


@tick
def tables(row: int, column: int) -> tuple[int, int, bool, int, U32]:
    a, b = [row + 1, column]
    total = 0
    for step in [a, b, 7]:
        total += step
    COUNTS[row] += 1
    return STEPS[row][column], SQUARES[column] + len(STEPS), column in [1, 2], total, CRC_TABLE[15 - column]


class Encoder:
    MOVES = [0, 1, -1, 0]  # noqa: RUF012
    LEVELS = array("H", [100, 900])
    turns = [0]  # noqa: RUF012

    @tick
    def count(self) -> int:
        self.turns[0] += 1
        return Encoder.turns[0] + self.LEVELS[1]

    @tick
    def move(self, state: int) -> int:
        return self.MOVES[state] + sum(Encoder.MOVES[:2])


class Cell:
    level: int

    def __init__(self, level):
        self.level = level


class History:
    values: list[float]
    grid: list[list[int]]
    seen: list[bool]
    cells: list[Cell]

    def __init__(self, size):
        self.values = [0.0] * size
        self.grid = [[row] * 2 for row in range(3)]
        self.seen = [False, False]
        self.cells = [Cell(1), Cell(2)]

    @tick
    def push(self, x: float) -> float:
        self.values[1:] = self.values[:-1]
        self.values[0] = x
        self.grid[1][0] += 1
        self.grid[0], self.grid[2] = self.grid[2], self.grid[0]
        self.seen[:] = [x > 0.0, self.seen[0]]
        for cell in self.cells:
            cell.level += 1
        return sum(self.values) / len(self.values)


class Attitude:
    def __init__(self):
        self.q = [1.0, 0.0, 0.0]

    @tick
    def turn(self, n: float) -> None:
        a, b, c = (self.q[at] for at in range(3))
        self.q = b / n, c / n, a / n

    @tick
    def settle(self, level: float) -> None:
        a, b, _ = self.q
        self.q = [a + level, b, level]

    @tick
    def nudge(self, at: int, by: float) -> None:
        self.q[at] += by


class Window:
    def __init__(self):
        self.taps = [0] * 3
        self.sums = [1.0, 2.0]

    @tick
    def shift(self, x: float, step: tuple[float, float]) -> float:
        self.taps = self.taps[1:] + [x]
        self.sums = [old + new for old, new in zip(self.sums, step)]
        return sum(self.taps) + self.sums[1]


@tick
def frame(data: bytearray, count: int, number: int) -> None:
    data[:] = b"\xff" * len(data)
    data[1 : 1 + count] = bytes(count)
    data[-2:] = number.to_bytes(2, "big")
    data[:1] = bytes(data[-1:])


@tick
def scratch(x: float, at: int) -> list[float]:
    sums = [0.0] * 2 + [x]
    for turn in range(5):
        sums[turn % 3] += x
    sums[at] = -1.0
    return sums


@tick
def dot(a: list[float], b: list[float]) -> float:
    return sum(x * y for x, y in zip(a, b))


@tick
def double(numbers: list[int]) -> None:
    for at in range(len(numbers)):
        numbers[at] *= 2
    numbers[2:] = [7] * (len(numbers) - 2)


@tick
def listed(x: float) -> list[float]:
    return [x * n for n in range(1, 4)]


@tick
def reductions(data: Shorts, limit: int) -> tuple[int, int, int, int, int, float]:
    x = 100
    squares = sum(x * x for x in data if x < limit)
    pairs = sum((i * x for i, x in enumerate(data) for _ in range(i)), 5)
    least = min((abs(x) for x in data), default=-1)
    return x, squares, pairs, least, max([x - n for n in range(limit)]), sum(x / 2 for x in data)


@tick
def searches(data: Shorts) -> tuple[bool, bool, bool, bool, bool]:
    pairs = any(a + b == 0 for a in data for b in data if a)
    return any(data), all(data), pairs, all((len(data), 1.5, pairs)), any(x < 0 or 10 // x > 5 for x in data)


@tick
def eager(data: Shorts) -> bool:
    return any([10 // x for x in data])  # noqa: C419


@tick
def unpacked(gyro: tuple[float, float, float], data: Shorts) -> tuple[float, int, tuple[int, int]]:
    gx, gy, gz = (radians(x) * 0.0 + x for x in gyro)
    low, high = (x + 1 for x in data if x)
    return gx + gy * gz, low - high, tuple(x * n for n, x in enumerate((low, high), 2))


@tick
def walked(data: Shorts, stop: int) -> int:
    total = 0
    for product in (a * b for a in data for b in data if b != a):
        if product == stop:
            break
        total += product
    else:
        total += 1000
    for half in [x // 2 for x in data]:
        total += half
    return total
