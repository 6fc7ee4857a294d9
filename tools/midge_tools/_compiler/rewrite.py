"""Rewrites a module for a build: ticks come from the image, and private code that only ticks use is dropped.

The source is edited as text, line for line, so that tracebacks from a board still give the user's line numbers.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from midge_tools._compiler import ir
from midge_tools._compiler.binding import classes_of, handles
from midge_tools._compiler.definitions import Assigned, Class, Function
from midge_tools._compiler.layout import Layout
from midge_tools._compiler.names import TICK, Names, bound_names
from midge_tools._compiler.sources import Module

IMAGE_MODULE = "_midge_image"
_IMAGE = f'__import__("{IMAGE_MODULE}")'
_ARITHMETIC = (ast.Constant, ast.Name, ast.Load, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
_DEFAULT = "__default"  # ends the name under which a class keeps a field's default

_Position = tuple[int, int]  # line and column, from 0


class _Text:
    """A module's lines, in UTF-8 as the syntax tree counts columns."""

    def __init__(self, module: Module) -> None:
        self._lines = module.text.encode().split(b"\n")
        self._replacements: dict[tuple[_Position, _Position], str] = {}
        self._suffixes: dict[_Position, str] = defaultdict(str)
        self._after: dict[int, list[str]] = defaultdict(list)

    def replace(self, statement: ast.stmt, text: str) -> None:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        self._replacements[(first - 1, statement.col_offset), _end(statement)] = text

    def extend(self, node: ast.stmt | ast.expr, text: str) -> None:
        """Write the text straight after the node, unless that is inside a statement which is replaced."""
        self._suffixes[_end(node)] += text

    def follow(self, cls: ast.ClassDef, text: str) -> None:
        """Run the text after a class at the top of the module."""
        self._after[_end(cls)[0] + 1].append(text)

    def result(self) -> str:
        lines, edits = list(self._lines), dict(self._replacements)
        for at, text in self._suffixes.items():
            if not any(start < at <= end for start, end in self._replacements):
                edits[at, at] = text
        for ((first, start), (last, end)), text in sorted(edits.items(), reverse=True):
            edited = lines[first][:start] + text.encode() + lines[last][end:]
            lines[first : last + 1] = [edited] + [b""] * (last - first)
        for number, texts in sorted(self._after.items(), reverse=True):
            is_free = number < len(lines) and lines[number].strip()[:1] in (b"", b"#")
            lines[number : number + is_free] = ["; ".join(texts).encode()]
        return b"\n".join(lines).decode() + "\n"


def _end(node: ast.stmt | ast.expr) -> _Position:
    return (node.end_lineno or node.lineno) - 1, node.end_col_offset or 0


def rewrite(names: Names, program: ir.Program, layout: Layout, installed: Iterable[Module]) -> dict[str, str]:
    """The text of each module of the program, by name. `installed` is those modules and any that go beside them."""
    texts = {module: _Text(module) for module in names.sources.modules.values()}
    numbers = handles(program, layout)
    for handle, entry in zip(numbers.ticks, program.entries, strict=True):
        source = entry.function.source
        texts[source.module].replace(source.node, f"{source.node.name} = {_native(names, source, handle)}")
    for module, statement in _only_for_ticks(names, program, installed):
        texts[module].replace(statement, "pass")
    for handle, cls in zip(numbers.classes, classes_of(program), strict=True):
        if cls:
            texts[cls.module].follow(cls.node, f"{_IMAGE}.bind({handle}, {cls.name})")
    for slot in (slot for slots in program.records.values() for slot in slots):
        if slot.owner and slot.default:
            _move_default(names, texts, slot.owner, slot.name)
    for handle, slot in zip(numbers.shared, layout.record(program.records.get(None, [])).offsets, strict=True):
        module_name, name = slot.name.split(":")
        found = names.lookup(names.sources.modules[module_name], name)
        assert isinstance(found, Assigned)
        texts[found.module].extend(found.statement, f"; {_IMAGE}.share({handle}, {name})")
    return {module.name: text.result() for module, text in texts.items()}


def built_subset(module: Module, has_image: bool) -> str:
    """`midge.subset` for a build: floats are 32-bit, and the image is loaded before the heap is broken up."""
    text = _Text(module)
    (statement,) = (line for line in module.tree.body if ast.unparse(line).startswith("_FLOAT_CODE ="))
    text.replace(statement, '_FLOAT_CODE = "f"' + f"; {_IMAGE}" * has_image)
    return text.result()


