"""Buffers, views, slices, lists and generators give on each target what the same code gives on CPython."""

import itertools
from array import array
from pathlib import Path

import pytest

from compiled import TARGETS, build_for_unix, micropython, needs_unix_port, open_runtime, write
from midge.subset import floats, shorts, view
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

PROGRAM = Path(__file__).parents[1] / "programs" / "buffers.py"


@pytest.fixture(scope="module", params=TARGETS)
def runtime(request):
    with open_runtime(request.param, PROGRAM) as runtime:
        yield runtime


@pytest.fixture
def program(runtime):
    return runtime.module("buffers")


def state(item):
    if isinstance(item, memoryview):
        return item.tolist(), bytes(item.obj)
    if isinstance(item, tuple | list):
        return type(item), [state(one) for one in item]
    return {name: state(one) for name, one in vars(item).items()} if hasattr(item, "__dict__") else item


def outcome(call, arguments):
    try:
        result = call(*arguments)
    except Exception as error:
        result = type(error).__name__
    return state(result), state(arguments)


@pytest.fixture
def agree(runtime):
    def compare(tick, make):
        """`make` gives new arguments each time."""
        expected = outcome(tick, make())
        assert outcome(lambda *arguments: runtime.call(tick, *arguments), make()) == expected
        return expected[0]

    return compare


@pytest.mark.parametrize(
    ("which", "low", "high"), [(0, -128, 127), (1, -32768, 32767), (2, 0, 65535), (4, 0, 2**31 - 2)]
)
def test_a_store_raises_just_past_the_typecode_s_limits(program, agree, which, low, high):
    for value in (low - 1, low, high, high + 1):
        agree(program.store_each, lambda: (*(array(code, [1]) for code in "bhHiI"), which, value))  # noqa: B023


def test_longs_hold_a_board_s_32_bits(program, agree):
    assert agree(program.longs, lambda: (array("l", [0, 2**31 - 1]), array("L", [0, 5]))) == 2


BYTE_BUFFERS = {
    "bytearray": lambda: bytearray(b"abcdef"),
    "array": lambda: array("B", b"abcdef"),
    "view": lambda: memoryview(bytearray(b"abcdef")),
    "view with an offset": lambda: memoryview(bytearray(b"abcdefgh"))[3:7],
    "view of an array": lambda: memoryview(array("B", b"abcdefgh"))[1:],
    "empty view": lambda: memoryview(bytearray(4))[4:],
}


@pytest.mark.parametrize("make", BYTE_BUFFERS.values(), ids=BYTE_BUFFERS)
def test_any_buffer_of_bytes_may_be_passed(program, agree, make):
    assert agree(program.spread, lambda: (make(), memoryview(b"0123")[1:])) == 150
    agree(program.spread, lambda: (bytearray(3), make()))
    agree(program.checksum, lambda: (make(),))


def test_views_of_one_buffer_share_its_storage(program, agree):
    def overlapping():
        data = bytearray(b"abcdefgh")
        return memoryview(data)[1:6], data

    def cast():
        data = bytearray(range(16))
        return view(memoryview(data)[2:10], "h"), memoryview(floats([1.0, 2.0, 4.0]))[1:]

    assert agree(program.spread, overlapping) == 6 * ord("a") + ord("g") + ord("h")
    assert agree(program.scale, cast) == 6.0


def test_a_view_keeps_its_identity(runtime, program):
    one, other = memoryview(data := bytearray(4))[1:], memoryview(data)[1:]
    assert runtime.call(program.same, one, one)[0]
    is_same, returned = runtime.call(program.same, one, other)
    assert not is_same and returned is other


@pytest.mark.parametrize(
    "wrong", [memoryview(b"ab"), memoryview(bytearray(2)).toreadonly(), memoryview(shorts(2)), array("b", [1])]
)
def test_what_cannot_take_a_byte_is_refused(runtime, program, wrong):
    with pytest.raises(TypeError):
        runtime.call(program.store_byte, wrong, 1)


def test_a_tick_that_writes_through_a_slice_needs_a_real_view(runtime, program, agree):
    agree(program.blank, lambda: (memoryview(bytearray(b"abcdef"))[1:], 3))
    with pytest.raises(TypeError):
        runtime.call(program.blank, bytearray(4), 2)


def test_views_are_fields_and_module_level_objects(runtime, program, agree):
    assert agree(program.Ring.step, lambda: (program.Ring(),)) == (tuple, [254, 200 + 5 * 256, 8])
    ring, kept = program.Ring(), memoryview(bytearray(b"xyz"))[1:]
    assert [runtime.call(ring.keep, kept), runtime.call(ring.keep, ring.data)] == [0, ord("y")]
    before = program.STORE[5]
    assert runtime.call(program.shared_tail) == before + 1 == program.TAIL[0]


