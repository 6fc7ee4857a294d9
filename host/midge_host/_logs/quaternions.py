"""Arrays of Hamilton quaternions, w, x, y, z along the last axis."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def multiply(left: Floats, right: Floats) -> Floats:
    a, b, c, d = left.T
    w, x, y, z = right.T
    return np.stack(
        [
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ],
        axis=-1,
    )


def conjugate(quaternions: Floats) -> Floats:
    return np.concatenate([quaternions[:, :1], -quaternions[:, 1:]], axis=1)


def is_attitude(quaternions: Floats) -> NDArray[np.bool_]:
    """Which rows can be scaled to unit length."""
    return np.logical_and(np.isfinite(quaternions).all(axis=1), quaternions.any(axis=1))
