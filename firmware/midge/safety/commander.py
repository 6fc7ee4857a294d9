"""Takes commands from a ground station or a program, and refuses those that are not safe."""

from midge.autopilot.autopilot import Autopilot
from midge.autopilot.modes import GO_TO, TAKE_OFF
from midge.events import WARNING, Events
from midge.numerics.spatial import Vector3
from midge.safety.arming import Arming
from midge.safety.failsafes import Failsafes
from midge.safety.fence import Fence
from midge.safety.mode_selector import ModeSelector
from midge.safety.monitors import Monitors
from midge.safety.states import FlightState
from midge.safety.status import Status
from midge.safety.transitions import When
from midge.signals import Sticks
from midge.subset import tick


class Commander:
    """A command says whether it was accepted. Whoever gave it must then call `heard_ground` every few seconds."""

    autopilot: Autopilot
    fence: Fence
    arming: Arming
    status: Status
    events: Events

    def __init__(
        self,
        autopilot: Autopilot,
        monitors: Monitors,
        failsafes: Failsafes,
        selector: ModeSelector,
        arming: Arming,
        status: Status,
        events: Events,
    ) -> None:
        self.autopilot, self.fence, self.arming = autopilot, monitors.fence, arming
        self.status, self.events = status, events
        self._monitors, self._failsafes, self._selector = monitors, failsafes, selector

    @tick
    def heard_ground(self) -> None:
        self._monitors.link_silence = 0

    @tick
    def arm(self) -> bool:
        """In an automatic mode, the craft then takes off."""
        if not self.status.armed and self.arming.try_arming(by_switch=False):
            self._hand_to_ground()
        return self.status.armed

    @tick
    def disarm(self, force: bool) -> bool:
        """Refused in the air, unless forced."""
        if force or self.autopilot.landed:
            self.arming.advance(When.DISARM)
        return not self.status.armed

    @tick
    def set_mode(self, mode: int) -> bool:
        """It also takes control back from a failsafe. In the air, ACRO and STABILIZE need a throttle that is up."""
        needs_throttle = self.autopilot.can_fly(mode) and self.autopilot.modes[mode].throttle_is_thrust
        if needs_throttle and self.status.is_airborne and not self._monitors.radio.has_throttle:
            self.events.add(WARNING, b"That mode needs the throttle up")
            return False
        if not self.take_over(mode):
            return False
        self._hand_to_ground()
        return True

    @tick
    def take_off(self, height: float) -> bool:
        return self._may_aim(Vector3(0.0, 0.0, height)) and self.autopilot.take_off(height) and self._aimed(TAKE_OFF)

    @tick
    def go_to(self, position: Vector3) -> bool:
        """Like `take_off`, it is refused outside the fence, in a failsafe, and while the pilot is in command."""
        return self._may_aim(position) and self.autopilot.go_to(position) and self._aimed(GO_TO)

    def trust_map(self) -> None:
        """The craft has not been moved since it landed, so it may explore again if it is armed at once."""
        self._selector.is_map_stale = False

    def take_over(self, mode: int) -> bool:
        """Change mode, for the pilot or the ground station, even if a failsafe is flying the craft."""
        status, was_manual = self.status, self.autopilot.is_manual
        if not self._selector.select(mode):
            self.events.add(WARNING, b"That mode cannot be flown now")
            return False
        if not was_manual:
            status.holds_throttle = True
            self.autopilot.guidance.take(Sticks(0.0, 0.0, 0.0, 0.5 if status.is_airborne else 0.0))
        if status.is_rescuing:
            self._failsafes.override()
            self.arming.advance(When.TAKEN_OVER)
        return True

    def _may_aim(self, place: Vector3) -> bool:
        status = self.status
        is_free = not status.is_airborne or (status.state == FlightState.FLYING and status.ground_in_command)
        return is_free and not self.fence.excludes(place)

    def _aimed(self, mode: int) -> bool:
        self.status.mode = mode
        self._hand_to_ground()
        return True

    def _hand_to_ground(self) -> None:
        self.status.ground_in_command, self.status.joystick_in_command = True, False
        self.heard_ground()
