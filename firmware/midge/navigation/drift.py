"""A Kalman filter over the errors of the pose, of the odometry and of a few walls, done a slice at a time.

Each sighting takes one cycle: choose a landmark, predict, measure its slant and its shift, see whether it is
square to the building, and correct.
"""

from math import atan2, inf, sqrt

from midge.navigation.landmarks import FARTHEST_MISS, GATE, TURN_NOISE, Landmark
from midge.navigation.traces import ORIGIN, Sighting
from midge.numerics._kalman import Kalman
from midge.numerics._scalar import within
from midge.numerics.spatial import Vector2, Vector3, wrap_angle
from midge.subset import const, floats

# The errors. Two for each landmark follow.
_X = const(0)  # m
_Y = const(1)
_HEADING = const(2)  # rad
_SCALE = const(3)  # of the flow, on both axes
_SKEW = const(4)  # the forward axis's scale is this much more, and the left's this much less
_TURN_SCALE = const(5)
_TURN_BIAS = const(6)  # rad/s
_WARMING = const(7)  # rad/s², at which that bias moves
_GRAIN = const(8)  # rad: the direction that most of the building's walls run along or across
_FIRST_WALL = const(9)
_LANDMARKS = const(9)
_SIZE = const(_FIRST_WALL + 2 * _LANDMARKS)
_EARLY_ROWS = const(15)  # of the covariance: these absorb a measurement in its own slice, and the rest in the next

# Standard deviations of the errors before the walls': at the start, and of their random walk in a second.
_SCALE_DOUBT = 0.06
_AT_START = (0.0, 0.0, 0.0, _SCALE_DOUBT, 0.02, 0.005, 3e-4, 1.5e-4, 1.0)
_WANDER = (0.012, 0.012, 3e-4, 2e-3, 1e-4, 0.0, 5e-5, 5e-6, 0.0)
_BLIND_NOISE = 0.2**2  # m² that a second without flow adds to the position
_MOST_WRONG = 0.3  # a bound on each part of the calibration, whatever the lasers say
_LONGEST_CYCLE = 1.0  # s; a prediction is linear, so it must not span much travel

# Known walls that keep turning up askew, all the same way, show that the bias has jumped.
_SURPRISE_GAIN = 0.2
_MOST_SURPRISE = 3.0  # standard deviations that one sighting counts for
_ASTONISHED = 1.2  # their running mean
_JUMP = (0.12**2, 0.02**2, 1e-4**2)  # variances then added to the heading, the bias and its rate

_UNNOTICED = 15.0  # s for which it may have gone unnoticed. Walls found since then are forgotten
_SUDDEN = 0.013  # rad/s between the bias and its recent mean, which is more than warming makes
_RECENT = 15.0  # s
_YOUNG, _SUDDEN_AT_FIRST = 23.0, 0.007  # s and rad/s. An early jump turns the first walls too, and so the whole map
_LASTING = 3.5  # s; a false alarm moves the bias for less

_SQUARENESS = 0.025**2  # rad², of a wall that is meant to be square to the others
_WELL_SEEN = 0.2**2  # rad², of a wall's direction, under which it is compared with theirs

_UNMEASURED = 0.5**2  # m² and rad², of a new wall
_SHORTEST_NEW_HALF = 0.28  # m
_HOLD = 2.0  # s for which a landmark that has been seen is safe from being replaced

# The slices of a cycle.
_PREDICT_POSITION = const(0)
_PREDICT_HEADING = const(1)
_MEASURE_SLANT = const(2)  # each measurement is followed by a slice that updates the covariance
_MEASURE_SHIFT = const(4)
_MEASURE_SQUARENESS = const(6)
_CORRECT = const(8)
_IDLE = const(9)


