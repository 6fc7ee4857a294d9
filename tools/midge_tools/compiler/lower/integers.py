"""Python's operators on ints. They have no limit here: `ranges` chooses their widths, and checks them."""

from midge_tools.compiler import constants, intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower.builder import Builder, bounds

_LONGEST_FOLDED_SHIFT = 256
_LONGEST_PRODUCT = 4  # a power up to this is multiplied out
_ZERO = constants.integer(0)
_NEGATIVE_SHIFT = ir.Raise("ValueError", "negative shift count")


def binary(b: Builder, symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    """The symbol may also be `min` or `max`."""
    if folded := _fold(symbol, left, right):
        return folded
    if left.type == right.type == t.BOOL and symbol in "&|^":
        return ir.Operator(t.BOOL, symbol, (left, right))
    if symbol in ("//", "%") and _is_power_of_two(right):
        number = bounds(right)[0]
        other, operand = (">>", number.bit_length() - 1) if symbol == "//" else ("&", number - 1)
        return binary(b, other, left, constants.integer(operand))
    if symbol in ("//", "%", ">>"):
        _require_64_bits(left, right)
    if symbol in ("//", "%") and not (isinstance(right, ir.Constant) and right.value):
        b.raise_if(compare("==", right, _ZERO), ir.ZERO_DIVISION)
    if symbol in ("<<", ">>"):
        right = _shift_count(b, right)
    limits = intervals.result(symbol, bounds(left), bounds(right))
    return b.temporary(ir.Arithmetic(_kept_as(symbol, left, right, limits), symbol, left, right), limits)


def unary(b: Builder, symbol: str, operand: ir.Expression) -> ir.Expression:
    return binary(b, "+" if symbol == "+" else "-", constants.integer(-1 if symbol == "~" else 0), operand)


def power(b: Builder, base: ir.Expression, exponent: ir.Expression) -> ir.Expression:
    least, most = bounds(exponent)
    if least < 0:
        raise Refusal(
            "an int to a power that may be negative is sometimes an int and sometimes a float; "
            "write float(base) ** n, base ** abs(n) or 1 << n"
        )
    if isinstance(base, ir.Constant) and least == most <= _LONGEST_FOLDED_SHIFT:
        return constants.integer(bounds(base)[0] ** least)
    if bounds(base) == (2, 2):
        return binary(b, "<<", constants.integer(1), exponent)
    if 2 <= least == most <= _LONGEST_PRODUCT:
        return binary(b, "*", power(b, base, constants.integer(most - 1)) if most > 2 else base, base)
    return binary(b, "**", base, b.within(exponent, intervals.INT32, ir.OVERFLOW, t.INT))


def absolute(b: Builder, value: ir.Expression) -> ir.Expression:
    if bounds(value)[0] >= 0:
        return unary(b, "+", value)
    is_negative = b.condition(compare("<", value, _ZERO))
    result = b.branch(is_negative, lambda: unary(b, "-", value), lambda: value)
    return result if isinstance(result, ir.Constant) else b.temporary(result, (0, intervals.magnitude(bounds(value))))


def compare(symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression:
    if isinstance(left, ir.Constant) and isinstance(right, ir.Constant):
        difference = bounds(left)[0] - bounds(right)[0]
        return ir.Constant(
            t.BOOL, ("<" if difference < 0 else ">" if difference else "=") in symbol.replace("!=", "<>")
        )
    _require_64_bits(left, right)
    return ir.Operator(t.BOOL, symbol, (left, right))


def _kept_as(symbol: str, left: ir.Expression, right: ir.Expression, limits: intervals.Bounds) -> t.Type:
    """What the result must fit if it is kept. Arithmetic on ints gives an int, however large it might be."""
    is_word = not {left.type, *[right.type] * (symbol not in ("<<", ">>", "**"))} <= {t.BOOL, t.INT}
    if symbol == ">>" and left.type == t.U32 and bounds(right)[0] > 0:
        return t.INT
    if intervals.fits(limits, intervals.INT32):
        return t.INT
    if intervals.fits(limits, intervals.UINT32) and symbol in ("<<", "&", "|", "^"):
        return t.U32
    if t.TICKS in (left.type, right.type):
        return t.TICKS
    return t.INT if not is_word else t.U32 if limits[0] >= 0 else t.LONG


def _is_power_of_two(value: ir.Expression) -> bool:
    return isinstance(value, ir.Constant) and 0 < bounds(value)[0] <= 2**64 and bounds(value)[0].bit_count() == 1


def _fold(symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression | None:
    if not (isinstance(left, ir.Constant) and isinstance(right, ir.Constant)):
        return None
    x, y = bounds(left)[0], bounds(right)[0]
    if (symbol in ("//", "%") and y == 0) or (symbol in ("<<", ">>", "**") and not 0 <= y <= _LONGEST_FOLDED_SHIFT):
        return None  # it raises when it runs
    result = intervals.PYTHON[symbol](x, y)
    is_bool = left.type == right.type == t.BOOL and symbol in "&|^"
    return ir.Constant(t.BOOL, bool(result)) if is_bool else constants.integer(result)


def _shift_count(b: Builder, count: ir.Expression) -> ir.Expression:
    """The count as an int. Any count past an int's limit shifts every bit out, just as the limit does."""
    _require_64_bits(count)
    if count.type not in (t.BOOL, t.INT):
        count = binary(b, "min", count, constants.integer(intervals.INT32[1]))
    if isinstance(count, ir.Constant) and bounds(count)[0] >= 0:
        return count
    return b.within(count, (0, intervals.ENDLESS), _NEGATIVE_SHIFT, t.INT)


def _require_64_bits(*values: ir.Expression) -> None:
    if not all(intervals.fits(bounds(value), intervals.INT64) for value in values if isinstance(value, ir.Constant)):
        raise Refusal("this constant does not fit in 64 bits; use a float, or split it into words")
