"""Explores a building, maps it, and comes home. It commands a velocity and a yaw rate."""

from math import isfinite

from midge.mounts import Mounts
from midge.navigation.frontiers import Frontiers
from midge.navigation.grid import Grid
from midge.navigation.guard import Guard
from midge.navigation.headroom import Floor, Gap, climb_rate
from midge.navigation.localiser import Localiser
from midge.navigation.pilot import HOME, Pilot
from midge.navigation.readings import LARGEST_RADIUS, USUAL_RADIUS
from midge.navigation.spin import Spin
from midge.navigation.surveyor import Surveyor
from midge.numerics.spatial import ZERO, Vector2, Vector3, wrap_angle
from midge.signals import DOWN, FLOW, HEIGHT, POSITION, UP, Readings, State
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.navigation.circuit import Circuit

# Strategies
EXPLORE = const(0)
WALL = const(1)

# Tasks
WAITING = const(0)  # for `start`
EXPLORING = const(1)
GOING = const(2)  # to the place given to `go_to`
ARRIVED = const(3)  # hovering there
NO_WAY = const(4)  # hovering, since that place cannot be reached
RETURNING = const(5)
FINISHED = const(6)

# Outcomes. Of two, the later in this list is kept.
UNDECIDED = const(0)
EXPLORED = const(1)
PART_UNSEEN = const(2)  # the map has a gap that the craft did not pass, and beyond it space that no laser has seen
EDGE_OF_MAP = const(3)  # all that the map can hold is explored, and the building goes on
MAP_IN_DOUBT = const(4)  # the craft was too unsure of its position for the map to be trusted
CALLED_HOME = const(5)
OUT_OF_TIME = const(6)
LASER_FAILED = const(7)
NO_WAY_HOME = const(8)  # this and those after it end away from home
SONAR_FAILED = const(9)
POSITION_LOST = const(10)

# In s.
_PERIOD = 0.05  # between commands
_LONGEST_STEP = 0.2
_USUAL_STEP = 0.001  # for one that is not plausible
_LANDING = 6.0
_RESERVE = 6.0
_STOPPING = 0.8  # to come to rest before a landing
_FLOW_MISSED = 0.15  # the craft stops and waits, while it still knows its velocity
_FLOW_LOST = 2.4
_DOUBTING = 10.0  # for which a doubt of the position must last to spoil the map
_NO_WAY = 3.0  # of searches that found none

# A craft's lateness is its response time beyond the usual, which the guard's gains and margins suit.
USUAL_RESPONSE = 0.2  # s
_MOST_LATENESS = 0.8  # s
_HARMLESS_LATENESS = 0.25  # s that gentleness alone makes up for
_SWAYING = 0.4  # m of room for each s of the rest
_GENTLING = 1.6  # 1/s
_STEADYING = 8.0  # times the lateness

_HOMEWARD_SHARES = (0.3, 0.55)  # of the top speed: the least and the most that is counted on for the way home
_USUAL_GAP = 0.9  # m that a craft of the usual radius needs between two walls
_SINKING = 0.7  # m/s
_LOW = 0.4  # m, from where a landing's gentler descent takes over
_THERE = 0.12  # m
_NEARLY_THERE = 0.4  # m; the guard may allow no nearer
_SETTLING = 4.0  # s spent trying
_MOST_STALLS = const(6)
_MOST_CONTRADICTIONS = const(6)
_FARTHEST = 1e5  # m
_DOUBTFUL = 0.2  # m, the standard deviation of a hit's place


