"""`try` and `raise`. An exception in hand is a few words on the stack, and becomes an object only if it leaves."""

import ast
import builtins
from dataclasses import replace

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Assigned, Class, Definition, External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import boxing, expressions, foreign, guarding, messages, statements, uses
from midge_tools.compiler.lower.builder import Builder, Condition, require_present
from midge_tools.compiler.lower.flow import Flow
from midge_tools.compiler.lower.guarding import Way
from midge_tools.compiler.outside import EXCEPTIONS, is_outside
from midge_tools.compiler.sources import Module

_NO_TEXT = t.Static("")


def lower_try(b: Builder, node: ast.Try) -> None:
    def finish(way: Way, value: ir.Expression) -> None:
        pending = b.snapshot(value)
        if way == Way.RAISE:
            _while_handling(b, pending, node.finalbody)
        else:
            statements.lower_block(b, node.finalbody)
        if b.reachable:
            _go_on(b, way, pending)

    if node.finalbody:
        guarding.guard(b, [*node.body, *node.handlers, *node.orelse], lambda inner: _try_except(inner, node), finish)
    else:
        _try_except(b, node)


def lower_raise(b: Builder, node: ast.Raise) -> None:
    """MicroPython keeps no cause, so one is only evaluated."""
    if node.exc is None:
        if not b.handling:
            raise Refusal("a bare raise must be in an except or finally clause of its own function; name the exception")
        return _raise_again(b, b.load(b.handling[-1]))
    kind, arguments = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
    if isinstance(kind, ast.Name) and kind is node.exc and kind.id in b.local_names:
        return _raise_again(b, b.coerce(require_present(b.load(kind.id)), t.CAUGHT, "what is raised"))
    cls = _exception_class(expressions.meaning(b, kind), kind)
    if len(arguments) > 1 or getattr(node.exc, "keywords", None):
        raise Refusal("in tick code an exception takes one constant string or one int; keep the rest in fields")
    if isinstance(cls, Class) and "__init__" in cls.methods:
        raise Refusal(f"tick code raises an exception without running {cls.name}.__init__; remove that method")
    argument = messages.lower(b, arguments[0]) if arguments else None
    text = getattr(argument.type if argument else _NO_TEXT, "target", None)
    if argument and not (isinstance(text, str) or t.is_integer(argument.type)):
        raise Refusal("an exception's argument must be a constant string or an int, since building another allocates")
    if node.cause:
        expressions.lower(b, node.cause)
    return _raise(b, cls, argument)


def raise_built_in(b: Builder, name: str, message: str) -> None:
    _raise(b, External(f"builtins.{name}"), ir.Constant(t.Static(message)))


def _raise(b: Builder, cls: Class | External, argument: ir.Expression | None) -> None:
    text = getattr(argument.type if argument else _NO_TEXT, "target", None)
    if isinstance(text, str) and _built_in_name(cls) in ir.EXCEPTIONS:
        b.emit(ir.Raise(_built_in_name(cls), text))
    else:
        boxed = boxing.box(b, argument) if argument else boxing.NULL
        b.primitive(t.NONE, "raise_new", _class_object(b, cls), boxed, foreign.site(b))
        _never_returns(b)
    b.reachable = None


def is_argument(b: Builder, node: ast.expr) -> bool:
    """Whether it is `error.errno` or `error.args[0]`, which MicroPython does not tell apart."""
    return _holder(b, node) is not None


def argument(b: Builder, node: ast.expr) -> ir.Expression:
    holder = _holder(b, node)
    assert holder
    caught = b.coerce(require_present(b.load(holder)), t.CAUGHT)
    boxed = b.primitive(t.FOREIGN, "argument_of", caught, foreign.name(b, "errno"))
    if not isinstance(uses.parent_of(b, node), ast.Compare):
        return boxing.unbox(b, boxed, t.INT, "the exception's argument")
    is_number = b.condition(boxing.is_int(b, boxed))
    return b.branch(is_number, lambda: boxing.unbox(b, boxed, t.INT, "the exception's argument"), lambda: ir.NOTHING)


def _holder(b: Builder, node: ast.expr) -> str | None:
    match node:
        case ast.Attribute(ast.Name(name), "errno") | ast.Subscript(
            ast.Attribute(ast.Name(name), "args"), ast.Constant(0)
        ):
            return name if t.CAUGHT in t.members(b.flow.locals.get(name, t.NONE)) else None
    return None


def _try_except(b: Builder, node: ast.Try) -> None:
    def sequel(way: Way, value: ir.Expression) -> None:
        if way == Way.RAISE:
            _handle(b, value, node.handlers)
        elif way == Way.END:
            statements.lower_block(b, node.orelse)
        else:
            guarding.go_on(b, way, value)

    if node.handlers:
        guarding.guard(b, [*node.body], lambda inner: statements.lower_block(inner, node.body), sequel)
    else:
        statements.lower_block(b, node.body)


