"""The Earth's size and air, and directions over it."""

import numpy as np

from midge_host.formats.recordings.quaternions import Floats

COUNTS_PER_DEGREE = 1e7  # of a latitude or longitude as the firmware takes it
_METRES_PER_DEGREE = 111_195.0  # on a sphere of the mean radius


def metres_from(origin: Floats, places: Floats) -> Floats:
    """East and north, for rows of latitude and longitude in degrees that are near the origin."""
    north, east = (places - origin).T
    east = ((east + 180) % 360 - 180) * np.cos(np.radians(origin[0]))
    return np.column_stack([east * _METRES_PER_DEGREE, north * _METRES_PER_DEGREE])


def east_and_north(speeds: Floats, courses: Floats) -> Floats:
    """A course is in degrees clockwise from north. A receiver at a standstill need not give one."""
    angles = np.radians(np.where(speeds == 0, 0.0, courses))
    return np.column_stack([speeds * np.sin(angles), speeds * np.cos(angles)])


def pressure_altitude(pascals: Floats) -> Floats:
    """In metres, by the troposphere of the International Standard Atmosphere. NaN unless the pressure is positive."""
    return np.asarray(44_330.77 * (1 - (np.where(pascals > 0, pascals, np.nan) / 101_325.0) ** 0.190263))
