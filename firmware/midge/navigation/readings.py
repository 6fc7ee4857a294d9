"""What a navigator is told at each step."""

from math import inf

from midge.numerics.spatial import Vector3

USUAL_RADIUS = 0.25  # m. A navigator's distances are for such a craft, and grow by another's excess over it
LARGEST_RADIUS = 1.0  # m. A larger craft could not stop within the sonar's reach

LASER_REACH = 4.0  # m
SONAR_REACH = 2.2  # m
SONAR_HALF_ANGLE = 0.1309  # rad: the cone is 15° across


class RangeReadings:
    """Four ranges from the craft's centre, and what its flight controller reports.

    A range is `inf`, or anything past the sensor's reach, when nothing echoes. It is NaN when the reading is missing.
    """

    front: float  # m, laser: blind to glass
    left: float  # m, laser
    right: float  # m, laser
    sonar: float  # m, forward: sees glass
    heading: float  # rad, anticlockwise from any fixed direction
    velocity: Vector3  # m/s in body axes: forward, left, up

    def __init__(self) -> None:
        self.front = self.left = self.right = self.sonar = inf
        self.heading = 0.0
        self.velocity = Vector3(0.0, 0.0, 0.0)
