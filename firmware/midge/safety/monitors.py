"""Gathers what is seen of the radio, the sensors and the craft's motion into reasons that hold. It decides nothing."""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import TAKE_OFF
from midge.parameters.parameters import Parameters
from midge.parameters.table import index_of
from midge.safety.clock import LONG_AGO, Clock, later, milliseconds
from midge.safety.debouncer import Debouncer
from midge.safety.fence import Fence
from midge.safety.health import Health
from midge.safety.motion import Motion
from midge.safety.radio import Radio, Switch
from midge.safety.reasons import Reason
from midge.safety.status import Status
from midge.signals import (
    ALTITUDE,
    ATTITUDE,
    BAROMETER,
    CHANNELS,
    GPS,
    IMU,
    LED,
    LINK,
    MAGNETOMETER,
    POSITION,
    RECORDER,
    STICKS,
    Readings,
)
from midge.subset import Floats, const

_ARM_GPS_ERROR = index_of("ARM_GPS_ERROR")
_ARM_WITHOUT = index_of("ARM_WITHOUT")
_CAL_DONE = index_of("CAL_DONE")
_FS_LINK_TIME = index_of("FS_LINK_TIME")

# Bits of CAL_DONE.
_IMU_DONE = const(3)
_COMPASS_DONE = const(4)
_RADIO_DONE = const(8)


class Monitors:
    """Call `sense` at every step. In each cycle, call the three `check_...` methods and then `conclude`."""

    radio: Radio
    health: Health
    motion: Motion
    fence: Fence
    link_silence: int  # ms

    _values: Floats  # the parameters'
    _seen: Reason  # in this cycle
    _link_timeout: int  # ms
    _restarts: int  # of the position filter

    def __init__(
        self, autopilot: Autopilot, radio: Radio, status: Status, parameters: Parameters, clock: Clock
    ) -> None:
        self._autopilot, self._status, self._values, self._clock = autopilot, status, parameters.values, clock
        self.radio, self.health, self.motion, self.fence = radio, Health(), Motion(), Fence()
        self._debouncer, self._seen, self._is_calibrated = Debouncer(), Reason.NONE, False
        self.link_silence, self._link_timeout, self._restarts = LONG_AGO, 0, 0

    @property
    def reasons(self) -> Reason:
        reasons = self._debouncer.holding
        if not self._is_calibrated:
            reasons |= Reason.UNCALIBRATED
        if self._status.failed & (LINK | RECORDER | LED):
            reasons |= Reason.FAILED_PART
        if self._status.own_code_failed or self._status.failed & IMU:  # a driver of ours raises only for its bus
            reasons |= Reason.OWN_CODE
        if self._autopilot.has_lost_rotor:
            reasons |= Reason.LOST_ROTOR
        return reasons

    def configure(self, values: Floats) -> None:
        fitted = self._status.fitted
        self.radio.configure(values)
        self.motion.configure(values)
        self.fence.configure(values)
        self._link_timeout = milliseconds(values[_FS_LINK_TIME])
        self._status.required = fitted & ~(int(values[_ARM_WITHOUT]) | CHANNELS | STICKS)
        needed = _IMU_DONE | (_COMPASS_DONE if fitted & MAGNETOMETER else 0) | (_RADIO_DONE if fitted & CHANNELS else 0)
        self._is_calibrated = int(values[_CAL_DONE]) & needed == needed

    def sense(self, readings: Readings) -> None:
        self.health.sense(readings)
        self.motion.sense(readings.accelerometer.z)

    def check_commands(self) -> None:
        radio, status = self.radio, self._status
        radio.update(self._clock.cycle)
        if radio.is_lost and not status.armed:
            radio.forget_switches()
        if (radio.is_lost or not radio.is_settled) if radio.is_fitted else radio.is_lost and status.joystick_in_command:
            self._seen |= Reason.NO_RADIO
        if radio.is_on(Switch.KILL):
            self._seen |= Reason.KILL_SWITCH
        self.link_silence = later(self.link_silence, self._clock.cycle)
        is_silent = self.link_silence > self._link_timeout or status.failed & LINK != 0
        if status.armed and status.ground_in_command and is_silent:
            self._seen |= Reason.NO_LINK

    def check_health(self) -> None:
        health, status = self.health, self._status
        self._seen |= health.check_sensors(self._values, status.armed, self._clock.cycle)
        self._seen |= health.check_loop(status.overruns, status.bus_errors)
        status.healthy, status.battery = health.working & status.fitted, health.voltage
        if status.missing:
            self._seen |= Reason.DEAD_SENSOR
        if not status.armed and status.required & GPS and health.gps_error > self._values[_ARM_GPS_ERROR]:
            self._seen |= Reason.POOR_GPS

    def check_motion(self) -> None:
        autopilot, required = self._autopilot, self._status.required
        has_accelerometer = not self._debouncer.holding & Reason.DEAD_ACCELEROMETER
        self._seen |= self.motion.check(autopilot, has_accelerometer, self._clock.cycle)
        if self.fence.check(autopilot):
            self._seen |= Reason.OUTSIDE_FENCE
        needed, restarts = ATTITUDE, autopilot.estimator.filter.restarts
        if autopilot.armed:
            needed |= autopilot.modes[self._status.mode].needs
            if self._status.mode == TAKE_OFF and required & GPS:  # or it would hover on, adrift
                needed |= POSITION
        elif not self._status.armed:  # home must be known, for a return
            needed |= (ALTITUDE if required & BAROMETER else 0) | (POSITION if required & GPS else 0)
        if needed & ~autopilot.state.known or restarts != self._restarts:
            self._seen |= Reason.NO_ESTIMATE
        self._restarts = restarts

    def conclude(self) -> None:
        self._debouncer.update(self._seen, self._clock.cycle)
        self._seen = Reason.NONE
