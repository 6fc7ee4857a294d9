"""Python's unbounded integers in 32 bits: every result is exact, or raises OverflowError.

Each result carries bounds, worked out from those of its operands. They choose its C type, and drop the checks
that cannot fail.
"""

import operator
from collections.abc import Callable
from enum import Enum, auto

from midge_tools._compiler import constants, ir
from midge_tools._compiler import types as t
from midge_tools._compiler.diagnostics import Refusal
from midge_tools._compiler.lower.builder import SUFFIXES, Builder, bounds

Bounds = tuple[int, int]

_INT64 = (-(2**63), 2**63 - 1)
_CHECKED = {"+": "add", "-": "subtract", "*": "multiply"}
_PYTHON: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": operator.lshift, ">>": operator.rshift,
}  # fmt: skip
_LONGEST_FOLDED_SHIFT = 256

# The low 32 bits of these operators' results depend only on the low 32 bits of their operands.
WRAPPING = ("+", "-", "*", "&", "|", "^", "<<")


class Width(Enum):
    """How much of a result its consumer needs."""

    EXACT = auto()  # all of it, in 32 bits
    WIDE = auto()  # all of it, in up to 64 bits, since a mask further out may bring it back
    LOW_BITS = auto()  # the low 32 bits, since a mask discards the rest


class NotAllIntegers(Refusal):
    def __init__(self) -> None:
        super().__init__("under a mask every operand must be an int; convert a float with int(x)")


def wrapped(value: ir.Expression) -> ir.Expression:
    if not is_operand(value):
        raise NotAllIntegers
    return _cast(_low_bits(value), t.WRAPPED)


def is_operand(value: ir.Expression) -> bool:
    return t.is_integer(value.type) or value.type == t.WRAPPED


def binary(b: Builder, symbol: str, left: ir.Expression, right: ir.Expression, width: Width) -> ir.Expression:
    if folded := _fold(symbol, left, right):
        return folded
    if left.type == right.type == t.BOOL and symbol in "&|^":
        return ir.Operator(t.BOOL, symbol, (left, right))
    if symbol == "&" and (mask := next((side for side in (right, left) if is_mask(side)), None)):
        limits = (0, bounds(mask)[1])
        return _narrowest(b, ir.Operator(t.U32, "&", (_low_bits(left), _low_bits(right))), limits)
    if symbol == "%" and is_modulus(right):
        return binary(b, "&", left, constants.integer(bounds(right)[0] - 1), width)
    if symbol in ("<<", ">>"):
        right = _shift_count(b, right)
    if width is Width.LOW_BITS and symbol in WRAPPING:
        if symbol == "<<":
            return b.primitive(t.WRAPPED, "shift_left_wrapping", _low_bits(left), right)
        return ir.Operator(t.WRAPPED, symbol, (_low_bits(left), _low_bits(right)))
    _require_64_bits(left, right)
    may_widen = width is not Width.EXACT or not {left.type, right.type} <= {t.BOOL, t.INT}
    limits = _result_bounds(symbol, bounds(left), bounds(right))
    if symbol in ("//", "%", ">>"):
        return _shrinking(b, symbol, left, right, limits, may_widen)
    if _fits(limits, t.RANGES[t.INT]) or ((may_widen or symbol == "<<") and _fits(limits, t.RANGES[t.U32])):
        if symbol == "<<":
            return _narrowest(b, ir.Primitive(t.U32, "shift_left_wrapping", (_low_bits(left), right)), limits)
        return _narrowest(b, ir.Operator(t.U32, symbol, (_low_bits(left), _low_bits(right))), limits)
    type_, capacity = (t.LONG, _INT64) if may_widen else (t.INT, t.RANGES[t.INT])
    operands = (_cast(left, type_), _cast(right, type_))
    if symbol != "<<" and _fits(limits, capacity):
        return b.temporary(ir.Operator(type_, symbol, operands), limits)
    name = f"{_CHECKED.get(symbol, 'shift_left')}_{SUFFIXES[type_]}"
    return b.primitive(type_, name, *operands, bounds=_clip(limits, capacity))


def unary(b: Builder, symbol: str, operand: ir.Expression, width: Width) -> ir.Expression:
    start = constants.integer(-1 if symbol == "~" else 0)
    return binary(b, "+" if symbol == "+" else "-", start, operand, width)


def power(b: Builder, base: ir.Expression, exponent: ir.Expression, width: Width) -> ir.Expression:
    least, most = bounds(exponent)
    if least < 0:
        raise Refusal(
            "an int to a power that may be negative is sometimes an int and sometimes a float; "
            "write float(base) ** n, base ** abs(n) or 1 << n"
        )
    if isinstance(base, ir.Constant) and least == most <= _LONGEST_FOLDED_SHIFT:
        return constants.integer(bounds(base)[0] ** least)
    if least == most == 2:
        return binary(b, "*", base, base, width)
    if width is Width.LOW_BITS:
        return b.primitive(t.WRAPPED, "power_wrapping", _low_bits(base), b.coerce(exponent, t.INT))
    return b.primitive(t.INT, "power_int", b.coerce(base, t.INT), b.coerce(exponent, t.INT))


def absolute(b: Builder, value: ir.Expression) -> ir.Expression:
    if bounds(value)[0] >= 0:
        return unary(b, "+", value, Width.EXACT)
    is_negative = b.condition(compare("<", value, constants.integer(0)))
    result = b.branch(is_negative, lambda: unary(b, "-", value, Width.EXACT), lambda: value)
    return result if isinstance(result, ir.Constant) else b.temporary(result, (0, bounds(result)[1]))


