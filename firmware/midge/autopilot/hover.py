"""Learns the thrust that a hover takes, from the force that the accelerometer feels."""

from math import exp

from midge.control.attitude_loop import vertical_in_body
from midge.control.limits import up
from midge.control.rotors import Rotor
from midge.control.setpoint import POSITION_PERIOD
from midge.numerics._scalar import within
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import ALTITUDE, GRAVITY, State
from midge.subset import const

# Where a take-off starts: the greater of these.
_FIRST_THRUST = 0.025  # of full thrust, above the least
_FIRST_WEIGHT = 0.22  # of the stated weight, so that rotors three times as strong as stated do not throw the craft

_OVER = 0.3  # the cosine of a tilt past any hold's, at which the rotors bear nothing
_SMOOTHING = 0.2  # of each change that is taken at an update, against vibration
_RAMP = exp(1.7 * POSITION_PERIOD)  # at each update of a take-off: the thrust doubles in 0.4 s
_LEAP = _RAMP**4
_LEAP_WEIGHT = 0.7  # of the stated weight, at which a leap ends
_FADING = exp(-POSITION_PERIOD / 10.0)  # of a dead-reckoned climb, so that a bias cannot build up without end
_FORGETTING = exp(-POSITION_PERIOD / 40.0)  # of what has faded
_DRIFTING = 0.15 * POSITION_PERIOD  # m/s at each update; a climb that grows faster is no bias's doing
_MOST_FADED = 1.2  # m/s

# How the accelerometer's bias is followed at each update.
_BIAS_AT_REST = 0.04  # of the acceleration
_BIAS_IN_FLIGHT = POSITION_PERIOD / 1000.0  # 1/s, of the dead-reckoned climb, which in the long run is none

# The number of updates over which the estimate is averaged.
_SHORTEST_MEMORY = const(8)
_LONGEST_MEMORY = const(100)


class HoverEstimator:
    """In the air the felt force is the thrust over a hover's, in g. What is felt beyond that is `support`.

    Thrusts are in the newtons of the stated thrust curve, however wrong it is.
    """

    thrust: float  # N
    full_thrust: float  # N
    spun_up: float  # N that the rotors were given, as their lag lets it through
    support: float  # g, smoothed: from the ground, the air, or an error in `thrust`
    acceleration: float  # m/s², upward, smoothed
    climb: float  # m/s; dead-reckoned while there is no altitude
    has_accelerometer: bool  # the accelerometer worked in the last period
    accelerometer_failed: bool  # so the estimate has a stand-in for it

    _least: float  # N: a craft that hovers on less could hardly come down
    _first: float  # N
    _leaping: float  # N
    _sum: Vector3  # m/s², of the accelerations since the last update
    _drift: float  # m/s of `climb` that a bias may have made
    _faded: float  # m/s that have lately faded from `climb`
    _bias: float  # m/s², upward; with no altitude, the estimator cannot learn it
    _given: float  # N, `spun_up` smoothed
    _felt: float  # g along the rotors' axis, smoothed
    _spinning_up: float  # of a change in the thrust that arrives in one period
    _memory: int

    def __init__(self, rotors: "list[Rotor]", lag: float, weight: float) -> None:
        """`lag` is the slowest motor's time constant, in s, and `weight` the stated one, in N."""
        self.full_thrust = sum(rotor.max_thrust for rotor in rotors)
        self._least = 0.005 * self.full_thrust + 1.2 * sum(rotor.min_thrust for rotor in rotors)
        self._first = max(self._least + _FIRST_THRUST * self.full_thrust, _FIRST_WEIGHT * weight)
        self._leaping = _LEAP_WEIGHT * weight
        self._spinning_up = 1.0 - exp(-POSITION_PERIOD / lag)
        self.support = self.acceleration = self.climb = self.spun_up = self._given = self._bias = self._faded = 0.0
        self._felt, self._sum, self._samples = 1.0, ZERO, 0
        self.has_accelerometer = self.accelerometer_failed = self._is_over = False
        self.rest()

    @property
    def highest_climb(self) -> float:
        """m/s. A long climb fades from dead reckoning, which then takes the hover after it for a descent."""
        return self.climb + max(0.0, min(self._faded, _MOST_FADED))

    def sense(self, state: State) -> None:
        """Each time that the estimate advances, since a jolt is over within one period."""
        if state.acceleration.z != 0.0:  # as it is while the accelerometer fails
            self._sum = self._sum + state.acceleration
            self._samples += 1

    def update(self, state: State, thrust: float, is_landed: bool) -> None:
        """`thrust` is what the rotors were given in the last period, in N."""
        self.has_accelerometer = self._samples > 0 and not self.accelerometer_failed
        mean = self._sum * (1.0 / self._samples) - up(self._bias) if self.has_accelerometer else ZERO
        self._sum, self._samples = ZERO, 0
        axis = vertical_in_body(state.attitude.conjugate())
        self.spun_up += (thrust - self.spun_up) * self._spinning_up
        self._given += (self.spun_up - self._given) * _SMOOTHING
        self._felt += (axis.dot(mean) * (1.0 / GRAVITY) + axis.z - self._felt) * _SMOOTHING
        self.acceleration += (mean.z - self.acceleration) * _SMOOTHING
        self._is_over = axis.z < _OVER
        self.support = 1.0 + self.acceleration / GRAVITY if self._is_over else self._felt - self._given / self.thrust
        if state.known & ALTITUDE and not is_landed:  # on the ground, the rotors' wash fools a barometer
            self.climb, self._bias, self._faded = state.velocity.z, self._bias * _FADING, 0.0
        elif mean.z > 0.5 * GRAVITY and self.support > 0.0 and self.climb < 0.0 and thrust < self.thrust:
            self.climb = 0.0  # a jolt from below, which the accelerometer may have clipped
        else:  # a fall that only the air holds up is not forgotten
            self._drift = drift = min(self.climb, max(self._drift, 0.0) + _DRIFTING)
            faded = drift * (1.0 - _FADING) if self.support < 0.5 else 0.0
            self.climb += mean.z * POSITION_PERIOD - faded
            self._faded = self._faded * _FORGETTING + faded
            self._bias += drift * _BIAS_IN_FLIGHT

    def rest(self) -> None:
        """At idle on the ground. The next take-off finds the hover from below, since the load may have changed."""
        self.thrust, self.climb = self._first, 0.0
        self._faded = self._drift = 0.0
        self._bias += within(self.acceleration, 0.3) * _BIAS_AT_REST
        self.forget()

    def forget(self) -> None:
        """Learn quickly for a while."""
        self._memory = _SHORTEST_MEMORY

    def ramp(self, is_hurried: bool) -> None:
        """The ground still holds a craft that is to climb. One that the wind is pushing along it cannot wait."""
        self.thrust = min(
            self.thrust * (_LEAP if is_hurried and self.thrust < self._leaping else _RAMP), self.full_thrust
        )

    def learn(self) -> None:
        if self.has_accelerometer and not self._is_over:
            self._memory = min(self._memory + 1, _LONGEST_MEMORY)
            thrust = self.thrust - self.thrust * within(self.support, 2.0) / self._memory
            self.thrust = max(self._least, min(thrust, self.full_thrust))
