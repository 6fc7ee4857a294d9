"""What a vehicle file may leave out: the rotors' spins, or all but a layout and three numbers."""

import math
from collections.abc import Sequence

from midge_host.simulator.vehicle_parts import ANTICLOCKWISE, CLOCKWISE, Triple, VehicleError

# The number of rotors, and the first one's bearing in degrees left of forward.
LAYOUTS = {"quad_x": (4, 45.0), "quad_plus": (4, 0.0), "hexa": (6, 30.0), "octo": (8, 22.5)}

_SAME_BEARING = math.radians(1.0)
_SQUARE_SHARE = 0.65  # of full thrust that goes with the throttle's square; the rest is linear


def ring(layout: str, wheelbase: float) -> list[Triple]:
    """Rotor positions, anticlockwise from above. The wheelbase is the distance between opposite rotors."""
    count, first = LAYOUTS[layout]
    bearings = (math.radians(first + 360.0 * index / count) for index in range(count))
    return [(wheelbase / 2 * math.cos(bearing), wheelbase / 2 * math.sin(bearing), 0.0) for bearing in bearings]


def typical_inertia(mass: float, wheelbase: float) -> Triple:
    """With 40% of the mass at the rotors, and the rest near the centre."""
    about_up = 0.4 * mass * (wheelbase / 2) ** 2
    return 0.55 * about_up, 0.55 * about_up, about_up


def typical_rotor(
    count: int, mass: float, wheelbase: float, hover_throttle: float, pulses: tuple[float, float]
) -> dict[str, object]:
    """A rotor's keys, for a propeller whose diameter is 70% of the distance to its neighbour."""
    diameter = 0.7 * wheelbase * math.sin(math.pi / count)
    shortest, width = pulses[0], pulses[1] - pulses[0]
    full = mass / count / (hover_throttle * (1.0 - _SQUARE_SHARE + _SQUARE_SHARE * hover_throttle))  # kg
    square, linear = full * _SQUARE_SHARE / width**2, full * (1.0 - _SQUARE_SHARE) / width
    thrust = [square, linear - 2.0 * square * shortest, (square * shortest - linear) * shortest]
    top_speed = min(math.tau * math.sqrt(full / (0.015 * diameter**4)), 10000.0)  # a thrust coefficient of 0.12
    return {
        "pulses": pulses,
        "lag": 0.03 * math.sqrt(diameter / 0.15),
        "thrust": thrust,
        "torque": [0.1 * diameter * coefficient for coefficient in thrust],
        "speed": [top_speed / width, -top_speed / width * shortest],
    }


def alternating_spins(positions: Sequence[Triple], given: Sequence[str | None]) -> list[str]:
    """Fill in the missing spins so that neighbours around the craft differ, in whatever order they are listed.

    Unless a given spin says otherwise, the first rotor anticlockwise from straight ahead is clockwise.
    """
    if None not in given:
        return [spin for spin in given if spin]
    advice = f'give each rotor a spin, "{CLOCKWISE}" or "{ANTICLOCKWISE}"'
    if len(positions) % 2:
        raise VehicleError(f"the spins of {len(positions)} rotors cannot alternate; {advice}")
    forward, left = (sum(position[axis] for position in positions) / len(positions) for axis in (0, 1))
    bearings = [(math.atan2(y - left, x - forward) + _SAME_BEARING) % math.tau for x, y, _ in positions]
    order = sorted(range(len(positions)), key=bearings.__getitem__)
    for one, other in zip(order, order[1:] + order[:1], strict=True):
        if (bearings[other] - bearings[one]) % math.tau < _SAME_BEARING:
            pair = f"rotors {min(one, other) + 1} and {max(one, other) + 1}"
            raise VehicleError(f"{pair} lie the same way from the middle, so spins cannot alternate; {advice}")
    for pattern in ((CLOCKWISE, ANTICLOCKWISE), (ANTICLOCKWISE, CLOCKWISE)):
        spins = [pattern[order.index(index) % 2] for index in range(len(positions))]
        if all(wanted in (None, spin) for wanted, spin in zip(given, spins, strict=True)):
            return spins
    raise VehicleError(f"the spins that are given do not alternate, so the others cannot be filled in; {advice}")
