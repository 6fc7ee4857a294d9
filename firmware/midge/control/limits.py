"""Splits vectors into their horizontal and vertical parts, and keeps them within bounds."""

from math import sqrt

from midge.numerics._scalar import within
from midge.numerics.spatial import Vector3


def level(vector: Vector3) -> Vector3:
    """The horizontal part."""
    return Vector3(vector.x, vector.y, 0.0)


def up(amount: float) -> Vector3:
    return Vector3(0.0, 0.0, amount)


def level_within(vector: Vector3, limit: float) -> Vector3:
    """The same vector, with its horizontal part shortened to `limit` if it is longer."""
    squared = vector.x * vector.x + vector.y * vector.y
    if squared <= limit * limit:
        return vector
    scale = limit / sqrt(squared)
    return Vector3(vector.x * scale, vector.y * scale, vector.z)


def integrated(integral: float, step: float, shortfall: float, limit: float) -> float:
    """Add a step to an integral, unless it asks for more of what the rotors have just failed to give."""
    return integral if step * shortfall > 0.0 else within(integral + step, limit)
