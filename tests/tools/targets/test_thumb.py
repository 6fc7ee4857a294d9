"""What is done only for a chip with no floating-point unit keeps every result."""

import operator
from array import array
from math import inf, nan

import numpy as np
import pytest

from compiled import open_runtime, write
from midge_host.runtimes.backends import PICO
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LIMITS = [0.0, -0.0, 1.5, -1.5, 2.0**127, inf]
NEAR = [float(np.nextafter(np.float32(1.5), np.float32(side))) for side in (0, 2)]
OPERANDS = [sign * x for x in (0.0, 1e-30, 1.5, *NEAR, 3e38, inf, nan) for sign in (1.0, -1.0)]


RECURRING = """
from midge.numerics.spatial import Quaternion, Vector2, Vector3
from midge.subset import Floats, tick

class Mill:
    def __init__(self):
        self.a, self.b, self.count = Vector3(1.0, 2.0, 3.0), Vector2(0.5, -1.0), 0

    def grind(self, x):
{steps}
        return x

    @tick
    def step(self, x: float, out: Floats) -> None:
        out[0] = self.grind(x)
        out[1], out[2], out[3] = self.a.components()
        out[4], out[5], out[6] = self.b.x, self.b.y, self.count
"""
STEPS = [
    "self.a = (self.a + Vector3(x, 0.3, self.b.y)) * 0.37",
    "self.b = (self.b - Vector2(x, self.a.z)) * 0.37",
    "x = max(-0.83, min(x * 1.7 - self.a.x, 0.83))",
    "self.a = Quaternion(0.6, 0.0, 0.8, 0.0).rotate(self.a)",
    "self.count = (self.count * 3 ^ self.count >> 2 ^ int(x * 99.0)) & 0xFFF",
    "x = x + 0.11 if self.b.x > 0.07 else x - 0.11",
]


def test_runs_that_recur_in_a_long_function_give_the_hosts_bits(tmp_path):
    order = np.random.default_rng(2).integers(len(STEPS), size=120)
    file = write(tmp_path, mill=RECURRING.format(steps="\n".join(f"        {STEPS[i]}" for i in order)))
    assert sum("thunk" in name for name in check(Sources([file])).image(PICO).symbols) > 5
    results = {}
    for name in ("native", "pico-core"):
        with open_runtime(name, file) as runtime:
            mill, out = runtime.module("mill").Mill(), array("f", [0.0] * 7)
            for x in (0.25, -0.5, 0.75):
                runtime.call(mill.step, x, out)
                results.setdefault(name, []).append(list(out))
    assert results["pico-core"] == results["native"]
    assert len({row[6] for row in results["native"]}) == 3


@pytest.mark.parametrize("subject", ["x", "abs(x)"])
def test_comparisons_with_constants_agree_with_python(tmp_path, subject):
    cases = [(symbol, limit) for symbol in COMPARISONS for limit in LIMITS]
    lines = "".join(f"    out[{i}] = {subject} {symbol} {limit}\n" for i, (symbol, limit) in enumerate(cases))
    head = "from math import inf\nfrom midge.subset import tick\n@tick\ndef f(x: float, out: bytearray) -> None:\n"
    with open_runtime("pico-core", write(tmp_path, compare=head + lines)) as runtime:
        for x in OPERANDS:
            out = bytearray(len(cases))
            runtime.call(runtime.module("compare").f, x, out)
            left = x if subject == "x" else abs(x)
            assert list(out) == [COMPARISONS[symbol](left, limit) for symbol, limit in cases], x


def test_swapped_operands_and_thunks_give_numpys_bits(tmp_path):
    steps = [f"(a {one} ((b * x) {two} c))" for one in "+-*/" for two in "+-*"] * 3
    steps += [f"(a if b {symbol} x * c else x - a)" for symbol in COMPARISONS] * 3
    lines = "".join(f"    x = {step}\n" for step in steps)
    source = f"from midge.subset import tick\n@tick\ndef f(a: float, b: float, c: float, x: float) -> float:\n{lines}"
    file = write(tmp_path, chain=source + "    return x\n")
    assert any("thunk" in name for name in check(Sources([file])).image(PICO).symbols)
    with open_runtime("pico-core", file) as runtime:
        chain = runtime.module("chain").f
        for arguments in np.random.default_rng(1).uniform(-1.0, 1.0, (20, 4)).astype(np.float32):
            assert runtime.call(chain, *map(float, arguments)) == chain(*arguments)
