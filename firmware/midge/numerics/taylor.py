"""Linear and quadratic models of a function near a point, and how well they fit."""

import math

from midge.numerics import autodiff
from midge.numerics._calculus import all_finite, finite, listed
from midge.numerics.errors import ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Function = Callable[[Any], float]


def linear(f: "Function", x: "Any", method: str = "autodiff", step: "Any" = None) -> "Model":
    """The first-order model about x. f takes a number or a list, as x is; `method` and `step` are autodiff's."""
    return Model(f, x, False, method, step)


def quadratic(f: "Function", x: "Any", method: str = "autodiff", step: "Any" = None) -> "Model":
    """The second-order model about x."""
    return Model(f, x, True, method, step)


class Model:
    """Called on x, gives `value + gradient · d + d · hessian · d / 2`, where d = x - `point`.

    `point` and `gradient` are lists even for one variable. A linear model's `hessian` is None.
    """

    def __init__(self, f: "Function", x: "Any", is_quadratic: bool, method: str, step: "Any") -> None:
        coordinates, is_scalar = listed(x)
        self._f: Function = (lambda point: f(point[0])) if is_scalar else f
        self.point = all_finite(coordinates, "a coordinate of the point")
        self.value: float = finite(self._f(list(self.point)), "the function's value")
        self.gradient = autodiff.gradient(self._f, self.point, method, step)
        self.hessian = autodiff.hessian(self._f, self.point, method, step) if is_quadratic else None

    def __call__(self, x: "Any") -> "Any":
        offsets = [a - b for a, b in zip(self._checked(x), self.point)]
        change = _dot(self.gradient, offsets)
        if self.hessian:
            change += 0.5 * _dot([_dot(row, offsets) for row in self.hessian], offsets)
        return finite(self.value + change, "the prediction")

    def score(self, points: "Iterable[Any]") -> "Score":
        """Compares the model with its function at those points."""
        checked = [self._checked(x) for x in points]
        if not checked:
            raise ShapeError("a score needs at least one point")
        predicted = [self(x) for x in checked]
        actual = all_finite(map(self._f, checked), "the function's value")
        variables = len(self.point)
        return Score(actual, predicted, variables + (variables * (variables + 1) // 2 if self.hessian else 0))

    def _checked(self, x: "Any") -> "list[float]":
        coordinates = listed(x)[0]
        if len(coordinates) != len(self.point):
            raise ShapeError(f"the model has {len(self.point)} variables, not {len(coordinates)}")
        return all_finite(coordinates, "a coordinate of the point")


class Score:
    """`mae`, `mse` and `rmse` are the mean absolute, mean squared and root mean squared errors.

    `r_squared` is None if the function is the same at every point. So is `adjusted_r_squared`, which also needs more
    points than the model has coefficients.
    """

    def __init__(self, actual: "list[float]", predicted: "list[float]", predictors: int) -> None:
        count = len(actual)
        errors = [a - b for a, b in zip(actual, predicted)]
        self.mae = sum(abs(error) for error in errors) / count
        self.mse: float = finite(_dot(errors, errors) / count, "the mean squared error")
        self.rmse = _root_mean_square(errors)
        self.r_squared: float | None = None
        self.adjusted_r_squared: float | None = None
        deviation = finite(_deviation(actual), "the function's deviation")
        if deviation > 0.0:
            unexplained = (self.rmse / deviation) * (self.rmse / deviation)
            self.r_squared = 1.0 - unexplained
            if count > predictors + 1:
                self.adjusted_r_squared = 1.0 - unexplained * (count - 1) / (count - predictors - 1)

    def __repr__(self) -> str:
        return (
            f"Score(mae={self.mae}, mse={self.mse}, rmse={self.rmse}, "
            + f"r_squared={self.r_squared}, adjusted_r_squared={self.adjusted_r_squared})"
        )


def _deviation(values: "list[float]") -> float:
    shifted = [value - values[0] for value in values]  # so that equal values give exactly zero
    mean = sum(shifted) / len(values)
    return _root_mean_square([value - mean for value in shifted])


def _root_mean_square(values: "list[float]") -> float:
    """In units of the largest, since the squares themselves may vanish or overflow."""
    unit = max(abs(value) for value in values) or 1.0
    ratios = [value / unit for value in values]
    return math.sqrt(_dot(ratios, ratios) / len(values)) * unit


def _dot(a: "list[float]", b: "list[float]") -> float:
    return sum(x * y for x, y in zip(a, b))
