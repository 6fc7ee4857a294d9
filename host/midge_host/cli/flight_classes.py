"""Finds the controllers, estimators, modes and UART drivers in a user's files, which need no tick of their own."""

import ast
from itertools import zip_longest

from midge_tools.compiler.sources import Sources
from midge_tools.targets.boards import ClassName, Code


def flight_code_in(sources: Sources) -> list[Code]:
    """As few as hold them all. A class that another inherits from is checked through that one."""
    classes = [(one, node) for one in sources.given for node in one.tree.body if isinstance(node, ast.ClassDef)]
    parents = {ast.unparse(base).rpartition(".")[2] for _, node in classes for base in node.bases}
    by_name = {node.name: node for _, node in classes}
    found: dict[str | None, list[ClassName]] = {"controller": [], "estimator": [], "mode": [], None: []}
    for module, node in classes:
        if node.name not in parents:
            found[_role(node, by_name)].append(ClassName(module.file, node.name))
    rows = zip_longest(found["controller"], found["estimator"], [(mode,) for mode in found["mode"]])
    return [Code(controller, estimator, modes or ()) for controller, estimator, modes in rows]


def parsers_in(sources: Sources) -> list[str]:
    """The names of the drivers that only parse a UART's bytes."""
    classes = (node for one in sources.given for node in one.tree.body if isinstance(node, ast.ClassDef))
    methods = ((cls, item) for cls in classes for item in cls.body if isinstance(item, ast.FunctionDef))
    return [cls.name for cls, method in methods if (method.name, len(method.args.args)) == ("parse", 5)]


def _role(node: ast.ClassDef, by_name: dict[str, ast.ClassDef]) -> str | None:
    family = [node]
    for one in family:  # which grows
        family += [by_name[name] for name in map(ast.unparse, one.bases) if by_name.get(name, node) not in family]
    methods = {
        item.name: len(item.args.args) for one in family for item in one.body if isinstance(item, ast.FunctionDef)
    }
    if methods.keys() & {"track_position", "track_attitude", "track_rates"}:
        return "controller"
    is_subclass = any(ast.unparse(base).rpartition(".")[2] == "Estimator" for one in family for base in one.bases)
    if is_subclass or methods.keys() >= {"sense", "advance", "work"}:
        return "estimator"
    stored = {getattr(one, "attr", "") for cls in family for one in ast.walk(cls)}
    if methods.get("update") == 2 and "attitude" in stored:
        return "estimator"  # an attitude filter
    return "mode" if (methods.get("enter"), methods.get("update")) == (3, 5) else None
