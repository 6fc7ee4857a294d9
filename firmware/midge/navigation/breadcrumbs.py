"""Tells when the craft passes a place for the second time, going the same way."""

from midge.numerics.spatial import Vector2
from midge.subset import const, floats

_CRUMBS = const(16)
_FIRST_SPACING = 0.6  # m
_STRIDE = 0.1  # m
_NEAR = 0.3  # m
_LAP = 2.5  # m flown, at least, before a crumb counts
_ALONG = 0.8  # the cosine of the angle between two courses that are the same


class Breadcrumbs:
    """When all are used, every other one is taken up and the spacing doubles, so a path of any length is covered."""

    _count: int
    _spacing: float  # m
    _flown: float  # m; crumb n was dropped at n spacings

    def __init__(self) -> None:
        self._crumbs = floats(4 * _CRUMBS)  # for each: its place in m, and its course as a unit vector
        self._last_place = Vector2(0.0, 0.0)
        self.clear()

    def clear(self) -> None:
        self._count, self._spacing, self._flown = 0, _FIRST_SPACING, 0.0

    def retraces(self, place: Vector2, course: Vector2) -> bool:
        """`course` is of unit length. A stretch that is flown between two calls counts as one short stride."""
        self._flown += min((place - self._last_place).norm(), _STRIDE)
        self._last_place = place
        if self._flown >= self._count * self._spacing:
            self._drop(place, course)
        for number in range(min(int((self._flown - _LAP) / self._spacing + 1.0), self._count)):
            then, that_way = self._crumb(number)
            if (place - then).squared_norm() < _NEAR**2 and course.dot(that_way) > _ALONG:
                return True
        return False

    def _drop(self, place: Vector2, course: Vector2) -> None:
        if self._count == _CRUMBS:
            self._count, self._spacing = _CRUMBS // 2, 2.0 * self._spacing
            for number in range(self._count):
                self._set_crumb(number, *self._crumb(2 * number))
        self._set_crumb(self._count, place, course)
        self._count += 1

    def _crumb(self, number: int) -> tuple[Vector2, Vector2]:
        crumbs, first = self._crumbs, 4 * number
        return Vector2(crumbs[first], crumbs[first + 1]), Vector2(crumbs[first + 2], crumbs[first + 3])

    def _set_crumb(self, number: int, place: Vector2, course: Vector2) -> None:
        crumbs, first = self._crumbs, 4 * number
        crumbs[first], crumbs[first + 1] = place.components()
        crumbs[first + 2], crumbs[first + 3] = course.components()
