"""An `int` that holds 32 bits with no sign gives Python's answer, and one that outgrows its room raises."""

import zlib
from pathlib import Path

import pytest

from compiled import TARGETS, open_runtime


@pytest.fixture(scope="module", params=TARGETS)
def runtime(request):
    with open_runtime(request.param, Path(__file__).parents[1] / "programs" / "words.py") as runtime:
        yield runtime


@pytest.fixture
def words(runtime):
    return runtime.module("words")


def test_checksums_match_zlibs(runtime, words):
    assert runtime.call(words.crc32, b"123456789") == zlib.crc32(b"123456789") == 0xCBF43926
    assert runtime.call(words.crc32, b"6789", zlib.crc32(b"12345")) == 0xCBF43926
    assert runtime.call(words.adler32, b"z" * 30) == zlib.adler32(b"z" * 30) > 2**31


def test_a_word_passes_through_helpers_tuples_and_unions(runtime, words):
    seeds = [-5, 0, 1, 2, 3, 2**31 - 1]
    assert [runtime.call(words.mix, seed) for seed in seeds] == list(map(words.mix, seeds))
    assert [runtime.call(words.first_word, data) for data in (b"\xff\x01\x02\x03", b"")] == [0xFF010203, None]


@pytest.mark.parametrize("name", ["Xorshift", "Congruential"])
def test_a_field_holds_a_word(runtime, words, name):
    compiled, interpreted = (getattr(words, name)(0xDEADBEEF) for _ in range(2))
    assert [runtime.call(compiled.next) for _ in range(5)] == [interpreted.next() for _ in range(5)]


def test_a_result_may_be_gathered_bit_by_bit(runtime, words):
    assert runtime.call(words.shifted_in, b"\x01" * 32) == 0xFFFFFFFF
    assert runtime.call(words.little_endian, b"\x01\x02\x03\xff") == 0xFF030201


def test_a_product_has_64_bits_though_a_factor_might_have_been_a_float(runtime, words):
    results = [runtime.call(words.Converter(scale).convert, 60000) for scale in (3_300_000, 4.5)]
    assert repr(results) == repr([60000 * 3_300_000 // 65535, 4.0])
    assert runtime.call(words.Converter(3_300_000).rounded, 60001) == (60001 * 3_300_000 + 32767) // 65535


def test_a_product_that_a_loop_carries_never_wraps(runtime, words):
    assert runtime.call(words.doubled, 30) == 2**30
    assert runtime.call(words.doubled_far, 62) == 2**22
    for function, argument in [(words.doubled, 32), (words.doubled_far, 64), (words.shifted_in, b"\x01" * 65)]:
        with pytest.raises(OverflowError):
            runtime.call(function, argument)
