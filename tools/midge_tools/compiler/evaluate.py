"""Computes the constants that tick code uses, by running on CPython only the statements that they depend on.

A module is never imported as a whole: it may drive pins, or loop for ever.
"""

import __future__

import ast
import builtins
import contextlib
import copy
import io
import pkgutil
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from midge_tools.compiler.board_values import needs_the_board
from midge_tools.compiler.changes import Changes
from midge_tools.compiler.definitions import Assigned, Class, Definition, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.names import Names, emitter
from midge_tools.compiler.outside import STARRED
from midge_tools.compiler.reads import Reads
from midge_tools.compiler.sources import Module

# What gives the same answer on the host as on the board.
_PURE_MODULES = ("array", "binascii", "builtins", "cmath", "collections", "math", "midge", "struct")
_IMPURE_BUILTINS = ("builtins.open", "builtins.input", "builtins.hash", "builtins.id")


class Evaluator:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._namespaces: dict[Module, dict[str, Any]] = {}
        self._results: dict[ast.stmt, dict[str, Any]] = {}
        self._running: list[ast.stmt] = []
        self._definitions: dict[int, Function | Class] = {}
        self._changes = Changes(names, self.definition_of)
        self._code: dict[ast.AST, Module] = {}  # the statements and expressions that have been run
        self._homes: list[Module] = []  # of the statements that are running
        # For each module, the objects of other modules that its constants are computed from, and that can change.
        self.borrowed: dict[Module, dict[Assigned | Class, None]] = defaultdict(dict)
        self._settled: dict[tuple[object, ...], None] = {}  # safe dependencies, each with the statements that used it

    def value(self, definition: Definition) -> object:
        match definition:
            case External(name):
                return _external(name)
            case Module():
                return _ModuleView(lambda name: self._dependency(self._names.attribute, definition, name))
            case Assigned(module, name, statement):
                assigned = self._run(module, statement)[name]
                if isinstance(cls := self.definition_of(type(assigned)), Class) and cls.kind == "value":
                    for field in sorted(cls.stored):
                        if place := self._names.reassigned.get((definition, field)):
                            raise Refusal(f"{place} changes {name}: {cls.why_frozen(field)}")
                return assigned
            case _:
                made = self._run(definition.module, definition.node)[definition.node.name]
                self._definitions[id(made)] = definition
                for name, method in definition.methods.items() if isinstance(definition, Class) else ():
                    if method.kind in ("method", "staticmethod") and hasattr(made, name):  # for tables of states
                        self._definitions[id(getattr(made, name))] = method
                return made

    def expression(self, module: Module, node: ast.expr, owner: Class | None = None) -> object:
        """The value of an expression at the top of the module, or in the body of one of its classes."""
        mentioned = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        scope = dict(vars(self.value(owner))) if owner and mentioned & set(owner.assignments) else {}
        self._code[node] = module
        with _reporting(module, node):
            return eval(compile(ast.Expression(node), str(module.file), "eval"), self._namespace(module), scope)

    def filled(self, definition: Assigned) -> object:
        """A guess at what a list holds once its module's own loops have filled it. It only gives the list its type."""
        module, name = definition.module, definition.name
        value = Evaluator(self._names).value(definition)
        scope = {**Evaluator(self._names)._namespace(module), name: value}
        for statement in module.tree.body:
            if isinstance(statement, ast.For | ast.Expr | ast.Assign) and _fills(statement, name):
                with contextlib.suppress(Refusal), _reporting(module, statement):
                    exec(compile(ast.Module([statement], []), str(module.file), "exec"), scope)
        return value

    def known(self, definition: Definition | None) -> object:
        """The value of an assignment that has been run; otherwise the definition itself."""
        if isinstance(definition, Assigned) and definition.statement in self._results:
            return self._results[definition.statement][definition.name]
        return definition

    def class_constants(self) -> dict[Class, dict[str, object]]:
        """For each class that a constant is computed from, those of its own that may have been read."""
        read = {node.attr for one in self._results for node in ast.walk(one) if isinstance(node, ast.Attribute)}
        return {
            cls: {
                name: getattr(self._results[cls.node][cls.name], name, None)
                for name in cls.own.intersection(cls.assignments)
                if name in read and not (cls.is_field(name) or name in cls.stored or name.startswith("__"))
            }
            for cls in dict.fromkeys(use[0] for use in self._settled)
            if isinstance(cls, Class) and not cls.refusal
        }

    def borrowed_parts(self) -> dict[Assigned | Class, list[str]]:
        """For each borrowed object, the parts that may have been read."""
        sources = dict.fromkeys(one for objects in self.borrowed.values() for one in objects)
        used = {use[0].node for use in self._settled if isinstance(use[0], Class)}
        code = (
            (module, part)
            for node, module in (self._code.items() if sources else ())
            for part in (_run_in_class(node) if isinstance(node, ast.ClassDef) and node not in used else [node])
        )
        reads = Reads(self._names, code, self.definition_of)
        return {source: reads.parts(source, self.value(source)) for source in sources}

    def definition_of(self, value: object) -> Function | Class | None:
        """The source of a function or class that evaluation made."""
        return self._definitions.get(id(value))

    def _run(self, module: Module, statement: ast.stmt) -> dict[str, Any]:
        if statement not in self._results:
            if statement in self._running:
                raise Refusal("this constant is defined in terms of itself", module.place(statement))
            self._running.append(statement)
            self._homes.append(module)
            result: dict[str, Any] = {}
            try:
                with _reporting(module, statement):
                    flags = __future__.annotations.compiler_flag
                    code = compile(ast.Module([self._for_host(module, statement)], []), str(module.file), "exec", flags)
                    exec(code, self._namespace(module), result)
            finally:
                self._running.pop()
                self._homes.pop()
            self._results[statement], self._code[statement] = result, module
        return self._results[statement]

    def _for_host(self, module: Module, statement: ast.stmt) -> ast.stmt:
        """A class's constants do not depend on what only the board has: a base, a member, a default or viper."""
        if isinstance(statement, ast.FunctionDef):
            function = copy.copy(statement)
            function.decorator_list = [one for one in statement.decorator_list if emitter(one) != "native"]
            function.args = copy.copy(statement.args)
            function.args.defaults = [self._default(module, one) for one in statement.args.defaults]
            function.args.kw_defaults = [one and self._default(module, one) for one in statement.args.kw_defaults]
            return function
        if not isinstance(statement, ast.ClassDef):
            return statement
        bare = copy.copy(statement)
        assignments = (one for one in statement.body if isinstance(one, ast.Assign | ast.AnnAssign))
        dropped = {one for one in assignments if one.value and needs_the_board(self._names, module, one.value)}
        members = (self._for_host(module, member) for member in statement.body if member not in dropped)
        bare.body = [one for one in members if not any(map(emitter, getattr(one, "decorator_list", [])))]
        bare.body = bare.body or [ast.copy_location(ast.Pass(), statement)]
        bare.bases = [
            base
            for base in statement.bases
            if not isinstance(found := self._names.try_resolve(module, base), External)
            or found.name.partition(".")[0] in _PURE_MODULES
        ]
        return bare

    def _default(self, module: Module, node: ast.expr) -> ast.expr:
        """One that only the board can know becomes an ellipsis, which no constant can be computed from."""
        return ast.copy_location(ast.Constant(...), node) if needs_the_board(self._names, module, node) else node

    def _namespace(self, module: Module) -> dict[str, Any]:
        def find(name: str) -> object:
            if name == "const":  # MicroPython knows this name, wherever it was imported from
                return _external("midge.subset.const")
            if name == "micropython":
                return _ModuleView(lambda member: _external(f"micropython.{member}"))
            return self._dependency(self._names.lookup, module, name)

        return self._namespaces.setdefault(module, {"__name__": module.name, "__builtins__": _OnDemand(find)})

    def _dependency(self, find: Callable[[Module, str], Definition], module: Module, name: str) -> object:
        """The value of a name that another constant is computed from."""
        with self._names.noting():
            definition = find(module, name)
        value, use = self.value(definition), (definition, *self._running)
        if isinstance(definition, Assigned | Function | Class) and use not in self._settled:
            if place := self._changes.first(definition, value, self._running):
                raise Refusal(
                    f"a constant is computed from '{definition.name}', which {place} may change; "
                    "use tuples and numbers, or build it inside a function, as in TABLE = make_table()"
                )
            self._settled[use] = None
        # A buffer is left out: ticks may change it at any time, and a constant mostly takes only its length.
        can_change = not (isinstance(value, array | bytearray) or self._changes.is_immutable(value))
        if can_change and isinstance(definition, Assigned | Class) and not definition.module.is_firmware:
            for user in {module, *self._homes} - {definition.module}:
                self.borrowed[user][definition] = None
        return value


