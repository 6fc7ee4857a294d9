"""Lists that tick code writes out, such as `[x, y]`.

They are passed by value, so assigning an item replaces the whole list in its variable or field. That is Python's
meaning only if nothing else holds the same list at the time, and it is refused unless the source shows as much.
"""

import ast
from collections.abc import Iterator
from functools import partial

from midge_tools.compiler import constants, handling, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Assigned, Class, External, Function
from midge_tools.compiler.handling import Handling
from midge_tools.compiler.lower import conditions, expressions, sequences, slices, statements
from midge_tools.compiler.lower.builder import Builder, items, require_present
from midge_tools.compiler.names import Names

_LONGEST_AS_MADE = 32
_FRESH = (ast.List, ast.ListComp, ast.BinOp, ast.Tuple, ast.Constant)


def as_made(b: Builder, node: ast.expr) -> ir.Expression | None:
    """A list field, or a constant slice of one, as the items that its class first gives it; None if it cannot tell.

    That fixes the length of a new list that is made from it.
    """
    match node:
        case ast.Subscript(whole, ast.Slice() as index):
            return (found := as_made(b, whole)) and slices.of_value(b, found, index)
        case ast.Attribute(ast.Name() as owner, name) if b.function.source.has_receiver:
            cls = b.function.source.owner
            if cls and expressions.is_receiver(b, owner) and (count := _first_length(b, cls, name)):
                return b.dispatch(require_present(expressions.lower(b, node)), partial(_items, b, count))
    return None


def _items(b: Builder, count: int, sequence: ir.Expression) -> ir.Expression:
    if not isinstance(sequence.type, t.List):
        return sequence
    is_resized = conditions.compare(b, ast.NotEq(), sequences.length(b, sequence), constants.integer(count))
    b.raise_if(is_resized, ir.Raise("ValueError", f"this needs the list to have {count} items, as it had at first"))
    parts = [sequences.element(b, sequence, constants.integer(index)) for index in range(count)]
    return expressions.make_tuple(b, parts, is_list=True)


def _first_length(b: Builder, cls: Class, name: str) -> int | None:
    def length(node: ast.expr | None) -> int | None:
        match node:
            case ast.List(parts) if not any(isinstance(part, ast.Starred) for part in parts):
                return len(parts)
            case ast.BinOp(ast.List(parts), ast.Mult(), count):
                return len(parts) * (number(count) or 0)
            case ast.ListComp(_, [ast.comprehension(_, ast.Call(ast.Name("range"), [count]), [])]):
                return number(count)
        return None

    def number(node: ast.expr) -> int | None:
        found = b.scope.names.try_resolve(cls.module, node)
        if isinstance(found, Assigned) and ast.unparse(node) not in hidden:
            value = getattr(b.scope.module_level(found), "value", None)
        else:
            value = getattr(node, "value", None)
        return value if isinstance(value, int) else None

    constructor = cls.methods.get("__init__")
    hidden = {one.arg for one in constructor.parameters} if constructor else set()
    for node in ast.walk(constructor.node) if constructor else ():
        match node:
            case ast.Assign([ast.Attribute(attr=field)], value) | ast.AnnAssign(ast.Attribute(attr=field), _, value):
                if field == name and 0 < (length(value) or 0) <= _LONGEST_AS_MADE:
                    return length(value)
    return None


def put(b: Builder, node: ast.expr, sequence: ir.Expression, index: ir.Expression, value: ir.Expression) -> None:
    """`node[index] = value`, where the node gave the sequence."""

    def put_in(one: ir.Expression) -> ir.Expression:
        if isinstance(one.type, t.Display) and one.type.items and _is_unshared(b, node):
            statements.assign(b, node, _replaced(b, one, index, value, keeps_type=isinstance(node, ast.Attribute)))
            return ir.NOTHING
        if type(one.type) is t.Tuple and any(map(t.is_list, t.members(sequence.type))):
            b.emit(ir.Raise("TypeError", "a tuple's items cannot be assigned"))
            b.reachable = None
            return ir.NOTHING
        return sequences.put(b, one, index, value)

    b.dispatch(require_present(sequence), put_in)


