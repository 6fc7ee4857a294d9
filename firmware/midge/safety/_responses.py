"""What each failsafe calls for."""

from midge.parameters._indices import BAT_LOW_ACTION, FENCE_ACTION, FS_LINK_ACTION, FS_RADIO_ACTION, FS_SENSOR_ACTION
from midge.safety._transitions import MUST_LAND, MUST_RETURN, MUST_STOP
from midge.safety.reasons import (
    AFTER_FAILSAFE,
    BLIND_DESCENT,
    CRASH,
    CRITICAL_BATTERY,
    DEAD_ACCELEROMETER,
    DEAD_GYROSCOPE,
    DEAD_SENSOR,
    FAILED_PART,
    KILL_SWITCH,
    LOW_BATTERY,
    NO_ESTIMATE,
    NO_LINK,
    NO_RADIO,
    OUTSIDE_FENCE,
    OVERRUNS,
    RUNAWAY,
    STUCK_BUS,
)
from midge.subset import Floats

FAILSAFES = (AFTER_FAILSAFE - KILL_SWITCH) | FAILED_PART  # the difference has all the bits between
ALWAYS_STOP = KILL_SWITCH | DEAD_GYROSCOPE | RUNAWAY | CRASH | BLIND_DESCENT
_ALWAYS_LAND = DEAD_ACCELEROMETER | CRITICAL_BATTERY | OVERRUNS | NO_ESTIMATE
_CHOSEN = (
    (NO_RADIO, FS_RADIO_ACTION),
    (NO_LINK, FS_LINK_ACTION),
    (STUCK_BUS | DEAD_SENSOR, FS_SENSOR_ACTION),
    (LOW_BATTERY, BAT_LOW_ACTION),
    (OUTSIDE_FENCE, FENCE_ACTION),
)
_ACTIONS = (0, MUST_RETURN, MUST_LAND, MUST_STOP)  # by a parameter's value

LEFT_TO_PILOT = STUCK_BUS | DEAD_SENSOR | NO_ESTIMATE  # who flies better than an autopilot that lacks a sense
UNTIL_DISARMED = LOW_BATTERY | CRITICAL_BATTERY  # the voltage comes back when the load falls
UNTIL_RESTART = DEAD_GYROSCOPE | DEAD_ACCELEROMETER | RUNAWAY | CRITICAL_BATTERY  # the craft needs hands on it


def demands(failsafes: int, values: Floats) -> int:
    """As conditions of the safety table."""
    conditions = (MUST_STOP if failsafes & ALWAYS_STOP else 0) | (MUST_LAND if failsafes & _ALWAYS_LAND else 0)
    for reasons, parameter in _CHOSEN:
        if failsafes & reasons:
            conditions |= _ACTIONS[int(values[parameter])]
    return conditions
