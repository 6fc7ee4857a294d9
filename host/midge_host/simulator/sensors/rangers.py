"""Lasers, infrared rangers and the sonar. Each looks along a body axis, so it tilts with the craft."""

from math import inf, nan

from midge.numerics.spatial import Vector3
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.cone import nearest_echo
from midge_host.simulator.sensors.past import Motion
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

    def read(self, motion: Motion) -> float:
        """From the craft's centre, as a driver gives it. `motion` is the ranger's own."""
        distance, random = self._distance(motion), self.channel.random
        error, is_missing = random.normal(), random.uniform() < self._dropouts
        if distance < inf:
            distance = max(distance + error * (self._noise + self._share * distance), 0.0)
            distance += self.channel.lever.dot(self._direction)
        return self.channel.report(0, nan if is_missing else distance, self._reach)

    def height(self, motion: Motion) -> float:
        """In m above the floor, or above the table that it is over."""
        return self._space.height_of(motion.position)

    def _distance(self, motion: Motion) -> float:
        direction = motion.attitude.rotate(self._direction)
        if self._kind == ULTRASONIC:
            return nearest_echo(self._space, motion.position, direction, self._reach)
        distance = self._space.cast(motion.position, direction, self._reach, OPAQUE)[0]
        if self._kind == INFRARED and distance < _INFRARED_NEAREST:  # its signal falls again, as it does far away
            return min(_INFRARED_NEAREST**2 / max(distance, 1e-3), self._reach)
        return distance
