"""Where a function is zero."""

from midge.numerics._solving.report import Report
from midge.numerics.roots._bisect import bisect
from midge.numerics.roots._newton import newton

__all__ = ["Report", "bisect", "newton"]
