"""What an expression may give, and what arithmetic makes of that."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Function

_DEEPEST_TUPLE = 3


@dataclass(frozen=True)
class Literal:
    value: int


@dataclass(frozen=True)
class Given:
    """Something from where the survey cannot see, such as a constructor's argument. Its uses tell what it is."""

    origin: Hashable  # None where lowering will tell
    is_number: bool = False  # computed from the origin, and an int if that is


@dataclass(frozen=True)
class Items:
    """A tuple of a known length."""

    items: tuple["Kinds", ...]


@dataclass(frozen=True)
class Bag:
    """A list, or a tuple or generator of any length. The survey keeps the contents for each site."""

    site: ast.AST
    is_list: bool


@dataclass(frozen=True)
class Bound:
    function: Function
    receiver: "Kind"


@dataclass(frozen=True)
class Unusable:
    """By tick code."""

    reason: str


SIGNED = t.Scalar("int that may be negative")

Kind = t.Type | Literal | Given | Items | Bag | Bound | Unusable  # an object of a @value class is an Instance too
Kinds = frozenset[Kind]

NOTHING: Kinds = frozenset()
PENDING = Given(None)


def one(kind: Kind) -> Kinds:
    return frozenset([kind])


def join(*groups: Iterable[Kind]) -> Kinds:
    """Tuples of one length become one."""
    found = {kind for group in groups for kind in group}
    tuples = [kind for kind in found if isinstance(kind, Items)]
    for length in {len(kind.items) for kind in tuples} if len(tuples) > 1 else ():
        alike = [kind for kind in tuples if len(kind.items) == length]
        found.difference_update(alike)
        found.add(Items(tuple(join(*column) for column in zip(*(kind.items for kind in alike), strict=True))))
    return frozenset(found)


def tuple_of(items: Iterable[Kinds]) -> Kinds:
    made = Items(tuple(items))
    return one(made if _depth(made) <= _DEEPEST_TUPLE else PENDING)


def of_type(type_: t.Type) -> Kinds:
    match type_:
        case t.Union(members):
            return join(*map(of_type, members))
        case t.Tuple(items) if not t.is_list(type_):
            return one(Items(tuple(map(of_type, items))))
        case t.Value(cls):
            return one(t.Instance(cls))
    return one(type_)


def is_integer(kind: Kind) -> bool:
    return isinstance(kind, Literal) or kind == SIGNED or (isinstance(kind, t.Scalar) and t.is_integer(kind))


def is_large(kind: Kind) -> bool:
    return kind == t.U32 or (isinstance(kind, Literal) and kind.value > t.RANGES[t.INT][1])


def is_signed(kind: Kind) -> bool:
    return kind == SIGNED or (isinstance(kind, Literal) and kind.value < 0)


def arithmetic(operator: ast.operator, left: Kind, right: Kind) -> Kinds:
    """Nothing where either is no number."""
    pair = left, right
    if not all(is_integer(kind) or kind == t.FLOAT or isinstance(kind, Given) for kind in pair):
        return NOTHING
    if isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor | ast.LShift | ast.RShift):
        return one(_integer(operator, left, right))
    if t.FLOAT in pair or isinstance(operator, ast.Div) or (isinstance(operator, ast.Pow) and is_signed(right)):
        return one(t.FLOAT)
    unknown = frozenset(Given(kind.origin, is_number=True) for kind in pair if isinstance(kind, Given))
    return unknown or one(_integer(operator, left, right))


def _integer(operator: ast.operator, left: Kind, right: Kind) -> Kind:
    pair = left, right
    if isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor) and left == right == t.BOOL:
        return t.BOOL
    if isinstance(operator, ast.BitAnd):
        masks = [kind for kind in pair if isinstance(kind, Literal) and kind.value >= 0]
        if masks:
            return t.U32 if all(map(is_large, masks)) else t.INT
    elif isinstance(operator, ast.Mod):
        return t.U32 if is_large(right) and right != Literal(2**31) else t.INT
    elif isinstance(operator, ast.Sub) or any(map(is_signed, pair)):
        return SIGNED
    return t.U32 if any(map(is_large, pair)) else t.INT


def _depth(kind: Kind) -> int:
    inner = (_depth(part) for item in kind.items for part in item) if isinstance(kind, Items) else ()
    return max(inner, default=0) + isinstance(kind, Items)
