"""The flight modes' numbers, which name them on the switch and in logs. What each means is in its class."""

from midge.signals import MOST_MODES
from midge.subset import const

# Flown by the sticks.
ACRO = const(0)  # they set the rates and the thrust
STABILIZE = const(1)  # the tilt and the thrust
ALTITUDE_HOLD = const(2)  # the tilt and the climb rate
POSITION_HOLD = const(3)  # the velocity

# Flown by the autopilot.
TAKE_OFF = const(4)  # climb to a height, and hover there
GO_TO = const(5)  # fly to a point, and hover there
WAYPOINTS = const(6)  # fly the mission
EXPLORE = const(7)  # map a building, and come back
RETURN = const(8)  # fly home, and land
LAND = const(9)  # descend, and disarm on the ground

# The user's, in the order of the board file's `modes`.
FIRST_OWN = const(10)
MOST_OWN = MOST_MODES - FIRST_OWN
