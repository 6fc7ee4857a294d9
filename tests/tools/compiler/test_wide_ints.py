"""Range analysis, on every target. tests/tools/generated has many more programs."""

import binascii
from array import array
from pathlib import Path

import pytest

from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime

WIDE = Path(__file__).parents[1] / "programs" / "wide.py"
LINE = next(number for number, line in enumerate(WIDE.read_text().splitlines(), 1) if "the line that raises" in line)
PLACE = f"(wide.py, line {LINE}, in Copier.store)"


@pytest.fixture(scope="module", params=TARGETS)
def runtime(request):
    with open_runtime(request.param, WIDE) as runtime:
        yield runtime


@pytest.fixture
def wide(runtime):
    return runtime.module("wide")


@pytest.mark.parametrize(("a", "b"), [(3 << 16, 5 << 15), (-(2**31), 65535), (-123456789, -98765), (-1, 1)])
def test_a_fixed_point_product_has_64_bits(runtime, wide, a, b):
    assert runtime.call(wide.q16, a, b) == a * b // 65536
    assert runtime.call(wide.q16_in_steps, a, b) == (a * b + 0x8000) // 65536


def test_a_result_that_does_not_fit_raises(runtime, wide):
    assert runtime.call(wide.q16, 2**31 - 1, 65536) == 2**31 - 1
    with pytest.raises(OverflowError):
        runtime.call(wide.q16, 2**30, 131072)


@pytest.mark.parametrize("adc", [0, 1, 6507, 6508, 65535, -65534, 400_000_000])
def test_a_product_is_divided_whole(runtime, wide, adc):
    assert runtime.call(wide.millivolts, adc, 100) == (adc * 330_000 // 65535,) * 2


def test_a_sum_of_squares_becomes_a_float_whole(runtime, wide):
    assert runtime.call(wide.magnitude, 3 << 20, -(4 << 20)) == 5 << 20


def test_a_checksum_may_be_masked_only_at_its_end(runtime, wide):
    assert runtime.call(wide.crc16, bytes(range(200))) == binascii.crc_hqx(bytes(range(200)), 0xFFFF)
    assert runtime.call(wide.fnv1a_64, b"foobar") == (0x85944171, 0xF73967E8)  # FNV's published test vector


def test_a_total_may_pass_32_bits_on_its_way_to_a_mean(runtime, wide):
    assert runtime.call(wide.mean, array("i", [7, 2**31 - 1, 2**31 - 1, 2**31 - 5])) == 3 * 2**29


def test_a_loop_that_meets_a_large_number_goes_on_from_there(runtime, wide):
    numbers = array("i", [256, -512, 2**30, 1024, -(2**30)])
    runtime.call(wide.scale, numbers, 384)
    assert list(numbers) == [384, -768, 3 * 2**29, 1536, -3 * 2**29]


def test_a_loop_raises_where_python_would_and_names_the_line(runtime, wide):
    out = array("h", [0] * 4)
    with pytest.raises(IndexError) as caught:
        runtime.call(wide.Copier().copy, array("h", [1, 2, 3]), out, 2)
    assert str(caught.value) == f"index out of range {PLACE}"
    assert list(out) == [0, 0, 1, 2]


def test_negative_indices_in_a_loop_count_from_the_end(runtime, wide):
    out = array("h", [0] * 4)
    runtime.call(wide.Copier().copy, array("h", [1, 2, 3]), out, -1)
    assert list(out) == [2, 3, 0, 1]


@needs_unix_port
def test_an_error_names_its_line_with_the_heap_locked_and_keeps_it_otherwise(tmp_path):
    script = """
        import micropython, wide
        from array import array
        copier, source, out = wide.Copier(), array("h", [1, 2]), array("h", [0])
        def caught(tick, a, b, c=None):
            try:
                tick(a, b) if c is None else tick(a, b, c)
            except Exception as error:
                return error
        copy, kept = copier.copy, None
        first = caught(wide.q16, 2**30, 2**20)
        micropython.heap_lock()
        kept = caught(copy, source, out, 0)
        micropython.heap_unlock()
        print(type(kept).__name__, kept)
        print(first)
    """
    assert micropython(build_for_unix(WIDE, tmp_path), script).splitlines() == [
        f"IndexError index out of range {PLACE}",
        "int does not fit in 32 bits (wide.py, line 10, in q16)",
    ]
