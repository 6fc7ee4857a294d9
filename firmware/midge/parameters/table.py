"""Every parameter, stated once. A board reads this from flash while it makes `Parameters`, and keeps only numbers."""

from math import radians

from midge.control.airframe import Airframe
from midge.control.tuning import _rows as tuning_rows
from midge.signals import MOST_MODES
from midge.subset import const

# The flags of a parameter. With neither of the first two, it may be changed in flight.
ON_GROUND = const(1)  # refused while armed
AT_START = const(2)  # and takes effect at the next start
WHOLE = const(4)  # a whole number

_CHOICE = const(5)  # ON_GROUND | WHOLE
_FIXED = const(3)  # ON_GROUND | AT_START

TYPE_CHECKING = False
if TYPE_CHECKING:
    # Name, unit, lowest, highest, default, flags, meaning. MicroPython never frees a short str, hence the bytes.
    Row = tuple[bytes, bytes, float, float, float, int, str]


def groups(airframe: "Airframe | None") -> "list[tuple[str, list[Row]]]":
    """Each heading with its rows, in the order of `Parameters.values`. Some defaults follow from the airframe."""
    tuning = [
        (name, unit, low, high, usual, 0, text) for _, name, unit, low, high, usual, text in tuning_rows(airframe)
    ]
    return [
        ("Gains and limits", tuning),
        ("Arming and idling", _arming()),
        ("Failsafes and the fence", _failsafes(airframe)),
        ("Radio switches", _switches()),
        ("Radio sticks", _sticks()),
        ("Sensor calibration", _calibration()),
        ("Exploring a building", _exploring()),
        ("Place and identity", _identity()),
    ]


def index_of(name: str) -> int:
    """Where tick code finds a parameter in `Parameters.values`. Keep it in a constant."""
    return [row[0] for _, group in groups(None) for row in group].index(name.encode())


def _arming() -> "list[Row]":
    return [
        (b"ARM_MAX_TILT", b"rad", 0.05, 0.8, radians(25.0), ON_GROUND,
         "The steepest slope on which the craft arms"),
        (b"ARM_WITHOUT", b"", 0, 4095, 0, _CHOICE,
         "The sum of the sensors that need not work: 1 compass, 2 barometer, 4 GPS, 8 flow, 16 front, 32 left, "
         "64 right, 128 sonar, 256 down, 512 up, 2048 battery"),
        (b"ARM_GPS_ERROR", b"m", 0.5, 25.0, 3.0, ON_GROUND,
         "The worst horizontal accuracy, as the GPS states it, with which the craft arms"),
        (b"IDLE_THROTTLE", b"", 0.05, 0.25, 0.05, ON_GROUND,
         "The least share of its pulse range that an armed motor gets. Raise it until every motor starts"),
        (b"IDLE_TIMEOUT", b"s", 1.0, 120.0, 10.0, ON_GROUND,
         "The time at idle on the ground after which the craft disarms"),
    ]  # fmt: skip


def _failsafes(airframe: "Airframe | None") -> "list[Row]":
    battery = airframe.battery if airframe else None
    empty, span = (battery.empty, battery.full - battery.empty) if battery else (0.0, 0.0)
    actions = ": 0 warn, 1 return, 2 land, 3 stop the motors"
    return [
        (b"FS_RADIO_TIME", b"s", 0.3, 3.0, 0.5, ON_GROUND,
         "The silence after which the radio is lost"),
        (b"FS_RADIO_ACTION", b"", 1, 3, 1, _CHOICE,
         "For a lost radio: 1 return, 2 land, 3 stop the motors"),
        (b"FS_LINK_TIME", b"s", 1.0, 120.0, 5.0, ON_GROUND,
         "The silence after which the ground station is lost"),
        (b"FS_LINK_ACTION", b"", 0, 3, 1, _CHOICE,
         "For a lost ground station that was in command" + actions),
        (b"FS_SENSOR_ACTION", b"", 0, 2, 1, _CHOICE,
         "For a dead sensor or a stuck bus, unless a pilot is flying: 0 warn, 1 return, 2 land"),
        (b"FS_BLIND_TIME", b"s", 1.0, 60.0, 10.0, ON_GROUND,
         "With no accelerometer and no altitude, the least descent before the motors may stop"),
        (b"BAT_LOW", b"V", 0.0, 100.0, empty + 0.25 * span, ON_GROUND,
         "A low battery, under load; 0 for never. By default a quarter of the way from empty to full"),
        (b"BAT_LOW_ACTION", b"", 0, 2, 1, _CHOICE,
         "For a low battery: 0 warn, 1 return, 2 land"),
        (b"BAT_CRITICAL", b"V", 0.0, 100.0, empty + 0.05 * span, ON_GROUND,
         "The craft lands below this; 0 for never. By default a twentieth of the way from empty to full"),
        (b"FENCE_RADIUS", b"m", 0.0, 20000.0, 300.0, ON_GROUND,
         "The farthest from home; 0 for no limit"),
        (b"FENCE_HEIGHT", b"m", 0.0, 5000.0, 120.0, ON_GROUND,
         "The highest above home; 0 for no limit"),
        (b"FENCE_ACTION", b"", 0, 3, 1, _CHOICE,
         "Outside the fence" + actions),
    ]  # fmt: skip


