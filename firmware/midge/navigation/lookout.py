"""Points the rangers, and remembers what they saw in the craft's way.

The beams are much narrower than the craft. So before each leg the nose sweeps across the lane to be flown, and every
echo from inside the lane shortens the run that is known to be free.
"""

from math import copysign, cos, floor, inf, pi, sin

from midge.navigation.readings import LASER_REACH, SONAR_HALF_ANGLE, SONAR_REACH, RangeReadings
from midge.numerics.spatial import Vector2, wrap_angle
from midge.subset import const

# Thresholds lie between whole millimetres and milliradians, where no sensor reports, so 32 and 64 bits decide alike.
_LANE_HALF_WIDTH = 0.3504  # m: a craft of the usual radius, and a margin
_SURE_RANGE = 0.9004  # m: from farther, a small error of bearing puts an echo in the wrong lane
_ABEAM = 0.45  # an echo less far ahead than this much of its offset is being passed, not approached
_STRAYED = 0.1404  # m from the swept lane, a metre ahead, at which it must be swept again
_BESIDE = 1.4004  # rad from the lane; what lies farther round is being passed, and did not stop the craft
_NEARER = 0.0014  # m by which an echo must beat the nearest so far

_YAW_GAIN = 3.0  # 1/s
_FASTEST_YAW = 1.2  # rad/s: 7° a step, under half the sonar's cone
_GLANCED = 0.1504  # rad from the end of a sweep at which it turns back
_FACING = 0.0504  # rad from the lane at which the craft may move along it
_BESIDE_CONE = SONAR_HALF_ANGLE + 0.0595  # rad
_PARTS = const(3)
_PART = 0.5  # rad


class Lookout:
    """Watches one lane. Directions are headings; bearings are anticlockwise from the lane."""

    direction: float  # rad, of the lane
    half_width: float  # m
    sweeping: bool  # until the nose is back on the lane
    free_run: float  # m to the first thing that is surely in the lane
    doubtful_run: float  # m to the first thing that seemed so from afar
    aside: float  # m moved to the left since the sweep
    space_left: float  # m from the lane's centre line to the nearest echo abeam or close ahead
    space_right: float
    nearest_range: float  # m, of all that the nose has pointed at since `look`
    nearest_direction: float  # rad
    laser_in_cone: float  # m, the front laser's least range over the sonar's cone along the lane

    _sure_range: float  # m
    _swept_direction: float  # rad, `direction` at the last `look`
    _glance: float  # rad, the bearing that the nose is turning to
    _glances_left: int
    _unseen: int  # a bit for each part of the lane that a spinning nose has yet to pass over

    def __init__(self) -> None:
        self.half_width, self._sure_range = _LANE_HALF_WIDTH, _SURE_RANGE
        self.look(0.0, 0.0, 0)

    def fit(self, excess: float) -> None:
        """To a craft whose radius is that many m over the usual."""
        self.half_width, self._sure_range = _LANE_HALF_WIDTH + excess, _SURE_RANGE + excess

    def look(self, direction: float, glance: float, glances: int) -> None:
        """Start on a new lane: turn to the bearing `glance`, if `glances` is 2 then to its mirror, then to the lane."""
        self.direction = self._swept_direction = self.nearest_direction = wrap_angle(direction)
        self.aside = 0.0
        self.space_left = self.space_right = self._sure_range
        self.sweeping = True
        self.free_run = self.doubtful_run = self.nearest_range = self.laser_in_cone = inf
        self._glance = glance
        self._glances_left = glances
        self._unseen = (1 << _PARTS) - 1

    def move(self, heading: float, forward: float, left: float) -> float:
        """The craft has moved so far, in m in body axes. Return how much of that was along the lane."""
        along, aside = Vector2(forward, left).rotated(heading - self._swept_direction).components()
        self.free_run -= along
        self.doubtful_run -= along
        if not self.sweeping:
            self.aside += aside
        return along

    def limit_sidestep(self, left: float) -> float:
        """As much of a move to the left, in m, as keeps the lane off what the sweep saw beside it."""
        most_left = max(self.space_left - self.aside - self.half_width, 0.0)
        most_right = max(self.space_right + self.aside - self.half_width, 0.0)
        return min(max(left, -most_right), most_left)

    def has_strayed(self) -> bool:
        return abs(self.aside + wrap_angle(self.direction - self._swept_direction)) > _STRAYED

    def observe(self, readings: RangeReadings) -> None:
        bearing = wrap_angle(readings.heading - self.direction)
        self.note_laser(readings.front, bearing)
        self._note_echo(readings.left, LASER_REACH, bearing + pi / 2.0)
        self._note_echo(readings.right, LASER_REACH, bearing - pi / 2.0)
        self.note_sonar(readings.sonar, bearing)
        if self._glances_left == 0:
            self.sweeping = self.sweeping and abs(bearing) > _FACING
        elif abs(self._glance - bearing) < _GLANCED:
            self._glances_left -= 1
            self._glance = -self._glance if self._glances_left > 0 else 0.0

    def note_laser(self, distance: float, bearing: float) -> None:
        """The front one; or any, on a craft that spins."""
        self._note_echo(distance, LASER_REACH, bearing)
        self._note_nearest(distance, bearing)
        if abs(bearing) < _BESIDE_CONE:
            self.laser_in_cone = min(self.laser_in_cone, distance)

    def note_sonar(self, distance: float, bearing: float) -> None:
        """An echo may come from anywhere across the cone, so it is in the lane only if the cone's outer edge is."""
        self._note_echo(distance, SONAR_REACH, bearing + copysign(SONAR_HALF_ANGLE, bearing))
        self._note_nearest(distance, bearing)

    def pass_over(self, bearing: float) -> None:
        """On a craft that spins instead of glancing, the sweep ends when the nose has crossed the whole lane."""
        part = floor(bearing / _PART + 0.5 * _PARTS)
        if 0 <= part < _PARTS:
            self._unseen &= ~(1 << part)
            self.sweeping = self._unseen != 0

    def yaw_rate(self, heading: float) -> float:
        """In rad/s. The error is not wrapped again, so that a sweep passes through the lane and not behind it."""
        error = self._glance - wrap_angle(heading - self.direction)
        return min(max(_YAW_GAIN * error, -_FASTEST_YAW), _FASTEST_YAW)

    def _note_nearest(self, distance: float, bearing: float) -> None:
        if distance < self.nearest_range - _NEARER and abs(bearing) < _BESIDE:
            self.nearest_range = distance
            self.nearest_direction = self.direction + bearing

    def _note_echo(self, distance: float, reach: float, bearing: float) -> None:
        if distance > reach - _NEARER:
            return
        along, left = distance * cos(bearing), distance * sin(bearing)
        in_lane = abs(left) < self.half_width and along > _ABEAM * abs(left)
        if distance > self._sure_range:
            if in_lane:
                self.doubtful_run = min(self.doubtful_run, along)
            return
        if in_lane:
            self.free_run = min(self.free_run, along)
        if along > -self.half_width:
            if left > 0.0:
                self.space_left = min(self.space_left, left + self.aside)
            else:
                self.space_right = min(self.space_right, -left - self.aside)