def _run_in_class(cls: ast.ClassDef) -> list[ast.AST]:
    """If no constant names the class, a method runs only where its body calls one."""
    plain = [line for line in cls.body if not isinstance(line, ast.FunctionDef)]
    named = {node.id for line in plain for node in ast.walk(line) if isinstance(node, ast.Name)}
    return [*plain, *(line for line in cls.body if isinstance(line, ast.FunctionDef) and line.name in named)]


def _fills(statement: ast.stmt, name: str) -> bool:
    return any(
        isinstance(node, ast.Attribute) or isinstance(node.ctx, ast.Store)
        for node in ast.walk(statement)
        if isinstance(node, ast.Attribute | ast.Subscript) and ast.unparse(node.value).partition("[")[0] == name
    )


def _external(name: str) -> object:
    if name == "micropython.const":
        name = "midge.subset.const"
    if name == "time" or name in (f"time.{member}" for member in STARRED["time"]):
        return OfTime(name)
    if name.partition(".")[0] not in _PURE_MODULES or name in _IMPURE_BUILTINS:
        raise _only_on_the_board(name)
    return pkgutil.resolve_name(name)


def _only_on_the_board(name: str) -> Refusal:
    if name.partition(".")[0] in ("numpy", "scipy"):
        return Refusal(f"MicroPython has no {name}; write the numbers out, or compute them with midge.numerics")
    return Refusal(
        f"a constant is computed from {name.removeprefix('builtins.')}, which only the board can know; "
        "annotate the name, as `N: int = ...`, or compute it in __init__ and keep it in a field"
    )


