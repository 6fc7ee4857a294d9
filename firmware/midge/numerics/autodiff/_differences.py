"""Finite differences, for functions that take only floats."""

import math

from midge.numerics._calculus import all_finite, checked_order, listed
from midge.numerics._scalar import epsilon, real
from midge.numerics.errors import NumericsError, ShapeError, StepTooSmallError
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from midge.numerics.autodiff._dual import Number

_MAX_ORDER = const(4)  # past this, rounding leaves no digits in 32 bits

# How far ahead a first difference reaches, in steps; and the power of the step in its error.
_METHODS = {"central": (0.5, 2), "forward": (1.0, 1), "backward": (0.0, 1)}


class Differences:
    """Differences about a point, with the caller's step, or one step for each variable, or None to choose them."""

    def __init__(self, point: "list[Number]", method: str, step: "Number") -> None:
        if method not in _METHODS:
            raise NumericsError(f"the method must be 'autodiff', 'central', 'forward' or 'backward', not {method}")
        self._point = point
        self._reach, self._accuracy = _METHODS[method]
        self._steps = None if step is None else _checked_steps(step, len(point))

    def partials(self, f: "Callable[[list[Number]], list[Number]]", indices: "list[int]") -> "list[Number]":
        order = checked_order(len(indices), 1, _MAX_ORDER, "the order of a finite difference")
        steps = [self._step(index, order) for index in indices]
        # One first difference for each index. Bit k of a corner's number says which end of difference k it is at.
        samples = []
        for corner in range(1 << order):
            offsets = [0.0] * len(self._point)
            for k, index in enumerate(indices):
                offsets[index] += (self._reach - (corner >> k & 1)) * steps[k]
            samples.append(f([x + offset for x, offset in zip(self._point, offsets)]))
        for step in steps:
            pairs = range(0, len(samples), 2)
            samples = [[(a - b) / step for a, b in zip(samples[i], samples[i + 1])] for i in pairs]
        return samples[0]

    def _step(self, index: int, order: int) -> float:
        x = real(self._point[index])
        if self._steps:
            step = self._steps[index]
            if abs(x) + step / 2.0 == abs(x):
                raise StepTooSmallError(f"a step of {step} is lost in the rounding of {x}")
            return step
        # Balances truncation, step ** accuracy, against rounding, epsilon / step ** order.
        step = math.pow(epsilon(), 1.0 / (order + self._accuracy)) * max(abs(x), 1.0)
        return math.ldexp(1.0, math.frexp(step)[1])  # a power of two, which adds to x almost without rounding


def _checked_steps(step: "Number", count: int) -> "list[float]":
    steps, is_scalar = listed(step)
    steps = all_finite(steps * count if is_scalar else steps, "a step")
    if len(steps) != count:
        raise ShapeError(f"there are {len(steps)} steps for {count} variables")
    if any(one <= 0.0 for one in steps):
        raise StepTooSmallError("a step must be positive")
    return steps
