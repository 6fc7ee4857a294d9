"""What a log may hold: each quantity's names and units, and how a heading spells them."""

import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

STANDARD_GRAVITY = 9.80665  # m/s²


@dataclass(frozen=True, eq=False)
class Quantity:
    """One measured thing, which takes a column for each axis."""

    label: str
    columns: tuple[str, ...]  # the plain headings, each ending in its axis
    names: str  # a regular expression for what else a heading may call it
    units: dict[str, float]  # spellings, as `plain_unit` leaves them, and the factor to midge's unit
    unit_choices: str  # for messages
    words: dict[str, float] = field(default_factory=dict)  # what a cell may say in the place of a number


def _units(*groups: tuple[float, str]) -> dict[str, float]:
    return {spelling: factor for factor, spellings in groups for spelling in spellings.split()}


TIME = Quantity(
    "time",
    ("t",),
    "time ?stamp|(?:elapsed|sample|unix|epoch|up) ?time|time ?(?:elapsed|boot)|seconds elapsed|elapsed|time|stamp|ts|t",
    _units(
        (1.0, "s sec secs second seconds"),
        (1e-3, "ms msec millis millisecond milliseconds"),
        (1e-6, "us usec micros microsecond microseconds"),
        (1e-9, "ns nsec nanos nanosecond nanoseconds"),
    ),
    "s, ms, µs or ns",
)
GYROSCOPE = Quantity(
    "gyroscope",
    ("gx", "gy", "gz"),
    "gyroscope|gyro|gyr|angular ?(?:velocity|rate)|rotation ?rate|omega|w rs s|w|g",
    _units(
        (1.0, "rads rads1 radsec radps radianss radianssec radianssecond"),
        (1e-3, "mrads"),
        (math.pi / 180, "degs degs1 degsec degps dps degreess degreessec degreessecond °s °sec os \ufffds"),
        (math.pi / 180e3, "mdps mdegs"),
        (math.pi / 30, "rpm"),
    ),
    "rad/s, mrad/s, deg/s, mdps or rpm",
)
ACCELEROMETER = Quantity(
    "accelerometer",
    ("ax", "ay", "az"),
    "accelerometer|(?:linear ?)?acceleration|accel|accl|acc|a rs s|a",
    _units(
        (1.0, "ms2 mss mps2 msec2 ms\ufffd"),
        (1e-2, "cms2 cmss"),
        (0.3048, "fts2 ftss"),
        (STANDARD_GRAVITY, "g gs"),
        (STANDARD_GRAVITY / 1e3, "mg millig"),
    ),
    "m/s², cm/s², ft/s², g or mg",
)
MAGNETOMETER = Quantity(
    "magnetometer",
    ("mx", "my", "mz"),
    "magnetometer|magnetic ?field|magnetic|magnet|compass|magn|mag|m",
    _units(
        (1.0, "ut microtesla microteslas"),
        (1e-3, "nt nanotesla"),
        (1e3, "mt millitesla"),
        (1e6, "t tesla"),
        (100.0, "g ga gs gauss"),
        (0.1, "mg mga mgauss milligauss"),
    ),
    "µT, nT, mT, T, gauss or mG",
)
TRUTH = Quantity("true attitude", ("qw", "qx", "qy", "qz"), "quaternion|quat|q", {}, "no unit")
MOVING = Quantity("moving flag", ("moving",), "moving", {}, "no unit", _units((1.0, "true yes"), (0.0, "false no")))

_DEGREE_SPELLINGS = "deg degs degree degrees ° o \ufffd"
_DEGREES = _units((1.0, _DEGREE_SPELLINGS), (180 / math.pi, "rad radians"))
_LENGTHS = _units(
    (1.0, "m meter meters metre metres"), (1e-2, "cm"), (1e-3, "mm"), (1e3, "km"), (0.3048, "ft feet foot")
)
_SPEEDS = _units(
    (1.0, "ms ms1 mps msec meterssecond metressecond"),
    (1e-2, "cms cmps"),
    (1e-3, "mms mmps"),
    (1 / 3.6, "kmh kph kmph kmhr"),
    (1852 / 3600, "kn kt kts knot knots"),
    (0.44704, "mph"),
    (0.3048, "fts fps"),
)


def _scalar(label: str, column: str, names: str, units: dict[str, float], unit_choices: str) -> Quantity:
    """One of a GPS or barometer file, where "speed_accuracy" and the like are other things and not in other units."""
    about = "acc|err|std|sd|sig|var|cov|valid|ellips|wgs|rel|agl|off|rate|ref|dir|hem|time|age|count|3d"
    return Quantity(label, (column,), f"(?:(?:gps|gnss|baro) ?)?(?>{names})(?! ?(?:{about}))", units, unit_choices)


def _coordinate(label: str, column: str, names: str, positive: str) -> Quantity:
    units = _DEGREES | {spelling + positive: 1.0 for spelling in _DEGREE_SPELLINGS.split()}
    for power in "67":
        forms = [
            form for unit in ("", "deg", "°") for form in (f"{unit}e{power}", f"{unit}1e{power}", f"1e{power}{unit}")
        ]
        units |= dict.fromkeys(forms, 10.0 ** -int(power))
    return _scalar(label, column, names, units, "deg, 1e-7 deg or rad")


