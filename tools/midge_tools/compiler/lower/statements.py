"""Lowers statements, reporting each one that is outside the subset and carrying on."""

import ast
from functools import partial

from midge_tools.compiler import constants, intervals, ir, words
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import (
    attributes,
    conditions,
    displays,
    exceptions,
    expressions,
    fills,
    generators,
    integers,
    loops,
    messages,
    operators,
    results,
    sequences,
    slices,
    variables,
)
from midge_tools.compiler.lower.builder import Builder, Condition, bounds, items, require_present
from midge_tools.compiler.names import bound_names

_NESTED = "a nested definition allocates; move it to the top of the module"
_IMPORT = "tick code cannot import; move the import to the top of the module"
_REFUSED: dict[type[ast.stmt], str] = {
    ast.With: "tick code has no with statement; call the methods yourself",
    ast.Delete: "tick code has no del; assign None, or leave the value where it is",
    ast.Match: "MicroPython has no match statement; write if and elif",
    ast.FunctionDef: _NESTED,
    ast.ClassDef: _NESTED,
    ast.Import: _IMPORT,
    ast.ImportFrom: _IMPORT,
}


def lower_block(b: Builder, body: list[ast.stmt]) -> ir.Expression:
    for statement in body:
        if b.reachable and not b.attempt(statement, partial(_lower, b, statement)):
            if isinstance(statement, ast.Return | ast.Raise):
                b.reachable = None
            else:
                mark_refused(b, statement)
    return ir.NOTHING


def mark_refused(b: Builder, node: ast.AST) -> None:
    """Later uses of what the node assigns are not reported again."""
    stored = [part for part in ast.walk(node) if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)]
    fields = [f"self.{part.attr}" for part in stored]
    for name in [*bound_names([node]), *fields]:
        b.reachable = b.flow.assign(name, t.REFUSED)


def test(b: Builder, node: ast.expr) -> Condition:
    """The condition; if it is refused, a stand-in, so that the code under it is still checked."""
    found: list[Condition] = []
    if not b.attempt(node, lambda: found.append(conditions.lower(b, node))):
        mark_refused(b, node)
    return found[0] if found else b.condition(ir.Variable(t.BOOL, "refused"))


def lower_return(b: Builder, node: ast.expr | None) -> None:
    value = expressions.lower(b, node) if node else ir.NOTHING
    if b.constructing:
        b.coerce(value, t.NONE, "the result of __init__")
        value = expressions.constructed(b)
    source = b.function.source
    is_own_int = source.is_tick and not source.module.is_firmware and value.type == t.INT
    if is_own_int and (words.is_packed(node) or words.is_gathered(source.node, node)):
        value = b.coerce(value, t.INT if intervals.fits(bounds(value), intervals.INT32) else t.TICKS)
    if b.result and value.type != t.NOT_IMPLEMENTED:
        value = b.coerce(value, results.with_room(source, b.result, [value]), "the result")
    b.returns.append((b.exit(), value))
    b.reachable = None


def assign(b: Builder, target: ast.expr, value: ir.Expression) -> None:
    with b.at(target):
        match target:
            case ast.Name(name) if variables.is_variable(b, name):
                variables.store(b, name, value)
            case ast.Name(name):
                if b.constructing and expressions.is_receiver(b, target):
                    raise Refusal("__init__ cannot assign to self; set its fields")
                b.store(name, value)
            case ast.Attribute():
                attributes.assign(b, target, value)
            case ast.Subscript(value=sequence, slice=ast.Slice() as index):
                slices.assign(b, sequence, index, value)
            case ast.Subscript(value=sequence, slice=index):
                displays.put(b, sequence, expressions.lower(b, sequence), expressions.lower(b, index), value)
            case ast.Tuple(targets) | ast.List(targets):
                for part, item in zip(targets, _unpack(b, value, targets), strict=True):
                    assign(b, part, item)
            case _:
                expressions.lower(b, target)


