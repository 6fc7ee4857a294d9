"""The flight that `midge fly` makes: a square outdoors, or the exploration of a room."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from midge import signals
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.navigation import explorer as exploring
from midge.navigation.explorer import Explorer
from midge.navigation.grid import Grid
from midge.numerics.spatial import Vector3
from midge_host.flight.flight import Flight
from midge_host.flight.records import Record
from midge_host.formats.maps.room import Room
from midge_host.runtimes.runtime import On
from midge_host.simulator.conditions import Fault
from midge_host.simulator.setup import OUTDOOR_SENSORS, make_world
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.world import World
from midge_tools.errors import MidgeError

STRATEGIES = {"explore": exploring.EXPLORE, "wall": exploring.WALL}
AIDS = {"both": OUTDOOR_SENSORS, "gps": OUTDOOR_SENSORS & ~signals.FLOW, "flow": OUTDOOR_SENSORS & ~signals.GPS}
SQUARE = ((0.0, 0.0), (10.0, 0.0), (10.0, 10.0), (0.0, 10.0), (0.0, 0.0))  # m east and north of the start
HEIGHT = 3.0  # m, of the square

_ARMING_PERIOD = 0.1  # s between attempts
_STRIDE = 1.0  # s between reports of progress
_SETTLING = 0.2  # s on the ground that end the record
OUTCOMES = {
    exploring.UNDECIDED: "landed early",
    exploring.EXPLORED: "explored",
    exploring.EDGE_OF_MAP: "explored up to the map's edge",
    exploring.CALLED_HOME: "called home",
    exploring.OUT_OF_TIME: "came down as its time or battery ran out",
    exploring.LASER_FAILED: "came home with a failed laser",
    exploring.NO_WAY_HOME: "found no way home",
    exploring.SONAR_FAILED: "landed with a failed sonar",
    exploring.POSITION_LOST: "landed with its position lost",
}


@dataclass(frozen=True)
class Sortie:
    """Each field is a flag of `midge fly`, in its units."""

    vehicle: Vehicle = field(default_factory=Vehicle.load)
    room: Room | None = None
    seed: int = 0
    seconds: float = 300.0
    heading: float = 0.0
    mass_scale: float = 1.0
    thrust_scale: float = 1.0

    wind: float = 0.0
    gusts: float = 0.0
    aid: str = "both"

    strategy: str = "explore"
    drift_correction: bool = True
    map_size: tuple[float, float] = (16.0, 16.0)
    cell_size: float = 0.125
    map_start: tuple[float, float] | None = None

    faults: tuple[Fault, ...] = ()  # it has no flag

    def world(self) -> World:
        return make_world(
            self.vehicle,
            seed=self.seed,
            room=self.room,
            heading=math.radians(self.heading),
            wind=(self.wind, 0.0, 0.0),
            gusts=self.gusts,
            faults=self.faults,
            fitted=None if self.room else AIDS[self.aid],
        )

    def autopilot(self) -> Autopilot:
        """It is told nothing of the room or of the start."""
        airframe = self.vehicle.airframe(self.mass_scale, self.thrust_scale)
        if self.room:
            return Autopilot(airframe, explorer=self._explorer())
        autopilot = Autopilot(airframe)
        for east, north in SQUARE:
            autopilot.mission.add(Vector3(east, north, HEIGHT))
        return autopilot

    def narrowest_gap(self) -> float:
        """The m that the explorer needs between two walls, for this craft."""
        explorer = self._explorer()
        Autopilot(self.vehicle.airframe(), explorer=explorer)  # which fits it to the craft
        return explorer.narrowest_gap

    def flight(self, on: On = "native") -> Flight:
        return Flight(self.world(), self.autopilot(), on, keep=self.seconds)

    def can_be_timed(self, on: str) -> bool:
        """Whether a flight on a `TickTimer` is the very flight that this runtime makes."""
        return on != "cpython"

    def fly(self, flight: Flight, progress: Callable[[float], None] = lambda fraction: None) -> str:
        """Arm once the autopilot accepts that, and fly until it disarms or the time is up. Says how it ended."""
        return self.finish(flight, progress) if self.arm(flight) else "never ready to fly"

    def finish(self, flight: Flight, progress: Callable[[float], None] = lambda fraction: None) -> str:
        while (left := self._time_left(flight)) and not flight.advance(min(left, _STRIDE), _is_over):
            progress(flight.time / self.seconds)
        is_over = _is_over(flight.now)
        flight.advance(min(self._time_left(flight), _SETTLING))
        if flight.now.truth.crashed:
            return "crashed"
        if not is_over:
            return f"{'armed on the ground' if flight.now.truth.on_ground else 'still flying'} when the time was up"
        autopilot = flight.autopilot
        if autopilot.explorer:
            return OUTCOMES[autopilot.explorer.outcome]
        return "flew the square" if autopilot.mission.current == len(SQUARE) else "landed early"

    def arm(self, flight: Flight) -> bool:
        mode = modes.EXPLORE if self.room else modes.WAYPOINTS
        while flight.advance(self._time_left(flight), lambda now: now.known & signals.POSITION):
            autopilot = flight.autopilot
            if autopilot.set_mode(mode) and autopilot.arm():
                if autopilot.explorer:
                    autopilot.explorer.time_left = min(autopilot.explorer.time_left, self._time_left(flight))
                return True
            flight.advance(min(self._time_left(flight), _ARMING_PERIOD))
        return False

    def _time_left(self, flight: Flight) -> float:
        return max(round(self.seconds - flight.time, 3), 0.0)

    def _explorer(self) -> Explorer:
        self.vehicle.require_explorable()
        try:
            return Explorer(
                strategy=STRATEGIES[self.strategy],
                time_limit=self.seconds,
                correct_drift=self.drift_correction,
                grid=Grid(*self.map_size, self.cell_size, self.map_start),
                radius=self.vehicle.radius,
            )
        except ValueError as error:
            raise MidgeError(f"{error}; check --map-size, --cell-size and --map-start") from None


def _is_over(now: Record) -> bool:
    return bool(not now.armed or now.truth.crashed)
