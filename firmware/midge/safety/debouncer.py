"""Turns what the monitors see from moment to moment into reasons that hold."""

from midge.safety.reasons import REASONS, Reason
from midge.subset import Shorts, shorts


class Debouncer:
    holding: Reason

    _doubts: Shorts  # for each, the ms for which the monitors have disagreed with it, less those of agreement

    def __init__(self) -> None:
        self.holding = Reason.NO_ESTIMATE | Reason.MOVING
        self._doubts = shorts(len(REASONS))

    def update(self, seen: Reason, elapsed: int) -> None:
        for i, doubt in enumerate(self._doubts):
            if (seen ^ self.holding) >> i & 1:
                _, onset, ending = REASONS[i]
                self._doubts[i] = doubt + elapsed
                if doubt + elapsed >= (onset if seen >> i & 1 else ending):
                    self.holding ^= 1 << i
                    self._doubts[i] = 0
            elif doubt:
                self._doubts[i] = max(doubt - elapsed, 0)
