"""Turns the sticks into a setpoint, for the manual modes."""

from math import cos, sin

from midge.autopilot.trajectory import Trajectory
from midge.control.airframe import Airframe
from midge.control.limits import level_within, up
from midge.control.setpoint import BY_RATES
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.numerics.spatial import Vector3
from midge.signals import ALTITUDE, GRAVITY, POSITION, State, Sticks
from midge.subset import const

_LOW_THROTTLE = 0.05
_DEAD_BAND = 0.1  # of a stick's travel from its middle
_SETTLED = 0.05  # g of support, within which the hover's thrust is well known
_TRIMMING = 2.7  # m/s² of lean, beyond which a pilot is surely going somewhere
_IN_SIGHT = const(1500)  # periods. A pilot keeps the craft near, so over so long its mean lean is against the wind
_HEADROOM = 0.9  # of the rotors' thrust at full throttle; the rest is for steering


class Piloting:
    sticks: Sticks  # the last that were usable
    is_unattended: bool  # the sticks have stopped arriving, so the throttle gives no more than a hover

    _middle: float  # N, with the throttle centred

    def __init__(self, airframe: Airframe, trajectory: Trajectory, tuning: Tuning) -> None:
        self.is_unattended = False
        self.sticks = Sticks(0.0, 0.0, 0.0, 0.0)
        self._middle = airframe.mass * GRAVITY
        self._trajectory = trajectory
        self._tuning = tuning

    @property
    def throttle_is_down(self) -> bool:
        return self.sticks.throttle < _LOW_THROTTLE

    def take(self, sticks: Sticks) -> None:
        """NaN is ignored."""
        if (
            abs(sticks.roll) <= 1.0
            and abs(sticks.pitch) <= 1.0
            and abs(sticks.yaw) <= 1.0
            and 0 <= sticks.throttle <= 1
        ):
            self.sticks = sticks

    def pass_rates(self) -> None:
        sticks, rate = self.sticks, self._tuning.max_rate
        yaw_rate = -sticks.yaw * self._tuning.max_yaw_rate
        self._trajectory.setpoint.rates = Vector3(_expo(sticks.roll) * rate, _expo(sticks.pitch) * rate, yaw_rate)

    def steer_by_rates(self, state: State) -> None:
        self._trajectory.setpoint.steering = BY_RATES
        self._trajectory.release_heading(state)
        self.pass_rates()

    def centre_throttle(self) -> None:
        """While the autopilot holds the craft up, so that a pilot who takes over finds a hover at the middle."""
        ground = self._trajectory.ground
        if ground.is_clear and abs(ground.hover.support) < _SETTLED:
            self._middle = ground.hover.thrust

    def follow(self, sticks: Sticks, holds: int, state: State) -> None:
        """`holds` has the flags of `State.known` for what is held when the sticks are centred."""
        trajectory, tuning, holds_altitude = self._trajectory, self._tuning, holds & ALTITUDE != 0
        climb = _beyond_dead_band(2.0 * sticks.throttle - 1.0)
        trajectory.wants_down = climb < 0.0 if holds_altitude else self.throttle_is_down
        if trajectory.ground.landed and (climb <= 0.0 if holds_altitude else self.throttle_is_down):
            trajectory.idle(state)
            trajectory.wants_down = True
            return
        velocity = up(climb * (tuning.max_climb if climb > 0.0 else tuning.max_descent))
        yaw_rate = -sticks.yaw * tuning.max_yaw_rate
        if holds & POSITION:
            way = self._in_world(_beyond_dead_band(sticks.pitch), _beyond_dead_band(sticks.roll))
            trajectory.fly(velocity + way * tuning.max_speed, yaw_rate, state)
        else:
            trajectory.fly(velocity, yaw_rate, state)
            trajectory.lean(self._in_world(sticks.pitch, sticks.roll) * tuning.max_lean, state)
            if not (self.is_unattended or state.known & POSITION) and trajectory.setpoint.lean.largest() < _TRIMMING:
                trajectory.learn_hover_lean(state, _IN_SIGHT)
        if not holds_altitude:
            trajectory.push(self._thrust(), state)
            return
        self.centre_throttle()
        if climb != 0.0:
            trajectory.release_altitude(state)

    def _in_world(self, forward: float, right: float) -> Vector3:
        """A stick's deflection along the world's axes, no longer in a corner than at a side."""
        heading = self._trajectory.setpoint.heading
        cosine, sine = cos(heading), sin(heading)
        return level_within(Vector3(forward * cosine + right * sine, forward * sine - right * cosine, 0.0), 1.0)

    def _thrust(self) -> float:
        hover, middle, beyond_middle = self._trajectory.ground.hover, self._middle, 2.0 * self.sticks.throttle - 1.0
        span = middle if beyond_middle < 0.0 else max(_HEADROOM * hover.full_thrust - middle, 0.0)
        thrust = middle + beyond_middle * span
        return min(thrust, hover.thrust) if self.is_unattended else thrust


def _beyond_dead_band(stick: float) -> float:
    return (stick - within(stick, _DEAD_BAND)) * (1.0 / (1.0 - _DEAD_BAND))


def _expo(stick: float) -> float:
    """Gentle near the middle."""
    return stick * (0.4 + 0.6 * stick * stick)
