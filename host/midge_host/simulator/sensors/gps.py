"""A GPS receiver, whose fixes are late and whose error wanders."""

from math import cos, degrees, isnan, radians, sin, sqrt

from midge.numerics.spatial import Vector3
from midge.signals import GpsFix
from midge_host.simulator.randomness import Wander
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.past import Motion

_EQUATORIAL_RADIUS = 6378137.0  # m, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999014e-3

_WANDER_TIME = 30.0  # s
_FARTHEST = 1e7  # m
_FASTEST = 500.0  # m/s
_LARGEST_INT = 0x7FFFFFFF


class Gps:
    """latitude, longitude (degrees) and elevation (m) are those of the world's origin.

    wander: m on each axis. velocity_noise: m/s.
    """

    _degrees_per_metre: tuple[float, float]  # east, north
    _errors: tuple[Wander, Wander, Wander]

    def __init__(
        self,
        channel: Channel,
        latitude: float,
        longitude: float,
        elevation: float,
        wander: float,
        velocity_noise: float,
    ) -> None:
        squeeze = 1.0 - _ECCENTRICITY_SQUARED * sin(radians(latitude)) ** 2
        across = _EQUATORIAL_RADIUS / sqrt(squeeze)  # the radii of curvature across the meridian and along it
        along = across * (1.0 - _ECCENTRICITY_SQUARED) / squeeze
        parallel = (across + elevation) * cos(radians(latitude))
        rate = channel.schedule.rate
        east, north, up = (Wander(channel.random, wander, _WANDER_TIME, 1.0 / rate) for _ in range(3))
        self.channel = channel
        self._origin = Vector3(longitude, latitude, elevation)  # degrees east, degrees north, m
        self._degrees_per_metre = (degrees(1.0 / parallel), degrees(1.0 / (along + elevation)))
        self._errors = (east, north, up)
        self._accuracy = wander
        self._velocity_noise = velocity_noise

    def read(self, motion: Motion) -> GpsFix:
        channel, (east, north, up) = self.channel, self._errors
        position = channel.report_vector(motion.position + Vector3(east.next(), north.next(), up.next()), _FARTHEST)
        velocity = channel.report_vector(motion.velocity + channel.random.vector(self._velocity_noise), _FASTEST, 3)
        longitude = self._origin.x + position.x * self._degrees_per_metre[0]
        latitude = self._origin.y + position.y * self._degrees_per_metre[1]
        if 180.0 < abs(longitude) < 360.0:
            longitude = (longitude + 180.0) % 360.0 - 180.0
        return GpsFix(_whole(latitude), _whole(longitude), self._origin.z + position.z, velocity, self._accuracy)


def _whole(angle: float) -> int:
    """In 1e-7°. An int cannot be NaN or infinite, so those become 0 and the largest int."""
    return 0 if isnan(angle) else round(min(max(angle * 1e7, -_LARGEST_INT), _LARGEST_INT))
