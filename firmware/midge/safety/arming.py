"""Follows the safety table, from the checks before arming to the disarming after a landing or a failsafe."""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import LAND, RETURN
from midge.control.setpoint import IDLE
from midge.events import ERROR, INFO, WARNING, Events, packed
from midge.parameters.parameters import Parameters
from midge.parameters.table import index_of
from midge.safety.clock import Clock, later, milliseconds
from midge.safety.configuration import Configuration
from midge.safety.failsafes import Failsafes
from midge.safety.mode_selector import ModeSelector
from midge.safety.monitors import Monitors
from midge.safety.radio import Switch
from midge.safety.reasons import NAMES, Reason, first_name
from midge.safety.states import FlightState
from midge.safety.status import Status
from midge.safety.transitions import When, next_state
from midge.signals import GRAVITY
from midge.subset import const

_IDLE_TIMEOUT = index_of("IDLE_TIMEOUT")

# In ms.
_SPIN_DOWN = const(300)
_SECOND_CHANCE = const(2000)  # for which the arm switch can restart the motors of a falling craft
_PAUSE = const(2000)  # after a failsafe, before the craft can be armed again

_HELD_UP = 0.7 * GRAVITY  # m/s²; a craft with its motors stopped that feels this is not falling

_NEWS = (  # of entering each state
    (INFO, b"Disarmed"),
    (WARNING, b"Disarmed by a failsafe"),
    (INFO, b"Armed"),
    (INFO, b"Flying"),
    (WARNING, b"Returning"),
    (WARNING, b"Landing"),
    (WARNING, b"Motors cut"),
)
_LEVELS = bytes([row[0] for row in _NEWS])
_TEXTS = packed([row[1] for row in _NEWS])


class Arming:
    """It alone changes `Status.state`."""

    _parameters: Parameters
    _obeys_switch: bool  # the arm switch has been on in this flight
    _state_time: int  # ms in this state; on the ground, at idle

    def __init__(
        self,
        autopilot: Autopilot,
        monitors: Monitors,
        failsafes: Failsafes,
        selector: ModeSelector,
        configuration: Configuration,
        status: Status,
        events: Events,
        clock: Clock,
    ) -> None:
        self._autopilot, self._monitors, self._failsafes, self._selector = autopilot, monitors, failsafes, selector
        self._configuration, self._parameters = configuration, configuration.parameters
        self._status, self._events, self._clock = status, events, clock
        self._obeys_switch, self._state_time = False, 0

    @property
    def is_resting(self) -> bool:
        """Disarmed, or idling on the ground: stopping the motors would drop nothing."""
        status = self._status
        return not status.armed or (status.state == FlightState.ON_GROUND and self._autopilot.setpoint.lift == IDLE)

    def update(self) -> None:
        status, radio = self._status, self._monitors.radio
        is_leaving = not self.is_resting or self._autopilot.guidance.is_taking_off
        is_timed = not (status.state == FlightState.ON_GROUND and is_leaving)
        self._state_time = later(self._state_time, self._clock.cycle) if is_timed else 0
        if status.armed:
            self.advance(self._failsafes.demands | self._conditions())
        elif radio.was_armed:
            self.try_arming(by_switch=True)
        elif self._state_time > _PAUSE and not (radio.is_on(Switch.ARM) or self._failsafes.grounding):
            self.advance(When.CLEARED)
        self._selector.watch(self._monitors.reasons & Reason.MOVING != 0)
        status.refusals = Reason.NONE if status.armed else self._refusals()

    def try_arming(self, by_switch: bool) -> bool:
        status = self._status
        if self._parameters.changed:
            self._configuration.apply()
        status.refusals = self._refusals() & ~(Reason.ARM_SWITCH if by_switch else Reason.NONE)
        if not status.refusals and not self._autopilot.arm():
            status.refusals = Reason.THROTTLE_UP
        if status.refusals:
            self._events.add(ERROR, b"Not armed: ", NAMES, first_name(status.refusals, status.missing))
            return False
        self._obeys_switch, status.mode = by_switch, self._autopilot.mode
        self.advance(When.ARM)
        return True

    def advance(self, conditions: When) -> None:
        """Follow the safety table, and do what the new state calls for."""
        status, autopilot = self._status, self._autopilot
        state = next_state(status.state, conditions)
        if state == status.state:
            return
        if not (state == FlightState.ON_GROUND and status.armed) and status.state != FlightState.STOPPED:
            self._events.add(_LEVELS[state], b"", _TEXTS, state)
        status.state, self._state_time = state, 0
        status.armed = self._parameters.locked = state not in (FlightState.DISARMED, FlightState.STOPPED)
        self._monitors.motion.is_unpowered = state == FlightState.FALLING
        if not status.armed:
            autopilot.disarm()
            if autopilot.mission.current < autopilot.mission.count:
                autopilot.mission.skip_to(0)  # or the next flight would make straight for the middle of it
            status.ground_in_command = False
            if state == FlightState.DISARMED:
                status.failsafe = Reason.NONE
        elif state == FlightState.RETURNING and autopilot.mode != RETURN:  # afresh, it would forget that it has stalled
            self._selector.select(RETURN)
        elif state == FlightState.LANDING and not self._selector.select(LAND):
            autopilot.disarm()  # with no attitude, nothing can be flown

    def _conditions(self) -> When:
        autopilot, monitors = self._autopilot, self._monitors
        conditions = When.LANDED if autopilot.landed else When.AIRBORNE
        if not autopilot.armed:
            conditions |= When.DISARM
        if monitors.radio.is_on(Switch.ARM):
            self._obeys_switch = True
            conditions |= When.SWITCH_ON
        elif self._obeys_switch:
            conditions |= When.SWITCH_OFF
        if autopilot.mode == LAND:
            conditions |= When.DESCENDING
        elif self._failsafes.demands & When.MUST_RETURN and self._selector.is_worth_returning():
            conditions |= When.CAN_RETURN
        if self._state_time > milliseconds(self._parameters.values[_IDLE_TIMEOUT]):
            conditions |= When.IDLE_TOO_LONG
        if self._state_time > (_SECOND_CHANCE if abs(monitors.motion.force) < _HELD_UP else _SPIN_DOWN):
            conditions |= When.FALL_OVER
        return conditions

    def _refusals(self) -> Reason:
        status, parameters, autopilot, radio = self._status, self._parameters, self._autopilot, self._monitors.radio
        refusals = self._monitors.reasons | self._failsafes.grounding
        if parameters.damaged:
            refusals |= Reason.DAMAGED_PARAMETERS
        if parameters.needs_restart:
            refusals |= Reason.RESTART_NEEDED
        if status.state == FlightState.STOPPED:
            refusals |= Reason.AFTER_FAILSAFE
        if status.busy:
            refusals |= Reason.BUSY
        if radio.is_fitted and not radio.is_set_up:
            refusals |= Reason.RADIO_SETUP
        if radio.has_throttle:
            refusals |= Reason.THROTTLE_UP
        if radio.is_on(Switch.ARM):
            refusals |= Reason.ARM_SWITCH
        if self._monitors.fence.excludes_mode(autopilot.mode):
            refusals |= Reason.OUTSIDE_FENCE
        if radio.is_fitted and not status.ground_in_command:  # a switch must not launch the craft by itself
            is_right = autopilot.mode == radio.mode and autopilot.is_manual
        else:
            is_right = not autopilot.guidance.mode.ends_flight
        if not (is_right and self._selector.allows(autopilot.mode)):
            refusals |= Reason.WRONG_MODE
        return refusals
