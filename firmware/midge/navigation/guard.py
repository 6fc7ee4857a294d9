"""Limits the craft's velocity by the latest echoes, whatever the map says."""

from math import atan2, pi, sqrt

from midge.navigation.echoes import SECTORS, Echoes
from midge.numerics.spatial import Vector2, wrap_angle
from midge.subset import const

# In m from the centre of a craft of the usual radius, 0.25 m, which a door leaves 0.5 m.
_MARGIN = 0.38
_SQUEEZED_MARGIN = 0.32
_SLACK = 0.04  # it slides along things this much farther out
_COMFORT = 0.62  # it is eased away from anything nearer
_NOTICED = 1.4  # it veers from anything nearer, to where the sonar clears more
_BRAKED = 1.0  # nothing farther limits the speed
_ALIKE = 0.3  # echoes this little beyond the nearest also say which way is away
_UNSWEPT_TRAVEL = 1.75  # since the sonar last looked ahead, at which the craft stands still
_WARY_TRAVEL = 1.0  # among thin or moving things, which the sonar hears only from nearby
_PASSING = 0.6  # or this much more than to the nearest thing, whose echoes grow vague from afar

_UNWATCHED_TRAVEL = 0.35  # since a laser last looked ahead, while someone may step into the way

_FARTHEST_NOTICED = 1.9  # m, whatever the craft: the sonar must be sure to hear it

_ACCELERATION = 0.6  # m/s², but for braking; the craft follows a smooth command closely
_BRAKING = 1.4  # 1/s: the speed towards a thing, for each m of room left
_EASING = 1.3  # 1/s
_VEERING = 1.2  # 1/m: the tangent of the angle, for each m
_MOST_VEERED = 0.6
_SLOWEST = 0.2  # m/s at no distance from the nearest thing,
_SPEED_GAIN = 0.5  # 1/s, and this much more with each m
_WARY_SPEED = 0.4  # m/s
_ALONG = 0.25  # rad within which a laser looks along the course
_STRAYING = 0.13  # m/s that an agile craft stays within
_STRAYING_TIME = 6.0  # s
_LEAST_BOLDNESS = 0.6

# Stages, each a slice of work.
_SHAPING = const(0)
_SLIDING = const(1)
_DONE = const(3)  # after one of slowing down


