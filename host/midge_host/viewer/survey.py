"""What only the firmware's own objects can tell: its map, its route and its task. Fetching them is slow."""

import numpy as np
from numpy.typing import NDArray

from midge.autopilot import modes
from midge.navigation import explorer as tasks
from midge.navigation import wall_follower
from midge.stack import FlightStack
from midge_host.flight.outcomes import OUTCOMES, names_of
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.viewer.no_way import why_no_way
from midge_host.viewer.orders import explorer_of, why_unable
from midge_host.viewer.view import Answer, new_edition

_STARTING = 8000  # ms, in which a sound craft is ready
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

    def __init__(self, stack: FlightStack, start: NDArray[np.float64], radius: float) -> None:
        self._start, self._radius = start, radius
        self.map: Answer = {}
        self.refresh(stack)

    def refresh(self, stack: FlightStack) -> None:
        explorer, autopilot, status = explorer_of(stack), stack.autopilot, stack.status
        plan = FloorPlan.from_grid(explorer.grid, *self._start.tolist())
        self.plan, self.why_unable = plan, why_unable(stack)
        cells = plan.kinds.tobytes()
        found: Answer = {"corner": plan.origin, "size": plan.cell_size, "columns": plan.kinds.shape[1], "cells": cells}
        if found != self.map:
            self.map, self.edition = found, new_edition()
        self.route = np.reshape(explorer.route(), (-1, 2)) + self._start
        if status.failsafe:
            self.state = f"Failsafe: {', '.join(names_of(status.failsafe, status))}"
        elif not status.armed and explorer.finished:
            self.state = f"Landed: {OUTCOMES[explorer.outcome]}"
        elif not status.armed:
            reasons = ", ".join(names_of(status.refusals, status)) if stack.events.time > _STARTING else ""
            self.state = f"Will not arm: {reasons}" if reasons else "Getting ready"
        elif autopilot.mode == modes.LAND or (explorer.finished and not autopilot.guidance.route.is_launching):
            self.state = "Landing"
        elif explorer.task == tasks.NO_WAY and (explorer.is_stalled or not explorer.has_route):
            self.state = f"No way to the mark: {why_no_way(explorer, self._radius)}"
        elif explorer.wall_state is not None:
            self.state = _WALL_STATES[explorer.wall_state]
        else:
            self.state = _TASKS[explorer.task]
