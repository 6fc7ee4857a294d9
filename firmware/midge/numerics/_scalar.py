"""Functions of one number, which may be a float or one of autodiff's. In tick code they cost nothing extra.

They let duals flow through the other modules without those importing autodiff.
"""

import math

_MOST_COUNTED = 0x3FFFFFFF  # a larger int would have to be allocated when it is read


def counted(count: int) -> int:
    """One more, for a count that may run for ever."""
    return min(count + 1, _MOST_COUNTED)


def within(number: float, limit: float) -> float:
    """The nearest number from −limit to limit."""
    return max(-limit, min(number, limit))


def epsilon() -> float:
    """The gap between 1 and the next float: 2⁻²³ in tick code and on a board, and 2⁻⁵² on a computer."""
    three = 3.0  # a variable, so that no compiler works this out at a precision of its own
    return abs((4.0 / three - 1.0) * three - 1.0)


def real(x: float) -> float:
    """The value, without any derivatives. The second test, here and below, is for NumPy's numbers."""
    return x if isinstance(x, (float, int)) or not hasattr(x, "value") else x.value


def isfinite(x: float) -> bool:
    return math.isfinite(real(x))


def is_ordinary(squared: float) -> bool:
    """Whether a sum of squares has surely neither overflowed nor lost digits, even in 32 bits."""
    return 1e-24 < real(squared) < 1e30


def unit_of(a: float, b: float, c: float = 0.0, d: float = 0.0) -> float:
    """What to measure them in where their squares are not ordinary: the largest magnitude; or 1, if none will do."""
    unit = max(abs(real(a)), abs(real(b)), abs(real(c)), abs(real(d)))
    return unit if isfinite(unit) and unit + unit > 0.0 else 1.0  # an RP2040's sum takes a subnormal for zero


def length(squared: float, a: float, b: float, c: float = 0.0, d: float = 0.0) -> float:
    """The root of the sum of their squares, where `squared`, that sum, is not ordinary."""
    unit = unit_of(a, b, c, d)
    if unit != 1.0:
        a, b, c, d = a / unit, b / unit, c / unit, d / unit
        squared = a * a + b * b + c * c + d * d
    return sqrt(squared) * unit


def sqrt(x: float) -> float:
    return math.sqrt(x) if isinstance(x, (float, int)) or not hasattr(x, "value") else x.sqrt()


def sin(x: float) -> float:
    return math.sin(x) if isinstance(x, (float, int)) or not hasattr(x, "value") else x.sin()


def cos(x: float) -> float:
    return math.cos(x) if isinstance(x, (float, int)) or not hasattr(x, "value") else x.cos()


def atan2(y: float, x: float) -> float:
    if isinstance(y, (float, int)) or not hasattr(y, "value"):
        return math.atan2(y, x) if isinstance(x, (float, int)) or not hasattr(x, "value") else x.ratan2(y)
    return y.atan2(x)
