"""Q16.16 arithmetic on plain ints, for tick code that counts cycles.

The int n stands for n / 65536, from -32768 to just under 32768. Results are rounded to the nearest, with halves
going up, and saturate at MIN and MAX. No step needs more than 32 bits, so a tick gives what any interpreter gives.

Products are masked, or have their shifts written in place, to show the compiler that they need no test for overflow.
"""

from midge.subset import U32, const

ONE = const(65536)
PI = const(205887)
MAX = const(0x7FFFFFFF)
MIN = const(-0x80000000)

_HALF = const(0x8000)
_FRACTION = const(0xFFFF)
_WORD = const(0xFFFFFFFF)

# A phase is an angle in 2⁻³² of a turn, which wraps by itself.
_QUARTER_TURN = const(0x40000000)
_HALF_TURN = const(0x80000000)
_RADIAN = const(683565275)  # 2³² / 2π, which is this and so many 65536ths:
_RADIAN_FRACTION = const(37723)

# sin(πx/2) = x (c₁ - x² (c₃ - x² (c₅ - x² c₇))) within 6e-7 for x from 0 to 1: a Chebyshev fit, times 2³⁰.
_C1 = const(1686623980)
_C3 = const(693521966)
_C5 = const(85291577)
_C7 = const(4652396)


def from_float(x: float) -> int:
    """By `round`, so a half goes to the even neighbour, and NaN raises ValueError."""
    scaled = x * 65536.0
    if scaled >= 2147483647.0:
        return MAX
    return MIN if scaled <= -2147483648.0 else round(scaled)


def to_float(a: int) -> float:
    """A 32-bit float holds it exactly up to ±256."""
    return a * (1 / 65536)


def from_int(n: int) -> int:
    return MAX if n > 32767 else MIN if n < -32768 else n * ONE


def to_int(a: int) -> int:
    return ((a >> 15) + 1) >> 1


def add(a: int, b: int) -> int:
    if b >= 0:
        return MAX if a > MAX - b else a + b
    return MIN if a < MIN - b else a + b


def subtract(a: int, b: int) -> int:
    if b >= 0:
        return MIN if a < MIN + b else a - b
    return MAX if a > MAX + b else a - b


def multiply(a: int, b: int) -> int:
    """Long multiplication in 16-bit digits, since a Pico multiplies 32 bits in one cycle and 64 in dozens."""
    lowest = ((a & _FRACTION) * (b & _FRACTION) + _HALF) & _WORD
    first = (a >> 16) * (b & _FRACTION) + (lowest >> 16)
    second = (a & _FRACTION) * (b >> 16) + (first & _FRACTION)
    whole = (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16)
    return MAX if whole > 32767 else MIN if whole < -32768 else whole * ONE | second & _FRACTION


def divide(a: int, b: int) -> int:
    """Division by zero saturates by the sign of `a`, and 0 / 0 is 0."""
    dividend, divisor, is_negative = _magnitude(a), _magnitude(b), (a ^ b) < 0
    if dividend >> 15 >= divisor:
        return 0 if a == 0 else MIN if is_negative else MAX
    quotient = (dividend // divisor) & MAX
    remainder = (dividend - quotient * divisor) & _WORD
    bits = 8 if divisor <= 1 << 24 else 1  # long division, in digits that keep the remainder within a word
    for _ in range(2 if bits == 8 else 16):
        remainder = (remainder << bits) & _WORD
        digit = (remainder // divisor) & MAX
        quotient = (quotient << bits | digit) & MAX
        remainder = (remainder - digit * divisor) & _WORD
    twice = (remainder << 1) & _WORD
    if is_negative:
        return -quotient - 1 if twice > divisor else -quotient
    return quotient + 1 if twice >= divisor else quotient


def sqrt(a: int) -> int:
    """That of a negative number is 0."""
    if a <= 0:
        return 0
    # The result is the root of 65536 a, and `remainder` is that less the square of `root`.
    root, remainder = _integer_root(a * ONE if a < _HALF else a)
    if a >= _HALF:  # a step of Newton's method gives the last 8 bits, to within one
        digits = ((remainder << 7) & MAX) // (root & MAX)
        remainder = ((((remainder << 7) - digits * root) << 9) & MAX) - ((digits * digits) & MAX)
        root = ((root << 8) + digits) & MAX
    return root + 1 if remainder > root else root - 1 if remainder <= -root else root


def sin(angle: int) -> int:
    """Of any angle in radians, within 0.6 of the last place."""
    return _sine(_phase(angle))


def cos(angle: int) -> int:
    """Of any angle in radians, within 0.6 of the last place."""
    return _sine((_phase(angle) + _QUARTER_TURN) & _WORD)


def _integer_root(n: int) -> tuple[int, int]:
    """The square root rounded down, found a bit at a time, and what is left of `n`."""
    root, place = 0, 1 << 30
    while place > n:
        place >>= 2
    while place:
        trial = root | place
        root >>= 1
        if n >= trial:
            n -= trial
            root |= place
        place >>= 2
    return root, n


def _magnitude(a: int) -> U32:
    return -a & _WORD if a < 0 else a & _WORD


def _phase(angle: int) -> U32:
    of_whole = ((angle >> 16) * _RADIAN + ((angle >> 16) * _RADIAN_FRACTION >> 16)) & _WORD
    of_fraction = (angle & _FRACTION) * (_RADIAN >> 16) + ((angle & _FRACTION) * (_RADIAN & _FRACTION) >> 16)
    return (of_whole + of_fraction) & _WORD


def _sine(phase: U32) -> int:
    x = phase & MAX  # the second half of a turn is the first, negated
    if x > _QUARTER_TURN:
        x = (_HALF_TURN - x) & MAX
    squared = _product(x, x)
    series = _C1 - _product(squared, _C3 - _product(squared, _C5 - _product(squared, _C7)))
    size = ((_product(x, series) >> 13) + 1) >> 1
    return size if phase < _HALF_TURN else -size


def _product(a: int, b: int) -> int:
    """Of two positive numbers with 30 bits of fraction, to about the last of those."""
    middle = ((a >> 15) * (b & 0x7FFF) >> 15) + ((a & 0x7FFF) * (b >> 15) >> 15)
    return ((a >> 15) * (b >> 15) + middle) & MAX
