"""Flies a user's controller, with the stock one in reserve."""

from midge.control.airframe import Airframe
from midge.control.controller import Controller
from midge.control.mixer import Mixer
from midge.control.setpoint import BY_RATES, Setpoint
from midge.control.tuning import Tuning
from midge.numerics.spatial import Quaternion, Vector3
from midge.own.guard import Guard, copy_state, size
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
    """The stock loops take no time until they are needed. They then go on from the last good outputs.

    The user's class is given copies of the setpoint and the state, so that it cannot spoil those of the stock loops.
    """

    own: OwnController

    def __init__(self, own: OwnController, guard: Guard, airframe: Airframe, tuning: Tuning, period: float) -> None:
        super().__init__(airframe, tuning, period)
        self.own, self._guard, self._setpoint, self._state = own, guard, Setpoint(), State()

    def track_position(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None:
        if not self._guard.has_tripped:
            self._copy(setpoint, state)
            try:
                self.own.track_position(self._setpoint, self._state, mixer)
            except Exception:
                if not self._guard.catches(b".track_position raised"):
                    raise
        if self._guard.has_tripped:
            super().track_position(setpoint, state, mixer)

    def track_attitude(self, setpoint: Setpoint, state: State, mixer: Mixer) -> None:
        if not self._guard.has_tripped:
            self._copy(setpoint, state)
            try:
                self.own.track_attitude(self._setpoint, self._state, mixer)
                attitude, rates = self.own.attitude, self.own.rates
                turn = abs(attitude.w) + size(Vector3(attitude.x, attitude.y, attitude.z))
                if self._guard.passes(turn, b".attitude is not finite") and self._guard.passes(
                    size(rates), b".rates is not finite"
                ):
                    if size(rates) == 0.0:  # it has no rate loop; the failsafes would take any brisk turn for a runaway
                        rates = setpoint.rates if setpoint.steering == BY_RATES else state.angular_velocity
                    self.attitude, self.rates = attitude, rates
            except Exception:
                if not self._guard.catches(b".track_attitude raised"):
                    raise
        if self._guard.has_tripped:
            super().track_attitude(setpoint, state, mixer)

    def track_rates(self, setpoint: Setpoint, state: State) -> None:
        if not self._guard.has_tripped:
            self._copy(setpoint, state)
            try:
                self.own.track_rates(self._setpoint, self._state)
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

    def _copy(self, setpoint: Setpoint, state: State) -> None:
        self._setpoint.copy_from(setpoint)
        self._setpoint.on_ground, self._setpoint.hover_scale = setpoint.on_ground, setpoint.hover_scale
        self._setpoint.is_desperate = setpoint.is_desperate
        copy_state(state, self._state)
        self._state.angular_velocity = state.angular_velocity
