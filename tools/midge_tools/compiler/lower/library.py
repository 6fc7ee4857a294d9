"""The built-in, `math` and `struct` functions that tick code may call."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import (
    attributes,
    calls,
    conditions,
    expressions,
    integers,
    loops,
    operators,
    packing,
    sequences,
    slices,
)
from midge_tools.compiler.lower.builder import Builder, items

Lowering = Callable[..., ir.Expression]  # of the builder, then the arguments

# Each has a checked wrapper, `mg_math_<name>`, in c/tick.h.
_UNARY_MATH = (
    "sqrt", "fabs", "sin", "cos", "tan", "asin", "acos", "atan",
    "exp", "expm1", "log2", "log10", "sinh", "cosh", "tanh",
)  # fmt: skip
_BINARY_MATH = ("atan2", "pow", "fmod", "copysign")
_NEVER_RAISE = ("fabs", "atan", "atan2", "tanh", "copysign", "isfinite", "isinf", "isnan")
_MANY = 255
_FOR_MORE_ARGUMENTS = {
    "round": "to keep decimals, write round(x * 100.0) / 100.0",
    "int": "add up the digits in a loop, as n = n * 16 + digit",
    "pow": "square and multiply in a loop, as a = a * a % m",
}
_INSTEAD = {
    "math.hypot": "MicroPython has no math.hypot; write sqrt(x * x + y * y)",
    "struct.pack": "struct.pack() allocates; write struct.pack_into(format, buffer, offset, ...)",
    "builtins.sorted": "sorted() allocates; sort a buffer made in __init__ with a loop, or use min and max",
    "builtins.type": "tick code cannot call type; test isinstance(x, (int, float)), or isinstance(x, YourClass)",
}
_MAKERS = ("floats", "ints", "shorts", "bytearray", "bytes", "array", "list", "dict", "set", "tuple")


def require_known(name: str) -> None:
    if name in _functions():
        return
    short = name.rpartition(".")[2]
    if short in _MAKERS:
        reason = f"{short}() allocates; make the buffer in __init__, and keep it in a field"
    elif short in ("range", "enumerate", "zip", "reversed"):
        reason = f"{short}() can only be what a for loop runs over, with positional arguments"
    elif short in ("print", "str", "repr", "format"):
        reason = f"{short}() allocates; keep the value in a field, and show it outside the tick"
    elif name in _INSTEAD:
        reason = _INSTEAD[name]
    else:
        reason = (
            f"tick code cannot call {name.removeprefix('builtins.')}; call it outside the tick, and pass the result in"
        )
    raise Refusal(reason)


def call(
    b: Builder, name: str, arguments: Sequence[ir.Expression], keywords: Mapping[str, ir.Expression]
) -> ir.Expression:
    require_known(name)
    lower, fewest, most = _functions()[name]
    short = name.removeprefix("builtins.")
    if name == "struct.unpack_from" and list(keywords) == ["offset"]:
        arguments, keywords = [*arguments, keywords["offset"]], {}
    if keywords:
        raise Refusal(f"in tick code {short}() takes no keyword arguments; pass them by position")
    if not fewest <= len(arguments) <= most:
        advice = f"; {_FOR_MORE_ARGUMENTS[short]}" if short in _FOR_MORE_ARGUMENTS and len(arguments) > most else ""
        raise Refusal(f"in tick code {short}() cannot take {len(arguments)} arguments{advice}")
    return lower(b, *arguments)


def _functions() -> dict[str, tuple[Lowering, int, int]]:
    """For each function: how to lower it, and the fewest and the most arguments that it takes."""
    return {
        "builtins.len": (sequences.length, 1, 1),
        "builtins.setattr": (_setattr, 3, 3),
        "builtins.abs": (_abs, 1, 1),
        "builtins.min": (partial(_extreme, ast.Lt()), 1, _MANY),
        "builtins.max": (partial(_extreme, ast.Gt()), 1, _MANY),
        "builtins.sum": (_sum, 1, 2),
        "builtins.int": (partial(_to_int, "trunc"), 1, 1),
        "builtins.round": (partial(_to_int, "round"), 1, 1),
        "builtins.float": (_float, 1, 1),
        "builtins.bool": (lambda b, x: conditions.as_bool(b, conditions.truth(b, x)), 1, 1),
        "builtins.pow": (lambda b, x, y: operators.binary(b, ast.Pow(), x, y), 2, 2),
        "builtins.ord": (_ord, 1, 1),
        "builtins.divmod": (_divmod, 2, 2),
        **{f"math.{name}": (partial(_math, t.FLOAT, name), 1, 1) for name in _UNARY_MATH},
        **{f"math.{name}": (partial(_math, t.FLOAT, name), 2, 2) for name in _BINARY_MATH},
        **{f"math.{name}": (partial(_math, t.BOOL, name), 1, 1) for name in ("isfinite", "isinf", "isnan")},
        **{f"math.{name}": (partial(_to_int, name), 1, 1) for name in ("floor", "ceil", "trunc")},
        "math.log": (_log, 1, 2),
        "math.radians": (partial(_scale, math.pi / 180), 1, 1),
        "math.degrees": (partial(_scale, 180 / math.pi), 1, 1),
        "builtins.memoryview": (slices.memoryview_of, 1, 1),
        **dict.fromkeys(("midge.subset.const", "micropython.const"), (lambda b, constant: constant, 1, 1)),
        "midge.subset.view": (slices.view, 2, 2),
        "struct.calcsize": (packing.calcsize, 1, 1),
        "struct.pack_into": (packing.pack_into, 3, _MANY),
        "struct.unpack_from": (packing.unpack_from, 2, 3),
        "struct.unpack": (packing.unpack, 2, 2),
    }


def _real(b: Builder, value: ir.Expression) -> ir.Expression:
    return b.rounded(value, "the argument")


def _math(result: t.Type, name: str, b: Builder, *arguments: ir.Expression) -> ir.Expression:
    reals = (_real(b, argument) for argument in arguments)
    return b.primitive(result, f"math_{name}", *reals, may_raise=name not in _NEVER_RAISE, is_pure=True)


def _log(b: Builder, *arguments: ir.Expression) -> ir.Expression:
    return reduce(partial(operators.binary, b, ast.Div()), [_math(t.FLOAT, "log", b, x) for x in arguments])


def _scale(factor: float, b: Builder, value: ir.Expression) -> ir.Expression:
    return operators.binary(b, ast.Mult(), _real(b, value), constants.real(factor))


def _float(b: Builder, value: ir.Expression) -> ir.Expression:
    match value.type:
        case t.Static(str(text)) if text.lower().lstrip("+-") in ("inf", "infinity", "nan"):
            return constants.real(float(text))
    return _real(b, value)


def _ord(b: Builder, character: ir.Expression) -> ir.Expression:
    match character:
        case ir.Constant(type=t.Static(str(text))) if len(text) == 1:
            return constants.integer(ord(text))
        case ir.ConstantTable(t.BYTES, (byte,)):
            return byte
    raise Refusal("in tick code ord() takes one constant character; an item of bytes is already an int")


def _to_int(rounding: str, b: Builder, value: ir.Expression) -> ir.Expression:
    if t.is_mixed(value.type):
        return b.dispatch(value, partial(_to_int, rounding, b))
    if t.is_integer(value.type):
        return b.coerce(value, t.INT) if value.type == t.BOOL else value
    return b.primitive(t.INT, f"{rounding}_to_int", _real(b, value), may_raise=True, is_pure=True)


def _abs(b: Builder, value: ir.Expression) -> ir.Expression:
    if t.is_mixed(value.type):
        return b.dispatch(value, partial(_abs, b))
    if t.is_integer(value.type):
        return integers.absolute(b, value)
    return _math(t.FLOAT, "fabs", b, value) if value.type == t.FLOAT else calls.special(b, value, "__abs__")


def _divmod(b: Builder, x: ir.Expression, y: ir.Expression) -> ir.Expression:
    if not all(t.is_number(one.type) or t.is_mixed(one.type) for one in (x, y)):
        return calls.special(b, x, "__divmod__", y)
    return expressions.make_tuple(b, [operators.binary(b, operator, x, y) for operator in (ast.FloorDiv(), ast.Mod())])


def _sum(b: Builder, sequence: ir.Expression, start: ir.Expression | None = None) -> ir.Expression:
    add = partial(operators.binary, b, ast.Add())
    holds_floats = isinstance(sequence.type, t.Sequence) and t.item_of(sequence.type) == t.FLOAT
    is_mutable = isinstance(t.whole(sequence.type), t.Buffer | t.List)
    zero = constants.real(0.0) if holds_floats and is_mutable else constants.integer(0)
    return loops.reduce(b, loops.over(b, sequence), start or zero, add)


def _extreme(beats: ast.cmpop, b: Builder, *arguments: ir.Expression) -> ir.Expression:
    """`min` or `max`. As in Python the earlier item wins a tie, or a comparison with NaN."""

    def better(best: ir.Expression, other: ir.Expression) -> ir.Expression:
        if t.is_integer(best.type) and t.is_integer(other.type) and t.BOOL not in (best.type, other.type):
            return integers.binary(b, "min" if isinstance(beats, ast.Lt) else "max", best, other)
        if best.type == other.type == t.FLOAT and not (ir.is_constant(best) and ir.is_constant(other)):
            return b.primitive(t.FLOAT, "least" if isinstance(beats, ast.Lt) else "most", best, other, is_pure=True)
        return b.branch(b.condition(conditions.compare(b, beats, other, best)), lambda: other, lambda: best)

    if len(arguments) > 1:
        return reduce(better, arguments)
    (sequence,) = arguments
    if isinstance(sequence.type, t.Tuple) and sequence.type.items:
        return reduce(better, items(sequence))
    iteration, zero = loops.over(b, sequence), constants.integer(0)
    b.raise_if(integers.compare("==", iteration.length, zero), ir.Raise("ValueError", "the sequence is empty"))
    return loops.reduce(b, iteration, iteration.item(zero), better)


def _setattr(b: Builder, owner: ir.Expression, name: ir.Expression, value: ir.Expression) -> ir.Expression:
    """The passes that follow buffers and lists from field to field go by the source, and would not see this store."""
    if not all(t.is_number(one) for one in t.members(value.type)):
        raise Refusal(f"in tick code setattr() stores only a number, not {value.type}; assign the field by its name")

    def put(one: ir.Expression) -> ir.Expression:
        if not (isinstance(one.type, t.Static) and isinstance(one.type.target, str)):
            raise Refusal("in tick code setattr() needs a name that is a constant, or an item of a constant tuple")
        return attributes.put(b, owner, one.type.target, value)

    return b.dispatch(name, put)
