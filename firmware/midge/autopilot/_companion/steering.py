"""Turns a velocity and a yaw rate into sticks, and notices a craft that does not follow them."""

from math import atan

from midge.autopilot._companion.controls import TILT, Controls
from midge.autopilot._companion.odometry import Odometry
from midge.navigation.explorer import USUAL_RESPONSE
from midge.numerics.spatial import Vector2, Vector3
from midge.signals import GRAVITY
from midge.subset import Floats, floats

_STILL = Vector2(0.0, 0.0)
_LOWEST_THROTTLE = -0.75  # of its travel, in flight: with any yaw, that is well short of a gesture
RESPONSE_LAG = 6.0  # 1/s at which the reference nears the velocity wanted
_MOST_ACCELERATION = 2.5  # m/s²
_HOLDING = 0.8  # 1/s: the speed back to the place held, for each m
_FASTEST_HOLDING = 0.3  # m/s
_TRIMMING = 1.5  # 1/s²
_SPINNING = 0.5  # rad/s, above which the trim would ring. A spin cancels an error of level anyway
_FORGETTING = 1.0  # 1/s, in a spin: the controller's error at take-off does not last
_MOST_TRIM = 0.7  # m/s², which is 4° of tilt

_VELOCITY_ERROR = 0.5  # m/s
_FROZEN_ERROR = 0.1  # m/s, if the reported velocity does not change at all
_FROZEN_TIME = 0.3  # s
_YAW_RATE_ERROR = 2.0  # rad/s
_LONGEST_ASTRAY = 0.5  # s
_LONGEST_UNTURNED = 2.0  # s; a heavy craft is slow to reverse a spin


class Steering:
    channels: Floats  # µs: roll, pitch, yaw, throttle
    acceleration: Vector2  # m/s², world axes, that the commands should be giving by now
    climb: float  # m/s asked for
    yaw_rate: float  # rad/s asked for, anticlockwise

    _reference: Vector2  # m/s: the velocity wanted, smoothed
    _held: Vector2  # m
    _trim: Vector2  # m/s², forward and left: what it takes to cancel the controller's error of level
    _astray_for: float  # s
    _unturned_for: float  # s

    def __init__(self, controls: Controls, odometry: Odometry) -> None:
        self.channels = floats(4)
        self._controls = controls
        self._odometry = odometry
        self._held = self._trim = _STILL
        self._astray_for = self._unturned_for = 0.0
        self.stand(0.0)

    @property
    def is_ignored(self) -> bool:
        """As with a reversed channel, the wrong flight mode, or a report that has partly frozen."""
        return self._astray_for > _LONGEST_ASTRAY or self._unturned_for > _LONGEST_UNTURNED

    def trim_to_floor(self) -> None:
        """A tilt that is reported on a level floor is the controller's error. A slow craft would learn it too late."""
        share = min(self._controls.response_time / USUAL_RESPONSE - 1.0, 1.0)
        if share > 0.0:
            up = self._odometry.state.attitude.rows()[2]
            self._trim = _within(Vector2(up.x, up.y) * -GRAVITY, _MOST_TRIM) * share

    def stand(self, yaw: float) -> None:
        """The throttle right down, with that deflection of the yaw stick. Nothing else can make a gesture."""
        self.acceleration = self._reference = _STILL
        self.climb = self.yaw_rate = 0.0
        self._send(0.0, 0.0, yaw, -1.0)

    def keep_level(self, climb: float) -> None:
        """For a craft that would tip over its feet if it leant, or that cannot be steered."""
        self.acceleration = self._reference = _STILL
        self.climb, self.yaw_rate = climb, 0.0
        self._held = self._odometry.place
        self._send_rates(_STILL)

    def fly(self, velocity: Vector3, yaw_rate: float, dt: float) -> None:
        """The velocity is in world axes. While its horizontal part is zero, the craft holds its place."""
        controls, odometry = self._controls, self._odometry
        wanted = self._with_hold(Vector2(velocity.x, velocity.y))
        change = _within((wanted - self._reference) * RESPONSE_LAG, _MOST_ACCELERATION)
        self._reference = self._reference + change * dt
        lag = controls.response_time
        error = self._reference - (odometry.velocity + self.acceleration * lag)  # with what is already on its way
        asked = _within(change + error * controls.velocity_gain, _MOST_ACCELERATION)
        self.acceleration = self.acceleration + (asked - self.acceleration) * (dt / (lag + dt))
        self.climb, self.yaw_rate = velocity.z, yaw_rate
        self._watch(error.norm(), dt)
        heading = odometry.heading + odometry.state.angular_velocity.z * controls.stick_delay
        if controls.sticks != TILT:
            self._send_rates(wanted.rotated(-heading))
            return
        if abs(yaw_rate) + abs(odometry.state.angular_velocity.z) > _SPINNING:
            self._trim = self._trim * (1.0 - _FORGETTING * dt)
        elif not odometry.is_late:
            self._trim = _within(self._trim + error.rotated(-heading) * (_TRIMMING * dt), _MOST_TRIM)
        slope = (asked.rotated(-heading) + self._trim) * (1.0 / GRAVITY)
        self._send_rates(Vector2(atan(slope.x), atan(slope.y)))

    def _with_hold(self, wanted: Vector2) -> Vector2:
        """A controller whose sticks set the velocity holds its place by itself."""
        place = self._odometry.place
        if wanted.squared_norm() > 0.0 or self._controls.sticks != TILT or self._odometry.is_late:
            self._held = place + self._reference * (1.0 / RESPONSE_LAG)  # where it would stop
            return wanted
        return _within((self._held - place) * _HOLDING, _FASTEST_HOLDING)

    def _watch(self, error: float, dt: float) -> None:
        odometry = self._odometry
        if odometry.is_late:
            return
        is_astray = error > (_FROZEN_ERROR if odometry.steady_for > _FROZEN_TIME else _VELOCITY_ERROR)
        is_unturned = abs(self.yaw_rate - odometry.state.angular_velocity.z) > _YAW_RATE_ERROR
        self._astray_for = max(self._astray_for + (dt if is_astray else -dt), 0.0)
        self._unturned_for = max(self._unturned_for + (dt if is_unturned else -2.0 * dt), 0.0)

    def _send_rates(self, way: Vector2) -> None:
        """way: forward and left, in the sticks' units."""
        controls = self._controls
        self._send(
            controls.roll._deflection(-way.y),
            controls.pitch._deflection(way.x),
            controls.yaw._deflection(-self.yaw_rate),
            max(controls.throttle._deflection(self.climb), _LOWEST_THROTTLE),
        )

    def _send(self, roll: float, pitch: float, yaw: float, throttle: float) -> None:
        controls, channels = self._controls, self.channels
        channels[0] = controls.roll._pulse(roll)
        channels[1] = controls.pitch._pulse(pitch)
        channels[2] = controls.yaw._pulse(yaw)
        channels[3] = controls.throttle._pulse(throttle)


def _within(vector: Vector2, limit: float) -> Vector2:
    return vector * (limit / max(vector.norm(), limit))
