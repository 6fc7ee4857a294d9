"""Pressure altitude."""

from midge_host.simulator.randomness import Wander
from midge_host.simulator.sensors.channel import Channel

_FULL_SCALE = 9000.0  # m, which is about 300 hPa
_DRIFT_TIME = 300.0  # s


class Barometer:
    """elevation: m, of the ground. noise, drift: m."""

    def __init__(self, channel: Channel, elevation: float, noise: float, drift: float) -> None:
        self.channel = channel
        self._elevation = elevation
        self._noise = noise
        self._drift = Wander(channel.random, drift, _DRIFT_TIME, 1.0 / channel.schedule.rate)

    def read(self, height: float) -> float:
        error = self._drift.next() + self._noise * self.channel.random.normal()
        return self.channel.report(0, self._elevation + height + error, _FULL_SCALE)
