"""Finds whose method an attribute may name, so that `route.begin()` does not keep every class's `begin` in RAM."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class

Classes = frozenset[ast.ClassDef]
Locals = Mapping[str, Classes]

UNKNOWN: Classes = frozenset()


class Receivers:
    """Each answer holds all the classes that inheritance connects, or is UNKNOWN."""

    def __init__(self, classes: Iterable[ast.ClassDef], records: Mapping[Class | None, list[ir.Slot]]) -> None:
        self._named: dict[str, list[ast.ClassDef]] = defaultdict(list)
        for node in classes:
            self._named[node.name].append(node)
        self._kin = self._connect()
        self._fields = {(cls.node, slot.name): slot.type for cls, slots in records.items() if cls for slot in slots}

    def of(self, node: ast.expr, known: Locals) -> Classes:
        """The image enforces the types of fields."""
        match node:
            case ast.Name(name):
                return known.get(name, UNKNOWN)
            case ast.Attribute(receiver, name):
                types = filter(None, (self._fields.get((cls, name)) for cls in self.of(receiver, known)))
                held = [one for type_ in types for one in t.members(type_) if one != t.NONE]
                return _all(
                    self._kin[one.cls.node] if isinstance(one, t.Instance | t.Value) else UNKNOWN for one in held
                )
        return UNKNOWN

    def in_library(self, function: ast.FunctionDef, owner: ast.stmt | None) -> Locals:
        """Those that are bound once. mypy has checked the library's annotations."""
        parameters = [one for one in ast.walk(function) if isinstance(one, ast.arg)]
        stores = (one.id for one in ast.walk(function) if isinstance(one, ast.Name) and type(one.ctx) is not ast.Load)
        count = Counter([*(one.arg for one in parameters), *stores])
        known = {one.arg: self._annotated(one.annotation) for one in parameters if count[one.arg] == 1}
        if isinstance(owner, ast.ClassDef) and count["self"] == 1:
            known["self"] = self._kin[owner]
        for name, value in _assignments(function):
            if count[name] == 1:
                known[name] = self.of(value, known)
        return known

    def in_users_code(self, function: ast.FunctionDef, owner: ast.stmt | None) -> Locals:
        """Only `self` is certain, and only in a class that has no relatives."""
        is_own = sum(isinstance(one, ast.arg) and one.arg == "self" for one in ast.walk(function)) == 1
        is_alone = isinstance(owner, ast.ClassDef) and self._kin[owner] == {owner}
        return {"self": self._kin[owner]} if is_own and is_alone and isinstance(owner, ast.ClassDef) else {}

    def _annotated(self, node: ast.expr | None) -> Classes:
        match node:
            case ast.Constant(str(text)):
                return self._annotated(ast.parse(text, mode="eval").body)
            case ast.BinOp(left, ast.BitOr(), ast.Constant(None)):
                return self._annotated(left)
            case ast.Name(name):
                return _all(self._kin[one] for one in self._named.get(name, []))
        return UNKNOWN

    def _connect(self) -> dict[ast.ClassDef, Classes]:
        """A Protocol, or a base that is not one of these classes, leaves all its relatives unknown."""
        kin = {node: {node} for nodes in self._named.values() for node in nodes}
        unknown = set()
        for node in kin:
            for name in (ast.unparse(base).rpartition(".")[2] for base in node.bases):
                if name == "Protocol" or name not in self._named:
                    unknown.add(node)
                joined = kin[node].union(*(kin[base] for base in self._named.get(name, [])))
                kin.update(dict.fromkeys(joined, joined))
        return {node: UNKNOWN if related & unknown else frozenset(related) for node, related in kin.items()}


def _all(options: Iterable[Classes]) -> Classes:
    listed = list(options)
    return UNKNOWN.union(*listed) if all(listed) else UNKNOWN


def _assignments(function: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    """Of plain names, with those of `a, b = x, y`."""
    for statement in (one for one in ast.walk(function) if isinstance(one, ast.Assign)):
        for target in statement.targets:
            pairs = [(target, statement.value)]
            if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
                is_plain = not any(isinstance(one, ast.Starred) for one in [*target.elts, *statement.value.elts])
                pairs = list(zip(target.elts, statement.value.elts, strict=False)) if is_plain else []
            yield from ((name.id, value) for name, value in pairs if isinstance(name, ast.Name))
