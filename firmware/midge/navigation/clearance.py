"""A terrain for a map that does not change: its obstacles, grown by a disc of any radius in two passes."""

from math import ceil, sqrt

from midge.navigation.planner import IMPASSABLE, PLAIN
from midge.subset import Shorts, shorts


class Clearance:
    """A cell is passable if its centre is at least the radius from every point of an obstacle, and from the edge.

    The first pass spreads each obstacle along its row, which tells each cell how far to spread it along its column.
    """

    _rows: int
    _chords: Shorts  # from that number along a row to that along a column

    def __init__(self, columns: int, obstacles: Shorts, radius: float) -> None:
        """`obstacles` has 1 for each and 0 elsewhere, row by row, and is written over. `radius` is in cells."""
        self._columns, self._rows = columns, len(obstacles) // columns
        self._cells = obstacles  # how many cells an obstacle covers from here on, along the line of the last pass
        radius = min(radius, self._columns, self._rows) * 0.999999  # so that rounding never closes an exact fit
        gaps = [max(offset - 0.5, 0.0) for offset in range(ceil(radius + 0.5))]
        self._chords = shorts([0] + [ceil(sqrt(radius * radius - gap * gap) + 0.5) for gap in reversed(gaps)])
        self._lines_done = 0

    def grow(self) -> bool:
        """Do one row or column. False once the terrain is ready."""
        line, reach = self._lines_done, len(self._chords) - 1
        if line < self._rows:
            first, end = line * self._columns, (line + 1) * self._columns
            for index in range(first, end):
                self._cells[index] = reach if self._cells[index] else 0
            self._spread(first, end - 1, 1)
            for index in range(first, end):
                self._cells[index] = self._chords[self._cells[index]]
        elif line < self._rows + self._columns:
            column = line - self._rows
            self._spread(column, column + (self._rows - 1) * self._columns, self._columns)
        else:
            return False
        self._lines_done += 1
        return True

    def cost(self, column: int, row: int) -> int:
        return IMPASSABLE if self._cells[row * self._columns + column] else PLAIN

    def is_goal(self, column: int, row: int) -> bool:
        return False

    def _spread(self, first: int, last: int, stride: int) -> None:
        for start, end, step in ((first, last + 1, stride), (last, first - 1, -stride)):
            covered = len(self._chords) - 1  # by the obstacle that lies beyond the edge
            for index in range(start, end, step):
                self._cells[index] = covered = max(self._cells[index], covered - 1)
