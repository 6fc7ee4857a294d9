"""Exact derivatives by forward-mode automatic differentiation, and finite differences for black boxes."""

from midge.numerics.autodiff._derivatives import derivative, gradient, hessian, jacobian, partial
from midge.numerics.autodiff._dual import (
    Dual,
    acos,
    asin,
    atan,
    atan2,
    cos,
    cosh,
    exp,
    log,
    real,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.autodiff._hyperdual import HyperDual
    from midge.numerics.autodiff._jet import Jet

__all__ = [
    "Dual", "HyperDual", "Jet", "acos", "asin", "atan", "atan2", "cos", "cosh", "derivative", "exp",
    "gradient", "hessian", "jacobian", "log", "partial", "real", "sin", "sinh", "sqrt", "tan", "tanh",
]  # fmt: skip


def __getattr__(name: str) -> object:
    """Loads the rarer parts when they are first named, to save a board's RAM."""
    if name == "HyperDual":
        from midge.numerics.autodiff._hyperdual import HyperDual

        return HyperDual
    if name == "Jet":
        from midge.numerics.autodiff._jet import Jet

        return Jet
    raise AttributeError(f"autodiff has no '{name}'")
