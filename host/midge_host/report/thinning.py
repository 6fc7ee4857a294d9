"""Keeps a report's memory and size in bounds, however long and fast the log."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from midge_host.formats.ulog.flight_log import Numbers, Series

_RATE = 50  # rows a second
_LONGEST = 1e9  # s; a later time is damage
_FLAGS = ("status", "health")  # the series whose bits may be set for a single row


class Thinner:
    """Collects the first row of each fiftieth of a second, and every flag that was set in it."""

    def __init__(self) -> None:
        self._parts: defaultdict[str, list[Series]] = defaultdict(list)
        self._slots: dict[str, float] = {}

    def add(self, seconds: Numbers, columns: Mapping[str, Numbers]) -> None:
        """A row with no time, or no numbers, is left out."""
        for name, values in columns.items():
            rows = np.flatnonzero((seconds >= 0.0) & (seconds < _LONGEST) & np.isfinite(values).any(axis=1))
            slots = np.floor(seconds[rows] * _RATE + 1e-6)
            firsts = np.flatnonzero(np.diff(slots, prepend=self._slots.get(name, -1.0)) > 0)
            kept = self._gather_flags(name, values[rows], firsts) if name in _FLAGS else values[rows[firsts]]
            if len(firsts):
                self._slots[name] = slots[-1]
                self._parts[name].append(Series(np.rint(seconds[rows[firsts]] * 1e6).astype(np.int64), kept))

    def series(self) -> dict[str, Series]:
        return {
            name: Series(np.concatenate([one.times for one in parts]), np.vstack([one.values for one in parts]))
            for name, parts in self._parts.items()
        }

    def _gather_flags(self, name: str, values: Numbers, firsts: NDArray[np.int64]) -> Numbers:
        """Those of each new slot. The rows before the first belong to the last slot of the call before."""
        bits = as_bits(values)
        if len(late := bits[: firsts[0] if len(firsts) else None]):
            last = self._parts[name][-1].values[-1]
            last[:] = as_bits(last) | np.bitwise_or.reduce(late)
        return np.bitwise_or.reduceat(bits, firsts).astype(np.float64)


def as_bits(values: Numbers) -> NDArray[np.int64]:
    """What no 32 bits can hold has no flags."""
    return np.where(np.abs(values) < 2.0**32, values, 0.0).astype(np.int64)


def extremes(values: Numbers, groups: int) -> NDArray[np.int64]:
    """The indices of the least and the greatest in each of that many stretches, so no spike is lost, and of gaps."""
    size = -(-len(values) // groups)
    if size <= 2:
        return np.arange(len(values))
    padded = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    gaps = np.isnan(padded)
    picks = [np.where(gaps, np.inf, padded).argmin(1), np.where(gaps, -np.inf, padded).argmax(1)]
    found = np.column_stack(picks) + size * np.arange(len(padded))[:, None]
    return with_gaps(np.minimum(np.r_[0, found.ravel(), len(values)], len(values) - 1), values)


def with_gaps(kept: NDArray[np.int64], values: Numbers) -> NDArray[np.int64]:
    """Those indices, and the edges of the nearest NaNs on either side of each. So no line is drawn across a gap."""
    gaps = np.flatnonzero(np.isnan(values))
    following = np.searchsorted(gaps, kept)
    after, before = gaps[following[following < len(gaps)]], gaps[following[following > 0] - 1]
    return np.unique(np.clip(np.r_[kept, after - 1, after, before, before + 1], 0, len(values) - 1))
