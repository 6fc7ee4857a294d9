"""Each construct of the subset does on every target what it does on CPython."""

import copy
import struct
import zlib
from pathlib import Path

import pytest

from compiled import TARGETS, open_runtime, write
from midge.subset import floats, ints, shorts
from midge_host.runtimes.workload import leaves

TOUR = Path(__file__).parents[1] / "programs" / "tour.py"


@pytest.fixture(scope="module", params=["native-64", *TARGETS])
def runtime(request):
    with open_runtime(request.param, TOUR) as runtime:
        yield runtime


@pytest.fixture
def tour(runtime):
    return runtime.module("tour")


def outcome(call, function, arguments, keywords):
    """What the call gives or raises, and all that it leaves behind."""
    try:
        result = call(function, *arguments, **keywords)
    except Exception as error:
        result = "ValueError" if isinstance(error, struct.error) else type(error).__name__
    if isinstance(result, str | bytes):
        return result, dict(leaves(arguments, ""))
    return dict(leaves(result, "")), dict(leaves(arguments, ""))


def assert_as_cpython(runtime, function, *arguments, **keywords):
    expected = outcome(lambda f, *a, **k: f(*a, **k), function, copy.deepcopy(arguments), keywords)
    assert outcome(runtime.call, function, arguments, keywords) == expected
    return expected[0]


def test_a_table_driven_checksum_is_zlibs(runtime, tour):
    for data in (b"", b"123456789", bytearray(range(256))):
        assert runtime.call(tour.crc32, data) == zlib.crc32(data)


def test_masked_arithmetic_wraps(runtime, tour):
    for state in (0, 0x8000_0000, 0xFFFF_FFFF):
        assert_as_cpython(runtime, tour.generator, state)


@pytest.mark.parametrize(("a", "b"), [(7, 2), (-7, 2), (7, -4), (-3, -1), (1, 0)])
def test_division_floors_and_comparisons_chain(runtime, tour, a, b):
    assert_as_cpython(runtime, tour.arithmetic, a, b)


@pytest.mark.parametrize(("a", "b"), [(65536, 32768), (-(2**31), -1), (2**31, 1)])
def test_an_int_past_32_bits_raises(runtime, tour, a, b):
    with pytest.raises(OverflowError):
        runtime.call(tour.arithmetic, a, b)


@pytest.mark.parametrize("x", [2.5, -3.5, -0.25, float("nan")])
def test_float_remainders_and_rounding(runtime, tour, x):
    if x == x:
        assert_as_cpython(runtime, tour.float_remainder, -5, x)
    else:
        with pytest.raises(ValueError):
            runtime.call(tour.float_remainder, 1, x)


@pytest.mark.parametrize("k", [1.0, -2.5, 3.0])
def test_value_records_with_operators(runtime, tour, k):
    assert_as_cpython(runtime, tour.records, tour.Point(1.5, -2.0), k)


def test_a_value_constructor_runs_its_own_checks(runtime, tour):
    assert runtime.call(tour.nearer_end, tour.Point(3.0, 4.0), tour.Point(1.0)) == tour.Point(1.0)
    with pytest.raises(ValueError) as caught:
        runtime.call(tour.nearer_end, tour.Point(1.0), tour.Point(1.0))
    assert str(caught.value) == 'a "segment" needs */ two ends: 100%s \\n µ (geometry.py, line 65, in Segment.__init__)'


def test_keyword_and_default_arguments(runtime, tour):
    assert runtime.call(tour.keywords, 3.0) == (1.0, 3.0, 1.0)
    assert runtime.call(tour.keywords, -9.0, high=5.0, low=-4.0) == (-1.0, -4.0, -4.0)


def test_constant_tables(runtime, tour):
    assert runtime.call(tour.tables, -1, 1) == (5, ord("b"), b"abc", (4, 5, 6))
    assert assert_as_cpython(runtime, tour.tables, 1, 2) == "IndexError"


@pytest.mark.parametrize("values", [[], [1.0, -1.0, 2.5], [1.0, 9.0, 2.0]])
def test_loops(runtime, tour, values):
    assert_as_cpython(runtime, tour.loops, floats(values), 5.0)


