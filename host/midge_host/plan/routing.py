"""Runs the firmware's planner on a floor plan."""

import math
import struct
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from midge.navigation.clearance import Clearance
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW
from midge.navigation.planner import FOUND, SEARCHING, Cell, Planner
from midge_host.formats.maps.floor_plan import FloorPlan, MapError
from midge_host.runtimes.job import Backend
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import start
from midge_host.runtimes.session import Session
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError

Place = tuple[float, float]

_KERNEL = Path(__file__).with_name("kernels") / "plan_kernel.py"
_STEPS = 2000  # of the planner, between two words with the runtime
_OBSTACLES = {WALL: "inside a wall", WINDOW: "inside glass", UNKNOWN: "in unknown space, which does not count as free"}


@dataclass(frozen=True)
class Route:
    path: NDArray[np.float64]  # the centre of each cell from start to goal, as x and y
    length: float  # through those centres
    corners: list[int]  # the rows of the path at which it starts, turns and ends


class Router:
    """Starts the runtime only once it has a sound question. Call `close`."""

    def __init__(self, runtime: str) -> None:
        self._runtime = runtime
        self._modules = HostModules(Sources([_KERNEL]))
        self._kernel = self._modules.get(_KERNEL.stem)
        self._backend: Backend | None = None

    def close(self) -> None:
        if self._backend:
            self._backend.close()

    def route(self, plan: FloorPlan, origin: Place, goal: Place, clearance: float = 0.0) -> Route:
        """The shortest way. A `MapError` says why there is none."""
        ends = np.array([_free_cell(plan, "start", origin), _free_cell(plan, "goal", goal)])
        is_free = plan.kinds == FREE
        columns, rows = (np.flatnonzero(is_free.any(axis=axis)) for axis in (0, 1))
        corner = (columns[0], rows[0])  # of the part that has free cells, which is all that the planner needs
        obstacles = ~is_free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        outcome, cells = self._search(obstacles, ends - corner, clearance / plan.cell_size)
        if outcome == FOUND:
            return _through(plan, cells + corner)

        margin = f"a clearance of {clearance:g} {plan.unit}"
        if outcome == self._kernel.START_IS_TIGHT:
            raise MapError(f"the start {_show(origin)} is too near a wall: {_too_near(plan, ends[0], margin)}")
        if outcome == self._kernel.GOAL_IS_TIGHT:
            raise MapError(f"the goal {_show(goal)} is too near a wall: {_too_near(plan, ends[1], margin)}")
        raise MapError(f"no path from {_show(origin)} to {_show(goal)}" + (f" with {margin}" if clearance else ""))

    def _search(
        self, obstacles: NDArray[np.bool_], ends: NDArray[np.int_], radius: float
    ) -> tuple[int, NDArray[np.int16]]:
        rows, columns = obstacles.shape
        terrain = Clearance(columns, array("h", obstacles.astype(np.int16).tobytes()), radius)
        capacity = max(256, obstacles.size // 16)  # so that refilling the open list never takes most of the time
        planner = Planner(columns, rows, capacity=capacity, steps=_STEPS, precise=True)
        journey = self._kernel.Journey(terrain, planner, *(Cell(*end) for end in ends.tolist()))

        self._backend = self._backend or start(self._runtime, self._modules)
        outbox, path, outcome = bytearray(self._kernel.OUTBOX_SIZE), bytearray(), SEARCHING
        try:
            with Session(self._backend, journey.step, bytearray(1), outbox).stepping() as step:
                while outcome == SEARCHING:
                    step()
                    outcome, count = struct.unpack_from(self._kernel.HEADER, outbox)
                    path += outbox[4 : 4 + 4 * count]
        except (MidgeError, MemoryError) as error:
            if self._runtime in ("cpython", "native") or "MemoryError" not in repr(error):
                raise
            raise MapError(f"{columns} by {rows} cells do not fit in MicroPython's heap; use --on native") from error
        return outcome, np.frombuffer(path, "<i2").reshape(-1, 2)


def _free_cell(plan: FloorPlan, name: str, place: Place) -> tuple[int, int]:
    if plan.unit == "cells" and any(number % 1 for number in place):
        raise MapError(f"the {name} {_show(place)} is not a cell; give a column and a row, as whole numbers")
    cell = plan.cell_at(*place)
    if cell is None:
        raise MapError(f"the {name} {_show(place)} is outside the map, {_extent(plan)}")
    kind = int(plan.kinds[cell[1], cell[0]])
    if kind != FREE:
        raise MapError(f"the {name} {_show(place)} is {_OBSTACLES[kind]}")
    return cell


def _extent(plan: FloorPlan) -> str:
    rows, columns = plan.kinds.shape
    rim = 0.0 if plan.unit == "cells" else 0.5
    left, right, bottom, top = -rim, columns - 1 + rim, -rim, rows - 1 + rim
    corners = plan.centres([left, right, right, left], [bottom, bottom, top, top]).round(3).tolist()
    if plan.yaw:
        return "whose corners are at " + "  ".join(map(_show, corners))
    return f"which runs from {_show(corners[0])} to {_show(corners[2])}"


def _too_near(plan: FloorPlan, cell: NDArray[np.int_], margin: str) -> str:
    return f"the centre of its cell, {_show(plan.centres(*cell).round(3).tolist())}, does not have {margin}"


def _show(place: Place) -> str:
    return f"{place[0]:z.10g},{place[1]:z.10g}"


def _through(plan: FloorPlan, cells: NDArray[np.int_]) -> Route:
    moves = np.diff(cells, axis=0)
    diagonals = int(moves.all(axis=1).sum())
    turns = np.flatnonzero(np.diff(moves, axis=0).any(axis=1)) + 1
    length = (len(moves) - diagonals + diagonals * math.sqrt(2)) * plan.cell_size
    return Route(plan.centres(*cells.T), length, sorted({0, *turns.tolist(), len(moves)}))
