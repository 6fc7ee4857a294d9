"""Tells a GPS receiver's faults from the filter's own errors, and notices a receiver that walks off.

The filter's errors grow smoothly, so a step in the velocity's residual is the receiver's. If the step stays, the
receiver *slips*: it says that the craft moves, though the IMU felt nothing. If its position moves while its own
velocity says that it does not, it *creeps*.
"""

from midge.estimation.error_state import ErrorState
from midge.numerics.spatial import ZERO, Vector3

_LEVEL_GAIN, _SLOPE_GAIN = 0.6, 0.2  # of the alpha-beta filter that follows the residual
_NOISE_SHARE, _MOST_NOISE = 0.04, 0.6**2  # of each fix; (m/s)². A squared step is four times the noise on one axis
_QUIET = 0.4  # the share of the limit that a squared residual is under, before a step from which a slip begins
_STEADY, _SETTLED = 1.5, 5.0  # s without a step
_PROBATION = 3.0  # s in which the residual must stay near the slip,
_ENDED = 0.25  # within this share of its square
_SLIP_PATIENCE = 30.0  # s for each m/s, after which a slip is taken for the filter's error
_LONGEST_SLIP = 120.0  # s

# A real receiver's velocity wanders, and snaps back. Only a residual well beyond its own record is taken for a fault.
_UNUSUAL = 6.0  # times the square of the usual one
_LEAST_USUAL, _MOST_USUAL = 0.3**2, 1.5**2  # (m/s)²
_USUAL_BY_ACCURACY = 0.6**2  # the least, for each m² of the accuracy that it states, up to 2
_RISING, _FALLING = 1.0 / 6.0, 1.0 / 40.0  # 1/s at which the usual one follows

_CREEP_TIME = 2.5  # s, over which the creep is averaged
_CREEP = 0.45**2  # (m/s)² that are a fault,
_CREEP_BY_ACCURACY, _CREEP_BY_SPEED = 0.55**2, 0.06**2  # with more for each m² of accuracy and each (m/s)² of speed
_MANOEUVRE = 1.5**2  # (m/s²)² at which a creep counts for half, since a receiver's velocity may lag its position
_JUMP = 1.2**2  # m²


class GpsMonitor:
    steady_time: float  # s since the last step
    noise: float  # (m/s)², of the velocity on each axis
    slip_time: float  # s for which it has slipped, or 0
    slip: Vector3  # m/s that it then adds to the horizontal velocity
    creep_time: float  # s for which it has crept, or 0

    _usual: float  # (m/s)², the larger of the recent residuals

    # All are horizontal, and in m/s.
    _level: Vector3  # of the residual
    _slope: Vector3  # from one fix to the next
    _creep: Vector3
    _last_creep: Vector3  # between the last two fixes

    def __init__(self) -> None:
        self.steady_time = self.noise = self.slip_time = self.creep_time = self._accuracy = 0.0
        self._usual = _LEAST_USUAL
        self._level = self._slope = self.slip = self._creep = self._last_creep = ZERO

    @property
    def is_steady(self) -> bool:
        return self.steady_time > _STEADY

    @property
    def is_settled(self) -> bool:
        return self.steady_time > _SETTLED and not (self.slip_time or self.creep_time)

    @property
    def slips_steadily(self) -> bool:
        """So its velocity, less the slip, is still the craft's."""
        return self.slip_time > _PROBATION and self.is_steady

    @property
    def blames_filter(self) -> bool:
        """Whether the residual has grown smoothly to an unusual size."""
        return self.is_settled and self._level.squared_norm() > _UNUSUAL * self._usual

    def expect(self, accuracy: float) -> None:
        """accuracy: m², as the receiver states it."""
        self._accuracy = accuracy
        self._usual = min(max(self._usual, _USUAL_BY_ACCURACY * min(accuracy, 2.0), _LEAST_USUAL), _MOST_USUAL)

    def watch_velocity(self, residual: Vector3, limit: float, doubt: float, interval: float, is_next: bool) -> None:
        """limit: the square of the least step. doubt: that of the largest error that the filter may have."""
        expected, slip = self._level + self._slope, self.slip
        step = residual - expected
        if is_next:
            self.noise += (min(0.25 * min(step.squared_norm(), limit), _MOST_NOISE) - self.noise) * _NOISE_SHARE
        if is_next and step.squared_norm() < limit + (0.0 if self.slip_time else doubt):
            self.steady_time += interval
            self._level, self._slope = expected + step * _LEVEL_GAIN, self._slope + step * _SLOPE_GAIN
            change = min(self._level.squared_norm(), 3.0 * self._usual) - self._usual
            self._usual += change * (_RISING if change > 0.0 else _FALLING) * interval
        else:
            size = residual.squared_norm()
            begins = self.is_steady and expected.squared_norm() < _QUIET * limit and size > _UNUSUAL * self._usual
            if is_next and (begins or self.slip_time):
                self.slip = slip = slip + step if self.slip_time else residual
                self.slip_time += 0.001
            elif is_next:
                self._usual = max(self._usual, size)
            self.steady_time, self._level, self._slope = 0.0, residual, ZERO
        if self.slip_time:
            self.slip_time += interval
            size = slip.squared_norm()
            if self.slip_time < _PROBATION:
                is_over = (self._level - slip).squared_norm() > _ENDED * size + doubt
            else:  # as when the craft has landed, or has another aid
                is_over = self._level.squared_norm() + doubt < _ENDED * size
            is_stale = self.slip_time > _LONGEST_SLIP or self.slip_time**2 > _SLIP_PATIENCE**2 * size
            if is_over or is_stale or size < 0.5 * limit:
                self.slip_time = 0.0

    def watch_position(self, creep: Vector3, errors: ErrorState, interval: float) -> None:
        """creep: the m/s by which the position has outrun the receiver's own velocity since the last fix."""
        has_jumped = (creep - self._last_creep).squared_norm() * interval * interval > _JUMP
        self._last_creep = creep
        if not has_jumped:
            share = interval * (_MANOEUVRE / _CREEP_TIME) / (_MANOEUVRE + errors.manoeuvre)
            counts = self.steady_time > _SETTLED or self.creep_time > 0.0
            self._creep = self._creep + ((creep if counts else ZERO) - self._creep) * share
        limit = _CREEP + _CREEP_BY_ACCURACY * self._accuracy + _CREEP_BY_SPEED * errors.velocity.squared_norm()
        limit *= 0.5 if self.creep_time else 1.0
        self.creep_time = self.creep_time + interval if self._creep.squared_norm() > limit else 0.0
