"""Enumerations and flags. Their members are plain ints, so to tick code such a class is only some constants."""

import ast
from collections.abc import Iterator

from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.diagnostics import Diagnostic

_TOP_BIT = 31


def members(cls: Class) -> list[str]:
    return [name for name in cls.assignments if not name.startswith("_")]


def type_of(cls: Class) -> t.Type:
    """A U32 if a member is written with the top bit."""
    for node in (node for statement in cls.assignments.values() for node in ast.walk(statement)):
        match node:
            case ast.Constant(int(number)) if number >> _TOP_BIT:
                return t.U32
            case ast.BinOp(_, ast.LShift() | ast.Pow(), ast.Constant(int(bit))) if bit == _TOP_BIT:
                return t.U32
    return t.INT


def faults(cls: Class) -> Iterator[Diagnostic]:
    """What CPython's enum would allow, and mypy therefore does."""
    for method in cls.functions:
        if method.kind not in ("staticmethod", "classmethod"):
            reason = f"the members of {cls.name} are plain ints, with no methods; make this a @staticmethod"
            yield Diagnostic(method.place, reason)
    for name in cls.own.intersection(members(cls)):
        node = cls.assignments[name].value
        is_other = isinstance(node, ast.Constant) and type(node.value) is not int
        if is_other or isinstance(node, ast.Tuple | ast.List | ast.Dict | ast.JoinedStr):
            yield Diagnostic(cls.module.place(cls.assignments[name]), f"{cls.name}.{name} must be an int")
