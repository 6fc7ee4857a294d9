"""Takes the rotors' vibration out of the gyroscope's readings, with notches that follow their speed.

The speed comes from the thrust that the rotors were given, by the vehicle file. That may be a third out, so the
notches also steer themselves onto the tones that they hear (Regalia, IEEE Trans. Signal Processing 39(9), 1991).
"""

from math import cos, pi

from midge.control.airframe import Airframe
from midge.control.pulses import InverseCurve
from midge.numerics.spatial import ZERO, Vector3

_WIDTH = 0.35  # of a notch's frequency, to either side: the rotors differ by a tenth when the craft is lopsided
_WIDEST = 0.4  # rad a tick
_LOWEST = 2.0 * pi * 25.0  # rad/s; a lower notch would delay the rate loop too much
_SMOOTH = 2.0 * pi * 20.0  # rad/s, the cutoff of `smooth`

_STEERING = 0.05  # of the speed, at most, in an update
_QUIET = 0.1**2  # (rad/s)² of vibration, below which a notch hardly steers
_SLOWEST, _FASTEST = 0.6, 1.5  # of the stated speed


class _Notch:
    """The reading less a second-order band-pass of it."""

    tone: Vector3  # rad/s, the band-pass's output
    tone_before: Vector3
    cosine: float  # of its frequency. It turns negative where a tone of twice that begins to alias
    _given: Vector3
    _given_before: Vector3

    def __init__(self) -> None:
        self.tone = self.tone_before = self._given = self._given_before = ZERO
        self._gain = self._pull = self._keep = self.cosine = 0.0

    def tune(self, turn: float, lowest: float) -> None:
        """Both are in rad a tick. A tone that the ticks are too slow to hear is left to the IMU's own filter."""
        half_width = min(_WIDTH * turn, _WIDEST)
        share = half_width / (1.0 + half_width)
        self.cosine, self._gain, self._keep = cos(turn), share, 1.0 - 2.0 * share
        self._pull = (1.0 + self._keep) * self.cosine
        if not lowest < turn < 2.0 * pi - 3.0 * lowest:
            self._gain = self._pull = self._keep = 0.0

    def filter(self, given: Vector3) -> Vector3:
        tone = (given - self._given_before) * self._gain + self.tone * self._pull - self.tone_before * self._keep
        self.tone, self.tone_before, self._given, self._given_before = tone, self.tone, given, self._given
        return given - tone


class VibrationFilter:
    """Call `filter` in every tick, and `follow` at 50 Hz. An airframe with no speed line gets no notches."""

    smooth: Vector3  # rad/s, also through a low-pass: for whatever watches the craft's motion
    correction: float  # the rotors' speed as it is heard, over the stated one

    _rest: Vector3  # rad/s, the last output
    _speed_line: tuple[float, float]  # rad a tick
    _curve: InverseCurve
    _share: float  # of the thrust, for one rotor
    _lowest: float  # rad a tick
    _smoothing: float

    def __init__(self, airframe: Airframe, period: float) -> None:
        motor = airframe.motors[0]
        self.smooth = self._rest = ZERO
        self.correction = 1.0
        self._once, self._twice = _Notch(), _Notch()  # at the rotors' speed, and at twice that for two blades
        self._curve, self._share = InverseCurve(motor), 1.0 / len(airframe.motors)
        self._speed_line = motor.speed[0] * period, motor.speed[1] * period
        self._lowest, self._smoothing = _LOWEST * period, _SMOOTH * period / (1.0 + _SMOOTH * period)

    def filter(self, rate: Vector3) -> Vector3:
        self._rest = rest = self._once.filter(self._twice.filter(rate))
        self.smooth = self.smooth + (rest - self.smooth) * self._smoothing
        return rest

    def follow(self, thrust: float, is_flying: bool) -> None:
        """`thrust` is that of all the rotors, in N, as their lag lets it through."""
        if is_flying:  # what is left of a tone leads the band-pass if the notch is too low, and else lags it
            rest, tone = self._rest - self.smooth, self._once.tone_before + self._twice.tone_before * self._once.cosine
            step = -_STEERING * rest.dot(tone) / (rest.squared_norm() + tone.squared_norm() + _QUIET)
            self.correction = max(_SLOWEST, min(self.correction * (1.0 + step), _FASTEST))
        turn = (self._speed_line[0] * self._curve.pulse(thrust * self._share) + self._speed_line[1]) * self.correction
        self._once.tune(turn, self._lowest)
        self._twice.tune(2.0 * turn, self._lowest)
