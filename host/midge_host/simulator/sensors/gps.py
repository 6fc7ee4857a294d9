"""A GPS receiver, whose fixes are late and whose error wanders."""

from math import cos, degrees, isnan, radians, sin, sqrt

from midge.numerics.spatial import Vector3
from midge.signals import GpsFix
from midge.subset import Floats, floats
from midge_host.simulator.clock import RATE
from midge_host.simulator.randomness import Wander
from midge_host.simulator.rigid_body import RigidBody
from midge_host.simulator.sensors.channel import Channel, Schedule

_EQUATORIAL_RADIUS = 6378137.0  # m, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999014e-3

_WANDER_TIME = 30.0  # s
_FARTHEST = 1e7  # m
_FASTEST = 500.0  # m/s
_LARGEST_INT = 0x7FFFFFFF


class Gps:
    """latitude, longitude (degrees) and elevation (m) are those of the world's origin.

    delay: s, and no later than the channel's first reading. wander: m on each axis. velocity_noise: m/s.
    """

    _degrees_per_metre: tuple[float, float]  # east, north
    _errors: tuple[Wander, Wander, Wander]
    _queue: Floats  # a ring of the positions and velocities that are not yet reported

    def __init__(
        self,
        channel: Channel,
        latitude: float,
        longitude: float,
        elevation: float,
        delay: float,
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
        self._measuring = Schedule(rate, channel.schedule.first - round(delay * RATE))
        self._queue = floats(6 * (int(delay * rate) + 2))
        self._head = self._tail = 0

    def track(self, body: RigidBody) -> None:
        """Call in every step."""
        if self._measuring.is_due():
            self._put(body.position)
            self._put(body.velocity)

    def read(self) -> GpsFix:
        channel, (east, north, up) = self.channel, self._errors
        position = channel.report_vector(self._take() + Vector3(east.next(), north.next(), up.next()), _FARTHEST)
        velocity = channel.report_vector(self._take() + channel.random.vector(self._velocity_noise), _FASTEST, 3)
        longitude = self._origin.x + position.x * self._degrees_per_metre[0]
        latitude = self._origin.y + position.y * self._degrees_per_metre[1]
        if 180.0 < abs(longitude) < 360.0:
            longitude = (longitude + 180.0) % 360.0 - 180.0
        return GpsFix(_whole(latitude), _whole(longitude), self._origin.z + position.z, velocity, self._accuracy)

    def _put(self, vector: Vector3) -> None:
        queue, at = self._queue, self._head
        queue[at], queue[at + 1], queue[at + 2] = vector.components()
        self._head = (at + 3) % len(queue)

    def _take(self) -> Vector3:
        queue, at = self._queue, self._tail
        self._tail = (at + 3) % len(queue)
        return Vector3(queue[at], queue[at + 1], queue[at + 2])


def _whole(angle: float) -> int:
    """In 1e-7°. An int cannot be NaN or infinite, so those become 0 and the largest int."""
    return 0 if isnan(angle) else round(min(max(angle * 1e7, -_LARGEST_INT), _LARGEST_INT))
