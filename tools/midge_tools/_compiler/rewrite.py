"""Rewrites a module for a build: ticks come from the image, and private code that only ticks use is dropped.

The source is edited as text, line for line, so that tracebacks from a board still give the user's line numbers.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable

from midge_tools._compiler import ir
from midge_tools._compiler.binding import classes_of
from midge_tools._compiler.definitions import Assigned, Function
from midge_tools._compiler.layout import Layout
from midge_tools._compiler.names import TICK, Names
from midge_tools._compiler.sources import Module

IMAGE_MODULE = "_midge_image"
_IMAGE = f'__import__("{IMAGE_MODULE}")'
_ARITHMETIC = (ast.Constant, ast.Name, ast.Load, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)


class _Text:
    """A module's lines, in UTF-8 as the syntax tree counts columns."""

    def __init__(self, module: Module) -> None:
        self._lines = module.text.encode().split(b"\n")
        self._replacements: list[tuple[ast.stmt, str]] = []
        self._after: dict[int, list[str]] = defaultdict(list)

    def replace(self, statement: ast.stmt, text: str) -> None:
        self._replacements.append((statement, text))

    def follow(self, statement: ast.stmt, text: str) -> None:
        """Run the text after a statement at the top of the module."""
        self._after[statement.end_lineno or statement.lineno].append(text)

    def result(self) -> str:
        lines = list(self._lines)
        for statement, text in sorted(self._replacements, key=lambda pair: (-pair[0].lineno, -pair[0].col_offset)):
            first = min([statement.lineno, *(node.lineno for node in getattr(statement, "decorator_list", []))]) - 1
            last = (statement.end_lineno or statement.lineno) - 1
            edited = lines[first][: statement.col_offset] + text.encode() + lines[last][statement.end_col_offset :]
            lines[first : last + 1] = [edited] + [b""] * (last - first)
        for number, texts in sorted(self._after.items(), reverse=True):
            is_free = number < len(lines) and lines[number].strip()[:1] in (b"", b"#")
            lines[number : number + is_free] = ["; ".join(texts).encode()]
        return b"\n".join(lines).decode() + "\n"


def rewrite(names: Names, program: ir.Program, layout: Layout, installed: Iterable[Module]) -> dict[str, str]:
    """The text of each module of the program, by name. `installed` is those modules and any that go beside them."""
    texts = {module: _Text(module) for module in names.sources.modules.values()}
    for index, entry in enumerate(program.entries):
        source = entry.function.source
        texts[source.module].replace(source.node, f"{source.node.name} = {_native(names, source, index)}")
    for module, statement in _only_for_ticks(program, installed):
        texts[module].replace(statement, "pass")
    for index, cls in enumerate(classes_of(program)):
        if cls:
            texts[cls.module].follow(cls.node, f"{_IMAGE}.bind({index}, {cls.name})")
    for owner, slots in program.records.items():
        for index, slot in enumerate(layout.record(slots).offsets):
            if owner is None:
                module_name, name = slot.name.split(":")
                found = names.lookup(names.sources.modules[module_name], name)
                assert isinstance(found, Assigned)
                texts[found.module].follow(found.statement, f"{_IMAGE}.share({index}, {name})")
            elif slot.default:  # the image holds the default; left in the class, it would hide the field
                texts[owner.module].replace(owner.assignments[slot.name], "pass")
    return {module.name: text.result() for module, text in texts.items()}


def built_subset(module: Module, has_image: bool) -> str:
    """`midge.subset` for a build: floats are 32-bit, and the image is loaded before the heap is broken up."""
    text = _Text(module)
    (statement,) = (line for line in module.tree.body if ast.unparse(line).startswith("_FLOAT_CODE ="))
    text.replace(statement, '_FLOAT_CODE = "f"' + f"; {_IMAGE}" * has_image)
    return text.result()


def _native(names: Names, source: Function, index: int) -> str:
    text = f"{_IMAGE}.tick({index})"
    for decorator in reversed(source.node.decorator_list):
        if names.try_resolve(source.module, decorator) != TICK:
            text = f"{ast.unparse(decorator)}({text})"
    return text


def _only_for_ticks(program: ir.Program, installed: Iterable[Module]) -> list[tuple[Module, ast.stmt]]:
    """The private functions and constants that were compiled, and whose names no remaining bytecode mentions."""
    compiled = dict.fromkeys(function.source for function in program.functions)
    unused: dict[object, list[tuple[Module, ast.stmt]]] = defaultdict(list)
    for function in compiled:
        if not function.is_tick and _is_private(function):
            unused[function.node.name].append((function.module, function.node))
    used_by_ticks = {(one.module, _mentioned(node)) for one in compiled for node in ast.walk(one.node)}
    for module in dict.fromkeys(function.module for function in compiled):
        for statement in module.tree.body:
            if (name := _private_constant(statement)) and (module, name) in used_by_ticks:
                unused[name].append((module, statement))

    skipped: set[ast.AST] = {function.node for function in compiled if function.is_tick}
    skipped |= {statement for group in unused.values() for _, statement in group}
    pending: list[ast.AST] = [module.tree for module in installed]
    while pending:
        node = pending.pop()
        pending += [child for child in ast.iter_child_nodes(node) if child not in skipped]
        pending += [statement for _, statement in unused.pop(_mentioned(node), [])]
    return [pair for group in unused.values() for pair in group]


def _private_constant(statement: ast.stmt) -> str | None:
    """The name that the statement gives to plain arithmetic, which has no effect and makes no object to share."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name.startswith("_"):
            is_plain = all(isinstance(node, _ARITHMETIC) for node in ast.walk(value))
            return name if is_plain and not isinstance(value, ast.Name) else None
    return None


def _is_private(function: Function) -> bool:
    """By its own name, its class's or its module's. Python calls a special method without naming it."""
    parts = [*function.module.name.split("."), *function.name.split(".")]
    return any(part.startswith("_") for part in parts) and not function.node.name.endswith("__")


def _mentioned(node: ast.AST) -> object:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name
        case ast.Constant(value):
            return value  # getattr(self, "_helper")
    return None
