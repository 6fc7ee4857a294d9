"""The Earth's field, as a calibrated magnetometer reads it."""

from math import cos, sin

from midge.numerics.spatial import Vector3
from midge_host.simulator.rigid_body import RigidBody
from midge_host.simulator.sensors.channel import Channel

_FULL_SCALE = 800.0  # µT


class Magnetometer:
    """strength, noise: µT. inclination: rad below the horizontal. declination: rad east of true north."""

    field: Vector3  # µT, world axes
    channel: Channel

    def __init__(self, channel: Channel, strength: float, inclination: float, declination: float, noise: float) -> None:
        level = cos(inclination)
        self.field = Vector3(level * sin(declination), level * cos(declination), -sin(inclination)) * strength
        self.channel = channel
        self._noise = noise

    def read(self, body: RigidBody) -> Vector3:
        measured = body.to_body(self.field) + self.channel.random.vector(self._noise)
        return self.channel.report_vector(measured, _FULL_SCALE)
