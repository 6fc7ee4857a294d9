"""Gives the kinds of an expression, at one point of one call."""

import ast
import operator
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING

from midge_tools.compiler import enumerations
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.inference import calls, statements
from midge_tools.compiler.inference.kinds import (
    NOTHING,
    PENDING,
    SIGNED,
    Bag,
    Bound,
    Given,
    Items,
    Kind,
    Kinds,
    Literal,
    Unusable,
    arithmetic,
    is_integer,
    is_signed,
    join,
    of_type,
    one,
    tuple_of,
)  # fmt: skip
from midge_tools.compiler.inference.uses import Use, item_of
from midge_tools.compiler.inheritance import super_class
from midge_tools.compiler.sources import Module

if TYPE_CHECKING:
    from midge_tools.compiler.inference.survey import Survey

_FOLDED = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.Pow: operator.pow,
}  # fmt: skip
_LARGEST_EXPONENT = 64
_METHODS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.MatMult: "matmul"}
_BITWISE = ast.BitAnd | ast.BitOr | ast.BitXor | ast.LShift | ast.RShift
_MATH_CONSTANTS = {External(f"math.{name}") for name in ("pi", "e", "tau", "inf", "nan")}
TEXT = t.Foreign("str")
DICT = Unusable("a dict; use an object with fields, or a tuple indexed by int constants")
SET = Unusable("a set; use the bits of an int")


