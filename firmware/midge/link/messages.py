"""The messages of MAVLink's common dialect that the link knows, with the byte that each adds to its checksum."""

from midge.subset import const

HEARTBEAT = const(0)
SYS_STATUS = const(1)
SET_MODE = const(11)
PARAM_REQUEST_READ = const(20)
PARAM_REQUEST_LIST = const(21)
PARAM_VALUE = const(22)
PARAM_SET = const(23)
GPS_RAW_INT = const(24)
ATTITUDE = const(30)
LOCAL_POSITION_NED = const(32)
GLOBAL_POSITION_INT = const(33)
MISSION_WRITE_PARTIAL_LIST = const(38)
MISSION_ITEM = const(39)
MISSION_REQUEST = const(40)
MISSION_SET_CURRENT = const(41)
MISSION_CURRENT = const(42)
MISSION_REQUEST_LIST = const(43)
MISSION_COUNT = const(44)
MISSION_CLEAR_ALL = const(45)
MISSION_ITEM_REACHED = const(46)
MISSION_ACK = const(47)
SET_GPS_GLOBAL_ORIGIN = const(48)
MISSION_REQUEST_INT = const(51)
MANUAL_CONTROL = const(69)
RC_CHANNELS_OVERRIDE = const(70)
MISSION_ITEM_INT = const(73)
COMMAND_INT = const(75)
COMMAND_LONG = const(76)
COMMAND_ACK = const(77)
SET_ATTITUDE_TARGET = const(82)
SET_POSITION_TARGET_LOCAL_NED = const(84)
SET_POSITION_TARGET_GLOBAL_INT = const(86)
SET_ACTUATOR_CONTROL_TARGET = const(139)
BATTERY_STATUS = const(147)
AUTOPILOT_VERSION = const(148)
HOME_POSITION = const(242)
SET_HOME_POSITION = const(243)
EXTENDED_SYS_STATE = const(245)
STATUSTEXT = const(253)
AVAILABLE_MODES = const(435)

# Each with where its target system is. The target component follows that, if there is one.
_RECEIVED = (
    (HEARTBEAT, 50, 0),
    (SET_MODE, 89, 4),
    (PARAM_REQUEST_READ, 214, 2),
    (PARAM_REQUEST_LIST, 159, 0),
    (PARAM_SET, 168, 4),
    (MISSION_ITEM, 254, 32),
    (MISSION_REQUEST, 230, 2),
    (MISSION_SET_CURRENT, 28, 2),
    (MISSION_REQUEST_LIST, 132, 0),
    (MISSION_COUNT, 221, 2),
    (MISSION_CLEAR_ALL, 232, 0),
    (MISSION_ACK, 153, 0),
    (MISSION_REQUEST_INT, 196, 2),
    (MISSION_ITEM_INT, 38, 32),
    (COMMAND_INT, 158, 30),
    (COMMAND_LONG, 152, 30),
    (SET_POSITION_TARGET_LOCAL_NED, 143, 50),
    (SET_POSITION_TARGET_GLOBAL_INT, 5, 50),
    (MISSION_WRITE_PARTIAL_LIST, 9, 4),
    (SET_GPS_GLOBAL_ORIGIN, 41, 12),
    (MANUAL_CONTROL, 243, 10),
    (RC_CHANNELS_OVERRIDE, 124, 16),
    (SET_ATTITUDE_TARGET, 49, 36),
    (SET_ACTUATOR_CONTROL_TARGET, 168, 41),
    (SET_HOME_POSITION, 85, 52),
)
FOR_WHOLE_SYSTEM = bytes([SET_MODE, SET_GPS_GLOBAL_ORIGIN, MANUAL_CONTROL, SET_HOME_POSITION])

# These are read only to say that the craft does not obey them.
REFUSED = bytes([
    SET_GPS_GLOBAL_ORIGIN, SET_HOME_POSITION, MANUAL_CONTROL, RC_CHANNELS_OVERRIDE, SET_ATTITUDE_TARGET,
    SET_ACTUATOR_CONTROL_TARGET,
])  # fmt: skip

# Each with its usual period in beats, or 0 if it is sent only for a reason. The first that is due goes first.
_SENT = (
    (HEARTBEAT, 50, 50),
    (COMMAND_ACK, 143, 0),
    (PARAM_VALUE, 220, 0),
    (MISSION_ACK, 153, 0),
    (MISSION_REQUEST_INT, 196, 0),
    (MISSION_COUNT, 221, 0),
    (MISSION_ITEM_INT, 38, 0),
    (AUTOPILOT_VERSION, 178, 0),
    (AVAILABLE_MODES, 134, 0),
    (STATUSTEXT, 83, 0),
    (MISSION_ITEM_REACHED, 11, 0),
    (MISSION_CURRENT, 28, 25),
    (EXTENDED_SYS_STATE, 130, 25),
    (SYS_STATUS, 124, 50),
    (HOME_POSITION, 104, 50),
    (BATTERY_STATUS, 154, 50),
    (GPS_RAW_INT, 24, 50),
    (GLOBAL_POSITION_INT, 104, 10),
    (LOCAL_POSITION_NED, 185, 10),
    (ATTITUDE, 39, 5),
)

# As bytes, which take a quarter of the room.
RECEIVED_IDS = bytes([row[0] for row in _RECEIVED])
RECEIVED_EXTRAS = bytes([row[1] for row in _RECEIVED])
TARGETS = bytes([row[2] for row in _RECEIVED])
SENT_IDS = tuple([row[0] for row in _SENT])
SENT_EXTRAS = bytes([row[1] for row in _SENT])
USUAL_PERIODS = bytes([row[2] for row in _SENT])

BEAT = const(20_000)  # µs
ANSWERS = const((1 << 8) - 1)  # a bit for each row of those sent, up to the last that is only ever one answer
FIRST_STREAMED = const(11)  # row


def row_of_sent(message: int) -> int:
    """−1 if it is never sent."""
    for row, known in enumerate(SENT_IDS):
        if known == message:
            return row
    return -1
