"""Single inheritance. A class is given its bases' members, so later passes compile each class as if it stood alone."""

import ast

from midge_tools.compiler.definitions import Class, Definition, External
from midge_tools.compiler.diagnostics import Refusal

_PROTOCOLS = (External("midge.subset.Protocol"), External("typing.Protocol"))
_EMPTY = (External("builtins.object"), External("typing.Generic"))


def inherit(cls: Class, bases: list[tuple[ast.expr, Definition | None]]) -> None:
    """Call it once the class has its own members."""
    for node, base in bases:
        if base in _PROTOCOLS:
            cls.kind = "protocol"
        elif base not in _EMPTY and (reason := _add_base(cls, base, ast.unparse(node))):
            cls.refusal = Refusal(reason, cls.module.place(node))
    for keyword in cls.node.keywords:
        cls.refusal = Refusal("MicroPython has no metaclasses; remove this", cls.module.place(keyword))


def super_class(cls: Class | None, node: ast.expr) -> Class | None:
    """If the node is `super()` or `super(Class, self)` in a method of the class: the class that it starts after."""
    match node:
        case ast.Call(ast.Name("super"), []):
            return cls
        case ast.Call(ast.Name("super"), [ast.Name(name), ast.Name()]) if cls:
            return next((one for one in cls.lineage if one.name == name), None)
    return None


def _add_base(cls: Class, base: Definition | None, text: str) -> str | None:
    """Gives the reason if tick code cannot use a class with this base."""
    is_protocol = isinstance(base, Class) and base.kind == "protocol"
    if cls.base or cls.builtin_base:
        if not is_protocol:
            return "a class that tick code uses has one base, and then any Protocols; hold the other in a field"
        return None
    if isinstance(base, External):
        cls.builtin_base = base
        if base.name.startswith(("builtins.", "array.", "collections.")) or cls.kind == "value":
            return f"tick code cannot use a subclass of {text}; hold one in a field"
        return None
    if not isinstance(base, Class):
        return f"the base {text} must be a class that is defined or imported once, at the top of the module"
    _take_members(cls, base)
    if not is_protocol and "value" in (cls.kind, base.kind):
        return "a @value class neither inherits nor is inherited from; hold the other in a field, or use a union"
    if shared := sorted(_mangled(cls) & {name for one in base.lineage for name in _mangled(one)}):
        return f"{cls.name} and its base both use '{shared[0]}', which only CPython keeps apart; rename one"
    return None


def _take_members(cls: Class, base: Class) -> None:
    cls.base, cls.builtin_base, cls.refusal = base, base.builtin_base, cls.refusal or base.refusal
    base.subclasses.append(cls)
    cls.methods = {name: one for name, one in base.methods.items() if name not in cls.own} | cls.methods
    cls.setters = {name: one for name, one in base.setters.items() if name not in cls.own} | cls.setters
    cls.assignments = {name: one for name, one in base.assignments.items() if name not in cls.own} | cls.assignments
    cls.annotations = base.annotations | cls.annotations
    cls.stored |= base.stored


def _mangled(cls: Class) -> set[str]:
    names = (node.attr for node in ast.walk(cls.node) if isinstance(node, ast.Attribute))
    return {name for name in names if name.startswith("__") and not name.endswith("__")}
