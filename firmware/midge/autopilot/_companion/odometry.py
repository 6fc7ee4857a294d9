"""Dead reckoning from the flight controller's reports, and from the commands while those are missing."""

from math import atan2, cos, inf, isnan, nan, sin

from midge.numerics._scalar import counted
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector2, Vector3, wrap_angle
from midge.signals import ALTITUDE, ATTITUDE, HEIGHT, POSITION, State

# In s since the last usable report.
_OVERDUE = 0.12  # the commands now say more of the motion than it does
_LATE = 0.25
_LOST = 0.6

_FASTEST = 5.0  # m/s
_LEAST_UPRIGHT = 0.5  # the cosine of the tilt
_HEADING_JUMP = 0.6  # rad from what was predicted
_VELOCITY_JUMP = 0.7  # m/s
_HEIGHT_JUMP = 0.5  # m
_LONGEST_DISPUTE = 1.0  # s of such heights, after which none is believed
_TURNING = 1.0  # rad/s, at which no two reports can have the same heading
_SLOWEST_TO_TURN = 0.3  # s for which such a turn may be asked for before the heading must change
_RATE_SMOOTHING = 0.015  # s
_YAW_RESPONSE = 6.0  # 1/s at which a craft is taken to follow its yaw stick
_HEIGHT_GAIN = 3.0  # 1/s


class Report:
    """What the flight controller says of itself. Its world axes have z up, and x in any fixed direction."""

    fresh: bool  # it has arrived since the last step
    attitude: Quaternion  # body to world; from a heading alone, `Quaternion.from_euler(0.0, 0.0, heading)`
    velocity: Vector3  # m/s, world axes; NaN while the controller does not trust it
    height: float  # m above the floor, or any other fixed level; NaN if it has none

    def __init__(self) -> None:
        self.fresh = False
        self.attitude = IDENTITY
        self.velocity = ZERO
        self.height = nan


class Odometry:
    """The position and the height are zero until `has_started`, and are counted from there."""

    state: State
    heading: float  # rad, now
    has_started: bool
    has_height: bool  # the last usable report had one that could be believed
    age: float  # s since that report
    steady_for: float  # s since the reported horizontal velocity changed
    rejected: int

    _floor: float  # m, the height that was reported at the start
    _attitude: Quaternion  # as reported
    _urged_for: float  # s of asking for a turn since the reported heading changed
    _disputed_for: float  # s

    def __init__(self, delay: float) -> None:
        self.state = State()
        self.has_started = self.has_height = self._is_stuck = False
        self.heading = self.steady_for = self._reported_heading = self._disputed_for = self._urged_for = 0.0
        self.age = inf
        self.rejected = 0
        self._delay = delay  # s
        self._floor = nan
        self._attitude = IDENTITY
        self._reported_velocity = Vector2(0.0, 0.0)

    @property
    def is_late(self) -> bool:
        return self.age > _LATE

    @property
    def is_lost(self) -> bool:
        return self.age > _LOST

    @property
    def place(self) -> Vector2:
        return Vector2(self.state.position.x, self.state.position.y)

    @property
    def velocity(self) -> Vector2:
        return Vector2(self.state.velocity.x, self.state.velocity.y)

    def predict(self, acceleration: Vector2, climb: float, yaw_rate: float, dt: float) -> None:
        """Advance by `dt` s, under those commands."""
        state = self.state
        self.age += dt
        self.steady_for += dt
        self._urged_for += dt if abs(yaw_rate) > _TURNING else 0.0
        if self.age > _OVERDUE:
            rate = state.angular_velocity.z
            state.angular_velocity = Vector3(0.0, 0.0, rate + (yaw_rate - rate) * (_YAW_RESPONSE * dt))
        else:
            climb = state.velocity.z
        velocity = self.velocity + acceleration * dt
        state.velocity = Vector3(velocity.x, velocity.y, climb)
        self.heading = wrap_angle(self.heading + state.angular_velocity.z * dt)
        if self.has_started:
            state.position = state.position + state.velocity * dt

    def take(self, report: Report) -> None:
        if not _is_possible(report):
            self.reject()
            return
        q = report.attitude.normalized()
        heading = atan2(q.x * q.y + q.w * q.z, 0.5 - q.y * q.y - q.z * q.z)
        velocity = Vector2(report.velocity.x, report.velocity.y)
        if self.has_started and not self._follows_on(heading, velocity):
            self.reject()
            return
        self._take_heading(heading)
        self._take_height(report.height)
        if (velocity - self._reported_velocity).squared_norm() > 0.0:
            self.steady_for = 0.0
        self.state.velocity, self._reported_velocity, self._attitude = report.velocity, velocity, q
        self.age = 0.0

    def correct_height(self, measured: float, interval: float) -> None:
        position = self.state.position
        change = (measured - position.z) * (_HEIGHT_GAIN * min(interval, _LATE))
        self.state.position = Vector3(position.x, position.y, position.z + change)

    def publish(self) -> None:
        """Bring the rest of `state` to the present."""
        state, half_turn = self.state, 0.5 * (self.heading - self._reported_heading)
        state.attitude = Quaternion(cos(half_turn), 0.0, 0.0, sin(half_turn)) * self._attitude
        state.height = state.position.z
        state.known = 0 if self.is_lost else ATTITUDE | ALTITUDE | POSITION | HEIGHT

    def reject(self) -> None:
        self.rejected = counted(self.rejected)

    def _follows_on(self, heading: float, velocity: Vector2) -> bool:
        """Whether the report has neither frozen nor jumped."""
        rate = self.state.angular_velocity.z
        if heading != self._reported_heading:
            self._is_stuck, self._urged_for = False, 0.0
        elif abs(rate) > _TURNING or self._urged_for > _SLOWEST_TO_TURN:
            self._is_stuck = True
        if self._is_stuck or abs(wrap_angle(heading + rate * self._delay - self.heading)) > _HEADING_JUMP:
            return False
        return (velocity - self.velocity).squared_norm() < _VELOCITY_JUMP**2

    def _take_heading(self, heading: float) -> None:
        """The craft spins, so a report's delay would smear the map by degrees."""
        rate = self.state.angular_velocity.z
        if not self.is_late:
            turned = wrap_angle(heading - self._reported_heading)
            rate = (turned + rate * _RATE_SMOOTHING) / (self.age + _RATE_SMOOTHING)
        self.state.angular_velocity = Vector3(0.0, 0.0, rate)
        self._reported_heading, self.heading = heading, heading + rate * self._delay

    def _take_height(self, height: float) -> None:
        if not self.has_started:
            self._floor = height
        is_near = abs(height - self._floor - self.state.position.z) < _HEIGHT_JUMP
        self.has_height = is_near and self._disputed_for < _LONGEST_DISPUTE
        if self.has_height:
            self.correct_height(height - self._floor, self.age)
            self._disputed_for = 0.0
        elif not isnan(height):
            self.reject()
            self._disputed_for += min(self.age, _LATE) if self.has_started else 0.0


def _is_possible(report: Report) -> bool:
    """False for NaN."""
    q = report.attitude
    is_upright = 1.0 - 2.0 * (q.x * q.x + q.y * q.y) > _LEAST_UPRIGHT
    return is_upright and 0.9 < q.dot(q) < 1.1 and report.velocity.squared_norm() < _FASTEST**2
