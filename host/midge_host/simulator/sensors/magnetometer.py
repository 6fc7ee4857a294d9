"""The Earth's field, as a calibrated magnetometer reads it beside the motors' wires."""

from math import cos, sin

from midge.numerics.spatial import ZERO, Vector3
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.past import Motion

_FULL_SCALE = 800.0  # µT


class Magnetometer:
    """strength, noise: µT. inclination: rad below the horizontal. declination: rad east of true north."""

    field: Vector3  # µT, world axes
    by_current: Vector3  # µT, body axes: what a hover's power adds
    channel: Channel

    def __init__(self, channel: Channel, strength: float, inclination: float, declination: float, noise: float) -> None:
        level = cos(inclination)
        self.field = Vector3(level * sin(declination), level * cos(declination), -sin(inclination)) * strength
        self.by_current = ZERO
        self.channel = channel
        self._noise = noise

    def read(self, motion: Motion, power: float) -> Vector3:
        """power: the rotors', over a hover's."""
        measured = motion.to_body(self.field) + self.by_current * power + self.channel.random.vector(self._noise)
        return self.channel.report_vector(measured, _FULL_SCALE)
