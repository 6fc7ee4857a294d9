"""Q16.16 arithmetic, against exact fractions, unbuilt and compiled."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from compiled import needs_unix_port, open_runtime, write
from midge.numerics import fixed
from midge.subset import ints

LOWEST, HIGHEST = -(2**31), 2**31 - 1
_SIZES = [0, 3, 46341, 102944, 205887, 11863283, *(2**power for power in (0, 8, 14, 15, 16, 17, 23, 24, 30, 31))]
EDGES = sorted({n for size in _SIZES for step in (-1, 0, 1) for n in (size + step, -size - step)} - {2**31})
EDGES = [n for n in EDGES if LOWEST <= n <= HIGHEST]
_RANDOM = np.random.default_rng(1)
_SEEDED = _RANDOM.integers(LOWEST, HIGHEST, (3000, 2)) >> _RANDOM.integers(0, 32, (3000, 2))
# The squares of halves are where a root's rounding turns.
_TURNING = [
    [min(int((root + 0.5) ** 2) // 65536 + step, HIGHEST), 1] for root in range(1, 11863283, 20011) for step in (0, 1)
]
PAIRS = [*map(list, itertools.product(EDGES, repeat=2)), *_SEEDED.tolist(), *_TURNING]
FLOATS = [
    0.0,
    1e-30,
    0.49999997 / 65536,
    0.5 / 65536,
    1.5 / 65536,
    128.00002,
    math.pi,
    32767.998,
    32768.0,
    1e30,
    math.inf,
]
FLOATS = [sign * float(np.float32(x)) for x in FLOATS for sign in (1, -1)]

SOURCE = """
    from midge.numerics import fixed
    from midge.subset import Ints, tick

    @tick
    def everything(a: int, b: int, out: Ints) -> None:
        results = (
            fixed.add(a, b), fixed.subtract(a, b), fixed.multiply(a, b), fixed.divide(a, b), fixed.sqrt(a),
            fixed.from_int(a), fixed.to_int(a), fixed.sin(a), fixed.cos(a),
        )
        for i, result in enumerate(results):
            out[i] = result

    @tick
    def convert(x: float) -> tuple[int, float]:
        return fixed.from_float(x), fixed.to_float(fixed.from_float(x))
"""


def everything(pairs):
    from midge.numerics import fixed

    binary = fixed.add, fixed.subtract, fixed.multiply, fixed.divide
    unary = fixed.sqrt, fixed.from_int, fixed.to_int, fixed.sin, fixed.cos
    return [[function(a, b) for function in binary] + [function(a) for function in unary] for a, b in pairs]


def nearest(exact):
    return min(max(math.floor(exact + Fraction(1, 2)), LOWEST), HIGHEST)


def exact(a, b):
    quotient = Fraction(a * 65536, b) if b else a * 2**40
    twice_root = math.isqrt(max(a, 0) << 18)
    results = a + b, a - b, Fraction(a * b, 65536), quotient, Fraction(twice_root, 2), a * 65536, Fraction(a, 65536)
    return [nearest(result) for result in results]


@pytest.fixture(scope="module")
def interpreted():
    return np.array(everything(PAIRS))


def test_arithmetic_is_rounded_to_the_nearest_and_saturates(interpreted):
    assert_array_equal(interpreted[:, :7], [exact(a, b) for a, b in PAIRS])


def test_sine_and_cosine_are_within_six_tenths_of_the_last_place_at_any_angle():
    angles = np.r_[EDGES, _SEEDED[:, 0], np.arange(-411775, 411775, 41), np.arange(LOWEST, HIGHEST, 1000003)]
    for function, reference in ((fixed.sin, np.sin), (fixed.cos, np.cos)):
        found = [function(angle) for angle in angles.tolist()]
        assert np.abs(found - 65536 * reference(angles / 65536)).max() < 0.6
    assert (fixed.sin(0), fixed.cos(0), fixed.sin(fixed.PI // 2), fixed.cos(fixed.PI)) == (0, 65536, 65536, -65536)


def test_micropython_gives_the_same_unbuilt(run, interpreted):
    for start in range(0, len(PAIRS), 1000):  # a few at a time, for MicroPython's heap
        part = slice(start, start + 1000, 5)
        assert_array_equal(run(everything, PAIRS[part]), interpreted[part])


def test_the_pico_gives_the_same_unbuilt_though_its_small_ints_have_31_bits(run_on_pico, interpreted):
    assert_array_equal(run_on_pico(everything, PAIRS[::199]), interpreted[::199])
    assert run_on_pico(convert, FLOATS) == expected_conversions()


def convert(numbers):
    from midge.numerics import fixed

    return [[fixed.from_float(x), fixed.to_float(fixed.from_float(x))] for x in numbers]


def expected_conversions(precision=np.float32):
    numbers = np.clip(np.rint(np.array(FLOATS) * 65536), LOWEST, HIGHEST)
    return [[int(n), float(precision(n / 65536))] for n in numbers]


def test_floats_are_rounded_and_saturated_and_nan_is_refused(run):
    assert run(convert, FLOATS) == expected_conversions(np.float64)
    assert run(convert, [32767.9999999])[0][0] == HIGHEST
    with pytest.raises(ValueError, match="NaN"):
        run(convert, [math.nan])


@pytest.mark.parametrize(
    ("target", "stride"), [("native", 1), ("pico-core", 53), pytest.param("micropython", 1, marks=needs_unix_port)]
)
def test_a_tick_gives_the_same_on_every_edge(tmp_path, interpreted, target, stride):
    a, b = np.array(PAIRS[::stride]).T
    with open_runtime(target, write(tmp_path, counted=SOURCE)) as runtime:
        module = runtime.module("counted")
        found = runtime.run(module.everything, 0, 0, ints(9), inputs={"a": a, "b": b}, outputs=["out"])["out"]
        assert_array_equal(found, interpreted[::stride])
        assert [list(runtime.call(module.convert, x)) for x in FLOATS] == expected_conversions()
