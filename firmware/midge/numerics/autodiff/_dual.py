"""Dual numbers and the elementary functions: the part of autodiff that tick code can use.

Each function's slope is written once, in terms of its argument `x` and its value `y`. Each kind of number has its own
chain rule, `chain(function, slope)`, which gets from that slope all the derivatives that it carries.
"""

import math

from midge.subset import value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Number = Any  # a float, a Dual, a HyperDual or a Jet

PLAIN = (float, int, bool)  # in MicroPython a bool is not an int


class HigherOrder:
    """The base of HyperDual and Jet, by which they are recognised without being loaded."""

    value: float
    chain: "Callable[..., Number]"


@value
class Dual:
    """`value + derivative ε`, where ε² = 0. Comparisons look at the value alone.

    It has no `__float__`, so that `math.sin` refuses it instead of dropping the derivative.
    """

    value: float
    derivative: float

    def __init__(self, value: float, derivative: float = 0.0) -> None:
        self.value = value
        self.derivative = derivative

    def __repr__(self) -> str:
        return f"Dual({self.value}, {self.derivative})"

    def chain(self, function: "Callable[..., Number]", slope: "Callable[..., Number]") -> "Dual":
        """`function(self)`, given the function of a float and its slope, as `slope(x, function(x))`."""
        y = function(self.value)
        if self.derivative == 0.0:  # a constant stays one, even where the slope is infinite
            return Dual(y)
        return Dual(y, slope(self.value, y) * self.derivative)

    def __add__(self, other: "Number") -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value + other.value, self.derivative + other.derivative)
        if isinstance(other, PLAIN):
            return Dual(self.value + other, self.derivative)
        return NotImplemented

    def __sub__(self, other: "Number") -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value - other.value, self.derivative - other.derivative)
        if isinstance(other, PLAIN):
            return Dual(self.value - other, self.derivative)
        return NotImplemented

    def __mul__(self, other: "Number") -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value * other.value, self.derivative * other.value + self.value * other.derivative)
        if isinstance(other, PLAIN):
            return Dual(self.value * other, self.derivative * other)
        return NotImplemented

    def __truediv__(self, other: "Number") -> "Dual":
        if isinstance(other, Dual):
            quotient = self.value / other.value
            return Dual(quotient, (self.derivative - quotient * other.derivative) / other.value)
        if isinstance(other, PLAIN):
            return Dual(self.value / other, self.derivative / other)
        return NotImplemented

    def __pow__(self, other: "Number") -> "Dual":
        if isinstance(other, Dual):
            return self._power(other.value, other.derivative)
        if isinstance(other, PLAIN):
            return self * self if other == 2 else self._power(other, 0.0)
        return NotImplemented

    def __radd__(self, other: "Number") -> "Dual":
        return self.__add__(other)

    def __rsub__(self, other: "Number") -> "Dual":
        return (-self).__add__(other)

    def __rmul__(self, other: "Number") -> "Dual":
        return self.__mul__(other)

    def __rtruediv__(self, other: "Number") -> "Dual":
        if isinstance(other, PLAIN):
            return Dual(other) / self
        return NotImplemented

    def __rpow__(self, other: "Number") -> "Dual":
        if isinstance(other, PLAIN):
            return Dual(other) ** self
        return NotImplemented

    def _power(self, exponent: float, exponent_derivative: float) -> "Dual":
        """Each term is left out where it is zero, since its other factor may not exist there."""
        y = math.pow(self.value, exponent)
        derivative = 0.0
        if self.derivative != 0.0 and exponent != 0.0:
            derivative += exponent * math.pow(self.value, exponent - 1.0) * self.derivative
        if exponent_derivative != 0.0 and not (self.value == 0.0 and exponent > 0.0):
            derivative += y * math.log(self.value) * exponent_derivative
        return Dual(y, derivative)

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.derivative)

    def __pos__(self) -> "Dual":
        return self

    def __abs__(self) -> "Dual":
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

    # For the modules that do not import this one, and for NumPy, which calls the method of its function's name.

    def sqrt(self) -> "Number":
        return sqrt(self)

    def exp(self) -> "Number":
        return exp(self)

    def log(self) -> "Number":
        return log(self)

    def sin(self) -> "Number":
        return sin(self)

    def cos(self) -> "Number":
        return cos(self)

    def atan2(self, x: "Number") -> "Number":
        return atan2(self, x)

    def ratan2(self, y: "Number") -> "Number":
        return atan2(y, self)