def _lower(b: Builder, statement: ast.stmt) -> None:
    match statement:
        case ast.Pass() | ast.Global() | ast.Expr(ast.Constant()):
            pass
        case ast.Expr(value):
            expressions.lower(b, value)
        case ast.Assign([ast.Tuple(parts) | ast.List(parts) as pattern], ast.GeneratorExp() | ast.ListComp() as source):
            assign(b, pattern, generators.unpack(b, source, len(parts)))
        case ast.Assign([ast.Subscript(sequence, ast.Slice() as index)], source):
            fills.assign(b, sequence, index, source)
        case ast.Assign(targets, value):
            result = expressions.lower(b, value)
            result = b.snapshot(result) if len(targets) > 1 else result
            for target in targets:
                assign(b, target, result)
        case ast.AnnAssign():
            _annotated(b, statement)
        case ast.AugAssign():
            _augmented(b, statement)
        case ast.Return(value):
            lower_return(b, value)
        case ast.If(condition, then, otherwise):
            b.branch(test(b, condition), lambda: lower_block(b, then), lambda: lower_block(b, otherwise))
        case ast.While():
            loops.lower_while(b, statement)
        case ast.For():
            if not generators.lower_for(b, statement):
                loops.lower_for(b, statement)
        case ast.Break():
            loops.leave(b, b.loops[-1].breaks, f"{b.loops[-1].label} end")
        case ast.Continue():
            loops.leave(b, b.loops[-1].continues, b.loops[-1].label)
        case ast.Try():
            exceptions.lower_try(b, statement)
        case ast.Raise():
            exceptions.lower_raise(b, statement)
        case ast.Assert(condition, message):
            error = ir.Raise("AssertionError", _message(b, message))
            b.branch(conditions.lower(b, condition), lambda: ir.NOTHING, lambda: _raise(b, error))
        case _:
            raise Refusal(_REFUSED.get(type(statement), "this statement is outside the subset"))


def _annotated(b: Builder, statement: ast.AnnAssign) -> None:
    declared = b.scope.annotations.resolve(b.module, statement.annotation)
    is_open = t.is_open(declared) or isinstance(declared, t.Buffer)  # which a slice may stand for
    if isinstance(statement.target, ast.Name) and not is_open:
        b.declared[statement.target.id] = b.scope.wide_ints.variable(b.function.source, statement.target.id, declared)
    if statement.value:
        assign(b, statement.target, expressions.lower(b, statement.value))


def _augmented(b: Builder, statement: ast.AugAssign) -> None:
    def updated(current: ir.Expression) -> ir.Expression:
        return operators.binary(b, statement.op, current, expressions.lower(b, statement.value), in_place=True)

    match statement.target:
        case ast.Subscript(value=sequence_node, slice=index_node):
            sequence, index = expressions.lower(b, sequence_node), expressions.lower(b, index_node)
            displays.put(b, sequence_node, sequence, index, updated(sequences.get(b, sequence, index)))
        case ast.Attribute(value=owner_node, attr=name) if not isinstance(owner_node, ast.Name):
            owner = expressions.lower(b, owner_node)  # once, since it may have an effect
            attributes.put(b, owner, name, updated(attributes.read(b, statement.target, owner)))
        case target:
            assign(b, target, updated(expressions.lower(b, target)))


def _unpack(b: Builder, value: ir.Expression, targets: list[ast.expr]) -> list[ir.Expression]:
    for target in targets:
        if isinstance(target, ast.Starred):
            expressions.lower(b, target)
    count = len(targets)
    if isinstance(require_present(value).type, t.Union):
        value = b.dispatch(value, lambda one: expressions.make_tuple(b, _unpack(b, one, targets)))
    if isinstance(value.type, t.Tuple):
        if len(value.type.items) != count:
            raise Refusal(f"this unpacks {len(value.type.items)} values into {count} targets")
        return [b.snapshot(item) for item in items(value)]
    if not isinstance(value.type, t.Sequence):
        raise Refusal(f"tick code unpacks tuples, lists and buffers, not {value.type}; read its fields one by one")
    is_wrong = integers.compare("!=", sequences.length(b, value), constants.integer(count))
    b.raise_if(is_wrong, ir.Raise("ValueError", f"expected {count} values to unpack"))
    return [sequences.element(b, value, constants.integer(index)) for index in range(count)]


def _raise(b: Builder, error: ir.Raise) -> ir.Expression:
    b.emit(error)
    b.reachable = None
    return ir.NOTHING


def _message(b: Builder, node: ast.expr | None) -> str:
    match messages.lower(b, node).type if node else t.Static(""):
        case t.Static(str(text)):
            return text
    raise Refusal("an exception's message must be a constant string, since building one allocates")
