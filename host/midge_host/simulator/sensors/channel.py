"""What every sensor has: a rate, a place, a delay, a generator of its own, a full scale, and scripted faults."""

from math import inf, nan

from midge.mounts import Mount
from midge.numerics.spatial import ZERO, Vector3
from midge.subset import Floats, floats
from midge_host.simulator.clock import RATE
from midge_host.simulator.randomness import Generator
from midge_host.simulator.sensors.past import Motion, Past

# The kinds of fault.
NOT_A_NUMBER = 0
INFINITY = 1
FROZEN = 2
SATURATED = 3
DEAD = 4
OFFSET = 5
DRIFT = 6

MOST_PARTS = 6  # numbers in a reading


class ScriptedFault:
    kind: int
    start: float  # s
    until: float  # s
    offsets: Floats  # for each part of the reading

    def __init__(self, kind: int, start: float, until: float, offsets: "list[float]") -> None:
        self.kind = kind
        self.start = start
        self.until = until
        self.offsets = floats(offsets + [0.0] * (MOST_PARTS - len(offsets)))


class Schedule:
    """Comes due `rate` times a second, from the step numbered `first`, which counts from 1."""

    _wait: int

    def __init__(self, rate: int, first: int) -> None:
        self.rate = rate
        self.first = first
        self._wait = rate * first

    def is_due(self) -> bool:
        """Ask once in every step."""
        self._wait -= self.rate
        if self._wait > 0:
            return False
        self._wait += RATE
        return True


class Channel:
    """A sensor measures whatever its faults, so its noise after one is what it would have been without."""

    lever: Vector3  # m from the centre of mass, body axes
    lateness: float  # s beyond its mount's delay

    _delay: int  # steps
    _faults: tuple[ScriptedFault, ...]

    def __init__(
        self, schedule: Schedule, random: Generator, faults: "list[ScriptedFault]", when_dead: float = nan
    ) -> None:
        self.schedule = schedule
        self.random = random
        self.lever, self.lateness, self._delay = ZERO, 0.0, 0
        self._faults = tuple(faults)
        self._when_dead = when_dead
        self._time = 0.0
        self._held = floats(MOST_PARTS)  # the last report of each part
        self._reported = 0  # a bit for each part

    def place(self, mount: Mount, centre_offset: Vector3) -> None:
        """centre_offset: m from where the centre of mass is said to be to where it is."""
        self.lever = mount.position - centre_offset
        self._delay = max(round((mount.delay + self.lateness) * RATE), 0)

    def motion(self, past: Past) -> Motion:
        """That which the present reading is of."""
        return past.before(self._delay).at(self.lever)

    def is_due(self, time: float) -> bool:
        self._time = time
        return self.schedule.is_due()

    def flag(self, flag: int) -> int:
        """The flag for `Readings.fresh`, or none while the sensor is dead."""
        for fault in self._faults:
            if fault.kind == DEAD and fault.start <= self._time < fault.until:
                return 0
        return flag

    def report(self, part: int, measured: float, full_scale: float) -> float:
        """One number of a reading, as the firmware gets it. Faults that overlap apply in their order."""
        number = measured if abs(measured) <= full_scale else _clipped(measured, full_scale)
        return self._corrupt(part, number, full_scale) if len(self._faults) else number

    def report_vector(self, measured: Vector3, full_scale: float, first_part: int = 0) -> Vector3:
        return Vector3(
            self.report(first_part, measured.x, full_scale),
            self.report(first_part + 1, measured.y, full_scale),
            self.report(first_part + 2, measured.z, full_scale),
        )

    def _corrupt(self, part: int, number: float, full_scale: float) -> float:
        for fault in self._faults:
            if not fault.start <= self._time < fault.until:
                continue
            if fault.kind == NOT_A_NUMBER:
                number = nan
            elif fault.kind == INFINITY:
                number = inf
            elif fault.kind == SATURATED:
                number = full_scale
            elif fault.kind == DEAD:
                number = self._when_dead
            elif fault.kind == OFFSET:
                number = _clipped(number + fault.offsets[part], full_scale)
            elif fault.kind == DRIFT:
                number = _clipped(number + fault.offsets[part] * (self._time - fault.start), full_scale)
            elif self._reported >> part & 1:  # frozen, and there is a reading to hold
                number = self._held[part]
        self._held[part] = number
        self._reported |= 1 << part
        return number


def _clipped(number: float, full_scale: float) -> float:
    """NaN and `inf` stay, since they say that a reading is missing or that nothing echoes."""
    return full_scale if full_scale < number < inf else -full_scale if number < -full_scale else number
