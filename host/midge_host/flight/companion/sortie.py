"""The flight that `midge fly ROOM --companion` makes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from midge.autopilot import companion as companions
from midge.autopilot.autopilot import _RESPONSE, Autopilot
from midge.autopilot.companion import TILT, VELOCITY, Channel, Companion, Controls
from midge.control.tuning import Tuning
from midge.navigation.explorer import USUAL_RESPONSE
from midge_host.flight.companion.flight import CompanionFlight
from midge_host.flight.companion.stock_controller import Model
from midge_host.flight.flight import Flight
from midge_host.flight.sortie import OUTCOMES, Sortie
from midge_host.runtimes.runtime import On

_DEAD_BAND = 0.1  # of the controller's sticks that set a speed
_SLOWEST_RESPONSE = 1.0  # s, the most that `Controls` takes
_STRIDE = 1.0  # s between reports of progress
_EARLY_ENDS = {
    companions.ABORTED: "aborted",
    companions.NO_TAKE_OFF: "never took off",
    companions.REPORTS_LOST: "landed with its controller's reports lost",
    companions.HEIGHT_LOST: "landed with its height lost",
    companions.NOT_FOLLOWING: "landed as its controller did not follow the sticks",
}


@dataclass(frozen=True)
class CompanionSortie(Sortie):
    sticks: str = "tilt"
    companion: bool = field(default=True, init=False)  # for the summary

    def autopilot(self) -> Autopilot:
        """The heart of the other controller. It has no explorer."""
        return Autopilot(self.vehicle.airframe(self.mass_scale, self.thrust_scale))

    def controls(self) -> Controls:
        """As a user would copy them from the controller's own settings."""
        tuning = Tuning(self.vehicle.airframe(self.mass_scale, self.thrust_scale))
        is_tilt = self.sticks == "tilt"
        way = Channel(tuning.max_tilt) if is_tilt else Channel(tuning.max_speed, dead_band=_DEAD_BAND)
        throttle = Channel(tuning.max_climb, tuning.max_descent, dead_band=_DEAD_BAND)
        kind, yaw = TILT if is_tilt else VELOCITY, Channel(tuning.max_yaw_rate)
        response_time = min(max(_RESPONSE / tuning.tilt_gain, USUAL_RESPONSE), _SLOWEST_RESPONSE)
        return Controls(kind, roll=way, pitch=way, yaw=yaw, throttle=throttle, response_time=response_time)

    def flight(
        self,
        on: On = "native",
        *,
        model: Model | None = None,
        controls: Controls | None = None,
        told: list[bytes] | None = None,
    ) -> CompanionFlight:
        companion = Companion(controls or self.controls(), self._explorer(), self.vehicle.airframe().battery)
        model = model or Model(self.sticks)
        return CompanionFlight(self.world(), self.autopilot(), model, companion, on, keep=self.seconds, told=told)

    def can_be_timed(self, on: str) -> bool:
        return False  # the steps of the flight are the other controller's

    def arm(self, flight: Flight) -> bool:
        assert isinstance(flight, CompanionFlight)
        if not flight.advance(self._time_left(flight), lambda now: flight.said.ready):
            return False
        flight.explorer.time_left = self._time_left(flight)
        return flight.companion.start()

    def finish(self, flight: Flight, progress: Callable[[float], None] = lambda fraction: None) -> str:
        assert isinstance(flight, CompanionFlight)
        while (left := self._time_left(flight)) and not flight.advance(
            min(left, _STRIDE), lambda now: flight.said.phase >= companions.DISARMED or now.truth.crashed
        ):
            progress(flight.time / self.seconds)
        companion = flight.companion
        if flight.now.truth.crashed:
            return "crashed"
        if companion.phase < companions.DISARMED:
            return f"{'not disarmed' if flight.now.truth.on_ground else 'still flying'} when the time was up"
        outcome = _EARLY_ENDS.get(companion.outcome) or OUTCOMES[companion.explorer.outcome]
        return outcome if companion.phase == companions.DISARMED else f"{outcome}, but could not confirm the landing"
