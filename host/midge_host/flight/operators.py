"""Whoever commands the craft in a simulated flight: each arms it, tells it what to do, and waits for the end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from midge import signals
from midge.autopilot import modes
from midge_host.flight.flight import Flight
from midge_host.flight.outcomes import OUTCOMES, names_of, outcome_of
from midge_host.flight.records import Record

NEVER_READY = "never ready to fly"

# In s.
_STRIDE = 1.0  # between reports of progress
_SETTLING = 0.2  # on the ground, that end the record


@dataclass
class Operator(ABC):
    flight: Flight
    seconds: float  # allowed, from power-up
    progress: Callable[[float], None]

    def fly(self) -> str:
        """Arm once the craft accepts that, and fly until it is down or the time is up. Says how it ended."""
        return self.finish() if self.arm() else NEVER_READY

    @abstractmethod
    def arm(self) -> bool:
        """Wait until the craft is ready, and arm it. False if it never is."""

    @abstractmethod
    def finish(self) -> str:
        """The rest of `fly`."""

    def refusals(self) -> list[str]:
        """Why `arm` failed."""
        return names_of(stack.status.refusals, stack.status) if (stack := self.flight.stack) else []

    @property
    def _time_left(self) -> float:
        return max(round(self.seconds - self.flight.time, 3), 0.0)

    def _wait(self, until: Callable[[Record], object]) -> bool:
        """False if the time is up first."""
        while left := self._time_left:
            if self.flight.advance(min(left, _STRIDE), until):
                return True
            self.progress(self.flight.time / self.seconds)
        return False

    def _wait_until_down(self) -> None:
        self._wait(lambda now: now.truth.crashed if now.armed else now.truth.on_ground)
        self.flight.advance(min(self._time_left, _SETTLING))

    def _tell_explorer_the_time(self) -> None:
        if explorer := self.flight.explorer:
            explorer.time_left = min(explorer.time_left, self._time_left)


class Commanding(Operator):
    """Commands the craft as a ground station would. A bare autopilot takes the same commands."""

    MODE: int  # that it arms in

    def arm(self) -> bool:
        flight, has_stack = self.flight, self.flight.computer.has_stack
        while self._wait(lambda now: now.known & signals.POSITION and not (has_stack and now.refusals)):
            if flight.autopilot.can_fly(self.MODE):
                self._tell_explorer_the_time()
                return self._launch()
            flight.advance(min(self._time_left, _STRIDE))
        return False

    def refusals(self) -> list[str]:
        if reasons := super().refusals():
            return reasons
        return [self._why_unable() if self.flight.now.known & signals.POSITION else "the position is not known"]

    def _launch(self) -> bool:
        commander = self.flight.commander
        return commander.set_mode(self.MODE) and commander.arm()

    def _why_unable(self) -> str:
        return "the mode cannot be flown"


@dataclass
class FlyMission(Commanding):
    MODE = modes.WAYPOINTS

    name: str

    def finish(self) -> str:
        self._wait_until_down()
        is_done = self.flight.record.waypoint.max() >= self.flight.autopilot.mission.count
        return outcome_of(self.flight, "the time was up", f"flew {self.name}" if is_done else "landed early")

    def _why_unable(self) -> str:
        return "a waypoint is outside the fence, below MIN_HEIGHT, or on Earth with no GPS and compass to find it"


class Explore(Commanding):
    MODE = modes.EXPLORE

    def finish(self) -> str:
        self._wait_until_down()
        explorer = self.flight.explorer
        assert explorer
        return outcome_of(self.flight, "the time was up", OUTCOMES[explorer.outcome])
