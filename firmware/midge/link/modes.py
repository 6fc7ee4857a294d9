"""The flight modes as ground stations number and name them."""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import (
    ACRO,
    ALTITUDE_HOLD,
    EXPLORE,
    FIRST_OWN,
    GO_TO,
    LAND,
    MOST_OWN,
    POSITION_HOLD,
    RETURN,
    STABILIZE,
    TAKE_OFF,
    WAYPOINTS,
)
from midge.navigation.explorer import RETURNING
from midge.subset import const

UNKNOWN = const(255)

_ARMED = const(128)  # MAV_MODE_FLAG

# The numbers are ArduCopter's, but for the last, which it does not have.
_LISTED = (
    (STABILIZE, 0, b"Stabilize"),
    (ACRO, 1, b"Acro"),
    (ALTITUDE_HOLD, 2, b"Alt Hold"),
    (WAYPOINTS, 3, b"Auto"),
    (GO_TO, 4, b"Guided"),
    (POSITION_HOLD, 5, b"Loiter"),
    (RETURN, 6, b"RTL"),
    (LAND, 9, b"Land"),
    (EXPLORE, 100, b"Explore"),
)
_FIRST_OWN_NUMBER = const(101)
LONGEST_NAME = const(16)
MODES = bytes([row[0] for row in _LISTED] + [FIRST_OWN + i for i in range(MOST_OWN)])
NUMBERS = bytes([row[1] for row in _LISTED] + [_FIRST_OWN_NUMBER + i for i in range(MOST_OWN)])

# PX4's 9 main modes, and the 7 sub-modes of main mode 4. Beside each main mode, the flags that pymavlink sends with it.
_PX4_AUTO = const(4)
_PX4_MODES = bytes([UNKNOWN, STABILIZE, ALTITUDE_HOLD, POSITION_HOLD, UNKNOWN, ACRO, GO_TO, STABILIZE, UNKNOWN])
_PX4_FLAGS = bytes([0, 81, 81, 81, 0, 65, 29, 81, 65])
_PX4_AUTO_MODES = bytes([UNKNOWN, UNKNOWN, TAKE_OFF, GO_TO, WAYPOINTS, RETURN, LAND])


def count(autopilot: Autopilot) -> int:
    return len(_LISTED) + len(autopilot.modes) - FIRST_OWN


def names(autopilot: Autopilot) -> bytes:
    """End to end, each padded with zeros."""
    listed = [row[2] for row in _LISTED] + [mode.name.encode() for mode in autopilot.modes[FIRST_OWN:]]
    return b"".join([(name + bytes(LONGEST_NAME))[:LONGEST_NAME] for name in listed])


def is_px4(flags: int, number: int, sub_mode: int, fourth: int, is_landed: bool) -> bool:
    """Whether a DO_SET_MODE has PX4's numbers: by a sub-mode, by pymavlink's flags, or by MAVSDK's 0 and then NaN.

    pymavlink never sets the armed flag, and MAVSDK does once it has heard of the arming.
    """
    has_flags = 0 <= number < len(_PX4_FLAGS) and flags == _PX4_FLAGS[number]
    is_mavsdk = sub_mode == 0 and fourth == -1 and (flags == _ARMED | 1 or (flags == 1 and is_landed))
    return has_flags or is_mavsdk or sub_mode not in (0, -1)


def from_px4(number: int, sub_mode: int) -> int:
    if number == _PX4_AUTO:
        return _PX4_AUTO_MODES[sub_mode] if 0 <= sub_mode < len(_PX4_AUTO_MODES) else UNKNOWN
    return _PX4_MODES[number] if 0 <= number < len(_PX4_MODES) and sub_mode in (0, -1) else UNKNOWN


def shown(autopilot: Autopilot) -> int:
    """The listed mode that the craft is in."""
    mode, explorer = autopilot.mode, autopilot.explorer
    if mode == EXPLORE and explorer is not None and explorer.task == RETURNING:
        return RETURN
    return GO_TO if mode == TAKE_OFF else mode


def translate(number: int, keys: bytes, values: bytes) -> int:
    for key, value in zip(keys, values):
        if key == number:
            return value
    return UNKNOWN