def compare(symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    if isinstance(left, ir.Constant) and isinstance(right, ir.Constant):
        difference = bounds(left)[0] - bounds(right)[0]
        return ir.Constant(
            t.BOOL, ("<" if difference < 0 else ">" if difference else "=") in symbol.replace("!=", "<>")
        )
    _require_64_bits(left, right)
    type_ = _common_type(bounds(left), bounds(right))
    return ir.Operator(t.BOOL, symbol, (_cast(left, type_), _cast(right, type_)))


def is_mask(value: ir.Expression) -> bool:
    return isinstance(value, ir.Constant) and t.is_integer(value.type) and _fits(bounds(value), t.RANGES[t.U32])


def is_modulus(value: ir.Expression) -> bool:
    """Whether `% value` is a mask: a power of two up to 2**32."""
    if not (isinstance(value, ir.Constant) and t.is_integer(value.type)):
        return False
    number = bounds(value)[0]
    return 0 < number <= 2**32 and number.bit_count() == 1


def _fold(symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression | None:
    if not (isinstance(left, ir.Constant) and isinstance(right, ir.Constant)):
        return None
    x, y = bounds(left)[0], bounds(right)[0]
    if (symbol in ("//", "%") and y == 0) or (symbol in ("<<", ">>") and not 0 <= y <= _LONGEST_FOLDED_SHIFT):
        return None  # it raises when it runs
    result = _PYTHON[symbol](x, y)
    is_bool = left.type == right.type == t.BOOL and symbol in "&|^"
    return ir.Constant(t.BOOL, bool(result)) if is_bool else constants.integer(result)


def _shift_count(b: Builder, count: ir.Expression) -> ir.Expression:
    """The count as an int. Any count past an int's limit shifts every bit out, just as the limit does."""
    _require_64_bits(count)
    limit = constants.integer(t.RANGES[t.INT][1])
    if bounds(count)[1] > bounds(limit)[1]:
        count = b.temporary(_cast(count, t.LONG), (bounds(count)[0], bounds(limit)[1]))
        b.emit(ir.If(ir.Operator(t.BOOL, ">", (count, limit)), [ir.Assign(count, limit)], []))
    return b.within(count, (0, bounds(limit)[1]), ir.Raise("ValueError", "negative shift count"), t.INT)


def _shrinking(
    b: Builder, symbol: str, left: ir.Expression, right: ir.Expression, limits: Bounds, may_widen: bool
) -> ir.Expression:
    """`//`, `%` and `>>`, which are computed in a type that holds their operands."""
    if symbol == "//" and is_modulus(right):
        symbol, right = ">>", constants.integer(bounds(right)[0].bit_length() - 1)
    type_ = _common_type(bounds(left), bounds(right), *[limits] * may_widen)
    name = {"//": "floor_divide", "%": "modulo", ">>": "shift_right"}[symbol]
    result = b.primitive(type_, f"{name}_{SUFFIXES[type_]}", _cast(left, type_), _cast(right, type_))
    return _narrowest(b, result, _clip(limits, _INT64 if type_ == t.LONG else t.RANGES[type_]))


def _result_bounds(symbol: str, left: Bounds, right: Bounds) -> Bounds:
    if symbol in "&|^":
        size = 1 << max(bound.bit_length() if bound >= 0 else (~bound).bit_length() for bound in left + right)
        if symbol == "&" and (highs := [high for low, high in (left, right) if low >= 0]):
            return 0, min(highs)
        return (0 if min(left + right) >= 0 else -size), size - 1
    if symbol == "%":
        return min(right[0] + 1, 0), max(right[1] - 1, 0)
    others = list(right)
    if symbol == "//":
        others = [divisor for divisor in (*right, -1, 1) if divisor and right[0] <= divisor <= right[1]] or [1]
    elif symbol in ("<<", ">>"):
        others = [min(count, 64) for count in right]
    corners = [_PYTHON[symbol](x, y) for x in left for y in others]
    return min(corners), max(corners)


def _common_type(*all_bounds: Bounds) -> t.Type:
    return next((type_ for type_ in (t.INT, t.U32) if all(_fits(one, t.RANGES[type_]) for one in all_bounds)), t.LONG)


def _narrowest(b: Builder, value: ir.Expression, limits: Bounds) -> ir.Expression:
    return b.temporary(_cast(value, _common_type(limits)), limits)


def _low_bits(value: ir.Expression) -> ir.Expression:
    if isinstance(value, ir.Constant):
        return ir.Constant(t.U32, bounds(value)[0] % 2**32)
    return _cast(value, t.U32)


def _cast(value: ir.Expression, type_: t.Type) -> ir.Expression:
    return value if value.type == type_ else ir.Operator(type_, "", (value,))


def _require_64_bits(*values: ir.Expression) -> None:
    if not all(_fits(bounds(value), _INT64) for value in values):
        raise Refusal("this constant does not fit in 64 bits; use a float, or split it into words")


def _fits(inner: Bounds, outer: Bounds) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _clip(inner: Bounds, outer: Bounds) -> Bounds:
    return min(max(inner[0], outer[0]), outer[1]), max(min(inner[1], outer[1]), outer[0])
