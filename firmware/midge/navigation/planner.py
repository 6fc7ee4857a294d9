"""A* over a grid (Hart, Nilsson and Raphael, 1968), in fixed memory and a few steps at a time.

A move goes to one of a cell's eight neighbours, and never cuts the corner of an impassable cell. It costs its length
times the cost of the cell that it enters.

    planner.find_path(start, goal)  # or find_nearest(start)
    ...
    if planner.work(terrain) == FOUND:  # once a tick, while it gives SEARCHING
        cell = planner.after(planner.start)  # and so on, up to planner.goal
"""

from midge.navigation.open_list import KEY_MASK, OpenList, is_less
from midge.subset import Protocol, const, ints, shorts, value

# The costs of a cell
IMPASSABLE = const(0)
PLAIN = const(1)
DEAREST = const(16)

# A planner's status
IDLE = const(0)
SEARCHING = const(1)
FOUND = const(2)
NO_PATH = const(3)

LONGEST_SIDE = const(0x7FFF)  # cells

# The stages of a search
_CLEARING = const(0)
_EXPANDING = const(1)
_REFILLING = const(2)
_TRACING = const(3)

# A cell's entry in the table is `direction << 28 | key`. The direction is that of the move into it, and the key is the
# cost so far plus the estimate of the rest. A closed cell's entry is negative, with no key. The short table keeps only
# the upper 16 bits.
_CLOSED = const(-0x80000000)
_UNSEEN = const(-0x10000)

# Directions, anticlockwise. The odd ones are diagonal.
_COLUMN_STEPS = (1, 1, 0, -1, -1, -1, 0, 1)
_ROW_STEPS = (0, 1, 1, 1, 0, -1, -1, -1)
_SIDES_FIRST = b"\0\2\4\6\1\3\5\7"
_SIDES_PASSED = b"\x00\x05\x00\x14\x00\x50\x00\x41"  # by a move in each direction, as bits

# Effort is counted in about a Pico's microseconds.
_STEP = const(36)
_POP = const(10)
_QUESTION = const(2)  # to the terrain
_PUSH = const(4)
_CLEARED_IN_A_STEP = const(96)
_SCANNED_IN_A_STEP = const(72)
_TRACED_IN_A_STEP = const(16)


@value
class Cell:
    column: int
    row: int

    def __init__(self, column: int, row: int) -> None:
        self.column = column
        self.row = row

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cell) and self.column == other.column and self.row == other.row

    def __repr__(self) -> str:
        return f"Cell({self.column}, {self.row})"


class Terrain(Protocol):
    """It is asked only about cells of the grid. It may change during a search, whose answer then mixes old and new."""

    def cost(self, column: int, row: int) -> int:
        """`IMPASSABLE`, `PLAIN`, or more, up to `DEAREST`. A search may leave its start whatever that costs."""

    def is_goal(self, column: int, row: int) -> bool:
        """Whether `find_nearest` may end here."""


