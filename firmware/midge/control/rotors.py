"""Rotor layouts: one rotor, the usual frames, and what can be wrong with them."""

from math import cos, isfinite, pi, sin

from midge.numerics.spatial import Vector3
from midge.subset import const

# A rotor's spin, seen from above. The value is the sign of the yaw torque that it puts on the body.
CLOCKWISE = const(1)
ANTICLOCKWISE = const(-1)


class RotorError(ValueError):
    """A rotor or a layout that cannot be flown."""


class NonFiniteError(RotorError):
    """A value is infinite or not a number."""


class NonPositiveError(RotorError):
    """An arm, a torque per thrust or a time is zero or negative."""


class ThrustLimitsError(RotorError):
    """The limits are not 0 <= min_thrust < max_thrust."""


class UncontrollableError(RotorError):
    """The layout cannot set thrust, roll, pitch and yaw independently about a hover."""


class Rotor:
    """A rotor that pushes along the body's up axis."""

    position: Vector3  # m from the centre of mass: forward, left, up
    spin: int  # CLOCKWISE or ANTICLOCKWISE
    torque_per_thrust: float  # N·m of drag torque for each N of thrust
    min_thrust: float  # N
    max_thrust: float  # N

    def __init__(
        self, position: Vector3, spin: int, torque_per_thrust: float, min_thrust: float, max_thrust: float
    ) -> None:
        for coordinate in (position.x, position.y, position.z):
            _require_finite("position", coordinate)
        if spin not in (CLOCKWISE, ANTICLOCKWISE):
            raise RotorError(f"spin must be CLOCKWISE or ANTICLOCKWISE, not {spin}")
        _require_positive("torque_per_thrust", torque_per_thrust)
        _require_finite("min_thrust", min_thrust)
        _require_finite("max_thrust", max_thrust)
        if not 0.0 <= min_thrust < max_thrust:
            raise ThrustLimitsError(f"limits must be 0 <= min_thrust < max_thrust, not {min_thrust} and {max_thrust}")
        self.position = position
        self.spin = spin
        self.torque_per_thrust = float(torque_per_thrust)
        self.min_thrust = float(min_thrust)
        self.max_thrust = float(max_thrust)


def quad_x(arm: float, torque_per_thrust: float, min_thrust: float, max_thrust: float) -> "list[Rotor]":
    """Front left, rear left, rear right, front right. `arm` is from the centre to a rotor's axis, in m."""
    return _ring(4, pi / 4, arm, torque_per_thrust, min_thrust, max_thrust)


def quad_plus(arm: float, torque_per_thrust: float, min_thrust: float, max_thrust: float) -> "list[Rotor]":
    """Front, left, rear, right."""
    return _ring(4, 0.0, arm, torque_per_thrust, min_thrust, max_thrust)


def hexa(arm: float, torque_per_thrust: float, min_thrust: float, max_thrust: float) -> "list[Rotor]":
    """Six rotors, anticlockwise from 30° left of forward."""
    return _ring(6, pi / 6, arm, torque_per_thrust, min_thrust, max_thrust)


def octo(arm: float, torque_per_thrust: float, min_thrust: float, max_thrust: float) -> "list[Rotor]":
    """Eight rotors, anticlockwise from 22.5° left of forward."""
    return _ring(8, pi / 8, arm, torque_per_thrust, min_thrust, max_thrust)


def _ring(
    count: int, first_bearing: float, arm: float, torque_per_thrust: float, min_thrust: float, max_thrust: float
) -> "list[Rotor]":
    """Evenly spaced rotors whose spins alternate, the first clockwise."""
    _require_positive("arm", arm)
    rotors = []
    for i in range(count):
        bearing = first_bearing + 2.0 * pi * i / count
        position = Vector3(arm * cos(bearing), arm * sin(bearing), 0.0)
        rotors.append(Rotor(position, ANTICLOCKWISE if i % 2 else CLOCKWISE, torque_per_thrust, min_thrust, max_thrust))
    return rotors


def _require_finite(name: str, number: float) -> None:
    if not isfinite(number):
        raise NonFiniteError(f"{name} must be finite, not {number}")


def _require_positive(name: str, number: float) -> None:
    _require_finite(name, number)
    if number <= 0.0:
        raise NonPositiveError(f"{name} must be positive, not {number}")
