"""Objects that CPython made behave the same once a board has restored them, or the build says which field cannot be."""

import textwrap

import pytest

from compiled import micropython, needs_unix_port, write
from midge_host.vehicle.program import build_vehicle, check_prebuilt
from midge_host.vehicle.stack import built_stack
from midge_tools.errors import MidgeError
from midge_tools.packaging.tree import write_tree
from midge_tools.targets.chips import CHIPS

STEPS = 12
ROOT = """
    from midge.subset import Ints, ints, tick
    from part import Part

    class Root:
        part: Part
        out: Ints

        def __init__(self) -> None:
            self.out = ints(16)
            self.part = Part(self.out)

        @tick
        def step(self, number: int) -> None:
            self.part.step(number)
"""
MAKER = "from root import Root\ndef make():\n    return Root()\n"
RUNNER = f"""
    import gc

    def run():
        from midge_vehicle_core import make
        root = make()
        for number in range({STEPS}):
            gc.collect()
            litter = [bytearray(b"\\xff" * size) for size in range(16, 200, 16)]
            root.step(number)
            print(list(root.out))
"""
HEAD = """
from array import array
from math import inf
from midge.subset import U32, Enum, Flag, Floats, Protocol, floats, ints, tick, value, view
"""

BUFFERS = """
    class Part:
        def __init__(self, out):
            self.out = out
            self.b, self.B, self.h = array("b", [-5, 7]), array("B", [200, 1]), array("h", [-300, 2])
            self.H, self.i, self.I = array("H", [60000, 0]), array("i", [-70000]), array("I", [4_000_000_000])
            self.l, self.L, self.f = array("l", [-9, 8]), array("L", [3_000_000_000]), array("f", [0.5, 1.25])
            self.zeros, self.empty, self.text = array("H", [0] * 3), floats(0), b"\\x00ab'\\\\"
            self.same, self.raw = self.h, bytearray(range(1, 18))
            self.middle, self.start = memoryview(self.h)[1:], memoryview(self.f)[:1]
            self.words = view(memoryview(self.raw)[4:12], "H")[1:]
            self.alone, self.fixed = memoryview(floats([1.0, 2.0, 3.0]))[2:], memoryview(b"xyz")[1:]

        def step(self, n):
            out = self.out
            self.same[1] += n
            self.raw[7] += 1
            self.f[0] += 0.25
            self.zeros[n % 3] += 5
            self.alone[0] += 1.0
            out[0], out[1], out[2] = self.b[n % 2], self.B[n % 2], self.h[1] + self.middle[0]
            out[3], out[4], out[5] = self.H[0], self.i[0], self.I[0] >> 4
            out[6], out[7], out[8] = self.l[n % 2], self.L[0] >> 4, int(4 * self.start[0])
            out[9], out[10], out[11] = sum(self.zeros), len(self.empty), self.text[n % 5]
            out[12], out[13], out[14] = self.words[n % 3], int(self.alone[0]), self.fixed[n % 2]
"""
CONTAINERS = """
    class Phase(Enum):
        UP = 1
        DOWN = 2

    class Has(Flag):
        GPS = 1
        FLOW = 4

    @value
    class Pair:
        low: float
        high: int

    class Stage:
        gain = 3

        def __init__(self, first):
            self.state = first

        def push(self, x):
            self.state += x
            return self.state * self.gain

    class Clamp(Stage):
        def push(self, x):
            return min(super().push(x), 40)

    class Part:
        hash: U32

        def __init__(self, out):
            self.out, self.phase, self.has = out, Phase.UP, Has.GPS | Has.FLOW
            self.history, self.rows = [0.0, 1.5, 2.5], [[1, 2], [3, 4]]
            self.stages = [Stage(1), Clamp(2)]
            self.first, self.alias, self.nothing = self.stages[0], self.history, []
            self.pair, self.pairs, self.mixed = Pair(0.5, 2), (Pair(1.0, 3), Pair(2.0, 4)), (1, 2.5, True)
            self.hash, self.wide, self.limit = 0x811C9DC5, 0xFFFFFFF0, inf
            self.last = None
            self.__secret = 11

        def step(self, n):
            out = self.out
            self.alias[n % 3] += n
            self.rows[n % 2][1] += 1
            self.phase = Phase.DOWN if self.phase == Phase.UP else Phase.UP
            self.hash = (self.hash ^ n) * 0x01000193 & 0xFFFFFFFF
            self.wide = (self.wide + 3) & 0xFFFFFFFF
            out[0], out[1], out[2] = int(2 * sum(self.history)), self.rows[0][1] + self.rows[1][1], self.phase
            out[3], out[4] = self.stages[n % 2].push(n), self.first.state
            out[5], out[6] = self.pair.high + self.pairs[n % 2].high, self.mixed[0] + int(self.mixed[1])
            out[7], out[8], out[9] = self.hash >> 8, self.wide >> 8, self.has & Has.FLOW
            out[10] = -1 if self.last is None else self.last
            out[11], out[12] = int(n < self.limit), self.__secret
            self.last = n
"""
STRINGS = """
    class Part:
        def __init__(self, out):
            self.out, self.tail = out, memoryview(out)[14:]
            self.phase, self.note = "wait", "it's a \\"long\\" one, in \u00b5s, that is not interned"

        def step(self, n):
            if self.phase == "wait" and n > 3:
                self.phase = "go"
            elif self.phase == "go" and n > 7:
                self.phase = self.note
            self.out[0], self.out[1] = self.phase == "wait", self.phase == "go"
            self.tail[0] = self.phase == "it's a \\"long\\" one, in \u00b5s, that is not interned"
"""

