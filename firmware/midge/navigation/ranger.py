"""One horizontal ranger: its readings without their outliers, and whether it still works."""

from midge.mounts import Mount
from midge.numerics.spatial import Vector2
from midge.subset import const, value

_NEAREST = 0.02  # m; anything less is no range
_SPIKE = 0.3  # m beyond both of its neighbours
_LONGEST_WAIT = 0.8  # s without a usable reading
_JUST_NOW = 0.12  # s
_WHOLE_TURN = 7.2  # rad, and a little
_TURNING = 1.0  # rad/s, at which a range cannot stay the same for long
_MOST_REPEATS = const(3)
_LEAST_REACH = 1.15  # m that any laser is taken to reach, even in daylight
_PROVEN = 0.94  # of an echo's range, which has noise
_FADING = 0.999  # of the proven reach, at each reading with no echo: the light may have changed


@value
class Beam:
    """A reading on the map."""

    origin: Vector2  # m
    angle: float  # rad
    direction: Vector2  # of unit length
    distance: float  # m along the horizontal; the ranger's reach if nothing echoed
    echoed: bool

    def ending_at(self, distance: float) -> "Beam":
        return Beam(self.origin, self.angle, self.direction, distance, self.echoed)


_NO_ARC = Vector2(0.0, 0.0)
NO_BEAM = Beam(Vector2(0.0, 0.0), 0.0, Vector2(1.0, 0.0), 0.0, False)


class Ranger:
    """The craft turns, so ranges jump. Only one that stands out from those before and after it is an outlier."""

    bearing: float  # rad from the nose
    reach: float  # m, at best
    proven: float  # m that it has lately been shown to reach
    across: float  # m from the craft's centre to its beam, leftwards as it looks
    delay: float  # s
    range: float  # m, as last read
    age: float  # s since then
    is_pending: bool
    before: Beam
    is_vouched_for: bool  # `before` was no outlier
    is_lone: bool  # it was one, and nearer than both its neighbours, as from something thin
    held: Beam  # the latest, which waits for the next to vouch for it
    intrusion: float  # m that its hits have run on through space that was empty

    _unheard: Vector2  # rad from each end of the arc that it has swept since its last echo, with something near
    _waited: float  # s since the last usable reading

    def __init__(self, bearing: float, reach: float) -> None:
        self.bearing = bearing
        self.reach, self.proven = reach, _LEAST_REACH
        self.across = self.delay = self.intrusion = 0.0
        self.range = self.age = self._waited = self._last_range = 0.0
        self.is_pending = self.is_vouched_for = self.is_lone = False
        self.before = self.held = NO_BEAM
        self._repeats = 0
        self._unheard = _NO_ARC

    def place(self, mount: Mount) -> None:
        self.across = Vector2(mount.position.x, mount.position.y).rotated(-self.bearing).y
        self.delay = mount.delay

    def latch(self, is_fresh: int, reading: float, dt: float) -> None:
        if is_fresh:
            self.range, self.age, self.is_pending = reading, 0.0, True
        elif self.is_pending:
            self.age += dt

    def accept(self, yaw_rate: float) -> bool:
        """Whether the pending reading is a range, or silence, from a ranger that has not frozen."""
        self.is_pending = False
        if not self.range > _NEAREST:
            return False
        if self.range != self._last_range or self.range >= self.reach:
            self._repeats = 0
        elif abs(yaw_rate) > _TURNING:
            self._repeats = min(self._repeats + 1, _MOST_REPEATS)
        self._last_range = self.range
        if self._repeats == _MOST_REPEATS:
            return False
        self._waited = 0.0
        if self.range < self.reach:
            self.excuse()
        return True

    def exchange(self, beam: Beam) -> Beam:
        """Hold this beam, and give the one before it; NO_BEAM, of no length, if that was an outlier."""
        held, before = self.held, self.before.distance
        self.before, self.held = held, beam
        self.is_lone = held.distance <= min(before, beam.distance) - _SPIKE
        self.is_vouched_for = not self.is_lone and held.distance < max(before, beam.distance) + _SPIKE
        if not self.is_vouched_for:
            return NO_BEAM
        if held.echoed:
            self.proven = max(self.proven, _PROVEN * held.distance)
        else:
            self.proven = max(_FADING * self.proven, _LEAST_REACH)
        return held

    def sees_within(self, distance: float) -> bool:
        return self.held.echoed and self.held.distance < distance and self._waited < _JUST_NOW

    def is_square_on(self) -> bool:
        """Whether the surface through its last two hits is within 45° of facing it."""
        held, before = self.held, self.before
        chord = held.origin - before.origin + held.direction * held.distance - before.direction * before.distance
        return abs(held.direction.dot(chord)) < abs(held.direction.cross(chord))

    def sweep(self, turned: float) -> None:
        """It has turned that many rad, with something near enough to echo."""
        self._unheard = Vector2(max(self._unheard.x + turned, 0.0), max(self._unheard.y - turned, 0.0))

    def excuse(self) -> None:
        """Its silence so far is no fault."""
        self._unheard = _NO_ARC

    def silent_arc(self) -> float:
        """In rad."""
        return self._unheard.x + self._unheard.y

    def has_failed(self, dt: float) -> bool:
        """Call it as time passes."""
        self._waited += dt
        return self._waited > _LONGEST_WAIT or self.silent_arc() > _WHOLE_TURN
