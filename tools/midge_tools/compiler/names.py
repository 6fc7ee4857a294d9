"""Resolves module-level names, through imports, to their definitions."""

import ast
import builtins
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from midge_tools.compiler import constructors
from midge_tools.compiler.definitions import Assigned, Class, Definition, External, Function, FunctionKind
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.inference.plain_fields import annotate_fields
from midge_tools.compiler.inheritance import inherit
from midge_tools.compiler.outside import STARRED
from midge_tools.compiler.sources import Module, Sources, is_guarded_import, is_type_checking_block

TICK = External("midge.subset.tick")
VALUE = External("midge.subset.value")
_METHOD_KINDS: dict[Definition | None, FunctionKind] = {
    External("builtins.staticmethod"): "staticmethod",
    External("builtins.classmethod"): "classmethod",
    External("builtins.property"): "property",
}
_ATTRIBUTE_HOOKS = ("__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__new__")
# MicroPython still answers to these.
_OLD_NAMES = {f"u{name}": name for name in ("struct", "array", "time", "machine", "errno", "random", "io", "asyncio")}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_EXPRESSION_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class AttributeUse:
    """One `owner.name` in the program, in tick code or in set-up code."""

    module: Module
    node: ast.Attribute
    owner: Definition | None  # where a name stands for it, or `cls`, `type(self)` or `self.__class__` does
    inside: Class | None  # the class whose method this is in


