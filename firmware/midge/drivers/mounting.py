"""How a part sits on the craft: the way that its axes point, or that a ranger looks."""

from math import nan

from midge.numerics.spatial import Vector3
from midge.signals import DOWN, FRONT, LEFT, RIGHT, UP, Readings


def checked_axes(axes: tuple[int, int, int]) -> tuple[int, int, int]:
    """Which of the part's x, y and z (1, 2, 3; negative for reversed) point forward, left and up."""
    if sorted(abs(axis) for axis in axes) != [1, 2, 3]:
        raise ValueError("axes must name each of 1, 2 and 3 once")
    forward, left, up = axes
    is_in_order = abs(left) == abs(forward) % 3 + 1
    if is_in_order != (forward * left * up > 0):
        raise ValueError("those axes are a mirror image, which no turn of the part gives")
    return forward, left, up


def in_body_axes(counts: tuple[int, int, int], axes: tuple[int, int, int], scale: float) -> Vector3:
    forward, left, up = axes
    return Vector3(_along(forward, counts), _along(left, counts), _along(up, counts)) * scale


def _along(axis: int, counts: tuple[int, int, int]) -> int:
    return counts[axis - 1] if axis > 0 else -counts[-axis - 1]


def report_no_motion(readings: Readings) -> None:
    """For an IMU that gave no sample."""
    readings.gyroscope = readings.accelerometer = Vector3(nan, nan, nan)


def checked_flag(flag: int) -> int:
    if flag not in (FRONT, LEFT, RIGHT, DOWN, UP):
        raise ValueError("a ranger's flag must be FRONT, LEFT, RIGHT, DOWN or UP")
    return flag


def report_range(readings: Readings, flag: int, distance: float) -> None:
    readings.fresh |= flag
    if flag == FRONT:
        readings.front = distance
    elif flag == LEFT:
        readings.left = distance
    elif flag == RIGHT:
        readings.right = distance
    elif flag == DOWN:
        readings.down = distance
    else:
        readings.up = distance
