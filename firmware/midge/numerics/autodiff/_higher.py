"""What hyper-duals and jets share: all that follows from their sums, products, quotients and chain rules."""

import math

from midge.numerics.autodiff import _dual
from midge.numerics.autodiff._dual import PLAIN, Dual, HigherOrder, exp, log, real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.autodiff._dual import Number

_NUMBERS = PLAIN + (Dual, HigherOrder)


class Arithmetic(HigherOrder):
    """A subclass has `+`, `*`, `/` from either side, `chain`, `is_constant` and `_power`, for a float exponent."""

    def __radd__(self: "Number", other: "Number") -> "Number":
        return self.__add__(other)

    def __rmul__(self: "Number", other: "Number") -> "Number":
        return self.__mul__(other)

    def __sub__(self: "Number", other: "Number") -> "Number":
        return self + -other if is_number(other) else NotImplemented

    def __rsub__(self: "Number", other: "Number") -> "Number":
        return (-self).__add__(other)

    def __pow__(self: "Number", other: "Number") -> "Number":
        return power(self, other) if is_number(other) else NotImplemented

    def __rpow__(self: "Number", other: "Number") -> "Number":
        return power(other, self) if is_number(other) else NotImplemented

    def __neg__(self: "Number") -> "Number":
        return self * -1.0

    def __pos__(self) -> "Number":
        return self

    def __abs__(self) -> "Number":
        return -self if self.value < 0.0 else self

    def __bool__(self) -> bool:
        return self.value != 0.0

    def __eq__(self, other: "Number") -> bool:
        return self.value == real(other)

    def __lt__(self, other: "Number") -> bool:
        return self.value < real(other)

    def __le__(self, other: "Number") -> bool:
        return self.value <= real(other)

    def __gt__(self, other: "Number") -> bool:
        return self.value > real(other)

    def __ge__(self, other: "Number") -> bool:
        return self.value >= real(other)

    sqrt = _dual.sqrt
    exp = _dual.exp
    log = _dual.log
    sin = _dual.sin
    cos = _dual.cos
    atan2 = _dual.atan2

    def ratan2(self, y: "Number") -> "Number":
        return _dual.atan2(y, self)


def is_number(x: object) -> bool:
    return isinstance(x, _NUMBERS)


def is_constant(x: "Number") -> bool:
    """Whether all its derivatives are zero."""
    if isinstance(x, Dual):
        return x.derivative == 0.0
    return isinstance(x, PLAIN) or x.is_constant()


def power(base: "Number", exponent: "Number") -> "Number":
    if isinstance(exponent, PLAIN):
        if isinstance(base, PLAIN):
            return math.pow(base, exponent)  # where ** would give a complex number, this raises
        return base**exponent if isinstance(base, Dual) else base._power(exponent)
    if is_constant(exponent) or (real(base) == 0.0 and real(exponent) > 0.0 and is_constant(base)):
        return (base + 0.0 * exponent)._power(real(exponent))  # these need no logarithm, which may not exist
    return exp(exponent * log(base))
