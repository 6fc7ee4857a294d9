"""Turns recordings into calibrations, and refuses those that would give a wrong one."""

import numpy as np

from midge.signals import GRAVITY
from midge_host.vehicle.setup.bench import Numbers, Recording
from midge_tools.errors import MidgeError

_STILL_RATE = 0.02  # rad/s of scatter
_STILL_FORCE = 0.2  # m/s²
_WORST_MISFIT = 0.04  # of the field's strength, RMS
_EARTHS_FIELD = (15.0, 90.0)  # µT, with room for a compass's error of scale
_WIDEST_GAP = np.radians(40.0)  # from any direction to the nearest sample


def is_still(recording: Recording) -> bool:
    """A steady turn about the vertical cannot be told from an offset."""
    rates, forces = recording.gyroscope, recording.accelerometer
    return bool(rates.std(axis=0).max() < _STILL_RATE and forces.std(axis=0).max() < _STILL_FORCE)


def accelerometer(forces: Numbers) -> tuple[Numbers, Numbers]:
    """The offsets and scales that give each of six readings the size of gravity, so no side need be quite level."""
    squares, linear = np.split(np.linalg.solve(np.hstack([forces**2, forces]), np.ones(6)), 2)
    offset = -linear / (2.0 * squares)
    return offset, GRAVITY * np.sqrt(np.abs(squares / (1.0 + squares @ offset**2)))


def compass(fields: Numbers) -> tuple[Numbers, Numbers]:
    """The hard iron, and the symmetric soft-iron matrix of determinant 1 that takes the rest to a sphere."""
    centre = fields.mean(axis=0)
    x, y, z = (fields - centre).T
    terms = np.column_stack([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z, 2 * x, 2 * y, 2 * z])
    xx, yy, zz, xy, xz, yz, *linear = np.linalg.lstsq(terms, np.ones(len(fields)))[0]
    shape = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    weights, directions = np.linalg.eigh(shape)
    too_few = MidgeError("the craft was not turned every way: each of its sides must point to the ground")
    if weights.min() <= 0.0:
        raise too_few
    offset = centre - np.linalg.solve(shape, linear)
    matrix = directions @ np.diag(np.sqrt(weights / np.cbrt(weights.prod()))) @ directions.T
    corrected = (fields - offset) @ matrix
    strengths = np.linalg.norm(corrected, axis=1)
    if (_spread_directions() @ (corrected / strengths[:, None]).T).max(axis=1).min() < np.cos(_WIDEST_GAP):
        raise too_few
    if strengths.std() > _WORST_MISFIT * strengths.mean():
        raise MidgeError("the field changed as the craft moved; keep away from steel, magnets and electronics")
    if not _EARTHS_FIELD[0] < strengths.mean() < _EARTHS_FIELD[1]:
        raise MidgeError(f"the field is {strengths.mean():.0f} µT, and the Earth's is from 22 to 67 µT")
    return offset, matrix


def _spread_directions(count: int = 100) -> Numbers:
    """A Fibonacci lattice."""
    heights, bearings = np.linspace(-1.0, 1.0, count), np.arange(count) * np.pi * (3.0 - np.sqrt(5.0))
    radii = np.sqrt(1.0 - heights**2)
    return np.column_stack([radii * np.cos(bearings), radii * np.sin(bearings), heights])
