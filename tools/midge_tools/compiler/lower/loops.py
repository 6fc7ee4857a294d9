"""Loops. A body is lowered again until the types of the locals at its top stop widening."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import expressions, integers, sequences, statements, waiting
from midge_tools.compiler.lower.builder import Builder, Condition, Exit, Loop, require_present
from midge_tools.compiler.lower.flow import join_flows

_MOST_PASSES = 12
_ZERO, _ONE = constants.integer(0), constants.integer(1)

_Test = Callable[[], Condition]


@dataclass(frozen=True)
class Iteration:
    """What a for loop runs over. Its length is known at the start."""

    length: ir.Expression  # zero or less: no turns
    item: Callable[[ir.Expression], ir.Expression]  # from a position inside the length
    is_reversible: bool = True
    sources: tuple[tuple[ir.Expression, ir.Expression], ...] = ()  # what could be resized under it, with its length


def lower_while(b: Builder, node: ast.While) -> None:
    """Each term of an `and` leaves the loop by itself, so that the body can use what all of them computed."""

    def test(term: ast.expr) -> Condition:
        if term is terms[0]:
            _look_again(b, node)
        return statements.test(b, term)

    terms = node.test.values if isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And) else [node.test]
    _loop(b, [partial(test, term) for term in terms], lambda: statements.lower_block(b, node.body), node.orelse)


def lower_for(b: Builder, node: ast.For) -> None:
    found: list[Iteration] = []
    b.attempt(node.iter, lambda: found.append(iteration(b, node.iter)))

    def body(position: ir.Expression) -> None:
        if not (found and b.attempt(node.target, lambda: statements.assign(b, node.target, found[0].item(position)))):
            statements.mark_refused(b, node.target)
        outer, b.iterated = b.iterated, [*b.iterated, *(found[0].sources if found else ())]
        try:
            _look_again(b, node)
            statements.lower_block(b, node.body)
        finally:
            b.iterated = outer

    counted(b, found[0].length if found else _ONE, body, node.orelse)


def _look_again(b: Builder, loop: ast.For | ast.While) -> None:
    """The library's loops wait for nothing."""
    if not b.module.is_firmware and (tests := waiting.awaited(loop)):
        b.primitive(t.NONE, "barrier", runs_python=True)
        b.reachable = b.flow.after_stores(waiting.fields_in(tests))


def over(b: Builder, sequence: ir.Expression) -> Iteration:
    options = t.members(require_present(sequence).type)
    if not all(isinstance(option, t.Sequence | t.Tuple) for option in options):
        raise Refusal(f"tick code loops over range, a buffer, a list or a tuple, not {sequence.type}; use an index")
    fixed = sequences.indexable(b, b.snapshot(sequence))
    read = sequences.get if isinstance(fixed.type, t.Union) else sequences.element
    length = sequences.length(b, fixed)
    is_resizable = any(isinstance(one, t.Buffer | t.List) for one in options) and not ir.is_constant(fixed)
    return Iteration(length, lambda position: read(b, fixed, position), sources=((fixed, length),) * is_resizable)


def reduce(
    b: Builder,
    items: Iteration,
    start: ir.Expression,
    step: Callable[[ir.Expression, ir.Expression], ir.Expression],
) -> ir.Expression:
    """Fold the items into one value, as `sum` does."""
    total = b.unique("total")
    b.store(total, start)
    counted(b, items.length, lambda position: b.store(total, step(b.load(total), items.item(position))), [])
    return b.snapshot(b.load(total))


def leave(b: Builder, exits: list[Exit], label: str) -> ir.Expression:
    exits.append(b.exit())
    b.emit(ir.Jump(label))
    b.reachable = None
    return ir.NOTHING


def counted(b: Builder, length: ir.Expression, body: Callable[[ir.Expression], object], orelse: list[ast.stmt]) -> None:
    """Lower the body for each position below the length."""
    counter = ir.Variable(t.INT, b.unique("turn"))
    b.emit(ir.Assign(counter, _ZERO))

    def turn() -> None:
        position = b.temporary(counter, (0, t.RANGES[t.INT][1] - 1))
        b.emit(ir.Assign(counter, integers.binary(b, "+", position, _ONE)))
        body(position)

    _loop(b, [lambda: b.condition(ir.Operator(t.BOOL, "<", (counter, length)))], turn, orelse)


