"""Which of a campaign's drawn values go with some of its flights.

Each key is put in a few orders, and each order gets Mann and Whitney's rank test, with Bonferroni's correction.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]  # one for each flight
Chosen = NDArray[np.bool_]
Finding = dict[str, Any]

LEVEL = 0.01  # the chance, at most, that noise names any key

_CIRCULAR = "_heading_deg"
_BEARINGS = (0.0, 45.0, 90.0, 135.0)  # degrees; the test is two-sided, so each stands for its opposite too
_LARGEST_EXACT = 20  # flights in the smaller group. Above that the normal curve errs little, and on the safe side
_FEWEST_SOUND = 10  # flights, for a second opinion
_SECOND_LEVEL = 0.05
_HINTS = 3  # for each flight


def suspects(drawn: Mapping[str, Values], chosen: Chosen, sound: Chosen) -> list[Finding]:
    """The keys on which the chosen flights differ from the rest, the surest first.

    They must differ from the `sound` flights too, which went as planned. Or else a cause that strikes early would lend
    its key to every later one, whose flights are those that it spared.
    """
    if chosen.all() or not chosen.any():
        return []
    orders = {key: list(_orders(key, values)) for key, values in drawn.items() if np.ptp(values) > 0.0}
    tests, either, found = sum(map(len, orders.values())), chosen | sound, []
    for key, candidates in orders.items():
        results = [(*rank_test(order, chosen), order, sides) for order, sides in candidates]
        chance, is_high, order, sides = min(results, key=lambda result: result[0])
        if chance * tests > LEVEL:
            continue
        if sound.sum() >= _FEWEST_SOUND and rank_test(order[either], chosen[either])[0] > _SECOND_LEVEL:
            continue
        where = _where(drawn[key], chosen, sides[is_high])
        found.append({"key": key, **where, "p": float(f"{chance * tests:.2g}")})
    return sorted(found, key=lambda finding: finding["p"])


def extremes(drawn: Mapping[str, Values], flight: int, mild_when_low: Collection[str] = ()) -> list[Finding]:
    """One flight's values that lie nearest to an end of what was drawn. A `rank` of 1 is the highest or the lowest."""
    found = []
    for key, values in drawn.items():
        if not key.endswith(_CIRCULAR) and (span := np.ptp(values)) > 0.0:
            value = values[flight]
            share = (value - values.min()) / span
            side, beyond = ("high", values > value) if share > 0.5 else ("low", values < value)
            if side == "high" or key not in mild_when_low:
                hint = {"key": key, "value": float(value), "side": side, "rank": int(beyond.sum()) + 1}
                found.append((min(share, 1.0 - share), hint))
    return [hint for _, hint in sorted(found, key=lambda pair: pair[0])[:_HINTS]]


def rank_test(values: Values, chosen: Chosen) -> tuple[float, bool]:
    """The two-sided p, and whether the chosen values are the higher. Ties count in their order."""
    some, rest = int(chosen.sum()), int((~chosen).sum())
    wins = int(_ranks(values)[chosen].sum()) - some * (some - 1) // 2
    fewer = min(wins, some * rest - wins)
    if min(some, rest) <= _LARGEST_EXACT:
        chance = 2.0 * _exact_tail(*sorted((some, rest)))[fewer]
    else:
        deviation = math.sqrt(some * rest * (some + rest + 1) / 12.0)
        chance = math.erfc((some * rest / 2.0 - fewer - 0.5) / deviation / math.sqrt(2.0))
    return min(float(chance), 1.0), wins > fewer


@lru_cache(4)
def _exact_tail(few: int, many: int) -> Values:
    """P(U ≤ u), up to the middle. The counts are the coefficients of ∏ (1 − q^(many + i)) / (1 − q^i)."""
    counts = np.zeros(few * many // 2 + 1)
    counts[0] = 1.0
    for i in range(1, few + 1):
        counts[many + i :] -= counts[: -(many + i)].copy()
        for start in range(i):
            counts[start::i] = counts[start::i].cumsum()
    counts /= float(math.comb(few + many, few))
    return counts.cumsum()


def _ranks(values: Values) -> Values:
    return values.argsort(kind="stable").argsort().astype(float)


def _orders(key: str, values: Values) -> Iterator[tuple[Values, tuple[str, str]]]:
    """Each with the names of its low side and its high side."""
    if key.endswith(_CIRCULAR):
        for bearing in _BEARINGS:
            yield np.abs((values - bearing + 180.0) % 360.0 - 180.0), ("arc", "arc")
    else:
        yield values, ("low", "high")
        yield np.abs(_ranks(values) - (len(values) - 0.5) / 2.0), ("middle", "both ends")  # off centre, for no ties


def _where(values: Values, chosen: Chosen, side: str) -> Finding:
    """An arc runs anticlockwise, so it may start above its end."""
    theirs = np.sort(values[chosen])
    if side == "arc":
        theirs = np.roll(theirs, -1 - int(np.diff(theirs, append=theirs[0] + 360.0).argmax()))
    parts = (
        [theirs[theirs < np.median(values)], theirs[theirs >= np.median(values)]] if side == "both ends" else [theirs]
    )
    return {
        "side": side,
        "ranges": [[float(part[0]), float(part[-1])] for part in parts if len(part)],
        "median": float(theirs[len(theirs) // 2]),
        "drawn": [float(values.min()), float(values.max())],
    }
