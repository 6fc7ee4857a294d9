"""The geofence: a cylinder that stands on home."""

from math import inf

from midge.autopilot.autopilot import Autopilot
from midge.control._limits import up
from midge.numerics.spatial import Vector3
from midge.parameters._indices import FENCE_HEIGHT, FENCE_RADIUS
from midge.signals import ALTITUDE, POSITION
from midge.subset import Floats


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
        radius, height = values[FENCE_RADIUS], values[FENCE_HEIGHT]
        self._squared_radius = radius * radius if radius > 0.0 else inf
        self.height = height if height > 0.0 else inf

    def excludes(self, place: Vector3, known: int = ALTITUDE | POSITION) -> bool:
        """`place` is from home. Only the parts of it that are known count."""
        is_far = known & POSITION != 0 and place.x * place.x + place.y * place.y > self._squared_radius
        return is_far or (known & ALTITUDE != 0 and place.z > self.height)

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
