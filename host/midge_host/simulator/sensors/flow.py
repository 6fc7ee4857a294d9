"""Optical flow from a camera that looks down at the ground, with a ranger of its own."""

from math import nan

from midge.signals import Flow
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.past import Motion
from midge_host.simulator.sensors.rangers import Ranger

_NEAREST = 0.08  # m: closer than this, it cannot focus
_LEAST_UPRIGHT = 0.2  # the cosine of a tilt of 78°, past which it sees mostly horizon
_FULL_SCALE = 7.4  # rad/s


class FlowCamera:
    """The gain of each axis is `gain`, out by a sigma of `scale`. noise: rad/s, which is m/s at 1 m."""

    gain: tuple[float, float]  # forward, left
    channel: Channel
    ranger: Ranger

    _forward: float  # rad/s, summed over the steps since the last reading; NaN once it has lost the ground

    def __init__(self, channel: Channel, ranger: Ranger, gain: float, scale: float, noise: float) -> None:
        self.gain = (gain * (1.0 + scale * channel.random.normal()), gain * (1.0 + scale * channel.random.normal()))
        self.channel = channel
        self.ranger = ranger
        self._noise = noise
        self._forward = self._left = 0.0
        self._steps = 0

    def track(self, time: float, motion: Motion) -> None:
        """Call in every step."""
        self.ranger.channel.is_due(time)
        self._steps += 1
        upright, height, rate = motion.attitude.rows()[2].z, self.ranger.height(motion), motion.rate
        if upright < _LEAST_UPRIGHT or height < _NEAREST * upright:
            self._forward = self._left = nan
            return
        sweep = motion.to_body(motion.velocity) * (upright / height)
        self._forward += sweep.x - rate.y
        self._left += sweep.y + rate.x

    def read(self, motion: Motion) -> Flow:
        channel = self.channel
        forward = self.gain[0] * self._forward / self._steps + self._noise * channel.random.normal()
        left = self.gain[1] * self._left / self._steps + self._noise * channel.random.normal()
        self._forward, self._left, self._steps = 0.0, 0.0, 0
        return Flow(
            channel.report(0, forward, _FULL_SCALE), channel.report(1, left, _FULL_SCALE), self.ranger.read(motion)
        )
