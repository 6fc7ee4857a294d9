"""How the variables that a loop carries change from one turn to the next."""

from dataclasses import dataclass

from midge_tools.compiler import intervals
from midge_tools.compiler.intervals import Bounds
from midge_tools.compiler.ranges.polynomials import Polynomial, variable
from midge_tools.compiler.ranges.proofs import Known, Prover, Variables

_DEEPEST = 6  # merges that are looked through
_HIGHS = (0, 0xFF, 0x7FFF, 0xFFFF, 2**31 - 1, 2**32 - 1, 2**63 - 1, 2**64 - 1, intervals.ENDLESS)
_LOWS = (0, -1, -0x8000, -(2**31), -(2**63), -intervals.ENDLESS)


@dataclass(frozen=True)
class Step:
    bounds: Bounds
    exact: Polynomial | None = None  # where it is the same on every turn


def widened(old: Bounds, new: Bounds) -> Bounds:
    """Bounds that grow jump to the next round limit, so that they soon stop."""
    low = old[0] if new[0] >= old[0] else next(limit for limit in _LOWS if limit <= new[0])
    high = old[1] if new[1] <= old[1] else next(limit for limit in _HIGHS if limit >= new[1])
    return low, high


def step(
    variables: Variables,
    drifts: dict[str, tuple[Polynomial, Bounds]],
    changes: list[tuple[Polynomial, Known]],
    start: float,
) -> Step | None:
    """From the change on each way back to the loop's top. `start` is the rank at which the loop starts.

    `drifts` has what inner loops carry: its value on entry, and how far from that it may go.
    """

    def bounds(change: Polynomial, known: Known, depth: int) -> Bounds:
        inner = [
            name
            for name in change.names
            if variables.ranks[name] > start and change.terms.get((name,)) == 1
            if name in variables.choices or name in drifts
        ]
        found = variables.range_of(change, known)
        if not inner or depth == _DEEPEST or not any(size < 0 for size in change.terms.values()):
            return found
        name = max(inner, key=variables.ranks.__getitem__)
        rest = change - variable(name)
        if name in drifts:
            through = intervals.result("+", bounds(rest + drifts[name][0], known, depth + 1), drifts[name][1])
        else:
            through = _joined([bounds(rest + value, known, depth + 1) for value, _ in variables.choices[name]])
        return intervals.met(found, through) or found

    if not changes:
        return None
    first = changes[0][0]
    is_exact = all(change == first for change, _ in changes) and all(
        variables.ranks[name] < start for name in first.names
    )
    low, high = _joined([bounds(change, known, 0) for change, known in changes])
    if low < 0 < high:
        prover = Prover(variables)
        low *= not all(prover.proves(change, known) for change, known in changes)
        high *= not all(prover.proves(-change, known) for change, known in changes)
    return Step((low, high), first if is_exact else None)


def _joined(options: list[Bounds]) -> Bounds:
    return min(low for low, _ in options), max(high for _, high in options)
