"""A built module as MicroPython's REPL meets it: still Python, allocating nothing, and never crashing."""

import re
import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from compiled import build_for_unix, micropython, needs_firmware, needs_unix_port, write
from midge_host.runtimes import backends
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

TOUR = Path(__file__).parents[1] / "programs" / "tour.py"
PRELUDE = """
import gc, micropython, tour
from array import array
from geometry import Point
from midge.subset import floats, ints, shorts
from tour import Link, Matrix, Ramp, Rig, Steady
"""


@pytest.fixture(
    scope="module",
    params=[pytest.param(backends.UNIX, marks=needs_unix_port), pytest.param(backends.PICO, marks=needs_firmware)],
    ids=lambda chip: chip.name,
)
def repl(request):
    with closing(backends.console(check(Sources([TOUR])), request.param)) as console:
        console.execute(PRELUDE)
        yield lambda code: console.execute("rig = Rig(Ramp())\n" + textwrap.dedent(code)).strip().replace("\r", "")


WRONG = {
    "tour.loops(None, 1.0)": "TypeError",
    "tour.loops([1.0], 1.0)": "TypeError",
    "tour.loops(array('d', [1]), 1.0)": "TypeError",
    "tour.loops(ints(2), 1.0)": "TypeError",
    "tour.loops(bytearray(8), 1.0)": "TypeError",
    "tour.loops(memoryview(ints(2)), 1.0)": "TypeError",
    "tour.loops(floats(2), None)": "TypeError",
    "tour.loops(floats(2), '1.0')": "TypeError",
    "tour.loops(floats(2))": "TypeError",
    "tour.loops(floats(2), 1.0, 2.0)": "TypeError",
    "tour.loops(floats(2), 1.0, limit=2.0)": "TypeError",
    "tour.loops(floats(2), other=2.0)": "TypeError",
    "tour.keywords(1.0, 2.0, 3.0)": "TypeError",
    "tour.swap_ends(ints(1), shorts(1), bytearray(2))": "IndexError",
    "tour.swap_ends(ints(2), shorts(1), b'ab')": "TypeError",
    "tour.swap_ends(ints(2), ints(1), bytearray(2))": "TypeError",
    "tour.crc32('text')": "TypeError",
    "tour.arithmetic(1.5, 1)": "TypeError",
    "tour.arithmetic(2**31, 1)": "OverflowError",
    "tour.arithmetic(-2**31 - 1, 1)": "OverflowError",
    "tour.arithmetic(2**64, 1)": "OverflowError",
    "tour.generator(-1)": "OverflowError",
    "tour.generator(2**32)": "OverflowError",
    "tour.records((1.0, 2.0), 1.0)": "TypeError",
    "tour.records(Point('a'), 1.0)": "TypeError",
    "tour.records(object.__new__(Point), 1.0)": "AttributeError",
    "tour.weighted((1.0, None), None)": "TypeError",
    "tour.read_twice(Ramp)": "TypeError",
    "Rig.step(Ramp(), 0)": "TypeError",
    "Rig.step(None, 0)": "TypeError",
    "Rig.step(7, 0)": "TypeError",
    "Rig.step()": "TypeError",
    "object.__new__(Rig).step(0)": "AttributeError",
    "rig.track_peak(1.0, 2)": "TypeError",
    "rig.track_peak(1.0, False)": "AttributeError",
    "rig.peak": "AttributeError",
    "rig.nothing": "AttributeError",
    "rig.source = None": "TypeError",
    "rig.source = object.__new__(Ramp)": "AttributeError",
    "rig.pair = (Ramp(),)": "TypeError",
    "rig.bank = [Ramp()]": "TypeError",
    "rig.state = 0.5": "TypeError",
    "rig.front = ints(0); rig.step(0); rig.step(0)": "IndexError",
    "rig.matrix.columns = 10**6; rig.step(1)": "IndexError",
    "del rig.front": "AttributeError",
    "rig._midge_record = Ramp()._midge_record": "AttributeError",
    "rig.source.STEP = 2.0": "AttributeError",
    "rig.source.read = print": "AttributeError",
    "type('Child', (Ramp,), {'read': print})()": "TypeError",
}


@pytest.mark.parametrize("statement", WRONG)
def test_a_wrong_use_raises_and_the_interpreter_carries_on(repl, statement):
    printed = repl(f"""
        try:
            {statement}
        except Exception as error:
            print(type(error).__name__)
        print(Rig(Ramp()).step(0))
    """)
    assert printed.split() == [WRONG[statement], "1"]


def test_a_message_names_the_argument_and_both_types(repl):
    code = "try:\n tour.loops([], 1.0)\nexcept TypeError as error:\n print(error)"
    assert repl(code) == "values: expected Floats, got list"


def test_fields_can_be_read_and_set(repl):
    printed = repl("""
        ramp = Ramp()
        rig.spare, rig.gain, rig.position, rig.bank, rig.label, rig.note = ramp, 3, Point(1, 2), (ramp,), "a", [1]
        print(rig.spare is ramp, rig.gain, rig.position.y, rig.bank == (ramp,), rig.label, rig.note, Steady().reads)
        del rig.note
        print(hasattr(rig, "note"), isinstance(rig, Rig), type(rig.position) is Point, ramp.read(), ramp.level)
    """)
    assert printed.splitlines() == ["True 6.0 2.0 True a [1] 0", "False True True 0.5 0.5"]


