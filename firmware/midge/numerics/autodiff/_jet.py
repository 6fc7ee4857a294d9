"""Jets: truncated Taylor series (Griewank and Walther, Evaluating Derivatives, chapter 13)."""

from midge.numerics.autodiff._dual import cos, cosh, real, sin, sinh
from midge.numerics.autodiff._higher import Arithmetic, is_constant, is_number, power
from midge.numerics.errors import OrderError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from midge.numerics.autodiff._dual import Number

# Their second derivatives are multiples of themselves. Following their slopes would recurse once for each order.
_CURVATURES = {sin: -1.0, cos: -1.0, sinh: 1.0, cosh: 1.0}


class Jet(Arithmetic):
    """`coefficients[0] + coefficients[1] t + coefficients[2] t² + …`, so `Jet([x, 1, 0, 0])` is x, to order 3.

    The `level` tells one variable t from another. To a jet, those of lower levels and all duals are constants, and
    may be its coefficients. This keeps nested derivatives apart (Siskind and Pearlmutter, 2005).
    """

    def __init__(self, coefficients: "Iterable[Number]", level: int = 0) -> None:
        self.coefficients = list(coefficients)
        if not self.coefficients:
            raise OrderError("a jet needs at least one coefficient")
        self.value = real(self.coefficients[0])
        self.level = level

    def __repr__(self) -> str:
        return f"Jet({self.coefficients})"

    def derivative(self, order: int = 1) -> "Number":
        """That derivative with respect to t."""
        if not 0 <= order < len(self.coefficients):
            raise OrderError(f"this jet has orders 0 to {len(self.coefficients) - 1}, not {order}")
        result = self.coefficients[order]
        for factor in range(2, order + 1):
            result = result * factor
        return result

    def is_constant(self) -> bool:
        return self._is_flat() and is_constant(self.coefficients[0])

    def chain(self, function: "Callable[..., Number]", slope: "Callable[..., Number]") -> "Jet":
        """Integrates y' = slope(x, y) x'. Each term of y needs only the earlier terms of the slope."""
        x = self.coefficients
        y = [function(x[0])]
        if self._is_flat():
            return self._constant(y[0])
        rates = [slope(x[0], y[0])]
        for k in range(1, len(x)):
            if k > 1 and function in _CURVATURES:
                rates.append(_CURVATURES[function] * self._integral_term(y, k - 1))
            elif k > 1:
                rates = slope(Jet(x[:k], self.level), Jet(y, self.level)).coefficients
            y.append(self._integral_term(rates, k))
        return Jet(y, self.level)

    def __add__(self, other: "Number") -> "Number":
        if self._is_constant_to(other):
            return other.__add__(self)
        if self._shares_level(other):
            return Jet([a + b for a, b in zip(self.coefficients, other.coefficients)], self.level)
        if is_number(other):
            return Jet([self.coefficients[0] + other] + self.coefficients[1:], self.level)
        return NotImplemented

    def __mul__(self, other: "Number") -> "Number":
        if self._is_constant_to(other):
            return other.__mul__(self)
        if self._shares_level(other):
            a, b = self.coefficients, other.coefficients
            return Jet([_convolution(a, b, k, k + 1) for k in range(min(len(a), len(b)))], self.level)
        if is_number(other):
            return Jet([a * other for a in self.coefficients], self.level)
        return NotImplemented

    def __truediv__(self, other: "Number") -> "Number":
        if self._is_constant_to(other):
            return other.__rtruediv__(self)
        if self._shares_level(other):
            a, b = self.coefficients, other.coefficients
            quotient: list[Number] = []
            for k in range(min(len(a), len(b))):
                quotient.append((a[k] - _convolution(quotient, b, k, k)) / b[0])
            return Jet(quotient, self.level)
        if is_number(other):
            return Jet([a / other for a in self.coefficients], self.level)
        return NotImplemented

    def __rtruediv__(self, other: "Number") -> "Jet":
        return self._constant(other) / self if is_number(other) else NotImplemented

    def _power(self, exponent: float) -> "Jet":
        if exponent >= 0 and exponent == int(exponent):
            return self._whole_power(int(exponent))
        if self.value == 0.0 and exponent > len(self.coefficients) - 1 and is_constant(self.coefficients[0]):
            return self._constant(0.0)  # its first term is past this jet's order
        return self.chain(lambda x: power(x, exponent), lambda x, y: exponent * y / x)

    def _whole_power(self, exponent: int) -> "Jet":
        """By repeated squaring, which divides by nothing, and so holds at and near zero."""
        result, square = self._constant(1.0), self
        while exponent:
            if exponent & 1:
                result = result * square
            exponent >>= 1
            if exponent:
                square = square * square
        return result

    def _integral_term(self, rates: "list[Number]", k: int) -> "Number":
        """Coefficient k of the integral of `rates` with respect to this jet."""
        total = 0.0
        for j in range(1, k + 1):
            total = total + j * self.coefficients[j] * rates[k - j]
        return total / k

    def _constant(self, number: "Number") -> "Jet":
        return Jet([number] + [0.0] * (len(self.coefficients) - 1), self.level)

    def _is_flat(self) -> bool:
        return all(real(term) == 0.0 and is_constant(term) for term in self.coefficients[1:])

    def _shares_level(self, other: object) -> bool:
        return isinstance(other, Jet) and other.level == self.level

    def _is_constant_to(self, other: object) -> bool:
        return isinstance(other, Jet) and other.level > self.level


def _convolution(a: "list[Number]", b: "list[Number]", k: int, count: int) -> "Number":
    """The first `count` terms of coefficient k of a product."""
    total = 0.0
    for j in range(count):
        total = total + a[j] * b[k - j]
    return total
