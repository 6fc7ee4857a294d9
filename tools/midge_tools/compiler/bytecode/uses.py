"""Cuts modules into items, and finds those that each item's bytecode may use. Where in doubt, it finds too many."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from midge_tools.compiler import ir
from midge_tools.compiler.bytecode.receivers import UNKNOWN, Classes, Locals, Receivers
from midge_tools.compiler.definitions import Assigned, Class
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.evaluate import Evaluator
from midge_tools.compiler.names import Names, bound_names
from midge_tools.compiler.sources import Module, is_type_checking_block


@dataclass(eq=False)
class Item:
    """A method, or a statement at the top of a module. Each name of a `from` import is a statement of its own."""

    module: Module
    node: ast.stmt
    origin: ast.stmt  # the statement of the source that it comes from
    owner: "Item | None" = None
    methods: "list[Item]" = field(default_factory=list)
    globals: "list[Item]" = field(default_factory=list)  # those of its own module that it names
    reached: "list[Item]" = field(default_factory=list)  # through an import or an attribute
    attributes: list[ast.Attribute] = field(default_factory=list)  # in its bytecode

    def __post_init__(self) -> None:
        self.names = list(dict.fromkeys(bound_names([self.node])))

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def is_special(self) -> bool:
        """A method that Python calls without naming it."""
        return self.owner is not None and self.name.startswith("__") and self.name.endswith("__")


def reach(roots: Iterable[Item], step: Callable[[Item], Iterable[Item]]) -> set[Item]:
    found = set(roots)
    pending = list(found)
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found


def find_items(
    names: Names,
    modules: Iterable[Module],
    ticks: Collection[ast.AST],
    marks: Collection[ast.expr] = (),
    program: ir.Program | None = None,
) -> list[Item]:
    """In the order of the source. `marks` are the decorators that a build leaves out."""
    numbers = _Numbers(names, program.compiled_in if program else {})
    items = [item for module in modules for item in _cut(module, numbers)]
    return _Uses(items, ticks, marks, program.records if program else {}).items


def const_argument(statement: ast.AST) -> ast.expr | None:
    """Of `NAME = const(...)`, which MicroPython works out as it compiles, and so calls nothing."""
    match statement:
        case ast.Assign([ast.Name()], ast.Call(ast.Name("const"), [argument])):
            return argument
    return None


class _Uses:
    def __init__(
        self,
        items: list[Item],
        ticks: Collection[ast.AST],
        marks: Collection[ast.expr],
        records: Mapping[Class | None, list[ir.Slot]],
    ) -> None:
        self.items = items
        self._marks = marks
        self._ticks = ticks
        self._globals: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
        self._methods: dict[str, list[Item]] = defaultdict(list)
        for item in self.items:
            for name in item.names:
                (self._methods if item.owner else self._globals[item.module.name])[name].append(item)
        self._attributes: dict[Module, set[str]] = {}
        self._receivers = Receivers((item.node for item in items if isinstance(item.node, ast.ClassDef)), records)
        for item in self.items:
            self._link(item)

    def _link(self, item: Item) -> None:
        own, hidden = self._globals[item.module.name], _locals(item.node)
        known = self._known_locals(item)
        for node in self._running(item):
            match node:
                case ast.Name(name) if name not in hidden:
                    item.globals += [one for one in own.get(name, []) if one is not item]
                    item.reached += [method for method in item.methods if method.name == name]  # __rmul__ = __mul__
                case ast.Attribute(receiver, name):
                    item.attributes.append(node)
                    item.reached += self._methods_of(self._receivers.of(receiver, known), name, item)
                case ast.Call(ast.Name("getattr" | "hasattr"), [receiver, ast.Constant(str(name)), *_]):
                    item.attributes.append(ast.Attribute(receiver, name))
                case ast.Constant(str(name)):  # getattr(self, "_helper"), or __all__
                    item.reached += [*self._methods.get(name, []), *own.get(name, [])]
                case ast.Import() | ast.ImportFrom():
                    item.reached += self._imported(item.module, node)
        if item.owner:  # a decorator or a default may name another method
            outer = [node for part in _outside_body(item.node) for node in ast.walk(part)]
            named = {node.id for node in outer if isinstance(node, ast.Name)}
            item.reached += [method for method in item.owner.methods if method.name in named]

    def _running(self, item: Item) -> Iterator[ast.AST]:
        """The nodes that become bytecode. MicroPython skips annotations."""
        skipped = {*(method.node for method in item.methods), *self._marks}
        pending: list[ast.AST] = [item.node]
        if item.node in self._ticks:
            pending = [node for node in getattr(item.node, "decorator_list", []) if node not in skipped]
        elif argument := const_argument(item.node):
            pending = [argument]
        while pending:
            yield (node := pending.pop())
            annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
            pending += [one for one in ast.iter_child_nodes(node) if one not in skipped and one not in annotations]

    def _known_locals(self, item: Item) -> Locals:
        find = self._receivers.in_library if item.module.is_firmware else self._receivers.in_users_code
        owner = item.owner.node if item.owner else None
        return find(item.node, owner) if isinstance(item.node, ast.FunctionDef) else {}

    def _methods_of(self, classes: Classes, name: str, user: Item) -> Iterator[Item]:
        """The library may be given a user's class that only has the same members as the one that it names."""
        for method in self._methods.get(name, []):
            may_stand_in = user.module.is_firmware and not method.module.is_firmware
            if classes == UNKNOWN or may_stand_in or (method.owner and method.owner.node in classes):
                yield method

    def _imported(self, module: Module, node: ast.Import | ast.ImportFrom) -> Iterator[Item]:
        """A name may be a whole module, of which the importer can use any attribute that it mentions."""
        if isinstance(node, ast.Import):
            paths = [alias.name.split(".") for alias in node.names]
            whole = {".".join(path[: length + 1]) for path in paths for length in range(len(path))}
        else:
            source = module.absolute_name(node)
            whole = {f"{source}.{alias.name}" for alias in node.names}
            for name, items in self._globals[source].items():
                if any(alias.name == name or (alias.name == "*" and name[0] != "_") for alias in node.names):
                    yield from items
            yield from self._globals[source].get("*", [])
        for source in whole & set(self._globals):
            for name in self._mentioned_attributes(module):
                yield from self._globals[source].get(name, [])

    def _mentioned_attributes(self, module: Module) -> set[str]:
        if module not in self._attributes:
            found = (getattr(node, "attr", None) or getattr(node, "value", None) for node in module.nodes)
            self._attributes[module] = {name for name in found if isinstance(name, str)}
        return self._attributes[module]


