"""Derivatives of functions, found by calling them on duals, hyper-duals or jets, or at nearby points.

Each first calls the function on the point itself. If the point or the result already carries derivatives, this one is
nested inside another, and uses jets of a new level, which cannot be confused with the outer one's numbers.

A `method` of "central", "forward" or "backward" takes finite differences instead, for a function that needs floats.
Their `step` is a number, or one for each variable; by default it follows the precision and the size of x.
"""

from midge.numerics._arguments import as_number
from midge.numerics._calculus import all_finite, checked_order, listed
from midge.numerics.autodiff._dual import Dual
from midge.numerics.errors import NonFiniteError, NumericsError, ShapeError
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from midge.numerics.autodiff._dual import Number

    Function = Callable[[Any], Any]
    Point = Iterable[Number]

_MAX_ORDER = const(20)

_last_level = [0]


def derivative(f: "Function", x: "Number", order: int = 1, method: str = "autodiff", step: "Any" = None) -> "Any":
    """That derivative of f(x), from order 0 to 20. If f gives a list, so does this."""
    indices = [0] * checked_order(order, 0, _MAX_ORDER)
    probe = _Probe(f, [x], method, step, takes_list=False)
    results = probe.partials(indices)
    return results[0] if probe.is_scalar else results


def partial(f: "Function", x: "Point", indices: "Iterable[int]", method: str = "autodiff", step: "Any" = None) -> "Any":
    """The derivative of f(list) by each of those variables in turn: `indices=(0, 0, 1)` gives ∂³f/∂x₀²∂x₁."""
    variables = listed(indices)[0]
    checked_order(len(variables), 0, _MAX_ORDER)
    probe = _Probe(f, x, method, step)
    for index in variables:
        if index not in range(len(probe.point)):
            raise ShapeError(f"there is no variable {index} among {len(probe.point)}")
    results = probe.partials([int(index) for index in variables])
    return results[0] if probe.is_scalar else results


def gradient(f: "Function", x: "Point", method: str = "autodiff", step: "Any" = None) -> "list[Number]":
    """The first derivatives of f, which takes a list and gives a number."""
    probe = _Probe(f, x, method, step)
    probe.require_scalar()
    return [probe.partials([i])[0] for i in range(len(probe.point))]


def jacobian(f: "Function", x: "Point", method: str = "autodiff", step: "Any" = None) -> "list[list[Number]]":
    """Row i, column j is ∂fᵢ/∂xⱼ, where f takes a list and gives a list."""
    probe = _Probe(f, x, method, step)
    rows: list[list[Number]] = [[] for _ in probe.values]
    for j in range(len(probe.point)):
        for row, entry in zip(rows, probe.partials([j])):
            row.append(entry)
    return rows


def hessian(f: "Function", x: "Point", method: str = "autodiff", step: "Any" = None) -> "list[list[Number]]":
    """The second derivatives of f, which takes a list and gives a number."""
    probe = _Probe(f, x, method, step)
    probe.require_scalar()
    rows = [[0.0] * len(probe.point) for _ in probe.point]
    for i in range(len(rows)):
        for j in range(i + 1):
            rows[i][j] = rows[j][i] = probe.partials([i, j])[0]
    return rows


class _Probe:
    """A function at a point. It is called with no wrapper, since a Pico's stack holds only about 20 calls."""

    def __init__(self, f: "Function", x: "Point", method: str, step: "Any", takes_list: bool = True) -> None:
        coordinates, is_bare = listed(x)
        if is_bare:
            raise ShapeError("the point must be a list; for a function of one number, use derivative")
        self._f = f
        self._takes_list = takes_list
        self.point = all_finite(coordinates, "a coordinate of the point")
        self._differences = None
        if method != "autodiff":
            from midge.numerics.autodiff._differences import Differences

            self._differences = Differences(self.point, method, step)
        elif step is not None:
            raise NumericsError("only finite differences have a step; add method='central'")
        values, self.is_scalar = listed(f(list(self.point) if takes_list else self.point[0]))
        self.values = all_finite(values, "the function's value")
        self._is_nested = not all(isinstance(number, float) for number in self.point + self.values)

    def require_scalar(self) -> None:
        if not self.is_scalar:
            raise ShapeError(f"the function must give one number, not a list of {len(self.values)}")

    def partials(self, indices: "list[int]") -> "list[Number]":
        """That derivative of each of the function's values."""
        if not indices:
            return self.values
        if self._differences:
            results = self._differences.partials(self._call, indices)
        elif self._is_nested or len(indices) > 2:
            results = self._by_jets(indices)
        elif len(indices) == 2:
            results = self._by_hyperduals(indices[0], indices[1])
        else:
            results = self._by_duals(indices[0])
        return all_finite(results, "the derivative")

    def _by_duals(self, index: int) -> "list[Number]":
        point = list(self.point)
        point[index] = Dual(point[index], 1.0)
        return [y.derivative if isinstance(y, Dual) else 0.0 for y in self._call(point)]

    def _by_hyperduals(self, first: int, second: int) -> "list[Number]":
        from midge.numerics.autodiff._hyperdual import HyperDual

        point = list(self.point)
        point[first] = point[first] + HyperDual(0.0, 1.0, 0.0)
        point[second] = point[second] + HyperDual(0.0, 0.0, 1.0)
        return [y.mixed if isinstance(y, HyperDual) else 0.0 for y in self._call(point)]

    def _by_jets(self, indices: "list[int]") -> "list[Number]":
        from midge.numerics.autodiff._jet import Jet

        point = list(self.point)
        variables = []
        for index in range(len(point)):
            order = indices.count(index)
            if order:
                _last_level[0] += 1
                point[index] = Jet([point[index], 1.0] + [0.0] * (order - 1), _last_level[0])
                variables.append((point[index].level, order))
        results = self._call(point)
        for level, order in reversed(variables):  # the highest level is the outermost
            results = [y.derivative(order) if isinstance(y, Jet) and y.level == level else 0.0 for y in results]
        return results

    def _call(self, point: "list[Number]") -> "list[Number]":
        """The function has already worked on floats at the point, so any failure is about the derivatives."""
        try:
            results = listed(self._f(point if self._takes_list else point[0]))[0]
        except TypeError as error:
            if self._differences:
                raise
            raise TypeError(  # noqa: B904 (CPython then shows the line at fault; MicroPython warns at `from error`)
                f"the function cannot take autodiff's numbers ({error}); write autodiff.sin(x) for math.sin(x) and "
                "x > 0.5 for 0.5 < x, and keep x out of float() and buffers; or pass method='central'"
            )
        except (ArithmeticError, ValueError) as error:
            if isinstance(error, NumericsError):
                raise
            raise NonFiniteError(f"the function has no finite derivative at this point ({error})") from None
        if len(results) != len(self.values):
            raise ShapeError(f"the function gave {len(self.values)} values, and then {len(results)}")
        return [as_number(result, "the function's value") for result in results]
