"""Takes the horizontal rangers' readings to the localiser, the map and the guard, and notices when one fails."""

from math import atan2, cos, pi, sin, sqrt

from midge.mounts import Mounts
from midge.navigation.echoes import Echoes
from midge.navigation.grid import Grid
from midge.navigation.localiser import Localiser
from midge.navigation.mapper import Mapper
from midge.navigation.poles import Poles
from midge.navigation.ranger import NO_BEAM, Beam, Ranger
from midge.navigation.readings import LASER_REACH, SONAR_REACH
from midge.numerics._scalar import counted
from midge.numerics.spatial import Vector2
from midge.signals import FRONT, LEFT, RIGHT, SONAR, Readings, State
from midge.subset import const

_FLOOR_SHARE = 0.7  # of the height; a beam that tilts further up or down may have met floor or ceiling
_AGREEMENT = 0.03  # m, and as much again for each m of range: about two sigma of laser and sonar together
_AUDIBLE = 1.9  # m within which the sonar must hear a wall at some point of a turn
_VISIBLE = 0.75  # of a laser's proven reach, within which a wall that one laser sees comes round to the others
_SILENT_TURN = 1.0  # rad over near walls that face the sonar, in which it must hear one
_LONG_SILENCE = 5.2  # rad, more than is silent beside a single wall
_WARY_PINGS = const(40)  # after an echo from glass: over a turn
_STIRRED = 4.0  # hits in empty space, close together, that show something moving
_SETTLING = 0.02  # of them, forgotten at each other reading
_WIDEST_PERSON = 0.75  # m, with the way walked while a laser sweeps over
_WARY_TIME = 90.0  # s after that


