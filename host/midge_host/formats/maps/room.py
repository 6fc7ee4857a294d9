"""Rooms drawn as text, and the distances in them. x is east and y is north, in m from the bottom left corner."""

import io
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from midge_host.formats.maps.blocks import BLOCK as BLOCK
from midge_host.formats.maps.furniture import FURNITURE, PERSON, POLE, TABLE, Furniture, find_furniture
from midge_tools.errors import MidgeError

MOST_BLOCKS = 1000  # lines, and characters in a line
DEMO_ROOM = Path(__file__).with_name("demo_room.txt")

WALL = "#"
GLASS = "&"
_START = "S"
_OBSTACLES = {WALL + GLASS: "a wall", POLE: "a pole", TABLE: "a table", PERSON: "a person"}
_DEFAULT_START = (0.8, 0.9)  # m east and south of the top left corner
MOST_CHARACTERS = 2 * MOST_BLOCKS**2  # room for line ends and trailing spaces


class RoomError(MidgeError):
    """A room file that cannot be read or flown."""


@dataclass(frozen=True)
class Room:
    """A grid of blocks. Beyond the drawing there is open floor."""

    rows: tuple[str, ...]  # southmost first; may be ragged
    start: tuple[float, float]
    start_place: str  # file:line:column, for messages

    @cached_property
    def furniture(self) -> Furniture:
        return find_furniture(self.rows, lambda block, problem: RoomError(f"{self.start_place}: {problem}"))

    def block(self, column: int, row: int) -> str:
        inside = 0 <= row < len(self.rows) and 0 <= column < len(self.rows[row])
        return self.rows[row][column] if inside else " "

    def cast(self, x: float, y: float, direction: float, reach: float, stopped_by: str) -> float:
        """How far a ray goes before it enters one of those kinds of block; `inf` if farther than `reach`.

        The ray visits the blocks that it crosses in order (Amanatides and Woo, 1987).
        """
        column, column_step, next_column, column_span = _crossings(x, math.cos(direction))
        row, row_step, next_row, row_span = _crossings(y, math.sin(direction))
        distance = 0.0
        while distance <= reach:
            if self.block(column, row) in stopped_by:
                return distance
            if next_column < next_row:
                distance, column, next_column = next_column, column + column_step, next_column + column_span
            else:
                distance, row, next_row = next_row, row + row_step, next_row + row_span
        return math.inf

    def clearance(self, x: float, y: float, reach: float, kinds: str = WALL + GLASS) -> float:
        """The distance to the nearest block of those kinds, or `reach` if that is less."""
        nearest = reach
        for row in range(math.floor((y - reach) / BLOCK), math.floor((y + reach) / BLOCK) + 1):
            for column in range(math.floor((x - reach) / BLOCK), math.floor((x + reach) / BLOCK) + 1):
                if self.block(column, row) in kinds:
                    east = max(column * BLOCK - x, x - (column + 1) * BLOCK, 0.0)
                    north = max(row * BLOCK - y, y - (row + 1) * BLOCK, 0.0)
                    nearest = min(nearest, math.hypot(east, north))
        return nearest

    def require_space(self, radius: float, start: tuple[float, float] | None = None) -> None:
        """Refuse a start, by default the room's own, at which a craft of that radius would stand in a wall."""
        for kinds, thing in _OBSTACLES.items():
            if (gap := self.clearance(*(start or self.start), radius, kinds)) < radius:
                place = f"({start[0]:g}, {start[1]:g})" if start else self.start_place
                raise RoomError(
                    f"{place}: the start is within the vehicle's radius, {radius:g} m, of {thing} {gap:.2f} m away; "
                    + ("give a position" if start else "mark a start with 'S'")
                    + " in more open floor"
                )

    def text(self) -> str:
        """As a file holds it. A start that is not the default is marked, and so moves to its block's centre."""
        lines, (east, north) = list(self.rows), self.start
        if math.dist((east, len(lines) * BLOCK - north), _DEFAULT_START) > 1e-6:
            column, row = int(east / BLOCK), int(north / BLOCK)
            lines[row] = lines[row].ljust(column)[:column] + _START + lines[row][column + 1 :]
        return "".join(line.rstrip() + "\n" for line in reversed(lines))


def _crossings(position: float, slope: float) -> tuple[int, int, float, float]:
    """Along one axis: the ray's block, its step, the distance to its first boundary, and that between boundaries."""
    index = math.floor(position / BLOCK)
    if slope == 0.0:
        return index, 0, math.inf, math.inf
    boundary = (index + (slope > 0.0)) * BLOCK
    return index, 1 if slope > 0.0 else -1, (boundary - position) / slope, BLOCK / abs(slope)


def read_room(path: Path) -> Room:
    try:
        return decode_room(path.open("rb"), str(path))
    except OSError as error:
        raise RoomError(f"{path}: {error.strerror}") from error


def decode_room(file: BinaryIO, name: str) -> Room:
    """It closes the file."""
    try:
        with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
            return parse_room(text.read(MOST_CHARACTERS + 1), name)
    except UnicodeDecodeError as error:
        raise RoomError(f"{name}: not UTF-8 text; save the room as UTF-8") from error


def parse_room(text: str, name: str = "room") -> Room:
    """Read a drawing whose lines end in newlines. Blank lines above and below it are not part of it."""
    too_large = f"a room may be at most {MOST_BLOCKS} by {MOST_BLOCKS} blocks"
    if len(text) > MOST_CHARACTERS:
        raise RoomError(f"{name}: the file is too large; {too_large}")
    lines = [line.rstrip() for line in text.rstrip().split("\n")]
    top = next((index for index, line in enumerate(lines) if line), None)
    if top is None:
        raise RoomError(f"{name}: the room is empty; draw its walls with '#'")

    marked: tuple[int, int] | None = None  # line and column, from 0
    for index, line in enumerate(lines):
        if len(line) > MOST_BLOCKS or index - top >= MOST_BLOCKS:
            raise RoomError(f"{name}:{index + 1}: {too_large}")
        for found in re.finditer(f"[^{WALL}{GLASS}{FURNITURE} ]", line):
            place = f"{name}:{index + 1}:{found.start() + 1}"
            if found[0] != _START:
                raise RoomError(
                    f"{place}: unknown character {found[0]!r}; use '#' for wall, '&' for glass, "
                    "a space for floor and 'S' for the start; or '|' for a pole, '=' for a table, '@' for a person "
                    "and ':' for their path"
                )
            if marked:
                raise RoomError(
                    f"{place}: a second start; the first is at line {marked[0] + 1}, column {marked[1] + 1}"
                )
            marked = (index, found.start())

    rows = tuple(line.replace(_START, " ") for line in reversed(lines[top:]))
    east, south = ((marked[1] + 0.5) * BLOCK, (marked[0] - top + 0.5) * BLOCK) if marked else _DEFAULT_START
    column, down = int(east / BLOCK), int(south / BLOCK)
    room = Room(rows, (east, len(rows) * BLOCK - south), f"{name}:{top + down + 1}:{column + 1}")
    if (held := room.block(column, len(rows) - 1 - down)) != " ":
        where = f"on a {held!r}" if held in FURNITURE else "inside a wall"
        raise RoomError(f"{room.start_place}: the default start is {where}; mark a start with 'S'")
    find_furniture(rows, lambda at, problem: RoomError(f"{name}:{len(lines) - at[1]}:{at[0] + 1}: {problem}"))
    if not marked and (down >= len(rows) or column >= max(map(len, rows))):
        raise RoomError(f"{room.start_place}: the default start is outside the drawing; mark a start with 'S'")
    return room
