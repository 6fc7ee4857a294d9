"""Pressure altitude."""

from midge.numerics.spatial import Vector3
from midge.signals import GRAVITY
from midge_host.simulator.randomness import Wander
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.past import Motion

_FULL_SCALE = 9000.0  # m, which is about 300 hPa
_DRIFT_TIME = 300.0  # s
_CUSHION = 0.8  # m, the height by which the rotors' wash has faded


class Barometer:
    """elevation: m, of the ground. noise, drift: m.

    wash: m that it reads too low at the ground, at a hover's thrust. ram: the share of dynamic pressure that it feels.
    """

    def __init__(self, channel: Channel, elevation: float, noise: float, drift: float, wash: float, ram: float) -> None:
        self.channel = channel
        self._elevation = elevation
        self._noise = noise
        self._drift = Wander(channel.random, drift, _DRIFT_TIME, 1.0 / channel.schedule.rate)
        self._wash = wash
        self._ram = ram

    def read(self, motion: Motion, wind: Vector3, power: float) -> float:
        """power: the rotors', over a hover's."""
        height = motion.position.z
        error = self._drift.next() + self._noise * self.channel.random.normal()
        error -= self._wash * max(1.0 - height / _CUSHION, 0.0) * power ** (2.0 / 3.0)
        error -= self._ram * (motion.velocity - wind).squared_norm() / (2.0 * GRAVITY)  # ½ρv² over ρg
        return self.channel.report(0, self._elevation + height + error, _FULL_SCALE)
