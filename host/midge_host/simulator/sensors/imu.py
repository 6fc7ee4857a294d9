"""The gyroscope and the accelerometer. Each reports its mean over the last step, or over the last `share` of one."""

from math import radians, sqrt

from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY
from midge_host.simulator.clock import RATE
from midge_host.simulator.propulsion import SpinningRotor
from midge_host.simulator.sensors.channel import Channel, Schedule
from midge_host.simulator.sensors.vibration import Vibration

GYROSCOPE_FULL_SCALE = radians(2000.0)
ACCELEROMETER_FULL_SCALE = 16.0 * GRAVITY

_WANDER_RATE = 10  # Hz: the bias moves too slowly to need more
_WANDER_TIME = 300.0  # s
_WARMING_TIME = 180.0  # s


class Gyroscope:
    """density: rad/s/√Hz. bias: rad/s. wander: rad/s of random walk in 5 minutes. scale: a fraction."""

    bias: Vector3  # rad/s
    gain: Vector3  # of each axis
    warming: Vector3  # rad/s², at which the bias moves for the first three minutes
    channel: Channel

    _noise: float
    _wander: float

    def __init__(
        self, channel: Channel, density: float, bias: float, wander: float, scale: float, vibration: Vibration
    ) -> None:
        self.bias = channel.random.vector(bias)
        self.gain = Vector3(1.0, 1.0, 1.0) + channel.random.vector(scale)
        self.warming = ZERO
        self.channel = channel
        self._vibration = vibration
        self._noise = density * sqrt(RATE)
        self._wander = wander / sqrt(_WANDER_TIME * _WANDER_RATE)
        self._wandering = Schedule(_WANDER_RATE, 1)

    def wander(self, time: float) -> None:
        """Call in every step."""
        if self._wandering.is_due():
            self.bias = self.bias + self.channel.random.vector(self._wander)
            if time < _WARMING_TIME:
                self.bias = self.bias + self.warming * (1.0 / _WANDER_RATE)

    def read(self, time: float, rate: Vector3, rotors: tuple[SpinningRotor, ...], share: float) -> Vector3:
        channel, gain = self.channel, self.gain
        channel.is_due(time)
        rate = rate + self._vibration.of(rotors)
        scaled = Vector3(rate.x * gain.x, rate.y * gain.y, rate.z * gain.z)
        noise = channel.random.vector(self._noise / sqrt(share))
        return channel.report_vector(scaled + self.bias + noise, GYROSCOPE_FULL_SCALE)


class Accelerometer:
    """density: m/s²/√Hz. bias: m/s². vibration: m/s² RMS."""

    bias: Vector3  # m/s²

    _noise: float

    def __init__(self, channel: Channel, density: float, bias: float, vibration: float, rotors: int) -> None:
        self.bias = channel.random.vector(bias)
        self._channel = channel
        self._noise = density * sqrt(RATE)
        self._vibration = Vibration(channel.random, vibration, rotors)

    def read(self, time: float, specific_force: Vector3, rotors: tuple[SpinningRotor, ...], share: float) -> Vector3:
        channel = self._channel
        channel.is_due(time)
        shaken = specific_force + self._vibration.of(rotors)
        measured = shaken + self.bias + channel.random.vector(self._noise / sqrt(share))
        return channel.report_vector(measured, ACCELEROMETER_FULL_SCALE)