class Names:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._bindings = {module: _bindings(module) for module in sources.modules.values()}
        self._defined: dict[ast.stmt, Function | Class] = {}
        self._following: set[tuple[Module, str]] = set()
        self._is_noting = False
        # The names that compiled code depends on, each in every module that passes it on. None: the module lacks it.
        self.noted: dict[Module, dict[str, Definition | None]] = defaultdict(dict)
        self.reassigned: dict[tuple[Definition, str], str] = {}  # where `owner.name` is assigned; * is any name
        self.attribute_uses = [use for module in self._bindings for use in self._uses(module, module.tree, {}, None)]
        for use in self.attribute_uses:
            if use.owner and not isinstance(use.node.ctx, ast.Load):
                self.reassigned.setdefault((use.owner, use.node.attr), use.module.line_of(use.node))
        self._note_overridden_defaults()
        for cls in [one for one in self.definitions() if isinstance(one, Class) and not one.module.is_users]:
            annotate_fields(cls, self.try_resolve)

    def assigned_at(self, owner: Definition, name: str) -> str | None:
        """Where the program assigns `owner.name`, or that name on a class which the owner inherits from."""
        owners = owner.lineage if isinstance(owner, Class) else [owner]
        return next(filter(None, (self.reassigned.get((one, name)) for one in owners)), None)

    def starts_of_variable(self, module: Module, name: str) -> list[ast.stmt] | None:
        """The module's own assignments of a name that a function assigns through `global`; None for any other."""
        statements = self._bindings[module].get(name, [])
        own = [statement for statement in statements if not isinstance(statement, ast.Global)]
        return own if len(own) < len(statements) else None

    def require_unchanged(self, owner: Definition, name: str) -> None:
        if place := self.assigned_at(owner, name):
            raise Refusal(f"'{name}' is not a constant, since {place} assigns it; keep it in a field of an object")

    @contextmanager
    def noting(self) -> Iterator[None]:
        """What is looked up meanwhile is compiled in."""
        self._is_noting = True
        try:
            yield
        finally:
            self._is_noting = False

    def lookup(self, module: Module, name: str) -> Definition:
        if found := self._own(module, name):
            return found
        if hasattr(builtins, name):
            return External(f"builtins.{name}")
        if name == "const":  # MicroPython's compiler knows it with no import
            return External("midge.subset.const")
        raise Refusal(f"'{name}' is not defined")

    def attribute(self, owner: Module | External, name: str) -> Definition:
        if isinstance(owner, External):
            return External(f"{owner.name}.{name}")
        if found := self._own(owner, name):
            return found
        if self.sources.find(f"{owner.name}.{name}"):
            return self._module(f"{owner.name}.{name}")
        raise Refusal(f"the module {owner.name} has no '{name}'")

    def resolve(self, module: Module, node: ast.expr) -> Definition | None:
        """What a name, or a chain of names through modules, stands for; None for any other expression."""
        if isinstance(node, ast.Name):
            return self.lookup(module, node.id)
        if isinstance(node, ast.Attribute) and isinstance(owner := self.resolve(module, node.value), Module | External):
            return self.attribute(owner, node.attr)
        return None

    def try_resolve(self, module: Module, node: ast.expr) -> Definition | None:
        try:
            return self.resolve(module, node)
        except Refusal:
            return None

    def definitions(self) -> Iterator[Function | Class]:
        """Every function and class at the top of a module."""
        for module in self.sources.modules.values():
            for statement in module.tree.body:
                if isinstance(statement, _SCOPES):
                    yield self._define(module, statement)

    def _note_overridden_defaults(self) -> None:
        """`compass.inverted = True` anywhere in the user's code makes a field of a class's `inverted = False`."""
        stores = (use for use in self.attribute_uses if isinstance(use.node.ctx, ast.Store) and not use.owner)
        names = {use.node.attr for use in stores if _spelling(use.node.value) != "self" and not use.module.is_firmware}
        for cls in self._defined.values():
            if isinstance(cls, Class) and cls.kind == "instance" and not cls.module.is_firmware:
                cls.stored |= {name for name in names.intersection(cls.assignments) if not name.isupper()}

    def _uses(
        self, module: Module, scope: ast.AST, hidden: dict[str, Class | None], inside: Class | None
    ) -> Iterator[AttributeUse]:
        """`hidden` has the locals, which hide the module's names, and the expressions for a method's own class."""
        pending = list(ast.iter_child_nodes(scope))
        for node in pending:  # which grows
            if isinstance(node, ast.ClassDef) and scope is module.tree:
                cls = self._define(module, node)
                yield from self._uses(module, node, hidden, cls if isinstance(cls, Class) else None)
            elif isinstance(node, ast.FunctionDef):
                method = next((one for one in inside.functions if one.node is node), None) if inside else None
                yield from self._uses(module, node, hidden | _hidden_in(node, method), inside)
            else:
                pending += ast.iter_child_nodes(node)
            match node:
                case ast.Attribute(value):
                    yield AttributeUse(module, node, self._owner(module, value, hidden), inside)
                case ast.Call(ast.Name("setattr" | "delattr"), [target, name, *_]):
                    if owner := self._owner(module, target, hidden):
                        known = str(name.value) if isinstance(name, ast.Constant) else "*"
                        self.reassigned.setdefault((owner, known), module.line_of(node))

    def _owner(self, module: Module, node: ast.expr, hidden: dict[str, Class | None]) -> Definition | None:
        text = _spelling(node)
        is_hidden = text in hidden or text.partition(".")[0] in hidden
        return hidden.get(text) if is_hidden else self.try_resolve(module, node)

    def _own(self, module: Module, name: str) -> Definition | None:
        found = self._bound_in(module, name)
        if self._is_noting:
            self.noted[module][name] = found
        return found

    def _bound_in(self, module: Module, name: str) -> Definition | None:
        self.require_unchanged(module, name)
        if (module, name) in self._following:
            return None  # `from . import x` in a package's own __init__.py, or a circle of imports
        self._following.add((module, name))
        try:
            statements = self._bindings[module].get(name)
            stars = self._bindings[module].get("*", [])
            if not statements:
                return self._from_star_import(module, name, stars)
            found = {self._bound_by(module, statement, name) for statement in statements}
            for star in stars:
                if star.lineno > statements[-1].lineno and (other := self._from_star_import(module, name, [star])):
                    found, statements = found | {other}, [*statements, star]
        finally:
            self._following.remove((module, name))
        if len(found) > 1 or None in found:
            raise Refusal(
                f"'{name}' is not a constant, since line {statements[-1].lineno} of {module.path.name} "
                "assigns it again or conditionally; assign it once, or keep it in a field of an object"
            )
        return found.pop()

    def _bound_by(self, module: Module, statement: ast.stmt, name: str) -> Definition | None:
        match statement:
            case ast.Import(names=aliases):
                alias = next(alias for alias in aliases if _alias_name(alias) == name)
                return self._module(alias.name if alias.asname else name)
            case ast.ImportFrom(names=aliases):
                alias = next(alias for alias in aliases if _alias_name(alias) == name)
                return self.attribute(self._module(module.absolute_name(statement)), alias.name)
            case ast.Assign() | ast.AnnAssign():
                return Assigned(module, name, statement)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return self._define(module, statement)
        return None

    def _from_star_import(self, module: Module, name: str, stars: list[ast.stmt]) -> Definition | None:
        for statement in reversed(stars):
            if isinstance(statement, ast.ImportFrom) and not name.startswith("_"):
                source = module.absolute_name(statement)
                if source == "math" and hasattr(math, name):
                    return External(f"math.{name}")
                if name in STARRED.get(plain := _OLD_NAMES.get(source, source), ()) and not self.sources.find(source):
                    return External(f"{plain}.{name}")
                if (found := self.sources.find(source)) and self._own(found, name):
                    return self.attribute(self._module(source), name)
        return None

    def _module(self, name: str) -> Module | External:
        if name == "midge.subset":
            return External(name)
        return self.sources.find(name) or External(_OLD_NAMES.get(name, name))

    def _define(self, module: Module, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Function | Class:
        if node not in self._defined:
            if isinstance(node, ast.ClassDef):
                self._defined[node] = self._class(module, node)
            else:
                self._defined[node] = self._function(module, node, None)
        return self._defined[node]

    def _function(self, module: Module, node: ast.FunctionDef | ast.AsyncFunctionDef, owner: Class | None) -> Function:
        function = Function(module, node, owner, "method" if owner else "function")
        for decorator in node.decorator_list:
            meaning = self.try_resolve(module, decorator)
            if meaning == TICK:
                function.is_tick = True
            elif owner and meaning in _METHOD_KINDS:
                function.kind = _METHOD_KINDS[meaning]
            elif owner and ast.unparse(decorator) == f"{node.name}.setter":
                function.kind = "setter"
            elif emitter(decorator) == "native":
                pass  # it changes only the speed
            elif emitter(decorator):
                reason = (
                    f"tick code cannot use a @{ast.unparse(decorator)} function, which has rules of its own; "
                    "remove the decorator and use midge's types, or call it from set-up code"
                )
                function.refusal = Refusal(reason, module.place(decorator))
            else:
                reason = f"tick code cannot use the decorator @{ast.unparse(decorator)}; remove it"
                function.refusal = Refusal(reason, module.place(decorator))
        if isinstance(node, ast.AsyncFunctionDef):
            function.refusal = Refusal("tick code cannot be async; use a plain def", function.place)
        if starred := node.args.vararg or node.args.kwarg:
            function.refusal = Refusal("*args and **kwargs allocate; name each parameter", module.place(starred))
        if function.has_receiver and not function.positional:
            function.refusal = Refusal(f"the method {function.name} needs `self` first", function.place)
        return function

    def _class(self, module: Module, node: ast.ClassDef) -> Class:
        cls = Class(module, node)
        for decorator in node.decorator_list:
            if self.try_resolve(module, decorator) == VALUE:
                cls.kind = "value"
            else:
                reason = f"a class that tick code uses takes no decorator but @value; remove @{ast.unparse(decorator)}"
                cls.refusal = Refusal(reason, module.place(decorator))
        for statement in node.body:
            self._add_member(cls, statement)
        if cls.kind == "value" and "__init__" not in cls.methods:
            try:
                self._add_member(cls, constructors.definition(cls))
                cls.methods["__init__"].is_generated = True
            except Refusal as refusal:
                cls.refusal = refusal
        cls.own = {*cls.methods, *cls.setters, *cls.assignments}
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        inherit(cls, [(base, self.try_resolve(module, base)) for base in bases])
        return cls

    def _add_member(self, cls: Class, statement: ast.stmt) -> None:
        match statement:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                method = self._function(cls.module, statement, cls)
                (cls.setters if method.kind == "setter" else cls.methods)[name] = method
                _note_stores(cls, method)
                if name in _ATTRIBUTE_HOOKS:
                    cls.refusal = Refusal(
                        f"a class that tick code uses cannot define {name}; use a property", method.place
                    )
            case ast.AnnAssign(target=ast.Name(id=name)):
                cls.annotations[name] = statement.annotation
                if statement.value:
                    cls.assignments[name] = statement
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id=other)) if other in cls.methods:
                cls.methods[name] = cls.methods[other]  # __rmul__ = __mul__
            case ast.Assign(targets=targets):
                for name in bound_names(targets):
                    cls.methods.pop(name, None)
                    cls.assignments[name] = statement
            case ast.Expr() | ast.Pass() | ast.ClassDef():
                pass
            case _:
                reason = "a class that tick code uses may hold only fields, constants and methods; move this out"
                cls.refusal = Refusal(reason, cls.module.place(statement))


