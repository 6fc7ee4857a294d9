"""Sums whose rounding does not grow with their length (Higham, Accuracy and Stability, chapter 4)."""

from midge.numerics.errors import NumericsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Pairwise:
    """Adds neighbours, then neighbouring pairs, and so on. It keeps only one partial sum of each size."""

    def __init__(self) -> None:
        self._partial_sums: list[float] = []
        self._count = 0

    def add(self, term: float) -> None:
        carries = self._count
        while carries & 1:  # as in a binary counter
            term = self._partial_sums.pop() + term
            carries >>= 1
        self._partial_sums.append(term)
        self._count += 1

    def total(self) -> float:
        return sum(reversed(self._partial_sums), 0.0)


class Kahan:
    """Carries the rounding error of each addition into the next."""

    def __init__(self) -> None:
        self._total = self._excess = 0.0

    def add(self, term: float) -> None:
        corrected = term - self._excess
        rounded = self._total + corrected
        self._excess = (rounded - self._total) - corrected
        self._total = rounded

    def total(self) -> float:
        return self._total


def new_sum(summation: str) -> "Pairwise | Kahan":
    if summation not in ("pairwise", "kahan"):
        raise NumericsError(f"the summation must be 'pairwise' or 'kahan', not {summation}")
    return Kahan() if summation == "kahan" else Pairwise()


def accurate_sum(terms: "Iterable[float]", summation: str = "pairwise") -> float:
    """The sum, by "pairwise" or "kahan" summation. MicroPython has no `math.fsum`."""
    running = new_sum(summation)
    for term in terms:
        running.add(term)
    return running.total()