class Frame:
    def __init__(
        self,
        survey: "Survey",
        module: Module,
        function: Function | None = None,
        in_body_of: Class | None = None,
        is_in_tick: bool = False,
    ) -> None:
        self.survey = survey
        self.uses = survey.uses
        self.module = module
        self.function = function
        self.is_in_tick = is_in_tick
        self.locals: dict[str, Kinds] = {}  # and what a test has told of a field, under `self.name`
        self.is_reachable = True
        self.is_supposed = False  # reached only if something given is None, with no sign that it can be
        self.may_catch = False
        self.result = NOTHING
        self._class = in_body_of

    def unknown(self, node: ast.AST) -> Kinds:
        return one(PENDING if self.is_in_tick else Given(node))

    def function_at(self, node: ast.AST) -> Kinds:
        """A lambda, or a nested function."""
        self.uses.note([Given(node)], Use.CALL)
        return one(Given(node))

    def evaluate(self, node: ast.expr) -> Kinds:
        self.survey.spend()
        match node:
            case ast.Constant(value):
                return one(_constant(value))
            case ast.Name(name):
                return self.locals[name] if name in self.locals else self._global(node)
            case ast.Attribute():
                return self._attribute_node(node)
            case ast.Subscript(whole, index):
                return self._subscript(node, self.evaluate(whole), index)
            case ast.Tuple(items) if not any(isinstance(item, ast.Starred) for item in items):
                return tuple_of(map(self.evaluate, items))
            case ast.Tuple(items) | ast.List(items):
                return self.bag(node, join(*map(self.evaluate, items)), isinstance(node, ast.List))
            case ast.Starred(whole):
                return self.elements(self.evaluate(whole))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return self.bag(node, self._comprehended(item, loops), isinstance(node, ast.ListComp))
            case ast.BinOp(left, symbol, right):
                return self.binary(node, symbol, left, right)
            case ast.UnaryOp(ast.Not()) | ast.Compare():
                statements.branch(self, node, lambda: None, lambda: None)
                return one(t.BOOL)
            case ast.UnaryOp(symbol, operand):
                return join(*(self._unary(node, symbol, kind) for kind in self.evaluate(operand)))
            case ast.BoolOp(symbol, values):
                *firsts, last = map(self.evaluate, values)
                dropped = {t.NONE} if isinstance(symbol, ast.Or) else set()
                return join(*(first - dropped for first in firsts), last)
            case ast.IfExp(test, then, otherwise):
                sides: list[Kinds] = []
                statements.branch(
                    self,
                    test,
                    lambda: sides.append(self.evaluate(then)),
                    lambda: sides.append(self.evaluate(otherwise)),
                )
                return join(*sides)
            case ast.NamedExpr(target, value):
                self.locals[target.id] = self.evaluate(value)
                return self.locals[target.id]
            case ast.Call():
                return calls.evaluate(self, node)
            case ast.Lambda():
                return self.function_at(node)
            case ast.JoinedStr():
                return one(TEXT)
            case ast.Dict() | ast.DictComp():
                return one(DICT)
            case ast.Set() | ast.SetComp():
                return one(SET)
        return self.unknown(node)

    def bag(self, site: ast.AST, items: Kinds, is_list: bool) -> Kinds:
        self.survey.fill(site, items)
        return one(Bag(site, is_list))

    def elements(self, sequence: Kinds) -> Kinds:
        self.uses.note(sequence, Use.SEQUENCE)
        return join(*map(self._elements, sequence))

    def attribute(self, node: ast.AST, owner: Kind, name: str) -> Kinds:
        match owner:
            case t.Instance(cls) if cls.is_field(name) or (cls, name) in self.survey.fields:
                return self.survey.read(cls, name)
            case t.Instance(cls) | t.Static(Class() as cls):
                return self._member(node, cls, owner, name)
            case t.Static(External()) if not self._is_named(node):  # or a linked list of them would never end
                pass
            case t.Static(Module() | External() as module):
                with suppress(Refusal):
                    found = self.survey.names.attribute(module, name)
                    return one(t.FLOAT) if found in _MATH_CONSTANTS else self.survey.of_definition(found)
            case t.Scalar():
                return NOTHING
        self.uses.note([owner], name)
        return self.unknown(node)

    def binary(self, node: ast.AST, symbol: ast.operator, left_node: ast.expr, right_node: ast.expr) -> Kinds:
        lefts, rights = self.evaluate(left_node), self.evaluate(right_node)
        if self._is_constant(left_node) and self._is_constant(right_node) and type(symbol) in _FOLDED:
            match *lefts, *rights:
                case Literal(x), Literal(y) if 0 < y <= _LARGEST_EXPONENT or isinstance(
                    symbol, ast.Add | ast.Sub | ast.Mult | ast.BitOr
                ):
                    return one(Literal(_FOLDED[type(symbol)](x, y)))
        return join(*(self._binary(node, symbol, *pair) for pair in product(lefts, rights)))

    def _binary(self, node: ast.AST, symbol: ast.operator, left: Kind, right: Kind) -> Kinds:
        pair = left, right
        for receiver, other, prefix in (left, right, ""), (right, left, "r"):
            name = f"__{prefix}{_METHODS.get(type(symbol))}__"
            if isinstance(receiver, t.Instance) and name in receiver.cls.methods:
                return self.survey.call(self, node, receiver.cls.methods[name], [one(receiver), one(other)], {})
        if isinstance(left, Given) and isinstance(right, t.Instance) and isinstance(symbol, ast.Add | ast.Sub):
            return self._binary(node, symbol, right, right)  # what a vector is added to is a vector
        for whole, other in pair, pair[::-1]:
            if isinstance(whole, Bag | Items | t.Table | t.Buffer):
                if isinstance(symbol, ast.Mult):
                    self.uses.note([other], Use.INT)
                if isinstance(whole, t.Buffer):
                    return one(whole)
                added = self._elements(other) if isinstance(symbol, ast.Add) else NOTHING
                is_list = whole.is_list if isinstance(whole, Bag) else isinstance(whole, t.List)
                return self.bag(node, join(self._elements(whole), added), is_list)
        if left is TEXT or (isinstance(left, t.Static) and isinstance(left.target, str)):
            return one(TEXT)
        left, right = (t.INT if isinstance(kind, t.Static) else kind for kind in pair)  # such as Pin.IRQ_RISING
        pair = left, right
        with_float = t.FLOAT in pair or isinstance(symbol, ast.Div)
        self.uses.note(pair, Use.INT if isinstance(symbol, _BITWISE) else Use.WITH_FLOAT if with_float else Use.NUMBER)
        return arithmetic(symbol, *pair)

    def _unary(self, node: ast.AST, symbol: ast.unaryop, kind: Kind) -> Kinds:
        self.uses.note([kind], Use.INT if isinstance(symbol, ast.Invert) else Use.NUMBER)
        match kind:
            case Literal(value) if not isinstance(symbol, ast.UAdd):
                return one(Literal(-value - isinstance(symbol, ast.Invert)) if self._is_constant(node) else SIGNED)
            case Given(origin):
                return one(Given(origin, is_number=True))
        return NOTHING if kind == t.NONE else one(SIGNED if is_integer(kind) else kind)

    def _is_named(self, node: ast.AST) -> bool:
        """Whether it is a module's name, or a chain of attributes from one."""
        if isinstance(node, ast.Attribute):
            return self._is_named(node.value)
        return isinstance(node, ast.Name) and node.id not in self.locals

    def _is_constant(self, node: ast.AST) -> bool:
        """Only these are folded, so that counting in a loop does not make ever more literals."""
        names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
        return not any(name in self.locals for name in names) and not any(
            isinstance(part, ast.Attribute | ast.Subscript | ast.Call) for part in ast.walk(node)
        )

    def _global(self, node: ast.Name) -> Kinds:
        if self._class and node.id in self._class.assignments:
            return self.survey.class_level(self._class, node.id)
        with suppress(Refusal):
            found = self.survey.names.lookup(self.module, node.id)
            return one(t.FLOAT) if found in _MATH_CONSTANTS else self.survey.of_definition(found)
        return self.unknown(node)

    def _attribute_node(self, node: ast.Attribute) -> Kinds:
        if (path := statements.path_of(node)) in self.locals:
            return self.locals[path]
        function = self.function
        if function and function.positional and (after := super_class(function.owner, node.value)):
            receivers = self.locals.get(function.positional[0].arg, NOTHING)
            base = after.base
            return (
                join(*(self._member(node, base, kind, node.attr) for kind in receivers)) if base else self.unknown(node)
            )
        return join(*(self.attribute(node, owner, node.attr) for owner in self.evaluate(node.value)))

    def _member(self, node: ast.AST, cls: Class, receiver: Kind, name: str) -> Kinds:
        method = cls.methods.get(name)
        if cls.is_enumeration and name in cls.assignments:
            return one(enumerations.type_of(cls))
        if not method:
            return self.survey.class_level(cls, name) if name in cls.assignments else self.unknown(node)
        if method.kind == "classmethod":
            return one(Bound(method, t.Static(receiver.cls) if isinstance(receiver, t.Instance) else receiver))
        if method.kind == "staticmethod" or not isinstance(receiver, t.Instance):
            return one(t.Static(method))
        if method.kind == "property":
            return self.survey.call(self, node, method, [one(receiver)], {})
        return one(Bound(method, receiver))

    def indices(self, index: ast.expr, wholes: Kinds) -> Kinds:
        is_sequence = not any(isinstance(whole, t.Instance | Unusable) for whole in wholes)
        parts = [index.lower, index.upper, index.step] if isinstance(index, ast.Slice) else [index]
        found = join(*(self.evaluate(part) for part in parts if part))
        if is_sequence and wholes:
            self.uses.note(found, Use.INT)
        return found

    def _subscript(self, node: ast.Subscript, wholes: Kinds, index: ast.expr) -> Kinds:
        indices, found = self.indices(index, wholes), []
        for whole in wholes:
            match whole, [*indices]:
                case t.Instance(cls), _ if "__getitem__" in cls.methods:
                    found.append(self.survey.call(self, node, cls.methods["__getitem__"], [one(whole), indices], {}))
                case Unusable() | t.Static() | t.Foreign(), _:
                    found.append(self.unknown(node))
                case Items(), _ if isinstance(index, ast.Slice):
                    found.append(self.bag(node, self._elements(whole), is_list=False))
                case _ if isinstance(index, ast.Slice):
                    self.uses.note([whole], Use.SEQUENCE)
                    found.append(one(whole))
                case Items(items), [Literal(at)] if -len(items) <= at < len(items) and self._is_constant(index):
                    found.append(items[at])
                case _:
                    found.append(self.elements(one(whole)))
        return join(*found)

    def _elements(self, sequence: Kind) -> Kinds:
        match sequence:
            case Items(items):
                return join(*items)
            case Bag(site):
                return self.survey.contents[site]
            case t.Buffer(item=item, bounds=bounds):
                return one(SIGNED if bounds and is_signed(Literal(bounds[0])) else item)
            case t.Table(item):
                return of_type(item)
            case Given():
                return one(item_of(sequence))
            case t.Scalar():
                return NOTHING
        return one(PENDING)

    def _comprehended(self, item: ast.expr, loops: list[ast.comprehension]) -> Kinds:
        outer = dict(self.locals)
        for loop in loops:
            statements.assign(self, loop.target, self.elements(self.evaluate(loop.iter)))
            for test in loop.ifs:
                self.evaluate(test)
        found = self.evaluate(item)
        self.locals = outer
        return found


def _constant(value: object) -> Kind:
    match value:
        case None:
            return t.NONE
        case bool():
            return t.BOOL
        case int():
            return Literal(value)
        case float():
            return t.FLOAT
        case str():
            return t.Static(value)
        case bytes():
            return t.BYTES
    return Unusable(f"a {type(value).__name__}")
