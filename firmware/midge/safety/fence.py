"""The geofence: a cylinder that stands on home."""

from math import inf

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import WAYPOINTS
from midge.control.limits import up
from midge.numerics.spatial import Vector3
from midge.parameters.table import index_of
from midge.signals import ALTITUDE, POSITION
from midge.subset import Floats

_FENCE_HEIGHT = index_of("FENCE_HEIGHT")
_FENCE_RADIUS = index_of("FENCE_RADIUS")


class Fence:
    height: float  # m
    excludes_mission: bool
    waypoint: int  # the next to check

    _squared_radius: float  # m²

    def __init__(self) -> None:
        self.height = self._squared_radius = inf
        self.excludes_mission = False
        self.waypoint = 0

    def configure(self, values: Floats) -> None:
        radius, height = values[_FENCE_RADIUS], values[_FENCE_HEIGHT]
        self._squared_radius = radius * radius if radius > 0.0 else inf
        self.height = height if height > 0.0 else inf

    def excludes(self, place: Vector3, known: int = ALTITUDE | POSITION) -> bool:
        """`place` is from home. Only the parts of it that are known count."""
        is_far = known & POSITION != 0 and place.x * place.x + place.y * place.y > self._squared_radius
        return is_far or (known & ALTITUDE != 0 and place.z > self.height)

    def excludes_mode(self, mode: int) -> bool:
        return mode == WAYPOINTS and self.excludes_mission

    def check(self, autopilot: Autopilot) -> bool:
        """Whether the craft is outside. It also checks one waypoint, and stays on one that is outside or too low."""
        mission, state = autopilot.mission, autopilot.state
        if self.waypoint >= mission.count:
            self.waypoint = 0
        floor = autopilot.tuning.min_height
        place = mission.waypoint(self.waypoint, up(floor))[0]
        self.excludes_mission = mission.count > 0 and (self.excludes(place) or place.z < floor)
        if not self.excludes_mission:
            self.waypoint += 1
        return autopilot.armed and self.excludes(state.position - autopilot.home, state.known)
