"""The map: a preallocated grid of unknown, free, wall and window cells, with the evidence for each."""

from math import floor

from midge.navigation.evidence import IS_GLASS, IS_WALL, OFTEN_CLEARED, SEEN_BY_LASER, Evidence
from midge.numerics.spatial import Vector2
from midge.subset import const

# The kinds of cell.
UNKNOWN = const(0)
FREE = const(1)
WALL = const(2)
WINDOW = const(3)

_OF_KIND = b"\x00\x11\x0f\xf1"  # the evidence
_MOST_CELLS = const(1 << 24)
_FAR = 1e6  # cells: off every map

TYPE_CHECKING = False
if TYPE_CHECKING:
    # The columns, rows, cell size and origin; then the first and last of the columns in use, and of the rows.
    Layout = tuple[int, int, float, float, float, tuple[int, int, int, int]]


class Grid:
    """Columns run along x and rows along y, both from 0 at `origin`. Places are in m from the craft's start.

    width, height: m along x and y. cell_size: m.
    start: m from the corner with the least x and y. With None, the map slides over the building as that is seen, so
    a building that fits is mapped wherever in it the craft starts. `origin` then moves, and `slides` counts that.
    """

    columns: int
    rows: int
    cell_size: float
    origin: Vector2  # the corner of cell (0, 0) with the least x and y
    slides: int
    evidence: Evidence

    _per_metre: float

    def __init__(
        self,
        width: float = 16.0,
        height: float = 16.0,
        cell_size: float = 0.125,
        start: "tuple[float, float] | None" = None,
    ) -> None:
        if not (0.0 < cell_size <= min(width, height) and width * height <= _MOST_CELLS * cell_size * cell_size):
            raise ValueError(f"a map needs a positive cell size, and from 1 to {_MOST_CELLS} cells")
        self.columns = round(width / cell_size)
        self.rows = round(height / cell_size)
        self.cell_size = float(cell_size)
        x, y = start or (self.columns // 2 * cell_size, self.rows // 2 * cell_size)
        self.origin = Vector2(-float(x), -float(y))
        self.slides = 0
        self.evidence = Evidence(self.columns, self.rows, start is None)
        self._per_metre = 1.0 / cell_size

    def layout(self) -> "Layout":
        x, y, origin = self.evidence.x, self.evidence.y, self.origin
        return self.columns, self.rows, self.cell_size, origin.x, origin.y, (x.least, x.most, y.least, y.most)

    def cell_at(self, place: Vector2) -> tuple[int, int]:
        """The column and row, which may be off the map."""
        offset = (place - self.origin) * self._per_metre
        if not abs(offset.x) + abs(offset.y) < _FAR:
            return -1, -1
        return floor(offset.x), floor(offset.y)

    def centre(self, column: int, row: int) -> Vector2:
        return self.origin + Vector2(column + 0.5, row + 0.5) * self.cell_size

    def contains(self, column: int, row: int) -> bool:
        return 0 <= column < self.columns and 0 <= row < self.rows

    def kind(self, column: int, row: int) -> int:
        """Off the map, UNKNOWN."""
        index = self.evidence.index(column, row)
        cell = self.evidence.cells[index] if index >= 0 else 0
        if cell & IS_WALL:
            return WALL
        if cell & IS_GLASS:
            return WINDOW
        return FREE if cell & SEEN_BY_LASER or 0 < cell <= OFTEN_CLEARED else UNKNOWN

    def set_kind(self, column: int, row: int, kind: int) -> None:
        """Replace the cell's evidence by certainty. Off the map, do nothing."""
        if self.contains(column, row):
            self.evidence.x.use(column)
            self.evidence.y.use(row)
            self.evidence.cells[self.evidence.index(column, row)] = _OF_KIND[kind]
