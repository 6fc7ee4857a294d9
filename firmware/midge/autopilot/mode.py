"""What every flight mode is."""

from midge.autopilot.modes import LAND, STABILIZE
from midge.control.setpoint import Setpoint
from midge.signals import State, Sticks


class Mode:
    """A mode of your own needs only `needs`, `enter` and `update`. The other members are for midge's."""

    needs: int = 0  # the flags of `State.known` without which it cannot be flown

    name = ""  # of a user's class
    is_manual: bool = False  # it is flown by the sticks
    throttle_is_thrust: bool = False  # so a throttle that is down would drop the craft
    takes_off: bool = False  # from the ground, it first climbs straight up
    ends_flight: bool = False  # so the craft cannot be armed in it
    simpler: int = STABILIZE  # the manual mode that the switch gives if this one cannot be flown
    then: int = LAND  # the mode that follows, once it has finished

    def is_ready(self) -> bool:
        """Whether it has all that it needs beside the estimate."""
        return True

    def enter(self, state: State, setpoint: Setpoint) -> None:
        """When the mode is chosen."""

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        """At 50 Hz: change the setpoint. False when the mode has finished."""
        return False