@pytest.mark.parametrize(("start", "stop"), [(0, 8), (2, 6), (1, 5), (0, 5), (6, 2), (-4, 99)])
def test_a_tick_makes_a_view_of_another_typecode(program, agree, start, stop):
    agree(program.halve_samples, lambda: (bytearray(range(200, 208)), start, stop))
    agree(program.words, lambda: (memoryview(bytearray(range(200, 212)))[start:stop],))


BOUNDS = (-9, -2, 0, 1, 3, 6, 2**31 - 1)


def test_slices_are_clamped_as_in_python(program, agree):
    for i, j in itertools.product(BOUNDS, repeat=2):
        agree(program.parts, lambda: (bytearray(range(1, 7)), i, j))  # noqa: B023
    assert agree(program.nibble, lambda: (b"\1\2\3\4\5",)) == 23


@pytest.mark.parametrize("at", [-5, -2, 0, 1, 3, 4, 5, 7])
def test_slices_are_unpacked_and_read_as_numbers(program, agree, at):
    agree(program.numbers, lambda: (b"\x80\x01\xfe\x7f\xff\x90", at))
    if 0 <= at < 3 or at > 4:  # struct's errors are of another class
        agree(program.fields, lambda: (bytearray(b"\x80\x01\xfe\x7f\xff\x90"), at))


def test_a_number_of_any_length_is_exact_or_raises(runtime, program, agree):
    for data in (b"", b"\xff", b"\xff\0\0\1", b"\0\0\xff\0\0\1"):
        agree(program.whole_number, lambda: (data,))  # noqa: B023
    with pytest.raises(OverflowError):
        runtime.call(program.whole_number, b"\1\0\0\0\0")


def test_a_store_into_a_slice_that_is_in_use_raises(runtime, program, agree):
    agree(program.copy_out, lambda: (bytearray(4), bytearray(b"abcd")))
    data = bytearray(b"abcd")
    with pytest.raises(RuntimeError):
        runtime.call(program.copy_out, memoryview(data)[2:], data)


@pytest.mark.parametrize("count", [0, 3, 9, 41])
def test_slice_copies_may_overlap_at_any_alignment(program, agree, count):
    for i, k in [(0, 1), (1, 0), (1, 3), (3, 1), (1, 5), (6, 2), (0, 0), (50, 2)]:
        bounds = i, i + count, k, k + count
        agree(program.move_bytes, lambda: (bytearray(range(99)), *bounds))  # noqa: B023
        agree(program.move_shorts, lambda: (shorts(range(0, 29700, 300)), *bounds))  # noqa: B023
        agree(program.move_floats, lambda: (floats(range(99)), *bounds))  # noqa: B023


def test_a_slice_copy_cannot_resize(runtime, program):
    data = bytearray(b"abcd")
    with pytest.raises(ValueError):
        runtime.call(program.move_bytes, data, 0, 2, 0, 3)
    assert data == b"abcd"


def test_lists_are_tables(runtime, program, agree):
    counts = list(program.COUNTS)
    assert runtime.call(program.tables, 1, 2) == (1, 6, True, 11, 13 * 0x10204081)
    assert [counts[0], counts[1] + 1, counts[2]] == program.COUNTS
    assert agree(program.Encoder.move, lambda: (program.Encoder(), 2)) == 0


@pytest.mark.parametrize("table", [lambda m: m.SQUARES, lambda m: m.STEPS[1], lambda m: m.Encoder.MOVES])
def test_a_change_to_a_constant_list_is_refused(table):
    with open_runtime("native", PROGRAM) as runtime:
        program = runtime.module("buffers")
        runtime.call(program.listed, 1.0)
        table(program)[1] += 1
        try:
            with pytest.raises(AttributeError, match="compiled in"):
                runtime.call(program.tables, 0, 0)
        finally:
            table(program)[1] -= 1


def test_a_tick_assigns_a_new_list_or_tuple_to_a_list_field(runtime, program):
    def history(call):
        attitude = program.Attitude()
        kept = [attitude.q]
        for tick, *arguments in ("nudge", 1, 2.0), ("turn", 2.0), ("settle", 3.0), ("nudge", -1, 1.0), ("settle", 1.0):
            call(getattr(attitude, tick), *arguments)
            kept.append(attitude.q)
        return kept

    assert history(runtime.call) == history(lambda tick, *arguments: tick(*arguments))


def test_a_tick_makes_a_new_list_from_a_field_s_own(runtime, program):
    ours, theirs = program.Window(), program.Window()
    for x in (1.0, 2.0, 4.0, 8.0):
        assert runtime.call(theirs.shift, x, (x, 0.5)) == ours.shift(x, (x, 0.5))
    assert state(theirs) == state(ours)
    theirs.taps.append(1.0)
    with pytest.raises(ValueError, match="3 items"):
        runtime.call(theirs.shift, 1.0, (0.0, 0.0))


