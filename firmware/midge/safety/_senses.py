"""Gathers what all the monitors see into the reasons that hold. It decides nothing."""

from midge.autopilot._guidance import can_fly
from midge.autopilot.autopilot import Autopilot
from midge.parameters._indices import ARM_GPS_ERROR, ARM_WITHOUT, CAL_DONE, FS_LINK_TIME
from midge.recording.events import CRITICAL, Events
from midge.safety._clock import LONG_AGO, later, milliseconds
from midge.safety._fence import Fence
from midge.safety._health import Health
from midge.safety._motion import Motion
from midge.safety._radio import KILL, Radio
from midge.safety._verdicts import Verdicts, loss_name
from midge.safety.reasons import (
    DEAD_ACCELEROMETER,
    DEAD_SENSOR,
    FAILED_PART,
    KILL_SWITCH,
    MOVING,
    NO_ESTIMATE,
    NO_LINK,
    NO_RADIO,
    OUTSIDE_FENCE,
    POOR_GPS,
    UNCALIBRATED,
)
from midge.signals import (
    ALTITUDE,
    ATTITUDE,
    BAROMETER,
    CHANNELS,
    GPS,
    LED,
    LINK,
    MAGNETOMETER,
    POSITION,
    RECORDER,
    STICKS,
    Readings,
)
from midge.subset import Floats, const

# Bits of CAL_DONE.
_IMU_DONE = const(3)
_COMPASS_DONE = const(4)
_RADIO_DONE = const(8)


class Senses:
    """In each cycle, call the three `check_...` methods and then `conclude`."""

    fitted: int  # flags of `Readings.fresh`
    failed: int  # flags of the parts that are disabled until a restart
    radio: Radio
    health: Health
    motion: Motion
    fence: Fence
    link_silence: int  # ms
    needs_link: bool  # the ground station is in command
    needs_sticks: bool  # a joystick is flying the craft
    mode: int  # the last that was asked for

    _verdicts: Verdicts
    _seen: int  # reasons, in this cycle
    _required: int  # flags of the sensors that must work
    _is_calibrated: bool
    _link_timeout: int  # ms
    _restarts: int  # of the position filter

    def __init__(self, fitted: int) -> None:
        self.fitted = fitted
        self.radio = Radio(fitted & CHANNELS != 0)
        self.health, self.motion, self.fence, self._verdicts = Health(), Motion(), Fence(), Verdicts()
        self.link_silence = LONG_AGO
        self.needs_link = self.needs_sticks = self._is_calibrated = False
        self.failed = self.mode = self._seen = self._required = self._link_timeout = self._restarts = 0
        self._verdicts.holding = NO_ESTIMATE | MOVING

    @property
    def reasons(self) -> int:
        reasons = self._verdicts.holding | (0 if self._is_calibrated else UNCALIBRATED)
        return reasons | FAILED_PART if self.failed & (LINK | RECORDER | LED) else reasons

    @property
    def missing(self) -> int:
        """The flags of the sensors that must work, and do not."""
        return self._required & (self.failed | ~self.health.working)

    def disable(self, part: int, events: Events) -> None:
        """That part has raised an exception, and will not be run again."""
        self.failed |= part
        events.add(CRITICAL, b"A part failed: ", loss_name(part))

    def configure(self, values: Floats) -> None:
        self.radio.configure(values)
        self.motion.configure(values)
        self.fence.configure(values)
        self._link_timeout = milliseconds(values[FS_LINK_TIME])
        self._required = self.fitted & ~(int(values[ARM_WITHOUT]) | CHANNELS | STICKS)
        needed = _IMU_DONE | (_COMPASS_DONE if self.fitted & MAGNETOMETER else 0)
        needed |= _RADIO_DONE if self.radio.is_fitted else 0
        self._is_calibrated = int(values[CAL_DONE]) & needed == needed

    def take(self, readings: Readings) -> None:
        """At every step."""
        self.radio.receive(readings)
        self.health.hear(readings)
        self.motion.feel(readings.accelerometer.z)

    def check_commands(self, is_armed: bool, elapsed: int) -> None:
        radio = self.radio
        radio.update(elapsed)
        if radio.is_lost and not is_armed:
            radio.forget_switches()
        if (radio.is_lost or not radio.is_settled) if radio.is_fitted else (radio.is_lost and self.needs_sticks):
            self._seen |= NO_RADIO
        if radio.is_on(KILL):
            self._seen |= KILL_SWITCH
        self.link_silence = later(self.link_silence, elapsed)
        if is_armed and self.needs_link and (self.link_silence > self._link_timeout or self.failed & LINK):
            self._seen |= NO_LINK

    def check_parts(self, values: Floats, is_armed: bool, overruns: int, bus_errors: int, elapsed: int) -> None:
        self._seen |= self.health.check_sensors(values, is_armed, elapsed)
        self._seen |= self.health.check_loop(overruns, bus_errors)
        if self.missing:
            self._seen |= DEAD_SENSOR
        if not is_armed and self._required & GPS and self.health.gps_error > values[ARM_GPS_ERROR]:
            self._seen |= POOR_GPS

    def check_flight(self, autopilot: Autopilot, elapsed: int) -> None:
        self._seen |= self.motion.check(autopilot, not self._verdicts.holding & DEAD_ACCELEROMETER, elapsed)
        if self.fence.check(autopilot):
            self._seen |= OUTSIDE_FENCE
        needed, restarts = ATTITUDE, autopilot.estimator.filter.restarts
        if not autopilot.armed:  # home must be known, for a return
            needed |= (ALTITUDE if self._required & BAROMETER else 0) | (POSITION if self._required & GPS else 0)
        state = autopilot.state
        if needed & ~state.known or restarts != self._restarts or (autopilot.armed and not can_fly(self.mode, state)):
            self._seen |= NO_ESTIMATE
        self._restarts = restarts

    def conclude(self, elapsed: int) -> None:
        self._verdicts.weigh(self._seen, elapsed)
        self._seen = 0
