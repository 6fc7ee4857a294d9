"""A user's function, its Jacobian, and the point that a solver has reached."""

from array import array
from math import isfinite

from midge.numerics._arguments import as_number, each, is_iterable
from midge.numerics._scalar import epsilon
from midge.numerics._solving.report import Report
from midge.numerics.errors import (
    NoConvergenceError,
    NonFiniteError,
    NumericsError,
    ShapeError,
    SingularError,
    StepTooSmallError,
)
from midge.numerics.linalg import norm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, TypeAlias

    from midge.subset import Floats

    Function: TypeAlias = Callable[[Any], Any]  # of a number or a list, giving one number or many


class Point:
    def __init__(self, x: list[float], residuals: "Floats") -> None:
        self.x = x
        self.residuals = residuals
        self.norm = norm(residuals)


class Problem:
    def __init__(self, f: "Function", start: "Any", jacobian: "Function | None", xtol: "float | None") -> None:
        self._f = f
        self._jacobian = jacobian
        self._xtol = tolerance(xtol, 4.0 * epsilon(), "xtol")
        self._is_scalar = not is_iterable(start)
        self._derivatives = "none"
        self._evaluations = 0
        self.iterations = 0
        self.rank: int | None = None

        x = list(packed(each(start), "start"))
        if not x:
            raise ShapeError("start is empty")
        try:
            self.point = Point(x, packed(self._call(x), "the function at the start"))
        except NumericsError:
            raise
        except (ArithmeticError, ValueError) as error:
            raise NonFiniteError(f"the function is not defined at the start: {error}") from None
        if not isfinite(self.point.norm):
            raise NonFiniteError("the function is too large at the start")
        self.extent = [abs(one) for one in x]  # the largest that each unknown has been

    def attempt(self, step: "Iterable[float]") -> "Point | None":
        """The point that far from this one. None if the function overflows, leaves its domain or turns complex."""
        residuals = self._blank()
        try:
            x = list(packed((one + change for one, change in zip(self.point.x, step)), "the point"))
            for i, y in self._numbered(x):
                residuals[i] = _finite(y, "the function")
        except ShapeError:
            raise
        except (ArithmeticError, ValueError, TypeError):  # the last is from `math`, given a complex number
            return None
        return Point(x, residuals)

    def move_to(self, point: Point) -> None:
        self.point = point
        self.extent = [max(extent, abs(one)) for extent, one in zip(self.extent, point.x)]

    def is_negligible(self, step: "Sequence[float]") -> bool:
        """Whether a step is within `xtol` of each unknown. The second term ends an endless approach to zero."""
        return all(
            abs(change) <= self._xtol * (abs(one) + epsilon() * extent)
            for change, one, extent in zip(step, self.point.x, self.extent)
        )

    def is_small(self, step: "Sequence[float]") -> bool:
        """Whether a step is so short that, if it does not help, rounding is to blame."""
        share: float = epsilon() ** (1 / 3)  # what rounding leaves of a triple root
        return norm(step) <= share * (norm(self.point.x) + min(max(self.extent), 1.0))

    def columns(self) -> "Iterator[Floats]":
        """The Jacobian at this point, a column at a time, so that only one set of duals is ever in memory."""
        if self._jacobian is None:
            for index in range(len(self.point.x)):
                yield self._by_duals(index) or self._by_differences(index)
            return
        self._derivatives = "given"
        rows = [list(each(row)) for row in each(self._jacobian(self._argument(self.point.x)))]
        height, width = len(self.point.residuals), len(self.point.x)
        if len(rows) != height or any(len(row) != width for row in rows):
            raise ShapeError(f"the Jacobian must have {height} rows of {width}")
        for index in range(width):
            yield packed((row[index] for row in rows), "the Jacobian")

    def report(self, reason: str) -> Report:
        solution = self._argument(self.point.x)
        return Report(
            solution, self.point.norm, reason, self.iterations, self._evaluations, self._derivatives, self.rank
        )

    def out_of_iterations(self) -> NumericsError:
        return self.report("iterations").attached_to(NoConvergenceError(self.iterations, self.point.norm))

    def stalled(self) -> NumericsError:
        message = f"no step from {self._argument(self.point.x)} lowers the residual, which is {self.point.norm}"
        return self.report("stalled").attached_to(StepTooSmallError(message))

    def singular(self) -> NumericsError:
        message = f"the derivative has no inverse at {self._argument(self.point.x)}"
        return self.report("singular").attached_to(SingularError(message))

    def _by_duals(self, index: int) -> "Floats | None":
        """None if the function refuses duals, has no finite derivative here, or drops every dual on the way."""
        from midge.numerics.autodiff import Dual

        x: list[Any] = list(self.point.x)
        x[index] = Dual(x[index], 1.0)
        column, has_duals = self._blank(), False
        try:
            for i, y in self._numbered(x):
                has_duals = has_duals or isinstance(y, Dual)
                column[i] = y.derivative if isinstance(y, Dual) else 0.0
        except Exception:  # it took floats here, so whatever went wrong, the dual is the cause
            return None
        if not has_duals or not all(isfinite(slope) for slope in column):
            return None
        if self._derivatives == "none":
            self._derivatives = "autodiff"
        return column

    def _by_differences(self, index: int) -> "Floats":
        from midge.numerics._solving.differences import difference_column

        column = difference_column(self, index)
        if any(column) or self._derivatives == "none":  # an unknown that is not used says nothing about duals
            self._derivatives = "finite differences"
        return column

    def _call(self, x: "list[Any]", is_long: bool = False) -> "Iterable[Any]":
        self._evaluations += 1
        if is_long:
            from midge.numerics._solving.heap import call_compactly

            return each(call_compactly(self._f, self._argument(x)))
        return each(self._f(self._argument(x)))

    def _argument(self, x: "list[Any]") -> "Any":
        return x[0] if self._is_scalar else list(x)

    def _numbered(self, x: "list[Any]") -> "Iterator[tuple[int, Any]]":
        expected, count = len(self.point.residuals), 0
        for y in self._call(x, is_long=expected > 32):
            if count < expected:
                yield count, y
            count += 1
        if count != expected:
            raise ShapeError(f"the function gave {expected} values, and then {count}")

    def _blank(self) -> "Floats":
        """Room for the function's values. It is taken before the call, whose results leave a small heap in pieces."""
        return self.point.residuals[:]


def packed(numbers: "Iterable[Any]", name: str) -> "Floats":
    """Finite floats at the interpreter's precision. On a board an array takes a fifth of a list's memory."""
    return array("d" if epsilon() < 1e-10 else "f", (_finite(number, name) for number in numbers))


def _finite(given: "Any", name: str) -> float:
    number: float = as_number(given, name)
    if not isfinite(number):
        raise NonFiniteError(f"{name} must be finite, not {number}")
    return number


def tolerance(given: "float | None", default: float, name: str) -> float:
    if given is not None and not (isfinite(given) and given >= 0.0):
        raise NumericsError(f"{name} must be finite, and not negative")
    return default if given is None else given