def emitter(decorator: ast.expr) -> str | None:
    """Of `@micropython.viper` and the like, which MicroPython knows by their spelling, with or without an import."""
    match decorator:
        case ast.Attribute(ast.Name("micropython"), name):
            return "native" if name == "bytecode" else name
    return None


def _note_stores(cls: Class, method: Function) -> None:
    if method.kind in ("staticmethod", "classmethod") or not method.positional:
        return
    receiver = method.positional[0].arg
    for node in ast.walk(method.node):
        match node:
            case ast.Attribute(value=ast.Name(id=name), ctx=ast.Store()) if name == receiver:
                cls.stored.add(node.attr)
                if cls.kind == "value" and method.node.name != "__init__":
                    cls.refusal = Refusal(cls.why_frozen(node.attr), cls.module.place(node))
            case ast.AnnAssign(target=ast.Attribute(value=ast.Name(id=name), attr=field)) if name == receiver:
                cls.annotations.setdefault(field, node.annotation)


def _hidden_in(function: ast.FunctionDef, method: Function | None) -> dict[str, Class | None]:
    parameters = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    assigned = bound_names(line for line in function.body if not isinstance(line, ast.Import | ast.ImportFrom))
    hidden: dict[str, Class | None] = dict.fromkeys([*parameters, *assigned])
    if method and method.has_receiver and method.positional:
        first = method.positional[0].arg
        spellings = [first] if method.kind == "classmethod" else [f"type({first})", f"{first}.__class__"]
        hidden |= dict.fromkeys(spellings, method.owner)
    return hidden


