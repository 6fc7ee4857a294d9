"""Reads the craft's map as an operator would, when the explorer finds no way. Places are in m on that map."""

from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from midge.navigation.explorer import Explorer
from midge.navigation.grid import FREE, WALL, WINDOW
from midge_host.formats.maps.floor_plan import FloorPlan

Place = tuple[float, float]
Cells = NDArray[np.bool_]

# In m.
_STAND_OFF = 0.13  # that the explorer keeps between the craft and a wall
_BLOCK_REACH = 0.25  # east or north, from a block's centre to the cells that map it
_GOOD_VIEW = 1.5  # from the craft's rim, within which the sonar too clears what has gone


def why_no_way(explorer: Explorer, radius: float) -> str:
    plan, craft = _plan_and_craft(explorer)
    mark, is_solid = explorer.goal.components(), np.isin(plan.kinds, (WALL, WINDOW))
    if not (cell := plan.cell_at(*mark)):
        return "it is beyond the edge of the map"
    if _grown(plan, is_solid, radius + _STAND_OFF)[cell[::-1]]:
        return f"it is too near a wall for a craft {2.0 * radius:.2f} m wide"
    if explorer.has_route:
        return "the craft was held up by something that its map lacks"
    is_seen_through = (plan.kinds == FREE) & ~_grown(plan, is_solid, plan.cell_size)  # a mapped wall has pinholes
    if (_reached(plan, is_seen_through, craft) & _reached(plan, ~_grown(plan, is_solid, radius), mark)).any():
        return f"the gaps are too narrow; the craft needs about {explorer.narrowest_gap:.1f} m"
    if _first_solid(plan, craft, mark) == WINDOW:
        return "it is behind glass, or a gap that echoes like glass"
    return "on the map, walls shut it off"


def place_to_look_from(
    explorer: Explorer, radius: float, openings: Iterable[Place], walls: NDArray[np.float64], mark: Place
) -> tuple[Place, Place] | None:
    """Of the openings that the map still has closed, the nearest to the mark that can be seen; and from where.

    Openings and walls are the centres of blocks. A cell that a standing wall accounts for closes no opening.
    """
    plan, craft = _plan_and_craft(explorer)
    is_solid = np.isin(plan.kinds, (WALL, WINDOW))
    is_roomy = (plan.kinds == FREE) & ~_grown(plan, is_solid, radius + 2.0 * _STAND_OFF + plan.cell_size)
    rows, columns = np.nonzero(is_roomy & _reached(plan, ~_grown(plan, is_solid, 0.75 * radius), craft))
    places, mapped = plan.centres(columns, rows), plan.centres(*np.nonzero(is_solid)[::-1])
    for opening in sorted(openings, key=lambda place: np.hypot(*np.subtract(place, mark))):
        if len(places) and any(not len(_within_reach(walls, cell)) for cell in _within_reach(mapped, opening)):
            distances = np.hypot(*(places - opening).T)
            if distances.min() < radius + _GOOD_VIEW:
                x, y = places[np.argmin(distances + 0.5 * np.hypot(*(places - craft).T))].tolist()  # on its own side
                return opening, (x, y)
    return None


def _within_reach(places: NDArray[np.float64], centre: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(places[np.abs(places - np.asarray(centre)).max(axis=1) < _BLOCK_REACH])


def _plan_and_craft(explorer: Explorer) -> tuple[FloorPlan, Place]:
    return FloorPlan.from_grid(explorer.grid), (explorer.localiser.x, explorer.localiser.y)


def _first_solid(plan: FloorPlan, start: Place, end: Place) -> int | None:
    """The kind of cell that the straight line meets."""
    cells = (plan.cell_at(x, y) for x, y in np.linspace(start, end, 4 * max(plan.kinds.shape)).tolist())
    kinds = (int(plan.kinds[cell[::-1]]) for cell in cells if cell)
    return next((kind for kind in kinds if kind in (WALL, WINDOW)), None)


def _grown(plan: FloorPlan, cells: Cells, distance: float) -> Cells:
    """With all whose centres are within that many m of one's."""
    reach, (rows, columns) = int(distance / plan.cell_size), cells.shape
    padded, grown = np.pad(cells, reach), cells.copy()
    for row, column in product(range(2 * reach + 1), repeat=2):
        if np.hypot(row - reach, column - reach) * plan.cell_size <= distance:
            grown |= padded[row : row + rows, column : column + columns]
    return grown


def _reached(plan: FloorPlan, is_open: Cells, start: Place) -> Cells:
    """The open cells that are joined to that place's. Whole runs are taken at once, since each frame may ask."""
    reached: Cells = np.zeros_like(is_open)
    if cell := plan.cell_at(*start):
        reached[cell[::-1]] = True
    is_open, lines = is_open | reached, np.indices(is_open.shape)
    runs = [np.cumsum(~is_open, axis) * max(is_open.shape) + lines[1 - axis] for axis in (0, 1)]  # each has a number
    count = 0
    while count < reached.sum():
        count = int(reached.sum())
        for run in runs:
            reached = is_open & np.isin(run, run[reached])
    return reached
