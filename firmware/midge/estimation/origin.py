"""Metres east and north of the first fix, on a sphere. Differences are ints, and so keep their centimetres."""

from math import cos, radians

from midge.numerics._scalar import within
from midge.numerics.spatial import Vector3
from midge.signals import GpsFix

QUARTER_TURN = 900_000_000  # 1e-7°
HALF_TURN = 1_800_000_000
_METRES = 0.0111195  # in 1e-7° of a great circle


class Origin:
    is_set: bool
    latitude: int  # 1e-7°
    longitude: int  # 1e-7°
    altitude: float  # m
    _east_scale: float  # m in 1e-7° of longitude

    def __init__(self) -> None:
        self.is_set = False
        self.latitude = self.longitude = 0
        self.altitude = 0.0
        self._east_scale = _METRES

    def place(self, fix: GpsFix) -> None:
        self.is_set = True
        self.latitude, self.longitude, self.altitude = fix.latitude, fix.longitude, fix.altitude
        self._east_scale = _METRES * max(cos(fix.latitude * radians(1e-7)), 1e-4)

    def to_metres(self, latitude: int, longitude: int, altitude: float) -> Vector3:
        east = _wrapped_sum(longitude, -self.longitude)
        return Vector3(east * self._east_scale, (latitude - self.latitude) * _METRES, altitude - self.altitude)

    def to_degrees(self, position: Vector3) -> tuple[int, int]:
        """Latitude and longitude, in 1e-7°."""
        latitude = self.latitude + round(within(position.y * (1.0 / _METRES), 1e9))
        longitude = _wrapped_sum(self.longitude, round(within(position.x / self._east_scale, 1.7e9)))
        return max(-QUARTER_TURN, min(latitude, QUARTER_TURN)), longitude


def _wrapped_sum(a: int, b: int) -> int:
    """Of two longitudes, across the antimeridian and within 32 bits."""
    if b > 0 and a > HALF_TURN - b:
        return (a - HALF_TURN) + (b - HALF_TURN)
    if b < 0 and a < -HALF_TURN - b:
        return (a + HALF_TURN) + (b + HALF_TURN)
    return a + b