class Surveyor:
    mapper: Mapper
    echoes: Echoes
    rejected: int  # readings that were unusable, or outliers
    contradictions: int  # times that a stretch of wall turned up where the map had none
    has_seen_movement: bool
    doubts_sonar: bool  # it is close to being found to have failed
    lasers: tuple[Ranger, Ranger, Ranger]  # front, left, right
    sonar: Ranger

    _intrusions: float
    _wary_for: float  # s left
    _unmoved: float  # s since the localiser was moved
    _state_age: float  # s since the attitude was estimated
    _last_turn: float  # a part of that attitude, to tell when it is new
    _laser_before: float  # m, the front laser's nearest hit between the last two pings
    _laser_since: float  # and since
    _to_clear: Beam  # a ping whose cone is left for the next slice
    _has_swept: bool  # the poles have yet to be told of the last ping

    def __init__(self, grid: Grid, localiser: Localiser) -> None:
        self.mapper = Mapper(grid)
        self.echoes = Echoes()
        self.rejected = self.contradictions = self._wary_pings = 0
        front, left, right = (Ranger(side * 0.5 * pi, LASER_REACH) for side in (0, 1, -1))
        self.lasers = front, left, right
        self.sonar = Ranger(0.0, SONAR_REACH)
        self._localiser = localiser
        self._poles = Poles(grid)
        self._to_clear, self._has_swept, self.has_seen_movement = NO_BEAM, False, False
        self._intrusions = self._wary_for = 0.0
        self.doubts_sonar = False
        self._unheard_walls = 0.0  # rad that the front laser has turned over audible walls since the sonar's last echo
        self._unmoved = self._state_age = self._last_turn = self._laser_before = self._laser_since = 0.0

    @property
    def has_company(self) -> bool:
        """Something has moved of late."""
        return self._wary_for > 0.0

    @property
    def is_wary(self) -> bool:
        """There are things about that may be seen late: thin ones, or ones that move."""
        return self.has_company or self._poles.is_among_them

    def place_sensors(self, mounts: Mounts) -> None:
        front, left, right = self.lasers
        for ranger, mount in ((front, mounts.front), (left, mounts.left), (right, mounts.right)):
            ranger.place(mount)
        self.sonar.place(mounts.sonar)

    def sense(self, readings: Readings, state: State, dt: float) -> None:
        front, left, right = self.lasers
        front.latch(readings.fresh & FRONT, readings.front, dt)
        left.latch(readings.fresh & LEFT, readings.left, dt)
        right.latch(readings.fresh & RIGHT, readings.right, dt)
        self.sonar.latch(readings.fresh & SONAR, readings.sonar, dt)
        self._unmoved += dt
        self._state_age = self._state_age + dt if state.attitude.z == self._last_turn else min(dt, 0.001)
        self._last_turn = state.attitude.z

    def work(self, state: State) -> bool:
        """Take in one reading. False if none was waiting."""
        if self._to_clear.distance > 0.0:
            ping, self._to_clear = self._to_clear, NO_BEAM
            self.mapper.begin_clearing(ping, self.echoes.trusted_range(ping), self._wary_pings > 0)
        if self.mapper.clear_some():
            return True
        if self._has_swept:
            self._has_swept = False
            pole = self._poles.recall(self.sonar.before)
            if pole.echoed:
                self.echoes.add_laser(pole)
                if pole.distance < SONAR_REACH:
                    self.sonar.excuse()
                return True
        for laser in self.lasers:
            if laser.is_pending:
                self._take(laser, state)
                return True
        if self.sonar.is_pending:
            self._take(self.sonar, state)
            return True
        return False

    def move(self, state: State) -> None:
        """Bring the pose up to date, unless it nearly is."""
        if self._unmoved > 0.0:
            self._localiser.move(state, self._unmoved)
            self.echoes.move(self._localiser.velocity, self._unmoved)
            self._wary_for -= self._unmoved
            self._unmoved = 0.0

    def listen(self, turned: float, is_near_something: bool) -> None:
        """A ranger that is stuck at no echo shows only as the craft turns, against the others or its own memory."""
        front, left, right = self.lasers
        if front.sees_within(_AUDIBLE) and front.is_square_on():
            self._unheard_walls += turned
        self.doubts_sonar = False
        if is_near_something and not self.is_wary:  # or it may have walked off, or be too thin to hear
            self.sonar.sweep(turned)
            self.doubts_sonar = self.sonar.silent_arc() > _LONG_SILENCE
        for laser in self.lasers:
            near = _VISIBLE * laser.proven
            if front.sees_within(near) or left.sees_within(near) or right.sees_within(near):
                laser.sweep(turned)

    def has_sonar_failed(self, dt: float) -> bool:
        return self.sonar.has_failed(dt) or abs(self._unheard_walls) > _SILENT_TURN

    def _take(self, ranger: Ranger, state: State) -> None:
        yaw_rate = state.angular_velocity.z
        if not ranger.accept(yaw_rate):
            self._reject()
            return
        self.move(state)
        up = state.attitude.rows()[2]
        rise = up.x if ranger.bearing == 0.0 else up.y
        is_sonar, reached = ranger is self.sonar, ranger.range if ranger.range < ranger.reach else ranger.proven
        if abs(rise) > 0.5 or (abs(rise) * reached > _FLOOR_SHARE * state.height and not is_sonar):
            return
        beam, earlier = self._beam(ranger, yaw_rate, sqrt(1.0 - rise * rise)), ranger.before
        vouched_for = ranger.exchange(beam)
        if vouched_for.distance == 0.0:
            self._reject()
            if ranger.is_lone and ranger.before.echoed and not is_sonar:
                self._poles.note(ranger.before)
        if is_sonar:
            self._take_ping(earlier, vouched_for, beam)
            return
        if beam.echoed:
            self._localiser.take_hit(ranger.bearing, beam.direction, beam.distance)
            if ranger.bearing == 0.0:
                self._laser_since = min(self._laser_since, beam.distance)
        if vouched_for.distance > 0.0:
            self._watch_for_change(ranger, vouched_for)
            self.echoes.add_laser(vouched_for)
            self.mapper.add_laser(vouched_for if vouched_for.echoed else vouched_for.ending_at(ranger.proven))

    def _beam(self, ranger: Ranger, yaw_rate: float, level: float) -> Beam:
        """The reading, as it would be from where the craft's centre now is. `level`: the cosine of the beam's tilt."""
        localiser, lateness = self._localiser, min(ranger.age, 0.1) + ranger.delay - min(self._state_age, 0.01)
        angle = localiser.heading + ranger.bearing - yaw_rate * lateness
        direction, distance = Vector2(cos(angle), sin(angle)), min(ranger.range, ranger.reach) * level
        if ranger.across != 0.0 or ranger.delay != 0.0:
            hit = direction * distance + Vector2(-direction.y, direction.x) * ranger.across
            hit = hit - localiser.velocity * lateness
            distance, angle = hit.norm() + 1e-6, atan2(hit.y, hit.x)
            direction = hit * (1.0 / distance)
        return Beam(Vector2(localiser.x, localiser.y), angle, direction, distance, ranger.range < ranger.reach)

    def _watch_for_change(self, laser: Ranger, beam: Beam) -> None:
        """Something in space that was empty has moved there. If it is wider than a person, the map may be wrong."""
        if not self.mapper.is_intruder(beam):
            self._intrusions, laser.intrusion = max(self._intrusions - _SETTLING, 0.0), 0.0
            return
        self._intrusions += 1.0
        laser.intrusion += abs(beam.direction.cross(laser.held.direction)) * beam.distance
        if laser.intrusion > _WIDEST_PERSON:
            self.contradictions, laser.intrusion = counted(self.contradictions), 0.0
        if self._intrusions > _STIRRED:
            self._intrusions, self._wary_for, self.has_seen_movement = 0.0, _WARY_TIME, True

    def _take_ping(self, earlier: Beam, vouched_for: Beam, latest: Beam) -> None:
        """The guard cannot wait to hear whether an echo is true, but it forgets none on one ping's word."""
        self._fuse(latest)
        self._has_swept = True
        if latest.echoed:
            self.echoes.add_sonar(latest)
            self._unheard_walls = 0.0
        if vouched_for.distance > 0.0:
            if not vouched_for.echoed:
                self.echoes.add_sonar(vouched_for)
            if self.mapper.is_glass(vouched_for, min(self._laser_before, self._laser_since, self.lasers[0].proven)):
                self.mapper.add_glass(earlier, vouched_for, latest)
                self._wary_pings = _WARY_PINGS
            self._to_clear = vouched_for
            self._wary_pings = max(self._wary_pings - 1, 0)
        self._laser_before, self._laser_since = self._laser_since, LASER_REACH

    def _fuse(self, ping: Beam) -> None:
        """Where laser and sonar agree they saw one wall, and their mean has less noise than either."""
        front = self.lasers[0]
        hit = front.held
        if ping.echoed and hit.echoed and abs(hit.distance - ping.distance) < _AGREEMENT * (1.0 + hit.distance):
            front.held = hit.ending_at(0.5 * (hit.distance + ping.distance))

    def _reject(self) -> None:
        self.rejected = counted(self.rejected)
