"""All that a tick computes, in one native call."""

from math import nan

from midge._loop.schedule import RECORDING_TURN
from midge.autopilot.modes import EXPLORE
from midge.link.mavlink import Link
from midge.navigation.explorer import EXPLORING
from midge.navigation.grid import Grid
from midge.numerics.spatial import Vector3
from midge.parameters.parameters import Parameters
from midge.recording.events import ERROR, Events
from midge.recording.recorder import Recorder
from midge.safety.supervisor import Supervisor
from midge.signals import RECORDER, Readings
from midge.subset import Floats, const, tick

# The flags of what a step asks of the loop.
ARMED = const(1)
LIT = const(2)  # the LED
SAVE = const(4)

# In ms.
_QUIET_TIME = const(1500)  # before a save, which blocks: for the ESCs to have stopped, and the news to have been sent
_SLOW_BLINK = const(512)
_FAST_BLINK = const(128)

# In µs.
WAKING_TIME = const(5_100_000)  # of zero throttle after a pause in their frames: the slowest ESCs take 5 s to arm again
_LONGEST_STEP = const(20_000)  # a longer one was a pause on the ground
_LONGEST_PAUSE = const(100_000)  # ESCs restart after 200 ms without a frame, at the soonest


class Core:
    """A build makes this on the host. On the board, the interpreter can reach all of it but the supervisor."""

    period: int  # µs
    readings: Readings
    pulses: Floats  # µs
    parameters: Parameters
    events: Events
    recorder: Recorder
    link: "Link | None"
    grid: "Grid | None"
    worst_tick: int  # µs, since the last arming
    has_flown: bool  # or met a failsafe, since the last save
    has_explored: bool
    can_save_parameters: bool  # until that has failed
    is_recording: bool  # so an exception from `step` is the recorder's, and all else was done

    _supervisor: Supervisor
    _recent_tick: int  # µs, the worst since the last record
    _was_armed: bool
    _unsaved_for: int  # ms
    _busy_for: int  # µs still to come

    def __init__(self, supervisor: Supervisor, rate: int, link: "Link | None") -> None:
        explorer = supervisor.autopilot.explorer
        self.period, self.readings, self.pulses = 1_000_000 // rate, Readings(), supervisor.pulses
        self.parameters, self.events, self.recorder = supervisor.parameters, supervisor.events, Recorder(supervisor)
        self.link, self.grid = link, explorer.grid if explorer else None
        self.has_flown = self.has_explored = self.is_recording = self._was_armed = False
        self.can_save_parameters = True
        self.worst_tick = self._recent_tick = self._unsaved_for = 0
        self._busy_for = WAKING_TIME
        self._supervisor = supervisor

    @tick
    def start(self) -> None:
        """Once the parameters have been loaded."""
        self._supervisor.start()
        if self.link is not None:
            self.link.start()

    @tick
    def step(self, elapsed: int, spent: int) -> int:
        """`elapsed` is the µs since the last tick began, and `spent` is how long it took."""
        supervisor, readings, turn = self._supervisor, self.readings, self._supervisor.autopilot.turn
        passed = elapsed if 0 < elapsed <= _LONGEST_STEP else self.period
        readings.dt, self._busy_for = passed * 1e-6, max(self._busy_for - passed, 0)
        if elapsed > _LONGEST_PAUSE:
            self._busy_for, supervisor.busy = WAKING_TIME, True
        self._time(spent)
        supervisor.step(readings)
        readings.fresh = 0
        status = self._flying() if supervisor.armed else self._standing()
        if turn == RECORDING_TURN and not supervisor._senses.failed & RECORDER:
            self.is_recording = True
            self.recorder.record(readings, self._recent_tick)
            self.is_recording, self._recent_tick = False, 0
        return status

    @tick
    def disable(self, part: int) -> None:
        """`part` is its flag in `signals`."""
        self.is_recording = False
        self._supervisor._senses.disable(part, self.events)

    @tick
    def count_bus_error(self, of_imu: bool) -> None:
        self._supervisor.bus_errors = (self._supervisor.bus_errors + 1) & 0x3FFFFFFF
        if of_imu:
            self.readings.gyroscope = self.readings.accelerometer = Vector3(nan, nan, nan)

    @tick
    def report(self, text: bytes) -> None:
        self.events.add(ERROR, text)

    @tick
    def halt(self) -> None:
        """For when the loop has ended, and the motors have been stopped."""
        if self._supervisor.armed:
            self.report(b"The flight loop ended while armed")
        self._supervisor.disarm(True)

    def _time(self, spent: int) -> None:
        self._recent_tick = max(self._recent_tick, spent)
        if self._was_armed:
            self.worst_tick = max(self.worst_tick, spent)
        if spent > self.period:
            self._supervisor.overruns = (self._supervisor.overruns + 1) & 0x3FFFFFFF

    def _flying(self) -> int:
        if not self._was_armed:
            self.worst_tick = self._unsaved_for = 0
            self._was_armed = True
        autopilot = self._supervisor.autopilot
        self.has_flown = self.has_flown or not autopilot.landed
        if autopilot.mode == EXPLORE and autopilot.explorer is not None and autopilot.explorer.task == EXPLORING:
            self.has_explored = True  # a mere return must not replace the saved map
        return ARMED | LIT

    def _standing(self) -> int:
        supervisor, period = self._supervisor, self.period // 1000
        self.has_flown = self.has_flown or (self._was_armed and supervisor.failsafe != 0)
        is_unsaved = self.has_flown or (supervisor.parameters.unsaved and self.can_save_parameters)
        self._was_armed = False
        self._unsaved_for = self._unsaved_for + period if is_unsaved else 0
        must_save = self._unsaved_for > _QUIET_TIME
        if must_save:
            self._unsaved_for, self._busy_for = 0, WAKING_TIME
        supervisor.busy = self._busy_for > 0 or self.has_flown  # arming would start the recorder afresh
        blink = _FAST_BLINK if supervisor.refusals else _SLOW_BLINK
        return SAVE if must_save else LIT if supervisor.events.time & blink else 0
