"""The supervisor: it alone says whether the motors turn, and who commands the autopilot.

A craft refuses to arm until it is calibrated. For simulated sensors, set `parameters["CAL_DONE"] = 15`.
"""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import (
    ALTITUDE_HOLD,
    GO_TO,
    LAND,
    POSITION_HOLD,
    RETURN,
    STABILIZE,
    TAKE_OFF,
    WAYPOINTS,
)
from midge.control.setpoint import IDLE
from midge.numerics.spatial import Vector3
from midge.parameters._indices import DECLINATION, EXP_HEIGHT, EXP_TIME, IDLE_THROTTLE, IDLE_TIMEOUT
from midge.parameters.parameters import Parameters
from midge.recording.events import CRITICAL, ERROR, INFO, WARNING, Events
from midge.safety import _transitions as when
from midge.safety import reasons
from midge.safety._calibration import Calibration
from midge.safety._clock import WRAP, later, milliseconds
from midge.safety._homing import Homing
from midge.safety._radio import ARM
from midge.safety._responses import ALWAYS_STOP, FAILSAFES, LEFT_TO_PILOT, UNTIL_DISARMED, UNTIL_RESTART, demands
from midge.safety._senses import Senses
from midge.safety._verdicts import first_name
from midge.safety.states import DISARMED, FALLING, FLYING, LANDING, ON_GROUND, RETURNING, STOPPED
from midge.signals import ALTITUDE, ATTITUDE, BATTERY, GPS, GRAVITY, STICKS, Readings, Sticks
from midge.subset import Floats, const, floats, tick

# The autopilot's light turns, in which the slow checks are made at 50 Hz.
_COMMANDS_TURN = const(6)
_PARTS_TURN = const(10)
_FLIGHT_TURN = const(14)
_DECIDING_TURN = const(18)

# In ms.
_LONGEST_CYCLE = const(1000)
_SPIN_DOWN = const(300)
_SECOND_CHANCE = const(2000)  # for which the arm switch can restart the motors of a falling craft
_PAUSE = const(2000)  # after a failsafe, before the craft can be armed again

_HELD_UP = 0.7 * GRAVITY  # m/s²; a craft with its motors stopped that feels this is not falling
_LOW_THROTTLE = 0.05
_RAISED_THROTTLE = 0.35
_FIRM_STICK = 0.5

_NEWS = (b"Disarmed", b"Disarmed by a failsafe", b"Armed", b"Flying", b"Returning", b"Landing", b"Motors cut")


