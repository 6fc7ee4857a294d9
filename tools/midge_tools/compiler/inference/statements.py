"""Runs statements on kinds. Tests for None narrow them, so that a helper which passes None on adds none."""

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from midge_tools.compiler import types as t
from midge_tools.compiler.inference.kinds import NOTHING, Bag, Given, Items, Kinds, join, of_type, one
from midge_tools.compiler.inference.uses import Use, item_of

if TYPE_CHECKING:
    from midge_tools.compiler.inference.frame import Frame

Locals = dict[str, Kinds]

_PASSES = 2  # through a loop's body. Lowering finds what more would
_ORDERINGS = ast.Lt | ast.LtE | ast.Gt | ast.GtE


def run_function(frame: "Frame") -> Kinds:
    assert frame.function
    run(frame, frame.function.node.body)
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(frame.function.node)):
        return frame.unknown(frame.function.node)
    return join(frame.result, [t.NONE] if frame.is_reachable else [])


def run(frame: "Frame", body: list[ast.stmt]) -> None:
    for statement in body:
        if frame.is_reachable:
            _run(frame, statement)


def path_of(node: ast.expr) -> str:
    """Of what a test can narrow; otherwise empty."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name):
            return f"{owner}.{name}"
    return ""


def branch(frame: "Frame", test: ast.expr, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
    ends, was_supposed, before = [], frame.is_supposed, frame.locals
    for side, action in zip(_sides(frame, test, before), (then, otherwise), strict=True):
        if side is not None:
            frame.locals, frame.is_reachable = dict(side), True
            frame.is_supposed = was_supposed or any(
                side[name] == {t.NONE} and t.NONE not in before[name] for name in before if name in side
            )
            action()
            ends += [frame.locals] * frame.is_reachable
    frame.is_supposed, frame.is_reachable = was_supposed, bool(ends)
    frame.locals = _merged(*ends) or before


def assign(frame: "Frame", target: ast.expr, value: Kinds) -> None:
    survey = frame.survey
    match target:
        case ast.Name(name):
            frame.locals[name] = value
        case ast.Attribute(owner_node, name):
            frame.locals.pop(path_of(target), None)
            for owner in frame.evaluate(owner_node):
                if isinstance(owner, t.Instance) and name in owner.cls.setters:
                    survey.call(frame, target, owner.cls.setters[name], [one(owner), value], {})
                elif isinstance(owner, t.Instance):
                    survey.store(frame, target, (owner.cls, name), value)
                frame.uses.note([owner], name)
        case ast.Subscript(whole_node, index):
            wholes = frame.evaluate(whole_node)
            indices = frame.indices(index, wholes)
            item = frame.elements(value) if isinstance(index, ast.Slice) else value
            frame.uses.note(wholes, Use.SEQUENCE)
            for whole in wholes:
                if isinstance(whole, Bag):
                    survey.fill(whole.site, item)
                elif isinstance(whole, t.Buffer | t.List):
                    frame.uses.note_type(item, whole.item)
                elif isinstance(whole, Given) and t.FLOAT in item:
                    frame.uses.note([item_of(whole)], Use.WITH_FLOAT)
                elif isinstance(whole, t.Instance) and "__setitem__" in whole.cls.methods:
                    survey.call(frame, target, whole.cls.methods["__setitem__"], [one(whole), indices, value], {})
        case ast.Tuple(targets) | ast.List(targets):
            for at, part in enumerate(targets):
                assign(frame, part, _unpacked(frame, value, at, len(targets)))
        case ast.Starred(inner):
            assign(frame, inner, frame.bag(target, value, is_list=True))


def _run(frame: "Frame", statement: ast.stmt) -> None:
    match statement:
        case ast.Expr(value):
            frame.evaluate(value)
        case ast.Assign(targets, value):
            found = frame.evaluate(value)
            for target in targets:
                assign(frame, target, found)
        case ast.AnnAssign(target, annotation, ast.expr() as value):
            found, declared = frame.evaluate(value), frame.survey.declared(frame.module, annotation)
            if declared:
                frame.uses.note_type(found, declared)
            assign(frame, target, of_type(declared) if declared and isinstance(target, ast.Name) else found)
        case ast.AugAssign(target, symbol, value):
            assign(frame, target, frame.binary(statement, symbol, target, value))
        case ast.Return(value):
            found = frame.evaluate(value) if value else one(t.NONE)
            frame.result = join(frame.result, found - {t.NONE} if frame.is_supposed else found)
            frame.is_reachable = False
        case ast.Raise():
            frame.is_reachable = False
        case ast.If(test, then, otherwise):
            branch(frame, test, lambda: run(frame, then), lambda: run(frame, otherwise))
        case ast.Assert(test):
            frame.evaluate(test)
        case ast.For() | ast.AsyncFor() | ast.While():
            _loop(frame, statement)
        case ast.With(items, body) | ast.AsyncWith(items, body):
            for item in items:
                frame.evaluate(item.context_expr)
                if item.optional_vars:
                    assign(frame, item.optional_vars, frame.unknown(item))
            run(frame, body)
        case ast.Try():
            _try(frame, statement)
        case ast.FunctionDef(name) if frame.function:
            frame.locals[name] = frame.function_at(statement)


def _loop(frame: "Frame", loop: ast.For | ast.AsyncFor | ast.While) -> None:
    """`break` and `continue` are passed over, which only adds paths."""
    for _ in range(_PASSES):
        before = dict(frame.locals)
        if isinstance(loop, ast.While):
            branch(frame, loop.test, lambda: run(frame, loop.body), lambda: None)
        else:
            assign(frame, loop.target, frame.elements(frame.evaluate(loop.iter)))
            run(frame, loop.body)
        frame.locals, frame.is_reachable = _merged(before, frame.locals) or {}, True
    ends = [dict(frame.locals)] * any(isinstance(node, ast.Break) for node in ast.walk(loop))
    if not (isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant) and loop.test.value):
        run(frame, loop.orelse)
        ends += [frame.locals] * frame.is_reachable
    frame.locals, frame.is_reachable = _merged(*ends) or {}, bool(ends)


def _try(frame: "Frame", statement: ast.Try) -> None:
    before, could_catch = dict(frame.locals), frame.may_catch
    frame.may_catch = could_catch or any(
        not handler.type or any(name in ast.unparse(handler.type) for name in ("TypeError", "Exception"))
        for handler in statement.handlers
    )
    run(frame, statement.body)
    frame.may_catch = could_catch
    run(frame, statement.orelse)
    ends, during = [frame.locals] * frame.is_reachable, _merged(before, frame.locals) or {}
    for handler in statement.handlers:
        frame.locals, frame.is_reachable = dict(during), True
        run(frame, handler.body)
        ends += [frame.locals] * frame.is_reachable
    frame.locals, frame.is_reachable = _merged(*ends) or during, True
    run(frame, statement.finalbody)
    frame.is_reachable &= bool(ends)


def _unpacked(frame: "Frame", value: Kinds, index: int, count: int) -> Kinds:
    frame.uses.note(value, count)
    return join(
        *(
            kind.items[index] if isinstance(kind, Items) and len(kind.items) == count
            else one(item_of(kind, index)) if isinstance(kind, Given)
            else frame.elements(one(kind))
            for kind in value
        )
    )  # fmt: skip


def _sides(frame: "Frame", test: ast.expr, known: Locals | None) -> tuple[Locals | None, Locals | None]:
    """The locals where the test holds, and where it does not. None is for a side that cannot be taken."""
    if known is None:
        return None, None
    frame.locals = known
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            true, false = _sides(frame, operand, known)
            return false, true
        case ast.BoolOp(symbol, values):
            step = 1 if isinstance(symbol, ast.And) else -1
            going: Locals | None = known
            stopped = []
            for value in values:
                going, stop = _sides(frame, value, going)[::step]
                stopped.append(stop)
            return (going, _merged(*stopped)) if step == 1 else (_merged(*stopped), going)
        case ast.Compare(subject, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() as symbol], [ast.Constant(None)]):
            absent, present = _tested_for_none(frame, subject, known)
            return (absent, present) if isinstance(symbol, ast.Is | ast.Eq) else (present, absent)
        case ast.Compare(first, symbols, others):
            operands = [frame.evaluate(operand) for operand in [first, *others]]
            if all(isinstance(symbol, _ORDERINGS) for symbol in symbols):
                frame.uses.note(join(*operands), Use.WITH_FLOAT if t.FLOAT in join(*operands) else Use.NUMBER)
            parts = (part for other in [first, *others] for part in getattr(other, "elts", [other]))
            if any(isinstance(part, ast.Constant) and isinstance(part.value, str) for part in parts):
                frame.uses.note(join(*operands), Use.TEXT)
            return known, known
    found = frame.evaluate(test)
    frame.uses.note(found, Use.TRUTH)
    return {**known, path_of(test): found - {t.NONE}} if path_of(test) and t.NONE in found else known, known


def _tested_for_none(frame: "Frame", subject: ast.expr, known: Locals) -> tuple[Locals | None, Locals | None]:
    found, path = frame.evaluate(subject), path_of(subject)
    is_unknown = any(isinstance(kind, Given) and not kind.is_number for kind in found)
    if isinstance(subject, ast.Attribute):  # the program expects that its user may leave the field empty
        for owner in frame.evaluate(subject.value):
            is_own = isinstance(owner, t.Instance) and owner.cls.is_field(subject.attr)
            if is_own and isinstance(owner, t.Instance) and (is_unknown or not subject.attr.startswith("_")):
                field = owner.cls, subject.attr
                frame.survey.fields[field] = join(frame.survey.fields[field], [t.NONE])
    absent = {**known, path: one(t.NONE)} if t.NONE in found or is_unknown else None
    present = {**known, path: found - {t.NONE}} if found - {t.NONE} or isinstance(subject, ast.Attribute) else None
    return absent, present


def _merged(*ends: Locals | None) -> Locals | None:
    """What a test told of a field lasts only if it holds at every end."""
    reached = [end for end in ends if end is not None]
    names = {name for end in reached for name in end if name and ("." not in name or all(name in e for e in reached))}
    return {name: join(*(end.get(name, NOTHING) for end in reached)) for name in names} if reached else None
