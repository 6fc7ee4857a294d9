"""What the source does with a buffer or a list, judged by its form alone. Where that cannot tell, it assumes most."""

import ast
from enum import Flag, auto
from weakref import WeakKeyDictionary

from midge_tools.compiler.definitions import Class, Definition, External, Function
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_READING_BUILTINS = "all any bytearray bytes enumerate len list max min print reversed sorted sum tuple zip"
_READERS = {
    *(f"builtins.{name}" for name in [*_READING_BUILTINS.split(), "int.from_bytes"]),
    *(f"midge.subset.{name}" for name in ("floats", "ints", "shorts")),
    "array.array", "struct.unpack", "struct.unpack_from",
}  # fmt: skip
_VIEWERS = ("builtins.memoryview", "midge.subset.view")
_READING_METHODS = ("copy", "count", "index")


class Handling(Flag):
    READS = 0
    WRITES = auto()
    SLICES = auto()  # and holds the slice, or writes to it, so that it matters whether that is a copy
    NAMES = auto()  # gives it another name, which lasts only as long as the function
    KEEPS = auto()  # or lets other code have it
    ANY = WRITES | SLICES | NAMES | KEEPS


class _Tree:
    def __init__(self, module: Module) -> None:
        self.parents = {child: node for node in module.nodes for child in ast.iter_child_nodes(node)}
        self.originals = {_position(node): node for node in module.nodes if isinstance(node, ast.expr)}

    def function_around(self, node: ast.AST) -> ast.FunctionDef | None:
        while node in self.parents:
            if isinstance(node := self.parents[node], ast.FunctionDef):
                return node
        return None


_TREES: WeakKeyDictionary[Module, _Tree] = WeakKeyDictionary()


def of_expression(names: Names, module: Module, node: ast.expr) -> Handling:
    """Lowering may have copied the node."""
    original = _tree(module).originals.get(_position(node))
    return _Follower(names).expression(module, original, 1) if original else Handling.ANY


def of_local(names: Names, function: Function, name: str, depth: int = 1) -> Handling:
    return _Follower(names).local(function.module, function.node, name, depth)


def of_memoryview(names: Names, function: Function, name: str) -> Handling:
    """`in` tells it from a bytearray as a slice does: only a bytearray raises for a number that is no byte."""
    return _Follower(names, searching=Handling.SLICES).local(function.module, function.node, name, 1)


def of_definition(names: Names, definition: Definition, depth: int) -> Handling:
    """Of a module-level object, anywhere in the program."""
    found, follower = Handling.READS, _Follower(names)
    for module in names.sources.modules.values():
        for node in module.nodes:
            is_load = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
            if is_load and isinstance(node, ast.expr) and names.try_resolve(module, node) == definition:
                found |= follower.expression(module, node, depth)
    return found


def of_attribute(names: Names, name: str, depth: int) -> Handling:
    """Of every attribute in the program that has this name."""
    found, follower = Handling.READS, _Follower(names)
    for use in names.attribute_uses:
        if use.node.attr == name and isinstance(use.node.ctx, ast.Load):
            found |= follower.expression(use.module, use.node, depth)
    return found


def _tree(module: Module) -> _Tree:
    if module not in _TREES:
        _TREES[module] = _Tree(module)
    return _TREES[module]


def _position(node: ast.expr) -> tuple[object, ...]:
    return type(node), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


