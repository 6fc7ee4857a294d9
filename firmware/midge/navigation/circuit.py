"""The `wall` strategy: the wall follower steers, until it comes round to where it has been before."""

from midge.navigation.breadcrumbs import Breadcrumbs
from midge.navigation.grid import Grid
from midge.navigation.pilot import Pilot
from midge.navigation.readings import USUAL_RADIUS, RangeReadings
from midge.navigation.scanner import Scanner
from midge.navigation.surveyor import Surveyor
from midge.navigation.wall_follower import FOLLOW_FORWARD, MOVE_FORWARD, PERIOD, WallFollower
from midge.numerics.spatial import Vector2, Vector3
from midge.subset import floats

_LANE = 0.8  # of the craft's width; the guard slides it past what is farther out, such as the side of a door
_EDGE = 0.5  # m ahead of a craft of the usual radius; a wall there would have turned the craft already
_JUMP = 0.5  # m in one step, which the craft cannot have flown
_PROGRESS = 0.1  # m
_HELD = 1.2  # s without that, after which the craft may pass closer to things, such as the jambs of a door
_PATIENCE = 4.0  # s
_BOXED_IN = 30.0  # s of turning from one wall to the next
_DUE = 0.9 * PERIOD  # time passes in the explorer's steps, so the follower's comes early or late
_FASTEST = 0.6  # m/s; the guard allows less beside a wall


class Circuit:
    """The craft keeps spinning, as the map and the guard need, so the follower's nose is imaginary: it is its lane."""

    velocity: Vector2  # m/s wanted, in the map's axes
    is_done: bool
    follower: WallFollower

    _place: Vector2  # m
    _last_place: Vector2  # at the follower's last step
    _elapsed: float  # s since then
    _anchor: Vector2  # where the craft last made progress
    _stalled_for: float  # s
    _turning_for: float  # s since the follower last went forward

    def __init__(self, grid: Grid, pilot: Pilot, surveyor: Surveyor, speed: float) -> None:
        self.velocity = self._place = self._last_place = self._anchor = Vector2(0.0, 0.0)
        self.is_done = False
        self._grid, self._pilot, self._surveyor = grid, pilot, surveyor
        self.follower = WallFollower(min(speed, _FASTEST))
        self._scanner = Scanner(self.follower.lookout)
        self._breadcrumbs = Breadcrumbs()
        self._readings = RangeReadings()
        self._taken = floats(4)  # rad, of the last beam taken from each laser and the sonar
        self._elapsed = self._stalled_for = self._turning_for = 0.0

    def fit(self, excess: float) -> None:
        """To a craft whose radius is that many m over the usual."""
        self.follower.fit(excess)
        self.follower.lookout.half_width = _LANE * (USUAL_RADIUS + excess)
        self._scanner.excess = excess

    @property
    def is_held(self) -> bool:
        """The guard has stopped the craft in a lane that looks free."""
        return self._stalled_for > _HELD

    def begin(self) -> None:
        self.velocity, self.is_done, self._turning_for = Vector2(0.0, 0.0), False, 0.0
        self.follower.restart()

    def look_again(self) -> bool:
        """It keeps to its one lap."""
        return False

    def steer(self, place: Vector2, dt: float) -> None:
        self._place = place
        self._elapsed += dt
        self._pilot.stand_by(place)

    def work(self) -> bool:
        """Take in a beam, or step the follower. False if there was nothing to do."""
        for index in range(4):
            ranger = self._surveyor.lasers[index] if index < 3 else self._surveyor.sonar
            beam = ranger.before
            if ranger.is_vouched_for and beam.angle != self._taken[index]:
                self._taken[index] = beam.angle
                if index < 3:
                    self._scanner.add_laser(beam)
                else:
                    self._scanner.add_sonar(beam)
                return True
        if self._elapsed < _DUE:
            return False
        self._step()
        return True

    def _step(self) -> None:
        """Step the follower on what it would have read, and see whether the circuit is over."""
        follower, scanner, readings = self.follower, self._scanner, self._readings
        readings.heading = follower.lookout.direction
        moved = (self._place - self._last_place).rotated(-readings.heading)
        readings.velocity = Vector3(moved.x, moved.y, 0.0) * (1.0 / PERIOD)
        if moved.squared_norm() < _JUMP**2:
            follower.reckon(readings)
        scanner.look_aside(self._place)
        readings.left, readings.right, readings.sonar = scanner.left, scanner.right, scanner.sonar
        self._watch_progress()
        follower.decide(readings)
        self.velocity = Vector2(follower.velocity.x, follower.velocity.y).rotated(readings.heading)
        scanner.waits_for_sonar = follower.looks_for_glass
        self._turning_for = 0.0 if follower.velocity.x > 0.0 else self._turning_for + self._elapsed
        self._last_place, self._elapsed = self._place, 0.0
        if follower.state <= MOVE_FORWARD:
            self._breadcrumbs.clear()
        if follower.velocity.x > 0.0:
            self.is_done |= self._must_end(Vector2(1.0, 0.0).rotated(readings.heading))
        self.is_done |= self._turning_for > _BOXED_IN

    def _must_end(self, course: Vector2) -> bool:
        """A doorway's mouth is crossed the same way on the way in and out, so a lap closes only beside a wall."""
        follower = self.follower
        if not self._grid.contains(*self._grid.cell_at(self._place + course * (_EDGE + self._scanner.excess))):
            return True
        is_beside_wall = (follower.state == FOLLOW_FORWARD or follower.at_window) and not follower.may_be_askew
        return is_beside_wall and self._breadcrumbs.retraces(self._place, course) and follower.is_enclosed

    def _watch_progress(self) -> None:
        """The guard may hold the craft back from something that the follower has not seen."""
        lookout = self.follower.lookout
        self._stalled_for += self._elapsed
        if lookout.sweeping or (self._place - self._anchor).squared_norm() > _PROGRESS**2:
            self._anchor, self._stalled_for = self._place, 0.0
        elif self._stalled_for > _PATIENCE:
            lookout.free_run = 0.0
