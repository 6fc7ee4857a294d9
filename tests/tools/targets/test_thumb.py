"""What is done only for a chip with no floating-point unit keeps every result."""

import operator
from math import inf, nan

import numpy as np
import pytest

from compiled import open_runtime, write
from midge_host.runtimes.backends import PICO
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LIMITS = [0.0, -0.0, 1.5, -1.5, inf]
NEAR = [float(np.nextafter(np.float32(1.5), np.float32(side))) for side in (0, 2)]
OPERANDS = [sign * x for x in (0.0, 1e-30, 1.5, *NEAR, 3e38, inf, nan) for sign in (1.0, -1.0)]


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