class _Follower:
    """A `depth` counts the levels of list, since a row of a table can be changed too."""

    def __init__(self, names: Names, searching: Handling = Handling.READS) -> None:
        self._names = names
        self._searching = searching  # what `x in it` counts as
        self._following: set[tuple[ast.AST, str]] = set()

    def local(self, module: Module, function: ast.AST, name: str, depth: int) -> Handling:
        found = Handling.READS
        if (function, name) not in self._following:
            self._following.add((function, name))
            for node in ast.walk(function):
                match node:
                    case ast.Name(id=other, ctx=ast.Load()) if other == name:
                        found |= self.expression(module, node, depth)
                    case ast.AugAssign(ast.Name(other)) if other == name:
                        found |= Handling.WRITES
                    case ast.Global():
                        found |= Handling.ANY
            self._following.remove((function, name))
        return found

    def expression(self, module: Module, node: ast.expr, depth: int) -> Handling:
        tree = _tree(module)
        match parent := tree.parents[node]:
            case ast.Subscript(value, _, ast.Load()) if value is node:
                return self._subscript(module, parent, depth)
            case ast.Subscript(value) if value is node:
                return Handling.WRITES
            case ast.Compare(ops=operators) if not self._defines("__eq__", "__contains__"):
                is_none = any(isinstance(other, ast.Constant) for other in [parent.left, *parent.comparators])
                is_identity = any(isinstance(one, ast.Is | ast.IsNot) for one in operators) and not is_none
                is_searched = any(isinstance(one, ast.In | ast.NotIn) for one in operators) and node is not parent.left
                return Handling.NAMES if is_identity else self._searching if is_searched else Handling.READS
            case ast.For(target) | ast.comprehension(target):
                return self._looped(module, node, target, depth)
            case ast.If() | ast.While() | ast.UnaryOp() | ast.FormattedValue() | ast.Assert():
                return Handling.READS
            case ast.Starred() if depth == 1:
                return Handling.READS
            case ast.IfExp(test) if test is node:
                return Handling.READS
            case ast.IfExp() | ast.BoolOp():
                return self.expression(module, parent, depth)
            case ast.Attribute(attr=name):
                return Handling.READS if name in _READING_METHODS and depth == 1 else Handling.WRITES
            case ast.Assign([ast.Tuple() | ast.List() | ast.Subscript(slice=ast.Slice())]) if depth == 1:
                return Handling.READS
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                if function := tree.function_around(node):
                    return Handling.NAMES | self.local(module, function, name, depth)
            case ast.Call(args=arguments) if node in arguments:
                return self._argument(module, parent, arguments.index(node), depth)
        return Handling.ANY

    def _subscript(self, module: Module, node: ast.Subscript, depth: int) -> Handling:
        if not isinstance(node.slice, ast.Slice):
            return self.expression(module, node, depth - 1) if depth > 1 else Handling.READS
        found = self.expression(module, node, depth)
        return found and found | Handling.SLICES

    def _looped(self, module: Module, node: ast.expr, target: ast.expr, depth: int) -> Handling:
        if depth == 1:
            return Handling.READS
        function = _tree(module).function_around(node)
        if isinstance(target, ast.Name):
            return self.local(module, function, target.id, depth - 1) if function else Handling.ANY
        return Handling.READS if depth == 2 else Handling.ANY

    def _defines(self, *methods: str) -> bool:
        """Whether a class of the user's has one of them, and so might be given an operand to keep."""
        classes = (cls for cls in self._names.definitions() if isinstance(cls, Class) and not cls.module.is_firmware)
        return any(name in cls.methods for cls in classes if cls.kind != "value" for name in methods)

    def _argument(self, module: Module, call: ast.Call, index: int, depth: int) -> Handling:
        callee = self._names.try_resolve(module, call.func)
        if isinstance(callee, External):
            if callee.name in _VIEWERS:
                return self.expression(module, call, depth)
            if callee.name == "struct.pack_into":
                return Handling.WRITES
            is_read = callee.name in (_READERS if depth == 1 else ("builtins.len", "builtins.print"))
            return Handling.READS if is_read else Handling.ANY
        functions = [callee] if isinstance(callee, Function) else []
        if isinstance(call.func, ast.Attribute) and not callee:  # any method of that name
            classes = [cls for cls in self._names.definitions() if isinstance(cls, Class)]
            if ast.unparse(call.func.value) == "self" and not any(call.func.attr in cls.stored for cls in classes):
                functions = [cls.methods[call.func.attr] for cls in classes if call.func.attr in cls.methods]
        if not functions or any(isinstance(argument, ast.Starred) for argument in call.args):
            return Handling.ANY
        found = Handling.READS
        for function in functions:
            parameters = function.positional[function.has_receiver :]
            if index >= len(parameters):
                return Handling.ANY
            inside = self.local(function.module, function.node, parameters[index].arg, depth)
            found |= inside and inside | Handling.NAMES
        return found
