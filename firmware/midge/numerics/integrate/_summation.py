"""Sums whose rounding does not grow with their length (Higham, Accuracy and Stability, chapter 4)."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def pairwise_sum(terms: "Iterable[float]") -> float:
    """Adds neighbours, then neighbouring pairs, and so on. It keeps only one partial sum of each size."""
    partial_sums: list[float] = []
    for count, term in enumerate(terms):
        while count & 1:  # as a binary counter carries
            term = partial_sums.pop() + term
            count >>= 1
        partial_sums.append(term)
    return sum(reversed(partial_sums), 0.0)


def kahan_sum(terms: "Iterable[float]") -> float:
    """Carries the rounding error of each addition into the next."""
    total = excess = 0.0
    for term in terms:
        corrected = term - excess
        rounded = total + corrected
        excess = (rounded - total) - corrected
        total = rounded
    return total
