"""Lasers, infrared rangers and the sonar. Each looks along a body axis, so it tilts with the craft."""

from math import inf, nan

from midge.numerics.spatial import Vector3
from midge_host.simulator.rigid_body import RigidBody
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.cone import nearest_echo
from midge_host.simulator.space import OPAQUE, Space

# The kinds of ranger. Light passes through glass; sound does not.
LASER = 0
INFRARED = 1
ULTRASONIC = 2

_INFRARED_NEAREST = 0.14  # m


class Ranger:
    """direction: body axes. reach: m. Its sigma is `noise` m plus `share` of the range. dropouts: a fraction."""

    def __init__(
        self,
        channel: Channel,
        space: Space,
        kind: int,
        direction: Vector3,
        reach: float,
        noise: float,
        share: float,
        dropouts: float,
    ) -> None:
        self.channel = channel
        self._space = space
        self._kind = kind
        self._direction = direction
        self._reach = reach
        self._noise = noise
        self._share = share
        self._dropouts = dropouts

    def read(self, body: RigidBody) -> float:
        distance, random = self._distance(body), self.channel.random
        error, is_missing = random.normal(), random.uniform() < self._dropouts
        if distance < inf:
            distance = max(distance + error * (self._noise + self._share * distance), 0.0)
        return self.channel.report(0, nan if is_missing else distance, self._reach)

    def _distance(self, body: RigidBody) -> float:
        direction = body.attitude.rotate(self._direction)
        if self._kind == ULTRASONIC:
            return nearest_echo(self._space, body.position, direction, self._reach)
        distance = self._space.cast(body.position, direction, self._reach, OPAQUE)[0]
        if self._kind == INFRARED and distance < _INFRARED_NEAREST:  # its signal falls again, as it does far away
            return min(_INFRARED_NEAREST**2 / max(distance, 1e-3), self._reach)
        return distance
