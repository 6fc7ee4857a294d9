"""Why the craft will not arm, or is in a failsafe."""

from midge.events import packed
from midge.subset import Flag, const


class Reason(Flag):
    """The bits of `Status.refusals` and `Status.failsafe`. Saved flights hold them, so a new one goes at the end."""

    NONE = 0
    DAMAGED_PARAMETERS = 1 << 0
    RESTART_NEEDED = 1 << 1
    UNCALIBRATED = 1 << 2
    RADIO_SETUP = 1 << 3
    KILL_SWITCH = 1 << 4
    DEAD_GYROSCOPE = 1 << 5
    DEAD_ACCELEROMETER = 1 << 6
    RUNAWAY = 1 << 7
    CRASH = 1 << 8
    BLIND_DESCENT = 1 << 9
    NO_RADIO = 1 << 10
    NO_LINK = 1 << 11
    CRITICAL_BATTERY = 1 << 12
    LOW_BATTERY = 1 << 13
    STUCK_BUS = 1 << 14
    DEAD_SENSOR = 1 << 15
    OVERRUNS = 1 << 16
    NO_ESTIMATE = 1 << 17
    OUTSIDE_FENCE = 1 << 18
    AFTER_FAILSAFE = 1 << 19
    BUSY = 1 << 20
    NOT_LEVEL = 1 << 21
    MOVING = 1 << 22
    THROTTLE_UP = 1 << 23
    WRONG_MODE = 1 << 24
    ARM_SWITCH = 1 << 25
    POOR_GPS = 1 << 26
    FAILED_PART = 1 << 27  # the link, the recorder or the LED raised an exception
    OWN_CODE = 1 << 28  # a user's class raised one, or gave a number that is not finite
    LOST_ROTOR = 1 << 29


# In flight, these are failsafes. The others only refuse arming.
FAILSAFES = (
    Reason.KILL_SWITCH | Reason.DEAD_GYROSCOPE | Reason.DEAD_ACCELEROMETER | Reason.RUNAWAY | Reason.CRASH
    | Reason.BLIND_DESCENT | Reason.NO_RADIO | Reason.NO_LINK | Reason.CRITICAL_BATTERY | Reason.LOW_BATTERY
    | Reason.STUCK_BUS | Reason.DEAD_SENSOR | Reason.OVERRUNS | Reason.NO_ESTIMATE | Reason.OUTSIDE_FENCE
    | Reason.FAILED_PART | Reason.OWN_CODE | Reason.LOST_ROTOR
)  # fmt: skip

# For each, in order: its name, and the ms for which it must be seen before it holds, and unseen before it ends.
# Those are multiples of TIME_UNIT.
_REASONS = (
    (b"parameters are damaged",      0,    0),
    (b"restart for new parameters",  0,    0),
    (b"not calibrated",              0,    0),
    (b"radio is set up wrongly",     0,    0),
    (b"kill switch",                 0,    0),
    (b"gyroscope is dead",           100,  500),
    (b"accelerometer is dead",       300,  500),
    (b"runaway take-off",            60,   0),
    (b"crash or tumble",             700,  0),
    (b"blind descent is over",       0,    0),
    (b"no radio",                    0,    0),
    (b"no ground station",           0,    0),
    (b"battery is critical",         2000, 1000),
    (b"battery is low",              2000, 1000),
    (b"bus is stuck",                500,  1000),
    (b"a sensor is dead",            0,    500),
    (b"loop overruns",               500,  1000),
    (b"estimate is not ready",       0,    200),
    (b"outside the fence",           100,  500),
    (b"after a failsafe",            0,    0),
    (b"busy",                        0,    0),
    (b"not level",                   0,    0),
    (b"moving",                      0,    500),
    (b"throttle is up",              0,    0),
    (b"mode does not allow it",      0,    0),
    (b"turn the arm switch off",     0,    0),
    (b"GPS accuracy is poor",        0,    1000),
    (b"a part has failed",           0,    0),
    (b"own code failed",             0,    0),
    (b"a rotor is lost",             0,    0),
)  # fmt: skip

# What the loss of each part is called: by its flag in `signals`.
_LOSSES = (
    b"no compass", b"no barometer", b"no GPS fix", b"no optical flow", b"no front laser", b"no left laser",
    b"no right laser", b"no sonar", b"no down ranger", b"no up ranger", b"", b"no battery voltage",
    b"no receiver", b"no link", b"no recorder", b"no LED", b"no IMU",
)  # fmt: skip

# Those tables as bytes, which take far less room.
TIME_UNIT = const(20)  # ms
ONSETS = bytes([row[1] // TIME_UNIT for row in _REASONS])
ENDINGS = bytes([row[2] // TIME_UNIT for row in _REASONS])
NAMES = packed([row[0] for row in _REASONS] + list(_LOSSES))


def first_name(reasons: int, missing: int) -> int:
    """The number in NAMES of the lowest bit, which is the one to put right first. `missing` flags the dead sensors."""
    first = _lowest_bit(reasons)
    return loss_name(missing) if 1 << first == Reason.DEAD_SENSOR and missing else first


def loss_name(parts: int) -> int:
    return len(ONSETS) + _lowest_bit(parts)


def _lowest_bit(bits: int) -> int:
    i = 0
    while bits >> i and not bits >> i & 1:
        i += 1
    return i
