"""Generated programs over slices, views, lists and generators do on each target what they do on CPython.

Their numbers are small, so that CPython itself is the oracle. MIDGE_SEQUENCE_BATCHES asks for more of them.
"""

import os
import random
import re
from array import array

import pytest

from compiled import TARGETS, open_runtime, write

PROGRAMS = 25  # of a batch
PRELUDE = """
import struct
from midge.subset import SignedBytes, UInts, UShorts, tick, view

TABLE = [3, -1, 4, 1, -5]
LONG = [n * 3 - 20 for n in range(20)]
ROWS = [[1, 2, 3], [4, 5, 6]]

class Holder:
    ns: list[int]
    grid: list[list[int]]
    window: memoryview

    def __init__(self, data):
        self.ns = [5, 0, -7, 2]
        self.grid = [[1, 2], [3, 4, 5]]
        self.window = memoryview(data)[1:]

def ends(items):
    return items[0] - items[-1] if len(items) else 9

def bump(part, by):
    for at in range(len(part)):
        part[at] = part[at] + by & 127
"""
HEAD = "(h: Holder, bs: bytearray, us: UShorts, ss: SignedBytes, ws: UInts, i: int, j: int) -> tuple[int, int]:"
# Each `{kind}` is replaced in turn; a kind's first rule ends an expression.
RULES = {
    "bound": ["i", "j", "0", "1", "2", "-1", "-3", "4", "i + 2", "40", "{int} % 7"],
    "cut": ["{bound}:", ":{bound}", "{bound}:{bound}", "i:i + 2", ":"],
    "bytes": ["bs", "h.window", "{bytes}[{cut}]", "{bytes_view}", "b'\\x80\\x01\\xfe'"],
    "bytes_view": ["h.window", "memoryview(bs)[{cut}]", "{bytes_view}[{cut}]"],
    "view": ["{bytes_view}", "memoryview(us)[{cut}]", "memoryview(ss)[{cut}]", "view(memoryview(bs)[2:6], 'h')[{cut}]"],
    "list": ["h.ns", "TABLE", "LONG", "h.grid[i % 2]", "{list}[{cut}]"],
    "items": ["us", "ss", "us[{cut}]", "ss[{cut}]", "{bytes}", "{view}", "{list}", "[{int}, {int}]", "ROWS[j % 2]"],
    "over": ["{items}", "{items}", "range({int} % 4)", "reversed({list})"],
    "clauses": [
        "for i in {over}", "for j in {over} if {test}", "for i in {over} for j in us[i:]",
        "for i, j in enumerate({over})", "for j, i in zip({over}, {over}) if i != j",
    ],
    "int": [
        "i", "j", "3", "({int} - {int})", "len({items})", "{items}[{bound}]", "ends({items})", "(ws[{bound}] >> 24)",
        "(sum({items}) % 251)", "(sum({int} {clauses}) % 251)", "(sum([{int} {clauses}]) % 251)", "max({items})",
        "min({int} {clauses})", "max(({int} {clauses}), default={int})", "(7 // {int})",
        "(int.from_bytes({bytes}[i:i + 2], 'big', signed=True) % 251)", "(int.from_bytes({bytes}[:4], 'little') % 251)",
        "tuple({int} for j in range(3))[i % 3]",
    ],
    "test": [
        "i < j", "{int} > {int}", "{items}", "any({items})", "all({items})", "any({test} {clauses})",
        "all({test} {clauses})", "any([{int} {clauses}])", "{bytes} == {bytes}", "{list} != {list}", "{int} in {list}",
    ],
    "writable": ["bs", "us", "ss", "h.ns", "{view}", "h.grid[j % 2]"],
    "statement": [
        "i = {int} % 9 - 4", "j = {int} % 9 - 2", "{writable}[{bound}] = {int} & 127", "bump({view}, j)",
        "if {test}: i = j", "i, j = {view}", "i, j = ({int} for j in {view} if {test})",
        "ws[{bound}] = 0xF0000000 + (j & 15)",
        "for i in {over}: j = (j + i) % 11", "for j in ({int} {clauses}): i = (i * 3 + j) % 13",
        "held = {view}\nfor j in held: bs[0] = j & 255\ni = len(held)", "h.ns[:2] = [{int}, {int}]",
        "h.grid[0], h.grid[1] = h.grid[1], h.grid[0]", "own = [i, j, 2]\nown[j % 3] = {int}\ni = sum(own) % 9",
        *(
            f"if len({to}[i:j]) == len({source}[-j:-i]): {to}[i:j] = {source}[-j:-i]"
            for to, source in [("bs", "bs"), ("h.window", "bs"), ("us", "us"), ("ws", "ws"), ("h.ns", "LONG")]
        ),
    ],
}  # fmt: skip


def expand(chooser, kind, depth=0):
    rule = RULES[kind][0] if depth > 4 else chooser.choice(RULES[kind])
    return re.sub(r"{(\w+)}", lambda found: expand(chooser, found[1], depth + 1), rule)


def program(chooser, name):
    body = "\n".join([*(expand(chooser, "statement") for _ in range(2)), "return i, j"])
    return f"@tick\ndef {name}{HEAD}\n    " + body.replace("\n", "\n    ") + "\n"


def observe(module, call, i, j):
    data = bytearray(b"\x01\x80\x00\xff\x07\x02\x09\x03")
    holder = module.Holder(data)
    buffers = data, array("H", [1, 900, 0, 4, 6]), array("b", [-128, 2]), array("I", [2**32 - 1, 0, 2**31, 5])
    try:
        result = call(holder, *buffers, i, j)
    except (ArithmeticError, IndexError, ValueError) as error:
        result = type(error).__name__
    return result, buffers, holder.ns, holder.grid


@pytest.mark.parametrize("seed", range(int(os.environ.get("MIDGE_SEQUENCE_BATCHES", 2))))
@pytest.mark.parametrize("target", TARGETS)
def test_generated_programs_over_sequences_agree_with_cpython(tmp_path, target, seed):
    chooser = random.Random(f"{target} {seed}")
    sources = {f"p{number}": program(chooser, f"p{number}") for number in range(PROGRAMS)}
    with open_runtime(target, write(tmp_path, sequences=PRELUDE + "".join(sources.values()))) as runtime:
        module = runtime.module("sequences")
        for name, source in sources.items():
            tick = getattr(module, name)
            for i, j in [(0, 1), (1, 3), (chooser.randint(-4, 6), chooser.randint(-4, 6))]:
                found = observe(module, lambda *arguments: runtime.call(tick, *arguments), i, j)  # noqa: B023
                assert found == observe(module, tick, i, j), f"i, j = {i}, {j}\n{source}"
