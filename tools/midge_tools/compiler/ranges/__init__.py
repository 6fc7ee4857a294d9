"""Chooses each integer's width, drops the checks that cannot fail, and hoists others out of loops.

inlining, ssa, promotion, demand, analysis; then checksums, guards and speculation, each followed by ssa and analysis
again; then narrowing and unrolling.

The library is compiled for size, since the flight stack is most of a Pico's heap: it skips the passes that copy code.
No pass looks at the target, so every target gives the same results and raises at the same places.
"""

from dataclasses import replace

from midge_tools.compiler import ir
from midge_tools.compiler.ranges.analysis import Ranges
from midge_tools.compiler.ranges.checksums import with_tables
from midge_tools.compiler.ranges.demand import with_widths
from midge_tools.compiler.ranges.effects import Effects, loops
from midge_tools.compiler.ranges.guards import with_guards
from midge_tools.compiler.ranges.inlining import inlined
from midge_tools.compiler.ranges.narrowing import narrowed
from midge_tools.compiler.ranges.promotion import with_fields_carried
from midge_tools.compiler.ranges.speculation import with_speculation
from midge_tools.compiler.ranges.ssa import single_assignment
from midge_tools.compiler.ranges.unrolling import shaped


def is_for_speed(function: ir.Function) -> bool:
    return not function.source.module.is_firmware


def _size(body: ir.Block) -> int:
    return sum(1 for _ in ir.statements(body))


class Refiner:
    """For the functions of one program."""

    def __init__(self) -> None:
        self._effects = Effects()
        self._inlined: dict[ir.Function, ir.Block] = {}

    def refined(self, function: ir.Function) -> ir.Function:
        """A copy, whose calls are still to the originals."""
        is_quick = is_for_speed(function)
        body = self._with_calls_inlined(function) if is_quick else function.body
        parameters, body = single_assignment(function.parameters, body, self._effects, is_quick)
        if is_quick and (carrying := with_fields_carried(body, self._effects)):
            parameters, body = single_assignment(parameters, carrying, self._effects, False)
        body = with_widths(body)
        ranges = Ranges(parameters, body)
        for step in (with_tables, with_guards, with_speculation) if is_quick and loops(body) else ():
            if _size(changed := step(parameters, body, ranges)) > _size(body):
                parameters, body = single_assignment(parameters, changed, self._effects, False)
                ranges = Ranges(parameters, body)
        body = narrowed(parameters, body, ranges, is_quick)
        return replace(function, parameters=parameters, body=shaped(body, ranges) if is_quick else body)

    def _with_calls_inlined(self, function: ir.Function) -> ir.Block:
        if function not in self._inlined:
            self._inlined[function] = inlined(function.body, self._with_calls_inlined)
        return self._inlined[function]
