"""Finds the fields that `__init__` always sets before any other code can see the object.

Tick code reads those without a check: the binding refuses an object that lacks one. Any other field is checked
at each read, and raises AttributeError as in Python.
"""

import ast
from functools import lru_cache

from midge_tools.compiler.definitions import Class, Function
from midge_tools.compiler.inheritance import super_class


@lru_cache(maxsize=256)  # it is asked for each field
def always_set(cls: Class) -> frozenset[str]:
    found: set[str] = set()
    if constructor := cls.methods.get("__init__"):
        _follow(cls, [constructor], found)
        if cls.module.is_firmware and any(_is(node, "setattr") for node in ast.walk(constructor.node)):
            found.update(cls.annotations)  # the library sets them all from a table, as `Tuning` does
    return frozenset(found)


def _follow(cls: Class, chain: list[Function], found: set[str]) -> bool:
    """Add what the last method of a chain of calls sets, and say whether it surely ends with `self` unseen."""
    if not chain[-1].positional:
        return False
    receiver = chain[-1].positional[0].arg
    for statement in chain[-1].node.body:
        if method := _own_call(cls, chain[-1], statement):
            if method in chain or not _follow(cls, [*chain, method], found):
                return False
        elif _may_expose(cls, receiver, statement) and not _starts_builtin_base(chain[-1], statement):
            return False
        found |= _assigned(receiver, [statement])
    return True


def _own_call(cls: Class, caller: Function, statement: ast.stmt) -> Function | None:
    """The method in a statement such as `self.reset(0.0)` or `super().__init__()`, if it runs as bytecode."""
    receiver = caller.positional[0].arg
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, name), arguments, keywords)):
            home = cls if _is(owner, receiver) else None
            if after := super_class(caller.owner, owner):
                home = after.base
            elif not home and arguments and _is(arguments[0], receiver):  # Base.__init__(self)
                home, arguments = next((one for one in cls.lineage if _is(owner, one.name)), None), arguments[1:]
            method = home.methods.get(name) if home else None
            is_plain = method and method.kind == "method" and not (method.is_tick or method.refusal)
            if is_plain and not any(_may_expose(cls, receiver, node) for node in [*arguments, *keywords]):
                return method
    return None


def _starts_builtin_base(caller: Function, statement: ast.stmt) -> bool:
    """As `super().__init__(self.buffer, width, height, mode)` does for a FrameBuffer, which runs no tick."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, "__init__"), arguments, keywords)):
            cls, receiver = super_class(caller.owner, owner), caller.positional[0].arg
            if cls and not (cls.base and "__init__" in cls.base.methods):
                return not any(_may_expose(cls, receiver, node) for node in [*arguments, *keywords])
    return False


def _assigned(receiver: str, body: list[ast.stmt]) -> set[str]:
    names: set[str] = set()
    for statement in body:
        match statement:
            case ast.If(body=then, orelse=otherwise):
                names |= _assigned(receiver, then) & _assigned(receiver, otherwise)
            case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                names |= {
                    node.attr
                    for node in ast.walk(statement)
                    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and _is(node.value, receiver)
                }
    return names


def _may_expose(cls: Class, receiver: str, statement: ast.AST) -> bool:
    """Whether the statement returns, or uses `self` for anything but reaching a field."""
    nodes = list(ast.walk(statement))
    harmless = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr not in cls.methods}
    return any(
        isinstance(node, ast.Return | ast.Yield) or _is(node, "super") or (_is(node, receiver) and node not in harmless)
        for node in nodes
    )


def _is(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
