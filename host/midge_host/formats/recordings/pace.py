"""Judges whether a sensor was logged too slowly, by the share of its time that passed in slow steps."""

import math

import numpy as np

from midge_host.formats.recordings.quaternions import Floats

SLOWEST_IMU = 30.0  # Hz
_PAUSE = 1.0  # s; a longer step counts as this
_FEWEST_SLOW, _MOST_KEPT = 3, 10_000  # steps


class Pace:
    def __init__(self) -> None:
        self._latest = math.nan  # s
        self._seconds = self._slow_seconds = 0.0
        self._slow = np.zeros(0)  # s; the first slow steps

    def watch(self, times: Floats) -> None:
        steps = np.nan_to_num(np.diff(times, prepend=self._latest))
        self._latest = times[-1] if len(times) else self._latest
        slow = steps[steps > 1.02 / SLOWEST_IMU]
        self._seconds += float(np.minimum(steps, _PAUSE).sum())
        self._slow_seconds += float(np.minimum(slow, _PAUSE).sum())
        self._slow = np.concatenate([self._slow, slow])[:_MOST_KEPT]

    def slow_rate(self) -> float | None:
        """In Hz; None if it was fast enough."""
        is_slow = len(self._slow) >= _FEWEST_SLOW and self._slow_seconds > self._seconds / 2
        return 1 / float(np.median(self._slow)) if is_slow else None
