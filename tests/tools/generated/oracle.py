"""Says what a compiled tick may do, by running its source on CPython. It shares no code with the compiler.

The source's operators are rewritten into calls, which do what CPython does but round floats to the build's
precision, and note each moment at which an unmasked int has passed 32 bits.
"""

import ast
import math
import operator
import struct
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce, wraps
from types import SimpleNamespace

from tools.generated.grammar import LEAVES
from tools.generated.reals import UNLIKE_MICROPYTHON, Doubles, Singles

INT, U32, EITHER = range(-(2**31), 2**31), range(2**32), range(-(2**31), 2**32)
_INT64 = range(-(2**63), 2**63)
_MOST_STEPS = 5000
_LONGEST_SHIFT = 100  # a longer one leaves the same low bits, and passes 64 bits as surely

_MASKS, _MODULI = ({ast.unparse(ast.parse(text)) for text in LEAVES[kind]} for kind in ("mask", "modulus"))
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}  # fmt: skip
# The low bits of their results depend only on the low bits of their operands.
_WRAPPING = ("add", "sub", "mul", "and_", "or_", "xor", "lshift", "pow", "neg", "pos", "invert")


@dataclass(frozen=True)
class Outcome:
    error: str | None
    result: object
    arguments: object  # as the call left them


@dataclass
class Verdict:
    outcome: Outcome | None = None  # None if the call ran too long
    overflows: list[Outcome] = field(default_factory=list)  # what may happen instead
    doubts: set[str] = field(default_factory=set)  # of `reals.py`

    @property
    def allowed(self):
        return [self.outcome, *self.overflows]


class _TooLong(BaseException):
    pass


def observe(call, arguments):
    try:
        result = call(*arguments)
    except (ArithmeticError, AssertionError, IndexError, ValueError) as error:
        return Outcome(type(error).__name__, None, _plain(arguments))
    return Outcome(None, _plain(result), _plain(arguments))


def _plain(value):
    """Text for each number, so that 1, 1.0 and True differ, as do the two zeros, and NaN equals itself."""
    if isinstance(value, tuple | array | bytearray):
        return tuple(map(_plain, value))
    if hasattr(value, "__dict__"):
        return type(value).__name__, {name: _plain(item) for name, item in vars(value).items()}
    return repr(value)


