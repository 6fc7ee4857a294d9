"""Why the craft will not arm, or is in a failsafe: the bits of `Supervisor.refusals` and `Supervisor.failsafe`."""

from midge.subset import const

# These only refuse arming.
DAMAGED_PARAMETERS = const(1 << 0)
RESTART_NEEDED = const(1 << 1)
UNCALIBRATED = const(1 << 2)
RADIO_SETUP = const(1 << 3)

# These are failsafes too.
KILL_SWITCH = const(1 << 4)
DEAD_GYROSCOPE = const(1 << 5)
DEAD_ACCELEROMETER = const(1 << 6)
RUNAWAY = const(1 << 7)
CRASH = const(1 << 8)
BLIND_DESCENT = const(1 << 9)
NO_RADIO = const(1 << 10)
NO_LINK = const(1 << 11)
CRITICAL_BATTERY = const(1 << 12)
LOW_BATTERY = const(1 << 13)
STUCK_BUS = const(1 << 14)
DEAD_SENSOR = const(1 << 15)
OVERRUNS = const(1 << 16)
NO_ESTIMATE = const(1 << 17)
OUTSIDE_FENCE = const(1 << 18)

# These only refuse arming.
AFTER_FAILSAFE = const(1 << 19)
BUSY = const(1 << 20)
NOT_LEVEL = const(1 << 21)
MOVING = const(1 << 22)
THROTTLE_UP = const(1 << 23)
WRONG_MODE = const(1 << 24)
ARM_SWITCH = const(1 << 25)
POOR_GPS = const(1 << 26)

# A failsafe too. Saved flights hold these bits, so a new one goes at the end.
FAILED_PART = const(1 << 27)  # the link, the recorder or the LED raised an exception
