"""On six or more rotors: tells which one has stopped pushing, and shares the work among the others."""

from math import inf

from midge.control.limits import level
from midge.control.mixer import SATURATED, Mixer
from midge.control.setpoint import POSITION_PERIOD
from midge.numerics.spatial import ZERO, Vector3
from midge.subset import Floats, const, floats

FEWEST_ROTORS = const(6)
NONE = const(-1)

# Shares of the gap that are closed at each update.
_FOLLOWING = 0.1  # by the torque that is missing
_SETTLING = 0.004  # by the imbalance that the craft always has
_FIRST_UPDATES = const(75)  # after lift-off, in which that imbalance is learnt

_MISFIT = 0.4**2  # of the squared torque that a rotor should give
_LEAST_YAW = 0.5  # of that torque's yaw, in an imbalance: an offset centre of mass gives none
_CERTAIN = const(35)  # updates, longer than a lag or a wrong inertia can mimic a loss
_FADING = 0.99  # at each update


class RotorLoss:
    """A lost rotor shows as a torque that was asked for and did not turn the craft, just as much as it should give."""

    lost: int  # the rotor's index, or NONE

    _rate: Vector3  # rad/s, at the last update
    _missing: Vector3  # N·m
    _imbalance: Vector3  # N·m
    _thrusts: Floats  # N, each rotor's, smoothed as `_missing` is
    _shares: Floats  # for each of the others, N for one unit of thrust, roll, pitch and yaw
    _phantom: float  # N that the controller still counts on from the lost one, until its integrals unwind

    def __init__(self, mixer: Mixer, inertia: Vector3) -> None:
        self._mixer, self._inertia = mixer, inertia
        self._thrusts, self._shares = floats(len(mixer.channels)), floats(4 * len(mixer.channels))
        self._rate = self._missing = self._imbalance = ZERO
        self.lost = self._suspect = NONE
        self._updates = self._evidence = 0
        self._phantom = 0.0

    def update(self, rate: Vector3, strength: float, is_flying: bool) -> None:
        """At 50 Hz. `strength` is the stated thrust that a true newton takes."""
        mixer, inertia = self._mixer, self._inertia
        change, self._rate = (rate - self._rate) * (strength / POSITION_PERIOD), rate
        self._phantom *= _FADING
        mixer.combine(mixer.thrusts)
        missing = mixer.total_torque - Vector3(inertia.x * change.x, inertia.y * change.y, inertia.z * change.z)
        self._missing = self._missing + (missing - self._missing) * _FOLLOWING
        for i, thrust in enumerate(mixer.thrusts):
            self._thrusts[i] += (thrust - self._thrusts[i]) * _FOLLOWING
        self._updates = min(self._updates + 1, _FIRST_UPDATES) if is_flying else 0
        is_settled = self._updates == _FIRST_UPDATES
        self._imbalance = self._imbalance + (self._missing - self._imbalance) * (
            _SETTLING if is_settled else _FOLLOWING
        )
        if is_settled and self.lost == NONE:
            self._weigh_evidence()
        else:
            self._evidence = 0

    def allocate(self, thrust: float, torque: Vector3) -> None:
        """In the place of the mixer's, once one is lost. Five rotors cannot hold yaw well, so that gives way first."""
        mixer, shares = self._mixer, self._shares
        if not abs(thrust) + torque.largest() < 1e30:
            return
        thrust, torque = thrust - self._phantom, torque - mixer.channels[self.lost].lever * self._phantom
        given, yaw = thrust, torque.z
        for i, channel in enumerate(mixer.channels):
            mixer.thrusts[i] = shares[4 * i] * thrust + shares[4 * i + 1] * torque.x + shares[4 * i + 2] * torque.y
            if shares[4 * i + 3] != 0.0:
                wanted = mixer.thrusts[i] + shares[4 * i + 3] * yaw
                yaw += (max(channel.low, min(wanted, channel.high)) - wanted) / shares[4 * i + 3]
        for i, channel in enumerate(mixer.channels):
            mixer.thrusts[i] += shares[4 * i + 3] * yaw
            if mixer.thrusts[i] > channel.high and shares[4 * i] > 0.5 * channel.per_thrust:
                given = min(given, thrust - (mixer.thrusts[i] - channel.high) / shares[4 * i])
        for i, channel in enumerate(mixer.channels):
            mixer.thrusts[i] = max(channel.low, min(mixer.thrusts[i] + shares[4 * i] * (given - thrust), channel.high))
        mixer.thrust_shortfall, mixer.torque_shortfall = thrust - given, Vector3(0.0, 0.0, torque.z - yaw)
        mixer.status = SATURATED

    def _weigh_evidence(self) -> None:
        suspect = self._likeliest(self._missing - self._imbalance, -inf)
        if suspect == NONE:  # one that never pushed has been learnt as an imbalance
            suspect = self._likeliest(self._imbalance, _LEAST_YAW)
            suspect = suspect if suspect == self._likeliest(self._missing, _LEAST_YAW) else NONE
        if suspect == self._suspect != NONE:
            self._evidence += 1
        elif self._evidence > 0:
            self._evidence -= 1
        else:
            self._suspect = suspect
        if self._evidence >= _CERTAIN:
            self._mix_without(suspect)

    def _likeliest(self, missing: Vector3, least_yaw: float) -> int:
        """Only yaw tells apart two rotors on one axis."""
        likeliest, least = NONE, 1e30
        for i, channel in enumerate(self._mixer.channels):
            torque = channel.lever * self._thrusts[i]
            misfit = level(missing - torque).squared_norm() / (level(torque).squared_norm() + 1e-20)
            yaw = missing.z * torque.z / (torque.z * torque.z + 1e-20)
            doubt = misfit + (0.0 if yaw > 0.0 else _MISFIT)
            if misfit < _MISFIT and yaw > least_yaw and doubt < least:
                likeliest, least = i, doubt
        return likeliest

    def _mix_without(self, lost: int) -> None:
        """The least-squares mix of the others, by a rank-one update of the mixer's (Sherman and Morrison)."""
        channels, shares = self._mixer.channels, self._shares
        gone = channels[lost]
        spare = 1.0 - gone.per_thrust - gone.per_torque.dot(gone.lever)
        for i, channel in enumerate(channels):
            taken = (channel.per_thrust + channel.per_torque.dot(gone.lever)) / max(spare, 0.01)
            per_torque = ZERO if i == lost else channel.per_torque + gone.per_torque * taken
            shares[4 * i] = 0.0 if i == lost else channel.per_thrust + gone.per_thrust * taken
            shares[4 * i + 1], shares[4 * i + 2], shares[4 * i + 3] = per_torque.components()
        self.lost, self._phantom = lost, self._thrusts[lost]
