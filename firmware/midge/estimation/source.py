"""What the position filter keeps for each sensor: its unused readings, and how its last ones fared."""

from midge.estimation.health import RECENT
from midge.mounts import Mount
from midge.numerics._scalar import counted
from midge.numerics.spatial import ZERO, Vector3
from midge.subset import const

LONG_AGO = 100.0  # s
_MOST_READINGS = const(64)  # in one mean


class Source:
    """Times run to the filter's epoch, so a reading that came after it has a negative age."""

    lever: Vector3  # m from the centre of mass, body axes
    delay: float  # s by which its readings are later than the IMU's
    age: float  # s, of the mean last taken
    count: int  # of the readings waiting
    waited: float  # s since a mean was last taken
    interval: float  # s between the last two, at most RECENT
    silence: float  # s since one was accepted
    refusal: float  # s of means that were all rejected
    unheard: float  # s since the sensor gave anything at all
    rejected: int
    _sum: Vector3
    _ages: float  # s, their sum
    repeats: int  # of the last reading

    def __init__(self, patience: int) -> None:
        self.delay = self.age = self.interval = self.refusal = self._ages = self._signature = 0.0
        self.waited = self.silence = self.unheard = LONG_AGO
        self.count = self.rejected = self.repeats = 0
        self.lever = self._sum = ZERO
        self._patience = patience  # how often a working sensor may repeat itself

    def place(self, mount: Mount, imu: Mount) -> None:
        self.lever, self.delay = mount.position, mount.delay - imu.delay

    def hear(self, signature: float, usable: bool, must_vary: bool) -> bool:
        """Whether to use a reading. `signature` is any number that changes with it."""
        self.unheard = 0.0
        if signature != self._signature:
            self.repeats = 0
        elif must_vary and self.repeats < self._patience:
            self.repeats += 1
        self._signature = signature
        usable = usable and self.repeats < self._patience
        if not usable:
            self._count_rejection()
        return usable

    def add(self, reading: Vector3, age: float) -> None:
        if self.count == 0 or self.count == _MOST_READINGS:
            self._sum, self._ages, self.count = reading, age, 1
        else:
            self._sum = self._sum + reading
            self._ages += age
            self.count += 1

    def elapse(self, dt: float) -> None:
        """The epoch has moved on. No time grows past 2²⁴ steps, where rounding stops it."""
        if self.count:
            self._ages += dt * self.count
        self.waited += dt
        self.silence += dt
        self.unheard += dt

    def ready(self, interval: float) -> bool:
        return self.count > 0 and self.waited > interval

    def take(self) -> Vector3:
        """The mean of the readings, which must be ready."""
        share = 1.0 / self.count
        self.age = self._ages * share + self.delay
        self.interval = min(self.waited, RECENT)
        self.count, self.waited = 0, 0.0
        return self._sum * share

    def judge(self, accepted: bool) -> None:
        if accepted:
            self.silence = self.refusal = 0.0
        else:
            self.refusal += self.interval
            self._count_rejection()

    def health(self, in_use: int, fault: int) -> int:
        if self.silence < RECENT:
            return in_use
        is_back = self.count > 0 and self.waited > RECENT  # after a gap, with a reading that has yet to be judged
        return fault if self.unheard < RECENT and not is_back else 0

    def _count_rejection(self) -> None:
        self.rejected = counted(self.rejected)


class Level:
    """A slowly changing number: the mean of what it has been shown, which forgets once that is long enough."""

    value: float
    count: int

    def __init__(self) -> None:
        self.value = 0.0
        self.count = 0

    def follow(self, residual: float, memory: int) -> None:
        """`residual` is the reading less `value`, and `memory` the most readings that count."""
        self.count = min(self.count + 1, memory)
        self.value += residual / self.count
