"""The latest of a series of samples, of which each tab is sent only those that it lacks."""

from collections import deque
from itertools import islice
from typing import Generic, TypeVar

from midge_host.viewer.view import Answer, Seen, is_news, new_edition

Sample = TypeVar("Sample")


class History(Generic[Sample]):
    def __init__(self, name: str, longest: int) -> None:
        self.samples: deque[Sample] = deque(maxlen=longest)
        self._name = name  # its own among a tab's `Seen`
        self._added = 0
        self._edition = new_edition()

    def add(self, sample: Sample) -> None:
        self.samples.append(sample)
        self._added += 1

    def news(self, seen: Seen) -> Answer:
        """The samples that a tab lacks, and how many it should then hold."""
        count = f"{self._name} added"
        had = 0 if is_news(seen, self._name, self._edition) else seen[count]
        seen[count] = self._added
        return {"added": list(islice(reversed(self.samples), self._added - had))[::-1], "length": len(self.samples)}
