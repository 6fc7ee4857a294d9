"""The map as the planner sees it: squares of about 0.25 m, each with a cost, worked out when first asked for."""

from math import ceil, sqrt

from midge.navigation.evidence import IS_GLASS, IS_WALL, is_cleared
from midge.navigation.grid import UNKNOWN, Grid
from midge.navigation.planner import DEAREST, IMPASSABLE, PLAIN, Cell
from midge.numerics.spatial import Vector2
from midge.subset import const

# In m, from a square's centre to a cell's, for a craft of the usual radius.
_SQUARE = 0.25
_SURVEYED = 0.5
_TOO_TIGHT = 0.19  # less than the craft needs, since the best way through a door may miss the squares' centres
_TIGHT = 0.33
_SNUG = 0.45
_ROOMY = 0.55
_BY_GLASS = 1.0  # as far as any cell that is surveyed
_FRINGE = 0.2  # the sonar leaves this much uncleared in front of a wall

# A square is one byte.
_COST = const(0x0F)  # 0 until it is surveyed
_BLOCKED = const(0x0F)
_FRONTIER = const(0x10)  # in sight of space that the sonar has not cleared
_UNSWEPT = const(0x20)  # so near to that space that the craft would be in it
_SHUNNED = const(0x40)  # the craft got nowhere here; kept from one search to the next
_BARRED = const(0x80)  # it did so twice

_FORGOTTEN_IN_A_SLICE = const(1024)
_FAR = const(255)  # half cells


