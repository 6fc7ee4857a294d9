"""Turns what the monitors see from moment to moment into reasons that hold, and names them."""

from midge.safety.reasons import DEAD_SENSOR
from midge.subset import Shorts, shorts

# For each bit of `reasons`: its name, and the ms for which it must be seen before it holds, and unseen before it ends.
_REASONS = (
    (b"parameters are damaged",      0,    0),
    (b"restart for new parameters",  0,    0),
    (b"not calibrated",              0,    0),
    (b"radio is set up wrongly",     0,    0),
    (b"kill switch",                 0,    0),
    (b"gyroscope is dead",           100,  500),
    (b"accelerometer is dead",       300,  500),
    (b"runaway take-off",            60,   0),
    (b"crash or tumble",             700,  0),
    (b"blind descent is over",       0,    0),
    (b"no radio",                    0,    0),
    (b"no ground station",           0,    0),
    (b"battery is critical",         2000, 1000),
    (b"battery is low",              2000, 1000),
    (b"bus is stuck",                500,  1000),
    (b"a sensor is dead",            0,    500),
    (b"loop overruns",               500,  1000),
    (b"estimate is not ready",       0,    200),
    (b"outside the fence",           100,  500),
    (b"after a failsafe",            0,    0),
    (b"busy",                        0,    0),
    (b"not level",                   0,    0),
    (b"moving",                      0,    500),
    (b"throttle is up",              0,    0),
    (b"mode does not allow it",      0,    0),
    (b"turn the arm switch off",     0,    0),
    (b"GPS accuracy is poor",        0,    1000),
    (b"a part has failed",           0,    0),
)  # fmt: skip

# What the loss of each part is called: by its flag in `signals`.
_LOSSES = (
    b"no compass", b"no barometer", b"no GPS fix", b"no optical flow", b"no front laser", b"no left laser",
    b"no right laser", b"no sonar", b"no down ranger", b"no up ranger", b"", b"no battery voltage",
    b"no receiver", b"no link", b"no recorder", b"no LED",
)  # fmt: skip


class Verdicts:
    holding: int  # bits of `reasons`

    _doubts: Shorts  # for each, the ms for which the monitors have disagreed with it, less those of agreement

    def __init__(self) -> None:
        self.holding = 0
        self._doubts = shorts(len(_REASONS))

    def weigh(self, seen: int, elapsed: int) -> None:
        for i, doubt in enumerate(self._doubts):
            if (seen ^ self.holding) >> i & 1:
                _, onset, ending = _REASONS[i]
                self._doubts[i] = doubt + elapsed
                if doubt + elapsed >= (onset if seen >> i & 1 else ending):
                    self.holding ^= 1 << i
                    self._doubts[i] = 0
            elif doubt:
                self._doubts[i] = max(doubt - elapsed, 0)


def first_name(reasons: int, missing: int) -> bytes:
    """That of the lowest bit, which is the one to put right first. `missing` has the flags of the dead sensors."""
    first = _lowest_bit(reasons)
    return loss_name(missing) if 1 << first == DEAD_SENSOR and missing else _REASONS[first][0]


def loss_name(parts: int) -> bytes:
    return _LOSSES[_lowest_bit(parts)]


def _lowest_bit(bits: int) -> int:
    i = 0
    while bits >> i and not bits >> i & 1:
        i += 1
    return i
