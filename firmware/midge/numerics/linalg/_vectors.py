"""Vectors: whole buffers, and the rows and columns of a matrix."""

from midge.numerics._scalar import epsilon, is_ordinary, isfinite, real, sqrt
from midge.subset import Floats, floats, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_STEP = 2.0**40  # a power of two scales exactly, and the square of this one fits in 32 bits


@value
class Line:
    """A view of `count` evenly spaced entries of a buffer. Two lines that meet have the same count."""

    data: Floats
    start: int
    step: int
    count: int

    def __init__(self, data: "Sequence[float]", start: int, step: int, count: int) -> None:
        self.data = data  # type: ignore[assignment]  # outside ticks, a list will do
        self.start = start
        self.step = step
        self.count = count

    def __getitem__(self, index: int) -> float:
        return self.data[self.start + index * self.step]

    def __setitem__(self, index: int, entry: float) -> None:
        self.data[self.start + index * self.step] = entry

    def part(self, start: int, stop: int) -> "Line":
        return Line(self.data, self.start + start * self.step, self.step, stop - start)

    def dot(self, other: "Line") -> float:
        total = 0.0
        i, j = self.start, other.start
        for _ in range(self.count):
            total = total + self.data[i] * other.data[j]
            i += self.step
            j += other.step
        return total

    def add(self, other: "Line", scale: float) -> None:
        """Add a multiple of the other line. A multiple of zero is not skipped, as it may have a derivative."""
        i, j = self.start, other.start
        for _ in range(self.count):
            self.data[i] = self.data[i] + other.data[j] * scale
            i += self.step
            j += other.step

    def divide(self, divisor: float) -> None:
        for i in range(self.count):
            self[i] = self[i] / divisor

    def fill(self, entry: float) -> None:
        for i in range(self.count):
            self[i] = entry

    def copy_from(self, other: "Line") -> None:
        for i in range(self.count):
            self[i] = other[i]

    def swap(self, other: "Line") -> None:
        for i in range(self.count):
            self[i], other[i] = other[i], self[i]

    def largest(self) -> float:
        """The greatest magnitude, without derivatives."""
        largest = 0.0
        for i in range(self.count):
            largest = max(largest, abs(real(self[i])))
        return largest

    def norm(self) -> float:
        squared = self.dot(self)
        if is_ordinary(squared):
            return sqrt(squared)
        # The squares may have overflowed or vanished, so measure in units of the largest entry.
        unit = self.largest()
        if unit == 0.0 or not isfinite(unit):
            return real(squared)
        squared = 0.0
        for i in range(self.count):
            ratio = self[i] / unit
            squared = squared + ratio * ratio
        return sqrt(squared) * unit


def whole(vector: "Sequence[float]") -> Line:
    return Line(vector, 0, 1, len(vector))


def dot(a: "Sequence[float]", b: "Sequence[float]") -> float:
    """The sum of products. A tick cannot raise ShapeError, so unequal lengths raise its base, ValueError."""
    if len(a) != len(b):
        raise ValueError("the vectors have different lengths")
    return _given(a).dot(_given(b))


def norm(vector: "Sequence[float]") -> float:
    """The Euclidean length, even where its square is too large or too small for a float."""
    return _given(vector).norm()


def _given(vector: "Sequence[float]") -> Line:
    for entry in vector:
        if not isinstance(entry, (float, int)):  # such as one of NumPy's ints, whose products wrap around
            from midge.numerics._arguments import as_number

            return whole([as_number(one, "an entry of the vector") for one in vector])
    return whole(vector)


def product(first: Line, second: Line) -> float:
    """Of all the entries of both, even where a partial product is too large or too small for a float."""
    total, steps = 1.0, 0
    for i in range(first.count):
        for entry in (first[i], second[i]):
            factor, steps = _in_range(entry, steps)
            total, steps = _in_range(total * factor, steps)
    for _ in range(abs(steps)):
        total = total * (_STEP if steps > 0 else 1.0 / _STEP)
    return total


def _in_range(number: float, steps: int) -> tuple[float, int]:
    """The same number × _STEP ** steps, with the number within a step of 1."""
    while abs(real(number)) > _STEP and isfinite(number):
        number, steps = number * (1.0 / _STEP), steps + 1
    while 0.0 < abs(real(number)) < 1.0 / _STEP:
        number, steps = number * _STEP, steps - 1
    return number, steps


def all_finite(vector: "Sequence[float]") -> bool:
    for entry in vector:  # noqa: SIM110, as tick code has no generators
        if not isfinite(entry):
            return False
    return True


def has_derivatives(vector: "Sequence[float]") -> bool:
    for entry in vector:  # noqa: SIM110
        if not isinstance(entry, (float, int)):
            return True
    return False


def stored_epsilon(storage: Floats) -> float:
    """The epsilon of what is kept there. In a build for the Unix port, a buffer has 32 bits and set-up code has 64."""
    if epsilon() > 1e-10:
        return epsilon()
    kept = storage[0]
    storage[0] = 1.0 + epsilon()
    is_narrow = storage[0] == 1.0
    storage[0] = kept
    return 2.0**-23 if is_narrow else epsilon()


def zeros(count: int, as_list: bool) -> Floats:
    return [0.0] * count if as_list else floats(count)  # type: ignore[return-value]