@dataclass
class _Numbers:
    """In the library, a known int or tuple is written in place of the import or the call that would give it."""

    names: Names
    compiled_in: Mapping[Module | Class, Mapping[str, object]]

    def written_out(self, module: Module, statement: ast.stmt) -> ast.stmt:
        match statement:
            case ast.ImportFrom(names=[ast.alias(name, None)]) if not module.is_package:
                pass
            case ast.Assign([ast.Name(name)], ast.Call()) if not const_argument(statement):
                pass
            case _:
                return statement
        is_known = module.is_firmware and self.names.sources.modules.get(module.name) is module
        found = self.names.try_resolve(module, ast.Name(name)) if is_known else None
        if not isinstance(found, Assigned) or self.names.assigned_at(found.module, found.name):
            return statement
        number = getattr(const_argument(found.statement), "value", None)
        if type(number) is not int:
            number = self.compiled_in.get(found.module, {}).get(found.name)
        if number is None and ast.unparse(found.statement.value or statement).startswith("tuple("):
            number = self._names_in(found)
        literal = ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], _literal(number)), statement)
        is_table = isinstance(statement, ast.Assign) and type(number) is tuple and {*map(type, number)} <= {int, str}
        return literal if type(number) is int or is_table else statement

    def _names_in(self, table: Assigned) -> object:
        """A tuple of strings is the same on every interpreter, so it can be computed here though no tick uses it."""
        with suppress(Refusal):
            value = Evaluator(self.names).value(table)
            return value if type(value) is tuple and all(type(item) is str for item in value) else None
        return None


def _literal(value: Any) -> ast.expr:
    return ast.Tuple([*map(_literal, value)], ast.Load()) if isinstance(value, tuple) else ast.Constant(value)


def _cut(module: Module, numbers: _Numbers) -> Iterator[Item]:
    for statement in module.tree.body:
        if isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                single = ast.copy_location(ast.ImportFrom(statement.module, [alias], statement.level), statement)
                yield Item(module, numbers.written_out(module, single), statement)
        elif not (module.is_firmware and not module.is_package and _is_only_for_type_checkers(statement)):
            yield (item := Item(module, numbers.written_out(module, statement), statement))
            if isinstance(statement, ast.ClassDef):
                functions = (node for node in statement.body if isinstance(node, ast.FunctionDef))
                item.methods = [Item(module, node, node, item) for node in functions]
                yield from item.methods


def _is_only_for_type_checkers(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and is_type_checking_block(statement) and not statement.orelse


def _outside_body(function: ast.stmt) -> list[ast.expr]:
    assert isinstance(function, ast.FunctionDef)
    return [*function.decorator_list, *function.args.defaults, *filter(None, function.args.kw_defaults)]


@lru_cache(8192)  # the library's statements are the same in every build
def _locals(node: ast.stmt) -> set[str]:
    """The names that surely stand for no global anywhere in the statement."""
    if not isinstance(node, ast.FunctionDef):
        return set()
    parameters = {one.arg for one in ast.iter_child_nodes(node.args) if isinstance(one, ast.arg)}
    declared = {name for one in ast.walk(node) if isinstance(one, ast.Global) for name in one.names}
    outer = {one.id for part in _outside_body(node) for one in ast.walk(part) if isinstance(one, ast.Name)}
    return (parameters | set(bound_names(node.body))) - declared - outer
