"""Calls: binds arguments to parameters, and specialises the callee for their types."""

import ast
from collections.abc import Mapping, Sequence
from functools import partial

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.annotations import missing_members
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import attributes, expressions, foreign, functions, library, members, mixed
from midge_tools.compiler.lower.builder import Builder, items, require_present

Keywords = Mapping[str, ir.Expression]


def lower(b: Builder, node: ast.Call) -> ir.Expression:
    if isinstance(node.func, ast.Attribute) and (base := foreign.inherited(b, node.func)):
        return foreign.call(b, node, base, node.func.attr)
    if isinstance(node.func, ast.Attribute) and (owner := attributes.owner_of(b, node.func)):
        members = t.members(owner.type)
        if any(foreign.has_attribute(member, node.func.attr) for member in members):
            return b.dispatch(require_present(owner), partial(_call_method, b, node, node.func))
        if len(members) > 1 and all(_is_plain_method(member, node.func.attr) for member in members):
            return _call_for_each_class(b, node, node.func, b.snapshot(owner))
        with b.at(node.func):
            callee = attributes.read(b, node.func, owner)
        return _call_value(b, node, callee)
    return _call_value(b, node, expressions.lower(b, node.func))


def _call_method(b: Builder, node: ast.Call, method: ast.Attribute, owner: ir.Expression) -> ir.Expression:
    if foreign.has_attribute(owner.type, method.attr):
        return foreign.call(b, node, owner, method.attr)
    return _call_value(b, node, attributes.get(b, owner, method.attr))


def _is_plain_method(type_: t.Type, name: str) -> bool:
    method = type_.cls.methods.get(name) if isinstance(type_, t.Value | t.Instance) else None
    return method is not None and method.kind != "property"


def _call_for_each_class(b: Builder, node: ast.Call, method: ast.Attribute, owner: ir.Expression) -> ir.Expression:
    """Finding a method has no effect, so it can wait for the arguments, and the class is tested only once."""
    arguments, keywords = _arguments(b, node)

    def call(receiver: ir.Expression) -> ir.Expression:
        with b.at(method):
            callee = attributes.get(b, receiver, method.attr)
        return _call(b, callee, arguments, keywords)

    return b.dispatch(owner, call)


def _call_value(b: Builder, node: ast.Call, callee: ir.Expression) -> ir.Expression:
    if isinstance(callee.type, t.Foreign) and callee.type.likely:
        return _call_likely(b, node, callee, callee.type.likely)
    if foreign.is_foreign(callee):
        return foreign.call(b, node, callee)
    if any(isinstance(member, t.Foreign) for member in t.members(callee.type)):
        return b.dispatch(callee, partial(_call_value, b, node))
    if isinstance(callee.type, t.Static) and isinstance(callee.type.target, External):
        library.require_known(callee.type.target.name)  # before its arguments, whose faults would hide this one
    arguments, keywords = _arguments(b, node)
    return b.dispatch(require_present(callee), lambda one: _call(b, one, arguments, keywords))


def _arguments(b: Builder, node: ast.Call) -> tuple[Sequence[ir.Expression], Keywords]:
    arguments = expressions.lower_all(b, node.args)
    keywords = {}
    for keyword in node.keywords:
        if keyword.arg is None:
            raise Refusal("** needs a dict, which allocates; name each argument", b.module.place(keyword))
        keywords[keyword.arg] = expressions.lower(b, keyword.value)
    return arguments, keywords


def _call_likely(b: Builder, node: ast.Call, callee: ir.Expression, likely: Sequence[Function]) -> ir.Expression:
    """A field that holds one of the program's functions runs its compiled copy. Any other is the interpreter's."""
    if not likely:
        return foreign.call(b, node, callee)
    function = likely[0]
    return b.branch(
        b.condition(ir.Operator(t.BOOL, "==", (callee, foreign.shared(b, function.module, function.name)))),
        lambda: _call_value(b, node, ir.Constant(t.Static(function))),
        lambda: _call_likely(b, node, callee, likely[1:]),
    )


def has_method(type_: t.Type, name: str) -> bool:
    """The answer is compiled in, so a lack is noted."""
    if not isinstance(type_, t.Value | t.Instance):
        return False
    if name not in type_.cls.methods and name not in type_.cls.assignments:
        type_.cls.lacked.add(name)
    return name in type_.cls.methods


def may_decline(type_: t.Type, name: str) -> bool:
    """Whether the special method can return NotImplemented."""
    method = type_.cls.methods.get(name) if isinstance(type_, t.Value | t.Instance) else None
    return method is not None and "NotImplemented" in ast.unparse(method.node)


def offer(b: Builder, receiver: ir.Expression, name: str, other: ir.Expression) -> ir.Expression | None:
    """The result of a binary operator's method; None if there is none, or it returns NotImplemented."""
    if not has_method(receiver.type, name):
        return None
    result = special(b, receiver, name, other)
    return None if result.type == t.NOT_IMPLEMENTED else result


def special(b: Builder, receiver: ir.Expression, name: str, *arguments: ir.Expression) -> ir.Expression:
    """Call the method that stands behind an operator or a built-in function."""
    type_ = require_present(receiver).type
    if not isinstance(type_, t.Value | t.Instance):
        raise Refusal(f"in tick code {type_} does not support this operation ({name})")
    if name not in type_.cls.methods:
        raise Refusal(f"{type_} does not support this operation; {type_.cls.instead_of(name)}")
    attributes.reach(b, type_.cls, name)
    return _call(b, attributes.bind(type_.cls.methods[name], receiver), arguments, {})


