"""Hyper-dual numbers (Fike and Alonso, 2011), which carry one exact second derivative."""

from midge.numerics.autodiff._dual import PLAIN, Dual
from midge.numerics.autodiff._higher import Arithmetic, power

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from midge.numerics.autodiff._dual import Number


class HyperDual(Arithmetic):
    """`value + first ε₁ + second ε₂ + mixed ε₁ε₂`, where ε₁² = ε₂² = 0."""

    def __init__(self, value: float, first: float = 0.0, second: float = 0.0, mixed: float = 0.0) -> None:
        self.value = value
        self.first = first
        self.second = second
        self.mixed = mixed

    def __repr__(self) -> str:
        return f"HyperDual({self.value}, {self.first}, {self.second}, {self.mixed})"

    def is_constant(self) -> bool:
        return self.first == self.second == self.mixed == 0.0

    def chain(self, function: "Callable[..., Number]", slope: "Callable[..., Number]") -> "HyperDual":
        if self.is_constant():
            return HyperDual(function(self.value))
        x = Dual(self.value, 1.0)
        y = function(x)
        rate = slope(x, y)  # its own derivative is the function's second
        mixed = rate.value * self.mixed + rate.derivative * self.first * self.second
        return HyperDual(y.value, rate.value * self.first, rate.value * self.second, mixed)

    def __add__(self, other: "Number") -> "HyperDual":
        if isinstance(other, HyperDual):
            return HyperDual(
                self.value + other.value, self.first + other.first, self.second + other.second, self.mixed + other.mixed
            )
        if isinstance(other, PLAIN):
            return HyperDual(self.value + other, self.first, self.second, self.mixed)
        return NotImplemented

    def __mul__(self, other: "Number") -> "HyperDual":
        if isinstance(other, HyperDual):
            crossed = self.first * other.second + self.second * other.first
            return HyperDual(
                self.value * other.value,
                self.first * other.value + self.value * other.first,
                self.second * other.value + self.value * other.second,
                self.mixed * other.value + crossed + self.value * other.mixed,
            )
        if isinstance(other, PLAIN):
            return HyperDual(self.value * other, self.first * other, self.second * other, self.mixed * other)
        return NotImplemented

    def __truediv__(self, other: "Number") -> "HyperDual":
        if isinstance(other, PLAIN):
            other = HyperDual(other)
        if not isinstance(other, HyperDual):
            return NotImplemented
        # Solves quotient * other = self, one part at a time.
        value = self.value / other.value
        first = (self.first - value * other.first) / other.value
        second = (self.second - value * other.second) / other.value
        mixed = (self.mixed - value * other.mixed - first * other.second - second * other.first) / other.value
        return HyperDual(value, first, second, mixed)

    def __rtruediv__(self, other: "Number") -> "HyperDual":
        return HyperDual(other) / self if isinstance(other, PLAIN) else NotImplemented

    def _power(self, exponent: float) -> "HyperDual":
        if exponent == 0:
            return HyperDual(1.0)
        return self.chain(lambda x: power(x, exponent), lambda x, y: exponent * x ** (exponent - 1))
