"""Shares a thrust and a torque among the rotors. Under saturation it keeps roll and pitch, then thrust, then yaw."""

from midge.control.envelope import Envelope, effect
from midge.control.rotors import Rotor, RotorError, UncontrollableError
from midge.numerics._scalar import counted
from midge.numerics.spatial import Vector3
from midge.subset import Floats, Ints, const, floats, ints, tick, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# What became of a command.
MET = const(0)  # met, with every rotor inside its limits
SATURATED = const(1)  # a rotor is at a limit; the shortfalls say what was given up
REJECTED = const(2)  # not a usable number; the last thrusts stand

_LARGEST_COMMAND = 1e32  # past this, products overflow 32-bit floats
_NEAR_LIMIT = 1e-5  # of a rotor's greatest thrust: this close is at the limit, but for rounding


@value
class _Channel:
    """One rotor, as the mixer sees it."""

    per_thrust: float  # N for each N of the command
    per_torque: Vector3  # N for each N·m of the command
    lever: Vector3  # N·m on the body for each N of this rotor
    low: float  # N
    high: float
    near_low: float
    near_high: float
    steers_yaw: bool

    def __init__(
        self, per_thrust: float, per_torque: Vector3, lever: Vector3, low: float, high: float, steers_yaw: bool
    ) -> None:
        self.per_thrust = per_thrust
        self.per_torque = per_torque
        self.lever = lever
        self.low = low
        self.high = high
        self.near_low = low + _NEAR_LIMIT * high
        self.near_high = high - _NEAR_LIMIT * high
        self.steers_yaw = steers_yaw


@value
class _TiltBound:
    """per_roll * roll + per_pitch * pitch <= 1."""

    per_roll: float
    per_pitch: float


@value
class _ThrustBound:
    """low <= thrust + per_roll * roll + per_pitch * pitch <= high."""

    per_roll: float
    per_pitch: float
    low: float
    high: float


