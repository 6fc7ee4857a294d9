"""Estimates each tick's time on the Pico at the host's speed, to find the few ticks that are worth emulating."""

import json
from array import array
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge_host.runtimes.direct import Direct
from midge_host.runtimes.linkage import HOST_LAYOUT, Linkage
from midge_host.runtimes.machines import CYCLES_PER_MICROSECOND, HostLibrary
from midge_host.runtimes.meter import metered
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.outline import RUNTIMES_DIGEST, outline_of
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.layout import Layout
from midge_tools.packaging.program import CheckedProgram
from midge_tools.targets.toolchain import link_library

_PICO = Layout(4)

# Cycles, fitted to the emulated core.
_FLOAT_OPERATORS = {"+": 50, "-": 50, "*": 44, "/": 110}
_COMPARISON, _CONVERSION, _MATH_FUNCTION, _CALL, _WORD, _OTHER = 22, 45, 300, 8, 2, 1
_PRIMITIVES = {
    "is_zero": 2, "square": 60, "cube": 110, "math_sqrt": 90, "math_sin": 260, "math_cos": 260, "math_atan2": 420,
    "math_fabs": 2, "math_copysign": 4, "math_isfinite": 4, "math_isinf": 4, "math_isnan": 4,
    "unpack_real": 2, "least": _COMPARISON, "most": _COMPARISON,
}  # fmt: skip

_COUNTER = """
#include "library.h"

enum { BRANCHES = %d };
static uint32_t cycles, taken_count, taken[BRANCHES], longest[BRANCHES], tick;
static bool is_taken[BRANCHES], is_over;
MG_EXPORT uint32_t mg_longest_ticks[BRANCHES];

static __attribute__((noinline)) mg_nothing mg_enter(int32_t branch, int32_t work) {
    if ((is_over |= branch == LANDMARK)) return 0;
    cycles += work;
    if (!is_taken[branch]) is_taken[taken[taken_count++] = branch] = true;
    return 0;
}

MG_INLINE mg_real mg_portable(mg_real x) { return x; }

MG_EXPORT uint32_t mg_end_tick(void) {
    uint32_t total = cycles;
    while (taken_count) {
        uint32_t branch = taken[--taken_count];
        is_taken[branch] = false;
        if (total > longest[branch]) longest[branch] = total, mg_longest_ticks[branch] = tick;
    }
    cycles = is_over = 0;
    tick++;
    return total;
}

MG_EXPORT void mg_forget_ticks(void) {
    for (int branch = 0; branch < BRANCHES; branch++) longest[branch] = mg_longest_ticks[branch] = 0;
    tick = 0;
}
"""


class Estimating(Direct):
    """Like `native`, and it also measures `microseconds`. Use one at a time.

    until: the name of a function, from whose call on the rest of a tick is not counted.
    """

    def __init__(self, program: CheckedProgram, modules: HostModules, until: str = "") -> None:
        library, self._branches = _metered(program, until)
        self._counter = _CountingLibrary(library)
        super().__init__(Linkage(program, modules, HOST_LAYOUT, outline_of(program)), self._counter)

    @property
    def microseconds(self) -> NDArray[np.float32]:
        """Of every tick so far."""
        return np.array(self._counter.times, np.float32)

    def longest_ticks(self) -> set[int]:
        """For each branch of the code, the longest tick that took it. Ticks are counted from 0, across jobs."""
        data = self._counter.read(self._counter.address_of("mg_longest_ticks"), 4 * self._branches)
        return set(memoryview(data).cast("I"))


@lru_cache(2)
def _metered(program: CheckedProgram, until: str) -> tuple[Path, int]:
    """The library, and its number of branches."""

    def generate() -> str:
        meter = metered(program.code, HOST_LAYOUT, _cycles, _COUNTER, until)
        return json.dumps([meter.source, meter.branches])

    source, branches = json.loads(program.generated("metered.json", [RUNTIMES_DIGEST, until], generate))
    return link_library(source), branches


def _cycles(node: ir.Statement | ir.Expression) -> int:
    match node:
        case ir.Operator(type_, symbol, (left, _)) if left.type == t.FLOAT:
            return _FLOAT_OPERATORS.get(symbol, _COMPARISON)
        case ir.Operator(type_, "", (operand,)) if (type_ == t.FLOAT) != (operand.type == t.FLOAT):
            return _CONVERSION
        case ir.Primitive(_, name, _) if name in _PRIMITIVES:
            return _PRIMITIVES[name]
        case ir.Primitive(type_, name, _) if type_ == t.FLOAT:
            return _MATH_FUNCTION
        case ir.Primitive(_, name, _) if name.endswith("_to_int"):
            return _CONVERSION
        case ir.Arithmetic(_, "//" | "%"):
            return _CONVERSION
        case ir.Field() | ir.Element():
            return _WORD * -(-_PICO.shape(node.type).size // 4)
        case ir.Call():
            return _CALL
        case ir.Primitive() | ir.Operator() | ir.Arithmetic() | ir.If():
            return _OTHER
    return 0


class _CountingLibrary(HostLibrary):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._library.mg_forget_ticks()
        self.times = array("f")
        self._first = 0  # of the present job

    def caller(self, entry: int, frame: int, globals_: int) -> Callable[[], bytes | None]:
        call, end_tick = super().caller(entry, frame, globals_), self._library.mg_end_tick
        times, self._first = self.times, len(self.times)

        def counted_call() -> bytes | None:
            error = call()
            times.append(end_tick() / CYCLES_PER_MICROSECOND)
            return error

        return counted_call

    def measures(self) -> dict[str, list[float]]:
        return {"microseconds": self.times[self._first :].tolist()}
