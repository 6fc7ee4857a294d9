"""Arrays of Hamilton quaternions, w, x, y, z along the last axis.

The algebra is the firmware's. Its arithmetic works as well on components that are whole columns.
"""

import numpy as np
from numpy.typing import NDArray

from midge.numerics.spatial import Quaternion, Vector3

Floats = NDArray[np.float64]


def by_columns(quaternions: Floats) -> Quaternion:
    return Quaternion(*quaternions.T)


def as_rows(columns: Quaternion | Vector3) -> Floats:
    return np.stack(columns.components(), axis=-1)


def turns_between(starts: Floats, ends: Floats) -> Floats:
    """In world axes."""
    return as_rows(by_columns(ends) * by_columns(starts).conjugate())


def angles(turns: Floats) -> Floats:
    """In radians, from 0 to π. The rows need not have unit length."""
    w, x, y, z = turns.T
    return np.asarray(2 * np.arctan2(np.hypot(np.hypot(x, y), z), np.abs(w)))


def is_attitude(quaternions: Floats) -> NDArray[np.bool_]:
    """Which rows can be scaled to unit length."""
    return np.logical_and(np.isfinite(quaternions).all(axis=1), quaternions.any(axis=1))