def _move_default(names: Names, texts: dict[Module, _Text], cls: Class, name: str) -> None:
    """The image holds a field's default. In the class it would hide the field, but set-up code may read it there."""
    reads = [use for use in names.attribute_uses if use.owner is cls and use.node.attr == name]
    mentions = [node for node in ast.walk(cls.node) if isinstance(node, ast.Name) and node.id == name]
    if not reads and len(mentions) == 1:
        texts[cls.module].replace(cls.assignments[name], "pass")
        return
    attribute = f"{cls.name}.{name}"
    texts[cls.module].follow(cls.node, f"{attribute}{_DEFAULT} = {attribute}; del {attribute}")
    for use in reads:
        texts[use.module].extend(use.node, _DEFAULT)


def _native(names: Names, source: Function, handle: int) -> str:
    text = f"{_IMAGE}.tick({handle})"
    for decorator in reversed(source.node.decorator_list):
        if names.try_resolve(source.module, decorator) != TICK:
            text = f"{ast.unparse(decorator)}({text})"
    return text


def _only_for_ticks(names: Names, program: ir.Program, installed: Iterable[Module]) -> list[tuple[Module, ast.stmt]]:
    """The private functions and constants that were compiled, and whose names no remaining bytecode mentions."""
    compiled = dict.fromkeys(function.source for function in program.functions)
    unused: dict[object, list[tuple[Module, ast.stmt]]] = defaultdict(list)
    modules = [module for module in dict.fromkeys(one.module for one in compiled) if not _computes_names(module)]
    exported = set(_exported_classes(names))
    for function in compiled:
        if not function.is_tick and function.module in modules and _is_private(function, exported):
            unused[function.node.name].append((function.module, function.node))
    used_by_ticks = {(one.module, _mentioned(node)) for one in compiled for node in ast.walk(one.node)}
    for module in modules:
        for statement in module.tree.body:
            if (name := _private_constant(statement)) and (module, name) in used_by_ticks:
                unused[name].append((module, statement))

    skipped: set[ast.AST] = {function.node for function in compiled if function.is_tick}
    skipped |= {statement for group in unused.values() for _, statement in group}
    pending: list[tuple[Module, ast.AST]] = [(module, module.tree) for module in installed]
    while pending:
        module, node = pending.pop()
        pending += [(module, child) for child in ast.iter_child_nodes(node) if child not in skipped]
        if group := unused.get(_mentioned(node)):
            is_local = isinstance(node, ast.Name) and node.id.startswith("_")  # which `import *` does not bring
            pending += [pair for pair in group if not is_local or pair[0] is module]
            group[:] = [pair for pair in group if is_local and pair[0] is not module]
    return [pair for group in unused.values() for pair in group]


def _private_constant(statement: ast.stmt) -> str | None:
    """The name that the statement gives to plain arithmetic, which has no effect and makes no object to share."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name.startswith("_"):
            is_plain = all(isinstance(node, _ARITHMETIC) for node in ast.walk(value))
            return name if is_plain and not isinstance(value, ast.Name) else None
    return None


def _computes_names(module: Module) -> bool:
    """Whether it may reach a name without mentioning it, as `getattr(self, "_on_" + state)` does."""
    for node in ast.walk(module.tree):
        match node:
            case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(), *_]):
                pass
            case ast.Call(ast.Name("getattr" | "hasattr" | "globals" | "eval" | "exec")):
                return True
    return False


def _exported_classes(names: Names) -> Iterator[Class]:
    """Those that a package offers under a public name, whichever of its modules defines them."""
    for package in (module for module in names.sources.modules.values() if module.is_package):
        for name in (name for name in bound_names(package.tree.body) if not name.startswith("_")):
            if isinstance(found := names.try_resolve(package, ast.Name(name)), Class):
                yield found


def _is_private(function: Function, exported: set[Class]) -> bool:
    """By its own name, its class's or its module's. Python calls a special method without naming it."""
    outer = [] if function.owner in exported else [*function.module.name.split("."), *function.name.split(".")]
    parts = [*outer, function.node.name]
    return any(part.startswith("_") for part in parts) and not function.node.name.endswith("__")


def _mentioned(node: ast.AST) -> object:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name
        case ast.Constant(value):
            return value  # getattr(self, "_helper")
    return None
