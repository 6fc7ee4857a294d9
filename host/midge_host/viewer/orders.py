"""Commands an exploring craft between its steps, as a ground station would. Places are on its map."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from midge import signals
from midge.autopilot import modes
from midge.navigation import explorer as tasks
from midge.navigation.explorer import Explorer
from midge.numerics.spatial import Vector3
from midge.stack import FlightStack
from midge_host.flight.flight import Flight
from midge_host.flight.outcomes import names_of
from midge_host.flight.records import Record
from midge_host.viewer.no_way import Place, place_to_look_from

_SHORTEST_FLIGHT = 30.0  # s of battery, below which the craft stays down
_RETRY = 1.0  # s between looks at a map that had no way
_REST = 8.0  # s before a craft that got nowhere tries again
_NEAR = 0.5  # m from a lookout, which is as good as there
_IN_ONE_LOOK = 1.0  # m around an opening


class Orders:
    """An order waits until the craft is aloft, and makes it take off. The first is to explore.

    A mark stands until it is reached. While there is no way, the craft is sent to look at walls that were rubbed out.
    """

    def __init__(self, flight: Flight, radius: float) -> None:
        self._flight, self._radius = flight, radius
        self._waiting: Callable[[FlightStack], bool] | None = _explore
        self.goal: Place | None = None
        self._lookout: Place | None = None  # where it has been sent, to see an opening
        self._opening: Place | None = None  # the one that it is to see
        self._openings: set[Place] = set()  # not yet looked at
        self._walls: NDArray[np.float64] = np.empty((0, 2))
        self._stopped_at = self._next_try = 0.0  # s

    def explore(self) -> None:
        self._waiting, self.goal = _explore, None

    def go_to(self, x: float, y: float) -> None:
        self._waiting, self.goal, self._lookout = _going_to(x, y), (x, y), None

    def go_home(self) -> None:
        self._waiting = _go_home if self._flight.now.mode == modes.EXPLORE else None
        self.goal = None

    def note_walls(self, standing: NDArray[np.float64], built: set[Place], rubbed_out: set[Place]) -> None:
        """By the centres of their blocks. The craft's map loses a wall only once its own sensors see that."""
        self._walls, self._openings = standing, (self._openings - built) | rubbed_out
        self._next_try = min(self._next_try, self._flight.time + _RETRY)
        if self.goal and self._lookout and self._opening in built:
            self.go_to(*self.goal)

    def errand(self, now: Record) -> str | None:
        """What the craft is doing, where the explorer's task would mislead."""
        if self.goal and self._lookout and now.task in (tasks.GOING, tasks.ARRIVED, tasks.NO_WAY):
            return "Going to look: a wall on its map was rubbed out"
        return "Hovering" if self._waiting and now.task in (tasks.ARRIVED, tasks.NO_WAY) else None

    def follow_up(self, now: Record) -> None:
        """Call it between steps. It fetches the stack only while an order waits, or to try a mark again."""
        if now.failsafe:  # an order would take the craft over from it
            self._waiting = self.goal = None
        if not (self._waiting or now.armed):
            self.goal = None
        has_looked = self._lookout and math.dist(self._lookout, now.map_pose[:2]) < _NEAR
        if self._waiting or not (now.task == tasks.NO_WAY or (has_looked and now.task in (tasks.GOING, tasks.ARRIVED))):
            self._stopped_at = now.t
        elif self.goal and now.t >= self._next_try:
            is_settled = now.t - self._stopped_at > _REST and not self._openings  # and a fetch is slow
            self._next_try = now.t + (_REST if is_settled else _RETRY)
            self._try_again(self.goal, now.t - self._stopped_at)
        if not (self._waiting and now.known & signals.POSITION) or now.refusals:
            return
        stack = stack_of(self._flight)
        if not (now.armed and now.mode == modes.EXPLORE):
            stack.commander.trust_map()  # nobody carries a simulated craft off
            if stack.commander.set_mode(modes.EXPLORE):
                stack.commander.arm()
        elif self._waiting(stack) or explorer_of(stack).task == tasks.RETURNING:
            self._waiting = None

    def _try_again(self, mark: Place, stopped_for: float) -> None:
        explorer = explorer_of(stack_of(self._flight))
        if self._lookout or (explorer.has_route and (stopped_for > _REST or not explorer.is_stalled)):
            self.go_to(*mark)
        elif self._openings and (look := place_to_look_from(explorer, self._radius, self._openings, self._walls, mark)):
            self._opening, self._lookout = look
            self._openings = {other for other in self._openings if math.dist(other, look[0]) > _IN_ONE_LOOK}
            self._waiting = _going_to(*self._lookout)


def why_unable(stack: FlightStack) -> str | None:
    """To explore, or to go to a mark."""
    explorer, status = explorer_of(stack), stack.status
    if status.failsafe:
        return f"The vehicle is in a failsafe: {', '.join(names_of(status.failsafe, status))}."
    if explorer.time_left < _SHORTEST_FLIGHT or explorer.outcome == tasks.OUT_OF_TIME:
        return "The battery is nearly flat. Reset to fly again."
    is_ending = status.armed and (stack.autopilot.mode == modes.LAND or not explorer.finished)
    return (
        "The vehicle has given up, and must land first." if is_ending and explorer.outcome > tasks.CALLED_HOME else None
    )


def explorer_of(stack: FlightStack) -> Explorer:
    assert stack.autopilot.explorer
    return stack.autopilot.explorer


def stack_of(flight: Flight) -> FlightStack:
    assert flight.stack
    return flight.stack


def _is_aloft(explorer: Explorer) -> bool:
    return tasks.WAITING < explorer.task < tasks.FINISHED


def _going_to(x: float, y: float) -> Callable[[FlightStack], bool]:
    return lambda stack: stack.commander.go_to(Vector3(x, y, 0.0))


def _explore(stack: FlightStack) -> bool:
    """A take-off ends by starting the exploration, unless it was called home. Then, or aloft, it needs telling."""
    explorer = explorer_of(stack)
    if _is_aloft(explorer) and explorer.task != tasks.EXPLORING:
        explorer.task = tasks.FINISHED
        explorer.start(stack.autopilot.state)
    return _is_aloft(explorer) or explorer.outcome != tasks.CALLED_HOME


def _go_home(stack: FlightStack) -> bool:
    explorer = explorer_of(stack)
    explorer.go_home()
    return _is_aloft(explorer)