SHARED = """
    class Counter:
        def __init__(self):
            self.count = 0

    TABLE = array("h", [5, 6, 7])
    COUNTER = Counter()
    SEEN = [0, 0]
    POINTS = ((1, 2), (3, 4))

    class Part:
        WEIGHTS = floats([1.0, 2.0])

        def __init__(self, out):
            self.out, self.table, self.counter = out, TABLE, COUNTER

        @tick
        def step(self, n: int) -> None:
            self.table[n % 3] += 1
            self.counter.count += n
            SEEN[n % 2] += 1
            self.WEIGHTS[0] += 1.0
            self.out[0], self.out[1], self.out[2] = sum(TABLE), COUNTER.count, SEEN[0]
            self.out[3], self.out[4] = POINTS[n % 2][1], int(Part.WEIGHTS[0])
"""
# What never changes is compiled in, so each of these changes in a way that is easy to miss.
CHANGING = """
    class Source(Protocol):
        def read(self) -> int: ...

    class Steady:
        def __init__(self, level, size):
            self.level, self.samples, self.scale = level, ints(size), float(level)

        def read(self) -> int:
            return self.level + len(self.samples) + int(self.scale)

    class Rising:
        def __init__(self):
            self.level = 0

        def read(self) -> int:
            self.level += 1
            return self.level

    class Unmade:
        def read(self) -> int:
            return 1000

    class Part:
        source: "Source | None"
        spare: "Source | None"
        absent: "Source | None"

        def __init__(self, out):
            self.out, self.source, self.spare, self.absent = out, None, Rising(), None
            self.low, self.high = Steady(1, 2), Steady(5, 3)
            self.front, self.back = ints(2), ints(5)
            self.state, self.flags, self.fitted, self.is_on, self.unread, self.zero = 0, 0, 5, False, 0.0, -0.0

        def step(self, n):
            out = self.out
            out[0] = -1 if self.source is None else self.source.read()
            out[1] = -1 if self.absent is None else self.absent.read()
            out[2], out[3], out[4] = self.low.read(), self.high.read(), len(self.front)
            self.front, self.back = self.back, self.front
            if self.state == 0:
                self.state = 1
            elif self.state == 1:
                self.state = 2
            elif self.state == 2 and n > 4:
                self.source, self.is_on, self.state = self.spare, True, 40
            elif self.state < 60:
                self.state += 7
            self.flags |= n & self.fitted
            out[5], out[6] = self.state, 1 if self.is_on else 0
            out[7] = (1 if self.flags & 4 else 0) + (2 if self.flags & 2 else 0) + (4 if ~self.flags & 1 else 0)
            self.unread = n * 0.5
            try:
                out[8] = self.front[3]
                chosen = self.high
            except IndexError:
                chosen = self.low
            out[9] = chosen.read()
            for i in range(n):
                if i == 9:
                    self.low.level = 8
                    break
"""


def checked(folder, part, runner=RUNNER):
    write(folder, root=ROOT, part=HEAD + textwrap.dedent(part))
    return check_prebuilt([write(folder, midge_vehicle=runner), write(folder, midge_vehicle_core=MAKER)])


def on_the_board(program, folder):
    write_tree(build_vehicle(program, CHIPS["x64"]).files, folder / "out")
    return micropython(folder / "out", "import midge_vehicle\nmidge_vehicle.run()").splitlines()


