"""Notices roll or pitch that swings to and fro unasked, and lowers the gains until it stops."""

from math import pi

from midge.control.limits import level
from midge.control.setpoint import BY_LEAN, BY_RATES, POSITION_PERIOD, Setpoint
from midge.control.tuning import Tuning
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY
from midge.subset import const

_SWING = 0.3  # rad/s each way, beyond what was asked for
_REGULAR = 0.25  # of a swing's time, by which it may differ from the last. The estimate's corrections keep no time
_SWINGS = const(3)  # regular ones in a row
_VIOLENT = 4.0  # times that least swing: one such is enough, and takes two steps at once
_SLOWEST = 0.5  # of the tilt's gain: a swing of a lower frequency is a manoeuvre
_FADING = 0.95  # at each update, of the rate that was asked for: the craft answers it late

_STEP = 0.8  # of a gain, each time
_FIRMER, _MOST_DAMPING = 1.6, 1.5  # more damping shortens the motors' lag
_FIRM = 0.85  # of the usual rate gain; less would not calm a slow ring, and would let the craft be pushed about
_LEAST = 0.25  # of any usual gain
_SEPARATION = 2.1  # the rate loop's bandwidth over the tilt's gain, as the defaults have it


class _Swings:
    """About one axis."""

    count: int
    duration: float  # s, of the last
    is_violent: bool  # the last, which was regular too

    def __init__(self) -> None:
        self.count, self.duration, self._time, self._side = 0, 0.0, 0.0, 1.0
        self.is_violent, self._peak = False, 0.0

    def watch(self, rate: float, least: float, longest: float, dt: float) -> None:
        """A swing takes the rate from `least` on one side to that on the other, within `longest` seconds."""
        self._time = min(self._time + dt, longest)
        self._peak = max(self._peak, rate * self._side)
        if rate * self._side < -least:
            is_regular = self._time < longest and abs(self._time - self.duration) < _REGULAR * self._time + 2.0 * dt
            self.count = self.count + 1 if is_regular else 0
            self.is_violent, self._peak = is_regular and self._peak > _VIOLENT * least, 0.0
            self.duration, self._time, self._side = self._time, 0.0, -self._side


class RingDamper:
    """It changes the `Tuning`, so it works for any controller that follows one. A restart or `restore` undoes that."""

    has_rung: bool

    _asked: Vector3  # m/s², the last lean or planned acceleration
    _demand: float  # rad/s, the most that the setpoint has lately called for
    _usual_rate_gain: float
    _usual_tilt_gain: float

    def __init__(self, tuning: Tuning, usual: Tuning) -> None:
        """`usual` has the airframe's defaults."""
        self._usual_rate_gain, self._usual_tilt_gain = usual.rate_gain, usual.tilt_gain
        self._tuning, self._roll, self._pitch = tuning, _Swings(), _Swings()
        self._asked, self._demand, self._longest = ZERO, 0.0, 1.0
        self._rate_share = self._damping_share = self._outer_share = 1.0
        self.has_rung = False

    def watch(self, rate: Vector3, dt: float) -> None:
        """At 250 Hz, with the rates free of vibration."""
        least = _SWING + self._demand
        self._roll.watch(rate.x, least, self._longest, dt)
        self._pitch.watch(rate.y, least, self._longest, dt)

    def update(self, setpoint: Setpoint, is_flying: bool) -> None:
        """At 50 Hz."""
        asked = setpoint.lean if setpoint.steering == BY_LEAN else level(setpoint.acceleration)
        turning = (asked - self._asked) * (2.0 / (GRAVITY * POSITION_PERIOD))
        demand = (setpoint.rates * 2.0 if setpoint.steering == BY_RATES else turning).largest()
        self._asked, self._demand = asked, max(self._demand * _FADING, min(demand, 2.0 * self._tuning.max_rate))
        self._longest = pi / (_SLOWEST * self._tuning.tilt_gain)
        for swings in (self._roll, self._pitch):
            if is_flying and (swings.is_violent or swings.count >= _SWINGS):
                for _ in range(2 if swings.is_violent else 1):
                    self._lower(pi / swings.duration)
                self._calm(1)
        if not is_flying:
            self._calm(0)

    def excuse(self) -> None:
        """The estimate has jumped, and the craft will swing for a while as it follows."""
        self._demand = 2.0 * self._tuning.max_rate

    def restore(self, is_armed: bool) -> None:
        """The parameters have set the gains afresh. In flight, they are lowered again as they were."""
        if is_armed:
            self._tuning.lower(self._rate_share, self._damping_share, self._outer_share)
        else:
            self._rate_share = self._damping_share = self._outer_share = 1.0
            self.has_rung = False

    def _calm(self, count: int) -> None:
        self._roll.count = self._pitch.count = count
        self._roll.is_violent = self._pitch.is_violent = False

    def _lower(self, frequency: float) -> None:
        """A fast ring comes of the damping and a delay, and a slow one of the outer loops and the motors' lag."""
        tuning = self._tuning
        is_fast = frequency > tuning.rate_gain
        may_soften = tuning.rate_gain > (_LEAST if is_fast else _FIRM) * self._usual_rate_gain
        rate, damping = _STEP if may_soften else 1.0, _STEP if may_soften and is_fast else 1.0
        if not is_fast and tuning.rate_damping < _MOST_DAMPING:
            damping = _FIRMER
        bandwidth = rate * tuning.rate_gain / (1.0 + damping * tuning.rate_damping)
        most = 1.0 if may_soften and frequency > 2.0 * tuning.tilt_gain else _STEP
        outer = max(0.5, min(bandwidth / (_SEPARATION * tuning.tilt_gain), most))
        if tuning.tilt_gain < _LEAST * self._usual_tilt_gain:
            outer = 1.0
        tuning.lower(rate, damping, outer)
        self._rate_share *= rate
        self._damping_share *= damping
        self._outer_share *= outer
        self.has_rung = True
