"""Sums of products of variables, in which indices and their limits are compared."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from midge_tools._compiler import intervals
from midge_tools._compiler.intervals import Bounds

Term = tuple[str, ...]  # the names of its factors, sorted


class Polynomial:
    __slots__ = ("names", "terms")

    def __init__(self, terms: Iterable[tuple[Term, int]]) -> None:
        totals: dict[Term, int] = defaultdict(int)
        for term, coefficient in terms:
            totals[term] += coefficient
        self.terms = {term: coefficient for term, coefficient in totals.items() if coefficient}
        self.names = frozenset(name for term in self.terms for name in term)

    def __add__(self, other: "Polynomial | int") -> "Polynomial":
        return Polynomial([*self.terms.items(), *_terms(other)])

    def __sub__(self, other: "Polynomial | int") -> "Polynomial":
        return Polynomial([*self.terms.items(), *((term, -coefficient) for term, coefficient in _terms(other))])

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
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
        total = (0, 0)
        for term, coefficient in self.terms.items():
            product = intervals.saturated(coefficient, coefficient)
            for name in term:
                product = intervals.result("*", product, bounds_of(name))
            total = intervals.result("+", total, product)
        return total


def number(value: int) -> Polynomial:
    return Polynomial([((), value)])


def variable(name: str) -> Polynomial:
    return Polynomial([((name,), 1)])


def _terms(value: Polynomial | int) -> Iterable[tuple[Term, int]]:
    return [((), value)] if isinstance(value, int) else value.terms.items()
