"""Keeps a slice true to Python, where it is a copy, though tick code reads it from its buffer.

The two differ only if that part of the buffer is written while the slice is still to be read. So each store made
meanwhile is checked, and anything else that may write is refused.
"""

from collections import defaultdict

from midge_tools._compiler import constants, ir
from midge_tools._compiler import types as t
from midge_tools._compiler.diagnostics import Refusal
from midge_tools._compiler.lower import slices
from midge_tools._compiler.lower.builder import Builder, items
from midge_tools._compiler.lower.flow import Flow

_WRITERS = ("store_bytes", "clear_bytes", "copy_items")  # each takes the buffer and its start first
_OVERWRITTEN = ir.Raise("RuntimeError", "this writes to a slice that is in use; slice a memoryview")

_Live = frozenset[ir.Variable]


def guard(b: Builder) -> None:
    body = b.function.body
    if not any(isinstance(node, ir.Variable) and _is_copy(node.type) for node in ir.walk(body)):
        return
    liveness = _Liveness()
    while liveness.has_grown:
        liveness.has_grown = False
        liveness.before(body, frozenset())
    for block, statement, live in liveness.across.values():
        checks: ir.Block = []
        b.line = statement.line.number if statement.line else b.line
        with b.inside(checks, Flow()):
            for variable in sorted(live, key=lambda one: one.name):
                _check(b, statement, variable)
        at = next(index for index, one in enumerate(block) if one is statement)
        block[at:at] = checks


def _is_copy(type_: t.Type) -> bool:
    """Of something that can change. What is passed as `bytes` may be a bytearray."""
    slices_ = (part for part in t.parts(type_) if isinstance(part, t.Slice) and part.is_copy)
    return any(isinstance(t.whole(one), t.Buffer | t.List) for one in slices_)


class _Liveness:
    """Finds the slices that are still to be read after each assignment."""

    def __init__(self) -> None:
        self.across: dict[int, tuple[ir.Block, ir.Assign, _Live]] = {}
        self.has_grown = True
        self._at_label: dict[str, _Live] = defaultdict(frozenset)

    def before(self, block: ir.Block, live: _Live) -> _Live:
        for statement in reversed(block):
            match statement:
                case list():
                    live = self.before(statement, live)
                case ir.If(condition, then, otherwise):
                    live = self.before(then, live) | self.before(otherwise, live) | _read(condition)
                case ir.Loop(label, body):
                    self._note(label, live := self.before(body, frozenset()))
                case ir.Label(name):
                    self._note(name, live)
                case ir.Jump(label):
                    live = self._at_label[label]
                case ir.Return() | ir.Raise():
                    live = _read(statement)
                case ir.Assign(target, value):
                    live -= {target} if isinstance(target, ir.Variable) else set()
                    self.across[id(statement)] = block, statement, live
                    live |= _read(value if isinstance(target, ir.Variable) else statement)
                case _:
                    live |= _read(statement)
        return live

    def _note(self, label: str, live: _Live) -> None:
        self.has_grown |= not live <= self._at_label[label]
        self._at_label[label] |= live


def _read(root: ir.Statement | ir.Expression) -> _Live:
    return frozenset(node for node in ir.walk(root) if isinstance(node, ir.Variable) and _is_copy(node.type))


def _check(b: Builder, statement: ir.Assign, copy: ir.Variable) -> None:
    match statement:
        case ir.Assign(ir.Element(_, whole, start)):
            length: ir.Expression = constants.integer(1)
        case ir.Assign(_, ir.Primitive(_, name, (whole, start, *rest))) if name in _WRITERS:
            length = rest[2 if name == "copy_items" else 0]
        case ir.Assign(_, ir.Call(_, callee)) if any(_may_share(one, copy) for one in _written_by(callee)):
            raise _refusal(f"{callee.source.name}, which writes to a buffer or a list,")
        case _:
            return
    if _may_share(whole.type, copy):
        if not isinstance(copy.type, t.Slice) or not slices.has_item_size(whole.type):
            raise _refusal("a store")
        sizes = slices.item_size(b, whole.type), slices.item_size(b, t.whole(copy.type))
        b.raise_if(
            b.primitive(t.BOOL, "overlaps", whole, start, length, sizes[0], *items(copy), sizes[1], is_pure=True),
            _OVERWRITTEN,
        )


def _written_by(function: ir.Function) -> set[t.Type]:
    found = set()
    for node in (node for one in ir.reached(function) for node in ir.walk(one.body)):
        match node:
            case ir.Assign(ir.Element(_, whole)):
                found.add(whole.type)
            case ir.Primitive(_, name, (whole, *_)) if name in _WRITERS:
                found.add(whole.type)
    return found


def _may_share(written: t.Type, copy: ir.Variable) -> bool:
    """Buffers of any two typecodes may, through a view."""
    wholes = [t.whole(part) for part in t.parts(copy.type) if isinstance(part, t.Slice)]
    return any(one == written or (isinstance(one, t.Buffer) and isinstance(written, t.Buffer)) for one in wholes)


def _refusal(writer: str) -> Refusal:
    return Refusal(
        f"a slice is a copy, which tick code cannot make, and {writer} may change what it is of while it is in use; "
        "slice a memoryview, as memoryview(buffer)[i:j], or loop over range(i, j)"
    )
