"""Faults that generated programs found, each as a plain snippet with CPython's value."""

from array import array

import pytest

from compiled import open_runtime, write
from midge.subset import ints
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check
from tools.generated.batch import Batch
from tools.generated.grammar import Program
from tools.generated.loops import HEADER
from tools.generated.sanitizer import needs_sanitizer

SOURCE = """
import math
import struct
from midge.subset import U32, Ints, UInts, tick

@tick
def shift_right(number: int, count: U32) -> int:
    return number >> count

@tick
def shift_left(number: int, count: U32) -> int:
    return number << count

@tick
def shift_left_masked(number: int, count: U32) -> int:
    return (number << count) & 0xFF

@tick
def powers_masked(n: int) -> tuple[U32, U32, int]:
    return n**2 & 0xFFFFFFFF, (n * n + 1) ** 3 & 0xFFFFFFFF, 3 ** abs(n) % 256

@tick
def byte_at(data: bytes, offset: U32) -> int:
    return struct.unpack_from("<B", data, offset)[0]

@tick
def roundings(x: float) -> tuple[int, int, int]:
    return int(x), round(x), math.ceil(x)

@tick
def floor(x: float) -> int:
    return math.floor(x)

@tick
def widened_in_a_loop(n: int) -> float:
    base = 2
    for _ in range(3):
        power = base**n
        base = 0.5
    return base

@tick
def copies_within_copies(a: Ints, b: Ints, w: int, k: int, s: int) -> tuple[int, int]:
    j = r = 0
    y = 9
    while y >= 0 and a[y] > k:
        for _ in range(y, w - 1):
            for x, v in zip(range(w), b):
                if v * v == s:
                    r -= (3, -1, 4, 1)[x] & 127
                    break
                j += k
        j += 1
        r += a[j] & 127
        y -= 1
    return j, r

@tick
def too_large_for_its_result(n: int) -> int:
    square = n * n
    assert square > 0
    return square

def twice(number):
    return number + number

@tick
def pack_twice(word: U32, number: int, into: bytearray) -> None:
    struct.pack_into("<Ll", into, 0, twice(word), twice(number))

@tick
def top_byte_of_twice(word: U32, into: bytearray) -> None:
    into[0] = twice(word) >> 24

@tick
def bytes_of_twice(word: U32, into: bytearray) -> None:
    into[:4] = twice(word).to_bytes(4, "little")

@tick
def large_on_one_path(number: int, is_large: bool) -> tuple[U32, bool]:
    if is_large:
        number = 0x80000000**2
    return number & 0xFFFFFFFF, number > 9

@tick
def holds(frame: memoryview, number: int) -> bool:
    return number in frame

@tick
def store(frame: memoryview, index: int, number: int) -> None:
    frame[index] = number

@tick
def store_two(items: list[int], first: U32, second: U32) -> None:
    items[:2] = [first, second]

@tick
def copy_all(items: list[int], words: UInts) -> None:
    items[:] = words
"""


@pytest.fixture(scope="module", params=["native-64", "pico-core"])
def runtime(request, tmp_path_factory):
    with open_runtime(request.param, write(tmp_path_factory.mktemp("found"), found=SOURCE)) as runtime:
        yield runtime


@pytest.fixture
def found(runtime):
    return runtime.module("found")


@pytest.mark.parametrize("count", [2**31, 2**32 - 1])
def test_a_shift_count_past_31_bits_is_not_taken_as_negative(runtime, found, count):
    assert [runtime.call(found.shift_right, number, count) for number in (5, -5)] == [0, -1]
    assert runtime.call(found.shift_left, 0, count) == 0
    assert runtime.call(found.shift_left_masked, 1, count) == 0
    with pytest.raises(OverflowError):
        runtime.call(found.shift_left, 1, count)


def test_a_masked_power_wraps(runtime, found):
    assert runtime.call(found.powers_masked, 100_000) == found.powers_masked(100_000)


def test_an_offset_past_31_bits_is_outside_the_buffer(runtime, found):
    assert runtime.call(found.byte_at, b"ab", 1) == ord("b")
    with pytest.raises(ValueError):
        runtime.call(found.byte_at, b"ab", 2**31)


def test_a_float_that_rounds_to_the_least_int_does_not_overflow(runtime, found):
    assert runtime.call(found.roundings, -2147483648.5) == (-(2**31),) * 3
    assert runtime.call(found.floor, -2147483648.0) == -(2**31)
    for x in (-2147483904.0, 2147483648.0):
        with pytest.raises(OverflowError):
            runtime.call(found.roundings, x)


