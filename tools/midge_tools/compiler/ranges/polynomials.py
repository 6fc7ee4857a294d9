"""Sums of products of variables, in which indices and their limits are compared."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from midge_tools.compiler import intervals
from midge_tools.compiler.intervals import Bounds

Term = tuple[str, ...]  # the names of its factors, sorted


class Polynomial:
    __slots__ = ("names", "terms")

    def __init__(self, terms: Iterable[tuple[Term, int]], start: "Polynomial | None" = None, sign: int = 1) -> None:
        """The sum of the terms, or `start` with them added or taken away."""
        self.terms: dict[Term, int] = start.terms.copy() if start else {}
        totals = self.terms
        for term, coefficient in terms:
            if total := totals.get(term, 0) + sign * coefficient:
                totals[term] = total
            elif coefficient:
                del totals[term]
        self.names: frozenset[str] = frozenset().union(*totals)

    def __add__(self, other: "Polynomial | int") -> "Polynomial":
        return Polynomial(_terms(other), self)

    def __sub__(self, other: "Polynomial | int") -> "Polynomial":
        return Polynomial(_terms(other), self, -1)

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
        if isinstance(other, int):
            return self if other == 1 else Polynomial(self.terms.items(), sign=other) if other else number(0)
        return Polynomial((tuple(sorted(a + b)), x * y) for a, x in self.terms.items() for b, y in _terms(other))

    def __neg__(self) -> "Polynomial":
        return self * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        return " + ".join("*".join([str(coefficient), *term]) for term, coefficient in self.terms.items()) or "0"

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    def coefficient(self, name: str) -> "Polynomial | None":
        """What multiplies the variable; None if its square appears."""
        having = [(term, coefficient) for term, coefficient in self.terms.items() if name in term]
        if any(term.count(name) > 1 for term, _ in having):
            return None
        return Polynomial((tuple(one for one in term if one != name), coefficient) for term, coefficient in having)

    def bounds(self, bounds_of: Callable[[str], Bounds]) -> Bounds:
        least = most = 0
        for term, coefficient in self.terms.items():
            low = high = coefficient
            for name in term:
                first, last = bounds_of(name)
                corners = low * first, low * last, high * first, high * last
                low, high = min(corners), max(corners)
            low, high = intervals.saturated(low, high)
            least, most = least + low, most + high
        return intervals.saturated(least, most)


@lru_cache(1024)
def number(value: int) -> Polynomial:
    return Polynomial([((), value)])


@lru_cache(1024)
def variable(name: str) -> Polynomial:
    return Polynomial([((name,), 1)])


def _terms(value: Polynomial | int) -> Iterable[tuple[Term, int]]:
    return [((), value)] if isinstance(value, int) else value.terms.items()
