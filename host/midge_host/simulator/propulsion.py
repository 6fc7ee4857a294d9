"""Rotors, and the battery that feeds them. Subset code.

There is no mixing matrix: each rotor pushes where it is, and the moments follow.
"""

from math import cos, exp, pi, sin, sqrt

from midge.numerics.spatial import Vector3
from midge.signals import GRAVITY
from midge.subset import Floats, floats
from midge_host.simulator.clock import DT
from midge_host.simulator.rigid_body import Load, RigidBody
from midge_host.simulator.sensors.channel import Channel

_SAG = 0.03  # of the full voltage, lost for each hover's worth of power
_FADE = 0.2  # of the charge: this far past empty, the rotors give nothing

# Heights, in the propeller's radius.
_NEAREST = 0.6  # below which the formula for ground effect overstates it
_FREE_AIR = 10.0


class SpinningRotor:
    """A rotor in flight. `position` and `strength` may be set at any time, and `speed` shows neither.

    spin: the sign of its torque on the body, which is 1 for clockwise from above.
    drag: N for each m/s of air across its disc, at the hover's speed.
    radius: m, of the propeller.
    esc: its faults act on the pulses. delay: s before it obeys one.
    """

    position: Vector3  # m from the body origin, body axes
    strength: float  # scales thrust and torque: 1 when sound, 0 without a propeller
    pulse: float  # µs: the command, lagged, as it would be on a full battery
    speed: float  # rad/s
    effort: float  # the speed over that of a hover
    phase: tuple[float, float]  # the cosine and the sine of the angle that it has turned through
    thrust: float  # N, in free air

    _sent: Floats  # µs, a ring of the latest commands
    _keep: float
    _per_hover_speed: float

    def __init__(
        self,
        position: Vector3,
        spin: float,
        pulses: "tuple[float, float]",
        lag: float,
        thrust: "tuple[float, float, float]",
        torque: "tuple[float, float, float]",
        speed: "tuple[float, float]",
        hover_pulse: float,
        drag: float,
        radius: float,
        esc: Channel,
        delay: float,
    ) -> None:
        self.position = position
        self.strength = 1.0
        self.pulse = pulses[0]
        self.speed = self.effort = self.thrust = self._angle = 0.0
        self.phase = 1.0, 0.0
        self._spin = spin
        self._pulses = pulses
        self._keep = exp(-DT / lag)
        self._thrust_curve = thrust
        self._torque_curve = torque
        self._speed_line = speed
        self._per_hover_speed = 1.0 / (speed[0] * hover_pulse + speed[1])
        self._drag = drag
        self._radius = radius
        self._esc = esc
        self._delay = delay
        self._sent, self._newest = floats(round(2.0 * delay / DT) + 1), 0

    def spin_up(self, pulse: float) -> None:
        """As if it had long been sent that."""
        self.pulse = pulse
        for i in range(len(self._sent)):
            self._sent[i] = pulse

    def drive(self, command: float, time: float, share: float, voltage: float) -> None:
        """For that share of a step. A pulse outside the range counts as its nearer end, and NaN as the shortest.

        voltage: as a share of that at which the curves hold. An ESC gives the motor its throttle's share of it.
        """
        shortest, longest = self._pulses
        self._esc.is_due(time)
        command = self._delayed(self._esc.report(0, command, longest), share)
        target = shortest + (min(command, longest) - shortest) * voltage if command > shortest else shortest
        self.pulse = target + (self._keep if share == 1.0 else self._keep**share) * (self.pulse - target)
        self.speed = max(self._speed_line[0] * self.pulse + self._speed_line[1], 0.0)
        self.effort = self.speed * self._per_hover_speed
        self._angle += self.speed * DT * share
        while self._angle > pi:
            self._angle -= 2.0 * pi
        self.phase = cos(self._angle), sin(self._angle)

    def push(self, body: RigidBody, centre_of_mass: Vector3, airspeed: Vector3, supply: float) -> Load:
        """airspeed: the body's, in body axes. supply: the share of its thrust that the battery allows."""
        lever = self.position - centre_of_mass
        self.thrust = supply * self.strength * curve_at(self._thrust_curve, self.pulse)
        reaction = supply * self.strength * curve_at(self._torque_curve, self.pulse) * self._spin
        drag = (airspeed + body.angular_velocity.cross(lever)) * (-self._drag * self.effort)
        force = Vector3(drag.x, drag.y, self.thrust * self._ground_effect(body, lever))
        return Load(force, lever.cross(force) + Vector3(0.0, 0.0, reaction))

    def _delayed(self, command: float, share: float) -> float:
        calls, sent = round(self._delay / (DT * share)), self._sent
        self._newest = (self._newest + 1) % len(sent)
        sent[self._newest] = command
        return sent[(self._newest - calls) % len(sent)]

    def _ground_effect(self, body: RigidBody, lever: Vector3) -> float:
        """The thrust over that in free air (Cheeseman and Bennett, 1955)."""
        if body.position.z > _FREE_AIR * self._radius:
            return 1.0
        height = max(body.position.z + body.attitude.rotate(lever).z, _NEAREST * self._radius)
        return 1.0 / (1.0 - (0.25 * self._radius / height) ** 2)


class Battery:
    """In a hover, its voltage falls in a line from `full` to `empty` over `endurance` seconds."""

    charge: float  # 1 when full, 0 when empty, and negative past that
    full: float
    _drain: float

    def __init__(self, full: float, empty: float, endurance: float, charge: float) -> None:
        self.charge = charge
        self.full = full
        self._empty = empty
        self._drain = DT / endurance
        self._load = 0.0

    def draw(self, power: float, share: float) -> None:
        """For that share of a step. `power` is over a hover's."""
        self._load = power
        self.charge -= self._load * self._drain * share

    def supply(self) -> float:
        """The share of their thrust that the rotors can give."""
        return 1.0 if self.charge >= 0.0 else max(1.0 + self.charge / _FADE, 0.0)

    def voltage(self) -> float:
        hovering = self._empty + (self.full - self._empty) * self.charge
        return max(hovering + _SAG * self.full * (1.0 - self._load), 0.0)


def rotor_power(thrust: float) -> float:
    """By momentum theory, but for a constant factor."""
    return abs(thrust) * sqrt(abs(thrust))


def curve_at(curve: "tuple[float, float, float]", pulse: float) -> float:
    """A thrust in N or a torque in N·m, which is never negative."""
    return max(curve[0] * pulse * pulse + curve[1] * pulse + curve[2], 0.0) * GRAVITY
