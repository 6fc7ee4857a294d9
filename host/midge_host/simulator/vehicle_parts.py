"""The parts of a vehicle, and the values that each may have. Axes are forward, left, up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from midge.signals import GRAVITY
from midge_host.simulator.propulsion import curve_at
from midge_tools.errors import MidgeError

CLOCKWISE, ANTICLOCKWISE = "clockwise", "anticlockwise"  # seen from above

Triple = tuple[float, float, float]
Rows = tuple[Triple, Triple, Triple]


class VehicleError(MidgeError, ValueError):
    """A vehicle that cannot be read or flown."""


@dataclass(frozen=True)
class Quantity:
    """A kind of number. One outside its range is most likely in another unit."""

    least: float
    most: float
    unit: str

    def check(self, key: str, given: object) -> float:
        if isinstance(given, bool) or not isinstance(given, Real):
            raise VehicleError(f"{key} has {given!r}; give a plain number, without quotes, {self.unit}")
        if not self.least <= given <= self.most:  # type: ignore[operator]
            raise VehicleError(f"{key} has {given}; give {self.least:g} to {self.most:g}, {self.unit}")
        return float(given)

    def check_list(self, key: str, given: object, length: int) -> Any:
        if isinstance(given, list) and len(given) > length and (pair := _split_number(given)):
            raise VehicleError(
                f"{key} is {given!r}; give a list of {length} numbers. "
                f"A decimal comma makes two of one: if {pair[0]},{pair[1]} is one number, write it with a point"
            )
        if not isinstance(given, list | tuple | np.ndarray) or len(given) != length:
            raise VehicleError(f"{key} is {given!r}; give a list of {length} numbers, {self.unit}")
        return tuple(self.check(key, number) for number in given)


def _split_number(items: list[object]) -> tuple[int, int] | None:
    """Two neighbours that may be one number with a decimal comma, which is valid TOML inside a list."""
    pairs = pairwise(items)
    return next(((a, b) for a, b in pairs if type(a) is int and type(b) is int and b > 0), None)


MASS = Quantity(0.005, 150.0, "in kg, not grams")
LENGTH = Quantity(-3.0, 3.0, "in m, not cm or mm")
INERTIA = Quantity(-1000.0, 1000.0, "in kg·m²")
_PULSE = Quantity(5.0, 3000.0, "in µs, not ms")
_LAG = Quantity(0.001, 1.0, "in s, not ms")
_CURVE = Quantity(-1e4, 1e4, "as a, b, c of (a · pulse² + b · pulse + c) · g, with the pulse in µs")
_LINE = Quantity(-1e6, 1e6, "as a, b of a · pulse + b in rad/s, with the pulse in µs")
_TOP_SPEED = Quantity(20.0, 15000.0, "in rad/s, not rpm")
_TORQUE_PER_THRUST = Quantity(0.0005, 0.5, "in N·m for each N")
_VOLTAGE = Quantity(1.0, 120.0, "in V")
_ENDURANCE = Quantity(60.0, 1e6, "in s, not minutes")
_MOST_LIFT = 1e4  # kg from one rotor; more is a curve whose terms are in the wrong order


@dataclass(frozen=True)
class Rotor:
    """A rotor that pushes along the body's up axis. Make a changed copy with `dataclasses.replace`."""

    position: Triple  # m from the body origin
    spin: str  # "clockwise" or "anticlockwise", seen from above
    pulses: tuple[float, float]  # µs: the shortest and the longest
    lag: float  # s: the time constant of its speed
    thrust: Triple  # (a · pulse² + b · pulse + c) · g, in N
    torque: Triple  # likewise, in N·m
    speed: tuple[float, float]  # a · pulse + b, in rad/s


@dataclass(frozen=True)
class Drag:
    rotors: float  # 1/s: the rotors' drag in a hover, in m/s² for each m/s of air across them
    area: float  # m²: the body's area times its drag coefficient


@dataclass(frozen=True)
class Battery:
    full: float  # V in a hover
    empty: float  # V in a hover
    endurance: float  # s of hovering from one to the other


