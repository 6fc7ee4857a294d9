"""The layout of a mission's item, and MAVLink's numbers for its command and its frame."""

from struct import unpack_from

from midge.estimation.origin import HALF_TURN, QUARTER_TURN
from midge.subset import const

LONGEST_WAIT = 3600.0  # s

# An item starts as MISSION_ITEM_INT does: four float parameters, then x and y as ints and z as a float.
RADIUS_AT = const(4)  # or a speed
YAW_AT = const(12)
PLACE_AT = const(16)
HEIGHT_AT = const(24)
COMMAND_AT = const(28)  # two bytes
FRAME_AT = const(30)
CONTINUES_AT = const(31)  # `autocontinue`
SIZE = const(32)
UNSTATED = const(0x7FFFFFFF)  # an x or a y
LOCAL_SCALE = const(10_000)  # of x and y in a metre

# MAV_CMD
NOTHING = const(0)
WAYPOINT = const(16)
LOITER_TIME = const(19)
RETURN = const(20)
LAND = const(21)
TAKE_OFF = const(22)
DELAY = const(93)
CHANGE_SPEED = const(178)

ON_BEACON = const(2)  # a landing's second parameter, if it must be precise

# MAV_FRAME
ABOVE_SEA = (0, 5)
ABOVE_HOME = (3, 6)
LOCAL_NED = const(1)  # from the estimate's origin
NO_FRAME = const(2)  # MAV_FRAME_MISSION
LOCAL_ENU = const(4)  # from home


def has_place(command: int) -> bool:
    return command in (WAYPOINT, LOITER_TIME, LAND, TAKE_OFF)


def is_global(frame: int) -> bool:
    return frame in ABOVE_SEA or frame in ABOVE_HOME


def is_frame(frame: int) -> bool:
    return is_global(frame) or frame in (LOCAL_NED, LOCAL_ENU)


def is_place(x: int, y: int, frame: int) -> bool:
    is_in_range = -QUARTER_TURN <= x <= QUARTER_TURN and -HALF_TURN <= y <= HALF_TURN
    return is_frame(frame) and (is_in_range or x == y == UNSTATED)


def is_stated(data: bytearray, frame: int, at: int = PLACE_AT) -> bool:
    """Whether there is an x and a y at that place. A latitude and a longitude of 0 stand for none."""
    x = word(data, at)
    return x != UNSTATED and (x | word(data, at + 4) != 0 or frame in (LOCAL_NED, LOCAL_ENU))


def word(data: bytearray, at: int) -> int:
    word: int = unpack_from("<i", data, at)[0]
    return word


def real(data: bytearray, at: int) -> float:
    real: float = unpack_from("<f", data, at)[0]
    return real
