"""Turns the rotors' thrusts into pulses. It alone says whether the motors turn."""

from midge.autopilot.autopilot import Autopilot
from midge.control.setpoint import IDLE
from midge.parameters.table import index_of
from midge.safety.states import FlightState
from midge.safety.status import Status
from midge.subset import Floats, floats

_IDLE_THROTTLE = index_of("IDLE_THROTTLE")


class Motors:
    pulses: Floats  # µs

    _idles: Floats  # µs: the least that each gets while armed

    def __init__(self, autopilot: Autopilot, status: Status) -> None:
        self._autopilot, self._status = autopilot, status
        self.pulses, self._idles = floats(autopilot.pulses), floats(autopilot.pulses)

    def configure(self, values: Floats) -> None:
        for i, curve in enumerate(self._autopilot.curves):
            self._idles[i] = curve.off + values[_IDLE_THROTTLE] * (curve.full - curve.off)

    def drive(self, thrusts: Floats) -> None:
        """`thrusts` are in N."""
        autopilot = self._autopilot
        may_turn = self._status.armed and autopilot.armed and self._status.state != FlightState.FALLING
        is_idling = autopilot.setpoint.lift == IDLE
        for i, curve in enumerate(autopilot.curves):
            if may_turn:
                self.pulses[i] = max(self._idles[i], curve.idle if is_idling else curve.pulse(thrusts[i]))
            else:
                self.pulses[i] = curve.off
