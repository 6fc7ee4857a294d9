"""Shapes loops for speed, last of all: each tests at its end, and a short one asks to be unrolled.

The C compiler does neither for a loop that has a check as well as its own test, nor in code that it keeps small.
"""

from dataclasses import replace
from typing import Any

from midge_tools.compiler import ir
from midge_tools.compiler.ranges.analysis import Ranges
from midge_tools.compiler.ranges.effects import loops
from midge_tools.compiler.ranges.versions import PLAIN, is_call

_LONGEST_TEST = 6  # statements
_LARGEST_UNROLLED = 200  # statements, once a loop of a few turns is written out
_MOST_WRITTEN_OUT = 16  # turns
_JOINED_TURNS = (2, 4, 8)  # that may share one test
_LARGEST_JOINED = 64  # statements; in more, a Thumb check could not reach its way out in one branch


def shaped(body: ir.Block, ranges: Ranges) -> ir.Block:
    def change(node: Any) -> Any:
        if not isinstance(node, ir.Statement):
            return node
        if isinstance(node, ir.Loop):
            return _rotated(replace(ir.with_parts(node, change), unroll=_turns_to_join(node, ranges)))
        return ir.with_parts(node, change)

    return [change(statement) for statement in ir.flattened(body)]


def _turns_to_join(loop: ir.Loop, ranges: Ranges) -> int:
    if loop.label.endswith(PLAIN) or any(map(is_call, ir.statements(loop.body))):
        return 1
    turns, size = ranges.turns[loop.label][1], _size(loop.body, ranges)
    if turns <= _MOST_WRITTEN_OUT and turns * size <= _LARGEST_UNROLLED:
        return turns
    is_innermost = all(ranges.turns[inner.label][1] <= _MOST_WRITTEN_OUT for inner in loops(loop.body))
    fitting = [count for count in _JOINED_TURNS if count * size <= _LARGEST_JOINED]
    return max(fitting) if fitting and is_innermost and ranges.is_counted(loop) else 1


def _size(block: ir.Block, ranges: Ranges) -> int:
    """In statements that cost something, with short loops written out."""
    size = 0
    for statement in ir.flattened(block):
        match statement:
            case ir.Loop(label, inner):
                size += _size(inner, ranges) * min(ranges.turns[label][1], _MOST_WRITTEN_OUT)
            case ir.If(_, then, otherwise):
                size += _size(then, ranges) + _size(otherwise, ranges) + 1
            case ir.Assign(ir.Variable(), ir.Variable() | ir.Constant()) | ir.Label() | ir.Jump():
                pass
            case _:
                size += 1
    return size


def _rotated(loop: ir.Loop) -> ir.Block | ir.Loop:
    """Its first test goes before it, and again at the end of each turn."""
    statements = ir.flattened(loop.body)
    ways_back = [one for one in statements if isinstance(one, ir.If) and isinstance([*one.then, None][0], ir.Label)]
    statements = [one for one in statements if one not in ways_back[:1]]
    length = next((at + 1 for at, one in enumerate(statements) if not isinstance(one, ir.Assign | ir.Attempt)), 0)
    test, rest = statements[:length], statements[length:]
    if not 0 < length <= _LONGEST_TEST or not isinstance(test[-1], ir.If):
        return loop
    if any(isinstance(one, ir.Label | ir.Loop) for one in ir.statements([*test])) or _jumps_to(loop.label, [*test]):
        return loop
    again = f"{loop.label} again"
    body: ir.Block = [*(replace(way, condition=ir.FALSE) for way in ways_back[:1]), *rest, ir.Label(loop.label), *test]
    return [*test, replace(loop, label=again, body=[*body, ir.Jump(again)])]


def _jumps_to(label: str, block: ir.Block) -> bool:
    return any(isinstance(one, ir.Jump) and one.label == label for one in ir.statements(block))
