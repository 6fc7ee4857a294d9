"""The modes that a pilot flies with the sticks."""

from midge.autopilot.mode import Mode
from midge.autopilot.modes import ACRO, ALTITUDE_HOLD
from midge.autopilot.piloting import Piloting
from midge.control.setpoint import IDLE, Setpoint
from midge.signals import ALTITUDE, POSITION, State, Sticks


class Manual(Mode):
    """It holds what it `needs`. If that part of the estimate is lost, the axis goes back to the pilot."""

    is_manual = True

    def __init__(self, piloting: Piloting) -> None:
        self._piloting = piloting

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        self._piloting.follow(sticks, self.needs & state.known, state)
        return True


class Acro(Manual):
    """The sticks set the rates and the thrust."""

    throttle_is_thrust = True
    simpler = ACRO

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        self._piloting.follow(sticks, 0, state)
        if setpoint.lift != IDLE:
            self._piloting.steer_by_rates(state)
        return True


class Stabilize(Manual):
    """The sticks set the tilt and the thrust."""

    throttle_is_thrust = True


class AltitudeHold(Manual):
    """The sticks set the tilt and the climb rate."""

    needs = ALTITUDE


class PositionHold(Manual):
    """The sticks set the velocity."""

    needs = ALTITUDE | POSITION
    simpler = ALTITUDE_HOLD
