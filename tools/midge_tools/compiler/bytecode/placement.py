"""Gives each item its place: in its module, in a part that is loaded only when it is called for, or nowhere.

The user's modules lose only compiled code that they do not export. The library's lose all that is neither exported
nor reached, and keep in RAM only what a loop may call with the heap locked.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from midge_tools.compiler import ir
from midge_tools.compiler.binding import classes_of
from midge_tools.compiler.bytecode.exports import Exports
from midge_tools.compiler.bytecode.statements import (
    computes_names,
    is_arithmetic,
    is_inert,
    is_plain,
    may_not_allocate,
    only_stores,
)
from midge_tools.compiler.bytecode.uses import Item, const_argument, find_items, reach
from midge_tools.compiler.definitions import Class, Function
from midge_tools.compiler.names import TICK, VALUE, Names, bound_names
from midge_tools.compiler.sources import Module


@dataclass(frozen=True)
class Part:
    """Some functions of one module, as a module of their own. A stub in the place of each loads it."""

    module: Module
    functions: list[Item]
    hidden: list[Item]  # methods that have no stub, since their class's __getattr__ finds them
    copied: list[Item]  # all those, and what else they use that is not in their module
    borrowed: list[str]  # the names that they use which are


@dataclass(frozen=True)
class Placement:
    items: list[Item]  # of the program's modules
    resident: set[Item]
    parts: list[Part]
    marks: set[ast.expr]  # decorators that do nothing in a build
    constructors: set[Item]  # of the classes that are no @values
    transient: set[Module]  # those that may be forgotten and imported again, since the image keeps their classes
    own_constants: list[Item]  # the library's private ones that only their own module names, but for consts


def place(names: Names, program: ir.Program, installed: Iterable[Module]) -> Placement:
    """`installed` is the program's modules and any that go beside them."""
    return _Placer(names, program, installed).placement()


