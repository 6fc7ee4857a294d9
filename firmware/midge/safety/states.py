"""Where a craft stands between arming and disarming."""

from midge.subset import Enum


class FlightState(Enum):
    """Saved flights hold these numbers."""

    DISARMED = 0
    STOPPED = 1  # disarmed by a failsafe

    # Armed.
    ON_GROUND = 2
    FLYING = 3
    RETURNING = 4  # for a failsafe
    LANDING = 5  # for a failsafe
    FALLING = 6  # the arm switch went off in the air: the motors are stopped, but it can still restart them
