"""The kinds that a call gives: of the program's own functions by running them, and of others by their names."""

import ast
from collections.abc import Mapping
from typing import TYPE_CHECKING

from midge_tools.compiler import containers, enumerations, outside
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.inference.kinds import (
    NOTHING,
    SIGNED,
    Bag,
    Bound,
    Given,
    Kind,
    Kinds,
    Literal,
    Unusable,
    arithmetic,
    is_integer,
    join,
    one,
    tuple_of,
)  # fmt: skip
from midge_tools.compiler.inference.uses import RESULT, Use, item_of

if TYPE_CHECKING:
    from midge_tools.compiler.inference.frame import Frame

_RESULTS: dict[str, Kind] = {
    **dict.fromkeys(("int", "math.floor", "math.ceil", "math.trunc", "time.ticks_diff"), SIGNED),
    **dict.fromkeys(("len", "ord", "struct.calcsize", "int.from_bytes", "random.getrandbits", "random.randint"), t.INT),
    **dict.fromkeys(("bool", "isinstance", "hasattr", "callable", "any", "all"), t.BOOL),
    **dict.fromkeys(("math.isnan", "math.isinf", "math.isfinite"), t.BOOL),
    **dict.fromkeys(("float", "random.random", "random.uniform"), t.FLOAT),
    **dict.fromkeys(("str", "repr", "format", "chr", "hex"), t.Foreign("str")),
    "dict": Unusable("a dict; use an object with fields, or a tuple indexed by int constants"),
    "set": Unusable("a set; use the bits of an int"),
    "collections.deque": Unusable("a deque; use a buffer and an index"),
    "struct.pack": t.BYTES,
}
_SIZED = ("bytearray", "bytes", "midge.subset.floats", "midge.subset.ints", "midge.subset.shorts")
_TAKE_TICKS = [t.Static(External(name)) for name in (outside.TICKS_ADD, outside.TICKS_DIFF)]
_ADDING = ("append", "insert")


def evaluate(frame: "Frame", node: ast.Call) -> Kinds:
    arguments = [frame.evaluate(argument) for argument in node.args]
    keywords = {keyword.arg or "": frame.evaluate(keyword.value) for keyword in node.keywords}
    match node.func:
        case ast.Name("const") | ast.Attribute(attr="const") if arguments:
            return arguments[0]
        case ast.Attribute(owner, name) if name in (*_ADDING, "extend", "pop"):
            if lists := [kind for kind in frame.evaluate(owner) if isinstance(kind, Bag)]:
                for bag in lists if arguments and name != "pop" else ():
                    frame.survey.fill(bag.site, arguments[-1] if name in _ADDING else frame.elements(arguments[-1]))
                return frame.elements(frozenset(lists)) if name == "pop" else one(t.NONE)
    return join(*(_call(frame, node, callee, arguments, keywords) for callee in frame.evaluate(node.func)))


def _call(frame: "Frame", node: ast.Call, callee: Kind, arguments: list[Kinds], keywords: Mapping[str, Kinds]) -> Kinds:
    def run(function: Function, *receiver: Kind) -> Kinds:
        given = [*map(one, receiver)]
        for argument, value in zip(node.args, arguments, strict=True):
            given += [value] * (len(function.positional) if isinstance(argument, ast.Starred) else 1)
        return frame.survey.call(frame, node, function, given, keywords)

    if callee in _TAKE_TICKS:
        frame.uses.note(join(*arguments), Use.INT)
        frame.uses.note(join(*arguments), t.TICKS)
    match callee:
        case Bound(function, receiver):
            return run(function, receiver)
        case t.Static(Function() as function):
            return run(function)
        case t.Static(Class(is_enumeration=True) as cls):
            return one(enumerations.type_of(cls))
        case t.Static(Class() as cls):
            if "__init__" in cls.methods:
                run(cls.methods["__init__"], t.Instance(cls))
            return one(t.Instance(cls))
        case t.Instance(cls) if "__call__" in cls.methods:
            return run(cls.methods["__call__"], callee)
        case t.Static(External() as external) if not outside.is_outside(external) or external.name in _RESULTS:
            return _library(frame, node, external.name.removeprefix("builtins."), arguments)
        case t.Static(External() as external) if made := outside.made_by(external):
            return one(made)
        case t.Scalar():
            return NOTHING
    frame.uses.note([callee], Use.CALL)
    if frame.is_in_tick and _is_interpreters(frame, node, callee):
        frame.uses.note(join(*arguments), Use.INT)  # the interpreter is given no floats, which would allocate
    return one(item_of(callee, RESULT)) if isinstance(callee, Given) else frame.unknown(node)


