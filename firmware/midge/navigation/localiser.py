"""Where the craft is on its map: dead reckoning, corrected against walls already seen."""

from math import atan2

from midge.navigation.drift import DriftFilter
from midge.navigation.traces import ORIGIN, Trace
from midge.numerics._scalar import counted
from midge.numerics.spatial import Vector2, Vector3, wrap_angle
from midge.signals import POSITION, State

_HUGE = 1e5  # m, rad or s
_FARTHEST_HIT = 50.0  # m
_USUAL_HIT = 2.5  # m
_SIDEWAYS = 0.8  # rad: beyond this bearing, a hit is a side laser's


class Localiser:
    """Follows the estimator's odometry. The map's origin and x axis are the pose at the first `move`.

    enabled: False leaves the pose to dead reckoning.
    """

    x: float  # m, map axes
    y: float
    heading: float  # rad from the map's x axis, anticlockwise, −π to π
    velocity: Vector2  # m/s, map axes
    is_blind: bool  # set it while the odometry coasts without its flow
    rejected: int  # moves, hits and corrections that were not numbers, or beyond all reason

    enabled: bool  # False leaves the pose to dead reckoning
    _place: Vector2  # m, in State's axes, without its jumps
    _yaw: float  # rad, in State's axes
    _reckoned: Vector2  # m, the position without its corrections, which would put kinks in the traces
    _traces: tuple[Trace, ...]  # of the front, left and right lasers

    def __init__(self, enabled: bool = True) -> None:
        self.x = self.y = self.heading = self._yaw = self._yaw_jumps = self._flow_excess = 0.0
        self.rejected = 0
        self.enabled = enabled
        self._started = self.is_blind = False
        self.velocity = self._place = self._reckoned = ORIGIN
        self._traces = (Trace(), Trace(), Trace())
        self._filter = DriftFilter()

    def move(self, state: State, dt: float = 1.0 / 30.0) -> None:
        """Follow the odometry, but not its jumps. Call it before each group of readings, `dt` s after the last call."""
        q = state.attitude
        yaw = atan2(q.x * q.y + q.w * q.z, 0.5 - q.y * q.y - q.z * q.z)
        place = Vector2(state.position.x - state.position_jumps.x, state.position.y - state.position_jumps.y)
        size = abs(place.x) + abs(place.y) + abs(yaw) + abs(state.heading_jumps) + abs(state.flow_excess)
        if not (size < _HUGE and 0.0 <= dt < _HUGE):
            self._reject()
            return
        if state.flow_excess != self._flow_excess:
            self._filter.shorten(state.flow_excess - self._flow_excess)
            self._flow_excess = state.flow_excess
        if self._started:
            turn = wrap_angle(yaw - self._yaw - (state.heading_jumps - self._yaw_jumps))
            self.heading = wrap_angle(
                self.heading + self._filter.turn(turn, dt, self.is_blind or not state.known & POSITION)
            )
            self._reckon((place - self._place).rotated(-yaw), dt)
        self._started, self._place, self._yaw, self._yaw_jumps = True, place, yaw, state.heading_jumps
        self.velocity = self.to_map(Vector2(state.velocity.x, state.velocity.y)) * self._filter.scale()

    def observe(self, bearing: float, distance: float) -> None:
        """Take a laser's hit: rad anticlockwise from the nose, and m along the horizontal."""
        if not (abs(bearing) < 4.0 and 0.0 < distance < _FARTHEST_HIT):
            self._reject()
        else:
            self.take_hit(bearing, Vector2(1.0, 0.0).rotated(self.heading + bearing), distance)

    def take_hit(self, bearing: float, direction: Vector2, distance: float) -> None:
        """The same, unchecked, along a unit vector in the map's axes. The bearing only says which laser it was."""
        if self.enabled:
            trace = self._traces[0 if abs(bearing) < _SIDEWAYS else 1 if bearing > 0.0 else 2]
            trace.add(self._reckoned + direction * distance, self._reckoned, distance)

    def is_adrift(self) -> bool:
        """The gyroscope's bias has jumped, so the map may be bent or turned."""
        return self._filter.is_adrift

    def variance(self) -> float:
        """Of the place at which a hit is mapped, in m²."""
        return self._filter.position_variance() + _USUAL_HIT**2 * self._filter.heading_variance()

    def work(self) -> bool:
        """Do a bounded slice of the correction. False if there was nothing to do."""
        if self.enabled and self._filter.has_work():
            correction = self._filter.work()
            if correction is not None:
                self._correct(correction)
            return True
        for trace in self._traces:
            if trace.is_ready():
                position = Vector2(self.x, self.y)
                self._filter.begin(trace.take(position - self._reckoned), position)
                return True
        return False

    def to_state(self, vector: Vector2) -> Vector2:
        """Turn a velocity or a direction from the map's axes into State's."""
        return vector.rotated(self._yaw - self.heading)

    def to_map(self, vector: Vector2) -> Vector2:
        """Turn a velocity or a direction from State's axes into the map's."""
        return vector.rotated(self.heading - self._yaw)

    def _reckon(self, step: Vector2, dt: float) -> None:
        """step: m, forward and left."""
        nose = Vector2(1.0, 0.0).rotated(self.heading)
        step = self._filter.travel(nose * step.x, Vector2(-nose.y, nose.x) * step.y)
        self.x += step.x
        self.y += step.y
        self._reckoned = self._reckoned + step
        for trace in self._traces:
            trace.wait(dt)

    def _correct(self, correction: Vector3) -> None:
        if correction.squared_norm() < _HUGE:
            self.x += correction.x
            self.y += correction.y
            self.heading = wrap_angle(self.heading + correction.z)
        else:
            self._reject()

    def _reject(self) -> None:
        self.rejected = counted(self.rejected)
