"""Notes that a user's class has failed."""

from midge.events import CRITICAL, Events
from midge.numerics.spatial import Quaternion, Vector3
from midge.safety.status import Status
from midge.signals import State

_LARGEST = 1e7  # beyond anything that a craft could mean, yet its square fits in a 32-bit float
_LONGEST_NAME = 14  # of a class, so that the rest of an event fits


class Guard:
    """Once it has tripped, the stock part flies until a restart, and a failsafe lands the craft."""

    has_tripped: bool

    _name: bytes

    def __init__(self, name: str, status: Status, events: Events) -> None:
        self.has_tripped, self._name = False, name[:_LONGEST_NAME].encode()
        self._status, self._events = status, events

    def trip(self, why: bytes) -> None:
        """`why` follows the class's name in the event."""
        if not self.has_tripped:
            self.has_tripped = self._status.own_code_failed = True
            self._events.add(CRITICAL, self._name, why)

    def catches(self, why: bytes) -> bool:
        """For an exception. False if it is to be passed on, so that its line can be seen."""
        self.trip(why)
        return not self._status.raises_own_errors

    def passes(self, magnitude: float, why: bytes) -> bool:
        """Trips unless the sum of some absolute values is finite, and not absurd."""
        if not magnitude < _LARGEST:
            self.trip(why)
        return not self.has_tripped


def size(vector: Vector3) -> float:
    return abs(vector.x) + abs(vector.y) + abs(vector.z)


def copy_state(source: State, state: State) -> None:
    """All but the angular velocity, which changes at every tick."""
    state.known, state.attitude, state.height = source.known, source.attitude, source.height
    state.position, state.velocity, state.acceleration = source.position, source.velocity, source.acceleration
    state.position_jumps, state.heading_jumps = source.position_jumps, source.heading_jumps
    state.flow_excess = source.flow_excess


def is_rotation(attitude: Quaternion) -> bool:
    w, x, y, z = attitude.components()
    return 0.25 < w * w + x * x + y * y + z * z < 4.0