class Guard:
    squeezes: bool  # go nearer to things, to get through a gap
    velocity: Vector2  # m/s, safe once no work is left
    hugs_walls: bool  # neither veer nor ease away from them
    is_wary: bool  # of things that may be seen late
    is_near_something: bool
    boldness: float  # up to 1: it scales the speed, the acceleration and the spin
    course: float  # rad, of the last velocity that was wanted

    _excess: float  # m of radius over the usual
    _noticed: float  # m
    _braked: float  # m²
    _margin: float  # m
    _pace: float  # up to 1: how briskly the craft can be asked to speed up, brake and move aside
    _braking: float  # 1/s
    _wanted: Vector2  # m/s
    _period: float  # s
    _straying: float  # m/s, the mean difference between the velocities flown and asked for
    _unwatched: float  # m
    _stage: int

    def __init__(self, echoes: Echoes) -> None:
        self.is_near_something = self.squeezes = self.hugs_walls = self.is_wary = False
        self.boldness = 1.0
        self.course = self._period = self._straying = self._unwatched = 0.0
        self._echoes = echoes
        self.velocity = self._wanted = Vector2(0.0, 0.0)
        self._stage = _DONE
        self._excess = self._noticed = self._braked = self._margin = self._pace = self._braking = 0.0

    def fit(self, excess: float, pace: float) -> None:
        """To a craft whose radius is that many m over the usual. Call it before any other method."""
        self._excess, self._pace, self._braking = excess, pace, _BRAKING * pace
        self._noticed = min(_NOTICED + excess, _FARTHEST_NOTICED)
        self._braked = (_BRAKED + excess) ** 2

    def want(self, velocity: Vector2, dt: float) -> None:
        """Begin to look for the safe velocity that is most like this one."""
        self._wanted, self._period, self._stage = velocity, dt, _SHAPING
        self._margin = (_SQUEEZED_MARGIN if self.squeezes else _MARGIN) + self._excess

    def compare(self, flown: Vector2, dt: float) -> None:
        """A sluggish craft, or one in a draught, strays from the velocity asked for. Ask less of it."""
        self._straying += ((flown - self.velocity).norm() - self._straying) * min(dt / _STRAYING_TIME, 1.0)
        self.boldness = max(min(_STRAYING / max(self._straying, _STRAYING), self._pace), _LEAST_BOLDNESS)

    def watch(self, off_course: float, dt: float) -> None:
        """off_course: rad from the course to the nose, or 0 if nothing moves. Lasers look ahead and abeam."""
        angle = abs(wrap_angle(off_course))
        is_watched = min(angle, abs(angle - 0.5 * pi)) < _ALONG
        self._unwatched = 0.0 if is_watched else self._unwatched + self.velocity.norm() * dt

    def has_work(self) -> bool:
        return self._stage != _DONE

    def work(self) -> None:
        if self._stage == _SHAPING:
            self._shape(self._wanted)
        else:
            self.velocity = self._avoid(self.velocity, self._stage == _SLIDING)
        self._stage += 1

    def _shape(self, wanted: Vector2) -> None:
        """Slow down near things, keep away from them, and change smoothly."""
        nearest, away = self._survey()
        self.is_near_something = nearest < 0.99 * self._noticed
        nearest -= self._excess
        if self.hugs_walls:
            away = Vector2(0.0, 0.0)
        speed = wanted.norm()
        if speed > 0.0:
            self.course = atan2(wanted.y, wanted.x)
            swept = min(_UNSWEPT_TRAVEL - self._excess, _PASSING + nearest)
            most = speed
            if self.is_wary:
                swept, most = (
                    min(swept, _WARY_TRAVEL),
                    min(speed, _WARY_SPEED, _BRAKING * max(_UNWATCHED_TRAVEL - self._unwatched, 0.0)),
                )
            room = max(swept - self._echoes.unswept_travel(self.course), 0.0)
            fastest = min(most, (_SLOWEST + _SPEED_GAIN * nearest) * self.boldness, _BRAKING * room) * self._pace
            left = Vector2(-wanted.y, wanted.x)
            veer = min(_VEERING * (_NOTICED - nearest), _MOST_VEERED) * away.dot(left) / speed
            wanted = (wanted + left * veer) * (fastest / (speed * sqrt(1.0 + veer * veer)))
        change = wanted + away * (_EASING * self._pace * max(_COMFORT - nearest, 0.0)) - self.velocity
        most = _ACCELERATION * self._pace * self.boldness * self._period
        self.velocity = self.velocity + change * min(most / (change.norm() + 1e-6), 1.0)

    def _survey(self) -> tuple[float, Vector2]:
        """The distance to the nearest echo, and the way from those about as near, which cancels between two walls."""
        nearest = self._noticed**2
        for sector in range(SECTORS):
            nearest = min(nearest, self._echoes.echo(sector).squared_norm())
        nearest = sqrt(nearest)
        bound, weights, away = min(nearest + _ALIKE, self._noticed) ** 2, 1e-6, Vector2(0.0, 0.0)
        for sector in range(SECTORS):
            echo = self._echoes.echo(sector)
            weight = bound - echo.squared_norm()
            if weight > 0.0:
                weights += weight
                away = away - echo * weight
        return nearest, away * (1.0 / (weights * (nearest + 0.3 * _ALIKE)))

    def _avoid(self, velocity: Vector2, slides: bool) -> Vector2:
        """Sliding past one thing may lead towards another. Only slowing down is sure to suit them all."""
        echoes = self._echoes
        for sector in range(SECTORS):
            echo = echoes.echo(sector)
            if velocity.dot(echo) > 0.0 and 1e-4 < echo.squared_norm() < self._braked:
                distance = echo.norm()
                velocity = self._brake(velocity, echo * (1.0 / distance), distance, slides)
            if echoes.has_plane(sector):
                normal, distance = echoes.plane(sector)
                velocity = self._brake(velocity, normal, distance, slides)
        return velocity

    def _brake(self, velocity: Vector2, towards: Vector2, distance: float, slides: bool) -> Vector2:
        room = max(distance - self._margin, 0.0)
        closing, allowed = velocity.dot(towards), self._braking * (room - _SLACK if slides else room)
        if closing <= allowed:
            return velocity
        return velocity - towards * (closing - allowed) if slides else velocity * (allowed / closing)