def _handle(b: Builder, caught: ir.Expression, handlers: list[ast.ExceptHandler]) -> ir.Expression:
    if not handlers:
        _raise_again(b, caught)
        return ir.NOTHING
    handler = handlers[0]

    def run() -> ir.Expression:
        if handler.name:
            b.local_names.add(handler.name)
            b.store(handler.name, caught)
        _while_handling(b, caught, handler.body)
        if b.reachable and handler.name:
            b.reachable = _without(b, handler.name)
        return ir.NOTHING

    with b.at(handler.type or handler):
        matches = _matches(b, caught, handler.type)
    return b.branch(matches, run, lambda: _handle(b, caught, handlers[1:]))


def _while_handling(b: Builder, caught: ir.Expression, body: list[ast.stmt]) -> None:
    name, outer = b.unique("handling"), b.handling
    b.store(name, caught)
    b.handling = (*outer, name)
    try:
        statements.lower_block(b, body)
    finally:
        b.handling = outer


def _without(b: Builder, name: str) -> Flow:
    flow = b.flow.assign(name, t.NONE)
    return replace(flow, locals={other: type_ for other, type_ in flow.locals.items() if other != name})


def _matches(b: Builder, caught: ir.Expression, node: ast.expr | None) -> Condition:
    classes: list[Class | External]
    classes = _listed(b, b.module, node) if node else [External("builtins.BaseException")]
    kinds = tuple(getattr(builtins, name) for name in map(_built_in_name, classes) if name)
    if BaseException in kinds:
        return b.condition(ir.TRUE)
    mask = sum(issubclass(getattr(builtins, name), kinds) << bit for bit, name in enumerate(ir.EXCEPTIONS))

    def by_class(remaining: list[Class | External]) -> ir.Expression:
        if not remaining:
            return ir.FALSE
        is_one = b.primitive(t.BOOL, "is_of_class", caught, _class_object(b, remaining[0]))
        return b.branch(b.condition(is_one), lambda: ir.TRUE, lambda: by_class(remaining[1:]))

    has_class = b.condition(b.primitive(t.BOOL, "has_class", caught, is_pure=True))
    listed = constants.integer(mask)
    return b.condition(
        b.branch(has_class, lambda: by_class(classes), lambda: b.primitive(t.BOOL, "is_among", caught, listed))
    )


def _listed(b: Builder, module: Module, node: ast.expr) -> list[Class | External]:
    """A class, a tuple of them, or a constant that is either."""
    if isinstance(node, ast.Tuple):
        return [one for item in node.elts for one in _listed(b, module, item)]
    with b.scope.names.noting():
        found = expressions.meaning(b, node) if module is b.module else b.scope.names.try_resolve(module, node)
    if isinstance(found, Assigned) and (value := found.statement.value) and value is not node:
        return _listed(b, found.module, value)
    return [_exception_class(found, node)]


def _exception_class(found: Definition | None, node: ast.expr) -> Class | External:
    root = found.builtin_base if isinstance(found, Class) else found
    if isinstance(found, Class | External) and (is_outside(root) or _built_in_name(root) in EXCEPTIONS):
        return found
    lacked = getattr(builtins, _built_in_name(root), None)
    if isinstance(lacked, type) and issubclass(lacked, BaseException):
        base = next(one.__name__ for one in lacked.__mro__ if one.__name__ in EXCEPTIONS)
        raise Refusal(f"MicroPython has no {_built_in_name(root)}; use {base}")
    raise Refusal(f"{ast.unparse(node)} is not an exception class; name a built-in one, or one that inherits from it")


def _built_in_name(cls: object) -> str:
    is_built_in = isinstance(cls, External) and cls.name.startswith("builtins.")
    return cls.name.removeprefix("builtins.") if isinstance(cls, External) and is_built_in else ""


def _class_object(b: Builder, cls: Class | External) -> ir.Expression:
    if isinstance(cls, Class):
        return foreign.shared(b, cls.module, cls.name)
    name = _built_in_name(cls)
    return b.primitive(t.FOREIGN, "built_in", foreign.name(b, name)) if name else foreign.fetch(b, cls)


def _go_on(b: Builder, way: Way, value: ir.Expression) -> None:
    if way == Way.RAISE:
        _raise_again(b, value)
    else:
        guarding.go_on(b, way, value)


def _raise_again(b: Builder, caught: ir.Expression) -> None:
    b.primitive(t.NONE, "raise_again", caught)
    _never_returns(b)


def _never_returns(b: Builder) -> None:
    """Ends the path for the later passes. The C compiler knows that this is not reached."""
    b.emit(ir.OVERFLOW)
    b.reachable = None