class _Placer:
    def __init__(self, names: Names, program: ir.Program, installed: Iterable[Module]) -> None:
        self._names = names
        self._definitions: dict[ast.AST, Function | Class] = {one.node: one for one in names.definitions()}
        classes = [one for one in self._definitions.values() if isinstance(one, Class)]
        self._definitions |= {function.node: function for cls in classes for function in cls.functions}
        self._marks = {
            decorator
            for one in self._definitions.values()
            for decorator in one.node.decorator_list
            if (mark := names.try_resolve(one.module, decorator)) in (TICK, VALUE)
            if one.module.is_firmware or (mark == TICK and program.trims_imports(one.module))
        }
        ticks = {entry.function.source.node for entry in program.entries}
        self._installed = find_items(names, installed, ticks, self._marks, program)
        self._trims_imports = program.trims_imports
        self._run = program.interpreted
        self._inside = {module for name, module in names.sources.modules.items() if name not in program.hidden}
        self._items = [item for item in self._installed if item.module in self._inside]
        outside = (item for item in self._installed if item.module not in self._inside)
        self._imported_from_outside = {one for item in outside for one in item.reached if not one.owner}
        self._compiled = {function.source for function in program.functions}
        self._used_by_ticks = {
            (one.module, node.id) for one in self._compiled for node in ast.walk(one.node) if isinstance(node, ast.Name)
        }
        self._bound = set(classes_of(program))
        self._sealed = program.sealed
        self._class_attributes = {(use.owner, use.node.attr) for use in names.attribute_uses}
        self._shared = {slot.name for slot in program.records.get(None, [])}
        self._exports = Exports(names)
        self._closed = {module for module in self._inside if not computes_names(module)}
        self._library = {module for module in self._closed if module.is_firmware and module.name != "midge.subset"}
        self._written_out: dict[ast.stmt, ast.stmt] = {
            item.origin: item.node for item in self._items if isinstance(item.origin, ast.Assign)
        }
        self._divisible = set(filter(self._is_divisible, self._library)) if program.entries else set()

    def placement(self) -> Placement:
        roots = {item for item in self._installed if not item.owner and not self._is_droppable(item)}
        live = reach(roots, self._keeps)
        items = [item for item in self._items if item in live and (not item.owner or item.owner in live)]
        kept, movable = set(items), set(filter(self._is_movable, items))
        run = {item for item in items if self._run is None or item.node in self._run or not _is_function(item)}
        hot = reach(filter(self._is_hot, run), lambda item: run.intersection(self._runs(item)))

        def stays(item: Item) -> bool:
            return item in hot or item not in movable or not _is_function(item)

        # What each module must offer by name: as it is, or a function as a stub.
        named = {item for item in items if item.owner or item in roots or item in hot or item not in movable}
        named |= {one for item in live for one in item.reached if one in kept}
        offered = reach(named, lambda item: item.globals if stays(item) else [])
        resident = set(filter(stays, offered))
        stubs = [item for item in items if item in offered and item not in resident]

        constructors = {item for item in items if item.name == "__init__" and not self._is_value(item.owner)}
        set_up = reach(constructors, lambda item: kept.intersection([*item.globals, *item.reached, *_operators(item)]))
        # The names in a part stay interned for good, so what constructors need is loaded without the rest, and what a
        # vehicle runs is loaded without what only its REPL might.
        groups: dict[tuple[Module, bool, bool], list[Item]] = defaultdict(list)
        for item in stubs:
            groups[item.module, item in set_up, self._run is not None and item in run].append(item)
        parts = [self._part(group, resident, not any(kinds)) for (_, *kinds), group in groups.items()]
        lasting = {item.module for item in resident if item not in movable or _is_function(item) if self._lasts(item)}
        transient = {one for one in self._divisible - lasting if not (self._exports.has_module(one) or one.is_package)}
        return Placement(self._items, resident, parts, self._marks, constructors, transient, self._own(items))

    def _own(self, items: list[Item]) -> list[Item]:
        reached = {one for item in self._installed for one in item.reached}
        return [
            item
            for item in items
            if item.module in self._library and isinstance(item.node, ast.Assign) and item not in reached
            if item.name.startswith("_") and item.name.isupper() and not const_argument(item.node)
            if f"{item.module.name}:{item.name}" not in self._shared
        ]

    def _part(self, functions: list[Item], resident: set[Item], is_rest: bool) -> Part:
        def is_borrowed(item: Item) -> bool:  # a private const is in no module's dictionary
            return item in resident and not (const_argument(item.node) and item.name.startswith("_"))

        used = reach(functions, lambda item: [] if is_borrowed(item) else item.globals)
        ordered = [item for item in self._items if item in used]
        borrowed = dict.fromkeys(name for item in ordered if is_borrowed(item) for name in item.names)
        copied = [item for item in ordered if not is_borrowed(item)]
        hidden = list(filter(self._needs_no_stub, functions)) if is_rest else []
        return Part(
            functions[0].module, [one for one in functions if one not in hidden], hidden, copied, list(borrowed)
        )

    def _needs_no_stub(self, item: Item) -> bool:
        """The image knows a compiled method's name, if only to seal it; but the class itself has no __getattr__."""
        method = self._definitions[item.node]
        assert isinstance(method, Function)
        if not (method.owner and item.owner and item.name in self._sealed.get(method.owner, [])):
            return False
        is_named_in_class = item in item.owner.reached or (method.owner, item.name) in self._class_attributes
        return method.kind == "method" and self._is_private(method) and not (item.is_special or is_named_in_class)

    def _lasts(self, item: Item) -> bool:
        """Whether a second import of its module could be told from the first."""
        found = self._definitions.get(item.node)
        if isinstance(found, Class):
            return found not in self._bound or bool(found.assignments)
        if isinstance(item.node, ast.Assign):
            return not is_inert(self._names, item.module, item.node)
        return not (found.is_tick if found else isinstance(item.node, ast.Expr | ast.Import))

    def _keeps(self, item: Item) -> list[Item]:
        """A module outside the program has no objects of the private classes, whatever its attributes are called."""
        reached = item.reached
        if item.module not in self._inside:
            reached = [one for one in reached if not one.owner or not self._is_private_class(one.owner)]
        return [*item.globals, *reached, *(method for method in item.methods if not self._is_droppable(method))]

    def _is_private_class(self, item: Item) -> bool:
        cls = self._definitions.get(item.node)
        is_closed = item.module in self._closed and item not in self._imported_from_outside
        return is_closed and isinstance(cls, Class) and not any(map(self._exports.has_class, cls.family))

    def _is_droppable(self, item: Item) -> bool:
        """If no bytecode uses it."""
        module, found = item.module, self._definitions.get(item.node)
        if module not in self._closed or any(f"{module.name}:{name}" in self._shared for name in item.names):
            return False
        if isinstance(found, Function):
            is_internal = module in self._library and (not item.owner or item.name.startswith("_"))
            is_unwanted = found in self._compiled or is_internal
            return is_unwanted and self._is_private(found) and not (found.is_tick or item.name.endswith("__"))
        if not module.is_firmware and isinstance(item.origin, ast.ImportFrom):
            is_shared = any(f"{module.name}:{name}" in self._shared for name in bound_names([item.origin]))
            is_of_library = module.absolute_name(item.origin).partition(".")[0] == "midge" and item.name != "*"
            return is_of_library and self._trims_imports(module) and not is_shared
        if module not in self._library:
            is_constant = item.name.startswith("_") and is_arithmetic(item.node)
            return is_constant and (module, item.name) in self._used_by_ticks
        if isinstance(item.origin, ast.ImportFrom):
            is_passed_on = any(alias.asname == alias.name == item.name for alias in item.origin.names)
            return not (module.is_package or item.name == "*" or is_passed_on)
        if isinstance(item.node, ast.Assign | ast.AnnAssign | ast.ClassDef) and (
            found is None or found not in self._bound
        ):
            is_private = item.name == "TYPE_CHECKING" or not self._exports.has_name(module, item.name)
            has_ticks = isinstance(found, Class) and any(function.is_tick for function in found.functions)
            is_special = item.name.endswith("__") and item.name != "__all__"  # MicroPython does not read that one
            return len(item.names) == 1 and is_private and not (is_special or has_ticks)
        return False

    def _is_private(self, function: Function) -> bool:
        return not self._exports.has_function(function)

    def _is_value(self, item: Item | None) -> bool:
        return item is not None and isinstance(cls := self._definitions.get(item.node), Class) and cls.kind == "value"

    def _is_divisible(self, module: Module) -> bool:
        """A part copies its module's names, so these must all exist by the time that it is loaded, and never change."""
        body = [self._written_out.get(line, line) for line in module.tree.body]
        first = next((i for i, line in enumerate(body) if isinstance(line, ast.FunctionDef | ast.ClassDef)), len(body))
        bound = [name for line in body if not isinstance(line, ast.If) for name in set(bound_names([line]))]
        return (
            all(line.lineno > 1 for line in body[first : first + 1])  # a part has its imports on the first line
            and all(is_inert(self._names, module, line) for line in body[first:])
            and len(bound) == len(set(bound))
            and not any(isinstance(node, ast.Global) or getattr(node, "name", "") == "*" for node in module.nodes)
            and not any(owner is module for owner, _ in self._names.reassigned)
        )

    def _is_movable(self, item: Item) -> bool:
        """Whether a new copy in each part is as good as the one in the module."""
        if item.module not in self._divisible:
            return False
        node = item.node
        if not isinstance(node, ast.FunctionDef):
            return isinstance(node, ast.ImportFrom) or (
                isinstance(node, ast.Assign) and len(item.names) == 1 and is_plain(self._names, item.module, node.value)
            )
        function = self._definitions.get(node)
        if not isinstance(function, Function) or function.is_tick:
            return False
        in_class = set(bound_names(function.owner.node.body)) if function.owner else set()
        defaults = function.defaults.values()
        return (
            all(ast.unparse(one) in ("staticmethod", "classmethod", "property") for one in node.decorator_list)
            and not (function.owner and node.name in function.owner.setters)
            and all(isinstance(one, ast.Name) or is_plain(self._names, item.module, one) for one in defaults)
            and not any(getattr(one, "id", "") in in_class for default in defaults for one in ast.walk(default))
            and not any(getattr(one, "id", "") in ("super", "__class__") for one in ast.walk(node))
            and node.name not in ("__new__", "__getattr__", "__setattr__", "__delattr__")
        )

    def _is_hot(self, item: Item) -> bool:
        """Whether a loop may run it as bytecode, and so cannot wait for a file or may have the heap locked."""
        function = self._definitions.get(item.node)
        if not item.module.is_firmware:
            return True
        if not isinstance(function, Function):  # a constant @value is made before its module's part could be loaded
            return isinstance(item.node, ast.Assign | ast.AnnAssign) and any(map(self._is_value, item.globals))
        if item.name == "__init__":
            return self._is_value(item.owner) and self._exports.is_passed_on(function.owner) and only_stores(item.node)
        if item.is_special or self._is_value(item.owner):
            return item.is_special and item.name != "__repr__"
        is_command = function not in self._compiled and may_not_allocate(function.node)
        return not self._is_private(function) and (is_command or function.kind == "property")

    def _runs(self, item: Item) -> list[Item]:
        """What must be in RAM with it. Making a simple @value should be quick, though it allocates."""
        found = [one for one in [*item.globals, *item.reached] if one.name != "__init__"]
        for cls in filter(self._is_value, item.globals):
            found += [method for method in cls.methods if method.name == "__init__" and only_stores(method.node)]
        return found


def _operators(cls: Item) -> list[Item]:
    return [method for method in cls.methods if method.is_special and method.name != "__repr__"]


def _is_function(item: Item) -> bool:
    return isinstance(item.node, ast.FunctionDef)
