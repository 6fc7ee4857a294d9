"""The 24 ways in which a part can sit square on a craft."""

from collections.abc import Callable
from itertools import permutations, product

import numpy as np

from midge_host.vehicle.setup.bench import Axes, Numbers

_TURNS = [
    turn
    for order in permutations(range(3))
    for signs in product((1.0, -1.0), repeat=3)
    if np.linalg.det(turn := np.eye(3)[list(order)] * signs) > 0
]


def best_turn(misfit: Callable[[Numbers], float]) -> Numbers:
    """The matrix that best takes readings into the true body axes. Of equals, the identity is first."""
    return min(_TURNS, key=misfit)


def complaint(role: str, turn: Numbers, axes: Axes | None) -> str:
    """What to change in the board file, if anything."""
    if np.array_equal(turn, np.eye(3)):
        return ""
    if axes is None:
        return f"it is turned. Have its driver take `axes`, so that [{role}] can say how it is mounted"
    forward, _, up = ("-" * bool(axis < 0) + "xyz"[abs(round(axis)) - 1] for axis in turn @ axes)
    return f'it is turned. Put forward = "{forward}" and up = "{up}" under [{role}] in the board file, and flash again'
