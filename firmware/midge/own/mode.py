"""Flies a user's mode."""

from midge.autopilot.automatic import Automatic
from midge.autopilot.modes import GO_TO, LAND, TAKE_OFF
from midge.autopilot.route import Route
from midge.control.setpoint import Setpoint
from midge.numerics.spatial import ZERO, Vector3
from midge.own.guard import Guard, copy_state, size
from midge.signals import ALTITUDE, POSITION, State, Sticks
from midge.subset import Protocol


class OwnMode(Protocol):
    needs: int

    def enter(self, state: State, setpoint: Setpoint) -> None: ...

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool: ...


class GuardedMode(Automatic):
    """From the ground, the craft first takes off. When the mode has finished, it hovers.

    The user's class changes a setpoint of its own, which is flown only if all of it is finite. Its state is a copy.
    """

    takes_off = True

    own: OwnMode
    _position_jumps: Vector3  # those of the state that `_wanted` has followed

    def __init__(self, own: OwnMode, guard: Guard, route: Route, state: State) -> None:
        self.own, self._guard, self._route, self._state, self._own_state = own, guard, route, state, State()
        self.needs, self.name = own.needs, type(own).__name__
        self._wanted, self._has_entered = Setpoint(), False
        self._position_jumps, self._heading_jumps = ZERO, 0.0

    def is_ready(self) -> bool:
        """With no altitude, a take-off would not know when to end."""
        must_take_off = self._route.trajectory.ground.landed or self._route.is_launching
        return not self._guard.has_tripped and (self._state.known & ALTITUDE != 0 or not must_take_off)

    def enter(self, state: State, setpoint: Setpoint) -> None:
        self._has_entered = False

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        route, wanted, goes_on = self._route, self._wanted, False
        self.then = LAND
        if route.is_launching:
            self._has_entered = False
            return self.is_ready() and route.launch(state)
        copy_state(state, self._own_state)
        self._own_state.angular_velocity = state.angular_velocity
        if self._has_entered:
            wanted.position = wanted.position + (state.position_jumps - self._position_jumps)
            wanted.heading += state.heading_jumps - self._heading_jumps
        else:
            self._enter(state, setpoint)
        self._position_jumps, self._heading_jumps = state.position_jumps, state.heading_jumps
        wanted.on_ground, wanted.hover_scale = setpoint.on_ground, setpoint.hover_scale
        if not self._guard.has_tripped:
            try:
                if self.own.update(self._own_state, sticks, wanted, dt):
                    goes_on = True
            except Exception:
                if not self._guard.catches(b".update raised"):
                    raise
        if self._guard.passes(_size(wanted), b"'s setpoint is not finite"):
            self.then = GO_TO if state.known & POSITION else TAKE_OFF
            if goes_on:
                route.trajectory.follow(wanted, state)
                return True
        route.trajectory.hold(state, state.velocity)
        return False

    def _enter(self, state: State, setpoint: Setpoint) -> None:
        self._has_entered = True
        self._route.trajectory.hold(state, ZERO)
        self._wanted.copy_from(setpoint)
        try:
            self.own.enter(self._own_state, self._wanted)
        except Exception:
            if not self._guard.catches(b".enter raised"):
                raise


def _size(setpoint: Setpoint) -> float:
    motion = size(setpoint.position) + size(setpoint.velocity) + size(setpoint.acceleration)
    steering = size(setpoint.rates) + size(setpoint.lean) + abs(setpoint.heading) + abs(setpoint.yaw_rate)
    return motion + steering + abs(setpoint.thrust)
