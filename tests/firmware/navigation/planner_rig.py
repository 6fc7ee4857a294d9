"""Ticks around the planner, over a terrain that is a table."""

from midge.navigation.planner import SEARCHING, Cell, Planner
from midge.subset import Ints, tick


class Table:
    columns: int
    costs: bytearray
    goals: bytearray

    def __init__(self, columns: int, costs: bytearray, goals: bytearray) -> None:
        self.columns = columns
        self.costs = costs
        self.goals = goals

    def cost(self, column: int, row: int) -> int:
        assert 0 <= column < self.columns and row >= 0
        return self.costs[row * self.columns + column]

    def is_goal(self, column: int, row: int) -> bool:
        return self.goals[row * self.columns + column] != 0


@tick
def begin(planner: Planner, start: Cell, goal: Cell, aimed: bool) -> None:
    if aimed:
        planner.find_path(start, goal)
    else:
        planner.find_nearest(start)


@tick
def work(planner: Planner, table: Table, unused: int) -> int:
    return planner.work(table)


@tick
def finish(planner: Planner, table: Table, path: Ints) -> int:
    """Give the number of cells in the path, which is written as columns and rows in turn."""
    while planner.work(table) == SEARCHING:
        pass
    cell, count = planner.start, 0
    while True:
        path[2 * count], path[2 * count + 1] = cell.column, cell.row
        count += 1
        if planner.after(cell) == cell:
            return count
        cell = planner.after(cell)
