"""Nonlinear least squares: the parameters that make a function's residuals smallest."""

from midge.numerics._solving.report import Report
from midge.numerics.optimize._gauss_newton import gauss_newton
from midge.numerics.optimize._levenberg_marquardt import levenberg_marquardt

__all__ = ["Report", "gauss_newton", "levenberg_marquardt"]