def _speed(label: str, column: str, names: str) -> Quantity:
    return _scalar(label, column, names, _SPEEDS, "m/s, cm/s, mm/s, km/h, knots, mph or ft/s")


def _velocity(direction: str) -> Quantity:
    axis, name = f"(?:{direction}|{direction[0]})", "(?:velocity|speed|vel|v)"
    return _speed(f"{direction} velocity", f"v{direction[0]}", f"{name} ?{axis}|{axis} ?{name}")


_LENGTH_CHOICES = "m, cm, mm, km or ft"
_COURSES = _DEGREES | {"cdeg": 0.01}
LATITUDE = _coordinate("latitude", "lat", "latitude|lat", "n")
LONGITUDE = _coordinate("longitude", "lon", "longitude|long|lon|lng", "e")
ALTITUDE = _scalar(
    "altitude",
    "alt",
    "(?:pressure |barometric )?(?:altitude|alt|height|hgt|elevation|ele)(?: ?a?msl)?|h ?msl",
    _LENGTHS,
    _LENGTH_CHOICES,
)
NORTH, EAST, DOWN, UP, ALONG_X, ALONG_Y, ALONG_Z = map(_velocity, ("north", "east", "down", "up", "x", "y", "z"))
SPEED = _speed("speed", "speed", "ground ?speed|speed over ground|g ?speed|speed|spd|sog|velocity|vel(?! ?[nedxyz])")
COURSE = _scalar(
    "course", "course", "course over ground|(?:ground ?)?(?:course|track)|g?crs|cog", _COURSES, "deg, cdeg or rad"
)
BEARING = _scalar("course", "heading", "heading|bearing|direction|head ?mot", _COURSES, COURSE.unit_choices)
ACCURACY = _scalar(
    "accuracy", "accuracy", "(?:horizontal|horiz|h) ?(?:accuracy|acc)|accuracy|eph", _LENGTHS, _LENGTH_CHOICES
)
FIX = Quantity(
    "fix",
    ("fix",),
    "(?:(?:gps|gnss) ?)?(?:fix ?(?:type|mode|status)|fix|status)",
    {},
    "no unit",
    _units((0.0, "false no nofix nogps"), (2.0, "2d 2dfix"), (3.0, "true yes 3d 3dfix dgps rtk rtkfloat rtkfixed")),
)
PRESSURE = _scalar(
    "pressure",
    "pressure",
    "(?:air |static |barometric )?(?:pressure|press|pres)(?: abs)?",
    _units((1.0, "pa pascal pascals"), (100.0, "hpa mbar mb millibar"), (1e3, "kpa"), (3386.389, "inhg")),
    "Pa, hPa, mbar, kPa or inHg",
)

_NO_UNIT = ("", "1", "none", "na", "unitless")


def plain_unit(quantity: Quantity, text: str) -> str:
    """A unit without its case and punctuation, so that m/s^2, m_s2 and M/S² are alike; empty if there is none."""
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub(r"^[\W_]*in[ _]|per(?=[ _]?s)|[^a-z0-9μ°\ufffd]", "", text)
    # A spreadsheet that does not save UTF-8 leaves U+FFFD for the one symbol that the unit can hold.
    text = re.sub("^[μ\ufffd]" if quantity in (TIME, MAGNETOMETER) else "^μ", "u", text)
    return "" if text in _NO_UNIT else text


@cache
def _pattern(quantity: Quantity) -> re.Pattern[str]:
    if len(quantity.columns) == 1:
        return re.compile(f"(?:{quantity.names})(?P<rest>.*)")
    axis = "[" + "".join(column[-1] for column in quantity.columns) + "]"
    name = f"(?:{quantity.names})"
    return re.compile(f"(?:{name} ?(?P<after>{axis})(?: axis)?|(?P<before>{axis})(?: axis)? ?{name})(?P<rest>.*)")


def read_heading(heading: str, wanted: Collection[Quantity]) -> tuple[Quantity, str, str] | None:
    """The quantity, plain heading and unit (as written, perhaps unknown) that a heading stands for, if any."""
    text = unicodedata.normalize("NFKC", heading).casefold()
    bracketed = re.search(r"[(\[{<]([^()\[\]{}<>]{0,40})[)\]}>]", text)
    unit = ""
    if bracketed:
        inside = bracketed[1].strip()
        is_axis = inside in ("w", "x", "y", "z")
        text = f"{text[: bracketed.start()]} {inside if is_axis else ''} {text[bracketed.end() :]}"
        unit = "" if is_axis else inside
    text = re.sub(r"^(?:imu|field) ", "", re.sub(r"[\s_.:#%*'\"-]+", " ", text).strip(" /"))
    text = re.sub(r"^ticks (?=[mu]s$)", "", text)
    if len(text) > 1 and text in TIME.units and not unit:  # "millis", "seconds", "ticks_us"
        return (TIME, "t", text) if TIME in wanted else None
    for quantity in wanted:
        match = _pattern(quantity).fullmatch(text)
        if not match:
            continue
        rest = match["rest"]
        if rest[:1].isalnum() and plain_unit(quantity, rest) not in quantity.units:
            continue  # another word: "temperature", "axis"
        axis = match.groupdict().get("after") or match.groupdict().get("before") or ""
        column = next(column for column in quantity.columns if column.endswith(axis))
        return quantity, column, f"{rest} {unit}".strip()
    return None
