"""Finds the fields that `__init__` always sets before any other code can see the object.

Tick code reads those without a check: the binding refuses an object that lacks one. Any other field is checked
at each read, and raises AttributeError as in Python.
"""

import ast

from midge_tools._compiler.definitions import Class


def always_set(cls: Class) -> frozenset[str]:
    constructor = cls.methods.get("__init__")
    if constructor is None or not constructor.positional:
        return frozenset()
    found: set[str] = set()
    receiver = constructor.positional[0].arg
    for statement in constructor.node.body:
        if _may_expose(cls, receiver, statement):
            break
        found |= _assigned(receiver, [statement])
    return frozenset(found)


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


def _may_expose(cls: Class, receiver: str, statement: ast.stmt) -> bool:
    """Whether the statement returns, or uses `self` for anything but reaching a field."""
    nodes = list(ast.walk(statement))
    harmless = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr not in cls.methods}
    return any(isinstance(node, ast.Return) or (_is(node, receiver) and node not in harmless) for node in nodes)


def _is(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