class Oracle:
    def __init__(self, source, float_size):
        self._reals = reals = Doubles() if float_size == 8 else Singles()
        self._names = {"oracle": self}
        self._verdict, self._arguments, self._steps = Verdict(), (), 0
        tree = ast.fix_missing_locations(_Rewriter(reals.round).visit(ast.parse(source)))
        exec(compile(tree, "<generated>", "exec"), self._names)
        conversions = {name: partial(self._narrowing, getattr(math, name)) for name in ("floor", "ceil", "trunc")}
        self._names |= {
            "math": SimpleNamespace(**reals.library(), **conversions),
            "struct": SimpleNamespace(pack_into=self._pack_into, unpack_from=self._unpack_from),
            "floats": partial(array, "d" if float_size == 8 else "f"),
            "float": reals.round,
            "int": partial(self._narrowing, int),
            "round": partial(self._narrowing, round),
            "abs": partial(self._narrowing, abs),
            "pow": partial(self.operate, "pow", "exact"),
            "divmod": lambda x, y: (self.operate("floordiv", "exact", x, y), self.operate("mod", "exact", x, y)),
            "sum": lambda items, start=0: reduce(partial(self.operate, "add", "exact"), items, start),
            "min": partial(self._extreme, min),
            "max": partial(self._extreme, max),
            "range": self._range,
            "enumerate": self._enumerate,
        }

    def judge(self, name, arguments):
        self._steps = 0
        self._arguments = eval(arguments, self._names)
        self._verdict = verdict = Verdict()
        self._reals.doubts = verdict.doubts
        with suppress(_TooLong):
            verdict.outcome = observe(self._names[name], self._arguments)
        self._verdict, self._reals.doubts = Verdict(), set()
        return verdict

    def operate(self, name, context, *operands):
        """The context is `masked`, `wide` (under a mask, but through `>>`, `//` or `%`) or `exact`."""
        self.step()
        if not all(isinstance(operand, int | float) for operand in operands):
            return getattr(operator, name)(*operands)
        is_real = name == "truediv" or (name in ("pow", "product") and operands[1] < 0)
        if is_real or any(isinstance(operand, float) for operand in operands):
            return self._reals.operate(name, *operands)
        if name == "lshift":
            operands = operands[0], min(operands[1], _LONGEST_SHIFT)
        elif name == "invert":
            operands = (int(operands[0]),)
        elif name in ("pow", "product"):
            name = "pow"
            if context != "masked":
                self._may_overflow(operands[0], INT)
        result = getattr(operator, name)(*operands)
        if context == "wide":
            self._may_overflow(result, _INT64)
        elif context == "exact":
            has_word = name != "pow" and any(operand not in INT for operand in operands)
            self._may_overflow(result, EITHER if has_word else INT)
        return result

    def step(self):
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooLong

    def kept(self, value):
        """A result past 32 bits may be found out only here, after later operands have had their effects."""
        for item in value if isinstance(value, tuple) else [value]:
            self._may_overflow(item, EITHER)
        return value

    def compared(self, value):
        self._unlike_micropython(hasattr(value, "__dict__"))  # it does not try `b < a` for `a > b`
        return value

    def searched(self, container):
        self._unlike_micropython(isinstance(container, array))
        return container

    def typed_function(self, annotations, function):
        """Check the arguments and the result against their annotations."""
        names = function.__code__.co_varnames[: function.__code__.co_argcount]

        @wraps(function)
        def checked(*arguments, **keywords):
            bound = dict(zip(names, arguments, strict=False)) | keywords
            result = function(**{name: self._as(annotations.get(name), value) for name, value in bound.items()})
            return self._as(annotations.get("return"), result)

        return checked

    def typed_class(self, annotations, cls):
        cls.__setattr__ = lambda owner, name, value: object.__setattr__(
            owner, name, self._as(annotations.get(name), value)
        )
        return cls

    def _as(self, annotation, value):
        if annotation is None or value is None:
            return value
        if annotation.startswith("tuple[") and "..." not in annotation:
            return tuple(map(self._as, annotation[len("tuple[") : -1].split(", "), value))
        annotation = annotation.removesuffix(" | None")
        self._unlike_micropython(
            type(value) in (bool, int) and type(value).__name__ != annotation.replace("U32", "int")
        )
        if annotation in ("int", "U32"):
            if int(value) not in (INT if annotation == "int" else U32):
                raise OverflowError
            return int(value)
        if annotation != "float":
            return value
        if isinstance(value, int) and self._reals.round(value) != value:  # unless only arithmetic meets it
            self._may_overflow(value, range(0))
        return self._reals.round(value)

    def _unlike_micropython(self, is_so):
        if is_so:
            self._verdict.doubts.add(UNLIKE_MICROPYTHON)

    def _may_overflow(self, value, limits):
        if isinstance(value, int) and int(value) not in limits:
            self._verdict.overflows.append(Outcome("OverflowError", None, _plain(self._arguments)))
        return value

    def _narrowing(self, function, value):
        is_word = isinstance(value, int) and value >= 2**31
        return self._may_overflow(function(value), EITHER if is_word else INT)

    def _extreme(self, function, *arguments):
        return function(*map(self.kept, arguments), key=self.compared)

    def _range(self, *limits):
        for limit in limits:
            self._may_overflow(limit, INT)
        numbers = range(*limits)
        self._may_overflow(len(numbers[: 2**31]), INT)
        return numbers

    def _enumerate(self, items, start=0):
        self._may_overflow(start, INT)
        return ((self._may_overflow(number, INT), item) for number, item in enumerate(items, start))

    def _pack_into(self, format_, buffer, offset, *values):
        """Into a copy first: what CPython leaves in the buffer after an error is not specified."""
        packed = bytearray(buffer)
        _with_value_errors(struct.pack_into, format_, packed, offset, *values)
        buffer[:] = packed

    def _unpack_from(self, *arguments, **keywords):
        self._unlike_micropython(keywords)
        items = _with_value_errors(partial(struct.unpack_from, **keywords), *arguments)
        return tuple(self._reals.round(item) if isinstance(item, float) else item for item in items)


