"""Makes sticks and debounced switches from the receiver's channels, and tells when they stop coming."""

from midge.parameters.table import index_of
from midge.safety.clock import LONG_AGO, later, milliseconds
from midge.signals import CHANNELS, STICKS, Readings, Sticks
from midge.subset import Enum, Floats, Shorts, const, shorts

_FS_RADIO_TIME = index_of("FS_RADIO_TIME")
_RC_ARM_CHANNEL = index_of("RC_ARM_CHANNEL")
_RC_MODE_LOW = index_of("RC_MODE_LOW")
_RC_ROLL_CHANNEL = index_of("RC_ROLL_CHANNEL")

LOW_THROTTLE = 0.05

# A switch's positions.
_UNKNOWN = const(-1)
_HIGH = const(2)

# Places in the set-up, which has the parameters from RC_ARM_CHANNEL on. A stick has a channel, low, high and middle.
_MODES = _RC_MODE_LOW - _RC_ARM_CHANNEL
_ROLL = _RC_ROLL_CHANNEL - _RC_ARM_CHANNEL
_PITCH = _ROLL + 4
_YAW = _ROLL + 8
_THROTTLE = _ROLL + 12

_SHORTEST, _LONGEST = 750, 2250  # µs; a frame with a stick outside these is not believed
_LEAST_TRAVEL = const(100)  # µs from a stick's middle to either end
_STEADY = const(3)  # updates, each with a new frame, in which a switch must be the same
_GAP = const(200)  # ms after which the sticks are too old to fly by


class Switch(Enum):
    """In the order of their parameters."""

    ARM = 0
    MODE = 1
    KILL = 2


class Radio:
    """Without a receiver, it passes on the sticks of a ground station's joystick, and has no switches."""

    is_fitted: bool
    is_set_up: bool  # the channels all differ, and each stick has travel on both sides of its middle
    sticks: Sticks  # the last that came
    was_armed: bool  # the arm switch went from off to on in the last update
    was_moved: bool  # and the same for any move of the mode switch

    _silence: int  # ms
    _timeout: int  # ms
    _has_frame: bool  # since the last update
    _latest: Shorts  # each switch's position in the last frame
    _positions: Shorts  # and debounced
    _counts: Shorts  # of updates for which the two have differed

    def __init__(self, is_fitted: bool) -> None:
        self.is_fitted = is_fitted
        self.is_set_up = self.was_armed = self.was_moved = self._has_frame = False
        self.sticks = Sticks(0.0, 0.0, 0.0, 0.0)
        self._silence, self._timeout = LONG_AGO, 0
        self._setup = shorts(_THROTTLE + 3)
        self._latest, self._positions, self._counts = shorts(3), shorts([_UNKNOWN] * 3), shorts(3)

    @property
    def is_live(self) -> bool:
        return self._silence < _GAP

    @property
    def is_lost(self) -> bool:
        return self._silence >= self._timeout

    @property
    def has_throttle(self) -> bool:
        return self.is_live and self.sticks.throttle >= LOW_THROTTLE

    @property
    def is_settled(self) -> bool:
        return self._positions[Switch.ARM] != _UNKNOWN and self._positions[Switch.KILL] != _UNKNOWN

    @property
    def mode(self) -> int:
        return self._setup[_MODES + max(self._positions[Switch.MODE], 0)]

    def is_on(self, switch: Switch) -> bool:
        return self._positions[switch] == _HIGH

    def configure(self, values: Floats) -> None:
        setup, taken = self._setup, 0
        self._timeout, self.is_set_up = milliseconds(values[_FS_RADIO_TIME]), True
        for at in range(len(setup)):
            number = int(values[_RC_ARM_CHANNEL + at])
            if number != setup[at]:
                setup[at] = number
                self.forget_switches()
        for at in (Switch.ARM, Switch.MODE, Switch.KILL, _ROLL, _PITCH, _YAW, _THROTTLE):
            if setup[at] and taken >> setup[at] & 1:
                self.is_set_up = False
            taken |= 1 << setup[at]
            if at >= _ROLL:
                low, high = setup[at + 1], setup[at + 2]
                middle = (low + high) >> 1 if at == _THROTTLE else setup[at + 3]
                if not min(low, high) + _LEAST_TRAVEL <= middle <= max(low, high) - _LEAST_TRAVEL:
                    self.is_set_up = False

    def forget_switches(self) -> None:
        """The arm switch must then be seen off before it can arm."""
        for switch in range(3):
            self._positions[switch], self._counts[switch] = _UNKNOWN, 0

    def receive(self, readings: Readings) -> None:
        """At every step."""
        if self.is_fitted:
            readings.fresh &= ~STICKS
            if readings.fresh & CHANNELS and self.is_set_up:
                self._decode(readings)
        if readings.fresh & STICKS and 0.0 <= readings.sticks.throttle <= 1.0:
            self.sticks, self._has_frame = readings.sticks, True

    def update(self, elapsed: int) -> None:
        self.was_armed = self.was_moved = False
        self._silence = 0 if self._has_frame else later(self._silence, elapsed)
        if self._has_frame and self.is_fitted:
            for switch in range(3):
                self._debounce(switch)
        self._has_frame = False

    def _decode(self, readings: Readings) -> None:
        setup, channels = self._setup, readings.channels
        for at in range(_ROLL, _THROTTLE + 1, 4):
            if not _SHORTEST <= channels[setup[at] - 1] <= _LONGEST:
                return
        low, high = setup[_THROTTLE + 1], setup[_THROTTLE + 2]
        readings.sticks = Sticks(
            self._deflection(channels, _ROLL),
            self._deflection(channels, _PITCH),
            self._deflection(channels, _YAW),
            _share(channels[setup[_THROTTLE] - 1] - low, high - low),
        )
        readings.fresh |= STICKS
        for switch in range(3):
            pulse = channels[setup[switch] - 1] if setup[switch] else 0
            position = _HIGH if pulse > 1700 else 1 if pulse >= 1300 and switch == Switch.MODE else 0
            if position != self._latest[switch]:
                self._latest[switch], self._counts[switch] = position, 0

    def _deflection(self, channels: Shorts, at: int) -> float:
        setup = self._setup
        middle = setup[at + 3]
        offset, upward = channels[setup[at] - 1] - middle, setup[at + 2] - middle
        return _share(offset, upward) if offset * upward >= 0 else -_share(offset, setup[at + 1] - middle)

    def _debounce(self, switch: int) -> None:
        before, now = self._positions[switch], self._latest[switch]
        if now != before:
            self._counts[switch] += 1
            if self._counts[switch] >= _STEADY:
                self._positions[switch] = now
                if switch == Switch.ARM:
                    self.was_armed = before == 0
                elif switch == Switch.MODE:
                    self.was_moved = True


def _share(part: int, whole: int) -> float:
    """From 0 to 1. Both are negative on a reversed channel."""
    if part * whole <= 0:
        return 0.0
    return 1.0 if abs(part) >= abs(whole) else float(part) / float(whole)
