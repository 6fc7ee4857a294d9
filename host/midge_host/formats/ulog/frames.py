"""From midge's frames, east-north-up and forward-left-up, to PX4's: north-east-down and forward-right-down."""

import numpy as np

from midge_host.formats.ulog.flight_log import Numbers


def body(vectors: Numbers) -> Numbers:
    return vectors * [1.0, -1.0, -1.0]


def world(vectors: Numbers) -> Numbers:
    return vectors[:, [1, 0, 2]] * [1.0, 1.0, -1.0]


def attitude(quaternions: Numbers) -> Numbers:
    """Of unit length, with w not negative. Each change of axes is half a turn: about north-east, and about forward."""
    w, x, y, z = quaternions.T
    turned = np.column_stack([w + z, x + y, x - y, w - z])
    unit: Numbers = turned / np.copysign(np.linalg.norm(turned, axis=1), turned[:, 0])[:, None]
    return unit


def heading(quaternions: Numbers) -> Numbers:
    """rad, clockwise from north, of attitudes that are in PX4's frames."""
    w, x, y, z = quaternions.T
    angles: Numbers = np.arctan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))
    return angles


def turned_vectors(vectors: Numbers, angles: Numbers) -> Numbers:
    """About the third axis, each by its own angle."""
    (x, y, z), cosine, sine = vectors.T, np.cos(angles), np.sin(angles)
    return np.column_stack([cosine * x - sine * y, sine * x + cosine * y, z])


def turned_attitudes(quaternions: Numbers, angles: Numbers) -> Numbers:
    """About the world's third axis."""
    (w, x, y, z), cosine, sine = quaternions.T, np.cos(angles / 2), np.sin(angles / 2)
    return np.column_stack([cosine * w - sine * z, cosine * x - sine * y, cosine * y + sine * x, cosine * z + sine * w])
