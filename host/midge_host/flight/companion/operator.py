"""The flight that `midge fly ROOM --companion` makes."""

from midge.autopilot import companion as companions
from midge.autopilot.autopilot import RESPONSE_LAG
from midge.autopilot.companion import TILT, VELOCITY, Channel, Controls
from midge.control.airframe import Airframe
from midge.control.tuning import Tuning
from midge.navigation.explorer import USUAL_RESPONSE
from midge_host.flight.companion.attachment import CompanionMode
from midge_host.flight.operators import Operator
from midge_host.flight.outcomes import OUTCOMES

_DEAD_BAND = 0.1  # of the controller's sticks that set a speed
_SLOWEST_RESPONSE = 1.0  # s, the most that `Controls` takes
_EARLY_ENDS = {
    companions.ABORTED: "aborted",
    companions.NO_TAKE_OFF: "never took off",
    companions.REPORTS_LOST: "landed with its controller's reports lost",
    companions.HEIGHT_LOST: "landed with its height lost",
    companions.NOT_FOLLOWING: "landed as its controller did not follow the sticks",
}


def controls_for(airframe: Airframe, sticks: str) -> Controls:
    """As a user would copy them from the controller's own settings."""
    tuning, is_tilt = Tuning(airframe), sticks == "tilt"
    way = Channel(tuning.max_tilt) if is_tilt else Channel(tuning.max_speed, dead_band=_DEAD_BAND)
    throttle = Channel(tuning.max_climb, tuning.max_descent, dead_band=_DEAD_BAND)
    kind, yaw = TILT if is_tilt else VELOCITY, Channel(tuning.max_yaw_rate)
    response_time = min(max(RESPONSE_LAG / tuning.tilt_gain, USUAL_RESPONSE), _SLOWEST_RESPONSE)
    return Controls(kind, roll=way, pitch=way, yaw=yaw, throttle=throttle, response_time=response_time)


class StartCompanion(Operator):
    def arm(self) -> bool:
        mode = self.flight.attached(CompanionMode)
        if not self._wait(lambda now: mode.said.ready):
            return False
        mode.explorer.time_left = self._time_left
        return mode.companion.start()

    def finish(self) -> str:
        flight, mode = self.flight, self.flight.attached(CompanionMode)
        self._wait(lambda now: mode.said.phase >= companions.DISARMED or now.truth.crashed)
        companion = mode.companion
        if flight.now.truth.crashed:
            return "crashed"
        if companion.phase < companions.DISARMED:
            return f"{'not disarmed' if flight.now.truth.on_ground else 'still flying'} when the time was up"
        outcome = _EARLY_ENDS.get(companion.outcome) or OUTCOMES[companion.explorer.outcome]
        return outcome if companion.phase == companions.DISARMED else f"{outcome}, but could not confirm the landing"