def _with_value_errors(function, *arguments):
    try:
        return function(*arguments)
    except struct.error as error:
        raise ValueError from error


def _call(method, *arguments):
    nodes = [one if isinstance(one, ast.AST) else ast.Constant(one) for one in arguments]
    return ast.Call(ast.Attribute(ast.Name("oracle", ast.Load()), method, ast.Load()), nodes, [])


def _is_mask(name, node):
    """A float's `% 8` is no mask, so the grammar writes a modulus as `2**3` where the other operand is an int."""
    if name == "mod":
        return ast.unparse(node) in _MODULI
    return name == "and_" and ast.unparse(node) in _MASKS


class _Rewriter(ast.NodeTransformer):
    def __init__(self, round_):
        self._round = round_

    def visit_Constant(self, node):
        return ast.Constant(self._round(node.value)) if isinstance(node.value, float) else node

    def visit_BinOp(self, node):
        return self._arithmetic(node, "exact")

    visit_UnaryOp = visit_IfExp = visit_BinOp

    def visit_Tuple(self, node):
        self.generic_visit(node)
        return _call("kept", node) if isinstance(node.ctx, ast.Load) else node

    def visit_Compare(self, node):
        self.generic_visit(node)
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            node.comparators = [_call("searched", *node.comparators)]
        elif not isinstance(node.ops[0], ast.Is | ast.IsNot):
            node.left, *node.comparators = (_call("compared", one) for one in (node.left, *node.comparators))
        return node

    def visit_AugAssign(self, node):
        """Python evaluates the parts of the target once, then reads it, then evaluates the right side."""
        target, setup = node.target, []
        for part in ("value", "slice"):
            if hasattr(target, part):
                setup.append(ast.Assign([ast.Name(f"_{part}", ast.Store())], self.visit(getattr(target, part))))
                setattr(target, part, ast.Name(f"_{part}", ast.Load()))
        current = ast.parse(ast.unparse(target), mode="eval").body
        return [*setup, ast.Assign([target], self.visit(ast.BinOp(current, node.op, node.value)))]

    def visit_For(self, node):
        self.generic_visit(node).body.insert(0, ast.Expr(_call("step")))
        return node

    def visit_AnnAssign(self, node):
        return node

    def visit_FunctionDef(self, node):
        annotated = {one.arg: one.annotation for one in node.args.args + node.args.kwonlyargs}
        node.decorator_list.append(self._typed("typed_function", annotated | {"return": node.returns}))
        node.body = [self.visit(one) for one in node.body]
        node.body = [one for made in node.body for one in (made if isinstance(made, list) else [made])]
        return node

    def visit_ClassDef(self, node):
        fields = {one.target.id: one.annotation for one in node.body if isinstance(one, ast.AnnAssign)}
        self.generic_visit(node).decorator_list.append(self._typed("typed_class", fields))
        return node

    def _typed(self, method, annotations):
        texts = {name: ast.unparse(node) for name, node in annotations.items() if node}
        return ast.parse(f"lambda made: oracle.{method}({texts}, made)", mode="eval").body

    def _arithmetic(self, node, context):
        if isinstance(node, ast.IfExp):
            inner = "masked" if context == "masked" else "exact"
            return ast.IfExp(self.visit(node.test), *(self._arithmetic(one, inner) for one in (node.body, node.orelse)))
        if not isinstance(node, ast.BinOp | ast.UnaryOp):
            return self.visit(node)
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        name = _OPERATORS[type(node.op)]
        if isinstance(node, ast.UnaryOp):
            return _call("operate", name, context, self._arithmetic(node.operand, context))
        if _is_mask(name, node.right) or (name == "and_" and _is_mask(name, node.left)):
            left = right = context = "masked"
        elif name in ("truediv", "matmul") or (name == "pow" and context != "masked"):
            left = right = context = "exact"
        else:
            left = right = context = "wide" if context == "masked" and name not in _WRAPPING else context
        if name in ("lshift", "rshift", "pow"):
            right = "exact"
        if name == "pow" and isinstance(node.right, ast.Constant):
            name = "product"
        return _call("operate", name, context, self._arithmetic(node.left, left), self._arithmetic(node.right, right))
