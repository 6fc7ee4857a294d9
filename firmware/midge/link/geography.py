"""Writes the payloads that place the craft on the Earth. As a class, they are left out of a craft with no GPS."""

from math import atan2, degrees

from midge.link import messages
from midge.link.wire import UNKNOWN, Wire, rounded
from midge.numerics.spatial import Vector3
from midge.safety.commander import Commander
from midge.signals import GPS, POSITION, GpsFix

ON_EARTH = (messages.GPS_RAW_INT, messages.GLOBAL_POSITION_INT, messages.HOME_POSITION)


class Geography:
    def __init__(self, commander: Commander, wire: Wire) -> None:
        self._commander, self._wire = commander, wire

    def can_report(self, message: int) -> bool:
        autopilot = self._commander.autopilot
        is_placed = autopilot.state.known & POSITION != 0 and autopilot.mission.earth() is not None
        return is_placed or message == messages.GPS_RAW_INT

    def report(self, message: int, fix: GpsFix) -> None:
        wire, home = self._wire, self._commander.autopilot.home
        if message == messages.GPS_RAW_INT:
            self._gps(fix)
        elif message == messages.GLOBAL_POSITION_INT:
            self._global_position()
        else:
            wire.put_north_east_down(12, home)
            wire.put_real(24, 1.0)
            self._put_position(0, home)

    def _gps(self, fix: GpsFix) -> None:
        wire, time, has_fix = self._wire, self._commander.events.time, self._commander.status.healthy & GPS != 0
        low = (time & 0xFFFF) * 1000  # the time in µs has more than 32 bits
        wire.put(0, low)
        wire.put(2, (time >> 16) * 1000 + (low >> 16))
        if has_fix:
            self._put_place(8, fix.latitude, fix.longitude, fix.altitude)
            wire.put(34, max(rounded(fix.accuracy * 1000.0), 0))
        wire.put(20, UNKNOWN)  # the dilutions
        wire.put(24, UNKNOWN)  # the speed and the course
        wire.put(28, 0xFF03 if has_fix else 0xFF01)  # and the number of satellites, unknown

    def _global_position(self) -> None:
        wire, autopilot = self._wire, self._commander.autopilot
        state = autopilot.state
        wire.put(0, self._commander.events.time)
        wire.put(16, rounded((state.position.z - autopilot.home.z) * 1000.0))
        velocity = state.velocity * 100.0
        wire.put(20, rounded(velocity.y))
        wire.put(22, rounded(velocity.x))
        wire.put(24, rounded(-velocity.z))
        east, north, _ = state.attitude.rows()
        heading = rounded(degrees(atan2(east.x, north.x)) * 100.0)
        wire.put(26, heading + 36000 if heading < 0 else heading)
        self._put_position(4, state.position)

    def _put_position(self, at: int, position: Vector3) -> None:
        origin = self._commander.autopilot.estimator.filter.gps.origin
        latitude, longitude = origin.to_degrees(position)
        self._put_place(at, latitude, longitude, origin.altitude + position.z)

    def _put_place(self, at: int, latitude: int, longitude: int, altitude: float) -> None:
        self._wire.put(at, latitude)
        self._wire.put(at + 4, longitude)
        self._wire.put(at + 8, rounded(altitude * 1000.0))