@contextlib.contextmanager
def _reporting(module: Module, node: ast.AST) -> Iterator[None]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except Refusal as refusal:
        refusal.place = refusal.place or module.place(node)
        raise
    except (Exception, SystemExit) as error:
        raise Refusal(f"computing this raised {type(error).__name__}: {error}", module.place(node)) from None


class OfTime:
    """The board's module `time`, or a function of it. A constant may name one, or ask whether it exists."""

    def __init__(self, name: str) -> None:
        self.definition = External(name)

    def __getattr__(self, name: str) -> object:
        if self.definition.name != "time" or name not in STARRED["time"]:
            raise AttributeError(name)
        return OfTime(f"time.{name}")

    def __call__(self, *arguments: object) -> object:
        raise _only_on_the_board(self.definition.name)


class _OnDemand(dict[str, object]):
    """Stands in for a module's builtins, where Python looks last, so that each global is computed when first used."""

    def __init__(self, find: Callable[[str], object]) -> None:
        super().__init__(__build_class__=builtins.__build_class__, __import__=self._import)
        self._find = find

    def __missing__(self, name: str) -> object:
        return self._find(name)

    @staticmethod
    def _import(name: str, *arguments: Any) -> object:
        if isinstance(found := _external(name), OfTime):
            return found
        return builtins.__import__(name, *arguments)


class _ModuleView:
    def __init__(self, find: Callable[[str], object]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> object:
        return self._find(name)
