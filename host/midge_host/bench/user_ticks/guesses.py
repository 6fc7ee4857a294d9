"""What a name, and the use that a constructor makes of it, say about a value that must be made up."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class

Span = tuple[float, float]
LENGTH = (-1, -1)  # stands for the length that most buffers have

_SPANS: dict[str, Span] = {
    "size length len n num count taps window capacity samples channels points pixels leds": LENGTH,
    "width height w h cols columns rows stride": (8, 8),
    "rate fs sr baud baudrate": (1000, 1000),
    "frequency freq hz cutoff fc": (20, 100),
    "dt period interval": (0.005, 0.015),
    "min minimum low lo lower start offset": (0, 0),
    "max maximum high hi upper limit": (100, 100),
}
_SPAN_OF_WORD = {word: span for words, span in _SPANS.items() for word in words.split()}
_TAKE_SEQUENCES = {"len", "list", "tuple", "sum", "sorted", "enumerate", "zip", "reversed", "array", "memoryview"}
_TAKE_INTS = {"range", "bytearray", "Pin"}
_SEQUENCE_NAMES = {"list", "List", "Sequence", "Iterable", "tuple", "array"}


@dataclass(frozen=True)
class WithMembers:
    """Any object that has them."""

    names: frozenset[str]


@dataclass(frozen=True)
class OneOf:
    """The members of an enumeration."""

    name: str
    members: tuple[int, ...]


Kind = t.Type | WithMembers | OneOf | str  # a string is itself
_ANY_KIND: Sequence[Kind] = (t.INT, t.FLOAT, t.List(t.FLOAT), t.List(t.INT), t.BYTEARRAY, t.FOREIGN, t.NONE)


def span_of(name: str) -> Span | None:
    """The numbers that suit a name. Its last word counts most, as in `max_rate`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return next((_SPAN_OF_WORD[word] for word in map(str.lower, reversed(words)) if word in _SPAN_OF_WORD), None)


def kinds_of(cls: Class, parameter: ast.arg, fields: dict[str, t.Type]) -> list[Kind]:
    """What a constructor's parameter may be, the likeliest first, where no annotation gives a type of the subset."""
    name = parameter.arg
    holders = [
        target.attr
        for node in ast.walk(cls.methods["__init__"].node)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target, value in _pairs(node)
        if isinstance(target, ast.Attribute) and isinstance(value, ast.Name) and value.id == name
    ]
    spellings = {name, *(f"self.{holder}" for holder in holders)}
    nodes = [node for method in cls.functions for node in ast.walk(method.node)]
    members = {node.attr for node in nodes if isinstance(node, ast.Attribute) and _is(node.value, spellings)}
    kinds: list[Kind] = list(_annotated(parameter))
    kinds += [WithMembers(frozenset(members))] if members else []
    stored = [fields[holder] for holder in holders if holder in fields]
    kinds += [type_ for type_ in stored if not t.is_mixed(type_)]
    kinds += [kind for node in nodes for kind in _used_as(node, spellings)]
    span = span_of(name)
    is_whole = span is not None and isinstance(span[0], int)
    kinds += [t.INT if is_whole or not stored else t.FLOAT, *_ANY_KIND]
    return list(dict.fromkeys(kinds))


def _pairs(node: ast.Assign | ast.AnnAssign) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            yield from zip(target.elts, node.value.elts, strict=False)
        else:
            yield target, node.value


def _is(node: ast.expr, spellings: set[str]) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in spellings


def _annotated(parameter: ast.arg) -> Iterator[Kind]:
    words = set(re.findall(r"\w+", ast.unparse(parameter.annotation))) if parameter.annotation else set()
    if "Callable" in words:
        yield t.FOREIGN
    elif words & _SEQUENCE_NAMES:
        yield t.List(t.INT if "int" in words else t.FLOAT)
    elif "str" in words:
        yield "a"


def _used_as(node: ast.AST, spellings: set[str]) -> Iterator[Kind]:
    match node:
        case ast.Call(function) if _is(function, spellings):
            yield t.FOREIGN
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments) if arguments:
            if not _is(arguments[-1], spellings):
                return
            if name in _TAKE_INTS:
                yield t.INT
            elif name == "float":
                yield t.FLOAT
            elif name in _TAKE_SEQUENCES:
                is_whole = name == "array" and ast.unparse(arguments[0]) not in ("'f'", "'d'")
                yield t.BYTEARRAY if name == "memoryview" else t.List(t.INT if is_whole else t.FLOAT)
        case ast.Subscript(whole) | ast.For(iter=whole) | ast.comprehension(iter=whole) if _is(whole, spellings):
            yield t.List(t.FLOAT)
        case ast.BinOp(ast.List(), ast.Mult(), count) if _is(count, spellings):
            yield t.INT
