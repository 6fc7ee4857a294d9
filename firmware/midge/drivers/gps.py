"""GPS receivers: NMEA 0183 from any maker, and u-blox's binary UBX, which also gives the rate of climb.

NMEA's standard is not public, so this is checked against gpsd's decoding. NAV-PVT follows u-blox's own ubxlib.
"""

from math import cos, isfinite, nan, radians, sin, sqrt
from struct import unpack_from

from midge.drivers.gps_setup import find_nmea, set_up_ubx
from midge.drivers.sentence import GGA, GSA, GST, RMC, VTG, Sentence
from midge.numerics.spatial import Vector3
from midge.signals import GPS, GpsFix, Readings
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import UART

_DEGREE = const(10_000_000)
_NOWHERE = const(2_000_000_000)  # no latitude or longitude

_MEASURED = (1, 2, 3, 4, 5, 9)  # GGA's qualities, but for none, dead reckoning, manual and simulated
_LEAST_SATELLITES = const(4)
_THREE_DIMENSIONS = const(3)
_KNOT = 1852.0 / 3600.0  # m/s
_STILL = 0.5  # m/s, under which a receiver may leave out the course
_RANGE_ERROR = 1.5  # m, which the dilution of precision multiplies
_GST_LIFE = const(10)  # epochs

# What the present epoch has had.
_PLACE = const(1)
_MOTION = const(2)
_MODE = const(4)
_REPORTED = const(8)

_PVT_SIZES = (84, 92)  # u-blox 7, and later ones
_MOST_FAILURES = const(2)  # checksums in a poll, which bounds its work
_FIX_3D = const(3)
_FIX_WITH_DEAD_RECKONING = const(4)
_FIX_OK = const(1)
_INVALID_POSITION = const(1)