def _switches() -> "list[Row]":
    last = MOST_MODES - 1
    return [
        (b"RC_ARM_CHANNEL", b"", 1, 16, 5, _CHOICE, "The arm switch, which is on above 1700 µs"),
        (b"RC_MODE_CHANNEL", b"", 0, 16, 6, _CHOICE, "The mode switch; 0 for none, which is as if it were low"),
        (b"RC_KILL_CHANNEL", b"", 0, 16, 7, _CHOICE, "The kill switch, which is on above 1700 µs; 0 for none"),
        (b"RC_MODE_LOW", b"", 0, last, 1, _CHOICE,
         "The mode below 1300 µs: 0 ACRO, 1 STABILIZE, 2 ALTITUDE_HOLD, 3 POSITION_HOLD, 4 TAKE_OFF, 5 GO_TO, "
         "6 WAYPOINTS, 7 EXPLORE, 8 RETURN, 9 LAND, and from 10 your own"),
        (b"RC_MODE_MIDDLE", b"", 0, last, 2, _CHOICE, "The mode from 1300 to 1700 µs"),
        (b"RC_MODE_HIGH", b"", 0, last, 3, _CHOICE, "The mode above 1700 µs"),
    ]  # fmt: skip


def _sticks() -> "list[Row]":
    rows: list[Row] = []
    for stick, channel, low, high in (
        (b"RC_ROLL", 1, b"left", b"right"),
        (b"RC_PITCH", 2, b"back", b"forward"),
        (b"RC_YAW", 4, b"left", b"right"),
        (b"RC_THR", 3, b"down", b"up"),
    ):
        rows.append((stick + b"_CHANNEL", b"", 1, 16, channel, _CHOICE, "The stick's channel, counted from 1"))
        for end, pulse, place in ((b"_LOW", 1000, low), (b"_HIGH", 2000, high), (b"_MIDDLE", 1500, b"centred")):
            rows.append((stick + end, b"us", 750, 2250, pulse, _CHOICE, "The pulse with the stick " + place.decode()))
    return rows[:-1]  # the throttle has no middle


def _calibration() -> "list[Row]":
    rows: list[Row] = [
        (b"CAL_DONE", b"", 0, 15, 0, _CHOICE,
         "The sum of what has been calibrated: 1 gyroscope, 2 accelerometer, 4 compass, 8 radio. Arming needs the "
         "first two, and the others if they are fitted"),
    ]  # fmt: skip
    axes, across = (b"X", b"Y", b"Z"), (b"XY", b"XZ", b"YZ")
    for stem, parts, unit, lowest, highest, default, meaning in (
        (b"CAL_GYRO_OFF_", axes, b"rad/s", -0.5, 0.5, 0.0, "Taken from the gyroscope's reading"),
        (b"CAL_ACC_OFF_", axes, b"m/s^2", -4.0, 4.0, 0.0, "Taken from the accelerometer's reading"),
        (b"CAL_ACC_SCALE_", axes, b"", 0.8, 1.25, 1.0, "Multiplies the accelerometer's reading, less its offset"),
        (b"CAL_MAG_OFF_", axes, b"uT", -800.0, 800.0, 0.0, "Taken from the compass's reading: hard iron"),
        (b"CAL_MAG_", (b"XX", b"YY", b"ZZ"), b"", 0.3, 3.0, 1.0, "The soft-iron matrix, which then multiplies it"),
        (b"CAL_MAG_", across, b"", -1.0, 1.0, 0.0, "The same matrix, on both sides of its diagonal"),
    ):
        for part in parts:
            rows.append((stem + part, unit, lowest, highest, default, _FIXED, meaning))
    return rows


def _exploring() -> "list[Row]":
    return [
        (
            b"EXP_TIME",
            b"s",
            20.0,
            3600.0,
            300.0,
            _FIXED,
            "The longest flight, leaving out stick modes",
        ),
        (b"EXP_HEIGHT", b"m", 0.5, 2.5, 1.0, _FIXED, "The height above the floor"),
    ]


def _identity() -> "list[Row]":
    return [
        (b"DECLINATION", b"rad", -3.14, 3.14, 0.0, _FIXED,
         "Magnetic north, east of true north; 0 takes the GPS fix's. Write 3deg; a bare number beyond 0.6 is refused"),
        (b"MAV_SYS_ID", b"", 1, 254, 1, _FIXED | WHOLE, "The craft's MAVLink system id"),
    ]  # fmt: skip
