"""The shapes in a room that are not blocks: upright cylinders, tables' tops, and people who walk. Subset code."""

from math import inf, sqrt

from midge.numerics.spatial import Vector2, Vector3
from midge.subset import Floats, floats
from midge_host.formats.maps.blocks import PERSON_HEIGHT, PERSON_RADIUS, TABLE_HEIGHT, TABLE_THICKNESS

_PACE = 0.8  # m/s
_BERTH = 0.4  # m that a person leaves to the craft's rim
_PAUSE = 1.5  # s for which a person stands before turning back


class Post:
    """An upright cylinder on the floor: a pole, a table's leg or a person."""

    centre: Vector2  # m
    radius: float  # m
    height: float  # m

    def __init__(self, centre: Vector2, radius: float, height: float) -> None:
        self.centre = centre
        self.radius = radius
        self.height = height

    def cast(self, origin: Vector3, direction: Vector3) -> float:
        """How far a ray of unit direction goes before it meets the side, or `inf`."""
        offset, level = self.centre - Vector2(origin.x, origin.y), Vector2(direction.x, direction.y)
        square, along = level.squared_norm(), offset.dot(level)
        chord = self.radius * self.radius * square - offset.cross(level) ** 2
        if chord <= 0.0 or along <= 0.0:
            return inf
        distance = max((along - sqrt(chord)) / square, 0.0)
        return distance if origin.z + direction.z * distance <= self.height else inf


class Top:
    """A level slab of a table, between two corners."""

    low: Vector3  # m
    high: Vector3

    def __init__(self, west: float, south: float, east: float, north: float) -> None:
        self.low = Vector3(west, south, TABLE_HEIGHT - TABLE_THICKNESS)
        self.high = Vector3(east, north, TABLE_HEIGHT)

    def cast(self, origin: Vector3, direction: Vector3) -> float:
        """As a post's."""
        low, high = self.low - origin, self.high - origin
        span = _within(low.x, high.x, direction.x, (0.0, inf))
        enters, leaves = _within(low.z, high.z, direction.z, _within(low.y, high.y, direction.y, span))
        return enters if enters <= leaves else inf

    def beyond(self, point: Vector3) -> Vector2:
        """The level offset of a point from the nearest part of the top."""
        low, high = self.low, self.high
        return Vector2(point.x - min(max(point.x, low.x), high.x), point.y - min(max(point.y, low.y), high.y))


class Person:
    """Walks to the end of a path and back, again and again, and also turns back from a craft that is in the way."""

    body: Post

    _xs: Floats  # m, the path
    _next: int  # the place being walked to
    _onward: int  # 1 or -1
    _stood_for: float  # s

    def __init__(self, path: "tuple[tuple[float, float], ...]") -> None:
        self._xs, self._ys = floats([x for x, _ in path]), floats([y for _, y in path])
        self.body = Post(Vector2(self._xs[0], self._ys[0]), PERSON_RADIUS, PERSON_HEIGHT)
        self._next, self._onward, self._stood_for = 0, 1, 0.0

    def walk(self, craft: Vector3, radius: float, dt: float) -> None:
        """For `dt` s, with a craft of that radius at that place."""
        body = self.body
        way = Vector2(self._xs[self._next], self._ys[self._next]) - body.centre
        to_craft = Vector2(craft.x, craft.y) - body.centre
        is_there = way.norm() < _PACE * dt
        if is_there and 0 <= self._next + self._onward < len(self._xs):
            self._next += self._onward
        elif is_there or (way.dot(to_craft) > 0.0 and to_craft.norm() < radius + body.radius + _BERTH):
            self._stood_for += dt
            if self._stood_for > _PAUSE:
                self._onward, self._stood_for = -self._onward, 0.0
                self._next = min(max(self._next + self._onward, 0), len(self._xs) - 1)
        else:
            body.centre, self._stood_for = body.centre + way * (_PACE * dt / way.norm()), 0.0


def _within(low: float, high: float, slope: float, span: tuple[float, float]) -> tuple[float, float]:
    """The part of a span of a ray that lies between two offsets along one axis."""
    if slope == 0.0:
        return span if low <= 0.0 <= high else (inf, 0.0)
    return max(span[0], min(low / slope, high / slope)), min(span[1], max(low / slope, high / slope))
