"""Ints that meet floats. Each tick takes an int, and a flag that chooses the float's path."""

from math import floor, inf, nan

from midge.subset import U32, Floats, floats, tick, value

STEPS = (0.5, 123456789, -16777217)
SCRATCH = floats(1)


@value
class Span:
    length: float

    def __init__(self, length: float) -> None:
        self.length = length


class Clock:
    time: float

    def __init__(self) -> None:
        self.time = 0.0

    @tick
    def read(self) -> int:
        return int(self.time)


CLOCK = Clock()


def either(n: int, is_float: bool):
    if is_float:
        return 0.5
    return n


def same(x: float) -> float:
    return x


def seconds(microseconds: float) -> float:
    return microseconds * 1e-6 if microseconds > 0 else 0.0


@tick
def by_branch(n: int, is_float: bool) -> int:
    x = n
    if is_float:
        x = 0.5
    return int(x)


@tick
def by_conditional(n: int, is_float: bool) -> int:
    return round(0.5 if is_float else n)


@tick
def by_loop(n: int, is_float: bool) -> int:
    total = 0
    for _ in range(3):
        if is_float:
            total += 0.5
        else:
            total += n // 3
    return floor(total)


@tick
def by_extremes(n: int, is_float: bool) -> int:
    return int(max(n, 0.5)) + int(min((n, -0.5, is_float)))


@tick
def by_and_or(n: int, is_float: bool) -> int:
    return int((is_float and 0.5) or n)


@tick
def by_return(n: int, is_float: bool) -> int:
    return int(abs(either(n, is_float)))


@tick
def by_tuple(n: int, is_float: bool) -> int:
    x, _ = (0.5, 1) if is_float else (n, 2.0)
    return int(x) // 2 + int((n, 0.5)[is_float]) // 4 + int(STEPS[n % 3]) // 8


@tick
def by_arithmetic_afterwards(n: int, is_float: bool) -> int:
    x = 0.5 if is_float else 5001
    quotient, rest = divmod(x * x + n // 2, 7)
    return int(quotient + rest + x**2 + 4**x % 5 if is_float else -quotient + rest + x**2)


@tick
def into_field(n: int) -> int:
    CLOCK.time = n
    return int(CLOCK.time)


@tick
def into_argument(n: int) -> int:
    return int(same(n))


def span(a: float, b: float) -> float:
    return a - b


@tick
def into_difference(n: int) -> int:
    return int(span(n, 0))


@tick
def into_value(n: int) -> int:
    return int(Span(n).length)


@tick
def into_buffer(n: int) -> int:
    SCRATCH[0] = n
    return int(SCRATCH[0])


@tick
def into_local(n: int) -> int:
    x: float = n
    return int(x)


@tick
def into_result(n: int) -> float:
    return n


@tick
def into_parameter(n: float) -> float:
    return n


@tick
def into_tuple(pair: tuple[float, int]) -> float:
    return pair[0]


@tick
def rounding(n: int, microseconds: float, out: Floats) -> None:
    out[0], out[1], out[2] = seconds(n), microseconds * 1e-6, float(n)


def order(a: object, b: object) -> int:
    return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a >= b) << 4 | (a > b) << 5


@tick
def compared(n: int, word: U32, x: float) -> tuple[int, int, int, int, int, bool]:
    return order(n, x), order(x, n), order(word, x), order(x, 123456789), order(word * 64 > x, 1.0), n in (x, 0.5)


@tick
def compared_with_constants(n: int, x: float) -> tuple[bool, bool, bool, bool, bool, bool, bool]:
    return n == 123456789.0, n < 123456789.5, n >= 16777216.5, n != 0.5, n < inf, n > nan, x < 10**30
