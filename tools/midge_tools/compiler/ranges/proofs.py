"""Proves that a polynomial is never negative, by putting bounds in the place of its variables, the latest first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from midge_tools.compiler import intervals
from midge_tools.compiler.intervals import Bounds
from midge_tools.compiler.ranges.polynomials import Polynomial, variable

_MOST_STEPS = 120
_MOST_FACTS = 200  # the oldest are forgotten, so that time grows only as fast as a function does


@dataclass(frozen=True)
class Known:
    """What holds at one point of a function, beyond what each variable's assignment tells."""

    bounds: dict[str, Bounds] = field(default_factory=dict)
    facts: tuple[Polynomial, ...] = ()  # none is negative

    def within(self, name: str, bounds: Bounds) -> "Known":
        return Known({**self.bounds, name: bounds}, self.facts)

    def given(self, *facts: Polynomial) -> "Known":
        new = [fact for fact in facts if fact.names and fact not in self.facts]
        return Known(self.bounds, (*self.facts, *new)[-_MOST_FACTS:]) if new else self


def either(options: list[Known]) -> Known | None:
    """What holds after any one of them; None if there are none."""
    if len(options) < 2:
        return options[0] if options else None
    first, *others = options
    bounds, shared = dict(first.bounds), set(first.facts).intersection(*(other.facts for other in others))
    for other in others:
        bounds = {
            name: intervals.joined(one, other.bounds[name]) for name, one in bounds.items() if name in other.bounds
        }
    return Known(bounds, tuple(fact for fact in first.facts if fact in shared))


@dataclass
class Variables:
    """What each variable's assignment tells."""

    ranks: dict[str, float]  # in the order of assignment
    bounds: dict[str, Bounds] = field(default_factory=dict)
    # For one that is one of several values: each, with what holds where it is chosen.
    choices: dict[str, list[tuple[Polynomial, Known]]] = field(default_factory=dict)

    def range_of(self, value: Polynomial, known: Known) -> Bounds:
        return value.bounds(lambda name: known.bounds.get(name) or self.bounds[name])

    def latest(self, value: Polynomial) -> str:
        return max(value.names, key=self.ranks.__getitem__)


class Prover:
    """`may_assume` says which polynomials may be taken for granted; they become the proof's conditions."""

    def __init__(self, variables: Variables, may_assume: Callable[[Polynomial], bool] = lambda _: False) -> None:
        self._variables = variables
        self._may_assume = may_assume
        self._steps = 0

    def proves(self, goal: Polynomial, known: Known) -> bool:
        return self.conditions(goal, known) == []

    def conditions(self, goal: Polynomial, known: Known) -> list[Polynomial] | None:
        """Under which the goal is not negative; None if no proof is found."""
        self._steps = 0
        return self._search(goal, known)

    def _search(self, goal: Polynomial, known: Known) -> list[Polynomial] | None:
        variables = self._variables
        low, high = variables.range_of(goal, known)
        self._steps += 1
        if low >= 0 or high < 0 or self._steps > _MOST_STEPS:
            return [] if low >= 0 else None
        name = variables.latest(goal)
        facts = [fact for fact in reversed(known.facts) if name in fact.names and variables.latest(fact) == name]
        if any(variables.range_of(goal - fact, known)[0] >= 0 for fact in facts):
            return []
        if self._may_assume(goal):
            return [goal]
        factor = goal.coefficient(name)
        if factor is None or (signed := self._sign(factor, known)) is None:
            return None
        for alternative in self._eliminations(goal, name, factor, signed[0], facts, known):
            found: list[Polynomial] = []
            for simpler, where in alternative:
                if (conditions := self._search(simpler, where)) is None:
                    break
                found += conditions
            else:
                return signed[1] + found
        return None

    def _sign(self, factor: Polynomial, known: Known) -> tuple[int, list[Polynomial]] | None:
        low, high = self._variables.range_of(factor, known)
        if low >= 0 or high <= 0:
            return 1 if low >= 0 else -1, []
        likely = 1 if factor.terms[max(factor.terms, key=len)] > 0 else -1  # as sizes and strides are positive
        conditions = self._search(factor * likely, known)
        return None if conditions is None else (likely, conditions)

    def _eliminations(
        self, goal: Polynomial, name: str, factor: Polynomial, sign: int, facts: list[Polynomial], known: Known
    ) -> Iterator[list[tuple[Polynomial, Known]]]:
        """Each is some goals without the variable, which together imply this one."""
        for fact in facts:
            scale = fact.coefficient(name)
            if scale and not scale.names and (size := scale.constant * sign) > 0:
                yield [(goal * size + (size - 1) - fact * factor * sign, known)]  # the goal is a whole number
        rest = goal - factor * variable(name)
        if choices := self._variables.choices.get(name):
            yield [
                (rest + factor * value, Known(known.bounds | where.bounds, where.facts + known.facts))
                for value, where in choices
            ]
        bound = (known.bounds.get(name) or self._variables.bounds[name])[sign < 0]
        if abs(bound) < intervals.ENDLESS:
            yield [(rest + factor * bound, known)]
