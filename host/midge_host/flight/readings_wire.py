"""`Readings` as bytes, which is all that crosses from a world to an autopilot. Subset code."""

from struct import pack_into, unpack_from

from midge.numerics.spatial import Vector3
from midge.signals import Flow, GpsFix, Readings, Sticks

# Each part's offset. Every number takes four bytes.
_IMU = 0
_FRESH = 28
_MAGNETOMETER = 32
_BAROMETER = 44
_GPS = 48
_FLOW = 76
_RANGES = 88
_STICKS = 112
_BATTERY = 128
READINGS_SIZE = 132


def pack_readings(readings: Readings, data: bytearray) -> None:
    gps, flow, sticks = readings.gps, readings.flow, readings.sticks
    pack_into("<7f", data, _IMU, readings.dt, *readings.gyroscope.components(), *readings.accelerometer.components())
    pack_into("<i", data, _FRESH, readings.fresh)
    pack_into("<3f", data, _MAGNETOMETER, *readings.magnetometer.components())
    pack_into("<f", data, _BAROMETER, readings.barometer)
    pack_into("<2i5f", data, _GPS, gps.latitude, gps.longitude, gps.altitude, *gps.velocity.components(), gps.accuracy)
    pack_into("<3f", data, _FLOW, flow.forward, flow.left, flow.range)
    pack_into("<3f", data, _RANGES, readings.front, readings.left, readings.right)
    pack_into("<3f", data, _RANGES + 12, readings.sonar, readings.down, readings.up)
    pack_into("<4f", data, _STICKS, sticks.roll, sticks.pitch, sticks.yaw, sticks.throttle)
    pack_into("<f", data, _BATTERY, readings.battery)


def unpack_readings(data: bytearray, readings: Readings) -> None:
    readings.dt = unpack_from("<f", data, _IMU)[0]
    readings.gyroscope = Vector3(*unpack_from("<3f", data, _IMU + 4))
    readings.accelerometer = Vector3(*unpack_from("<3f", data, _IMU + 16))
    readings.fresh = unpack_from("<i", data, _FRESH)[0]
    readings.magnetometer = Vector3(*unpack_from("<3f", data, _MAGNETOMETER))
    readings.barometer = unpack_from("<f", data, _BAROMETER)[0]
    latitude, longitude, altitude, east, north, up, accuracy = unpack_from("<2i5f", data, _GPS)
    readings.gps = GpsFix(latitude, longitude, altitude, Vector3(east, north, up), accuracy)
    readings.flow = Flow(*unpack_from("<3f", data, _FLOW))
    readings.front, readings.left, readings.right = unpack_from("<3f", data, _RANGES)
    readings.sonar, readings.down, readings.up = unpack_from("<3f", data, _RANGES + 12)
    readings.sticks = Sticks(*unpack_from("<4f", data, _STICKS))
    readings.battery = unpack_from("<f", data, _BATTERY)[0]