class Mixer:
    """Turns a wrench into rotor thrusts, and back. Torques are about the body's forward, left and up axes."""

    thrusts: Floats  # N, in the order of the rotors
    at_limit: Ints  # for each rotor: 1 at its greatest thrust, -1 at its least, else 0
    thrust_shortfall: float  # N asked for, less N given
    torque_shortfall: Vector3  # N·m asked for, less N·m given
    status: int  # MET, SATURATED or REJECTED, for the last command
    rejected: int  # commands so far
    total_thrust: float  # N, set by `combine`
    total_torque: Vector3  # N·m, set by `combine`
    channels: tuple[_Channel, ...]

    _prioritise: bool
    _tilt_bounds: tuple[_TiltBound, ...]
    _thrust_bounds: tuple[_ThrustBound, ...]

    def __init__(self, rotors: "Iterable[Rotor]", prioritise: bool = True) -> None:
        """Take 4 to 12 rotors. With `prioritise` off, each rotor is simply clamped to its limits."""
        rotors = list(rotors)
        if len(rotors) < 4:
            raise UncontrollableError(f"four axes need at least 4 rotors, not {len(rotors)}")
        if len(rotors) > 12:
            raise RotorError(f"the mixer takes at most 12 rotors, not {len(rotors)}")
        envelope = Envelope(rotors)
        channels = []
        for i, rotor in enumerate(rotors):
            per_thrust, per_torque = envelope.shares[i][0], Vector3(*envelope.shares[i][1:])
            lever = Vector3(*effect(rotor)[1:])
            channels.append(
                _Channel(per_thrust, per_torque, lever, rotor.min_thrust, rotor.max_thrust, envelope.steers_yaw(i))
            )
        self._prioritise = bool(prioritise)
        self.channels = tuple(channels)
        self._tilt_bounds = tuple(_TiltBound(*bound) for bound in envelope.tilt_bounds())
        self._thrust_bounds = tuple(_ThrustBound(*bound) for bound in envelope.thrust_bounds())

        self.thrusts = floats([rotor.min_thrust for rotor in rotors])
        self.at_limit = ints([-1] * len(rotors))
        self.thrust_shortfall = self.total_thrust = 0.0
        self.torque_shortfall = self.total_torque = Vector3(0.0, 0.0, 0.0)
        self.status = SATURATED
        self.rejected = 0

    @tick
    def allocate(self, thrust: float, torque: Vector3) -> int:
        """Set `thrusts` for a thrust in N and a torque in N·m, and return the `status`."""
        if not (_usable(thrust) and _usable(torque.x) and _usable(torque.y) and _usable(torque.z)):
            self.rejected = counted(self.rejected)
            self.status = REJECTED
        elif self._mix_if_within_limits(thrust, torque):
            self.thrust_shortfall = 0.0
            self.torque_shortfall = Vector3(0.0, 0.0, 0.0)
            self.status = MET
        else:
            if self._prioritise:
                given_thrust, given_torque = self._mix_by_priority(thrust, torque)
            else:
                given_thrust, given_torque = self._mix_and_clamp(thrust, torque)
            self.thrust_shortfall = thrust - given_thrust
            self.torque_shortfall = torque - given_torque
            self.status = SATURATED
        return self.status

    @tick
    def combine(self, thrusts: Floats) -> None:
        """Set `total_thrust` and `total_torque` to the wrench that these rotor thrusts make."""
        self.total_thrust, self.total_torque = self._wrench(thrusts)

    def _wrench(self, thrusts: Floats) -> tuple[float, Vector3]:
        thrust = 0.0
        torque = Vector3(0.0, 0.0, 0.0)
        for i, channel in enumerate(self.channels):
            thrust += thrusts[i]
            torque = torque + channel.lever * thrusts[i]
        return thrust, torque

    def _mix_if_within_limits(self, thrust: float, torque: Vector3) -> bool:
        for i, channel in enumerate(self.channels):
            wanted = channel.per_thrust * thrust + channel.per_torque.dot(torque)
            if not channel.near_low < wanted < channel.near_high:
                return False
            self.thrusts[i] = wanted
            self.at_limit[i] = 0
        return True

    def _mix_and_clamp(self, thrust: float, torque: Vector3) -> tuple[float, Vector3]:
        for i, channel in enumerate(self.channels):
            self._set_clamped(i, channel, channel.per_thrust * thrust + channel.per_torque.dot(torque))
        return self._wrench(self.thrusts)

    def _mix_by_priority(self, thrust: float, torque: Vector3) -> tuple[float, Vector3]:
        """Bring each axis in turn as near to its command as the axes before it allow."""
        roll, pitch = self._limit_tilt(torque.x, torque.y)
        thrust = self._limit_thrust(thrust, roll, pitch)
        yaw = torque.z
        for i, channel in enumerate(self.channels):
            before_yaw = channel.per_thrust * thrust + channel.per_torque.x * roll + channel.per_torque.y * pitch
            self.thrusts[i] = before_yaw
            yaw = _limit_yaw(yaw, channel, before_yaw)
        for i, channel in enumerate(self.channels):
            self._set_clamped(i, channel, self.thrusts[i] + channel.per_torque.z * yaw)
        return thrust, Vector3(roll, pitch, yaw)

    def _limit_tilt(self, roll: float, pitch: float) -> tuple[float, float]:
        """Roll and pitch shrink together, so that the craft still tilts the way it was asked to."""
        load = 0.0
        for bound in self._tilt_bounds:
            load = max(load, bound.per_roll * roll + bound.per_pitch * pitch)
        return (roll / load, pitch / load) if load > 1.0 else (roll, pitch)

    def _limit_thrust(self, thrust: float, roll: float, pitch: float) -> float:
        for bound in self._thrust_bounds:
            taken = bound.per_roll * roll + bound.per_pitch * pitch
            total = thrust + taken
            if total > bound.high:
                thrust = bound.high - taken
            elif total < bound.low:
                thrust = bound.low - taken
        return thrust

    def _set_clamped(self, i: int, channel: _Channel, wanted: float) -> None:
        if wanted >= channel.near_high:
            self.thrusts[i] = min(wanted, channel.high)
            self.at_limit[i] = 1
        elif wanted > channel.near_low:
            self.thrusts[i] = wanted
            self.at_limit[i] = 0
        else:
            self.thrusts[i] = wanted if wanted > channel.low else channel.low
            self.at_limit[i] = -1


def _limit_yaw(yaw: float, channel: _Channel, before_yaw: float) -> float:
    if channel.steers_yaw:
        wanted = before_yaw + channel.per_torque.z * yaw
        if wanted > channel.high:
            return (channel.high - before_yaw) / channel.per_torque.z
        if wanted < channel.low:
            return (channel.low - before_yaw) / channel.per_torque.z
    return yaw


def _usable(command: float) -> bool:
    return abs(command) < _LARGEST_COMMAND  # false for NaN