class DriftFilter:
    is_adrift: bool  # the bias has jumped, so the pose went astray until that was learnt

    _landmarks: tuple[Landmark, ...]

    # The odometry that the prediction has yet to use.
    _travel: Vector2  # m, map axes
    _skewed: Vector2  # the same, with the craft's leftward motion reversed
    _turned: float  # rad
    _elapsed: float  # s
    _blind: float  # s of that without flow

    _age: float  # s
    _sudden_for: float  # s
    _surprise: float  # standard deviations
    _recent_bias: float  # rad/s

    # The cycle.
    _slice: int
    _is_known: bool  # the sighting shows a smooth stretch that had been seen before
    _arm: Vector2  # m from the craft to the sighting
    _landmark: "Landmark | None"

    def __init__(self) -> None:
        self._kalman = Kalman([deviation**2 for deviation in _AT_START] + [0.0] * (2 * _LANDMARKS))
        self._calibration = floats(_FIRST_WALL)  # what has been learnt of the odometry, indexed as the errors are
        self._landmarks = tuple(Landmark(index) for index in range(_FIRST_WALL, _SIZE, 2))
        self._travel = self._skewed = self._arm = ORIGIN
        self._turned = self._elapsed = self._blind = self._surprise = self._recent_bias = 0.0
        self._age = self._sudden_for = 0.0
        self._slice, self._is_known, self.is_adrift = _IDLE, False, False
        self._sighting = Sighting(ORIGIN, ORIGIN, 0.0, 0.0, 0.0)
        self._landmark = None

    def turn(self, angle: float, dt: float, is_blind: bool) -> float:
        """Note a turn that the odometry measured in `dt`, and give the true one."""
        self._turned += angle
        self._elapsed += dt
        if is_blind:
            self._blind += dt
        return angle + angle * self._calibration[_TURN_SCALE] + dt * self._calibration[_TURN_BIAS]

    def travel(self, forward: Vector2, left: Vector2) -> Vector2:
        """Note the steps that the odometry measured along the craft's axes, and give the true step. In map axes."""
        plain, skewed = forward + left, forward - left
        self._travel = self._travel + plain
        self._skewed = self._skewed + skewed
        return plain * self.scale() + skewed * self._calibration[_SKEW]

    def shorten(self, share: float) -> None:
        """The estimator now takes that much more off its odometry. Undo that, as far as walls have shown the scale."""
        known = max(1.0 - self._kalman.variance(_SCALE) * (1.0 / _SCALE_DOUBT**2), 0.0)
        self._calibration[_SCALE] = within(self._calibration[_SCALE] + share * known, _MOST_WRONG)

    def scale(self) -> float:
        """The true length of a metre of odometry."""
        return 1.0 + self._calibration[_SCALE]

    def position_variance(self) -> float:
        return self._kalman.variance(_X) + self._kalman.variance(_Y)

    def heading_variance(self) -> float:
        return self._kalman.variance(_HEADING)

    def has_work(self) -> bool:
        """While it has none, it can `begin` on a sighting."""
        return self._slice != _IDLE or self._elapsed > _LONGEST_CYCLE

    def begin(self, sighting: Sighting, position: Vector2) -> None:
        """Choose the nearest landmark that the sighting could show, or else make one of it."""
        self._sighting, self._arm = sighting, sighting.centre - position
        chosen, nearest = None, FARTHEST_MISS
        kalman = self._kalman
        for landmark in self._landmarks:
            miss = landmark.miss(sighting, kalman.variance(landmark.index + 1) + kalman.variance(_HEADING))
            if miss < nearest:
                chosen, nearest = landmark, miss
        self._landmark = chosen or self._new_landmark()
        if self._landmark is not None:
            self._slice = _PREDICT_POSITION

    def work(self) -> "Vector3 | None":
        """Do the next slice. The last of a cycle gives the correction to x, y and heading."""
        stage = _PREDICT_POSITION if self._slice == _IDLE else self._slice  # with no sighting, a cycle only predicts
        landmark = self._landmark
        self._slice = stage + 1
        if stage == _PREDICT_POSITION:
            self._predict_position()
        elif stage == _PREDICT_HEADING:
            self._predict_heading()
        elif landmark is None:
            self._slice = _IDLE
        elif stage == _MEASURE_SLANT:
            if self._sighting.half == 0.0:
                self._slice = _MEASURE_SHIFT
            elif not self._measure_slant(landmark):
                self._refuse_slant()
        elif stage == _MEASURE_SHIFT:
            if not self._measure_shift(landmark):  # it is another wall
                self._landmark, self._slice = self._new_landmark(), _MEASURE_SLANT
        elif stage == _MEASURE_SQUARENESS and self._measure_squareness(landmark):
            landmark.is_squared = True
        elif stage == _MEASURE_SQUARENESS:
            self._slice = _CORRECT
        elif stage == _CORRECT:
            return self._correct(landmark)
        else:
            self._kalman.update_covariance(_EARLY_ROWS, _SIZE)
            if stage == _MEASURE_SLANT + 1 and self._is_known:
                self._watch_for_jump()
        return None

    def _predict_position(self) -> None:
        kalman, travel, skewed = self._kalman, self._travel, self._skewed
        kalman.terms(_HEADING, Vector3(-travel.y, travel.x, skewed.x))  # and _SCALE and _SKEW
        kalman.propagate(_X)
        kalman.terms(_HEADING, Vector3(travel.x, travel.y, skewed.y))
        kalman.propagate(_Y)
        self._travel = self._skewed = ORIGIN

    def _predict_heading(self) -> None:
        """It adds all the process noise too."""
        kalman, elapsed = self._kalman, self._elapsed
        kalman.term(_TURN_SCALE, self._turned)
        kalman.term(_TURN_BIAS, elapsed)
        kalman.propagate(_HEADING)
        kalman.term(_WARMING, elapsed)
        kalman.propagate(_TURN_BIAS)
        for i in range(_SIZE):
            noise = _WANDER[i] * _WANDER[i] * elapsed if i < _FIRST_WALL else 0.0
            kalman.grow(i, noise + _BLIND_NOISE * self._blind if i < _HEADING else noise)
        bias = within(self._calibration[_TURN_BIAS] + self._calibration[_WARMING] * elapsed, _MOST_WRONG)
        self._calibration[_TURN_BIAS] = bias
        self._recent_bias += (bias - self._recent_bias) * min(elapsed * (1.0 / _RECENT), 1.0)
        self._age += elapsed
        is_sudden = abs(bias - self._recent_bias) > (_SUDDEN_AT_FIRST if self._age < _YOUNG else _SUDDEN)
        self._sudden_for = self._sudden_for + elapsed if is_sudden else 0.0
        self.is_adrift |= self._sudden_for > _LASTING
        for landmark in self._landmarks:
            landmark.age += elapsed
            landmark.known_for += elapsed
        self._turned = self._elapsed = self._blind = 0.0

    def _new_landmark(self) -> "Landmark | None":
        """The sighting takes the place of the landmark of least worth, if it is long and that one is not in use."""
        chosen, least = None, inf
        for landmark in self._landmarks:
            worth = landmark.worth()
            if worth < least and landmark.age > _HOLD:
                chosen, least = landmark, worth
        if chosen is None or self._sighting.half < _SHORTEST_NEW_HALF:
            return None
        chosen.found(self._sighting)
        # So wide a prior that the wall's place comes from the pose, and not the other way round.
        kalman = self._kalman
        kalman.reset(chosen.index, _UNMEASURED + 100.0 * self.position_variance())
        kalman.reset(chosen.index + 1, _UNMEASURED)
        return chosen

    def _measure_shift(self, landmark: Landmark) -> bool:
        """The sighting's centre lies on the wall."""
        along, place = landmark.along, landmark.place(self._sighting.centre)
        lever = along.dot(self._arm)
        self._kalman.terms(_X, Vector3(-along.y, along.x, lever))
        self._kalman.term(landmark.index, -1.0)
        self._kalman.term(landmark.index + 1, -place.x)
        return self._measure(-place.y, landmark.shift_variance(self._sighting) + TURN_NOISE * lever * lever)

    def _measure_slant(self, landmark: Landmark) -> bool:
        """The sighting runs along the wall."""
        self._kalman.term(_HEADING, 1.0)
        self._kalman.term(landmark.index + 1, -1.0)
        variance = landmark.repeated_slant_variance(self._sighting)
        accepted = self._measure(self._sighting.along.cross(landmark.along), variance)
        self._is_known = landmark.is_seen_again(self._sighting)
        return accepted

    def _refuse_slant(self) -> None:
        if self._is_known:
            self._slice = _IDLE
            self._watch_for_jump()
        else:  # it is another wall
            self._landmark, self._slice = self._new_landmark(), _MEASURE_SLANT

    def _watch_for_jump(self) -> None:
        kalman = self._kalman
        surprise = within(kalman.innovation / sqrt(abs(kalman.innovation_variance) + 1e-9), _MOST_SURPRISE)
        self._surprise += (surprise - self._surprise) * _SURPRISE_GAIN
        if abs(self._surprise) > _ASTONISHED:
            self._surprise = 0.0
            kalman.grow(_HEADING, _JUMP[0])
            kalman.grow(_TURN_BIAS, _JUMP[1])
            kalman.grow(_WARMING, _JUMP[2])
            for landmark in self._landmarks:
                if landmark.known_for < _UNNOTICED and not landmark.is_squared:
                    landmark.forget()
            self._slice = _IDLE

    def _measure_squareness(self, landmark: Landmark) -> bool:
        """A smooth wall that is square to the building, as far as can be told, is taken to be so, once."""
        kalman, turn = self._kalman, landmark.index + 1
        if landmark.is_squared or not landmark.is_smooth() or kalman.variance(turn) > _WELL_SEEN:
            return False
        if landmark.is_new() and kalman.variance(_GRAIN) > _WELL_SEEN:
            return False  # one sighting may be a chord across a corner, and so must not set the grain
        kalman.term(turn, 1.0)
        kalman.term(_GRAIN, -1.0)
        askew = self._calibration[_GRAIN] - atan2(landmark.along.y, landmark.along.x)
        return self._measure(0.25 * wrap_angle(4.0 * askew), _SQUARENESS)

    def _measure(self, residual: float, noise: float) -> bool:
        accepted = self._kalman.assess(residual, noise, GATE)
        if accepted:
            self._kalman.update_covariance(0, _EARLY_ROWS)
        return accepted

    def _correct(self, seen: Landmark) -> Vector3:
        error = self._kalman.error
        seen.confirm(self._sighting)
        for landmark in self._landmarks:
            landmark.correct(error[landmark.index], error[landmark.index + 1])
        for i in range(_SCALE, _GRAIN):
            self._calibration[i] = within(self._calibration[i] + error[i], _MOST_WRONG)
        self._calibration[_GRAIN] += error[_GRAIN]
        correction = self._kalman.errors(_X)
        self._kalman.clear_error()
        self._landmark = None
        return correction
