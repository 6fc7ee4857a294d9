"""The elementary functions, and arguments that try each."""

import itertools

import numpy as np

UNARY = ["sin", "cos", "tan", "asin", "acos", "atan", "exp", "expm1", "sinh", "cosh", "tanh", "log", "log2", "log10"]
UNARY += ["floor"]
BINARY = ["atan2", "pow", "fmod"]
NAMES = UNARY + BINARY
A_THIRD_OF_A_MILLION = 333_334


def floats(values):
    return np.array(values, dtype=np.float32)


def with_neighbours(values, reach=1):
    bits = floats(values).view(np.int32)[:, None] + np.arange(-reach, reach + 1, dtype=np.int32)
    return bits.ravel().view(np.float32)


def both_signs(values):
    return np.concatenate([values, -values])


SPECIAL = both_signs(
    floats([0, 1e-45, 1e-39, 2**-126, 0.5, 1, 1.5, 2, 3, 2**24 - 1, 2**24, 3.4028235e38, np.inf, np.nan])
)
# Where a method changes, or a result overflows or vanishes.
BORDERS = [
    np.log(2) / 2,
    np.tan(np.pi / 8),
    0.5**0.5,
    2**0.5,
    np.pi / 4,
    17.33,
    87.33655,
    88.72284,
    89.41599,
    103.97208,
]
# Floats that lie very close to a multiple of π/2.
NEAR_QUARTER_TURNS = [*np.arange(1, 200) * np.pi / 2, 16367173 * 2.0**72, 10741887 * 2.0**11]
EDGES = np.concatenate(
    [SPECIAL, both_signs(with_neighbours([*BORDERS, *NEAR_QUARTER_TURNS, *2.0 ** np.arange(-149, 128)]))]
)


def arguments(name, count, seed=0):
    """Edge cases, then `count` each of arbitrary bits, ordinary sizes and the function's hard cases."""
    random = np.random.default_rng(seed)
    arbitrary = random.integers(0, 2**32, (2, count), dtype=np.uint32).view(np.float32)
    ordinary = random.uniform(-1, 1, (2, count)) * 2.0 ** random.integers(-4, 9, (2, count))
    near_one = 1 + random.uniform(-0.5, 0.5, count) * 2.0 ** random.integers(-22, 1, count)
    hard = [near_one, random.uniform(-3, 3, count)]
    if name == "pow":
        ordinary[1, ::2] = np.round(ordinary[1, ::2])
        hard[1] = random.uniform(-104, 89, count) / np.log(floats(near_one))
    edges = np.transpose(list(itertools.product(SPECIAL, SPECIAL))) if name in BINARY else [EDGES, EDGES]
    return np.concatenate([floats(part) for part in (edges, arbitrary, ordinary, hard)], axis=1)
