"""Keeps time in whole milliseconds, which neither overflow nor lose precision, and times the flight loop."""

from midge.events import Events
from midge.safety.status import Status
from midge.subset import const

# In ms.
LONG_AGO = const(1_000_000)  # at which a timer stops
WRAP = const(0x3FFFFFFF)  # MicroPython's largest small int
_LONGEST_CYCLE = const(1000)

# In µs.
WAKING_TIME = const(5_100_000)  # of zero throttle after a pause in their frames: the slowest ESCs take 5 s to arm again
_LONGEST_STEP = const(20_000)  # a longer one was a pause on the ground
_LONGEST_PAUSE = const(100_000)  # ESCs restart after 200 ms without a frame, at the soonest


class Clock:
    period: int  # µs
    cycle: int  # ms that the scheduler's last cycle took
    waking_time: int  # µs that the ESCs need, at the start and after a pause
    escs_ready_in: int  # µs

    _events: Events  # which holds the time
    _microseconds: int  # not yet counted
    _cycle_start: int  # ms
    _slowest_tick: int  # µs

    def __init__(self, period: int, status: Status, events: Events) -> None:
        self.period, self._status, self._events = period, status, events
        self.cycle = self._microseconds = self._slowest_tick = 0
        self.waking_time = self.escs_ready_in = WAKING_TIME
        self._cycle_start = events.time

    @property
    def now(self) -> int:
        """ms since power-up."""
        return self._events.time

    def advance(self, elapsed: int, spent: int) -> float:
        """Gives the step's length in s. `elapsed` is the µs since the last tick began; `spent`, how long it took."""
        passed = elapsed if 0 < elapsed <= _LONGEST_STEP else self.period
        whole, self._microseconds = divmod(self._microseconds + passed, 1000)
        self._events.time = (self.now + whole) & WRAP
        self.escs_ready_in = max(self.escs_ready_in - passed, 0)
        if elapsed > _LONGEST_PAUSE:
            self.wait_for_escs()
        self._slowest_tick = max(self._slowest_tick, spent)
        if spent > self.period:
            self._status.overruns = (self._status.overruns + 1) & WRAP
        return passed * 1e-6

    def end_cycle(self) -> None:
        self.cycle, self._cycle_start = min((self.now - self._cycle_start) & WRAP, _LONGEST_CYCLE), self.now

    def wait_for_escs(self) -> None:
        self.escs_ready_in, self._status.busy = self.waking_time, True

    def take_slowest_tick(self) -> int:
        """µs, since the last call."""
        slowest, self._slowest_tick = self._slowest_tick, 0
        return slowest


def later(timer: int, elapsed: int) -> int:
    return min(timer + elapsed, LONG_AGO)


def milliseconds(seconds: float) -> int:
    return int(seconds * 1000.0)