def _loop(b: Builder, tests: list[_Test], body: Callable[[], object], orelse: list[ast.stmt]) -> None:
    entry = b.exit()
    top = entry.flow
    reported, returns, was_refused = len(b.diagnostics), len(b.returns), b.is_refused
    for _ in range(_MOST_PASSES):
        del b.returns[returns:]
        # Wider types may cure a refusal. But once it has spoilt a local, the next pass stops there and says nothing.
        if t.REFUSED not in top.locals.values():
            del b.diagnostics[reported:]
            b.is_refused = was_refused
        loop = Loop(b.unique("loop"))
        block: ir.Block = []
        with b.inside(block, top):
            finished = _one_pass(b, loop, tests, body)
        widened = join_flows(top, *(end.flow for end in loop.continues))
        assert widened
        if widened == top:
            break
        top = widened
    else:
        raise Refusal("a variable's type grows on every turn of this loop; give it one type")
    b.settle([entry, *loop.continues], top)
    b.emit(ir.Loop(loop.label, block))
    b.emit(ir.Label(f"{loop.label} else"))
    b.meet(finished)
    statements.lower_block(b, orelse)
    ends = [b.exit()] if b.reachable else []
    b.emit(ir.Label(f"{loop.label} end"))
    b.meet(ends + loop.breaks)


def _one_pass(b: Builder, loop: Loop, tests: list[_Test], body: Callable[[], object]) -> list[Exit]:
    finished: list[Exit] = []
    for test in tests:
        if b.reachable:
            b.branch(test(), lambda: ir.NOTHING, lambda: leave(b, finished, f"{loop.label} else"))
    b.loops.append(loop)
    try:
        if b.reachable:
            body()
    finally:
        b.loops.pop()
    if b.reachable:
        leave(b, loop.continues, loop.label)
    return finished


def iteration(b: Builder, node: ast.expr) -> Iteration:
    if isinstance(node, ast.Call) and isinstance(meaning := expressions.meaning(b, node.func), External):
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        with b.at(node):
            match meaning.name.removeprefix("builtins."), node.args, list(keywords):
                case "range", [_] | [_, _] | [_, _, _], []:
                    return _range(b, [_integer(b, argument) for argument in node.args])
                case "reversed", [inner], []:
                    return _reversed(b, iteration(b, inner))
                case ("enumerate", [inner], [] | ["start"]) | ("enumerate", [inner, _], []):
                    items, starts = iteration(b, inner), [*node.args[1:], *keywords.values()]
                    return _enumerate(b, items, _integer(b, starts[0]) if starts else _ZERO)
                case "zip", [_, *_], []:
                    return _zip(b, [iteration(b, inner) for inner in node.args])
    return over(b, expressions.lower(b, node))


def _integer(b: Builder, node: ast.expr) -> ir.Expression:
    with b.at(node):
        number = b.coerce(expressions.lower(b, node), t.INT, "this argument")
        return number if isinstance(number, ir.Constant) else b.within(number, t.RANGES[t.INT], ir.OVERFLOW, t.INT)


def _range(b: Builder, arguments: list[ir.Expression]) -> Iteration:
    if len(arguments) == 1:
        return Iteration(arguments[0], lambda position: position)
    start, stop, step = [*arguments, _ONE][:3]
    if not (isinstance(step, ir.Constant) and step.value):
        b.raise_if(integers.compare("==", step, _ZERO), ir.Raise("ValueError", "range() arg 3 must not be zero"))
    length = b.primitive(t.U32, "range_length", start, stop, step, is_pure=True)
    return Iteration(
        b.within(length, t.RANGES[t.INT], ir.OVERFLOW, t.INT),
        lambda position: b.primitive(t.INT, "range_item", start, stop, step, position, is_pure=True),
    )


def _reversed(b: Builder, inner: Iteration) -> Iteration:
    if not inner.is_reversible:
        raise Refusal("Python cannot reverse enumerate, zip or reversed; reverse each range, buffer or tuple inside it")

    def item(position: ir.Expression) -> ir.Expression:
        return inner.item(integers.binary(b, "-", integers.binary(b, "-", inner.length, _ONE), position))

    return Iteration(inner.length, item, False, inner.sources)


def _enumerate(b: Builder, inner: Iteration, start: ir.Expression) -> Iteration:
    def item(position: ir.Expression) -> ir.Expression:
        number = integers.binary(b, "+", start, position)
        return expressions.make_tuple(b, [number, inner.item(position)])

    return Iteration(inner.length, item, False, inner.sources)


def _zip(b: Builder, inners: list[Iteration]) -> Iteration:
    length = inners[0].length
    for inner in inners[1:]:
        length = integers.binary(b, "min", length, inner.length)

    def item(position: ir.Expression) -> ir.Expression:
        return expressions.make_tuple(b, [inner.item(position) for inner in inners])

    return Iteration(length, item, False, tuple(source for inner in inners for source in inner.sources))
