"""Flights along given paths between smooth walls, with a drifting odometry, as the calls that a localiser gets.

Places are complex numbers, in m.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from firmware.navigation.localiser_rig import COLUMNS, FIRST, KIND, KNOWN, MOVE, OBSERVE, QW, QZ, SECOND, WORK, X, Y
from midge.signals import ATTITUDE, POSITION

RATE = 30  # Hz
SPEED = 0.5  # m/s
REACH = 4.0  # m
BEARINGS = (0.0, np.pi / 2, -np.pi / 2)
KINDS = (MOVE, OBSERVE, OBSERVE, OBSERVE, WORK, WORK, WORK, WORK, WORK)  # in each period: 150 slices a second


@dataclass
class Script:
    """A row for each period."""

    place: np.ndarray  # the truth, from the start and in its axes
    heading: np.ndarray
    reckoned_place: np.ndarray
    reckoned_heading: np.ndarray
    ranges: np.ndarray  # a column for each laser; inf for a miss

    def calls(self):
        """The table for `localiser_rig.replay`. A miss is no call at all."""
        table = np.zeros((len(self.place), len(KINDS), COLUMNS))
        table[..., KIND], table[..., KNOWN] = KINDS, ATTITUDE | POSITION
        table[:, 0, FIRST], table[:, 1:4, FIRST], table[:, 1:4, SECOND] = 1 / RATE, BEARINGS, self.ranges
        for columns, numbers in (((X, Y), self.reckoned_place), ((QW, QZ), np.exp(0.5j * self.reckoned_heading))):
            table[..., columns] = np.c_[numbers.real, numbers.imag][:, None]
        return table[table[..., SECOND] != np.inf]


def polygon(*corners):
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


def staircase(walls, block=0.25):
    """The same walls, built of square blocks."""
    steps = []
    for start, end in walls:
        points = np.round(np.linspace(start, end, 1000) / block) * block
        points = points[np.r_[True, np.diff(points) != 0]]
        for a, b in pairwise(points):
            steps += [
                side for side in ((a, complex(b.real, a.imag)), (complex(b.real, a.imag), b)) if side[0] != side[1]
            ]
    return steps


def fly(walls, waypoints, *, seed=0, sweep=1.75, flow_scales=(1.08, 1.05), turn_scale=1.01, turn_bias=0.02):
    """The nose swings `sweep` rad to each side of the course. `turn_bias` is in degrees a second."""
    random = np.random.default_rng(seed)
    place, heading = _follow(np.array(waypoints, complex), sweep)
    ranges = np.column_stack([_cast(walls, place, np.exp(1j * (heading + bearing))) for bearing in BEARINGS])
    missed = (ranges > REACH) | (random.random(ranges.shape) < 0.01)
    ranges = np.minimum(ranges, REACH)
    ranges = np.where(missed, np.inf, ranges + random.normal(0.0, 0.01 + 0.01 * ranges))

    place, heading = (place - place[0]) * np.exp(-1j * heading[0]), heading - heading[0]
    step = np.diff(place, prepend=0.0) * np.exp(-1j * heading)
    noise = random.normal(0.0, 0.05 * np.sqrt(0.02 / RATE), (len(step), 2)) @ [1, 1j]  # 0.05 m/s a sample at 50 Hz
    step = step.real * flow_scales[0] + 1j * step.imag * flow_scales[1] + noise
    step[0] = 0.0
    reckoned_heading = heading * turn_scale + np.radians(turn_bias) * np.arange(len(step)) / RATE
    return Script(place, heading, np.cumsum(step * np.exp(1j * reckoned_heading)), reckoned_heading, ranges)


def _follow(waypoints, sweep):
    """Hover for three seconds, then fly through the waypoints, rounding the corners."""
    reached = np.r_[0.0, np.cumsum(abs(np.diff(waypoints)))]
    time = np.arange(0.0, reached[-1] / SPEED + 4.0, 1 / RATE)
    flown = (time - 3.0) * SPEED
    leg = np.clip(np.searchsorted(reached, flown) - 1, 0, len(waypoints) - 2)
    course = np.unwrap(np.angle(np.diff(waypoints)))[leg]
    place, course = (
        ndimage.gaussian_filter1d(values, 12, mode="nearest")
        for values in (np.interp(flown, reached, waypoints), course)
    )
    return place, course + sweep * np.sin(1.4 * time)


def _cast(walls, origin, direction):
    nearest = np.full(len(origin), np.inf)
    for start, end in walls:
        # In each beam's own axes, the wall is met where it crosses the real axis.
        a, b = (start - origin) / direction, (end - origin) / direction
        crosses = a.imag * b.imag < 0.0
        distance = a.real + (b.real - a.real) * a.imag / np.where(crosses, a.imag - b.imag, 1.0)
        nearest = np.where(crosses & (distance > 0.0), np.minimum(nearest, distance), nearest)
    return nearest
