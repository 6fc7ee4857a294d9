"""A short memory of the last echo in each direction, and of the planes behind which unheard things must lie.

The sonar misses a surface that it meets at over 45°, and the lasers miss glass. But the nearest point of any obstacle
is met square on. So what a ping missed lies behind the tangent plane at some echo that is nearer than those beside it.
"""

from math import atan2, floor, pi, sqrt

from midge.navigation.ranger import Beam
from midge.numerics.spatial import Vector2
from midge.subset import Floats, const, floats

SECTORS = const(32)  # each is narrower than the sonar's cone
NOWHERE = 1e4  # m

_BESIDE = const(4)  # sectors to either side that show which way a surface faces
_AHEAD = const(4)  # sectors to either side of a course that bear on it
_ALIKE = 1.45  # of the nearest echo's distance, squared
_NEARER = 0.92  # likewise; within this, noise or the craft's motion may have hidden which echo is the nearest
_AUDIBLE = 2.0  # m
_HALF_CONE = 0.11  # as a slope
_SAME_SWEEP = 0.15  # s: of two pings in a row in one sector, the nearer counts
_JUST_NOW = 1.0  # s
_MEMORY = 5.0  # s


class Echoes:
    """It does its own dead reckoning, in the map's axes, so that a correction of the pose moves no echo."""

    _travelled: float  # m
    _clock: float  # s
    _heard_at: float  # s, the last echo

    # For each sector.
    _xs: Floats  # m, the echo
    _normal_xs: Floats  # of the plane, away from the craft
    _offsets: Floats  # m along that normal, or NOWHERE
    _swept_at: Floats  # s
    _swept_after: Floats  # m travelled

    def __init__(self) -> None:
        self._place = Vector2(0.0, 0.0)  # m
        self._travelled = self._heard_at = 0.0
        self._clock = _MEMORY
        self._xs, self._offsets = floats([NOWHERE] * SECTORS), floats([NOWHERE] * SECTORS)
        self._ys, self._normal_xs, self._normal_ys = floats(SECTORS), floats(SECTORS), floats(SECTORS)
        self._swept_at, self._swept_after = floats(SECTORS), floats(SECTORS)

    def move(self, velocity: Vector2, dt: float) -> None:
        self._place = self._place + velocity * dt
        self._travelled += velocity.norm() * dt
        self._clock += dt

    def add_sonar(self, ping: Beam) -> None:
        sector = _sector(ping.angle)
        if self._age(sector) < _SAME_SWEEP and self.echo(sector).squared_norm() < ping.distance**2:
            return
        self._swept_at[sector], self._swept_after[sector] = self._clock, self._travelled
        if ping.echoed:
            self._heard_at = self._clock
        # A sonar that has long been silent may have failed, so it does not unsay what it heard.
        if self._clock - self._heard_at < _JUST_NOW or self.echo(sector).squared_norm() > _AUDIBLE**2:
            self._hand_on(self.echo(sector))
            self._remember(sector, ping.direction * (ping.distance if ping.echoed else NOWHERE))
        self._offsets[sector] = NOWHERE
        for side in (-_BESIDE, _BESIDE):
            self._find_plane((sector + side) % SECTORS)

    def add_laser(self, beam: Beam) -> None:
        """It may have passed through glass, so it only brings an echo nearer."""
        sector = _sector(beam.angle)
        if beam.echoed and (self._age(sector) >= _MEMORY or beam.distance**2 < self.echo(sector).squared_norm()):
            self._remember(sector, beam.direction * beam.distance)

    def echo(self, sector: int) -> Vector2:
        """In m from the craft."""
        return Vector2(self._xs[sector], self._ys[sector]) - self._place

    def has_plane(self, sector: int) -> bool:
        return self._offsets[sector] < NOWHERE

    def plane(self, sector: int) -> tuple[Vector2, float]:
        """Its normal, and its distance from the craft in m."""
        normal = Vector2(self._normal_xs[sector], self._normal_ys[sector])
        return normal, self._offsets[sector] - normal.dot(self._place)

    def trusted_range(self, ping: Beam) -> float:
        """How far a ping shows space to be clear: up to the first plane, behind which it may have missed something."""
        middle, trusted = _sector(ping.angle), ping.distance
        if max(self._age((middle - 7) % SECTORS), self._age((middle + 7) % SECTORS)) >= _MEMORY:
            return 0.0
        for sector in range(SECTORS):
            if self.has_plane(sector):
                normal, distance = self.plane(sector)
                along, across = normal.dot(ping.direction), abs(normal.cross(ping.direction))
                closing = along + _HALF_CONE * across
                if closing * trusted > max(distance, 0.0):
                    trusted = max(distance, 0.0) / closing
        return trusted

    def unswept_travel(self, course: float) -> float:
        """The m flown since the sonar looked all across that course; NOWHERE if that was long ago."""
        middle, oldest = _sector(course), self._travelled
        for offset in range(-_AHEAD, _AHEAD + 1):
            sector, beside = (middle + offset) % SECTORS, (middle + offset + 1) % SECTORS  # one ping may be missing
            if min(self._age(sector), self._age(beside)) >= _MEMORY:
                return NOWHERE
            oldest = min(oldest, max(self._swept_after[sector], self._swept_after[beside]))
        return self._travelled - oldest

    def _find_plane(self, sector: int) -> None:
        """The distance to a flat face changes little with the bearing, so its normal is the mean of several."""
        nearest = self.echo(sector).squared_norm()
        if self._age(sector) > _JUST_NOW or not 1e-4 < nearest < NOWHERE:
            return
        towards = Vector2(0.0, 0.0)
        for offset in range(-_BESIDE, _BESIDE + 1):
            echo = self.echo((sector + offset) % SECTORS)
            square = echo.squared_norm()
            if square < _NEARER * nearest:
                return
            towards = towards + echo * max(_ALIKE * nearest - square, 0.0)
        normal = towards * (1.0 / (towards.norm() + 1e-9))
        self._normal_xs[sector], self._normal_ys[sector] = normal.components()
        self._offsets[sector] = normal.dot(self._place) + sqrt(nearest)

    def _hand_on(self, echo: Vector2) -> None:
        """An old echo's bearing changes as the craft flies by. Keep it until the sonar has looked there."""
        sector = _sector(atan2(echo.y, echo.x))
        if self._age(sector) > _JUST_NOW and echo.squared_norm() < self.echo(sector).squared_norm():
            self._remember(sector, echo)

    def _remember(self, sector: int, echo: Vector2) -> None:
        self._xs[sector], self._ys[sector] = (self._place + echo).components()

    def _age(self, sector: int) -> float:
        return self._clock - self._swept_at[sector]


def _sector(angle: float) -> int:
    return floor(angle * (SECTORS / (2.0 * pi))) % SECTORS
