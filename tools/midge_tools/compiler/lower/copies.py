"""Keeps a slice true to Python, and inside its buffer, for as long as it is still to be read.

In Python most slices are copies, but tick code reads them from their buffers. The two differ only if that part of the
buffer is written meanwhile, so each such store is checked, and a call that may make one is refused.
The interpreter may also shorten a buffer, so its length is checked after each call to that.
"""

from collections import defaultdict

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import integers, sequences, slices
from midge_tools.compiler.lower.builder import Builder, bounds, items
from midge_tools.compiler.lower.flow import Flow

_WRITERS = ("store_bytes", "clear_bytes", "copy_items")  # each takes the buffer and its start first
_OVERWRITTEN = ir.Raise("RuntimeError", "this writes to a slice that is in use; slice a memoryview")

_SHORTENED = ir.Raise("RuntimeError", "a buffer was shortened while a slice of it was in use")
_IS_WRITABLE = 0x80  # in the typecode of a view for the interpreter
_ZERO = constants.integer(0)

_Live = frozenset[ir.Variable]


def guard(b: Builder) -> None:
    body = b.function.body
    if not any(map(_read, ir.flattened(body))):
        return
    liveness = _Liveness()
    while liveness.has_grown:
        liveness.has_grown = False
        liveness.before(body, frozenset())
    for block, statement, live in liveness.across.values():
        held = sorted(live, key=lambda one: one.name)
        before: ir.Block = []
        after: ir.Block = []
        b.line = statement.line.number if statement.line else b.line
        runs_python = bool(held) and _runs_python(statement)
        with b.inside(before, Flow()):
            for variable in held:
                _check(b, statement, variable)
            lengths = [length for variable in held if runs_python for length in _lengths(b, variable)]
        with b.inside(after, Flow()):
            now = [length for variable in held if runs_python for length in _lengths(b, variable)]
            for pair in zip(now, lengths, strict=True):
                b.raise_if(integers.compare("<", *pair), _SHORTENED)
        at = next(index for index, one in enumerate(block) if one is statement)
        block[at : at + 1] = [*before, statement, *after]


def _slices_in(type_: t.Type) -> list[t.Slice]:
    """Of something that can change. What is passed as `bytes` may be a bytearray."""
    found = (part for part in t.parts(type_) if isinstance(part, t.Slice))
    return [one for one in found if isinstance(t.whole(one), t.Buffer | t.List)]


def _runs_python(statement: ir.Assign) -> bool:
    called = ir.reached(statement.value.function) if isinstance(statement.value, ir.Call) else []
    nodes = [statement.value, *(node for function in called for node in ir.walk(function.body))]
    return any(isinstance(node, ir.Primitive) and node.runs_python for node in nodes)


def _lengths(b: Builder, value: ir.Expression) -> list[ir.Expression]:
    """Of the buffers under the slices that the value holds."""
    if isinstance(value.type, t.Slice):
        return [sequences.length(b, items(value)[0])]
    if not isinstance(value.type, t.Union):
        return [length for item in items(value) if _slices_in(item.type) for length in _lengths(b, item)]
    found: list[ir.Expression] = []
    for member in filter(_slices_in, value.type.members):
        test = ir.If(ir.Holds(value, member), [], [])
        with b.inside(test.then, b.flow):
            inner = _lengths(b, ir.Unwrap(member, value))
            outer = [ir.Variable(t.INT, b.unique("length")) for _ in inner]
            test.then.extend(map(ir.Assign, outer, inner))
        test.otherwise.extend(ir.Assign(variable, _ZERO) for variable in outer)
        b.emit(test)
        found += outer
    return found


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
    return frozenset(node for node in ir.walk(root) if isinstance(node, ir.Variable) and _slices_in(node.type))


def _check(b: Builder, statement: ir.Assign, copy: ir.Variable) -> None:
    match statement:
        case ir.Assign(ir.Element(_, whole, start)):
            length: ir.Expression = constants.integer(1)
        case ir.Assign(_, ir.Primitive(_, name, (whole, start, *rest))) if name in _WRITERS:
            length = rest[2 if name == "copy_items" else 0]
        case ir.Assign(_, ir.Primitive(_, "box_buffer" | "box_slice" as name, (whole, *rest))):
            is_read_only = name == "box_slice" and not bounds(rest[2])[0] & _IS_WRITABLE
            if is_read_only or whole.type == t.BYTES:
                return
            start, length = rest[:2] if name == "box_slice" else (_ZERO, sequences.length(b, whole))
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
            case ir.Primitive(_, name, (whole, *_)) if name in (*_WRITERS, "box_buffer", "box_slice"):
                found.add(whole.type)
    return found


def _may_share(written: t.Type, copy: ir.Variable) -> bool:
    """Buffers of any two typecodes may, through a view."""
    wholes = [t.whole(part) for part in _slices_in(copy.type) if part.is_copy]
    return any(one == written or (isinstance(one, t.Buffer) and isinstance(written, t.Buffer)) for one in wholes)


def _refusal(writer: str) -> Refusal:
    return Refusal(
        f"a slice is a copy, which tick code cannot make, and {writer} may change what it is of while it is in use; "
        "slice a memoryview, as memoryview(buffer)[i:j], or loop over range(i, j)"
    )