def _is_interpreters(frame: "Frame", node: ast.Call, callee: Kind) -> bool:
    """So is the method of anything given, if no class of the program has that name."""
    if not isinstance(node.func, ast.Attribute):
        return isinstance(callee, t.Foreign)
    name = node.func.attr
    is_own = any(name in cls.methods or cls.is_field(name) for cls in frame.survey.named_classes)
    return any(
        isinstance(kind, t.Foreign) or (isinstance(kind, Given) and kind.origin is not None and not is_own)
        for kind in frame.evaluate(node.func.value)
    )


def _library(frame: "Frame", node: ast.Call, name: str, arguments: list[Kinds]) -> Kinds:
    everything = join(*arguments)
    if name.startswith("math.") or name in ("float", "int", "round"):
        frame.uses.note(everything, Use.WITH_FLOAT)
    if name == "range" or (name in _SIZED and not any(isinstance(kind, t.Buffer | Bag) for kind in everything)):
        frame.uses.note(everything, Use.INT)
    if name == "len":
        frame.uses.note(everything, Use.SEQUENCE)
    if name in _RESULTS or name.startswith("math."):
        return one(_RESULTS.get(name, t.FLOAT))
    match name, arguments:
        case "range", _:
            return frame.bag(node, one(t.INT), is_list=False)
        case "round", [_]:
            return one(SIGNED)
        case "round", [number, _]:
            return number
        case "abs", [number]:
            return frozenset(t.INT if is_integer(kind) else kind for kind in number)
        case "min" | "max", [sequence]:
            return frame.elements(sequence)
        case "min" | "max", _:
            frame.uses.note(everything, Use.WITH_FLOAT if t.FLOAT in everything else Use.NUMBER)
            return everything - {t.NONE}
        case "sum", [sequence, *rest]:
            return _combined(ast.Add(), frame.elements(sequence), join(*rest) or one(Literal(0)))
        case "pow", [x, y]:
            return _combined(ast.Pow(), x, y)
        case "divmod", [x, y]:
            return tuple_of([_combined(ast.FloorDiv(), x, y)] * 2)
        case "list" | "sorted" | "tuple" | "reversed" | "iter", _:
            return frame.bag(node, frame.elements(everything), name in ("list", "sorted"))
        case "enumerate", [sequence, *_]:
            return frame.bag(node, tuple_of([one(t.INT), frame.elements(sequence)]), is_list=False)
        case "zip", _:
            return frame.bag(node, tuple_of(map(frame.elements, arguments)), is_list=False)
    return _buffer(frame, node, arguments) or frame.unknown(node)


def _combined(symbol: ast.operator, lefts: Kinds, rights: Kinds) -> Kinds:
    return join(*(arithmetic(symbol, left, right) for left in lefts for right in rights))


def _buffer(frame: "Frame", node: ast.Call, arguments: list[Kinds]) -> Kinds:
    """One for each typecode, or each buffer that is viewed, that the call may be given."""
    found: set[Kind] = set()
    for kind in join(*arguments[:2]) or [t.NONE]:
        part = kind if isinstance(kind, t.Buffer | t.Static) else None
        try:
            made = containers.made_by(frame.survey.names, frame.module, node, lambda _, part=part: part)  # type: ignore[misc]
        except Refusal as refusal:
            found.add(Unusable(f"not usable: {refusal.message}"))
            continue
        found |= {made} if isinstance(made, t.Buffer) else set()
    if not found and ast.unparse(node.func) == "memoryview":
        frame.uses.note(join(*arguments), Use.SEQUENCE)
        return frozenset(kind for kind in join(*arguments) if isinstance(kind, Given)) or one(Given(None))
    return frozenset(found)
