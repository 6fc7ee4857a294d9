"""Numbers that cross between runtimes, each named where it is packed. `records.layout_of` derives the layouts."""

from struct import pack_into, unpack_from

from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import Flow, GpsFix, Readings, Sticks
from midge.subset import Floats, Shorts


class Wire:
    """Writes numbers into a buffer, one after another, or reads them back in the same order.

    Each method returns what it wrote or read, so one function can do both. A name that is repeated makes an array,
    and one such as b"estimate.position" is a field of a group.
    """

    at: int  # bytes so far

    _data: bytearray
    _is_reading: bool

    def __init__(self) -> None:
        self.at, self._data, self._is_reading = 0, bytearray(), False

    def writing(self, data: bytearray) -> "Wire":
        self.at, self._data, self._is_reading = 0, data, False
        return self

    def reading(self, data: bytearray) -> "Wire":
        self.at, self._data, self._is_reading = 0, data, True
        return self

    def real(self, name: bytes, value: float) -> float:
        at, self.at = self.at, self.at + 4
        if self._is_reading:
            return float(unpack_from("<f", self._data, at)[0])
        pack_into("<f", self._data, at, value)
        return value

    def integer(self, name: bytes, value: int) -> int:
        at, self.at = self.at, self.at + 4
        if self._is_reading:
            return int(unpack_from("<i", self._data, at)[0])
        pack_into("<i", self._data, at, value)
        return value

    def flag(self, name: bytes, value: bool) -> bool:
        at, self.at = self.at, self.at + 1
        if not self._is_reading:
            self._data[at] = int(value)
        return self._data[at] != 0

    def vector(self, name: bytes, value: Vector3) -> Vector3:
        return Vector3(self.real(name, value.x), self.real(name, value.y), self.real(name, value.z))

    def quaternion(self, name: bytes, q: Quaternion) -> Quaternion:
        return Quaternion(self.real(name, q.w), self.real(name, q.x), self.real(name, q.y), self.real(name, q.z))

    def reals(self, name: bytes, values: Floats) -> None:
        """It is read in place."""
        for i, value in enumerate(values):
            values[i] = self.real(name, value)

    def integers(self, name: bytes, values: Shorts) -> None:
        for i, value in enumerate(values):
            values[i] = self.integer(name, value)


def cross_readings(wire: Wire, readings: Readings) -> None:
    """They are all that the firmware is told of a world."""
    gps, flow, sticks = readings.gps, readings.flow, readings.sticks
    readings.dt = wire.real(b"dt", readings.dt)
    readings.gyroscope = wire.vector(b"gyroscope", readings.gyroscope)
    readings.accelerometer = wire.vector(b"accelerometer", readings.accelerometer)
    readings.fresh = wire.integer(b"fresh", readings.fresh)
    readings.magnetometer = wire.vector(b"magnetometer", readings.magnetometer)
    readings.barometer = wire.real(b"barometer", readings.barometer)
    readings.gps = GpsFix(
        wire.integer(b"gps.latitude", gps.latitude),
        wire.integer(b"gps.longitude", gps.longitude),
        wire.real(b"gps.altitude", gps.altitude),
        wire.vector(b"gps.velocity", gps.velocity),
        wire.real(b"gps.accuracy", gps.accuracy),
    )
    readings.flow = Flow(*wire.vector(b"flow", Vector3(flow.forward, flow.left, flow.range)).components())
    readings.front = wire.real(b"front", readings.front)
    readings.left = wire.real(b"left", readings.left)
    readings.right = wire.real(b"right", readings.right)
    readings.sonar = wire.real(b"sonar", readings.sonar)
    readings.down = wire.real(b"down", readings.down)
    readings.up = wire.real(b"up", readings.up)
    readings.sticks = cross_sticks(wire, sticks)
    readings.battery = wire.real(b"battery", readings.battery)
    wire.integers(b"channels", readings.channels)


def cross_sticks(wire: Wire, sticks: Sticks) -> Sticks:
    roll, pitch, yaw = wire.vector(b"sticks", Vector3(sticks.roll, sticks.pitch, sticks.yaw)).components()
    return Sticks(roll, pitch, yaw, wire.real(b"sticks", sticks.throttle))
