"""Definite integrals of functions, by fixed rules."""

from midge.numerics.integrate._gauss import roots_hermite, roots_laguerre, roots_legendre
from midge.numerics.integrate._integrals import (
    boole,
    gauss_hermite,
    gauss_laguerre,
    gauss_legendre,
    iterated,
    multiple,
    simpson,
    trapezoid,
)
from midge.numerics.integrate._summation import accurate_sum

__all__ = [
    "accurate_sum", "boole", "gauss_hermite", "gauss_laguerre", "gauss_legendre", "iterated", "multiple",
    "roots_hermite", "roots_laguerre", "roots_legendre", "simpson", "trapezoid",
]  # fmt: skip
