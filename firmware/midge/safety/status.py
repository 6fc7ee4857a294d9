"""What the safety parts tell each other, the link and the recorder."""

from midge.safety.reasons import Reason
from midge.safety.states import FlightState


class Status:
    state: FlightState
    armed: bool
    refusals: Reason  # why it would not arm; none while armed
    failsafe: Reason  # those in force, or in STOPPED those that were
    busy: bool  # with a save, or waiting for the ESCs

    # Parts, by their flags in `signals`.
    fitted: int
    required: int  # sensors that must work
    healthy: int  # those fitted that are working
    failed: int  # disabled until a restart
    own_code_failed: bool  # a user's class has given way to the stock one
    raises_own_errors: bool  # for debugging in a simulator: their exceptions leave `step`

    battery: float  # V, smoothed
    overruns: int  # ticks that took longer than their period
    bus_errors: int

    # Who is in command.
    mode: int  # the last that was asked for
    ground_in_command: bool
    joystick_in_command: bool  # a ground station's sticks are flying the craft
    holds_throttle: bool  # it is still down since an automatic take-off, so it counts as centred

    def __init__(self, fitted: int) -> None:
        self.state, self.refusals, self.failsafe = FlightState.DISARMED, Reason.NO_ESTIMATE, Reason.NONE
        self.armed = self.busy = self.own_code_failed = self.raises_own_errors = False
        self.fitted = fitted
        self.required = self.healthy = self.failed = self.overruns = self.bus_errors = self.mode = 0
        self.battery = 0.0
        self.ground_in_command = self.joystick_in_command = self.holds_throttle = False

    @property
    def missing(self) -> int:
        """The sensors that must work, and do not."""
        return self.required & (self.failed | ~self.healthy)

    @property
    def is_airborne(self) -> bool:
        return self.armed and self.state != FlightState.ON_GROUND

    @property
    def is_rescuing(self) -> bool:
        """A failsafe is flying the craft."""
        return self.state in (FlightState.RETURNING, FlightState.LANDING)
