"""Types the module-level and class-level names whose values only the board can know, without running them."""

import ast

from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Assigned, External
from midge_tools.compiler.names import Names
from midge_tools.compiler.outside import is_outside, made_by
from midge_tools.compiler.sources import Module

_DEEPEST = 16  # names that are assigned from one another


def alias(names: Names, module: Module, node: ast.expr | None) -> External | None:
    """What `OUT = Pin.OUT` or `memory = machine.mem32` is another name for."""
    found = names.try_resolve(module, node) if node else None
    return found if isinstance(found, External) and is_outside(found) else None


def type_of(names: Names, module: Module, node: ast.expr | None, depth: int = 0) -> t.Type | None:
    """None for any other value, and where its form does not tell."""

    def of(part: ast.expr) -> t.Type | None:
        return type_of(names, module, part, depth + 1)

    if node is None or depth > _DEEPEST:
        return None
    if found := alias(names, module, node):
        return t.INT if found.name.rpartition(".")[2].isupper() else None
    match node:
        case ast.Name() if isinstance(named := names.try_resolve(module, node), Assigned):
            return type_of(names, named.module, named.statement.value, depth + 1)
        case ast.Attribute(owner, attribute) if isinstance(of(owner), t.Foreign):
            return t.INT if attribute.isupper() else t.FOREIGN
        case ast.Call(ast.Name("const"), [inner]):
            return of(inner)
        case ast.Call(ast.Name("tuple"), [ast.GeneratorExp(item)]) if isinstance(of(item), t.Foreign):
            return t.Table(t.FOREIGN)
        case ast.Call(callee):
            return made_by(names.try_resolve(module, callee))
        case ast.BinOp(left, ast.BitOr() | ast.BitAnd() | ast.LShift(), right) if t.INT in (of(left), of(right)):
            return t.INT
        case ast.ListComp(item) if isinstance(of(item), t.Foreign):
            return t.List(t.FOREIGN)
        case ast.Tuple(items) | ast.List(items) if items and all(isinstance(of(one), t.Foreign) for one in items):
            return (t.Table if isinstance(node, ast.Tuple) else t.List)(t.FOREIGN)
    return None


def needs_the_board(names: Names, module: Module, node: ast.AST) -> bool:
    """Whether it names something of the board's, other than `const` and the module `time`, which the compiler knows."""
    found = (alias(names, module, part) for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute))
    is_made = any(type_of(names, module, part) for part in ast.walk(node) if isinstance(part, ast.Name | ast.Call))
    return is_made or any(one and one.name.partition(".")[0] not in ("time", "micropython") for one in found)
