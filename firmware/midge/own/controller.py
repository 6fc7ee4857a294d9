"""Flies a user's controller, with the stock one in reserve."""

from midge.control.airframe import Airframe
from midge.control.controller import Controller
from midge.control.mixer import Mixer
from midge.control.setpoint import Setpoint
from midge.control.tuning import Tuning
from midge.numerics.spatial import Quaternion, Vector3
from midge.own.guard import Guard, size
from midge.signals import State
from midge.subset import Protocol


class OwnController(Protocol):
    attitude: Quaternion
    rates: Vector3
    thrust: float
    torque: Vector3

    def track_position(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None: ...

    def track_attitude(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None: ...

    def track_rates(self, setpoint: Setpoint, state: State) -> None: ...


class GuardedController(Controller):
    """The stock loops take no time until they are needed. They then go on from the last good outputs."""

    own: OwnController

    def __init__(self, own: OwnController, guard: Guard, airframe: Airframe, tuning: Tuning, period: float) -> None:
        super().__init__(airframe, tuning, period)
        self.own, self._guard = own, guard

    def track_position(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None:
        if not self._guard.has_tripped:
            try:
                self.own.track_position(setpoint, state, mixer)
            except Exception:
                if not self._guard.catches(b".track_position raised"):
                    raise
        if self._guard.has_tripped:
            super().track_position(setpoint, state, mixer)

    def track_attitude(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None:
        if not self._guard.has_tripped:
            try:
                self.own.track_attitude(setpoint, state, mixer)
                attitude, rates = self.own.attitude, self.own.rates
                turn = abs(attitude.w) + size(Vector3(attitude.x, attitude.y, attitude.z))
                if self._guard.passes(turn, b".attitude is not finite") and self._guard.passes(
                    size(rates), b".rates is not finite"
                ):
                    self.attitude, self.rates = attitude, rates
            except Exception:
                if not self._guard.catches(b".track_attitude raised"):
                    raise
        if self._guard.has_tripped:
            super().track_attitude(setpoint, state, mixer)

    def track_rates(self, setpoint: Setpoint, state: State) -> None:
        if not self._guard.has_tripped:
            try:
                self.own.track_rates(setpoint, state)
                thrust, torque = self.own.thrust, self.own.torque
                if self._guard.passes(abs(thrust), b".thrust is not finite") and self._guard.passes(
                    size(torque), b".torque is not finite"
                ):
                    self.thrust = self._lift = thrust
                    self.torque = torque
            except Exception:
                if not self._guard.catches(b".track_rates raised"):
                    raise
        if self._guard.has_tripped:
            super().track_rates(setpoint, state)
