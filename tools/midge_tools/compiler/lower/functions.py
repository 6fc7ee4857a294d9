"""Lowers a whole function, once for each list of parameter types that it is called with."""

import ast
from dataclasses import replace

from midge_tools.compiler import containers, handling, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Function
from midge_tools.compiler.diagnostics import AlreadyRefused, Refusal
from midge_tools.compiler.handling import Handling
from midge_tools.compiler.lower import copies, results, statements, unbound
from midge_tools.compiler.lower.builder import Builder
from midge_tools.compiler.lower.scope import Scope

_DEEPEST_CALL = 48
UNREACHED = ir.Raise("AssertionError", "")  # after a call that always raises


def constructs(function: Function) -> bool:
    """A @value class's __init__ is compiled as a function that takes no `self` and returns the record."""
    return function.node.name == "__init__" and function.owner is not None and function.owner.kind == "value"


def parameter_type(scope: Scope, function: Function, parameter: ast.arg, is_entry: bool = False) -> t.Type:
    """Open where the caller decides. So an inherited method is compiled for each class of `self`."""
    if function.owner and function.has_receiver and parameter is function.positional[0]:
        return scope.annotations.of_family(function.owner) if is_entry else t.Open("Self")
    if parameter.annotation is None and not (is_entry or function.is_tick):
        return t.Open("Any")
    if parameter.annotation is None and not _mentions(function, parameter.arg):
        return t.FOREIGN  # as the pin of an interrupt's handler
    if parameter.annotation is None:
        likely = scope.field_types.suggestion(scope.annotations, function, parameter)
        reason = f"the parameter '{parameter.arg}' of a tick has no type; annotate it, as `{parameter.arg}: {likely}`"
        raise Refusal(reason, function.module.place(parameter))
    if not is_entry:
        declared = scope.annotations.resolve(function.module, parameter.annotation)
    else:
        declared = _loosened(
            scope, function, parameter.arg, scope.annotations.stored(function.module, parameter.annotation)
        )
    return scope.wide_ints.variable(function, parameter.arg, declared)


def _loosened(scope: Scope, tick: Function, name: str, declared: t.Type) -> t.Type:
    """A tick's `memoryview` takes any bytes that serve it, and a list that it only reads is copied, not packed."""
    depth = sum(isinstance(part, t.List) for part in t.parts(declared))
    if not (depth or t.BYTEARRAY.view in t.members(declared)):
        return declared
    if depth:
        return declared if handling.of_local(scope.names, tick, name, depth) else containers.as_constant(declared)
    found = handling.of_memoryview(scope.names, tick, name)
    buffer = t.BYTEARRAY if found & (Handling.WRITES | Handling.KEEPS) else t.BYTES
    if Handling.SLICES in found:
        buffer = buffer.view
    elif Handling.WRITES in found:
        buffer = replace(buffer, raises_as_view=True)
    return t.join(buffer if one == t.BYTEARRAY.view else one for one in t.members(declared))


def _mentions(function: Function, name: str) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(function.node))


def specialise(scope: Scope, source: Function, types: tuple[t.Type, ...]) -> ir.Function:
    signature = source, types
    if signature in scope.in_progress:
        cycle = [function.name for function, _ in scope.in_progress[scope.in_progress.index(signature) :]]
        raise Refusal(f"recursion ({' -> '.join([*cycle, source.name])}) has no bound on its stack; write a loop")
    if len(scope.in_progress) >= _DEEPEST_CALL:
        raise Refusal(f"calls nest more than {_DEEPEST_CALL} deep here, as recursion would; write a loop")
    if signature not in scope.functions:
        scope.in_progress.append(signature)
        try:
            scope.functions[signature] = _lower(scope, source, types)
        finally:
            scope.in_progress.pop()
    if function := scope.functions[signature]:
        return function
    raise AlreadyRefused


def for_each_class(scope: Scope, source: Function, types: tuple[t.Type, ...]) -> ir.Function:
    """The entry of a tick that subclasses inherit. It calls the copy for the class of `self`."""
    variables = [ir.Variable(type_, one.arg) for one, type_ in zip(source.parameters, types, strict=True)]
    versions = {member: specialise(scope, source, (member, *types[1:])) for member in t.members(types[0])}
    returned = [copy.result for copy in versions.values() if copy not in scope.endless]
    function = ir.Function(source, variables, results.passable(t.join(returned or [t.NONE])))
    function.stores = {slot for copy in versions.values() for slot in copy.stores}
    b = Builder(scope, function)

    def call(receiver: ir.Expression) -> ir.Expression:
        copy = versions[receiver.type]
        result = b.temporary(ir.Call(copy.result, copy, (receiver, *variables[1:])))
        if returned and copy in scope.endless:
            raise b.never_returns(source.name, UNREACHED)
        return result

    b.emit(ir.Return(b.coerce(b.dispatch(variables[0], call), function.result)))
    return function


def _lower(
    scope: Scope, source: Function, types: tuple[t.Type, ...], marked: frozenset[str] = frozenset()
) -> ir.Function | None:
    parameters = source.parameters[constructs(source) :]
    variables = [ir.Variable(type_, parameter.arg) for parameter, type_ in zip(parameters, types, strict=True)]
    function = ir.Function(source, variables, t.NONE)
    b = Builder(scope, function)
    b.may_meet_none = any(one.annotation is None for one in source.parameters[source.has_receiver :])
    b.attempt(source.node, lambda: _declare_result(b))
    unbound.start(b, marked)
    statements.lower_block(b, source.node.body)
    if not b.unbound <= marked:
        return _lower(scope, source, types, marked | b.unbound)
    if b.reachable:
        b.attempt(source.node, lambda: _fall_off_the_end(b))
    returned = t.join([value.type for _, value in b.returns] or [t.NONE])
    if b.result and returned != t.NOT_IMPLEMENTED:
        returned = results.with_room(source, b.result, [value for _, value in b.returns])
    function.result = results.passable(returned) if source.is_tick else returned
    b.attempt(source.node, lambda: _finish_returns(b))
    b.attempt(source.node, lambda: copies.guard(b))
    if not (b.returns or b.result or b.is_refused):
        scope.endless.add(function)
    scope.diagnostics += b.diagnostics
    assert scope.diagnostics or not b.is_refused, "a refused statement would be left out in silence"
    return None if b.is_refused and b.result is None else function


def _declare_result(b: Builder) -> None:
    source = b.function.source
    if source.owner and constructs(source):
        record = b.scope.annotations.of_class(source.owner)
        assert isinstance(record, t.Value)
        b.result = b.constructing = record
        b.declared.update(zip((f"self.{name}" for name in record.names), record.items, strict=True))
    elif source.node.returns:
        declared = b.scope.annotations.resolve(source.module, source.node.returns)
        b.result = None if t.is_open(declared) else b.scope.wide_ints.result(source, declared)


def _fall_off_the_end(b: Builder) -> None:
    if b.is_refused:
        return  # the missing return or field may be the statement that was refused
    if b.result and not b.constructing and t.NONE not in t.members(b.result):
        raise Refusal(f"{b.function.source.name} can reach its end without returning {b.result}; add a return")
    statements.lower_return(b, None)


def _finish_returns(b: Builder) -> None:
    if len({value.type == t.NOT_IMPLEMENTED for _, value in b.returns}) > 1:
        raise Refusal("only the types of its arguments may decide whether this returns NotImplemented; raise TypeError")
    for end, value in b.returns:
        b.line = end.line
        with b.inside(end.block, end.flow):
            b.emit(ir.Return(b.coerce(value, b.function.result, "the result")))