@pytest.mark.parametrize(("count", "number"), [(0, 0), (3, 0xABCD), (-1, 1), (2, 65536), (2, -1)])
def test_a_slice_is_filled_with_one_byte_or_a_number_s(program, agree, count, number):
    agree(program.frame, lambda: (bytearray(7), count, number))


@pytest.mark.parametrize("at", [0, -1, 3])
def test_a_tick_assigns_the_items_of_its_own_list(program, agree, at):
    agree(program.scratch, lambda: (0.5, at))


def test_a_class_s_buffers_and_lists_are_shared_by_its_objects(runtime, program):
    before = program.Encoder.turns[0]
    assert runtime.call(program.Encoder().count) == before + 1 + 900
    assert program.Encoder.turns[0] == before + 1


def test_both_sides_see_changes_to_a_list_field(runtime, program):
    ours, theirs = program.History(4), program.History(4)
    values = theirs.values
    for x in (1.0, -2.0, 4.0):
        assert runtime.call(theirs.push, x) == pytest.approx(ours.push(x))
        for history in ours, theirs:
            history.values.append(x)
            history.grid[1][1] += 5
    assert state(theirs) == state(ours) and theirs.values is values


def test_lists_are_arguments_and_results(program, agree):
    assert agree(program.dot, lambda: ([1.0, 2, 3.0], [0.5, 0.25])) == 1.0
    agree(program.double, lambda: ([1, -2, 3],))
    assert agree(program.listed, lambda: (0.5,)) == (list, [0.5, 1.0, 1.5])


@pytest.mark.parametrize("data", [[], [0], [3, -3], [0, 2, 7], [1, 0, -4, 9], [-1, 0], [4, 2, 3]])
def test_generators_are_loops(program, agree, data):
    for limit in (0, 4):
        agree(program.reductions, lambda: (shorts(data), limit))  # noqa: B023
    agree(program.searches, lambda: (shorts(data),))
    agree(program.eager, lambda: (shorts(data),))
    agree(program.unpacked, lambda: ((1.0, 2.0, 3.0), shorts(data)))
    agree(program.walked, lambda: (shorts(data), 6))


KEEPER = "class A:\n    def __init__(self):\n        self.kept = memoryview(bytearray(4))\n    @tick\n"
REFUSED = {
    "cannot be kept": f"{KEEPER}    def f(self, data: memoryview):\n        self.kept = data[1:]",
    "cannot return a slice": "@tick\ndef f(data: bytearray):\n    return memoryview(data)[1:]",
    "store to it is lost": "@tick\ndef f(data: bytearray):\n    part = data[1:]\n    part[0] = 1",
    "cannot be changed": "@tick\ndef f(data: bytes):\n    memoryview(data)[0] = 1",
    "while it is in use": (
        "def g(data):\n    data[1] = 0\n@tick\ndef f(data: bytearray):\n    for _ in data[1:]:\n        g(data)"
    ),
    "same typecode": "@tick\ndef f(data: bytearray, other: Shorts):\n    data[:2] = other[:2]",
    "write view": "def f(data):\n    return memoryview(data).cast('h')",
    "say which array": "@tick\ndef f(data: array):\n    pass",
    "write signed=True": "@tick\ndef f(data: bytes):\n    return int.from_bytes(data, 'big', True)",
    "fill it in place": "@tick\ndef f(x: int):\n    v = [x, x]\n    w = v\n    v[0] = 1\n    return w[0]",
    "round brackets": "@tick\ndef f(data: bytearray):\n    for x in [v for v in data]:\n        data[-1] = x",
}


@pytest.mark.parametrize(("reason", "source"), REFUSED.items(), ids=REFUSED)
def test_what_would_differ_from_python_is_refused(tmp_path, reason, source):
    file = write(tmp_path, refused=f"from array import array\nfrom midge.subset import Shorts, tick\n{source}\n")
    with pytest.raises(SubsetError, match=reason):
        check(Sources([file]))


SHRINKING = """
    from midge.subset import tick

    @tick
    def last(data: bytearray, callback: object) -> int:
        tail = data[1:]
        callback()
        return tail[-1]
"""


@needs_unix_port
def test_a_callback_that_shortens_a_sliced_buffer_is_caught(tmp_path):
    script = """
        import shrinking
        data = bytearray(b"abcd")
        def shorten():
            data[2:] = b""
        print(shrinking.last(data, lambda: None))
        try:
            shrinking.last(data, shorten)
        except RuntimeError:
            print("caught")
    """
    built = build_for_unix(write(tmp_path, shrinking=SHRINKING), tmp_path / "out")
    assert micropython(built, script) == "100\ncaught\n"
