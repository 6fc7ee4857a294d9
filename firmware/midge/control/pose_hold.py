"""Brings a weightless craft with thrusters on all six axes to a position and an attitude, and holds it there.

Each error sets a wanted velocity, from which the craft can still stop in time; the wrench follows from that by the
equations of motion. The estimated disturbance is cancelled, which does the work of an integral and cannot wind up.
"""

from math import sqrt

from midge._free_flight import NO_WRENCH, Craft, Motion, is_attitude, is_within, require_positive
from midge.numerics._scalar import counted
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3, Wrench
from midge.subset import tick, value

_BRAKING = 0.5  # the share of the thrusters that a stop may count on; the rest is for disturbances
_FARTHEST = 1e6  # m
_LARGEST = 1e15  # of a force or a torque whose square is to fit in 32 bits


@value
class _Approach:
    """How to close an error, of position or of attitude."""

    bandwidth: float  # rad/s
    braking: float  # m/s² or rad/s²
    top_speed: float  # m/s or rad/s

    def acceleration(self, error: Vector3, velocity: Vector3) -> Vector3:
        """Near the target this is a critically damped spring. Far off, the speed is √(2 · braking · distance)."""
        distance, corner = error.norm(), 2.0 * self.braking / self.bandwidth
        gain = 2.0 * self.braking / (corner + sqrt(corner * corner + 2.0 * self.braking * distance))
        if gain * distance > self.top_speed:
            gain = self.top_speed / distance
        return (error * gain - velocity) * (2.0 * self.bandwidth)


class PoseHold:
    """Until it is given a target, it only brings the craft to rest.

    max_force, max_torque: what the thrusters give along and about each body axis, in N and N m.
    max_speed, max_rate: on the way to a target, in m/s and rad/s.
    position_bandwidth, attitude_bandwidth: in rad/s. Raise them for a stiffer hold, at the price of noisier thrust;
        keep them under a fifth of the steps in a second.
    """

    wrench: Wrench  # body axes: the command
    is_saturated: bool  # whether the limits have cut it
    rejected: int  # targets and states so far that were not finite
    _position: Vector3
    _attitude: Quaternion

    def __init__(
        self,
        craft: Craft,
        max_force: float,
        max_torque: float,
        *,
        max_speed: float = 0.5,
        max_rate: float = 1.0,
        position_bandwidth: float = 1.5,
        attitude_bandwidth: float = 3.0,
    ) -> None:
        require_positive(
            max_force=max_force,
            max_torque=max_torque,
            max_speed=max_speed,
            max_rate=max_rate,
            position_bandwidth=position_bandwidth,
            attitude_bandwidth=attitude_bandwidth,
        )
        self.wrench = NO_WRENCH
        self.is_saturated = self._has_target = False
        self.rejected = 0
        self._position, self._attitude = ZERO, IDENTITY
        self._craft = craft
        self._moving = _Approach(position_bandwidth, _BRAKING * max_force / craft.mass, max_speed)
        braking = _BRAKING * max_torque / max(row.norm() for row in craft.inertia)
        # The gyroscopic torque grows as the square of the rate, and must not take what braking needs.
        self._turning = _Approach(attitude_bandwidth, braking, min(max_rate, sqrt(2.0 * braking)))
        self._max_force, self._max_torque = max_force, max_torque

    @tick
    def hold(self, position: Vector3, attitude: Quaternion) -> bool:
        """Set the target, in world axes. False, with the old one kept, unless it is a place and a unit quaternion."""
        if not (is_within(position, _FARTHEST) and is_attitude(attitude)):
            self._reject()
            return False
        self._position, self._attitude, self._has_target = position, attitude, True
        return True

    @tick
    def step(self, motion: Motion) -> None:
        """Set `wrench`. For a state that is not finite it is zero."""
        self.wrench, self.is_saturated = NO_WRENCH, False
        if not (is_within(motion.position, _FARTHEST) and is_attitude(motion.attitude)):
            self._reject()
            return
        wanted = self._wanted(motion) - motion.disturbance
        if not (is_within(wanted.force, _LARGEST) and is_within(wanted.torque, _LARGEST)):
            self._reject()
            return
        self.is_saturated = wanted.force.largest() > self._max_force or wanted.torque.largest() > self._max_torque
        self.wrench = Wrench(_limited(wanted.force, self._max_force), _limited(wanted.torque, self._max_torque))

    def _wanted(self, motion: Motion) -> Wrench:
        craft, to_body, rate = self._craft, motion.attitude.conjugate(), motion.angular_velocity
        offset = self._position - motion.position if self._has_target else ZERO
        turn = (to_body * self._attitude).rotation_vector() if self._has_target else ZERO
        return Wrench(
            to_body.rotate(self._moving.acceleration(offset, motion.velocity)) * craft.mass,
            craft.momentum(self._turning.acceleration(turn, rate)) + rate.cross(craft.momentum(rate)),
        )

    def _reject(self) -> None:
        self.rejected = counted(self.rejected)


def _limited(vector: Vector3, limit: float) -> Vector3:
    """Shortened, and never turned, until no axis passes the limit."""
    largest = vector.largest()
    if largest <= limit:
        return vector
    return Vector3(vector.x / largest, vector.y / largest, vector.z / largest) * limit