def checked_rotor(rotor: Rotor, keys: dict[str, str]) -> Rotor:
    """A copy made of floats and tuples. `keys` says what to call each field in a message."""
    if rotor.spin not in (CLOCKWISE, ANTICLOCKWISE):
        raise VehicleError(f'{keys["spin"]} is {rotor.spin!r}; give "{CLOCKWISE}" or "{ANTICLOCKWISE}", from above')
    rotor = Rotor(
        LENGTH.check_list(keys["position"], rotor.position, 3),
        rotor.spin,
        checked_pulses(keys["pulses"], rotor.pulses),
        _LAG.check(keys["lag"], rotor.lag),
        _CURVE.check_list(keys["thrust"], rotor.thrust, 3),
        _CURVE.check_list(keys["torque"], rotor.torque, 3),
        _LINE.check_list(keys["speed"], rotor.speed, 2),
    )
    longest = rotor.pulses[1]
    thrust = curve_at(rotor.thrust, longest)
    if not thrust > 0.0:
        raise VehicleError(f"{keys['thrust']} gives no thrust at the longest pulse, {longest:g} µs")
    if thrust > _MOST_LIFT * GRAVITY:
        raise VehicleError(f"{keys['thrust']} lifts {thrust / GRAVITY:.3g} kg at {longest:g} µs; give it {_CURVE.unit}")
    if not (torque := curve_at(rotor.torque, longest)) > 0.0:
        raise VehicleError(f"{keys['torque']} must be positive at {longest:g} µs; the spin gives its direction")
    _TORQUE_PER_THRUST.check(f"{keys['torque']}, over the full thrust,", float(f"{torque / thrust:.4g}"))
    if not rotor.speed[0] > 0.0:
        raise VehicleError(f"{keys['speed']} must rise with the pulse; its first number is the slope")
    _TOP_SPEED.check(f"{keys['speed']}, at the longest pulse,", rotor.speed[0] * longest + rotor.speed[1])
    return rotor


def checked_pulses(key: str, given: object) -> tuple[float, float]:
    shortest, longest = _PULSE.check_list(key, given, 2)
    if not shortest < longest:
        raise VehicleError(f"{key} is {given!r}; give the shortest pulse, then the longest")
    return shortest, longest


def checked_battery(full: object, empty: object, endurance: object) -> Battery:
    battery = Battery(
        _VOLTAGE.check("battery.full", full),
        _VOLTAGE.check("battery.empty", empty),
        _ENDURANCE.check("battery.endurance", endurance),
    )
    if not battery.empty < battery.full:
        raise VehicleError(f"battery.empty is {empty}; it must be less than battery.full, {full}")
    return battery


def checked_inertia(given: object) -> Rows:
    """Three moments, or three rows, as the tensor of a body that can exist."""
    if isinstance(given, list | tuple) and len(given) == 3 and all(isinstance(row, list | tuple) for row in given):
        tensor = np.array([INERTIA.check_list("a row of inertia", row, 3) for row in given])
    else:
        tensor = np.diag(INERTIA.check_list("inertia", given, 3))
    if np.abs(tensor - tensor.T).max() > 1e-6 * np.abs(tensor).max():
        raise VehicleError("inertia is not symmetric; each number off the diagonal must equal its mirror image")
    least, middle, most = np.linalg.eigvalsh(tensor)
    moments = f"its principal moments are {least:.4g}, {middle:.4g} and {most:.4g}"
    if not least > 0.0:
        raise VehicleError(f"inertia is not that of any body: {moments}, and all must be positive")
    if most > 1.02 * (least + middle):  # a flat body is on the limit, and its numbers may be rounded
        raise VehicleError(f"inertia is not that of any body: {moments}, and none may exceed the sum of the others")
    x, y, z = map(tuple, ((tensor + tensor.T) / 2).tolist())
    return x, y, z


def span(rotors: Sequence[Rotor]) -> float:
    """m between the two rotors that are farthest apart."""
    return max(math.dist(one.position[:2], other.position[:2]) for one in rotors for other in rotors)


def hover_pulses(rotors: Sequence[Rotor], mass: float) -> list[float]:
    """The pulses, all at one share of their ranges, that carry the weight. They do not trim a lopsided craft."""

    def pulses(throttle: float) -> list[float]:
        return [rotor.pulses[0] + throttle * (rotor.pulses[1] - rotor.pulses[0]) for rotor in rotors]

    low, high = 0.0, 1.0
    for _ in range(60):
        middle = (low + high) / 2
        thrust = sum(curve_at(rotor.thrust, pulse) for rotor, pulse in zip(rotors, pulses(middle), strict=True))
        low, high = (middle, high) if thrust < mass * GRAVITY else (low, middle)
    return pulses(high)
