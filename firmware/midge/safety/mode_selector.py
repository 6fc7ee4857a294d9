"""Lets the craft into a flight mode only if it can be trusted there: inside the fence, and with a way home."""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import EXPLORE, RETURN
from midge.parameters.parameters import Parameters
from midge.parameters.table import index_of
from midge.safety.fence import Fence
from midge.safety.status import Status
from midge.signals import FLOW, GPS
from midge.subset import Floats

_EXP_TIME = index_of("EXP_TIME")
_NEAR_HOME = 2.0  # m


class ModeSelector:
    """An explorer goes home by its map, which begins at the first arming and cannot be begun again."""

    is_map_stale: bool  # the craft may have been carried since the map began

    _values: Floats  # the parameters'

    def __init__(self, autopilot: Autopilot, fence: Fence, status: Status, parameters: Parameters) -> None:
        self._autopilot, self._fence, self._status, self._values = autopilot, fence, status, parameters.values
        self._has_armed = self._has_flown = self.is_map_stale = False

    def select(self, mode: int) -> bool:
        if not (self.allows(mode) and self._autopilot.set_mode(mode)):
            return False
        self._status.mode = mode
        return True

    def allows(self, mode: int) -> bool:
        if not self._autopilot.can_fly(mode) or self._fence.excludes_mode(mode):
            return False
        if self._autopilot.explorer is not None:
            return not (self.is_map_stale and mode in (EXPLORE, RETURN))
        return mode != RETURN or self._status.fitted & GPS != 0  # or else a return's climb might meet a ceiling

    def watch(self, is_moving: bool) -> None:
        if self._status.armed:
            self._has_armed, self._has_flown = True, self._has_flown or not self._autopilot.landed
        elif self._has_flown or (self._has_armed and is_moving):
            self.is_map_stale = True

    def renew_time(self) -> None:
        """Give the explorer all of its time, from now until touchdown."""
        explorer = self._autopilot.explorer
        if explorer is not None:
            explorer.time_left = explorer._measured_at = self._values[_EXP_TIME]

    def is_worth_returning(self) -> bool:
        """Over home a failsafe lands at once, and spares the pilot a sudden climb to the height for returning."""
        offset = self._autopilot.state.position - self._autopilot.home
        has_aid = self._status.healthy & ~self._status.failed & (GPS | FLOW) != 0  # or the position is about to go
        return has_aid and self.allows(RETURN) and not offset.x * offset.x + offset.y * offset.y < _NEAR_HOME**2
