"""A loop in two copies: a quick one that holds only in some conditions, and the plain one that it falls back on."""

from dataclasses import replace
from typing import Any

from midge_tools.compiler import ir
from midge_tools.compiler import types as t

PLAIN = " plain"  # ends the labels of the copy that is fallen back on
_LARGEST_COPY = 600  # statements
_CHECK_CYCLES, _CALL_CYCLES = 2, 40  # on a Cortex-M0+, where arithmetic on floats is a call
_LEAST_GAIN = 0.03


class Versions:
    def __init__(self, loop: ir.Loop, purpose: str) -> None:
        self._loop = loop
        self._suffix = f"{purpose} in {loop.label}{PLAIN}"  # a loop inside it may have two copies of its own
        self._fallback = f"{loop.label} not {purpose}"
        self.give_up = ir.Jump(f"{loop.label} never {purpose}")  # before the loop
        self.bail_out = ir.Jump(f"{loop.label} no longer {purpose}")  # in a turn that has had no effect yet

    def joined(self, tests: ir.Block, quick: ir.Loop) -> ir.Block:
        own = {
            one.label if isinstance(one, ir.Loop) else one.name
            for one in ir.statements([self._loop])
            if isinstance(one, ir.Loop | ir.Label)
        }

        def renamed(node: Any) -> Any:
            match node:
                case ir.Label(name):
                    return replace(node, name=f"{name} {self._suffix}")
                case ir.Jump(label) | ir.Loop(label) if label in own:
                    node = replace(node, label=f"{label} {self._suffix}")
            return ir.with_parts(node, renamed) if isinstance(node, ir.Statement) else node

        start = [self._way_back(self.give_up), *tests]
        return [*start, quick, ir.Label(self._fallback), renamed(self._loop)]

    def restartable(self, body: ir.Block) -> ir.Block:
        return [self._way_back(self.bail_out), *body]

    def _way_back(self, jump: ir.Jump) -> ir.Statement:
        """A failed check jumps into this branch, so the plain copy starts from the values that variables have here."""
        never = ir.Primitive(t.BOOL, "never", (), is_pure=True)
        return ir.If(never, [ir.Label(jump.label), ir.Jump(self._fallback)], [], line=self._loop.line)


def is_worth_copying(loop: ir.Loop, checks: int) -> bool:
    """If the quick copy is spared that many checks."""
    statements = list(ir.statements(loop.body))
    cycles = sum(_CALL_CYCLES if is_call(statement) else 1 for statement in statements)
    return len(statements) <= _LARGEST_COPY and _CHECK_CYCLES * checks > _LEAST_GAIN * cycles / 2


def is_call(statement: ir.Statement) -> bool:
    match statement:
        case ir.Assign(value=ir.Call() | ir.Operator(t.FLOAT)):
            return True
        case ir.Assign(value=ir.Primitive() as primitive):
            return primitive.may_raise or primitive.runs_python
    return False
