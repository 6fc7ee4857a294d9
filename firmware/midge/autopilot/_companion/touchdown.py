"""Decides whether the craft is on the ground, so that no single failure can make it seem so in the air."""

from math import inf

from midge.autopilot._companion.odometry import Odometry
from midge.navigation.headroom import Gap
from midge.signals import DOWN, Readings

_SILENT = 0.5  # s without a reading
_ALIKE = 0.08  # m between two readings of the infrared ranger
_NEAR_FLOOR = 0.25  # m
_STILL = 0.15  # m/s of climb or descent
_SURE_DESCENT = 0.75  # of the descent that is asked for


class Touchdown:
    """There are three witnesses: the controller's reports, the downward ranger, and the commands.

    One of the first two must say that the craft is down, and none may deny it. One that has failed says nothing.
    """

    down_for: float  # s for which they have agreed
    aloft_for: float  # s for which the ranger has denied it
    highest: float  # m at which the craft could be, by the commands alone; it goes on below zero

    _silent_for: float  # s
    _standing: float  # m that the ranger read before the take-off; so near the floor, that is not the distance

    def __init__(self, odometry: Odometry) -> None:
        self.down_for = self.aloft_for = self.highest = 0.0
        self._odometry = odometry
        self._below = Gap()
        self._silent_for = self._standing = inf
        self._has_moved = False  # it has read something else since

    @property
    def has_ranger(self) -> bool:
        return self._silent_for < _SILENT

    @property
    def below(self) -> float:
        """m; `inf` beyond the ranger's reach."""
        return self._below.median()

    def sense(self, readings: Readings, dt: float) -> None:
        self._silent_for += dt
        if readings.fresh & DOWN and readings.down > 0.0:
            self._below.add(readings.down)
            self._silent_for = 0.0

    def stand(self) -> None:
        """While the craft is known to be on the ground."""
        self._standing = self.below

    def update(self, climb: float, dt: float) -> None:
        """climb: m/s that is being asked for."""
        self.highest += climb * dt * (_SURE_DESCENT if climb < 0.0 else 1.0)
        by_reports, by_ranger = self._by_reports(), self._by_ranger()
        is_down = climb <= 0.0 and by_reports + by_ranger > 0  # neither denies it, and one confirms it
        self.down_for = self.down_for + dt if is_down else 0.0
        is_passing = climb > 0.0 and self._has_moved  # on its way up, the ranger reads again what it did standing
        self.aloft_for = self.aloft_for + dt if by_ranger < 0 or is_passing else 0.0

    def _by_reports(self) -> int:
        """1 for down, −1 for not, and 0 for no word."""
        state = self._odometry.state
        if self._odometry.is_late:
            return 0
        return 1 if state.height < _NEAR_FLOOR and abs(state.velocity.z) < _STILL else -1

    def _by_ranger(self) -> int:
        """A ranger that has only ever read the same may have frozen, and one that hears nothing may be far up."""
        below = self.below
        if not self.has_ranger or (below == inf and self._standing == inf):
            return 0
        if abs(below - self._standing) < _ALIKE:
            return 1 if self._has_moved else 0
        self._has_moved = True
        return -1