@needs_unix_port
@pytest.mark.parametrize(
    "part", [BUFFERS, CONTAINERS, SHARED, CHANGING, STRINGS], ids=["buffers", "held", "shared", "changing", "strings"]
)
def test_restored_objects_give_cpythons_results(part, tmp_path):
    program = checked(tmp_path, part)
    assert "part" in program.code.hidden
    found, root, expected = on_the_board(program, tmp_path), built_stack(program.prebuilt.modules), []
    for number in range(STEPS):
        root.step(number)
        expected.append(str(list(root.out)))
    assert found == expected


def test_code_that_no_object_can_reach_is_left_out_with_the_fields_that_nothing_reads(tmp_path):
    code = checked(tmp_path, CHANGING).code
    assert {one.source.name for one in code.functions if one.source.node.name == "read"} == {
        "Steady.read",
        "Rising.read",
    }
    fields = {slot.name for cls, slots in code.records.items() if cls.name == "Part" for slot in slots}
    assert "state" in fields and not fields & {"fitted", "unread"}


@needs_unix_port
def test_a_buffer_that_the_interpreter_can_reach_may_change_its_length(tmp_path):
    part = """
        class Part:
            def __init__(self, out):
                self.out = out

            def step(self, n):
                self.out[0] = len(self.out)
    """
    runner = """
        def run():
            from midge_vehicle_core import make
            root = make()
            root.out.append(0)
            root.step(0)
            print(root.out[0])
    """
    assert on_the_board(checked(tmp_path, part, runner), tmp_path) == ["17"]


@needs_unix_port
def test_an_object_is_open_to_the_interpreter_if_bytecode_names_the_field_that_holds_it(tmp_path):
    part = """
        class Part:
            def __init__(self, out):
                self.total, self.tail = 5, memoryview(out)[14:]

            def step(self, n):
                self.total += n
                self.tail[1] = self.total
    """
    runner = """
        def run():
            from midge_vehicle_core import make
            root = make()
            root.part.total = 10
            root.step(3)
            print(root.part.total, list(root.part.tail), root.out[15])
    """
    assert on_the_board(checked(tmp_path, part, runner), tmp_path) == ["13 [0, 13] 13"]


def test_a_class_stays_hidden_beside_one_that_the_interpreter_makes(tmp_path):
    part = """
        class Driver(Exception):
            def __init__(self):
                super().__init__()

        class Part:
            def __init__(self, out):
                self.out, self.history = out, [1, 2]

            def step(self, n):
                self.out[0] = self.history[n % 2]
    """
    runner = "from part import Driver\nDRIVER = Driver()\n" + textwrap.dedent(RUNNER)
    code = checked(tmp_path, part, runner).code
    assert "part" not in code.hidden and [cls.name for cls in code.open_records] == ["Root"]


def part_with(setting, use, before=""):
    lines = ["class Part:", " def __init__(self, out):", f"  self.out = out; {setting}", " def step(self, n):"]
    return "\n".join([before, *lines, f"  {use}"])


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (
            part_with("self.shape = twice", "self.shape(n)", "def twice(x):\n return 2 * x"),
            "Part.shape cannot be prebuilt: only the interpreter can hold a function",
        ),
        (
            part_with("self.many = [0.0] * 20_000", "self.many[n] = 1.0"),
            "Part.many cannot be prebuilt: a list or a tuple may take at most 65,535 bytes; use an array",
        ),
        (
            part_with("self.count: int = 2**40", "self.out[0] = self.count + 1; self.count = n"),
            "Part.count cannot be prebuilt: count does not fit in an int",
        ),
        (
            part_with("pass", "global calls; calls += 1", "calls = 0"),
            "part.py: its tick code reaches 'calls' through the interpreter",
        ),
        (
            part_with("pass", "self.out[0] = ticks_us() & 0xFF", "from time import ticks_us"),
            "part.py: its tick code reaches 'ticks_us' through the interpreter",
        ),
        (part_with("self.size = 1 // 0", "pass"), "part.py:7: making the flight stack raised ZeroDivisionError"),
    ],
    ids=["function", "long list", "large int", "global", "clock", "raising"],
)
def test_what_cannot_be_prebuilt_is_refused_by_name(part, message, tmp_path):
    with pytest.raises(MidgeError, match=message):
        build_vehicle(checked(tmp_path, part), CHIPS["x64"])
