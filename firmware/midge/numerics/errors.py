"""What can go wrong in `midge.numerics`. Set-up code raises these; routines that a tick may call return a status."""

from midge.subset import const

OK = const(0)
SINGULAR = const(1)
NOT_POSITIVE_DEFINITE = const(2)
UNDERDETERMINED = const(3)
NON_FINITE = const(4)
NO_CONVERGENCE = const(5)
SHAPE_MISMATCH = const(6)


class NumericsError(ValueError):
    """The base of them all."""


class SingularError(NumericsError):
    """A matrix or a derivative has no inverse, to working precision."""


class NotPositiveDefiniteError(NumericsError):
    pass


class UnderdeterminedError(NumericsError):
    """There are fewer equations than unknowns."""


class NonFiniteError(NumericsError):
    """An input or a function's value is infinite or not a number."""


class InvalidBracketError(NumericsError):
    """The function has the same sign at both ends."""


class NoConvergenceError(NumericsError):
    """The limit on iterations was reached. `residual` is the error that was left."""

    def __init__(self, iterations: int, residual: float) -> None:
        super().__init__(f"no convergence after {iterations} iterations; the residual is {residual}")
        self.iterations = iterations
        self.residual = residual


class StepTooSmallError(NumericsError):
    """A step has shrunk to the rounding of the floats."""


class OrderError(NumericsError):
    """An order is out of range."""


class ShapeError(NumericsError):
    """Lengths or shapes do not match."""
