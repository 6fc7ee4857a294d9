"""A copy of the host's library that counts its work, notes the branches that it takes, and gives up when told."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from midge_host.runtimes.machines import HostLibrary
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.emit import library_source
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.sources import Module
from midge_tools.targets.toolchain import link_library

Work = Callable[[ir.Statement | ir.Expression], int]

_FUNCTION_WORK = 40  # of a division or a `math` function, where a node of the IR is 1

_COUNTING = """
#include "library.h"

MG_EXPORT struct { int32_t work_left; bool is_void; bool is_reached[%d]; } mg_meter;

static __attribute__((noinline)) void mg_abandon(void) {
    mg_meter.is_void = true;
    mg_raise("H" "abandoned");
}

static __attribute__((noinline, unused)) mg_nothing mg_enter(int32_t branch, int32_t work) {
    mg_meter.is_reached[branch] = true;
    if ((mg_meter.work_left -= work) < 0) mg_abandon();
    return 0;
}
"""
# Chips may differ in a subnormal and in the bits of a NaN that they compute, and so in all that follows from one.
_PORTABLE = """
static __attribute__((noinline, unused)) mg_real mg_portable(mg_real x) {
    if (x != 0 && !(x > 0x1p-126f || x < -0x1p-126f)) mg_abandon();
    return x;
}
"""
_METER = _COUNTING + _PORTABLE
ANY_FLOAT_METER = _COUNTING + "MG_INLINE mg_real mg_portable(mg_real x) { return x; }\n"
_HEADER = "=i?"  # `mg_meter`, as far as its array


@dataclass(frozen=True)
class Meter:
    source: str  # C
    branches: int  # stretches of code with one way in
    refusals: frozenset[int]  # those that only raise
    sizes: tuple[int, ...]  # the work of one pass through each
    homes: tuple[Module, ...]  # of each

    @cached_property
    def library(self) -> Path:
        return link_library(self.source)

    def start(self, machine: HostLibrary, most_work: int) -> None:
        machine.write(machine.address_of("mg_meter"), struct.pack(_HEADER, most_work, False) + bytes(self.branches))

    def reading(self, machine: HostLibrary, most_work: int) -> tuple[frozenset[int], int] | None:
        """The branches taken and the work done since `start`. None if it gave up."""
        state = machine.read(machine.address_of("mg_meter"), struct.calcsize(_HEADER) + self.branches)
        work_left, is_void = struct.unpack_from(_HEADER, state)
        reached = np.flatnonzero(np.frombuffer(state, bool, offset=struct.calcsize(_HEADER)))
        return None if is_void else (frozenset(reached.tolist()), most_work - work_left)


def _rough_work(node: ir.Statement | ir.Expression) -> int:
    is_function = isinstance(node, ir.Primitive) and node.type == t.FLOAT and node.name not in ("least", "most")
    return _FUNCTION_WORK if is_function else 1


def metered(
    code: ir.Program, layout: Layout, work: Work = _rough_work, meter: str = _METER, landmark: str = ""
) -> Meter:
    """`meter` is C that defines `mg_enter` and `mg_portable`, with a place for the number of branches.

    In it, LANDMARK is the first branch of the function of that name, or -1.
    """
    copier, entrances = _Copier(work), {}
    homes: list[Module] = []
    for function in code.functions:
        entrances[function.source.name] = copier.branches
        copier.functions[function] = replace(function, body=copier.block(function.body))
        homes += [function.source.module] * (copier.branches - len(homes))
    entries = [replace(entry, function=copier.functions[entry.function]) for entry in code.entries]
    source = library_source(replace(code, entries=entries, functions=list(copier.functions.values())), layout)
    preamble = f"#define LANDMARK {entrances.get(landmark, -1)}\n" + meter % (copier.branches + 1)
    return Meter(preamble + source, copier.branches, frozenset(copier.refusals), tuple(copier.sizes), tuple(homes))


class _Copier:
    def __init__(self, work: Work) -> None:
        self._work = work
        self.functions: dict[ir.Function, ir.Function] = {}
        self.branches = 0
        self.sizes: list[int] = []
        self.refusals: set[int] = set()

    def block(self, block: ir.Block) -> ir.Block:
        """Every loop starts with a statement, so none escapes the count."""
        stretches: list[list[ir.Statement]] = [[]]
        for statement in ir.flattened(block):
            stretches[-1].append(statement)
            if isinstance(statement, ir.Label | ir.If | ir.Loop):
                stretches.append([])
        copy: ir.Block = []
        for stretch in stretches:
            if stretch and not isinstance(stretch[0], ir.Label):
                copy.append(self._entrance(stretch))
            copy += map(self._statement, stretch)
        return copy

    def _entrance(self, stretch: list[ir.Statement]) -> ir.Statement:
        nodes = [node for one in stretch for node in _own_nodes(one)]
        work = sum(map(self._work, nodes))
        if isinstance(stretch[-1], ir.Raise):
            self.refusals.add(self.branches)
        arguments = (ir.Constant(t.INT, self.branches), ir.Constant(t.INT, work))
        self.branches += 1
        self.sizes.append(work)
        return ir.Assign(ir.Variable(t.NONE, "#meter"), ir.Primitive(t.NONE, "enter", arguments))

    def _statement(self, statement: ir.Statement) -> ir.Statement | ir.Block:
        match statement:
            case ir.Assign(ir.Variable() as target, ir.Primitive(t.FLOAT) as value):  # passes seek one at the top
                check = replace(statement, value=ir.Primitive(t.FLOAT, "portable", (target,)))
                return [replace(statement, value=self._copy(value)), check]
            case ir.If(condition, then, otherwise):
                watched = self._watched(condition)
                return replace(statement, condition=watched, then=self.block(then), otherwise=self.block(otherwise))
            case ir.Loop(body=body):
                return replace(statement, body=self.block(body))
            case ir.Assign(target, value):
                return replace(statement, target=self._copy(target), value=self._watched(value))
            case ir.Return(value) | ir.Check(value):
                return replace(statement, value=self._watched(value))
        return statement

    def _watched(self, node: Any) -> Any:
        if isinstance(node, tuple):
            return tuple(map(self._watched, node))
        if isinstance(node, ir.Function):
            return self.functions[node]
        if isinstance(node, ir.Constant):
            is_doubtful = node.type == t.FLOAT and 0 < abs(node.value or 0) < 2**-126
        elif isinstance(node, ir.Expression) and not isinstance(node, ir.ConstantTable):
            is_doubtful = node.type == t.FLOAT and isinstance(node, ir.Operator | ir.Primitive | ir.Element)
        else:
            return node
        return ir.Primitive(t.FLOAT, "portable", (self._copy(node),)) if is_doubtful else self._copy(node)

    def _copy(self, node: Any) -> Any:
        return replace(node, **{name: self._watched(part) for name, part in vars(node).items()})


def _own_nodes(statement: ir.Statement) -> Iterable[ir.Statement | ir.Expression]:
    if isinstance(statement, ir.Loop):
        return []
    return ir.walk(statement.condition if isinstance(statement, ir.If) else statement)
