"""Operands that try arithmetic routines: edge cases, and seeded random ones of the kinds that go wrong."""

import itertools

import numpy as np

SMALLEST_NORMAL = np.float32(2.0**-126)
LARGEST = np.finfo(np.float32).max


def edge_floats():
    magnitudes = [0, 1, 0x7FFFFF, 0x800000, 0x800001, 0xFFFFFF, 0x1000000, 0x33000000, 0x33800000, 0x33800001]
    magnitudes += [0x3F000000, 0x3F7FFFFF, 0x3F800000, 0x3F800001, 0x40000000, 0x40400000, 0x72FFFFFF, 0x73000000]
    magnitudes += [0x7F000000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF]
    return np.array([sign | each for each in magnitudes for sign in (0, 1 << 31)], np.uint32).view(np.float32)


def float_pairs(count, seed=0):
    """Edge cases, then `count` of each kind of pair that tries rounding."""
    random = np.random.default_rng(seed)

    def nudged(values):
        bits = values.astype(np.float32).view(np.int32) + random.integers(-2, 3, count, dtype=np.int32)
        return bits.view(np.float32)

    arbitrary = random.integers(0, 2**32, (2, count), dtype=np.uint32).view(np.float32)
    ordinary = (random.normal(size=(2, count)) * 2.0 ** random.integers(-16, 16, (2, count))).astype(np.float32)
    short = random.integers(-(2**13), 2**13, (2, count)) * 2.0 ** random.integers(-14, 14, (2, count))  # these tie
    a, b = ordinary
    tiny = nudged(a * SMALLEST_NORMAL)
    pairs = [np.transpose(list(itertools.product(edge_floats(), repeat=2))), arbitrary, ordinary, short]
    pairs += [(a, nudged(-a)), (a, nudged(a)), (a, nudged(np.spacing(a) / 2)), (tiny, nudged(SMALLEST_NORMAL - tiny))]
    for limit in (SMALLEST_NORMAL, LARGEST):
        pairs += [(nudged(limit / b), b), (nudged(limit * b), b)]
    return np.hstack([np.array(pair, np.float32) for pair in pairs])


def integers(kind, count, seed=0):
    """Edge cases, then `count` of every length, some of which tie when rounded to 24 bits."""
    random = np.random.default_rng(seed)
    limits = np.iinfo(kind)
    values = [sign * 2**n + step for n in range(limits.bits + 1) for step in (-1, 0, 1) for sign in (1, -1)]
    edges = np.array([each for each in values if limits.min <= each <= limits.max], kind)
    arbitrary = random.integers(-(2**63), 2**63, count) >> random.integers(64 - limits.bits, 64, count)
    tie = (random.integers(2**24, 2**25, count) | 1) << random.integers(limits.bits - 24, size=count)
    others = np.concatenate([arbitrary, tie, -tie, tie + 1, tie - 1]).astype(kind)
    return random.permutation(np.concatenate([edges, others]))


def integer_pairs(kind, count):
    a = integers(kind, count)
    return a, np.random.default_rng(1).permutation(a)
