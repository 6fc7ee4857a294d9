"""Where an int meets a float without arithmetic, a tick gives CPython's answer, raises, or is refused."""

from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from compiled import needs_unix_port, open_runtime, write
from midge.subset import floats
from midge_tools.compiler.diagnostics import SubsetError
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

MIXING = Path(__file__).parents[1] / "programs" / "mixing.py"
INEXACT = [123456789, 16777217, -16777217, 2**31 - 1]
EXACT = [0, -3, 16777216, -16777216, 125_000_000, -(2**31)]


@pytest.fixture(scope="module", params=["native", "pico-core", pytest.param("micropython", marks=needs_unix_port)])
def runtime(request):
    with open_runtime(request.param, MIXING) as opened:
        yield opened


@pytest.mark.parametrize(
    "way", ["branch", "conditional", "loop", "extremes", "and_or", "return", "tuple", "arithmetic_afterwards"]
)
def test_an_int_that_merges_with_a_float_stays_an_int(runtime, way):
    tick = getattr(runtime.module("mixing"), f"by_{way}")
    for n, is_float in [*((n, False) for n in INEXACT), (7, True)]:
        assert runtime.call(tick, n, is_float) == tick(n, is_float)


@pytest.mark.parametrize(
    "place", ["field", "argument", "difference", "value", "buffer", "local", "result", "parameter"]
)
def test_a_place_that_is_declared_float_takes_an_int_exactly_or_raises(runtime, place):
    tick = getattr(runtime.module("mixing"), f"into_{place}")
    assert [runtime.call(tick, n) for n in EXACT] == EXACT
    for n in INEXACT:
        with pytest.raises(OverflowError, match=r"would round this int; write float\(x\)"):
            runtime.call(tick, n)


def test_the_interpreter_cannot_pass_a_float_an_int_that_it_would_round(runtime):
    mixing = runtime.module("mixing")
    clock = mixing.Clock()
    clock.time = 123456789
    with pytest.raises(OverflowError, match="time: a float would round"):
        runtime.call(clock.read)
    with pytest.raises(OverflowError, match="would round"):
        runtime.call(mixing.into_tuple, (2**40 + 1, 0))
    assert runtime.call(mixing.into_tuple, (2**70, 0)) == 2**70
    with pytest.raises(OverflowError, match="input n"):
        runtime.run(mixing.into_parameter, 0.0, inputs={"n": [1, 123456789]})


def test_an_int_among_floats_in_an_input_is_not_rounded(runtime):
    mixing = runtime.module("mixing")
    for n in (123456789, np.int64(123456789), 2**53 + 1):
        with pytest.raises(OverflowError, match="input n"):
            runtime.run(mixing.into_parameter, 0.0, inputs={"n": [n, 0.5]})
    given = [125_000_000, 0.5, 123456789.0]
    traces = runtime.run(mixing.into_parameter, 0.0, inputs={"n": given}, outputs=["return"])
    assert traces["return"].tolist() == [125_000_000, 0.5, 123456792]


def test_an_int_that_only_meets_arithmetic_is_rounded(runtime):
    tick, out = runtime.module("mixing").rounding, floats(3)
    runtime.call(tick, 123456789, 123456789, out)
    assert list(out) == pytest.approx([123.456789, 123.456789, 123456792], rel=2e-7)
    runtime.run(tick, 0, 0.0, out, inputs={"microseconds": [987654321]})
    assert out[1] == pytest.approx(987.654321, rel=2e-7)


def test_an_int_is_compared_with_a_float_exactly(runtime):
    mixing = runtime.module("mixing")
    for n in [*INEXACT, 5, -(2**31), 123456792]:
        nearest = np.float32(n)
        near = [nearest, *(np.nextafter(nearest, np.float32(side)) for side in (-inf, inf)), np.float32(n * 64)]
        for x in [*map(float, near), nan, float(np.float32(1e30))]:
            assert runtime.call(mixing.compared, n, abs(n), x) == mixing.compared(n, abs(n), x), (n, x)
        assert runtime.call(mixing.compared_with_constants, n, x) == mixing.compared_with_constants(n, x)


@pytest.mark.parametrize(
    "source",
    [
        "def f() -> float:\n    return 123456789",
        "def f(x: float = 123456789) -> float:\n    return x",
        "def f(out: Floats) -> None:\n    out[0] = 123456789",
    ],
)
def test_a_constant_that_a_float_would_round_is_refused(tmp_path, source):
    with pytest.raises(SubsetError, match=r"write 123456789\.0"):
        check(Sources([write(tmp_path, big=f"from midge.subset import Floats, tick\n@tick\n{source}\n")]))
