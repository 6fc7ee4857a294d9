"""What only the autopilot's own objects can tell: its map, its route and its task. Fetching them is slow."""

import numpy as np
from numpy.typing import NDArray

from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.navigation import explorer as tasks
from midge.navigation import wall_follower
from midge.navigation._circuit import Circuit
from midge_host.flight.sortie import OUTCOMES
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.viewer.exhibit import Answer, new_edition
from midge_host.viewer.no_way import has_route, is_stalled, why_no_way
from midge_host.viewer.orders import explorer_of, why_unable

_TASKS = {
    tasks.WAITING: "Taking off",
    tasks.EXPLORING: "Exploring",
    tasks.GOING: "Going to the mark",
    tasks.ARRIVED: "Hovering at the mark",
    tasks.NO_WAY: "Going to the mark",  # by a way that has just opened
    tasks.RETURNING: "Returning home",
    tasks.FINISHED: "Taking off",  # again
}
_WALL_STATES = {
    wall_follower.IDLE: "Looking for a wall",
    wall_follower.MOVE_FORWARD: "Looking for a wall",
    wall_follower.FOLLOW_FORWARD: "Following the wall",
    wall_follower.FOLLOW_FURTHER: "Passing the wall's end",
    wall_follower.FOLLOW_CHECK: "Checking for glass",
    wall_follower.FOLLOW_TURN: "Turning a corner",
}


class Survey:
    """Places are in the room's frame, by the start alone."""

    def __init__(self, autopilot: Autopilot, start: NDArray[np.float64], radius: float) -> None:
        self._start, self._radius = start, radius
        self.map: Answer = {}
        self.refresh(autopilot)

    def refresh(self, autopilot: Autopilot) -> None:
        explorer = explorer_of(autopilot)
        plan, pilot = FloorPlan.from_grid(explorer.grid, *self._start.tolist()), explorer._pilot
        self.plan, self.why_unable = plan, why_unable(autopilot)
        cells = plan.kinds.tobytes()
        found: Answer = {"corner": plan.origin, "size": plan.cell_size, "columns": plan.kinds.shape[1], "cells": cells}
        if found != self.map:
            self.map, self.edition = found, new_edition()
        circuit = explorer._strategy if explorer.task == tasks.EXPLORING else None
        is_planned = explorer.task in (tasks.EXPLORING, tasks.GOING, tasks.RETURNING)
        ahead = slice(pilot._next, pilot._count if is_planned and not isinstance(circuit, Circuit) else 0)
        self.route = np.column_stack([pilot._xs[ahead], pilot._ys[ahead]]) + self._start
        if not autopilot.armed:
            self.state = f"Landed: {OUTCOMES[explorer.outcome]}" if explorer.finished else "Getting ready"
        elif autopilot.mode == modes.LAND or (explorer.finished and not autopilot._guidance._launching):
            self.state = "Landing"
        elif explorer.task == tasks.NO_WAY and (is_stalled(explorer) or not has_route(explorer)):
            self.state = f"No way to the mark: {why_no_way(explorer, self._radius)}"
        elif isinstance(circuit, Circuit):
            self.state = _WALL_STATES[circuit._follower.state]
        else:
            self.state = _TASKS[explorer.task]
