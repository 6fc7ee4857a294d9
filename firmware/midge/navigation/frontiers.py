"""The `explore` strategy: fly to the nearest frontier of what the sonar has cleared, until none is left.

After Yamauchi, "A frontier-based approach for autonomous exploration", 1997.
"""

from midge.navigation.pilot import Pilot
from midge.numerics.spatial import Vector2

_SURE = 2.5  # s without a frontier, in which the sonar looks all round once more


class Frontiers:
    """A strategy only says where to go. The explorer maps, guards, keeps time and comes home."""

    velocity: Vector2  # m/s wanted, in the map's axes
    is_done: bool

    def __init__(self, pilot: Pilot) -> None:
        self.velocity = Vector2(0.0, 0.0)
        self.is_done = False
        self._pilot = pilot

    def fit(self, excess: float) -> None:
        """The pilot's terrain already allows for the craft's size."""

    def begin(self) -> None:
        self._pilot.aim(None)

    def steer(self, place: Vector2, dt: float) -> None:
        self.velocity = self._pilot.steer(place, dt)
        self.is_done = self._pilot.lost_for > _SURE

    def work(self) -> bool:
        """It needs no slices of its own."""
        return False
