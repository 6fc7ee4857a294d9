"""Where the craft has been, and where it believed that it was."""

import math

from midge_host.viewer.history import History

LONGEST = 2000  # points

_SPACING = 0.06  # m


class Trails(History[list[float]]):
    def __init__(self) -> None:
        super().__init__("trails", LONGEST)

    def follow(self, true: list[float], believed: list[float]) -> None:
        if not self.samples or math.dist(self.samples[-1], true + believed) > _SPACING * math.sqrt(2.0):
            self.add(true + believed)
