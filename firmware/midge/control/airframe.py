"""What the firmware knows of the vehicle that it flies. The controllers' default gains follow from it."""

from math import isfinite, sqrt

from midge.control.rotors import Rotor, RotorError, ThrustLimitsError, _require_finite, _require_positive
from midge.numerics.spatial import Vector2, Vector3
from midge.signals import GRAVITY

_IDLE = 0.05  # of the pulse range: flying rotors never go slower, so that none stalls
_BLADE = 0.4  # of the distance to the next rotor, as with 5-inch propellers on a 225 mm frame, or 10-inch on 450 mm
_COAXIAL = 0.2  # of the longest arm; rotors that are nearer than this, seen from above, share an axis


class Motor:
    """A rotor with its drive.

    position: m from the centre of mass: forward, left, up.
    spin: CLOCKWISE or ANTICLOCKWISE.
    pulses: the shortest and longest pulse, in µs.
    lag: s, the time constant of its speed.
    thrust, torque: (a, b, c), for (a · pulse² + b · pulse + c) · g in N and N·m.
    speed: (a, b), for a · pulse + b in rad/s. The notch filters follow it.
    """

    position: Vector3
    spin: int
    pulses: tuple[float, float]
    lag: float
    thrust: tuple[float, float, float]
    torque: tuple[float, float, float]
    speed: tuple[float, float]
    idle: float  # µs

    def __init__(
        self,
        position: Vector3,
        spin: int,
        pulses: "tuple[float, float]",
        lag: float,
        thrust: "tuple[float, float, float]",
        torque: "tuple[float, float, float]",
        speed: "tuple[float, float]" = (0.0, 0.0),
    ) -> None:
        for number in tuple(thrust) + tuple(torque) + tuple(speed):
            _require_finite("a curve's coefficient", number)
        _require_positive("the shortest pulse", pulses[0])
        _require_positive("the range of pulses", pulses[1] - pulses[0])
        _require_positive("lag", lag)
        self.position = position
        self.spin = spin
        self.pulses = pulses
        self.lag = lag
        self.thrust = thrust
        self.torque = torque
        self.speed = speed
        self.idle = pulses[0] + _IDLE * (pulses[1] - pulses[0])
        a, b, c = thrust
        if not self.thrust_at(pulses[1]) > 0.0:
            raise ThrustLimitsError("the thrust curve gives no thrust at the longest pulse")
        if _at(thrust, self.idle) < 0.0:  # it crosses zero further up
            self.idle = -c / b if a == 0.0 else (sqrt(b * b - 4.0 * a * c) - b) / (2.0 * a)
        if not (self.slope_at(self.idle) > 0.0 and self.slope_at(pulses[1]) > 0.0):
            raise ThrustLimitsError("the thrust curve must rise all the way from idle to the longest pulse")

    def thrust_at(self, pulse: float) -> float:
        """N."""
        return max(_at(self.thrust, pulse), 0.0)

    def slope_at(self, pulse: float) -> float:
        """N for each µs."""
        return (2.0 * self.thrust[0] * pulse + self.thrust[1]) * GRAVITY

    def rotor(self) -> Rotor:
        """As the mixer takes it. Its torque per thrust is that at half of the pulse range above idle."""
        middle = 0.5 * (self.idle + self.pulses[1])
        ratio = _at(self.torque, middle) / self.thrust_at(middle)
        return Rotor(self.position, self.spin, ratio, self.thrust_at(self.idle), self.thrust_at(self.pulses[1]))


class Battery:
    """full, empty: V under load. endurance: s of hovering from one to the other."""

    full: float
    empty: float
    endurance: float

    def __init__(self, full: float, empty: float, endurance: float) -> None:
        if not (isfinite(full + endurance) and 0.0 < empty < full and endurance > 0.0):
            raise ValueError("a battery needs 0 < empty < full, and a positive endurance")
        self.full = full
        self.empty = empty
        self.endurance = endurance


class Airframe:
    """mass: kg. inertia: kg·m², about the forward, left and up axes through the centre of mass.

    radius: m from the up axis to the farthest tip of a propeller or guard. By default it is estimated from the motors.
    """

    mass: float
    inertia: Vector3
    motors: tuple[Motor, ...]
    battery: "Battery | None"
    radius: float

    def __init__(
        self,
        mass: float,
        inertia: Vector3,
        motors: "list[Motor]",
        battery: "Battery | None" = None,
        radius: "float | None" = None,
    ) -> None:
        _require_positive("mass", mass)
        for moment in inertia.components():
            _require_positive("inertia", moment)
        if not motors:
            raise RotorError("a vehicle needs rotors")
        if radius is not None:
            _require_positive("radius", radius)
        self.mass = mass
        self.inertia = inertia
        self.motors = tuple(motors)
        self.battery = battery
        self.radius = swept_radius(motors) if radius is None else radius

    def hover_pulse(self) -> float:
        """µs, for the first motor to bear an equal share of the weight."""
        motor, share = self.motors[0], self.mass * GRAVITY / len(self.motors)
        pulse = motor.pulses[1]
        for _ in range(8):  # Newton's method
            pulse = max(
                motor.idle, min(pulse - (motor.thrust_at(pulse) - share) / motor.slope_at(pulse), motor.pulses[1])
            )
        return pulse


def swept_radius(motors: "list[Motor]") -> float:
    """m from the up axis to the farthest tip of propellers of the usual size for their spacing, to the nearest cm."""
    hubs = [Vector2(motor.position.x, motor.position.y) for motor in motors]
    radius = longest = max(hub.norm() for hub in hubs)
    for hub in hubs:
        gaps = [(hub - other).norm() for other in hubs]
        spacing = min([gap for gap in gaps if gap > _COAXIAL * longest] or [longest])
        radius = max(radius, hub.norm() + _BLADE * spacing)
    return round(100.0 * radius) / 100.0


def _at(curve: "tuple[float, float, float]", pulse: float) -> float:
    return ((curve[0] * pulse + curve[1]) * pulse + curve[2]) * GRAVITY