class Explorer:
    """Call `sense` at every step and `work` a few hundred times a second, from arming on, and `start` once aloft.

    strategy: how to pick where to go.
    time_limit: s from arming to touchdown.
    correct_drift: False leaves the pose to dead reckoning.
    height: m above the floor. speed: m/s at most.
    grid: the map to fill in, by default 16 m square. Its origin and x axis are the craft's pose when armed.
    radius: m from the craft's centre to its farthest tip. By default it is the airframe's, or with none, 0.25.
    """

    velocity: Vector3  # m/s commanded, in State's world axes
    yaw_rate: float  # rad/s commanded, anticlockwise
    task: int
    outcome: int  # why it is returning, or has finished
    time_left: float  # s until it must be down
    height: float
    goal: Vector2  # m on the map, of `go_to` or the way home
    grid: Grid
    localiser: Localiser

    _strategy: "Frontiers | Circuit"
    _top_speed: float  # m/s
    _flown: float  # m
    _flown_for: float  # s
    _heading: float  # rad, at the last command
    _elapsed: float  # s since then
    _flow_age: float  # s since the flow was usable; negative on a craft that has never had any
    _doubt: float  # m², the localiser's variance of late
    _last_flow: float  # to tell a frozen one
    _nearly_there_for: float  # s
    _stopped_for: float  # s
    _steadying: float  # s that a slow craft takes to start its spin, and to hover without it before it lands
    _measured_at: float  # the time left when the way home was last measured

    def __init__(
        self,
        *,
        strategy: int = EXPLORE,
        time_limit: float = 300.0,
        correct_drift: bool = True,
        height: float = 1.0,
        speed: float = 0.7,
        grid: "Grid | None" = None,
        radius: "float | None" = None,
    ) -> None:
        self.grid = grid = grid or Grid()
        if not (time_limit > 0.0 and 0.4 <= height <= 2.5 and 0.1 <= speed <= 1.0):
            raise ValueError("time_limit must be positive, height from 0.4 to 2.5 m, and speed from 0.1 to 1 m/s")
        if not (0.0499 < grid.cell_size < 0.2501 and grid.contains(*grid.cell_at(HOME))):
            raise ValueError("the map needs cells of 0.05 to 0.25 m, and must contain the start")
        self.velocity = ZERO
        self.task = WAITING
        self.outcome = UNDECIDED
        self.time_left = float(time_limit)
        self.height = float(height)
        self.localiser = Localiser(correct_drift)
        self._surveyor = Surveyor(grid, self.localiser)
        self._guard = Guard(self._surveyor.echoes)
        self._pilot = Pilot(grid, float(speed))
        self._spin = Spin()
        self._below, self._above, self._floor = Gap(), Gap(), Floor()
        self._top_speed = self._speed = float(speed)
        self._flown, self._flown_for = 0.0, _PERIOD
        self.goal = HOME
        self.yaw_rate = self._heading = self._elapsed = 0.0
        self._nearly_there_for = self._stopped_for = self._steadying = self._last_flow = self._doubt = 0.0
        self._was_in_doubt = False
        self._measured_at = self.time_left
        self._flow_age = -1.0
        self._slice = 0
        self._least_radius = radius or 0.0
        self._excess = 0.0
        self.use_strategy(strategy)
        self.fit(USUAL_RADIUS if radius is None else radius)

    def use_strategy(self, strategy: int) -> None:
        """Also in flight, between steps. It allocates."""
        if strategy == WALL:
            from midge.navigation.circuit import Circuit  # here, so that only its users pay for its bytecode

            self._strategy = Circuit(self.grid, self._pilot, self._surveyor, self._speed)
        elif strategy == EXPLORE:
            self._strategy = Frontiers(self._pilot)
        else:
            raise ValueError(f"there is no strategy {strategy}")
        self._strategy.fit(self._excess)
        if self.task == EXPLORING:
            self._strategy.begin()

    def place_sensors(self, mounts: Mounts) -> None:
        """Before the first readings."""
        self._surveyor.place_sensors(mounts)

    def fit(self, radius: float, response_time: float = USUAL_RESPONSE) -> None:
        """Suit the craft, before it flies. An autopilot or a companion that is given the explorer calls this.

        radius: m. The constructor's is kept if that is larger.
        response_time: s by which its acceleration lags a command. A slow craft is flown gently, with room to sway.
        """
        if not 0.0 < radius <= LARGEST_RADIUS:
            raise ValueError(f"the explorer can steer a craft whose radius is up to 1 m, and not {radius} m")
        self.radius = max(radius, self._least_radius)
        lateness = min(max(response_time - USUAL_RESPONSE, 0.0), _MOST_LATENESS)
        self._excess = excess = self.radius - USUAL_RADIUS + _SWAYING * max(lateness - _HARMLESS_LATENESS, 0.0)
        self.narrowest_gap = _USUAL_GAP + 2.0 * excess
        pace = 1.0 / (1.0 + _GENTLING * lateness)
        self._top_speed = min(self._speed, 0.7 * pace * pace)
        self._guard.fit(excess, pace)
        self._pilot.fit(excess, pace)
        self._steadying = _STEADYING * lateness
        self._strategy.fit(excess)

    @property
    def finished(self) -> bool:
        """The craft should now land where it is."""
        return self.task == FINISHED

    @property
    def reached_edge(self) -> bool:
        """The building goes on beyond the map, and the craft has turned back there."""
        return self._surveyor.mapper.reached_edge

    @property
    def rejected(self) -> int:
        """Readings of the lasers and the sonar that were not used."""
        return self._surveyor.rejected

    @property
    def has_route(self) -> bool:
        """The last search found a way. The searches go on after the craft has stopped."""
        return self._pilot.lost_for == 0.0

    @property
    def is_stalled(self) -> bool:
        """The craft has got nowhere along its route, too many times."""
        return self._pilot.stalls > _MOST_STALLS

    @property
    def wall_state(self) -> "int | None":
        """One of the wall follower's states, while that steers."""
        strategy = self._strategy
        return None if isinstance(strategy, Frontiers) or self.task != EXPLORING else strategy.follower.state

    def route(self) -> "list[tuple[float, float]]":
        """What is left of the planned way, in m on the map."""
        return self._pilot.route() if self.task in (EXPLORING, GOING, RETURNING) and self.wall_state is None else []

    def start(self, state: State) -> None:
        """Begin to explore, unless the craft has another task."""
        if self.task == WAITING and self.outcome == CALLED_HOME:
            self._make_for(HOME, RETURNING)
        elif self.task in (WAITING, FINISHED):
            self.task, self.outcome, self._stopped_for = EXPLORING, UNDECIDED, 0.0
            self._strategy.begin()

    def go_to(self, x: float, y: float) -> bool:
        """Fly to that place on the map, and hover there. Refused before `start`, and once the craft must land."""
        if not (WAITING < self.task < FINISHED and self.outcome <= CALLED_HOME and abs(x) + abs(y) < _FARTHEST):
            return False
        self.outcome = UNDECIDED
        self._make_for(Vector2(x, y), GOING)
        return True

    def go_home(self) -> None:
        self._give_up(CALLED_HOME)

    def sense(self, readings: Readings, state: State) -> None:
        dt = readings.dt if 0.0 < readings.dt < _LONGEST_STEP else _USUAL_STEP
        self._elapsed += dt
        self._surveyor.sense(readings, state, dt)
        if readings.fresh & DOWN:
            self._below.add(readings.down)
        if readings.fresh & UP:
            self._above.add(readings.up)
        if readings.fresh & FLOW:
            flow = readings.flow.forward + readings.flow.left
            if isfinite(flow) and (flow != self._last_flow or flow == 0.0) and not (HEIGHT | POSITION) & ~state.known:
                self._flow_age = 0.0
            self._last_flow = flow

    def work(self, state: State) -> None:
        """Do one bounded slice: of mapping, steering, correcting the pose, or planning."""
        if not _is_plausible(state):
            self._lose_position()
        elif self._surveyor.work(state):
            pass
        elif self._guard.has_work():
            self._guard.work()
            self._command(state)
        elif self._elapsed >= _PERIOD:
            self._decide(state)
        elif not (self.task == EXPLORING and self._strategy.work()):
            self._slice ^= 1
            if not (self._slice and self.localiser.work()) and not self._plan():
                self.localiser.work()

    def _plan(self) -> bool:
        return WAITING < self.task < FINISHED and self._pilot.work()

    def _decide(self, state: State) -> None:
        dt, self._elapsed = self._elapsed, 0.0
        self.time_left -= dt
        self._surveyor.move(state)
        localiser = self.localiser
        turned, self._heading = wrap_angle(localiser.heading - self._heading), localiser.heading
        if self.task in (WAITING, FINISHED):
            return
        self._check_sensors(state, dt, turned)
        self._check_position(dt)
        self._check_time(dt)
        is_under_way = self.task == EXPLORING and self._flown_for > self._steadying
        strategy = self._strategy
        self._guard.hugs_walls = is_under_way and not isinstance(strategy, Frontiers)
        if is_under_way and not isinstance(strategy, Frontiers):
            self._guard.squeezes = strategy.is_held
        wanted = self._steer(Vector2(localiser.x, localiser.y), dt)
        if self.finished:
            self.velocity, self.yaw_rate = ZERO, 0.0
            return
        self._guard.is_wary = self._surveyor.is_wary
        self._guard.watch(self._heading - self._guard.course if self._surveyor.has_company else 0.0, dt)
        self._guard.compare(localiser.to_map(Vector2(state.velocity.x, state.velocity.y)), dt)
        self._guard.want(wanted, dt)
        self.yaw_rate = self._spin.yaw_rate(turned, self._heading - self._guard.course) * self._guard.boldness
        if self._flown_for < self._steadying:
            self.yaw_rate *= self._flown_for / self._steadying
        elif self._stopped_for > 0.0 and self.outcome < NO_WAY_HOME:
            self.yaw_rate = 0.0

    def _command(self, state: State) -> None:
        """Pass the velocity on, once the guard has made it safe."""
        if not (self._guard.has_work() or self.finished):
            safe = self.localiser.to_state(self._guard.velocity)
            height = state.height if state.known & HEIGHT else state.position.z
            depth, below = self._floor.depth(state.position.z - height), self._below.median()
            below = min(below, height) if depth > 0.0 else below
            climb = climb_rate(self.height, height + depth, below, self._above.median())
            if self.outcome == POSITION_LOST and height > _LOW:
                climb = -_SINKING
            self.velocity = Vector3(safe.x, safe.y, climb)

    def _check_sensors(self, state: State, dt: float, turned: float) -> None:
        """Two lasers and the sonar can get the craft home. Without the sonar, glass could be anywhere."""
        surveyor = self._surveyor
        surveyor.listen(turned, self._guard.is_near_something)
        for laser in surveyor.lasers:
            if laser.has_failed(dt):
                self._give_up(LASER_FAILED)
        if surveyor.has_sonar_failed(dt):
            self._give_up(SONAR_FAILED)
        if self._flow_age >= 0.0:
            self._flow_age += dt
        if self._flow_age > _FLOW_LOST:
            self._give_up(POSITION_LOST)
        elif self._flow_age < 0.0 and not state.known & POSITION:
            self._lose_position()
        self.localiser.is_blind = self._flow_age > _FLOW_MISSED

    def _check_position(self, dt: float) -> None:
        self._doubt += (self.localiser.variance() - self._doubt) * dt * (1.0 / _DOUBTING)
        self._was_in_doubt |= self._doubt > _DOUBTFUL**2

    def _check_time(self, dt: float) -> None:
        """The way home is taken to grow with each m flown, and is measured before that sends the craft back.

        It will be flown at the mean speed so far, which has met the same doors and corridors.
        """
        pilot, (least, most) = self._pilot, _HOMEWARD_SHARES
        self._flown += self._guard.velocity.norm() * dt
        self._flown_for += dt
        speed = min(max(self._flown / self._flown_for, least * self._top_speed), most * self._top_speed)
        spare = self.time_left - _LANDING - _RESERVE - pilot.way_home / speed
        if self.time_left < _LANDING:
            self.outcome = max(self.outcome, OUT_OF_TIME)
            self.task = FINISHED
        elif spare < 0.0 and self.task != RETURNING:
            self._give_up(OUT_OF_TIME)
        elif spare < 15.0 and self.task != RETURNING and self._measured_at - self.time_left > 3.0:
            pilot.wants_way_home, self._measured_at = True, self.time_left

    def _steer(self, place: Vector2, dt: float) -> Vector2:
        """The velocity that the task asks for."""
        still = Vector2(0.0, 0.0)
        if self.outcome >= NO_WAY_HOME:
            self._stopped_for += dt
            if self._stopped_for > _STOPPING:
                self.task = FINISHED
            return still
        if self.localiser.is_blind or self._surveyor.doubts_sonar:
            return still
        if self.task == EXPLORING:
            self._strategy.steer(place, dt)
            if self._strategy.is_done:
                self._give_up(EDGE_OF_MAP if self.reached_edge else EXPLORED)
                self._pilot.audit(self._surveyor.has_seen_movement)
            velocity = self._strategy.velocity
        else:
            velocity = self._pilot.steer(place, dt)
            self._check_map()
            self._check_arrival((self.goal - place).norm(), dt)
        return still if self.task == NO_WAY else velocity

    def _check_map(self) -> None:
        """On the way home, take back the claim to have explored if the map does not bear it out."""
        if self.task != RETURNING:
            return
        if self.outcome == EXPLORED and self._pilot.has_missed_some:
            is_resumed = self._strategy.look_again()
            self.task, self.outcome = (EXPLORING, UNDECIDED) if is_resumed else (RETURNING, PART_UNSEEN)
        elif self._was_in_doubt or self.localiser.is_adrift() or self._surveyor.contradictions > _MOST_CONTRADICTIONS:
            self.outcome = max(self.outcome, MAP_IN_DOUBT)
        self._pilot.has_missed_some = False

    def _check_arrival(self, distance: float, dt: float) -> None:
        pilot = self._pilot
        self._nearly_there_for = self._nearly_there_for + dt if distance < _NEARLY_THERE else 0.0
        is_there = distance < _THERE or self._nearly_there_for > _SETTLING
        if self.task == GOING:
            if is_there or pilot.lost_for > _NO_WAY or self.is_stalled:
                self.task = ARRIVED if is_there else NO_WAY
        elif self.task == RETURNING:
            if is_there or self._stopped_for > 0.0:
                self._stopped_for += dt
                if self._stopped_for > self._steadying and not pilot.is_auditing:
                    self.task = FINISHED
            elif pilot.lost_for > 2.0 * _NO_WAY or self.is_stalled:
                self._give_up(NO_WAY_HOME)
            elif pilot.lost_for > 0.5 * _NO_WAY:
                pilot.try_any_gap()
                self._guard.squeezes = True

    def _give_up(self, outcome: int) -> None:
        if self.task != FINISHED:
            self.outcome = max(self.outcome, outcome)
            if self.task not in (WAITING, RETURNING):
                self._make_for(HOME, RETURNING)

    def _lose_position(self) -> None:
        if WAITING < self.task < FINISHED:
            self.task, self.outcome = FINISHED, POSITION_LOST
            self.velocity, self.yaw_rate = ZERO, 0.0

    def _make_for(self, goal: Vector2, task: int) -> None:
        self.task, self.goal, self._nearly_there_for, self._stopped_for = task, goal, 0.0, 0.0
        self._guard.squeezes = False
        self._pilot.aim(goal)


def _is_plausible(state: State) -> bool:
    """False for NaN."""
    q, place, velocity = state.attitude, state.position, state.velocity
    speeds = abs(velocity.x) + abs(velocity.y) + abs(state.angular_velocity.z) + abs(q.w) + abs(q.x) + abs(q.y)
    return speeds + abs(q.z) < 100.0 and abs(place.x) + abs(place.y) + abs(place.z) + abs(state.height) < _FARTHEST
