"""The files that a flight leaves of its map."""

import numpy as np

from midge.navigation import map_file
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW, Grid
from midge_host.formats.maps.floor_plan import FloorPlan
from midge_host.formats.maps.ros import ros_files

MAP_FILES = ("map.csv", "map.yaml", "map.pgm", "map.txt")
_NAMES = {FREE: "free", WALL: "wall", WINDOW: "window"}


def map_files(grid: Grid, x: float, y: float, heading: float) -> dict[str, bytes]:
    """Each of `MAP_FILES`. In the room, the map's origin is at (x, y) and its x axis has that heading (rad).

    All are in the room's frame but map.txt, which is the map as the board saves it.
    """
    plan = FloorPlan.from_grid(grid, x, y, heading)
    return {"map.csv": _table(plan), **ros_files(plan, "map"), "map.txt": b"".join(map_file.lines(grid))}


def _table(plan: FloorPlan) -> bytes:
    """The centre and the kind of each known cell."""
    rows, columns = np.nonzero(plan.kinds != UNKNOWN)
    cells = zip(plan.centres(columns, rows).tolist(), plan.kinds[rows, columns].tolist(), strict=True)
    return ("x,y,kind\n" + "".join(f"{x:z.4f},{y:z.4f},{_NAMES[kind]}\n" for (x, y), kind in cells)).encode()