class Supervisor:
    """Call `step` in place of the autopilot's, and send `pulses` to the motors. A command says if it was accepted.

    fitted: the flags of `Readings.fresh` for the parts on board. Without CHANNELS, a ground station flies the craft.
    """

    autopilot: Autopilot
    parameters: Parameters
    events: Events
    pulses: Floats  # µs
    armed: bool
    state: int  # one of `states`
    refusals: int  # bits of `reasons`; 0 while armed
    failsafe: int  # bits of `reasons`: those in force, or in STOPPED those that were
    healthy: int  # the flags of `fitted` that are working
    battery: float  # V, smoothed

    # The flight loop sets these.
    overruns: int
    bus_errors: int
    busy: bool

    _senses: Senses
    _calibration: Calibration
    _homing: Homing
    _ranges: Floats  # µs: each motor's shortest pulse, its idle and its longest
    _overridden: int  # failsafes from which control was taken back
    _grounding: int  # failsafes that there have been, which refuse arming until a restart
    _holds_throttle: bool
    _obeys_switch: bool  # the arm switch has been on in this flight
    _microseconds: int  # not yet counted in `events.time`
    _cycle_start: int  # ms
    _elapsed: int  # ms in the last cycle
    _state_time: int  # ms in this state; on the ground, at idle

    def __init__(self, autopilot: Autopilot, parameters: Parameters, events: Events, fitted: int) -> None:
        self.autopilot, self.parameters, self.events = autopilot, parameters, events
        self.pulses = floats([curve.off for curve in autopilot._curves])
        self.armed = self.busy = self._obeys_switch = self._holds_throttle = False
        self.state, self.refusals = DISARMED, reasons.NO_ESTIMATE
        self.failsafe = self.healthy = self.overruns = self.bus_errors = 0
        self.battery = 0.0
        self._senses = Senses(fitted)
        self._calibration, self._homing = Calibration(), Homing(autopilot, fitted & GPS != 0)
        self._ranges = floats([pulse for curve in autopilot._curves for pulse in (curve.off, curve.off, curve.full)])
        self._overridden = self._grounding = self._microseconds = self._elapsed = self._state_time = 0
        self._cycle_start = events.time
        autopilot.armed = parameters.locked = False
        self.start()

    def start(self) -> None:
        """Take the parameters that are read only once. Call it again if they are loaded before the first step."""
        parameters, values, explorer = self.parameters, self.parameters.values, self.autopilot.explorer
        parameters.needs_restart, parameters.changed = False, True
        self._calibration.configure(values)
        self.autopilot.estimator.filter.compass.set_declination(values[DECLINATION])
        if explorer is not None:
            explorer.height = values[EXP_HEIGHT]
        self._homing.allow_time(values[EXP_TIME])
        if parameters.damaged:
            self.events.add(CRITICAL, b"The stored parameters are damaged")

    @property
    def is_resting(self) -> bool:
        """Disarmed, or idling on the ground: stopping the motors would drop nothing."""
        return not self.armed or (self.state == ON_GROUND and self.autopilot.setpoint.lift == IDLE)

    @tick
    def step(self, readings: Readings) -> None:
        """Advance one period. The readings are left calibrated, and with the sticks that were flown."""
        senses, turn = self._senses, self.autopilot.turn
        self._keep_time(readings.dt)
        self._calibration.correct(readings)
        senses.take(readings)
        if turn == _COMMANDS_TURN:
            senses.check_commands(self.armed, self._elapsed)
            self._follow_pilot(readings)
        elif turn == _PARTS_TURN:
            senses.check_parts(self.parameters.values, self.armed, self.overruns, self.bus_errors, self._elapsed)
            self.healthy, self.battery = senses.health.working & senses.fitted, senses.health.voltage
        elif turn == _FLIGHT_TURN:
            senses.check_flight(self.autopilot, self._elapsed)
        elif turn == _DECIDING_TURN:
            self._decide()
        elif self.parameters.changed and not readings.fresh & STICKS:
            self._configure()
        if self._holds_throttle:
            self._hold_throttle(readings)
        hover = self.autopilot._guidance.ground.hover
        hover.is_numb = self.armed and self.failsafe & reasons.DEAD_ACCELEROMETER != 0
        if hover.is_numb:
            self._step_by_gyroscope(readings)
        else:
            self.autopilot.step(readings)
        self._set_pulses()

    def heard_ground(self) -> None:
        self._senses.link_silence = 0

    def arm(self) -> bool:
        """In an automatic mode, the craft then takes off."""
        if not self.armed and self._try_arming(0):
            self._hand_to_ground()
        return self.armed

    def disarm(self, force: bool) -> bool:
        """Refused in the air, unless forced."""
        if force or self.autopilot.landed:
            self._advance(when.DISARM)
        return not self.armed

    def set_mode(self, mode: int) -> bool:
        """It also takes control back from a failsafe. In the air, ACRO and STABILIZE need a throttle that is up."""
        radio = self._senses.radio
        would_fall = mode < ALTITUDE_HOLD and not (radio.is_live and radio.sticks.throttle >= _LOW_THROTTLE)
        if would_fall and self.state >= FLYING:
            self.events.add(WARNING, b"That mode needs the throttle up")
            return False
        if not self._take_over(mode):
            return False
        self._hand_to_ground()
        return True

    def take_off(self, height: float) -> bool:
        return self._may_aim(Vector3(0.0, 0.0, height)) and self.autopilot.take_off(height) and self._aimed(TAKE_OFF)

    def go_to(self, position: Vector3) -> bool:
        """Like `take_off`, it is refused outside the fence, in a failsafe, and while the pilot is in command."""
        return self._may_aim(position) and self.autopilot.go_to(position) and self._aimed(GO_TO)

    def _may_aim(self, place: Vector3) -> bool:
        is_free = self.state < FLYING or (self.state == FLYING and self._senses.needs_link)
        return is_free and not self._senses.fence.excludes(place)

    def _aimed(self, mode: int) -> bool:
        self._senses.mode = mode
        self._hand_to_ground()
        return True

    def _hand_to_ground(self) -> None:
        self._senses.needs_link, self._senses.needs_sticks = True, False
        self.heard_ground()

    def _step_by_gyroscope(self, readings: Readings) -> None:
        """Without the accelerometer the estimated velocity lags, and a hold would swing ever wider or fly away."""
        readings.fresh &= STICKS | BATTERY
        self.autopilot.step(readings)
        self.autopilot.state.known &= ATTITUDE

    def _hold_throttle(self, readings: Readings) -> None:
        """It has been down since arming, and would drop a craft that is taken over. So it counts as centred."""
        sticks = self._senses.radio.sticks
        self._holds_throttle = self.state >= FLYING and sticks.throttle < _RAISED_THROTTLE
        if self._holds_throttle and readings.fresh & STICKS:
            readings.sticks = Sticks(readings.sticks.roll, readings.sticks.pitch, readings.sticks.yaw, 0.5)

    def _keep_time(self, dt: float) -> None:
        self._microseconds += int(dt * 1e6 + 0.5) if 0.0 <= dt < 1000.0 else 1000
        whole, self._microseconds = divmod(self._microseconds, 1000)
        self.events.time = (self.events.time + whole) & WRAP

    def _configure(self) -> None:
        values, tuning, ranges = self.parameters.values, self.autopilot.tuning, self._ranges
        self.parameters.changed = False
        self._senses.configure(values)
        tuning._take(values)
        tuning.return_height = min(tuning.return_height, 0.9 * self._senses.fence.height)
        for at in range(0, len(ranges), 3):
            ranges[at + 1] = ranges[at] + values[IDLE_THROTTLE] * (ranges[at + 2] - ranges[at])

    def _follow_pilot(self, readings: Readings) -> None:
        senses, autopilot = self._senses, self.autopilot
        radio, sticks = senses.radio, senses.radio.sticks
        senses.needs_sticks = self.armed and autopilot.mode <= POSITION_HOLD and (senses.needs_sticks or radio.is_live)
        autopilot._guidance.piloting.is_unattended = not radio.is_live
        if not radio.is_live:  # level off and stop climbing, until it comes back or is lost
            throttle = 0.5 if autopilot.mode >= ALTITUDE_HOLD else sticks.throttle
            readings.sticks = Sticks(0.0, 0.0, 0.0, 0.0 if autopilot.landed else throttle)
            readings.fresh |= STICKS
        if not self.armed:
            senses.needs_link = senses.needs_link and not (radio.was_moved or radio.was_armed)
            wanted = radio.mode if radio.is_fitted else STABILIZE
            if not senses.needs_link and autopilot.mode != wanted and wanted <= POSITION_HOLD:
                self._select(wanted)
            return
        if autopilot.mode <= POSITION_HOLD:
            senses.needs_link = senses.needs_link and not (radio.is_fitted and radio.is_live)
            self._homing.allow_time(self.parameters.values[EXP_TIME])
        is_rescued = RETURNING <= self.state <= LANDING and not self.failsafe and radio.is_fitted and radio.is_live
        if radio.was_moved or (is_rescued and _is_firm(sticks) and radio.mode <= POSITION_HOLD):
            mode = radio.mode
            while STABILIZE < mode <= POSITION_HOLD and not autopilot.can_fly(mode):
                mode -= 1
            if self._take_over(mode):
                senses.needs_link = False

    def _take_over(self, mode: int) -> bool:
        was_automatic = self.autopilot.mode > POSITION_HOLD
        if not self._select(mode):
            self.events.add(WARNING, b"That mode cannot be flown now")
            return False
        if was_automatic:
            self._holds_throttle = True
            self.autopilot._guidance.piloting.take(Sticks(0.0, 0.0, 0.0, 0.5 if self.state >= FLYING else 0.0))
        if RETURNING <= self.state <= LANDING:
            self._overridden = self.failsafe & ~ALWAYS_STOP
            self._advance(when.TAKEN_OVER)
        return True

    def _select(self, mode: int) -> bool:
        if not (self._allows(mode) and self.autopilot.set_mode(mode)):
            return False
        self._senses.mode = mode
        return True

    def _allows(self, mode: int) -> bool:
        is_fenced_off = mode == WAYPOINTS and self._senses.fence.excludes_mission
        return self._homing.allows(mode) and self.autopilot.can_fly(mode) and not is_fenced_off

    def _decide(self) -> None:
        senses, now = self._senses, self.events.time
        senses.conclude(self._elapsed)
        is_leaving = not self.is_resting or self.autopilot._guidance.is_taking_off
        self._state_time = 0 if self.state == ON_GROUND and is_leaving else later(self._state_time, self._elapsed)
        self._elapsed, self._cycle_start = min((now - self._cycle_start) & WRAP, _LONGEST_CYCLE), now
        if self.armed:
            self._note_failsafes()
            self._advance(self._conditions())
        elif senses.radio.was_armed:
            self._try_arming(reasons.ARM_SWITCH)
        elif self._state_time > _PAUSE and not (senses.radio.is_on(ARM) or self._grounding):
            self._advance(when.CLEARED)
        self._homing.watch(self.armed, senses.reasons & reasons.MOVING != 0)
        self.refusals = 0 if self.armed else self._refusals()

    def _note_failsafes(self) -> None:
        failsafe = self._senses.reasons & FAILSAFES | self.failsafe & UNTIL_DISARMED
        new = failsafe & ~self.failsafe
        self._grounding |= failsafe & UNTIL_RESTART
        self._overridden = 0 if new else self._overridden & failsafe  # the pilot who overrode one may now be gone
        while new:
            self.events.add(CRITICAL, b"Failsafe: ", first_name(new, self._senses.missing))
            new &= new - 1
        self.failsafe = failsafe

    def _conditions(self) -> int:
        autopilot, radio, values = self.autopilot, self._senses.radio, self.parameters.values
        pressing = self.failsafe & ~self._overridden
        if self.state == FLYING and autopilot.mode <= POSITION_HOLD and not radio.is_lost:
            pressing &= ~(LEFT_TO_PILOT | (0 if autopilot.state.known & ALTITUDE else reasons.LOW_BATTERY))
        conditions = demands(pressing, values) | (when.LANDED if autopilot.landed else when.AIRBORNE)
        if not autopilot.armed:
            conditions |= when.DISARM
        if radio.is_on(ARM):
            self._obeys_switch = True
            conditions |= when.SWITCH_ON
        elif self._obeys_switch:
            conditions |= when.SWITCH_OFF
        if autopilot.mode == LAND:
            conditions |= when.DESCENDING
        elif conditions & when.MUST_RETURN and self._allows(RETURN) and not self._homing.is_over_home():
            conditions |= when.CAN_RETURN
        if self._state_time > milliseconds(values[IDLE_TIMEOUT]):
            conditions |= when.IDLE_TOO_LONG
        if self._state_time > (_SECOND_CHANCE if abs(self._senses.motion.force) < _HELD_UP else _SPIN_DOWN):
            conditions |= when.FALL_OVER
        return conditions

    def _refusals(self) -> int:
        senses, parameters, mode = self._senses, self.parameters, self.autopilot.mode
        radio, refusals = senses.radio, senses.reasons | self._grounding
        if parameters.damaged:
            refusals |= reasons.DAMAGED_PARAMETERS
        if parameters.needs_restart:
            refusals |= reasons.RESTART_NEEDED
        if self.state == STOPPED:
            refusals |= reasons.AFTER_FAILSAFE
        if self.busy:
            refusals |= reasons.BUSY
        if radio.is_fitted and not radio.is_set_up:
            refusals |= reasons.RADIO_SETUP
        if radio.is_live and radio.sticks.throttle >= _LOW_THROTTLE:
            refusals |= reasons.THROTTLE_UP
        if radio.is_on(ARM):
            refusals |= reasons.ARM_SWITCH
        if mode == WAYPOINTS and senses.fence.excludes_mission:
            refusals |= reasons.OUTSIDE_FENCE
        is_switched = radio.is_fitted and not senses.needs_link  # and a switch must not launch the craft by itself
        is_wrong = (mode != radio.mode or mode > POSITION_HOLD) if is_switched else mode >= RETURN
        if is_wrong or not self._allows(mode):
            refusals |= reasons.WRONG_MODE
        return refusals

    def _try_arming(self, excused: int) -> bool:
        if self.parameters.changed:
            self._configure()
        self.refusals = self._refusals() & ~excused
        if not self.refusals and not self.autopilot.arm():
            self.refusals = reasons.THROTTLE_UP
        if self.refusals:
            self.events.add(ERROR, b"Not armed: ", first_name(self.refusals, self._senses.missing))
            return False
        self._obeys_switch, self._senses.mode = excused != 0, self.autopilot.mode
        self._advance(when.ARM)
        return True

    def _advance(self, conditions: int) -> None:
        """Follow the safety table, and do what the new state calls for."""
        state = when.next_state(self.state, conditions)
        if state == self.state:
            return
        if not (state == ON_GROUND and self.armed) and self.state != STOPPED:
            self.events.add(INFO if state in (DISARMED, ON_GROUND, FLYING) else WARNING, _NEWS[state])
        self.state, self._state_time = state, 0
        self.armed = self.parameters.locked = state >= ON_GROUND
        self._senses.motion.is_unpowered = state == FALLING
        if not self.armed:
            self.autopilot.disarm()
            if self.autopilot.mission.current < self.autopilot.mission.count:
                self.autopilot.mission._skip_to(0)  # or the next flight would make straight for the middle of it
            self._senses.needs_link, self._overridden = False, 0
            self.failsafe = self.failsafe if state == STOPPED else 0
            self._set_pulses()
        elif state == RETURNING:
            self._select(RETURN)
        elif state == LANDING and not self._select(LAND):
            self.autopilot.disarm()  # with no attitude, nothing can be flown

    def _set_pulses(self) -> None:
        autopilot, ranges = self.autopilot, self._ranges
        may_turn = self.armed and autopilot.armed and self.state != FALLING
        for i, pulse in enumerate(autopilot.pulses):
            idle = ranges[3 * i + 1]
            self.pulses[i] = (pulse if pulse > idle else idle) if may_turn else ranges[3 * i]


def _is_firm(sticks: Sticks) -> bool:
    """Whether the pilot wants the craft back. With the throttle down, it would fall."""
    return max(abs(sticks.roll), abs(sticks.pitch)) > _FIRM_STICK and sticks.throttle >= _LOW_THROTTLE