class Terrain:
    columns: int
    rows: int
    is_aimed: bool  # the search is for a place, and may cross unswept space if it must
    goal: Cell  # that place
    is_desperate: bool  # it may try a barred gap, or a wall that drift may have drawn across a door
    is_auditing: bool  # the search is for open space that no laser has seen, through any gap that the map has
    suspects_people: bool  # an audit also passes walls that were only glimpsed
    surveys: int  # counted up, for whoever rations the work; a large craft's count as several each

    _stride: int  # cells along a square's side
    _reach: int  # cells that are surveyed beyond each side
    _effort: int  # of a survey, over one for the usual craft
    _excess: float  # m of the craft's radius over the usual
    _leeway: int  # squares; a large craft's home may be this deep in what is too tight to fly through
    _kept: int  # the bits that outlast this search
    _forgotten: int  # squares so far

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._stride = max(int(_SQUARE / grid.cell_size + 0.4), 1)
        self._reach, self._effort, self._leeway, self._excess = 0, 1, 0, 0.0
        self.goal = Cell(0, 0)
        self.columns, self.rows = grid.columns // self._stride, grid.rows // self._stride
        self.is_aimed = self.is_desperate = self.is_auditing = self.suspects_people = False
        self._squares = bytearray(self.columns * self.rows)
        self.surveys = self._kept = self._forgotten = 0

    def fit(self, excess: float) -> None:
        """A small craft has the usual one's terrain, which already blocks little but the squares that hold a wall."""
        self._excess, cell_size = max(excess, 0.0), self._grid.cell_size
        usual = round(_SURVEYED / cell_size - 0.5 * self._stride)
        self._reach = usual + ceil(self._excess / cell_size)
        self._effort = ceil(((self._stride + 2 * self._reach) / (self._stride + 2 * usual)) ** 2)
        self._leeway = ceil(self._excess / self.side()) + 1 if excess > 0.0 else 0

    def square_at(self, place: Vector2) -> Cell:
        column, row = self._grid.cell_at(place)
        return Cell(column // self._stride, row // self._stride)

    def centre(self, square: Cell) -> Vector2:
        return self._grid.origin + Vector2(square.column + 0.5, square.row + 0.5) * self.side()

    def side(self) -> float:
        return self._stride * self._grid.cell_size

    def renew(self, keeps_shunning: bool) -> None:
        """Begin to forget the costs, since the map has changed."""
        self._kept = (
            _SHUNNED | _BARRED if keeps_shunning and (self._kept or self._forgotten == len(self._squares)) else 0
        )
        self._forgotten = 0

    def forget_some(self) -> bool:
        """False once all are forgotten."""
        squares, first, kept = self._squares, self._forgotten, self._kept
        self._forgotten = min(first + _FORGOTTEN_IN_A_SLICE, len(squares))
        for index in range(first, self._forgotten):
            squares[index] &= kept
        return first < len(squares)

    def survey_around(self, middle: Cell) -> None:
        """Ahead of a search's first step, which would otherwise be long."""
        for row in range(max(middle.row - 1, 0), min(middle.row + 1, self.rows)):
            for column in range(max(middle.column - 1, 0), min(middle.column + 2, self.columns)):
                self._square(column, row)

    def shun(self, place: Vector2) -> None:
        """Around that place, look for no more frontiers, and after a second call for no narrow way."""
        middle = self.square_at(place)
        for row in range(max(middle.row - 1, 0), min(middle.row + 2, self.rows)):
            for column in range(max(middle.column - 1, 0), min(middle.column + 2, self.columns)):
                index = self._index(column, row)
                self._squares[index] |= _BARRED if self._squares[index] & _SHUNNED else _SHUNNED

    def cost(self, column: int, row: int) -> int:
        square = self._square(column, row)
        cost = square & _COST
        if self.is_auditing:
            return IMPASSABLE if cost == _BLOCKED else cost
        if cost == _BLOCKED:
            return DEAREST if self.is_desperate or self._is_by_goal(column, row) else IMPASSABLE
        if square & _SHUNNED and (cost > 2 or square & _UNSWEPT):
            return cost if self.is_desperate else IMPASSABLE if square & _BARRED else DEAREST
        return DEAREST if square & _UNSWEPT and self.is_aimed else cost

    def is_goal(self, column: int, row: int) -> bool:
        return self._square(column, row) & (_FRONTIER if self.is_auditing else _FRONTIER | _SHUNNED) == _FRONTIER

    def is_swept(self, square: Cell) -> bool:
        return not self._square(square.column, square.row) & _UNSWEPT

    def _is_by_goal(self, column: int, row: int) -> bool:
        east, north = (column & 0x7FFF) - (self.goal.column & 0x7FFF), (row & 0x7FFF) - (self.goal.row & 0x7FFF)
        return self.is_aimed and abs(east) < self._leeway and abs(north) < self._leeway

    def _index(self, column: int, row: int) -> int:
        return (row * self.columns + column) & 0x3FFFFFFF  # the masks in this file save checks for overflow

    def _square(self, column: int, row: int) -> int:
        index = self._index(column, row)
        if not self._squares[index] & _COST:
            self._squares[index] |= self._survey(column, row)
        return self._squares[index]

    def _survey(self, column: int, row: int) -> int:
        self.surveys += self._effort
        to_solid, to_uncleared, to_glass = self._distances(column, row)
        room = to_solid if self.is_auditing else to_solid - self._excess
        if self.is_auditing and self._is_pane(to_glass, room):
            return _BLOCKED
        if room < _TOO_TIGHT and not (self.is_auditing and self.suspects_people and self._is_glimpsed(column, row)):
            return _BLOCKED
        cost = 12 if room < _TIGHT else 5 if room < _SNUG else 2 if room < _ROOMY else PLAIN
        if to_uncleared + _FRINGE >= to_solid:
            return cost
        is_frontier = not self.is_auditing or (cost == PLAIN and self._is_unseen(column, row))
        return cost | (_FRONTIER if is_frontier else 0) | (_UNSWEPT if to_uncleared - self._excess < _TIGHT else 0)

    def _is_pane(self, to_glass: float, room: float) -> bool:
        """The sonar draws a window with gaps. A narrow one is a door only if a person may have kept the craft away."""
        return to_glass < _TOO_TIGHT if self.suspects_people else to_glass < _BY_GLASS and room < _TIGHT

    def _is_unseen(self, column: int, row: int) -> bool:
        return self._grid.kind(column * self._stride, row * self._stride) == UNKNOWN

    def _is_glimpsed(self, column: int, row: int) -> bool:
        """Whether nothing in the square is surely solid."""
        evidence, stride = self._grid.evidence, self._stride
        for i in range(stride * stride):
            if evidence.is_surely_solid(evidence.index(column * stride + i % stride, row * stride + i // stride)):
                return False
        return True

    def _distances(self, column: int, row: int) -> tuple[float, float, float]:
        """To the nearest solid cell, to the nearest that is neither solid nor cleared, and to the nearest of glass.

        What is off the map, or beyond the cells surveyed, may be solid.
        """
        evidence, stride, reach = self._grid.evidence, self._stride & 0xFF, self._reach & 0xFF
        x, y = evidence.x, evidence.y
        left, bottom = column * stride & 0xFFFFFF, row * stride & 0xFFFFFF
        width, height = x.length & 0x1FFFFFF, y.length & 0x1FFFFFF
        first, end = max(left - reach, 0), min(left + stride + reach, width)
        stored = x.stored(first) & 0xFFFFFF
        wrapped = max(stored + end - first - width, 0)  # cells that are stored at the start of the row
        # In half cells.
        west = 2 * (first - left) + 1 - stride
        edge = 2 * min(left, bottom, width - stride - left, height - stride - bottom, reach) + stride + 1
        solid, uncleared, glass = edge * edge, _FAR * _FAR, _FAR * _FAR
        for line in range(max(bottom - reach, 0), min(bottom + stride + reach, height)):
            north, start = 2 * (line - bottom) + 1 - stride, (y.stored(line) * width) & 0x1FFFFFF
            across = _nearest(evidence.cells, start + stored, end - first - wrapped, west, (_FAR, _FAR, _FAR))
            if wrapped:
                across = _nearest(evidence.cells, start, wrapped, west + 2 * (end - first - wrapped), across)
            solid = min(solid, (across[0] * across[0] + north * north) & 0xFFFFFF)
            uncleared = min(uncleared, (across[1] * across[1] + north * north) & 0xFFFFFF)
            glass = min(glass, (across[2] * across[2] + north * north) & 0xFFFFFF)
        half_cell = 0.5 * self._grid.cell_size
        return sqrt(solid) * half_cell, sqrt(uncleared) * half_cell, sqrt(glass) * half_cell


def _nearest(cells: bytearray, start: int, count: int, east: int, so_far: tuple[int, int, int]) -> tuple[int, int, int]:
    """The half cells along a row to a solid cell, to an uncleared one and to one of glass.

    The first cell is `east` of the square.
    """
    solid, uncleared, glass = so_far
    for index in range(start, start + count):
        cell = cells[index]
        if cell & (IS_WALL | IS_GLASS):
            solid = min(solid, abs(east))
            if cell & IS_GLASS:
                glass = min(glass, abs(east))
        elif not is_cleared(cell):
            uncleared = min(uncleared, abs(east))
        east += 2
    return solid, uncleared, glass
