"""A map of any format, and where its cells lie."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from midge.navigation.evidence import IS_GLASS, IS_WALL, OFTEN_CLEARED, SEEN_BY_LASER
from midge.navigation.grid import FREE, UNKNOWN, WALL, WINDOW, Grid
from midge.navigation.planner import LONGEST_SIDE
from midge_tools.errors import MidgeError

MOST_CELLS = 4096 * 4096
SIZE_LIMIT = f"a map may have at most {MOST_CELLS:,} cells, and {LONGEST_SIDE:,} along a side"


class MapError(MidgeError):
    """A map that cannot be read, or a path that cannot be planned."""


def check_size(columns: int, rows: int, place: str) -> None:
    if columns * rows > MOST_CELLS or max(columns, rows) > LONGEST_SIDE:
        raise MapError(f"{place}: the map is {columns} by {rows} cells; {SIZE_LIMIT}")


@dataclass(frozen=True)
class FloorPlan:
    kinds: NDArray[np.uint8]  # [row, column]: the grid's UNKNOWN, FREE, WALL or WINDOW
    cell_size: float
    origin: tuple[float, float] = (0.0, 0.0)  # the outer corner of cell (0, 0)
    yaw: float = 0.0  # rad, anticlockwise from x to the direction in which columns are counted
    unit: str = "m"  # or "cells", when places are whole numbers

    @classmethod
    def from_grid(cls, grid: Grid, x: float = 0.0, y: float = 0.0, heading: float = 0.0) -> Self:
        """The firmware's map, in a frame in which its own origin is at (x, y) and its x axis has that heading (rad)."""
        evidence, corner = grid.evidence, grid.origin.rotated(heading)
        stored = np.frombuffer(evidence.cells, np.uint8).reshape(grid.rows, grid.columns)
        cells = np.roll(stored, (-evidence.y.first, -evidence.x.first), (0, 1))
        is_free = (cells & SEEN_BY_LASER != 0) | ((cells > 0) & (cells <= OFTEN_CLEARED))  # as in `Grid.kind`
        kinds = np.select([cells & IS_WALL != 0, cells & IS_GLASS != 0, is_free], [WALL, WINDOW, FREE], UNKNOWN)
        return cls(kinds.astype(np.uint8), grid.cell_size, (x + corner.x, y + corner.y), heading)

    def centres(self, columns: ArrayLike, rows: ArrayLike) -> NDArray[np.float64]:
        """A row of x and y for each cell."""
        across, along = ((np.asarray(numbers) + 0.5) * self.cell_size for numbers in (columns, rows))
        cosine, sine = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.origin
        return np.stack([x + across * cosine - along * sine, y + across * sine + along * cosine], axis=-1)

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        """The column and row, or None off the map. A place on a boundary is in the later cell."""
        east, north = x - self.origin[0], y - self.origin[1]
        cosine, sine = math.cos(self.yaw), math.sin(self.yaw)
        nudge = 1e-9  # 0.3 / 0.1 is just under 3
        column = (east * cosine + north * sine) / self.cell_size + nudge
        row = (north * cosine - east * sine) / self.cell_size + nudge
        rows, columns = self.kinds.shape
        return (int(column), int(row)) if 0 <= column < columns and 0 <= row < rows else None
