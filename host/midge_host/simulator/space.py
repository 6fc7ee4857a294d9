"""What there is to see and to hit: the ground, and a room's walls, glass, ceiling and furniture. Subset code."""

from math import floor, inf

from midge.numerics.spatial import Vector3
from midge_host.formats.maps.blocks import BLOCK as BLOCK
from midge_host.simulator.furniture import Person, Post, Top

CEILING = 3.0  # m

# What a block holds. They are flags, so that a ray can be stopped by either or both.
OPAQUE = 1
CLEAR = 2
SOLID = OPAQUE | CLEAR

# The axis that a surface faces along.
EAST_WEST = 0
NORTH_SOUTH = 1
VERTICAL = 2
FURNITURE = 3  # any way


class Space:
    """Blocks from floor to ceiling, in rows from the south. Beyond them is open floor. Outdoors has no blocks."""

    blocks: bytearray  # may be changed in flight
    columns: int
    rows: int
    ceiling: float  # m; `inf` outdoors
    posts: tuple[Post, ...]  # poles and tables' legs, and then the people's bodies
    tops: tuple[Top, ...]
    people: tuple[Person, ...]

    def __init__(
        self,
        blocks: bytearray,
        columns: int,
        ceiling: float,
        posts: "tuple[Post, ...]" = (),
        tops: "tuple[Top, ...]" = (),
        people: "tuple[Person, ...]" = (),
    ) -> None:
        self.blocks = blocks
        self.columns = columns
        self.rows = len(blocks) // columns if columns else 0
        self.ceiling = ceiling
        self.posts = posts + tuple(person.body for person in people)
        self.tops = tops
        self.people = people

    def move_people(self, craft: Vector3, radius: float, dt: float) -> None:
        for person in self.people:
            person.walk(craft, radius, dt)

    def height_of(self, point: Vector3) -> float:
        """In m above what is under it: the floor, or a table."""
        for top in self.tops:
            if point.z >= top.high.z and top.beyond(point).squared_norm() == 0.0:
                return point.z - top.high.z
        return point.z

    def block(self, column: int, row: int) -> int:
        inside = 0 <= column < self.columns and 0 <= row < self.rows
        return self.blocks[row * self.columns + column] if inside else 0

    def is_near(self, point: Vector3, reach: float) -> bool:
        """Whether any block may be within reach."""
        east, north = self.columns * BLOCK, self.rows * BLOCK
        return self.rows > 0 and -reach < point.x < east + reach and -reach < point.y < north + reach

    def cast(self, origin: Vector3, direction: Vector3, reach: float, stopped_by: int) -> tuple[float, int]:
        """How far a ray of unit direction goes, or `inf` if past `reach`; and the axis that the surface faces along."""
        distance, face = self._cast_at_blocks(origin, direction, reach, stopped_by)
        nearest = inf
        for post in self.posts:
            nearest = min(nearest, post.cast(origin, direction))
        for top in self.tops:
            nearest = min(nearest, top.cast(origin, direction))
        return (nearest, FURNITURE) if nearest < min(distance, reach) else (distance, face)

    def _cast_at_blocks(self, origin: Vector3, direction: Vector3, reach: float, stopped_by: int) -> tuple[float, int]:
        """The ray visits the blocks that it crosses in order (Amanatides and Woo, 1987)."""
        level = inf
        if direction.z != 0.0:
            level = max(((self.ceiling if direction.z > 0.0 else 0.0) - origin.z) / direction.z, 0.0)
        if self.is_near(origin, reach):
            column, column_step, next_column, column_span = crossings(origin.x, direction.x)
            row, row_step, next_row, row_span = crossings(origin.y, direction.y)
            distance, face = 0.0, EAST_WEST
            while distance <= min(level, reach):
                if self.block(column, row) & stopped_by:
                    return distance, face
                if next_column < next_row:
                    distance, face = next_column, EAST_WEST
                    column, next_column = column + column_step, next_column + column_span
                else:
                    distance, face = next_row, NORTH_SOUTH
                    row, next_row = row + row_step, next_row + row_span
        return level if level <= reach else inf, VERTICAL


def crossings(position: float, slope: float) -> tuple[int, int, float, float]:
    """Along one axis: the ray's block, its step, the distance to its first boundary, and that between boundaries."""
    index = floor(position / BLOCK)
    if slope == 0.0:
        return index, 0, inf, inf
    boundary = (index + 1 if slope > 0.0 else index) * BLOCK
    return index, 1 if slope > 0.0 else -1, (boundary - position) / slope, BLOCK / abs(slope)
