"""The `explore` strategy: fly to the nearest frontier of what the sonar has cleared, until none is left.

After Yamauchi, "A frontier-based approach for autonomous exploration", 1997.
"""

from midge.navigation.pilot import Pilot
from midge.numerics.spatial import Vector2
from midge.subset import const

_SURE = 2.5  # s without a frontier, in which the sonar looks all round once more
_LONGEST_LOOK = 30.0  # s
_LOOKS = const(3)


class Frontiers:
    """A strategy only says where to go. The explorer maps, guards, keeps time and comes home."""

    velocity: Vector2  # m/s wanted, in the map's axes
    is_done: bool

    _looks_left: int
    _looked_for: float  # s

    def __init__(self, pilot: Pilot) -> None:
        self.velocity = Vector2(0.0, 0.0)
        self.is_done = False
        self._pilot, self._looks_left, self._looked_for = pilot, _LOOKS, 0.0

    def fit(self, excess: float) -> None:
        """The pilot's terrain already allows for the craft's size."""

    def begin(self) -> None:
        self._pilot.aim(None)
        self._looks_left = _LOOKS

    def look_again(self) -> bool:
        """Make for what is unseen, unless that has been tried enough. What barred the way may have gone."""
        if self._looks_left == 0:
            return False
        self._pilot.aim(None)
        self._looks_left, self._looked_for, self._pilot.seeks_unseen = self._looks_left - 1, 0.0, True
        return True

    def steer(self, place: Vector2, dt: float) -> None:
        pilot = self._pilot
        self.velocity = pilot.steer(place, dt)
        self._looked_for += dt
        if pilot.seeks_unseen and (pilot.lost_for > 0.0 or pilot.stalls > 0 or self._looked_for > _LONGEST_LOOK):
            pilot.aim(None)
        self.is_done = pilot.lost_for > _SURE

    def work(self) -> bool:
        """It needs no slices of its own."""
        return False
