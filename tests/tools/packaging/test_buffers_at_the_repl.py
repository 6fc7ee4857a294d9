"""Views and lists in a built module, as MicroPython's REPL meets them."""

import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from compiled import micropython, needs_firmware, needs_unix_port
from midge_host.runtimes import backends
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

PROGRAM = Path(__file__).parents[1] / "programs" / "buffers.py"
PRELUDE = "import gc, json, buffers\nfrom array import array\nfrom midge.subset import floats, shorts, view\n"


@pytest.fixture(
    scope="module",
    params=[pytest.param(backends.UNIX, marks=needs_unix_port), pytest.param(backends.PICO, marks=needs_firmware)],
    ids=lambda chip: chip.name,
)
def repl(request):
    with closing(backends.console(check(Sources([PROGRAM])), request.param)) as console:
        console.execute(PRELUDE + "import micropython")
        yield lambda code: console.execute(textwrap.dedent(code)).strip().replace("\r", "")


def on_cpython(code):
    script = PRELUDE + textwrap.dedent(code)
    run = subprocess.run([sys.executable, "-c", script], cwd=PROGRAM.parent, capture_output=True, text=True, check=True)
    return run.stdout.strip()


VIEWS = """
    data = bytearray(range(240, 256))
    for code in "bBhHiI":
        items = view(memoryview(data)[4:12], code)
        items[1] = 7
        print(len(items), list(items), list(view(items, "B")[1:]))
    print(list(view(bytearray(b"\\0\\0\\xc0?"), "f")), list(view(shorts([-2, 1]), "H")), len(view(bytearray(), "i")))
    for wrong in (data[:3], "h"), (memoryview(data)[1:5], "h"), (data, "d"):
        try:
            view(*wrong)
        except ValueError as error:
            print(error)
"""
SCRIPTS = {
    "view": VIEWS,
    "a list field is a list": """
        h = buffers.History(3)
        values, row = h.values, h.grid[1]
        h.push(2.0)
        values[-1] = 0.5
        values += [1.5]
        values.extend((4.0, -1.0))
        values.sort(reverse=True)
        del values[1]
        values[:1] = values[-2:]
        print(values.pop(), values.index(0.5), values.count(0.5), values, values[::2], len(values), 0.5 in values)
        gc.collect()
        h.push(8.0)
        print(h.values is values, values, row, h.grid, h.seen, [cell.level for cell in h.cells], json.dumps(h.grid))
        print(row == [3, 1], [3, 1] == row, row != h.grid[0], row < [4], [0] + row, row + row, 2 * row, row * 2)
        print(isinstance(row, list), list(reversed(row)), sorted(row), tuple(row), max(row), bytes(row), *row)
        h.values = mine = [1.0, 2.0]
        h.push(3.0)
        print(mine, values)
    """,
    "a list that a tick writes out": """
        a = buffers.Attitude()
        first = a.q
        first[1] = 2.0
        a.turn(2.0)
        second = a.q
        a.settle(3.0)
        third = a.q
        third[0] = 5.0
        a.nudge(0, 1.0)
        print(first, second, third, a.q is third)
        a.settle(4.0)
        a.nudge(-1, 1.0)
        print(third, a.q)
    """,
    "lists as arguments and tables": """
        a, numbers = [1, 2.0], [1, 2]
        buffers.double(numbers)
        print(buffers.dot(a, a), a, numbers, buffers.listed(2.0), buffers.dot(numbers, [1.0]))
        buffers.COUNTS[0] = 10
        print(buffers.tables(0, 1), buffers.COUNTS, buffers.STEPS, buffers.STEPS[0] + [2], buffers.Encoder.MOVES[1:])
    """,
    "a kept view outlives its other references": """
        ring = buffers.Ring()
        ring.keep(memoryview(bytearray(b"abcdefgh" * 9))[33:])
        for _ in range(3):
            gc.collect()
            litter = [bytearray(size) for size in range(90)]
        print(ring.step(), len(ring.last), ring.keep(ring.window), ring.last is ring.window, buffers.shared_tail())
    """,
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_prints_what_it_does_on_cpython(repl, script):
    assert repl(script) == on_cpython(script)


@needs_unix_port
def test_view_needs_no_build():
    firmware = Path(sys.modules["midge"].__file__).parent.parent
    assert micropython(firmware, "from midge.subset import *\n" + textwrap.dedent(VIEWS)).strip() == on_cpython(VIEWS)


WRONG = {
    "buffers.SQUARES[1] = 0": "TypeError",
    "buffers.STEPS[0].append(1)": "TypeError",
    "buffers.STEPS[0].reverse()": "TypeError",
    "del buffers.Encoder.MOVES[0]": "TypeError",
    "buffers.double(buffers.SQUARES)": "TypeError",
    "h.values.append('text')": "TypeError",
    "h.values[0] = None": "TypeError",
    "h.values[3]": "IndexError",
    "h.values.nothing": "AttributeError",
    "h.values = (1.0,)": "TypeError",
    "h.values = h.grid[0]": "TypeError",
    "h.grid[0][0] = 2**31": "OverflowError",
    "h.grid[0].insert(0, 0.5)": "TypeError",
    "buffers.store_byte(memoryview(b'ab'), 1)": "TypeError",
    "buffers.scale(view(b'abcdefgh' * len(h.grid), 'h'), floats(1))": "TypeError",
    "buffers.scale(memoryview(array('H', [1])), floats(1))": "TypeError",
}


@pytest.mark.parametrize(("line", "error"), WRONG.items(), ids=WRONG)
def test_a_wrong_use_raises_and_changes_nothing(repl, line, error):
    script = f"""
        h = buffers.History(3)
        try:
            {line}
        except Exception as error:
            print(type(error).__name__, h.values, h.grid[0], buffers.STEPS[0], buffers.SQUARES[1])
    """
    assert repl(script) == f"{error} [0.0, 0.0, 0.0] [0, 0] [0, 1, -1] 1"


def test_views_slices_and_lists_allocate_nothing(repl):
    script = """
        def run():
            data, a, ring = bytearray(range(64)), buffers.Attitude(), buffers.Ring()
            part, samples, numbers = memoryview(data)[6:], view(memoryview(data)[2:10], "h"), [1, 2]
            buffers.double(numbers)
            micropython.heap_lock()
            buffers.spread(part, data)
            buffers.checksum(part)
            buffers.halve_samples(part, 2, 8)
            buffers.move_bytes(part, 0, 40, 2, 42)
            buffers.walked(samples, 0)
            buffers.double(numbers)
            ring.swap(part)
            a.turn(2.0)
            a.settle(2.0)
            micropython.heap_unlock()
        run()
        print("done")
    """
    assert repl(script) == "done"
