"""Notes which failsafes are in force, and what they call for."""

from midge.autopilot.autopilot import Autopilot
from midge.events import CRITICAL, Events
from midge.parameters.parameters import Parameters
from midge.parameters.table import index_of
from midge.safety.monitors import Monitors
from midge.safety.reasons import FAILSAFES, NAMES, Reason, first_name
from midge.safety.stand_ins import StandIns
from midge.safety.states import FlightState
from midge.safety.status import Status
from midge.safety.transitions import When
from midge.signals import ALTITUDE
from midge.subset import Floats

_ALWAYS_STOP = Reason.KILL_SWITCH | Reason.RUNAWAY | Reason.CRASH | Reason.BLIND_DESCENT
_ALWAYS_LAND = (
    Reason.DEAD_GYROSCOPE | Reason.DEAD_ACCELEROMETER | Reason.CRITICAL_BATTERY | Reason.OVERRUNS | Reason.NO_ESTIMATE
    | Reason.OWN_CODE | Reason.LOST_ROTOR
)  # fmt: skip
_CHOSEN = (
    (Reason.NO_RADIO, index_of("FS_RADIO_ACTION")),
    (Reason.NO_LINK, index_of("FS_LINK_ACTION")),
    (Reason.STUCK_BUS | Reason.DEAD_SENSOR, index_of("FS_SENSOR_ACTION")),
    (Reason.LOW_BATTERY, index_of("BAT_LOW_ACTION")),
    (Reason.OUTSIDE_FENCE, index_of("FENCE_ACTION")),
)
_ACTIONS = (When.NEVER, When.MUST_RETURN, When.MUST_LAND, When.MUST_STOP)  # by such a parameter's value

_LEFT_TO_PILOT = Reason.STUCK_BUS | Reason.DEAD_SENSOR | Reason.NO_ESTIMATE  # who flies better without a sensor
_UNTIL_DISARMED = Reason.LOW_BATTERY | Reason.CRITICAL_BATTERY  # the voltage comes back when the load falls
_UNTIL_RESTART = Reason.DEAD_GYROSCOPE | Reason.DEAD_ACCELEROMETER | Reason.RUNAWAY | Reason.CRITICAL_BATTERY

_LONGEST_RECKONING = 1.1  # s without a gyroscope, after which the rotors may as well throw the craft as hold it up


class Failsafes:
    demands: When  # as conditions of the safety table
    grounding: Reason  # failsafes that there have been, which refuse arming until a restart

    _values: Floats  # the parameters'
    _overridden: Reason  # failsafes from which control was taken back

    def __init__(
        self,
        autopilot: Autopilot,
        monitors: Monitors,
        stand_ins: StandIns,
        status: Status,
        parameters: Parameters,
        events: Events,
    ) -> None:
        self._autopilot, self._monitors, self._status = autopilot, monitors, status
        self._stand_ins, self._values, self._events = stand_ins, parameters.values, events
        self.demands, self.grounding, self._overridden = When.NEVER, Reason.NONE, Reason.NONE

    def update(self) -> None:
        if self._status.armed:
            self._note(self._monitors.reasons & FAILSAFES | self._status.failsafe & _UNTIL_DISARMED)
            self.demands = self._responses(self._pressing())

    def override(self) -> None:
        """The pilot or the ground station has taken the craft back."""
        self._overridden = self._status.failsafe & ~_ALWAYS_STOP

    def _note(self, failsafe: Reason) -> None:
        new = failsafe & ~self._status.failsafe
        self._status.failsafe = failsafe
        self.grounding |= failsafe & _UNTIL_RESTART
        self._overridden &= Reason.NONE if new else failsafe  # the pilot who overrode one may now be gone
        while new:
            self._events.add(CRITICAL, b"Failsafe: ", NAMES, first_name(new, self._status.missing))
            new &= new - 1

    def _pressing(self) -> Reason:
        autopilot, pressing = self._autopilot, self._status.failsafe & ~self._overridden
        if self._status.state == FlightState.FLYING and autopilot.is_manual and not self._monitors.radio.is_lost:
            pressing &= ~_LEFT_TO_PILOT
            if not autopilot.state.known & ALTITUDE:
                pressing &= ~Reason.LOW_BATTERY
        return pressing

    def _responses(self, failsafes: Reason) -> When:
        must_stop = failsafes & _ALWAYS_STOP != 0 or self._stand_ins.gyroscope_silence > _LONGEST_RECKONING
        demands = When.MUST_STOP if must_stop else When.NEVER
        if failsafes & _ALWAYS_LAND:
            demands |= When.MUST_LAND
        for reasons, parameter in _CHOSEN:
            if failsafes & reasons:
                demands |= _ACTIONS[int(self._values[parameter])]
        return demands