class Nmea:
    """Gives each epoch's fix as soon as its GGA has come, and its RMC or VTG if the last epoch had one."""

    BAUDRATE = 115_200

    _time: int  # the epoch's hhmmss and milliseconds, as one number
    _heard: int
    _expected: int
    _altitude: float
    _dilution: float
    _speed: float  # m/s
    _course: float  # degrees clockwise from north
    _variance: float  # m², by the last GST

    def __init__(self) -> None:
        self._sentence = Sentence()
        self._time, self._heard, self._expected = -1, _MOTION, _PLACE | _MOTION
        self._latitude = self._longitude = self._variance_life = 0
        self._altitude = self._dilution = self._speed = self._course = self._variance = nan
        self._is_3d = True  # unless a GSA says otherwise

    def configure(self, uart: "UART") -> str:
        """Find the receiver's baud rate, and say what was found."""
        return find_nmea(uart)

    def parse(self, data: bytearray, at: int, end: int, readings: Readings) -> int:
        sentence = self._sentence
        for i in range(at, end):
            if sentence.take(data[i]):
                self._read(sentence)
                if self._heard & (self._expected | _REPORTED) == self._expected and self._is_3d:
                    self._heard |= _REPORTED
                    readings.gps = self._fix()
                    readings.fresh |= GPS
        return end

    def _read(self, sentence: Sentence) -> None:
        kind, letters = sentence.kind, sentence.letters
        if kind in (GGA, RMC):
            self._enter_epoch(sentence.wholes[1] * 1000 + sentence.fractions[1] // 10_000)
        if kind == GGA:
            self._read_place(sentence)
        elif kind in (RMC, VTG) and not self._heard & _MOTION:
            is_valid = letters[2] == ord("A") if kind == RMC else letters[9] != ord("N")
            self._speed = sentence.number(7 if kind == RMC else 5) * _KNOT if is_valid else nan
            self._course = sentence.number(8 if kind == RMC else 1)
            self._heard |= _MOTION
        elif kind == GSA:  # there may be one for each constellation, used or not
            self._is_3d = sentence.wholes[2] == _THREE_DIMENSIONS or (self._is_3d and self._heard & _MODE != 0)
            self._heard |= _MODE
        elif kind == GST:
            north, east = sentence.number(6), sentence.number(7)
            self._variance, self._variance_life = north * north + east * east, _GST_LIFE

    def _enter_epoch(self, time: int) -> None:
        if time != self._time:
            self._time, self._heard, self._expected = time, 0, _PLACE | self._heard & _MOTION
            self._variance_life = max(self._variance_life - 1, 0)
            self._speed = nan

    def _read_place(self, sentence: Sentence) -> None:
        latitude, longitude = _angle(sentence, 2, ord("N"), ord("S")), _angle(sentence, 4, ord("E"), ord("W"))
        altitude, satellites = sentence.number(9), sentence.wholes[7]
        is_measured = sentence.wholes[6] in _MEASURED and not 0 <= satellites < _LEAST_SATELLITES
        if is_measured and _is_on_earth(latitude, longitude) and isfinite(altitude):
            self._latitude, self._longitude, self._altitude = latitude, longitude, altitude
            self._dilution = sentence.number(8)
            self._heard |= _PLACE

    def _fix(self) -> GpsFix:
        speed, course = self._speed, self._course
        if 0.0 <= course <= 360.0:
            east, north = speed * sin(radians(course)), speed * cos(radians(course))
        else:
            east = north = 0.0 if speed < _STILL else nan
        has_accuracy = self._variance_life > 0 and self._variance > 0.0
        accuracy = sqrt(self._variance) if has_accuracy else self._dilution * _RANGE_ERROR
        velocity = Vector3(east, north, nan)
        return GpsFix(self._latitude, self._longitude, self._altitude, velocity, accuracy if accuracy > 0.0 else nan)


class Ubx:
    """A frame is: two bytes of sync, class, identity, a 16-bit length, the payload, and a Fletcher checksum."""

    BAUDRATE = 115_200

    def configure(self, uart: "UART") -> str:
        """Set the receiver, until it is next switched off, to send only NAV-PVT; and say what was found."""
        return set_up_ubx(uart, self.BAUDRATE)

    def parse(self, data: bytearray, at: int, end: int, readings: Readings) -> int:
        failures = 0
        while at + 6 <= end:
            if _starts_pvt(data, at) and failures < _MOST_FAILURES:
                after = at + data[at + 4] + 8
                if after > end:
                    break
                if _is_intact(data, at + 2, after - 2):
                    _read_pvt(data, at + 6, readings)
                    at = after
                    continue
                failures += 1
            at += 1
        return at


def _is_on_earth(latitude: int, longitude: int) -> bool:
    return -90 * _DEGREE <= latitude <= 90 * _DEGREE and -180 * _DEGREE <= longitude <= 180 * _DEGREE


def _angle(sentence: Sentence, field: int, positive: int, negative: int) -> int:
    """From dddmm.mmmm and a hemisphere to the nearest 1e-7°."""
    degrees, minutes = divmod(sentence.wholes[field], 100)
    hemisphere = sentence.letters[field + 1]
    if not (0 <= degrees <= 180 and minutes < 60 and hemisphere in (positive, negative)) or sentence.letters[field]:
        return _NOWHERE
    size = degrees * _DEGREE + (minutes * _DEGREE + sentence.fractions[field] + 30) // 60
    return size if hemisphere == positive else -size


def _starts_pvt(data: bytearray, at: int) -> bool:
    is_pvt = data[at] == 0xB5 and data[at + 1] == 0x62 and data[at + 2] == 0x01 and data[at + 3] == 0x07
    return is_pvt and data[at + 4] in _PVT_SIZES and data[at + 5] == 0


def _is_intact(data: bytearray, start: int, end: int) -> bool:
    total = total_of_totals = 0
    for i in range(start, end):
        total = (total + data[i]) & 0xFF
        total_of_totals = (total_of_totals + total) & 0xFF
    return data[end] == total and data[end + 1] == total_of_totals


def _read_pvt(data: bytearray, at: int, readings: Readings) -> None:
    fix_type, flags, longitude, latitude, altitude, accuracy, north, east, down = unpack_from(
        "<BBxxii4xii4xiii", data, at + 20
    )
    has_fix = fix_type in (_FIX_3D, _FIX_WITH_DEAD_RECKONING) and flags & _FIX_OK != 0
    is_disowned = data[at - 2] > _PVT_SIZES[0] and data[at + 78] & _INVALID_POSITION != 0
    if has_fix and not is_disowned and _is_on_earth(latitude, longitude) and accuracy >= 0:
        velocity = Vector3(east * 0.001, north * 0.001, down * -0.001)
        readings.gps = GpsFix(latitude, longitude, altitude * 0.001, velocity, accuracy * 0.001)
        readings.fresh |= GPS
