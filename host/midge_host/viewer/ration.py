"""Keeps the room view's slow work from starving its simulation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Ration:
    """For work that is done at most once in `period` s, and takes at most a `share` of the real time."""

    def __init__(self, period: float, share: float) -> None:
        self._period, self._share, self._next = period, share, 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() > self._next

    @contextmanager
    def spent(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._next = began + max(self._period, (time.monotonic() - began) / self._share)
