"""The map's cells, and how each reading changes their evidence. Places are in cells; rays step in integers."""

from midge.numerics.spatial import Vector2
from midge.subset import const, value

# A cell is one byte: the lasers' evidence of a wall in its low half, and the sonar's of glass in its high half.
# Each is 0 until that sensor has seen the cell, and then runs from 1, surely empty, to 15.
SEEN_BY_LASER = const(0x0F)
IS_WALL = const(0x08)
IS_GLASS = const(0x80)
OFTEN_CLEARED = const(0x20)  # a cell up to this, but not 0, is free by the sonar's word if by no laser's
_EVEN = const(5)  # the sonar has cleared a cell whose evidence is less
SUREST = const(15)
_HIT = const(3)  # a ray that passes takes away 1
_LASTING = const(12)  # more than two hits make of an unknown cell
_ECHO = const(2)

# The halves of a cell, by their lowest bits.
_LASER = const(0)
_SONAR = const(4)
_NEITHER = const(8)

_FRACTION = const(12)  # bits of a ray's coordinates
_SPARE = const(8)  # cells kept beyond those in use, while the map has them


class Axis:
    """The columns or the rows, stored as a ring so that the map slides without moving a cell."""

    length: int
    first: int  # where number 0 is stored
    least: int  # of the numbers in use; all other cells are unknown
    most: int

    def __init__(self, length: int, slides: bool) -> None:
        self.length = length
        self.first = 0
        self.least, self.most = (length // 2, length // 2) if slides else (0, length - 1)

    def stored(self, number: int) -> int:
        place = (number + self.first) & 0x3FFFFFFF
        return place if place < self.length else (place - self.length) & 0x3FFFFFFF

    def use(self, number: int) -> None:
        """Or come as near to it as the length allows."""
        self.least = min(self.least, max(number, self.most - self.length + 1))
        self.most = max(self.most, min(number, self.least + self.length - 1))

    def recentre(self) -> int:
        """Renumber if the part in use is near an end, and give what was added to each number."""
        below, above = self.least, self.length - 1 - self.most
        shift = (above - below) >> 1 if min(below, above) < _SPARE else 0
        self.least += shift
        self.most += shift
        self.first = (self.first - shift) % self.length
        return shift


@value
class _Ray:
    """Steps of under a cell, in fixed point."""

    x: int
    y: int
    x_step: int
    y_step: int
    steps: int

    def __init__(self, start: Vector2, span: Vector2) -> None:
        self.x, self.y = int(start.x * (1 << _FRACTION)), int(start.y * (1 << _FRACTION))
        self.steps = int(max(abs(span.x), abs(span.y))) + 1
        step = span * ((1 << _FRACTION) / self.steps)
        self.x_step, self.y_step = int(step.x), int(step.y)


class Evidence:
    """A reading changes only cells that are in use."""

    cells: bytearray
    x: Axis
    y: Axis

    def __init__(self, columns: int, rows: int, slides: bool) -> None:
        self.cells = bytearray(columns * rows)
        self.x = Axis(columns, slides)
        self.y = Axis(rows, slides)

    def index(self, column: int, row: int) -> int:
        """-1 if the cell is not in use."""
        x, y = self.x, self.y
        if x.least <= column <= x.most and y.least <= row <= y.most:
            return (y.stored(row) * x.length + x.stored(column)) & 0x3FFFFFFF  # the mask saves a check for overflow
        return -1

    def add_hit(self, index: int, weight: int = _HIT) -> None:
        """A laser ended in the cell. One hit makes a wall of an unknown cell, and a few passes unmake it."""
        if index >= 0:
            cell = self.cells[index]
            self.cells[index] = cell & 0xF0 | min((cell & 15 or _EVEN) + weight, SUREST)

    def is_surely_solid(self, index: int) -> bool:
        """Glass, or a wall that has been hit more often than a passer-by would be."""
        return index >= 0 and (self.cells[index] >= IS_GLASS or self.cells[index] & 15 >= _LASTING)

    def is_surely_empty(self, index: int) -> bool:
        """By the word of both the lasers and the sonar."""
        return index >= 0 and self.cells[index] & 15 == 1 and is_cleared(self.cells[index])

    def add_echo(self, index: int, is_repeated: bool) -> None:
        """The sonar met something that is no wall. It takes two echoes, and a laser's pass, to make a window."""
        if index >= 0 and 0 < self.cells[index] & 15 < IS_WALL:
            cell = self.cells[index]
            evidence = max(cell >> 4, _EVEN - 1) + (2 * _ECHO if is_repeated else _ECHO)
            self.cells[index] = cell & 15 | min(evidence, SUREST) << 4

    def add_laser_pass(self, start: Vector2, span: Vector2) -> None:
        self._walk(_Ray(start, span), 0, _LASER)

    def add_sonar_pass(self, start: Vector2, span: Vector2) -> None:
        """As far as the first wall."""
        self._walk(_Ray(start, span), IS_WALL, _SONAR)

    def first_solid(self, start: Vector2, span: Vector2, kinds: int) -> int:
        """The first of those that the ray meets: IS_WALL, IS_GLASS, or 0."""
        return self._walk(_Ray(start, span), kinds, _NEITHER)

    def _walk(self, ray: _Ray, stop_at: int, half: int) -> int:
        """Lower that half's evidence, up to the first cell with a bit of `stop_at`, and give its bits."""
        x, y, last = ray.x, ray.y, -1
        for _ in range(ray.steps + 1):
            index = self.index(x >> _FRACTION, y >> _FRACTION)
            if index < 0:
                break
            cell = self.cells[index]
            if half != _NEITHER and index != last:
                evidence = max((cell >> half & 15 or _EVEN) - 1, 1)
                if half == _SONAR:
                    evidence = evidence if evidence << 4 >= IS_GLASS else min(evidence, _EVEN - 1)
                self.cells[index] = (cell & ~(15 << half) | evidence << half) & 0xFF
            if cell & stop_at:
                return cell & stop_at
            x, y, last = x + ray.x_step, y + ray.y_step, index
        return 0


def is_cleared(cell: int) -> bool:
    """Whether the sonar has found the cell empty."""
    return 0x10 <= cell < _EVEN << 4