def test_a_refused_assignment_leaves_the_field_as_it_was(repl):
    printed = repl("""
        before = rig.pair
        try:
            rig.pair = (Ramp(), Ramp())
        except TypeError:
            print(rig.pair == before)
    """)
    assert printed == "True"


def test_ints_beyond_the_small_range_cross_both_ways(repl):
    printed = repl(
        "print(tour.generator(0xFFFFFFFF, 0), tour.arithmetic(-2**31, 1)[0], tour.arithmetic(2**31 - 1, 1)[3])"
    )
    assert printed.split() == [str(2**32 - 1), str(-(2**31)), str(2**31 - 1)]


def test_ticks_run_with_the_heap_locked(repl):
    printed = repl("""
        def locked(rig, steady_rig, buffers):
            micropython.heap_lock()
            try:
                rig.track_peak(0.5, is_first=True)
                tour.swap_ends(buffers[0], buffers[1], buffers[2])
                return rig.step(0) + steady_rig.step(row=1) + Rig.is_active(1) + rig.state
            finally:
                micropython.heap_unlock()
        print(locked(rig, Rig(Steady(), Ramp()), (ints(2), shorts(1), bytearray(2))))
    """)
    assert printed == "4"


def test_a_tuple_argument_is_not_copied_to_the_heap(repl):
    printed = repl("""
        def locked(weights):
            micropython.heap_lock()
            try:
                return tour.all_positive(weights)
            finally:
                micropython.heap_unlock()
        print(locked((1.0, 2.0, 3.0)), locked((1.0, -2.0)))
    """)
    assert printed == "True False"


def test_errors_keep_their_class_with_the_heap_locked(repl):
    printed = repl("""
        def locked(argument):
            micropython.heap_lock()
            try:
                rig.step(argument)
            except Exception as error:
                return type(error)
            finally:
                micropython.heap_unlock()
        print(locked(7).__name__, locked(None).__name__)
    """)
    assert printed == "IndexError TypeError"


def test_a_buffer_that_grows_is_followed(repl):
    printed = repl("""
        rig.matrix = Matrix(1, 3)
        for _ in range(300):
            rig.matrix.cells.append(0.0)
        rig.step(2)
        print(rig.matrix.cells[7] == rig.position.x != 0.0)
    """)
    assert printed == "True"


def test_what_only_a_record_holds_survives_collection(repl):
    printed = repl("""
        twin = Rig(Ramp())
        expected = [(twin.step(0), twin.position.x) for _ in range(3)]
        found = []
        for _ in range(3):
            gc.collect()
            litter = [bytearray(b"\\xff" * size) for size in range(1, 120)]
            found.append((rig.step(0), rig.position.x))
        print(found == expected, rig.bank[1] is rig.pair[0], list(rig.front))
    """)
    assert printed == "True True [5, 4]"


def test_private_code_that_only_ticks_use_is_dropped_and_the_rest_stays_python(repl):
    printed = repl("""
        print(hasattr(tour, "_twice"), hasattr(Rig, "_shift"), hasattr(tour, "_HALF"))
        print(hasattr(tour, "_halve"), tour.clamp([3], [1], high=[2]))
    """)
    assert printed.splitlines() == ["False False False", "True [2]"]


@needs_unix_port
def test_an_object_without_a_repr_shows_its_public_fields(tmp_path):
    source = """
        from midge.subset import Floats, floats, tick, value

        @value
        class Gains:
            def __init__(self, up: float, down: float) -> None:
                self.up = up
                self.down = down

        class Own:
            count: int

            def __repr__(self) -> str:
                return "mine"

        class Loop:
            gains: Gains
            history: Floats
            other: "Loop | None"
            own: Own
            last: int
            _hidden: int

            def __init__(self, length: int) -> None:
                self.gains, self.history, self.other, self.own = Gains(1.5, 2.0), floats(length), None, Own()
                self._hidden, self.label = 0, "roll"

            @tick
            def step(self) -> None:
                if self.other is not None:
                    self.history[0] = self.gains.up
                    self.last = self._hidden + self.own.count
    """
    script = """
        from loop import Loop
        loop = Loop(1)
        print(loop)
        loop.other, loop.own.count = loop, 7
        loop.step()
        print([loop])
        print(Loop(1000))
    """
    root = build_for_unix(write(tmp_path, loop=source), tmp_path / "out")
    fresh, stepped, long = (
        set(re.split(r", (?=\w+=)|^.?Loop\(|\).?$", line)) for line in micropython(root, script).splitlines()
    )
    unchanged = {"", "gains=Gains(up=1.5", "down=2.0)", "own=mine", "label='roll'"}
    assert fresh == unchanged | {"history=array('f', [0.0])", "other=None", "last=<unset>"}
    assert stepped == unchanged | {"history=array('f', [1.5])", "other=Loop(...)", "last=7"}
    assert f"history=array('f', {[0.0] * 16}) and 984 more" in long
