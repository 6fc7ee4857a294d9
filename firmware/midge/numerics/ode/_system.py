"""A user's differential equation, whose state may be one number or many, seen as a function of lists."""

from midge.numerics._arguments import as_number, each, is_iterable
from midge.numerics._scalar import isfinite
from midge.numerics.errors import NonFiniteError, ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypeAlias

    State: TypeAlias = Any  # a number or a sequence; results follow the form of `y0`
    Derivative: TypeAlias = Callable[[float, State], State]


class System:
    def __init__(self, f: "Derivative", y0: "State") -> None:
        self._f = f
        self._is_scalar = not is_iterable(y0)
        self.start = as_list(y0, "y0")
        if not self.start:
            raise ShapeError("y0 is empty")
        require_finite(self.start, "y0")

    def slope(self, t: float, y: "Iterable[float]") -> list[float]:
        slope = as_list(self._f(t, self.state(y)), "a rate from f")
        if len(slope) != len(self.start):
            raise ShapeError(f"f gave {len(slope)} rates for {len(self.start)} states")
        return slope

    def state(self, y: "Iterable[float]") -> "State":
        """A copy in the form of `y0`, which the user may keep or change."""
        copy = list(y)
        return copy[0] if self._is_scalar else copy


def as_list(numbers: "State", name: str) -> list[float]:
    """Duals stay as they are."""
    return [as_number(one, name) for one in each(numbers)]


def require_finite(numbers: "Iterable[float]", name: str) -> None:
    if not all(isfinite(number) for number in numbers):
        raise NonFiniteError(f"{name} must be finite")
