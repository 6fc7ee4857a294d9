"""The tick that `midge plan` steps. This runs on a board, as a user's module would."""

from struct import pack_into

from midge.navigation.clearance import Clearance
from midge.navigation.planner import FOUND, IDLE, IMPASSABLE, SEARCHING, Cell, Planner
from midge.subset import const, tick

# Outcomes, after the planner's own
START_IS_TIGHT = const(4)
GOAL_IS_TIGHT = const(5)

HEADER = "<hh"  # the outcome, or SEARCHING; then how many cells of the path follow, each as a column and a row
OUTBOX_SIZE = const(1024)
_LINES_IN_A_STEP = const(16)


class Journey:
    _terrain: Clearance
    _planner: Planner
    _goal: Cell
    _next: Cell  # the first of the path that has not been sent

    def __init__(self, terrain: Clearance, planner: Planner, start: Cell, goal: Cell) -> None:
        self._terrain = terrain
        self._planner = planner
        self._next = start
        self._goal = goal

    @tick
    def step(self, inbox: bytearray, outbox: bytearray) -> None:
        outcome, count = self._search(), 0
        if outcome == FOUND:
            outcome, count = self._send_path(outbox)
        pack_into(HEADER, outbox, 0, outcome, count)

    def _search(self) -> int:
        for _ in range(_LINES_IN_A_STEP):
            if not self._terrain.grow():
                break
        else:
            return SEARCHING
        if self._planner.status == IDLE:
            if self._terrain.cost(self._next.column, self._next.row) == IMPASSABLE:
                return START_IS_TIGHT
            if self._terrain.cost(self._goal.column, self._goal.row) == IMPASSABLE:
                return GOAL_IS_TIGHT
            self._planner.find_path(self._next, self._goal)
        return self._planner.work(self._terrain)

    def _send_path(self, outbox: bytearray) -> tuple[int, int]:
        most = len(outbox) // 4 - 1
        for count in range(1, most + 1):
            pack_into("<hh", outbox, 4 * count, self._next.column, self._next.row)
            if self._next == self._goal:
                return FOUND, count
            self._next = self._planner.after(self._next)
        return SEARCHING, most
