"""Whoever commands the craft in a simulated flight: each arms it, tells it what to do, and waits for the end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from midge import signals
from midge.autopilot import modes
from midge.safety.states import FlightState
from midge_host.flight.flight import Flight
from midge_host.flight.outcomes import OUTCOMES, names_of, outcome_of
from midge_host.flight.records import Record
from midge_host.formats.missions import MissionFile, upload

NEVER_READY = "never ready to fly"
HEIGHT = 3.0  # m, of the square and of a take-off

# In s.
_STRIDE = 1.0  # between reports of progress
_SETTLING = 0.2  # on the ground, that end the record
_TOUCHING_DOWN = 5.5  # that a landing takes, beyond its descent

_DESCENT = 0.7  # m/s, which a landing is counted on for
_STILL = 0.1  # m/s


@dataclass
class Operator(ABC):
    flight: Flight
    seconds: float  # allowed, from power-up
    progress: Callable[[float], None]
    notices: list[str] = field(default_factory=list, kw_only=True)  # for the user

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
            if self.flight.fly_on(min(left, _STRIDE), until):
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
    NEEDS = signals.POSITION, "position"  # of `State.known`, and its name

    def arm(self) -> bool:
        flight, has_stack = self.flight, self.flight.computer.has_stack
        while self._wait(lambda now: now.known & self.NEEDS[0] and not (has_stack and now.refusals)):
            if self._prepare():
                self._tell_explorer_the_time()
                return self._launch()
            flight.advance(min(self._time_left, _STRIDE))
        return False

    def refusals(self) -> list[str]:
        if reasons := super().refusals():
            return reasons
        flag, name = self.NEEDS
        return [self._why_unable() if self.flight.now.known & flag else f"no sensor gives the {name}"]

    def _prepare(self) -> bool:
        """Whether it can be launched now."""
        return self.flight.autopilot.can_fly(self.MODE)

    def _launch(self) -> bool:
        commander = self.flight.commander
        return commander.set_mode(self.MODE) and commander.arm()

    def _why_unable(self) -> str:
        return "the mode cannot be flown"


@dataclass
class FlyMission(Commanding):
    """The mission in that file, or else the one that the craft has. It lands after the last item."""

    MODE = modes.WAYPOINTS

    file: MissionFile | None = None

    def finish(self) -> str:
        for index, item in enumerate(self.file.items[:-1] if self.file else ()):
            if not item.continues:
                self._restart_after(index)
        self._wait_until_down()
        is_done = self.flight.record.waypoint.max() >= self.flight.autopilot.mission.count
        outcome = "flew the mission" if self.file else "flew the square"
        return outcome_of(self.flight, "the time was up", outcome if is_done else "landed early")

    def _restart_after(self, index: int) -> None:
        """The craft waits at that item until it is told to go on."""
        if self._wait(lambda now: now.waypoint > index or not _is_in_command(now)) and _is_in_command(self.flight.now):
            self.flight.commander.set_mode(self.MODE)

    def _prepare(self) -> bool:
        if self.file and (stack := self.flight.stack):
            self.notices = upload(self.file, stack)
            stack.autopilot.mission.then = modes.LAND
        return super()._prepare()

    def _why_unable(self) -> str:
        return "a waypoint is outside FENCE_RADIUS or FENCE_HEIGHT, or below MIN_HEIGHT"


@dataclass
class FlyMode(Commanding):
    """Takes off, flies the mode until it finishes or time runs short, and lands. A failsafe is left to itself."""

    MODE = modes.TAKE_OFF
    NEEDS = signals.ALTITUDE, "altitude"

    number: int  # TAKE_OFF goes on hovering
    name: str

    def finish(self) -> str:
        flight, outcome = self.flight, f"landed before there was time for {self.name}"
        self._ground = flight.now.estimate.position[2]
        if self._command_until(self._has_climbed):
            is_flown = self.number == self.MODE or flight.commander.set_mode(self.number)
            outcome = f"flew {self.name}" if is_flown else f"landed, as {self.name} {self._lack()}"
            if is_flown:
                self._command_until(lambda now: now.mode != self.number)
        if _is_in_command(flight.now) and self._time_left:
            flight.commander.set_mode(modes.LAND)
        self._wait_until_down()
        return outcome_of(flight, "the time was up", outcome)

    def _prepare(self) -> bool:
        """With a sensor for the position, the take-off waits for that too."""
        stack = self.flight.stack
        is_aided = stack and stack.status.fitted & (signals.GPS | signals.FLOW)
        return super()._prepare() and not (is_aided and not self.flight.now.known & signals.POSITION)

    def _launch(self) -> bool:
        return self.flight.commander.take_off(HEIGHT) and self.flight.commander.arm()

    def _why_unable(self) -> str:
        return f"the position is not known, or {HEIGHT:g} m is over FENCE_HEIGHT or below MIN_HEIGHT"

    def _lack(self) -> str:
        unknown = self.flight.autopilot.modes[self.number].needs & ~self.flight.now.known
        names = [name for name in ("ALTITUDE", "POSITION", "NORTH", "HEIGHT") if unknown & getattr(signals, name)]
        return f"needs {' and '.join(names)}, which the estimate lacks" if names else "was refused"

    def _has_climbed(self, now: Record) -> bool:
        is_there = now.setpoint.position[2] - self._ground > HEIGHT - 0.1
        return bool(is_there and abs(now.estimate.velocity[2]) < _STILL)

    def _command_until(self, until: Callable[[Record], object]) -> bool:
        """False if a failsafe takes over first, or it is time to land."""

        def must_end(now: Record) -> bool:
            landing = _TOUCHING_DOWN + (now.estimate.position[2] - self._ground) / _DESCENT
            return not _is_in_command(now) or now.t + landing > self.seconds

        return self._wait(lambda now: until(now) or must_end(now)) and not must_end(self.flight.now)


class Explore(Commanding):
    MODE = modes.EXPLORE

    def finish(self) -> str:
        self._wait_until_down()
        explorer = self.flight.explorer
        assert explorer
        return outcome_of(self.flight, "the time was up", OUTCOMES[explorer.outcome])


def _is_in_command(now: Record) -> bool:
    """The craft is armed, and no failsafe is flying it."""
    return now.state in (FlightState.ON_GROUND, FlightState.FLYING) and not now.truth.crashed
