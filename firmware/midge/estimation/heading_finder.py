"""Finds the heading from the GPS and the IMU alone, whatever the position filter believes it to be.

The acceleration that the GPS sees is the one that the IMU feels, turned by the error of the filter's heading:

    dv/dt = turn · felt + offset

PX4 and ArduPilot run a bank of filters for this (EKF-GSF), each linearised about a heading of its own. Here `turn` is
a free pair of numbers, the error's cosine and sine. The model is then linear, so one Kalman filter serves for every
heading. The pair starts at zero, and a length near 1 shows that the two sensors agree.
"""

from math import atan2, radians

from midge.estimation.error_state import ErrorState
from midge.estimation.health import ATTITUDE_ERROR
from midge.numerics._kalman import Kalman
from midge.numerics.spatial import Vector3
from midge.signals import GRAVITY
from midge.subset import const

# Where each pair starts. The offset is what an error of tilt adds.
_VELOCITY = const(0)  # m/s east and north
_TURN = const(2)
_OFFSET = const(4)  # m/s²
_PARTS = const(6)
_UNKNOWN = (1e3, 0.5, 0.5**2)  # their variances
_WANDER = (0.002, 0.002, 0.005)  # that a second adds
_TILT_WANDER = 0.5 * GRAVITY**2  # and to the offset's, for each rad² of the filter's doubt of its tilt
_GATE = 4.0

_LENGTHS = (0.6**2, 1.4**2)  # the squared lengths of a `turn` that is believed
_ROUGHLY = radians(37.0) ** 2  # rad²
_SURELY = radians(12.0) ** 2
_TOLERANCE = radians(28.0) ** 2  # an error that is left to the filter, and half that with an accuracy of 0.5 m
_SIGNIFICANT = 10.0  # variances


class HeadingFinder:
    """For each fix, call `predict`, `interrupt` or `restart`, and then `correct`."""

    angle: float  # rad by which the filter's heading should turn
    variance: float  # rad²; 1 if it has not been found
    doubt: float  # the mean square of the error that the heading gives to an acceleration of 1

    def __init__(self) -> None:
        self._model = Kalman([_UNKNOWN[i // 2] for i in range(_PARTS)])  # linear, so its `error` is the state itself
        self.angle, self.variance, self.doubt = 0.0, 1.0, 2.0

    @property
    def is_sure(self) -> bool:
        return self.variance < _SURELY

    def contradicts(self, accuracy: float) -> bool:
        """accuracy: the receiver's, in m². A poor one's velocity can be out for seconds on end."""
        tolerance = _TOLERANCE * max(0.25, min(accuracy, 1.0))
        return self.variance < _ROUGHLY and self.angle * self.angle > tolerance + _SIGNIFICANT * self.variance

    def restart(self) -> None:
        for i in range(_PARTS):
            self._model.reset(i, _UNKNOWN[i // 2])

    def confirm(self) -> None:
        """The filter's heading has been turned by `angle`."""
        self.restart()
        for i in range(_TURN, _TURN + 2):
            self._model.reset(i, self.variance)
        self._model.error[_TURN] = 1.0

    def interrupt(self) -> None:
        """This fix's velocity does not follow from the last one's."""
        for i in (_VELOCITY, _VELOCITY + 1, _OFFSET, _OFFSET + 1):
            self._model.reset(i, _UNKNOWN[i // 2])

    def predict(self, errors: ErrorState, felt: Vector3, interval: float) -> None:
        """felt: the m/s that the IMU has gained since the last fix. The filter's corrections are taken back out."""
        model, correction = self._model, errors.attitude_corrections
        self._add_turned(_VELOCITY, felt.x, felt.y, interval)
        self._add_turned(_OFFSET, correction.y * -GRAVITY, correction.x * GRAVITY, 0.0)
        cosine, sine = model.error[_TURN], model.error[_TURN + 1]
        model.error[_TURN], model.error[_TURN + 1] = cosine + sine * correction.z, sine - cosine * correction.z
        tilting = _TILT_WANDER * (errors.kalman.variance(ATTITUDE_ERROR) + errors.kalman.variance(ATTITUDE_ERROR + 1))
        for i in range(_PARTS):
            model.grow(i, (_WANDER[i // 2] + (tilting if i >= _OFFSET else 0.0)) * interval)
            if not model.limit(i, 4.0 * _UNKNOWN[i // 2]):
                self.restart()

    def correct(self, velocity: Vector3, noise: float) -> None:
        """velocity: the fix's, in m/s, with a variance of `noise` on each axis."""
        model = self._model
        self.variance = 1.0
        for axis in range(2):
            model.term(_VELOCITY + axis, 1.0)
            if not model.measure(velocity.components()[axis], noise, _GATE):
                self.interrupt()
                model.error[_VELOCITY], model.error[_VELOCITY + 1] = velocity.x, velocity.y
                return
        cosine, sine, variance = model.error[_TURN], model.error[_TURN + 1], model.variance(_TURN)
        length = cosine * cosine + sine * sine
        self.doubt = min(length - 2.0 * cosine + 1.0 + 2.0 * variance, 4.0)
        learnt = 1.0 - min(variance / _UNKNOWN[1], 0.5)  # the length that is to be expected, since it starts at zero
        if _LENGTHS[0] * learnt * learnt < length < _LENGTHS[1]:
            self.angle, self.variance = atan2(sine, cosine), variance / length

    def _add_turned(self, first: int, x: float, y: float, offset_time: float) -> None:
        """That pair gains the vector, turned by `turn`, and the offset times `offset_time`."""
        model, state = self._model, self._model.error
        for axis in range(2):
            model.term(_TURN, x)
            model.term(_TURN + 1, -y)
            model.term(_OFFSET + axis, offset_time)
            model.propagate(first + axis)
            state[first + axis] += state[_TURN] * x - state[_TURN + 1] * y + state[_OFFSET + axis] * offset_time
            x, y = y, -x