def call_function(
    b: Builder, function: Function, arguments: Sequence[ir.Expression], keywords: Keywords | None = None
) -> ir.Expression:
    if function.refusal:
        raise function.refusal
    if function.owner:
        b.scope.names.require_unchanged(function.owner, function.node.name)
    parameters = function.parameters
    if functions.constructs(function):
        parameters = parameters[1:]
    bound = _bind(b, function, [parameter.arg for parameter in parameters], arguments, keywords or {})
    values = tuple(_as_parameter(b, function, parameter, bound[parameter.arg]) for parameter in parameters)
    callee = functions.specialise(b.scope, function, tuple(value.type for value in values))
    b.function.stores |= callee.stores
    b.reachable = b.flow.after_stores({slot.name for slot in callee.stores})
    result = b.temporary(ir.Call(callee.result, callee, values))
    if callee in b.scope.interpreter.callers:
        foreign.after_python(b)
    if callee in b.scope.endless:
        raise b.never_returns(function.name, functions.UNREACHED)
    b.may_meet_none |= function.is_stub or (function.node.returns is None and t.NONE in t.members(callee.result)[1:])
    return result


def _call(b: Builder, callee: ir.Expression, arguments: Sequence[ir.Expression], keywords: Keywords) -> ir.Expression:
    match callee.type:
        case t.Method(function) | t.Static(Function() as function) if function.node.name == "__init__":
            raise Refusal("tick code cannot call __init__; move what it shares with the tick into another method")
        case t.Method(function):
            return call_function(b, function, [*items(callee), *arguments], keywords)
        case t.Static(Function() as function):
            return call_function(b, function, arguments, keywords)
        case t.Static(Class(kind="value") as cls):
            b.scope.annotations.of_class(cls)
            return call_function(b, cls.methods["__init__"], arguments, keywords)
        case t.Static(Class(is_enumeration=True) as cls) if len(arguments) == 1 and not keywords:
            return members.checked(b, cls, arguments[0])
        case t.Static(Class() as cls):
            raise Refusal(f"making a {cls.name} allocates; make it in __init__, or mark its class @value")
        case t.Static(External(name)):
            return library.call(b, name, arguments, keywords)
        case t.Value(cls) | t.Instance(cls) if "__call__" in cls.methods:
            attributes.reach(b, cls, "__call__")
            return _call(b, attributes.bind(cls.methods["__call__"], callee), arguments, keywords)
    raise Refusal(f"this {callee.type} cannot be called")


def _bind(
    b: Builder, function: Function, names: list[str], arguments: Sequence[ir.Expression], keywords: Keywords
) -> dict[str, ir.Expression]:
    positional = names[: len(names) - len(function.node.args.kwonlyargs)]
    if len(arguments) > len(positional):
        raise Refusal(f"too many arguments for {function.name}({', '.join(names)})")
    bound = dict(zip(positional, arguments, strict=False))
    for name, value in keywords.items():
        if name not in names or any(parameter.arg == name for parameter in function.node.args.posonlyargs):
            raise Refusal(f"{function.name} has no parameter '{name}'")
        if name in bound:
            raise Refusal(f"{function.name} is given '{name}' twice")
        bound[name] = value
    for name in names:
        if name not in bound:
            if name not in function.defaults:
                raise Refusal(f"{function.name} needs the argument '{name}'")
            bound[name] = b.scope.default(function, name)
    return bound


def _is_relative(found: t.Type, declared: t.Type) -> bool:
    """Whether it is one class of those that naming a base stands for, so that the callee need not test which."""
    return isinstance(found, t.Instance) and len(found.cls.relatives) > 1 and found in t.members(declared)


def _stands_in(found: t.Type, declared: t.Type) -> bool:
    """Whether it is a slice, a view or a list of the kind that is declared, for which the callee is compiled anew."""
    whole = t.whole(found)
    if isinstance(whole, t.Buffer):
        is_special = whole != found or whole.is_view
        return is_special and any(getattr(one, "code", "") == whole.code for one in t.members(declared))
    is_special = whole != found or any(map(t.is_list, t.members(found)))
    return is_special and any(isinstance(one, t.Tuple | t.Table | t.Buffer) for one in t.members(declared))


def _as_parameter(b: Builder, function: Function, parameter: ast.arg, value: ir.Expression) -> ir.Expression:
    declared = functions.parameter_type(b.scope, function, parameter)
    what = f"the argument '{parameter.arg}' of {function.name}"
    if isinstance(declared, t.Open) and declared.protocol:
        for member in t.members(value.type):
            if isinstance(member, t.Value | t.Instance) and (missing := missing_members(member.cls, declared.protocol)):
                raise Refusal(f"{what} must be a {declared}, but {member} has no '{missing[0]}'")
    if t.is_open(declared) or _is_relative(value.type, declared) or _stands_in(value.type, declared):
        return value
    if isinstance(declared, t.Foreign) and isinstance(value.type, t.Instance | t.Foreign):  # the program's own stand-in
        return value
    if declared == t.FLOAT != value.type and mixed.may_round(b.scope.names, function, parameter.arg):
        return b.rounded(value, what)
    if isinstance(value.type, t.Tuple) and not ir.is_constant(value):
        for table in (member for member in t.members(declared) if isinstance(member, t.Table)):
            declared = t.Tuple((table.item,) * len(value.type.items))
    return b.coerce(value, declared, what)
