"""Definite integrals of functions, by fixed rules."""

from midge.numerics.integrate._gauss import (
    gauss_hermite,
    gauss_laguerre,
    gauss_legendre,
    roots_hermite,
    roots_laguerre,
    roots_legendre,
)
from midge.numerics.integrate._multiple import iterated, multiple
from midge.numerics.integrate._newton_cotes import boole, simpson, trapezoid
from midge.numerics.integrate._summation import kahan_sum, pairwise_sum

__all__ = [
    "boole", "gauss_hermite", "gauss_laguerre", "gauss_legendre", "iterated", "kahan_sum", "multiple", "pairwise_sum",
    "roots_hermite", "roots_laguerre", "roots_legendre", "simpson", "trapezoid",
]  # fmt: skip