def _replaced(
    b: Builder, old: ir.Expression, index: ir.Expression, value: ir.Expression, keeps_type: bool
) -> ir.Expression:
    sequences.require_integer(index)
    count = len(parts := items(b.snapshot(old)))
    is_known = isinstance(index, ir.Constant) and -count <= int(index.value or 0) < count
    at = constants.integer(int(getattr(index, "value", 0)) % count) if is_known else sequences.checked(b, old, index)

    def chosen(number: int, part: ir.Expression) -> ir.Expression:
        is_here = b.condition(conditions.compare(b, ast.Eq(), at, constants.integer(number)))
        return b.branch(is_here, lambda: b.coerce(value, part.type, "the item") if keeps_type else value, lambda: part)

    return expressions.make_tuple(b, [chosen(*pair) for pair in enumerate(parts)], is_list=True)


def _is_unshared(b: Builder, node: ast.expr) -> bool:
    names, source = b.scope.names, b.function.source
    match node:
        case ast.Name(name) if name in b.local_names and all(name != one.arg for one in source.parameters):
            return _is_alone(names, source, name, is_local=True)
        case ast.Attribute(ast.Name(), name) if not _is_method(names, name):
            return all(_is_alone(names, one, name, is_local=False) for one in _tick_code(names))
    return False


def _is_alone(names: Names, function: Function, name: str, is_local: bool) -> bool:
    """Whether the function puts only new lists in the place, and lets nothing else hold one that may yet change."""
    nodes = list(ast.walk(function.node))
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    named = (node for node in nodes if getattr(node, "id" if is_local else "attr", None) == name)
    places = [node for node in named if isinstance(node, ast.Name | ast.Attribute)]
    stores = [one for one in places if isinstance(at := parents[one], ast.Subscript) and isinstance(at.ctx, ast.Store)]

    def calls_out(part: ast.AST) -> bool:
        calls = (node.func for node in ast.walk(part) if isinstance(node, ast.Call))
        return not is_local and not all(_is_library(names, function, callee) for callee in calls)

    def may_change_in(part: ast.AST) -> bool:
        return not set(ast.walk(part)).isdisjoint(stores) or calls_out(part)

    def is_safe(place: ast.Name | ast.Attribute) -> bool:
        around: list[ast.AST] = [place]
        while around[-1] in parents:
            around.append(parents[around[-1]])
        parent, statement = around[1], next(one for one in around if isinstance(one, ast.stmt))
        if isinstance(place.ctx, ast.Store):
            is_whole = isinstance(parent, ast.AnnAssign) or getattr(parent, "targets", None) == [place]
            return is_whole and _is_fresh(getattr(parent, "value", None))
        if handling.of_expression(names, function.module, place) & (Handling.NAMES | Handling.KEEPS):
            loops = [one for one in around if isinstance(one, ast.For | ast.While)]
            is_last = all(store.lineno < statement.lineno for store in stores) and not any(map(may_change_in, loops))
            return is_local and (is_last or isinstance(statement, ast.Return))
        if isinstance(parent, ast.Subscript):
            return not calls_out(statement if getattr(statement, "target", None) is parent else parent)
        if ast.unparse(parent) == f"len({ast.unparse(place)})":
            return True
        # It is read as a whole, which takes a copy, for as long as the loop or the expression lasts.
        return not may_change_in(statement if isinstance(statement, ast.For) else around[around.index(statement) - 1])

    return all(map(is_safe, places))


def _is_fresh(node: ast.expr | None) -> bool:
    is_copy = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)
    return is_copy or isinstance(node, _FRESH) or (isinstance(node, ast.Call) and ast.unparse(node.func) == "list")


def _is_library(names: Names, function: Function, callee: ast.expr) -> bool:
    found = names.try_resolve(function.module, callee)
    return isinstance(found, External) and found.name.startswith(("builtins.", "math."))


def _is_method(names: Names, name: str) -> bool:
    return any(isinstance(cls, Class) and name in cls.methods for cls in names.definitions())


def _mentioned(root: ast.AST) -> set[str]:
    return {getattr(node, "id", "") or getattr(node, "attr", "") for node in ast.walk(root)}


def _tick_code(names: Names) -> Iterator[Function]:
    """The ticks, and every function whose name they mention, or that a table or an operator may call."""
    functions = [one for item in names.definitions() for one in (item.functions if isinstance(item, Class) else [item])]
    nodes = (node for module in names.sources.modules.values() for node in module.nodes)
    tables = (node for node in nodes if isinstance(node, ast.Tuple | ast.List | ast.Dict))
    held = {name for table in tables for name in _mentioned(table)}
    held |= {one.node.name for one in functions if one.node.name.endswith("__")} - {"__init__"}
    found = [one for one in functions if one.is_tick or one.node.name in held]
    for function in found:  # which grows
        yield function
        mentioned = _mentioned(function.node)
        found += [one for one in functions if one.node.name in mentioned and one not in found]
