"""The HC-SR04, from its manual."""

import math
from collections import deque

from midge.signals import SONAR, Readings

_SHORTEST_TRIGGER = 10  # µs
_BURST = 460  # µs from the trigger's end to the echo pin's rise
_SPEED_OF_SOUND = 343.0  # m/s
_NEAREST, _FURTHEST = 0.02, 4.0  # m


class Hcsr04Model:
    """`silence` is the µs for which the pin stays high when nothing echoes. A missing reading gives no pulse."""

    def __init__(self, offset: float = 0.0, silence: int = 38_000) -> None:
        self.edges: deque[tuple[int, bool]] = deque()
        self.pings: deque[int] = deque(maxlen=100)  # µs, the times of the latest
        self._offset, self._silence = offset, silence
        self._distance = math.nan
        self._raised: int | None = None
        self._busy_until = 0

    def feed(self, readings: Readings, time_us: int) -> None:
        if readings.fresh & SONAR:
            self._distance = readings.sonar - self._offset

    def on_pin(self, level: bool, time_us: int) -> None:
        """The trigger."""
        raised, self._raised = self._raised, time_us if level else None
        if level or raised is None or time_us - raised < _SHORTEST_TRIGGER or time_us < self._busy_until:
            return
        self.pings.append(time_us)
        if not math.isnan(self._distance):
            flight = 2e6 * max(self._distance, _NEAREST) / _SPEED_OF_SOUND
            self._busy_until = time_us + _BURST + (round(flight) if self._distance <= _FURTHEST else self._silence)
            self.edges.extend(((time_us + _BURST, True), (self._busy_until, False)))
