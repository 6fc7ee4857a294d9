"""The safety table. It senses nothing and does nothing: it only says which state follows."""

from midge.safety.states import FlightState
from midge.subset import Flag


class When(Flag):
    NEVER = 0
    ARM = 1 << 0  # asked for, and nothing refuses it
    DISARM = 1 << 1  # by a command, or by the autopilot after a landing
    SWITCH_OFF = 1 << 2  # the arm switch
    SWITCH_ON = 1 << 3
    AIRBORNE = 1 << 4
    LANDED = 1 << 5
    IDLE_TOO_LONG = 1 << 6
    FALL_OVER = 1 << 7  # the craft has met the ground, or the pilot's time is up
    MUST_RETURN = 1 << 8
    MUST_LAND = 1 << 9
    MUST_STOP = 1 << 10
    CAN_RETURN = 1 << 11
    DESCENDING = 1 << 12  # the autopilot is in LAND
    TAKEN_OVER = 1 << 13  # by the pilot or the ground station
    CLEARED = 1 << 14  # the arm switch is off, and the failsafe is not one that needs a restart


# Sets of states.
_DISARMED, _STOPPED = 1 << FlightState.DISARMED, 1 << FlightState.STOPPED
_ON_GROUND, _FLYING, _FALLING = 1 << FlightState.ON_GROUND, 1 << FlightState.FLYING, 1 << FlightState.FALLING
_RETURNING = 1 << FlightState.RETURNING
_RESCUING = _RETURNING | 1 << FlightState.LANDING
_IN_FLIGHT = _FLYING | _RESCUING
_ARMED = _ON_GROUND | _IN_FLIGHT | _FALLING

# From any of these states, if all of these conditions hold, to that state. The first row that fits is taken.
_TRANSITIONS = (
    (_ARMED,      When.MUST_STOP,                     FlightState.STOPPED),
    (_RESCUING,   When.DISARM,                        FlightState.STOPPED),
    (_ARMED,      When.DISARM,                        FlightState.DISARMED),

    (_ON_GROUND,  When.SWITCH_OFF,                    FlightState.DISARMED),
    (_ON_GROUND,  When.MUST_LAND,                     FlightState.STOPPED),
    (_ON_GROUND,  When.MUST_RETURN,                   FlightState.STOPPED),
    (_ON_GROUND,  When.IDLE_TOO_LONG,                 FlightState.DISARMED),
    (_ON_GROUND,  When.AIRBORNE,                      FlightState.FLYING),

    (_IN_FLIGHT,  When.SWITCH_OFF,                    FlightState.FALLING),
    (_FALLING,    When.FALL_OVER,                     FlightState.DISARMED),
    (_FALLING,    When.SWITCH_ON,                     FlightState.FLYING),

    (_FLYING,     When.LANDED,                        FlightState.ON_GROUND),
    (_FLYING,     When.MUST_LAND,                     FlightState.LANDING),
    (_FLYING,     When.MUST_RETURN | When.CAN_RETURN, FlightState.RETURNING),
    (_FLYING,     When.MUST_RETURN,                   FlightState.LANDING),
    (_RESCUING,   When.TAKEN_OVER,                    FlightState.FLYING),
    (_RETURNING,  When.MUST_LAND,                     FlightState.LANDING),
    (_RETURNING,  When.DESCENDING,                    FlightState.LANDING),

    (_DISARMED,   When.ARM,                           FlightState.ON_GROUND),
    (_STOPPED,    When.CLEARED,                       FlightState.DISARMED),
)  # fmt: skip


def next_state(state: FlightState, conditions: When) -> FlightState:
    for states, needed, following in _TRANSITIONS:
        if states >> state & 1 and conditions & needed == needed:
            return following
    return state
