"""The flight that `midge fly` makes: what is flown, in what world, and who commands it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.autopilot.companion import Companion, Controls
from midge.control.airframe import Airframe
from midge.navigation import explorer as exploring
from midge.navigation.explorer import Explorer
from midge.navigation.grid import Grid
from midge.numerics.spatial import Vector3
from midge.signals import CHANNELS, FLOW, GPS
from midge.stack import FlightStack
from midge_host.flight.attachment import Attachment
from midge_host.flight.companion.attachment import CompanionMode
from midge_host.flight.companion.operator import StartCompanion, controls_for
from midge_host.flight.companion.stock_controller import Model
from midge_host.flight.flight import Flight
from midge_host.flight.mavlink.attachment import Mavlink
from midge_host.flight.mavlink.operator import GroundStation
from midge_host.flight.mavlink.udp import Address
from midge_host.flight.operators import HEIGHT, Explore, FlyMission, FlyMode, Operator
from midge_host.flight.pilot import Pilot
from midge_host.flight.simulated_board import AIDS, INDOOR_PARTS, calibrated, simulated_board, without_pauses
from midge_host.formats.maps.room import Room
from midge_host.formats.missions import MissionFile
from midge_host.runtimes.runtime import On
from midge_host.simulator.conditions import Fault, Place
from midge_host.simulator.conditions_file import Conditions
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.world import World
from midge_host.vehicle.stack import stack_from_board
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import Board, ClassName, Code
from midge_tools.targets.boards.explorer import EXPLORING_PARTS

STRATEGIES = {"explore": exploring.EXPLORE, "wall": exploring.WALL}
SQUARE = ((0.0, 0.0), (10.0, 0.0), (10.0, 10.0), (0.0, 10.0), (0.0, 0.0))  # m east and north of the start
HOLD = "hold"
OUTDOOR_SETTINGS = ("wind", "gusts", "aid")
INDOOR_SETTINGS = ("strategy", "drift_correction", "map_size", "cell_size", "map_start")

_COMMON = ("seed", "seconds", "heading", "mass_scale", "thrust_scale")
_EXPLORING_TIMES = (20.0, 3600.0)  # s, the range of EXP_TIME

Progress = Callable[[float], None]


def _unseen(fraction: float) -> None:
    pass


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

    companion: bool = False
    sticks: str = "tilt"
    mavlink: Address | None = None

    board: Board | None = None
    controller: ClassName | None = None
    estimator: ClassName | None = None
    mode: ClassName | str | None = None
    mission: MissionFile | None = None
    parameters: Mapping[str, float | str] = field(default_factory=dict)
    conditions: Conditions = field(default_factory=Conditions)

    faults: tuple[Fault, ...] = ()  # beside those of the conditions

    @property
    def flown_board(self) -> Board:
        """With the flags' classes in its code. The simulator's own has no receiver if it has a ground station."""
        roles = [*(INDOOR_PARTS if self.room else AIDS[self.aid]), "link" if self.mavlink else "receiver"]
        board = self.board or simulated_board([*roles, "battery"] if self.vehicle.battery else roles)
        if not (self.vehicle.battery or (self.conditions.vehicle or self.vehicle).battery):  # nothing to measure
            board = replace(board, parts={role: part for role, part in board.parts.items() if role != "battery"})
        code = board.code
        is_new = isinstance(self.mode, ClassName) and self.mode not in code.modes
        own_modes = (*code.modes, cast(ClassName, self.mode)) if is_new else code.modes
        return replace(
            board, code=Code(self.controller or code.controller, self.estimator or code.estimator, own_modes)
        )

    def world(self) -> World:
        home, fitted = self.mission and self.mission.home, self.flown_board.fitted
        faulty = {fault.sensor for fault in (*self.faults, *self.conditions.draw(self.seed).faults)}
        if "radio" in faulty and not fitted & CHANNELS:
            raise MidgeError("the conditions have a fault of 'radio', but this flight's board has no [receiver]")
        if "link" in faulty and (self.companion or self._is_flown_by_eye):
            raise MidgeError("the conditions have a fault of 'link', but no ground station commands this flight")
        return make_world(
            self.vehicle,
            seed=self.seed,
            room=self.room,
            heading=math.radians(self.heading),
            wind=(self.wind, 0.0, 0.0),
            gusts=self.gusts,
            faults=self.faults,
            fitted=fitted,
            place=Place(*home) if home else Place(),
            conditions=self.conditions,
        )

    def stack(self) -> FlightStack:
        """It is told nothing of the room or of the start."""
        board, (least, most) = self.flown_board, _EXPLORING_TIMES
        if self.room and (missing := sorted(EXPLORING_PARTS - set(board.parts))):
            raise MidgeError(f"{board.name} cannot explore a room, since it has no [{'], ['.join(missing)}]")
        stack = stack_from_board(board, self._airframe(), self._explorer() if self.room else None)
        time_limit = {"EXP_TIME": min(max(self.seconds, least), most)} if self.room and not self.mavlink else {}
        calibrated(stack, {**time_limit, **self.parameters})
        self._give_square(stack.autopilot)
        return stack if self.board else without_pauses(stack)

    def autopilot(self) -> Autopilot:
        """A bare one, for the same flight with no arming checks or failsafes."""
        autopilot = Autopilot(self._airframe(), explorer=self._explorer() if self.room else None)
        self._give_square(autopilot)
        return autopilot

    def narrowest_gap(self) -> float:
        """The m that the explorer needs between two walls, for this craft."""
        explorer = self._explorer()
        Autopilot(self.vehicle.airframe(), explorer=explorer)  # which fits it to the craft
        return explorer.narrowest_gap

    def controls(self) -> Controls:
        """The companion's."""
        return controls_for(self._airframe(), self.sticks)

    def flight(self, on: On = "native", *, record_rate: float = 50.0) -> Flight:
        if self.companion:
            return self.companion_flight(on)
        attachments: list[Attachment] = [Mavlink()] if self.mavlink else []
        if self.flown_board.driver_files:
            from midge_host.flight.own_drivers import own_drivers  # which needs the compiler

            attachments += own_drivers(self.flown_board)
        return Flight(
            self.world(),
            self.stack(),
            on,
            attachments=attachments,
            record_rate=record_rate,
            keep=self.seconds,
        )

    def companion_flight(
        self, on: On = "native", *, model: Model | None = None, controls: Controls | None = None
    ) -> Flight:
        """A bare autopilot is the heart of the other controller, and only the companion runs on `on`."""
        companion = Companion(controls or self.controls(), self._explorer(), self.vehicle.airframe().battery)
        attachment = CompanionMode(companion, model or Model(self.sticks), on)
        return Flight(self.world(), Autopilot(self._airframe()), attachments=[attachment], keep=self.seconds)

    def settings(self) -> dict[str, object]:
        """Those that have an effect on this flight, for its summary."""
        names = (*_COMMON, *(INDOOR_SETTINGS if self.room else OUTDOOR_SETTINGS))
        found = {"vehicle": self.vehicle.name, **{name: getattr(self, name) for name in names}}
        if self.board:
            found.pop("aid", None)
        code, mission = self.flown_board.code, self.mission.path.name if self.mission else None
        named = {"board": self.board and self.board.name, "controller": code.controller, "estimator": code.estimator}
        named |= {"mode": self.mode, "mission": mission}
        found |= {name: str(value) for name, value in named.items() if value}
        found |= {"conditions": self.conditions.name} if self.conditions != Conditions() else {}
        found |= {"parameters": dict(self.parameters)} if self.parameters else {}
        if self.companion:
            found |= {"sticks": self.sticks, "companion": True}
        return found | ({"mavlink": f"udpout:{self.mavlink}"} if self.mavlink else {})

    def can_be_timed(self, on: str) -> bool:
        """Whether a flight on a `TickTimer` is the very flight that this runtime makes.

        A companion's flight has the other controller's ticks, and a ground station's commands cannot be had twice.
        """
        return not self.companion and (on == "native" if self.mavlink else on != "cpython")

    def operator(self, flight: Flight, progress: Progress = _unseen) -> Operator:
        common = flight, self.seconds, progress
        if self.mavlink:
            return GroundStation(*common, self.mavlink)
        if self.room:
            return StartCompanion(*common) if self.companion else Explore(*common)
        if self.mode:
            return FlyMode(*common, *self.mode_to_fly())
        return Pilot(*common) if self._is_flown_by_eye else FlyMission(*common, self.mission)

    def mode_to_fly(self) -> tuple[int, str]:
        """Its number and its name."""
        own = [(modes.FIRST_OWN + i, one) for i, one in enumerate(self.flown_board.code.modes)]
        for number, one in own:
            if self.mode == one or str(self.mode).lower() == one.name.lower():
                return number, one.name
        if str(self.mode).lower() != HOLD:
            names = ", ".join([HOLD, *(one.name for _, one in own)])
            raise MidgeError(f"unknown mode {self.mode!r}: choose {names}, or give your own as FILE:Class")
        return modes.TAKE_OFF, HOLD

    def fly(self, flight: Flight, progress: Progress = _unseen) -> str:
        return self.operator(flight, progress).fly()

    def arm(self, flight: Flight) -> bool:
        return self.operator(flight).arm()

    def finish(self, flight: Flight) -> str:
        return self.operator(flight).finish()

    @property
    def _is_flown_by_eye(self) -> bool:
        is_commanded = self.mode or self.mission or self.mavlink
        return self.flown_board.fitted & (GPS | FLOW | CHANNELS) == CHANNELS and not is_commanded

    def _airframe(self) -> Airframe:
        return self.vehicle.airframe(self.mass_scale, self.thrust_scale)

    def _give_square(self, autopilot: Autopilot) -> None:
        if not (self.room or self.mavlink or self.mode or self.mission):
            for east, north in SQUARE:
                autopilot.mission.add(Vector3(east, north, HEIGHT))

    def _explorer(self) -> Explorer:
        self.vehicle.require_explorable()
        try:
            return Explorer(
                strategy=STRATEGIES[self.strategy],
                time_limit=self.seconds,
                correct_drift=self.drift_correction,
                speed=self.flown_board.explorer.speed,
                grid=Grid(*self.map_size, self.cell_size, self.map_start),
                radius=self.vehicle.radius,
            )
        except ValueError as error:
            raise MidgeError(f"{error}; check --map-size, --cell-size and --map-start") from None
