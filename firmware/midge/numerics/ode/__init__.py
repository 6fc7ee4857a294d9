"""Initial value problems: dy/dt = f(t, y)."""

from midge.numerics.ode._rk4 import RK4, rk4
from midge.numerics.ode._rk45 import rk45, rk45_grid

__all__ = ["RK4", "rk4", "rk45", "rk45_grid"]