def _spelling(node: ast.expr) -> str:
    """Of `name`, `name.name` and `type(name)`; empty for any other expression."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{_spelling(owner)}.{name}"
        case ast.Call(ast.Name("type"), [ast.Name(name)]):
            return f"type({name})"
    return ""


def _alias_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that these statements or targets bind in their own scope."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, _SCOPES):
            yield node.name
        elif isinstance(node, ast.alias):
            yield _alias_name(node)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif not isinstance(node, _EXPRESSION_SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def _bindings(module: Module) -> dict[str, list[ast.stmt]]:
    """For each module-level name, the statements that bind it."""
    bindings: dict[str, list[ast.stmt]] = defaultdict(list)
    for outer in module.tree.body:
        for statement in outer.body if isinstance(outer, ast.If) and is_type_checking_block(outer) else [outer]:
            if not (isinstance(statement, ast.AnnAssign) and statement.value is None):
                for name in set(bound_names([statement])):
                    bindings[name].append(statement)
        if isinstance(outer, ast.Try) and is_guarded_import(outer):  # try: import ustruct as struct
            for statement in (line for line in outer.body if isinstance(line, ast.Import | ast.ImportFrom)):
                for name in set(bound_names([statement])):
                    bindings[name][-1] = statement
    has_global = any(isinstance(node, ast.Global) for node in module.nodes)
    for function in module.nodes if has_global else ():
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for statement in (node for node in ast.walk(function) if isinstance(node, ast.Global)):
                for name in set(statement.names) & set(bound_names(function.body)):
                    bindings[name].append(statement)
    return bindings