class Planner:
    """Finds the cheapest path, whatever the size of its open list: one that is too small only makes it slower."""

    columns: int
    rows: int
    status: int
    start: Cell
    goal: Cell  # after `find_nearest`, set once FOUND
    straight_moves: int  # in the path, once FOUND
    diagonal_moves: int

    _allowance: int  # of effort, in each call
    _effort: int  # so far in this call
    _straight: int  # the lengths of moves, whose ratio is near √2
    _diagonal: int
    _cursor: int  # the next index to clear or scan
    _traced: Cell  # the path is linked from here to the goal
    _onward: int  # the direction in which it leaves that cell

    def __init__(self, columns: int, rows: int, *, capacity: int = 192, steps: int = 9, precise: bool = False) -> None:
        """Plan on a grid of that size, in 2 bytes a cell and 8 for each of the `capacity` places in the open list.

        `work` takes about 40 µs of a Pico's time for each of `steps`, if the terrain answers in 1 µs, and then finishes
        the cell in hand, whose expansion asks the terrain at most 9 questions. A diagonal counts as 99/70, which is
        0.005% too long; `precise` makes that 1e-12, for 4 bytes a cell.
        """
        if not (0 < columns <= LONGEST_SIDE and 0 < rows <= LONGEST_SIDE and capacity > 0 and steps > 0):
            raise ValueError("columns and rows must be 1 to 32767, and capacity and steps positive")
        self.columns, self.rows = columns, rows
        self.status = IDLE
        self.start = self.goal = self._traced = Cell(0, 0)
        self.straight_moves = self.diagonal_moves = self._stage = self._cursor = self._onward = self._effort = 0
        self._allowance = steps * _STEP
        self._is_precise = precise
        self._short_table = shorts(0 if precise else columns * rows)  # one of the two is empty
        self._long_table = ints(columns * rows if precise else 0)
        # Open keys differ by at most DEAREST + 1 diagonals, which is under half of their range.
        self._straight, self._diagonal = (470832, 665857) if precise else (70 << 16, 99 << 16)
        self._open = OpenList(capacity)
        self._is_aimed = False

    def find_path(self, start: Cell, goal: Cell) -> None:
        """Begin a search for one cell. The last path is lost."""
        self.start, self.goal = start, goal
        self._is_aimed = True
        self._stage, self._cursor = _CLEARING, 0
        self.status = SEARCHING if self._contains(start) and self._contains(goal) else NO_PATH

    def find_nearest(self, start: Cell) -> None:
        """Begin a search for whichever of the terrain's goals is cheapest to reach. The last path is lost."""
        self.find_path(start, start)
        self._is_aimed = False

    def work(self, terrain: Terrain) -> int:
        """Take the search a little further, and give the status."""
        self._effort = 0
        while self.status == SEARCHING and self._effort < self._allowance:
            if self._stage == _EXPANDING:
                self._expand_best(terrain)
            elif self._stage == _CLEARING:
                self._clear_some()
            elif self._stage == _REFILLING:
                self._refill_some()
            else:
                self._trace_some()
        return self.status

    def after(self, cell: Cell) -> Cell:
        """The next cell of the path. The goal is followed by itself, as is any cell if there is no path."""
        if self.status != FOUND or cell == self.goal or not self._contains(cell):
            return cell
        return _beside(cell, _direction(self._entry(self._index(cell))))

    def length(self) -> float:
        """Of the path, in cells."""
        return self.straight_moves + self.diagonal_moves * 1.4142135623730951

    def _clear_some(self) -> None:
        self._effort += _STEP
        size = self.columns * self.rows
        end = min(self._cursor + _CLEARED_IN_A_STEP, size)
        for index in range(self._cursor, end):
            self._record(index, _UNSEEN)
        self._cursor = end
        if end == size:
            self._open.clear()
            self._offer(self._index(self.start), self._estimate(self.start), 0)
            self._stage = _EXPANDING

    def _expand_best(self, terrain: Terrain) -> None:
        if self._open.has_lost_the_best():
            self._open.clear()
            self._stage, self._cursor = _REFILLING, 0
            return
        if self._open.count == 0:
            self.status = NO_PATH
            return
        self._effort += _POP
        index = self._open.pop()
        entry = self._entry(index)
        if entry < 0:  # it was listed again with a better key, and has had its turn
            return
        self._close(index, _direction(entry))
        row = index // self.columns
        cell = Cell((index - row * self.columns) & LONGEST_SIDE, row)
        self._effort += _QUESTION
        if cell == self.goal if self._is_aimed else terrain.is_goal(cell.column, cell.row):
            self.goal = self._traced = cell
            self.straight_moves = self.diagonal_moves = 0
            self._stage = _TRACING
        else:
            self._offer_neighbours(terrain, cell, (entry - self._estimate(cell)) & KEY_MASK)

    def _offer_neighbours(self, terrain: Terrain, cell: Cell, cost_so_far: int) -> None:
        blocked = 0  # a bit for each direction
        for direction in _SIDES_FIRST:
            if blocked & _SIDES_PASSED[direction]:
                continue
            neighbour, cost = _beside(cell, direction), IMPASSABLE
            if self._contains(neighbour):
                index = self._index(neighbour)
                if self._entry(index) < _UNSEEN and neighbour != self.start:  # closed, and so passable
                    continue
                self._effort += _QUESTION
                cost = min(terrain.cost(neighbour.column, neighbour.row), DEAREST)
                if cost > IMPASSABLE:
                    length = self._diagonal if direction & 1 else self._straight
                    self._offer(index, (cost_so_far + cost * length + self._estimate(neighbour)) & KEY_MASK, direction)
            if cost <= IMPASSABLE:
                blocked |= (1 << direction) & 0xFF

    def _offer(self, index: int, key: int, direction: int) -> None:
        """Open a cell, unless it is closed, or already open with as good a key."""
        entry = self._entry(index)
        if entry == _UNSEEN or (entry >= 0 and is_less(key, entry)):
            self._record(index, (direction << 28 | key) & 0x7FFFFFFF)
            self._open.push(key, index)
            self._effort += _PUSH

    def _close(self, index: int, direction: int) -> None:
        self._record(index, _CLOSED | (direction << 28) & 0x70000000)

    def _estimate(self, cell: Cell) -> int:
        """The octile distance to the goal, wrapped like a key."""
        if not self._is_aimed:
            return 0
        across, along = abs(cell.column - self.goal.column), abs(cell.row - self.goal.row)
        shorter, longer = min(across, along), max(across, along)
        return ((longer - shorter) * self._straight + shorter * self._diagonal) & KEY_MASK

    def _refill_some(self) -> None:
        """List the open cells again from the table, which forgets none."""
        self._effort += _STEP
        size = self.columns * self.rows
        for index in range(self._cursor, min(self._cursor + _SCANNED_IN_A_STEP, size)):
            self._cursor = index + 1
            entry = self._entry(index)
            if entry >= 0:
                self._open.push(entry & KEY_MASK, index)
                self._effort += _PUSH
                if self._effort >= self._allowance:
                    break
        if self._cursor == size:
            self._stage = _EXPANDING

    def _trace_some(self) -> None:
        """Go back from the goal, and replace the direction into each cell with the direction out of it."""
        self._effort += _STEP
        for _ in range(_TRACED_IN_A_STEP):
            index = self._index(self._traced)
            inward = _direction(self._entry(index))
            self._close(index, self._onward)
            if self._traced == self.start:
                self.status = FOUND
                return
            self.diagonal_moves += inward & 1
            self.straight_moves += ~inward & 1
            self._traced, self._onward = _beside(self._traced, inward ^ 4), inward

    def _contains(self, cell: Cell) -> bool:
        return 0 <= cell.column < self.columns and 0 <= cell.row < self.rows

    def _index(self, cell: Cell) -> int:
        return (cell.row * self.columns + cell.column) & 0x3FFFFFFF  # a mask saves the checks for overflow

    def _entry(self, index: int) -> int:
        return self._long_table[index] if self._is_precise else self._short_table[index] << 16

    def _record(self, index: int, entry: int) -> None:
        if self._is_precise:
            self._long_table[index] = entry
        else:
            self._short_table[index] = entry >> 16


def _beside(cell: Cell, direction: int) -> Cell:
    return Cell(cell.column + _COLUMN_STEPS[direction], cell.row + _ROW_STEPS[direction])


def _direction(entry: int) -> int:
    return entry >> 28 & 7