def test_a_refusal_that_a_wider_type_cures_leaves_no_trace(runtime, found):
    assert runtime.call(found.widened_in_a_loop, 2) == 0.5


def test_a_copied_loop_may_hold_a_loop_that_is_copied_too(runtime, found):
    arguments = ints(range(1, 13)), ints([1, 2, 3]), 9, 0, 4
    assert runtime.call(found.copies_within_copies, *arguments) == found.copies_within_copies(*arguments)


def test_a_result_that_does_not_fit_names_the_line_of_its_return(runtime, found):
    line = SOURCE.splitlines().index("    return square")
    with pytest.raises(OverflowError, match=f"line {line}, in too_large"):
        runtime.call(found.too_large_for_its_result, 2**16)


def test_a_helpers_result_past_32_bits_is_not_cut_to_fit(runtime, found):
    for tick, *arguments in [
        (found.pack_twice, 2**31, 0),
        (found.pack_twice, 0, 2**30),
        (found.top_byte_of_twice, 2**31),
        (found.bytes_of_twice, 2**31),
    ]:
        with pytest.raises((OverflowError, ValueError)):
            runtime.call(tick, *arguments, bytearray(8))
    runtime.call(found.pack_twice, 2**31 - 1, -(2**30), packed := bytearray(8))
    assert packed == bytes.fromhex("feffffff 00000080")


def test_a_local_is_not_checked_merely_because_paths_meet(runtime, found):
    assert [runtime.call(found.large_on_one_path, 5, is_large) for is_large in (False, True)] == [(5, False), (0, True)]


def test_a_number_that_is_no_byte_is_not_in_a_memoryview(runtime, found):
    frame = memoryview(bytearray([254, 0]))
    assert [runtime.call(found.holds, frame, number) for number in (-2, 254, 256)] == [False, True, False]


def test_a_memoryview_checks_the_index_before_the_byte(runtime, found):
    with pytest.raises(IndexError):
        runtime.call(found.store, memoryview(bytearray(2)), 2, 256)
    with pytest.raises(ValueError):
        runtime.call(found.store, memoryview(bytearray(2)), 1, 256)


def test_a_slice_assignment_that_overflows_stores_nothing(runtime, found):
    for tick, *arguments in [(found.store_two, 7, 2**31), (found.copy_all, array("I", [7, 2**31]))]:
        with pytest.raises(OverflowError):
            runtime.call(tick, items := [1, 2], *arguments)
        assert items == [1, 2]


@needs_sanitizer
def test_a_loop_that_tests_at_its_end_reads_nothing_unset(tmp_path):
    source = """
@tick
def f(a: bytearray, k: int, r: int) -> int:
    j = 0
    for _ in range(-k, k + 1):
        for v in a:
            j += 1
            r += a[j - 1] * k >> 8
    return r
"""
    program = Program("f", source, HEADER, None)
    with Batch([program], tmp_path).running_on("sanitized") as run:
        assert getattr(run(program, "(bytearray(3), 0, 5)"), "result", None) == "5"


def refusal(folder, body):
    source = "import struct; from midge.subset import Floats, tick\n@tick\ndef f(x: float, buffer: Floats) -> float:\n"
    with pytest.raises(SubsetError) as caught:
        check(Sources([write(folder, refused=source + body + "\n    return x\n")]))
    return str(caught.value)


@pytest.mark.parametrize("head", ["for _ in range(3):", "while x < 9.0:"])
def test_a_refused_statement_that_updates_a_local_in_a_loop_is_reported(tmp_path, head):
    assert "5:14: a dict allocates" in refusal(tmp_path, f"    {head}\n        x += {{0: 1.0}}[0]")


@pytest.mark.parametrize("inner", ["enumerate(buffer)", "zip(buffer, buffer)", "reversed(buffer)"])
def test_what_python_cannot_reverse_is_refused(tmp_path, inner):
    assert "Python cannot reverse" in refusal(tmp_path, f"    for _ in reversed({inner}):\n        pass")


@pytest.mark.parametrize("format_", ["<1 2B", "<B H", "B0iB"])
def test_a_struct_format_that_an_interpreter_rejects_or_pads_is_refused(tmp_path, format_):
    assert repr(format_) in refusal(tmp_path, f"    x += struct.calcsize({format_!r})")
