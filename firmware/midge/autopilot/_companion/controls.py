"""How the craft's own flight controller reads its four channels."""

from midge.numerics._scalar import within
from midge.subset import const

# What the roll and pitch sticks set.
TILT = const(0)
VELOCITY = const(1)

_SHORTEST, _LONGEST = 1000.0, 2000.0  # µs
_NOTHING = 0.002  # of a stick's scale: less is not worth crossing the dead band for


class Channel:
    """One stick. Unless it is reversed, a long pulse is right, forward, clockwise or up.

    scale: what full deflection asks for, in rad, m/s or rad/s. scale_below: the same the other way, if it differs.
    dead_band: the share of the travel, either side of the middle, that asks for nothing.
    pulses: the shortest, the middle and the longest, in µs.
    """

    _scale: float
    _scale_below: float
    _dead_band: float
    _sign: float
    _pulses: tuple[float, float, float]

    def __init__(
        self,
        scale: float,
        scale_below: "float | None" = None,
        *,
        dead_band: float = 0.0,
        reversed: bool = False,
        pulses: tuple[float, float, float] = (_SHORTEST, 1500.0, _LONGEST),
    ) -> None:
        shortest, middle, longest = pulses
        self._scale = _checked("scale", scale, 0.05, 50.0)
        self._scale_below = _checked("scale_below", scale if scale_below is None else scale_below, 0.05, 50.0)
        self._dead_band = _checked("dead_band", dead_band, 0.0, 0.5)
        self._sign = -1.0 if reversed else 1.0
        if not _SHORTEST <= shortest < middle < longest <= _LONGEST:
            raise ValueError(f"pulses must rise, and lie from 1000 to 2000 µs, not {pulses}")
        self._pulses = float(shortest), float(middle), float(longest)

    def _deflection(self, wanted: float) -> float:
        """From −1 to 1, and 0 for NaN."""
        share = wanted / (self._scale if wanted > 0.0 else self._scale_below)
        if not abs(share) > _NOTHING:
            return 0.0
        return within(share, 1.0) * (1.0 - self._dead_band) + (self._dead_band if share > 0.0 else -self._dead_band)

    def _pulse(self, deflection: float) -> float:
        shortest, middle, longest = self._pulses
        deflection *= self._sign
        pulse = middle + deflection * (longest - middle if deflection > 0.0 else middle - shortest)
        return max(shortest, min(pulse, longest))


class Controls:
    """The throttle must set a climb rate, and the yaw stick a rate of turn.

    sticks: whether roll and pitch set the TILT or the VELOCITY.
    gesture_time: s for which a gesture is held. spool_time: s from the end of the arming gesture to the take-off.
    report_delay: s from the moment that a report describes to its arrival.
    stick_delay: s from a change of the channels to the controller's acting on it.
    response_time: s by which the craft's acceleration lags its sticks. Raise it if the craft swings.
    velocity_gain: 1/s, for TILT. Lower it if the craft rocks fast; raise it if it wanders.
    """

    sticks: int
    roll: Channel
    pitch: Channel
    yaw: Channel
    throttle: Channel
    gesture_time: float
    spool_time: float
    report_delay: float
    stick_delay: float
    response_time: float
    velocity_gain: float

    def __init__(
        self,
        sticks: int,
        *,
        roll: Channel,
        pitch: Channel,
        yaw: Channel,
        throttle: Channel,
        gesture_time: float = 2.5,
        spool_time: float = 1.0,
        report_delay: float = 0.02,
        stick_delay: float = 0.04,
        response_time: float = 0.2,
        velocity_gain: float = 2.5,
    ) -> None:
        if sticks not in (TILT, VELOCITY):
            raise ValueError(f"sticks must be TILT or VELOCITY, not {sticks}")
        for channel in (roll, pitch, yaw, throttle):
            if not isinstance(channel, Channel):
                raise TypeError(f"roll, pitch, yaw and throttle must each be a Channel, not {channel}")
        if sticks == TILT:
            _checked("a tilt's scale, in rad,", max(roll._scale, pitch._scale), 0.05, 1.5)
        self.sticks = sticks
        self.roll, self.pitch, self.yaw, self.throttle = roll, pitch, yaw, throttle
        self.gesture_time = _checked("gesture_time", gesture_time, 0.1, 10.0)
        self.spool_time = _checked("spool_time", spool_time, 0.1, 10.0)
        self.report_delay = _checked("report_delay", report_delay, 0.0, 0.15)
        self.stick_delay = _checked("stick_delay", stick_delay, 0.0, 0.3)
        self.response_time = _checked("response_time", response_time, 0.0, 1.0)
        self.velocity_gain = _checked("velocity_gain", velocity_gain, 0.5, 6.0)


def _checked(name: str, number: float, lowest: float, highest: float) -> float:
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {number}")
    return float(number)