def real(x: "Number") -> float:
    """The value, without any derivatives."""
    return x.value if isinstance(x, (Dual, HigherOrder)) else x


def sqrt(x: "Number") -> "Number":
    return x.chain(sqrt, _sqrt_slope) if isinstance(x, (Dual, HigherOrder)) else math.sqrt(x)


def _sqrt_slope(x: "Number", y: "Number") -> "Number":
    return 0.5 / y


def exp(x: "Number") -> "Number":
    return x.chain(exp, _exp_slope) if isinstance(x, (Dual, HigherOrder)) else math.exp(x)


def _exp_slope(x: "Number", y: "Number") -> "Number":
    return y


def log(x: "Number") -> "Number":
    return x.chain(log, _log_slope) if isinstance(x, (Dual, HigherOrder)) else math.log(x)


def _log_slope(x: "Number", y: "Number") -> "Number":
    return 1.0 / x


def sin(x: "Number") -> "Number":
    return x.chain(sin, _sin_slope) if isinstance(x, (Dual, HigherOrder)) else math.sin(x)


def _sin_slope(x: "Number", y: "Number") -> "Number":
    return cos(x)


def cos(x: "Number") -> "Number":
    return x.chain(cos, _cos_slope) if isinstance(x, (Dual, HigherOrder)) else math.cos(x)


def _cos_slope(x: "Number", y: "Number") -> "Number":
    return -sin(x)


def tan(x: "Number") -> "Number":
    return x.chain(tan, _tan_slope) if isinstance(x, (Dual, HigherOrder)) else math.tan(x)


def _tan_slope(x: "Number", y: "Number") -> "Number":
    return 1.0 + y * y


def asin(x: "Number") -> "Number":
    return x.chain(asin, _asin_slope) if isinstance(x, (Dual, HigherOrder)) else math.asin(x)


def _asin_slope(x: "Number", y: "Number") -> "Number":
    return 1.0 / sqrt((1.0 - x) * (1.0 + x))


def acos(x: "Number") -> "Number":
    return x.chain(acos, _acos_slope) if isinstance(x, (Dual, HigherOrder)) else math.acos(x)


def _acos_slope(x: "Number", y: "Number") -> "Number":
    return -_asin_slope(x, y)


def atan(x: "Number") -> "Number":
    return x.chain(atan, _atan_slope) if isinstance(x, (Dual, HigherOrder)) else math.atan(x)


def _atan_slope(x: "Number", y: "Number") -> "Number":
    return 1.0 / (1.0 + x * x)


def sinh(x: "Number") -> "Number":
    return x.chain(sinh, _sinh_slope) if isinstance(x, (Dual, HigherOrder)) else math.sinh(x)


def _sinh_slope(x: "Number", y: "Number") -> "Number":
    return cosh(x)


def cosh(x: "Number") -> "Number":
    return x.chain(cosh, _cosh_slope) if isinstance(x, (Dual, HigherOrder)) else math.cosh(x)


def _cosh_slope(x: "Number", y: "Number") -> "Number":
    return sinh(x)


def tanh(x: "Number") -> "Number":
    return x.chain(tanh, _tanh_slope) if isinstance(x, (Dual, HigherOrder)) else math.tanh(x)


def _tanh_slope(x: "Number", y: "Number") -> "Number":
    decay = exp(-2.0 * abs(x))  # 1 - y² would lose its digits as y nears 1, and cosh would overflow
    return 4.0 * decay / ((1.0 + decay) * (1.0 + decay))


def atan2(y: "Number", x: "Number") -> "Number":
    y0, x0 = real(y), real(x)
    angle = math.atan2(y0, x0)
    if isinstance(y, (Dual, HigherOrder)) or isinstance(x, (Dual, HigherOrder)):
        # Measured from the direction of (x0, y0), the angle is zero, so atan gives its derivatives in any quadrant.
        size = max(abs(x0), abs(y0))
        along_x, along_y = x0 / size, y0 / size
        return angle + atan((along_x * (y - y0) - along_y * (x - x0)) / (along_x * x + along_y * y))
    return angle
