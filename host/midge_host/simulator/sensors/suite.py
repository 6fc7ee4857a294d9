"""All of a craft's sensors, and how they fill the firmware's readings."""

from math import isnan

from midge import signals
from midge.mounts import Mounts
from midge.numerics.spatial import Vector3
from midge.signals import Readings, Sticks
from midge_host.simulator.clock import DT
from midge_host.simulator.propulsion import Battery, SpinningRotor
from midge_host.simulator.rigid_body import RigidBody
from midge_host.simulator.sensors.barometer import Barometer
from midge_host.simulator.sensors.channel import Channel
from midge_host.simulator.sensors.flow import FlowCamera
from midge_host.simulator.sensors.gps import Gps
from midge_host.simulator.sensors.imu import Accelerometer, Gyroscope
from midge_host.simulator.sensors.magnetometer import Magnetometer
from midge_host.simulator.sensors.past import Motion, Past
from midge_host.simulator.sensors.rangers import Ranger

_VOLTMETER_HEADROOM = 1.5  # its full scale, over a full battery's voltage


class Sensors:
    """`fitted` has the flags of those that the craft carries. The others are never read, and never fresh.

    rangers: front, left, right, sonar, down and up.
    centre_offset: m from where the centre of mass is said to be to where it is. The sensors do not go with it.
    """

    def __init__(
        self,
        fitted: int,
        gyroscope: Gyroscope,
        accelerometer: Accelerometer,
        magnetometer: Magnetometer,
        barometer: Barometer,
        gps: Gps,
        flow: FlowCamera,
        rangers: "tuple[Ranger, Ranger, Ranger, Ranger, Ranger, Ranger]",
        receiver: Channel,
        voltmeter: Channel,
        voltmeter_noise: float,
        past: Past,
        centre_offset: Vector3,
    ) -> None:
        self.fitted = fitted
        self.gyroscope = gyroscope
        self.accelerometer = accelerometer
        self.magnetometer = magnetometer
        self.barometer = barometer
        self.gps = gps
        self.flow = flow
        self._rangers = rangers
        self._receiver = receiver
        self._voltmeter = voltmeter
        self._voltmeter_noise = voltmeter_noise
        self._past = past
        self._centre_offset = centre_offset
        self.place(Mounts())

    def place(self, mounts: Mounts) -> None:
        """Put each where the board file says, and make it that late. A `Flight` and a bench do so."""
        front, left, right, sonar, down, up = self._rangers
        for channel, mount in (
            (self.gyroscope.channel, mounts.imu), (self.magnetometer.channel, mounts.compass),
            (self.barometer.channel, mounts.barometer), (self.gps.channel, mounts.gps),
            (self.flow.channel, mounts.flow), (self.flow.ranger.channel, mounts.flow),
            (front.channel, mounts.front), (left.channel, mounts.left), (right.channel, mounts.right),
            (sonar.channel, mounts.sonar), (down.channel, mounts.down), (up.channel, mounts.up),
        ):  # fmt: skip
            channel.place(mount, self._centre_offset)

    def follow(self, body: RigidBody, rate: Vector3, share: float, is_midway: bool) -> None:
        """The body has moved through that share of a step, at that mean angular velocity."""
        lever, past = self.gyroscope.channel.lever, self._past
        turning = (rate - past.now.rate) * (1.0 / (DT * share))
        force = body.specific_force + turning.cross(lever) + rate.cross(rate.cross(lever))
        past.now = Motion(body.position, body.velocity, body.attitude, rate, force)
        if not is_midway:
            past.keep()

    def read_imu(self, readings: Readings, time: float, rotors: tuple[SpinningRotor, ...], share: float) -> None:
        motion = self.gyroscope.channel.motion(self._past)
        readings.dt = DT * share
        readings.fresh = 0
        readings.gyroscope = self.gyroscope.read(time, motion.rate, rotors, share)
        readings.accelerometer = self.accelerometer.read(time, motion.force, rotors, share)

    def read_slower(self, readings: Readings, time: float, wind: Vector3, power: float) -> None:
        """At the end of each step. `power` is the rotors', over a hover's."""
        past, magnetometer, barometer, gps, flow = self._past, self.magnetometer, self.barometer, self.gps, self.flow
        if self._is_due(magnetometer.channel, signals.MAGNETOMETER, readings, time):
            readings.magnetometer = magnetometer.read(magnetometer.channel.motion(past), power)
        if self._is_due(barometer.channel, signals.BAROMETER, readings, time):
            readings.barometer = barometer.read(barometer.channel.motion(past), wind, power)
        if self._is_due(gps.channel, signals.GPS, readings, time):
            readings.gps = gps.read(gps.channel.motion(past))
        if self.fitted & signals.FLOW:
            flow.track(time, flow.channel.motion(past))
        if self._is_due(flow.channel, signals.FLOW, readings, time):
            readings.flow = flow.read(flow.channel.motion(past))
        self._read_ranges(readings, time)

    def relay(self, readings: Readings, time: float, sticks: Sticks, battery: "Battery | None") -> None:
        """Add the sticks, unless the transmitter is off, and the battery's voltage, if there is a battery."""
        receiver, voltmeter = self._receiver, self._voltmeter
        if receiver.is_due(time) and not isnan(sticks.throttle):
            readings.fresh |= receiver.flag(signals.STICKS)
            axes = receiver.report_vector(Vector3(sticks.roll, sticks.pitch, sticks.yaw), 1.0)
            readings.sticks = Sticks(axes.x, axes.y, axes.z, receiver.report(3, sticks.throttle, 1.0))
        if voltmeter.is_due(time) and battery is not None:
            readings.fresh |= voltmeter.flag(signals.BATTERY)
            voltage = battery.voltage() + self._voltmeter_noise * voltmeter.random.normal()
            readings.battery = voltmeter.report(0, voltage, _VOLTMETER_HEADROOM * battery.full)

    def _read_ranges(self, readings: Readings, time: float) -> None:
        front, left, right, sonar, down, up = self._rangers
        if self._is_due(front.channel, signals.FRONT, readings, time):
            readings.front = front.read(front.channel.motion(self._past))
        if self._is_due(left.channel, signals.LEFT, readings, time):
            readings.left = left.read(left.channel.motion(self._past))
        if self._is_due(right.channel, signals.RIGHT, readings, time):
            readings.right = right.read(right.channel.motion(self._past))
        if self._is_due(sonar.channel, signals.SONAR, readings, time):
            readings.sonar = sonar.read(sonar.channel.motion(self._past))
        if self._is_due(down.channel, signals.DOWN, readings, time):
            readings.down = down.read(down.channel.motion(self._past))
        if self._is_due(up.channel, signals.UP, readings, time):
            readings.up = up.read(up.channel.motion(self._past))

    def _is_due(self, channel: Channel, flag: int, readings: Readings, time: float) -> bool:
        """If so, it also flags the reading as fresh."""
        if not (self.fitted & flag and channel.is_due(time)):
            return False
        readings.fresh |= channel.flag(flag)
        return True
