"""Follows the pilot's mode switch and sticks, and stands in for sticks that cannot be flown by."""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import STABILIZE
from midge.safety.commander import Commander
from midge.safety.mode_selector import ModeSelector
from midge.safety.radio import Radio
from midge.safety.status import Status
from midge.signals import STICKS, Readings, Sticks

_RAISED_THROTTLE = 0.35
_FIRM_STICK = 0.5


class Pilot:
    def __init__(
        self, autopilot: Autopilot, radio: Radio, selector: ModeSelector, commander: Commander, status: Status
    ) -> None:
        self._autopilot, self._radio, self._selector = autopilot, radio, selector
        self._commander, self._status = commander, status

    def update(self, readings: Readings) -> None:
        autopilot, radio, status = self._autopilot, self._radio, self._status
        is_piloted = status.armed and autopilot.is_manual
        status.joystick_in_command = is_piloted and (status.joystick_in_command or radio.is_live)
        autopilot.guidance.piloting.is_unattended = not radio.is_live
        if not radio.is_live:  # level off and stop climbing, until it comes back or is lost
            throttle = radio.sticks.throttle if autopilot.guidance.mode.throttle_is_thrust else 0.5
            readings.sticks = Sticks(0.0, 0.0, 0.0, 0.0 if autopilot.landed else throttle)
            readings.fresh |= STICKS
        if status.armed:
            self._while_armed()
        else:
            self._while_disarmed()

    def hold_throttle(self, readings: Readings) -> None:
        """It has been down since arming, and would drop a craft that is taken over. So it counts as centred."""
        status = self._status
        if status.holds_throttle:
            status.holds_throttle = status.is_airborne and self._radio.sticks.throttle < _RAISED_THROTTLE
            if status.holds_throttle and readings.fresh & STICKS:
                readings.sticks = Sticks(readings.sticks.roll, readings.sticks.pitch, readings.sticks.yaw, 0.5)

    def _while_disarmed(self) -> None:
        radio, status = self._radio, self._status
        if radio.was_moved or radio.was_armed:
            status.ground_in_command = False
        wanted = radio.mode if radio.is_fitted else STABILIZE
        if not status.ground_in_command and self._autopilot.mode != wanted and self._is_manual(wanted):
            self._selector.select(wanted)

    def _while_armed(self) -> None:
        autopilot, radio, status = self._autopilot, self._radio, self._status
        has_pilot = radio.is_fitted and radio.is_live
        if autopilot.is_manual:
            status.ground_in_command = status.ground_in_command and not has_pilot
            self._selector.renew_time()
        mode = radio.mode
        may_end_rescue = status.is_rescuing and not status.failsafe and has_pilot and self._is_manual(mode)
        if radio.was_moved or (may_end_rescue and self._wants_it_back()):
            while self._is_manual(mode) and not autopilot.can_fly(mode) and autopilot.modes[mode].simpler != mode:
                mode = autopilot.modes[mode].simpler
            if self._commander.take_over(mode):
                status.ground_in_command = False

    def _is_manual(self, mode: int) -> bool:
        """The switch may name a mode of the user's that this vehicle lacks."""
        return mode < len(self._autopilot.modes) and self._autopilot.modes[mode].is_manual

    def _wants_it_back(self) -> bool:
        """With the throttle down, the craft would fall."""
        sticks = self._radio.sticks
        return max(abs(sticks.roll), abs(sticks.pitch)) > _FIRM_STICK and self._radio.has_throttle