@pytest.mark.parametrize("values", [[1, 2, 3], [1, 256, 3], [1, 2, 40_000], [1], []])
def test_buffer_stores_are_checked_and_what_came_before_an_error_stands(runtime, tour, values):
    assert_as_cpython(runtime, tour.swap_ends, ints(values), shorts([5]), bytearray(2))


@pytest.mark.parametrize("offset", [0, 2, -14, 3, -15])
def test_struct_packs_and_unpacks(runtime, tour, offset):
    assert_as_cpython(runtime, tour.pack, bytearray(b"\xff" * 14), offset, -1.5, -300)


def test_a_module_level_buffer_keeps_its_state(runtime, tour):
    tour.SCRATCH[:] = floats([1.0, 0.0, 0.0])
    assert [runtime.call(tour.remember, x) for x in (2.0, 4.0)] == [5.0, 11.0]
    assert list(tour.SCRATCH) == [1.0, 4.0, 2.0]


@pytest.mark.parametrize(
    ("x", "error"), [(-1.0, ValueError), (0.0, ValueError), (1.0, ZeroDivisionError), (9.0, AssertionError)]
)
def test_math_raises_as_python_does(runtime, tour, x, error):
    with pytest.raises(error):
        runtime.call(tour.domain, x)


def test_optional_numbers_and_tuples_of_any_length(runtime, tour):
    for weights, offset in (((), 1.0), ((1.0, 2), None), ((1.0,) * 5, 0.0), ((0.5,), 2.0)):
        assert_as_cpython(runtime, tour.weighted, weights, offset)


def test_a_tick_takes_any_class_that_fits_its_protocol(runtime, tour):
    assert runtime.call(tour.read_twice, tour.Ramp()) == 0.5 - 2.0
    assert runtime.call(tour.read_twice, tour.Steady()) == -8.0
    with pytest.raises(TypeError):
        runtime.call(tour.read_twice, tour.Matrix(1, 1))


def test_instances_unions_protocols_and_function_parameters(runtime, tour):
    shared = tour.Ramp()
    for rig in (tour.Rig(tour.Steady()), tour.Rig(shared, shared)):
        rig.pair[1].reads = rig.source.reads = 0
        for row in (0, 1, 2):
            assert_as_cpython(runtime, tour.Rig.step, rig, row)


def test_a_tick_can_move_references(runtime, tour):
    source, spare = tour.Steady(), tour.Ramp()
    rig = tour.Rig(source, spare)
    assert runtime.call(rig.swap_in_spare) is source
    assert (rig.source, rig.spare) == (spare, None)


def test_a_field_is_unset_until_something_sets_it(runtime, tour):
    rig = tour.Rig(tour.Ramp())
    with pytest.raises(AttributeError):
        runtime.call(rig.track_peak, 1.0, False)
    runtime.call(rig.track_peak, 3.0, True)
    runtime.call(rig.track_peak, 1.0, False)
    assert rig.peak == 3.0


def test_a_static_method_can_be_a_tick(runtime, tour):
    assert [runtime.call(tour.Rig.is_active, state) for state in (0, 2)] == [False, True]


def test_objects_may_refer_to_each_other_in_a_circle(runtime, tour):
    first, second = tour.Link(1), tour.Link(10)
    first.next, second.next = second, first
    assert runtime.call(first.walk, 5) == 23


def test_outputs_follow_buffers_that_a_tick_swaps(runtime, tour):
    traces = runtime.run(tour.Rig(tour.Ramp()).step, 0, inputs={"row": [0, 1, 0]}, outputs=["self.front", "return"])
    assert traces["self.front"].tolist() == [[4, 4], [2, 2], [5, 4]]
    assert traces["return"].tolist() == [1, 2, 2]


def test_a_test_narrows_the_rest_of_an_and_that_gives_a_value(tmp_path):
    source = """
        from midge.subset import tick

        @tick
        def signs(x: "float | None") -> tuple[bool, bool]:
            return x is not None and x > 0.0, x is None or x < 0.0
    """
    with open_runtime("native", write(tmp_path, narrowing=source)) as opened:
        signs = opened.module("narrowing").signs
        assert [opened.call(signs, x) for x in (None, 1.0, -1.0)] == [(False, True), (True, False), (False, True)]
